//! World boxes from world matrices and local boxes, and the union of boxes.
//!
//! The plain algorithm is:
//!
//! ```text
//! for row in rows:
//!     corners  = the eight corners of local_box[row], each times world[row]
//!     box[row] = (min of corners, max of corners)
//! ```
//!
//! - **No corners** (Arvo's method). A world coordinate is a sum of one term for each local axis,
//!   so its extremes are the sums of each term's extremes. That takes 6 products for each world
//!   axis, where the corners take 24.
//! - **One row in each lane.** Boxes do not depend on each other, so eight are done at once, and
//!   come out in the layout of a [`BoxBlock`].
//! - **Three paths, by the number of rows.** With over half the rows, whole blocks are computed,
//!   unwanted rows included, which needs no gathering or scattering. Fewer rows are gathered into
//!   lanes eight at a time. A single row is done in scalar code, which saves the transposes.
//! - **No test for a missing box.** A row without one has [`Bounds::ABSENT`]. Its NaNs fail the
//!   same test of finiteness that catches an overflow.

use crate::columns::block_of;
use crate::lanes::{Lanes, Real, each_lane};
use crate::prefetch::LINES_PER_BOX_BLOCK;
use crate::{Ahead, BLOCKS, Bounds, BoxBlock, BoxColumn, Column, LANES, Local, Matrix, RowMask};

/// The extent of a transformed box along one axis.
struct Interval<R> {
    min: R,
    max: R,
}

/// The interval that the box `min..=max` covers along the world axis of `matrix_row`.
///
/// Rounding is monotonic, so the interval contains every transformed point of the box, provided
/// that the point's terms are summed in the same order.
#[inline(always)]
fn world_interval<R: Real>(matrix_row: [R; 4], min: [R; 3], max: [R; 3]) -> Interval<R> {
    let [x, y, z, translation] = matrix_row;
    let (x0, y0, z0) = (x * min[0], y * min[1], z * min[2]);
    let (x1, y1, z1) = (x * max[0], y * max[1], z * max[2]);
    // Adding zero turns a translation of -0 into 0, so that no sum below is -0. A box must not hold
    // -0, because back ends disagree on the minimum of -0 and 0.
    let translation = translation + R::splat(0.0);
    Interval {
        min: x0.lesser(x1) + y0.lesser(y1) + z0.lesser(z1) + translation,
        max: x0.greater(x1) + y0.greater(y1) + z0.greater(z1) + translation,
    }
}

/// The least box that contains `local` once it is transformed by `matrix`.
#[inline(always)]
pub fn world_box(matrix: &Matrix, local: &Bounds) -> Bounds {
    let mut world = Bounds::EMPTY;
    for (axis, &matrix_row) in matrix.iter().enumerate() {
        let Interval { min, max } = world_interval(matrix_row, local.min, local.max);
        (world.min[axis], world.max[axis]) = (min, max);
    }
    world
}

/// Four of a box's six numbers, from `START` on.
#[inline(always)]
fn quad<const START: usize>(bounds: &Bounds) -> &[f32; 4] {
    let numbers: &[f32; 6] = bytemuck::cast_ref(bounds);
    &numbers[START..].as_chunks().0[0]
}

/// Eight local boxes, one in each lane.
pub(super) struct BoxLanes<L> {
    min: [L; 3],
    max: [L; 3],
}

impl<L: Lanes> BoxLanes<L> {
    #[inline(always)]
    pub(super) fn gather(locals: [&Local; LANES], local_boxes: &[Bounds]) -> Self {
        let local: [&Bounds; LANES] =
            each_lane!(lane => &local_boxes[locals[lane].geometry as usize]);
        // Two overlapping loads of four numbers cover the six without reading past the box.
        let [x0, y0, z0, x1] = L::load_transposed(each_lane!(lane => quad::<0>(local[lane])));
        let [_, _, y1, z1] = L::load_transposed(each_lane!(lane => quad::<2>(local[lane])));
        Self {
            min: [x0, y0, z0],
            max: [x1, y1, z1],
        }
    }

    #[inline(always)]
    pub(super) fn splat(&Bounds { min, max }: &Bounds) -> Self {
        Self {
            min: [L::splat(min[0]), L::splat(min[1]), L::splat(min[2])],
            max: [L::splat(max[0]), L::splat(max[1]), L::splat(max[2])],
        }
    }

