//! The memory of searches, which is kept so that a steady frame allocates nothing.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::candidate::Candidate;
use super::index::{Found, Lead};
use super::{MAX_REGIONS, SearchStats, SpecialRows, SurfaceScratch};
use crate::NodeId;
use crate::base::memory::{heap_bytes, release_excess};
use crate::base::threads::TaskState;
use crate::storage::Storage;

/// More than searches through the index keep for each page of the scene, however they are used.
const MAX_INDEX_BYTES_PER_PAGE: usize = 16_384;

/// The buffers of one query.
#[derive(Debug, Default)]
pub(crate) struct SearchScratch {
    pub(super) candidates: Vec<Candidate>,
    /// The leaves of the index that may touch a region, and their items.
    pub(super) leads: Vec<Lead>,
    pub(super) found: Found,
    /// The candidates that those make, in no order.
    pub(super) merged: Vec<Candidate>,
    /// By page id, an index into `merged`. Between searches, no page has one.
    pub(super) by_page: Vec<u32>,
    /// The keys by which the nodes of a small search are sorted.
    pub(crate) sort_keys: Vec<u64>,
    /// One for each task of a parallel search.
    pub(super) states: Vec<TaskState<TaskResults>>,
    /// A list for results that are converted or counted before the caller gets them.
    pub(crate) nodes: Vec<NodeId>,
    /// The slots whose records are being written.
    pub(crate) slots: Vec<u32>,
    /// Which of the nodes that a search has found pass an exact test.
    pub(crate) verdicts: Vec<bool>,
    pub(crate) surfaces: SurfaceScratch,
}

impl SearchScratch {
    /// The memory that only searches through the index use.
    fn index_bytes(&self) -> usize {
        let tasks = self.states.iter().map(|state| &state.scratch);
        let of_tasks = tasks.map(|task| task.listing.heap_bytes());
        heap_bytes(&self.leads)
            + self.found.heap_bytes()
            + heap_bytes(&self.merged)
            + heap_bytes(&self.sort_keys)
            + heap_bytes(&self.by_page)
            + of_tasks.sum::<usize>()
    }
}

/// What one task has found. The arrays are by region.
#[derive(Debug, Default)]
pub(super) struct TaskResults {
    pub(super) special: [Vec<SpecialRows>; MAX_REGIONS],
    pub(super) stats: [SearchStats; MAX_REGIONS],
    /// How many of its candidates have rows to list.
    pub(super) kept: usize,
    /// The length of its part of the region's list.
    pub(super) room: [usize; MAX_REGIONS],
    pub(super) listing: ListingScratch,
}

/// The buffers of one task of an unordered cull through the index.
#[derive(Debug, Default)]
pub(super) struct ListingScratch {
    pub(super) found: Found,
    pub(super) candidates: Vec<Candidate>,
    /// The nodes that it has looked up, and in the end those for which it had no room.
    pub(super) nodes: Vec<NodeId>,
}

impl ListingScratch {
    fn heap_bytes(&self) -> usize {
        self.found.heap_bytes() + heap_bytes(&self.candidates) + heap_bytes(&self.nodes)
    }
}

/// Buffers for queries, which run on a shared scene and perhaps several at once.
#[derive(Debug, Default)]
pub(crate) struct ScratchPool(Mutex<Spares>);

/// They are boxed, since copying one out and back would be a twentieth of a small query.
type Spares = Vec<Box<SearchScratch>>;

impl ScratchPool {
    /// Runs a query with a set of buffers from the pool. The lock is not held meanwhile.
    pub(crate) fn with<T>(&self, query: impl FnOnce(&mut SearchScratch) -> T) -> T {
        let mut scratch = self.lock().pop().unwrap_or_default();
        let result = query(&mut scratch);
        self.lock().push(scratch);
        result
    }

    fn lock(&self) -> MutexGuard<'_, Spares> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Frees scratch that a larger scene needed.
    pub(crate) fn fit_to(&mut self, storage: &Storage) {
        for scratch in self.0.get_mut().unwrap_or_else(PoisonError::into_inner) {
            scratch.candidates.clear();
            release_excess(&mut scratch.candidates, storage.pages.in_use());
            if scratch.index_bytes() > MAX_INDEX_BYTES_PER_PAGE * storage.pages.id_count() {
                // All that the index needed is out of proportion.
                **scratch = SearchScratch::default();
            }
            for TaskState { scratch: task, .. } in &mut scratch.states {
                for special in &mut task.special {
                    release_excess(special, storage.pages.in_use());
                }
            }
            release_excess(&mut scratch.nodes, storage.len());
            release_excess(&mut scratch.verdicts, storage.len());
            scratch.slots.clear();
            release_excess(&mut scratch.slots, storage.len());
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let bytes = |scratch: &SearchScratch| {
            let special = scratch
                .states
                .iter()
                .flat_map(|state| &state.scratch.special);
            size_of::<SearchScratch>()
                + heap_bytes(&scratch.candidates)
                + scratch.index_bytes()
                + special.map(heap_bytes).sum::<usize>()
                + heap_bytes(&scratch.states)
                + heap_bytes(&scratch.slots)
                + heap_bytes(&scratch.verdicts)
                + scratch.surfaces.heap_bytes()
                + heap_bytes(&scratch.nodes)
        };
        let pool = self.lock();
        heap_bytes(&pool) + pool.iter().map(|scratch| bytes(scratch)).sum::<usize>()
    }
}
