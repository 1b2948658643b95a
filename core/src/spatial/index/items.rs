//! Takes nodes' boxes from the storage to the settled tree. It is all cache misses: a node's handle, its box,
//! its entry and its leaf lie in four tables. So each step prefetches, and many moves are shared between threads.

use std::ops::Range;

use pleach_simd::{Bounds, LANES, prefetch};

use super::IndexParams;
use crate::base::box_tree::{DynamicTree, Entry, Item, Move};
use crate::base::lookahead;
use crate::base::memory::heap_bytes;
use crate::base::threads::{Partition, TaskState, first_states};
use crate::base::tuning::Tuning;
use crate::storage::{Location, PageRows, Storage};
use crate::types::Slot;

/// The cost of each of a move's two steps, in rows of an update.
const MOVE_COST: usize = 4;
/// How many tasks' worth of moves are made at a time, at most. It bounds their memory.
const BATCH_TASKS: usize = 8;

/// Moves settled nodes in place. It is all scratch space.
#[derive(Debug, Default)]
pub(super) struct Mover {
    moves: Vec<Move>,
    /// Each task that gathers moves has a range of the parts.
    gatherers: Vec<TaskState<Range<usize>>>,
    /// Each task that makes them lists the slots that have left their leaves.
    refused: Vec<TaskState<Vec<u32>>>,
    leavers: Vec<u32>,
}

impl Mover {
    /// Packs the new boxes of some settled rows. It takes out the nodes that have left their leaves, and tells
    /// `left` of each.
    pub(super) fn run(
        &mut self,
        storage: &Storage,
        parts: &[PageRows],
        tree: &mut DynamicTree,
        params: IndexParams<'_>,
        mut left: impl FnMut(Slot),
    ) {
        let mut next = 0;
        while next < parts.len() {
            let count;
            (next, count) = self.plan_batch(parts, next, params.tuning);
            self.gather(storage, parts, tree, count, params);
            let tasks = params
                .threads
                .task_count(MOVE_COST * count / 2)
                .min(BATCH_TASKS);
            tree.try_moves(
                &self.moves[..count],
                first_states(&mut self.refused, tasks),
                params.workers(),
            );

            for TaskState { scratch: slots, .. } in &mut self.refused {
                self.leavers.append(slots);
            }
            // No later edit may depend on how many tasks there were.
            self.leavers.sort_unstable();
            for slot in self.leavers.drain(..) {
                tree.remove(slot);
                left(Slot(slot));
            }
        }
    }

    /// Shares the parts from `first` on between tasks. Returns where it has stopped, and how many rows it took.
    fn plan_batch(&mut self, parts: &[PageRows], first: usize, tuning: &Tuning) -> (usize, usize) {
        let (mut next, mut count) = (first, 0);
        self.gatherers.clear();
        while next < parts.len() && self.gatherers.len() < BATCH_TASKS {
            let (start, first) = (count, next);
            while next < parts.len() && MOVE_COST * (count - start) < tuning.task_rows {
                (next, count) = (next + 1, count + parts[next].rows.len());
            }
            self.gatherers.push(TaskState {
                start,
                scratch: first..next,
            });
        }
        (next, count)
    }

    fn gather(
        &mut self,
        storage: &Storage,
        parts: &[PageRows],
        tree: &DynamicTree,
        count: usize,
        params: IndexParams<'_>,
    ) {
        if self.moves.len() < count {
            let (item, entry) = (
                Item {
                    bounds: Bounds::EMPTY,
                    id: 0,
                },
                Entry::default(),
            );
            self.moves
                .reserve_exact(count + count / 4 - self.moves.len());
            self.moves
                .resize(self.moves.capacity(), Move { item, entry });
        }
        let (items, states) = (&mut self.moves[..count], &mut self.gatherers[..]);
        params.threads.run(
            Partition { items, states },
            &|Partition {
                  items: moves,
                  states,
              }| {
                params.kernels.with_instructions(
                    #[inline(always)]
                    || {
                        let mut free = moves.iter_mut();
                        for_each_item(storage, &parts[states[0].scratch.clone()], |item| {
                            tree.prefetch_entry(item.id);
                            free.next().expect("there is a move for each row").item = item;
                        });
                        moves
                            .iter_mut()
                            .for_each(|change| change.entry = tree.entry(change.item.id));
                    },
                );
            },
        );
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let refused = self.refused.iter().map(|state| heap_bytes(&state.scratch));
        heap_bytes(&self.moves)
            + heap_bytes(&self.gatherers)
            + heap_bytes(&self.refused)
            + heap_bytes(&self.leavers)
            + refused.sum::<usize>()
    }
}

/// Visits the slot and the box of each of some rows that have boxes.
#[inline(always)]
fn for_each_item(storage: &Storage, parts: &[PageRows], mut visit: impl FnMut(Item)) {
    // A page trails its prefetch, so the first turns only fill the pipeline.
    for turn in 0..parts.len() + lookahead::INDEX_PAGES {
        if let Some(&PageRows { page, rows }) = parts.get(turn) {
            let (ids, boxes) = (storage.page(page).ids, storage.world(page).boxes);
            for block in rows.blocks() {
                prefetch(&ids[block * LANES]);
                prefetch(&boxes.0[block]);
            }
        }
        if let Some(&PageRows { page, rows }) = parts.get(turn.wrapping_sub(lookahead::INDEX_PAGES))
        {
            let (ids, boxes) = (storage.page(page).ids, storage.world(page).boxes);
            for row in rows {
                visit(Item {
                    bounds: boxes.get(row),
                    id: ids[row].slot().0,
                });
            }
        }
    }
}

pub(super) fn push_items(storage: &Storage, parts: &[PageRows], items: &mut Vec<Item>) {
    for_each_item(storage, parts, |item| items.push(item));
}

/// The items of many rows. The threads share the work, which includes the first write to each page of their memory.
pub(super) fn collect_items(
    storage: &Storage,
    parts: &[PageRows],
    params: IndexParams<'_>,
) -> Vec<Item> {
    let tasks = params.threads.task_count(storage.len());
    let (mut states, mut count) = (Vec::new(), 0);
    for parts in parts.chunks(parts.len().div_ceil(tasks).max(1)) {
        states.push(TaskState {
            start: count,
            scratch: parts,
        });
        count += count_rows(parts);
    }
    let mut all = bytemuck::zeroed_vec(count);
    let (items, states) = (&mut all[..], &mut states[..]);
    params.threads.run(Partition { items, states }, &|task| {
        let mut free = task.items.iter_mut();
        for_each_item(storage, task.states[0].scratch, |item| {
            *free.next().expect("there is an item for each row") = item;
        });
    });
    all
}

#[inline(always)]
pub(super) fn count_rows(parts: &[PageRows]) -> usize {
    parts.iter().map(|part| part.rows.len()).sum()
}

/// Fills in the boxes of settled nodes. Each pass starts all the cache misses that the next waits for.
pub(super) fn read_boxes(storage: &Storage, items: &mut [Item]) {
    let row = |item: &Item| -> Location { storage.location(Slot(item.id)) };
    items
        .iter()
        .for_each(|item| storage.prefetch_slot(Slot(item.id)));
    for at in items.iter().map(row) {
        prefetch(&storage.world(at.page()).boxes.0[at.row() / LANES]);
    }
    for item in items {
        let at = row(item);
        item.bounds = storage.world(at.page()).boxes.get(at.row());
    }
}
