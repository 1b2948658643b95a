//! Cuts an update's jobs into tasks, and runs each task.
//!
//! The plain algorithm for a task is:
//!
//! ```text
//! for job in this task's jobs, in depth-first order:
//!     choose the job's path, by how many of its rows are stale
//!     compute the page's world matrices, then its boxes, then its segments
//! ```
//!
//! Two things make it fast.
//!
//! **Tasks never wait for each other.** The jobs are cut anywhere, even under a single root. A task
//! that needs a parent from another task's page computes that parent's matrix again for itself: see
//! [`AncestorCache`].
//!
//! **The loop is a pipeline.** Written plainly it would spend most of its time on cache misses,
//! each of which needs the one before: the header says which rows are stale, a row names its
//! parent's slot, and the slot leads to the parent's matrix. So each turn of the loop takes one
//! step for each of several jobs, and a step reads only what an earlier step has prefetched:
//!
//! ```text
//!  jobs ahead:      10           6             5           3              1          0
//!  step:        prefetch    choose path,   prefetch    prefetch the   prefetch    compute
//!               the header  prefetch rows  columns     parents' slots the parents
//! ```
//!
//! The distances are in [`lookahead`].

use pleach_simd::{Ahead, ColumnsAhead, KernelScratch, RowMask, prefetch};

use super::TaskInputs;
use super::job::{PageJob, UpdatePath};
use super::matrices::TaskRunner;
use super::parents::{AncestorCache, Parents};
use crate::base::lookahead;
use crate::base::threads::{Partition, TaskState, Threads, Work};
use crate::storage::{Flag, Location, PageAccess, Storage};

/// What visiting a page costs apart from its rows, in rows. It is mostly cache misses.
const JOB_COST: usize = 48;
/// What computing an ancestor again costs, in rows.
const ANCESTOR_COST: usize = 4;

/// What a task keeps from one update to the next.
#[derive(Debug, Default)]
pub(super) struct TaskScratch {
    pub(super) ancestor_cache: AncestorCache,
    /// Kept only for the first task. The others build theirs on the stack. Setting one up would
    /// take a third of the time of a small update, but keeping one for each task of a large update
    /// would cost memory and cache misses for no gain.
    kernel_scratch: Option<Box<KernelScratch>>,
}

impl TaskScratch {
    pub(super) fn heap_bytes(&self) -> usize {
        self.ancestor_cache.heap_bytes() + self.kernel_scratch.as_deref().map_or(0, size_of_val)
    }
}

/// Cuts `jobs`, which hold `rows` stale rows in all, into tasks, and returns the number of tasks.
/// The index of each task's first job goes into `states`, which may be longer than that number.
pub(super) fn divide(
    storage: &Storage,
    jobs: &[PageJob],
    rows: usize,
    threads: &Threads,
    states: &mut Vec<TaskState<TaskScratch>>,
) -> usize {
    let work = rows + jobs.len() * JOB_COST;
    let wanted = threads.task_count(work).min(jobs.len());
    let mut count = 0;
    for start in (0..wanted).map(|index| index * jobs.len() / wanted) {
        // Do not cut deep in a chain, where the new task would spend longer on recomputing its
        // ancestors than on its own rows.
        let page = storage.page(jobs[start].page);
        if start > 0 && page.depths[page.first_row()] as usize * ANCESTOR_COST > work / wanted {
            continue;
        }
        if count == states.len() {
            states.push(TaskState::default());
            states[count].scratch.kernel_scratch = (count == 0).then(Box::default);
        }
        states[count].start = start;
        count += 1;
    }
    count
}

/// One or more tasks: consecutive jobs, with the right to write their pages.
pub(super) struct Tasks<'a> {
    pub(super) jobs: Partition<'a, PageJob, TaskScratch>,
    pub(super) access: PageAccess<'a>,
}

