//! The calls that read what has changed.

use crate::changes::Watchers;
use crate::{Diagnostic, HierarchyChange, NodeId, Scene};

/// # Versions and diagnostics
impl Scene {
    /// A number that rises with every change to the nodes or the geometry. An update does not count
    /// as one. It may also rise without a change, as when a hook runs or a component is borrowed
    /// mutably.
    #[inline]
    pub fn version(&self) -> u64 {
        self.changes.scene_version()
    }

    /// Replaces `diagnostics` with those recorded since the last drain, oldest first.
    pub fn drain_diagnostics(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.clear();
        self.changes.drain_diagnostics(diagnostics);
    }
}

/// # The removal queue
impl Scene {
    /// Whether the nodes that leave the scene are queued.
    pub fn tracks_removals(&self) -> bool {
        self.changes.is_watched_by(Watchers::REMOVALS)
    }

    /// Starts or stops queueing the nodes that leave the scene, so that a renderer can free what
    /// it holds for them. It is off at first, and stopping empties the queue.
    pub fn track_removals(&mut self, track: bool) {
        self.changes.track_removals(track);
    }

    /// Replaces `removed` with the nodes that have been detached or despawned since the last
    /// drain, by whichever call, in the order in which they left.
    ///
    /// Each is reported once: despawning a detached node does not report it again. One that has
    /// been attached again in the meantime is not reported.
    pub fn drain_removals(&mut self, removed: &mut Vec<NodeId>) {
        removed.clear();
        self.changes.drain_removals(&self.storage, removed);
    }
}

/// # The log of the hierarchy
impl Scene {
    /// Whether the changes of the hierarchy are logged.
    pub fn tracks_hierarchy_changes(&self) -> bool {
        self.changes.is_watched_by(Watchers::HIERARCHY_LOG)
    }

    /// Starts or stops logging the changes of the hierarchy. It is off at first, and stopping
    /// empties the log.
    pub fn track_hierarchy_changes(&mut self, track: bool) {
        self.changes.track_hierarchy(track);
    }

    /// Replaces `changes` with those since the last drain, in order.
    ///
    /// A reparent is a removal and then an addition, of the one node that moved. Each spawned node
    /// is added, and each despawned one removed. A change of order among siblings is not logged.
    pub fn drain_hierarchy_changes(&mut self, changes: &mut Vec<HierarchyChange>) {
        changes.clear();
        self.changes.drain_hierarchy_log(&self.storage, changes);
    }
}
