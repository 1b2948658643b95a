//! Moving subtrees.

use std::mem;

use pleach_simd::Local;

use crate::storage::{Location, Span, Storage};
use crate::types::Slot;

/// Where subtrees are to go.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Destination {
    pub(crate) parent: Location,
    /// The row that the subtrees are to follow: the parent's row, or the last row of the subtree of
    /// one of its children. It may lie among the rows that move, which then keep their place in the
    /// order.
    pub(crate) after: Location,
}

impl Storage {
    /// The place of a new last child.
    #[inline]
    pub(crate) fn end_of(&self, parent: Location) -> Destination {
        let after = self.subtree(parent).last;
        Destination { parent, after }
    }

    /// The place just before a node.
    pub(crate) fn place_before(&self, sibling: Location) -> Destination {
        Destination {
            parent: self.location(self.parent(sibling)),
            after: self.previous(sibling),
        }
    }

    /// The place just after a node's subtree.
    pub(crate) fn place_after(&self, sibling: Location) -> Destination {
        Destination {
            parent: self.location(self.parent(sibling)),
            after: self.subtree(sibling).last,
        }
    }

    /// Moves the subtrees of some consecutive siblings, in time linear in their size.
    ///
    /// This does not mark any row as moved. The caller marks the siblings if they get a new parent,
    /// before or after the call. Until it does, moving them back leaves no trace.
    pub(crate) fn relocate(&mut self, span: Span, to: Destination) {
        let change = Reparenting {
            old_depth: self.depth(span.first),
            new_depth: self.depth(to.parent) + 1,
            old_parent: self.parent(span.first),
            new_parent: self.slot(to.parent),
        };
        if self.has_inherited_flags(span.first.page()) || self.has_inherited_flags(to.parent.page())
        {
            self.inherit_from(span, to.parent);
        }
        let stays = self.covers(span, to.after) || self.previous(span.first) == to.after;
        if stays {
            self.reparent_in_place(span, &change);
        } else if self.pages_of(span).nth(2).is_some() {
            self.reparent_in_place(span, &change);
            self.splice(span, to.after);
        } else {
            self.move_rows(span, to.after, &change);
        }
        self.release_pages();
    }

    /// Rewrites the depths of a span and the parent of its top rows, without moving any row.
    fn reparent_in_place(&mut self, span: Span, change: &Reparenting) {
        if change.old_parent == change.new_parent {
            return;
        }
        let mut next = Some(span.first.page());
        while let Some(id) = next {
            next = self.next_page_of(span, id);
            let rows = self.rows_of(span, id).rows;
            let page = self.pages.get_mut(id);
            for row in rows {
                change.apply(&mut page.depths[row], &mut page.locals[row]);
            }
            self.refresh_min_depth(id);
        }
    }

    /// Moves a span of at most two pages, by removing its rows and inserting them one by one.
    fn move_rows(&mut self, span: Span, after: Location, change: &Reparenting) {
        let predecessor = self.slot(after);
        let mut rows = mem::take(&mut self.in_transit);
        let mark = self.stack_mark();
        // The span lies in one page or two.
        let (first, last) = (span.first.page(), span.last.page());
        if !(self[first].is_plain() && self[last].is_plain()) || self.history.is_kept() {
            for page in [Some(first), (last != first).then_some(last)]
                .into_iter()
                .flatten()
            {
                self.push_extras(self.rows_of(span, page));
            }
        }
        self.vacate(span, |page, row, _| rows.push(page.read(row)));
        let mut cursor = self.location(predecessor);
        for row in rows.iter_mut().rev() {
            change.apply(&mut row.depth, &mut row.local);
            cursor = self.open_row_after(cursor);
            self.put(cursor, row);
        }
        self.pop_extras(mark);
        self.counters.rows_moved += rows.len();
        rows.clear();
        self.in_transit = rows;
    }

    /// Moves a larger span, by cutting its end pages and listing its pages elsewhere in the
    /// directory.
    fn splice(&mut self, span: Span, after: Location) {
        self.counters.splices += 1;
        let first = self.slot(span.first);
        // A seam is a place where the order is cut: before the span, after it, and at the
        // destination. Each is held as the slot of the row before it, since splits move rows.
        let seams @ [_, last, predecessor] =
            [self.previous(span.first), span.last, after].map(|at| self.slot(at));
        for slot in seams {
            self.split_after(self.location(slot));
        }
        let span = Span {
            first: self.location(first),
            last: self.location(last),
        };
        let (mut next, mut before) = (Some(span.first.page()), self.location(predecessor).page());
        while let Some(page) = next {
            next = self.next_page_of(span, page);
            self.directory.remove(page);
            self.directory.insert_after(before, page);
            self.directory
                .set_min_depth(page, self.pages[page].min_depth);
            self.directory.mark(page);
            before = page;
        }
        for slot in seams {
            self.mend_seam_after(slot);
        }
    }
}

/// What a move does to the rows of the subtrees that move.
struct Reparenting {
    old_depth: u32,
    new_depth: u32,
    old_parent: Slot,
    new_parent: Slot,
}

impl Reparenting {
    #[inline]
    fn apply(&self, depth: &mut u32, local: &mut Local) {
        let level = *depth - self.old_depth;
        *depth = self.new_depth + level;
        if level == 0 {
            local.parent = self.new_parent.0;
        }
    }
}
