//! Many boxes against many, for finding all the pairs that touch.
//!
//! Each box has a *key*, and a pair counts only if the key of its first box is the lesser. So a set that is
//! tested against itself gives each pair once, and pairs no box with itself.

use super::regions::classify_box;
use crate::lanes::{Lanes, load_axes};
use crate::{Bounds, BoxBlock, LANES, RowMask};

const BATCH_BLOCKS: usize = 4;
/// How many boxes a [`BoxBatch`] holds.
pub const BATCH_ROWS: usize = BATCH_BLOCKS * LANES;

/// Up to [`BATCH_ROWS`] boxes, each with a key.
#[derive(Clone, Debug)]
pub struct BoxBatch {
    /// A row that is not in use is empty, and so touches no finite box.
    boxes: [BoxBlock; BATCH_BLOCKS],
    keys: [f32; BATCH_ROWS],
    union: Bounds,
    len: usize,
}

impl BoxBatch {
    /// No boxes.
    pub const EMPTY: Self = Self {
        boxes: [BoxBlock::EMPTY; BATCH_BLOCKS],
        keys: [0.0; BATCH_ROWS],
        union: Bounds::EMPTY,
        len: 0,
    };

    /// Adds a box. Panics if the batch is full.
    #[inline]
    pub fn push(&mut self, bounds: Bounds, key: f32) {
        self.boxes[self.len / LANES].set(self.len % LANES, bounds);
        self.keys[self.len] = key;
        self.union = self.union.union(bounds);
        self.len += 1;
    }

    /// The box of one row.
    #[inline]
    pub fn get(&self, row: usize) -> Bounds {
        self.boxes[row / LANES].get(row % LANES)
    }

    /// The least box that holds them all.
    #[inline]
    pub fn union(&self) -> Bounds {
        self.union
    }

    /// Its boxes and keys.
    #[inline]
    pub fn as_keyed(&self) -> KeyedBoxes<'_> {
        KeyedBoxes {
            boxes: &self.boxes,
            keys: &self.keys,
            rows: RowMask::before(self.len),
        }
    }
}

/// Finite boxes, each with a key.
#[derive(Clone, Copy, Debug)]
pub struct KeyedBoxes<'a> {
    /// The boxes.
    pub boxes: &'a [BoxBlock],
    /// By row, the keys.
    pub keys: &'a [f32; BATCH_ROWS],
    /// The rows that are in use.
    pub rows: RowMask,
}

#[inline(always)]
pub(crate) fn match_batch<L: Lanes>(
    batch: &BoxBatch,
    others: KeyedBoxes<'_>,
    matches: &mut [RowMask; BATCH_ROWS],
) -> RowMask {
    let mut matched = RowMask::NONE;
    for row in classify_box::<L>(&batch.union, others.boxes, others.rows).touching {
        let other = others.boxes[row / LANES].get(row % LANES);
        let (key, mut found) = (L::splat(others.keys[row]), RowMask::NONE);
        for block in 0..BATCH_BLOCKS {
            let min = load_axes::<L>(&batch.boxes[block].min);
            let max = load_axes::<L>(&batch.boxes[block].max);
            let mut touching = L::load(&batch.keys.as_chunks().0[block]).less(key);
            for axis in 0..3 {
                let (low, high) = (L::splat(other.min[axis]), L::splat(other.max[axis]));
                touching = touching & low.at_most(max[axis]) & min[axis].at_most(high);
            }
            found |= RowMask::from_lanes(block, touching.to_bitmask());
        }
        matches[row] = found;
        matched.set(row, !found.is_empty());
    }
    matched
}
