//! The scene: it owns the parts, checks each call, and then hands it to them.
//!
//! Each file adds one family of methods to [`Scene`].

#[cfg(feature = "gltf")]
mod admit;
mod batch;
mod components;
mod copy;
mod despawn;
mod events;
mod find;
mod geometry;
mod hierarchy;
mod layers;
mod observe;
mod propagate;
mod removals;
mod render;
mod skins;
mod snapshot;
mod spawn;
mod transforms;
mod update;

use std::fmt;

use pleach_simd::Kernels;

#[cfg(feature = "gltf")]
pub(crate) use self::admit::Arrivals;
pub use self::copy::NodeMap;
use self::hierarchy::Undo;
use self::removals::Removals;
pub use self::snapshot::Snapshot;
pub use self::spawn::NewNode;
use crate::check::Checked;
use crate::data::Identity;
use crate::feed::{Motion, Stamps};
use crate::frame::ScratchPool;
use crate::geometry::Geometries;
use crate::handle::SceneKey;
use crate::memory::{heap_bytes, release_excess};
use crate::node::write_outline;
use crate::revisions::Revisions;
use crate::side::Side;
use crate::storage::{ATTACHED, DETACHED, Location, Storage};
use crate::tuning::Tuning;
use crate::update::Updater;
use crate::{Backend, Error, Limit, NodeId, NodeMut, NodeRef, UpdateStats};

/// A forest of nodes, each with a transform and perhaps geometry.
///
/// Edit it through handles, call [`update`](Self::update), and read the [`Frame`](crate::Frame) that gives.
/// An edit costs what it touches, and a call that returns an error has changed nothing.
///
/// `{:?}` prints a tree of its first 200 nodes, and as many detached ones. `{:.5000?}` prints more.
pub struct Scene {
    pub(crate) storage: Storage,
    pub(crate) geometries: Geometries,
    pub(crate) identity: Identity,
    pub(crate) revisions: Revisions,
    pub(crate) stamps: Stamps,
    /// `None` unless motion is tracked.
    pub(crate) motion: Option<Motion>,
    pub(crate) side: Side,
    /// `None` unless removals are tracked.
    removals: Option<Removals>,
    pub(crate) kernels: Kernels,
    pub(crate) tuning: Tuning,
    pub(crate) key: SceneKey,
    updater: Updater,
    pub(crate) last_update: UpdateStats,
    pub(crate) query_scratch: ScratchPool,
    /// Scratch for batches of reparents.
    undo: Vec<Undo>,
}

impl Scene {
    /// An empty scene. It takes about 160 KB, which is room for some 900 nodes.
    pub fn new() -> Self {
        Self::with_tuning(Tuning::default())
    }

    pub(crate) fn with_tuning(tuning: Tuning) -> Self {
        let mut scene = Self {
            storage: Storage::new(&tuning),
            geometries: Geometries::new(tuning.max_generation),
            identity: Identity::default(),
            revisions: Revisions::default(),
            stamps: Stamps::default(),
            motion: None,
            side: Side::default(),
            removals: None,
            kernels: Backend::best().kernels().unwrap_or(Kernels::PORTABLE),
            tuning,
            key: SceneKey::unique(),
            updater: Updater::default(),
            last_update: UpdateStats::default(),
            query_scratch: ScratchPool::default(),
            undo: Vec::new(),
        };
        scene.settle();
        scene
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

    /// The bytes of heap that the scene holds, scratch space included. What components, closures,
    /// metadata and extras hold in their turn is left out.
    ///
    /// It takes time linear in the size of the scene.
    pub fn memory_usage(&self) -> usize {
        self.storage.heap_bytes()
            + self.geometries.heap_bytes()
            + self.identity.heap_bytes()
            + self.revisions.heap_bytes()
            + self.stamps.heap_bytes()
            + self.motion.as_ref().map_or(0, Motion::heap_bytes)
            + self.side.heap_bytes()
            + self.removals.as_ref().map_or(0, Removals::heap_bytes)
            + self.updater.heap_bytes()
            + self.query_scratch.heap_bytes()
            + heap_bytes(&self.undo)
    }

    /// Sets memory aside for `additional` more nodes, until they come or the scene is
    /// [repacked](Self::repack) or [restored](Self::restore).
    ///
    /// Other calls abort when memory runs out, as the standard collections do. This one is the way
    /// to find out first.
    ///
    /// # Errors
    /// [`Error::Limit`] and [`Error::OutOfMemory`].
    pub fn reserve(&mut self, additional: usize) -> Result<(), Error> {
        self.check_room(additional)?;
        self.storage.reserve(additional)?;
        self.identity.reserve(self.len(), additional)
    }

    /// Lays the nodes out as a freshly built scene would have them, and frees all spare memory.
    ///
    /// No scene needs this: edits keep the layout within bounds as they go. It takes time linear in
    /// the size of the scene, and twice the memory meanwhile. Handles stay valid.
    pub fn repack(&mut self) {
        let was_clean = self.storage.is_clean();
        self.storage.repack(self.tuning.branch_width);
        if was_clean {
            self.settle();
        }
        self.geometries.drop_index();
        self.identity.shrink_to_fit();
        if self.side.is_used() {
            self.side.data.shrink_to_fit();
        }
        self.updater = Updater::default();
        self.query_scratch = ScratchPool::default();
        self.undo = Vec::new();
    }

    /// Frees what a larger scene needed.
    fn release_excess(&mut self) {
        self.geometries.fit_to(&self.storage);
        release_excess(&mut self.undo, self.storage.len());
        self.updater.fit_to(&self.storage);
        self.query_scratch.fit_to(&self.storage);
    }

    /// The row of a parent, where `None` is the hidden root of the scene.
    #[inline]
    fn locate_parent(&self, parent: Option<NodeId>) -> Result<Location, Error> {
        match parent {
            Some(parent) => self.storage.locate(parent),
            None => Ok(self.storage.location(ATTACHED)),
        }
    }

    #[inline]
    fn check_room(&self, additional: usize) -> Result<(), Error> {
        self.check_node_room(additional)?;
        self.identity.check_room(additional)
    }

    #[inline]
    fn check_node_room(&self, additional: usize) -> Result<(), Error> {
        if additional > self.tuning.max_nodes - self.len() {
            return Err(Error::Limit(Limit::Nodes));
        }
        Ok(())
    }

    /// Checks that `parent` may have a child with `height` generations below it.
    #[inline]
    fn check_depth(&self, parent: Location, height: usize) -> Result<(), Error> {
        // A row's depth counts the hidden root, so it is the depth that users see in its children.
        if self.storage.depth(parent) as usize + height > self.tuning.max_depth {
            return Err(Error::Limit(Limit::Depth));
        }
        Ok(())
    }

    pub(crate) fn validate(&self) -> Checked {
        self.storage.validate()?;
        self.geometries.validate(&self.storage)?;
        self.identity.validate(&self.storage)?;
        self.side.validate(&self.storage)?;
        crate::update::validate(&self.storage, self.geometries.bounds())
    }
}

impl Default for Scene {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.len() == 1 { "" } else { "s" };
        write!(f, "Scene of {} node{plural}", self.len())?;
        if let Some(attached) = self.storage.all_under(ATTACHED) {
            write_outline(f, self, attached)?;
        }
        if let Some(detached) = self.storage.all_under(DETACHED) {
            f.write_str("\nDetached")?;
            write_outline(f, self, detached)?;
        }
        Ok(())
    }
}
