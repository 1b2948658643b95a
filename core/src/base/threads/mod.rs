//! Shares work between the calling thread and helpers.
//!
//! The caller takes tasks too. Handing everything to a pool would cost three thread wake-ups in a
//! row, which take as long as a small update does. It never waits for a job that is not its own, and
//! never runs one: see [`team`].

mod work;
mod team;
mod job_system;

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, PoisonError};

pub use self::job_system::{Helper, JobSystem};
use self::job_system::{IdleTeams, RayonPool};
pub(crate) use self::work::{Chunks, Partition, TaskState, Work, first_states};

/// What [`team`] is built on. The model check gives it loom's versions instead.
mod sync {
    pub(super) use std::sync::{Condvar, Mutex, MutexGuard};
    pub(super) use std::thread::yield_now;

    /// How often a caller yields while its helpers finish their tasks, before it goes to sleep.
    pub(super) const MAX_YIELDS: usize = 1000;
}

/// With several tasks for each thread, the others can take over from one that is slow to wake.
const TASKS_PER_THREAD: usize = 16;
/// How many helpers each thread asks for as it starts work. The wake-ups then fan out as a tree, and
/// stop as soon as the tasks run out.
const RECRUITS_PER_THREAD: usize = 2;
/// Waking a helper can take as long as a task or two, and a needless spare may land on the caller's core.
const TASKS_BEFORE_SPARE: usize = 3;

/// The bytes in a page of memory on most systems, and the cost of mapping one, in rows of an update.
const MEMORY_PAGE: usize = 4096;
const MEMORY_PAGE_COST: usize = 128;

/// What a thread asks for.
#[derive(Clone, Copy)]
enum Recruit {
    /// As many helpers as are missing.
    Helpers,
    /// One more, if a helper that was asked for some tasks ago has not come. Just after other parallel work, rayon
    /// leaves a new job to a worker that is still awake, and wakes none. That worker often waits on the caller's
    /// own core, for milliseconds. A second job does wake another.
    Spare,
}

type Recruiter<'a> = &'a dyn Fn(Recruit);

/// How a scene shares its work.
pub(crate) struct Threads {
    /// The least work that is worth a task of its own, in rows of an update.
    pub(crate) task_rows: usize,
    /// `None` for rayon's pool.
    lent: Option<LentSystem>,
}

struct LentSystem {
    system: Arc<dyn JobSystem>,
    idle_teams: Arc<IdleTeams>,
}

impl Threads {
    pub(crate) const fn new(task_rows: usize) -> Self {
        Self {
            task_rows,
            lent: None,
        }
    }

    pub(crate) fn set_job_system(&mut self, system: Option<Arc<dyn JobSystem>>) {
        self.lent = system.map(|system| LentSystem {
            system,
            idle_teams: Arc::default(),
        });
    }

    /// How many tasks to cut work into that takes as long as updating `rows` rows.
    #[inline]
    pub(crate) fn task_count(&self, rows: usize) -> usize {
        let most = rows / self.task_rows;
        // Asking for the thread count starts the global pool, which a small scene never needs.
        match if most > 1 { self.thread_count() } else { 1 } {
            0 | 1 => 1,
            threads => most.min(threads.saturating_mul(TASKS_PER_THREAD)),
        }
    }

    /// Calls `run_task` on each task of `work`, in parallel if there are several, and waits for all.
    #[inline]
    pub(crate) fn run<W: Work>(&self, work: W, run_task: &(impl Fn(W) + Sync)) {
        match work.tasks() {
            0 => {}
            1 => run_task(work),
            tasks => {
                let queue = TaskQueue(Mutex::new(Some(work)));
                self.run_with_helpers(tasks, &|recruit| {
                    for (done, task) in std::iter::from_fn(|| queue.take()).enumerate() {
                        match done {
                            0 => recruit(Recruit::Helpers),
                            TASKS_BEFORE_SPARE => recruit(Recruit::Spare),
                            _ => {}
                        }
                        run_task(task);
                    }
                });
            }
        }
    }

    /// Calls two functions, in parallel if they take as long as updating `rows` rows and that is worth two tasks.
    pub(crate) fn join(
        &self,
        rows: usize,
        mut first: impl FnMut() + Send,
        mut second: impl FnMut() + Send,
    ) {
        let mut both: [&mut (dyn FnMut() + Send); 2] = [&mut first, &mut second];
        self.run(Chunks::new(&mut both, self.task_count(rows)), &|task| {
            task.items.iter_mut().for_each(|call| call());
        });
    }

    /// As [`Vec::resize_with`]. Most of the time that a large new vector takes is the system's, which maps each page
    /// of memory when that is first written. So several threads do those writes.
    pub(crate) fn resize<T: Send>(
        &self,
        items: &mut Vec<T>,
        len: usize,
        new: impl Fn() -> T + Sync,
    ) {
        if len > items.capacity() {
            let added = len - items.len();
            items.reserve(added);
            let spare = &mut items.spare_capacity_mut()[..added];
            let tasks = self.task_count(size_of_val(spare) / MEMORY_PAGE * MEMORY_PAGE_COST);
            self.run(Chunks::new(spare, tasks), &|task| {
                let step = (MEMORY_PAGE / size_of::<T>()).max(1);
                (task.items.iter_mut().step_by(step)).for_each(|item| _ = item.write(new()));
            });
        }
        items.resize_with(len, new);
    }

    /// Calls `run_tasks` on this thread and on each helper that comes in time. It is given a call
    /// that asks for more helpers, to make if it finds tasks.
    fn run_with_helpers(&self, tasks: usize, run_tasks: &(dyn Fn(Recruiter<'_>) + Sync)) {
        let idle_teams = match &self.lent {
            Some(lent) => Arc::clone(&lent.idle_teams),
            None => RayonPool::idle_teams(),
        };
        let team = idle_teams.take();
        let recruit = |call| {
            let tickets = (0..RECRUITS_PER_THREAD).map_while(|_| match call {
                Recruit::Helpers => team.recruit(),
                Recruit::Spare => self.lent.is_none().then(|| team.recruit_spare())?,
            });
            for ticket in tickets {
                // Unwinding from here would leave an update half done, and it needs no helper.
                _ = panic::catch_unwind(AssertUnwindSafe(|| self.system().spawn(Helper(ticket))));
            }
        };
        let helpers = tasks.min(self.thread_count()).saturating_sub(1);
        team.run(helpers, &|| run_tasks(&recruit));
        idle_teams.put_back(team);
    }

    /// The job system is the caller's code, and is asked in the middle of an update. If it panics,
    /// the update goes on alone.
    fn thread_count(&self) -> usize {
        panic::catch_unwind(AssertUnwindSafe(|| self.system().thread_count())).unwrap_or(1)
    }

    fn system(&self) -> &dyn JobSystem {
        self.lent.as_ref().map_or(&RayonPool, |lent| &*lent.system)
    }
}

/// The tasks that no thread has taken yet.
struct TaskQueue<W>(Mutex<Option<W>>);

impl<W: Work> TaskQueue<W> {
    fn take(&self) -> Option<W> {
        let mut rest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let work = rest.take()?;
        if work.tasks() == 1 {
            return Some(work);
        }
        let [first, later] = work.split_first();
        *rest = Some(later);
        Some(first)
    }
}
