//! The order of the pages: a B-tree whose entries sum up what lies below them.
//!
//! An entry's least depth finds the end of a subtree, its mark leads the update to dirty pages in
//! order, and its box lets a query take or leave thousands of nodes at once. The tree is three
//! levels high at a million nodes, so the functions that recurse here do so only a few times.

mod branch;
mod edit;
mod part;
mod search;
mod validate;

use pleach_simd::{Bounds, Kernels, LANES, RowMask, prefetch};

pub(crate) use self::branch::Branch;
use self::branch::{BranchId, Branches, Entry, Place};
pub(crate) use self::part::PageRange;
use super::location::PageId;
use crate::memory::heap_bytes;

/// Lists at least one page.
#[derive(Clone, Debug)]
pub(crate) struct Directory {
    branches: Branches,
    root: BranchId,
    /// The last page, where a scene that is being built grows.
    last: PageId,
    /// Where each page is listed, by page id.
    places: Vec<Place>,
    width: usize,
    pub(crate) splits: usize,
    pub(crate) merges: usize,
}

/// What an entry of a branch stands for.
pub(crate) enum Child<'a> {
    Page(PageId),
    Branch(&'a Branch),
}

impl Directory {
    pub(super) fn new(first: PageId, width: usize) -> Self {
        let mut branches = Branches::default();
        let root = branches.add(true);
        let mut directory = Self {
            branches,
            root,
            last: first,
            places: Vec::new(),
            width,
            splits: 0,
            merges: 0,
        };
        directory.insert_entry(Place::new(root, 0), Entry::blank(first.0));
        directory
    }

    #[inline]
    pub(crate) fn child(&self, branch: &Branch, index: usize) -> Child<'_> {
        if branch.lists_pages {
            Child::Page(branch.page(index))
        } else {
            Child::Branch(&self.branches[branch.branch(index)])
        }
    }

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
    fn mark_upward(&mut self, mut next: Option<Place>) {
        while let Some(place) = next {
            let branch = &mut self.branches[place.branch];
            // A branch that holds a mark is itself marked already.
            next = branch.place.filter(|_| branch.marked.is_empty());
            branch.marked.set(place.index(), true);
        }
    }

    /// Appends the marked pages, in order.
    pub(crate) fn marked_pages(&self, pages: &mut Vec<PageId>) {
        self.marked_below(&self.branches[self.root], pages);
    }

    fn marked_below(&self, branch: &Branch, pages: &mut Vec<PageId>) {
        for index in branch.marked {
            match self.child(branch, index) {
                Child::Page(page) => pages.push(page),
                Child::Branch(below) => self.marked_below(below, pages),
            }
        }
    }

    /// Records the box of a marked page. [`Directory::refit`] carries it upward.
    #[inline]
    pub(crate) fn set_bounds(&mut self, page: PageId, bounds: Bounds) {
        let place = self.places[page.index()];
        self.branches[place.branch].set_bounds(place.index(), bounds);
    }

    #[inline]
    pub(crate) fn prefetch_bounds(&self, page: PageId) {
        let place = self.places[page.index()];
        prefetch(&self.branches[place.branch].boxes.0[place.index() / LANES]);
    }

    /// Records whether a marked page has a node that is never culled.
    pub(crate) fn set_pinned(&mut self, page: PageId, is_pinned: bool) {
        let place = self.places[page.index()];
        self.branches[place.branch]
            .pinned
            .set(place.index(), is_pinned);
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
        let bounds = kernels.union(&child.boxes.0, child.boxed);
        let (is_pinned, branch) = (!child.pinned.is_empty(), &mut self.branches[id]);
        branch.set_bounds(index, bounds);
        branch.pinned.set(index, is_pinned);
    }

    pub(super) fn set_min_depth(&mut self, page: PageId, depth: u32) {
        self.set_min_depth_upward(Some(self.places[page.index()]), depth);
    }

    fn set_min_depth_upward(&mut self, mut next: Option<Place>, mut depth: u32) {
        while let Some(place) = next {
            let branch = &mut self.branches[place.branch];
            if std::mem::replace(&mut branch.min_depth[place.index()], depth) == depth {
                return;
            }
            (next, depth) = (branch.place, branch.least_depth());
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.branches.heap_bytes() + heap_bytes(&self.places)
    }
}
