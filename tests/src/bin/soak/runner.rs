//! Runs programs on another thread, and watches for one that panics or hangs.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::options::Options;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Passed { programs: u64 },
    Panicked { seed: u64 },
    Hung { seed: u64 },
}

/// Calls `run_program` with each seed in turn. A call that takes over `timeout` counts as a hang,
/// and is left running.
pub(crate) fn run(
    options: Options,
    timeout: Duration,
    run_program: impl Fn(u64) + Send + 'static,
) -> Outcome {
    let start = Instant::now();
    let seed_after = move |programs| options.seed.wrapping_add(programs);
    let (report_pass, passes) = mpsc::channel();
    let worker = thread::spawn(move || {
        for index in 0..options.programs.map_or(u64::MAX, u64::from) {
            run_program(seed_after(index));
            let is_time_up =
                start.elapsed().as_secs() >= options.seconds.map_or(u64::MAX, u64::from);
            if report_pass.send(()).is_err() || is_time_up {
                break;
            }
        }
    });

    let (mut programs, mut last_progress) = (0, start);
    loop {
        let seed = seed_after(programs);
        // A crash of the whole process names no seed, so these lines say where to resume.
        if last_progress.elapsed() >= PROGRESS_INTERVAL {
            eprintln!("{programs} passed; the next seed is {seed}");
            last_progress = Instant::now();
        }
        match passes.recv_timeout(timeout) {
            Ok(()) => programs += 1,
            Err(RecvTimeoutError::Timeout) => return Outcome::Hung { seed },
            Err(RecvTimeoutError::Disconnected) => {
                return match worker.join() {
                    Ok(()) => Outcome::Passed { programs },
                    Err(_) => Outcome::Panicked { seed },
                };
            }
        }
    }
}
