//! Keeps each segment's box the exact union of its rows' boxes.

use pleach_simd::{Bounds, BoxBlock, BoxColumn, Kernels, LANES, RowMask};

use super::Job;
use crate::storage::{runs, runs_between};

impl Job {
    /// Marks the segments whose faces an outdated box reaches. A union is the same without any
    /// other. It reads the boxes of the last update.
    #[inline(always)]
    pub(super) fn find_unsettled(&mut self, boxes: &BoxColumn, segments: &BoxBlock) {
        for row in self.outdated {
            let segment = (self.cuts - RowMask::after(row)).len();
            let (old, union) = (boxes.get(row), segments.get(segment));
            let reaches_a_face = (0..3).fold(false, |any, i| {
                any | (old.min[i] == union.min[i]) | (old.max[i] == union.max[i])
            });
            if reaches_a_face {
                self.unsettled |= runs_between(self.cuts, row, row);
            }
        }
    }

    /// Fits afresh the unsettled segments, grows the others to take their new
    /// boxes, and finds the page's box.
    #[inline(always)]
    pub(super) fn summarise(
        &mut self,
        kernels: Kernels,
        boxes: &BoxColumn,
        segments: &mut BoxBlock,
    ) {
        let mut whole = Bounds::EMPTY;
        for (lane, rows) in (0..LANES).zip(runs(self.cuts)) {
            let bounds = if (rows & self.unsettled).is_empty() {
                let new = (rows & self.boxes & self.boxed).into_iter();
                new.fold(segments.get(lane), |union, row| union.union(boxes.get(row)))
            } else {
                kernels.union(&boxes.0, rows & self.boxed)
            };
            segments.set(lane, bounds);
            whole = whole.union(bounds);
        }
        self.bounds = whole;
    }
}
