//! Numbers that tell a caller whether something has changed since it last looked.
//!
//! Until a node's number is first read, nobody can tell what it was. So none is kept until then.

use std::sync::atomic::{AtomicU8, Ordering};

use pleach_simd::RowMask;

use crate::base::memory::{entry_at, heap_bytes};
use crate::storage::{Location, Page, Storage};
use crate::types::Slot;

const LOCAL: u8 = 1;
const WORLD: u8 = 2;

#[derive(Debug, Default)]
pub(crate) struct Versions {
    scene: u64,
    /// Which kinds have been read. A read has only `&self`.
    watched: AtomicU8,
    /// By slot, how often its transform has been written.
    writes: Vec<u64>,
    /// By slot, the scene's version when it or an ancestor last moved. The update passes it down.
    moved_at: Vec<u64>,
    /// A restore may change any node, so it counts as a write of all.
    restores: u64,
    all_moved_at: u64,
}

impl Versions {
    #[inline]
    pub(crate) fn scene(&self) -> u64 {
        self.scene
    }

    #[inline]
    pub(crate) fn advance(&mut self) {
        self.scene += 1;
    }

    pub(crate) fn local(&self, node: Slot) -> u64 {
        self.watch(LOCAL);
        self.restores + by_slot(&self.writes, node)
    }

    pub(crate) fn world(&self, storage: &Storage, at: Location) -> u64 {
        self.watch(WORLD);
        let reach = if storage.is_clean() { 1 } else { usize::MAX };
        let self_and_ancestors = storage.self_and_ancestors(at).take(reach);
        let moves = self_and_ancestors.map(|at| by_slot(&self.moved_at, storage.slot(at)));
        moves.fold(self.all_moved_at, u64::max)
    }

    fn watch(&self, kind: u8) {
        // Reading first keeps threads from fighting over the cache line.
        if self.watched.load(Ordering::Relaxed) & kind == 0 {
            self.watched.fetch_or(kind, Ordering::Relaxed);
        }
    }

    #[inline]
    pub(crate) fn is_watched(&mut self) -> bool {
        *self.watched.get_mut() != 0
    }

    /// Notes a write of a node's transform. The scene's version has advanced for it.
    pub(crate) fn note_written(&mut self, node: Slot) {
        if *self.watched.get_mut() & LOCAL != 0 {
            *entry_at(&mut self.writes, node.index(), 0) += 1;
        }
        self.note_moved(node);
    }

    /// Notes a change of a node's world matrix. The scene's version has advanced for it.
    pub(crate) fn note_moved(&mut self, node: Slot) {
        if *self.watched.get_mut() & WORLD != 0 {
            *entry_at(&mut self.moved_at, node.index(), 0) = self.scene;
        }
    }

    pub(crate) fn note_restored(&mut self) {
        self.restores += 1;
        self.note_all_moved();
    }

    pub(crate) fn note_all_moved(&mut self) {
        self.all_moved_at = self.scene;
    }

    /// Whether an update has to call [`Versions::pass_down`].
    #[inline]
    pub(crate) fn has_moves(&self) -> bool {
        !self.moved_at.is_empty()
    }

    /// Gives stale rows their parents' latest moves. Parents come first.
    pub(crate) fn pass_down(&mut self, page: Page<'_>, rows: RowMask) {
        for row in rows {
            let above = by_slot(&self.moved_at, Slot(page.locals[row].parent));
            let own = entry_at(&mut self.moved_at, page.ids[row].slot().index(), 0);
            *own = above.max(*own);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.writes) + heap_bytes(&self.moved_at)
    }
}

#[inline]
fn by_slot(numbers: &[u64], node: Slot) -> u64 {
    numbers.get(node.index()).copied().unwrap_or(0)
}
