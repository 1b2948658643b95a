//! The table of the game's frame.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::chart::{Bars, chart};
use super::{Plan, Ratio, Time, row};
use crate::game::{Census, Game, Sides, Stage, Stopwatch};
use crate::meter::median;

/// Prints the median and the worst time of each stage of the game's frame, on both sides. It also draws the
/// medians, if it has a path for that.
pub fn game(plan: &Plan, frames: usize, chart_path: Option<&Path>) -> Result<()> {
    use Stage::{Batches, Churn, EndFrame, Poses, Rays, Update, Upkeep, Upload};

    let mut game = Game::new(plan.nodes, plan.backend)?;
    let times = game.race(frames)?;
    let heads: [&dyn std::fmt::Display; 5] = [&"plain", &"worst", &"pleach", &"worst", &"/ plain"];
    row(&"scene", &"stage", &heads);
    both(&times, "churn", &[Churn]);
    both(&times, "movement", &[Poses, Update, Upload, EndFrame]);
    pleach_alone(&times, "poses", Poses);
    pleach_alone(&times, "update", Update);
    pleach_alone(&times, "upload", Upload);
    pleach_alone(&times, "end-frame", EndFrame);
    both(&times, "views", &[Batches]);
    both(&times, "rays", &[Upkeep, Rays]);
    pleach_alone(&times, "upkeep", Upkeep);
    pleach_alone(&times, "casts", Rays);
    both(&times, "frame", &Stage::ALL);
    print_census(frames, &game.census());

    let Some(path) = chart_path else {
        return Ok(());
    };
    let bars = |title, detail, stages: &[Stage]| Bars {
        title,
        detail,
        pleach: Spread::of(&times.pleach, stages).median.0,
        plain: Spread::of(&times.plain, stages).median.0,
    };
    let rows = [
        bars(
            "The whole frame",
            "these stages, streaming and spawns",
            &Stage::ALL,
        ),
        bars(
            "Movement",
            "clips, matrices, skins and GPU buffers",
            &[Poses, Update, Upload, EndFrame],
        ),
        bars(
            "Five views",
            "culling, levels of detail and batches",
            &[Batches],
        ),
        bars("Rays", "with the upkeep of the index", &[Upkeep, Rays]),
    ];
    let (nodes, threads) = (game.census().nodes, rayon::current_num_threads());
    let caption = format!(
        "Medians of {frames} frames of {nodes} nodes, with {threads} threads on each side. Shorter is better."
    );
    fs::write(path, chart(&rows, &caption))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// What some stages took together, over all frames.
struct Spread {
    median: Time,
    worst: Time,
}

impl Spread {
    fn of(frames: &[Stopwatch], stages: &[Stage]) -> Self {
        let mut times = Vec::from_iter(frames.iter().map(|frame| frame.sum(stages)));
        Self {
            median: Time(median(&mut times)),
            worst: Time(times.into_iter().fold(Duration::ZERO, Duration::max)),
        }
    }
}

fn both(times: &Sides<Vec<Stopwatch>>, label: &str, stages: &[Stage]) {
    let [plain, own] = [&times.plain, &times.pleach].map(|side| Spread::of(side, stages));
    let ratio = Ratio::of(own.median.0, plain.median.0);
    row(
        &"game",
        &label,
        &[&plain.median, &plain.worst, &own.median, &own.worst, &ratio],
    );
}

/// A part of the row above, which `plain` does in one pass.
fn pleach_alone(times: &Sides<Vec<Stopwatch>>, label: &str, stage: Stage) {
    let Spread { median, worst } = Spread::of(&times.pleach, &[stage]);
    let label = format!("  {label}");
    row(&"game", &label, &[&"", &"", &median, &worst]);
}

fn print_census(frames: usize, census: &Census) {
    let Census { nodes, meshes, .. } = census;
    let draws: usize = census.draws.iter().sum();
    println!("\n{frames} frames of {nodes} nodes and {meshes} geometries. In the last:");
    println!(
        "{draws} draws, by view {:?}; {} are blended, and the others make {} batches",
        census.draws, census.blended, census.batches
    );
    println!("{} of {} rays hit", census.hits, census.rays);
}
