//! A renderer's whole frame of matrices: the writes, the update, the upload of world and previous
//! matrices, and the end of the frame.

mod plain;
mod renderer;
mod script;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use glam::Vec3A;
use pleach::Affine;
use rand::Rng;

use self::plain::{Plain, Rows};
use self::renderer::{FrameTimes, Renderer, Route, Slots};
use self::script::{Activity, Writes};
use super::bench::Bench;
use super::counter::Counter;
use super::row::Row;

use crate::meter::{median, timed};
use crate::{Model, Shape};

pub(super) const SHAPES: [Shape; 3] = [Shape::Flat, Shape::Tree4, Shape::Rigs];

const GEOMETRIES: usize = 1000;
/// How many frames are checked after each race. In the second, previous matrices catch up.
const CHECKED_FRAMES: usize = 2;
/// How far the peer's numbers may be from pleach's, at the edge of the scene. A write moves further.
const SLACK: f32 = 0.02;
/// The gate's scene for the stores that bypass the cache, which only an update of this size makes.
const STREAMED_NODES: usize = 270_000;

/// What every side's scene is made from.
struct Assets {
    model: Model,
    /// By node, the size of its subtree.
    sizes: Vec<usize>,
    /// By node, an index into `half_sizes`.
    geometries: Vec<u32>,
    half_sizes: Vec<[f32; 3]>,
}

impl Assets {
    fn new(bench: &Bench<'_>, nodes: usize) -> Self {
        let (model, random) = (
            Model::new(bench.shape, nodes),
            &mut crate::seeded("geometries"),
        );
        Self {
            sizes: model.subtree_sizes(),
            geometries: (0..nodes)
                .map(|_| random.random_range(0..GEOMETRIES as u32))
                .collect(),
            half_sizes: (0..GEOMETRIES)
                .map(|_| [(); 3].map(|()| random.random_range(0.2..1.0)))
                .collect(),
            model,
        }
    }

    fn script(&self, activity: Activity, frames: usize) -> Vec<Writes> {
        activity.script(self.model.nodes(), &self.sizes, frames)
    }
}

enum Side {
    Pleach(Box<Renderer>, Vec<FrameTimes>),
    Plain(Box<Plain>),
}

impl Side {
    fn play(&mut self, writes: &Writes) -> Result<Duration> {
        match self {
            Self::Pleach(renderer, all) => {
                let times = renderer.play(writes)?;
                all.push(times);
                Ok(times.writes + times.update + times.upload + times.end_frame)
            }
            Self::Plain(plain) => Ok(timed(&mut || {
                plain.write(writes);
                plain.update();
            })),
        }
    }

    /// One part of each frame since the last check.
    fn times(&self, part: fn(&FrameTimes) -> Duration) -> Vec<Duration> {
        match self {
            Self::Pleach(_, all) => all.iter().map(part).collect(),
            Self::Plain(_) => Vec::new(),
        }
    }

    /// The median and the worst time of each stage.
    fn stages(&self) -> String {
        let stage = |name: &str, part| {
            let mut times = self.times(part);
            let worst = times.iter().copied().max().unwrap_or_default();
            let [median, worst] = [median(&mut times), worst].map(|time| time.as_secs_f64() * 1e3);
            format!("{name} {median:.2} ({worst:.2})")
        };
        let stages = [
            stage("writes", |all| all.writes),
            stage("update", |all| all.update),
            stage("upload", |all| all.upload),
            stage("end_frame", |all| all.end_frame),
        ];
        format!("median (worst) ms: {}", stages.join(", "))
    }
}

