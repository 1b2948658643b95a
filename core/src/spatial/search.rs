//! Finds the rows whose world boxes touch some regions.
//!
//! A search [descends](descend) the directory to candidate pages, [sifts](sift) those by their
//! attributes and segments, and [collects](collect) the rows that pass a test of their own boxes.

use std::{array, mem};

use pleach_simd::{BoxColumn, Column, Kernels, LANES, ROWS, RowMask, prefetch};

use super::Region;
use super::descend::Descent;
use super::scratch::SearchScratch;
use crate::NodeId;
use crate::base::threads::{self, Partition, TaskState};
use crate::storage::{PageId, Span, Storage, segment_rows};

/// How many regions one search can have.
pub(crate) const MAX_REGIONS: usize = 8;

/// Rows of a page that a search has not ruled out for a region. They may be dead, or have no box.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) page: PageId,
    pub(super) region: u32,
    /// Rows whose boxes touch the region.
    pub(super) accepted: RowMask,
    /// Rows whose boxes have yet to be tested.
    pub(super) undecided: RowMask,
}

impl Candidate {
    /// The index of its region. The remainder lets a search for one compile to no indexing.
    #[inline]
    fn region<const N: usize>(&self) -> usize {
        self.region as usize % N
    }

    /// Whether an earlier candidate tests all the boxes that this one does.
    #[inline]
    fn follows(&self, earlier: &Self) -> bool {
        self.page == earlier.page && (self.undecided - earlier.undecided).is_empty()
    }
}

/// What a search did for one region.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SearchStats {
    pub(crate) tested: usize,
    pub(crate) pruned: usize,
    /// Whether it came to a page with a flag or an optional attribute.
    pub(crate) met_attributes: bool,
}

impl SearchStats {
    fn add(&mut self, other: Self) {
        self.tested += other.tested;
        self.pruned += other.pruned;
        self.met_attributes |= other.met_attributes;
    }
}

/// A search for up to `N` regions, in a storage that keeps its boxes.
pub(crate) struct Search<'a, R, const N: usize> {
    pub(crate) storage: &'a Storage,
    pub(crate) kernels: Kernels,
    pub(crate) regions: &'a [R],
}

impl<R: Region, const N: usize> Search<'_, R, N> {
    /// Appends the nodes of a span that touch each region to that region's list, in order.
    #[inline]
    pub(crate) fn list(
        self,
        span: Option<Span>,
        task_rows: usize,
        scratch: &mut SearchScratch,
        lists: &mut [Vec<NodeId>],
    ) -> [SearchStats; N] {
        scratch.candidates.clear();
        let mut descent = Descent {
            search: self,
            candidates: &mut scratch.candidates,
            stats: [SearchStats::default(); N],
        };
        if let Some(span) = span {
            descent.run(span);
        }
        let mut stats = descent.stats;
        // Testing a page takes about as long as updating eight rows. Copying handles out gains
        // nothing from threads.
        let is_undecided = |candidate: &&Candidate| !candidate.undecided.is_empty();
        let work = 8 * scratch.candidates.iter().filter(is_undecided).count();
        let tasks = threads::task_count(work, task_rows);
        self.collect(scratch, tasks, lists, &mut stats);
        stats
    }
}

// A derive would ask the same of `R`.
impl<R, const N: usize> Copy for Search<'_, R, N> {}

impl<R, const N: usize> Clone for Search<'_, R, N> {
    fn clone(&self) -> Self {
        *self
    }
}

/// How many pages ahead their segments are prefetched.
const SEGMENTS_AHEAD: usize = 12;

pub(super) struct Sifter<'a, R, const N: usize> {
    pub(super) search: Search<'a, R, N>,
    pub(super) stats: [SearchStats; N],
}

