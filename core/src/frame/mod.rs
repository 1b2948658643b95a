//! Reading the world state of an updated scene.

mod cull;
mod query;
mod bounds;
mod palette;

mod list;
mod trace;
mod update;

use std::fmt;

pub use self::cull::CullStats;
pub use self::query::{Overlap, RayHit};
use crate::handle::Slot;
use crate::storage::{ATTACHED, Location, Span, Storage};
use crate::{Error, NodeId, NodeRef, Scene, UpdateStats};

/// A scene whose world state is current, from [`Scene::update`] or [`Scene::frame`], or one subtree
/// of it, from [`Scene::update_subtree`].
///
/// It borrows the scene, so nothing read from it is stale. While it lives, read the scene through
/// [`scene`](Self::scene). Copies of it can cull and query on several threads at once.
///
/// The costs given here are those of a scene that [tracks bounds](Scene::track_bounds). Otherwise a
/// cull, a query or the bounds of a subtree take time linear in the nodes that they might find.
/// After a partial update, each world matrix that a call reads costs its node's depth.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    scene: &'a Scene,
    /// The subtree that culls and queries look in.
    root: Slot,
    /// The one subtree that is up to date, if the whole scene is not.
    updated: Option<Slot>,
}

impl<'a> Frame<'a> {
    fn new(scene: &'a Scene) -> Self {
        Self {
            scene,
            root: ATTACHED,
            updated: None,
        }
    }

    /// The frame after a partial update.
    fn of_subtree(scene: &'a Scene, root: Slot) -> Self {
        let updated = (!scene.storage.is_clean()).then_some(root);
        Self {
            scene,
            root,
            updated,
        }
    }

    /// The scene.
    pub fn scene(&self) -> &'a Scene {
        self.scene
    }

    /// What the last update did.
    pub fn stats(&self) -> UpdateStats {
        self.scene.last_update
    }

    /// Reads a node.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    #[inline]
    pub fn node(&self, node: NodeId) -> Result<NodeRef<'a>, Error> {
        self.scene.node(node)
    }

    /// This frame with its [`bounds`](Self::bounds), culls and queries confined to `node` and its
    /// descendants. They find nothing if it is detached. This replaces any earlier confinement.
    ///
    /// # Errors
    /// [`Error::DeadNode`], and [`Error::NotUpdated`] outside a [partial](Scene::update_subtree)
    /// update.
    pub fn under(&self, node: NodeId) -> Result<Self, Error> {
        if !self.is_updated(self.storage().locate(node)?) {
            return Err(Error::NotUpdated(node));
        }
        let root = node.slot();
        Ok(Self { root, ..*self })
    }

    #[inline]
    fn storage(&self) -> &'a Storage {
        &self.scene.storage
    }

    #[inline]
    fn is_updated(&self, at: Location) -> bool {
        let storage = self.storage();
        let holds_it = |root| storage.covers(storage.subtree(storage.location(root)), at);
        self.updated.is_none_or(holds_it)
    }

    fn scope(&self) -> Option<Span> {
        let (storage, root) = (self.storage(), self.storage().location(self.root));
        storage.is_attached(root).then(|| storage.subtree(root))
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame")
            .field("under", &self.storage().handle(self.root))
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
