//! Matrices and boxes of whole columns in one pass: the path for rows that have all moved.
//!
//! It does the arithmetic of the separate kernels, but block by block with the stages overlapped.
//! That hides the latency from parent to child, and spreads the memory traffic evenly.

use bytemuck::{cast_mut, cast_ref};

use super::boxes::BoxLanes;
use super::local::{about_pivot, local_block};
use super::siblings;
use super::world::Held;
use crate::columns::{block_of, block_of_mut};
use crate::lanes::{Lanes, copy, each_lane};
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
    /// The parent from outside that all rows have, if it is known that they do.
    pub only_parent: Option<ParentRow>,
    /// The local boxes.
    pub local_boxes: LocalBoxes<'a>,
    /// The next pass's parts, matrices and boxes.
    pub ahead: [Ahead; 3],
}

impl WholeInput<'_> {
    /// A pass that reads no parts takes it that the next will not either.
    #[inline(always)]
    pub(super) fn worth_fetching(&self) -> [Ahead; 3] {
        let [locals, matrices, boxes] = self.ahead;
        let is_explicit = self.overrides.is_some_and(|all| all.composed.is_empty());
        match is_explicit && !matches!(self.local_boxes, LocalBoxes::Indexed(_)) {
            true => [Ahead::NONE, matrices, boxes],
            false => [locals, matrices, boxes],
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

/// Columns that stay in the cache from one pass to the next.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Workbench {
    /// A copy of the last pass's world matrices, and then the parents from outside.
    pub(super) worlds: [Column<Matrix>; 2],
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
#[cfg(target_arch = "x86_64")]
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
    if let Some(parent) = input.only_parent {
        // SAFETY: the caller's.
        return unsafe { siblings::pass::<L, STREAM>(input, parent, bench, output) };
    }
    let [mut next_locals, mut next_matrices, mut next_boxes] = input.worth_fetching();
    let mut finite = RowMask::NONE;
    let mut local = match input.local_boxes {
        LocalBoxes::Shared(bounds) => BoxLanes::<L>::splat(bounds),
        _ => BoxLanes::splat(&Bounds::ABSENT),
    };
    let wants_boxes = !matches!(input.local_boxes, LocalBoxes::Unwanted);
    // Each step composes one block, multiplies the one before and finishes the one before that. A
    // product may wait for the last, so they are spread out between pieces of the other work.
    for step in 0..BLOCKS + 2 {
        let mut products = Products::<L>::of(input.parents, step.wrapping_sub(1));
        let done = step.wrapping_sub(2);
        let (has_boxes, mut lanes) = (done < BLOCKS && wants_boxes, L::splat(0.0));

        products.next_two(0, bench);
        if step < BLOCKS {
            next_locals.step(6);
            match input.overrides {
                None => local_block::<L>(input.locals, step, &mut bench.locals),
                Some(overrides) => overrides.block::<L>(input.locals, step, &mut bench.locals),
            }
        }
        products.next_two(2, bench);
        if done < BLOCKS {
            if !STREAM {
                next_matrices.step(6);
                next_boxes.step(3);
            }
            let worlds = block_of(&bench.worlds[0], done);
            let matrices = block_of_mut(output.matrices, done);
            // SAFETY: the caller's.
            unsafe { copy::<L, STREAM, 12>(cast_ref(worlds), cast_mut(matrices)) };
        }
        if has_boxes {
            if let LocalBoxes::Indexed(table) = input.local_boxes {
                local = BoxLanes::gather(block_of(input.locals, done).each_ref(), table);
            }
            lanes = bench.box_axis(&local, done, 0);
        }
        products.next_two(4, bench);
        if has_boxes {
            lanes = lanes & bench.box_axis(&local, done, 1);
        }
        products.next_two(6, bench);
        if has_boxes {
            lanes = lanes & bench.box_axis(&local, done, 2);
            finite |= RowMask::from_lanes(done, lanes.to_bits());
            let (boxes, to) = (&bench.boxes.0[done], &mut output.boxes.0[done]);
            // SAFETY: the caller's.
            unsafe { copy::<L, STREAM, 6>(cast_ref(boxes), cast_mut(to)) };
        }
    }
    finite
}

/// The products of one block, or of none if that lies outside the column.
struct Products<'a, L> {
    parents: &'a Column<ParentRow>,
    block: usize,
    /// Whether each row but the first and the last, which may be a gap, is the child of the one
    /// before. Keeping that in registers halves the wait for it.
    is_chain: bool,
    last: Held<L>,
}

impl<'a, L: Lanes> Products<'a, L> {
    #[inline(always)]
    fn of(parents: &'a Column<ParentRow>, block: usize) -> Self {
        // One byte a lane, so that one comparison covers the block.
        const INNER: u64 = u64::from_le_bytes([0, 255, 255, 255, 255, 255, 255, 0]);
        const LANE_BEFORE: u64 = u64::from_le_bytes([0, 0, 1, 2, 3, 4, 5, 6]);
        const ONES: u64 = u64::from_le_bytes([0, 1, 1, 1, 1, 1, 1, 1]);
        let is_chain = block < BLOCKS && {
            let found = u64::from_le_bytes(
                each_lane!(lane => block_of(parents, block)[lane].index() as u8),
            );
            let chain = LANE_BEFORE + ONES * (block * LANES) as u64;
            (found ^ chain) & INNER == 0
        };
        Self {
            parents,
            block,
            is_chain,
            last: Held::load(&IDENTITY),
        }
    }

    #[inline(always)]
    fn next_two(&mut self, first: usize, bench: &mut Workbench) {
        if self.is_chain {
            self.next(first, first != 0, bench);
            self.next(first + 1, first + 2 != LANES, bench);
        } else if self.block < BLOCKS {
            self.next(first, false, bench);
            self.next(first + 1, false, bench);
        }
    }

    #[inline(always)]
    fn next(&mut self, lane: usize, follows_last: bool, bench: &mut Workbench) {
        let block = self.block % BLOCKS;
        if !follows_last {
            let parent = block_of(self.parents, block)[lane];
            self.last = Held::load(&bench.worlds.as_flattened()[parent.index()]);
        }
        let [x, y, z] = &bench.locals.0;
        let local = [
            block_of(x, block)[lane],
            block_of(y, block)[lane],
            block_of(z, block)[lane],
        ];
        self.last = self.last.times(&local);
        block_of_mut(&mut bench.worlds[0], block)[lane] = self.last.to_matrix();
    }
}

impl Workbench {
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
    pub(super) fn block<L: Lanes>(
        &self,
        parts: &Column<Local>,
        block: usize,
        locals: &mut LocalMatrices,
    ) {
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
