//! Turns a search's candidates into a list of nodes.

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pleach_simd::{Kernels, LANES, ROWS, RowMask, prefetch};

use super::region::Region;
use super::search::{Candidate, MOST_REGIONS};
use crate::NodeId;
use crate::memory::{heap_bytes, release_excess};
use crate::storage::Storage;
use crate::threads::{self, Share, Shared};

/// How many pages ahead boxes are prefetched, and how many behind handles are copied out.
const AHEAD: usize = 4;

/// The buffers of one query.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    pub(super) candidates: Vec<Candidate>,
    shares: Vec<Share<[Vec<NodeId>; MOST_REGIONS]>>,
    /// For results that the caller gets in another form.
    pub(super) nodes: Vec<NodeId>,
}

/// Buffers for queries, which run on a shared scene and perhaps several at once.
#[derive(Debug, Default)]
pub(crate) struct ScratchPool(Mutex<Vec<Scratch>>);

impl ScratchPool {
    pub(super) fn with<T>(&self, query: impl FnOnce(&mut Scratch) -> T) -> T {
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
                .flat_map(|share| &mut share.scratch)
            {
                release_excess(list, 2 * share_size);
            }
            release_excess(&mut scratch.nodes, storage.len());
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let bytes = |scratch: &Scratch| {
            let lists = scratch.shares.iter().flat_map(|share| &share.scratch);
            let nodes: usize = lists.chain([&scratch.nodes]).map(heap_bytes).sum();
            heap_bytes(&scratch.candidates) + heap_bytes(&scratch.shares) + nodes
        };
        let pool = self.lock();
        heap_bytes(&pool) + pool.iter().map(bytes).sum::<usize>()
    }
}

pub(super) struct Collector<'a, R, const N: usize> {
    pub(super) storage: &'a Storage,
    pub(super) kernels: Kernels,
    pub(super) regions: &'a [R],
}

impl<R: Region, const N: usize> Collector<'_, R, N> {
    /// Appends the candidates that touch their regions to those regions' lists, in order, using `tasks` tasks.
    pub(super) fn collect(&self, scratch: &mut Scratch, tasks: usize, lists: &mut [Vec<NodeId>]) {
        let Scratch {
            candidates, shares, ..
        } = scratch;
        if tasks <= 1 {
            return self.scan(candidates, lists);
        }
        shares.resize_with(tasks.max(shares.len()), Share::default);
        let shares = &mut shares[..tasks];
        for (index, share) in shares.iter_mut().enumerate() {
            share.start = index * candidates.len() / tasks;
        }
        let items = &mut candidates[..];
        threads::run(Shared { items, shares }, &|task| {
            let (candidates, share) = (task.items, &mut task.shares[0]);
            // Shares lie side by side, so a length that grew in place would bounce between cores.
            let mut found = mem::take(&mut share.scratch);
            self.scan(candidates, &mut found);
            share.scratch = found;
        });
        for (index, list) in lists.iter_mut().enumerate() {
            for share in &mut *shares {
                list.append(&mut share.scratch[index]);
            }
        }
    }

    /// Tests one page while the boxes of a later one, and the handles of an earlier one, arrive.
    fn scan(&self, candidates: &mut [Candidate], lists: &mut [Vec<NodeId>]) {
        // A page is a candidate once for each region, and needs fetching once.
        let ahead = AHEAD * self.regions.len().min(N);
        for index in 0..candidates.len() + ahead {
            if let Some(coming) = candidates.get(index + ahead)
                && (N == 1 || !coming.follows(&candidates[index + ahead - 1]))
            {
                let boxes = self.storage.world(coming.page).boxes;
                // Rows at both ends mostly mean all rows, and then no loop is needed.
                let ends = [RowMask::before(LANES), RowMask::after(ROWS - LANES - 1)];
                if ends.iter().all(|&end| !(coming.undecided & end).is_empty()) {
                    prefetch(boxes);
                } else {
                    for block in coming.undecided.blocks() {
                        prefetch(&boxes.0[block]);
                    }
                }
            }
            if let Some(candidate) = candidates.get_mut(index) {
                self.decide(candidate);
            }
            if let Some(decided) = index.checked_sub(ahead).map(|i| &candidates[i]) {
                let ids = self.storage.page(decided.page).ids;
                let mut rows = decided.accepted.into_iter();
                let count = decided.accepted.len();
                lists[decided.region::<N>()]
                    .extend((0..count).map(move |_| ids[rows.next().unwrap_or(0)]));
            }
        }
    }

    #[inline]
    fn decide(&self, candidate: &mut Candidate) {
        let page = self.storage.page(candidate.page);
        if !candidate.undecided.is_empty() {
            let boxes = &self.storage.world(candidate.page).boxes.0;
            let region = &self.regions[candidate.region::<N>()];
            candidate.accepted |= region.touching(self.kernels, boxes, candidate.undecided);
        }
        for block in candidate.accepted.blocks() {
            prefetch(&page.ids[block * LANES]);
        }
    }
}
