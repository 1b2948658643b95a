//! Many boxes against many, for finding all the pairs that touch.
//!
//! Each box has a *key*, and a pair counts only if its keys are in a given order. So a set that is tested against
//! itself gives each pair once, and pairs no box with itself.

use super::regions::touch_block;
use crate::lanes::Lanes;
use crate::{Bounds, BoxBlock, LANES, RowMask};

const BATCH_BLOCKS: usize = 4;
/// How many boxes a [`BoxBatch`] holds.
pub const BATCH_ROWS: usize = BATCH_BLOCKS * LANES;

/// [`BATCH_ROWS`] boxes, each with a key.
#[derive(Clone, Debug)]
pub struct BoxBatch {
    /// The boxes.
    pub boxes: [BoxBlock; BATCH_BLOCKS],
    /// By row, the keys.
    pub keys: [f32; BATCH_ROWS],
}

impl BoxBatch {
    /// Empty boxes.
    pub const EMPTY: Self = Self {
        boxes: [BoxBlock::EMPTY; BATCH_BLOCKS],
        keys: [0.0; BATCH_ROWS],
    };

    /// The box of one row.
    #[inline]
    pub fn get(&self, row: usize) -> Bounds {
        self.boxes[row / LANES].get(row % LANES)
    }

    /// Replaces the box of one row.
    #[inline]
    pub fn set(&mut self, row: usize, bounds: Bounds) {
        self.boxes[row / LANES].set(row % LANES, bounds);
    }
}

/// Which keys make a pair with a box's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partners {
    /// Those that are less.
    Lesser,
    /// Those that are greater.
    Greater,
}

#[inline(always)]
pub(crate) fn touch_batch<L: Lanes>(region: &Bounds, batch: &BoxBatch) -> RowMask {
    let (all, mut found) = (L::from_bitmask(u8::MAX), RowMask::NONE);
    for (block, boxes) in batch.boxes.iter().enumerate() {
        found |= RowMask::from_lanes(block, touch_block(region, boxes, all));
    }
    found
}

#[inline(always)]
pub(crate) fn match_batch<L: Lanes>(
    batch: &BoxBatch,
    rows: RowMask,
    others: &BoxBatch,
    partners: Partners,
    matches: &mut [RowMask; BATCH_ROWS],
) -> RowMask {
    let sign = match partners {
        Partners::Lesser => L::splat(1.0),
        Partners::Greater => L::splat(-1.0),
    };
    let mut keys = [sign; BATCH_BLOCKS];
    for (signed, keys) in keys.iter_mut().zip(others.keys.as_chunks().0) {
        *signed = sign * L::load(keys);
    }
    let mut matched = RowMask::NONE;
    for row in rows {
        let row = row % BATCH_ROWS;
        let (own, key) = (batch.get(row), sign * L::splat(batch.keys[row]));
        let mut found = RowMask::NONE;
        for (block, boxes) in others.boxes.iter().enumerate() {
            found |= RowMask::from_lanes(block, touch_block(&own, boxes, keys[block].less(key)));
        }
        matches[row] = found;
        matched |= RowMask(u64::from(!found.is_empty()) << row);
    }
    matched
}
