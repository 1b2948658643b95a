//! Derives world state from what handles have written.
//!
//! An update [plans](plan) one job for each page with stale rows, cuts the jobs into
//! [tasks](task), runs those, and carries the pages' new boxes up the directory.

mod job;
mod plan;
mod partial;
mod schedule;
mod parents;
mod matrices;
mod bounds;
mod large_world;
mod skins;
mod current;
mod validate;

use pleach_simd::{Bounds, Kernels, RowMask, prefetch};

pub(crate) use self::current::{subtree_box, wide_parent_matrix, world_matrix};
use self::job::PageJob;
pub(crate) use self::large_world::{AnchorResolver, position_under, wide_local_matrix};
use self::schedule::{TaskScratch, Tasks};
pub(crate) use self::validate::validate;
use crate::base::memory::{heap_bytes, release_excess};
use crate::base::threads::{self, Partition, TaskState};
use crate::storage::{Flag, Page, PageId, PageRows, Storage};

/// From this many least tasks' worth of rows on, an update writes about 19 MB. That is more than a
/// shared cache will keep until the rows are next read.
const STREAM_TASKS: usize = 32;

/// What an update did, to watch its cost without a clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UpdateStats {
    /// How many world matrices it recomputed: those of the nodes that were spawned, written or
    /// reparented, and of their descendants.
    pub nodes_changed: usize,
    /// How many nodes it recomputed the world box of: those above, and those whose geometry or
    /// its bounds changed.
    pub boxes_changed: usize,
    /// How many skins it recomputed the palette and the box of.
    pub skins_changed: usize,
    /// Into how many parts it cut the work for the thread pool. Zero if there was none. This
    /// follows the pool's size, and may differ between releases.
    pub tasks: usize,
}

/// Is told, page by page and in order, what an update replaces.
type Witness<'a> = &'a mut dyn FnMut(Page<'_>, Stale);

/// The rows of a page that an update works on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stale {
    pub(crate) matrices: RowMask,
    pub(crate) boxes: RowMask,
    /// Whether every node's matrix is, in all pages.
    pub(crate) is_all: bool,
}

/// What an update needs besides the storage.
#[derive(Clone, Copy)]
pub(crate) struct UpdateParams<'a> {
    pub(crate) local_boxes: &'a [Bounds],
    pub(crate) kernels: Kernels,
    pub(crate) task_rows: usize,
}

/// What every task reads.
#[derive(Clone, Copy)]
struct TaskInputs<'a> {
    storage: &'a Storage,
    local_boxes: &'a [Bounds],
    kernels: Kernels,
    /// Whether the update writes so much that it had better pass the cache by.
    streams: bool,
}

/// Scratch space that is kept, so that a steady frame allocates nothing.
#[derive(Debug, Default)]
pub(crate) struct Updater {
    marked: Vec<PageId>,
    /// The stale ancestors of a partial update's root.
    ancestors: Vec<PageRows>,
    jobs: Vec<PageJob>,
    states: Vec<TaskState<TaskScratch>>,
}

impl Updater {
    pub(crate) fn run(
        &mut self,
        storage: &mut Storage,
        params: UpdateParams<'_>,
        witness: Option<Witness<'_>>,
    ) -> UpdateStats {
        let kernels = params.kernels;
        let mut stats = kernels.with_instructions(
            #[inline(always)]
            || {
                storage.mark_dirty_pages();
                storage.directory.marked_pages(&mut self.marked);
                plan::plan(storage, &self.marked, &mut self.jobs)
            },
        );
        self.run_jobs(storage, params, witness, &mut stats);
        storage.directory.refit(kernels);
        self.fit_to(storage);
        stats
    }

    /// Does the planned jobs, and tells the directory their pages' boxes.
    #[inline(always)]
    fn run_jobs(
        &mut self,
        storage: &mut Storage,
        params: UpdateParams<'_>,
        witness: Option<Witness<'_>>,
        stats: &mut UpdateStats,
    ) {
        let UpdateParams {
            local_boxes,
            kernels,
            task_rows,
        } = params;
        if let Some(witness) = witness {
            let is_all = stats.nodes_changed == storage.len();
            for &PageJob {
                page,
                matrices,
                boxes,
                ..
            } in &self.jobs
            {
                witness(
                    storage.page(page),
                    Stale {
                        matrices,
                        boxes,
                        is_all,
                    },
                );
            }
        }
        if storage.has_seen(Flag::NeverCull) {
            for job in &self.jobs {
                let has_never_culled = storage[job.page].flags.contains(Flag::NeverCull);
                storage
                    .directory
                    .set_never_culled(job.page, has_never_culled);
            }
        }
        self.marked.clear();
        stats.tasks = schedule::divide(
            storage,
            &self.jobs,
            stats.boxes_changed,
            task_rows,
            &mut self.states,
        );

        // Out of the storage, so that tasks can write them while they read the rest.
        let mut worlds = std::mem::take(&mut storage.pages.worlds);
        let inputs = TaskInputs {
            storage,
            local_boxes,
            kernels,
            streams: kernels.can_stream() && stats.nodes_changed / STREAM_TASKS >= task_rows,
        };
        let tasks = Tasks {
            access: worlds.access(self.jobs.len()),
            jobs: Partition {
                items: &mut self.jobs,
                states: &mut self.states[..stats.tasks],
            },
        };
        threads::run(tasks, &|task| {
            kernels.with_instructions(
                #[inline(always)]
                || task.run(inputs),
            );
        });

        storage.pages.worlds = worlds;
        self.commit_jobs(storage);
    }

    /// Hands what the jobs have found to their pages' headers and to the directory.
    #[inline]
    fn commit_jobs(&mut self, storage: &mut Storage) {
        const AHEAD: usize = 8;
        for (index, job) in self.jobs.iter().enumerate() {
            // Other cores have had all of these in their caches.
            if let Some(far) = self.jobs.get(index + 2 * AHEAD) {
                let near = self.jobs[index + AHEAD].page;
                prefetch(far);
                prefetch(&storage[near]);
                storage.directory.prefetch_bounds(near);
            }
            storage.pages.worlds.assign(job.page, None);
            let header = &mut storage.pages[job.page];
            (header.links_valid, header.has_box, header.segment_starts) =
                (job.links_valid, job.has_box, job.segment_starts);
            storage.directory.set_bounds(job.page, job.bounds);
        }
        self.jobs.clear();
    }

    /// Frees scratch that a larger scene needed.
    pub(crate) fn fit_to(&mut self, storage: &Storage) {
        release_excess(&mut self.marked, storage.pages.in_use());
        release_excess(&mut self.ancestors, storage.pages.in_use());
        release_excess(&mut self.jobs, storage.pages.in_use());
        for share in &mut self.states {
            share.scratch.ancestor_cache.fit_to(storage);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let scratch = self.states.iter().map(|share| share.scratch.heap_bytes());
        heap_bytes(&self.marked)
            + heap_bytes(&self.ancestors)
            + heap_bytes(&self.jobs)
            + heap_bytes(&self.states)
            + scratch.sum::<usize>()
    }
}
