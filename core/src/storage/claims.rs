//! What the threads of one [`Scene::write_subtrees`](crate::Scene::write_subtrees) or
//! [`Scene::animate`](crate::Scene::animate) note down as they go:
//! which rows each has claimed, and what is left to do once all have finished.
//!
//! Neighbouring subtrees share pages, so the masks are atomic. Every access is relaxed. A row that
//! has been read or written never passes to another thread, so a claim has no data to publish, and
//! the notes are read only after the caller has joined its threads.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use pleach_simd::{RowMask, prefetch};

use super::location::SLAB_PAGES;
use super::{Location, PageId, PageRows, Storage};
use crate::base::memory::heap_bytes;
use crate::math::Precise;

const WORD_BITS: usize = u64::BITS as usize;

/// A set of the rows of one page that threads share.
#[derive(Debug, Default)]
struct AtomicRowMask(AtomicU64);

impl AtomicRowMask {
    #[inline]
    fn get(&self) -> RowMask {
        RowMask(self.0.load(Relaxed))
    }

    #[inline]
    fn add(&self, rows: RowMask) {
        self.0.fetch_or(rows.0, Relaxed);
    }

    /// Adds `rows` unless one of them is in the set, and returns whether it did.
    #[inline]
    fn add_if_absent(&self, rows: RowMask) -> bool {
        let add = |old| (old & rows.0 == 0).then_some(old | rows.0);
        self.0.fetch_update(Relaxed, Relaxed, add).is_ok()
    }

    fn remove(&self, rows: RowMask) {
        self.0.fetch_and(!rows.0, Relaxed);
    }
}

#[derive(Debug, Default)]
struct PageNotes {
    /// The rows that a writer has. They may include gaps.
    claimed: AtomicRowMask,
    /// The rows whose bits a writer has changed.
    written: AtomicRowMask,
    /// The rows that a writer was refused, because another system owns them, or that a player was, because
    /// another player has one of them.
    refused: AtomicRowMask,
}

/// The notes of one call. Between calls they are blank, and only their memory is kept.
#[derive(Debug, Default)]
pub(crate) struct Claims {
    /// By slab, and then by page.
    slabs: Vec<[PageNotes; SLAB_PAGES]>,
    /// A bit for each slab that may have notes. With a bit for each page, threads would write to
    /// the same few cache lines all the time. As it is, they mostly read them.
    touched_slabs: Vec<AtomicU64>,
    /// The f64 positions that had an outdated axis when their rows were claimed, each with what it
    /// is without those axes. A writer cannot drop them itself, since it shares the page's header.
    current_positions: Mutex<Vec<(Location, Option<Precise>)>>,
}

impl Claims {
    /// Makes room for notes on every page of `storage`.
    pub(super) fn cover(&mut self, storage: &Storage) {
        let slabs = storage.pages.headers.len().div_ceil(SLAB_PAGES);
        self.slabs.resize_with(slabs, Default::default);
        self.touched_slabs
            .resize_with(slabs.div_ceil(WORD_BITS), Default::default);
    }

    /// Claims the rows of all `parts`, or of none if one of those rows is claimed already. Returns
    /// whether it did. No row is ever granted twice, until [`Claims::release`] or [`Claims::clear`].
    ///
    /// Give the parts in depth-first order. Of two threads that race for the same rows, the one that
    /// gets their first common page then gets the others too.
    #[inline]
    pub(super) fn claim(&self, parts: impl Iterator<Item = PageRows> + Clone) -> bool {
        for (granted, part) in parts.clone().enumerate() {
            if !self.page(part.page).claimed.add_if_absent(part.rows) {
                for PageRows { page, rows } in parts.take(granted) {
                    self.page(page).claimed.remove(rows);
                }
                return false;
            }
            self.touch(part.page.slab());
        }
        true
    }

    #[inline]
    fn touch(&self, slab: usize) {
        let (word, bit) = (
            &self.touched_slabs[slab / WORD_BITS],
            1 << (slab % WORD_BITS),
        );
        if word.load(Relaxed) & bit == 0 {
            word.fetch_or(bit, Relaxed);
        }
    }

    #[inline]
    fn page(&self, id: PageId) -> &PageNotes {
        &self.slabs[id.slab()][id.in_slab()]
    }

