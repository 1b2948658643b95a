//! Shares tasks out between the caller and the pool.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::Scope;

use super::Work;

/// How often a caller from outside the pool yields to its helpers before it goes to sleep.
const MAX_YIELDS: usize = 1000;

/// The caller and its helpers from the pool, who take tasks in turn.
struct Workers<'a, W> {
    rest: Mutex<Option<W>>,
    task: &'a (dyn Fn(W) + Sync),
    helpers: AtomicUsize,
}

/// The caller works too. Handing all to the pool would cost three wake-ups in a row, which take
/// as long as a small update does.
pub(super) fn share_out<W: Work>(work: W, task: &(dyn Fn(W) + Sync)) {
    let threads = work.tasks().min(rayon::current_num_threads());
    let workers = Workers {
        rest: Mutex::new(Some(work)),
        task,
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
    /// Works as one of so many hands. Each that it calls in calls in half of the others.
    fn work<'s>(&'s self, scope: &Scope<'s>, mut threads: usize) {
        while let Some(task) = self.take() {
            while threads > 1 {
                let theirs = threads / 2;
                threads -= theirs;
                self.helpers.fetch_add(1, Ordering::Relaxed);
                scope.spawn(move |scope| {
                    self.work(scope, theirs);
                    self.helpers.fetch_sub(1, Ordering::Relaxed);
                });
            }
            (self.task)(task);
        }
    }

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
