//! Matrices and boxes of whole columns in one pass: the path for rows that have all moved.
//!
//! It does the arithmetic of the separate kernels, but block by block with the stages overlapped.
//! That hides the latency from parent to child, and spreads the memory traffic evenly.

use bytemuck::{cast_mut, cast_ref};

use super::boxes::BoxLanes;
use super::local::{about_pivot, local_block};
use super::world::product;
use crate::columns::{block_of, block_of_mut};
use crate::lanes::{Lanes, each_lane};
use crate::{
    Ahead, BLOCKS, Bounds, BoxColumn, Column, IDENTITY, LANES, Local, LocalMatrices, Matrix,
    ParentRow, ROWS, RowMask,
};

/// The rows' local boxes.
#[derive(Clone, Copy, Debug)]
pub enum LocalBoxes<'a> {
    /// A table that every row's geometry index lies within.
    Indexed(&'a [Bounds]),
    /// One box for all, as instances have. It saves looking each up.
    Shared(&'a Bounds),
    /// None, and no world boxes are written.
    Unwanted,
}

/// The rows whose local matrices are more than their parts. Each column comes with the rows in
/// which it means something.
#[derive(Clone, Copy, Debug)]
pub struct Overrides<'a> {
    /// The rows whose parts count. Blocks without one are not composed.
    pub composed: RowMask,
    /// Points to turn and scale about.
    pub pivots: Option<(&'a Column<[f32; 3]>, RowMask)>,
    /// Matrices that replace the parts and the pivots.
    pub matrices: Option<(&'a Column<Matrix>, RowMask)>,
    /// The next pass's matrices.
    pub ahead: Ahead,
}

/// What a pass over whole columns reads.
#[derive(Clone, Copy, Debug)]
pub struct WholeInput<'a> {
    /// Every row's parts.
    pub locals: &'a Column<Local>,
    /// What else goes into the local matrices.
    pub overrides: Option<&'a Overrides<'a>>,
    /// Every row's parent.
    pub parents: &'a Column<ParentRow>,
    /// The local boxes.
    pub local_boxes: LocalBoxes<'a>,
    /// The next pass's parts, matrices and boxes.
    pub ahead: [Ahead; 3],
}

/// Where a pass over whole columns writes.
#[derive(Debug)]
pub struct WholeOutput<'a> {
    /// The world matrices, aligned to 32 bytes.
    pub matrices: &'a mut Column<Matrix>,
    /// The world boxes.
    pub boxes: &'a mut BoxColumn,
}

/// Columns that stay in the cache from one pass to the next.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Workbench {
    /// A copy of the last pass's world matrices, and then the parents from outside.
    worlds: [Column<Matrix>; 2],
    /// Scratch for local matrices.
    pub locals: LocalMatrices,
    /// A copy of the last pass's world boxes.
    pub boxes: BoxColumn,
}

impl Workbench {
    /// Identity matrices and empty boxes.
    pub fn new() -> Self {
        Self {
            worlds: [[IDENTITY; ROWS]; 2],
            locals: LocalMatrices::IDENTITY,
            boxes: BoxColumn::EMPTY,
        }
    }

    /// The last pass's world matrices.
    #[inline]
    pub fn worlds(&self) -> &Column<Matrix> {
        &self.worlds[0]
    }

    /// The world matrices of parents from outside.
    #[inline]
    pub fn outside(&self) -> &Column<Matrix> {
        &self.worlds[1]
    }

    /// Sets the world matrix of a parent from outside.
    #[inline]
    pub fn set_outside(&mut self, row: usize, world: Matrix) {
        self.worlds[1][row] = world;
    }
}

impl Default for Workbench {
    fn default() -> Self {
        Self::new()
    }
}

#[inline(always)]
pub(crate) fn update_whole<L: Lanes>(
    input: &WholeInput<'_>,
    bench: &mut Workbench,
    output: WholeOutput<'_>,
) -> RowMask {
    // SAFETY: nothing is streamed.
    unsafe { pass::<L, false>(input, bench, output) }
}

