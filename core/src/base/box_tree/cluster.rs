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
//! - **It sorts indexes,** which are a seventh of the size of the items.
//! - **A sample chooses the axis.** It is the one on which a split takes the most off the halves' surfaces.
//! - **One pass cuts many slabs,** as many as would be cut along that axis in the end if the centres were spread
//!   evenly. The pass sorts the items into bins, and compares only those in the bins that a cut goes through. If
//!   the bins show that the spread is uneven, it cuts just a few.
//! - **Long boxes are split from short ones,** once they are much longer than a slab is wide. One floor slab
//!   among bolts would otherwise make every group as large as a slab. Strays, which lie far from all the
//!   rest along the axis, go with the long ones.

use std::mem;
use std::ops::Range;

use pleach_simd::Bounds;
use ultraviolet::f32x4;

use super::bins::{BLOCK, Bins};
use super::{Item, girth};
use crate::base::memory::{heap_bytes, reserve_compact};

/// How many items decide on a split.
const SAMPLE: usize = 24;
/// An item is a stray if it lies this many times their [`girth`] from a sample's centres.
const STRAY_GIRTHS: f32 = 64.0;
/// The most slabs of a pass, and the most if the items are spread unevenly.
pub(super) const MAX_SLABS: usize = 128;
const MAX_UNEVEN_SLABS: usize = 4;

/// A range of items that has been split: part `n` starts at the group `n * groups / count`.
#[derive(Clone, Copy, Debug)]
struct Parts {
    count: usize,
    groups: usize,
}

impl Parts {
    /// Where each part but the first starts, in order.
    fn cuts(self, group: usize) -> impl Iterator<Item = usize> {
        (1..self.count).map(move |part| part * self.groups / self.count * group)
    }

    /// Where each part of `items` items ends.
    fn ends(self, group: usize, items: usize) -> impl Iterator<Item = usize> {
        self.cuts(group).chain([items])
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Split {
    ByPlace,
    ByLength,
}

/// Scratch space for clustering on one thread.
#[derive(Debug, Default)]
pub(super) struct Clusterer {
    /// Indexes of items.
    order: Vec<u32>,
    bins: Bins,
}

impl Clusterer {
    /// Clusters `items` in place, into groups of `group`.
    pub(super) fn cluster(&mut self, items: &mut [Item], group: usize) {
        if items.len() <= group {
            return;
        }
        self.start(items.len()).extend(0..items.len() as u32);
        self.order(items, group);
        // This follows each cycle of the order, and marks a place as done by making it name itself.
        for start in 0..items.len() {
            let (first, mut to) = (items[start], start);
            loop {
                let from = mem::replace(&mut self.order[to], to as u32) as usize;
                if from == start {
                    items[to] = first;
                    break;
                }
                (items[to], to) = (items[from], from);
            }
        }
    }

    /// Makes just the first split of a clustering. Returns the indexes of the items, and where each part of them ends.
    pub(super) fn split(
        &mut self,
        items: &[Item],
        group: usize,
    ) -> (&[u32], impl Iterator<Item = usize> + use<>) {
        self.start(items.len()).extend(0..items.len() as u32);
        let (bins, mut parts) = (
            &mut self.bins,
            Parts {
                count: 1,
                groups: 1,
            },
        );
        if items.len() > group {
            (_, parts) = Splitter { items, group, bins }.split(Split::ByPlace, &mut self.order);
        }
        (&self.order, parts.ends(group, items.len()))
    }

    /// Returns an empty list, for the indexes of up to `count` items that are to be [ordered](Self::order).
    pub(super) fn start(&mut self, count: usize) -> &mut Vec<u32> {
        self.order.clear();
        reserve_compact(&mut self.order, count);
        &mut self.order
    }

    /// Clusters the indexes that have been [listed](Self::start), into groups of `group`.
    pub(super) fn order(&mut self, items: &[Item], group: usize) -> &[u32] {
        let bins = &mut self.bins;
        Splitter { items, group, bins }.cluster(Split::ByPlace, &mut self.order);
        &self.order
    }

    /// For how many items it has room.
    pub(super) fn capacity(&self) -> usize {
        self.order.capacity()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.order) + self.bins.heap_bytes()
    }
}

struct Splitter<'a> {
    items: &'a [Item],
    group: usize,
    bins: &'a mut Bins,
}

