//! What a scene keeps for its caller to drain: the log of the hierarchy, and conflicts of authority.

use pleach::{Authority, NodeId};
use rustc_hash::FxHashSet;

use super::Place;

/// A node and its parent, as the log of the hierarchy has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    Added(NodeId, Option<NodeId>),
    Removed(NodeId, Option<NodeId>),
}

#[derive(Clone, Default)]
pub(crate) struct HierarchyLog(pub(crate) Option<Vec<Entry>>);

impl HierarchyLog {
    pub(crate) fn track(&mut self, tracking: bool) {
        if tracking != self.0.is_some() {
            self.0 = tracking.then(Vec::new);
        }
    }

    pub(crate) fn drain(&mut self) -> Vec<Entry> {
        self.0.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn added(&mut self, node: NodeId, to: Place) {
        self.note(to, Entry::Added(node, to.parent()));
    }

    pub(super) fn removed(&mut self, node: NodeId, from: Place) {
        self.note(from, Entry::Removed(node, from.parent()));
    }

    fn note(&mut self, place: Place, entry: Entry) {
        if let Some(log) = self.0.as_mut().filter(|_| place != Place::Detached) {
            log.push(entry);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conflict {
    pub(crate) node: NodeId,
    pub(crate) owner: Authority,
    /// The system that was refused, or `None` for a plain write that landed.
    pub(crate) refused: Option<Authority>,
}

#[derive(Clone, Default)]
pub(crate) struct Conflicts {
    pub(crate) waiting: Vec<Conflict>,
    seen: FxHashSet<(NodeId, Authority)>,
}

impl Conflicts {
    pub(super) fn record(&mut self, conflict: Conflict) {
        let writer = conflict.refused.unwrap_or(Authority::Manual);
        if self.seen.insert((conflict.node, writer)) {
            self.waiting.push(conflict);
        }
    }

    pub(super) fn forget(&mut self, dead: NodeId) {
        self.seen.retain(|&(node, _)| node != dead);
    }
}
