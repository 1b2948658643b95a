//! A game's whole frame, in pleach and in `plain`, a peer written for this one scene.
//!
//! A [`Script`] makes each frame's input from seeded [`Assets`]. Both sides turn it into the same
//! [`Output`](output::Output), which [`check`](check::check) holds against the other's.

// The game, which both sides share.
mod size;
mod meshes;
mod animation;
mod assets;
mod views;
mod script;

// What a side makes of a frame, and how long that takes.
mod batches;
mod output;
mod stopwatch;

// The sides.
mod plain;
mod subject;

mod check;

use std::time::Duration;

use anyhow::{Context, Result};
use pleach::Backend;

use crate::arena::rotated;
use crate::meter::{Meter, timed, untimed};
use assets::Assets;
use output::Slot;
use plain::Plain;
use script::{Input, Script, Start};
use size::Size;
use subject::Subject;

pub(crate) use stopwatch::{Stage, Stopwatch};

/// The frames that each side of the game plays in a row.
///
/// Results are checked after each round. Three and ten share no factor, so in time the checks fall
/// on every frame of the ten between two tiles.
pub const FRAMES_A_ROUND: usize = 3;

/// After this many frames in a row, every kind of frame has come up once.
pub(crate) const FRAMES_A_CYCLE: usize = script::FRAMES_A_TILE;

trait Side {
    /// Plays one frame, all of it on the stopwatch.
    fn play(&mut self, assets: &Assets, input: &Input, watch: &mut Stopwatch);

    /// The slots of the nodes that have a mesh, in an order that both sides share: tiles by square,
    /// and then actors by kind and number, each depth first.
    fn drawn_slots(&self) -> Vec<Slot>;

    fn play_all(&mut self, assets: &Assets, inputs: &[Input], meter: Meter) -> Vec<Stopwatch> {
        let play = |input| {
            let mut watch = Stopwatch::new(meter);
            self.play(assets, input, &mut watch);
            watch
        };
        inputs.iter().map(play).collect()
    }
}

/// One value for each side.
#[derive(Default)]
pub(crate) struct Sides<T> {
    pub(crate) plain: T,
    pub(crate) pleach: T,
}

/// How much the last frame had of everything, on pleach's side.
pub(crate) struct Census {
    pub(crate) nodes: usize,
    pub(crate) meshes: usize,
    /// By view, with the blended ones.
    pub(crate) draws: Vec<usize>,
    pub(crate) blended: usize,
    pub(crate) batches: usize,
    pub(crate) rays: usize,
    pub(crate) hits: usize,
}

pub(crate) struct Game {
    assets: Assets,
    script: Script,
    plain: Plain,
    pleach: Subject,
    rounds: usize,
}

impl Game {
    /// Builds both sides with about this many nodes. They play one round off the clock, in which
    /// everything is uploaded and the buffers grow.
    pub(crate) fn new(nodes: usize, backend: Backend) -> Result<Self> {
        let assets = Assets::generate(Size::of(nodes));
        let start = Start::generate(&assets);
        let mut game = Self {
            script: Script::new(&assets.size),
            plain: Plain::new(&assets, &start),
            pleach: Subject::new(&assets, &start, backend),
            assets,
            rounds: 0,
        };
        let meters = Sides::<Meter> {
            plain: untimed,
            pleach: untimed,
        };
        game.play_round(FRAMES_A_ROUND, meters)?;
        Ok(game)
    }

    /// Times both sides by turns, and returns each frame's times.
    pub(crate) fn race(&mut self, frames: usize) -> Result<Sides<Vec<Stopwatch>>> {
        let mut times = Sides::<Vec<_>>::default();
        for played in (0..frames).step_by(FRAMES_A_ROUND) {
            let meters = Sides::<Meter> {
                plain: timed,
                pleach: timed,
            };
            let round = self.play_round(FRAMES_A_ROUND.min(frames - played), meters)?;
            times.plain.extend(round.plain);
            times.pleach.extend(round.pleach);
        }
        Ok(times)
    }

    /// Times one frame of pleach's side. `plain` plays it off the clock, for the check.
    pub(crate) fn time_pleach(&mut self) -> Result<Duration> {
        let meters = Sides::<Meter> {
            plain: untimed,
            pleach: timed,
        };
        Ok(self.play_round(1, meters)?.pleach[0].sum(&Stage::ALL))
    }

    /// Plays some frames on one side and then on the other, and checks the last of them.
    fn play_round(&mut self, frames: usize, meters: Sides<Meter>) -> Result<Sides<Vec<Stopwatch>>> {
        let assets = &self.assets;
        let inputs = Vec::from_iter((0..frames).map(|_| self.script.next(assets)));
        let mut times = Sides::default();
        for side in rotated(2, self.rounds) {
            match side {
                0 => times.plain = self.plain.play_all(assets, &inputs, meters.plain),
                _ => times.pleach = self.pleach.play_all(assets, &inputs, meters.pleach),
            }
        }
        self.rounds += 1;
        let checked = check::check(assets, &inputs[frames - 1], &self.plain, &self.pleach);
        checked.with_context(|| format!("plain and pleach disagree in round {}", self.rounds))?;
        Ok(times)
    }

    pub(crate) fn census(&self) -> Census {
        let output = &self.pleach.output;
        let views = || output.views.iter();
        let draws = views().map(|view| view.instances.len() + view.blended.len());
        Census {
            nodes: self.pleach.node_count(),
            meshes: self.assets.meshes.len(),
            draws: draws.collect(),
            blended: views().map(|view| view.blended.len()).sum(),
            batches: views().map(|view| view.opaque.len()).sum(),
            rays: output.hits.len(),
            hits: output.hits.iter().flatten().count(),
        }
    }
}
