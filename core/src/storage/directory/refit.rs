//! The marks that lead the update to dirty pages, and the *refit*: recomputing the boxes of the
//! marked entries, from the pages up to the root.

use pleach_simd::{Kernels, LANES, ROWS, RowMask, prefetch};

use super::branch::{Branch, BranchId, EntryRef};
use super::{Child, Directory, EntryBoxes};
use crate::storage::{PageId, Span};

/// The pages from the first to the last in order, both included.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PageRange {
    pub(crate) first: PageId,
    pub(crate) last: PageId,
}

impl PageRange {
    /// The pages that a span reaches into.
    pub(crate) fn of(span: Span) -> Self {
        Self {
            first: span.first.page(),
            last: span.last.page(),
        }
    }
}

impl Directory {
    /// Whether nothing is marked.
    #[inline]
    pub(crate) fn is_clean(&self) -> bool {
        self.branches[self.root].marked.is_empty()
    }

    /// Tells the next update to visit a page.
    #[inline]
    pub(crate) fn mark(&mut self, page: PageId) {
        self.mark_upward(Some(self.places[page.index()]));
    }

    #[inline]
    pub(super) fn mark_upward(&mut self, mut next: Option<EntryRef>) {
        while let Some(place) = next {
            let above = self.branches.place(place.branch);
            let branch = &mut self.branches[place.branch];
            // A branch that holds a mark is itself marked already.
            next = above.filter(|_| branch.marked.is_empty());
            branch.marked.set(place.index(), true);
        }
    }

    /// Appends the marked pages, in order.
    pub(crate) fn marked_pages(&self, pages: &mut Vec<PageId>) {
        self.try_for_each_marked(&mut |page| {
            pages.push(page);
            Some(())
        });
    }

    /// Visits the marked pages in order, until `visit` returns `None`.
    pub(crate) fn try_for_each_marked(
        &self,
        visit: &mut impl FnMut(PageId) -> Option<()>,
    ) -> Option<()> {
        self.try_marked_below(&self.branches[self.root], visit)
    }

    fn try_marked_below(
        &self,
        branch: &Branch,
        visit: &mut impl FnMut(PageId) -> Option<()>,
    ) -> Option<()> {
        for index in branch.marked {
            match self.child(branch, index) {
                Child::Page(page) => visit(page)?,
                Child::Branch(below) => self.try_marked_below(below, visit)?,
            }
        }
        Some(())
    }

    /// Records the boxes of a marked page, and whether it has a node that is never culled.
    /// [`Directory::refit`] carries them upward.
    #[inline(always)]
    pub(crate) fn set_page(&mut self, page: PageId, boxes: &EntryBoxes, has_never_culled: bool) {
        let place = self.places[page.index()];
        let branch = &mut self.branches[place.branch];
        branch.set_boxes(place.index(), boxes);
        branch.never_culled.set(place.index(), has_never_culled);
    }

    #[inline]
    pub(crate) fn prefetch_bounds(&self, page: PageId) {
        let place = self.places[page.index()];
        prefetch(&self.branches[place.branch].boxes.0[place.index() / LANES]);
    }

    /// Recomputes the boxes of the marked branches, and clears every mark.
    pub(crate) fn refit(&mut self, kernels: Kernels) {
        self.refit_below(self.root, kernels);
    }

    fn refit_below(&mut self, id: BranchId, kernels: Kernels) {
        let marked = std::mem::replace(&mut self.branches[id].marked, RowMask::NONE);
        if self.branches[id].lists_pages {
            return;
        }
        for index in marked {
            let child = self.branches[id].branch(index);
            self.refit_below(child, kernels);
            self.refit_entry(id, index, kernels);
        }
    }

    #[inline]
    fn refit_entry(&mut self, id: BranchId, index: usize, kernels: Kernels) {
        let child = &self.branches[self.branches[id].branch(index)];
        // An entry without a box holds the empty one, and a whole column needs no masks.
        let bounds = kernels.union(&child.boxes.0, RowMask::ALL);
        let (has_never_culled, branch) = (!child.never_culled.is_empty(), &mut self.branches[id]);
        branch.set_bounds(index, bounds);
        branch.never_culled.set(index, has_never_culled);
    }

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

    /// As [`Directory::refit`], but only above the pages of `range`. An entry stays marked if a
    /// marked page outside the range lies below it.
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

    /// The entries of a branch that have pages of `range` below them. The branch must have at least
    /// one such entry.
    fn entries_in(&self, id: BranchId, range: PageRange) -> RowMask {
        let entry_above = |page: PageId| {
            let mut upward = std::iter::successors(Some(self.places[page.index()]), |place| {
                self.branches.place(place.branch)
            });
            upward.find(|place| place.branch == id)
        };
        let first = entry_above(range.first).map_or(0, |place| place.index());
        let last = entry_above(range.last).map_or(ROWS - 1, |place| place.index());
        RowMask::between(first, last)
    }
}
