//! Step 1 of a search: finds the pages that may touch each region, through the index or down the directory.

use pleach_simd::{RowMask, Verdict};

use super::{Output, Search};
use crate::spatial::candidate::Candidate;
use crate::spatial::listing::Listing;
use crate::spatial::scratch::SearchScratch;
use crate::spatial::source::{Group, Part};
use crate::spatial::special::Purpose;
use crate::spatial::{Extent, Order, Region};
use crate::storage::PageRows;

/// How a box lies against a region.
#[derive(Clone, Copy)]
enum Containment {
    Outside,
    Intersecting,
    Inside,
}

impl<'a, R: Region, const N: usize> Search<'a, R, N> {
    /// Replaces the candidates with the pages that may touch a region. Those of each region are in
    /// depth-first order. A region that the index serves may go straight to `output` instead.
    #[inline]
    pub(super) fn find_candidates(
        &mut self,
        extent: Extent,
        order: Order,
        scratch: &mut SearchScratch,
        output: &mut Output<'_>,
    ) {
        scratch.candidates.clear();
        let (source, mut containment) = (self.source, [Containment::Outside; N]);
        for (index, region) in self.regions.iter().enumerate().take(N) {
            let (leads, stats) = (&mut scratch.leads, &mut self.stats[index]);
            let Some(trees) = source.choose_index(&extent, region, order, leads, stats) else {
                containment[index] = Containment::Intersecting;
                continue;
            };
            let (listing, list) = (
                Listing {
                    source,
                    trees,
                    extent,
                    region,
                },
                &mut output.lists[index],
            );
            if order == Order::Any {
                stats.add(listing.list_unordered(scratch, list));
            } else if self.purpose == Purpose::Listing && leads.len() <= listing.most_sorted_leads()
            {
                stats.add(listing.list_sorted(scratch, list));
            } else {
                stats.tested +=
                    source.add_ordered_candidates(trees, extent, (index, region), scratch);
            }
        }
        if containment
            .iter()
            .any(|region| matches!(region, Containment::Intersecting))
        {
            source.roots_of(extent, |part| {
                self.enter(part, containment, &mut scratch.candidates)
            });
        }
    }

    /// Adds the candidates at or below `part`. `containment` says how the box of `part` lies
    /// against each region.
    #[inline(always)]
    fn enter(
        &mut self,
        part: Part<'a>,
        containment: [Containment; N],
        candidates: &mut Vec<Candidate>,
    ) {
        let PageRows { page, rows } = match part {
            Part::Group(group) => return self.enter_group(group, containment, candidates),
            Part::Rows(rows) => rows,
        };
        for (region, containment) in (0..).zip(containment) {
            let (accepted, undecided) = match containment {
                Containment::Outside => continue,
                Containment::Intersecting => (RowMask::NONE, rows),
                Containment::Inside => (rows, RowMask::NONE),
            };
            candidates.push(Candidate {
                page,
                region,
                accepted,
                undecided,
            });
        }
    }

    /// Classifies a group's entries against each region, and enters those that touch any.
    fn enter_group(
        &mut self,
        group: Group<'a>,
        containment: [Containment; N],
        candidates: &mut Vec<Candidate>,
    ) {
        self.source.kernels.with_instructions(
            #[inline(always)]
            || self.enter_entries(group, containment, candidates),
        );
    }

    /// The body of [`Self::enter_group`], which is built for each instruction set.
    #[inline(always)]
    fn enter_entries(
        &mut self,
        group: Group<'a>,
        containment: [Containment; N],
        candidates: &mut Vec<Candidate>,
    ) {
        let mut verdicts = [Verdict::default(); N];
        for (region, verdict) in verdicts.iter_mut().enumerate() {
            match containment[region] {
                Containment::Outside => {}
                Containment::Intersecting => *verdict = self.classify(region, group),
                Containment::Inside => {
                    (verdict.touching, verdict.inside) = (group.entries, group.entries)
                }
            }
        }
        if let [Verdict { touching, inside }] = verdicts[..]
            && group.lists_pages()
        {
            // Which pages lie inside is hard to predict, and this takes no branch.
            return candidates.extend(touching.counted().map(|entry| {
                let accepted = RowMask(u64::from(inside.contains(entry)).wrapping_neg());
                Candidate {
                    page: group.page(entry),
                    region: 0,
                    accepted,
                    undecided: !accepted,
                }
            }));
        }
        let touching_any = verdicts
            .iter()
            .fold(RowMask::NONE, |all, verdict| all | verdict.touching);
        let mut later = touching_any.into_iter().skip(1);
        for entry in touching_any {
            if !group.lists_pages()
                && let Some(coming) = later.next()
            {
                self.source.prefetch_child(group, coming);
            }
            let containment = verdicts.map(|Verdict { touching, inside }| {
                if inside.contains(entry) {
                    Containment::Inside
                } else if touching.contains(entry) {
                    Containment::Intersecting
                } else {
                    Containment::Outside
                }
            });
            self.enter(self.source.child(group, entry), containment, candidates);
        }
    }

    /// Classifies a group's entries against the region at `index`, and counts the work.
    #[inline(always)]
    fn classify(&mut self, index: usize, group: Group<'a>) -> Verdict {
        let (region, stats) = (&self.regions[index], &mut self.stats[index]);
        let mut verdict = region.classify(self.source.kernels, group.boxes(), group.entries);
        if region.attributes().keeps_never_culled {
            verdict.touching |= group.never_culled();
        }
        stats.tested += group.entries.len();
        stats.pruned += (group.entries - verdict.touching).len();
        verdict
    }
}
