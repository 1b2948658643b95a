//! The result of a search for pairs: for each node of the first set, a list of its partners in the second.
//!
//! Tasks find the pairs in spatial order, and callers get them in depth-first order. A task finds all the partners
//! of a node at once, so each list is in order where it was written, and the pairs are never sorted or moved.

use std::fmt;
use std::ops::Range;

use pleach_simd::{BATCH_ROWS, prefetch};

use super::pair_set::PairSet;
use crate::NodeId;
use crate::base::box_tree::{Batch, Match};
use crate::base::lookahead;
use crate::base::threads::TaskState;

/// The pairs that [`Frame::query_pairs`](crate::Frame::query_pairs) has found, and the memory that it works in.
/// Keep one from call to call, so that they allocate nothing.
///
/// It holds 8 bytes for each pair and about 100 for each node of a set, and up to twice that with room to grow.
#[derive(Default)]
pub struct Pairs {
    pub(super) first: PairSet,
    /// It is not used if the two sets are the same.
    pub(super) second: PairSet,
    pub(super) tasks: Vec<TaskState<TaskLists>>,
    /// By node of the first set, where its partners are.
    places: Vec<Place>,
    len: usize,
}

/// Where a list lies among the partners that a task has found.
#[derive(Clone, Copy, Default)]
struct Place {
    start: usize,
    len: u32,
    task: u32,
}

impl Place {
    fn range(self) -> Range<usize> {
        self.start..self.start + self.len as usize
    }
}

impl Pairs {
    /// No pairs.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many pairs there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Each pair as a node of the first set and one of the second. They come in the depth-first order of their
    /// first nodes, and then of their second.
    pub fn iter(&self) -> impl Iterator<Item = [NodeId; 2]> + Clone + '_ {
        self.groups()
            .flat_map(|(first, partners)| partners.iter().map(move |&second| [first, second]))
    }

    /// The [same pairs](Self::iter), as each first node with all its second nodes. None has an empty list.
    pub fn groups(&self) -> impl Iterator<Item = (NodeId, &[NodeId])> + Clone + '_ {
        let all = self.first.nodes.iter().zip(&self.places);
        all.filter(|(_, place)| place.len > 0)
            .map(|(&node, place)| {
                let lists = &self.tasks[place.task as usize].scratch;
                (node, &lists.partners[place.range()])
            })
    }

    pub(super) fn clear(&mut self) {
        self.places.clear();
        self.len = 0;
    }

    /// Takes the lists of the first `tasks` tasks as the result.
    pub(super) fn finish(&mut self, tasks: usize) {
        self.places.resize(self.first.nodes.len(), Place::default());
        for (task, state) in (0..).zip(&self.tasks[..tasks]) {
            let mut start = 0;
            let lists = &state.scratch.lists;
            for (index, &List { owner, len }) in lists.iter().enumerate() {
                if let Some(coming) = lists.get(index + lookahead::INDEX_SLOTS) {
                    prefetch(&self.places[coming.owner as usize]);
                }
                self.places[owner as usize] = Place { start, len, task };
                start += len as usize;
            }
            self.len += start;
        }
    }
}

impl fmt::Debug for Pairs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// What one task has found.
#[derive(Default)]
pub(super) struct TaskLists {
    /// The contents of `lists`, one after another.
    partners: Vec<NodeId>,
    lists: Vec<List>,
    /// The matches of the batch at hand.
    pub(super) matches: Vec<Match>,
}

/// The partners of one node.
struct List {
    /// The node's index in the first set.
    owner: u32,
    len: u32,
}

impl TaskLists {
    pub(super) fn clear(&mut self) {
        self.partners.clear();
        self.lists.clear();
    }

    /// Turns the matches of a batch into a list for each of its nodes, and returns how many pairs that makes. The
    /// matches' ids are indexes into `others`.
    #[inline(always)]
    pub(super) fn add_matches(&mut self, batch: &Batch, others: &[NodeId]) -> usize {
        let Some(filler) = self.matches.first().map(|found| others[found.id as usize]) else {
            return 0;
        };
        self.matches.sort_unstable_by_key(|found| found.id);
        let mut lens = [0_u32; BATCH_ROWS];
        for found in &self.matches {
            let rows = found.rows().0 as u32;
            for (row, len) in lens.iter_mut().enumerate() {
                *len += rows >> row & 1;
            }
        }
        let (start, mut ends) = (self.partners.len(), [0; BATCH_ROWS]);
        let mut total = 0;
        for ((&owner, len), end) in batch.ids().iter().zip(lens).zip(&mut ends) {
            self.lists.push(List { owner, len });
            *end = total;
            total += len as usize;
        }
        self.partners.resize(start + total, filler);
        let partners = &mut self.partners[start..];
        for found in self.matches.drain(..) {
            let partner = others[found.id as usize];
            for row in found.rows() {
                let end = &mut ends[row % BATCH_ROWS];
                partners[*end] = partner;
                *end += 1;
            }
        }
        total
    }
}
