//! World boxes from world matrices and local boxes.

use crate::columns::block_of;
use crate::lanes::{Lanes, Real, each_lane};
use crate::{Ahead, Bounds, BoxBlock, BoxColumn, Column, LANES, Local, Matrix, RowMask};

/// The extent of a transformed box along one axis.
struct Extent<R> {
    min: R,
    max: R,
}

/// Takes each term's nearer and farther end (Arvo's method). Rounding is monotonic, so the result
/// holds every point of the box that is transformed with the same order of sums.
#[inline(always)]
fn extent<R: Real>(matrix_row: [R; 4], min: [R; 3], max: [R; 3]) -> Extent<R> {
    let [x, y, z, translation] = matrix_row;
    let (x0, y0, z0) = (x * min[0], y * min[1], z * min[2]);
    let (x1, y1, z1) = (x * max[0], y * max[1], z * max[2]);
    // Adding zero rids the sums of -0, whose minimum with 0 differs between back ends.
    let translation = translation + R::splat(0.0);
    Extent {
        min: x0.lesser(x1) + y0.lesser(y1) + z0.lesser(z1) + translation,
        max: x0.greater(x1) + y0.greater(y1) + z0.greater(z1) + translation,
    }
}

/// The least box that holds `local` after `matrix`.
#[inline(always)]
pub fn world_box(matrix: &Matrix, local: &Bounds) -> Bounds {
    let mut world = Bounds::EMPTY;
    for (axis, &matrix_row) in matrix.iter().enumerate() {
        let Extent { min, max } = extent(matrix_row, local.min, local.max);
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

/// The local boxes of a block.
pub(super) struct BoxLanes<L> {
    min: [L; 3],
    max: [L; 3],
}

impl<L: Lanes> BoxLanes<L> {
    #[inline(always)]
    pub(super) fn gather(locals: [&Local; LANES], local_boxes: &[Bounds]) -> Self {
        let local: [&Bounds; LANES] =
            each_lane!(lane => &local_boxes[locals[lane].geometry as usize]);
        let [x0, y0, z0, x1] = L::load_quads(each_lane!(lane => quad::<0>(local[lane])));
        let [_, _, y1, z1] = L::load_quads(each_lane!(lane => quad::<2>(local[lane])));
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

    /// A block's boxes, but `other` in some lanes.
    #[inline(always)]
    pub(super) fn load_or(boxes: &BoxBlock, lanes: u8, other: &Bounds) -> Self {
        let (mut all, takes_other) = (Self::splat(other), L::from_bits(lanes));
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
        finite.to_bits()
    }

    /// The same along one axis.
    #[inline(always)]
    pub(super) fn transform_axis(
        &self,
        axis: usize,
        worlds: [&Matrix; LANES],
        boxes: &mut BoxBlock,
    ) -> L {
        let matrix_row = L::load_quads(each_lane!(lane => &worlds[lane][axis]));
        self.transform_by_row(axis, matrix_row, boxes)
    }

    /// The same, from that row of each matrix.
    #[inline(always)]
    pub(super) fn transform_by_row(
        &self,
        axis: usize,
        matrix_row: [L; 4],
        boxes: &mut BoxBlock,
    ) -> L {
        let Extent { min, max } = extent(matrix_row, self.min, self.max);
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
            ahead.step(3);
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
        ahead.step(3);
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
