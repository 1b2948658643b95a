//! Names for the parts of both of the index's trees, each in one word.

use std::hint::select_unpredictable;

use pleach_simd::prefetch;

use crate::base::box_tree::{BoxTree, Subtree};
use crate::spatial::index::Trees;
use crate::storage::{PageRows, Storage};
use crate::types::Slot;

/// A node or a leaf.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Branch(u64);

impl Branch {
    #[inline(always)]
    pub(super) fn new(subtree: Subtree, is_loose: bool) -> Self {
        Self(subtree.to_bits() << 1 | u64::from(is_loose))
    }

    #[inline(always)]
    pub(super) fn subtree(self) -> Subtree {
        Subtree::from_bits(self.0 >> 1)
    }

    /// See [`Subtree::child`].
    #[inline(always)]
    pub(super) fn child(self, number: u32) -> Self {
        Self::new(self.subtree().child(number), self.is_loose())
    }

    #[inline(always)]
    pub(super) fn is_loose(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline(always)]
    pub(super) fn tree(self, trees: &Trees) -> &BoxTree {
        select_unpredictable(self.is_loose(), trees.tree(true), trees.tree(false))
    }
}

/// An item of a leaf: a settled node, or a clump of loose ones.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Item(u32);

impl Item {
    /// A scene has too few nodes for an id to need all its bits.
    #[inline(always)]
    pub(super) fn new(id: u32, is_loose: bool) -> Self {
        Self(id << 1 | u32::from(is_loose))
    }

    /// The slot of a settled node.
    #[inline(always)]
    pub(super) fn slot(self) -> Option<Slot> {
        (self.0 & 1 == 0).then_some(Slot(self.0 >> 1))
    }

    /// The rows of an item without a slot.
    #[inline(always)]
    pub(super) fn clump(self, trees: &Trees) -> &PageRows {
        &trees.loose.clumps[self.0 as usize >> 1]
    }

    /// Prefetches what tells its rows.
    #[inline(always)]
    pub(super) fn prefetch(self, storage: &Storage, trees: &Trees) {
        match self.slot() {
            Some(slot) => storage.prefetch_slot(slot),
            None => prefetch(self.clump(trees)),
        }
    }
}
