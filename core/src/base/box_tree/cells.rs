//! Deals a large set of items out to *buckets*, each of which can be clustered alone and within a cache.
//!
//! The quantiles of a sample cut space into *cells* with about equally many items. An item goes to the bucket of the
//! cell that has its centre, unless it reaches far beyond that cell. Such long boxes and strays are too few in one
//! cell to fill a group, and would each swell one. So neighbouring cells share a bucket for them.

use std::array;

use pleach_simd::{Bounds, LANES};

use super::Item;
use super::cluster::{choose_axis, select};

pub(super) const MAX_CELLS: usize = 128;
/// How many cells share a bucket for the items that reach beyond them.
const NEIGHBOURS: usize = 16;
pub(super) const MAX_BUCKETS: usize = MAX_CELLS + MAX_CELLS / NEIGHBOURS;
/// The most items that are sorted at a time. They fit a processor's second cache.
pub(super) const MAX_CHUNK: usize = 8192;

/// How many items of the sample each cell gets.
const CELL_SAMPLE: usize = 32;
/// How many of those are ignored at each of its faces, in case they are long or strays.
const TRIMMED: usize = CELL_SAMPLE / 8;
/// By how many times its length an item may reach beyond the rest of that sample.
const REACH: f32 = 2.0;

/// Cuts a part of space into slabs.
#[derive(Clone, Copy)]
struct Split {
    axis: usize,
    /// The least [`key`] of each slab but the first. The rest are NaN.
    cuts: [f32; LANES],
}

/// The most levels of splits, and the most splits in one.
const MAX_LEVELS: usize = MAX_CELLS.ilog2().div_ceil(LANES.ilog2()) as usize;
const MAX_SPLITS: usize = MAX_CELLS / 4;

pub(super) struct Cells {
    /// A power of two.
    count: usize,
    /// Each has a split for each slab of the level before.
    levels: [[Split; MAX_SPLITS]; MAX_LEVELS],
    /// By cell, the box that its items lie in.
    reaches: [Bounds; MAX_CELLS],
}

/// For each level, into how many slabs it splits. They are as even as powers of two can be.
#[inline(always)]
fn slab_counts(cells: usize) -> impl Iterator<Item = usize> {
    let (bits, levels) = (cells.ilog2(), cells.ilog2().div_ceil(LANES.ilog2()));
    (0..levels)
        .rev()
        .map(move |level| 1 << ((bits + level) / levels))
}

/// Twice the centre. It may be infinite.
#[inline(always)]
fn key(item: &Item, axis: usize) -> f32 {
    item.bounds.min[axis] + item.bounds.max[axis]
}

impl Cells {
    /// `count` must be a power of two, and far less than there are items. `sample` is scratch space.
    pub(super) fn new(items: &[Item], count: usize, sample: &mut Vec<Item>) -> Self {
        let stride = items.len() / (count * CELL_SAMPLE);
        // Even steps might meet the same part of each copy of some object.
        let jitter = |n: usize| ((n as u32).wrapping_mul(0x9e37_79b9) >> 8) as usize % stride;
        sample.clear();
        sample.extend((0..count * CELL_SAMPLE).map(|n| items[n * stride + jitter(n)]));

        let (axis, cuts) = (0, [f32::NAN; LANES]);
        let (mut levels, mut size) = (
            [[Split { axis, cuts }; MAX_SPLITS]; MAX_LEVELS],
            sample.len(),
        );
        for (splits, slabs) in levels.iter_mut().zip(slab_counts(count)) {
            for (Split { axis, cuts }, part) in splits.iter_mut().zip(sample.chunks_mut(size)) {
                (*axis, _) = choose_axis(part.iter().step_by(size / CELL_SAMPLE));
                part.sort_unstable_by(|a, b| key(a, *axis).total_cmp(&key(b, *axis)));
                for (cut, slab) in cuts.iter_mut().zip(part.chunks(size / slabs).skip(1)) {
                    *cut = key(&slab[0], *axis);
                }
            }
            size /= slabs;
        }
        let mut reaches = [Bounds::EMPTY; MAX_CELLS];
        for (reach, part) in reaches.iter_mut().zip(sample.chunks(CELL_SAMPLE)) {
            *reach = reach_of(part);
        }
        Self {
            count,
            levels,
            reaches,
        }
    }

    /// The shared buckets come first, so that one which turns out large is started early.
    fn shared_buckets(&self) -> usize {
        self.count.div_ceil(NEIGHBOURS)
    }

    pub(super) fn bucket_count(&self) -> usize {
        self.shared_buckets() + self.count
    }

    /// Sorts up to [`MAX_CHUNK`] items by their buckets. Returns where the items of each end. `copy` is scratch
    /// space.
    #[inline(always)]
    pub(super) fn sort(&self, items: &mut [Item], copy: &mut Vec<Item>) -> [u16; MAX_BUCKETS] {
        copy.clear();
        copy.extend_from_slice(items);
        let buckets = &mut [0; MAX_CHUNK][..items.len()];
        self.find_buckets(copy, buckets);
        let (mut next, mut total) = ([0_u16; 256], 0);
        (buckets.iter()).for_each(|&bucket| next[usize::from(bucket)] += 1);
        for size in &mut next[..MAX_BUCKETS] {
            (*size, total) = (total, total + *size);
        }
        for (item, &bucket) in copy.iter().zip(&*buckets) {
            let place = next[usize::from(bucket)];
            next[usize::from(bucket)] = place + 1;
            items[usize::from(place)] = *item;
        }
        array::from_fn(|bucket| next[bucket])
    }

    #[inline(always)]
    fn find_buckets(&self, items: &[Item], buckets: &mut [u8]) {
        // Each level waits for the one before, so it takes as many items at a time as fit the first cache.
        for (items, buckets) in items.chunks(256).zip(buckets.chunks_mut(256)) {
            for (splits, slabs) in self.levels.iter().zip(slab_counts(self.count)) {
                for (part, item) in buckets.iter_mut().zip(items) {
                    let Split { axis, cuts } = &splits[usize::from(*part) % MAX_SPLITS];
                    let (key, mut passed) = (key(item, *axis), 0);
                    for &cut in cuts {
                        passed += u32::from(cut <= key);
                    }
                    *part = (u32::from(*part) * slabs as u32 + passed) as u8;
                }
            }
            for (bucket, Item { bounds, .. }) in buckets.iter_mut().zip(items) {
                let cell = usize::from(*bucket) % MAX_CELLS;
                let Bounds { min, max } = &self.reaches[cell];
                let fits = |i: usize| min[i] <= bounds.min[i] && bounds.max[i] <= max[i];
                *bucket = match fits(0) && fits(1) && fits(2) {
                    true => self.shared_buckets() + cell,
                    false => cell / NEIGHBOURS,
                } as u8;
            }
        }
    }
}

/// The box that the items of a cell have to lie in, given its sample. It may be infinite.
fn reach_of(sample: &[Item]) -> Bounds {
    let least = |face: &dyn Fn(&Bounds) -> f32| {
        let mut faces: [f32; CELL_SAMPLE] = array::from_fn(|n| face(&sample[n].bounds));
        *select(&mut faces, TRIMMED, |&face| face)
    };
    let min = [0, 1, 2].map(|axis| least(&|bounds| bounds.min[axis]));
    let max = [0, 1, 2].map(|axis| -least(&|bounds| -bounds.max[axis]));
    let length = (0..3).map(|axis| max[axis] - min[axis]).fold(0.0, f32::max);
    Bounds {
        min: min.map(|n| n - REACH * length),
        max: max.map(|n| n + REACH * length),
    }
}
