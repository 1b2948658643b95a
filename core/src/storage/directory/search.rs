//! Finding pages by order and by depth.

use std::cmp::Ordering;

use pleach_simd::{RowMask, prefetch, rows_no_deeper};

use super::Directory;
use super::branch::{Branch, EntryRef};
use crate::storage::PageId;

/// The end of the order that a search moves toward.
#[derive(Clone, Copy)]
enum Toward {
    Start,
    End,
}

impl Directory {
    pub(crate) fn first(&self) -> PageId {
        let root = &self.branches[self.root];
        self.descend(root, 0, |_| Some(0))
    }

    #[inline]
    pub(crate) fn last(&self) -> PageId {
        self.last
    }

    #[inline]
    pub(crate) fn next(&self, page: PageId) -> Option<PageId> {
        let place = self.places[page.index()];
        let (branch, index) = (&self.branches[place.branch], place.index() + 1);
        if index < branch.len {
            return Some(branch.page(index));
        }
        self.nearest(page, Toward::End, Branch::used)
    }

    #[inline]
    pub(crate) fn previous(&self, page: PageId) -> Option<PageId> {
        self.nearest(page, Toward::Start, Branch::used)
    }

    /// The first page after `page` with a row that is no deeper than `depth`.
    #[inline]
    pub(in crate::storage) fn next_no_deeper(&self, page: PageId, depth: u32) -> Option<PageId> {
        if page == self.last {
            return None;
        }
        let shallow = |branch: &Branch| rows_no_deeper(&branch.min_depth, depth);
        self.nearest(page, Toward::End, shallow)
    }

    /// The last page before `page` with such a row.
    pub(in crate::storage) fn previous_no_deeper(
        &self,
        page: PageId,
        depth: u32,
    ) -> Option<PageId> {
        let shallow = |branch: &Branch| rows_no_deeper(&branch.min_depth, depth);
        self.nearest(page, Toward::Start, shallow)
    }

    /// The nearest page on one side of `page` that is among the `wanted` entries at every level.
    #[inline]
    fn nearest(
        &self,
        page: PageId,
        toward: Toward,
        wanted: impl Fn(&Branch) -> RowMask,
    ) -> Option<PageId> {
        let closest = |entries: RowMask| match toward {
            Toward::Start => entries.last(),
            Toward::End => entries.first(),
        };
        let mut place = self.places[page.index()];
        loop {
            let branch = &self.branches[place.branch];
            let beyond = match toward {
                Toward::Start => RowMask::before(place.index()),
                Toward::End => RowMask::after(place.index()) & branch.used(),
            };
            if !beyond.is_empty()
                && let Some(index) = closest(wanted(branch) & beyond)
            {
                return Some(self.descend(branch, index, |below| closest(wanted(below))));
            }
            place = self.branches.place(place.branch)?;
        }
    }

    /// Goes down from entry `index` of `branch` to a page. `choose` picks the entry to follow in
    /// each branch on the way.
    #[inline]
    fn descend<'a>(
        &'a self,
        mut branch: &'a Branch,
        mut index: usize,
        choose: impl Fn(&Branch) -> Option<usize>,
    ) -> PageId {
        while !branch.lists_pages {
            branch = &self.branches[branch.branch(index)];
            index = choose(branch).expect("an entry sums up its branch");
        }
        branch.page(index)
    }

    /// Which of two pages comes first.
    #[inline]
    pub(crate) fn compare(&self, a: PageId, b: PageId) -> Ordering {
        let (mut a, mut b) = (self.places[a.index()], self.places[b.index()]);
        while a.branch != b.branch {
            (a, b) = (self.above(a), self.above(b));
        }
        a.index().cmp(&b.index())
    }

    /// A number that sorts pages as [`Directory::compare`] does. Its digits are the entries on the way down.
    #[inline]
    pub(crate) fn rank(&self, page: PageId) -> u64 {
        let (mut rank, mut unit, mut next) = (0, 1, Some(self.places[page.index()]));
        while let Some(place) = next {
            rank += unit * place.index() as u64;
            (unit, next) = (unit * self.width as u64, self.branches.place(place.branch));
        }
        rank
    }

    /// Prefetches the first of what [`Directory::compare`] reads.
    #[inline]
    pub(crate) fn prefetch_place(&self, page: PageId) {
        prefetch(&self.places[page.index()]);
    }

    /// Roughly what share of all pages lies from `first` to `last`. It takes the entries of a branch to be
    /// of one size.
    pub(crate) fn share(&self, first: PageId, last: PageId) -> f32 {
        let position = |page: PageId, mut within: f32| {
            let mut next = Some(self.places[page.index()]);
            while let Some(place) = next {
                let branch = &self.branches[place.branch];
                (within, next) = (
                    (place.index() as f32 + within) / branch.len as f32,
                    self.branches.place(place.branch),
                );
            }
            within
        };
        position(last, 1.0) - position(first, 0.0)
    }

    /// Calls `visit`, in order, with the few runs of entries that cover exactly the pages after
    /// `first` and before `last`.
    pub(crate) fn between<'a>(
        &'a self,
        first: PageId,
        last: PageId,
        visit: &mut impl FnMut(&'a Branch, RowMask),
    ) {
        self.between_places(self.places[first.index()], self.places[last.index()], visit);
    }

    fn between_places<'a>(
        &'a self,
        first: EntryRef,
        last: EntryRef,
        visit: &mut impl FnMut(&'a Branch, RowMask),
    ) {
        let (left, right) = (&self.branches[first.branch], &self.branches[last.branch]);
        let (after, before) = (RowMask::after(first.index()), RowMask::before(last.index()));
        if first.branch == last.branch {
            return visit(left, after & before);
        }
        visit(left, after & left.used());
        self.between_places(self.above(first), self.above(last), visit);
        visit(right, before);
    }

    /// The entry that lists the branch of `place`. Callers have another branch of the same height,
    /// so this branch is not the root.
    #[inline]
    fn above(&self, place: EntryRef) -> EntryRef {
        let above = self.branches.place(place.branch);
        above.expect("all pages are equally far from the root")
    }
}