impl Work for Tasks<'_> {
    fn tasks(&self) -> usize {
        self.jobs.tasks()
    }

    fn split_first(self) -> [Self; 2] {
        let [front, back] = self.jobs.split_first();
        let [front_access, back_access] = self.access.split_at(front.items.len());
        [(front, front_access), (back, back_access)].map(|(jobs, access)| Self { jobs, access })
    }
}

impl Tasks<'_> {
    /// Runs a single task.
    #[inline(always)]
    pub(super) fn run(self, inputs: TaskInputs<'_>) {
        let Partition {
            items: jobs,
            states,
        } = self.jobs;
        let TaskScratch {
            ancestor_cache,
            kernel_scratch,
        } = &mut states[0].scratch;
        let mut stack_scratch;
        let scratch = match kernel_scratch {
            Some(kept) => &mut **kept,
            None => {
                stack_scratch = KernelScratch::new();
                &mut stack_scratch
            }
        };
        let mut runner = TaskRunner {
            inputs,
            writer: self.access.into_writer(),
            parents: Parents::new(ancestor_cache),
            scratch,
            explicit_ahead: Ahead::NONE,
        };
        // `newest` is the job whose rows are prefetched in this turn. The job that is computed
        // trails it, so the first few turns only fill the pipeline.
        for newest in 0..jobs.len() + lookahead::JOB_ROWS {
            // The index of the job that is `distance` ahead of the one that is computed. An index
            // before the first job wraps around, so `get` rejects it like one after the last job.
            let ahead_by = |distance: usize| (newest + distance).wrapping_sub(lookahead::JOB_ROWS);
            if inputs.streams && newest % lookahead::TRANSLATED_PAGES == 0 {
                runner.warm_tlb(jobs.iter().skip(newest).take(lookahead::TRANSLATED_PAGES));
            }
            if let Some(job) = jobs.get(ahead_by(lookahead::JOB_HEADERS)) {
                prefetch(&inputs.storage[job.page]);
            }
            if let Some(job) = jobs.get_mut(newest) {
                job.prepare(
                    &inputs.storage[job.page],
                    inputs.storage.page_rows(),
                    inputs.is_partial,
                );
                runner.prefetch_rows(job);
            }
            if let Some(job) = jobs.get_mut(ahead_by(lookahead::JOB_PARENT_SLOTS)) {
                runner.prefetch_parent_slots(job);
                runner.find_refit_rows(job);
            }
            if let Some(job) = jobs.get(ahead_by(lookahead::JOB_PARENTS)) {
                runner.prefetch_parents(job);
            }
            let dense = jobs
                .get(ahead_by(lookahead::JOB_COLUMNS))
                .filter(|job| job.path != UpdatePath::Sparse);
            let mut columns = dense.map(|job| runner.columns_to_prefetch(job));
            let job = jobs.get_mut(ahead_by(0));
            if let Some(columns) = &mut columns
                && job
                    .as_ref()
                    .is_none_or(|job| job.path == UpdatePath::Sparse)
            {
                // No kernel will run long enough in this turn to prefetch the columns little by
                // little, so prefetch them at once.
                columns.finish();
            }
            if let Some(job) = job {
                runner.run(job, columns.unwrap_or(ColumnsAhead::NONE));
            }
        }
    }
}

/// The steps of the pipeline that come before a job is computed.
impl TaskRunner<'_, '_> {
    /// Prefetches the page's summary, and a sparse job's rows.
    #[inline(always)]
    fn prefetch_rows(&mut self, job: &PageJob) {
        let page = self.inputs.storage.page(job.page);
        if !page.is_plain() {
            page.prefetch_flag(Flag::Skinned);
            if let Some(optional) = page.optional.as_ref().filter(|_| !job.matrices.is_empty()) {
                prefetch(&optional.matrix);
                prefetch(&optional.pivot);
            }
        }
        if !job.unsaved.is_empty() {
            self.writer.prefetch_previous(job.page, job.unsaved);
        }
        if job.segments_dirty {
            prefetch(page.depths);
        }
        let summary = if job.path == UpdatePath::Sparse {
            let world = self.writer.get_mut(job.page);
            for row in job.boxes {
                prefetch(&page.locals[row]);
                prefetch(&world.matrices[row]);
            }
            let boxes = job.boxes | job.outdated | job.refit_rows;
            boxes
                .blocks()
                .for_each(|block| prefetch(&world.boxes.0[block]));
            world.summary
        } else {
            self.writer.summary(job.page)
        };
        prefetch(&summary.segments);
        if job.uses_links {
            prefetch(&summary.links);
        }
    }

