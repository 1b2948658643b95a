//! Writes flags, and keeps the flags that descendants inherit current. Inherited flags are written
//! over the subtree at once, and do not wait for an update.

use pleach_simd::{RowMask, prefetch, rows_no_deeper};

use super::{Flag, Flags, Location, PageId, PageRows, Span, Storage};
use crate::NodeId;

impl Storage {
    /// The flags that a row passes on to its children.
    #[inline]
    pub(super) fn inherited(&self, at: Location) -> Flags {
        if !self.has_inherited_flags(at.page()) {
            return Flags::NONE;
        }
        let page = self.page(at.page());
        page.flag_columns
            .get(at.row(), page.flags & Flags::INHERITED)
    }

    /// Whether any row of a page passes a flag on to its children.
    #[inline]
    pub(super) fn has_inherited_flags(&self, page: PageId) -> bool {
        !(self[page].flags & Flags::INHERITED).is_empty()
    }

    /// Sets or clears a flag of a node, and updates what its descendants inherit. `present` must
    /// differ from the flag's current state.
    ///
    /// It takes time linear in the pages that change. It calls `changed` with the node's row, and
    /// with the rows that it shows or hides.
    ///
    /// Scattered writes are limited by cache misses, so a leaf reads only its own page.
    #[inline(always)]
    pub(crate) fn set_flag(
        &mut self,
        at: Location,
        flag: Flag,
        present: bool,
        mut changed: impl FnMut(&mut Self, PageRows),
    ) {
        let mut toggled = Flags::of(flag);
        if let Some(in_tree) = flag.in_tree() {
            // A node without the flag has the inherited form just if its parent has.
            let is_inherited = match present {
                true => self.has_flag(at, in_tree),
                false => self.has_flag(self.parent_row(at), in_tree),
            };
            if !is_inherited {
                if !self.is_plainly_leaf(at) {
                    self.pass_down(at, flag, present, &mut changed);
                }
                toggled = toggled.with(in_tree);
            }
        }
        self.pages.toggle_flags(at, toggled);
        changed(self, PageRows::only(at));
    }

    /// Starts to load what [`Storage::set_flag`] reads for a leaf, so that the misses overlap.
    #[inline(always)]
    pub(crate) fn prefetch_flag_write(&self, at: Location, flag: Flag) {
        let page = self.page(at.page());
        page.flag_columns.prefetch(flag);
        if flag.in_tree().is_some() {
            prefetch(&page.depths[at.row()]);
        }
    }

    /// Whether the very next row shows that a node has no children, as it does for most that have none.
    #[inline(always)]
    fn is_plainly_leaf(&self, at: Location) -> bool {
        let depths = self.page(at.page()).depths;
        depths
            .get(at.row() + 1)
            .is_some_and(|&next| next <= depths[at.row()])
    }

    /// Sets or clears the inherited form of `flag` below a node.
    #[inline(never)]
    fn pass_down(
        &mut self,
        at: Location,
        flag: Flag,
        present: bool,
        changed: &mut impl FnMut(&mut Self, PageRows),
    ) {
        if let Some(descendants) = self.descendants(at) {
            self.propagate_flag(descendants, flag, present, changed);
        }
    }

    /// The row of a node's parent. Most lie in the node's own page, where the depths give them with
    /// fewer cache misses than the slot table does.
    #[inline]
    fn parent_row(&self, at: Location) -> Location {
        let shallower = rows_no_deeper(self.page(at.page()).depths, self.depth(at) - 1);
        match (shallower & RowMask::before(at.row())).last() {
            Some(row) => Location::new(at.page(), row),
            None => self.location(self.parent(at)),
        }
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
    }

    /// Gives new nodes the flags that the parent of their forest passes on.
    #[cold]
    pub(super) fn inherit_on_spawn(&mut self, nodes: &[NodeId], inherited: Flags) {
        self.counters.inheritances += 1;
        for node in nodes {
            let at = self.location(node.slot());
            let mut page = self.pages.get_mut(at.page());
            page.set_flags(RowMask::only(at.row()), inherited, true);
        }
    }

    /// Updates the inherited flags in the subtrees of some consecutive siblings that are about to
    /// move under `parent`.
    #[cold]
    pub(super) fn inherit_from(&mut self, span: Span, parent: Location) {
        self.counters.inheritances += 1;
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
    /// have `flag` themselves, since those inherit it either way. It calls `changed` with the rows
    /// that this shows or hides: a clip above a node is no part of the node's own state.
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
        self.counters.inheritances += 1;
        let mut next = Some(span.first);
        while let Some(first) = next {
            let page = first.page();
            let rows = self.rows_of(Span { first, ..span }, page).rows;
            let stop = (self.page(page).flagged(flag) & rows).first();
            let reached = stop.map_or(rows, |row| rows & RowMask::before(row));
            self.pages
                .get_mut(page)
                .set_flags(reached, in_tree.into(), present);
            if Flags::NOT_SHOWN.contains(in_tree) {
                changed(
                    self,
                    PageRows {
                        page,
                        rows: reached,
                    },
                );
            }
            next = match stop {
                Some(row) => self.after_subtree_in(span, Location::new(page, row)),
                None => self.next_page_of(span, page).map(|id| self.first_in(id)),
            };
        }
    }
}
