//! Removing rows, for a despawn or as the first half of a move.

use pleach_simd::rows_no_deeper;

use crate::NodeId;
use crate::base::slots::SlotTable;
use crate::storage::page::PageMut;
use crate::storage::{Location, PageId, Span, Storage};
use crate::types::Slot;

impl Storage {
    /// Despawns a span of whole subtrees, last row first. Calls `removed` with each node and the
    /// slot of its geometry.
    #[inline]
    pub(crate) fn remove(&mut self, span: Span, mut removed: impl FnMut(NodeId, Slot)) {
        self.vacate(span, |page, row, slots| {
            removed(page.ids[row], Slot(page.locals[row].geometry));
            slots.remove(page.ids[row].slot());
        });
        self.release_pages();
    }

    /// Clears the rows of a span, drops the pages that become empty, and merges those left thin.
    /// `before_clear` is called with each row first. The rows' slots are left to the caller.
    ///
    /// It goes backwards, so that freed slots and pages are used again in their old order.
    #[inline]
    pub(super) fn vacate(
        &mut self,
        span: Span,
        mut before_clear: impl FnMut(&PageMut<'_>, usize, &mut SlotTable<Location>),
    ) {
        let mut next = Some(span.last.page());
        while let Some(id) = next {
            next = (id != span.first.page())
                .then(|| self.directory.previous(id))
                .flatten();
            self.mark_layout_dirty(id);
            let mut page = self.pages.get_mut(id);
            let rows = page.header.live & span.rows_in(id);
            if self.history.is_kept() {
                self.history.clear(id, rows);
            }
            for row in rows.into_iter().rev() {
                before_clear(&page, row, &mut self.slots);
            }
            let min_depth = page.header.min_depth;
            let had_shallowest = rows.into_iter().any(|row| page.depths[row] == min_depth);
            page.clear(rows);
            let lost_shallowest =
                had_shallowest && rows_no_deeper(page.depths, min_depth).is_empty();
            self.after_clearing(id, lost_shallowest);
        }
        self.merge_if_thin(span.first.page());
        if span.last.page() != span.first.page() {
            self.merge_if_thin(span.last.page());
        }
    }

    /// Drops a page that is now empty, or updates its least depth if its shallowest rows have gone.
    #[inline]
    fn after_clearing(&mut self, id: PageId, lost_shallowest: bool) {
        if self[id].live.is_empty() {
            self.drop_page(id);
        } else if lost_shallowest {
            self.refresh_min_depth(id);
        }
    }
}
