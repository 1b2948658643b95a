//! What a node of a file becomes in a scene.

use super::Document;
use super::json::Whole;
use super::save::Checked;
use super::shapes::{Deformation, Geometry, Rig};
use crate::{GeometryId, Layers, NodeMut};

impl Document {
    /// Gives a new node all that `nodes[index]` has, but a skin and components.
    pub(super) fn furnish(
        &self,
        node: &mut NodeMut<'_>,
        index: usize,
        geometry: Option<GeometryId>,
        file: Option<u32>,
        translate: &impl Fn(Layers) -> Layers,
    ) {
        let source = &self.nodes[index];
        match self.nodes.matrix(index) {
            Some(matrix) => node.set_local_matrix(matrix),
            None => node.set_transform(source.transform),
        };
        node.set_geometry(geometry)
            .expect("it has just been checked");
        let name = self.nodes.name(index);
        if !name.is_empty() {
            node.set_name(name);
        }
        if let Some(refs) = self
            .asset_refs(index)
            .filter(|refs| *refs != Default::default())
        {
            node.set_asset_refs(refs.with_file(refs.file().or(file)));
        }
        if let Some(rare) = source.rare() {
            if let Some(position) = rare.precise_position {
                node.set_precise_position(position);
            }
            if rare.extras.is_some() || rare.prefab.is_some() {
                node.set_extras(rare.extras.clone())
                    .set_prefab_source(rare.prefab.as_deref());
            }
            let is_lost = matches!(
                self.shapes.deformation(index, source),
                Some(Deformation::Unknown)
            );
            node.set_visible(!rare.is_hidden).set_never_culled(is_lost);
        }
        if let Some(saved) = self.nodes.saved(index) {
            saved.restore(node, translate);
        }
    }

    /// Those of meshes and instances come first, and then the saved ones.
    pub(super) fn geometry(&self, index: usize) -> Option<&Geometry> {
        match index.checked_sub(self.shapes.geometries.len()) {
            Some(saved) => self.saved.geometries.get(saved),
            None => self.shapes.geometries[index].as_ref(),
        }
    }

    pub(super) fn geometry_of(&self, index: usize) -> Option<usize> {
        let node = &self.nodes[index];
        if let Some(&Deformation::Instanced(crowd)) = self.shapes.deformation(index, node) {
            return Some(crowd);
        }
        let saved = || self.nodes.saved(index)?.geometry.map(Whole::get);
        node.mesh()
            .or_else(|| Some(self.shapes.geometries.len() + saved()?))
    }

    pub(super) fn rig(&self, index: usize) -> Option<&Rig> {
        let Checked { rigs, .. } = &self.saved;
        match self.shapes.deformation(index, &self.nodes[index]) {
            Some(Deformation::Skinned(rig)) => Some(rig),
            _ if rigs.is_empty() => None,
            _ => rigs.get(&index),
        }
    }
}
