//! Step 1 of a search: finds the pages that may touch each region, through the index or down the directory.

use pleach_simd::{BoxBlock, RowMask, Verdict};

use super::{Output, Search};
use crate::spatial::candidate::Candidate;
use crate::spatial::listing::Listing;
use crate::spatial::scratch::SearchScratch;
use crate::spatial::source::{Group, Part};
use crate::spatial::special::Purpose;
use crate::spatial::{Extent, Order, Region};
use crate::storage::{PageRows, Straddles};

/// How a box lies against a region.
#[derive(Clone, Copy, PartialEq)]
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
        if !containment.contains(&Containment::Intersecting) {
            return;
        }
        let candidates = &mut scratch.candidates;
        match source.only_root(extent) {
            Some(root) => self.enter_group(root, containment, candidates),
            None => source.roots_of(extent, |part| self.enter(part, containment, candidates)),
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
        if let Some(straddles) = group.straddles()
            && containment.contains(&Containment::Intersecting)
        {
            return self.enter_straddles(group, straddles, containment, candidates);
        }
        let verdicts = self.classify(group, group.boxes(), containment);
        if let [Verdict { touching, inside }] = verdicts[..]
            && group.lists_pages()
        {
            // Which pages lie inside is hard to predict, and this takes no branch.
            return candidates.extend(touching.counted().map(|entry| {
                let accepted = all_if(inside.contains(entry));
                Candidate {
                    page: group.page(entry),
                    region: 0,
                    accepted,
                    undecided: !accepted,
                }
            }));
        }
        let entries = touching_any(&verdicts);
        let mut later = entries.into_iter().skip(1);
        for entry in entries {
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

    /// Adds the candidates of a group of pages, by the boxes of their first and their second segments.
    #[inline(always)]
    fn enter_straddles(
        &mut self,
        group: Group<'a>,
        straddles: &Straddles,
        containment: [Containment; N],
        candidates: &mut Vec<Candidate>,
    ) {
        let firsts = self.classify(group, &straddles.firsts.0, containment);
        let seconds = self.classify(group.straddling(), &straddles.seconds.0, containment);
        for entry in touching_any(&firsts) | touching_any(&seconds) {
            let first_rows = straddles.first_rows(entry);
            let rows = |first: RowMask, second: RowMask| {
                (all_if(first.contains(entry)) & first_rows)
                    | (all_if(second.contains(entry)) - first_rows)
            };
            for region in 0..N {
                let (first, second) = (firsts[region], seconds[region]);
                let touching = rows(first.touching, second.touching);
                let accepted = rows(first.inside, second.inside);
                if N == 1 || !touching.is_empty() {
                    candidates.push(Candidate {
                        page: group.page(entry),
                        region: region as u32,
                        accepted,
                        undecided: touching - accepted,
                    });
                }
            }
        }
    }

    /// Classifies a box of each of a group's entries against each region, and counts the work. `containment`
    /// says how the whole group lies.
    #[inline(always)]
    fn classify(
        &mut self,
        group: Group<'a>,
        boxes: &[BoxBlock],
        containment: [Containment; N],
    ) -> [Verdict; N] {
        let mut verdicts = [Verdict::default(); N];
        for (index, verdict) in verdicts.iter_mut().enumerate() {
            match containment[index] {
                Containment::Outside => {}
                Containment::Inside => {
                    (verdict.touching, verdict.inside) = (group.entries, group.entries)
                }
                Containment::Intersecting => {
                    let (region, stats) = (&self.regions[index], &mut self.stats[index]);
                    *verdict = region.classify(self.source.kernels, boxes, group.entries);
                    if region.attributes().keeps_never_culled {
                        verdict.touching |= group.never_culled();
                    }
                    stats.tested += group.entries.len();
                    stats.pruned += (group.entries - verdict.touching).len();
                }
            }
        }
        verdicts
    }
}

/// The entries that touch any region.
#[inline(always)]
fn touching_any(verdicts: &[Verdict]) -> RowMask {
    verdicts
        .iter()
        .fold(RowMask::NONE, |all, verdict| all | verdict.touching)
}

/// Every row or none, without a branch.
#[inline(always)]
fn all_if(condition: bool) -> RowMask {
    RowMask(u64::from(condition).wrapping_neg())
}
