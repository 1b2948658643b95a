//! Boxes in six bytes each, as the leaves of a tree of boxes hold them.
//!
//! Each side of a *frame* is cut into 255 steps. A packed box says by how many steps each of its faces
//! lies inside the frame's face. It is rounded outward, and checked with the very arithmetic that unpacks
//! it, so the unpacked box always contains the one that was packed. Each face is also less than a step and a
//! bit from the true one, which gives a box that lies within that.

use wide::{CmpLe, f32x8, i16x8, u8x16};

use crate::lanes::{Lanes, Real, each_lane};
use crate::{Bounds, BoxBlock, LANES, RowMask};

/// The blocks of a [`PackedBoxes`].
pub const PACKED_BLOCKS: usize = 4;
/// How many boxes a [`PackedBoxes`] holds.
pub const PACKED_ROWS: usize = PACKED_BLOCKS * LANES;

const STEPS: f32 = u8::MAX as f32;
/// Adding this rounds a small number to the nearest whole one.
const ROUNDER: f32 = 1.0 / f32::EPSILON;

/// How many steps a packed face may lie outside the true one: one for rounding down, and the rest for the
/// errors of arithmetic.
const MAX_ERROR: f32 = 1.125;
/// Those errors are a few `EPSILON` of the frame's coordinates. So the bound holds only if a step is at least
/// this share of them.
const LEAST_STEP: f32 = 64.0 * f32::EPSILON;

/// On which side of the true faces unpacked ones lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// No minimum is greater than the true one, and no maximum less.
    Outward,
    /// No minimum is less than the true one, and no maximum greater. A small box comes out inverted.
    Inward,
}

/// [`PACKED_ROWS`] boxes within one frame.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct PackedBoxes {
    frame: Bounds,
    /// By block, then by face in the order of a [`BoxBlock`], then by lane.
    steps: [[[u8; LANES]; 6]; PACKED_BLOCKS],
}

impl PackedBoxes {
    /// Boxes that each fill `frame`, which must be finite.
    #[inline]
    pub const fn new(frame: Bounds) -> Self {
        let steps = [[[0; LANES]; 6]; PACKED_BLOCKS];
        Self { frame, steps }
    }

    /// The box that holds them all.
    #[inline]
    pub fn frame(&self) -> Bounds {
        self.frame
    }

    /// Replaces the frame, and so moves every box with it.
    #[inline]
    pub fn set_frame(&mut self, frame: Bounds) {
        self.frame = frame;
    }

    /// Packs a box into one row, if it lies within the frame.
    #[inline]
    pub fn try_set(&mut self, row: usize, bounds: &Bounds) -> bool {
        let (grid, goal) = (self.grid(), inward(bounds));
        let fits = grid.start.cmp_le(goal).all();
        if fits {
            for (face, steps) in self.steps[row / LANES].iter_mut().zip(grid.steps_to(goal)) {
                face[row % LANES] = steps;
            }
        }
        fits
    }

    #[inline(always)]
    fn grid(&self) -> Grid<f32x8> {
        let [x, y, z] = self.step();
        let (start, step) = (
            inward(&self.frame),
            f32x8::new([x, y, z, x, y, z, 1.0, 1.0]),
        );
        Grid { start, step }
    }

    /// The frame's minimum along an axis if `side` is 0, and its maximum if that is 1. It takes no branch.
    #[inline(always)]
    pub(super) fn frame_face(&self, side: usize, axis: usize) -> f32 {
        bytemuck::cast_ref::<_, [[f32; 3]; 2]>(&self.frame)[side][axis]
    }

    /// How many steps one face of each box of a block lies inside the frame's.
    #[inline(always)]
    pub(super) fn steps<L: Lanes>(&self, block: usize, face: usize) -> L {
        let steps = &self.steps[block][face];
        L::load(&each_lane!(lane => f32::from(steps[lane])))
    }

