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
//! and the index has the handles of the nodes that any ordinary filter accepts. The other nodes are looked up.

use std::mem;

use super::candidate::Candidate;
use super::index::{Found, Lead, Trees};
use super::scratch::SearchScratch;
use super::search::push_rows;
use super::{Extent, Region, SearchStats, Source};
use crate::NodeId;
use crate::base::lookahead;
use crate::base::threads::{Partition, TaskState};
use crate::storage::{PageRows, Storage};

/// The most nodes that are sorted by comparing each with all.
const FEW_NODES: usize = 32;

/// A node, and its [rank](crate::storage::Storage::rank).
#[derive(Clone, Copy, Debug)]
pub(super) struct Ranked {
    rank: u64,
    node: NodeId,
}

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

    /// Appends the nodes that the leads in `scratch` reach and that touch the region, in any order.
    pub(super) fn list_unordered(
        &self,
        scratch: &mut SearchScratch,
        list: &mut Vec<NodeId>,
    ) -> SearchStats {
        let SearchScratch { leads, states, .. } = scratch;
        let tasks = leads.len().div_ceil(self.task_leads());
        states.resize_with(tasks.max(states.len()), TaskState::default);
        let (items, states) = (&mut leads[..], &mut states[..tasks]);
        for (index, state) in states.iter_mut().enumerate() {
            state.start = index * self.task_leads();
        }
        self.source
            .threads
            .run(Partition { items, states }, &|task| {
                // See `Search::narrow_and_collect` for why a task takes its results out.
                let mut own = mem::take(&mut task.states[0].scratch);
                own.stats[0] = self.source.kernels.with_instructions(
                    #[inline(always)]
                    || {
                        self.list_leads::<false>(
                            task.items,
                            &mut own.found,
                            &mut own.candidates,
                            &mut own.lists[0],
                        )
                    },
                );
                task.states[0].scratch = own;
            });
        let mut stats = SearchStats::default();
        for TaskState { scratch: own, .. } in states {
            list.append(&mut own.lists[0]);
            stats.add(mem::take(&mut own.stats[0]));
        }
        self.list_exempt(list);
        stats
    }

    /// Fills an empty list with the same nodes in depth-first order, on this thread.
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
            ranked,
            ..
        } = scratch;
        let stats = self.source.kernels.with_instructions(
            #[inline(always)]
            || self.list_leads::<true>(leads, found, merged, list),
        );
        self.list_exempt(list);
        if list.len() > 1 {
            self.source.kernels.with_instructions(
                #[inline(always)]
                || sort_depth_first(self.source.storage, list, ranked),
            );
        }
        stats
    }

    /// Appends the nodes of some leads that touch the region, but for the exempt ones. `found` and
    /// `candidates` are scratch.
    #[inline(always)]
    fn list_leads<const WILL_SORT: bool>(
        &self,
        leads: &[Lead],
        found: &mut Found,
        candidates: &mut Vec<Candidate>,
        list: &mut Vec<NodeId>,
    ) -> SearchStats {
        let Self {
            source,
            trees,
            extent,
            region,
        } = *self;
        let tested = trees.follow_leads(source.kernels, region, leads, found);
        if WILL_SORT {
            let slots = found.doubtful.iter().chain(&found.certain);
            slots.for_each(|&slot| source.storage.prefetch_slot(slot));
        }
        let is_current = source
            .storage
            .history
            .index
            .as_ref()
            .is_some_and(|all| !all.is_behind);
        if is_current && extent.has_all_attached() && region.attributes().takes_ordinary() {
            trees.handles.take(&mut found.certain, list);
        }

        candidates.clear();
        source.locate_found(found, |PageRows { page, rows }, is_certain| {
            candidates.push(Candidate::of(page, rows, is_certain));
        });

        let mut stats = SearchStats {
            tested,
            ..SearchStats::default()
        };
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

/// Sorts live nodes. `ranked` is scratch.
#[inline(always)]
fn sort_depth_first(storage: &Storage, list: &mut [NodeId], ranked: &mut Vec<Ranked>) {
    let row = |node: &NodeId| storage.location(node.slot());
    list.iter()
        .for_each(|node| storage.directory.prefetch_place(row(node).page()));
    if list.len() > FEW_NODES {
        ranked.clear();
        ranked.extend(list.iter().map(|&node| Ranked {
            rank: storage.rank(row(&node)),
            node,
        }));
        ranked.sort_unstable_by_key(|node| node.rank);
        return list
            .iter_mut()
            .zip(&*ranked)
            .for_each(|(node, sorted)| *node = sorted.node);
    }
    // A node's place is the count of lesser ranks, which takes no branch.
    let (mut ranks, mut nodes) = ([i64::MAX; FEW_NODES], [list[0]; FEW_NODES]);
    for (index, node) in list.iter().enumerate() {
        (ranks[index], nodes[index]) = (storage.rank(row(node)).cast_signed(), *node);
    }
    for (rank, &node) in ranks.iter().zip(&nodes).take(list.len()) {
        list[ranks.iter().filter(|&other| other < rank).count()] = node;
    }
}
