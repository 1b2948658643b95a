//! The storage, shared among threads that each write the transforms of the rows that they claim.
//!
//! This module has unsafe code. Threads write different rows of the same column of [`Local`]s, which
//! the borrow checker cannot follow. Two rules keep that sound:
//!
//! - **No reference covers a whole column of them.** [`Storage::page`] would make one, so a
//!   [`SharedStorage`] borrows the storage mutably and keeps only the parts that nobody writes.
//! - **A row is reached only through its [`Claim`] or a [`SharedStorage::claim_rows`]**, and [`Claims`] grants each row once.

#![allow(unsafe_code)]

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::{iter, slice};

use pleach_simd::{Ahead, Column, Local, ROWS};

use super::arena::InputSlab;
use super::columns::FlagColumns;
use super::{Claims, Directory, Header, Location, PageId, PageRows, Span, Storage};
use crate::NodeId;
use crate::base::slots::SlotTable;

/// A storage whose hierarchy any thread can read, and whose rows it can claim.
pub(crate) struct SharedStorage<'a> {
    pub(crate) headers: &'a [Header],
    pub(super) directory: &'a Directory,
    /// The first page of the directory.
    pub(super) first_page: PageId,
    pub(super) slots: &'a SlotTable<Location>,
    pub(super) is_large_world: bool,
    pub(super) claims: &'a Claims,
    slabs: *mut [InputSlab],
    slabs_borrow: PhantomData<&'a mut [InputSlab]>,
}

// SAFETY: `slabs` stands for a `&mut [InputSlab]`, and every field is `Send` but for that.
unsafe impl Send for SharedStorage<'_> {}
// SAFETY: the only writes through `slabs` are to claimed rows, which nothing else can read or
// write. The other fields are `Sync`.
unsafe impl Sync for SharedStorage<'_> {}

impl<'a> SharedStorage<'a> {
    /// Call [`Claims::apply_to`] afterwards, which marks the rows that were written.
    pub(crate) fn new(storage: &'a mut Storage, claims: &'a mut Claims) -> Self {
        claims.cover(storage);
        Self {
            headers: &storage.pages.headers,
            directory: &storage.directory,
            first_page: storage.directory.first(),
            slots: &storage.slots,
            is_large_world: storage.is_large_world,
            claims,
            slabs: storage.pages.slabs.as_mut_slice(),
            slabs_borrow: PhantomData,
        }
    }

    #[inline]
    pub(super) fn depths(&self, page: PageId) -> &Column<u32> {
        // SAFETY: the slabs are borrowed for `'a`, and nothing writes them or their depths. A slab
        // holds only a pointer to its locals, so the reference to it does not cover those.
        unsafe { &(&*self.slabs)[page.slab()].depths[page.in_slab()] }
    }

    #[inline]
    pub(super) fn ids(&self, page: PageId) -> &Column<NodeId> {
        // SAFETY: as for the depths.
        unsafe { &(&*self.slabs)[page.slab()].ids[page.in_slab()] }
    }

    #[inline]
    pub(super) fn flag_columns(&self, page: PageId) -> &FlagColumns {
        // SAFETY: as for the depths.
        unsafe { &(&*self.slabs)[page.slab()].flags[page.in_slab()] }
    }

    /// The address of a row, from which the later rows of its page can be reached too.
    #[inline]
    fn local(&self, page: PageId, row: usize) -> *mut Local {
        // SAFETY: the slabs are borrowed mutably for `'a`, and the indexes are checked. Going through
        // a `Box` and arrays is built into the language, so this reads the box's pointer and makes
        // no reference.
        let column = unsafe { &raw mut (*(*self.slabs)[page.slab()].locals.0)[page.in_slab()].0 };
        column.cast::<Local>().wrapping_add(row)
    }

    /// The transforms of the rows that `span` covers in one of its pages, to prefetch.
    #[inline]
    pub(super) fn ahead(&self, span: Span, page: PageId) -> Ahead {
        let (first, last) = range_in(span, page).into_inner();
        Ahead::of_many(self.local(page, first), last + 1 - first)
    }

