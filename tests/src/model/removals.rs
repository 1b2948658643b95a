//! The removal queue.

use pleach::NodeId;
use rustc_hash::FxHashSet;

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

    pub(crate) fn drain(&mut self) -> Vec<NodeId> {
        std::mem::take(&mut self.queue)
    }

    /// A node that comes back from the dead has left the scene before.
    pub(super) fn count_as_reported(&mut self, ids: impl IntoIterator<Item = NodeId>) {
        if self.tracking {
            self.reported.extend(ids);
        }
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