pub(super) fn frames(bench: &Bench<'_>) -> Result<()> {
    let assets = Assets::new(bench, bench.plan.nodes);
    let pleach = |route, slots| {
        let renderer = Renderer::new(&assets, bench.plan.backend, route, slots);
        renderer.map(|renderer| Side::Pleach(Box::new(renderer), Vec::new()))
    };
    let Assets {
        model,
        sizes,
        geometries,
        half_sizes,
    } = &assets;
    let mut sides = [
        Side::Plain(Box::new(Plain::new(
            model.nodes(),
            sizes,
            geometries,
            half_sizes,
        ))),
        pleach(Route::Bare, Slots::Fresh)?,
        pleach(Route::BySlot, Slots::Fresh)?,
        pleach(Route::Packed, Slots::Fresh)?,
        pleach(Route::Lists, Slots::Fresh)?,
        pleach(Route::Bare, Slots::Shuffled)?,
        pleach(Route::BySlot, Slots::Shuffled)?,
        pleach(Route::Packed, Slots::Shuffled)?,
        pleach(Route::Copied, Slots::Fresh)?,
        pleach(Route::Copied, Slots::Shuffled)?,
    ];
    for activity in Activity::ALL {
        let script = assets.script(activity, bench.steps() + CHECKED_FRAMES);
        let [
            plain,
            bare,
            by_slot,
            packed,
            lists,
            shuffled_bare,
            shuffled_by_slot,
            shuffled_packed,
            copied,
            shuffled_copied,
        ] = bench.race(&mut sides, |side, step| side.play(&script[step]))?;
        let row = |label, time| Row::new(format!("{} {label}", activity.name()), time);
        let tracked =
            |side: usize| median(&mut sides[side].times(|all| all.update + all.end_frame));
        let rows = [
            row("update", tracked(2)).over("bare update", tracked(1)),
            row("by slot", by_slot).over("plain", plain),
            row("by slot", by_slot)
                .over("bare", bare)
                .noting(sides[2].stages()),
            row("packed", packed)
                .over("bare", bare)
                .noting(sides[3].stages()),
            row("copied", copied)
                .over("bare", bare)
                .noting(sides[8].stages()),
            row("lists", lists)
                .over("bare", bare)
                .noting(sides[4].stages()),
            row("shuffled update", tracked(7)).over("bare update", tracked(5)),
            row("shuffled by slot", shuffled_by_slot).over("bare", shuffled_bare),
            row("shuffled packed", shuffled_packed).over("bare", shuffled_bare),
            row("shuffled copied", shuffled_copied)
                .over("bare", shuffled_bare)
                .noting(sides[9].stages()),
        ];
        check(&mut sides, &script[bench.steps()..])
            .with_context(|| format!("with {activity:?}"))?;
        rows.into_iter().for_each(|row| bench.report(row));
    }
    Ok(())
}

/// Plays some more frames on all sides. Checks each renderer's buffers against its scene, and the peer's
/// buffers and boxes against every scene.
fn check(sides: &mut [Side], script: &[Writes]) -> Result<()> {
    let [Side::Plain(plain), others @ ..] = sides else {
        unreachable!("the peer comes first");
    };
    let mut before = Vec::new();
    for writes in script {
        before.clone_from(&plain.world_buffer);
        plain.write(writes);
        plain.update();
    }
    ensure!(
        plain.previous_buffer == before,
        "the peer's previous matrices are wrong"
    );
    for side in others {
        let Side::Pleach(renderer, times) = side else {
            continue;
        };
        times.clear();
        let route = renderer.route;
        renderer
            .play_checked(script)
            .with_context(|| format!("by {route:?}"))?;
        check_peer(plain, renderer)?;
    }
    Ok(())
}

fn check_peer(plain: &Plain, renderer: &Renderer) -> Result<()> {
    let is_near = |found: &Rows, right: Affine| {
        let mut pairs = found
            .as_flattened()
            .iter()
            .zip(right.to_rows().into_iter().flatten());
        pairs.all(|(found, right)| (found - right).abs() <= SLACK)
    };
    let matrices = plain.world_buffer.iter().zip(renderer.matrices());
    for (((found, right), corners), &node) in matrices.zip(plain.boxes()).zip(&renderer.handles) {
        ensure!(
            is_near(found, right),
            "the peer has {found:?} for {right:?}"
        );
        let bounds = renderer
            .scene
            .node(node)?
            .own_world_bounds()
            .context("a node has no box")?;
        let right = [bounds.min, bounds.max].map(|corner| Vec3A::from_array(corner.into()));
        let agree = (0..2).all(|corner| corners[corner].abs_diff_eq(right[corner], SLACK));
        ensure!(agree, "the peer has the box {corners:?} for {bounds:?}");
    }
    Ok(())
}

pub(super) fn count(bench: &Bench<'_>, counter: Counter) -> Result<()> {
    let figure = |name, assets: &Assets, route, activity| {
        let mut renderer = Renderer::new(assets, bench.plan.backend, route, Slots::Fresh)?;
        let script = assets.script(activity, 1 + CHECKED_FRAMES);
        counter.count_warm(name, 1, |step| Ok(renderer.play(&script[step])?.upload))?;
        renderer.play_checked(&script[1..]).context(name)
    };
    let small = Assets::new(bench, bench.plan.nodes);
    figure(
        "upload-percent",
        &small,
        Route::BySlot,
        Activity::PercentOfNodes,
    )?;
    figure("upload-all", &small, Route::BySlot, Activity::All)?;
    let large = Assets::new(bench, STREAMED_NODES);
    figure("upload-streamed", &large, Route::Packed, Activity::All)
}
