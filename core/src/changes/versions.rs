//! Numbers that tell a caller whether something has changed since it last looked.
//!
//! Until a node's version is first read, nobody can tell what it was. So the tables by slot stay
//! empty until then, and a slot beyond their ends counts as zero.

use pleach_simd::RowMask;

use crate::base::memory::{entry_at, heap_bytes};
use crate::storage::{Location, Page, Storage};
use crate::types::Slot;

/// The scene's version, and the local and world versions of its nodes.
#[derive(Debug, Default)]
pub(super) struct Versions {
    scene: u64,
    /// By slot, how often the node's transform has been written.
    writes: Vec<u64>,
    /// By slot, the scene's version when the node or an ancestor last moved. An edit writes the
    /// node's own entry, and the update passes that down to the descendants.
    moved_at: Vec<u64>,
    /// How many restores there have been. A restore may change any node, so it counts as a write to
    /// every node.
    restores: u64,
    /// The scene's version when every node last moved at once.
    all_moved_at: u64,
}

impl Versions {
    #[inline]
    pub(super) fn scene(&self) -> u64 {
        self.scene
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) {
        self.scene += 1;
    }

    pub(super) fn local(&self, node: Slot) -> u64 {
        self.restores + by_slot(&self.writes, node)
    }

    pub(super) fn world(&self, storage: &Storage, at: Location) -> u64 {
        // Until the update has passed moves down, any ancestor may hold a later move than the node.
        let levels = if storage.is_clean() { 1 } else { usize::MAX };
        let path = storage.self_and_ancestors(at).take(levels);
        let moves = path.map(|at| by_slot(&self.moved_at, storage.slot(at)));
        moves.fold(self.all_moved_at, u64::max)
    }

    pub(super) fn count_write(&mut self, node: Slot) {
        *entry_at(&mut self.writes, node.index(), 0) += 1;
    }

    /// Records a change of a node's world matrix. The scene's version must have advanced for it.
    pub(super) fn mark_moved(&mut self, node: Slot) {
        *entry_at(&mut self.moved_at, node.index(), 0) = self.scene;
    }

    pub(super) fn count_restore(&mut self) {
        self.restores += 1;
        self.mark_all_moved();
    }

    pub(super) fn mark_all_moved(&mut self) {
        self.all_moved_at = self.scene;
    }

    /// Gives stale rows their parents' latest moves. Call it for parents before their children.
    #[inline]
    pub(super) fn pass_down(&mut self, page: Page<'_>, rows: RowMask) {
        if self.moved_at.is_empty() {
            return;
        }
        for row in rows {
            let above = by_slot(&self.moved_at, Slot(page.locals[row].parent));
            let own = entry_at(&mut self.moved_at, page.ids[row].slot().index(), 0);
            *own = above.max(*own);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.writes) + heap_bytes(&self.moved_at)
    }
}

/// A node's entry in a table by slot, or zero beyond the table's end.
#[inline]
fn by_slot(numbers: &[u64], node: Slot) -> u64 {
    numbers.get(node.index()).copied().unwrap_or(0)
}
