//! Boxes against a sphere.

use crate::lanes::{Lanes, load_axes};
use crate::{BoxBlock, RowMask, Verdict};

/// Stretches the squared radius, so that rounding loses no box that touches.
const SLACK: f32 = 1.0 + 4.0 * f32::EPSILON;

/// The power of two that brings a radius near one, so that its square stays within range.
#[inline(always)]
fn unit_scale(radius: f32) -> f32 {
    let exponent = (radius.to_bits() >> 23 & 0xff).min(253);
    f32::from_bits((254 - exponent) << 23)
}

#[inline(always)]
pub(crate) fn classify_sphere<L: Lanes>(
    center: [f32; 3],
    radius: f32,
    boxes: &[BoxBlock],
    rows: RowMask,
) -> Verdict {
    let scale = unit_scale(radius);
    let (radius, scale) = (radius * scale, L::splat(scale));
    let (zero, limit) = (L::splat(0.0), L::splat(radius * radius * SLACK));
    let mut verdict = Verdict::default();
    for block in rows.blocks() {
        let min = load_axes::<L>(&boxes[block].min);
        let max = load_axes::<L>(&boxes[block].max);
        let (mut nearest, mut farthest) = (zero, zero);
        for axis in 0..3 {
            let center = L::splat(center[axis]);
            let near = (min[axis] - center)
                .greater(center - max[axis])
                .greater(zero);
            let far = (center - min[axis]).greater(max[axis] - center);
            let (near, far) = (near * scale, far * scale);
            (nearest, farthest) = (nearest + near * near, farthest + far * far);
        }
        verdict.touching |= RowMask::from_lanes(block, nearest.at_most(limit).to_bits()) & rows;
        verdict.inside |= RowMask::from_lanes(block, farthest.at_most(limit).to_bits()) & rows;
    }
    verdict
}
