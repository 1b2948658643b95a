//! The [whole pass](super::whole) for a column whose rows all have the same parent.
//!
//! The plain algorithm is:
//!
//! ```text
//! for row in 0..ROWS:
//!     world[row] = parent * local[row]
//!     box[row]   = the box around world[row] * local_box[row]
//! ```
//!
//! - **One row in each lane throughout.** No row depends on another, so eight rows stay in
//!   structure-of-arrays form from their position, rotation and scale to their boxes. The general
//!   pass transposes out of that form to multiply, and back into it for the boxes. Here the
//!   matrices are transposed once, to be stored.
//! - **No pipeline.** No product waits for another, so there is no latency to hide, and each block
//!   is finished before the next begins.
//!
//! Prefetching and streaming are as in the general pass.

use bytemuck::{cast_mut, cast_ref};

use super::boxes::BoxLanes;
use super::local::compose_soa;
use super::world::multiply_row_soa;
use crate::columns::{VECTORS_PER_BOX_BLOCK, VECTORS_PER_MATRIX_BLOCK, block_of, block_of_mut};
use crate::lanes::{Lanes, copy};
use crate::prefetch::{LINES_PER_BOX_BLOCK, LINES_PER_LOCAL_BLOCK, LINES_PER_MATRIX_BLOCK};
use crate::{
    BLOCKS, KernelScratch, LANES, LocalBoxes, ParentRow, RowMask, WholeInput, WholeOutput,
};

/// # Safety
/// With `STREAM`, as for [`Lanes::stream`] on the output.
#[inline(always)]
pub(super) unsafe fn pass<L: Lanes, const STREAM: bool>(
    input: &WholeInput<'_>,
    parent: ParentRow,
    scratch: &mut KernelScratch,
    output: WholeOutput<'_>,
) -> RowMask {
    debug_assert!(
        parent.is_outside(),
        "the first row has no parent in its own column"
    );
    let mut ahead = input.columns_to_prefetch();
    let (parent, mut finite) = (scratch.outside()[parent.row()], RowMask::NONE);
    for block in 0..BLOCKS {
        ahead.locals.step(LINES_PER_LOCAL_BLOCK);
        if !STREAM {
            ahead.matrices.step(LINES_PER_MATRIX_BLOCK);
            ahead.boxes.step(LINES_PER_BOX_BLOCK);
        }
        let locals = block_of(input.locals, block).each_ref();
        let local = match input.overrides {
            None => compose_soa::<L>(locals),
            Some(overrides) => {
                overrides.write_block::<L>(input.locals, block, &mut scratch.locals);
                let [top, middle, bottom] = &scratch.locals.0;
                [
                    L::load_transposed(block_of(top, block).each_ref()),
                    L::load_transposed(block_of(middle, block).each_ref()),
                    L::load_transposed(block_of(bottom, block).each_ref()),
                ]
            }
        };
        let rows = [
            multiply_row_soa(&parent[0], &local),
            multiply_row_soa(&parent[1], &local),
            multiply_row_soa(&parent[2], &local),
        ];
        let worlds = block_of_mut(&mut scratch.worlds[0], block);
        store_matrices(rows, cast_mut(worlds));
        let matrices = block_of_mut(output.matrices, block);
        // SAFETY: with `STREAM`, the caller aligns the output and fences.
        unsafe {
            copy::<L, STREAM, VECTORS_PER_MATRIX_BLOCK>(cast_ref(worlds), cast_mut(matrices))
        };

        let local = match input.local_boxes {
            LocalBoxes::Indexed(table) => BoxLanes::<L>::gather(locals, table),
            LocalBoxes::Shared(bounds) => BoxLanes::splat(bounds),
            LocalBoxes::Unwanted => continue,
        };
        let boxes = &mut scratch.boxes.0[block];
        let lanes = local.transform_by_row(0, rows[0], boxes)
            & local.transform_by_row(1, rows[1], boxes)
            & local.transform_by_row(2, rows[2], boxes);
        finite |= RowMask::from_lanes(block, lanes.to_bitmask());
        // SAFETY: with `STREAM`, the caller aligns the output and fences.
        unsafe {
            copy::<L, STREAM, VECTORS_PER_BOX_BLOCK>(
                cast_ref(boxes),
                cast_mut(&mut output.boxes.0[block]),
            )
        };
    }
    finite
}

/// Transposes eight matrices, one in each lane, into consecutive `Matrix` values. Those of the low
/// four lanes go to `front`, and those of the high four to `back`.
#[inline(always)]
fn store_matrices<L: Lanes>(
    rows: [[L; 4]; 3],
    [front, back]: &mut [[[f32; LANES]; VECTORS_PER_MATRIX_BLOCK / 2]; 2],
) {
    let top = L::transpose_halves(rows[0]);
    let middle = L::transpose_halves(rows[1]);
    let bottom = L::transpose_halves(rows[2]);
    let rows = [top, middle, bottom];
    // Each stored vector is two consecutive matrix rows. In memory, the `n`th of those is row
    // `n % 3` of matrix `n / 3`.
    for index in 0..VECTORS_PER_MATRIX_BLOCK / 2 {
        let (first, second) = (2 * index, 2 * index + 1);
        let [low, high] = rows[first % 3][first / 3].pair_halves(rows[second % 3][second / 3]);
        (front[index], back[index]) = (low.to_array(), high.to_array());
    }
}
