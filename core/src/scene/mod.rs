//! The scene: it owns the storage and the tables, checks each call, and then hands it to them.
//!
//! The files from `spawn` to `memory` each add one family of public methods to [`Scene`]. The last
//! three serve those: `hooks` runs callers' code, `import` spawns for importers, and `update` lists
//! the stages of an update.

mod spawn;
mod hierarchy;
mod despawn;
mod geometry;
mod levels;
mod batch;
mod visibility;
mod subtrees;
mod players;
mod animate;
mod find;
mod matching;
mod components;
mod copy;
mod snapshot;
mod undo;
mod render;
mod index;
mod tracking;
mod memory;

mod hooks;
#[cfg(feature = "gltf")]
mod import;
mod update;

use std::fmt;
use std::sync::Arc;

use pleach_simd::Kernels;

use self::animate::Animator;
use self::batch::Undo;
use self::hooks::DeferredEdits;
pub use self::hooks::{Cause, Context};
#[cfg(feature = "gltf")]
pub(crate) use self::import::Arrivals;
pub use self::matching::Match;
pub use self::snapshot::Snapshot;
pub use self::spawn::NewNode;
pub use self::subtrees::{SubtreeWriter, Subtrees};
pub(crate) use self::undo::Aspect;
use self::undo::Journal;
use self::visibility::VisibilityWrites;
use crate::base::threads::{JobSystem, Threads};
use crate::base::tuning::Tuning;
use crate::base::validate::{Validity, ensure};
use crate::changes::Changes;
use crate::node::write_tree;
use crate::spatial::{Index, ScratchPool, Source};
use crate::storage::{ATTACHED, Claims, DETACHED, Location, Storage};
use crate::tables::{Geometries, LayerNames, SideTables, StableIds};
use crate::types::UniqueKey;
use crate::update::Updater;
use crate::{Backend, Error, Limit, NodeId, NodeMut, NodeRef, StageTimes, UpdateStats};

/// A forest of nodes, each with a transform and perhaps geometry.
///
/// Edit it through handles, call [`update`](Self::update), and read the [`Frame`](crate::Frame)
/// that gives. An edit costs what it touches, and a call that returns an error has changed no node.
///
/// `{:?}` prints a tree of its first 200 nodes, and as many detached ones. `{:.5000?}` prints more.
pub struct Scene {
    pub(crate) storage: Storage,
    pub(crate) geometries: Geometries,
    pub(crate) stable_ids: StableIds,
    pub(crate) layer_names: LayerNames,
    pub(crate) tables: SideTables,
    pub(crate) changes: Changes,
    deferred: DeferredEdits,
    journal: Journal,
    pub(crate) kernels: Kernels,
    pub(crate) tuning: Tuning,
    pub(crate) threads: Threads,
    /// Identifies this scene to its snapshots.
    pub(crate) key: UniqueKey,
    updater: Updater,
    index: Index,
    /// What the last update that a caller asked for did.
    pub(crate) last_update: UpdateStats,
    /// `None` unless they are tracked.
    stage_times: Option<StageTimes>,
    query_scratch: ScratchPool,
    /// Scratch space for the undo log of a batch of reparents.
    undo: Vec<Undo>,
    /// Scratch space for sorting a batch that shows and hides.
    visibility_writes: VisibilityWrites,
    /// Scratch space for the writers of subtrees, and for players.
    claims: Claims,
    animator: Animator,
}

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

    /// How many [roots](Self::roots) there are. It costs what [`NodeRef::child_count`] does.
    pub fn root_count(&self) -> usize {
        self.child_count(self.storage.location(ATTACHED))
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

    /// Takes the helpers of large updates, culls and edits from an engine's own job system, or with
    /// `None` from the calling thread's rayon pool, as at first. This changes its speed alone.
    ///
    /// A job system needs no `parallel` feature. Several scenes can share one.
    pub fn set_job_system(&mut self, system: Option<Arc<dyn JobSystem>>) {
        self.threads.set_job_system(system);
    }
}

