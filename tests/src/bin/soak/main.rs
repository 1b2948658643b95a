//! Long seeded runs against the reference model, without a fuzzer or a sanitiser.

mod options;
mod runner;
#[cfg(test)]
mod tests;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use pleach_tests::Program;

use options::Options;
use runner::Outcome;

/// A program takes milliseconds, so one that takes this long will never end.
const TIMEOUT: Duration = Duration::from_secs(60);

fn main() -> ExitCode {
    match soak(Options::parse()) {
        Ok(summary) => {
            println!("{summary}");
            ExitCode::SUCCESS
        }
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::FAILURE
        }
    }
}

fn soak(options: Options) -> Result<String, String> {
    let run_program =
        move |seed| _ = Program::from_seed(seed, options.numbers, options.checks).run();
    describe(runner::run(options, TIMEOUT, run_program), options)
}

fn describe(outcome: Outcome, options: Options) -> Result<String, String> {
    let (seed, what_happened) = match outcome {
        Outcome::Passed { programs } => {
            let (first, last) = (options.seed, options.seed.wrapping_add(programs - 1));
            return Ok(format!("{programs} passed: seeds {first} to {last}"));
        }
        Outcome::Panicked { seed } => (seed, "failed"),
        Outcome::Hung { seed } => (seed, "did not end"),
    };
    let command = options.command_to_reproduce(seed);
    Err(format!(
        "The program with seed {seed} {what_happened}. To run it alone:\n{command}"
    ))
}