    /// Prefetches what [`PackedBoxes::try_set`] touches.
    #[inline]
    pub fn prefetch_row(&self, row: usize) {
        crate::prefetch(&self.frame);
        crate::prefetch(&self.steps[row / LANES]);
    }

    /// The length of one step along each axis. Scaling first keeps the widest frame from overflowing.
    #[inline(always)]
    pub(super) fn step(&self) -> [f32; 3] {
        let Bounds { min, max } = self.frame;
        [0, 1, 2].map(|axis| max[axis] * (1.0 / STEPS) - min[axis] * (1.0 / STEPS))
    }
}

/// In each lane, one of a frame's [`inward`] faces and its step.
struct Grid<L> {
    start: L,
    step: L,
}

impl<L: Lanes> Grid<L> {
    /// The most whole steps that do not pass `goal`.
    #[inline(always)]
    fn steps_to(&self, goal: L) -> [u8; LANES] {
        let (&Self { start, step }, rounder) = (self, L::splat(ROUNDER));
        // A frame with no extent gives 0 / 0, of which `lesser` keeps the other operand.
        let quotient = ((goal - start) / step).lesser(L::splat(STEPS));
        let first = (quotient + rounder) - rounder;
        let second = (first - L::splat(1.0)).greater(L::splat(0.0));
        let first_holds = (start + first * step).at_most(goal);
        let second_holds = (start + second * step).at_most(goal);
        let steps = f32x8::from(first_holds.select(first, second_holds & second).to_array());
        let steps = i16x8::from_i32x8_saturate(steps.fast_trunc_int());
        let [bytes, _] = bytemuck::cast::<_, [_; 2]>(u8x16::narrow_i16x8(steps, steps));
        bytes
    }
}

/// A box's faces, with signs that make each grow toward the inside.
#[inline(always)]
fn inward(&Bounds { min, max }: &Bounds) -> f32x8 {
    f32x8::new([min[0], min[1], min[2], -max[0], -max[1], -max[2], 0.0, 0.0])
}

/// Whether [`MAX_ERROR`] holds along one side of a frame. It does far from overflow and from the subnormal numbers.
#[inline(always)]
fn has_bounded_error(min: f32, max: f32, step: f32) -> bool {
    step >= LEAST_STEP * (-min).greater(max) && (1e-30..1e30).contains(&step)
}

#[inline(always)]
pub(crate) fn pack_boxes<L: Lanes>(
    boxes: &[&Bounds; PACKED_ROWS],
    margin: f32,
    packed: &mut PackedBoxes,
) {
    let zero = L::splat(0.0);
    let (mut mins, mut maxes) = ([[zero; 3]; PACKED_BLOCKS], [[zero; 3]; PACKED_BLOCKS]);
    for (block, boxes) in boxes.as_chunks::<LANES>().0.iter().enumerate() {
        let faces: [&[f32; 6]; LANES] = each_lane!(lane => bytemuck::cast_ref(boxes[lane]));
        let [x, y, z, _] = L::load_transposed(each_lane!(lane => &faces[lane].as_chunks().0[0]));
        mins[block] = [x, y, z];
        let [_, x, y, z] = L::load_transposed(each_lane!(lane => &faces[lane].as_rchunks().1[0]));
        maxes[block] = [x, y, z];
    }

    let (mut least, mut most) = (mins[0], maxes[0]);
    for axis in 0..3 {
        for block in 1..PACKED_BLOCKS {
            least[axis] = least[axis].lesser(mins[block][axis]);
            most[axis] = most[axis].greater(maxes[block][axis]);
        }
        // This turns -0 into 0, which back ends would order differently.
        (least[axis], most[axis]) = (least[axis] + zero, most[axis] + zero);
    }
    let (mut min, mut max) = (L::reduce_min(least), L::reduce_max(most));
    for axis in 0..3 {
        let margin = max[axis] * margin - min[axis] * margin;
        min[axis] = (min[axis] - margin).greater(f32::MIN);
        max[axis] = (max[axis] + margin).lesser(f32::MAX);
    }

    packed.frame = Bounds { min, max };
    for (axis, step) in packed.step().into_iter().enumerate() {
        let step = L::splat(step);
        let (low, high) = (L::splat(min[axis]), L::splat(-max[axis]));
        for (block, steps) in packed.steps.iter_mut().enumerate() {
            steps[axis] = Grid { start: low, step }.steps_to(mins[block][axis]);
            steps[3 + axis] = Grid { start: high, step }.steps_to(zero - maxes[block][axis]);
        }
    }
}