    /// Prefetches the slot table's entries for the parents that a job will look up.
    #[inline(always)]
    fn prefetch_parent_slots(&mut self, job: &PageJob) {
        let storage = self.inputs.storage;
        for row in self.slot_lookups(job) {
            storage.prefetch_slot(storage.parent(Location::new(job.page, row)));
        }
    }

    /// Finds the segments that a job with few changed boxes has to refit, in time to prefetch their
    /// boxes. Every job must pass through this step before it runs.
    #[inline(always)]
    fn find_refit_rows(&mut self, job: &mut PageJob) {
        if job.refit_rows.is_empty() && !job.outdated.is_empty() {
            let world = self.writer.get_mut(job.page);
            job.add_refit_rows(world.boxes, &world.summary.segments);
            for block in job.refit_rows.blocks() {
                prefetch(&world.boxes.0[block]);
            }
        }
    }

    /// Prefetches the world matrices of a sparse job's parents. The parents of a denser job have
    /// usually just been computed, and are still in the cache.
    #[inline(always)]
    fn prefetch_parents(&mut self, job: &PageJob) {
        if job.path != UpdatePath::Sparse {
            return;
        }
        let lookups = if job.uses_links && job.links_valid {
            let world = self.writer.get_mut(job.page);
            for row in job.matrices.run_starts() {
                prefetch(&world.matrices[world.summary.links.parents[row].row()]);
            }
            world.summary.links.outside_lookups(job.matrices)
        } else {
            self.slot_lookups(job)
        };
        let storage = self.inputs.storage;
        for row in lookups {
            let parent = storage.location(storage.parent(Location::new(job.page, row)));
            if let Some(world) = self.writer.get(parent.page()) {
                prefetch(&world.matrices[parent.row()]);
            }
        }
    }

    /// Loads the addresses of some pages' columns into the TLB. Each miss in the TLB stalls the
    /// processor, even for a prefetch, but misses that come together share the wait.
    #[inline(always)]
    fn warm_tlb<'j>(&mut self, jobs: impl Iterator<Item = &'j PageJob>) {
        for job in jobs {
            Ahead::of(self.inputs.storage.page(job.page).locals).touch();
            self.writer
                .ahead(job.page)
                .into_iter()
                .for_each(Ahead::touch);
        }
    }

    /// The locals, matrices and boxes of a later job that is not sparse, for the kernels to prefetch as they work.
    #[inline(always)]
    fn columns_to_prefetch(&mut self, job: &PageJob) -> ColumnsAhead {
        let page = self.inputs.storage.page(job.page);
        if let Some(optional) = &page.optional {
            let explicit = optional.matrix.column();
            self.explicit_ahead = explicit.map_or(Ahead::NONE, |(all, _)| Ahead::of(all));
        }
        let [matrices, mut boxes] = self.writer.ahead(job.page);
        if !self.inputs.writes_boxes {
            boxes = Ahead::NONE;
        }
        ColumnsAhead {
            locals: Ahead::of(page.locals),
            matrices,
            boxes,
        }
    }

    /// The rows whose parents a job will find through the slot table. If the job has yet to rebuild
    /// its parent links, this guesses just its first stale row.
    #[inline(always)]
    fn slot_lookups(&mut self, job: &PageJob) -> RowMask {
        match (job.uses_links, job.links_valid) {
            (false, _) => job.matrices,
            (true, true) => self
                .writer
                .summary(job.page)
                .links
                .outside_lookups(job.matrices),
            (true, false) => job.matrices.into_iter().take(1).collect(),
        }
    }
}
