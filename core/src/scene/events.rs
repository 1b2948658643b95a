use std::any::Any;

use crate::memory::release_excess;
use crate::{Error, HierarchyChange, NodeId, Scene};

/// # Events
impl Scene {
    /// Calls a node's [listeners](crate::NodeMut::on) for events of this type. Events do not bubble.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn emit<E: Any>(&mut self, node: NodeId, event: &E) -> Result<(), Error> {
        self.storage.locate(node)?;
        if !self.side.events.of(node.slot()).is_empty() {
            self.dispatch(node, event);
            self.finish();
        }
        Ok(())
    }

    /// Starts or stops logging the changes of the hierarchy. It is off at first, and stopping
    /// empties the log.
    pub fn track_hierarchy_changes(&mut self, track: bool) {
        let log = &mut self.side.events.log;
        *log = track.then(|| log.take().unwrap_or_default());
    }

    /// Replaces `changes` with those since the last drain, in order.
    ///
    /// A reparent is a removal and then an addition, of the one node that moved. Each spawned node
    /// is added, and each despawned one removed. A change of order among siblings is not logged.
    pub fn drain_hierarchy_changes(&mut self, changes: &mut Vec<HierarchyChange>) {
        changes.clear();
        if self.side.is_used()
            && let Some(log) = &mut self.side.events.log
        {
            changes.append(log);
            release_excess(log, changes.len() + self.storage.len() / 64);
        }
    }
}
