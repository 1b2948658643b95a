//! Tests of boxes against a box, a sphere, a ray and a minimum size on screen.
//!
//! Each kernel tests eight boxes at a time, and skips the blocks that hold none of the wanted rows.
//! The test against planes is tuned further, and is in [`frustum`](super::frustum).

use crate::columns::block_of_mut;
use crate::lanes::{Lanes, load_axes};
use crate::{Bounds, BoxBlock, Column, Plane, RowMask};

/// Which boxes touch a region, and which lie inside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// The boxes that touch the region. Any box that contains one of them touches it too.
    pub touching: RowMask,
    /// The boxes wholly inside the region. Any box within one of them touches the region.
    pub inside: RowMask,
}

/// Those of `lanes` whose boxes touch `region`.
#[inline(always)]
pub(super) fn touch_block<L: Lanes>(region: &Bounds, boxes: &BoxBlock, mut lanes: L) -> u8 {
    let (min, max) = (load_axes::<L>(&boxes.min), load_axes::<L>(&boxes.max));
    for axis in 0..3 {
        let (low, high) = (L::splat(region.min[axis]), L::splat(region.max[axis]));
        lanes = lanes & low.at_most(max[axis]) & min[axis].at_most(high);
    }
    lanes.to_bitmask()
}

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
        let mut inside = L::from_bitmask(rows.lanes(block));
        verdict.touching |= RowMask::from_lanes(block, touch_block(region, &boxes[block], inside));
        for axis in 0..3 {
            let (low, high) = (L::splat(region.min[axis]), L::splat(region.max[axis]));
            inside = inside & low.at_most(min[axis]) & max[axis].at_most(high);
        }
        verdict.inside |= RowMask::from_lanes(block, inside.to_bitmask());
    }
    verdict
}

/// Stretches the squared radius, so that rounding loses no box that touches.
const RADIUS_SLACK: f32 = 1.0 + 4.0 * f32::EPSILON;

/// The power of two that scales `radius` to about 1, so that squaring it neither overflows nor
/// underflows.
#[inline(always)]
fn unit_scale(radius: f32) -> f32 {
    const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    const BIAS: u32 = 127;
    // `2 * BIAS - exponent` negates a biased exponent. The cap keeps the result a normal number.
    let exponent = (radius.to_bits() >> FRACTION_BITS & 0xff).min(2 * BIAS - 1);
    f32::from_bits((2 * BIAS - exponent) << FRACTION_BITS)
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
    let (zero, limit) = (L::splat(0.0), L::splat(radius * radius * RADIUS_SLACK));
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
        verdict.touching |= RowMask::from_lanes(block, nearest.at_most(limit).to_bitmask()) & rows;
        verdict.inside |= RowMask::from_lanes(block, farthest.at_most(limit).to_bitmask()) & rows;
    }
    verdict
}

/// A ray with a finite origin and a direction of length one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnitRay {
    /// Where the ray starts.
    pub origin: [f32; 3],
    /// The direction, of length one.
    pub direction: [f32; 3],
    /// The distance from which hits count. It must not be negative.
    pub near: f32,
    /// The distance up to which hits count. It must be finite.
    pub far: f32,
    /// How far each face of a box is moved out, as a fraction of the box's largest coordinate in
    /// magnitude. A box that contains another still does afterwards.
    pub box_slack: f32,
    /// How much further each face is moved out, as a distance. It must not be negative.
    pub box_margin: f32,
}

/// Stretches the distance at which a ray leaves a box, so that rounding loses no grazing hit.
const EXIT_SLACK: f32 = 1.0 + 4.0 * f32::EPSILON;

/// The slab test: the ray hits a box if the intervals that it spends between each axis's two faces
/// overlap.
#[inline(always)]
pub(crate) fn hit_by_ray<L: Lanes>(
    ray: &UnitRay,
    boxes: &[BoxBlock],
    rows: RowMask,
    distances: &mut Column<f32>,
) -> RowMask {
    // Few rays run along an axis, and the loop is shorter if it need not ask.
    if ray.direction.contains(&0.0) {
        slabs::<L, true>(ray, boxes, rows, distances)
    } else {
        slabs::<L, false>(ray, boxes, rows, distances)
    }
}

#[inline(always)]
fn slabs<L: Lanes, const MAY_BE_PARALLEL: bool>(
    ray: &UnitRay,
    boxes: &[BoxBlock],
    rows: RowMask,
    distances: &mut Column<f32>,
) -> RowMask {
    let zero = L::splat(0.0);
    let mut hits = RowMask::NONE;
    for block in rows.blocks() {
        let mut between_faces = u8::MAX;
        let (mut enter, mut leave) = (L::splat(ray.near), L::splat(f32::INFINITY));
        let min = load_axes::<L>(&boxes[block].min);
        let max = load_axes::<L>(&boxes[block].max);
        let below = min[0].lesser(min[1]).lesser(min[2]);
        let above = max[0].greater(max[1]).greater(max[2]);
        let margin =
            above.greater(zero - below) * L::splat(ray.box_slack) + L::splat(ray.box_margin);
        for axis in 0..3 {
            let origin = L::splat(ray.origin[axis]);
            let (to_min, to_max) = (min[axis] - origin - margin, max[axis] - origin + margin);
            // Dividing would give 0/0 for a ray that runs along a face.
            if MAY_BE_PARALLEL && ray.direction[axis] == 0.0 {
                between_faces &= (to_min.at_most(zero) & zero.at_most(to_max)).to_bitmask();
                continue;
            }
            let direction = L::splat(ray.direction[axis]);
            let (a, b) = (to_min / direction, to_max / direction);
            enter = enter.greater(a.lesser(b));
            leave = leave.lesser(a.greater(b));
        }
        // Rounding is monotonic, so stretching the nearest exit is the same as stretching each.
        let leave = L::splat(ray.far).lesser(leave * L::splat(EXIT_SLACK));
        // Adding zero turns -0 into 0.
        *block_of_mut(distances, block) = (enter + zero).to_array();
        hits |= RowMask::from_lanes(block, between_faces & enter.at_most(leave).to_bitmask());
    }
    hits & rows
}

/// A test of how large a box looks from a camera.
///
/// A box passes if its diagonal times `reach` is at least the depth of its nearest corner. So any
/// box that contains a passing box passes too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeTest {
    /// A point's depth is its distance from this plane. With a zero normal, as in an orthographic
    /// view, all points have the same depth.
    pub depth: Plane,
    /// The greatest depth at which a box with a diagonal of length 1 passes.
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
        small |= RowMask::from_lanes(block, is_small.to_bitmask());
    }
    rows - small
}
