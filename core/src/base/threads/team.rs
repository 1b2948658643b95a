//! Lends a caller's work to helpers that may start at any time, or never.
//!
//! A scoped spawn waits for every helper that it has spawned, even one that is still queued behind
//! unrelated jobs. That stalls the caller for as long as the pool is busy, and deadlocks if those
//! jobs wait for the caller. Here the caller waits only for the helpers that have *joined*:
//!
//! ```text
//! caller:  open(work)   work()   close()   wait until every helper that joined has left
//! helper:  if some work is open:  join   work()   leave      otherwise: return at once
//! ```
//!
//! `work` takes tasks from a shared queue until none is left, so the caller finishes alone if no
//! helper comes. A helper holds only the [`Team`], which outlives the call. The borrowed work is
//! reachable only between `open` and `close`, which is what makes the one `unsafe` block sound.
//!
//! A team serves one call after another. A helper that is still queued from an earlier call counts
//! toward the next one, so a pool that stays busy does not collect more and more of them.
//!
//! This file takes its locks from `super::sync` and uses nothing else of the crate, so that the
//! tests can model-check it as it is, with loom.

#![allow(unsafe_code)]

use std::any::Any;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, PoisonError};

use super::sync::{Condvar, MAX_YIELDS, Mutex, MutexGuard, yield_now};

/// A caller's work, with its lifetime erased.
#[derive(Clone, Copy)]
struct OpenWork(*const (dyn Fn() + Sync));

// SAFETY: it points to a closure that is `Sync`, and is only ever called through a shared reference.
unsafe impl Send for OpenWork {}

#[derive(Default)]
struct State {
    /// `None` between calls, and once the caller has run out of tasks.
    open: Option<OpenWork>,
    /// How many more helpers may join the open work.
    vacancies: usize,
    /// How many tickets have been handed out, and neither used nor dropped.
    queued: usize,
    /// How many helpers have joined and not left.
    working: usize,
    /// The panic of a helper's task, for the caller to resume.
    panic: Option<Box<dyn Any + Send>>,
}

/// Where one caller at a time meets its helpers.
#[derive(Default)]
pub(super) struct Team {
    state: Mutex<State>,
    all_left: Condvar,
}

impl Team {
    /// Runs `work` on this thread, and lets up to `helpers` tickets run it too meanwhile. It
    /// returns once all who started `work` have finished it, and then resumes any panic of theirs.
    pub(super) fn run(&self, helpers: usize, work: &(dyn Fn() + Sync)) {
        // SAFETY: this changes only the lifetime in the pointer's type. `Ticket::help` says why the
        // pointer is never used after `work` has gone.
        let erased = unsafe {
            mem::transmute::<&(dyn Fn() + Sync), *const (dyn Fn() + Sync + 'static)>(work)
        };
        {
            let mut state = self.lock();
            (state.open, state.vacancies) = (Some(OpenWork(erased)), helpers);
        }
        let own = panic::catch_unwind(AssertUnwindSafe(work));
        let theirs = self.close_and_wait();
        if let Some(payload) = own.err().or(theirs) {
            panic::resume_unwind(payload);
        }
    }

    /// Returns the panic of a helper, if there was one.
    fn close_and_wait(&self) -> Option<Box<dyn Any + Send>> {
        let mut state = self.lock();
        (state.open, state.vacancies) = (None, 0);
        // Each helper is within one task of its end. Going to sleep and being woken would often
        // take longer than that.
        let mut yields = 0;
        while state.working > 0 {
            state = if yields < MAX_YIELDS {
                drop(state);
                yield_now();
                yields += 1;
                self.lock()
            } else {
                self.all_left
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner)
            };
        }
        state.panic.take()
    }

    /// A ticket for one more helper, unless those that are queued will fill every vacancy.
    pub(super) fn recruit(self: &Arc<Self>) -> Option<Ticket> {
        self.ticket(0)
    }

    /// As [`Team::recruit`], taking one of those that are queued to be stuck.
    pub(super) fn recruit_spare(self: &Arc<Self>) -> Option<Ticket> {
        self.ticket(1)
    }

    fn ticket(self: &Arc<Self>, stuck: usize) -> Option<Ticket> {
        let mut state = self.lock();
        (state.queued.saturating_sub(stuck) < state.vacancies).then(|| {
            state.queued += 1;
            Ticket(Some(Arc::clone(self)))
        })
    }

    /// Nothing that can panic runs under this lock, so it is never poisoned.
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The right to help a team once. It is `None` only while it is being used.
pub(super) struct Ticket(Option<Arc<Team>>);

impl Ticket {
    /// Runs the team's open work, if there is any. A panic in it goes to the caller.
    pub(super) fn help(mut self) {
        let Some(team) = self.0.take() else { return };
        let mut state = team.lock();
        state.queued -= 1;
        let Some(work) = state.open.filter(|_| state.vacancies > 0) else {
            return;
        };
        state.vacancies -= 1;
        state.working += 1;
        drop(state);

        // SAFETY: the work was open when this thread raised `working`, under one hold of the lock.
        // `Team::run` borrows the work, and neither returns nor unwinds until it has closed the work
        // and then seen `working` at zero. This thread lowers `working` only after the call.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| unsafe { (*work.0)() }));

        let mut state = team.lock();
        state.working -= 1;
        let surplus = outcome
            .err()
            .and_then(|payload| state.panic.replace(payload));
        let is_awaited = state.working == 0 && state.open.is_none();
        drop(state);
        if is_awaited {
            team.all_left.notify_all();
        }
        // A payload's `Drop` is the caller's code, so it must not run under the lock.
        drop(surplus);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if let Some(team) = &self.0 {
            team.lock().queued -= 1;
        }
    }
}
