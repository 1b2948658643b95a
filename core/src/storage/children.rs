//! A node's children and siblings. Each step takes time at most logarithmic in the scene.

use pleach_simd::{RowMask, rows_no_deeper};

use super::{Location, PageId, Storage};
use crate::NodeId;

impl Storage {
    #[inline]
    pub(crate) fn first_child(&self, parent: Location) -> Option<Location> {
        let next = self.next(parent)?;
        (self.depth(next) > self.depth(parent)).then_some(next)
    }

    pub(crate) fn last_child(&self, parent: Location) -> Option<Location> {
        let last = self.descendants(parent)?.last;
        Some(self.last_no_deeper(last, self.depth(parent) + 1))
    }

    #[inline]
    pub(crate) fn next_sibling(&self, at: Location) -> Option<Location> {
        let next = self.after_subtree(at)?;
        (self.depth(next) == self.depth(at)).then_some(next)
    }

    /// The row must be a node's.
    pub(crate) fn previous_sibling(&self, at: Location) -> Option<Location> {
        let previous = self.last_no_deeper(self.previous(at), self.depth(at));
        (self.depth(previous) == self.depth(at)).then_some(previous)
    }

    /// The last row up to `at` that is no deeper than `depth`.
    fn last_no_deeper(&self, at: Location, depth: u32) -> Location {
        let among = |page: PageId, rows: RowMask| {
            let shallow = rows_no_deeper(self.page(page).depths, depth) & self[page].live;
            Some(Location::new(page, (shallow & rows).last()?))
        };
        let earlier = || {
            among(
                self.directory.previous_no_deeper(at.page(), depth)?,
                RowMask::ALL,
            )
        };
        let found = among(at.page(), !RowMask::after(at.row())).or_else(earlier);
        found.expect("a hidden root comes first")
    }

    /// It takes time linear in the pages that the children lie in.
    pub(crate) fn count_children(&self, parent: Location) -> usize {
        let Some(span) = self.descendants(parent) else {
            return 0;
        };
        let depth = self.depth(span.first);
        let next = |&page: &PageId| {
            let later = self.directory.next_no_deeper(page, depth)?;
            self.directory
                .compare(later, span.last.page())
                .is_le()
                .then_some(later)
        };
        let pages = std::iter::successors(Some(span.first.page()), next);
        let children =
            |page| rows_no_deeper(self.page(page).depths, depth) & self.rows_of(span, page).rows;
        pages.map(|page| children(page).len()).sum()
    }

    #[inline]
    pub(crate) fn children(
        &self,
        parent: Location,
    ) -> impl Iterator<Item = Location> + Clone + use<'_> {
        std::iter::successors(self.first_child(parent), |&at| self.next_sibling(at))
    }

    #[inline]
    pub(crate) fn child_ids(&self, parent: Location) -> ChildIds<'_> {
        ChildIds {
            storage: self,
            next: self.first_child(parent),
        }
    }
}

/// The handles of a node's children. It finds the last without a walk.
#[derive(Clone)]
pub(crate) struct ChildIds<'a> {
    storage: &'a Storage,
    next: Option<Location>,
}

impl Iterator for ChildIds<'_> {
    type Item = NodeId;

    #[inline]
    fn next(&mut self) -> Option<NodeId> {
        let at = self.next?;
        self.next = self.storage.next_sibling(at);
        Some(self.storage.id(at))
    }

    fn last(self) -> Option<NodeId> {
        let parent = self.storage.location(self.storage.parent(self.next?));
        Some(self.storage.id(self.storage.last_child(parent)?))
    }
}
