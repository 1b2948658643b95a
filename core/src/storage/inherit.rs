//! Writes flags, and keeps the flags that descendants inherit current. Inherited flags are written
//! over the subtree at once, and do not wait for an update.

use pleach_simd::RowMask;

use super::{Flag, Flags, Location, PageId, PageRows, Span, Storage};
use crate::NodeId;

impl Storage {
    /// The flags that a row passes on to its children.
    #[inline]
    pub(super) fn inherited(&self, at: Location) -> Flags {
        self.page(at.page()).flags_of(at.row()) & Flags::INHERITED
    }

    /// Sets or clears a flag of a node, and updates what its descendants inherit. `present` must
    /// differ from the flag's current state.
    ///
    /// It takes time linear in the pages that change, and calls `changed` with the affected rows of
    /// each.
    pub(crate) fn set_flag(
        &mut self,
        at: Location,
        flag: Flag,
        present: bool,
        mut changed: impl FnMut(&mut Self, PageRows),
    ) {
        let only = RowMask::only(at.row());
        self.flags_seen |= Flags::of(flag).under(Flags::NONE);
        // Clear the flag for now, because `propagate_flag` skips the subtree of a node that has it.
        self.pages
            .get_mut(at.page())
            .set_flags(only, flag.into(), false);
        if let Some(in_tree) = flag.in_tree()
            && !self.has_flag(self.location(self.parent(at)), in_tree)
        {
            self.propagate_flag(self.subtree(at), flag, present, &mut changed);
        }
        self.pages
            .get_mut(at.page())
            .set_flags(only, flag.into(), present);
        changed(self, PageRows::only(at));
    }

    /// Clears a flag on every node, and calls `changed` with the rows that had it. The flag must
    /// not be one that descendants inherit.
    pub(crate) fn clear_flag(&mut self, flag: Flag, mut changed: impl FnMut(&mut Self, PageRows)) {
        for id in (0..self.pages.headers.len() as u32).map(PageId) {
            if self[id].flags.contains(flag) {
                let rows = self.page(id).flagged(flag);
                changed(self, PageRows { page: id, rows });
                self.pages
                    .get_mut(id)
                    .set_flags(RowMask::ALL, flag.into(), false);
            }
        }
        self.flags_seen -= flag.into();
    }

    /// Gives new nodes the flags that their parents pass on. `nodes` must list parents before their
    /// children.
    #[cold]
    pub(super) fn inherit_on_spawn(&mut self, nodes: &[NodeId]) {
        for node in nodes {
            let at = self.location(node.slot());
            let inherited = self.inherited(self.location(self.parent(at)));
            let mut page = self.pages.get_mut(at.page());
            page.set_flags(RowMask::only(at.row()), inherited, true);
        }
    }

    /// Updates the inherited flags in the subtrees of some consecutive siblings that are about to
    /// move under `parent`.
    #[cold]
    pub(super) fn inherit_from(&mut self, span: Span, parent: Location) {
        let old = self.inherited(self.location(self.parent(span.first)));
        let new = self.inherited(parent);
        for flag in Flag::HERITABLE {
            if let Some(in_tree) = flag.in_tree()
                && old.contains(in_tree) != new.contains(in_tree)
            {
                // The move may yet be undone, so these rows are reported with the reparent.
                self.propagate_flag(span, flag, new.contains(in_tree), &mut |_, _| {});
            }
        }
    }

    /// Sets or clears the inherited form of `flag` over a span. It skips the subtrees of nodes that
    /// have `flag` themselves, since those inherit it either way.
    fn propagate_flag(
        &mut self,
        span: Span,
        flag: Flag,
        present: bool,
        changed: &mut impl FnMut(&mut Self, PageRows),
    ) {
        let Some(in_tree) = flag.in_tree() else {
            return;
        };
        let mut next = Some(span.first);
        while let Some(first) = next {
            let page = first.page();
            let rows = self.rows_of(Span { first, ..span }, page).rows;
            let stop = (self.page(page).flagged(flag) & rows).first();
            let reached = stop.map_or(rows, |row| rows & RowMask::before(row));
            self.pages
                .get_mut(page)
                .set_flags(reached, in_tree.into(), present);
            changed(
                self,
                PageRows {
                    page,
                    rows: reached,
                },
            );
            next = match stop {
                Some(row) => self.after_subtree_in(span, Location::new(page, row)),
                None => self.next_page_of(span, page).map(|id| self.first_in(id)),
            };
        }
    }
}
