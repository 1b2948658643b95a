//! The scene: it owns the parts, checks each call, and then hands it to them.
//!
//! Each file of the first group adds one family of public methods to [`Scene`].

mod basics;
mod spawn;
mod forest;
mod hierarchy;
mod despawn;
mod geometry;
mod transforms;
mod batch;
mod find;
mod components;
mod events;
mod propagate;
mod layers;
mod copy;
mod snapshot;
mod render;
mod origin;
mod removals;
mod version;
mod memory;

#[cfg(feature = "gltf")]
mod admit;
mod agenda;
mod limits;
mod matching;
mod node_map;
mod observe;
mod settle;
mod side;

use std::fmt;

use pleach_simd::Kernels;

#[cfg(feature = "gltf")]
pub(crate) use self::admit::Arrivals;
pub use self::forest::NewNode;
use self::hierarchy::Undo;
pub use self::matching::Match;
pub use self::node_map::NodeMap;
use self::side::Side;
pub use self::snapshot::Snapshot;
use crate::changes::{Motion, Removals, Stamps, Versions};
use crate::check::Checked;
use crate::data::Identity;
use crate::geometry::Geometries;
use crate::handle::SceneKey;
use crate::node::write_outline;
use crate::search::{Boxes, ScratchPool};
use crate::storage::{ATTACHED, DETACHED, Location, Storage};
use crate::tuning::Tuning;
use crate::update::Updater;
use crate::{Backend, Error, NodeId, UpdateStats};

/// A forest of nodes, each with a transform and perhaps geometry.
///
/// Edit it through handles, call [`update`](Self::update), and read the [`Frame`](crate::Frame) that
/// gives. An edit costs what it touches, and a call that returns an error has changed no node.
///
/// `{:?}` prints a tree of its first 200 nodes, and as many detached ones. `{:.5000?}` prints more.
pub struct Scene {
    pub(crate) storage: Storage,
    pub(crate) geometries: Geometries,
    pub(crate) identity: Identity,
    pub(crate) versions: Versions,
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
    pub(crate) fn with_tuning(tuning: Tuning) -> Self {
        let mut scene = Self {
            storage: Storage::new(&tuning),
            geometries: Geometries::new(tuning.max_generation),
            identity: Identity::default(),
            versions: Versions::default(),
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

    /// The world boxes of the rows that are up to date.
    #[inline]
    pub(crate) fn boxes(&self) -> Boxes<'_> {
        Boxes {
            storage: &self.storage,
            kernels: self.kernels,
            local_boxes: self.geometries.bounds(),
        }
    }

    /// The row of a parent, where `None` is the hidden root of the scene.
    #[inline]
    fn locate_parent(&self, parent: Option<NodeId>) -> Result<Location, Error> {
        match parent {
            Some(parent) => self.storage.locate(parent),
            None => Ok(self.storage.location(ATTACHED)),
        }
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
