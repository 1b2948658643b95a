//! Writes the lists that a search returns.
//!
//! The plain way is for each task to push to a list of its own, and for the caller to join those. But that copies
//! every handle again, on one thread and out of other cores' caches. Here a list gets its length first, and each
//! task writes its own part of it in place.

use std::ops::Range;
use std::{array, mem};

use pleach_simd::{Column, LANES, RowMask, prefetch};

use super::scratch::TaskResults;
use crate::NodeId;
use crate::base::threads::{Partition, Work};

/// Gives a list a length, for its contents to be overwritten. A list that is left from the last frame has about
/// that length already, so little of it is written twice.
#[inline]
pub(super) fn set_length(list: &mut Vec<NodeId>, length: usize) {
    if length > list.capacity() {
        // With no room to spare, a slightly longer list in the next frame would allocate again.
        list.clear();
        list.reserve(length.next_power_of_two());
    }
    list.resize(length, NodeId::DEAD);
}

/// Tasks that write to `N` lists. They get consecutive parts of each, by their [`TaskResults::room`].
pub(super) struct Writers<'a, I, const N: usize> {
    pub(super) tasks: Partition<'a, I, TaskResults>,
    pub(super) lists: [&'a mut [NodeId]; N],
}

impl<I: Send, const N: usize> Work for Writers<'_, I, N> {
    fn tasks(&self) -> usize {
        self.tasks.tasks()
    }

    fn split_first(self) -> [Self; 2] {
        let ([first, later], mut lists) = (self.tasks.split_first(), self.lists);
        let room = &first.states[0].scratch.room;
        let parts = array::from_fn(|index| take_front(&mut lists[index], room[index]));
        [(first, parts), (later, lists)].map(|(tasks, lists)| Self { tasks, lists })
    }
}

/// Cuts the first `count` places off `rest`.
#[inline(always)]
pub(super) fn take_front<'a>(rest: &mut &'a mut [NodeId], count: usize) -> &'a mut [NodeId] {
    let front;
    (front, *rest) = mem::take(rest).split_at_mut(count);
    front
}

/// Shortens a list to the nodes in some `parts` of it, which must be in order. The last nodes move into the gaps
/// between the parts, and the others stay where they are.
pub(super) fn close_gaps(
    list: &mut Vec<NodeId>,
    parts: impl Iterator<Item = Range<usize>> + Clone,
) {
    let length = parts.clone().map(|part| part.len()).sum();
    let mut beyond = parts.clone().map(|part| part.start.max(length)..part.end);
    let (mut from, mut end) = (0..0, 0);
    for part in parts {
        let mut gap = mem::replace(&mut end, part.end)..part.start.min(length);
        while !gap.is_empty() {
            while from.is_empty() {
                from = beyond.next().expect("a node lies beyond for each gap");
            }
            let count = gap.len().min(from.len());
            list.copy_within(from.start..from.start + count, gap.start);
            from.start += count;
            gap.start += count;
        }
    }
    list.truncate(length);
}

/// Whether the runs of some rows are long enough to copy as slices.
#[inline(always)]
fn has_long_runs(rows: RowMask) -> bool {
    // The first run may be short. A page often holds just the end of an object, and this keeps the branch
    // predictable there.
    rows.len() + LANES > LANES * rows.run_starts().len() + 1
}

/// Appends the handles of some rows of a page to a list.
#[inline(always)]
pub(super) fn push_rows(list: &mut Vec<NodeId>, ids: &Column<NodeId>, rows: RowMask) {
    if has_long_runs(rows) {
        for run in rows.runs() {
            list.extend_from_slice(&ids[run]);
        }
    } else {
        list.extend(rows.counted().map(|row| ids[row]));
    }
}

/// Writes the handles of some rows of a page to the front of `rest`, and cuts that off.
#[inline(always)]
pub(super) fn write_rows(rest: &mut &mut [NodeId], ids: &Column<NodeId>, rows: RowMask) {
    if has_long_runs(rows) {
        for run in rows.runs() {
            take_front(rest, run.len()).copy_from_slice(&ids[run]);
        }
    } else {
        for (place, row) in take_front(rest, rows.len()).iter_mut().zip(rows.counted()) {
            *place = ids[row];
        }
    }
}

/// Prefetches the handles of some rows of a page.
#[inline(always)]
pub(super) fn prefetch_rows(ids: &Column<NodeId>, rows: RowMask) {
    // The end of a loop over just the blocks that hold a row would be hard to predict.
    for row in rows.block_samples() {
        prefetch(&ids[row]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{Key, Slot};

    #[test]
    fn closing_gaps_keeps_the_nodes_of_the_parts() {
        const ROOM: usize = 3;
        let node = |index: usize| NodeId(Key::new(Slot(index as u32), 1));
        // Every way to fill four parts, as the digits of a number.
        for filling in 0..(ROOM + 1).pow(4) {
            let filled = move |part| filling / (ROOM + 1).pow(part as u32) % (ROOM + 1);
            let parts = (0..4).map(|part| part * ROOM..part * ROOM + filled(part));
            let mut list: Vec<NodeId> = (0..4 * ROOM).map(node).collect();
            close_gaps(&mut list, parts.clone());
            list.sort_unstable();
            assert_eq!(list, Vec::from_iter(parts.flatten().map(node)));
        }
    }
}
