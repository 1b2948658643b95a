//! The world matrices of parents, wherever they lie.

use pleach_simd::{IDENTITY, Matrix, single};

use crate::memory::{heap_bytes, release_excess};
use crate::storage::{Loan, Location, Storage};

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
            *matrix = storage.page(at.page()).local_matrix(at.row());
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

    /// The current world matrix of the parent of `child`.
    #[inline(always)]
    pub(super) fn parent_of<'a>(
        &'a mut self,
        child: Location,
        storage: &Storage,
        loan: &'a Loan<'_>,
    ) -> &'a Matrix {
        let at = storage.location(storage.parent(child));
        if let Some(world) = loan.get(at.page()) {
            return &world.matrices[at.row()];
        }
        if self.0.is_empty() {
            self.compute(storage, child);
        }
        &self.0[storage.depth(at) as usize]
    }
}