/// # Safety
/// As for [`Lanes::stream`], on the output.
#[inline(always)]
pub(crate) unsafe fn stream_whole<L: Lanes>(
    input: &WholeInput<'_>,
    bench: &mut Workbench,
    output: WholeOutput<'_>,
) -> RowMask {
    assert!(output.matrices.as_ptr().addr().is_multiple_of(32));
    // SAFETY: the matrices are aligned, as boxes always are, and the caller fences.
    unsafe { pass::<L, true>(input, bench, output) }
}

/// # Safety
/// With `STREAM`, as for [`Lanes::stream`] on the output.
#[inline(always)]
unsafe fn pass<L: Lanes, const STREAM: bool>(
    input: &WholeInput<'_>,
    bench: &mut Workbench,
    output: WholeOutput<'_>,
) -> RowMask {
    let [mut next_locals, mut next_matrices, mut next_boxes] = input.ahead;
    if STREAM {
        // One line of each is enough to have their addresses translated by the time of the stores.
        next_matrices.step(1);
        next_boxes.step(1);
    }
    let mut finite = RowMask::NONE;
    for step in 0..BLOCKS + 2 {
        if step < BLOCKS {
            next_locals.step(6);
            match input.overrides {
                None => local_block::<L>(input.locals, step, &mut bench.locals),
                Some(overrides) => overrides.block::<L>(input.locals, step, &mut bench.locals),
            }
        }
        if let Some(block @ ..BLOCKS) = step.checked_sub(1) {
            if !STREAM {
                next_matrices.step(6);
            }
            let worlds = bench.worlds.as_flattened_mut();
            // Unrolled, so that only the parents' addresses are left to work out.
            each_lane!(lane => {
                let row = block * LANES + lane;
                let parent = &worlds[input.parents[row].index()];
                worlds[row] = product::<L>(parent, &bench.locals.get(row));
            });
        }
        if let Some(block) = step.checked_sub(2) {
            if !STREAM {
                next_boxes.step(3);
            }
            let (worlds, boxes) = (block_of(&bench.worlds[0], block), &mut bench.boxes.0[block]);
            let matrices = block_of_mut(output.matrices, block);
            // SAFETY: the caller's.
            unsafe { copy::<L, STREAM, 12>(cast_ref(worlds), cast_mut(matrices)) };
            let local = match input.local_boxes {
                LocalBoxes::Indexed(table) => {
                    BoxLanes::<L>::gather(block_of(input.locals, block), table)
                }
                LocalBoxes::Shared(bounds) => BoxLanes::splat(bounds),
                LocalBoxes::Unwanted => continue,
            };
            let lanes = local.transform(worlds, boxes);
            finite |= RowMask::from_lanes(block, lanes);
            // SAFETY: the caller's.
            unsafe { copy::<L, STREAM, 6>(cast_ref(boxes), cast_mut(&mut output.boxes.0[block])) };
        }
    }
    finite
}

impl Overrides<'_> {
    /// Writes the local matrices of one block.
    #[inline(always)]
    fn block<L: Lanes>(&self, parts: &Column<Local>, block: usize, locals: &mut LocalMatrices) {
        self.ahead.skip(6 * block).step(6);
        let composed = self.composed.in_block(block);
        if let Some((matrices, _)) = self.matrices.filter(|_| composed.is_empty()) {
            let first = block * LANES;
            each_lane!(lane => locals.set(first + lane, matrices[first + lane]));
            return;
        }
        local_block::<L>(parts, block, locals);
        if let Some((pivots, rows)) = self.pivots {
            for row in rows & composed {
                locals.set(row, about_pivot(locals.get(row), pivots[row]));
            }
        }
        if let Some((matrices, rows)) = self.matrices {
            for row in rows.in_block(block) {
                locals.set(row, matrices[row]);
            }
        }
    }
}

/// # Safety
/// With `STREAM`, as for [`Lanes::stream`] on `to`.
#[inline(always)]
unsafe fn copy<L: Lanes, const STREAM: bool, const N: usize>(
    from: &[[f32; LANES]; N],
    to: &mut [[f32; LANES]; N],
) {
    for (from, to) in from.iter().zip(to) {
        if STREAM {
            // SAFETY: the caller's.
            unsafe { L::load(from).stream(to) };
        } else {
            *to = *from;
        }
    }
}
