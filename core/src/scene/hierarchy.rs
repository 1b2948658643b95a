//! Moving nodes within the hierarchy.

use crate::changes::Reparent;
use crate::storage::{DETACHED, Destination, Location, Span, Storage};
use crate::{Error, NodeId, NodeRef, Scene, update};

/// A move of a subtree that has been checked for cycles and against the depth limit.
pub(super) struct Move {
    pub(super) subtree: Span,
    pub(super) to: Destination,
}

impl Move {
    /// The subtree's root with its present parent and its new one, which may be the same.
    #[inline]
    pub(super) fn reparent(&self, storage: &Storage) -> Reparent {
        Reparent {
            node: storage.slot(self.subtree.first),
            from: storage.parent(self.subtree.first),
            to: storage.slot(self.to.parent),
        }
    }
}

/// # Hierarchy
///
/// A move takes the node's descendants along, in time linear in their number, and keeps its local
/// transform unless it says otherwise. If it changes the parent, it then fires
/// [`Removed`](crate::Removed) and [`Added`](crate::Added) on the node.
impl Scene {
    /// Makes `node` the last child of `parent`, or the last root. If that is its parent already,
    /// nothing happens. A detached node becomes attached if its new parent is, or is `None`.
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::Cycle`] and [`Error::Limit`].
    pub fn set_parent(&mut self, node: NodeId, parent: Option<NodeId>) -> Result<(), Error> {
        if let Some(checked) = self.plan_reparent(node, parent)? {
            self.apply_move(&checked);
            self.finish_edit();
        }
        Ok(())
    }

    /// As [`set_parent`](Self::set_parent), but changes the node's local transform so that its
    /// world matrix stays as it is, to within rounding. It also takes time linear in the two nodes'
    /// depths.
    ///
    /// Where that takes a shear, the node gets an explicit matrix. Otherwise it gets a position,
    /// rotation and scale, with any mirror on X. In a scene that has had an
    /// [origin](Self::set_origin) or an f64 position, it gets an f64 position.
    ///
    /// # Errors
    /// Those of `set_parent`, and [`Error::SingularParent`] if no local matrix can undo the new
    /// parent's world matrix. A node that is not finite may be moved, and stays so.
    pub fn set_parent_keep_world(
        &mut self,
        node: NodeId,
        parent: Option<NodeId>,
    ) -> Result<(), Error> {
        let Some(checked) = self.plan_reparent(node, parent)? else {
            return Ok(());
        };
        let world = |at| update::world_matrix(&self.storage, at);
        let mut local = world(checked.subtree.first);
        if let Some(parent) = parent {
            let solved = world(checked.to.parent).solve(&local);
            local = solved.ok_or(Error::SingularParent(parent))?;
        }
        let is_large = self.storage.is_large_world();
        let precise_position =
            is_large.then(|| NodeRef::new(self, checked.subtree.first).precise_world_position());
        self.apply_move(&checked);
        self.node_mut(node)?
            .set_local_as_parts_or_matrix(local)
            .place_precisely_at(precise_position);
        self.finish_edit();
        Ok(())
    }

    /// Puts `node` among the children of `parent`, or among the roots, with `index` others before
    /// it. Finding that place takes time linear in `index`.
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::Cycle`], [`Error::Limit`] and [`Error::ChildIndex`].
    pub fn set_parent_at(
        &mut self,
        node: NodeId,
        parent: Option<NodeId>,
        index: usize,
    ) -> Result<(), Error> {
        let (at, parent) = (self.storage.locate(node)?, self.locate_parent(parent)?);
        let mut checked = self.plan_move(at, self.storage.end_of(parent))?;
        let mut others = self.storage.children(parent).filter(|&child| child != at);
        let children = others.by_ref().take(index).count();
        if children < index {
            return Err(Error::ChildIndex { index, children });
        }
        if let Some(next) = others.next() {
            checked.to = self.storage.place_before(next);
        }
        drop(others);
        self.apply_move(&checked);
        self.finish_edit();
        Ok(())
    }

    /// Puts `node` just before `sibling`, under the same parent, and so detached if `sibling` is.
    /// If they are one node, nothing happens.
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::Cycle`] and [`Error::Limit`].
    pub fn move_before(&mut self, node: NodeId, sibling: NodeId) -> Result<(), Error> {
        let (at, sibling) = (self.storage.locate(node)?, self.storage.locate(sibling)?);
        self.move_to(at, self.storage.place_before(sibling))
    }

    /// Puts `node` just after `sibling`, under the same parent, and so detached if `sibling` is.
    /// If they are one node, nothing happens.
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::Cycle`] and [`Error::Limit`].
    pub fn move_after(&mut self, node: NodeId, sibling: NodeId) -> Result<(), Error> {
        let (at, sibling) = (self.storage.locate(node)?, self.storage.locate(sibling)?);
        self.move_to(at, self.storage.place_after(sibling))
    }

    /// Makes `node` the last of its siblings.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn move_to_end(&mut self, node: NodeId) -> Result<(), Error> {
        let at = self.storage.locate(node)?;
        let parent = self.storage.location(self.storage.parent(at));
        self.move_to(at, self.storage.end_of(parent))
    }

    /// Takes `node` from its parent and out of the scene.
    ///
    /// It and its descendants stay alive and can be edited, but are neither culled nor queried.
    /// Giving it a parent, or `None`, brings them back.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn detach(&mut self, node: NodeId) -> Result<(), Error> {
        let at = self.storage.locate(node)?;
        if self.storage.parent(at) == DETACHED {
            return Ok(());
        }
        self.move_to(at, self.storage.end_of(self.storage.location(DETACHED)))
    }

    /// [Detaches](Self::detach) `child` if it is a child of `parent`, and returns whether it was.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn detach_child(&mut self, parent: NodeId, child: NodeId) -> Result<bool, Error> {
        self.storage.locate(parent)?;
        let is_child = self.node(child)?.parent() == Some(parent);
        if is_child {
            self.detach(child)?;
        }
        Ok(is_child)
    }

    /// Checks a reparent. It is `None` if the parent stays the same.
    #[inline]
    pub(super) fn plan_reparent(
        &self,
        node: NodeId,
        parent: Option<NodeId>,
    ) -> Result<Option<Move>, Error> {
        let (at, parent) = (self.storage.locate(node)?, self.locate_parent(parent)?);
        self.storage.prefetch_removal(at);
        self.storage.prefetch_insertion(parent);
        if self.storage.parent(at) == self.storage.slot(parent) {
            return Ok(None);
        }
        self.plan_move(at, self.storage.end_of(parent)).map(Some)
    }

    /// Checks a move of the subtree at `at`, for a cycle and against the depth limit.
    #[inline]
    pub(super) fn plan_move(&self, at: Location, to: Destination) -> Result<Move, Error> {
        let storage = &self.storage;
        let subtree = storage.subtree(at);
        if storage.covers(subtree, to.parent) {
            let (node, parent) = (storage.id(at), storage.id(to.parent));
            return Err(Error::Cycle { node, parent });
        }
        // A subtree's height is less than the scene's number of nodes. If even that number fits, as
        // it nearly always does, the subtree need not be measured.
        if self.check_depth(to.parent, self.len()).is_err() {
            let levels = storage
                .walk(subtree)
                .map(|row| storage.depth(row) - storage.depth(at));
            self.check_levels(to.parent, levels)?;
        }
        Ok(Move { subtree, to })
    }

    /// Checks a move, makes it, and fires its events.
    fn move_to(&mut self, at: Location, to: Destination) -> Result<(), Error> {
        let checked = self.plan_move(at, to)?;
        self.apply_move(&checked);
        self.finish_edit();
        Ok(())
    }

    /// Makes a checked move and reports it. If the parent changes, the root is marked as moved.
    #[inline]
    pub(super) fn apply_move(&mut self, checked: &Move) {
        let root = checked.subtree.first;
        let reparent = checked.reparent(&self.storage);
        if reparent.from == reparent.to {
            self.changes.edited();
        } else {
            self.storage.mark_moved(root);
            self.changes
                .reparented(&self.storage, &self.tables.listeners, [reparent]);
            self.changes.rehomed(&mut self.storage, checked.subtree);
        }
        self.relocate(checked);
    }

    /// Moves the rows of a checked move. It neither marks the root as moved nor reports the new
    /// parent, so that a batch can still undo it.
    #[inline]
    pub(super) fn relocate(&mut self, &Move { subtree, to }: &Move) {
        if self.is_recording() {
            self.record_place(subtree.first);
        }
        self.changes
            .relocating(&mut self.storage, subtree, to.parent);
        self.storage.relocate(subtree, to);
    }
}
