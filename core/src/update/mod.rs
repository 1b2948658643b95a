//! Derives world state from what handles have written.
//!
//! An update [plans](plan) one job for each page with stale rows, cuts the jobs into
//! [tasks](task), runs those, and carries the pages' new boxes up the directory.

mod anchors;
mod current;
mod job;
mod outline;
mod parents;
mod part;
mod plan;
mod prefetch;
mod stages;
mod summarise;
mod task;
mod validate;

use pleach_simd::{Bounds, Kernels, RowMask, prefetch};

pub(crate) use self::anchors::{Anchors, local_matrix as wide_local_matrix, position_under};
pub(crate) use self::current::{subtree_box, wide_parent_matrix, world_matrix};
use self::job::{Job, Path};
use self::task::{Scratch, Tasks};
pub(crate) use self::validate::validate;
use crate::memory::{heap_bytes, release_excess};
use crate::storage::{Flag, Page, PageId, PageRows, Storage};
use crate::threads::{self, Share, Shared};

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
pub(crate) struct Setting<'a> {
    pub(crate) local_boxes: &'a [Bounds],
    pub(crate) kernels: Kernels,
    pub(crate) task_rows: usize,
}

/// What every task reads.
#[derive(Clone, Copy)]
struct Inputs<'a> {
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
    jobs: Vec<Job>,
    shares: Vec<Share<Scratch>>,
}

impl Updater {
    pub(crate) fn run(
        &mut self,
        storage: &mut Storage,
        setting: Setting<'_>,
        witness: Option<Witness<'_>>,
    ) -> UpdateStats {
        let kernels = setting.kernels;
        let mut stats = kernels.with_instructions(
            #[inline(always)]
            || {
                storage.mark_dirty_pages();
                storage.directory.marked_pages(&mut self.marked);
                plan::plan(storage, &self.marked, &mut self.jobs)
            },
        );
        self.run_jobs(storage, setting, witness, &mut stats);
        storage.directory.refit(kernels);
        self.fit_to(storage);
        stats
    }

    /// Does the planned jobs, and tells the directory their pages' boxes.
    #[inline(always)]
    fn run_jobs(
        &mut self,
        storage: &mut Storage,
        setting: Setting<'_>,
        witness: Option<Witness<'_>>,
        stats: &mut UpdateStats,
    ) {
        let Setting {
            local_boxes,
            kernels,
            task_rows,
        } = setting;
        if let Some(witness) = witness {
            let is_all = stats.nodes_changed == storage.len();
            for &Job {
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
                let is_pinned = storage[job.page].flags.contains(Flag::NeverCull);
                storage.directory.set_pinned(job.page, is_pinned);
            }
        }
        self.marked.clear();
        stats.tasks = task::divide(
            storage,
            &self.jobs,
            stats.boxes_changed,
            task_rows,
            &mut self.shares,
        );

        // Out of the storage, so that tasks can write them while they read the rest.
        let mut worlds = std::mem::take(&mut storage.pages.worlds);
        let inputs = Inputs {
            storage,
            local_boxes,
            kernels,
            streams: kernels.can_stream() && stats.nodes_changed / STREAM_TASKS >= task_rows,
        };
        let tasks = Tasks {
            claim: worlds.claim(self.jobs.len()),
            jobs: Shared {
                items: &mut self.jobs,
                shares: &mut self.shares[..stats.tasks],
            },
        };
        threads::run(tasks, &|task| {
            kernels.with_instructions(
                #[inline(always)]
                || task.run(inputs),
            );
        });

        storage.pages.worlds = worlds;
        self.take_in_jobs(storage);
    }

    /// Hands what the jobs have found to their pages' headers and to the directory.
    #[inline]
    fn take_in_jobs(&mut self, storage: &mut Storage) {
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
            (header.linked, header.boxed, header.cuts) = (job.linked, job.boxed, job.cuts);
            storage.directory.set_bounds(job.page, job.bounds);
        }
        self.jobs.clear();
    }

    /// Frees scratch that a larger scene needed.
    pub(crate) fn fit_to(&mut self, storage: &Storage) {
        release_excess(&mut self.marked, storage.pages.in_use());
        release_excess(&mut self.ancestors, storage.pages.in_use());
        release_excess(&mut self.jobs, storage.pages.in_use());
        for share in &mut self.shares {
            share.scratch.spine.fit_to(storage);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let scratch = self.shares.iter().map(|share| share.scratch.heap_bytes());
        heap_bytes(&self.marked)
            + heap_bytes(&self.ancestors)
            + heap_bytes(&self.jobs)
            + heap_bytes(&self.shares)
            + scratch.sum::<usize>()
    }
}
