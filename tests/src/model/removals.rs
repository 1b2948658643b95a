//! The removal queue.

use pleach::NodeId;
use rustc_hash::FxHashSet;

use super::Tree;

#[derive(Clone, Default)]
pub(crate) struct Removals {
    tracking: bool,
    queue: Vec<NodeId>,
    /// Queued or drained, and not attached since.
    reported: FxHashSet<NodeId>,
}

impl Removals {
    pub(crate) fn track(&mut self, tracking: bool) {
        if tracking != self.tracking {
            *self = Self {
                tracking,
                ..Self::default()
            };
        }
    }

    pub(crate) fn drain(&mut self, tree: &Tree) -> Vec<NodeId> {
        // A dead node is done with, so one that a restore revives starts afresh.
        self.reported.retain(|&id| tree.contains(id));
        std::mem::take(&mut self.queue)
    }

    pub(super) fn report(&mut self, ids: impl IntoIterator<Item = NodeId>) {
        if self.tracking {
            self.queue
                .extend(ids.into_iter().filter(|&id| self.reported.insert(id)));
        }
    }

    pub(super) fn forget(&mut self, attached: &[NodeId]) {
        for id in attached {
            self.reported.remove(id);
        }
        self.queue.retain(|id| self.reported.contains(id));
    }
}