impl<R: Region, const N: usize> Sifter<'_, R, N> {
    /// Decides whole segments, keeps only wanted rows with a box, and returns the pages with any left.
    #[inline(always)]
    pub(super) fn run<'c>(&mut self, candidates: &'c mut [Candidate]) -> &'c mut [Candidate] {
        let plain_rows = |region: &R| region.attributes().plain_rows();
        let plain_rows: [_; N] = array::from_fn(|i| {
            self.search
                .regions
                .get(i)
                .map(plain_rows)
                .unwrap_or_default()
        });
        for index in 0..candidates.len() {
            if let Some(coming) = candidates.get(index + 2 * SEGMENTS_AHEAD) {
                prefetch(&self.search.storage[coming.page].live);
            }
            self.sift(&mut candidates[index], &plain_rows);
        }
        for region in 0..self.search.regions.len().min(N) {
            let mut rest = &mut *candidates;
            while !rest.is_empty() {
                let done = self.narrow(region, rest);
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

    #[inline(always)]
    fn sift(&mut self, candidate: &mut Candidate, plain_rows: &[RowMask; N]) {
        let (header, index) = (
            &self.search.storage[candidate.page],
            candidate.region::<N>(),
        );
        let mut wanted = plain_rows[index];
        if !header.is_plain() {
            let (attributes, page) = (
                self.search.regions[index].attributes(),
                self.search.storage.page(candidate.page),
            );
            let exempt = candidate.undecided & attributes.exempt_rows(page);
            candidate.accepted |= exempt;
            candidate.undecided -= exempt;
            wanted = attributes.rows(page);
            self.stats[index].met_attributes = true;
        }
        candidate.accepted &= header.has_box & wanted;
        candidate.undecided &= header.has_box & wanted;
    }

    /// Decides the segments of as many of the first candidates as fill one column, and returns how
    /// many that is. A page has few, which would leave most lanes idle.
    #[inline(always)]
    fn narrow(&mut self, region: usize, candidates: &mut [Candidate]) -> usize {
        let starts_of = |candidate: &Candidate| {
            let is_open = candidate.region::<N>() == region && !candidate.undecided.is_empty();
            Some(self.search.storage[candidate.page].segment_starts)
                .filter(|segment_starts| is_open && !segment_starts.is_empty())
        };
        let segments_of = |page| &self.search.storage.world(page).summary.segments;
        let (mut column, mut filled) = (BoxColumn::EMPTY, 0);
        // Each has at least two segments.
        let (mut owners, mut owner_count) = ([(0, RowMask::NONE); ROWS / 2], 0);
        let mut done = 0;
        while done < candidates.len() && filled + LANES <= ROWS {
            if let Some(coming) = candidates
                .get(done + SEGMENTS_AHEAD)
                .filter(|c| starts_of(c).is_some())
            {
                prefetch(segments_of(coming.page));
            }
            if let Some(segment_starts) = starts_of(&candidates[done]) {
                let segments = segments_of(candidates[done].page);
                for lane in 0..(segment_starts.len() + 1).min(LANES) {
                    column.set(filled, segments.get(lane));
                    filled += 1;
                }
                (owners[owner_count], owner_count) = ((done, segment_starts), owner_count + 1);
            }
            done += 1;
        }
        if filled == 0 {
            return done;
        }

        let all = RowMask::before(filled);
        let verdict = self.search.regions[region].classify(self.search.kernels, &column.0, all);
        self.stats[region].tested += filled;
        self.stats[region].pruned += (all - verdict.touching).len();
        let (mut touching, mut inside) = (verdict.touching.0, verdict.inside.0);
        for &(index, segment_starts) in &owners[..owner_count] {
            let (candidate, count) = (&mut candidates[index], segment_starts.len() + 1);
            let wanted = std::mem::take(&mut candidate.undecided);
            if touching.trailing_zeros() < count as u32 {
                for (lane, rows) in segment_rows(segment_starts).enumerate() {
                    // Without branches, which would be hard to predict.
                    let rows_if = |bits: u64| RowMask((rows & wanted).0 * (bits >> lane & 1));
                    candidate.accepted |= rows_if(inside);
                    candidate.undecided |= rows_if(touching & !inside);
                }
            }
            (touching, inside) = (touching >> count, inside >> count);
        }
        done
    }
}

/// How many pages ahead boxes are prefetched, and how many behind handles are copied out.
const AHEAD: usize = 4;

impl<R: Region, const N: usize> Search<'_, R, N> {
    /// Appends the candidates that touch their regions to those regions' lists, in order.
    pub(super) fn collect(
        &self,
        scratch: &mut SearchScratch,
        tasks: usize,
        lists: &mut [Vec<NodeId>],
        stats: &mut [SearchStats; N],
    ) {
        let SearchScratch {
            candidates, states, ..
        } = scratch;
        if tasks <= 1 {
            return self.collect_share(candidates, lists, stats);
        }
        states.resize_with(tasks.max(states.len()), TaskState::default);
        let states = &mut states[..tasks];
        for (index, share) in states.iter_mut().enumerate() {
            share.start = index * candidates.len() / tasks;
        }
        let items = &mut candidates[..];
        threads::run(Partition { items, states }, &|task| {
            let (candidates, share) = (task.items, &mut task.states[0]);
            // Shares lie side by side, so a length that grew in place would bounce between cores.
            let mut found = mem::take(&mut share.scratch);
            self.collect_share(candidates, &mut found.lists, &mut found.stats);
            share.scratch = found;
        });
        for (index, list) in lists.iter_mut().enumerate() {
            for share in &mut *states {
                list.append(&mut share.scratch.lists[index]);
                stats[index].add(mem::take(&mut share.scratch.stats[index]));
            }
        }
    }

    fn collect_share(
        &self,
        candidates: &mut [Candidate],
        lists: &mut [Vec<NodeId>],
        stats: &mut [SearchStats],
    ) {
        let mut sifter = Sifter {
            search: *self,
            stats: [SearchStats::default(); N],
        };
        self.kernels.with_instructions(
            #[inline(always)]
            || self.scan(sifter.run(candidates), lists),
        );
        for (stats, more) in stats.iter_mut().zip(sifter.stats) {
            stats.add(more);
        }
    }

    /// Tests one page while the boxes of a later one, and the handles of an earlier one, arrive.
    #[inline(always)]
    fn scan(&self, candidates: &mut [Candidate], lists: &mut [Vec<NodeId>]) {
        // A page is a candidate once for each region, and needs fetching once.
        let ahead = AHEAD * self.regions.len().min(N);
        for index in 0..candidates.len() + ahead {
            if let Some(coming) = candidates.get(index + ahead)
                && (N == 1 || !coming.follows(&candidates[index + ahead - 1]))
            {
                let boxes = self.storage.world(coming.page).boxes;
                // Rows at both ends mostly mean all rows, and then no loop is needed.
                let ends = [RowMask::before(LANES), RowMask::after(ROWS - LANES - 1)];
                if ends.iter().all(|&end| !(coming.undecided & end).is_empty()) {
                    prefetch(boxes);
                } else {
                    for block in coming.undecided.blocks() {
                        prefetch(&boxes.0[block]);
                    }
                }
            }
            if let Some(candidate) = candidates.get_mut(index) {
                self.decide(candidate);
            }
            if let Some(decided) = index.checked_sub(ahead).map(|i| &candidates[i]) {
                let ids = self.storage.page(decided.page).ids;
                push_rows(&mut lists[decided.region::<N>()], ids, decided.accepted);
            }
        }
    }

    #[inline(always)]
    fn decide(&self, candidate: &mut Candidate) {
        let page = self.storage.page(candidate.page);
        if !candidate.undecided.is_empty() {
            let boxes = &self.storage.world(candidate.page).boxes.0;
            let region = &self.regions[candidate.region::<N>()];
            candidate.accepted |= region.touching(self.kernels, boxes, candidate.undecided);
        }
        for block in candidate.accepted.blocks() {
            prefetch(&page.ids[block * LANES]);
        }
    }
}

#[inline(always)]
fn push_rows(list: &mut Vec<NodeId>, ids: &Column<NodeId>, rows: RowMask) {
    // Copying slices pays only if the runs are long.
    if rows.len() >= LANES * rows.run_starts().len() {
        for run in rows.runs() {
            list.extend_from_slice(&ids[run]);
        }
    } else {
        list.extend(rows.counted().map(|row| ids[row]));
    }
}
