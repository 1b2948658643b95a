//! Claiming a subtree of a [`SharedStorage`], and writing its transforms.
//!
//! A writer changes nothing but the positions, rotations and scales of its own rows. All else that a
//! write involves lies in memory that it shares with its neighbours, so it leaves notes of that in
//! the [`Claims`](super::Claims).

use pleach_simd::{Ahead, ROWS, RowMask, prefetch, rows_no_deeper};

use super::shared::{Claim, ClaimedRows, SharedStorage};
use super::sweep::{edit_rows, replace_transform};
use super::{Claims, Location, PageId, Span, attributes};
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
        let mut claim = self.claim(self.subtree(root))?;
        if self.is_large_world {
            claim.note_outdated_positions();
        }
        Some(claim)
    }

    /// A node and its descendants, with the gaps that follow them.
    ///
    /// This steps through the pages where [`Storage::subtree`](super::Storage::subtree) searches the
    /// directory, since each of them is about to be claimed and can be prefetched on the way.
    #[inline]
    fn subtree(&self, root: Location) -> Span {
        let mut page = root.page();
        self.prefetch_page(page);
        let depth = self.depths(page)[root.row()];
        let (mut last, mut rows) = (root, RowMask::after(root.row()));
        loop {
            let next = self.directory.next(page);
            let end = (rows_no_deeper(self.depths(page), depth) & rows).first();
            if let Some(row) = end.unwrap_or(ROWS).checked_sub(1) {
                last = Location::new(page, row);
            }
            let (None, Some(next)) = (end, next) else {
                return Span { first: root, last };
            };
            self.prefetch_page(next);
            (page, rows) = (next, RowMask::ALL);
        }
    }

    /// Starts to load what claiming rows of a page touches, so that the misses overlap.
    #[inline]
    fn prefetch_page(&self, page: PageId) {
        prefetch(self.depths(page));
        prefetch(&self.headers[page.index()]);
        self.claims.prefetch(page);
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
        self.for_each_page(
            |ClaimedRows {
                 page,
                 first,
                 locals,
             },
             next| {
                let header = &storage.headers[page.index()];
                let mut nodes = header.live & span.rows_in(page);
                if let Some(owner) = owner {
                    nodes &=
                        attributes::AUTHORITY.rows_where(header, |authority| authority == owner);
                }
                let mut guard = NoteOnDrop {
                    claims: storage.claims,
                    page,
                    first,
                    written: RowMask::NONE,
                };
                let mut ahead = next.map_or(Ahead::NONE, |next| storage.ahead(span, next));
                let (nodes, ids) = (RowMask(nodes.0 >> first), &storage.ids(page)[first..]);
                edit_rows(
                    nodes,
                    locals,
                    ids,
                    &mut ahead,
                    &mut guard.written,
                    &mut edit,
                );
                ahead.finish();
            },
        );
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
        self.storage().claims.note_refused(at);
    }

    /// Finds the f64 positions with an outdated axis. That has to come before any write, for the
    /// reason that [`Header::drop_outdated_positions`](super::Header::drop_outdated_positions) gives.
    fn note_outdated_positions(&mut self) {
        let (storage, span) = (self.storage(), self.span());
        self.for_each_page(
            |ClaimedRows {
                 page,
                 first,
                 locals,
             },
             _| {
                let header = &storage.headers[page.index()];
                let Some(precise) = header.optional.as_ref().map(|all| &all.precise) else {
                    return;
                };
                for row in precise.present() & span.rows_in(page) {
                    let current = header.precise_position(row, &locals[row - first]);
                    if current.as_ref() != precise.get(row) {
                        let at = Location::new(page, row);
                        storage.claims.note_current_position(at, current);
                    }
                }
            },
        );
    }
}
