//! Cuts jobs into tasks, and runs each task's jobs in order while it prefetches for later ones.

use pleach_simd::{Ahead, Workbench, prefetch};

use super::parents::{Parents, Spine};
use super::prefetch::{
    COLUMNS_AHEAD, HEADERS_AHEAD, PARENTS_AHEAD, ROWS_AHEAD, SLOTS_AHEAD, TRANSLATED,
};
use super::stages::Stages;
use super::{Inputs, Job, Path};
use crate::storage::{Claim, Storage};
use crate::threads::{self, Share, Shared, Work};

/// What visiting a page costs apart from its rows, in rows. It is mostly cache misses.
const JOB_COST: usize = 48;
/// What computing an ancestor again costs, in rows.
const SPINE_COST: usize = 4;

/// What a task keeps from one update to the next.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    pub(super) spine: Spine,
    /// Only the first task's. Setting one up would be a third of a small update, but one for each
    /// task of a large update would be memory and cache misses for nothing.
    bench: Option<Box<Workbench>>,
}

impl Scratch {
    pub(super) fn heap_bytes(&self) -> usize {
        self.spine.heap_bytes() + self.bench.as_deref().map_or(0, size_of_val)
    }
}

/// Cuts `jobs`, which hold `rows` stale rows, into the first of `shares`, and returns how many.
pub(super) fn divide(
    storage: &Storage,
    jobs: &[Job],
    rows: usize,
    task_rows: usize,
    shares: &mut Vec<Share<Scratch>>,
) -> usize {
    let work = rows + jobs.len() * JOB_COST;
    let wanted = threads::task_count(work, task_rows).min(jobs.len());
    let mut count = 0;
    for start in (0..wanted).map(|index| index * jobs.len() / wanted) {
        // Deep in a chain, a task would spend longer on its ancestors than on its own rows.
        let page = storage.page(jobs[start].page);
        if start > 0 && page.depths[page.first_row()] as usize * SPINE_COST > work / wanted {
            continue;
        }
        if count == shares.len() {
            shares.push(Share::default());
            shares[count].scratch.bench = (count == 0).then(Box::default);
        }
        shares[count].start = start;
        count += 1;
    }
    count
}

/// Consecutive jobs, with the right to write their pages.
pub(super) struct Tasks<'a> {
    pub(super) jobs: Shared<'a, Job, Scratch>,
    pub(super) claim: Claim<'a>,
}

impl Work for Tasks<'_> {
    fn tasks(&self) -> usize {
        self.jobs.tasks()
    }

    fn split_first(self) -> [Self; 2] {
        let [front, back] = self.jobs.split_first();
        let [early, late] = self.claim.split_at(front.items.len());
        [(front, early), (back, late)].map(|(jobs, claim)| Self { jobs, claim })
    }
}

impl Tasks<'_> {
    /// Runs a single task.
    #[inline(always)]
    pub(super) fn run(self, inputs: Inputs<'_>) {
        let Shared {
            items: jobs,
            shares,
        } = self.jobs;
        let Scratch { spine, bench } = &mut shares[0].scratch;
        let mut own_bench;
        let bench = match bench {
            Some(kept) => &mut **kept,
            None => {
                own_bench = Workbench::new();
                &mut own_bench
            }
        };
        let mut stages = Stages {
            inputs,
            loan: self.claim.take_up(),
            parents: Parents::new(spine),
            bench,
            explicit_ahead: Ahead::NONE,
        };
        for front in 0..jobs.len() + ROWS_AHEAD {
            // Before the start it wraps around, and is no index either.
            let ahead_by = |distance: usize| (front + distance).wrapping_sub(ROWS_AHEAD);
            if inputs.streams && front % TRANSLATED == 0 {
                stages.translate(jobs.iter().skip(front).take(TRANSLATED));
            }
            if let Some(job) = jobs.get(front + HEADERS_AHEAD) {
                prefetch(&inputs.storage[job.page]);
            }
            if let Some(job) = jobs.get_mut(front) {
                job.prepare(&inputs.storage[job.page], inputs.storage.page_rows());
                stages.prefetch_rows(job);
            }
            if let Some(job) = jobs.get_mut(ahead_by(SLOTS_AHEAD)) {
                stages.prefetch_slots(job);
                stages.assess(job);
            }
            if let Some(job) = jobs.get(ahead_by(PARENTS_AHEAD)) {
                stages.prefetch_parents(job);
            }
            let mut columns = stages.columns_of(jobs.get(ahead_by(COLUMNS_AHEAD)));
            let job = jobs.get_mut(ahead_by(0));
            if job.as_ref().is_none_or(|job| job.path == Path::Sparse) {
                // No kernel will run long enough to fetch them little by little.
                columns.iter_mut().for_each(Ahead::finish);
            }
            if let Some(job) = job {
                stages.run(job, columns);
            }
        }
    }
}
