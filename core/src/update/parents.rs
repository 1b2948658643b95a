//! The world matrices of parents, wherever they lie.

use pleach_simd::{IDENTITY, Matrix, Workbench};

use super::Anchors;
use crate::handle::Slot;
use crate::memory::{heap_bytes, release_excess};
use crate::storage::{Loan, Location, PageId, Storage};

/// The world matrices, by depth, of the ancestors of a task's first row whose parent is in another
/// task's page.
///
/// Any later row's parent in such a page is one of these too. The task computes them again for
/// itself, with the same bits, and so waits for no other.
#[derive(Debug, Default)]
pub(super) struct Spine {
    worlds: Vec<Matrix>,
    /// Scratch.
    rows: Vec<Location>,
    anchors: Anchors,
}

impl Spine {
    /// The world matrix of the parent of `child`.
    #[cold]
    fn get(&mut self, storage: &Storage, child: Location) -> Matrix {
        if self.worlds.is_empty() {
            self.compute(storage, child);
        }
        self.worlds[storage.depth(child) as usize - 1]
    }

    fn compute(&mut self, storage: &Storage, child: Location) {
        self.rows.extend(storage.lineage(child).skip(1));
        let mut world = IDENTITY;
        self.worlds.push(world);
        for at in self.rows.drain(..).rev() {
            world = self.anchors.step(storage, &world, at);
            self.worlds.push(world);
        }
    }

    /// Forgets what an update found.
    #[inline]
    pub(super) fn fit_to(&mut self, storage: &Storage) {
        let room = storage.len() / 16;
        self.worlds.clear();
        release_excess(&mut self.worlds, room);
        release_excess(&mut self.rows, room);
        self.anchors.forget(room);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.worlds) + heap_bytes(&self.rows) + self.anchors.heap_bytes()
    }
}

/// How many parents a task remembers. A root, say, is wanted by page after page.
const REMEMBERED: usize = 16;

/// Finds parents' current world matrices for one task.
pub(super) struct Parents<'a> {
    spine: &'a mut Spine,
    /// By slot, modulo the size.
    recent: [Option<(Slot, Matrix)>; REMEMBERED],
    /// The page whose matrices the workbench has a copy of. Its own may have left the cache.
    pub(super) on_bench: Option<PageId>,
}

impl<'a> Parents<'a> {
    pub(super) fn new(spine: &'a mut Spine) -> Self {
        Self {
            spine,
            recent: [None; REMEMBERED],
            on_bench: None,
        }
    }

    #[inline]
    pub(super) fn anchors(&mut self) -> &mut Anchors {
        &mut self.spine.anchors
    }

    /// The current world matrix of the parent of `child`.
    #[inline(always)]
    pub(super) fn of(
        &mut self,
        child: Location,
        storage: &Storage,
        loan: &Loan<'_>,
        bench: &Workbench,
    ) -> Matrix {
        let slot = storage.parent(child);
        let at = storage.location(slot);
        if self.on_bench == Some(at.page()) {
            return bench.worlds()[at.row()];
        }
        let recent = &mut self.recent[slot.index() % REMEMBERED];
        if let Some((remembered, world)) = *recent
            && remembered == slot
        {
            return world;
        }
        let world = match loan.get(at.page()) {
            Some(world) => world.matrices[at.row()],
            None => self.spine.get(storage, child),
        };
        *recent = Some((slot, world));
        world
    }
}
