use crate::handle::Slot;
use crate::storage::Location;
use crate::{Error, NodeId, Scene, StableId};

/// # Spawning
impl Scene {
    /// Adds a node as the last child of `parent`, or as the last root. It has the identity
    /// transform and no geometry.
    ///
    /// Spawning a large tree is fastest in depth-first order, or through
    /// [`spawn_forest`](Self::spawn_forest).
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::Limit`] and [`Error::StableIdsExhausted`].
    pub fn spawn(&mut self, parent: Option<NodeId>) -> Result<NodeId, Error> {
        let parent = self.locate_parent(parent)?;
        self.storage.prefetch_insertion(parent);
        self.check_room(1)?;
        self.check_depth(parent, 0)?;
        Ok(self.append(parent, None))
    }

    /// As [`spawn`](Self::spawn), but restores a saved stable id. Later nodes get greater ones.
    ///
    /// An id below the [next](Self::next_stable_id) costs a [search](Self::find_by_stable_id) for it.
    ///
    /// # Errors
    /// Those of `spawn`, and [`Error::DuplicateStableId`].
    pub fn spawn_with_stable_id(
        &mut self,
        parent: Option<NodeId>,
        id: StableId,
    ) -> Result<NodeId, Error> {
        id.0.checked_add(1).ok_or(Error::StableIdsExhausted)?;
        if self.find_by_stable_id(id).is_some() {
            return Err(Error::DuplicateStableId(id));
        }
        let parent = self.locate_parent(parent)?;
        self.check_node_room(1)?;
        self.check_depth(parent, 0)?;
        Ok(self.append(parent, Some(id)))
    }

    /// The stable id that the next new node gets.
    pub fn next_stable_id(&self) -> StableId {
        self.identity.next()
    }

    /// Makes sure that no new node gets a stable id below `next`. The counter never goes back.
    pub fn skip_stable_ids_to(&mut self, next: StableId) {
        self.identity.skip_to(next);
    }

    /// Adds a node that is known to fit, with a saved id that no other has, or else the next.
    #[inline(always)]
    pub(super) fn append(&mut self, parent: Location, id: Option<StableId>) -> NodeId {
        let node = self.storage.append_child(parent);
        match id {
            Some(id) => self.identity.revive(node.slot(), id),
            None => self.identity.issue(node.slot()),
        }
        self.announce(node);
        node
    }

    /// Tells of a new node. It has no listener or component, so no hook runs.
    #[inline]
    pub(super) fn announce(&mut self, node: NodeId) {
        self.versions.advance();
        if self.side.is_used() {
            self.note_spawned(node);
        }
    }

    /// Tells the parts beside the storage of a node that a forest brought.
    #[inline]
    pub(super) fn register(&mut self, node: NodeId, geometry: Slot) {
        self.identity.issue(node.slot());
        self.geometries.add_user(geometry, node.slot());
    }
}
