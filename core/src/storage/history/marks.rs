//! What has changed since the feed was last read, by page and mask.

use std::ops::BitAnd;
use std::{array, mem};

use pleach_simd::RowMask;

use super::masks::PageMasks;
use crate::base::bit_set::BitSet;
use crate::storage::{Location, NO_GEOMETRY, PageId, PageRows, Span, Storage};
use crate::types::Slot;
use crate::{Affine, Changed};

// A page's first sets hold the rows with each kind of change. Two more follow those.
/// The rows that have geometry.
const DRAWABLE: usize = Changed::KINDS;
/// The rows whose stored world matrix mirrors. A move changes a node's state only if it changes this.
const MIRRORED: usize = DRAWABLE + 1;
const SETS: usize = MIRRORED + 1;

/// The changed rows of one page.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ChangedRows {
    pub(crate) page: PageId,
    /// By the index of a kind of change.
    pub(crate) kinds: [RowMask; Changed::KINDS],
}

impl ChangedRows {
    #[inline(always)]
    pub(crate) fn none(page: PageId) -> Self {
        let kinds = [RowMask::NONE; Changed::KINDS];
        Self { page, kinds }
    }

    /// The rows in which any of `changed` has changed.
    #[inline(always)]
    pub(crate) fn with(&self, changed: Changed) -> RowMask {
        let mut rows = RowMask::NONE;
        for kind in 0..Changed::KINDS {
            if changed.contains(Changed::kind(kind)) {
                rows |= self.kinds[kind];
            }
        }
        rows
    }

    /// The rows in which everything has changed, as it has for a node that a reader adds.
    #[inline(always)]
    pub(crate) fn with_everything(&self) -> RowMask {
        self.kinds.into_iter().fold(RowMask::ALL, BitAnd::bitand)
    }

    /// What has changed in one row.
    #[inline]
    pub(crate) fn of_row(&self, row: usize) -> Changed {
        let kinds = (0..Changed::KINDS).filter(|&kind| self.kinds[kind].contains(row));
        kinds.map(Changed::kind).fold(Changed::NONE, Changed::union)
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, rows: RowMask, changed: Changed) {
        add(&mut self.kinds, rows, changed);
    }
}

#[inline(always)]
fn add(sets: &mut [RowMask], rows: RowMask, changed: Changed) {
    for (kind, set) in sets[..Changed::KINDS].iter_mut().enumerate() {
        if changed.contains(Changed::kind(kind)) {
            *set |= rows;
        }
    }
}

/// The changes that no reader of the feed has taken yet.
#[derive(Debug)]
pub(crate) struct Marks {
    pub(super) masks: PageMasks<SETS>,
    /// The slots in which a node may have entered or left the scene, or gained or lost its geometry.
    /// A node that has left has no row to mark.
    pub(crate) presence: BitSet,
    /// The slots of the geometries that have been added, changed or removed.
    pub(crate) geometries: BitSet,
}

impl Marks {
    /// No changes yet, for a scene as it is now. It reads every row.
    pub(crate) fn starting_from(storage: &Storage) -> Self {
        let mut masks = PageMasks::with_room(storage.pages.headers.len());
        for PageRows { page, rows } in storage.pages_of(storage.everything()) {
            let (sets, matrices) = (masks.list(page), storage.world(page).matrices);
            for row in rows {
                let geometry = storage.geometry(Location::new(page, row));
                sets[DRAWABLE].set(row, geometry != NO_GEOMETRY);
                sets[MIRRORED].set(row, Affine::from_rows(matrices[row]).mirrors());
            }
        }
        let mut presence = BitSet::default();
        presence.reserve(storage.slot_count());
        Self {
            masks,
            presence,
            geometries: BitSet::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, PageRows { page, rows }: PageRows, changed: Changed) {
        add(self.masks.list(page), rows, changed);
    }

    /// Adds the rows that an update has recomputed. `mirrored` are those with a new matrix that
    /// mirrors, and they count as changed in state if they did not before, or the other way round.
    #[inline(always)]
    pub(crate) fn add_updated(&mut self, updated: ChangedRows, mirrored: RowMask) {
        let sets = self.masks.list(updated.page);
        for (set, rows) in sets.iter_mut().zip(updated.kinds) {
            *set |= rows;
        }
        let flipped = (sets[MIRRORED] & updated.with(Changed::MATRIX)).0 ^ mirrored.0;
        sets[MIRRORED].0 ^= flipped;
        add(sets, RowMask(flipped), Changed::STATE);
    }

    /// Notes that a node is new, or has got another geometry or none.
    pub(crate) fn set_drawable(&mut self, at: Location, node: Slot, is_drawable: bool) {
        let sets = self.masks.list(at.page());
        sets[DRAWABLE].set(at.row(), is_drawable);
        add(sets, RowMask::only(at.row()), Changed::STATE);
        self.presence.insert(node.index());
    }

    /// Visits the pages that may have changed rows. A page without any may have been freed.
    pub(crate) fn for_each_page(&self, mut visit: impl FnMut(ChangedRows)) {
        self.masks.for_each(|page, sets| {
            let kinds = array::from_fn(|kind| sets[kind]);
            visit(ChangedRows { page, kinds });
        });
    }

    /// As [`Marks::for_each_page`], and clears the changes. `visit` also gets the drawable rows.
    #[inline]
    pub(crate) fn drain_pages(&mut self, mut visit: impl FnMut(ChangedRows, RowMask)) {
        self.masks.drain(|page, sets| {
            let kinds = array::from_fn(|kind| mem::take(&mut sets[kind]));
            visit(ChangedRows { page, kinds }, sets[DRAWABLE]);
        });
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.masks.heap_bytes() + self.presence.heap_bytes() + self.geometries.heap_bytes()
    }
}

impl Storage {
    /// Notes for the feed that the nodes of a span are about to enter or leave the scene.
    pub(crate) fn mark_presence(&mut self, span: Span) {
        self.for_each_page(span, |storage, PageRows { page, rows }| {
            if let Some(marks) = storage.history.marks_mut() {
                let ids = storage.pages.get(page).ids;
                let slots = rows.into_iter().map(|row| ids[row].slot().index());
                marks.presence.extend(slots);
            }
        });
    }
}
