//! The measuring and judging behind `.ci/perf-gate`.
//!
//! The gate runs `measure` on old commits too, so its arguments and output must stay as they are.

mod callgrind;
mod figures;
mod measure;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use figures::{Figures, LIMIT_PERCENT};
use pleach_benches::Shape;

/// Counts instructions and bytes, and compares the counts of two builds.
#[derive(Parser)]
enum Command {
    /// Print this build's figures, one name and one number a line
    Measure {
        /// An empty directory for callgrind's files
        scratch: PathBuf,
    },
    /// Print two sets of figures side by side, and fail if the second is worse
    Judge { base: PathBuf, head: PathBuf },
    /// Run one scene's workloads; `measure` starts this under callgrind
    #[command(hide = true)]
    Play { shape: Shape },
    /// The same for the scene's features
    #[command(hide = true)]
    PlayFeatures { shape: Shape },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Measure { scratch } => print!("{}", measure::measure(&scratch)?),
        Command::Play { shape } => measure::play(shape)?,
        Command::PlayFeatures { shape } => measure::play_features(shape)?,
        Command::Judge { base, head } => {
            let changes = read(&base)?.changes_to(&read(&head)?);
            println!(
                "{:<28}{:>14}{:>14}{:>10}",
                "instructions a step, bytes", "base", "working tree", "change"
            );
            for change in &changes {
                println!("{change}");
            }
            let failures = changes.iter().filter(|change| change.fails()).count();
            ensure!(
                failures == 0,
                "{failures} figures are missing or more than {LIMIT_PERCENT}% worse"
            );
            println!("No figure is more than {LIMIT_PERCENT}% worse.");
        }
    }
    Ok(())
}

fn read(path: &Path) -> Result<Figures> {
    let read = || fs::read_to_string(path)?.parse();
    read().with_context(|| format!("cannot read figures from {}", path.display()))
}
