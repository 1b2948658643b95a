//! Narrows a span down to the rows that may touch some regions, by the boxes above them.
//!
//! All regions go down the directory together, so that each page is then fetched once.

use std::array;

use pleach_simd::{RowMask, Verdict};

use super::search::Candidate;
use super::{Region, Search, SearchStats};
use crate::storage::{Branch, Child, PageId, Span};

/// How a branch lies against a region.
#[derive(Clone, Copy)]
enum Containment {
    Outside,
    Across,
    Inside,
}

pub(super) struct Descent<'a, R, const N: usize> {
    pub(super) search: Search<'a, R, N>,
    /// In depth-first order.
    pub(super) candidates: &'a mut Vec<Candidate>,
    pub(super) stats: [SearchStats; N],
}

impl<R: Region, const N: usize> Descent<'_, R, N> {
    pub(super) fn run(&mut self, span: Span) {
        let (storage, first, last) = (self.search.storage, span.first.page(), span.last.page());
        self.add_end(first, span);
        if first != last {
            let count = self.search.regions.len();
            let lies = array::from_fn(|i| {
                if i < count {
                    Containment::Across
                } else {
                    Containment::Outside
                }
            });
            let visit = &mut |branch, entries| self.test_entries(branch, entries, lies);
            storage.directory.between(first, last, visit);
            self.add_end(last, span);
        }
    }

    fn add_end(&mut self, page: PageId, span: Span) {
        for region in 0..self.search.regions.len() {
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

    fn test_entries(&mut self, branch: &Branch, entries: RowMask, lies: [Containment; N]) {
        let entries = entries & branch.has_box;
        let verdicts: [Verdict; N] = array::from_fn(|region| match lies[region] {
            Containment::Outside => Verdict::default(),
            Containment::Across => self.classify(region, branch, entries),
            Containment::Inside => Verdict {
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
                    Containment::Inside
                } else if N == 1 || touching.contains(index) {
                    Containment::Across
                } else {
                    Containment::Outside
                }
            });
            match self.search.storage.directory.child(branch, index) {
                Child::Branch(below) => self.test_entries(below, RowMask::ALL, lies),
                Child::Page(page) => self.add_whole(page, lies),
            }
        }
    }

    #[inline]
    fn classify(&mut self, index: usize, branch: &Branch, entries: RowMask) -> Verdict {
        let (region, stats) = (&self.search.regions[index], &mut self.stats[index]);
        let mut verdict = region.classify(self.search.kernels, &branch.boxes.0, entries);
        if region.attributes().keeps_never_culled {
            verdict.touching |= branch.never_culled & entries;
        }
        stats.tested += entries.len();
        stats.pruned += (entries - verdict.touching).len();
        verdict
    }

    #[inline]
    fn add_whole(&mut self, page: PageId, lies: [Containment; N]) {
        for (region, lie) in lies.into_iter().enumerate() {
            match lie {
                Containment::Outside => {}
                Containment::Across => self.add(page, region, RowMask::NONE, RowMask::ALL),
                Containment::Inside => self.add(page, region, RowMask::ALL, RowMask::NONE),
            }
        }
    }
}
