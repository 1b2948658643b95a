//! World matrices and boxes of a whole column in one pass: the path for pages whose rows have all
//! moved.
//!
//! The plain algorithm is:
//!
//! ```text
//! for row in 0..ROWS:
//!     local      = translation[row] * rotation[row] * scale[row]
//!     world[row] = world[parent[row]] * local
//!     box[row]   = the box around world[row] * local_box[row]
//! ```
//!
//! The arithmetic is that of the separate kernels in [`local`](super::local),
//! [`world`](super::world) and [`boxes`](super::boxes), so the bits are the same. What differs is
//! the schedule:
//!
//! - **No masks.** Every row is computed, gaps included, in blocks of [`LANES`] rows.
//! - **A software pipeline.** Step `n` composes the local matrices of block `n`, multiplies block
//!   `n - 1` by its parents, and stores block `n - 2` and computes its boxes. The loads and stores
//!   are then spread evenly over the pass, where separate kernels would issue them in bursts.
//! - **Interleaved products.** A row's parent may be the row just before it, so each product may
//!   have to wait for the previous one. The products are issued two at a time between pieces of
//!   the other two stages, which give the processor independent work during that wait.
//! - **Chains stay in registers.** Where each row of a block is the child of the row before, the
//!   parent's matrix is not loaded back from memory. This halves the latency from parent to child.
//! - **One array of parents.** [`KernelScratch`] keeps this column's world matrices directly before
//!   those of parents from other pages, so a parent of either kind is found without a branch.
//! - **Paced prefetching.** Each step prefetches one block of each column of a later page.
//!   [`Ahead`] says why they are not all requested at once.
//! - **Streaming stores.** With `STREAM`, the output bypasses the cache, which saves reading the
//!   memory that it overwrites, and so the output columns are not prefetched. Results are computed
//!   in the scratch and copied out block by block, so that nothing has to read the output back.
//! - **Siblings.** Rows that share one parent do not depend on each other, and take the simpler
//!   pass in [`siblings`].

use bytemuck::{cast_mut, cast_ref};

use super::boxes::BoxLanes;
use super::local::{about_pivot, local_block};
use super::siblings;
use super::world::SimdMatrix;
use crate::columns::{VECTORS_PER_BOX_BLOCK, VECTORS_PER_MATRIX_BLOCK, block_of, block_of_mut};
use crate::lanes::{Lanes, copy, each_lane};
use crate::prefetch::{LINES_PER_BOX_BLOCK, LINES_PER_LOCAL_BLOCK, LINES_PER_MATRIX_BLOCK};
use crate::{
    Ahead, BLOCKS, Bounds, BoxColumn, Column, ColumnsAhead, IDENTITY, LANES, Local, LocalMatrices,
    Matrix, ParentRow, ROWS, RowMask,
};

/// The rows' local boxes.
#[derive(Clone, Copy, Debug)]
pub enum LocalBoxes<'a> {
    /// A table indexed by [`Local::geometry`]. Every row's index must be in range.
    Indexed(&'a [Bounds]),
    /// One box for every row, as instances of a mesh have. This saves a look-up for each row.
    Shared(&'a Bounds),
    /// No local boxes. No world boxes are written.
    Unwanted,
}

/// Pivots and explicit matrices, for rows whose local matrix is not just position, rotation and
/// scale. Each column comes with the mask of the rows that have a value in it.
#[derive(Clone, Copy, Debug)]
pub struct Overrides<'a> {
    /// The rows whose matrix is composed from position, rotation and scale. A block with no such
    /// row is copied from `matrices`.
    pub composed: RowMask,
    /// The points that rows rotate and scale about.
    pub pivots: Option<(&'a Column<[f32; 3]>, RowMask)>,
    /// Explicit local matrices, which replace a row's position, rotation, scale and pivot.
    pub matrices: Option<(&'a Column<Matrix>, RowMask)>,
    /// A later page's explicit matrices, to prefetch.
    pub ahead: Ahead,
}

/// What a pass over whole columns reads.
#[derive(Clone, Copy, Debug)]
pub struct WholeInput<'a> {
    /// Every row's position, rotation, scale and geometry index.
    pub locals: &'a Column<Local>,
    /// The pivots and explicit matrices, if there are any.
    pub overrides: Option<&'a Overrides<'a>>,
    /// Every row's parent.
    pub parents: &'a Column<ParentRow>,
    /// The parent of every row, if the rows are known to be siblings. `parents` is then ignored.
    ///
    /// It must be a [`ParentRow::outside`], since a row of this column cannot be the parent of all
    /// of its rows. Debug builds check this, and release builds use only its row number.
    pub only_parent: Option<ParentRow>,
    /// The local boxes.
    pub local_boxes: LocalBoxes<'a>,
    /// A later page's columns, to prefetch.
    pub ahead: ColumnsAhead,
}

impl WholeInput<'_> {
    /// A pass with only explicit matrices and no indexed boxes never reads `locals`. The later page
    /// is assumed to be alike, so its `locals` are then not prefetched.
    #[inline(always)]
    pub(super) fn columns_to_prefetch(&self) -> ColumnsAhead {
        let ahead = self.ahead;
        let is_explicit = self.overrides.is_some_and(|all| all.composed.is_empty());
        match is_explicit && !matches!(self.local_boxes, LocalBoxes::Indexed(_)) {
            true => ColumnsAhead {
                locals: Ahead::NONE,
                ..ahead
            },
            false => ahead,
        }
    }
}

