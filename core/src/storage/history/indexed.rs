//! What the spatial index knows of each row.

use pleach_simd::{RowMask, prefetch};

use super::masks::PageMasks;
use crate::storage::{PageId, PageRows};

/// The rows of one page, as the index sees them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct IndexedRows {
    /// Those whose nodes are in the index's main tree.
    pub(crate) settled: RowMask,
    /// Those whose boxes have been recomputed since the index last followed the scene.
    pub(crate) stale: RowMask,
    /// Those that were settled and stale when it last did.
    pub(crate) stale_before: RowMask,
    /// Those that are not settled, and have been stale since the index last looked for rows at rest here.
    pub(crate) stirred: RowMask,
    /// Those that are settled, and that were attached and ordinary when the index last followed the scene.
    pub(crate) ordinary: RowMask,
}

/// The [`IndexedRows`] of every page, and a list of the pages that the index has to visit.
#[derive(Debug)]
pub(crate) struct IndexMasks {
    pub(super) masks: PageMasks<5>,
    /// Whether an attribute of a settled node has changed since the index last followed the scene.
    pub(crate) is_behind: bool,
}

impl IndexMasks {
    /// Has room for `pages` pages from the start.
    pub(crate) fn with_room(pages: usize) -> Self {
        let masks = PageMasks::with_room(pages);
        Self {
            masks,
            is_behind: false,
        }
    }

    #[inline]
    pub(crate) fn get(&self, page: PageId) -> IndexedRows {
        let &[settled, stale, stale_before, stirred, ordinary] = self.masks.get(page);
        IndexedRows {
            settled,
            stale,
            stale_before,
            stirred,
            ordinary,
        }
    }

    #[inline]
    pub(crate) fn prefetch(&self, page: PageId) {
        prefetch(self.masks.get(page));
    }

    /// Replaces the rows of a page, without listing it.
    #[inline]
    pub(crate) fn set(&mut self, page: PageId, rows: IndexedRows) {
        *self.masks.get_mut(page) = [
            rows.settled,
            rows.stale,
            rows.stale_before,
            rows.stirred,
            rows.ordinary,
        ];
    }

    /// Lists a page, and makes some of its rows stale.
    #[inline]
    pub(crate) fn add_stale(&mut self, PageRows { page, rows }: PageRows) {
        let [_, stale, ..] = self.masks.list(page);
        *stale |= rows;
    }

    #[inline]
    pub(crate) fn unsettle(&mut self, PageRows { page, rows }: PageRows) {
        let [settled, .., stirred, ordinary] = self.masks.get_mut(page);
        (*settled, *stirred, *ordinary) = (*settled - rows, *stirred | rows, *ordinary - rows);
    }

    /// Notes that an attribute of some rows has changed.
    #[cold]
    pub(crate) fn attribute_changed(&mut self, PageRows { page, rows }: PageRows) {
        if !(self.get(page).settled & rows).is_empty() {
            self.list(page);
            self.is_behind = true;
        }
    }

    #[inline]
    pub(crate) fn list(&mut self, page: PageId) {
        self.masks.list(page);
    }

    /// Visits the listed pages, in the order of their ids, and empties the list. Some may have been freed.
    #[inline]
    pub(crate) fn drain(&mut self, mut visit: impl FnMut(PageId)) {
        self.masks.drain(|page, _| visit(page));
    }
}
