//! Prints pleach's times beside the baseline's, or beside its own on other scenes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use pleach_benches::report::{self, Flags, Plan};
use pleach_benches::{Baseline, Feature, Shape, enter};

/// Times pleach and a hand-written baseline by turns, and checks both against an f64 walk.
///
/// A wrong result is an error.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    flags: Flags,
    /// Compare aged scenes with fresh ones
    #[arg(long, group = "report")]
    aged: bool,
    /// Compare ten times the nodes with --nodes; by default on tree4, without the builds
    #[arg(long, group = "report")]
    scaling: bool,
    /// Time large edits and streaming, at --nodes and at a tenth of it; by default for 3 rounds
    #[arg(long, groups = ["report", "framed"], conflicts_with_all = ["scenes", "workloads"])]
    edits: bool,
    /// Time a game's whole frame, beside plain arrays
    #[arg(long, groups = ["report", "framed"])]
    #[arg(conflicts_with_all = ["scenes", "workloads", "rounds"])]
    game: bool,
    /// Time features of the node API, separated by commas [default: all]
    #[arg(long, group = "report", num_args = 0..=1, value_delimiter = ',')]
    #[arg(conflicts_with = "workloads")]
    features: Option<Vec<Feature>>,
    /// Frames to play [default: 2000 with --edits, 100 with --game]
    #[arg(long, requires = "framed")]
    frames: Option<NonZeroUsize>,
    /// Also draw the game's frame to this SVG file
    #[arg(long, value_name = "PATH", requires = "game")]
    chart: Option<PathBuf>,
}

impl Options {
    fn frames(&self) -> usize {
        let default = if self.game { 100 } else { 2000 };
        self.frames.map_or(default, NonZeroUsize::get)
    }

    fn plan(&self) -> Result<Plan> {
        let mut plan = self.flags.plan(self.aged)?;
        if self.scaling && self.flags.scenes.is_empty() {
            plan.shapes = vec![Shape::Tree4];
        }
        if self.scaling && self.flags.workloads.is_empty() {
            plan.workloads.retain(|workload| !workload.is_build());
        }
        if self.edits && self.flags.rounds.is_none() {
            plan.rounds = 3;
        }
        if self.game {
            plan.rounds = self.frames().div_ceil(report::FRAMES_A_ROUND);
        }
        Ok(plan)
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let plan = options.plan()?;
    options.flags.start_threads()?;
    println!("{}\n", options.flags.describe(&plan));

    if options.aged {
        report::aged(&plan)
    } else if options.scaling {
        report::scaling(&plan)
    } else if options.edits {
        report::edits(&plan, options.frames())
    } else if options.game {
        report::game(&plan, options.frames(), options.chart.as_deref())
    } else if let Some(chosen) = &options.features {
        let all = chosen.is_empty().then(Feature::value_variants);
        report::features(&plan, all.unwrap_or(chosen))
    } else {
        report::against(&plan, || enter(Baseline::default()))
    }
}
