//! Benchmarks of pleach beside Bevy and the baseline.
//!
//! A cargo feature picks one of Bevy's two transform passes, so no binary can hold both. The
//! `peers` command runs `measure` once with each, and merges their [`Results`].

mod bandwidth;
mod bevy;
mod chart;
mod results;
mod table;

use clap::Parser;
use pleach_benches::report::Flags;

pub use bandwidth::Bandwidth;
pub use bevy::Bevy;
pub use chart::{chart, is_charted};
pub use results::Results;
pub use table::Table;

/// Times pleach, a hand-written baseline and Bevy by turns, checks all three against an f64 walk,
/// and prints Markdown.
///
/// A wrong result is an error.
#[derive(Debug, Parser)]
pub struct Options {
    /// What to measure.
    #[command(flatten)]
    pub flags: Flags,
    /// Age the scenes first; Bevy takes many minutes over that on flat
    #[arg(long)]
    pub aged: bool,
    /// Also draw the main workloads to this SVG file
    #[arg(long, value_name = "PATH")]
    pub chart: Option<std::path::PathBuf>,
}
