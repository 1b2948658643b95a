//! Runs tasks on the calling thread and on helper threads from rayon's pool.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::Scope;

use super::Work;

/// How often a caller from outside the pool yields while it waits for its helpers to finish, before
/// it lets rayon put it to sleep.
const MAX_YIELDS: usize = 1000;

/// What the caller and its helpers share. Each of them takes tasks until none is left.
struct Workers<'a, W> {
    /// The tasks that no thread has taken yet.
    rest: Mutex<Option<W>>,
    run_task: &'a (dyn Fn(W) + Sync),
    /// How many helpers have been spawned and have not finished.
    helpers: AtomicUsize,
}

/// Runs all tasks of `work`. The calling thread takes tasks too: handing everything to the pool
/// would cost three thread wake-ups in a row, which take as long as a small update does.
pub(super) fn run_on_pool<W: Work>(work: W, run_task: &(dyn Fn(W) + Sync)) {
    let threads = work.tasks().min(rayon::current_num_threads());
    let workers = Workers {
        rest: Mutex::new(Some(work)),
        run_task,
        helpers: AtomicUsize::new(0),
    };
    rayon::in_place_scope(|scope| {
        workers.work(scope, threads);
        if rayon::current_thread_index().is_none() {
            let is_waiting = |_: &usize| workers.helpers.load(Ordering::Relaxed) > 0;
            let turns = (0..MAX_YIELDS).take_while(is_waiting);
            turns.for_each(|_| std::thread::yield_now());
        }
    });
}

impl<W: Work> Workers<'_, W> {
    /// Runs tasks until none is left, and first spawns helpers until `threads` threads, this one
    /// included, are at work.
    ///
    /// Each new helper is made responsible for half of the remaining count, and spawns helpers in
    /// the same way, so the wake-ups fan out as a tree. A helper that finds no task spawns none.
    fn work<'s>(&'s self, scope: &Scope<'s>, mut threads: usize) {
        while let Some(task) = self.take() {
            while threads > 1 {
                let delegated = threads / 2;
                threads -= delegated;
                self.helpers.fetch_add(1, Ordering::Relaxed);
                scope.spawn(move |scope| {
                    self.work(scope, delegated);
                    self.helpers.fetch_sub(1, Ordering::Relaxed);
                });
            }
            (self.run_task)(task);
        }
    }

    /// Takes the next task, if any is left.
    fn take(&self) -> Option<W> {
        let mut rest = self.rest.lock().unwrap_or_else(PoisonError::into_inner);
        let work = rest.take()?;
        if work.tasks() == 1 {
            return Some(work);
        }
        let [first, later] = work.split_first();
        *rest = Some(later);
        Some(first)
    }
}
