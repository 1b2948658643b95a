//! Writes flags, and keeps those that descendants inherit current. No update is involved.

use pleach_simd::RowMask;

use super::{Flag, Flags, Location, Span, Storage};
use crate::NodeId;

impl Storage {
    /// What a row passes on to its children.
    #[inline]
    pub(super) fn inherited(&self, at: Location) -> Flags {
        self.page(at.page()).flags_of(at.row()) & Flags::INHERITED
    }

    /// Gives a node a flag that it lacks, or takes away one that it has. It takes time linear in
    /// the pages that this changes.
    pub(crate) fn set_flag(&mut self, at: Location, flag: Flag, present: bool) {
        let set_own = |storage: &mut Self, present| {
            let mut page = storage.pages.get_mut(at.page());
            page.set_flags(RowMask::only(at.row()), flag.into(), present);
        };
        // Off for now, since passing on stops at nodes that have the flag.
        set_own(self, false);
        if let Some(in_tree) = flag.in_tree() {
            self.has_inherited_flags = true;
            if !self.has_flag(self.location(self.parent(at)), in_tree) {
                self.pass_on(self.subtree(at), flag, in_tree, present);
            }
        }
        set_own(self, present);
    }

    /// Gives new nodes what their parents pass on. Parents come first.
    #[cold]
    pub(super) fn inherit_at_birth(&mut self, nodes: &[NodeId]) {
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
                self.pass_on(span, flag, in_tree, new.contains(in_tree));
            }
        }
    }

    /// Writes `in_tree` over a span, but not in the subtrees that have it from their own `flag`.
    fn pass_on(&mut self, span: Span, flag: Flag, in_tree: Flag, present: bool) {
        let mut next = Some(span.first);
        while let Some(first) = next {
            let page = first.page();
            let rows = self.rows_of(Span { first, ..span }, page).rows;
            let stop = (self.page(page).flagged(flag) & rows).first();
            let reached = stop.map_or(rows, |row| rows & RowMask::before(row));
            self.pages
                .get_mut(page)
                .set_flags(reached, in_tree.into(), present);
            next = match stop {
                Some(row) => self.after_subtree_in(span, Location::new(page, row)),
                None => self.next_page_of(span, page).map(|id| self.first_in(id)),
            };
        }
    }
}
