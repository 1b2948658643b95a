//! The work on one page, and how to go about it.

use pleach_simd::{Bounds, RowMask};

use crate::storage::{Header, PageId, segment_rows_between};

/// Up to this many stale rows find their parents through the slot table. More make it worth reading
/// the page's links, and working those out again after an edit.
const MAX_ROW_BY_ROW: usize = 2;

/// A job with up to this many changed boxes is slight, and checks one by one whether they matter to
/// their segments. That reads three cache lines for each, where fitting a page afresh reads 24.
const FEW_BOXES: usize = 2;

/// How a page is brought up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UpdatePath {
    /// Few rows are stale, and just those are fetched.
    Sparse,
    /// Many are, and the columns are fetched whole.
    Dense,
    /// All are, and one kernel does them without looking at masks.
    Whole,
}

/// The work on one page.
#[derive(Debug)]
pub(super) struct PageJob {
    pub(super) page: PageId,
    /// The rows whose world matrices are stale.
    pub(super) matrices: RowMask,
    /// The rows whose world boxes are stale.
    pub(super) boxes: RowMask,
    pub(super) path: UpdatePath,
    /// Whether the segments have to be cut and fitted afresh.
    pub(super) segments_dirty: bool,
    /// The rows whose stored boxes are in the segments and are now out of date, or dead.
    pub(super) outdated: RowMask,
    /// The rows of the segments that have to be fitted afresh. A slight job finds them out later.
    pub(super) refit_rows: RowMask,
    /// Whether its rows find their parents by the page's links, and not through the slot table.
    pub(super) uses_links: bool,
    /// Once it is prepared, these three start as in the page's header, and go back there.
    pub(super) links_valid: bool,
    pub(super) has_box: RowMask,
    pub(super) segment_starts: RowMask,
    /// The page's new box.
    pub(super) bounds: Bounds,
}

impl PageJob {
    /// It has yet to be [prepared](Self::prepare), which is left to the tasks to keep the serial
    /// part of an update short.
    #[inline(always)]
    pub(super) fn new(
        page: PageId,
        matrices: RowMask,
        boxes: RowMask,
        segments_dirty: bool,
    ) -> Self {
        Self {
            page,
            matrices,
            boxes,
            segments_dirty,
            path: UpdatePath::Sparse,
            outdated: RowMask::NONE,
            refit_rows: RowMask::NONE,
            uses_links: false,
            links_valid: false,
            has_box: RowMask::NONE,
            segment_starts: RowMask::NONE,
            bounds: Bounds::EMPTY,
        }
    }

    #[inline(always)]
    pub(super) fn prepare(&mut self, page: &Header, capacity: usize) {
        let (rows, half) = (self.matrices.len(), capacity / 2);
        (self.links_valid, self.has_box, self.segment_starts) = (
            page.links_valid,
            page.has_box & page.live,
            page.segment_starts,
        );
        if self.matrices == page.live && rows > half {
            (self.path, self.uses_links, self.refit_rows) = (UpdatePath::Whole, true, RowMask::ALL);
            self.segments_dirty |= !self.links_valid;
            return;
        }
        if self.boxes.len() > half {
            self.path = UpdatePath::Dense;
        }
        self.uses_links = rows > MAX_ROW_BY_ROW;
        self.outdated = page.has_box & (self.boxes | !page.live);
        let changed = self.outdated | self.boxes;
        let is_slight = self.path == UpdatePath::Sparse && changed.len() <= FEW_BOXES;
        // The cuts are a guess at where objects start, which a slight change leaves good enough.
        self.segments_dirty |= !(self.links_valid | is_slight);
        self.refit_rows = match changed.first().zip(changed.last()) {
            _ if self.segments_dirty => RowMask::ALL,
            Some((first, last)) if !is_slight => {
                segment_rows_between(self.segment_starts, first, last)
            }
            _ => RowMask::NONE,
        };
    }
}
