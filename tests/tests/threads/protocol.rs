//! Model-checks the library's own `team.rs` with loom, in every order in which threads can run.
//!
//! The work writes to loom's cells, which fail a test if two accesses to one are not ordered. The
//! caller writes them all again after its call, as freeing them would. So a helper that could still
//! touch the work by then is caught, and so is one whose results the caller might not see.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicUsize, Ordering};
use loom::thread::{self, JoinHandle};

use self::team::Team;

#[path = "../../../core/src/base/threads/team.rs"]
mod team;

mod sync {
    pub(super) use loom::sync::{Condvar, Mutex, MutexGuard};
    pub(super) use loom::thread::yield_now;

    /// Enough to reach both the yield and the sleep.
    pub(super) const MAX_YIELDS: usize = 1;
}

const TASKS: usize = 2;

/// Tasks that each mark their own cell.
#[derive(Default)]
struct Tasks {
    next: AtomicUsize,
    cells: [Cell; TASKS],
}

#[derive(Default)]
struct Cell {
    /// Only its accesses matter, which loom tracks.
    tracked: UnsafeCell<()>,
    /// Loom does not see this one, so it orders nothing.
    runs: std::sync::atomic::AtomicUsize,
}

// SAFETY: the cell holds no data, and nothing dereferences the pointers that it hands out.
#[allow(unsafe_code)]
unsafe impl Sync for Cell {}

impl Tasks {
    /// Runs tasks until none is left. Those for which `panics` holds panic once they have run.
    fn work(&self, panics: impl Fn(usize) -> bool) {
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(cell) = self.cells.get(index) else {
                return;
            };
            cell.tracked.with_mut(|_| ());
            cell.runs.fetch_add(1, Ordering::Relaxed);
            if panics(index) {
                resume_unwind(Box::new(index));
            }
        }
    }

    /// How often each task has run. No other thread may touch the tasks any longer.
    fn finish(mut self) -> [usize; TASKS] {
        self.next.with_mut(|_| ());
        self.cells.map(|cell| {
            cell.tracked.with_mut(|_| ());
            cell.runs.into_inner()
        })
    }
}

/// Runs `work` with so many helpers, on threads that are left running for the test to join.
fn call(team: &Arc<Team>, helpers: usize, threads: &Threads, work: impl Fn() + Sync) {
    team.run(helpers, &|| {
        while let Some(ticket) = team.recruit() {
            let thread = thread::spawn(|| ticket.help());
            threads.0.lock().unwrap().push(thread);
        }
        work();
    });
}

#[derive(Default)]
struct Threads(std::sync::Mutex<Vec<JoinHandle<()>>>);

impl Threads {
    /// Returns how many there were.
    fn join(self) -> usize {
        let threads = self.0.into_inner().unwrap().into_iter();
        threads.map(|thread| thread.join().unwrap()).count()
    }
}

/// `preemptions` bounds the search, which with three threads would take too long otherwise.
fn check(preemptions: Option<usize>, test: impl Fn(&Arc<Team>, Threads) + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = preemptions;
    model.check(move || test(&Arc::default(), Threads::default()));
}

#[test]
fn each_task_runs_once_and_no_helper_touches_the_work_after_the_call() {
    for (helpers, preemptions) in [(1, None), (2, Some(3))] {
        check(preemptions, move |team, threads| {
            let tasks = Tasks::default();
            call(team, helpers, &threads, || tasks.work(|_| false));
            assert_eq!(tasks.finish(), [1; TASKS]);
            assert!((1..=helpers).contains(&threads.join()));
        });
    }
}

#[test]
fn a_helper_that_is_late_for_one_call_may_join_the_next() {
    check(Some(3), |team, threads| {
        for _ in 0..2 {
            let tasks = Tasks::default();
            call(team, 1, &threads, || tasks.work(|_| false));
            assert_eq!(tasks.finish(), [1; TASKS]);
        }
        assert!((1..=2).contains(&threads.join()));
    });
}

#[test]
fn a_panic_in_any_task_reaches_the_caller_after_its_helpers_have_left_and_only_once() {
    for panicking in [[true, false], [false, true], [true, true]] {
        check(Some(3), move |team, threads| {
            let tasks = Tasks::default();
            let failing = || call(team, 1, &threads, || tasks.work(|index| panicking[index]));
            let payload = catch_unwind(AssertUnwindSafe(failing)).unwrap_err();
            let (index, runs) = (*payload.downcast::<usize>().unwrap(), tasks.finish());
            assert!(panicking[index] && runs[index] == 1 && runs.iter().all(|&runs| runs <= 1));

            let tasks = Tasks::default();
            call(team, 1, &threads, || tasks.work(|_| false));
            assert_eq!(tasks.finish(), [1; TASKS]);
            threads.join();
        });
    }
}

#[test]
fn a_ticket_that_is_dropped_on_another_thread_is_handed_out_again() {
    check(None, |team, threads| {
        team.run(1, &|| {
            let ticket = team.recruit().unwrap();
            let thread = thread::spawn(|| drop(ticket));
            threads.0.lock().unwrap().push(thread);
        });
        threads.join();
        team.run(1, &|| assert!(team.recruit().is_some()));
    });
}

#[test]
fn one_spare_ticket_stands_in_for_a_helper_that_is_stuck() {
    check(None, |team, _| {
        let calls = std::sync::atomic::AtomicUsize::new(0);
        team.run(1, &|| {
            // The spare helper runs this too.
            if calls.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 0 {
                return;
            }
            let (stuck, spare) = (team.recruit(), team.recruit_spare());
            assert!(stuck.is_some() && team.recruit().is_none() && team.recruit_spare().is_none());
            spare.unwrap().help();
            assert!(team.recruit_spare().is_none(), "the one vacancy is filled");
        });
        assert_eq!(calls.into_inner(), 2);
    });
}
