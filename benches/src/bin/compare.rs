//! Prints pleach's times beside the baseline's, or beside its own on other scenes.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};
use pleach::Backend;
use pleach_benches::report::{self, Plan};
use pleach_benches::{Baseline, Feature, Shape, Workload, enter};

/// Times pleach and a hand-written baseline by turns, and checks both against an f64 walk.
///
/// A wrong result is an error. A missed target is only marked, since times are noisy.
#[derive(Parser)]
struct Options {
    /// Scenes to run, separated by commas [default: all; tree4 with --scaling]
    #[arg(short, long, value_delimiter = ',', conflicts_with = "edits")]
    scenes: Vec<Shape>,
    /// Workloads to run, separated by commas [default: all; with --scaling, all but the builds]
    #[arg(short, long, value_delimiter = ',', conflicts_with_all = ["edits", "features"])]
    workloads: Vec<Workload>,
    /// Nodes in a scene; the targets are set for the default
    #[arg(short, long, default_value_t = 1_000_000)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(10_000..=25_000_000))]
    nodes: usize,
    /// Turns for each contender [default: 9; 3 with --edits]
    #[arg(short, long)]
    rounds: Option<NonZeroUsize>,
    /// Threads in rayon's global pool
    #[arg(short, long, default_value = "2")]
    threads: NonZeroUsize,
    /// The back end [default: the best available]
    #[arg(long)]
    simd: Option<Simd>,
    /// Compare aged scenes with fresh ones
    #[arg(long, group = "report")]
    aged: bool,
    /// Compare ten times the nodes with --nodes
    #[arg(long, group = "report")]
    scaling: bool,
    /// Time large edits and streaming, at --nodes and at a tenth of it
    #[arg(long, group = "report")]
    edits: bool,
    /// Time features of the node API, separated by commas [default: all]
    #[arg(long, group = "report", num_args = 0..=1, value_delimiter = ',')]
    features: Option<Vec<Feature>>,
    /// Frames of streaming, with --edits
    #[arg(long, default_value = "2000", requires = "edits")]
    frames: NonZeroUsize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Simd {
    Portable,
    Avx2,
}

impl Options {
    fn plan(&self) -> Plan {
        let (mut shapes, mut workloads) = (self.scenes.clone(), self.workloads.clone());
        if shapes.is_empty() {
            shapes.extend(if self.scaling {
                &[Shape::Tree4]
            } else {
                Shape::value_variants()
            });
        }
        if workloads.is_empty() {
            workloads.extend(Workload::value_variants());
            workloads.retain(|workload| !(self.scaling && workload.is_build()));
        }
        Plan {
            shapes,
            workloads,
            nodes: self.nodes,
            rounds: self
                .rounds
                .map_or(if self.edits { 3 } else { 9 }, NonZeroUsize::get),
            backend: match self.simd {
                Some(Simd::Portable) => Backend::Portable,
                Some(Simd::Avx2) => Backend::Avx2,
                None => Backend::best(),
            },
        }
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let plan = options.plan();
    ensure!(
        plan.backend.is_available(),
        "this machine lacks the {} back end",
        plan.backend
    );
    ensure!(
        !(options.aged && options.workloads.iter().any(|workload| workload.is_build())),
        "a scene that is being built has no age: leave the build workloads out of --aged"
    );
    if cfg!(debug_assertions) {
        eprintln!("warning: these are the times of a debug build; pass --release to cargo");
    }
    // This thread stays outside the pool, as an application's main thread does.
    rayon::ThreadPoolBuilder::new()
        .num_threads(options.threads.get())
        .build_global()?;
    println!(
        "nodes: {}, back end: {}, threads: {}, rounds: {}; times are medians\n",
        plan.nodes, plan.backend, options.threads, plan.rounds
    );

    if options.aged {
        report::aged(&plan)
    } else if options.scaling {
        report::scaling(&plan)
    } else if options.edits {
        report::edits(&plan, options.frames.get())
    } else if let Some(chosen) = &options.features {
        let all = chosen.is_empty().then(Feature::value_variants);
        report::features(&plan, all.unwrap_or(chosen))
    } else {
        report::against(
            &plan,
            || enter(Baseline::default()),
            Workload::must_over_baseline,
        )
    }
}
