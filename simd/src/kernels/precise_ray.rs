//! The test of boxes against a ray in f64, for a search whose exact test is in f64 too.
//!
//! A ray in a node's own space does not fit f32: its origin would be rounded by more than a small
//! triangle is wide, and its direction may be beyond the range. So each is held as two f32 that
//! enclose it. One makes the ray enter every box too early, and the other makes it leave too late.

use crate::columns::block_of_mut;
use crate::lanes::Lanes;
use crate::{BoxBlock, Column, LANES, RowMask};

/// How much the inverse of the direction is shortened and stretched. It covers the rounding of that
/// and of a face's offset, and an exact test whose distances are off by up to 1e-8.
const SLACK: f64 = 2.0 * f32::EPSILON as f64;

/// From an origin within this, the offset of no finite face overflows.
const MAX_ORIGIN: f64 = 1e30;

/// A ray of any scale, made ready for slab tests.
#[derive(Clone, Copy, Debug)]
pub struct PreciseRay {
    axes: [Axis; 3],
    near: f32,
    /// The distance up to which hits count. It must be finite.
    pub far: f32,
}

/// How a ray runs along one axis.
#[derive(Clone, Copy, Debug)]
struct Axis {
    /// 1 if it enters by the lesser face, and -1 if by the greater.
    sign: f32,
    lesser: Crossing,
    greater: Crossing,
}

/// The ray crosses a face at the distance `(face - origin) * inverse`.
#[derive(Clone, Copy, Debug)]
struct Crossing {
    origin: f32,
    /// It is infinite for a ray that runs along the faces.
    inverse: f32,
}

impl Axis {
    #[inline]
    fn new(origin: f64, direction: f64, margin: f64) -> Self {
        // Moving the origin has the effect of moving the face. The last two terms cover the rounding.
        let shift = margin + (origin.abs() + margin) * SLACK + f64::from(f32::MIN_POSITIVE);
        let inverse = 1.0 / direction.abs();
        // Beyond the normal range, an f32 would be rounded by more than the slack.
        let (least, most) = (f64::from(f32::MIN_POSITIVE), f64::from(f32::MAX));
        let shortened = match inverse {
            _ if direction == 0.0 => f64::INFINITY,
            _ if inverse < least => 0.0,
            _ => (inverse * (1.0 - SLACK)).min(most),
        };
        let stretched = inverse.max(least) * (1.0 + SLACK);
        let crossing = |shift: f64, inverse: f64| Crossing {
            // A NaN leaves the axis out of the test.
            origin: match origin.abs() + margin <= MAX_ORIGIN {
                true => (origin + shift) as f32,
                false => f32::NAN,
            },
            inverse: inverse.copysign(direction) as f32,
        };
        let (sign, lesser, greater) = match direction.is_sign_positive() {
            true => (1.0, shortened, stretched),
            false => (-1.0, stretched, shortened),
        };
        Self {
            sign,
            lesser: crossing(shift, lesser),
            greater: crossing(-shift, greater),
        }
    }
}

impl PreciseRay {
    /// The ray through `origin + distance * direction`, for distances from `near`, which must not
    /// be negative, to `far`. It takes each box to be larger by the `margins` of the axes.
    #[inline]
    pub fn new(
        origin: [f64; 3],
        direction: [f64; 3],
        [near, far]: [f32; 2],
        margins: [f64; 3],
    ) -> Self {
        let axis = |axis: usize| Axis::new(origin[axis], direction[axis], margins[axis]);
        let axes = [axis(0), axis(1), axis(2)];
        Self { axes, near, far }
    }
}

/// Rounding keeps the order of two numbers, so that of the last product needs no slack.
#[inline(always)]
pub(crate) fn hit_by_precise_ray<L: Lanes>(
    ray: &PreciseRay,
    boxes: &[BoxBlock],
    rows: RowMask,
    distances: &mut Column<f32>,
) -> RowMask {
    let mut hits = RowMask::NONE;
    for (block, BoxBlock { min, max }) in boxes.iter().enumerate() {
        let (mut enter, mut leave) = (L::splat(ray.near), L::splat(ray.far));
        for (index, axis) in ray.axes.iter().enumerate() {
            let lesser = distances_to::<L>(&min[index], axis.lesser);
            let greater = distances_to::<L>(&max[index], axis.greater);
            let is_reversed = L::splat(axis.sign).less(L::splat(0.0));
            // A ray within a face gives a NaN, which is passed over.
            enter = is_reversed.select(greater, lesser).greater(enter);
            leave = is_reversed.select(lesser, greater).lesser(leave);
        }
        *block_of_mut(distances, block) = enter.to_array();
        hits |= RowMask::from_lanes(block, enter.at_most(leave).to_bitmask());
    }
    hits & rows
}

#[inline(always)]
fn distances_to<L: Lanes>(faces: &[f32; LANES], crossing: Crossing) -> L {
    (L::load(faces) - L::splat(crossing.origin)) * L::splat(crossing.inverse)
}
