//! Taking rows out.

use pleach_simd::{RowMask, rows_no_deeper};

use super::{PageId, Span, Storage};
use crate::NodeId;
use crate::handle::Slot;

impl Storage {
    /// Despawns a span of whole subtrees, last row first, and tells `removed` of each node and its
    /// geometry. That order also has the slots used again in their old order.
    #[inline]
    pub(crate) fn remove(&mut self, span: Span, mut removed: impl FnMut(NodeId, Slot)) {
        let mut page = span.last.page();
        loop {
            for row in self.rows_of(span, page).rows.into_iter().rev() {
                let columns = &self.pages[page].columns;
                removed(columns.id[row], Slot(columns.geometry[row]));
                self.slots.remove(columns.id[row].slot());
            }
            if page == span.first.page() {
                break;
            }
            page = self.directory.previous(page).expect("a span is in order");
        }
        self.vacate(span);
        self.release_pages();
    }

    /// Clears the rows of a span and closes the hole. Their slots are the caller's business.
    pub(super) fn vacate(&mut self, span: Span) {
        let mut next = Some(span.first.page());
        while let Some(page) = next {
            next = self.next_page_of(span, page);
            self.clear_rows(page, self.rows_of(span, page).rows);
        }
        self.merge_if_thin(span.first.page());
        if span.last.page() != span.first.page() {
            self.merge_if_thin(span.last.page());
        }
    }

    #[inline]
    fn clear_rows(&mut self, id: PageId, rows: RowMask) {
        let page = &mut self.pages[id];
        page.clear(rows);
        if page.live.is_empty() {
            self.drop_page(id);
        } else if rows_no_deeper(&page.columns.depth, page.min_depth).is_empty() {
            self.remeasure(id);
        } else {
            self.reshape(id);
        }
    }
}
