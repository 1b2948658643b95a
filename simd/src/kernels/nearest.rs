//! Distances from a point to boxes.

use crate::columns::block_of_mut;
use crate::lanes::{Lanes, Real};
use crate::{BoxBlock, Column, LANES, RowMask};

/// It works in f64, where no square overflows or underflows. Each step is monotonic, so a box is never
/// farther than a box within it.
#[inline(always)]
pub(crate) fn near_point<L: Lanes>(
    point: [f32; 3],
    radius: f32,
    boxes: &[BoxBlock],
    rows: RowMask,
    distances: &mut Column<f32>,
) -> RowMask {
    let mut near = RowMask::NONE;
    for block in rows.blocks() {
        let (BoxBlock { min, max }, mut squares) = (&boxes[block], [0.0; LANES]);
        for (axis, point) in point.into_iter().map(f64::from).enumerate() {
            for (lane, square) in squares.iter_mut().enumerate() {
                let (below, above) = (
                    f64::from(min[axis][lane]) - point,
                    point - f64::from(max[axis][lane]),
                );
                let gap = below.greater(above).greater(0.0);
                *square += gap * gap;
            }
        }
        let found = block_of_mut(distances, block);
        for (distance, square) in found.iter_mut().zip(squares) {
            *distance = square.sqrt() as f32;
        }
        near |= RowMask::from_lanes(block, L::load(found).at_most(L::splat(radius)).to_bitmask());
    }
    near & rows
}
