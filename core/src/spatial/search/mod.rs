//! Lists the nodes whose world boxes touch some regions. This is the search behind culls and
//! overlap queries.
//!
//! The plain algorithm tests every node against every region:
//!
//! ```text
//! for node in depth-first order:
//!     for region in regions:
//!         if region.attributes accept node and region touches box[node]:
//!             list[region].push(node)
//! ```
//!
//! The search gives the same lists, and decides as many nodes at once as it can. A box that lies
//! wholly outside a region, or wholly inside it, decides every node below that box.
//!
//! 1. **Descend** the tree of boxes, to a [`Candidate`] for each page that may touch a region. All
//!    regions go down together, so that each page is then fetched once. A region may take its candidates
//!    from the [index](super::indexed) instead.
//! 2. **Narrow** each candidate by its page's attributes, and by the boxes of its segments.
//! 3. **Test** the rows that are still undecided by their own boxes. The few [special](super::special) rows are
//!    set aside here.
//! 4. **Write** the handles out, now that the length of each list is known.
//!
//! The last three steps run on several threads if there are many candidates.

mod descend;
mod narrow;

use std::{array, mem};

use pleach_simd::{BoxColumn, LANES, ROWS, RowMask, prefetch};

use super::candidate::Candidate;
use super::lists::{Writers, prefetch_rows, push_rows, set_length, write_rows};
use super::scratch::SearchScratch;
use super::special::Purpose;
use super::{Extent, Order, Region, Source, SpecialRows};
use crate::NodeId;
use crate::base::lookahead;
use crate::base::threads::{Partition, TaskState};
use crate::storage::{Location, PageRows, Span};

/// How many regions one search can have.
pub(crate) const MAX_REGIONS: usize = 8;

/// The cost of testing and listing one candidate, in the unit that tasks are sized by: updating one row. It is
/// mostly the wait for memory, which each core has for itself.
const PAGE_COST: usize = 16;

/// What a search did for one region.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SearchStats {
    /// How many boxes it tested.
    pub(crate) tested: usize,
    /// How many groups' entries and pages' segments it ruled out.
    pub(crate) pruned: usize,
    /// How many nodes it left out only for being occluded.
    pub(crate) occluded: usize,
    /// How many nodes it put in the region's list.
    pub(crate) listed: usize,
    /// How many it left for a later stage to describe.
    pub(crate) set_aside: usize,
}

impl SearchStats {
    pub(crate) fn add(&mut self, other: Self) {
        self.tested += other.tested;
        self.pruned += other.pruned;
        self.occluded += other.occluded;
        self.listed += other.listed;
        self.set_aside += other.set_aside;
    }
}

/// Where a search puts what it finds. Each slice is by region.
pub(crate) struct Output<'a> {
    /// The nodes, in depth-first order.
    pub(crate) lists: &'a mut [Vec<NodeId>],
    /// The pages that have special rows, in depth-first order. Only draw lists ask for these, and
    /// the slice is empty in any other search.
    pub(crate) special: &'a mut [Vec<SpecialRows>],
    pub(crate) purpose: Purpose,
}

impl Source<'_> {
    /// Replaces the list of each of up to `N` regions with the nodes of an extent that touch it. The output must
    /// have no special rows yet.
    #[inline]
    pub(crate) fn search<const N: usize>(
        self,
        extent: Extent,
        regions: &[impl Region],
        order: Order,
        output: &mut Output<'_>,
    ) -> [SearchStats; N] {
        let mut search = Search::new(self, regions, output.purpose);
        if !self.has_stored_boxes() {
            output.lists.iter_mut().for_each(Vec::clear);
            extent
                .spans(self.storage)
                .for_each(|span| search.test_every_row(span, output));
            return search.stats;
        }
        self.scratch.with(|scratch| {
            search.find_candidates(extent, order, scratch, output);
            match scratch.candidates.is_empty() {
                true => _ = sized_lists(output.lists, &search.stats),
                false => search.finish(scratch, output),
            }
        });
        for (stats, list) in search.stats.iter().zip(&*output.lists) {
            let found = list.len() + stats.set_aside;
            let excess = stats.tested.saturating_sub(order.item_cost() * found);
            self.index.record_scan(self.storage, &extent, excess);
        }
        search.stats
    }

    /// Whether a search for `region` would list a row.
    pub(crate) fn is_in(self, region: &impl Region, at: Location) -> bool {
        let page = self.storage.page(at.page());
        let select = |boxes: &BoxColumn, rows| region.select(self.kernels, page, boxes, rows);
        let selected = self.with_boxes(PageRows::only(at), select);
        !(selected - region.attributes().occluded_rows(page)).is_empty()
    }
}

