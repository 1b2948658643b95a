//! The union of boxes.

use crate::lanes::Lanes;
use crate::{Bounds, BoxBlock, RowMask};

#[inline(always)]
pub(crate) fn union<L: Lanes>(boxes: &[BoxBlock], rows: RowMask) -> Bounds {
    let (high, low) = (L::splat(f32::INFINITY), L::splat(f32::NEG_INFINITY));
    let (mut min, mut max) = ([high; 3], [low; 3]);
    for block in rows.blocks() {
        let (boxes, wanted) = (&boxes[block], L::from_bits(rows.lanes(block)));
        for axis in 0..3 {
            min[axis] = min[axis].lesser(wanted.select(L::load(&boxes.min[axis]), high));
            max[axis] = max[axis].greater(wanted.select(L::load(&boxes.max[axis]), low));
        }
    }
    Bounds {
        min: L::least(min),
        max: L::greatest(max),
    }
}