    /// The pages of a span, in order.
    #[inline]
    pub(super) fn pages(&self, span: Span) -> impl Iterator<Item = PageId> + Clone + use<'a> {
        let directory = self.directory;
        let next =
            move |&page: &PageId| (page != span.last.page()).then(|| directory.next(page))?;
        iter::successors(Some(span.first.page()), next)
    }

    /// Claims the rows of a span, gaps included, unless one of them has been claimed.
    #[inline]
    pub(super) fn claim(&self, span: Span) -> Option<Claim<'_>> {
        let parts = self.pages(span).map(move |page| PageRows {
            page,
            rows: span.rows_in(page),
        });
        let is_granted = self.claims.claim(parts);
        is_granted.then_some(Claim {
            storage: self,
            span,
        })
    }

    /// Claims some rows of a page and hands out their transforms in order, unless one of them has been claimed.
    #[inline(always)]
    pub(super) fn claim_rows(
        &self,
        part: PageRows,
    ) -> Option<impl Iterator<Item = (usize, &mut Local)>> {
        let column = self.local(part.page, 0);
        self.claims.claim(iter::once(part)).then(|| {
            // SAFETY: a mask holds only rows of one column, and gives each once. These have just been granted, and
            // are never granted again, so no other reference to them exists.
            (part.rows.counted()).map(move |row| (row, unsafe { &mut *column.add(row) }))
        })
    }
}

/// Sole access to the transforms of the rows of a span.
pub(crate) struct Claim<'a> {
    storage: &'a SharedStorage<'a>,
    span: Span,
}

/// The rows that a [`Claim`] has in one page.
pub(super) struct ClaimedRows<'a> {
    pub(super) page: PageId,
    /// The row of `locals[0]`.
    pub(super) first: usize,
    pub(super) locals: &'a mut [Local],
    /// The claim's transforms in the next page, to prefetch.
    pub(super) next: Ahead,
}

impl<'a> Claim<'a> {
    #[inline]
    pub(super) fn storage(&self) -> &'a SharedStorage<'a> {
        self.storage
    }

    #[inline]
    pub(super) fn span(&self) -> Span {
        self.span
    }

    /// A row, if it is one of this claim's.
    #[inline]
    pub(crate) fn get(&self, at: Location) -> Option<&Local> {
        let local = self
            .covers(at)
            .then(|| self.storage.local(at.page(), at.row()))?;
        // SAFETY: the row is this claim's, so no other can write it. This one cannot either while
        // the result borrows it.
        Some(unsafe { &*local })
    }

    /// A row, if it is one of this claim's.
    #[inline]
    pub(super) fn get_mut(&mut self, at: Location) -> Option<&mut Local> {
        let local = self
            .covers(at)
            .then(|| self.storage.local(at.page(), at.row()))?;
        // SAFETY: the row is this claim's, and the result borrows the claim mutably.
        Some(unsafe { &mut *local })
    }

    /// Calls `visit` on this claim's rows, page by page and in order.
    #[inline]
    pub(super) fn for_each_page(&mut self, mut visit: impl FnMut(ClaimedRows<'_>)) {
        let mut pages = self.storage.pages(self.span).peekable();
        while let Some(page) = pages.next() {
            let (first, last) = range_in(self.span, page).into_inner();
            let start = self.storage.local(page, first);
            // SAFETY: these are the pages and the rows that `SharedStorage::claim` was granted, and
            // `last` is a row of the same column. The claim is borrowed mutably, and the slice lives
            // only for this visit.
            let locals = unsafe { slice::from_raw_parts_mut(start, last + 1 - first) };
            let next = pages
                .peek()
                .map(|&next| self.storage.ahead(self.span, next));
            visit(ClaimedRows {
                page,
                first,
                locals,
                next: next.unwrap_or(Ahead::NONE),
            });
        }
    }

    #[inline]
    fn covers(&self, at: Location) -> bool {
        let (page, Span { first, last }) = (at.page(), self.span);
        if page == first.page() || page == last.page() {
            return self.span.rows_in(page).contains(at.row());
        }
        let order = |end: Location| self.storage.directory.compare(page, end.page());
        order(first) == Ordering::Greater && order(last) == Ordering::Less
    }
}

/// The rows of [`Span::rows_in`], as a range.
#[inline]
fn range_in(span: Span, page: PageId) -> RangeInclusive<usize> {
    let rows = span.rows_in(page);
    rows.first().unwrap_or(ROWS)..=rows.last().unwrap_or(ROWS - 1)
}