    /// Loads `boxes`, but takes `other` in the lanes whose bits are set in `lanes`.
    #[inline(always)]
    pub(super) fn load_or(boxes: &BoxBlock, lanes: u8, other: &Bounds) -> Self {
        let (mut all, takes_other) = (Self::splat(other), L::from_bitmask(lanes));
        for axis in 0..3 {
            all.min[axis] = takes_other.select(all.min[axis], L::load(&boxes.min[axis]));
            all.max[axis] = takes_other.select(all.max[axis], L::load(&boxes.max[axis]));
        }
        all
    }

    /// Writes the world boxes, and returns the lanes that came out finite.
    #[inline(always)]
    pub(super) fn transform(&self, worlds: [&Matrix; LANES], boxes: &mut BoxBlock) -> u8 {
        let finite = self.transform_axis(0, worlds, boxes)
            & self.transform_axis(1, worlds, boxes)
            & self.transform_axis(2, worlds, boxes);
        finite.to_bitmask()
    }

    /// Writes one axis of the world boxes, and returns the lanes in which it is finite.
    #[inline(always)]
    pub(super) fn transform_axis(
        &self,
        axis: usize,
        worlds: [&Matrix; LANES],
        boxes: &mut BoxBlock,
    ) -> L {
        let matrix_row = L::load_transposed(each_lane!(lane => &worlds[lane][axis]));
        self.transform_by_row(axis, matrix_row, boxes)
    }

    /// As [`Self::transform_axis`], given row `axis` of each matrix already transposed into lanes.
    #[inline(always)]
    pub(super) fn transform_by_row(
        &self,
        axis: usize,
        matrix_row: [L; 4],
        boxes: &mut BoxBlock,
    ) -> L {
        let Interval { min, max } = world_interval(matrix_row, self.min, self.max);
        (boxes.min[axis], boxes.max[axis]) = (min.to_array(), max.to_array());
        L::splat(f32::NEG_INFINITY).less(min) & max.less(L::splat(f32::INFINITY))
    }
}

#[inline(always)]
pub(crate) fn world_boxes<L: Lanes>(
    worlds: &Column<Matrix>,
    locals: &Column<Local>,
    local_boxes: &[Bounds],
    rows: RowMask,
    boxes: &mut BoxColumn,
    mut ahead: Ahead,
) -> RowMask {
    let mut finite = RowMask::NONE;
    if !rows.is_sparse() {
        for block in rows.blocks() {
            ahead.step(LINES_PER_BOX_BLOCK);
            let local = BoxLanes::<L>::gather(block_of(locals, block).each_ref(), local_boxes);
            let lanes = local.transform(block_of(worlds, block).each_ref(), &mut boxes.0[block]);
            finite |= RowMask::from_lanes(block, lanes);
        }
        return finite & rows;
    }
    if rows.len() == 1
        && let Some(row) = rows.first()
    {
        let world = world_box(&worlds[row], &local_boxes[locals[row].geometry as usize]);
        boxes.set(row, world);
        finite.set(row, world.is_finite());
        return finite;
    }
    let (mut rest, mut block) = (rows, BoxBlock::EMPTY);
    while !rest.is_empty() {
        ahead.step(LINES_PER_BOX_BLOCK);
        let (batch, count) = rest.take_batch();
        let local = BoxLanes::<L>::gather(each_lane!(lane => &locals[batch[lane]]), local_boxes);
        let lanes = local.transform(each_lane!(lane => &worlds[batch[lane]]), &mut block);
        for (lane, &row) in batch.iter().enumerate().take(count) {
            boxes.set(row, block.get(lane));
            finite.0 |= u64::from(lanes >> lane & 1) << row;
        }
    }
    finite
}

#[inline(always)]
pub(crate) fn union<L: Lanes>(boxes: &[BoxBlock], rows: RowMask) -> Bounds {
    let (high, low) = (L::splat(f32::INFINITY), L::splat(f32::NEG_INFINITY));
    let (mut min, mut max) = ([high; 3], [low; 3]);
    if rows == RowMask::ALL {
        for boxes in &boxes[..BLOCKS] {
            for axis in 0..3 {
                min[axis] = min[axis].lesser(L::load(&boxes.min[axis]));
                max[axis] = max[axis].greater(L::load(&boxes.max[axis]));
            }
        }
    } else {
        for block in rows.blocks() {
            let (boxes, wanted) = (&boxes[block], L::from_bitmask(rows.lanes(block)));
            for axis in 0..3 {
                min[axis] = min[axis].lesser(wanted.select(L::load(&boxes.min[axis]), high));
                max[axis] = max[axis].greater(wanted.select(L::load(&boxes.max[axis]), low));
            }
        }
    }
    Bounds {
        min: L::reduce_min(min),
        max: L::reduce_max(max),
    }
}