/// Where a pass over whole columns writes.
#[derive(Debug)]
pub struct WholeOutput<'a> {
    /// The world matrices, aligned to 32 bytes.
    pub matrices: &'a mut Column<Matrix>,
    /// The world boxes.
    pub boxes: &'a mut BoxColumn,
}

/// The kernels' working memory. It is reused from page to page, so it stays in the cache.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct KernelScratch {
    /// A copy of the last pass's world matrices, followed by those of parents from outside the
    /// column. [`ParentRow::index`] indexes the two as one array.
    pub(super) worlds: [Column<Matrix>; 2],
    /// The local matrices of the page being updated.
    pub locals: LocalMatrices,
    /// A copy of the last pass's world boxes.
    pub boxes: BoxColumn,
}

impl KernelScratch {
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

    /// Both of those, so that a parent can be copied from the one to the other.
    #[inline]
    pub fn worlds_and_outside(&mut self) -> &mut [Column<Matrix>; 2] {
        &mut self.worlds
    }
}

impl Default for KernelScratch {
    fn default() -> Self {
        Self::new()
    }
}

#[inline(always)]
pub(crate) fn update_whole<L: Lanes>(
    input: &WholeInput<'_>,
    scratch: &mut KernelScratch,
    output: WholeOutput<'_>,
) -> RowMask {
    // SAFETY: nothing is streamed.
    unsafe { pass::<L, false>(input, scratch, output) }
}

/// # Safety
/// As for [`Lanes::stream`], on the output.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) unsafe fn stream_whole<L: Lanes>(
    input: &WholeInput<'_>,
    scratch: &mut KernelScratch,
    output: WholeOutput<'_>,
) -> RowMask {
    assert!(output.matrices.as_ptr().addr().is_multiple_of(32));
    // SAFETY: the matrices are aligned, as boxes always are, and the caller fences.
    unsafe { pass::<L, true>(input, scratch, output) }
}

/// # Safety
/// With `STREAM`, as for [`Lanes::stream`] on the output.
#[inline(always)]
unsafe fn pass<L: Lanes, const STREAM: bool>(
    input: &WholeInput<'_>,
    scratch: &mut KernelScratch,
    output: WholeOutput<'_>,
) -> RowMask {
    if let Some(parent) = input.only_parent {
        // SAFETY: with `STREAM`, the caller aligns the output and fences.
        return unsafe { siblings::pass::<L, STREAM>(input, parent, scratch, output) };
    }
    let mut ahead = input.columns_to_prefetch();
    let mut finite = RowMask::NONE;
    let mut local = match input.local_boxes {
        LocalBoxes::Shared(bounds) => BoxLanes::<L>::splat(bounds),
        _ => BoxLanes::splat(&Bounds::ABSENT),
    };
    let wants_boxes = !matches!(input.local_boxes, LocalBoxes::Unwanted);
    // The pipeline takes two extra steps to drain. While it fills, the later stages' block numbers
    // wrap around, so one test against `BLOCKS` skips a stage both then and while it drains.
    for step in 0..BLOCKS + 2 {
        let mut multiplier = BlockMultiplier::<L>::new(input.parents, step.wrapping_sub(1));
        let done = step.wrapping_sub(2);
        let (has_boxes, mut finite_lanes) = (done < BLOCKS && wants_boxes, L::splat(0.0));

        multiplier.multiply_pair(0, scratch);
        if step < BLOCKS {
            ahead.locals.step(LINES_PER_LOCAL_BLOCK);
            match input.overrides {
                None => local_block::<L>(input.locals, step, &mut scratch.locals),
                Some(overrides) => {
                    overrides.write_block::<L>(input.locals, step, &mut scratch.locals)
                }
            }
        }
        multiplier.multiply_pair(2, scratch);
        if done < BLOCKS {
            if !STREAM {
                ahead.matrices.step(LINES_PER_MATRIX_BLOCK);
                ahead.boxes.step(LINES_PER_BOX_BLOCK);
            }
            let worlds = block_of(&scratch.worlds[0], done);
            let matrices = block_of_mut(output.matrices, done);
            // SAFETY: with `STREAM`, the caller aligns the output and fences.
            unsafe {
                copy::<L, STREAM, VECTORS_PER_MATRIX_BLOCK>(cast_ref(worlds), cast_mut(matrices))
            };
        }
        if has_boxes {
            if let LocalBoxes::Indexed(table) = input.local_boxes {
                local = BoxLanes::gather(block_of(input.locals, done).each_ref(), table);
            }
            finite_lanes = scratch.box_axis(&local, done, 0);
        }
        multiplier.multiply_pair(4, scratch);
        if has_boxes {
            finite_lanes = finite_lanes & scratch.box_axis(&local, done, 1);
        }
        multiplier.multiply_pair(6, scratch);
        if has_boxes {
            finite_lanes = finite_lanes & scratch.box_axis(&local, done, 2);
            finite |= RowMask::from_lanes(done, finite_lanes.to_bitmask());
            let (boxes, to) = (&scratch.boxes.0[done], &mut output.boxes.0[done]);
            // SAFETY: with `STREAM`, the caller aligns the output and fences.
            unsafe { copy::<L, STREAM, VECTORS_PER_BOX_BLOCK>(cast_ref(boxes), cast_mut(to)) };
        }
    }
    finite
}

