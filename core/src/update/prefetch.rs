//! Asks for the memory of later jobs while an earlier one runs.
//!
//! What a job needs lies at the end of a chain of misses, so it goes through three steps first. Each
//! reads only what the one before has fetched.

use pleach_simd::{Ahead, RowMask, prefetch};

use super::stages::Stages;
use super::{Job, Path};
use crate::storage::Location;

/// How many jobs ahead of its turn each takes those steps.
pub(super) const ROWS_AHEAD: usize = 6;
pub(super) const SLOTS_AHEAD: usize = 3;
pub(super) const PARENTS_AHEAD: usize = 1;
/// How many jobs ahead the kernels fetch whole columns.
pub(super) const COLUMNS_AHEAD: usize = 5;
/// How many jobs before the first step its header is fetched.
pub(super) const HEADERS_AHEAD: usize = 4;
/// How many pages are [translated](Stages::translate) at once.
pub(super) const TRANSLATED: usize = 16;

impl Stages<'_, '_> {
    /// Fetches the page's summary, and a sparse job's rows.
    #[inline(always)]
    pub(super) fn prefetch_rows(&mut self, job: &Job) {
        let page = self.inputs.storage.page(job.page);
        let summary = self.loan.summary(job.page);
        prefetch(&summary.segments);
        if let Some(optional) = &page.optional {
            if !job.matrices.is_empty() {
                prefetch(&optional.matrix);
                prefetch(&optional.pivot);
            }
            prefetch(&optional.skin_box);
        }
        if job.uses_links {
            prefetch(&summary.links);
        }
        if job.scrambled {
            prefetch(page.depths);
        }
        if job.path == Path::Sparse {
            let world = self.loan.get_mut(job.page);
            for row in job.boxes {
                prefetch(&page.locals[row]);
                prefetch(&world.matrices[row]);
            }
            let boxes = job.boxes | job.outdated | job.unsettled;
            boxes
                .blocks()
                .for_each(|block| prefetch(&world.boxes.0[block]));
        }
    }

    /// Fetches the slots of parents.
    #[inline(always)]
    pub(super) fn prefetch_slots(&mut self, job: &Job) {
        let storage = self.inputs.storage;
        for row in self.looked_up(job) {
            storage.prefetch_slot(storage.parent(Location::new(job.page, row)));
        }
    }

    /// Fetches the parents of a sparse job. In a dense run, they have just been computed.
    #[inline(always)]
    pub(super) fn prefetch_parents(&mut self, job: &Job) {
        if job.path != Path::Sparse {
            return;
        }
        let storage = self.inputs.storage;
        for row in self.looked_up(job) {
            let parent = storage.location(storage.parent(Location::new(job.page, row)));
            if let Some(world) = self.loan.get(parent.page()) {
                prefetch(&world.matrices[parent.row()]);
            }
        }
        if job.uses_links && job.linked {
            let world = self.loan.get_mut(job.page);
            for row in job.matrices.run_starts() {
                prefetch(&world.matrices[world.summary.links.parents[row].row()]);
            }
        }
    }

    /// Has the addresses of some pages' columns translated. Each translation stalls the processor,
    /// even for a prefetch, but those that come together share the wait.
    #[inline(always)]
    pub(super) fn translate<'j>(&mut self, jobs: impl Iterator<Item = &'j Job>) {
        for job in jobs {
            Ahead::of(self.inputs.storage.page(job.page).locals).touch();
            self.loan.ahead(job.page).into_iter().for_each(Ahead::touch);
        }
    }

    /// The locals, matrices and boxes of a later job, for the kernels to prefetch as they work.
    #[inline(always)]
    pub(super) fn columns_of(&mut self, job: Option<&Job>) -> [Ahead; 3] {
        let Some(job) = job.filter(|job| job.path != Path::Sparse) else {
            return [Ahead::NONE; 3];
        };
        let page = self.inputs.storage.page(job.page);
        if let Some(optional) = &page.optional {
            let explicit = optional.matrix.column();
            self.explicit_ahead = explicit.map_or(Ahead::NONE, |(all, _)| Ahead::of(all));
        }
        let [matrices, mut boxes] = self.loan.ahead(job.page);
        if !self.inputs.storage.keeps_boxes() {
            boxes = Ahead::NONE;
        }
        [Ahead::of(page.locals), matrices, boxes]
    }

    /// The rows whose parents a job finds through the slot table, as far as is known yet.
    #[inline(always)]
    fn looked_up(&mut self, job: &Job) -> RowMask {
        match (job.uses_links, job.linked) {
            (false, _) => job.matrices,
            (true, true) => self.loan.summary(job.page).links.askers(job.matrices),
            (true, false) => job.matrices.into_iter().take(1).collect(),
        }
    }
}
