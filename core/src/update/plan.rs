//! Finds the stale rows: those that have moved, and their descendants.
//!
//! In depth-first order, a node's descendants are the deeper rows that follow it. So the plain
//! algorithm is one pass that remembers the depth of the moved subtree that it is in:
//!
//! ```text
//! open = none
//! for row in depth-first order:
//!     if open is not none and depth(row) <= open:  open = none
//!     if open is none and row has moved:           open = depth(row)
//!     if open is not none:                         row is stale
//! ```
//!
//! This pass runs on one thread, so it is kept short:
//!
//! - **Clean pages are skipped.** While no subtree is open, the pass jumps to the next marked page.
//! - **Whole pages are decided without their columns.** Every row is stale if the page lies within
//!   the open subtree, or if all its rows have moved.
//! - **So are most pages of animated objects.** Their headers remember the shallowest rows, where objects start. Masks
//!   decide a page in which all of those have moved, or all the other rows have.
//! - **Other pages are scanned by masks**, with one step for each moved subtree and not for each
//!   row.
//! - **Later marked pages are prefetched.**

use std::mem::take;

use pleach_simd::{RowMask, prefetch, rows_no_deeper};

use super::job::PageJob;
use crate::UpdateStats;
use crate::base::lookahead;
use crate::base::memory::push_compact;
use crate::storage::{Header, NO_DEPTH, Page, PageId, Storage};

/// A page's shallowest rows are looked at if more than one in so many of the rows that it can hold have moved.
const MANY_MOVED_ONE_IN: usize = 4;

/// Makes a job for each marked page, and for each page that a moved subtree reaches into, in
/// depth-first order.
#[inline(always)]
pub(super) fn plan(
    storage: &mut Storage,
    marked: &[PageId],
    jobs: &mut Vec<PageJob>,
) -> UpdateStats {
    let mut stats = UpdateStats::default();
    let mut open = OpenSubtree::NONE;
    let mut done = 0;
    let mut next = marked.first().copied();
    while let Some(id) = next {
        let is_marked = marked.get(done) == Some(&id);
        if is_marked {
            done += 1;
            prefetch_marked(storage, &marked[done..]);
        }
        let matrices = open.stale_rows(storage, id);
        if is_marked || !matrices.is_empty() {
            *storage.pages.moved_mut(id) = RowMask::NONE;
            let job = take_job(id, &mut storage.pages[id], matrices, &mut stats);
            storage.pages.worlds.assign(id, Some(jobs.len()));
            push_compact(jobs, job);
            if !is_marked {
                storage.directory.mark(id);
            }
        }
        next = if open == OpenSubtree::NONE {
            marked.get(done).copied()
        } else {
            storage.directory.next(id)
        };
    }
    stats
}

/// Prefetches what planning will read of one of the `coming` marked pages.
#[inline(always)]
fn prefetch_marked(storage: &Storage, coming: &[PageId]) {
    if let Some(page) = coming
        .get(lookahead::PLAN_PAGES)
        .map(|&id| storage.page(id))
    {
        prefetch(&*page);
        // Finding out whether masks decide the page waits for its header, so it takes a likely page.
        let is_decided = || page.moved == page.live || Movers::of(page).is_some();
        if !(page.moved.is_empty() || has_many_moved(storage, page) && is_decided()) {
            prefetch(page.depths);
        }
    }
}

#[inline(always)]
fn has_many_moved(storage: &Storage, page: Page<'_>) -> bool {
    page.moved.len() * MANY_MOVED_ONE_IN > storage.page_rows()
}

/// Makes a page's job from its stale `matrices` and the dirty marks in its header, and clears those
/// marks.
#[inline(always)]
pub(super) fn take_job(
    id: PageId,
    page: &mut Header,
    matrices: RowMask,
    stats: &mut UpdateStats,
) -> PageJob {
    page.release_unused_columns();
    let boxes = matrices | take(&mut page.bounds_dirty);
    stats.nodes_changed += matrices.len();
    stats.boxes_changed += boxes.len();
    let is_rearranged = take(&mut page.layout_dirty);
    if is_rearranged {
        (page.links_valid, page.shallowest) = (false, RowMask::NONE);
    }
    PageJob::new(
        id,
        matrices,
        boxes,
        take(&mut page.segments_dirty),
        is_rearranged,
    )
}

/// Which rows have all moved, in a page that masks alone can decide.
enum Movers {
    /// The shallowest, as when characters walk.
    Roots,
    /// All but some of the shallowest, as when characters are animated in place.
    Descendants,
}

impl Movers {
    #[inline(always)]
    fn of(page: Page<'_>) -> Option<Self> {
        let at_rest = page.live - page.moved;
        if page.layout_dirty || page.shallowest.is_empty() {
            None
        } else if (at_rest & page.shallowest).is_empty() {
            Some(Self::Roots)
        } else {
            (at_rest - page.shallowest)
                .is_empty()
                .then_some(Self::Descendants)
        }
    }
}

/// The moved subtree that the pass is inside, given by the depth of its root. It ends at the next
/// row that is no deeper.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct OpenSubtree(u32);

impl OpenSubtree {
    /// No subtree is open. No row is deeper than this depth, so the subtree contains none.
    pub(super) const NONE: Self = Self(NO_DEPTH);

    /// Passes over a page, and returns its stale rows.
    #[inline(always)]
    fn stale_rows(&mut self, storage: &mut Storage, id: PageId) -> RowMask {
        let page = storage.page(id);
        // These two cases read no column, which keeps this serial pass short when much has moved.
        if page.min_depth > self.0 {
            return page.live;
        }
        if page.moved == page.live {
            self.0 = page.min_depth;
            return page.live;
        }
        if !has_many_moved(storage, page) {
            return self.stale_among(page, page.live);
        }
        if page.shallowest.is_empty() {
            storage.pages[id].shallowest = rows_no_deeper(page.depths, page.min_depth);
        }
        self.stale_by_objects(storage.page(id))
    }

    /// Passes over a page, by its shallowest rows if they decide it. Each of those ends the open subtree.
    #[inline(always)]
    fn stale_by_objects(&mut self, page: Page<'_>) -> RowMask {
        let (roots, depth) = (page.shallowest, page.min_depth);
        let (Some(movers), Some(first), Some(last)) =
            (Movers::of(page), roots.first(), roots.last())
        else {
            return self.stale_among(page, page.live);
        };
        match movers {
            Movers::Roots => {
                let leading = page.live & RowMask::before(first);
                let stale = match self.0 == depth {
                    true => leading,
                    false => self.stale_among(page, leading),
                };
                self.0 = depth;
                stale | (page.live - leading)
            }
            Movers::Descendants => {
                *self = match page.moved.contains(last) {
                    true => Self(depth),
                    false if last == page.last_row() => Self::NONE,
                    false => Self(depth + 1),
                };
                page.moved
            }
        }
    }

    /// Passes over consecutive live rows of a page, and returns the stale ones.
    #[inline(always)]
    pub(super) fn stale_among(&mut self, page: Page<'_>, mut rest: RowMask) -> RowMask {
        let mut stale = RowMask::NONE;
        loop {
            if *self != Self::NONE {
                let Some(end) = page.first_no_deeper(rest, self.0) else {
                    return stale | rest;
                };
                stale |= rest & RowMask::before(end);
                rest -= RowMask::before(end);
            }
            let Some(root) = (page.moved & rest).first() else {
                *self = Self::NONE;
                return stale;
            };
            self.0 = page.depths[root];
            stale |= RowMask::only(root);
            rest &= RowMask::after(root);
        }
    }
}
