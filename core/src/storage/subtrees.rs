//! Claiming a subtree of a [`SharedStorage`], and writing its transforms.
//!
//! A writer changes nothing but the positions, rotations and scales of its own rows. All else that a
//! write involves lies in memory that it shares with its neighbours, so it leaves notes of that in
//! the [`Claims`](super::Claims).

use pleach_simd::{Local, ROWS, RowMask, prefetch, rows_no_deeper};

use super::shared::{Claim, SharedStorage};
use super::sweep::{edit_rows, replace_transform};
use super::{Claims, Location, PageId, PageRows, Span, attributes};
use crate::base::lookahead;
use crate::types::Result;
use crate::{Authority, Error, NodeId, Transform};

impl SharedStorage<'_> {
    /// A node's row, or an error if its handle is dead.
    #[inline]
    pub(crate) fn locate(&self, node: NodeId) -> Result<Location> {
        self.slots.get(node.0).ok_or(Error::DeadNode(node))
    }

    /// Claims a node and its descendants, unless one of them has been claimed.
    #[inline]
    pub(crate) fn claim_subtree(&self, root: Location) -> Option<Claim<'_>> {
        // A small subtree costs mostly cache misses. It often runs into the next page, and waiting
        // to find that out would put the misses of the two pages one after the other.
        self.prefetch_from(root);
        if let Some(next) = self.directory.next(root.page()) {
            self.prefetch_from(Location::new(next, 0));
        }
        let mut claim = self.claim(self.subtree(root))?;
        if self.is_large_world {
            claim.note_outdated_positions();
        }
        Some(claim)
    }

    /// Notes if a claimed row's f64 position has an outdated axis. That has to come before any write, for
    /// the reason that [`Header::drop_outdated_positions`](super::Header::drop_outdated_positions) gives.
    #[cold]
    pub(super) fn note_outdated_position(&self, at: Location, local: &Local) {
        let header = &self.headers[at.page().index()];
        let stored = header
            .optional
            .as_ref()
            .and_then(|all| all.precise.get(at.row()));
        let current = header.precise_position(at.row(), local);
        if current.as_ref() != stored {
            self.claims.note_current_position(at, current);
        }
    }

    /// A node and its descendants, with the gaps that follow them.
    ///
    /// [`Storage::subtree`](super::Storage::subtree) searches the directory. Here every page is about
    /// to be claimed anyway, so stepping through them touches less memory.
    #[inline]
    fn subtree(&self, root: Location) -> Span {
        let (mut page, mut rows) = (root.page(), RowMask::after(root.row()));
        let (depth, mut last) = (self.depths(page)[root.row()], root);
        loop {
            let end = (rows_no_deeper(self.depths(page), depth) & rows).first();
            if let Some(row) = end.unwrap_or(ROWS).checked_sub(1) {
                last = Location::new(page, row);
            }
            let (None, Some(next)) = (end, self.directory.next(page)) else {
                return Span { first: root, last };
            };
            (page, rows) = (next, RowMask::ALL);
        }
    }

    /// Starts to load what it takes to claim the rows of a page from `first` on, and the first of
    /// their transforms.
    #[inline]
    fn prefetch_from(&self, first: Location) {
        let page = first.page();
        prefetch(self.depths(page));
        prefetch(&self.headers[page.index()]);
        self.claims.prefetch(page);
        let last = Location::new(page, ROWS - 1);
        let mut transforms = self.ahead(Span { first, last }, page);
        transforms.step(lookahead::CLAIM_LINES);
    }
}

impl Claim<'_> {
    /// Calls `edit` on the transform of each node in order, or only of the nodes whose authority is
    /// `owner`.
    #[inline]
    pub(crate) fn edit_transforms(
        &mut self,
        owner: Option<Authority>,
        mut edit: impl FnMut(NodeId, &mut Transform),
    ) {
        /// Notes the rows that were written, even if `edit` panics on a later row.
        struct NoteOnDrop<'a> {
            claims: &'a Claims,
            page: PageId,
            first: usize,
            /// Counted from the row `first`.
            written: RowMask,
        }

        impl Drop for NoteOnDrop<'_> {
            #[inline]
            fn drop(&mut self) {
                let rows = RowMask(self.written.0 << self.first);
                self.claims.note_written(self.page, rows);
            }
        }

        let (storage, span) = (self.storage(), self.span());
        storage.ahead(span, span.first.page()).finish();
        self.for_each_page(|claimed| {
            let (page, first) = (claimed.page, claimed.first);
            let header = &storage.headers[page.index()];
            let mut nodes = header.live & span.rows_in(page);
            if let Some(owner) = owner {
                nodes &= attributes::AUTHORITY.rows_where(header, |authority| authority == owner);
            }
            let mut guard = NoteOnDrop {
                claims: storage.claims,
                page,
                first,
                written: RowMask::NONE,
            };
            let (nodes, ids) = (RowMask(nodes.0 >> first), &storage.ids(page)[first..]);
            let (mut ahead, written) = (claimed.next, &mut guard.written);
            edit_rows(nodes, claimed.locals, ids, &mut ahead, written, &mut edit);
            // The subtree may have fewer rows here than in its next page.
            ahead.finish();
        });
    }

    /// Visits the transform of each of its nodes.
    pub(crate) fn for_each_transform(&mut self, mut visit: impl FnMut(Location, Transform)) {
        let headers = self.storage().headers;
        self.for_each_page(|part| {
            for (row, local) in (part.first..).zip(&*part.locals) {
                if headers[part.page.index()].live.contains(row) {
                    visit(Location::new(part.page, row), Transform::of(local));
                }
            }
        });
    }

    /// Writes a row's transform, if it is one of this claim's.
    #[inline]
    pub(crate) fn set_transform(&mut self, at: Location, transform: Transform) {
        let claims = self.storage().claims;
        let local = self.get_mut(at);
        if local.is_some_and(|local| replace_transform(local, transform)) {
            claims.note_written(at.page(), RowMask::only(at.row()));
        }
    }

    /// The system that owns the transform of a row.
    #[inline]
    pub(crate) fn authority(&self, at: Location) -> Authority {
        let header = &self.storage().headers[at.page().index()];
        attributes::AUTHORITY.get_in(header, at.row())
    }

    /// Notes that a write of one of this claim's rows was refused.
    #[cold]
    pub(crate) fn note_refused(&self, at: Location) {
        self.storage().claims.note_refused(PageRows::only(at));
    }

    /// Finds the f64 positions with an outdated axis.
    fn note_outdated_positions(&mut self) {
        let (storage, span) = (self.storage(), self.span());
        self.for_each_page(|claimed| {
            let header = &storage.headers[claimed.page.index()];
            let Some(precise) = header.optional.as_ref().map(|all| &all.precise) else {
                return;
            };
            for row in precise.present() & span.rows_in(claimed.page) {
                let at = Location::new(claimed.page, row);
                storage.note_outdated_position(at, &claimed.locals[row - claimed.first]);
            }
        });
    }
}
