//! A *job* is the update's work on one page. This file holds what a job records, and the choice of
//! how to run it.

use pleach_simd::{Column, Kernels, Matrix, RowMask};

use crate::Affine;
use crate::storage::{EntryBoxes, Header, PageId, segment_rows_between};

/// A job with up to this many stale matrices finds their parents through the slot table. With more,
/// it pays to read the page's parent links, and to work those out again after an edit.
const MAX_ROW_BY_ROW: usize = 2;

/// A sparse job with up to this many changed boxes checks each old box to see whether its segment
/// has to be refitted. That reads three cache lines for each box, where refitting a whole page
/// reads 24.
const FEW_BOXES: usize = 2;

/// The whole path pays while at most one live row in so many is current, as the root of a character is that stands
/// in place.
const SPARED_ONE_IN: usize = 4;

/// How a page is brought up to date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UpdatePath {
    /// At most half of the rows are stale, and just those are fetched.
    Sparse,
    /// More than half are stale, and the columns are fetched whole.
    Dense,
    /// Over half of the rows have stale matrices, and those are all the live ones or [nearly](SPARED_ONE_IN). One
    /// kernel does all stages without looking at masks. It gives the other rows the bits that they have.
    Whole,
}

/// The work on one page: what is stale, how to recompute it, and the results.
///
/// A task cannot write the page's header, which all tasks share. So [`PageJob::prepare`] copies
/// `links_valid`, `has_box` and `segment_starts` from the header, the job updates the copies, and
/// `Updater::commit_jobs` writes them back.
#[derive(Debug)]
pub(super) struct PageJob {
    pub(super) page: PageId,
    /// The rows whose world matrices are stale.
    pub(super) matrices: RowMask,
    /// The rows whose world boxes are stale.
    pub(super) boxes: RowMask,
    /// The rows whose old matrices have to be saved as their previous ones.
    pub(super) unsaved: RowMask,
    /// Those of `matrices` that come out mirrored, if the update looks for them.
    pub(super) mirrored: RowMask,
    /// Whether rows have come, gone or moved in the page since its last update.
    pub(super) is_rearranged: bool,
    pub(super) path: UpdatePath,
    /// Whether the page has to be cut into segments again, and all of them refitted.
    pub(super) segments_dirty: bool,
    /// The rows whose old boxes are included in the segments, but which are now stale or dead.
    pub(super) outdated: RowMask,
    /// The rows of the segments whose boxes have to be recomputed from all their rows. A job with
    /// only a [few changed boxes](FEW_BOXES) starts with none, and finds them in
    /// [`PageJob::add_refit_rows`].
    pub(super) refit_rows: RowMask,
    /// Whether rows find their parents by the page's parent links, and not through the slot table.
    pub(super) uses_links: bool,
    /// Whether the page's parent links are current.
    pub(super) links_valid: bool,
    /// The rows that have a finite world box.
    pub(super) has_box: RowMask,
    /// The rows at which a segment starts, the first segment aside.
    pub(super) segment_starts: RowMask,
    /// The page's new box, or boxes.
    pub(super) bounds: EntryBoxes,
}

impl PageJob {
    /// A job that has yet to be [prepared](Self::prepare). Preparing is left to the tasks, to keep
    /// the serial part of an update short.
    #[inline(always)]
    pub(super) fn new(
        page: PageId,
        matrices: RowMask,
        boxes: RowMask,
        segments_dirty: bool,
        is_rearranged: bool,
    ) -> Self {
        Self {
            page,
            matrices,
            boxes,
            segments_dirty,
            is_rearranged,
            unsaved: RowMask::NONE,
            mirrored: RowMask::NONE,
            path: UpdatePath::Sparse,
            outdated: RowMask::NONE,
            refit_rows: RowMask::NONE,
            uses_links: false,
            links_valid: false,
            has_box: RowMask::NONE,
            segment_starts: RowMask::NONE,
            bounds: EntryBoxes::EMPTY,
        }
    }

    /// Chooses the job's path and the segments to refit. `capacity` is how many rows a page can
    /// hold. In a partial update, the rows that are not the job's may be stale, and have to be left as they are.
    #[inline(always)]
    pub(super) fn prepare(&mut self, page: &Header, capacity: usize, is_partial: bool) {
        let (rows, half) = (self.matrices.len(), capacity / 2);
        (self.links_valid, self.has_box, self.segment_starts) = (
            page.links_valid,
            page.has_box & page.live,
            page.segment_starts,
        );
        // A hidden root has no parent to be computed from.
        let is_nearly_whole = || {
            !is_partial
                && page.min_depth > 0
                && (page.live - self.matrices).len() * SPARED_ONE_IN <= page.live.len()
        };
        if rows > half && (self.matrices == page.live || is_nearly_whole()) {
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
        let few_changed = self.path == UpdatePath::Sparse && changed.len() <= FEW_BOXES;
        // Invalid links suggest that rows have come or gone, which calls for new segments. But the
        // segment starts are only a guess at where objects start, and stay good enough if few boxes
        // have changed.
        self.segments_dirty |= !(self.links_valid | few_changed);
        self.refit_rows = match changed.first().zip(changed.last()) {
            _ if self.segments_dirty => RowMask::ALL,
            Some((first, last)) if !few_changed => {
                segment_rows_between(self.segment_starts, first, last)
            }
            _ => RowMask::NONE,
        };
    }

    /// Finds the rows whose new matrices mirror, while those are still in the cache.
    #[inline(always)]
    pub(super) fn find_mirrored(&mut self, kernels: Kernels, worlds: &Column<Matrix>) {
        let mut undecided = self.matrices;
        if self.uses_links {
            let windings = kernels.windings(worlds, self.matrices);
            (self.mirrored, undecided) = (windings.mirrored, windings.doubtful);
        }
        for row in undecided {
            self.mirrored
                .set(row, Affine::from_rows(worlds[row]).mirrors());
        }
    }
}
