//! The features whose instructions the performance gate counts.
//!
//! They have the set-up and the checks of their timed rows, but only pleach's sides.

use anyhow::{Context, Result};
use pleach::Scene;

use super::bench::Bench;
use super::counter::{Counter, Stretch};
use super::{feed, load, pick, skins, upload, views};
use crate::Shape;
use crate::game::{FRAMES_A_CYCLE, Game};
use crate::plan::Plan;

/// Set-up and checks run under callgrind too, so this is as many as CI has time for.
const NODES: usize = 50_000;

/// Enough cameras and rays that a change of layout cannot move the mean by luck.
const ROUNDS: usize = 5;

/// Plays the counted features of one scene, checks them, and calls `ended` after each stretch.
pub fn count_features(shape: Shape, ended: fn(Stretch<'_>)) -> Result<()> {
    let plan = Plan {
        shapes: vec![shape],
        workloads: Vec::new(),
        nodes: NODES,
        rounds: ROUNDS,
        // The library's own choice, so that losing the fast one shows as a loss.
        backend: Scene::new().backend(),
    };
    let bench = &Bench {
        plan: &plan,
        shape,
        report: |_, _| unreachable!("a count has no rows"),
    };
    let counter = Counter(ended);
    views::count(bench, counter).context("in views")?;
    pick::count(bench, counter).context("in pick")?;
    if shape == Shape::Rigs {
        skins::count(bench, counter).context("in skins")?;
        upload::count(bench, counter).context("in upload")?;
    }
    if shape == Shape::Tree4 {
        feed::count(bench, counter).context("in feed")?;
        load::count(bench, counter).context("in load")?;
    }
    if shape == Shape::Props {
        let mut game = Game::new(NODES, plan.backend).context("in game")?;
        let counted = counter.count("game", FRAMES_A_CYCLE, |_| game.time_pleach());
        counted.context("in game")?;
    }
    Ok(())
}
