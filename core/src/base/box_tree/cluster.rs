//! Puts boxes in an order in which each group of consecutive ones is compact.
//!
//! The plain algorithm is:
//!
//! ```text
//! cluster(items):
//!     if they make one group:  return
//!     split them at the median of their centres, along the axis on which those spread the most
//!     cluster each half
//! ```
//!
//! - **Splits fall between groups,** so every group but the last is full.
//! - **A sample chooses the axis.** It is the one on which a split takes the most off the halves' surfaces.
//! - **Long boxes are split from short ones,** once they are longer than the centres spread. One floor slab
//!   among bolts would otherwise make every group as large as a slab.

use pleach_simd::Bounds;

use super::Item;
use crate::base::threads::{Partition, TaskState, Threads};

/// How many items decide on a split.
const SAMPLE: usize = 24;
/// The cost of clustering one item, in rows of an update.
const ITEM_COST: usize = 4;

/// One task's part in a round of splits.
#[derive(Debug, Default)]
pub(super) struct Round {
    last_split: Split,
    /// Where the task has split its items, counted from its first.
    middle: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Split {
    #[default]
    ByPlace,
    ByLength,
}

/// Clusters `items` into groups of `group`, on this thread.
pub(super) fn cluster(items: &mut [Item], group: usize) {
    cluster_after(Split::ByPlace, items, group);
}

/// As [`cluster`], with the same result, on several threads if there are many items.
pub(super) fn cluster_in_parallel(
    items: &mut [Item],
    group: usize,
    threads: &Threads,
    states: &mut Vec<TaskState<Round>>,
) {
    let tasks = threads.task_count(ITEM_COST * items.len());
    states.clear();
    states.push(TaskState::default());
    // Each round splits every range once, until there is a range for each task.
    for _ in 0..tasks.max(1).ilog2() {
        threads.run(Partition { items, states }, &|task| {
            let round = &mut task.states[0].scratch;
            round.middle = split(&mut round.last_split, task.items, group);
        });
        for index in (0..states.len()).rev() {
            let TaskState { start, scratch } = &states[index];
            if let Some(middle) = scratch.middle {
                let (start, scratch) = (start + middle, Round { ..*scratch });
                states.insert(index + 1, TaskState { start, scratch });
            }
        }
    }
    threads.run(Partition { items, states }, &|task| {
        cluster_after(task.states[0].scratch.last_split, task.items, group);
    });
}

/// At least every second split is a median, so this recurses at most twice the logarithm of the count.
fn cluster_after(mut last_split: Split, items: &mut [Item], group: usize) {
    if let Some(middle) = split(&mut last_split, items, group) {
        let (front, back) = items.split_at_mut(middle);
        cluster_after(last_split, front, group);
        cluster_after(last_split, back, group);
    }
}

/// Splits items that make more than one group, and returns where.
fn split(last_split: &mut Split, items: &mut [Item], group: usize) -> Option<usize> {
    if items.len() <= group {
        return None;
    }
    let sample = items.iter().step_by(items.len().div_ceil(SAMPLE));
    let (axis, spread) = choose_axis(sample.clone());
    let is_long = |item: &&Item| half_length(item, axis) > spread * 0.5;
    if *last_split == Split::ByPlace && sample.clone().any(|item| is_long(&item)) {
        let long = items.iter().filter(is_long).count();
        let middle = (long + group / 2) / group * group;
        // If nearly all are long, as in a heap of overlapping boxes, their places tell more.
        if middle > 0 && middle <= items.len() * 3 / 4 {
            select(items, middle, |item| -half_length(item, axis));
            *last_split = Split::ByLength;
            return Some(middle);
        }
    }
    let middle = items.len().div_ceil(group) / 2 * group;
    select(items, middle, |item| {
        item.bounds.min[axis] + item.bounds.max[axis]
    });
    *last_split = Split::ByPlace;
    Some(middle)
}

/// The best axis for a split, and how far the centres spread along it.
fn choose_axis<'a>(sample: impl Iterator<Item = &'a Item>) -> (usize, f32) {
    let (mut centres, mut union) = (Bounds::EMPTY, Bounds::EMPTY);
    for &Item { bounds, .. } in sample {
        let centre = [0, 1, 2].map(|axis| bounds.min[axis] * 0.5 + bounds.max[axis] * 0.5);
        let (min, max) = (centre, centre);
        (centres, union) = (centres.union(Bounds { min, max }), union.union(bounds));
    }
    // Products of two sides overflow an f32.
    let side =
        |bounds: Bounds, axis: usize| f64::from(bounds.max[axis]) - f64::from(bounds.min[axis]);
    let gains = [0, 1, 2].map(|axis| {
        let across = side(union, (axis + 1) % 3) + side(union, (axis + 2) % 3);
        // The least term lets points on a line be split along it.
        side(centres, axis) * (across + 1e-9 * side(union, axis))
    });
    let best = (1..3).fold(0, |best, axis| {
        if gains[axis] > gains[best] {
            axis
        } else {
            best
        }
    });
    (best, side(centres, best) as f32)
}

#[inline(always)]
fn half_length(item: &Item, axis: usize) -> f32 {
    item.bounds.max[axis] * 0.5 - item.bounds.min[axis] * 0.5
}

/// Puts the `count` items with the least keys first. No key may be a NaN.
#[inline(always)]
fn select(items: &mut [Item], count: usize, key: impl Fn(&Item) -> f32) {
    use std::cmp::Ordering::{Equal, Greater, Less};
    items.select_nth_unstable_by(count, |a, b| match (key(a), key(b)) {
        (a, b) if a < b => Less,
        (a, b) if a > b => Greater,
        _ => Equal,
    });
}
