//! How large boxes look.

use crate::lanes::{Lanes, load_axes};
use crate::{BoxBlock, Plane, RowMask};

/// A box passes if its diagonal times `reach` is at least the depth of its nearest corner. A box
/// that holds one that passes does too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeTest {
    /// Gives a point's depth. With a zero normal, as in an orthographic view, all have one.
    pub depth: Plane,
    /// The greatest depth at which a diagonal of one passes.
    pub reach: f32,
}

#[inline(always)]
pub(crate) fn large_enough<L: Lanes>(
    test: &SizeTest,
    boxes: &[BoxBlock],
    rows: RowMask,
) -> RowMask {
    let mut small = RowMask::NONE;
    for block in rows.blocks() {
        let min = load_axes::<L>(&boxes[block].min);
        let max = load_axes::<L>(&boxes[block].max);
        let (mut depth, mut squared) = (L::splat(test.depth[3]), L::splat(0.0));
        for axis in 0..3 {
            let normal = L::splat(test.depth[axis]);
            depth = depth + (normal * min[axis]).lesser(normal * max[axis]);
            let side = (max[axis] - min[axis]) * L::splat(test.reach);
            squared = squared + side * side;
        }
        let is_small = squared.less(depth * depth) & L::splat(0.0).less(depth);
        small |= RowMask::from_lanes(block, is_small.to_bits());
    }
    rows - small
}
