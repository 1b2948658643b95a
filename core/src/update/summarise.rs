//! Keeps each segment's box the exact union of its rows' boxes.

use pleach_simd::{Bounds, BoxBlock, BoxColumn, Kernels, LANES, RowMask};

use super::Job;
use crate::storage::runs;

/// Up to this many changed boxes are checked one by one. It reads three cache lines for each, where
/// fitting a page afresh reads 24.
const FEW_BOXES: usize = 2;

impl Job {
    /// Whether so little changes that the segments may only have to grow.
    #[inline]
    pub(super) fn is_slight(&self) -> bool {
        !self.scrambled
            && (self.outdated | self.boxes)
                .into_iter()
                .nth(FEW_BOXES)
                .is_none()
    }

    /// The rows that call for fitting their segments afresh. It reads the boxes of the last update.
    #[inline]
    pub(super) fn unsettling_rows(&self, boxes: &BoxColumn, segments: &BoxBlock) -> RowMask {
        if self.scrambled {
            return RowMask::ALL;
        }
        if !self.is_slight() {
            return self.outdated | self.boxes;
        }
        // A union is the same without a box that reaches none of its faces.
        let reaches_a_face = |&row: &usize| {
            let (old, union) = (boxes.get(row), segments.get(self.segment_of(row)));
            (0..3).fold(false, |any, i| {
                any | (old.min[i] == union.min[i]) | (old.max[i] == union.max[i])
            })
        };
        self.outdated.into_iter().filter(reaches_a_face).collect()
    }

    #[inline]
    fn segment_of(&self, row: usize) -> usize {
        (self.cuts - RowMask::after(row)).len()
    }

    /// Fits afresh the segments that hold `unsettling` rows, grows the others to take their new
    /// boxes, and finds the page's box.
    #[inline]
    pub(super) fn summarise(
        &mut self,
        kernels: Kernels,
        unsettling: RowMask,
        boxes: &BoxColumn,
        segments: &mut BoxBlock,
    ) {
        let mut whole = Bounds::EMPTY;
        for (lane, rows) in (0..LANES).zip(runs(self.cuts)) {
            let bounds = if (rows & unsettling).is_empty() {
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
