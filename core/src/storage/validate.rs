//! Checks the storage's invariants, for tests and fuzz targets.

use pleach_simd::RowMask;

use super::{ATTACHED, DETACHED, Flags, NO_DEPTH, NO_GEOMETRY, Page, PageId, Storage};
use crate::base::validate::{Validity, ensure};
use crate::types::Slot;

impl Storage {
    pub(crate) fn validate(&self) -> Validity {
        self.slots.validate()?;
        ensure!(
            self.in_transit.is_empty()
                && self.unplaced.is_empty()
                && self.extras_stack.0.is_empty()
        );
        ensure!(self.pages.worlds.has_no_jobs());
        for id in (0..self.pages.headers.len() as u32).map(PageId) {
            ensure!(self.pages.may_have_overrides(id) || !self[id].has_overrides());
            self.validate_page(self.page(id))?;
        }
        let empty = self.pages.headers.iter().filter(|p| p.live.is_empty());
        ensure!(empty.count() == self.pages.spares.len());
        for &spare in &self.pages.spares {
            ensure!(self[spare].live.is_empty() && !self.page(spare).is_dirty());
        }
        let mut directory = self.directory.clone();
        self.pages.touched_pages().for_each(|id| directory.mark(id));
        directory.validate(&self.pages)?;
        self.validate_history()?;
        self.validate_order()
    }

    fn validate_page(&self, page: Page<'_>) -> Validity {
        ensure!((page.live - RowMask::before(self.layout.capacity)).is_empty());
        let optional = page.optional.as_ref().map(|columns| columns.present());
        ensure!(page.may_have_values || !page.has_values());
        ensure!(page.may_have_attributes || page.optional.iter().all(|all| !all.has_attributes()));
        let dirty = page.moved | page.bounds_dirty;
        ensure!(page.layout_dirty || (page.has_box - page.live).is_empty());
        ensure!(((dirty | optional.unwrap_or_default()) - page.live).is_empty());
        ensure!(page.flags == page.flag_columns.in_use());
        ensure!((page.flagged_any(Flags::ALL) - page.live).is_empty());
        let depths = page.depths;
        ensure!(
            page.live
                == (0..depths.len())
                    .filter(|&row| depths[row] != NO_DEPTH)
                    .collect()
        );
        ensure!(Some(&page.min_depth) == depths.iter().min());
        Ok(())
    }

    /// Checks that depths and parents describe the same forest, and that slots lead to rows.
    fn validate_order(&self) -> Validity {
        let mut hidden_roots = [DETACHED, ATTACHED].into_iter();
        let mut ancestors: Vec<Slot> = Vec::new();
        let mut rows = 0;
        for at in self.walk(self.everything()) {
            let (id, depth) = (self.id(at), self.depth(at) as usize);
            ensure!(self.locate(id) == Ok(at), "{id:?}");
            ensure!(depth <= ancestors.len(), "{id:?}");
            ancestors.truncate(depth);
            if let Some(&parent) = ancestors.last() {
                ensure!(self.parent(at) == parent, "{id:?}");
                let flags = self.page(at.page()).flags_of(at.row());
                let inherited = self.inherited(self.location(parent));
                ensure!(flags == flags.under(inherited), "{id:?}");
            } else {
                ensure!(hidden_roots.next() == Some(id.slot()), "{id:?}");
                ensure!(self.geometry(at) == NO_GEOMETRY);
                ensure!(!self.page(at.page()).moved.contains(at.row()));
            }
            ancestors.push(id.slot());
            rows += 1;
        }
        ensure!(rows == self.slots.len() && hidden_roots.next().is_none());
        Ok(())
    }
}
