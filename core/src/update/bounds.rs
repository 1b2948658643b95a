//! Keeps the box of each segment of a page the exact union of its rows' boxes.
//!
//! The plain algorithm *refits* every segment of a page in which a box has changed:
//!
//! ```text
//! for segment in the page:
//!     segment.box = union of box[row] for each row of the segment that has a box
//! page.box = union of the segments' boxes
//! ```
//!
//! That reads all the page's boxes. Two things save most of the reading when few have changed:
//!
//! - **Only the segments from the first changed row to the last are refitted.**
//! - **With one or two changed boxes, a segment may only need to grow.** An old box that touched no
//!   face of its segment's box did not determine that box. The new union is then the old union with
//!   the new box added, and no other row is read.
//!
//! [`PageJob::prepare`] chooses between these.

use pleach_simd::{Bounds, BoxBlock, BoxColumn, Kernels, LANES, RowMask, rows_no_deeper};

use super::job::PageJob;
use crate::storage::{Page, segment_rows, segment_rows_between};

impl PageJob {
    /// Adds to `refit_rows` each segment in which an outdated box touches a face of the segment's
    /// box. Removing any other box leaves the union as it is. This reads the boxes of the last
    /// update, so it must come before the job overwrites them.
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

    /// Refits the segments in `refit_rows`, grows the others to include their new boxes, and
    /// computes the page's box.
    #[inline(always)]
    pub(super) fn fit_segments(
        &mut self,
        kernels: Kernels,
        boxes: &BoxColumn,
        segments: &mut BoxBlock,
    ) {
        let mut page_box = Bounds::EMPTY;
        for (lane, rows) in (0..LANES).zip(segment_rows(self.segment_starts)) {
            let bounds = if (rows & self.refit_rows).is_empty() {
                let new = (rows & self.boxes & self.has_box).into_iter();
                new.fold(segments.get(lane), |union, row| union.union(boxes.get(row)))
            } else {
                kernels.union(&boxes.0, rows & self.has_box)
            };
            segments.set(lane, bounds);
            self.bounds.set_segment(lane, bounds);
            page_box = page_box.union(bounds);
        }
        self.bounds.set_page(page_box, self.segment_starts);
    }
}

/// The rows at which to cut a page into segments: its shallowest, where whole objects start.
pub(super) fn find_segment_starts(page: Page<'_>) -> RowMask {
    // The hidden roots are not objects, but their children are.
    let shallowest = rows_no_deeper(page.depths, page.min_depth.max(1));
    let starts = shallowest & RowMask::after(page.first_row());
    // With this many objects, each segment would hold several, and its box would rule out little
    // more than the page's box does.
    if starts.len() > 2 * LANES {
        return RowMask::NONE;
    }
    starts.into_iter().take(LANES - 1).collect()
}