    #[inline]
    pub(super) fn prefetch(&self, page: PageId) {
        prefetch(self.page(page));
    }

    /// Notes that the bits of some claimed rows have changed.
    #[inline]
    pub(super) fn note_written(&self, page: PageId, rows: RowMask) {
        if !rows.is_empty() {
            self.page(page).written.add(rows);
        }
    }

    /// The rows of a page whose bits have changed so far.
    pub(super) fn written_in(&self, page: PageId) -> RowMask {
        self.page(page).written.get()
    }

    /// Notes that a write of some rows was refused.
    pub(super) fn note_refused(&self, PageRows { page, rows }: PageRows) {
        self.page(page).refused.add(rows);
        self.touch(page.slab());
    }

    /// Whether a write of any of some rows was refused.
    pub(crate) fn has_refused(&self, PageRows { page, rows }: PageRows) -> bool {
        !(self.page(page).refused.get() & rows).is_empty()
    }

    /// Lets some rows be claimed again.
    pub(crate) fn release(&mut self, PageRows { page, rows }: PageRows) {
        self.page(page).claimed.remove(rows);
    }

    /// Notes what a row's f64 position is without its outdated axes.
    pub(super) fn note_current_position(&self, at: Location, position: Option<Precise>) {
        let positions = self.current_positions.lock();
        let mut positions = positions.unwrap_or_else(PoisonError::into_inner);
        positions.push((at, position));
    }

    pub(crate) fn written_rows(&self) -> impl Iterator<Item = PageRows> {
        self.rows(|notes| &notes.written)
    }

    pub(crate) fn refused_rows(&self) -> impl Iterator<Item = PageRows> {
        self.rows(|notes| &notes.refused)
    }

    /// The rows in one mask of every page, without the pages where it is empty.
    fn rows(
        &self,
        mask: impl Fn(&PageNotes) -> &AtomicRowMask + Copy,
    ) -> impl Iterator<Item = PageRows> {
        set_bits(&self.touched_slabs).flat_map(move |slab| {
            let rows = move |index: usize| mask(&self.slabs[slab][index]).get();
            // Which pages have rows is hard to predict, so they are found without a branch.
            let bit = |index| u64::from(!rows(index).is_empty()) << index;
            let indexes = RowMask((0..SLAB_PAGES).map(bit).sum());
            indexes.into_iter().map(move |index| PageRows {
                page: PageId((slab * SLAB_PAGES + index) as u32),
                rows: rows(index),
            })
        })
    }

    /// Does to `storage` what the writers had to leave undone: it drops outdated f64 axes, marks the
    /// written rows as moved, and removes their explicit matrices.
    pub(crate) fn apply_to(&mut self, storage: &mut Storage) {
        self.drop_outdated_positions(storage);
        self.written_rows().for_each(|PageRows { page, rows }| {
            storage.mark_rows_moved(page, rows);
            if storage.pages.may_have_overrides(page) {
                storage.pages[page].drop_matrices(rows);
            }
        });
    }

    /// Drops the outdated f64 axes that have been noted.
    fn drop_outdated_positions(&mut self, storage: &mut Storage) {
        let positions = self.current_positions.get_mut();
        for (at, position) in positions.unwrap_or_else(PoisonError::into_inner).drain(..) {
            storage.pages[at.page()].set_current_position(at.row(), position);
        }
    }

    /// Ends all claims, and forgets which rows were written and refused.
    pub(crate) fn clear(&mut self) {
        for slab in set_bits(&self.touched_slabs) {
            self.slabs[slab] = Default::default();
        }
        self.touched_slabs.fill_with(Default::default);
    }

    /// Frees the memory if it is far more than `storage` needs.
    #[inline]
    pub(crate) fn fit_to(&mut self, storage: &Storage) {
        if self.slabs.capacity() > 4 * storage.pages.slabs.len() {
            *self = Self::default();
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let positions = self.current_positions.lock();
        heap_bytes(&self.slabs)
            + heap_bytes(&self.touched_slabs)
            + heap_bytes(&positions.unwrap_or_else(PoisonError::into_inner))
    }
}

/// The indexes of the bits that are set, lowest first.
fn set_bits(words: &[AtomicU64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(index, word)| {
        let bits = RowMask(word.load(Relaxed)).into_iter();
        bits.map(move |bit| index * WORD_BITS + bit)
    })
}
