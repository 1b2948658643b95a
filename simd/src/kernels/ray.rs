//! Boxes against a ray, by slabs.

use crate::columns::block_of_mut;
use crate::lanes::Lanes;
use crate::{BoxBlock, Column, RowMask};

/// A ray with a finite origin and a direction of length one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UnitRay {
    /// Where it starts.
    pub origin: [f32; 3],
    /// Which way it goes.
    pub direction: [f32; 3],
    /// How far along it begins to count, which is not negative.
    pub near: f32,
    /// How far along it ends, which is finite.
    pub far: f32,
}

/// Stretches the distance at which a ray leaves a box, so that rounding loses no grazing hit.
const GRAZE: f32 = 1.0 + 4.0 * f32::EPSILON;

#[inline(always)]
pub(crate) fn hit_by_ray<L: Lanes>(
    ray: &UnitRay,
    boxes: &[BoxBlock],
    rows: RowMask,
    distances: &mut Column<f32>,
) -> RowMask {
    let zero = L::splat(0.0);
    let mut hits = RowMask::NONE;
    for block in rows.blocks() {
        let mut hit = L::from_bits(rows.lanes(block));
        let (mut enter, mut leave) = (L::splat(ray.near), L::splat(ray.far));
        for axis in 0..3 {
            let origin = L::splat(ray.origin[axis]);
            let to_min = L::load(&boxes[block].min[axis]) - origin;
            let to_max = L::load(&boxes[block].max[axis]) - origin;
            // Dividing would give 0/0 for a ray that runs along a face.
            if ray.direction[axis] == 0.0 {
                hit = hit & to_min.at_most(zero) & zero.at_most(to_max);
                continue;
            }
            let direction = L::splat(ray.direction[axis]);
            let (a, b) = (to_min / direction, to_max / direction);
            enter = enter.greater(a.lesser(b));
            leave = leave.lesser(a.greater(b) * L::splat(GRAZE));
        }
        // Adding zero turns -0 into 0.
        *block_of_mut(distances, block) = (enter + zero).to_array();
        hits |= RowMask::from_lanes(block, (hit & enter.at_most(leave)).to_bits());
    }
    hits
}
