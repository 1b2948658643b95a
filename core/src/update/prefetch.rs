//! Asks for the memory of later jobs while an earlier one runs.

use pleach_simd::{Ahead, RowMask, prefetch};

use super::stages::{LOOSE_ROWS, Stages};
use super::{Job, Path};
use crate::storage::Location;

/// How many jobs ahead each link of a chain of misses is prefetched: a page's summary and sparse
/// rows, its dense columns, the slots of its rows' parents, and those parents' matrices.
pub(super) const ROWS_AHEAD: usize = 5;
const COLUMNS_AHEAD: usize = 4;
const SLOTS_AHEAD: usize = 2;
const PARENTS_AHEAD: usize = 1;

impl Stages<'_, '_> {
    /// Prefetches for the jobs after the first of `jobs`. Returns the locals, matrices and boxes
    /// that the first job's kernels are to prefetch as they work.
    #[inline]
    pub(super) fn look_ahead(&mut self, jobs: &[Job]) -> [Ahead; 3] {
        if let Some(job) = jobs.get(ROWS_AHEAD) {
            self.prefetch_rows(job);
        }
        if let Some(job) = jobs.get(SLOTS_AHEAD) {
            let storage = self.inputs.storage;
            for row in self.looked_up(job) {
                storage.prefetch_slot(storage.parent(Location::new(job.page, row)));
            }
        }
        // In a dense run, parents have just been computed.
        if let Some(job) = jobs
            .get(PARENTS_AHEAD)
            .filter(|job| job.path == Path::Sparse)
        {
            self.prefetch_parents(job);
        }
        match jobs.get(COLUMNS_AHEAD) {
            Some(job) if job.path != Path::Sparse => {
                let page = self.inputs.storage.page(job.page);
                if let Some(optional) = &page.optional {
                    let explicit = optional.matrix.column();
                    self.explicit_ahead = explicit.map_or(Ahead::NONE, |(all, _)| Ahead::of(all));
                }
                let locals = Ahead::of(page.locals);
                let [matrices, boxes] = self.loan.ahead(job.page);
                let is_wanted = self.inputs.storage.keeps_boxes();
                [
                    locals,
                    matrices,
                    if is_wanted { boxes } else { Ahead::NONE },
                ]
            }
            _ => [Ahead::NONE; 3],
        }
    }

    #[inline]
    pub(super) fn prefetch_rows(&mut self, job: &Job) {
        let (page, summary) = (
            self.inputs.storage.page(job.page),
            self.loan.summary(job.page),
        );
        prefetch(&summary.segments);
        if let Some(optional) = &page.optional {
            if !job.matrices.is_empty() {
                prefetch(&optional.matrix);
                prefetch(&optional.pivot);
            }
            prefetch(&optional.skin_box);
        }
        if job.linked && !job.matrices.is_empty() {
            prefetch(&summary.links);
        } else if !job.linked && !job.is_slight() {
            prefetch(page.depths);
        }
        if job.path == Path::Sparse {
            let world = self.loan.get_mut(job.page);
            for row in job.boxes {
                prefetch(&page.locals[row]);
                prefetch(&world.matrices[row]);
            }
            if job.is_slight() {
                for block in (job.boxes | job.outdated).blocks() {
                    prefetch(&world.boxes.0[block]);
                }
            } else {
                prefetch(world.boxes);
            }
        }
    }

    #[inline]
    fn prefetch_parents(&mut self, job: &Job) {
        let storage = self.inputs.storage;
        for row in self.looked_up(job) {
            let parent = storage.location(storage.parent(Location::new(job.page, row)));
            if let Some(world) = self.loan.get(parent.page()) {
                prefetch(&world.matrices[parent.row()]);
            }
        }
        if job.linked {
            let world = self.loan.get_mut(job.page);
            for row in job.matrices {
                prefetch(&world.matrices[world.summary.links.parents[row].row()]);
            }
        }
    }

    /// The rows whose parents a job finds through the slot table, as far as is known yet.
    #[inline]
    fn looked_up(&mut self, job: &Job) -> RowMask {
        if job.linked && !job.matrices.is_empty() {
            self.loan.summary(job.page).links.eldest_of(job.matrices)
        } else {
            job.matrices.into_iter().take(LOOSE_ROWS).collect()
        }
    }
}
