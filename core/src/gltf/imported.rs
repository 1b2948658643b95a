use crate::NodeId;

/// What one import spawned.
#[derive(Clone, Debug)]
pub struct Imported {
    /// By index in the file.
    pub(super) ids: Vec<Option<NodeId>>,
    /// The nodes of the imported scene.
    pub(super) order: Vec<u32>,
    pub(super) roots: Vec<NodeId>,
    pub(super) detached_roots: Vec<NodeId>,
}

impl Imported {
    /// What the file's `nodes[index]` became, or `None` if it was not spawned.
    pub fn node(&self, index: usize) -> Option<NodeId> {
        *self.ids.get(index)?
    }

    /// Each node of the imported scene, as its index in the file and its handle, in depth-first
    /// order.
    pub fn nodes(&self) -> impl Iterator<Item = (usize, NodeId)> + Clone {
        let order = self.order.iter().map(|&index| index as usize);
        order.filter_map(|index| Some((index, self.node(index)?)))
    }

    /// The top nodes, in the file's order.
    pub fn roots(&self) -> &[NodeId] {
        &self.roots
    }

    /// The roots of the trees that were spawned [detached](crate::Scene::detach): those that a scene
    /// was saved with, and those outside the imported scene that hold joints of its skins.
    pub fn detached_roots(&self) -> &[NodeId] {
        &self.detached_roots
    }
}
