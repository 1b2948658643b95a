//! Narrows a span down to the rows that may touch a region, by the boxes above them.

use pleach_simd::{Kernels, RowMask, prefetch};

use super::filter::Sieve;
use super::region::Region;
use crate::storage::{Branch, Child, PageId, Span, Storage, runs};

/// How many pages ahead their segments are prefetched.
const AHEAD: usize = 8;

/// Rows of a page that a search has not ruled out. They may be dead, or have no box.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) page: PageId,
    /// Rows whose boxes touch the region.
    pub(super) accepted: RowMask,
    /// Rows whose boxes have yet to be tested.
    pub(super) undecided: RowMask,
}

pub(super) struct Search<'a, R> {
    pub(super) storage: &'a Storage,
    pub(super) kernels: Kernels,
    pub(super) region: &'a R,
    pub(super) sieve: Sieve,
    /// In depth-first order.
    pub(super) candidates: &'a mut Vec<Candidate>,
    pub(super) boxes_tested: usize,
}

impl<R: Region> Search<'_, R> {
    pub(super) fn run(&mut self, span: Span) {
        let (storage, first, last) = (self.storage, span.first.page(), span.last.page());
        self.add(first, RowMask::NONE, span.rows_in(first));
        if first != last {
            let visit = &mut |branch, entries| self.test_entries(branch, entries);
            storage.directory.between(first, last, visit);
            self.add(last, RowMask::NONE, span.rows_in(last));
        }
        self.test_segments();
    }

    #[inline]
    fn add(&mut self, page: PageId, accepted: RowMask, undecided: RowMask) {
        self.candidates.push(Candidate {
            page,
            accepted,
            undecided,
        });
    }

    fn test_entries(&mut self, branch: &Branch, entries: RowMask) {
        let entries = entries & branch.boxed;
        self.boxes_tested += entries.len();
        let verdict = self.region.classify(self.kernels, &branch.boxes.0, entries);
        for index in verdict.touching {
            let is_inside = verdict.inside.contains(index);
            match self.storage.directory.child(branch, index) {
                Child::Page(page) => {
                    let accepted = if is_inside {
                        RowMask::ALL
                    } else {
                        RowMask::NONE
                    };
                    self.add(page, accepted, !accepted);
                }
                Child::Branch(below) if is_inside => self.accept(below),
                Child::Branch(below) => self.test_entries(below, RowMask::ALL),
            }
        }
    }

    fn accept(&mut self, branch: &Branch) {
        for index in branch.boxed {
            match self.storage.directory.child(branch, index) {
                Child::Page(page) => self.add(page, RowMask::ALL, RowMask::NONE),
                Child::Branch(below) => self.accept(below),
            }
        }
    }

    /// Decides whole segments, keeps only wanted rows with a box, and drops the pages with none left.
    fn test_segments(&mut self) {
        let (mut kept, plain_rows) = (0, self.sieve.plain_rows());
        for index in 0..self.candidates.len() {
            if let Some(far) = self.candidates.get(index + 2 * AHEAD) {
                prefetch(&self.storage[far.page].live);
            }
            if let Some(near) = self.candidates.get(index + AHEAD)
                && !near.undecided.is_empty()
                && !self.storage[near.page].cuts.is_empty()
            {
                prefetch(&self.storage.world(near.page).summary.segments);
            }
            let candidate = self.narrowed(self.candidates[index], plain_rows);
            self.candidates[kept] = candidate;
            kept += usize::from(!(candidate.accepted | candidate.undecided).is_empty());
        }
        self.candidates.truncate(kept);
    }

    #[inline]
    fn narrowed(&mut self, mut candidate: Candidate, plain_rows: RowMask) -> Candidate {
        let page = &self.storage[candidate.page];
        let passing = if page.is_plain() {
            plain_rows
        } else {
            self.sieve.rows(self.storage, candidate.page)
        };
        candidate.accepted &= page.boxed & passing;
        candidate.undecided &= page.boxed & passing;
        if candidate.undecided.is_empty() || page.cuts.is_empty() {
            return candidate;
        }
        let count = page.cuts.len() + 1;
        self.boxes_tested += count;
        let segments = std::slice::from_ref(&self.storage.world(candidate.page).summary.segments);
        let verdict = self
            .region
            .classify(self.kernels, segments, RowMask::before(count));
        let wanted = std::mem::take(&mut candidate.undecided);
        if !verdict.touching.is_empty() {
            for (lane, rows) in runs(page.cuts).enumerate() {
                if verdict.inside.contains(lane) {
                    candidate.accepted |= rows & wanted;
                } else if verdict.touching.contains(lane) {
                    candidate.undecided |= rows & wanted;
                }
            }
        }
        candidate
    }
}