impl Scene {
    pub(crate) fn with_tuning(tuning: Tuning) -> Self {
        let mut scene = Self {
            storage: Storage::new(&tuning),
            geometries: Geometries::new(tuning.max_generation),
            stable_ids: StableIds::default(),
            layer_names: LayerNames::default(),
            tables: SideTables::default(),
            changes: Changes::default(),
            deferred: DeferredEdits::default(),
            journal: Journal::default(),
            kernels: Backend::best().kernels().unwrap_or(Kernels::PORTABLE),
            tuning,
            threads: Threads::new(tuning.task_rows),
            key: UniqueKey::new(),
            updater: Updater::default(),
            index: Index::new(&tuning),
            last_update: UpdateStats::default(),
            stage_times: None,
            query_scratch: ScratchPool::default(),
            undo: Vec::new(),
            visibility_writes: VisibilityWrites::default(),
            claims: Claims::default(),
            animator: Animator::default(),
        };
        scene.run_update();
        scene
    }

    /// The source of candidates for searches. Its answers hold only for rows that are up to date.
    #[inline]
    pub(crate) fn spatial(&self) -> Source<'_> {
        Source {
            storage: &self.storage,
            local_boxes: self.geometries.bounds(),
            kernels: self.kernels,
            scratch: &self.query_scratch,
            threads: &self.threads,
            index: &self.index,
            tuning: &self.tuning,
        }
    }

    pub(crate) fn child_count(&self, parent: Location) -> usize {
        // Counting an eighth of a task's rows takes about a microsecond.
        self.changes
            .child_count(&self.storage, parent, self.tuning.task_rows / 8)
    }

    /// The row of a parent, where `None` is the hidden root of the scene.
    #[inline]
    fn locate_parent(&self, parent: Option<NodeId>) -> Result<Location, Error> {
        match parent {
            Some(parent) => self.storage.locate(parent),
            None => Ok(self.storage.location(ATTACHED)),
        }
    }

    pub(crate) fn validate(&self) -> Validity {
        self.storage.validate()?;
        self.geometries.validate(&self.storage)?;
        self.stable_ids.validate(&self.storage)?;
        self.tables.validate(&self.storage)?;
        self.changes.validate(&self.storage)?;
        self.index.validate(&self.storage)?;
        ensure!(
            self.journal.parked_slots()
                == self.storage.count_parked() + self.geometries.count_parked()
        );
        crate::update::validate(&self.storage, self.geometries.bounds())
    }

    /// Checks that there is room for `additional` more nodes, and a stable id for each.
    #[inline]
    fn check_room(&self, additional: usize) -> Result<(), Error> {
        self.check_node_room(additional)?;
        self.stable_ids.check_room(additional)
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
        // A row's depth counts the hidden root, so the parent's equals the depth that users see for
        // its children.
        if self.storage.depth(parent) as usize + height > self.tuning.max_depth {
            return Err(Error::Limit(Limit::Depth));
        }
        Ok(())
    }

    /// Checks that `parent` may take a forest with nodes at these levels, where a root's is 0.
    fn check_levels(
        &self,
        parent: Location,
        levels: impl Iterator<Item = u32>,
    ) -> Result<(), Error> {
        let check = |height: u32| self.check_depth(parent, height as usize);
        levels.max().map_or(Ok(()), check)
    }

    pub(crate) fn check_geometry_room(&self, additional: usize) -> Result<(), Error> {
        if additional > self.tuning.max_geometries - self.geometry_count() {
            return Err(Error::Limit(Limit::Geometries));
        }
        Ok(())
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
            write_tree(f, self, attached)?;
        }
        if let Some(detached) = self.storage.all_under(DETACHED) {
            f.write_str("\nDetached")?;
            write_tree(f, self, detached)?;
        }
        Ok(())
    }
}