#[inline(always)]
pub(crate) fn unpack_boxes<L: Lanes>(
    packed: &PackedBoxes,
    rows: RowMask,
    rounding: Rounding,
    boxes: &mut [BoxBlock; PACKED_BLOCKS],
) {
    let (mut frame, mut step) = (packed.frame, packed.step());
    if rounding == Rounding::Inward {
        for (axis, step) in step.iter_mut().enumerate() {
            let (min, max) = (frame.min[axis], frame.max[axis]);
            (frame.min[axis], frame.max[axis], *step) = match has_bounded_error(min, max, *step) {
                true => (min + MAX_ERROR * *step, max - MAX_ERROR * *step, *step),
                false => (max, min, 0.0),
            };
        }
    }
    for block in rows.blocks() {
        let boxes = &mut boxes[block];
        for axis in 0..3 {
            let step = L::splat(step[axis]);
            let (low, high) = (
                packed.steps::<L>(block, axis),
                packed.steps::<L>(block, 3 + axis),
            );
            boxes.min[axis] = (L::splat(frame.min[axis]) + low * step).to_array();
            boxes.max[axis] = (L::splat(frame.max[axis]) - high * step).to_array();
        }
    }
}

/// Which of the boxes that were packed touch a region, as far as can be told without them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PackedVerdict {
    /// All that do, and perhaps some others.
    pub possible: RowMask,
    /// Some of those that do.
    pub certain: RowMask,
}

/// It tests the faces that [`unpack_boxes`] would write with each rounding.
#[inline(always)]
pub(crate) fn packed_touch_box<L: Lanes>(
    region: &Bounds,
    packed: &PackedBoxes,
    rows: RowMask,
) -> PackedVerdict {
    let (Bounds { min, max }, steps) = (packed.frame, packed.step());
    let mut outer = [L::from_bitmask(u8::MAX); PACKED_BLOCKS];
    let mut inner = outer;
    for axis in 0..3 {
        let (min, max, step) = (min[axis], max[axis], steps[axis]);
        let (mut low, mut high) = (region.min[axis], region.max[axis]);
        let (outer_low, outer_high) = (L::splat(low), L::splat(high));
        if !has_bounded_error(min, max, step) {
            // Along this axis, either every box is certain or none is. No comparison with a NaN holds.
            let all = if low <= min && max <= high {
                f32::INFINITY
            } else {
                f32::NAN
            };
            (low, high) = (-all, all);
        }
        let (low, high) = (L::splat(low), L::splat(high));
        let (min, max, step) = (L::splat(min), L::splat(max), L::splat(step));
        let error = L::splat(MAX_ERROR) * step;
        for block in 0..PACKED_BLOCKS {
            let up = packed.steps::<L>(block, axis) * step;
            let down = packed.steps::<L>(block, 3 + axis) * step;
            outer[block] =
                outer[block] & (min + up).at_most(outer_high) & outer_low.at_most(max - down);
            inner[block] =
                inner[block] & (min + error + up).at_most(high) & low.at_most(max - error - down);
        }
    }
    let mut verdict = PackedVerdict::default();
    for block in 0..PACKED_BLOCKS {
        verdict.possible |= RowMask::from_lanes(block, outer[block].to_bitmask()) & rows;
        verdict.certain |= RowMask::from_lanes(block, inner[block].to_bitmask()) & rows;
    }
    verdict
}
