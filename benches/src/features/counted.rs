//! The features whose instructions the performance gate counts.
//!
//! They have the set-up and the checks of their timed rows, but only pleach's sides.

use std::time::Duration;

use anyhow::{Context, Result};
use pleach::Scene;

use super::{Bench, feed, load, pick, skins, views};
use crate::Shape;
use crate::report::Plan;

/// Set-up and checks run under callgrind too, so this is as many as CI has time for.
const NODES: usize = 50_000;

/// Enough cameras and rays that a change of layout cannot move the mean by luck.
const ROUNDS: usize = 5;

/// What the measured function has done since the last stretch ended.
#[derive(Clone, Copy, Debug)]
pub enum Stretch<'a> {
    /// Work that belongs to no figure.
    SetUp,
    /// The work of one figure.
    Figure {
        /// Its name within the scene.
        name: &'a str,
        /// How many steps it is the sum of.
        steps: usize,
    },
}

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
    }
    if shape == Shape::Tree4 {
        feed::count(bench, counter).context("in feed")?;
        load::count(bench, counter).context("in load")?;
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub(super) struct Counter(fn(Stretch<'_>));

impl Counter {
    /// Makes a figure of the timed parts of these numbered steps, and of nothing before them.
    pub(super) fn count(
        self,
        name: &str,
        steps: usize,
        mut play: impl FnMut(usize) -> Result<Duration>,
    ) -> Result<()> {
        self.0(Stretch::SetUp);
        (0..steps).try_for_each(|step| play(step).map(drop))?;
        self.0(Stretch::Figure { name, steps });
        Ok(())
    }

    /// The same, after playing the steps once to grow their buffers. Whether growth copies is the
    /// luck of the heap's layout, and would move a small figure by 2%.
    pub(super) fn count_warm(
        self,
        name: &str,
        steps: usize,
        mut play: impl FnMut(usize) -> Result<Duration>,
    ) -> Result<()> {
        (0..steps).try_for_each(|step| play(step).map(drop))?;
        self.count(name, steps, play)
    }
}
