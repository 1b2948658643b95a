//! Holds back a panic in a caller's code until the edit that ran it is done.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};

type Payload = Box<dyn Any + Send>;

/// The first panic that has been caught, if any. The mutex is never locked: it only makes the
/// payload `Sync`.
#[derive(Default)]
pub(crate) struct CaughtPanic(Option<Mutex<Payload>>);

impl CaughtPanic {
    #[inline]
    pub(crate) fn is_some(&self) -> bool {
        self.0.is_some()
    }

    /// Keeps a panic, unless an earlier one is waiting.
    pub(crate) fn keep(&mut self, payload: Payload) {
        self.0.get_or_insert(Mutex::new(payload));
    }

    /// Drops a value of a caller's type, such as a component, whose `Drop` may panic.
    ///
    /// Drop a collection's values one by one. A second panic while the first unwinds would abort.
    pub(crate) fn discard<T>(&mut self, value: T) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| drop(value))) {
            self.keep(payload);
        }
    }

    /// Lets the panic carry on, if there is one.
    pub(crate) fn resume(&mut self) {
        if let Some(payload) = self.0.take() {
            panic::resume_unwind(payload.into_inner().unwrap_or_else(PoisonError::into_inner));
        }
    }
}
