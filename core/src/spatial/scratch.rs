//! The memory of searches, which is kept so that a steady frame allocates nothing.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::candidate::Candidate;
use super::index::{Found, Lead};
use super::listing::Ranked;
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
    /// The nodes of a small search, while they are sorted.
    pub(super) ranked: Vec<Ranked>,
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
        let of_tasks = tasks.map(|task| task.found.heap_bytes() + heap_bytes(&task.candidates));
        heap_bytes(&self.leads)
            + self.found.heap_bytes()
            + heap_bytes(&self.merged)
            + heap_bytes(&self.ranked)
            + heap_bytes(&self.by_page)
            + of_tasks.sum::<usize>()
    }
}

/// What one task has found, by region.
#[derive(Debug, Default)]
pub(super) struct TaskResults {
    pub(super) lists: [Vec<NodeId>; MAX_REGIONS],
    pub(super) special: [Vec<SpecialRows>; MAX_REGIONS],
    pub(super) stats: [SearchStats; MAX_REGIONS],
    /// Scratch for a task of an unordered cull.
    pub(super) found: Found,
    pub(super) candidates: Vec<Candidate>,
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
            let nodes_per_task = storage.len() / scratch.states.len().max(1);
            for TaskState { scratch: found, .. } in &mut scratch.states {
                for (list, special) in found.lists.iter_mut().zip(&mut found.special) {
                    release_excess(list, 2 * nodes_per_task);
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
            let lists = scratch.states.iter().flat_map(|state| &state.scratch.lists);
            let nodes: usize = lists.chain([&scratch.nodes]).map(heap_bytes).sum();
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
                + nodes
        };
        let pool = self.lock();
        heap_bytes(&pool) + pool.iter().map(|scratch| bytes(scratch)).sum::<usize>()
    }
}
