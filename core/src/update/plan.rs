//! Finds the stale rows: those that moved, and their descendants.

use std::mem::take;

use pleach_simd::{RowMask, prefetch};

use super::job::PageJob;
use crate::UpdateStats;
use crate::base::lookahead;
use crate::base::memory::push_compact;
use crate::storage::{Header, NO_DEPTH, Page, PageId, Storage};

/// Makes a job for each marked page, and for each that a moved subtree reaches into, in order.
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
            look_ahead(storage, &marked[done..]);
        }
        let matrices = open.stale_rows(storage.page(id));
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

#[inline(always)]
fn look_ahead(storage: &Storage, coming: &[PageId]) {
    if let Some(page) = coming
        .get(lookahead::PLAN_PAGES)
        .map(|&id| storage.page(id))
    {
        prefetch(&*page);
        // Where most rows have moved, mostly all have, and then the depths are not read.
        if (1..storage.page_rows() / 2).contains(&page.moved.len()) {
            prefetch(page.depths);
        }
    }
}

/// Makes a job of what a header has noted, and clears that.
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
    page.links_valid &= !take(&mut page.layout_dirty);
    PageJob::new(id, matrices, boxes, take(&mut page.segments_dirty))
}

/// The moved subtree that the last row seen lies in: the depth of its root.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct OpenSubtree(u32);

impl OpenSubtree {
    /// No row is deeper than this, so it takes in none.
    pub(super) const NONE: Self = Self(NO_DEPTH);

    /// Passes over a page, and returns its stale rows.
    #[inline(always)]
    fn stale_rows(&mut self, page: Page<'_>) -> RowMask {
        // These two read no column, which keeps this serial pass short when much has moved.
        if page.min_depth > self.0 {
            return page.live;
        }
        if page.moved == page.live {
            self.0 = page.min_depth;
            return page.live;
        }
        self.stale_among(page, page.live)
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
