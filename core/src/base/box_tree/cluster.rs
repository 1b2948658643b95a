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
//! - **One pass cuts many slabs,** as many as would be cut along that axis in the end if the centres were spread
//!   evenly. The pass sorts the items into bins, and compares only those in the bins that a cut goes through. If
//!   the bins show that the spread is uneven, it cuts just a few.
//! - **Long boxes are split from short ones,** once they are much longer than a slab is wide. One floor slab
//!   among bolts would otherwise make every group as large as a slab. Strays, which lie far from all the
//!   rest, go with the long ones.

use std::ops::Range;

use pleach_simd::Bounds;

use super::bins::Bins;
use super::{Item, girth};
use crate::base::threads::{Partition, TaskState, Threads};

/// How many items decide on a split.
const SAMPLE: usize = 24;
/// The cost of clustering one item, in rows of an update.
const ITEM_COST: usize = 2;
/// An item is a stray if it lies this many times their [`girth`] beyond a sample's centres.
const STRAY_GIRTHS: f32 = 64.0;
/// The most slabs of a pass, and the most if the items are spread unevenly.
const MAX_SLABS: usize = 128;
const MAX_UNEVEN_SLABS: usize = 4;

/// A range of items that has been split: part `n` starts at the group `n * groups / count`.
#[derive(Clone, Copy, Debug)]
struct Parts {
    count: usize,
    groups: usize,
}

impl Parts {
    /// Where each part but the first starts, in order.
    fn cuts(self, group: usize) -> impl DoubleEndedIterator<Item = usize> {
        (1..self.count).map(move |part| part * self.groups / self.count * group)
    }
}

/// One task's part in a round of splits.
#[derive(Debug, Default)]
pub(super) struct Round {
    last_split: Split,
    /// How the task has split its items.
    parts: Option<Parts>,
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
    while states.len() < tasks {
        threads.run(Partition { items, states }, &|task| {
            let round = &mut task.states[0].scratch;
            round.parts = split(&mut round.last_split, task.items, group);
        });
        let ranges = states.len();
        for index in (0..ranges).rev() {
            let TaskState {
                start,
                scratch: Round { last_split, parts },
            } = states[index];
            let later = parts.into_iter().flat_map(|parts| parts.cuts(group));
            for cut in later.rev() {
                let (start, scratch) = (
                    start + cut,
                    Round {
                        last_split,
                        parts: None,
                    },
                );
                states.insert(index + 1, TaskState { start, scratch });
            }
        }
        if states.len() == ranges {
            return;
        }
    }
    threads.run(Partition { items, states }, &|task| {
        cluster_after(task.states[0].scratch.last_split, task.items, group);
    });
}

/// At least every second split makes even parts, so this recurses at most twice the logarithm of the count.
fn cluster_after(mut last_split: Split, items: &mut [Item], group: usize) {
    if let Some(parts) = split(&mut last_split, items, group) {
        let mut start = 0;
        for end in parts.cuts(group).chain([items.len()]) {
            cluster_after(last_split, &mut items[start..end], group);
            start = end;
        }
    }
}

/// Splits items that make more than one group.
fn split(last_split: &mut Split, items: &mut [Item], group: usize) -> Option<Parts> {
    if items.len() <= group {
        return None;
    }
    let sample = items.iter().step_by(items.len().div_ceil(SAMPLE));
    let (axis, centres) = choose_axis(sample);
    let spread = side(centres, axis) as f32;
    let groups = items.len().div_ceil(group);
    let slabs = slab_count(centres, axis, groups);
    if *last_split == Split::ByPlace {
        let long = move_long_first(items, axis, spread / slabs as f32, centres);
        // If nearly all are long, as in a heap of overlapping boxes, their places tell more. A few short ones
        // fill up the last group of long ones.
        if 4 * long >= group && 4 * long.next_multiple_of(group) <= 3 * items.len() {
            *last_split = Split::ByLength;
            let groups = 2 * long.div_ceil(group);
            return Some(Parts { count: 2, groups });
        }
    }
    *last_split = Split::ByPlace;

    let key = |item: &Item| centre(item, axis);
    // A sample leaves out a little at either end.
    let margin = spread / SAMPLE as f32;
    let bins = Bins::sort(
        items,
        centres.min[axis] - margin..centres.max[axis] + margin,
        key,
    );
    let count = if bins.are_even() {
        slabs
    } else {
        slabs.min(MAX_UNEVEN_SLABS)
    };
    let parts = Parts { count, groups };
    let mut done = 0;
    for cut in parts.cuts(group) {
        let Range { start, end } = bins.around(cut);
        let start = start.max(done);
        // In a bin that is much smaller than a group, any order is good enough.
        if start < cut && 3 * (end - start) > group {
            select(&mut items[start..end], cut - start, key);
        }
        done = cut;
    }
    Some(parts)
}

/// Into how many slabs to cut a box along an axis, on the way to `groups` cells that are about cubes.
fn slab_count(centres: Bounds, axis: usize, groups: usize) -> usize {
    if groups <= 2 {
        return 2;
    }
    let mut sides = [0, 1, 2].map(|axis| side(centres, axis));
    sides.sort_unstable_by(f64::total_cmp);
    let ([short, middle, long], cells) = (sides, groups as f64);
    // A side that is shorter than a cell is never cut, which makes the cells larger along the others.
    let cell = (long / cells)
        .max((long * middle / cells).sqrt())
        .max(libm::cbrt(long * middle * short / cells));
    let wanted = (side(centres, axis) / cell + 0.5) as usize;
    // Slabs of one group or two would each need a pass of their own.
    let wanted = if 3 * wanted > 2 * groups {
        groups
    } else {
        wanted
    };
    let count = if wanted > MAX_SLABS {
        wanted.isqrt()
    } else {
        wanted
    };
    count.clamp(2, MAX_SLABS.min(groups))
}

/// Puts first the items that are over twice as long as `width` along an axis, or far from a sample's `centres`.
/// Returns their count.
fn move_long_first(items: &mut [Item], axis: usize, width: f32, centres: Bounds) -> usize {
    let reach = STRAY_GIRTHS * girth(centres);
    let (least, most) = (
        centres.min.map(|n| n - reach),
        centres.max.map(|n| n + reach),
    );
    let mut count = 0;
    for index in 0..items.len() {
        let item @ Item { bounds, .. } = &items[index];
        let is_far =
            |axis: usize| (bounds.max[axis] < least[axis]) | (bounds.min[axis] > most[axis]);
        if (half_length(item, axis) > width) | is_far(0) | is_far(1) | is_far(2) {
            items.swap(count, index);
            count += 1;
        }
    }
    count
}

/// The best axis for a split, and the box of the centres.
fn choose_axis<'a>(sample: impl Iterator<Item = &'a Item>) -> (usize, Bounds) {
    let (mut centres, mut union) = (Bounds::EMPTY, Bounds::EMPTY);
    for item @ &Item { bounds, .. } in sample {
        let centre = [0, 1, 2].map(|axis| centre(item, axis));
        let (min, max) = (centre, centre);
        (centres, union) = (centres.union(Bounds { min, max }), union.union(bounds));
    }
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
    (best, centres)
}

/// It is an f64, since products of sides overflow an f32.
fn side(bounds: Bounds, axis: usize) -> f64 {
    f64::from(bounds.max[axis]) - f64::from(bounds.min[axis])
}

#[inline(always)]
fn centre(item: &Item, axis: usize) -> f32 {
    item.bounds.min[axis] * 0.5 + item.bounds.max[axis] * 0.5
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
