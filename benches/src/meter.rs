//! Measures time, instructions and heap bytes.

use std::alloc::System;
use std::hint::black_box;
use std::time::{Duration, Instant};

/// Adds a few atomic operations to each call, and keeps the system's `realloc` and zeroed pages.
#[global_allocator]
static HEAP: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

/// Heap bytes in use by the whole process.
pub(crate) fn heap_bytes() -> usize {
    HEAP.allocated()
}

/// The most heap bytes that `work` adds at any time.
pub(crate) fn peak_heap_bytes<T>(work: impl FnOnce() -> T) -> usize {
    // The allocator's record cannot be reset, so untouched ballast brings the heap up to it.
    let ballast: Vec<u8> = Vec::with_capacity(HEAP.max_allocated().saturating_sub(heap_bytes()));
    let before = heap_bytes();
    black_box(work());
    black_box(&ballast);
    HEAP.max_allocated() - before
}

/// Runs the part of a step that counts: [`timed`], or [`untimed`] while setting up.
pub(crate) type Meter = fn(&mut dyn FnMut()) -> Duration;

pub(crate) fn timed(work: &mut dyn FnMut()) -> Duration {
    let start = Instant::now();
    measured(work);
    start.elapsed()
}

/// Like [`timed`], for work with a result.
pub(crate) fn timed_result<T>(mut work: impl FnMut() -> T) -> (Duration, T) {
    let mut result = None;
    let time = timed(&mut || result = Some(work()));
    (time, result.expect("the work has run"))
}

pub(crate) fn untimed(work: &mut dyn FnMut()) -> Duration {
    work();
    Duration::ZERO
}

/// The function that everything timed, and nothing else, runs under. Callgrind counts inside it.
pub const MEASURED_FUNCTION: &str = concat!(module_path!(), "::measured");

#[inline(never)]
fn measured(work: &mut dyn FnMut()) {
    black_box(work)();
    // Prevents a tail call, which would take this function off the stack.
    black_box(());
}

/// The middle time. Panics if there is none.
pub(crate) fn median(times: &mut [Duration]) -> Duration {
    *times.select_nth_unstable(times.len() / 2).1
}
