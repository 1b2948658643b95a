//! Boxes in six bytes each, as the leaves of a tree of boxes hold them.
//!
//! Each side of a *frame* is cut into 255 steps. A packed box says by how many steps each of its faces
//! lies inside the frame's face. It is rounded outward, and checked with the very arithmetic that unpacks
//! it, so the unpacked box always contains the one that was packed.

use wide::{CmpLe, f32x8};

use crate::lanes::{Lanes, each_lane};
use crate::{Bounds, BoxBlock, LANES, RowMask};

/// The blocks of a [`PackedBoxes`].
pub const PACKED_BLOCKS: usize = 4;
/// How many boxes a [`PackedBoxes`] holds.
pub const PACKED_ROWS: usize = PACKED_BLOCKS * LANES;

const STEPS: f32 = u8::MAX as f32;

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
        let (start, goal) = (inward(&self.frame), inward(bounds));
        if !start.cmp_le(goal).all() {
            return false;
        }
        let [x, y, z] = self.step();
        let step = f32x8::new([x, y, z, x, y, z, 1.0, 1.0]);
        // A frame with no extent gives 0 / 0, of which `min` keeps the other operand.
        let quotient = ((goal - start) / step).min(f32x8::splat(STEPS));
        let first = quotient.fast_trunc_int().round_float();
        let second = (first - f32x8::ONE).max(f32x8::ZERO);
        let holds = |steps: f32x8| (start + steps * step).cmp_le(goal);
        let steps = holds(first).blend(first, holds(second) & second);
        let block = &mut self.steps[row / LANES];
        for (face, steps) in block.iter_mut().zip(steps.fast_trunc_int().to_array()) {
            face[row % LANES] = steps as u8;
        }
        true
    }

    /// Prefetches what [`PackedBoxes::try_set`] touches.
    #[inline]
    pub fn prefetch_row(&self, row: usize) {
        crate::prefetch(&self.frame);
        crate::prefetch(&self.steps[row / LANES]);
    }

    /// The length of one step along each axis. Scaling first keeps the widest frame from overflowing.
    #[inline(always)]
    fn step(&self) -> [f32; 3] {
        let Bounds { min, max } = self.frame;
        [0, 1, 2].map(|axis| max[axis] * (1.0 / STEPS) - min[axis] * (1.0 / STEPS))
    }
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
    boxes: &mut [BoxBlock; PACKED_BLOCKS],
) {
    let (frame, step) = (packed.frame, packed.step());
    for block in rows.blocks() {
        let (steps, boxes) = (&packed.steps[block], &mut boxes[block]);
        for axis in 0..3 {
            let step = L::splat(step[axis]);
            let low = L::load(&each_lane!(lane => f32::from(steps[axis][lane])));
            let high = L::load(&each_lane!(lane => f32::from(steps[3 + axis][lane])));
            boxes.min[axis] = (L::splat(frame.min[axis]) + low * step).to_array();
            boxes.max[axis] = (L::splat(frame.max[axis]) - high * step).to_array();
        }
    }
}
