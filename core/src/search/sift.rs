//! Narrows candidates down by their pages' attributes and segments.

use std::array;

use pleach_simd::{BoxColumn, LANES, ROWS, RowMask, prefetch};

use super::{Candidate, Region, Search, Tally};
use crate::storage::runs;

/// How many pages ahead their segments are prefetched.
const AHEAD: usize = 12;

pub(super) struct Sifter<'a, R, const N: usize> {
    pub(super) search: Search<'a, R, N>,
    pub(super) tallies: [Tally; N],
}

impl<R: Region, const N: usize> Sifter<'_, R, N> {
    /// Decides whole segments, keeps only wanted rows with a box, and returns the pages with any left.
    #[inline(always)]
    pub(super) fn run<'c>(&mut self, candidates: &'c mut [Candidate]) -> &'c mut [Candidate] {
        let plain_rows = |region: &R| region.sieve().plain_rows();
        let plain_rows: [_; N] = array::from_fn(|i| {
            self.search
                .regions
                .get(i)
                .map(plain_rows)
                .unwrap_or_default()
        });
        for index in 0..candidates.len() {
            if let Some(coming) = candidates.get(index + 2 * AHEAD) {
                prefetch(&self.search.storage[coming.page].live);
            }
            self.sift(&mut candidates[index], &plain_rows);
        }
        for region in 0..self.search.regions.len().min(N) {
            let mut rest = &mut *candidates;
            while !rest.is_empty() {
                let done = self.narrow(region, rest);
                rest = &mut rest[done..];
            }
        }
        let mut kept = 0;
        for index in 0..candidates.len() {
            let candidate = candidates[index];
            self.tallies[candidate.region::<N>()].tested += candidate.undecided.len();
            candidates[kept] = candidate;
            kept += usize::from(!(candidate.accepted | candidate.undecided).is_empty());
        }
        &mut candidates[..kept]
    }

    #[inline(always)]
    fn sift(&mut self, candidate: &mut Candidate, plain_rows: &[RowMask; N]) {
        let (header, index) = (
            &self.search.storage[candidate.page],
            candidate.region::<N>(),
        );
        let mut wanted = plain_rows[index];
        if !header.is_plain() {
            let (sieve, page) = (
                self.search.regions[index].sieve(),
                self.search.storage.page(candidate.page),
            );
            let exempt = candidate.undecided & sieve.exempt_rows(page);
            candidate.accepted |= exempt;
            candidate.undecided -= exempt;
            wanted = sieve.rows(page);
            self.tallies[index].met_attributes = true;
        }
        candidate.accepted &= header.boxed & wanted;
        candidate.undecided &= header.boxed & wanted;
    }

    /// Decides the segments of as many of the first candidates as fill one column, and returns how
    /// many that is. A page has few, which would leave most lanes idle.
    #[inline(always)]
    fn narrow(&mut self, region: usize, candidates: &mut [Candidate]) -> usize {
        let cuts_of = |candidate: &Candidate| {
            let is_open = candidate.region::<N>() == region && !candidate.undecided.is_empty();
            Some(self.search.storage[candidate.page].cuts)
                .filter(|cuts| is_open && !cuts.is_empty())
        };
        let segments_of = |page| &self.search.storage.world(page).summary.segments;
        let (mut column, mut filled) = (BoxColumn::EMPTY, 0);
        // Each has at least two segments.
        let (mut owners, mut owner_count) = ([(0, RowMask::NONE); ROWS / 2], 0);
        let mut done = 0;
        while done < candidates.len() && filled + LANES <= ROWS {
            if let Some(coming) = candidates
                .get(done + AHEAD)
                .filter(|c| cuts_of(c).is_some())
            {
                prefetch(segments_of(coming.page));
            }
            if let Some(cuts) = cuts_of(&candidates[done]) {
                let segments = segments_of(candidates[done].page);
                for lane in 0..(cuts.len() + 1).min(LANES) {
                    column.set(filled, segments.get(lane));
                    filled += 1;
                }
                (owners[owner_count], owner_count) = ((done, cuts), owner_count + 1);
            }
            done += 1;
        }
        if filled == 0 {
            return done;
        }

        let all = RowMask::before(filled);
        let verdict = self.search.regions[region].classify(self.search.kernels, &column.0, all);
        self.tallies[region].tested += filled;
        self.tallies[region].pruned += (all - verdict.touching).len();
        let (mut touching, mut inside) = (verdict.touching.0, verdict.inside.0);
        for &(index, cuts) in &owners[..owner_count] {
            let (candidate, count) = (&mut candidates[index], cuts.len() + 1);
            let wanted = std::mem::take(&mut candidate.undecided);
            if touching.trailing_zeros() < count as u32 {
                for (lane, rows) in runs(cuts).enumerate() {
                    // Without branches, which would be hard to predict.
                    let rows_if = |bits: u64| RowMask((rows & wanted).0 * (bits >> lane & 1));
                    candidate.accepted |= rows_if(inside);
                    candidate.undecided |= rows_if(touching & !inside);
                }
            }
            (touching, inside) = (touching >> count, inside >> count);
        }
        done
    }
}
