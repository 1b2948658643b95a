//! Writes flags, and keeps those that descendants inherit current. No update is involved.

use pleach_simd::RowMask;

use super::{Flag, Flags, Location, Page, PageId, Span, Storage};
use crate::NodeId;

impl Storage {
    /// What a row passes on to its children.
    #[inline]
    pub(super) fn inherited(&self, at: Location) -> Flags {
        self.page(at.page()).flags_of(at.row()) & Flags::INHERITED
    }

    /// Gives a node a flag that it lacks, or takes away one that it has, in time linear in the
    /// pages that this changes. `changed` is told of their rows.
    pub(crate) fn set_flag(
        &mut self,
        at: Location,
        flag: Flag,
        present: bool,
        mut changed: impl FnMut(Page<'_>, RowMask),
    ) {
        let only = RowMask::only(at.row());
        self.flags_seen |= Flags::of(flag).under(Flags::NONE);
        // Off for now, since passing on stops at nodes that have the flag.
        self.pages
            .get_mut(at.page())
            .set_flags(only, flag.into(), false);
        if let Some(in_tree) = flag.in_tree()
            && !self.has_flag(self.location(self.parent(at)), in_tree)
        {
            self.pass_on(self.subtree(at), flag, present, &mut changed);
        }
        self.pages
            .get_mut(at.page())
            .set_flags(only, flag.into(), present);
        changed(self.page(at.page()), only);
    }

    /// Takes a flag that is not inherited from every node.
    pub(crate) fn clear_flag(&mut self, flag: Flag, mut changed: impl FnMut(Page<'_>, RowMask)) {
        for id in (0..self.pages.headers.len() as u32).map(PageId) {
            if self[id].flags.contains(flag) {
                changed(self.page(id), self.page(id).flagged(flag));
                self.pages
                    .get_mut(id)
                    .set_flags(RowMask::ALL, flag.into(), false);
            }
        }
        self.flags_seen -= flag.into();
    }

    /// Gives new nodes what their parents pass on. Parents come first.
    #[cold]
    pub(super) fn inherit_on_spawn(&mut self, nodes: &[NodeId]) {
        for node in nodes {
            let at = self.location(node.slot());
            let inherited = self.inherited(self.location(self.parent(at)));
            let mut page = self.pages.get_mut(at.page());
            page.set_flags(RowMask::only(at.row()), inherited, true);
        }
    }

    /// Makes the subtrees of some consecutive siblings inherit as if `parent` were theirs.
    #[cold]
    pub(super) fn inherit_from(&mut self, span: Span, parent: Location) {
        let old = self.inherited(self.location(self.parent(span.first)));
        let new = self.inherited(parent);
        for flag in Flag::HERITABLE {
            if let Some(in_tree) = flag.in_tree()
                && old.contains(in_tree) != new.contains(in_tree)
            {
                // The nodes move, and the update tells of that.
                self.pass_on(span, flag, new.contains(in_tree), &mut |_, _| {});
            }
        }
    }

    /// Writes what `flag` passes on over a span, but not in the subtrees of nodes that have it.
    fn pass_on(
        &mut self,
        span: Span,
        flag: Flag,
        present: bool,
        changed: &mut impl FnMut(Page<'_>, RowMask),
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
            changed(self.page(page), reached);
            next = match stop {
                Some(row) => self.after_subtree_in(span, Location::new(page, row)),
                None => self.next_page_of(span, page).map(|id| self.first_in(id)),
            };
        }
    }
}
