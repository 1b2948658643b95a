//! Which pages the next update has to visit.

use pleach_simd::RowMask;

use super::location::SLAB_PAGES;
use super::{Arena, Header, PageId, Storage};

/// What a write notes in a slab.
///
/// Scattered writes wait for memory, and the fewer instructions each has, the more of them wait at
/// once. So they touch neither a header nor the directory, which the update tells in bulk.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(super) struct DirtyMarks {
    /// A bit for each page that may have become dirty. The slab is listed while it has any. It comes
    /// first, to share a cache line with the slab's pointers.
    touched: u16,
    /// By page.
    pub(super) moved: [RowMask; SLAB_PAGES],
}

impl DirtyMarks {
    /// Notes that some of a page's rows have moved.
    #[inline(always)]
    pub(super) fn note(&mut self, page: PageId, moved: RowMask, listed: &mut Vec<u32>) {
        self.touch(page, listed);
        self.moved[page.in_slab()] |= moved;
    }

    #[inline(always)]
    fn touch(&mut self, page: PageId, listed: &mut Vec<u32>) {
        #[cold]
        fn list(page: PageId, listed: &mut Vec<u32>) {
            listed.push(page.slab() as u32);
        }

        if self.touched == 0 {
            list(page, listed);
        }
        self.touched |= 1 << page.in_slab();
    }

    #[inline(always)]
    fn touched_pages(&self, slab: u32) -> impl Iterator<Item = PageId> + use<> {
        let indexes = RowMask(self.touched.into()).into_iter();
        indexes.map(move |index| PageId(slab * SLAB_PAGES as u32 + index as u32))
    }
}

impl Arena {
    /// The dirty pages that the directory has yet to be told of.
    pub(super) fn touched_pages(&self) -> impl Iterator<Item = PageId> {
        let touched = |&slab: &u32| self.slabs[slab as usize].marks.touched_pages(slab);
        let pages = self.touched_slabs.iter().flat_map(touched);
        pages.filter(|&id| self.get(id).is_dirty())
    }
}

impl Storage {
    /// Whether an update would have nothing to do.
    #[inline]
    pub(crate) fn is_clean(&self) -> bool {
        self.pages.touched_slabs.is_empty() && self.directory.is_clean()
    }

    /// The header of a page that the caller is about to make dirty.
    #[inline]
    pub(super) fn dirty(&mut self, id: PageId) -> &mut Header {
        let marks = &mut self.pages.slabs[id.slab()].marks;
        marks.touch(id, &mut self.pages.touched_slabs);
        &mut self.pages[id]
    }

    #[inline(always)]
    pub(super) fn mark_rows_moved(&mut self, id: PageId, rows: RowMask) {
        let marks = &mut self.pages.slabs[id.slab()].marks;
        marks.note(id, rows, &mut self.pages.touched_slabs);
    }

    /// Tells the directory of every dirty page.
    #[inline(always)]
    pub(crate) fn mark_dirty_pages(&mut self) {
        let pages = self.pages.touched_pages();
        pages.for_each(|id| self.directory.mark(id));
        for slab in self.pages.touched_slabs.drain(..) {
            self.pages.slabs[slab as usize].marks.touched = 0;
        }
    }
}
