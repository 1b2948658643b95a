//! Boxes in six bytes each, as the leaves of a tree of boxes hold them.
//!
//! Each side of a *frame* is cut into 255 steps. A packed box says by how many steps each of its faces
//! lies inside the frame's face. It is rounded outward, and checked with the very arithmetic that unpacks
//! it, so the unpacked box always contains the one that was packed. Each face is also less than a step and a
//! bit from the true one, which gives a box that lies within that.

use wide::{CmpLe, f32x8};

use crate::lanes::{Lanes, Real, each_lane};
use crate::{Bounds, BoxBlock, LANES, RowMask};

/// The blocks of a [`PackedBoxes`].
pub const PACKED_BLOCKS: usize = 4;
/// How many boxes a [`PackedBoxes`] holds.
pub const PACKED_ROWS: usize = PACKED_BLOCKS * LANES;

const STEPS: f32 = u8::MAX as f32;
/// Adding this rounds a small number to the nearest whole one, which is then in the low bits.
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

    /// Packs up to [`PACKED_ROWS`] boxes, which must lie within `frame`, into the first rows.
    #[inline]
    pub fn of<'a>(frame: Bounds, boxes: impl Iterator<Item = &'a Bounds>) -> Self {
        let mut packed = Self::new(frame);
        let grid = packed.grid();
        for (row, bounds) in (0..PACKED_ROWS).zip(boxes) {
            packed.set(row, &grid, inward(bounds));
        }
        packed
    }

    /// Packs a box into one row, if it lies within the frame.
    #[inline]
    pub fn try_set(&mut self, row: usize, bounds: &Bounds) -> bool {
        let (grid, goal) = (self.grid(), inward(bounds));
        let fits = grid.start.cmp_le(goal).all();
        if fits {
            self.set(row, &grid, goal);
        }
        fits
    }

    #[inline(always)]
    fn set(&mut self, row: usize, &Grid { start, step }: &Grid, goal: f32x8) {
        // A frame with no extent gives 0 / 0, of which `lesser` keeps the other operand.
        let quotient = ((goal - start) / step).lesser(f32x8::splat(STEPS));
        let first = (quotient + ROUNDER) - ROUNDER;
        let second = (first - f32x8::ONE).greater(f32x8::ZERO);
        let holds = |steps: f32x8| (start + steps * step).cmp_le(goal);
        let steps = holds(first).blend(first, holds(second) & second);
        let block = &mut self.steps[row / LANES];
        for (face, steps) in block.iter_mut().zip((steps + ROUNDER).to_array()) {
            face[row % LANES] = steps.to_bits() as u8;
        }
    }

    #[inline(always)]
    fn grid(&self) -> Grid {
        let [x, y, z] = self.step();
        let (start, step) = (
            inward(&self.frame),
            f32x8::new([x, y, z, x, y, z, 1.0, 1.0]),
        );
        Grid { start, step }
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

/// A frame's [`inward`] faces, and the step of each.
struct Grid {
    start: f32x8,
    step: f32x8,
}

/// A box's faces, with signs that make each grow toward the inside.
#[inline(always)]
fn inward(&Bounds { min, max }: &Bounds) -> f32x8 {
    f32x8::new([min[0], min[1], min[2], -max[0], -max[1], -max[2], 0.0, 0.0])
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
            let magnitude = if -min > max { -min } else { max };
            // Far from overflow and from the subnormal numbers, the bound on the errors holds.
            let is_bounded = *step >= LEAST_STEP * magnitude && (1e-30..1e30).contains(step);
            (frame.min[axis], frame.max[axis], *step) = match is_bounded {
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
