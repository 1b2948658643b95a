//! Turns a search's candidates into a list of nodes.

use std::mem;

use pleach_simd::{Column, LANES, ROWS, RowMask, prefetch};

use super::scratch::Scratch;
use super::sift::Sifter;
use super::{Candidate, Region, Search, Tally};
use crate::NodeId;
use crate::threads::{self, Share, Shared};

/// How many pages ahead boxes are prefetched, and how many behind handles are copied out.
const AHEAD: usize = 4;

impl<R: Region, const N: usize> Search<'_, R, N> {
    /// Appends the candidates that touch their regions to those regions' lists, in order.
    pub(super) fn collect(
        &self,
        scratch: &mut Scratch,
        tasks: usize,
        lists: &mut [Vec<NodeId>],
        tallies: &mut [Tally; N],
    ) {
        let Scratch {
            candidates, shares, ..
        } = scratch;
        if tasks <= 1 {
            return self.collect_share(candidates, lists, tallies);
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
            self.collect_share(candidates, &mut found.lists, &mut found.tallies);
            share.scratch = found;
        });
        for (index, list) in lists.iter_mut().enumerate() {
            for share in &mut *shares {
                list.append(&mut share.scratch.lists[index]);
                tallies[index].add(mem::take(&mut share.scratch.tallies[index]));
            }
        }
    }

    fn collect_share(
        &self,
        candidates: &mut [Candidate],
        lists: &mut [Vec<NodeId>],
        tallies: &mut [Tally],
    ) {
        let mut sifter = Sifter {
            search: *self,
            tallies: [Tally::default(); N],
        };
        self.kernels.with_instructions(
            #[inline(always)]
            || self.scan(sifter.run(candidates), lists),
        );
        for (tally, more) in tallies.iter_mut().zip(sifter.tallies) {
            tally.add(more);
        }
    }

    /// Tests one page while the boxes of a later one, and the handles of an earlier one, arrive.
    #[inline(always)]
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
                push_rows(&mut lists[decided.region::<N>()], ids, decided.accepted);
            }
        }
    }

    #[inline(always)]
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

#[inline(always)]
fn push_rows(list: &mut Vec<NodeId>, ids: &Column<NodeId>, rows: RowMask) {
    let mut rest = rows.0;
    let runs = rows.run_starts().len();
    if rows.len() >= LANES * runs {
        while rest != 0 {
            let start = rest.trailing_zeros() as usize;
            let end = start + (rest >> start).trailing_ones() as usize;
            list.extend_from_slice(&ids[start..end]);
            rest &= !RowMask::before(end).0;
        }
        return;
    }
    // Counting first lets the list grow once.
    list.extend((0..rows.len()).map(move |_| {
        let row = rest.trailing_zeros() as usize % ROWS;
        rest &= rest.wrapping_sub(1);
        ids[row]
    }));
}
