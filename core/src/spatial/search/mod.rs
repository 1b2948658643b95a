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
//! 3. **Collect:** test the rows that are still undecided by their own boxes, and copy the handles
//!    out. The few [special](super::special) rows are set aside here.
//!
//! The last two steps run on several threads if there are many candidates.

mod descend;

use std::{array, mem};

use pleach_simd::{BoxColumn, Column, LANES, ROWS, RowMask, prefetch};

use super::candidate::Candidate;
use super::scratch::SearchScratch;
use super::special::Purpose;
use super::{Extent, Order, Region, Source, SpecialRows};
use crate::NodeId;
use crate::base::lookahead;
use crate::base::threads::{Partition, TaskState};
use crate::storage::{Location, PageRows, Span, segment_rows};

/// How many regions one search can have.
pub(crate) const MAX_REGIONS: usize = 8;

/// The cost of testing one page, in the unit that tasks are sized by: updating one row. Copying
/// handles out gains nothing from threads, so it is not counted as work.
const PAGE_TEST_COST: usize = 8;

/// What a search did for one region.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SearchStats {
    /// How many boxes it tested.
    pub(crate) tested: usize,
    /// How many groups' entries and pages' segments it ruled out.
    pub(crate) pruned: usize,
    /// How many nodes it left out only for being occluded.
    pub(crate) occluded: usize,
}

