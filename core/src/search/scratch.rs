//! The memory of searches, which is kept so that a steady frame allocates nothing.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Candidate, MOST_REGIONS, Tally};
use crate::NodeId;
use crate::memory::{heap_bytes, release_excess};
use crate::storage::Storage;
use crate::threads::Share;

/// The buffers of one query.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    pub(super) candidates: Vec<Candidate>,
    pub(super) shares: Vec<Share<Found>>,
    /// For results that the caller gets in another form.
    pub(crate) nodes: Vec<NodeId>,
}

/// What one task has found, by region.
#[derive(Debug, Default)]
pub(super) struct Found {
    pub(super) lists: [Vec<NodeId>; MOST_REGIONS],
    pub(super) tallies: [Tally; MOST_REGIONS],
}

/// Buffers for queries, which run on a shared scene and perhaps several at once.
#[derive(Debug, Default)]
pub(crate) struct ScratchPool(Mutex<Vec<Scratch>>);

impl ScratchPool {
    pub(crate) fn with<T>(&self, query: impl FnOnce(&mut Scratch) -> T) -> T {
        let mut scratch = self.lock().pop().unwrap_or_default();
        let result = query(&mut scratch);
        self.lock().push(scratch);
        result
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Scratch>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Frees scratch that a larger scene needed.
    pub(crate) fn fit_to(&mut self, storage: &Storage) {
        for scratch in self.0.get_mut().unwrap_or_else(PoisonError::into_inner) {
            scratch.candidates.clear();
            release_excess(&mut scratch.candidates, storage.pages.in_use());
            let share_size = storage.len() / scratch.shares.len().max(1);
            for list in scratch
                .shares
                .iter_mut()
                .flat_map(|share| &mut share.scratch.lists)
            {
                release_excess(list, 2 * share_size);
            }
            release_excess(&mut scratch.nodes, storage.len());
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let bytes = |scratch: &Scratch| {
            let lists = scratch.shares.iter().flat_map(|share| &share.scratch.lists);
            let nodes: usize = lists.chain([&scratch.nodes]).map(heap_bytes).sum();
            heap_bytes(&scratch.candidates) + heap_bytes(&scratch.shares) + nodes
        };
        let pool = self.lock();
        heap_bytes(&pool) + pool.iter().map(bytes).sum::<usize>()
    }
}
