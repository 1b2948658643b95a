//! Sets of rows for every page, kept outside the pages.

use std::{array, mem};

use pleach_simd::RowMask;

use crate::base::bit_set::BitSet;
use crate::base::memory::{entry_at, heap_bytes};
use crate::storage::shift::Shift;
use crate::storage::{Location, PageId};

/// Which of the sets of a [`PageMasks`] hold one row: a bit for each.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RowBits(u8);

/// `N` sets of rows for each page, and a list of the pages that their owner has to visit. Only live
/// rows are in a set.
#[derive(Debug, Default)]
pub(super) struct PageMasks<const N: usize> {
    /// By page id. A page beyond the end has empty sets.
    pages: Vec<[RowMask; N]>,
    /// The ids of the pages that have been written since the last drain. Such a page may have been
    /// emptied or freed since.
    listed: BitSet,
}

impl<const N: usize> PageMasks<N> {
    const EMPTY: [RowMask; N] = [RowMask::NONE; N];

    /// Has room for `pages` pages from the start.
    pub(super) fn with_room(pages: usize) -> Self {
        let mut listed = BitSet::default();
        listed.reserve(pages);
        let pages = vec![Self::EMPTY; pages];
        Self { pages, listed }
    }

    #[inline]
    pub(super) fn get(&self, page: PageId) -> &[RowMask; N] {
        self.pages.get(page.index()).unwrap_or(&Self::EMPTY)
    }

    /// Hands out a page's sets for a write, without listing the page.
    #[inline]
    pub(super) fn get_mut(&mut self, page: PageId) -> &mut [RowMask; N] {
        entry_at(&mut self.pages, page.index(), Self::EMPTY)
    }

    /// Hands out a page's sets for a write, and lists the page.
    #[inline]
    pub(super) fn list(&mut self, page: PageId) -> &mut [RowMask; N] {
        self.listed.insert(page.index());
        self.get_mut(page)
    }

    /// Visits the listed pages, in the order of their ids.
    pub(super) fn for_each(&self, mut visit: impl FnMut(PageId, &[RowMask; N])) {
        self.listed
            .for_each(|index| visit(PageId(index as u32), &self.pages[index]));
    }

    /// Visits the listed pages, in the order of their ids, and empties the list.
    #[inline]
    pub(super) fn drain(&mut self, mut visit: impl FnMut(PageId, &mut [RowMask; N])) {
        self.listed
            .drain(|index| visit(PageId(index as u32), &mut self.pages[index]));
    }

    pub(super) fn shift(&mut self, page: PageId, shift: &Shift) {
        let masks = self.pages.get_mut(page.index()).into_iter().flatten();
        masks.for_each(|mask| shift.mask(mask));
    }

    pub(super) fn clear(&mut self, page: PageId, rows: RowMask) {
        let masks = self.pages.get_mut(page.index()).into_iter().flatten();
        masks.for_each(|mask| *mask -= rows);
    }

    pub(super) fn read(&self, at: Location) -> RowBits {
        let masks = self.get(at.page());
        let bits: [u8; N] = array::from_fn(|set| u8::from(masks[set].contains(at.row())) << set);
        RowBits(bits.iter().sum())
    }

    /// Adds a row that is in no set to those of `bits`.
    pub(super) fn write(&mut self, at: Location, bits: RowBits) {
        for (set, mask) in self.list(at.page()).iter_mut().enumerate() {
            mask.0 |= u64::from(bits.0 >> set & 1) << at.row();
        }
    }

    /// Moves a page's sets to an empty page.
    pub(super) fn rename(&mut self, old: PageId, new: PageId) {
        if let Some(masks) = self.pages.get_mut(old.index()) {
            *self.list(new) = mem::replace(masks, Self::EMPTY);
        }
    }

    /// Frees the memory of sets that are all empty.
    pub(super) fn release(&mut self) {
        *self = Self::with_room(0);
    }

    /// Each page's rows that are in any set.
    pub(super) fn occupied(&self) -> impl Iterator<Item = (PageId, RowMask)> {
        let any = |masks: &[RowMask; N]| masks.iter().fold(RowMask::NONE, |all, &mask| all | mask);
        (0..).map(PageId).zip(self.pages.iter().map(any))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.pages) + self.listed.heap_bytes()
    }
}
