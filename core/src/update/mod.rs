//! Derives world matrices and boxes from what handles have written.
//!
//! The plain algorithm is one pass over the nodes in depth-first order, in which a parent always
//! comes before its children:
//!
//! ```text
//! for node in depth-first order:
//!     if node.moved or parent(node) was recomputed:
//!         world[node] = world[parent(node)] * local_matrix(node)
//!         box[node]   = transform(world[node], geometry(node).box)
//! ```
//!
//! This module gives the same bits, a page at a time:
//!
//! - [`plan`](mod@plan) visits only the pages that edits have marked, and makes a [`PageJob`] of
//!   each page with stale rows.
//! - [`schedule`] cuts the jobs into tasks for the threads, and runs each task's jobs in order.
//! - A job computes its page's [`matrices`], with the help of [`parents`], then its [`bounds`].
//! - The pages' new boxes are carried up the directory.
//!
//! The first is [`Updater::plan`], and the rest [`Plan::run`]. `scene/update.rs` puts those two among
//! the other stages of an update, such as [`skins`].

mod job;
mod plan;
mod partial;
mod schedule;
mod parents;
mod matrices;
mod bounds;
mod large_world;
mod skins;
mod skin_bounds;
mod times;
mod current;
mod current_pose;
mod validate;

use pleach_simd::{Bounds, Kernels, prefetch};

pub(crate) use self::current::{
    is_matrix_stale, previous_world_matrix, subtree_box, wide_parent_matrix, world_matrix,
};
use self::job::PageJob;
pub(crate) use self::large_world::{AnchorResolver, position_under, wide_local_matrix};
use self::schedule::{TaskScratch, Tasks};
use self::skin_bounds::PosedMesh;
pub(crate) use self::times::StageClock;
pub use self::times::StageTimes;
pub(crate) use self::validate::validate;
use crate::base::lookahead;
use crate::base::memory::{heap_bytes, release_excess};
use crate::base::threads::{Partition, TaskState, Threads};
use crate::storage::{Flag, Location, PageId, PageRange, PageRows, StaleRows, Storage};

/// An update that recomputes at least this many times `task_rows` matrices *streams* its output: it
/// writes with stores that bypass the cache. With the default tuning, such an update writes about
/// 19 MB or more, which a shared cache will not keep until the rows are next read.
const STREAM_THRESHOLD_TASKS: usize = 32;

/// What an update did, to watch its cost without a clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UpdateStats {
    /// How many world matrices it recomputed: those of the nodes that were spawned, written or
    /// reparented, and of their descendants.
    pub nodes_changed: usize,
    /// How many world boxes it recomputed: those of the nodes counted in `nodes_changed`, and of
    /// the nodes whose geometry or its bounds changed.
    pub boxes_changed: usize,
    /// How many skins it recomputed the palette and the box of.
    pub skins_changed: usize,
    /// How many tasks it cut the work into for the thread pool, or zero if there was no work. This
    /// depends on the pool's size, and may differ between releases.
    pub tasks: usize,
}

/// What an update brings up to date.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scope {
    Scene,
    /// One node, with its ancestors and its descendants.
    Subtree(Location),
}

/// What an update needs besides the storage.
#[derive(Clone, Copy)]
pub(crate) struct UpdateParams<'a> {
    /// The local box of each geometry, indexed by the geometry's slot.
    pub(crate) local_boxes: &'a [Bounds],
    pub(crate) kernels: Kernels,
    pub(crate) threads: &'a Threads,
    /// Whether to find out which of the new matrices mirror, which only the feed needs.
    pub(crate) finds_mirrored: bool,
}

/// What every task reads.
#[derive(Clone, Copy)]
struct TaskInputs<'a> {
    storage: &'a Storage,
    local_boxes: &'a [Bounds],
    kernels: Kernels,
    /// False in a scene that does not track bounds.
    writes_boxes: bool,
    /// Whether whole pages are written with stores that bypass the cache: see
    /// [`STREAM_THRESHOLD_TASKS`].
    streams: bool,
    finds_mirrored: bool,
    is_partial: bool,
}

/// Plans and runs updates. It holds only scratch space, which is kept from one update to the next
/// so that a steady frame allocates nothing.
#[derive(Debug, Default)]
pub(crate) struct Updater {
    /// The pages that are marked in the directory, in depth-first order.
    marked: Vec<PageId>,
    /// The stale ancestors of a partial update's root.
    ancestors: Vec<PageRows>,
    /// The jobs of the last plan, in depth-first order.
    jobs: Vec<PageJob>,
    /// The meshes that have just been posed. It is empty during the first round.
    posed: Vec<PosedMesh>,
    /// Each task's first job and scratch space.
    states: Vec<TaskState<TaskScratch>>,
}

/// An update that has been planned. Planning clears the dirty marks, so it has to be run.
#[must_use]
pub(crate) struct Plan<'a> {
    updater: &'a mut Updater,
    /// The pages of the subtree, if the update is partial.
    subtree: Option<PageRange>,
    stats: UpdateStats,
}

