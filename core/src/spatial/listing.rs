//! Lists the nodes that the index finds for a region, without making candidates of their pages.
//!
//! The plain algorithm is:
//!
//! ```text
//! for item in the leaves that may touch the region:
//!     if region.attributes accept item and region touches box[item]:
//!         list.push(item)
//! ```
//!
//! Most items need neither test. A packed box that is rounded inward shows that the node touches the region,
//! and the index has the handles of the nodes that any ordinary filter accepts. In a small search, one that lies at
//! the region's edge then needs just its own box. The other nodes are looked up.

use std::mem;

use pleach_simd::{LANES, prefetch};

use super::candidate::Candidate;
use super::index::{Found, Lead, Trees};
use super::lists::{Writers, close_gaps, push_rows, set_length};
use super::scratch::{SearchScratch, TaskResults};
use super::{Extent, Region, SearchStats, Source};
use crate::NodeId;
use crate::base::lookahead;
use crate::base::threads::{Partition, TaskState};
use crate::storage::PageRows;

/// One region's way through the index.
pub(super) struct Listing<'a, R> {
    pub(super) source: Source<'a>,
    pub(super) trees: &'a Trees,
    pub(super) extent: Extent,
    pub(super) region: &'a R,
}

impl<R: Region> Listing<'_, R> {
    /// How many leaves make a task. It is fixed, so that no order depends on the number of threads.
    #[inline]
    fn task_leads(&self) -> usize {
        let Source {
            threads, tuning, ..
        } = self.source;
        threads.task_rows.div_ceil(tuning.leaf_rows)
    }

    /// The most leaves whose nodes are worth sorting. More are quicker to put in order by their pages.
    #[inline]
    pub(super) fn most_sorted_leads(&self) -> usize {
        4 * self.task_leads()
    }

    /// Replaces `list` with the nodes that the leads in `scratch` reach and that touch the region, in any order.
    ///
    /// Each task gets a part of the list with room for all the items of its leaves, which it mostly fills.
    pub(super) fn list_unordered(
        &self,
        scratch: &mut SearchScratch,
        list: &mut Vec<NodeId>,
    ) -> SearchStats {
        let SearchScratch { leads, states, .. } = scratch;
        let (task_leads, leaf_rows) = (self.task_leads(), self.source.tuning.leaf_rows);
        let tasks = leads.len().div_ceil(task_leads);
        states.resize_with(tasks.max(states.len()), TaskState::default);
        let (items, states) = (&mut leads[..], &mut states[..tasks]);
        for (index, state) in states.iter_mut().enumerate() {
            state.start = index * task_leads;
            state.scratch.room[0] = task_leads * leaf_rows;
        }
        set_length(list, items.len() * leaf_rows);
        let writers = Writers {
            tasks: Partition { items, states },
            lists: [&mut list[..]],
        };
        self.source.threads.run(writers, &|writer| {
            let Writers {
                tasks,
                lists: [part],
            } = writer;
            self.source.kernels.with_instructions(
                #[inline(always)]
                || self.fill_part(tasks.items, &mut tasks.states[0].scratch, part),
            );
        });
        let filled = |state: &TaskState<TaskResults>| {
            let start = state.start * leaf_rows;
            start..start + state.scratch.stats[0].listed
        };
        close_gaps(list, states.iter().map(filled));
        let mut stats = SearchStats::default();
        for TaskState { scratch: task, .. } in states {
            list.append(&mut task.listing.nodes);
            stats.add(task.stats[0]);
        }
        self.list_exempt(list);
        stats.listed = list.len();
        stats
    }

    /// One task of an unordered cull. A loose item has many rows, so `part` may not hold all its nodes.
    #[inline(always)]
    fn fill_part(&self, leads: &[Lead], task: &mut TaskResults, part: &mut [NodeId]) {
        // See `Search::finish` for why a task takes its lists out.
        let mut own = mem::take(&mut task.listing);
        let (kernels, found) = (self.source.kernels, &mut own.found);
        let tested = self.trees.follow_leads(kernels, self.region, leads, found);
        let known = self.take_known(found, part);
        let mut stats = self.look_up(found, &mut own.candidates, &mut own.nodes);
        let moved = own.nodes.len().min(part.len() - known);
        let left = own.nodes.len() - moved;
        part[known..known + moved].copy_from_slice(&own.nodes[left..]);
        own.nodes.truncate(left);
        stats.tested += tested;
        stats.listed = known + moved;
        (task.listing, task.stats[0]) = (own, stats);
    }

    /// Replaces `list` with the same nodes in depth-first order, on this thread.
    #[inline]
    pub(super) fn list_sorted(
        &self,
        scratch: &mut SearchScratch,
        list: &mut Vec<NodeId>,
    ) -> SearchStats {
        let SearchScratch {
            leads,
            found,
            merged,
            sort_keys,
            ..
        } = scratch;
        let (storage, kernels) = (self.source.storage, self.source.kernels);
        let mut stats = kernels.with_instructions(
            #[inline(always)]
            || {
                let mut tested = self.trees.follow_leads(kernels, self.region, leads, found);
                let slots = found.doubtful.iter().chain(&found.certain);
                slots.for_each(|&slot| storage.prefetch_slot(slot));
                if self.knows_handles() {
                    self.trees.handles.prefetch(&found.certain);
                }
                tested += self.test_doubtful(found, merged);
                set_length(list, found.certain.len());
                let known = self.take_known(found, list);
                list.truncate(known);
                let mut stats = self.look_up(found, merged, list);
                stats.tested += tested;
                stats
            },
        );
        self.list_exempt(list);
        if list.len() > 1 {
            kernels.with_instructions(
                #[inline(always)]
                || storage.sort_shuffled(list, sort_keys),
            );
        }
        stats.listed = list.len();
        stats
    }

    /// Whether the handles that the index has are of nodes that the region's filter accepts.
    #[inline(always)]
    fn knows_handles(&self) -> bool {
        let masks = self.source.storage.history.index.as_ref();
        masks.is_some_and(|all| !all.is_behind)
            && self.extent.has_all_attached()
            && self.region.attributes().takes_ordinary()
    }

    /// Makes the doubtful settled nodes certain or drops them, unless they have to be looked up anyway. Returns how many
    /// boxes it tested. `candidates` is scratch.
    #[inline(always)]
    fn test_doubtful(&self, found: &mut Found, candidates: &mut Vec<Candidate>) -> usize {
        if found.doubtful.is_empty() || !self.knows_handles() {
            return 0;
        }
        let (source, ahead) = (self.source, lookahead::INDEX_CANDIDATES);
        self.trees.handles.prefetch(&found.doubtful);
        candidates.clear();
        source.locate_each(&found.doubtful, |PageRows { page, rows }| {
            candidates.push(Candidate::of(page, rows, false));
        });
        let boxes = |candidate: &Candidate| &source.storage.world(candidate.page).boxes.0;
        let fetch = |candidate: &Candidate| {
            prefetch(&boxes(candidate)[candidate.undecided.first().unwrap_or(0) / LANES]);
        };
        candidates.iter().take(ahead).for_each(fetch);
        for (index, (candidate, &slot)) in candidates.iter().zip(&found.doubtful).enumerate() {
            if let Some(coming) = candidates.get(index + ahead) {
                fetch(coming);
            }
            let rows =
                (self.region).touching(source.kernels, boxes(candidate), candidate.undecided);
            found.certain.push(slot);
            found
                .certain
                .truncate(found.certain.len() - usize::from(rows.is_empty()));
        }
        found.doubtful.clear();
        candidates.len()
    }

    /// Moves the nodes that need no look-up from `found` to the front of `list`, and returns how many those are.
    #[inline(always)]
    fn take_known(&self, found: &mut Found, list: &mut [NodeId]) -> usize {
        match self.knows_handles() {
            true => self.trees.handles.take(&mut found.certain, list),
            false => 0,
        }
    }

    /// Appends the nodes of `found` that touch the region, but for the exempt ones. `candidates` is scratch.
    #[inline(always)]
    fn look_up(
        &self,
        found: &Found,
        candidates: &mut Vec<Candidate>,
        list: &mut Vec<NodeId>,
    ) -> SearchStats {
        let source = self.source;
        candidates.clear();
        source.locate_found(found, |PageRows { page, rows }, is_certain| {
            candidates.push(Candidate::of(page, rows, is_certain));
        });

        let mut stats = SearchStats::default();
        let first = candidates.iter().take(lookahead::INDEX_CANDIDATES);
        first.for_each(|candidate| source.prefetch_candidate(candidate));
        for (index, candidate) in candidates.iter().enumerate() {
            if let Some(coming) = candidates.get(index + lookahead::INDEX_CANDIDATES) {
                source.prefetch_candidate(coming);
            }
            self.list_candidate(candidate, list, &mut stats);
        }
        stats
    }

    #[inline(always)]
    fn list_candidate(
        &self,
        candidate: &Candidate,
        list: &mut Vec<NodeId>,
        stats: &mut SearchStats,
    ) {
        let (
            Source {
                storage, kernels, ..
            },
            attributes,
        ) = (self.source, self.region.attributes());
        let (page, boxes) = (
            storage.page(candidate.page),
            &storage.world(candidate.page).boxes.0,
        );
        let within = self.extent.rows_in(storage, candidate.page);
        let wanted = (within & attributes.rows(page)) - attributes.exempt_rows(page);
        let (mut rows, undecided) = (candidate.accepted & wanted, candidate.undecided & wanted);
        if !undecided.is_empty() {
            stats.tested += undecided.len();
            rows |= self.region.touching(kernels, boxes, undecided);
        }
        let occluded = rows & attributes.occluded_rows(page);
        stats.occluded += occluded.len();
        push_rows(list, page.ids, rows - occluded);
    }

    /// Appends the nodes that the region takes wherever they are.
    #[inline]
    fn list_exempt(&self, list: &mut Vec<NodeId>) {
        self.source
            .exempt_rows(self.extent, self.region, &mut |PageRows { page, rows }| {
                let page = self.source.storage.page(page);
                push_rows(
                    list,
                    page.ids,
                    rows & page.has_box & self.region.attributes().rows(page),
                );
            });
    }
}
