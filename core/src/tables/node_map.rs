//! The old and new handles of copied nodes.

use std::sync::OnceLock;

use hashbrown::HashMap;

use crate::{GeometryId, NodeId};

/// Which new handle stands for which old one, after a [clone](crate::Scene::clone_tree) or a
/// [graft](crate::Scene::graft).
#[derive(Clone, Debug, Default)]
pub struct NodeMap {
    /// The originals. `new` holds the copy of each at the same index.
    pub(crate) old: Vec<NodeId>,
    pub(crate) new: Vec<NodeId>,
    pub(crate) roots: Vec<NodeId>,
    /// Whether the old handles are another scene's.
    pub(crate) is_graft: bool,
    /// Maps old handles to new. It is built by the first look-up, which many callers never make.
    by_old: OnceLock<HashMap<NodeId, NodeId>>,
    pub(crate) geometries: HashMap<GeometryId, GeometryId>,
}

impl NodeMap {
    /// The new handles of the top nodes, in order: a clone's one, or the roots of a grafted scene.
    pub fn roots(&self) -> &[NodeId] {
        &self.roots
    }

    /// The new handle of a node. The first call builds an index, in time linear in the nodes
    /// mapped.
    pub fn get(&self, old: NodeId) -> Option<NodeId> {
        let by_old = self.by_old.get_or_init(|| self.iter().collect());
        by_old.get(&old).copied()
    }

    /// The replacement for a handle that a copied node held: the new handle, if the node that it
    /// names was copied too. Any other handle stays as it is after a clone. After a graft it
    /// becomes [dead](NodeId::DEAD), since it might otherwise name an unrelated node.
    pub fn resolve(&self, old: NodeId) -> NodeId {
        let unmapped = if self.is_graft { NodeId::DEAD } else { old };
        self.get(old).unwrap_or(unmapped)
    }

    /// The new handle of a grafted geometry. A clone shares its geometry, and maps none.
    pub fn geometry(&self, old: GeometryId) -> Option<GeometryId> {
        self.geometries.get(&old).copied()
    }

    /// As [`resolve`](Self::resolve), for a geometry.
    pub fn resolve_geometry(&self, old: GeometryId) -> GeometryId {
        let unmapped = if self.is_graft { GeometryId::DEAD } else { old };
        self.geometry(old).unwrap_or(unmapped)
    }

    /// Each node's old and new handle, in depth-first order within each tree.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (NodeId, NodeId)> + Clone {
        self.old.iter().copied().zip(self.new.iter().copied())
    }

    /// How many nodes it maps.
    pub fn len(&self) -> usize {
        self.old.len()
    }

    /// Whether it maps no node.
    pub fn is_empty(&self) -> bool {
        self.old.is_empty()
    }
}
