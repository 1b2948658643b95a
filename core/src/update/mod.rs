//! Derives world state from what handles have written.
//!
//! An update [plans](plan) one job for each page with stale rows, cuts the jobs into
//! [tasks](task), runs those, and carries the pages' new boxes up the directory.
//!
//! A job borrows its page's derived state by moving it out of the arena. Tasks then share the
//! rest of the storage and own what they write, with no unsafe code.

mod current;
mod outline;
mod parents;
mod plan;
mod task;
mod validate;

use pleach_simd::{Bounds, Kernels, RowMask};

pub(crate) use self::current::world_matrix;
use self::task::Task;
pub(crate) use self::validate::validate;
use crate::memory::{heap_bytes, release_excess};
use crate::storage::{Derived, PageId, Storage};
use crate::threads;

/// What an update did. These counts pin its cost without a clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UpdateStats {
    /// How many world matrices it recomputed: those of the nodes that were spawned, written or
    /// reparented, and of their descendants.
    pub nodes_changed: usize,
    /// How many nodes it recomputed the world box of: those above, and those whose geometry or
    /// its bounds changed.
    pub boxes_changed: usize,
    /// How many times edits since the update before moved a node in memory.
    pub rows_moved: usize,
    /// Into how many parts it cut the work for the thread pool. Zero if there was none.
    pub tasks: usize,
}

/// The work on one page.
#[derive(Debug)]
struct Job {
    page: PageId,
    /// The rows whose world matrices are stale.
    matrices: RowMask,
    /// The rows whose world boxes are stale.
    boxes: RowMask,
    reshaped: bool,
    derived: Derived,
    /// The page's new box, if it may have changed.
    bounds: Option<Bounds>,
}

/// What every task reads.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    storage: &'a Storage,
    local_boxes: &'a [Bounds],
    kernels: Kernels,
}

/// Scratch space that is kept, so that a steady frame allocates nothing.
#[derive(Debug, Default)]
pub(crate) struct Updater {
    marked: Vec<PageId>,
    jobs: Vec<Job>,
    tasks: Vec<Task>,
}

impl Updater {
    pub(crate) fn run(
        &mut self,
        storage: &mut Storage,
        local_boxes: &[Bounds],
        kernels: Kernels,
        task_rows: usize,
    ) -> UpdateStats {
        storage.directory.marked_pages(&mut self.marked);
        let mut stats = plan::plan(storage, &self.marked, &mut self.jobs);
        self.marked.clear();
        stats.rows_moved = std::mem::take(&mut storage.activity.rows_moved);
        stats.tasks = task::divide(
            storage,
            &self.jobs,
            stats.boxes_changed,
            task_rows,
            &mut self.tasks,
        );

        let inputs = Inputs {
            storage,
            local_boxes,
            kernels,
        };
        let tasks = &mut self.tasks[..stats.tasks];
        threads::run_tasks(&mut self.jobs, tasks, &|jobs, task| task.run(jobs, inputs));

        for job in self.jobs.drain(..) {
            storage.pages[job.page].derived = Some(job.derived);
            if let Some(bounds) = job.bounds {
                storage.directory.set_bounds(job.page, bounds);
            }
        }
        storage.directory.refit(kernels);
        self.fit_to(storage);
        stats
    }

    /// Frees scratch that a larger scene needed.
    pub(crate) fn fit_to(&mut self, storage: &Storage) {
        release_excess(&mut self.marked, storage.pages.in_use());
        release_excess(&mut self.jobs, storage.pages.in_use());
        for task in &mut self.tasks {
            task.spine.fit_to(storage);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let spines = self.tasks.iter().map(|task| task.spine.heap_bytes());
        heap_bytes(&self.marked)
            + heap_bytes(&self.jobs)
            + heap_bytes(&self.tasks)
            + spines.sum::<usize>()
    }
}
