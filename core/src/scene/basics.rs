use crate::storage::{ATTACHED, DETACHED};
use crate::tuning::Tuning;
use crate::{Backend, Error, NodeId, NodeMut, NodeRef, Scene};

impl Scene {
    /// An empty scene. It allocates room for its first few hundred nodes.
    pub fn new() -> Self {
        Self::with_tuning(Tuning::default())
    }

    /// How many nodes are alive, detached ones included.
    #[inline]
    pub fn len(&self) -> usize {
        self.storage.len()
    }

    /// Whether no node is alive.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether a node is alive.
    #[inline]
    pub fn contains(&self, node: NodeId) -> bool {
        self.storage.locate(node).is_ok()
    }

    /// Reads a node.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    #[inline]
    pub fn node(&self, node: NodeId) -> Result<NodeRef<'_>, Error> {
        Ok(NodeRef::new(self, self.storage.locate(node)?))
    }

    /// Writes a node.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    #[inline]
    pub fn node_mut(&mut self, node: NodeId) -> Result<NodeMut<'_>, Error> {
        let at = self.storage.locate(node)?;
        Ok(NodeMut::new(self, at))
    }

    /// The attached nodes that have no parent, in order.
    pub fn roots(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.storage.child_ids(self.storage.location(ATTACHED))
    }

    /// The roots of the [detached](Self::detach) subtrees, in order.
    pub fn detached_roots(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.storage.child_ids(self.storage.location(DETACHED))
    }

    /// Every attached node, in depth-first order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        let all = self.storage.subtree(self.storage.location(ATTACHED));
        self.storage.ids(all).skip(1)
    }

    /// The instructions that the scene computes with.
    pub fn backend(&self) -> Backend {
        Backend::of(self.kernels)
    }

    /// Chooses the instructions that the scene computes with. This changes its speed alone.
    ///
    /// # Errors
    /// [`Error::BackendUnavailable`].
    pub fn set_backend(&mut self, backend: Backend) -> Result<(), Error> {
        let kernels = backend.kernels();
        self.kernels = kernels.ok_or(Error::BackendUnavailable(backend))?;
        Ok(())
    }
}
