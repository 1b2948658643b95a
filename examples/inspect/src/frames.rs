//! Runs and times the frame loop of a renderer, without the drawing.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressIterator, ProgressStyle};
use pleach::{Batches, DrawBuffer, Filter, NodeId, Scene, Transform, UpdateStats};
use pleach_city::City;

use crate::camera::{Camera, Shot, Sphere};
use crate::staging::{Packed, Staging};

const FRAMES: u32 = 100;
const SECONDS_A_FRAME: f32 = 1.0 / 30.0;

/// The moving part of a scene.
pub(crate) trait Motion {
    /// The local transforms of the moving nodes at a time.
    fn poses(&self, seconds: f32) -> impl Iterator<Item = (NodeId, Transform)>;

    /// How many nodes play clips.
    fn players(&self) -> usize {
        0
    }
}

impl Motion for City {
    fn poses(&self, seconds: f32) -> impl Iterator<Item = (NodeId, Transform)> {
        self.traffic(seconds)
    }

    fn players(&self) -> usize {
        self.walkers()
    }
}

pub(crate) struct Run {
    /// The update after building, which computes every node.
    pub(crate) first_update: Timed<UpdateStats>,
    /// The upload after that, which has every node with geometry.
    pub(crate) first_upload: Timed<Packed>,
    pub(crate) samples: Vec<Sample>,
    pub(crate) last_shot: Shot,
}

/// The stages of one frame.
pub(crate) struct Sample {
    /// Transforms written.
    pub(crate) write: Timed<usize>,
    /// Players stepped.
    pub(crate) clips: Timed<usize>,
    pub(crate) update: Timed<UpdateStats>,
    pub(crate) upload: Timed<Packed>,
    pub(crate) batches: Timed<Drawn>,
    pub(crate) rays: Timed<Cast>,
    pub(crate) end_frame: Duration,
}

impl Sample {
    pub(crate) fn total(&self) -> Duration {
        let edits = self.write.time + self.clips.time + self.update.time;
        edits + self.upload.time + self.batches.time + self.rays.time + self.end_frame
    }
}

/// What all views draw together.
#[derive(Default)]
pub(crate) struct Drawn {
    pub(crate) views: usize,
    pub(crate) batches: usize,
    pub(crate) instances: usize,
    /// Those that are not at their finest level of detail.
    pub(crate) coarser: usize,
}

impl Drawn {
    fn of(batches: Batches) -> Self {
        let mut drawn = Self::default();
        for list in batches.lists() {
            drawn.views += 1;
            for batch in list.batches() {
                drawn.batches += 1;
                drawn.instances += batch.instance_range().len();
                if batch.level > 0 {
                    drawn.coarser += batch.instance_range().len();
                }
            }
        }
        drawn
    }
}

pub(crate) struct Cast {
    pub(crate) rays: usize,
    pub(crate) hits: usize,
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

    fn try_run<E>(work: impl FnOnce() -> Result<T, E>) -> Result<Self, E> {
        let Timed { time, result } = Timed::run(work);
        result.map(|result| Self { time, result })
    }

    fn with<U>(&self, result: U) -> Timed<U> {
        Timed {
            time: self.time,
            result,
        }
    }
}

pub(crate) fn run(scene: &mut Scene, motion: &impl Motion) -> Result<Run> {
    // For motion vectors, as temporal antialiasing needs.
    scene.track_motion(true);
    let mut staging = Staging::new();
    let first_update = Timed::run(|| scene.update().stats());
    let first_upload = Timed::try_run(|| staging.pack(&scene.update()))?;
    scene.end_frame();
    let sphere = Sphere::around(scene.update().bounds());
    let camera_at = |frame| Camera::flying(sphere, f64::from(frame) / f64::from(FRAMES));

    // indicatif draws on stderr, and only if that is a terminal.
    let progress = ProgressBar::new(FRAMES.into())
        .with_style(ProgressStyle::with_template(
            "frame {pos:>3}/{len} {bar:40}",
        )?)
        .with_finish(ProgressFinish::AndClear);

    let (mut poses, mut draws, mut hits) = (Vec::new(), DrawBuffer::new(), Vec::new());
    let anything = Filter::new();
    let mut samples = Vec::new();
    for number in (1..FRAMES + 1).progress_with(progress) {
        let camera = camera_at(number);
        let (views, rays) = (camera.views_with_shadows(), camera.rays());
        poses.clear();
        poses.extend(motion.poses(number as f32 * SECONDS_A_FRAME));

        let write = Timed::try_run(|| scene.set_transform_batch(&poses))?;
        let clips = Timed::try_run(|| scene.animate(SECONDS_A_FRAME))?;
        let update = Timed::run(|| scene.update());
        let frame = update.result;
        let upload = Timed::try_run(|| staging.pack(&frame))?;
        let batches = Timed::run(|| frame.batches(&views, &mut draws));
        let picks = Timed::try_run(|| frame.pick_batch(&rays, |_| &anything, &mut hits))?;
        samples.push(Sample {
            write: write.with(poses.len()),
            clips: clips.with(motion.players()),
            update: update.with(frame.stats()),
            upload,
            batches: batches.with(Drawn::of(batches.result)),
            rays: picks.with(Cast {
                rays: rays.len(),
                hits: hits.iter().flatten().count(),
            }),
            end_frame: Timed::run(|| scene.end_frame()).time,
        });
    }
    let last_shot = Shot::new(&scene.update(), camera_at(FRAMES));
    Ok(Run {
        first_update,
        first_upload,
        samples,
        last_shot,
    })
}
