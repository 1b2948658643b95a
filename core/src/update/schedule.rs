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
//! **The loop is a pipeline.** Written plainly it would spend most of its time on cache misses, each
//! of which needs the one before: the header says which rows are stale, a row names its parent's
//! slot, and the slot leads to the parent's matrix. So each turn of the loop takes one step for each
//! of several jobs, and a step reads only what an earlier step has prefetched:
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
use crate::base::threads::{self, Partition, TaskState, Work};
use crate::storage::{Location, PageAccess, Storage};

/// What visiting a page costs apart from its rows, in rows. It is mostly cache misses.
const JOB_COST: usize = 48;
/// What computing an ancestor again costs, in rows.
const ANCESTOR_COST: usize = 4;

/// What a task keeps from one update to the next.
#[derive(Debug, Default)]
pub(super) struct TaskScratch {
    pub(super) ancestor_cache: AncestorCache,
    /// Only the first task's. Setting one up would be a third of a small update, but one for each
    /// task of a large update would be memory and cache misses for nothing.
    scratch: Option<Box<KernelScratch>>,
}

impl TaskScratch {
    pub(super) fn heap_bytes(&self) -> usize {
        self.ancestor_cache.heap_bytes() + self.scratch.as_deref().map_or(0, size_of_val)
    }
}

/// Cuts `jobs`, which hold `rows` stale rows, into the first of `states`, and returns how many.
pub(super) fn divide(
    storage: &Storage,
    jobs: &[PageJob],
    rows: usize,
    task_rows: usize,
    states: &mut Vec<TaskState<TaskScratch>>,
) -> usize {
    let work = rows + jobs.len() * JOB_COST;
    let wanted = threads::task_count(work, task_rows).min(jobs.len());
    let mut count = 0;
    for start in (0..wanted).map(|index| index * jobs.len() / wanted) {
        // Deep in a chain, a task would spend longer on its ancestors than on its own rows.
        let page = storage.page(jobs[start].page);
        if start > 0 && page.depths[page.first_row()] as usize * ANCESTOR_COST > work / wanted {
            continue;
        }
        if count == states.len() {
            states.push(TaskState::default());
            states[count].scratch.scratch = (count == 0).then(Box::default);
        }
        states[count].start = start;
        count += 1;
    }
    count
}

/// Consecutive jobs, with the right to write their pages.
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
        let [early, late] = self.access.split_at(front.items.len());
        [(front, early), (back, late)].map(|(jobs, access)| Self { jobs, access })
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
            scratch,
        } = &mut states[0].scratch;
        let mut own_scratch;
        let scratch = match scratch {
            Some(kept) => &mut **kept,
            None => {
                own_scratch = KernelScratch::new();
                &mut own_scratch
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
            // The index of the job so far ahead of the one that is computed. Before the first job it
            // wraps around, and is then out of bounds, as an index after the last job is.
            let ahead_by = |distance: usize| (newest + distance).wrapping_sub(lookahead::JOB_ROWS);
            if inputs.streams && newest % lookahead::TRANSLATED_PAGES == 0 {
                runner.translate(jobs.iter().skip(newest).take(lookahead::TRANSLATED_PAGES));
            }
            if let Some(job) = jobs.get(ahead_by(lookahead::JOB_HEADERS)) {
                prefetch(&inputs.storage[job.page]);
            }
            if let Some(job) = jobs.get_mut(newest) {
                job.prepare(&inputs.storage[job.page], inputs.storage.page_rows());
                runner.prefetch_rows(job);
            }
            if let Some(job) = jobs.get_mut(ahead_by(lookahead::JOB_PARENT_SLOTS)) {
                runner.prefetch_slots(job);
                runner.find_refit_rows(job);
            }
            if let Some(job) = jobs.get(ahead_by(lookahead::JOB_PARENTS)) {
                runner.prefetch_parents(job);
            }
            let mut columns = runner.columns_of(jobs.get(ahead_by(lookahead::JOB_COLUMNS)));
            let job = jobs.get_mut(ahead_by(0));
            if job
                .as_ref()
                .is_none_or(|job| job.path == UpdatePath::Sparse)
            {
                // No kernel will run long enough to fetch them little by little.
                columns.finish();
            }
            if let Some(job) = job {
                runner.run(job, columns);
            }
        }
    }
}

impl TaskRunner<'_, '_> {
    /// Fetches the page's summary, and a sparse job's rows.
    #[inline(always)]
    pub(super) fn prefetch_rows(&mut self, job: &PageJob) {
        let page = self.inputs.storage.page(job.page);
        let summary = self.writer.summary(job.page);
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
        if job.segments_dirty {
            prefetch(page.depths);
        }
        if job.path == UpdatePath::Sparse {
            let world = self.writer.get_mut(job.page);
            for row in job.boxes {
                prefetch(&page.locals[row]);
                prefetch(&world.matrices[row]);
            }
            let boxes = job.boxes | job.outdated | job.refit_rows;
            boxes
                .blocks()
                .for_each(|block| prefetch(&world.boxes.0[block]));
        }
    }

    /// Fetches the slots of parents.
    #[inline(always)]
    pub(super) fn prefetch_slots(&mut self, job: &PageJob) {
        let storage = self.inputs.storage;
        for row in self.looked_up(job) {
            storage.prefetch_slot(storage.parent(Location::new(job.page, row)));
        }
    }

    /// Fetches the parents of a sparse job. In a dense run, they have just been computed.
    #[inline(always)]
    pub(super) fn prefetch_parents(&mut self, job: &PageJob) {
        if job.path != UpdatePath::Sparse {
            return;
        }
        let storage = self.inputs.storage;
        for row in self.looked_up(job) {
            let parent = storage.location(storage.parent(Location::new(job.page, row)));
            if let Some(world) = self.writer.get(parent.page()) {
                prefetch(&world.matrices[parent.row()]);
            }
        }
        if job.uses_links && job.links_valid {
            let world = self.writer.get_mut(job.page);
            for row in job.matrices.run_starts() {
                prefetch(&world.matrices[world.summary.links.parents[row].row()]);
            }
        }
    }

    /// Has the addresses of some pages' columns translated. Each translation stalls the processor,
    /// even for a prefetch, but those that come together share the wait.
    #[inline(always)]
    pub(super) fn translate<'j>(&mut self, jobs: impl Iterator<Item = &'j PageJob>) {
        for job in jobs {
            Ahead::of(self.inputs.storage.page(job.page).locals).touch();
            self.writer
                .ahead(job.page)
                .into_iter()
                .for_each(Ahead::touch);
        }
    }

    /// The locals, matrices and boxes of a later job, for the kernels to prefetch as they work.
    #[inline(always)]
    pub(super) fn columns_of(&mut self, job: Option<&PageJob>) -> ColumnsAhead {
        let Some(job) = job.filter(|job| job.path != UpdatePath::Sparse) else {
            return ColumnsAhead::NONE;
        };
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

    /// The rows whose parents a job finds through the slot table, as far as is known yet.
    #[inline(always)]
    fn looked_up(&mut self, job: &PageJob) -> RowMask {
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
