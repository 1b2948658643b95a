//! A [whole pass](super::whole) over rows that have one parent. None waits for another, so each
//! stays in its lane from its parts to its box.

use bytemuck::{cast_mut, cast_ref};

use super::boxes::BoxLanes;
use super::local::compose_across;
use super::world::row_across;
use crate::columns::{block_of, block_of_mut};
use crate::lanes::{Lanes, copy};
use crate::{BLOCKS, LANES, LocalBoxes, ParentRow, RowMask, WholeInput, WholeOutput, Workbench};

/// # Safety
/// With `STREAM`, as for [`Lanes::stream`] on the output.
#[inline(always)]
pub(super) unsafe fn pass<L: Lanes, const STREAM: bool>(
    input: &WholeInput<'_>,
    parent: ParentRow,
    bench: &mut Workbench,
    output: WholeOutput<'_>,
) -> RowMask {
    let [mut next_locals, mut next_matrices, mut next_boxes] = input.worth_fetching();
    let (parent, mut finite) = (bench.outside()[parent.row()], RowMask::NONE);
    for block in 0..BLOCKS {
        next_locals.step(6);
        if !STREAM {
            next_matrices.step(6);
            next_boxes.step(3);
        }
        let parts = block_of(input.locals, block).each_ref();
        let local = match input.overrides {
            None => compose_across::<L>(parts),
            Some(overrides) => {
                overrides.block::<L>(input.locals, block, &mut bench.locals);
                let [top, middle, bottom] = &bench.locals.0;
                [
                    L::load_quads(block_of(top, block).each_ref()),
                    L::load_quads(block_of(middle, block).each_ref()),
                    L::load_quads(block_of(bottom, block).each_ref()),
                ]
            }
        };
        let rows = [
            row_across(&parent[0], &local),
            row_across(&parent[1], &local),
            row_across(&parent[2], &local),
        ];
        let worlds = block_of_mut(&mut bench.worlds[0], block);
        pack(rows, cast_mut(worlds));
        let matrices = block_of_mut(output.matrices, block);
        // SAFETY: the caller's.
        unsafe { copy::<L, STREAM, 12>(cast_ref(worlds), cast_mut(matrices)) };

        let local = match input.local_boxes {
            LocalBoxes::Indexed(table) => BoxLanes::<L>::gather(parts, table),
            LocalBoxes::Shared(bounds) => BoxLanes::splat(bounds),
            LocalBoxes::Unwanted => continue,
        };
        let boxes = &mut bench.boxes.0[block];
        let lanes = local.transform_by_row(0, rows[0], boxes)
            & local.transform_by_row(1, rows[1], boxes)
            & local.transform_by_row(2, rows[2], boxes);
        finite |= RowMask::from_lanes(block, lanes.to_bits());
        // SAFETY: the caller's.
        unsafe { copy::<L, STREAM, 6>(cast_ref(boxes), cast_mut(&mut output.boxes.0[block])) };
    }
    finite
}

/// Writes out the matrices of eight lanes: the first four, and then the others.
#[inline(always)]
fn pack<L: Lanes>(rows: [[L; 4]; 3], [front, back]: &mut [[[f32; LANES]; 6]; 2]) {
    let top = L::transpose_halves(rows[0]);
    let middle = L::transpose_halves(rows[1]);
    let bottom = L::transpose_halves(rows[2]);
    let rows = [top, middle, bottom];
    for index in 0..6 {
        let (first, second) = (2 * index, 2 * index + 1);
        let [low, high] = rows[first % 3][first / 3].pair_halves(rows[second % 3][second / 3]);
        (front[index], back[index]) = (low.to_array(), high.to_array());
    }
}
