//! The calls that read what has changed.

use crate::{Diagnostic, NodeId, Scene};

/// # Versions and diagnostics
impl Scene {
    /// A number that rises with every change to the nodes or the geometry. An update is none. It may
    /// also rise without one, as when a hook runs or a component is lent to be changed.
    #[inline]
    pub fn version(&self) -> u64 {
        self.versions.scene()
    }

    /// Replaces `diagnostics` with those recorded since the last drain, oldest first.
    pub fn drain_diagnostics(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.clear();
        if self.side.is_used() {
            self.side.diagnostics.drain(diagnostics);
        }
    }
}

/// # The removal queue
impl Scene {
    /// Whether the nodes that leave the scene are queued.
    pub fn tracks_removals(&self) -> bool {
        self.removals.is_some()
    }

    /// Starts or stops queueing the nodes that leave the scene, so that a renderer can free what
    /// it holds for them. It is off at first, and stopping empties the queue.
    pub fn track_removals(&mut self, track: bool) {
        self.removals = track.then(|| self.removals.take().unwrap_or_default());
    }

    /// Replaces `removed` with the nodes that have been detached or despawned since the last
    /// drain, by whichever call, in the order in which they left.
    ///
    /// Each is reported once: despawning a detached node does not report it again. One that has
    /// been attached again in the meantime is not reported.
    pub fn drain_removals(&mut self, removed: &mut Vec<NodeId>) {
        removed.clear();
        if let Some(removals) = &mut self.removals {
            removals.drain(&self.storage, removed);
        }
    }
}
