//! Moving some rows of a page by one step, in every kind of column.

use std::hint::select_unpredictable;
use std::ops::Range;

use pleach_simd::{BoxColumn, Column, ROWS, RowMask};

/// A move of the rows from `hole` to just short of `gap`, each by one step toward `gap`. Beforehand
/// `gap` is dead, and afterwards `hole` is.
pub(super) struct Shift {
    /// The row that the shift frees.
    pub(super) hole: usize,
    /// The dead row that the shift fills.
    pub(super) gap: usize,
    /// The rows from `hole` to `gap`, both included.
    pub(super) touched: RowMask,
    /// The rows that move.
    sources: Range<usize>,
    /// Where the first of `sources` goes.
    target: usize,
}

impl Shift {
    /// The shortest shift that leaves a dead row just after the node that is now in `row`, or
    /// `None` if there are no `gaps`.
    #[inline(always)]
    pub(super) fn to_open_after(row: usize, gaps: RowMask) -> Option<Self> {
        if gaps.is_empty() {
            return None;
        }
        // How many rows would move in each direction. A side without a gap counts as 64 rows, so
        // the other side is chosen.
        let up = (gaps.0 >> row >> 1).trailing_zeros() as usize;
        let down = (gaps.0 << (ROWS - 1 - row)).leading_zeros() as usize;
        let (hole, gap) = select_unpredictable(
            up <= down,
            (row + 1, row + 1 + up),
            (row, row.wrapping_sub(down)),
        );
        Some(Self::new(hole, gap))
    }

    #[inline]
    fn new(hole: usize, gap: usize) -> Self {
        let (sources, target) = if hole < gap {
            (hole..gap, hole + 1)
        } else {
            (gap + 1..hole + 1, gap)
        };
        Self {
            hole,
            gap,
            touched: RowMask::between(hole.min(gap), hole.max(gap)),
            sources,
            target,
        }
    }

    #[inline]
    fn is_up(&self) -> bool {
        self.hole < self.gap
    }

    /// Whether the shift moves a row from one segment to another. A boundary between segments lies
    /// just before each row in `segment_starts`.
    #[inline]
    pub(super) fn crosses(&self, segment_starts: RowMask) -> bool {
        !(segment_starts & (self.touched - RowMask::only(self.hole.min(self.gap)))).is_empty()
    }

    #[inline]
    pub(super) fn mask(&self, mask: &mut RowMask) {
        let moving = (*mask & (self.touched - RowMask::only(self.gap))).0;
        let moved = if self.is_up() {
            moving << 1
        } else {
            moving >> 1
        };
        *mask = (*mask - self.touched) | RowMask(moved);
    }

    #[inline]
    pub(super) fn column<T: Copy>(&self, column: &mut Column<T>) {
        column.copy_within(self.sources.clone(), self.target);
    }

    #[inline]
    pub(super) fn boxes(&self, boxes: &mut BoxColumn) {
        // Starting at the gap, so that nothing is overwritten before it has moved.
        for step in 0..self.sources.len() {
            let (from, to) = if self.is_up() {
                (self.gap - step - 1, self.gap - step)
            } else {
                (self.gap + step + 1, self.gap + step)
            };
            boxes.set(to, boxes.get(from));
        }
    }
}
