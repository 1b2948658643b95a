//! The ways to get a frame.

use crate::{Error, Frame, NodeId, Scene};

/// # Updating
impl Scene {
    /// Brings world matrices and bounds up to date, on the current rayon pool if there is much to
    /// do.
    ///
    /// Its cost follows what has changed since the last update, and is constant if nothing has.
    pub fn update(&mut self) -> Frame<'_> {
        self.last_update = self.settle();
        Frame::new(self)
    }

    /// Brings one node up to date with its ancestors and descendants, and leaves the rest for later.
    ///
    /// The frame is [confined](Frame::under) to that subtree. Its cost follows what has changed
    /// there, the node's depth, and how many children the moved ancestors have. In a scene with
    /// skins, it also poses all of those in the subtree, at the cost of each joint's depth.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn update_subtree(&mut self, node: NodeId) -> Result<Frame<'_>, Error> {
        let root = self.storage.locate(node)?;
        self.last_update = self.settle_under(Some(root));
        Ok(Frame::of_subtree(self, node.slot()))
    }

    /// The frame of a scene that needs no update.
    ///
    /// It needs no `&mut`, so an engine can update in one system and cull in several.
    pub fn frame(&self) -> Option<Frame<'_>> {
        self.storage.is_clean().then(|| Frame::new(self))
    }
}
