//! The handles of the settled nodes that a search can list without looking at them.
//!
//! A leaf gives a slot. The plain way on is through the slot table to the node's page, which says whether the
//! node passes the filter: two cache misses in tables of many megabytes. But most nodes are attached and
//! [ordinary](AttributeFilter::ordinary_rows), and all that their handles need is a small generation. One byte
//! for each slot says both.

use pleach_simd::{RowMask, prefetch};

use crate::NodeId;
use crate::base::lookahead;
use crate::base::memory::{entry_at, heap_bytes};
use crate::spatial::AttributeFilter;
use crate::storage::{PageId, PageRows, Storage};
use crate::types::{Key, Slot};

/// Stands for a node that has to be looked up. No handle has this generation.
const LOOK_UP: u8 = 0;

/// By slot, the generation of a settled node or [`LOOK_UP`]. The byte of any other slot means nothing.
#[derive(Debug)]
pub(in crate::spatial) struct Handles(Vec<u8>);

impl Handles {
    pub(super) fn new(slots: usize) -> Self {
        Self(vec![LOOK_UP; slots])
    }

    /// The handle of a settled node, if it is attached and ordinary and its slot has had few users.
    #[inline(always)]
    pub(super) fn get(&self, slot: Slot) -> Option<NodeId> {
        handle(slot, self.0[slot.index()])
    }

    /// Prefetches what [`Handles::take`] reads first.
    #[inline(always)]
    pub(in crate::spatial) fn prefetch(&self, slots: &[Slot]) {
        for slot in &slots[..slots.len().min(lookahead::INDEX_HANDLES)] {
            prefetch(&self.0[slot.index()]);
        }
    }

    /// Moves the nodes whose handles it has from `slots` to the front of `list`, and returns how many those are.
    /// The list must have room for all of `slots`.
    #[inline(always)]
    pub(in crate::spatial) fn take(&self, slots: &mut Vec<Slot>, list: &mut [NodeId]) -> usize {
        self.prefetch(slots);
        let (bytes, all, mut left) = (&self.0[..], &mut slots[..], 0);
        for index in 0..all.len() {
            if let Some(coming) = all.get(index + lookahead::INDEX_HANDLES) {
                prefetch(&bytes[coming.index()]);
            }
            let slot = all[index];
            match handle(slot, bytes[slot.index()]) {
                Some(node) => list[index - left] = node,
                None => {
                    all[left] = slot;
                    left += 1;
                }
            }
        }
        let taken = all.len() - left;
        slots.truncate(left);
        taken
    }

    /// Writes the bytes of some rows, given which rows of their page are attached and ordinary.
    #[inline(always)]
    pub(super) fn record(&mut self, storage: &Storage, part: PageRows, ordinary: RowMask) {
        let ids = storage.page(part.page).ids;
        for row in part.rows {
            let NodeId(key) = ids[row];
            let generation = u8::try_from(key.generation())
                .ok()
                .filter(|_| ordinary.contains(row));
            *entry_at(&mut self.0, key.slot().index(), LOOK_UP) = generation.unwrap_or(LOOK_UP);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.0)
    }
}

/// The handle that a slot's byte gives.
#[inline(always)]
fn handle(slot: Slot, generation: u8) -> Option<NodeId> {
    (generation != LOOK_UP).then(|| NodeId(Key::new(slot, generation.into())))
}

/// A function from a page that is in use to its rows that are attached and ordinary. They may be dead.
#[inline(always)]
pub(super) fn listable_rows(storage: &Storage) -> impl Fn(PageId) -> RowMask {
    let attached_in = storage.attached_in();
    move |page| attached_in(page) & AttributeFilter::ordinary_rows(storage.page(page))
}