impl Plan<'_> {
    /// The rows that the update recomputes, in depth-first order.
    #[inline]
    pub(crate) fn stale_rows(&self) -> impl Iterator<Item = StaleRows> + Clone {
        self.updater.jobs.iter().map(|job| StaleRows {
            page: job.page,
            matrices: job.matrices,
            boxes: job.boxes,
            mirrored: job.mirrored,
            is_rearranged: job.is_rearranged,
        })
    }

    /// Makes the update keep the matrices that it overwrites, as the previous ones.
    pub(crate) fn keep_previous_matrices(&mut self, storage: &mut Storage) {
        for job in self
            .updater
            .jobs
            .iter_mut()
            .filter(|job| !job.matrices.is_empty())
        {
            let (page, rows) = (job.page, job.matrices);
            job.unsaved = storage.begin_motion(PageRows { page, rows });
        }
    }

    /// Recomputes the stale rows, and the boxes above them in the directory. Call it once.
    #[inline]
    pub(crate) fn run(&mut self, storage: &mut Storage, params: UpdateParams<'_>) -> UpdateStats {
        let (updater, mut stats) = (&mut *self.updater, self.stats);
        stats.tasks = updater.run_jobs(storage, params, &stats, self.subtree.is_some());
        params.kernels.with_instructions(
            #[inline(always)]
            || updater.commit_jobs(storage),
        );
        match self.subtree {
            None => storage.directory.refit(params.kernels),
            Some(pages) => updater.refit_subtree(storage, pages, params.kernels),
        }
        updater.fit_to(storage);
        stats
    }
}

impl Updater {
    /// Finds the stale rows in `scope`, and makes a job of each page that has any.
    pub(crate) fn plan(
        &mut self,
        storage: &mut Storage,
        scope: Scope,
        kernels: Kernels,
    ) -> Plan<'_> {
        self.jobs.clear();
        self.posed.clear();
        let (stats, subtree) = match scope {
            Scope::Scene => {
                let stats = kernels.with_instructions(
                    #[inline(always)]
                    || {
                        storage.mark_dirty_pages();
                        storage.directory.marked_pages(&mut self.marked);
                        plan::plan(storage, &self.marked, &mut self.jobs)
                    },
                );
                (stats, None)
            }
            Scope::Subtree(root) => {
                let span = storage.subtree(root);
                (self.plan_subtree(storage, span), Some(PageRange::of(span)))
            }
        };
        self.marked.clear();
        Plan {
            updater: self,
            subtree,
            stats,
        }
    }

    /// Runs the jobs, on several threads if there is enough work. Returns the number of tasks.
    #[inline(always)]
    fn run_jobs(
        &mut self,
        storage: &mut Storage,
        params: UpdateParams<'_>,
        planned: &UpdateStats,
        is_partial: bool,
    ) -> usize {
        let UpdateParams {
            local_boxes,
            kernels,
            threads,
            finds_mirrored,
        } = params;
        let rows = planned.boxes_changed;
        let task_count = schedule::divide(storage, &self.jobs, rows, threads, &mut self.states);

        // Take the world columns out of the storage, so that tasks can write them while they share
        // the rest of the storage.
        let mut worlds = std::mem::take(&mut storage.pages.worlds);
        let inputs = TaskInputs {
            storage,
            local_boxes,
            kernels,
            writes_boxes: storage.keeps_boxes(),
            streams: kernels.can_stream()
                && planned.nodes_changed / STREAM_THRESHOLD_TASKS >= threads.task_rows,
            finds_mirrored,
            is_partial,
        };
        let tasks = Tasks {
            access: worlds.access(self.jobs.len()),
            jobs: Partition {
                items: &mut self.jobs,
                states: &mut self.states[..task_count],
            },
        };
        threads.run(tasks, &|task| match &self.posed[..] {
            [] => kernels.with_instructions(
                #[inline(always)]
                || task.run(inputs),
            ),
            posed => kernels.with_instructions(
                #[inline(always)]
                || task.store_skin_bounds(inputs, posed),
            ),
        });

        storage.pages.worlds = worlds;
        task_count
    }

    /// Copies the jobs' results to their pages' headers and to the directory.
    #[inline(always)]
    fn commit_jobs(&mut self, storage: &mut Storage) {
        for (index, job) in self.jobs.iter().enumerate() {
            // The jobs and the headers were last used by other cores, so reading them would miss
            // this core's cache.
            if let Some(far) = self.jobs.get(index + lookahead::COMMIT_JOBS) {
                let near = self.jobs[index + lookahead::COMMIT_PAGES].page;
                prefetch(far);
                prefetch(&storage[near]);
                storage.directory.prefetch_bounds(near);
            }
            storage.pages.worlds.assign(job.page, None);
            let header = &mut storage.pages[job.page];
            (header.links_valid, header.has_box, header.segment_starts) =
                (job.links_valid, job.has_box, job.segment_starts);
            let has_never_culled = header.flags.contains(Flag::NeverCull);
            storage
                .directory
                .set_page(job.page, &job.bounds, has_never_culled);
        }
    }

    /// Clears the tasks' ancestor caches, and frees scratch space that only a larger scene needed.
    pub(crate) fn fit_to(&mut self, storage: &Storage) {
        release_excess(&mut self.marked, storage.pages.in_use());
        self.posed.truncate(storage.len());
        release_excess(&mut self.posed, storage.len());
        release_excess(&mut self.ancestors, storage.pages.in_use());
        self.jobs.truncate(storage.pages.in_use());
        release_excess(&mut self.jobs, storage.pages.in_use());
        for state in &mut self.states {
            state.scratch.ancestor_cache.fit_to(storage);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let scratch = self.states.iter().map(|state| state.scratch.heap_bytes());
        heap_bytes(&self.marked)
            + heap_bytes(&self.ancestors)
            + heap_bytes(&self.jobs)
            + heap_bytes(&self.posed)
            + heap_bytes(&self.states)
            + scratch.sum::<usize>()
    }
}
