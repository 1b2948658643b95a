//! Which pages the next update has to visit.

use super::{Header, PageId, Storage};

impl Storage {
    /// Whether an update would have nothing to do.
    #[inline]
    pub(crate) fn is_clean(&self) -> bool {
        self.unmarked.is_empty() && self.directory.is_clean()
    }

    /// The header of a page that the caller is about to make dirty.
    #[inline]
    pub(super) fn dirty(&mut self, id: PageId) -> &mut Header {
        if !self[id].is_dirty() {
            // Pages that come and go between updates would otherwise lengthen the list for ever.
            if self.unmarked.len() > self.pages.headers.len() {
                self.mark_dirty_pages();
            }
            self.unmarked.push(id);
        }
        &mut self.pages[id]
    }

    /// Tells the directory of every dirty page.
    pub(crate) fn mark_dirty_pages(&mut self) {
        for id in self.unmarked.drain(..) {
            if self.pages[id].is_dirty() {
                self.directory.mark(id);
            }
        }
    }
}
