//! Which geometries a save with assets still needs. A load makes one from each mesh, so those that
//! hold no more than that are left out, with all their triangles.

use hashbrown::{HashMap, HashSet};

use super::tree::Tree;
use crate::gltf::codecs::Codecs;
use crate::gltf::error::Error;
use crate::tables::{Elements, Surface};
use crate::{GeometryId, Shape};

/// What a geometry has in common with the document's for as long as it has not been changed. An import
/// shares elements and instances, and does not copy them, so their addresses tell.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    bounds: [u32; 6],
    elements: [Option<[usize; 2]>; 3],
    instances: Option<usize>,
}

impl Identity {
    fn of(shape: Shape, surface: Option<&Surface>) -> Self {
        let elements = surface.map(|Surface { mesh, .. }| {
            [
                mesh.triangles().map(Elements::identity),
                mesh.segments().map(Elements::identity),
                mesh.points().map(Elements::identity),
            ]
        });
        let instances = surface.and_then(|surface| surface.instances.as_ref());
        Self {
            bounds: bytemuck::cast(shape.bounds()),
            elements: elements.unwrap_or_default(),
            instances: instances.map(|all| all.matrices().as_ptr().addr()),
        }
    }
}

/// The geometries that are not just the source's, in the order of the scene.
pub(super) fn needed(tree: &Tree<'_>, codecs: &Codecs) -> Result<Vec<GeometryId>, Error> {
    let (scene, document) = (tree.scene, tree.source.document);
    let imported = document.meshes.geometries.iter().flatten();
    let imported: HashMap<_, _> = imported
        .map(|data| (Identity::of(data.shape, Some(&data.surface)), data.shape))
        .collect();

    let mut needed: HashSet<GeometryId> = codecs.geometries_in_components(scene)?;
    for id in scene.geometries() {
        let (shape, mut levels) = (
            scene.geometry_shape(id)?,
            scene.geometry_levels(id)?.peekable(),
        );
        if imported.get(&Identity::of(shape, scene.surface(id)?)) != Some(&shape)
            || levels.peek().is_some()
            || scene.geometry_batch_key(id)? != 0
            || scene.geometry_alpha_mask(id)?.is_some()
        {
            needed.insert(id);
        }
        needed.extend(levels.map(|level| level.content));
    }
    for node in tree.nodes() {
        let Some(id) = node.geometry() else { continue };
        let (mesh, original) = (tree.mesh(node), tree.source.index_of(node));
        // With the source node's mesh come its instances.
        let on_load = match original.filter(|&at| document.nodes[at].mesh() == mesh) {
            Some(original) => mesh.and(document.mesh_geometry_index(original)),
            None => mesh,
        };
        let on_load = on_load.and_then(|index| document.geometry(index));
        if on_load.map(|data| data.shape) != Some(scene.geometry_shape(id)?) {
            needed.insert(id);
        }
    }
    Ok(scene
        .geometries()
        .filter(|id| needed.contains(id))
        .collect())
}
