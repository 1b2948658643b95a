//! Counts the instructions of workloads and features under callgrind, and bytes a node.

use std::path::Path;
use std::thread;

use anyhow::{Context, Result};
use clap::ValueEnum;
use pleach_benches::{Arena, Model, Pleach, Shape, Stretch, Workload, count_features, enter};

use crate::callgrind::{self, stretch_ended};
use crate::figures::{Figure, Figures};

const NODES: usize = 100_000;

/// Counts are exact, but a step's cost depends on its random choices. With enough steps, a change
/// of layout cannot move the mean by luck.
fn steps(workload: Workload) -> usize {
    match workload {
        Workload::AllUpdate | Workload::AllEdit | Workload::Build | Workload::BuildBatch => 1,
        Workload::Leaf | Workload::Idle => 500,
        Workload::Cull | Workload::CullUnordered => 16,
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

/// What runs under callgrind for the workloads.
pub(crate) fn play(shape: Shape) -> Result<()> {
    use_one_thread()?;
    let mut arena = arena(shape);
    for &workload in Workload::value_variants() {
        if workload.is_cull() {
            // Grows the list first: whether that copies is luck, and would move the figure by 2%.
            arena.begin(workload);
            arena.play(steps(workload), 0);
            stretch_ended(Stretch::SetUp);
        }
        arena.begin(workload);
        arena.play(steps(workload), 0);
        stretch_ended(Stretch::Figure {
            name: &workload.to_string(),
            steps: steps(workload),
        });
    }
    Ok(())
}

/// What runs under callgrind for the features, checks and all.
pub(crate) fn play_features(shape: Shape) -> Result<()> {
    use_one_thread()?;
    count_features(shape, stretch_ended)
}

fn count(shape: Shape, scratch: &Path) -> Result<Vec<Figure>> {
    let mut figures = callgrind::count("play", shape, scratch)?;
    figures.extend(callgrind::count("play-features", shape, scratch)?);
    Ok(figures)
}
