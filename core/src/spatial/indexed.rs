//! Culls and overlap queries through the index.
//!
//! The index takes the place of the first step of a [search](super::search): its items become candidates,
//! which are put in depth-first order and then tested as the directory's are. A cull that needs no order
//! [lists](super::listing) the nodes straight away, and so does a small search, which then sorts them.
//!
//! The index pays for each node that it finds, and a scan for each row that it cannot rule out. So a large
//! region of an orderly scene is quicker to scan, and each region takes the way that is cheaper for it.

use std::{mem, slice};

use pleach_simd::{BoxBlock, LANES, RowMask, prefetch};

use super::candidate::Candidate;
use super::index::{Found, Lead, LeafCount, Trees};
use super::scratch::SearchScratch;
use super::source::Part;
use super::{Extent, Region, SearchStats, Source};
use crate::base::lookahead;
use crate::storage::{Flag, PageId, PageRows, segment_rows};
use crate::types::Slot;

/// What a scan spends on a page that the directory cannot decide, apart from its rows.
const PAGE_COST: usize = 12;
/// What it spends on one whose rows all fail the filter.
const HEADER_COST: usize = 4;
/// How many rows of a page that lies inside a region a scan lists in the time that it tests one.
const LISTED_PER_TEST: usize = 4;
/// How many pages the estimate of a scan looks at.
const SAMPLED_PAGES: usize = 32;
/// Sorting a page takes as long as passing this many in the directory.
const SORT_COST: usize = 32;

/// Marks a page without a candidate.
const NO_CANDIDATE: u32 = u32::MAX;

/// The order in which a search lists its nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    DepthFirst,
    Any,
}

impl Order {
    /// What the index spends on each item of a leaf besides testing it, in boxes tested by a scan.
    #[inline]
    pub(super) fn item_cost(self) -> usize {
        match self {
            Self::DepthFirst => 9,
            Self::Any => 1,
        }
    }
}

