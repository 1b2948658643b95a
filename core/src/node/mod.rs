//! [`NodeRef`] and [`NodeMut`]: views of one node, which compile down to accesses of its row.
//!
//! Each file adds the reads and the writes of one topic.

mod transform;
mod aim;
mod hierarchy;
mod bounds;
mod pending_bounds;
mod attributes;
mod render;
mod data;
mod components;
mod large_world;
mod fields;
mod debug;

pub(crate) use self::debug::write_tree;
pub use self::pending_bounds::BoundsCounters;
use crate::changes::Changes;
use crate::scene::Aspect;
use crate::storage::{Flags, Location, Page, PageRows, Storage};
use crate::types::Slot;
use crate::{Authority, Changed, NodeId, Scene};

/// Reads a node. Everything that it returns is current, with or without an update.
///
/// `{:?}` prints its subtree, as it does for a [`Scene`].
#[derive(Clone, Copy)]
pub struct NodeRef<'a> {
    scene: &'a Scene,
    at: Location,
}

impl<'a> NodeRef<'a> {
    #[inline]
    pub(crate) fn new(scene: &'a Scene, at: Location) -> Self {
        Self { scene, at }
    }

    /// Its handle.
    #[inline]
    pub fn id(&self) -> NodeId {
        self.storage().id(self.at)
    }

    /// The scene that it lives in, [attached](Self::is_attached) or not.
    #[inline]
    pub fn scene(&self) -> &'a Scene {
        self.scene
    }

    #[inline]
    fn slot(&self) -> Slot {
        self.id().slot()
    }

    #[inline]
    fn storage(&self) -> &'a Storage {
        &self.scene.storage
    }

    #[inline]
    pub(crate) fn flags(&self) -> Flags {
        self.page().flags_of(self.at.row())
    }

    #[inline]
    fn page(&self) -> Page<'a> {
        self.storage().page(self.at.page())
    }
}

/// Writes a node. Each setter marks what it makes stale, and returns the node for the next.
///
/// It reads the node through [`as_ref`](Self::as_ref). Nothing here changes the hierarchy or runs a
/// hook: such calls are the [`Scene`]'s.
pub struct NodeMut<'a> {
    pub(crate) scene: &'a mut Scene,
    at: Location,
    /// The system that writes to the transform count as coming from. See [`NodeMut::write_as`].
    writer: Authority,
}

impl<'a> NodeMut<'a> {
    #[inline]
    pub(crate) fn new(scene: &'a mut Scene, at: Location) -> Self {
        let writer = Authority::Manual;
        Self { scene, at, writer }
    }

    /// Its handle.
    #[inline]
    pub fn id(&self) -> NodeId {
        self.as_ref().id()
    }

    /// Reads the node.
    #[inline]
    pub fn as_ref(&self) -> NodeRef<'_> {
        NodeRef::new(self.scene, self.at)
    }

    #[inline]
    fn slot(&self) -> Slot {
        self.id().slot()
    }

    /// The scene, for a write to what the node has in the side table of an aspect. It raises the scene's version,
    /// and keeps the old value for undo.
    #[inline]
    fn edit_data(&mut self, aspect: Aspect) -> &mut Scene {
        self.scene.keep_data(self.at, aspect);
        self.scene.changes.edited();
        self.scene
    }

    /// Raises the scene's version, and makes the feed report the node.
    pub(crate) fn report(&mut self, changed: Changed) {
        self.scene.changes.edited();
        if changed != Changed::NONE {
            Changes::mark(&mut self.scene.storage, PageRows::only(self.at), changed);
        }
    }
}
