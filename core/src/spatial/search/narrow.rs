//! Step 2 of a search: decides rows by their attributes and their segments, without reading their own boxes.

use std::hint::select_unpredictable;

use pleach_simd::{BLOCKS, BoxBlock, LANES, RowMask, prefetch};

use super::Search;
use crate::base::lookahead;
use crate::spatial::candidate::Candidate;
use crate::spatial::{Region, SpecialRows};
use crate::storage::{Header, segment_at};

/// Pages whose segments are tested together, where they lie. Each page's are one block of a column.
struct SegmentBatch<'a> {
    blocks: [&'a BoxBlock; BLOCKS],
    pages: [BatchedPage; BLOCKS],
}

#[derive(Clone, Copy, Default)]
struct BatchedPage {
    /// The index of its candidate.
    candidate: usize,
    /// The rows to decide.
    rows: RowMask,
    segment_starts: RowMask,
}

/// Whether a candidate's undecided rows run from one segment into the next. If not, the directory or the index
/// has mostly tested a box of just those rows already, and their segment's would decide no more.
#[inline(always)]
fn spans_segments(candidate: &Candidate, header: &Header) -> bool {
    let rows = candidate.undecided;
    !((rows - rows.run_starts()) & header.segment_starts).is_empty()
}

impl<'a, R: Region, const N: usize> Search<'a, R, N> {
    /// Moves the candidates that still have accepted or undecided rows to the front, and returns them.
    #[inline(always)]
    pub(super) fn narrow<'c>(&mut self, candidates: &'c mut [Candidate]) -> &'c mut [Candidate] {
        let mut batch = SegmentBatch {
            blocks: [&BoxBlock::EMPTY; BLOCKS],
            pages: Default::default(),
        };
        for region in 0..self.regions.len().min(N) {
            let mut next = 0;
            while next < candidates.len() {
                let segments = self.fill_batch(region, &mut batch, candidates, &mut next);
                if !segments.is_empty() {
                    self.decide_segments(region, &batch, segments, candidates);
                }
            }
        }
        let mut kept = 0;
        for index in 0..candidates.len() {
            let candidate = candidates[index];
            candidates[kept] = candidate;
            kept += usize::from(!(candidate.accepted | candidate.undecided).is_empty());
        }
        &mut candidates[..kept]
    }

    /// Narrows one region's candidates by their attributes, from `next` on, and hands their undecided rows over to
    /// a batch until that is full. Returns the segments that it has put there.
    #[inline(always)]
    fn fill_batch(
        &mut self,
        region: usize,
        batch: &mut SegmentBatch<'a>,
        candidates: &mut [Candidate],
        next: &mut usize,
    ) -> RowMask {
        let (storage, prefetches) = (self.source.storage, !self.source.fits_cache());
        let plain_rows = self.regions[region].attributes().plain_rows();
        let (mut index, mut filled, mut segments) = (*next, 0, RowMask::NONE);
        while index < candidates.len() && filled < BLOCKS {
            if prefetches && region == 0 {
                self.prefetch_summaries(&candidates[index..]);
            }
            let candidate = &mut candidates[index];
            if candidate.region::<N>() == region {
                let header = &storage[candidate.page];
                let wanted = match header.has_default_attributes() {
                    true => plain_rows,
                    false => self.apply_attributes(candidate),
                } & header.has_box;
                let rows = candidate.undecided & wanted;
                candidate.accepted &= wanted;
                if rows.is_empty() || !spans_segments(candidate, header) {
                    candidate.undecided = rows;
                } else {
                    candidate.undecided = RowMask::NONE;
                    let segment_starts = header.segment_starts;
                    batch.blocks[filled] = &storage.world(candidate.page).summary.segments;
                    batch.pages[filled] = BatchedPage {
                        candidate: index,
                        rows,
                        segment_starts,
                    };
                    let lanes = RowMask::before(segment_starts.len() % LANES + 1);
                    segments |= RowMask(lanes.0 << (filled * LANES));
                    filled += 1;
                }
            }
            index += 1;
        }
        *next = index;
        segments
    }

    /// Prefetches the header of one of the `later` candidates, and the segments of a nearer one.
    #[inline(always)]
    fn prefetch_summaries(&self, later: &[Candidate]) {
        let storage = self.source.storage;
        if let Some(coming) = later.get(lookahead::SEARCH_HEADERS) {
            prefetch(&storage[coming.page].live);
        }
        if let Some(coming) = later.get(lookahead::SEARCH_SEGMENTS)
            && spans_segments(coming, &storage[coming.page])
        {
            prefetch(&storage.world(coming.page).summary.segments);
        }
    }

    /// Accepts a candidate's exempt rows, and returns the rows of its page that have the right attributes.
    #[inline(always)]
    fn apply_attributes(&mut self, candidate: &mut Candidate) -> RowMask {
        let region = &self.regions[candidate.region::<N>()];
        let (attributes, page) = (
            region.attributes(),
            self.source.storage.page(candidate.page),
        );
        let exempt = candidate.undecided & attributes.exempt_rows(page);
        candidate.accepted |= exempt;
        candidate.undecided -= exempt;
        let wanted = attributes.rows(page);
        if !self.met_special_rows {
            let rows = (candidate.accepted | candidate.undecided) & wanted;
            let special = SpecialRows::among(rows, (candidate.page, page), region, self.purpose);
            self.met_special_rows = special.is_some();
        }
        wanted
    }

    /// Gives a batch's candidates back the rows of those of its `segments` that touch a region.
    #[inline(always)]
    fn decide_segments(
        &mut self,
        region: usize,
        batch: &SegmentBatch<'a>,
        segments: RowMask,
        candidates: &mut [Candidate],
    ) {
        let verdict =
            self.regions[region].classify_blocks(self.source.kernels, &batch.blocks, segments);
        self.stats[region].tested += segments.len();
        self.stats[region].pruned += (segments - verdict.touching).len();
        for segment in verdict.touching {
            let page = &batch.pages[segment / LANES];
            let candidate = &mut candidates[page.candidate];
            let rows = page.rows & segment_at(page.segment_starts, segment % LANES);
            let is_inside = verdict.inside.contains(segment);
            *select_unpredictable(is_inside, &mut candidate.accepted, &mut candidate.undecided) |=
                rows;
        }
    }
}
