//! The world matrices of parents that lie in earlier pages.

use pleach_simd::{IDENTITY, Matrix, single};

use super::Job;
use crate::memory::{heap_bytes, release_excess};
use crate::storage::{Location, Storage};

/// The world matrices, by depth, of the ancestors of a task's first row whose parent is in another
/// task's page.
///
/// Any later row's parent in such a page is one of these too. The task computes them again for
/// itself, with the same bits, and so waits for no other.
#[derive(Debug, Default)]
pub(super) struct Spine(Vec<Matrix>);

impl Spine {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    #[cold]
    fn compute(&mut self, storage: &Storage, mut at: Location) {
        self.0.resize(storage.depth(at) as usize, IDENTITY);
        for matrix in self.0.iter_mut().skip(1).rev() {
            at = storage.location(storage.parent(at));
            *matrix = storage[at.page()].local_matrix(at.row());
        }
        for depth in 1..self.0.len() {
            self.0[depth] = single::multiply(&self.0[depth - 1], &self.0[depth]);
        }
    }

    pub(super) fn fit_to(&mut self, storage: &Storage) {
        self.0.clear();
        release_excess(&mut self.0, storage.len() / 16);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.0)
    }
}

/// Where a task finds parents.
pub(super) struct Parents<'a> {
    pub(super) storage: &'a Storage,
    /// The task's jobs that are done.
    pub(super) done: &'a [Job],
    /// The index of the first of them among all jobs.
    pub(super) start: usize,
    pub(super) spine: &'a mut Spine,
}

impl Parents<'_> {
    /// The current world matrix of the parent of `child`, which is not in the child's page.
    #[inline]
    pub(super) fn of(&mut self, child: Location) -> &Matrix {
        let at = self.storage.location(self.storage.parent(child));
        let page = &self.storage[at.page()];
        if let Some(clean) = &page.derived {
            return &clean.world.matrices[at.row()];
        }
        if let Some(index) = page.borrower.checked_sub(self.start) {
            return &self.done[index].derived.world.matrices[at.row()];
        }
        if self.spine.0.is_empty() {
            self.spine.compute(self.storage, child);
        }
        &self.spine.0[self.storage.depth(at) as usize]
    }
}
