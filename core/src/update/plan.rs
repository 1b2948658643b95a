//! Finds the stale rows: those that moved, and their descendants.

use std::mem::take;

use pleach_simd::{Bounds, RowMask, prefetch};

use super::{Job, Path, UpdateStats};
use crate::storage::{Header, NO_DEPTH, Page, PageId, Storage};

/// How many pages ahead the first, and then the second, link of a chain of misses is prefetched.
const FAR: usize = 16;
const NEAR: usize = 8;

/// Makes a job for each marked page, and for each that a moved subtree reaches into, in order.
pub(super) fn plan(storage: &mut Storage, marked: &[PageId], jobs: &mut Vec<Job>) -> UpdateStats {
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
            let capacity = storage.page_rows();
            let job = take_job(id, &mut storage.pages[id], matrices, capacity, &mut stats);
            storage.pages.worlds.assign(id, Some(jobs.len()));
            jobs.push(job);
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

#[inline]
fn look_ahead(storage: &Storage, coming: &[PageId]) {
    if let Some(&far) = coming.get(FAR) {
        prefetch(&storage[far]);
    }
    if let Some(page) = coming.get(NEAR).map(|&near| storage.page(near))
        && page.moved != page.live
        && let (Some(first), Some(last)) = (page.moved.first(), page.moved.last())
    {
        prefetch(&page.depths[first]);
        prefetch(&page.depths[(last + 4).min(page.last_row())]);
    }
}

#[inline]
pub(super) fn take_job(
    id: PageId,
    page: &mut Header,
    matrices: RowMask,
    capacity: usize,
    stats: &mut UpdateStats,
) -> Job {
    page.moved = RowMask::NONE;
    page.release_unused_columns();
    let boxes = matrices | take(&mut page.reboxed);
    let rows = matrices.len();
    stats.nodes_changed += rows;
    stats.boxes_changed += if boxes == matrices { rows } else { boxes.len() };
    let path = if matrices == page.live && rows > capacity / 2 {
        Path::Whole
    } else if boxes.len() > capacity / 3 {
        Path::Dense
    } else {
        Path::Sparse
    };
    Job {
        page: id,
        matrices,
        boxes,
        path,
        linked: page.linked & !take(&mut page.reshaped),
        scrambled: take(&mut page.scrambled),
        outdated: page.boxed & (boxes | !page.live),
        boxed: page.boxed & page.live,
        cuts: page.cuts,
        bounds: Bounds::EMPTY,
    }
}

/// The moved subtree that the last row seen lies in: the depth of its root.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct OpenSubtree(u32);

impl OpenSubtree {
    /// No row is deeper than this, so it takes in none.
    pub(super) const NONE: Self = Self(NO_DEPTH);

    /// Passes over a page, and returns its stale rows.
    #[inline]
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
    #[inline]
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
