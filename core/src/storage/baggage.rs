//! A row's flags and optional attributes. They travel apart from it, so that the many rows with
//! none move at no extra cost.

use pleach_simd::RowMask;

use super::optional::OptionalRow;
use super::{Flag, Flags, Location, Page, Storage};
use crate::handle::Slot;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Baggage {
    flags: Flags,
    pub(crate) optional: Option<OptionalRow>,
}

/// The baggage of rows on the move. It is a stack, since placing one row may move others.
#[derive(Clone, Debug, Default)]
pub(super) struct Hold(pub(super) Vec<(Slot, Baggage)>);

/// A height of the hold.
#[derive(Clone, Copy)]
pub(super) struct Ticket(usize);

impl Hold {
    #[inline]
    pub(super) fn ticket(&self) -> Ticket {
        Ticket(self.0.len())
    }

    /// Copies the baggage of rows that are about to be cleared.
    #[inline]
    pub(super) fn pack(&mut self, page: Page<'_>, rows: RowMask) {
        if !page.is_plain() {
            self.pack_each(page, rows);
        }
    }

    #[cold]
    fn pack_each(&mut self, page: Page<'_>, rows: RowMask) {
        let labelled = |row: usize| Some((page.ids[row].slot(), page.baggage(row)?));
        self.0.extend(rows.into_iter().filter_map(labelled));
    }
}

impl Page<'_> {
    #[inline]
    fn baggage(&self, row: usize) -> Option<Baggage> {
        let flags = self.flags_of(row);
        let optional = self.optional.as_ref().and_then(|columns| columns.get(row));
        (!flags.is_empty() || optional.is_some()).then_some(Baggage { flags, optional })
    }
}

impl Storage {
    /// A row's baggage, if it has any.
    #[inline]
    pub(crate) fn baggage(&self, at: Location) -> Option<Baggage> {
        self.page(at.page()).baggage(at.row())
    }

    /// Gives a new node another's baggage, but what its own parent passes on. Parents come first.
    pub(crate) fn give_baggage(&mut self, at: Location, mut baggage: Baggage) {
        let inherited = self.inherited(self.location(self.parent(at)));
        baggage.flags = baggage.flags.under(inherited);
        // That was found of another node.
        baggage.flags -= Flag::Occluded.into();
        self.flags_seen |= baggage.flags;
        self.is_large_world |= baggage.optional.is_some_and(|all| all.precise.is_some());
        self.has_matrices |= baggage.optional.is_some_and(|all| all.matrix.is_some());
        self.stow(at, &baggage);
    }

    /// Gives the baggage that was packed since `ticket` back to its rows, which have been placed.
    #[inline]
    pub(super) fn unpack(&mut self, ticket: Ticket) {
        if self.hold.0.len() > ticket.0 {
            self.unpack_each(ticket);
        }
    }

    #[cold]
    fn unpack_each(&mut self, ticket: Ticket) {
        for index in ticket.0..self.hold.0.len() {
            let (node, baggage) = self.hold.0[index];
            self.stow(self.location(node), &baggage);
        }
        self.hold.0.truncate(ticket.0);
    }

    fn stow(&mut self, at: Location, baggage: &Baggage) {
        let mut page = self.pages.get_mut(at.page());
        page.set_flags(RowMask::only(at.row()), baggage.flags, true);
        if let Some(optional) = &baggage.optional {
            let columns = page.header.optional.get_or_insert_default();
            columns.set(at.row(), optional);
        }
    }
}
