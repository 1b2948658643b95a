//! Cuts jobs into tasks, and runs each task's jobs in order while it prefetches for later ones.

use pleach_simd::{IDENTITY, ROWS};

use super::parents::Spine;
use super::stages::{Stages, Stream};
use super::{Inputs, Job};
use crate::storage::{Loan, Storage};
use crate::threads::{self, Share, Shared, Work};

/// What visiting a page costs apart from its rows, in rows. It is mostly cache misses.
const JOB_COST: usize = 24;
/// What computing an ancestor again costs, in rows.
const SPINE_COST: usize = 4;
/// How many jobs ahead each link of a chain of misses is prefetched: a sparse page's rows or a
/// dense page's columns, then the slots of their parents, then those parents' matrices.
const SPARSE_AHEAD: usize = 5;
const DENSE_AHEAD: usize = 4;
const SLOTS_AHEAD: usize = 2;
const PARENTS_AHEAD: usize = 1;

/// Cuts `jobs`, which hold `rows` stale rows, into the first of `shares`, and returns how many.
pub(super) fn divide(
    storage: &Storage,
    jobs: &[Job],
    rows: usize,
    task_rows: usize,
    shares: &mut Vec<Share<Spine>>,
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
        }
        shares[count].start = start;
        count += 1;
    }
    count
}

/// Consecutive jobs, with the right to write their pages.
pub(super) struct Tasks<'a> {
    pub(super) jobs: Shared<'a, Job, Spine>,
    pub(super) loan: Loan<'a>,
}

impl Work for Tasks<'_> {
    fn tasks(&self) -> usize {
        self.jobs.tasks()
    }

    fn halves(self) -> [Self; 2] {
        let [front, back] = self.jobs.halves();
        let [early, late] = self.loan.split_at(front.items.len());
        [(front, early), (back, late)].map(|(jobs, loan)| Self { jobs, loan })
    }
}

impl Tasks<'_> {
    /// Runs a single task.
    pub(super) fn run(self, inputs: Inputs<'_>) {
        let Shared {
            items: jobs,
            shares,
        } = self.jobs;
        let mut stages = Stages {
            inputs,
            loan: self.loan,
            spine: &mut shares[0].scratch,
            locals: &mut [IDENTITY; ROWS],
            outside: &mut [IDENTITY; ROWS],
        };
        stages.spine.clear();
        for job in jobs.iter().take(SPARSE_AHEAD) {
            stages.prefetch(job);
        }
        for index in 0..jobs.len() {
            if let Some(coming) = jobs.get(index + SPARSE_AHEAD) {
                stages.prefetch(coming);
            }
            if let Some(coming) = jobs.get(index + SLOTS_AHEAD) {
                stages.prefetch_slots(coming);
            }
            if let Some(coming) = jobs.get(index + PARENTS_AHEAD) {
                stages.prefetch_parents(coming);
            }
            let coming = jobs.get(index + DENSE_AHEAD);
            let stream = coming.map_or(Stream::NONE, |job| stages.stream(job));
            stages.run(&mut jobs[index], &stream);
        }
    }
}
