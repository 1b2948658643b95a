//! Measures time, instructions and heap bytes.

use std::alloc::System;
use std::hint::black_box;
use std::time::{Duration, Instant};

/// Adds an atomic operation or two to each call, and keeps the system's `realloc` and zeroed pages.
#[global_allocator]
static HEAP: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

/// Heap bytes in use by the whole process.
pub(crate) fn heap_bytes() -> usize {
    HEAP.allocated()
}

/// Runs the part of a step that counts: [`timed`], or [`untimed`] while setting up.
pub(crate) type Meter = fn(&mut dyn FnMut()) -> Duration;

pub(crate) fn timed(work: &mut dyn FnMut()) -> Duration {
    let start = Instant::now();
    measured(work);
    start.elapsed()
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
