//! The work on one page, and how to go about it.

use pleach_simd::{Bounds, RowMask};

use crate::storage::{Header, PageId, runs_between};

/// Up to this many stale rows find their parents through the slot table. More make it worth reading
/// the page's links, and working those out again after an edit.
const LOOSE_ROWS: usize = 2;

/// A job with up to this many changed boxes is slight, and checks one by one whether they matter to
/// their segments. That reads three cache lines for each, where fitting a page afresh reads 24.
const FEW_BOXES: usize = 2;

/// How a page is brought up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Path {
    /// Few rows are stale, and just those are fetched.
    Sparse,
    /// Many are, and the columns are fetched whole.
    Dense,
    /// All are, and one kernel does them without looking at masks.
    Whole,
}

/// The work on one page.
#[derive(Debug)]
pub(super) struct Job {
    pub(super) page: PageId,
    /// The rows whose world matrices are stale.
    pub(super) matrices: RowMask,
    /// The rows whose world boxes are stale.
    pub(super) boxes: RowMask,
    pub(super) path: Path,
    /// Whether the segments have to be cut and fitted afresh.
    pub(super) scrambled: bool,
    /// The rows whose stored boxes are in the segments and are now out of date, or dead.
    pub(super) outdated: RowMask,
    /// The rows of the segments that have to be fitted afresh. A slight job finds them out later.
    pub(super) unsettled: RowMask,
    /// Whether its rows find their parents by the page's links, and not through the slot table.
    pub(super) uses_links: bool,
    /// Once it is prepared, these three start as in the page's header, and go back there.
    pub(super) linked: bool,
    pub(super) boxed: RowMask,
    pub(super) cuts: RowMask,
    /// The page's new box.
    pub(super) bounds: Bounds,
}

impl Job {
    /// It has yet to be [prepared](Self::prepare), which is left to the tasks to keep the serial
    /// part of an update short.
    #[inline(always)]
    pub(super) fn new(page: PageId, matrices: RowMask, boxes: RowMask, scrambled: bool) -> Self {
        Self {
            page,
            matrices,
            boxes,
            scrambled,
            path: Path::Sparse,
            outdated: RowMask::NONE,
            unsettled: RowMask::NONE,
            uses_links: false,
            linked: false,
            boxed: RowMask::NONE,
            cuts: RowMask::NONE,
            bounds: Bounds::EMPTY,
        }
    }

    #[inline(always)]
    pub(super) fn prepare(&mut self, page: &Header, capacity: usize) {
        let (rows, half) = (self.matrices.len(), capacity / 2);
        (self.linked, self.boxed, self.cuts) = (page.linked, page.boxed & page.live, page.cuts);
        if self.matrices == page.live && rows > half {
            (self.path, self.uses_links, self.unsettled) = (Path::Whole, true, RowMask::ALL);
            self.scrambled |= !self.linked;
            return;
        }
        if self.boxes.len() > half {
            self.path = Path::Dense;
        }
        self.uses_links = rows > LOOSE_ROWS;
        self.outdated = page.boxed & (self.boxes | !page.live);
        let changed = self.outdated | self.boxes;
        let is_slight = self.path == Path::Sparse && changed.len() <= FEW_BOXES;
        // The cuts are a guess at where objects start, which a slight change leaves good enough.
        self.scrambled |= !(self.linked | is_slight);
        self.unsettled = match changed.first().zip(changed.last()) {
            _ if self.scrambled => RowMask::ALL,
            Some((first, last)) if !is_slight => runs_between(self.cuts, first, last),
            _ => RowMask::NONE,
        };
    }
}
