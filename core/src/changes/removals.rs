//! The nodes that have left the scene.

use hashbrown::HashMap;

use crate::NodeId;
use crate::base::memory::{heap_bytes, release_excess};
use crate::storage::{ATTACHED, DETACHED, Location, Span, Storage};

#[derive(Clone, Copy, Debug)]
enum Transition {
    Left(NodeId),
    Returned(NodeId),
    /// A restore has brought it back to life but not into the scene, so it has been reported.
    Revived(NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Absence {
    /// The node left at this index of the log.
    Since(usize),
    Reported,
}

/// Edits only append to a log, which is cheap and can be rolled back. A drain makes sense of it.
#[derive(Debug, Default)]
pub(crate) struct Removals {
    log: Vec<Transition>,
    /// Between drains, the living nodes that have been reported.
    absent: HashMap<NodeId, Absence>,
}

/// A length of the log.
#[derive(Clone, Copy)]
pub(crate) struct Checkpoint(usize);

impl Removals {
    #[inline]
    pub(crate) fn note_left(&mut self, node: NodeId) {
        self.log.push(Transition::Left(node));
    }

    /// Notes that the scene goes from the state `old` back to the snapshot `new`.
    pub(super) fn note_restore(&mut self, old: &Storage, new: &Storage) {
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

    /// Notes a subtree that is about to go under `parent`, if that takes it in or out.
    pub(crate) fn note_move(&mut self, storage: &Storage, subtree: Span, parent: Location) {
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

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.log.len())
    }

    pub(crate) fn roll_back(&mut self, to: Checkpoint) {
        self.log.truncate(to.0);
    }

    pub(crate) fn drain(&mut self, storage: &Storage, removed: &mut Vec<NodeId>) {
        for (index, &transition) in self.log.iter().enumerate() {
            match transition {
                Transition::Left(node) => {
                    self.absent.entry(node).or_insert(Absence::Since(index));
                }
                Transition::Revived(node) => {
                    self.absent.entry(node).or_insert(Absence::Reported);
                }
                Transition::Returned(node) => {
                    self.absent.remove(&node);
                }
            }
        }
        for (index, &transition) in self.log.iter().enumerate() {
            if let Transition::Left(node) = transition
                && let Some(absence) = self.absent.get_mut(&node)
            {
                if *absence == Absence::Since(index) {
                    removed.push(node);
                    *absence = Absence::Reported;
                }
                if *absence == Absence::Reported && storage.locate(node).is_err() {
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

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.log) + self.absent.allocation_size()
    }
}
