//! The test of boxes against a ray in f64, for a search whose exact test is in f64 too.
//!
//! A ray in a node's own space does not fit f32: its origin would be rounded by more than a small
//! triangle is wide, and its direction may be beyond the range. The loops here are plain, and are
//! vectorised by the compiler.

use crate::columns::block_of_mut;
use crate::{BoxBlock, Column, LANES, RowMask};

/// Shortens the distance at which a ray enters a box, so that rounding loses no grazing hit. It
/// also covers an exact test whose distances are off by up to a tenth as much.
const ENTRY_SLACK: f64 = 1.0 - 1e-9;

/// A ray of any scale, made ready for slab tests.
#[derive(Clone, Copy, Debug)]
pub struct PreciseRay {
    axes: [Axis; 3],
    near: f64,
    /// The distance up to which hits count. It must be finite.
    pub far: f64,
}

/// How a ray runs along one axis.
#[derive(Clone, Copy, Debug)]
struct Axis {
    /// The origin as the face where the ray enters sees it. Moving the origin by a margin has the
    /// effect of moving the face.
    entry_origin: f64,
    /// The same for the face where it leaves.
    exit_origin: f64,
    /// The inverse of the direction, which is infinite for a ray that runs along the faces.
    inverse: f64,
}

impl PreciseRay {
    /// The ray through `origin + distance * direction`, for distances from `near`, which must not
    /// be negative, to `far`. It takes each box to be larger by the `margins` of the axes.
    #[inline]
    pub fn new(
        origin: [f64; 3],
        direction: [f64; 3],
        [near, far]: [f64; 2],
        margins: [f64; 3],
    ) -> Self {
        let axes = [0, 1, 2].map(|axis| {
            let margin = margins[axis].copysign(direction[axis]);
            Axis {
                entry_origin: origin[axis] + margin,
                exit_origin: origin[axis] - margin,
                inverse: 1.0 / direction[axis],
            }
        });
        Self { axes, near, far }
    }

    /// Those of `rows` whose boxes it hits, faces included, erring towards a hit. It writes the
    /// distance at which it enters each, shortened a little and then rounded.
    ///
    /// Call it within [`Kernels::with_instructions`](crate::Kernels::with_instructions).
    #[inline(always)]
    pub fn hit_boxes(
        &self,
        boxes: &[BoxBlock],
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        let mut hits = RowMask::NONE;
        for block in rows.blocks() {
            let (mut enter, mut leave) = ([self.near; LANES], [self.far; LANES]);
            let BoxBlock { min, max } = &boxes[block];
            for (index, axis) in self.axes.iter().enumerate() {
                let (entries, exits) = match axis.inverse.is_sign_positive() {
                    true => (&min[index], &max[index]),
                    false => (&max[index], &min[index]),
                };
                for lane in 0..LANES {
                    let entry = (f64::from(entries[lane]) - axis.entry_origin) * axis.inverse;
                    let exit = (f64::from(exits[lane]) - axis.exit_origin) * axis.inverse;
                    // A ray within a face gives a NaN, which these comparisons pass over.
                    enter[lane] = if entry > enter[lane] {
                        entry
                    } else {
                        enter[lane]
                    };
                    leave[lane] = if exit < leave[lane] {
                        exit
                    } else {
                        leave[lane]
                    };
                }
            }
            let (distances, mut lanes) = (block_of_mut(distances, block), 0);
            for lane in 0..LANES {
                enter[lane] *= ENTRY_SLACK;
                distances[lane] = enter[lane] as f32;
            }
            for lane in 0..LANES {
                lanes |= u8::from(enter[lane] <= leave[lane]) << lane;
            }
            hits |= RowMask::from_lanes(block, lanes);
        }
        hits & rows
    }
}
