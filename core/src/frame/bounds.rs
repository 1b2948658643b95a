use crate::storage::{Location, NO_GEOMETRY, PageRows};
use crate::{Aabb, Affine, Error, Filter, Frame, NodeId, NodeRef};

/// # Bounds
impl<'a> Frame<'a> {
    /// The world box of all attached nodes, or of those that it is [confined](Self::under) to, hidden
    /// or not. It is `None` if none has one, and takes time logarithmic in their number.
    pub fn bounds(&self) -> Option<Aabb> {
        self.scene.boxes().union(self.scope()?)
    }

    /// The world box of the nodes that a filter takes, as for zooming to what is shown. It takes
    /// time linear in the size of the scene.
    ///
    /// A box that the filter's planes cut counts whole.
    pub fn bounds_of(&self, filter: &Filter) -> Option<Aabb> {
        let everywhere = Aabb::new([f32::NEG_INFINITY; 3], [f32::INFINITY; 3]);
        self.with_spare_list(|nodes| {
            self.query_box(&everywhere, filter, nodes);
            let boxes = nodes
                .iter()
                .filter_map(|&node| self.own_world_bounds(node).ok()?);
            boxes.reduce(Aabb::union)
        })
    }

    /// The world box of a node and its descendants, or `None` if none of them has one.
    ///
    /// It takes time logarithmic in the size of the subtree, or linear outside a partial update.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn world_bounds(&self, node: NodeId) -> Result<Option<Aabb>, Error> {
        let at = self.storage().locate(node)?;
        if !self.is_updated(at) {
            return Ok(NodeRef::new(self.scene, at).world_bounds());
        }
        Ok(self.scene.boxes().union(self.storage().subtree(at)))
    }

    /// The world box of a node's own geometry, or `None` if it has none or that is not finite.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    #[inline]
    pub fn own_world_bounds(&self, node: NodeId) -> Result<Option<Aabb>, Error> {
        let at = self.storage().locate(node)?;
        if self.is_updated(at) && self.storage().keeps_boxes() {
            return Ok(self.storage().stored_box(at).map(bytemuck::cast));
        }
        Ok(NodeRef::new(self.scene, at).own_world_bounds())
    }

    /// The nodes whose world matrix or world box is not finite, in depth-first order.
    ///
    /// Such a node is in no bounds, cull or query. The first of each subtree is the one to blame.
    /// This is a diagnostic, and looks at every node that a cull might find.
    pub fn non_finite_nodes(&self) -> impl Iterator<Item = NodeId> + use<'a> {
        let (frame, storage) = (*self, self.storage());
        let pages = self.scope().into_iter().flat_map(|s| storage.pages_of(s));
        pages.flat_map(move |part @ PageRows { page, rows }| {
            let boxed = frame.scene.boxes().with(part, |_, boxed| boxed);
            let is_spoilt = move |at: &Location| {
                let lost_box = storage.geometry(*at) != NO_GEOMETRY && !boxed.contains(at.row());
                lost_box || !Affine::from_rows(storage.world(page).matrices[at.row()]).is_finite()
            };
            let rows = rows.into_iter().map(move |row| Location::new(page, row));
            rows.filter(is_spoilt).map(|at| storage.id(at))
        })
    }
}
