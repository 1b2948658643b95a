//! Runs and times the frame loop of a renderer, without the drawing.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressIterator, ProgressStyle};
use pleach::{CullStats, Filter, NodeId, Scene, Transform, UpdateStats};
use pleach_city::City;

use crate::camera::{Camera, Shot, Sphere};

const FRAMES: u32 = 100;
const SECONDS_A_FRAME: f32 = 1.0 / 30.0;

/// The moving part of a scene.
pub(crate) trait Motion {
    /// The local transforms of the moving nodes at a time.
    fn poses(&self, seconds: f32) -> impl Iterator<Item = (NodeId, Transform)>;
}

impl Motion for City {
    fn poses(&self, seconds: f32) -> impl Iterator<Item = (NodeId, Transform)> {
        self.traffic(seconds)
    }
}

pub(crate) struct Run {
    /// The update after building, which computes every node.
    pub(crate) first_update: Timed<UpdateStats>,
    pub(crate) samples: Vec<Sample>,
    pub(crate) last_shot: Shot,
}

/// The stages of one frame.
pub(crate) struct Sample {
    /// Transforms written.
    pub(crate) write: Timed<usize>,
    pub(crate) update: Timed<UpdateStats>,
    pub(crate) cull: Timed<CullStats>,
    /// Boxes hit.
    pub(crate) pick: Timed<usize>,
}

pub(crate) struct Timed<T> {
    pub(crate) time: Duration,
    pub(crate) result: T,
}

impl<T> Timed<T> {
    fn run(work: impl FnOnce() -> T) -> Self {
        let start = Instant::now();
        let result = work();
        Self {
            time: start.elapsed(),
            result,
        }
    }

    fn with<U>(&self, result: U) -> Timed<U> {
        Timed {
            time: self.time,
            result,
        }
    }
}

pub(crate) fn run(scene: &mut Scene, motion: &impl Motion) -> Result<Run> {
    let first_update = Timed::run(|| scene.update().stats());
    let sphere = Sphere::around(scene.update().bounds());
    let camera_at = |frame| Camera::flying(sphere, f64::from(frame) / f64::from(FRAMES));

    // indicatif draws on stderr, and only if that is a terminal.
    let progress = ProgressBar::new(FRAMES.into())
        .with_style(ProgressStyle::with_template(
            "frame {pos:>3}/{len} {bar:40}",
        )?)
        .with_finish(ProgressFinish::AndClear);

    let (mut poses, mut visible, mut hits) = (Vec::new(), Vec::new(), Vec::new());
    let mut samples = Vec::new();
    for number in (1..FRAMES + 1).progress_with(progress) {
        let camera = camera_at(number);
        let (view, ray) = (camera.view(), camera.ray());
        poses.clear();
        poses.extend(motion.poses(number as f32 * SECONDS_A_FRAME));

        let write = Timed::run(|| scene.set_transform_batch(&poses));
        write.result.clone()?;
        let update = Timed::run(|| scene.update());
        let frame = update.result;
        let cull = Timed::run(|| frame.cull(&view, &mut visible));
        let pick = Timed::run(|| frame.query_ray(&ray, &Filter::default(), &mut hits));
        samples.push(Sample {
            write: write.with(poses.len()),
            update: update.with(frame.stats()),
            cull,
            pick: pick.with(hits.len()),
        });
    }
    let last_shot = Shot::new(&scene.update(), camera_at(FRAMES));
    Ok(Run {
        first_update,
        samples,
        last_shot,
    })
}
