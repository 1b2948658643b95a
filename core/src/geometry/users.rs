//! Which nodes have which geometry.

use std::iter;

use crate::handle::Slot;
use crate::memory::{entry_at, heap_bytes};
use crate::storage::{DETACHED, NO_GEOMETRY, Storage};

/// Ends a list. A hidden root never has geometry.
const END: Slot = DETACHED;

#[derive(Clone, Copy, Debug)]
struct Neighbours {
    previous: Slot,
    next: Slot,
}

/// A linked list of nodes for each geometry, which takes and loses a node in constant time.
#[derive(Clone, Debug, Default)]
pub(super) struct UserIndex {
    /// By geometry slot.
    first: Vec<Slot>,
    /// By node slot.
    neighbours: Vec<Neighbours>,
}

impl UserIndex {
    pub(super) fn of(storage: &Storage) -> Self {
        let mut index = Self::default();
        for at in storage.walk(storage.everything()) {
            if storage.geometry(at) != NO_GEOMETRY {
                index.link(storage.geometry(at), storage.slot(at));
            }
        }
        index
    }

    pub(super) fn users(&self, geometry: Slot) -> impl Iterator<Item = Slot> {
        let listed = |&node: &Slot| node != END;
        let first = self.first.get(geometry.index()).copied().filter(listed);
        iter::successors(first, move |node| {
            Some(self.neighbours[node.index()].next).filter(listed)
        })
    }

    pub(super) fn link(&mut self, geometry: Slot, node: Slot) {
        let next = std::mem::replace(entry_at(&mut self.first, geometry.index(), END), node);
        let neighbours = Neighbours {
            previous: END,
            next,
        };
        *entry_at(&mut self.neighbours, node.index(), neighbours) = neighbours;
        self.neighbours[next.index()].previous = node;
    }

    pub(super) fn unlink(&mut self, geometry: Slot, node: Slot) {
        let Neighbours { previous, next } = self.neighbours[node.index()];
        self.neighbours[next.index()].previous = previous;
        if previous == END {
            self.first[geometry.index()] = next;
        } else {
            self.neighbours[previous.index()].next = next;
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.first) + heap_bytes(&self.neighbours)
    }
}
