//! The pages' owner.

use std::ops::{Index, IndexMut};

use super::location::PageId;
use super::page::{NO_DEPTH, Page};
use crate::error::Result;
use crate::memory::{heap_bytes, push_snug, release_excess, try_reserve};

/// Every page, in no order. Spare ones are empty and not in the directory.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arena {
    pages: Vec<Page>,
    spares: Vec<PageId>,
    /// How many spares a reservation has promised.
    promised: usize,
}

impl Arena {
    /// How many pages are in use.
    pub(crate) fn in_use(&self) -> usize {
        self.pages.len() - self.spares.len()
    }

    pub(super) fn as_slice(&self) -> &[Page] {
        &self.pages
    }

    pub(super) fn as_mut_slice(&mut self) -> &mut [Page] {
        &mut self.pages
    }

    pub(super) fn spares(&self) -> &[PageId] {
        &self.spares
    }

    /// An empty page.
    pub(super) fn allocate(&mut self) -> PageId {
        self.promised = self.promised.saturating_sub(1);
        self.spares.pop().unwrap_or_else(|| {
            push_snug(&mut self.pages, Page::new());
            PageId(self.pages.len() as u32 - 1)
        })
    }

    /// Takes back a page that is empty.
    pub(super) fn recycle(&mut self, id: PageId) {
        let page = &mut self[id];
        (page.optional, page.min_depth, page.reshaped) = (None, NO_DEPTH, false);
        self.spares.push(id);
    }

    /// Makes sure of `count` spares.
    pub(super) fn reserve(&mut self, count: usize) -> Result<()> {
        let missing = count.saturating_sub(self.spares.len());
        // A system that overcommits grants small blocks until it kills the process, but it does
        // refuse one block that it could never back. The extra quarter stands for the tables that
        // grow with the pages, so that the refusal comes before anything is kept.
        let mut probe = Vec::<u8>::new();
        try_reserve(&mut probe, missing.saturating_mul(Page::HEAP_BYTES / 4 * 5))?;
        drop(std::hint::black_box(probe));

        let mut fresh = Vec::new();
        try_reserve(&mut fresh, missing)?;
        for _ in 0..missing {
            fresh.push(Page::try_new()?);
        }
        try_reserve(&mut self.pages, missing)?;
        try_reserve(&mut self.spares, missing)?;
        // Reversed, so that they are used in the order of their addresses.
        let ids = self.pages.len()..self.pages.len() + missing;
        self.spares.extend(ids.rev().map(|id| PageId(id as u32)));
        self.pages.append(&mut fresh);
        self.promised = self.promised.max(count);
        Ok(())
    }

    /// Frees spares if there are more than churn needs. The arena stays dense, so a page in use
    /// may get a new id: `renamed` is told the page, its old id and its new one.
    #[inline]
    pub(super) fn trim(&mut self, mut renamed: impl FnMut(&Page, PageId, PageId)) {
        let keep = self.promised + 4 + self.in_use() / 128;
        if self.spares.len() <= self.promised + 2 * (keep - self.promised) {
            return;
        }
        // With the highest spare gone first, the page that takes its place is never a spare.
        self.spares.sort_unstable();
        for hole in self.spares.drain(keep..).rev() {
            self.pages.swap_remove(hole.index());
            if let Some(page) = self.pages.get(hole.index()) {
                renamed(page, PageId(self.pages.len() as u32), hole);
            }
        }
        let len = self.pages.len();
        release_excess(&mut self.pages, len);
        release_excess(&mut self.spares, 2 * keep);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let optional = self.pages.iter().flat_map(|page| &page.optional);
        optional.map(|columns| columns.heap_bytes()).sum::<usize>()
            + self.pages.len() * Page::HEAP_BYTES
            + heap_bytes(&self.pages)
            + heap_bytes(&self.spares)
    }
}

impl Index<PageId> for Arena {
    type Output = Page;

    #[inline]
    fn index(&self, id: PageId) -> &Page {
        &self.pages[id.index()]
    }
}

impl IndexMut<PageId> for Arena {
    #[inline]
    fn index_mut(&mut self, id: PageId) -> &mut Page {
        &mut self.pages[id.index()]
    }
}
