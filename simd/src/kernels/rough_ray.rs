//! A ray against the boxes of a tree, where a false hit costs only time.
//!
//! The plain test is [`hit_by_ray`](super::regions::hit_by_ray). These pass every box that holds one which
//! passes that, and give it no greater a distance. They are quicker in three ways:
//!
//! - **They multiply** by reciprocals, which are rounded so that the ray enters early and leaves late.
//! - **The ray's signs say which face is nearer,** so no two distances need ordering.
//! - **Packed boxes are not unpacked.** The frame is moved by the ray's origin, once for all of them.
//!
//! Along an axis on which the ray does not move, the reciprocal is infinite. If it runs exactly along a face,
//! that gives a NaN, which `greater` and `lesser` then leave out.

use crate::columns::block_of_mut;
use crate::lanes::{Lanes, Real, load_axes};
use crate::{BoxBlock, Column, LANES, PACKED_BLOCKS, PackedBoxes, RowMask, UnitRay};

/// Covers the rounding of a reciprocal and its product, and the slack that the plain test leaves by.
const DISTANCE_SLACK: f32 = 16.0 * f32::EPSILON;
/// Covers the six roundings by which a packed face can differ from that of the plain test, as a fraction of
/// the frame's and the origin's coordinates.
const FACE_SLACK: f32 = 4.0 * f32::EPSILON;

/// A [`UnitRay`], made ready for many tests.
#[derive(Clone, Copy, Debug)]
pub struct RoughRay {
    /// The ray. Only its `far` may be changed.
    pub ray: UnitRay,
    /// By axis, the reciprocals for the nearer face and for the farther.
    to_enter: [f32; 3],
    to_leave: [f32; 3],
}

impl RoughRay {
    /// Prepares a ray.
    #[inline]
    pub fn new(ray: UnitRay) -> Self {
        // The reciprocal of a tiny number overflows, where the plain test's quotient need not.
        let reciprocal = |n: f32| {
            if n != 0.0 && n.abs() < 1e-30 {
                f32::NAN
            } else {
                1.0 / n
            }
        };
        let reciprocals = ray.direction.map(reciprocal);
        Self {
            ray,
            to_enter: reciprocals.map(|n| n * (1.0 - DISTANCE_SLACK)),
            to_leave: reciprocals.map(|n| n * (1.0 + DISTANCE_SLACK)),
        }
    }

    /// Tests one block, given the offsets from the origin to its nearer and farther faces along an axis.
    #[inline(always)]
    fn test<L: Lanes>(
        &self,
        block: usize,
        faces: [[L; 2]; 3],
        distances: &mut Column<f32>,
    ) -> RowMask {
        let (mut enter, mut leave) = (L::splat(self.ray.near), L::splat(self.ray.far));
        for (axis, [nearer, farther]) in faces.into_iter().enumerate() {
            enter = (nearer * L::splat(self.to_enter[axis])).greater(enter);
            leave = (farther * L::splat(self.to_leave[axis])).lesser(leave);
        }
        // Adding zero turns -0 into 0.
        *block_of_mut(distances, block) = (enter + L::splat(0.0)).to_array();
        RowMask::from_lanes(block, enter.at_most(leave).to_bitmask())
    }

    /// 1 if the maximum of a box is its nearer face along an axis, and otherwise 0.
    #[inline(always)]
    fn nearer_side(&self, axis: usize) -> usize {
        usize::from(self.ray.direction[axis].is_sign_negative())
    }
}

#[inline(always)]
pub(crate) fn near_ray<L: Lanes>(
    rough: &RoughRay,
    boxes: &BoxBlock,
    distances: &mut Column<f32>,
) -> RowMask {
    let (min, max) = (load_axes::<L>(&boxes.min), load_axes::<L>(&boxes.max));
    let below = min[0].lesser(min[1]).lesser(min[2]);
    let above = max[0].greater(max[1]).greater(max[2]);
    let magnitude = above.greater(L::splat(0.0) - below);
    let margin = magnitude * L::splat(rough.ray.box_slack) + L::splat(rough.ray.box_margin);
    let corners: &[[[f32; LANES]; 3]; 2] = bytemuck::cast_ref(boxes);
    let mut faces = [[margin; 2]; 3];
    for axis in 0..3 {
        let (side, origin) = (rough.nearer_side(axis), L::splat(rough.ray.origin[axis]));
        let margin = margin * L::splat(1.0_f32.copysign(rough.ray.direction[axis]));
        faces[axis] = [
            L::load(&corners[side][axis]) - origin - margin,
            L::load(&corners[1 - side][axis]) - origin + margin,
        ];
    }
    rough.test(0, faces, distances)
}

#[inline(always)]
pub(crate) fn packed_near_ray<L: Lanes>(
    rough: &RoughRay,
    boxes: &PackedBoxes,
    rows: RowMask,
    distances: &mut Column<f32>,
) -> RowMask {
    let (ray, frame, step) = (&rough.ray, boxes.frame(), boxes.step());
    let below = frame.min[0].lesser(frame.min[1]).lesser(frame.min[2]);
    let magnitude = frame.max[0]
        .greater(frame.max[1])
        .greater(frame.max[2])
        .greater(-below);
    let margin = magnitude * (ray.box_slack + FACE_SLACK) + ray.box_margin * (1.0 + FACE_SLACK);
    // By axis, for the nearer face and for the farther: its offset from the origin, and its step.
    let (mut starts, mut steps) = ([[0.0; 2]; 3], [0.0; 3]);
    for axis in 0..3 {
        let (side, origin) = (rough.nearer_side(axis), ray.origin[axis]);
        let margin = (margin + origin.abs() * FACE_SLACK).copysign(ray.direction[axis]);
        starts[axis] = [
            boxes.frame_face(side, axis) - origin - margin,
            boxes.frame_face(1 - side, axis) - origin + margin,
        ];
        steps[axis] = step[axis].copysign(ray.direction[axis]);
    }
    let mut hits = RowMask::NONE;
    // Most leaves are full, and a loop of one length is never mispredicted.
    for block in 0..PACKED_BLOCKS {
        let mut faces = [[L::splat(0.0); 2]; 3];
        for axis in 0..3 {
            let (side, step) = (rough.nearer_side(axis), L::splat(steps[axis]));
            faces[axis] = [
                L::splat(starts[axis][0]) + boxes.steps::<L>(block, 3 * side + axis) * step,
                L::splat(starts[axis][1]) - boxes.steps::<L>(block, 3 - 3 * side + axis) * step,
            ];
        }
        hits |= rough.test(block, faces, distances);
    }
    hits & rows
}
