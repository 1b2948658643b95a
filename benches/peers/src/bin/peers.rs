//! Builds and runs `measure` with each of Bevy's transform passes, and reports the results.

use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use pleach_peers::{Bandwidth, Options, Results, Table, chart, is_charted};

/// One of Bevy's transform passes, and the cargo features that choose it.
struct Pass {
    name: &'static str,
    features: &'static str,
}

const PASSES: [Pass; 2] = [
    Pass {
        name: "serial",
        features: "",
    },
    Pass {
        name: "parallel",
        features: "multi-threaded",
    },
];

impl Pass {
    fn cargo(&self, verb: &str) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
        cargo.args([verb, "--release", "--manifest-path", manifest]);
        cargo.args(["--bin", "measure", "--features", self.features]);
        cargo
    }

    fn build(&self) -> Result<()> {
        let status = self.cargo("build").status().context("cannot run cargo")?;
        ensure!(
            status.success(),
            "the build with Bevy's {} pass failed",
            self.name
        );
        Ok(())
    }

    fn run(&self) -> Result<Results> {
        eprintln!("With Bevy's {} pass:", self.name);
        let mut cargo = self.cargo("run");
        cargo.args(["--quiet", "--"]).args(env::args_os().skip(1));
        let output = cargo.stderr(Stdio::inherit()).output()?;
        ensure!(
            output.status.success(),
            "the run with Bevy's {} pass failed with {}",
            self.name,
            output.status
        );
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

fn main() -> Result<()> {
    let Options {
        flags,
        aged,
        chart: path,
    } = Options::parse();
    let plan = flags.plan(aged)?;
    // The runs take minutes, so what can be refused is refused first.
    if let Some(path) = &path {
        ensure!(
            plan.workloads.iter().copied().any(is_charted),
            "the chart shows none of these workloads: add one such as all-update"
        );
        let path = std::path::absolute(path)?;
        ensure!(
            path.parent().is_some_and(|folder| folder.is_dir()) && !path.is_dir(),
            "cannot write {}: name a file in a folder that exists",
            path.display()
        );
    }
    PASSES.iter().try_for_each(Pass::build)?;

    let [serial, parallel] = PASSES;
    let results = serial.run()?.best_for_bevy(parallel.run()?);
    flags.start_threads()?;
    let table = Table {
        results: &results,
        bandwidth: Bandwidth::measure(),
        nodes: plan.nodes,
        aged,
    };
    print!("{}\n\n{table}", flags.describe(&plan));

    if let Some(path) = path {
        let subject = format!(
            "{}scenes of {} nodes, with {} thread{}",
            if aged { "aged " } else { "" },
            with_commas(plan.nodes),
            flags.threads,
            if flags.threads.get() == 1 { "" } else { "s" },
        );
        let svg = chart(&results, &subject).context("there is nothing to draw")?;
        fs::write(&path, svg).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn with_commas(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}
