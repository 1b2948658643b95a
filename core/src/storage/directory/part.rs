//! Marks and boxes within a run of pages, for an update of part of the scene.

use pleach_simd::{Kernels, ROWS, RowMask};

use super::Directory;
use super::branch::BranchId;
use crate::storage::location::PageId;

/// The pages from the first to the last in order, both included.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PageRange {
    pub(crate) first: PageId,
    pub(crate) last: PageId,
}

impl Directory {
    /// Appends the marked pages of a range, in order.
    pub(crate) fn marked_pages_in(&self, range: PageRange, pages: &mut Vec<PageId>) {
        self.marked_in(self.root, range, pages);
    }

    fn marked_in(&self, id: BranchId, range: PageRange, pages: &mut Vec<PageId>) {
        let branch = &self.branches[id];
        for index in branch.marked & self.entries_in(id, range) {
            if branch.lists_pages {
                pages.push(branch.page(index));
            } else {
                self.marked_in(branch.branch(index), range, pages);
            }
        }
    }

    /// As [`Directory::refit`], but leaves the marks that lead out of a range.
    pub(crate) fn refit_range(&mut self, range: PageRange, kernels: Kernels) {
        self.refit_in(self.root, range, kernels);
    }

    fn refit_in(&mut self, id: BranchId, range: PageRange, kernels: Kernels) {
        let entries = self.branches[id].marked & self.entries_in(id, range);
        if self.branches[id].lists_pages {
            self.branches[id].marked -= entries;
            return;
        }
        for index in entries {
            let child = self.branches[id].branch(index);
            self.refit_in(child, range, kernels);
            self.refit_entry(id, index, kernels);
            let is_marked = !self.branches[child].marked.is_empty();
            self.branches[id].marked.set(index, is_marked);
        }
    }

    /// The entries that reach into a range, of a branch that does.
    fn entries_in(&self, id: BranchId, range: PageRange) -> RowMask {
        let entry_above = |page: PageId| {
            let mut upward = std::iter::successors(Some(self.places[page.index()]), |place| {
                self.branches[place.branch].place
            });
            upward.find(|place| place.branch == id)
        };
        let first = entry_above(range.first).map_or(0, |place| place.index());
        let last = entry_above(range.last).map_or(ROWS - 1, |place| place.index());
        RowMask::between(first, last)
    }
}
