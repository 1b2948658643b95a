use std::any::Any;

use crate::memory::release_excess;
use crate::{Cause, Error, HierarchyChange, NodeId, Scene};

/// # Events
impl Scene {
    /// Calls a node's [listeners](crate::NodeMut::on) for events of this type. Events do not bubble.
    /// It takes time linear in all that node's listeners.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn emit<E: Any>(&mut self, node: NodeId, event: &E) -> Result<(), Error> {
        self.storage.locate(node)?;
        if self.side.events.of(node.slot()).len() > 0 {
            self.dispatch(node, event);
            self.finish();
        }
        Ok(())
    }

    /// Whether the changes of the hierarchy are logged.
    pub fn tracks_hierarchy_changes(&self) -> bool {
        self.side.events.log.is_some()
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

    /// Calls a live node's listeners for the type of `event`, less those that they add or remove.
    fn dispatch(&mut self, node: NodeId, event: &dyn Any) {
        let mut audience = self.side.events.audience(node.slot(), event.type_id());
        while let Some((id, mut callback)) = self.side.events.lend(&mut audience) {
            self.call(node, Cause::Event, |context| callback(context, event));
            self.side.events.give_back(node.slot(), id, callback);
        }
    }

    pub(crate) fn fire_hierarchy_events(&mut self) {
        let changes = self.side.events.take_unfired();
        for change in &changes {
            let (node, event): (NodeId, &dyn Any) = match change {
                HierarchyChange::Added(event) => (event.node, event),
                HierarchyChange::Removed(event) => (event.node, event),
            };
            if self.contains(node) {
                self.dispatch(node, event);
            }
        }
        self.side.events.keep_room(changes);
    }
}