/// One search, or one task's share of it, for up to `N` regions.
struct Search<'a, R, const N: usize> {
    source: Source<'a>,
    regions: &'a [R],
    purpose: Purpose,
    /// Whether narrowing has come to a page with special rows.
    met_special_rows: bool,
    stats: [SearchStats; N],
}

impl<'a, R: Region, const N: usize> Search<'a, R, N> {
    #[inline]
    fn new(source: Source<'a>, regions: &'a [R], purpose: Purpose) -> Self {
        let stats = [SearchStats::default(); N];
        Self {
            source,
            regions,
            purpose,
            met_special_rows: purpose == Purpose::Describing,
            stats,
        }
    }

    /// The plain algorithm, for a scene that stores no boxes.
    #[cold]
    fn test_every_row(&mut self, span: Span, output: &mut Output<'_>) {
        let source = self.source;
        for part in source.storage.pages_of(span) {
            let page = source.storage.page(part.page);
            source.with_boxes(part, |boxes, rows| {
                for (index, region) in self.regions.iter().enumerate() {
                    self.stats[index].tested += rows.len();
                    let rows = region.select(source.kernels, page, boxes, rows);
                    let listed = self.set_aside(index, PageRows { rows, ..part }, output.special);
                    push_rows(&mut output.lists[index], page.ids, listed);
                    self.stats[index].listed += listed.len();
                }
            });
        }
    }

    /// Runs steps 2 to 4 on the candidates, as one task or as several.
    fn finish(&mut self, scratch: &mut SearchScratch, output: &mut Output<'_>) {
        let SearchScratch {
            candidates, states, ..
        } = scratch;
        let (source, regions, purpose) = (self.source, self.regions, self.purpose);
        let tasks = source.threads.task_count(PAGE_COST * candidates.len());
        if tasks <= 1 {
            let kept = self.decide(candidates, output.special);
            let lists = sized_lists(output.lists, &self.stats);
            return write_handles(source, &candidates[..kept], lists);
        }
        states.resize_with(tasks.max(states.len()), TaskState::default);
        let states = &mut states[..tasks];
        for (index, state) in states.iter_mut().enumerate() {
            state.start = index * candidates.len() / tasks;
        }
        let (items, drawn_regions) = (&mut candidates[..], output.special.len());
        source.threads.run(Partition { items, states }, &|task| {
            // The tasks' states lie side by side, so growing a list in place would make their cache
            // lines bounce between cores. Each task moves its lists onto its own stack meanwhile.
            let results = &mut task.states[0].scratch;
            let mut special = mem::take(&mut results.special);
            let mut share = Self::new(source, regions, purpose);
            results.kept = share.decide(task.items, &mut special[..drawn_regions]);
            results.special = special;
            results.stats[..N].copy_from_slice(&share.stats);
        });
        for TaskState { scratch: task, .. } in &mut *states {
            for (region, total) in self.stats.iter_mut().enumerate() {
                if let Some(special) = output.special.get_mut(region) {
                    special.extend(task.special[region].drain(..).map(|rows| SpecialRows {
                        start: total.listed + rows.start,
                        ..rows
                    }));
                }
                task.room[region] = task.stats[region].listed;
                total.add(task.stats[region]);
            }
        }
        let lists = sized_lists(output.lists, &self.stats);
        if lists.iter().all(|list| list.is_empty()) {
            return;
        }
        let tasks = Partition { items, states };
        source
            .threads
            .run(Writers { tasks, lists }, &|Writers { tasks, lists }| {
                write_handles(source, &tasks.items[..tasks.states[0].scratch.kept], lists);
            });
    }

    /// Runs steps 2 and 3. The first candidates then have the rows to list as their accepted ones, and it returns
    /// how many candidates those are.
    fn decide(&mut self, candidates: &mut [Candidate], special: &mut [Vec<SpecialRows>]) -> usize {
        let (source, regions, purpose) = (self.source, self.regions, self.purpose);
        source.kernels.with_instructions(
            #[inline(always)]
            || {
                // The compiler keeps a local search in registers.
                let mut own = Self::new(source, regions, purpose);
                let remaining = own.narrow(candidates);
                let kept = match own.met_special_rows {
                    true => own.test_rows::<true>(remaining, special),
                    false => own.test_rows::<false>(remaining, special),
                };
                for (total, stats) in self.stats.iter_mut().zip(own.stats) {
                    total.add(stats);
                }
                kept
            },
        )
    }

