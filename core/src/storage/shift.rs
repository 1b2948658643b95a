//! Moving some rows of a page by one step, in every kind of column.

use std::hint::select_unpredictable;
use std::ops::Range;

use pleach_simd::{BoxColumn, Column, ROWS, RowMask};

/// Moves the rows from `hole` up to `gap` one step toward `gap`, which is dead. That leaves `hole`
/// dead instead.
pub(super) struct Shift {
    pub(super) hole: usize,
    pub(super) gap: usize,
    /// The rows from one to the other, both included.
    pub(super) touched: RowMask,
    sources: Range<usize>,
    target: usize,
}

impl Shift {
    /// The shortest shift that leaves a dead row just after `row`, unless there are no `gaps`.
    #[inline(always)]
    pub(super) fn to_open_after(row: usize, gaps: RowMask) -> Option<Self> {
        if gaps.is_empty() {
            return None;
        }
        // How many rows would move in each direction. A side without a gap counts as 64 rows, and
        // so loses.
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

    /// Whether a row passes one of `segment_starts`, each of which lies just before its row.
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
