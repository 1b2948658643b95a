//! The command line.

use std::num::NonZeroU64;

use clap::{ArgGroup, Parser, ValueEnum};
use pleach_tests::{Checks, Numbers};

/// Runs seeded random programs on pleach and on the reference model, and stops at the first
/// difference.
#[derive(Clone, Copy, Debug, PartialEq, Parser)]
#[command(name = "soak", group = ArgGroup::new("length").required(true).multiple(true))]
pub(crate) struct Options {
    /// The seed of the first program. Each later program takes the next number
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) seed: u64,

    /// Stop after N programs
    #[arg(long, value_name = "N", group = "length")]
    pub(crate) programs: Option<NonZeroU64>,

    /// Start no program after N seconds
    #[arg(long, value_name = "N", group = "length")]
    pub(crate) seconds: Option<NonZeroU64>,

    /// What to compare with the model
    #[arg(long, default_value = "all")]
    pub(crate) checks: Checks,

    /// The numbers that the programs write
    #[arg(long, default_value = "ordinary")]
    pub(crate) numbers: Numbers,
}

impl Options {
    /// The command that runs just the program with this seed, in a build like this one.
    pub(crate) fn command_to_reproduce(&self, seed: u64) -> String {
        let mut cargo = String::from("cargo run");
        // A debug assertion would not fail again in a release build.
        if !cfg!(debug_assertions) {
            cargo += " --release";
        }
        if !cfg!(feature = "parallel") {
            cargo += " --no-default-features --features soak";
        }
        format!(
            "{cargo} -p pleach-tests --bin soak -- --seed {seed} --programs 1 --checks {} --numbers {}",
            name_of(self.checks),
            name_of(self.numbers)
        )
    }
}

fn name_of(choice: impl ValueEnum) -> String {
    let value = choice.to_possible_value().expect("no choice is hidden");
    value.get_name().into()
}
