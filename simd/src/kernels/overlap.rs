//! Boxes against a box.

use crate::lanes::{Lanes, load_axes};
use crate::{Bounds, BoxBlock, RowMask, Verdict};

#[inline(always)]
pub(crate) fn classify_box<L: Lanes>(
    region: &Bounds,
    boxes: &[BoxBlock],
    rows: RowMask,
) -> Verdict {
    let mut verdict = Verdict::default();
    for block in rows.blocks() {
        let min = load_axes::<L>(&boxes[block].min);
        let max = load_axes::<L>(&boxes[block].max);
        let mut touching = L::from_bits(rows.lanes(block));
        let mut inside = touching;
        for axis in 0..3 {
            let (low, high) = (L::splat(region.min[axis]), L::splat(region.max[axis]));
            touching = touching & low.at_most(max[axis]) & min[axis].at_most(high);
            inside = inside & low.at_most(min[axis]) & max[axis].at_most(high);
        }
        verdict.touching |= RowMask::from_lanes(block, touching.to_bits());
        verdict.inside |= RowMask::from_lanes(block, inside.to_bits());
    }
    verdict
}