impl<'a> Source<'a> {
    /// Fills `leads` for a region, unless a scan would be quicker.
    #[inline]
    pub(super) fn choose_index(
        self,
        extent: &Extent,
        region: &impl Region,
        order: Order,
        leads: &mut Vec<Lead>,
        stats: &mut SearchStats,
    ) -> Option<&'a Trees> {
        let trees = self.index.trees(self.storage, extent)?;
        // A node that has to be looked up costs about what one that has to be put in order does.
        let is_looked_up = region.tests_size() || !extent.has_all_attached();
        let item_cost = if is_looked_up {
            Order::DepthFirst
        } else {
            order
        }
        .item_cost();
        let mut scan_cost = None;
        let is_too_many = |LeafCount { inside, crossing }| {
            let cost = (item_cost * (inside + crossing) + crossing) * self.tuning.leaf_rows;
            // Most queries are so small that an estimate would cost more than it could save.
            cost > 8 * self.tuning.indexed_query_cost
                && cost > *scan_cost.get_or_insert_with(|| self.scan_cost(extent, region))
        };
        let is_quicker = self.kernels.with_instructions(
            #[inline(always)]
            || trees.find_leads(self.kernels, region, is_too_many, leads, stats),
        );
        is_quicker.then(|| self.index.record_use())?;
        Some(trees)
    }

    /// Estimates what a scan for a region would cost, from the segments of a few pages.
    #[inline(never)]
    fn scan_cost(self, extent: &Extent, region: &impl Region) -> usize {
        let (storage, pages) = (self.storage, self.storage.pages.id_count());
        let stride = pages.div_ceil(SAMPLED_PAGES);
        let sample = (stride / 2..pages)
            .step_by(stride)
            .map(|index| PageId(index as u32));
        for page in sample.clone() {
            prefetch(&storage[page]);
            prefetch(&storage.world(page).summary.segments);
        }
        let cost = |page| {
            let header = &storage[page];
            if header.live.is_empty() {
                return 0;
            }
            let within = header.has_box & extent.rows_in(storage, page);
            let rows = within & region.attributes().rows(storage.page(page));
            if rows.is_empty() {
                // Even if the filter rules the page out, a scan has to read its header to know.
                return usize::from(!within.is_empty()) * HEADER_COST;
            }
            let segments = (0..LANES).zip(segment_rows(header.segment_starts));
            let segments = segments.map(|(lane, all)| (lane, (all & rows).len()));
            let lanes = segments
                .clone()
                .filter(|&(_, rows)| rows > 0)
                .map(|(lane, _)| lane)
                .collect();
            let (boxes, mut whole) = (
                slice::from_ref(&storage.world(page).summary.segments),
                BoxBlock::EMPTY,
            );
            whole.set(0, self.kernels.union(boxes, lanes));
            if region
                .touching(self.kernels, &[whole], RowMask::only(0))
                .is_empty()
            {
                return 0;
            }
            let verdict = region.classify(self.kernels, boxes, lanes);
            let cost = |(lane, rows): (usize, usize)| match verdict.inside.contains(lane) {
                true => rows / LISTED_PER_TEST,
                false => rows * usize::from(verdict.touching.contains(lane)),
            };
            PAGE_COST * usize::from(verdict.inside != lanes) + segments.map(cost).sum::<usize>()
        };
        stride * sample.map(cost).sum::<usize>()
    }

    /// Visits the rows of an extent that a region takes wherever they are. The index does not know them.
    pub(super) fn exempt_rows(
        self,
        extent: Extent,
        region: &impl Region,
        visit: &mut impl FnMut(PageRows),
    ) {
        if region.attributes().keeps_never_culled {
            self.roots_of(extent, |part| self.never_culled_rows(part, visit));
        }
    }

    fn never_culled_rows(self, part: Part<'a>, visit: &mut impl FnMut(PageRows)) {
        match part {
            Part::Group(group) => {
                for entry in group.never_culled() {
                    self.never_culled_rows(self.child(group, entry), visit);
                }
            }
            Part::Rows(PageRows { page, rows }) => {
                let rows = rows & self.storage.page(page).flagged(Flag::NeverCull);
                (!rows.is_empty()).then(|| visit(PageRows { page, rows }));
            }
        }
    }

    /// Visits the rows of each item, and says whether they are certain to touch the region.
    #[inline(always)]
    pub(super) fn locate_found(self, found: &Found, mut visit: impl FnMut(PageRows, bool)) {
        self.locate_each(&found.certain, |part| visit(part, true));
        self.locate_each(&found.doubtful, |part| visit(part, false));
        found
            .certain_rows
            .iter()
            .for_each(|&part| visit(part, true));
        found
            .doubtful_rows
            .iter()
            .for_each(|&part| visit(part, false));
    }

    /// Visits the row of each slot.
    #[inline(always)]
    pub(super) fn locate_each(self, slots: &[Slot], mut visit: impl FnMut(PageRows)) {
        for &slot in &slots[..slots.len().min(lookahead::INDEX_SLOTS)] {
            self.storage.prefetch_slot(slot);
        }
        for (index, &slot) in slots.iter().enumerate() {
            if let Some(&coming) = slots.get(index + lookahead::INDEX_SLOTS) {
                self.storage.prefetch_slot(coming);
            }
            visit(PageRows::only(self.storage.location(slot)));
        }
    }

    /// Appends a candidate for each page that the leads in `scratch` reach, in depth-first order.
    pub(super) fn add_ordered_candidates(
        self,
        trees: &Trees,
        extent: Extent,
        (index, region): (usize, &impl Region),
        scratch: &mut SearchScratch,
    ) -> usize {
        let SearchScratch {
            candidates,
            leads,
            found,
            by_page,
            merged,
            ..
        } = scratch;
        let storage = self.storage;
        let tested = self.kernels.with_instructions(
            #[inline(always)]
            || trees.follow_leads(self.kernels, region, leads, found),
        );
        by_page.resize(storage.pages.id_count(), NO_CANDIDATE);
        merged.clear();
        let mut add = |PageRows { page, rows }, is_certain: bool| {
            let rows = rows & extent.rows_in(storage, page);
            if rows.is_empty() {
                return;
            }
            let place = &mut by_page[page.index()];
            if *place == NO_CANDIDATE {
                *place = merged.len() as u32;
                merged.push(Candidate::new(page, index));
            }
            merged[*place as usize].add(rows, is_certain);
        };
        self.locate_found(found, &mut add);
        self.exempt_rows(extent, region, &mut |part| add(part, true));

        if merged.len() * SORT_COST < by_page.len() {
            merged
                .iter()
                .for_each(|candidate| by_page[candidate.page.index()] = NO_CANDIDATE);
            merged.sort_unstable_by(|a, b| storage.directory.compare(a.page, b.page));
            candidates.append(merged);
        } else {
            let places = storage
                .page_ids(extent.whole())
                .map(|page| mem::replace(&mut by_page[page.index()], NO_CANDIDATE));
            candidates.extend(places.filter_map(|place| merged.get(place as usize)));
        }
        tested
    }

    /// Prefetches what it takes to test and list a candidate with few rows.
    #[inline(always)]
    pub(super) fn prefetch_candidate(self, candidate: &Candidate) {
        let (columns, world) = (
            self.storage.page(candidate.page),
            self.storage.world(candidate.page),
        );
        prefetch(&*columns);
        for block in (candidate.accepted | candidate.undecided).blocks() {
            prefetch(&columns.ids[block * LANES]);
        }
        for block in candidate.undecided.blocks() {
            prefetch(&world.boxes.0[block]);
        }
    }
}
