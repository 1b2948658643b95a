//! Narrows a span down to the rows that may touch some regions, by the boxes above them.
//!
//! All regions go down the directory together, so that each page is then fetched once.

use std::array;

use pleach_simd::{Kernels, RowMask, Verdict};

use super::region::Region;
use crate::storage::{Branch, Child, PageId, Span, Storage};

/// How many regions one search can have.
pub(crate) const MOST_REGIONS: usize = 8;

/// Rows of a page that a search has not ruled out for a region. They may be dead, or have no box.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) page: PageId,
    region: u32,
    /// Rows whose boxes touch the region.
    pub(super) accepted: RowMask,
    /// Rows whose boxes have yet to be tested.
    pub(super) undecided: RowMask,
}

impl Candidate {
    /// The index of its region. The remainder lets a search for one compile to no indexing.
    #[inline]
    pub(super) fn region<const N: usize>(&self) -> usize {
        self.region as usize % N
    }

    /// Whether an earlier candidate tests all the boxes that this one does.
    #[inline]
    pub(super) fn follows(&self, earlier: &Self) -> bool {
        self.page == earlier.page && (self.undecided - earlier.undecided).is_empty()
    }
}

/// What a search did for one region.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(super) tested: usize,
    pub(super) pruned: usize,
    /// Whether it came to a page with a flag or an optional attribute.
    pub(crate) met_attributes: bool,
}

impl Tally {
    pub(super) fn add(&mut self, other: Self) {
        self.tested += other.tested;
        self.pruned += other.pruned;
        self.met_attributes |= other.met_attributes;
    }
}

/// How a branch lies against a region.
#[derive(Clone, Copy)]
enum Lie {
    Outside,
    Across,
    Inside,
}

/// A search for up to `N` regions.
pub(super) struct Search<'a, R, const N: usize> {
    pub(super) storage: &'a Storage,
    pub(super) kernels: Kernels,
    pub(super) regions: &'a [R],
    /// In depth-first order.
    pub(super) candidates: &'a mut Vec<Candidate>,
    pub(super) tallies: [Tally; N],
}

impl<R: Region, const N: usize> Search<'_, R, N> {
    pub(super) fn run(&mut self, span: Span) {
        let (storage, first, last) = (self.storage, span.first.page(), span.last.page());
        self.add_end(first, span);
        if first != last {
            let count = self.regions.len();
            let lies = array::from_fn(|i| if i < count { Lie::Across } else { Lie::Outside });
            let visit = &mut |branch, entries| self.test_entries(branch, entries, lies);
            storage.directory.between(first, last, visit);
            self.add_end(last, span);
        }
    }

    fn add_end(&mut self, page: PageId, span: Span) {
        for region in 0..self.regions.len() {
            self.add(page, region, RowMask::NONE, span.rows_in(page));
        }
    }

    #[inline]
    fn add(&mut self, page: PageId, region: usize, accepted: RowMask, undecided: RowMask) {
        self.candidates.push(Candidate {
            page,
            region: region as u32,
            accepted,
            undecided,
        });
    }

    fn test_entries(&mut self, branch: &Branch, entries: RowMask, lies: [Lie; N]) {
        let entries = entries & branch.boxed;
        let verdicts: [Verdict; N] = array::from_fn(|region| match lies[region] {
            Lie::Outside => Verdict::default(),
            Lie::Across => self.classify(region, branch, entries),
            Lie::Inside => Verdict {
                touching: entries,
                inside: entries,
            },
        });
        for index in verdicts
            .iter()
            .fold(RowMask::NONE, |all, v| all | v.touching)
        {
            let lies = verdicts.map(|Verdict { touching, inside }| {
                if inside.contains(index) {
                    Lie::Inside
                } else if N == 1 || touching.contains(index) {
                    Lie::Across
                } else {
                    Lie::Outside
                }
            });
            match self.storage.directory.child(branch, index) {
                Child::Branch(below) => self.test_entries(below, RowMask::ALL, lies),
                Child::Page(page) => self.add_whole(page, lies),
            }
        }
    }

    #[inline]
    fn classify(&mut self, index: usize, branch: &Branch, entries: RowMask) -> Verdict {
        let (region, tally) = (&self.regions[index], &mut self.tallies[index]);
        let mut verdict = region.classify(self.kernels, &branch.boxes.0, entries);
        if region.sieve().keeps_never_culled {
            verdict.touching |= branch.pinned & entries;
        }
        tally.tested += entries.len();
        tally.pruned += (entries - verdict.touching).len();
        verdict
    }

    #[inline]
    fn add_whole(&mut self, page: PageId, lies: [Lie; N]) {
        for (region, lie) in lies.into_iter().enumerate() {
            match lie {
                Lie::Outside => {}
                Lie::Across => self.add(page, region, RowMask::NONE, RowMask::ALL),
                Lie::Inside => self.add(page, region, RowMask::ALL, RowMask::NONE),
            }
        }
    }
}