/// Multiplies the local matrices of one block by their parents' world matrices. It does nothing if
/// `block` is out of range.
struct BlockMultiplier<'a, L> {
    parents: &'a Column<ParentRow>,
    block: usize,
    /// Whether each inner row of the block is the child of the row before it. The first and last
    /// rows always load their parents: the first has no row before it here, and the last may be
    /// a gap.
    is_chain: bool,
    /// The world matrix of the row that was multiplied last.
    last: SimdMatrix<L>,
}

impl<'a, L: Lanes> BlockMultiplier<'a, L> {
    #[inline(always)]
    fn new(parents: &'a Column<ParentRow>, block: usize) -> Self {
        // A parent index is one byte, so one `u64` comparison checks the whole block. In a chain,
        // lane `i` has the parent `first_row + i - 1`.

        // Selects the lanes that must follow the chain: all but the first and the last.
        const INNER: u64 = u64::from_le_bytes([0, 255, 255, 255, 255, 255, 255, 0]);
        // `i - 1` in the byte of each lane `i` that has a lane before it.
        const LANE_BEFORE: u64 = u64::from_le_bytes([0, 0, 1, 2, 3, 4, 5, 6]);
        // Multiplying by this copies `first_row` into each of those bytes.
        const ONES: u64 = u64::from_le_bytes([0, 1, 1, 1, 1, 1, 1, 1]);
        let is_chain = block < BLOCKS && {
            let found = u64::from_le_bytes(
                each_lane!(lane => block_of(parents, block)[lane].index() as u8),
            );
            let first_row = (block * LANES) as u64;
            let chain = LANE_BEFORE + ONES * first_row;
            (found ^ chain) & INNER == 0
        };
        Self {
            parents,
            block,
            is_chain,
            last: SimdMatrix::load(&IDENTITY),
        }
    }

    /// Multiplies the rows in lanes `first` and `first + 1`.
    #[inline(always)]
    fn multiply_pair(&mut self, first: usize, scratch: &mut KernelScratch) {
        if self.is_chain {
            self.multiply_row(first, first != 0, scratch);
            self.multiply_row(first + 1, first + 2 != LANES, scratch);
        } else if self.block < BLOCKS {
            self.multiply_row(first, false, scratch);
            self.multiply_row(first + 1, false, scratch);
        }
    }

    #[inline(always)]
    fn multiply_row(&mut self, lane: usize, parent_is_last: bool, scratch: &mut KernelScratch) {
        // The remainder changes nothing, but lets the compiler drop the bounds checks.
        let block = self.block % BLOCKS;
        if !parent_is_last {
            let parent = block_of(self.parents, block)[lane];
            self.last = SimdMatrix::load(&scratch.worlds.as_flattened()[parent.index()]);
        }
        let [x, y, z] = &scratch.locals.0;
        let local = [
            block_of(x, block)[lane],
            block_of(y, block)[lane],
            block_of(z, block)[lane],
        ];
        self.last = self.last.multiply(&local);
        block_of_mut(&mut scratch.worlds[0], block)[lane] = self.last.to_matrix();
    }
}

impl KernelScratch {
    /// Writes one axis of a block's boxes, and returns the lanes that came out finite.
    #[inline(always)]
    fn box_axis<L: Lanes>(&mut self, local: &BoxLanes<L>, block: usize, axis: usize) -> L {
        let worlds = block_of(&self.worlds[0], block).each_ref();
        local.transform_axis(axis, worlds, &mut self.boxes.0[block])
    }
}

impl Overrides<'_> {
    /// Writes the local matrices of one block.
    #[inline(always)]
    pub(super) fn write_block<L: Lanes>(
        &self,
        locals: &Column<Local>,
        block: usize,
        output: &mut LocalMatrices,
    ) {
        // `self` is shared, so the position in the prefetched column is derived from `block`.
        self.ahead
            .skip(LINES_PER_MATRIX_BLOCK * block)
            .step(LINES_PER_MATRIX_BLOCK);
        let composed = self.composed.in_block(block);
        if let Some((matrices, _)) = self.matrices.filter(|_| composed.is_empty()) {
            let first = block * LANES;
            each_lane!(lane => output.set(first + lane, matrices[first + lane]));
            return;
        }
        local_block::<L>(locals, block, output);
        if let Some((pivots, rows)) = self.pivots {
            for row in rows & composed {
                output.set(row, about_pivot(output.get(row), pivots[row]));
            }
        }
        if let Some((matrices, rows)) = self.matrices {
            for row in rows.in_block(block) {
                output.set(row, matrices[row]);
            }
        }
    }
}