impl Splitter<'_> {
    /// At least every second split makes even parts, so this recurses at most twice the logarithm of the count.
    fn cluster(&mut self, last_split: Split, order: &mut [u32]) {
        if order.len() <= self.group {
            return;
        }
        let ((split, parts), mut start) = (self.split(last_split, order), 0);
        for end in parts.ends(self.group, order.len()) {
            self.cluster(split, &mut order[start..end]);
            start = end;
        }
    }

    /// Splits items that make more than one group.
    fn split(&mut self, last_split: Split, order: &mut [u32]) -> (Split, Parts) {
        let (items, group) = (self.items, self.group);
        let item = |&index: &u32| &items[index as usize];
        let sample = order.iter().step_by(order.len().div_ceil(SAMPLE));
        let (axis, centres) = choose_axis(sample.map(item));
        let groups = order.len().div_ceil(group);
        let slabs = slab_count(centres, axis, groups);

        let (least, most) = (centres.min[axis], centres.max[axis]);
        let spread = side(centres, axis) as f32;
        let (width, reach) = (spread / slabs as f32, STRAY_GIRTHS * girth(centres));
        let is_long = |min: f32, max: f32| {
            let (min, max) = (min * 0.5, max * 0.5);
            (max - min > width) | ((min + max - least).abs() > reach)
        };
        // A sample leaves out a little at either end.
        let (margin, mut long) = (spread / SAMPLE as f32, 0);
        (self.bins).assign(order, least - margin..most + margin, |indexes| {
            // Only the gathering is done one by one. What it leaves unfilled is not long.
            let (mut mins, mut maxes) = ([least; BLOCK], [least; BLOCK]);
            for ((min, max), index) in mins.iter_mut().zip(&mut maxes).zip(indexes) {
                (*min, *max) = (item(index).bounds.min[axis], item(index).bounds.max[axis]);
            }
            let mut keys = [0.0; BLOCK];
            for n in 0..BLOCK {
                long += u32::from(is_long(mins[n], maxes[n]));
                keys[n] = mins[n] * 0.5 + maxes[n] * 0.5;
            }
            keys
        });
        let long = long as usize;
        // If nearly all are long, as in a heap of overlapping boxes, their places tell more. A few short ones
        // fill up the last group of long ones.
        if last_split == Split::ByPlace
            && 4 * long >= group
            && 4 * long.next_multiple_of(group) <= 3 * order.len()
        {
            move_first(order, |index| {
                let Bounds { min, max } = &item(index).bounds;
                is_long(min[axis], max[axis])
            });
            let groups = 2 * long.div_ceil(group);
            return (Split::ByLength, Parts { count: 2, groups });
        }

        let count = match self.bins.sort(order) {
            true => slabs,
            false => slabs.min(MAX_UNEVEN_SLABS),
        };
        let (parts, mut done) = (Parts { count, groups }, 0);
        for cut in parts.cuts(group) {
            let Range { start, end } = self.bins.around(cut);
            let start = start.max(done);
            // In a bin that is much smaller than a group or a slab, any order is good enough.
            if start < cut && 3 * (end - start) > group.max((cut - done) / 8) {
                let key = |index: &u32| centre(item(index), axis);
                select(&mut order[start..end], cut - start, key);
            }
            done = cut;
        }
        (Split::ByPlace, parts)
    }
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

/// Puts first the indexes that pass a test.
fn move_first(order: &mut [u32], test: impl Fn(&u32) -> bool) {
    let mut count = 0;
    for place in 0..order.len() {
        if test(&order[place]) {
            order.swap(count, place);
            count += 1;
        }
    }
}

/// The best axis for a split, and the box of the centres.
pub(super) fn choose_axis<'a>(sample: impl Iterator<Item = &'a Item>) -> (usize, Bounds) {
    let (high, low) = (f32x4::splat(f32::INFINITY), f32x4::splat(f32::NEG_INFINITY));
    let (mut centres, mut union) = ([high, low], [high, low]);
    for Item { bounds, .. } in sample {
        let widen = |[x, y, z]: [f32; 3]| f32x4::from([x, y, z, 0.0]);
        let (min, max) = (widen(bounds.min), widen(bounds.max));
        let centre = min * 0.5 + max * 0.5;
        centres = [centres[0].fast_min(centre), centres[1].fast_max(centre)];
        union = [union[0].fast_min(min), union[1].fast_max(max)];
    }
    let [centres, union] = [centres, union].map(|corners| {
        let [min, max] = corners.map(f32x4::to_array).map(|[x, y, z, _]| [x, y, z]);
        Bounds { min, max }
    });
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

/// Puts the `count` values with the least keys first, and returns the next. No key may be a NaN.
#[inline(always)]
pub(super) fn select<T>(values: &mut [T], count: usize, key: impl Fn(&T) -> f32) -> &T {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let (_, next, _) = values.select_nth_unstable_by(count, |a, b| match (key(a), key(b)) {
        (a, b) if a < b => Less,
        (a, b) if a > b => Greater,
        _ => Equal,
    });
    next
}
