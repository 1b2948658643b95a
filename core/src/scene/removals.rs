use crate::{NodeId, Scene};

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
