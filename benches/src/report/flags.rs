//! The flags that every comparing command has.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use pleach::Backend;

use super::Plan;
use crate::{Shape, Workload};

/// What to measure, as the command line gives it.
#[derive(Args, Debug)]
pub struct Flags {
    /// Scenes to run, separated by commas [default: all]
    #[arg(short, long, value_delimiter = ',')]
    pub scenes: Vec<Shape>,
    /// Workloads to run, separated by commas [default: all]
    #[arg(short, long, value_delimiter = ',')]
    pub workloads: Vec<Workload>,
    /// Nodes in a scene
    #[arg(short, long, default_value_t = 1_000_000)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1_000..=25_000_000))]
    pub nodes: usize,
    /// Turns for each contender [default: 9]
    #[arg(short, long)]
    pub rounds: Option<NonZeroUsize>,
    /// Threads in each contender's pool
    #[arg(short, long, default_value = "2")]
    pub threads: NonZeroUsize,
    /// The back end [default: the best available]
    #[arg(long)]
    simd: Option<Simd>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Simd {
    Portable,
    Avx2,
}

impl Flags {
    /// Fills in the defaults, for scenes that are `aged` or fresh.
    pub fn plan(&self, aged: bool) -> Result<Plan> {
        let backend = match self.simd {
            Some(Simd::Portable) => Backend::Portable,
            Some(Simd::Avx2) => Backend::Avx2,
            None => Backend::best(),
        };
        ensure!(
            backend.is_available(),
            "this machine lacks the {backend} back end"
        );
        let possible = |workload: &Workload| !(aged && workload.is_build());
        ensure!(
            self.workloads.iter().all(possible),
            "a scene that is being built has no age: leave the build workloads out of --aged"
        );
        Ok(Plan {
            shapes: or_all(&self.scenes).collect(),
            workloads: or_all(&self.workloads).filter(possible).collect(),
            nodes: self.nodes,
            rounds: self.rounds.map_or(9, NonZeroUsize::get),
            backend,
        })
    }

    /// Starts rayon's global pool. This thread stays outside it, as an application's main thread does.
    pub fn start_threads(&self) -> Result<()> {
        if cfg!(debug_assertions) {
            eprintln!("warning: these are the times of a debug build; pass --release to cargo");
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.get());
        Ok(pool.build_global()?)
    }

    /// The line above a report.
    pub fn describe(&self, plan: &Plan) -> String {
        format!(
            "nodes: {}, back end: {}, threads: {}, rounds: {}; times are medians",
            plan.nodes, plan.backend, self.threads, plan.rounds
        )
    }
}

fn or_all<T: ValueEnum>(chosen: &[T]) -> impl Iterator<Item = T> {
    let all = chosen.is_empty().then(T::value_variants);
    all.unwrap_or(chosen).iter().cloned()
}