impl SearchStats {
    pub(super) fn add(&mut self, other: Self) {
        self.tested += other.tested;
        self.pruned += other.pruned;
        self.occluded += other.occluded;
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
    /// Fills each of up to `N` regions' empty output with the nodes of an extent that touch it.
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
            extent
                .spans(self.storage)
                .for_each(|span| search.test_every_row(span, output));
            return search.stats;
        }
        self.scratch.with(|scratch| {
            search.find_candidates(extent, order, scratch, output);
            if !scratch.candidates.is_empty() {
                search.narrow_and_collect(scratch, output);
            }
        });
        for (stats, list) in search.stats.iter().zip(&*output.lists) {
            let excess = stats.tested.saturating_sub(order.item_cost() * list.len());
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
                    let list = &mut output.lists[index];
                    let listed = self.set_aside(
                        index,
                        PageRows { rows, ..part },
                        list.len(),
                        output.special,
                    );
                    push_rows(list, page.ids, listed);
                }
            });
        }
    }

    /// Runs steps 2 and 3 on the candidates, as one task or as several.
    fn narrow_and_collect(&mut self, scratch: &mut SearchScratch, output: &mut Output<'_>) {
        let SearchScratch {
            candidates, states, ..
        } = scratch;
        let (source, regions, purpose) = (self.source, self.regions, self.purpose);
        let to_test = candidates.iter().filter(|page| !page.undecided.is_empty());
        let tasks = source.threads.task_count(PAGE_TEST_COST * to_test.count());
        if tasks <= 1 {
            return Self::run_task(source, regions, candidates, output, &mut self.stats);
        }
        states.resize_with(tasks.max(states.len()), TaskState::default);
        let states = &mut states[..tasks];
        for (index, state) in states.iter_mut().enumerate() {
            state.start = index * candidates.len() / tasks;
        }
        let (items, drawn_regions) = (&mut candidates[..], output.special.len());
        source.threads.run(Partition { items, states }, &|task| {
            // The tasks' states lie side by side, so growing a list in place would make their cache
            // lines bounce between cores. Each task moves its results onto its own stack meanwhile.
            let mut found = mem::take(&mut task.states[0].scratch);
            let output = &mut Output {
                lists: &mut found.lists,
                special: &mut found.special[..drawn_regions],
                purpose,
            };
            Self::run_task(source, regions, task.items, output, &mut found.stats);
            task.states[0].scratch = found;
        });
        for (region, list) in output.lists.iter_mut().enumerate() {
            for state in &mut *states {
                if let Some(special) = output.special.get_mut(region) {
                    let found = state.scratch.special[region].drain(..);
                    special.extend(found.map(|rows| SpecialRows {
                        start: list.len() + rows.start,
                        ..rows
                    }));
                }
                list.append(&mut state.scratch.lists[region]);
                self.stats[region].add(mem::take(&mut state.scratch.stats[region]));
            }
        }
    }

    /// Runs steps 2 and 3 on one task's candidates, and adds its stats to `totals`.
    fn run_task(
        source: Source<'a>,
        regions: &'a [R],
        candidates: &mut [Candidate],
        output: &mut Output<'_>,
        totals: &mut [SearchStats],
    ) {
        let mut task = Self::new(source, regions, output.purpose);
        source.kernels.with_instructions(
            #[inline(always)]
            || {
                let remaining = task.narrow(candidates);
                if task.met_special_rows {
                    task.collect::<true>(remaining, output);
                } else {
                    task.collect::<false>(remaining, output);
                }
            },
        );
        for (total, stats) in totals.iter_mut().zip(task.stats) {
            total.add(stats);
        }
    }

    /// Step 2: decides rows without reading their own boxes. Returns the candidates that still have
    /// accepted or undecided rows.
    #[inline(always)]
    fn narrow<'c>(&mut self, candidates: &'c mut [Candidate]) -> &'c mut [Candidate] {
        let plain_rows: [RowMask; N] = array::from_fn(|region| {
            let region = self.regions.get(region);
            region.map_or(RowMask::NONE, |region| region.attributes().plain_rows())
        });
        for index in 0..candidates.len() {
            if let Some(coming) = candidates.get(index + lookahead::SEARCH_HEADERS) {
                prefetch(&self.source.storage[coming.page].live);
            }
            self.narrow_by_attributes(&mut candidates[index], &plain_rows);
        }
        for region in 0..self.regions.len().min(N) {
            let mut rest = &mut *candidates;
            while !rest.is_empty() {
                let done = self.narrow_by_segments(region, rest);
                rest = &mut rest[done..];
            }
        }
        let mut kept = 0;
        for index in 0..candidates.len() {
            let candidate = candidates[index];
            self.stats[candidate.region::<N>()].tested += candidate.undecided.len();
            candidates[kept] = candidate;
            kept += usize::from(!(candidate.accepted | candidate.undecided).is_empty());
        }
        &mut candidates[..kept]
    }

    /// Keeps the rows that have a box and the right attributes. `plain_rows` is, by region, the
    /// answer for a page in which every attribute has its default.
    #[inline(always)]
    fn narrow_by_attributes(&mut self, candidate: &mut Candidate, plain_rows: &[RowMask; N]) {
        let (storage, region) = (self.source.storage, candidate.region::<N>());
        let header = &storage[candidate.page];
        let mut wanted = plain_rows[region];
        if !header.has_default_attributes() {
            let (attributes, page) = (
                self.regions[region].attributes(),
                storage.page(candidate.page),
            );
            let exempt = candidate.undecided & attributes.exempt_rows(page);
            candidate.accepted |= exempt;
            candidate.undecided -= exempt;
            wanted = attributes.rows(page);
            if !self.met_special_rows {
                let rows = (candidate.accepted | candidate.undecided) & wanted;
                let (page, region) = ((candidate.page, page), &self.regions[region]);
                self.met_special_rows =
                    SpecialRows::among(rows, page, region, self.purpose).is_some();
            }
        }
        candidate.accepted &= header.has_box & wanted;
        candidate.undecided &= header.has_box & wanted;
    }

    /// Decides whole segments by their boxes, for as many of the first candidates as fill one
    /// column of boxes, and returns how many candidates that is. One page has too few segments to
    /// keep the SIMD lanes busy.
    #[inline(always)]
    fn narrow_by_segments(&mut self, region: usize, candidates: &mut [Candidate]) -> usize {
        let storage = self.source.storage;
        // `None` if the candidate has nothing to decide for this region, or is all one segment.
        let starts_of = |candidate: &Candidate| {
            let is_open = candidate.region::<N>() == region && !candidate.undecided.is_empty();
            Some(storage[candidate.page].segment_starts)
                .filter(|starts| is_open && !starts.is_empty())
        };
        let segments_of = |page| &storage.world(page).summary.segments;

        // Gather the segments' boxes into one column. Each candidate adds at least two.
        let (mut column, mut filled) = (BoxColumn::EMPTY, 0);
        let (mut gathered, mut gathered_count) = ([(0, RowMask::NONE); ROWS / 2], 0);
        let mut done = 0;
        while done < candidates.len() && filled + LANES <= ROWS {
            let coming = candidates.get(done + lookahead::SEARCH_SEGMENTS);
            if let Some(coming) = coming.filter(|coming| starts_of(coming).is_some()) {
                prefetch(segments_of(coming.page));
            }
            if let Some(starts) = starts_of(&candidates[done]) {
                let segments = segments_of(candidates[done].page);
                for lane in 0..(starts.len() + 1).min(LANES) {
                    column.set(filled, segments.get(lane));
                    filled += 1;
                }
                gathered[gathered_count] = (done, starts);
                gathered_count += 1;
            }
            done += 1;
        }
        if filled == 0 {
            return done;
        }

        let all = RowMask::before(filled);
        let verdict = self.regions[region].classify(self.source.kernels, &column.0, all);
        self.stats[region].tested += filled;
        self.stats[region].pruned += (all - verdict.touching).len();

        // Hand each candidate the verdicts on its segments. They are the lowest bits of the masks,
        // which are shifted down after each candidate.
        let (mut touching, mut inside) = (verdict.touching.0, verdict.inside.0);
        for &(index, starts) in &gathered[..gathered_count] {
            let (candidate, segments) = (&mut candidates[index], starts.len() + 1);
            let wanted = mem::take(&mut candidate.undecided);
            if touching.trailing_zeros() < segments as u32 {
                for (lane, rows) in segment_rows(starts).enumerate() {
                    // A multiplication in place of a branch, which would be hard to predict.
                    let rows_if = |bits: u64| RowMask((rows & wanted).0 * (bits >> lane & 1));
                    candidate.accepted |= rows_if(inside);
                    candidate.undecided |= rows_if(touching & !inside);
                }
            }
            (touching, inside) = (touching >> segments, inside >> segments);
        }
        done
    }

    /// Step 3: tests one page while the boxes of a later page and the handles of an earlier one
    /// are loading. It is built twice, so that a search without special rows never looks for them.
    #[inline(always)]
    fn collect<const HAS_SPECIAL_ROWS: bool>(
        &mut self,
        candidates: &mut [Candidate],
        output: &mut Output<'_>,
    ) {
        let Output { lists, special, .. } = output;
        let lists = &mut **lists;
        // A page is a candidate once for each region, and needs fetching only once.
        let ahead = lookahead::SEARCH_BOXES * self.regions.len().min(N);
        for index in 0..candidates.len() + ahead {
            if let Some(coming) = candidates.get(index + ahead)
                && (N == 1 || !coming.is_fetched_by(&candidates[index + ahead - 1]))
            {
                self.prefetch_boxes(coming);
            }
            if let Some(candidate) = candidates.get_mut(index) {
                self.test_rows(candidate);
            }
            if let Some(decided) = index.checked_sub(ahead).map(|i| &candidates[i]) {
                let (page, region, mut rows) =
                    (decided.page, decided.region::<N>(), decided.accepted);
                let list = &mut lists[region];
                if HAS_SPECIAL_ROWS {
                    rows = self.set_aside(region, PageRows { page, rows }, list.len(), special);
                }
                push_rows(list, self.source.storage.page(page).ids, rows);
            }
        }
    }

    /// Records the special rows among those that touch a region, and returns the rows to list. They
    /// will start at index `start` of the region's list.
    #[inline(always)]
    fn set_aside(
        &mut self,
        region: usize,
        PageRows { page, rows }: PageRows,
        start: usize,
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
            special.push(SpecialRows { start, ..found });
        }
        match self.purpose {
            Purpose::Describing => RowMask::NONE,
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

    /// Tests a candidate's undecided rows, and prefetches the handles of all that are accepted.
    #[inline(always)]
    fn test_rows(&self, candidate: &mut Candidate) {
        let Source {
            storage, kernels, ..
        } = self.source;
        let page = storage.page(candidate.page);
        if !candidate.undecided.is_empty() {
            let boxes = &storage.world(candidate.page).boxes.0;
            let region = &self.regions[candidate.region::<N>()];
            candidate.accepted |= region.touching(kernels, boxes, candidate.undecided);
        }
        for block in candidate.accepted.blocks() {
            prefetch(&page.ids[block * LANES]);
        }
    }
}

/// Appends the handles of some rows of a page to a list.
#[inline(always)]
pub(super) fn push_rows(list: &mut Vec<NodeId>, ids: &Column<NodeId>, rows: RowMask) {
    // Copying slices pays only if the runs are long.
    if rows.len() >= LANES * rows.run_starts().len() {
        for run in rows.runs() {
            list.extend_from_slice(&ids[run]);
        }
    } else {
        list.extend(rows.counted().map(|row| ids[row]));
    }
}
