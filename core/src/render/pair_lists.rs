//! The result of a search for pairs: for each node of the first set, a list of its partners in the second.
//!
//! Tasks find the pairs in spatial order, and callers get them in depth-first order. A task finds all the partners
//! of a node at once, so each list is in order where it was written, and the pairs are never sorted or moved.

use std::fmt;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use pleach_simd::BATCH_ROWS;

use super::pair_set::PairSet;
use crate::NodeId;
use crate::base::box_tree::{Batch, Match};
use crate::base::radix;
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
    /// By node of the first set, where its partners are. They mean nothing while `len` is zero.
    pub(super) places: Vec<Place>,
    pub(super) len: usize,
}

/// Where a list lies among the partners that a task has found. It is atomic only so that each task can write those of
/// its own nodes.
#[derive(Default)]
pub(super) struct Place {
    start: AtomicUsize,
    len: AtomicU32,
    task: AtomicU32,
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
        let places = if self.is_empty() {
            &[][..]
        } else {
            &self.places
        };
        (self.first.nodes.iter().zip(places)).filter_map(|(&node, place)| {
            let len = Some(place.len.load(Relaxed) as usize).filter(|&len| len > 0)?;
            let lists = &self.tasks[place.task.load(Relaxed) as usize].scratch;
            Some((node, &lists.partners[place.start.load(Relaxed)..][..len]))
        })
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
    task: u32,
    /// The lists of its nodes, one after another.
    partners: Vec<NodeId>,
    /// The bits of each [`Match`] of the batch at hand.
    pub(super) matches: Vec<u64>,
}

impl TaskLists {
    pub(super) fn start(&mut self, task: usize) {
        self.task = task as u32;
        self.partners.clear();
    }

    /// Turns the matches of a batch into a list for each of its nodes, and returns how many pairs that makes. The
    /// matches' ids are indexes into `others`, and the batch's into `places`.
    #[inline(always)]
    pub(super) fn add_matches(
        &mut self,
        batch: &Batch,
        others: &[NodeId],
        places: &[Place],
    ) -> usize {
        let id_bits = others.len().next_power_of_two().ilog2().max(1);
        let sorted = radix::sorted(
            &mut self.matches,
            Match::ROW_BITS..Match::ROW_BITS + id_bits,
        );
        let matches = sorted.iter().copied().map(Match);
        let mut lens = [0_u32; BATCH_ROWS];
        for found in matches.clone() {
            let rows = found.rows().0 as u32;
            for (row, len) in lens.iter_mut().enumerate() {
                *len += rows >> row & 1;
            }
        }
        let (start, mut ends) = (self.partners.len(), [0; BATCH_ROWS]);
        let mut total = 0;
        for ((&owner, len), end) in batch.ids().iter().zip(lens).zip(&mut ends) {
            let place = &places[owner as usize];
            place.start.store(start + total, Relaxed);
            place.len.store(len, Relaxed);
            place.task.store(self.task, Relaxed);
            *end = total;
            total += len as usize;
        }
        self.partners.resize(start + total, NodeId::DEAD);
        let partners = &mut self.partners[start..];
        for found in matches {
            let partner = others[found.id()];
            for row in found.rows() {
                let end = &mut ends[row % BATCH_ROWS];
                partners[*end] = partner;
                *end += 1;
            }
        }
        self.matches.clear();
        total
    }
}
