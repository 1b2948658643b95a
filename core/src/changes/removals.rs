//! The removal queue: the nodes that have left the scene, by being despawned or detached.

use hashbrown::HashMap;

use crate::NodeId;
use crate::base::memory::{heap_bytes, release_excess};
use crate::storage::{ATTACHED, DETACHED, Location, Span, Storage};

/// An entry of the log.
#[derive(Clone, Copy, Debug)]
enum Transition {
    /// The node was detached or despawned.
    Left(NodeId),
    /// The node was attached again.
    Returned(NodeId),
    /// A restore brought the node back to life, but detached. Its despawn already counts as its
    /// removal, so it must not be reported again when it next dies.
    Revived(NodeId),
}

/// Whether the caller has been told of a node that is out of the scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ReportState {
    /// Not yet. The node left at this index of the log, which is its place in the drain's order.
    Pending(usize),
    Reported,
}

/// The removal queue. Edits only append to a log, which is cheap and can be rolled back. A drain
/// replays the log to find the nodes that are still out of the scene and not yet reported.
#[derive(Debug, Default)]
pub(super) struct Removals {
    log: Vec<Transition>,
    /// The nodes that are out of the scene. Between drains it holds only those that are alive and
    /// have been reported, so that despawning one does not report it again.
    absent: HashMap<NodeId, ReportState>,
}

/// A length of the log, to roll back to.
#[derive(Clone, Copy)]
pub(crate) struct Checkpoint(usize);

impl Removals {
    #[inline]
    pub(super) fn record_left(&mut self, node: NodeId) {
        self.log.push(Transition::Left(node));
    }

    pub(super) fn record_revived(&mut self, storage: &Storage, at: Location) {
        self.log.push(match storage.is_attached(at) {
            true => Transition::Returned(storage.id(at)),
            false => Transition::Revived(storage.id(at)),
        });
    }

    /// Records that the scene goes from the state `old` back to the snapshot `new`.
    pub(super) fn record_restore(&mut self, old: &Storage, new: &Storage) {
        let is_attached =
            |storage: &Storage, node| storage.locate(node).is_ok_and(|at| storage.is_attached(at));
        let leaving = old
            .nodes_under(ATTACHED)
            .filter(|&node| !is_attached(new, node));
        let dying = old
            .nodes_under(DETACHED)
            .filter(|&node| new.locate(node).is_err());
        let returning = new
            .nodes_under(ATTACHED)
            .filter(|&node| !is_attached(old, node));
        let revived = new
            .nodes_under(DETACHED)
            .filter(|&node| old.locate(node).is_err());
        self.log.extend(leaving.chain(dying).map(Transition::Left));
        self.log.extend(returning.map(Transition::Returned));
        self.log.extend(revived.map(Transition::Revived));
    }

    /// Logs the nodes of a subtree that is about to go under `parent`, if that attaches or detaches
    /// them.
    pub(super) fn record_move(&mut self, storage: &Storage, subtree: Span, parent: Location) {
        let transition = match (
            storage.is_attached(subtree.first),
            storage.is_attached(parent),
        ) {
            (true, false) => Transition::Left,
            (false, true) => Transition::Returned,
            _ => return,
        };
        self.log.extend(storage.ids(subtree).map(transition));
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.log.len())
    }

    pub(super) fn roll_back(&mut self, to: Checkpoint) {
        self.log.truncate(to.0);
    }

    /// Appends the nodes to report to `removed`, in the order in which they left, and empties the
    /// log.
    pub(super) fn drain(&mut self, storage: &Storage, removed: &mut Vec<NodeId>) {
        // First find which nodes are still out of the scene, and when each left.
        for (index, &transition) in self.log.iter().enumerate() {
            match transition {
                Transition::Left(node) => {
                    self.absent
                        .entry(node)
                        .or_insert(ReportState::Pending(index));
                }
                Transition::Revived(node) => {
                    self.absent.entry(node).or_insert(ReportState::Reported);
                }
                Transition::Returned(node) => {
                    self.absent.remove(&node);
                }
            }
        }
        // Then report each at the entry where it left, and forget those that are dead.
        for (index, &transition) in self.log.iter().enumerate() {
            if let Transition::Left(node) = transition
                && let Some(state) = self.absent.get_mut(&node)
            {
                if *state == ReportState::Pending(index) {
                    removed.push(node);
                    *state = ReportState::Reported;
                }
                if *state == ReportState::Reported && storage.locate(node).is_err() {
                    self.absent.remove(&node);
                }
            }
        }
        // Room for another frame like this one is worth keeping, and no more.
        let needed = self.log.len() + storage.len() / 64;
        self.log.clear();
        release_excess(&mut self.log, needed);
        if self.absent.capacity() > 8 * (needed + self.absent.len()) + 256 {
            self.absent.shrink_to(2 * needed);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.log) + self.absent.allocation_size()
    }
}
