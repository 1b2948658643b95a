//! Keeps each segment's box the exact union of its rows' boxes.

use pleach_simd::{Bounds, BoxBlock, BoxColumn, Kernels, LANES, RowMask, rows_no_deeper};

use super::job::PageJob;
use crate::storage::{Page, segment_rows, segment_rows_between};

impl PageJob {
    /// Marks the segments whose faces an outdated box reaches. A union is the same without any
    /// other. It reads the boxes of the last update.
    #[inline(always)]
    pub(super) fn add_refit_rows(&mut self, boxes: &BoxColumn, segments: &BoxBlock) {
        for row in self.outdated {
            let segment = (self.segment_starts - RowMask::after(row)).len();
            let (old, union) = (boxes.get(row), segments.get(segment));
            let reaches_a_face = (0..3).fold(false, |any, i| {
                any | (old.min[i] == union.min[i]) | (old.max[i] == union.max[i])
            });
            if reaches_a_face {
                self.refit_rows |= segment_rows_between(self.segment_starts, row, row);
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
        for (lane, rows) in (0..LANES).zip(segment_rows(self.segment_starts)) {
            let bounds = if (rows & self.refit_rows).is_empty() {
                let new = (rows & self.boxes & self.has_box).into_iter();
                new.fold(segments.get(lane), |union, row| union.union(boxes.get(row)))
            } else {
                kernels.union(&boxes.0, rows & self.has_box)
            };
            segments.set(lane, bounds);
            whole = whole.union(bounds);
        }
        self.bounds = whole;
    }
}

/// The rows at which to cut a page into segments: its shallowest, where whole objects start.
pub(super) fn find_segment_starts(page: Page<'_>) -> RowMask {
    let shallowest = rows_no_deeper(page.depths, page.min_depth);
    let starts = shallowest & RowMask::after(page.first_row());
    // With this many, a segment would hold several objects, and rule out little more than the page.
    if starts.len() > 2 * LANES {
        return RowMask::NONE;
    }
    starts.into_iter().take(LANES - 1).collect()
}
