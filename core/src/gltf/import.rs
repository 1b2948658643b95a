//! Spawns a document's nodes, through the public API of the scene.

use super::hierarchy::{self, Visit};
use super::{Document, Error, transform};
use crate::{GeometryId, NewNode, NodeId, Scene};

/// Spawns the scenes of a [`Document`], any number of times.
///
/// Each mesh in use becomes one geometry, which every import by this importer shares. If that
/// geometry has since been removed or given other bounds, the next import adds a fresh one.
#[derive(Debug)]
pub struct Importer<'a> {
    document: &'a Document,
    /// By mesh index.
    geometries: Vec<Option<GeometryId>>,
}

impl<'a> Importer<'a> {
    /// An importer that has added no geometry yet.
    pub fn new(document: &'a Document) -> Self {
        let geometries = vec![None; document.meshes.len()];
        Self {
            document,
            geometries,
        }
    }

    /// Spawns the [default scene](Document::default_scene) as the last children of `under`, or as
    /// the last roots. A file without scenes gives all its nodes.
    ///
    /// An error leaves `scene` as it was.
    pub fn import(&mut self, scene: &mut Scene, under: Option<NodeId>) -> Result<Imported, Error> {
        match self.document.default_scene() {
            Some(index) => self.import_scene(scene, under, index),
            None => self.import_trees(scene, under, &self.document.parentless),
        }
    }

    /// Like [`import`](Self::import), for the file's `scenes[index]`.
    pub fn import_scene(
        &mut self,
        scene: &mut Scene,
        under: Option<NodeId>,
        index: usize,
    ) -> Result<Imported, Error> {
        let scenes = self.document.scene_count();
        let source = self.document.root.scenes.get(index);
        let source = source.ok_or(Error::NoSuchScene { index, scenes })?;
        let roots: Vec<_> = source.nodes.iter().map(|node| node.get()).collect();
        self.import_trees(scene, under, &roots)
    }

    fn import_trees(
        &mut self,
        scene: &mut Scene,
        under: Option<NodeId>,
        roots: &[usize],
    ) -> Result<Imported, Error> {
        let nodes = &self.document.root.nodes;
        let walk = hierarchy::depth_first(nodes, roots);

        let mut added = Vec::new();
        let spawned = match self.spawn(scene, under, &walk, &mut added) {
            Ok(spawned) => spawned,
            Err(error) => {
                for geometry in added {
                    scene.remove_geometry(geometry)?;
                }
                return Err(error.into());
            }
        };

        let mut imported = Imported {
            ids: vec![None; nodes.len()],
            order: walk.iter().map(|visit| visit.node).collect(),
            roots: Vec::with_capacity(roots.len()),
            deformed: Deformed::count(self.document, &walk),
        };
        for (visit, id) in walk.iter().zip(spawned) {
            let source = &nodes[visit.node];
            let mut node = scene.node_mut(id)?;
            if !source.name.is_empty() {
                node.set_name(source.name.as_str());
            }
            if let Some(matrix) = transform::matrix(source) {
                node.set_local_matrix(matrix);
            }
            imported.ids[visit.node] = Some(id);
            if visit.parent.is_none() {
                imported.roots.push(id);
            }
        }
        Ok(imported)
    }

    /// The steps that can fail. New geometry is listed in `added`, so that it can be taken back.
    fn spawn(
        &mut self,
        scene: &mut Scene,
        under: Option<NodeId>,
        walk: &[Visit],
        added: &mut Vec<GeometryId>,
    ) -> Result<Vec<NodeId>, crate::Error> {
        let mut forest = Vec::with_capacity(walk.len());
        for visit in walk {
            let source = &self.document.root.nodes[visit.node];
            let geometry = match source.mesh {
                Some(mesh) => self.geometry(scene, mesh.get(), added)?,
                None => None,
            };
            let node = NewNode::new().parent(visit.parent).geometry(geometry);
            forest.push(node.transform(transform::trs(source)));
        }
        scene.spawn_forest(under, &forest)
    }

    fn geometry(
        &mut self,
        scene: &mut Scene,
        mesh: usize,
        added: &mut Vec<GeometryId>,
    ) -> Result<Option<GeometryId>, crate::Error> {
        let Some(aabb) = self.document.meshes[mesh].aabb else {
            return Ok(None);
        };
        // Comparing the box keeps the result right even if this is not the scene of the last call.
        let shared = &mut self.geometries[mesh];
        if shared.is_none_or(|id| scene.geometry_bounds(id) != Ok(aabb)) {
            let id = scene.add_geometry(aabb)?;
            added.push(id);
            *shared = Some(id);
        }
        Ok(*shared)
    }
}

/// What one import spawned.
#[derive(Clone, Debug)]
pub struct Imported {
    /// By index in the file.
    ids: Vec<Option<NodeId>>,
    order: Vec<usize>,
    roots: Vec<NodeId>,
    deformed: Deformed,
}

impl Imported {
    /// What the file's `nodes[index]` became, or `None` if it is not in the imported scene.
    pub fn node(&self, index: usize) -> Option<NodeId> {
        *self.ids.get(index)?
    }

    /// Each node's index in the file and its handle, in depth-first order.
    pub fn nodes(&self) -> impl Iterator<Item = (usize, NodeId)> {
        let order = self.order.iter();
        order.filter_map(|&index| Some((index, self.node(index)?)))
    }

    /// The top nodes, in the file's order.
    pub fn roots(&self) -> &[NodeId] {
        &self.roots
    }

    /// Counts the nodes whose vertices may lie outside their box.
    pub fn deformed(&self) -> Deformed {
        self.deformed
    }
}

/// How many imported nodes draw their mesh elsewhere than it is stored. One node may count in
/// several fields.
///
/// The box of such a node is that of the stored mesh, so it may be too small or out of place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deformed {
    /// Nodes with a skin.
    pub skinned: usize,
    /// Nodes whose mesh has morph targets that move vertices.
    pub morphed: usize,
    /// Nodes with `EXT_mesh_gpu_instancing`.
    pub instanced: usize,
}

impl Deformed {
    fn count(document: &Document, walk: &[Visit]) -> Self {
        let mut count = Self::default();
        for visit in walk {
            let node = &document.root.nodes[visit.node];
            if let Some(mesh) = node.mesh {
                count.skinned += usize::from(node.skin.is_some());
                count.morphed += usize::from(document.meshes[mesh.get()].morphed);
                count.instanced += usize::from(node.extensions.instancing.is_some());
            }
        }
        count
    }
}