    /// Step 3: tests one page while the boxes of a later one are loading. It is built twice, so that a search
    /// without special rows never looks for them.
    #[inline(always)]
    fn test_rows<const HAS_SPECIAL_ROWS: bool>(
        &mut self,
        candidates: &mut [Candidate],
        special: &mut [Vec<SpecialRows>],
    ) -> usize {
        let (storage, kernels) = (self.source.storage, self.source.kernels);
        // A page is a candidate once for each region, and needs fetching only once.
        let ahead = lookahead::SEARCH_BOXES * self.regions.len().min(N);
        let (mut kept, prefetches) = (0, !self.source.fits_cache());
        for index in 0..candidates.len() {
            if prefetches
                && let Some(coming) = candidates.get(index + ahead)
                && !coming.undecided.is_empty()
                && (N == 1 || !coming.is_fetched_by(&candidates[index + ahead - 1]))
            {
                self.prefetch_boxes(coming);
            }
            let candidate = candidates[index];
            let (page, region) = (candidate.page, candidate.region::<N>());
            let mut rows = candidate.accepted;
            if !candidate.undecided.is_empty() {
                let boxes = &storage.world(page).boxes.0;
                self.stats[region].tested += candidate.undecided.len();
                rows |= self.regions[region].touching(kernels, boxes, candidate.undecided);
            }
            if HAS_SPECIAL_ROWS {
                rows = self.set_aside(region, PageRows { page, rows }, special);
            }
            self.stats[region].listed += rows.len();
            candidates[kept] = Candidate {
                accepted: rows,
                ..candidate
            };
            kept += usize::from(!rows.is_empty());
        }
        kept
    }

    /// Records the special rows among those that touch a region, and returns the rows to list. They
    /// will follow those that are listed so far.
    #[inline(always)]
    fn set_aside(
        &mut self,
        region: usize,
        PageRows { page, rows }: PageRows,
        special: &mut [Vec<SpecialRows>],
    ) -> RowMask {
        let storage = self.source.storage;
        if storage[page].has_default_attributes() && self.purpose != Purpose::Describing {
            return rows;
        }
        let page = (page, storage.page(page));
        let Some(found) = SpecialRows::among(rows, page, &self.regions[region], self.purpose)
        else {
            return rows;
        };
        self.stats[region].occluded += found.occluded.len();
        if let Some(special) = special.get_mut(region) {
            let start = self.stats[region].listed;
            special.push(SpecialRows { start, ..found });
        }
        match self.purpose {
            Purpose::Describing => {
                self.stats[region].set_aside += rows.len();
                RowMask::NONE
            }
            _ => found.listed,
        }
    }

    /// Prefetches the blocks of boxes that hold a candidate's undecided rows.
    #[inline(always)]
    fn prefetch_boxes(&self, candidate: &Candidate) {
        let boxes = self.source.storage.world(candidate.page).boxes;
        // If both the first and the last block have undecided rows, those between mostly do too.
        // Fetching the whole column then saves the loop.
        let ends = [RowMask::before(LANES), RowMask::after(ROWS - LANES - 1)];
        if ends
            .iter()
            .all(|&end| !(candidate.undecided & end).is_empty())
        {
            prefetch(boxes);
        } else {
            for block in candidate.undecided.blocks() {
                prefetch(&boxes.0[block]);
            }
        }
    }
}

/// Gives each region's list the length that the search has found, and returns the lists.
#[inline]
fn sized_lists<'l, const N: usize>(
    lists: &'l mut [Vec<NodeId>],
    stats: &[SearchStats; N],
) -> [&'l mut [NodeId]; N] {
    let mut sized = lists.iter_mut().zip(stats).map(|(list, stats)| {
        set_length(list, stats.listed);
        &mut list[..]
    });
    array::from_fn(|_| sized.next().unwrap_or_default())
}

/// Step 4: writes the handles of the candidates' accepted rows to their regions' lists.
#[inline]
fn write_handles<const N: usize>(
    source: Source<'_>,
    candidates: &[Candidate],
    lists: [&mut [NodeId]; N],
) {
    let ids = |candidate: &Candidate| source.storage.page(candidate.page).ids;
    source.kernels.with_instructions(
        #[inline(always)]
        || {
            let (mut lists, ahead) = (lists, lookahead::SEARCH_HANDLES);
            let fetched = if source.fits_cache() { &[] } else { candidates };
            for (index, candidate) in candidates.iter().enumerate() {
                if let Some(coming) = fetched.get(index + ahead) {
                    prefetch_rows(ids(coming), coming.accepted);
                }
                let list = &mut lists[candidate.region::<N>()];
                write_rows(list, ids(candidate), candidate.accepted);
            }
        },
    );
}
