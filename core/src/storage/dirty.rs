//! The dirty marks, which record the pages that the next update has to visit.
//!
//! A write marks its page in the page's slab, and adds the slab to a list if it was clean. The
//! update later copies these marks to the directory, which returns the pages in depth-first order.

use pleach_simd::RowMask;

use super::location::SLAB_PAGES;
use super::{Arena, Header, PageId, Storage};

/// The dirty marks of the pages of one slab.
///
/// Scattered writes are limited by cache misses, and the fewer instructions each write has, the
/// more of those misses overlap. So a write touches neither the page's header nor the directory.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(super) struct DirtyMarks {
    /// A bit for each page that may have become dirty. While any is set, the slab is in
    /// `Arena::touched_slabs`. This field comes first, to share a cache line with the slab's column
    /// pointers.
    touched: u16,
    /// For each page, the rows whose transform or parent has changed.
    pub(super) moved: [RowMask; SLAB_PAGES],
}

impl DirtyMarks {
    /// Notes that some of a page's rows have moved.
    #[inline(always)]
    pub(super) fn mark_moved(
        &mut self,
        page: PageId,
        moved: RowMask,
        touched_slabs: &mut Vec<u32>,
    ) {
        self.touch(page, touched_slabs);
        self.moved[page.in_slab()] |= moved;
    }

    #[inline(always)]
    fn touch(&mut self, page: PageId, touched_slabs: &mut Vec<u32>) {
        #[cold]
        fn add_slab(page: PageId, touched_slabs: &mut Vec<u32>) {
            touched_slabs.push(page.slab() as u32);
        }

        if self.touched == 0 {
            add_slab(page, touched_slabs);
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

    /// Visits the pages that are marked for the next update, until `visit` returns `None`. They come
    /// in no particular order, and one may come twice.
    pub(crate) fn try_for_each_dirty_page(
        &self,
        mut visit: impl FnMut(PageId) -> Option<()>,
    ) -> Option<()> {
        self.pages.touched_pages().try_for_each(&mut visit)?;
        self.directory.try_for_each_marked(&mut visit)
    }

    /// Marks a page as possibly dirty, and returns its header for the caller to record what
    /// changed.
    #[inline]
    pub(super) fn touch_page(&mut self, id: PageId) -> &mut Header {
        let marks = &mut self.pages.slabs[id.slab()].marks;
        marks.touch(id, &mut self.pages.touched_slabs);
        &mut self.pages[id]
    }

    #[inline(always)]
    pub(super) fn mark_rows_moved(&mut self, id: PageId, rows: RowMask) {
        let marks = &mut self.pages.slabs[id.slab()].marks;
        marks.mark_moved(id, rows, &mut self.pages.touched_slabs);
    }

    /// Tells the directory of every dirty page.
    #[inline(always)]
    pub(crate) fn mark_dirty_pages(&mut self) {
        for &slab in &self.pages.touched_slabs {
            for id in self.pages.slabs[slab as usize].marks.touched_pages(slab) {
                if self.pages.get(id).is_dirty() {
                    self.directory.mark(id);
                }
            }
            self.pages.slabs[slab as usize].marks.touched = 0;
        }
        self.pages.touched_slabs.clear();
    }
}
