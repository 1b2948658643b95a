//! Counts the instructions of every workload under callgrind, and bytes a node.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use pleach_benches::{Arena, MEASURED_FUNCTION, Model, Pleach, Shape, Workload, enter};

use crate::figures::{Figure, Figures};

const NODES: usize = 100_000;

/// Counts are exact, but a step's cost depends on its random choices. With enough steps, a change
/// of layout cannot move the mean by luck.
fn steps(workload: Workload) -> usize {
    match workload {
        Workload::AllUpdate | Workload::AllEdit | Workload::Build | Workload::BuildBatch => 1,
        Workload::Leaf | Workload::Idle => 500,
        Workload::Cull => 16,
        _ => 5,
    }
}

/// The library picks the back end, so that losing the fast one shows as a loss.
fn arena(shape: Shape) -> Arena {
    Arena::new(Model::new(shape, NODES), vec![enter(Pleach::default())])
}

/// Makes this thread rayon's only one: callgrind counts by thread, and stealing is not repeatable.
fn use_one_thread() -> Result<()> {
    Ok(rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread()
        .build_global()?)
}

pub(crate) fn measure(scratch: &Path) -> Result<Figures> {
    use_one_thread()?;
    let shapes = Shape::value_variants();
    // Before the threads below, whose allocations would be counted too.
    let bytes: Vec<[Figure; 2]> = shapes
        .iter()
        .map(|&shape| check_and_weigh(shape))
        .collect::<Result<_>>()?;
    let counts: Vec<Vec<Figure>> = thread::scope(|scope| {
        let runs: Vec<_> = shapes
            .iter()
            .map(|&shape| scope.spawn(move || count(shape, scratch)))
            .collect();
        runs.into_iter()
            .map(|run| run.join().expect("counting does not panic"))
            .collect::<Result<_>>()
    })?;
    Ok(Figures(
        counts
            .into_iter()
            .zip(bytes)
            .flat_map(|(counts, bytes)| counts.into_iter().chain(bytes))
            .collect(),
    ))
}

/// Checks the steps that callgrind will count, here where that is quick, and measures memory.
fn check_and_weigh(shape: Shape) -> Result<[Figure; 2]> {
    let mut played = arena(shape);
    for &workload in Workload::value_variants() {
        played.begin(workload);
        played.play(steps(workload), 0);
        played.check().context(shape)?;
    }
    let weigh = |name, arena: Arena| Figure {
        name: format!("{shape}/{name}"),
        value: arena.bytes_a_node()[0],
    };
    Ok([
        weigh("bytes-a-node", arena(shape)),
        weigh("bytes-a-node-aged", arena(shape).aged()),
    ])
}

/// What runs under callgrind.
pub(crate) fn play(shape: Shape) -> Result<()> {
    use_one_thread()?;
    let mut arena = arena(shape);
    for &workload in Workload::value_variants() {
        arena.begin(workload);
        arena.play(steps(workload), 0);
        workload_done(workload);
    }
    Ok(())
}

/// Callgrind writes a numbered file of its counts, and zeroes them, each time this returns.
#[inline(never)]
fn workload_done(workload: Workload) {
    eprintln!("counted {workload}");
}

fn count(shape: Shape, scratch: &Path) -> Result<Vec<Figure>> {
    let dump = scratch.join(format!("{shape}.callgrind"));
    let mut dump_option = OsString::from("--callgrind-out-file=");
    dump_option.push(&dump);
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--quiet", "--collect-atstart=no"])
        .arg(format!("--toggle-collect={MEASURED_FUNCTION}"))
        .arg(concat!("--dump-after=", module_path!(), "::workload_done"))
        .arg(dump_option)
        .arg(env::current_exe()?)
        .args(["play", &shape.to_string()])
        .output()
        .context("cannot start valgrind")?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "callgrind ended with {} on {shape}:\n{log}",
        output.status
    );

    let figure = |(&workload, number): (&Workload, usize)| {
        let path = dump.with_extension(format!("callgrind.{number}"));
        let instructions = fs::read_to_string(&path).ok().and_then(|dump| total(&dump)).with_context(|| {
            format!("callgrind counted nothing for {shape}/{workload}; is the binary stripped of symbols?")
        })?;
        Ok(Figure {
            name: format!("{shape}/{workload}"),
            value: instructions as f64 / steps(workload) as f64,
        })
    };
    Workload::value_variants()
        .iter()
        .zip(1..)
        .map(figure)
        .collect()
}

/// The instructions in one of callgrind's files, unless there are none.
fn total(dump: &str) -> Option<u64> {
    let total = dump.lines().find_map(|line| line.strip_prefix("totals:"))?;
    total.trim().parse().ok().filter(|&total| total > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dump_gives_its_total_unless_nothing_was_counted() {
        assert_eq!(
            total("events: Ir\nfn=(1) main\n0 12\n\ntotals: 4321\n"),
            Some(4321)
        );
        assert_eq!(total("events: Ir\ntotals: 0\n"), None);
        assert_eq!(total("events: Ir\n"), None);
    }
}
