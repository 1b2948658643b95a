//! Step 2 of a search: decides rows by their attributes and their segments, without reading their own boxes.

use std::hint::select_unpredictable;

use pleach_simd::{BoxBlock, BoxColumn, Column, LANES, ROWS, RowMask, prefetch};

use super::Search;
use crate::base::lookahead;
use crate::spatial::candidate::Candidate;
use crate::spatial::{Region, SpecialRows};
use crate::storage::segment_at;

/// The six faces of a block's boxes.
type Faces<T> = [T; 6];

/// The segments of several pages, in one column. One page has too few to keep the SIMD lanes busy.
///
/// The number of a page's segments is hard to predict. So all its lanes are written, used or not, and the next
/// page overwrites those that are not.
struct SegmentBatch {
    faces: Faces<Column<f32>>,
    /// By segment, the index of its page's first segment.
    firsts: Column<u8>,
    /// Each page is at half the index of its first segment, since it has at least two.
    pages: [BatchedPage; ROWS / 2],
}

#[derive(Clone, Copy, Default)]
struct BatchedPage {
    /// The index of its candidate.
    candidate: usize,
    /// The rows to decide.
    rows: RowMask,
}

impl SegmentBatch {
    /// The last index at which a page's segments may start.
    const LAST_START: usize = ROWS - LANES;

    #[inline(always)]
    fn new() -> Self {
        Self {
            faces: [[0.0; ROWS]; 6],
            firsts: [0; ROWS],
            pages: [BatchedPage::default(); ROWS / 2],
        }
    }

    /// Puts a page's segments at the indexes from `first` on.
    #[inline(always)]
    fn put(&mut self, first: usize, page: BatchedPage, segments: &BoxBlock) {
        let faces: &Faces<[f32; LANES]> = bytemuck::cast_ref(segments);
        for (column, face) in self.faces.iter_mut().zip(faces) {
            column[first..first + LANES].copy_from_slice(face);
        }
        self.firsts[first..first + LANES].fill(first as u8);
        self.pages[first / 2] = page;
    }

    /// Writes the segments' boxes as the kernels read them.
    #[inline(always)]
    fn write_boxes(&self, boxes: &mut BoxColumn) {
        for (index, block) in boxes.0.iter_mut().enumerate() {
            let faces: &mut Faces<[f32; LANES]> = bytemuck::cast_mut(block);
            for (face, column) in faces.iter_mut().zip(&self.faces) {
                *face = column.as_chunks().0[index];
            }
        }
    }
}

impl<R: Region, const N: usize> Search<'_, R, N> {
    /// Moves the candidates that still have accepted or undecided rows to the front, and returns them.
    #[inline(always)]
    pub(super) fn narrow<'c>(&mut self, candidates: &'c mut [Candidate]) -> &'c mut [Candidate] {
        let mut batch = SegmentBatch::new();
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
        batch: &mut SegmentBatch,
        candidates: &mut [Candidate],
        next: &mut usize,
    ) -> RowMask {
        let (storage, prefetches) = (self.source.storage, !self.source.fits_cache());
        let plain_rows = self.regions[region].attributes().plain_rows();
        let (mut index, mut filled) = (*next, 0);
        while index < candidates.len() && filled <= SegmentBatch::LAST_START {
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
                if rows.is_empty() || header.segment_starts.is_empty() {
                    candidate.undecided = rows;
                } else {
                    candidate.undecided = RowMask::NONE;
                    let segments = &storage.world(candidate.page).summary.segments;
                    let candidate = index;
                    batch.put(filled, BatchedPage { candidate, rows }, segments);
                    filled += header.segment_starts.len() + 1;
                }
            }
            index += 1;
        }
        *next = index;
        RowMask::before(filled)
    }

    /// Prefetches the header of one of the `later` candidates, and the segments of a nearer one.
    #[inline(always)]
    fn prefetch_summaries(&self, later: &[Candidate]) {
        let storage = self.source.storage;
        if let Some(coming) = later.get(lookahead::SEARCH_HEADERS) {
            prefetch(&storage[coming.page].live);
        }
        if let Some(coming) = later.get(lookahead::SEARCH_SEGMENTS)
            && !coming.undecided.is_empty()
            && !storage[coming.page].segment_starts.is_empty()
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
        batch: &SegmentBatch,
        segments: RowMask,
        candidates: &mut [Candidate],
    ) {
        let mut boxes = BoxColumn::EMPTY;
        batch.write_boxes(&mut boxes);
        let verdict = self.regions[region].classify(self.source.kernels, &boxes.0, segments);
        self.stats[region].tested += segments.len();
        self.stats[region].pruned += (segments - verdict.touching).len();
        for segment in verdict.touching {
            let first = usize::from(batch.firsts[segment]);
            let page = batch.pages[first / 2];
            let candidate = &mut candidates[page.candidate];
            let starts = self.source.storage[candidate.page].segment_starts;
            let rows = page.rows & segment_at(starts, segment - first);
            let is_inside = verdict.inside.contains(segment);
            *select_unpredictable(is_inside, &mut candidate.accepted, &mut candidate.undecided) |=
                rows;
        }
    }
}
