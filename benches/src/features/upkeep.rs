//! The all-moved update, with each of a renderer's options.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use glam::{DVec3, Vec3};
use pleach::FeedCursor;

use super::bench::Bench;
use super::row::Row;
use super::stage::Stage;
use crate::Contender;
use crate::meter::timed;

/// About the Earth's radius from zero, where an f32 cannot hold a root's position.
const ORIGIN: DVec3 = DVec3::new(4_100_000.1, 2_300_000.2, 4_300_000.3);

#[derive(Debug)]
enum Upkeep {
    Plain,
    Watched(Box<FeedCursor>),
    NoBounds,
    Motion,
    LargeWorld,
}

impl Upkeep {
    fn stage(&mut self, bench: &Bench<'_>) -> Result<Stage> {
        let mut stage = Stage::new(bench);
        let scene = &mut stage.pleach.scene;
        match self {
            Self::Plain => {}
            Self::Watched(cursor) => _ = scene.update().feed(cursor),
            Self::NoBounds => scene.track_bounds(false),
            Self::Motion => scene.track_motion(true),
            Self::LargeWorld => scene.set_origin(ORIGIN)?,
        }
        scene.update();
        scene.end_frame();
        Ok(stage)
    }

    fn play(&mut self, stage: &mut Stage) -> Result<Duration> {
        stage.lift();
        if let Self::LargeWorld = self {
            place_roots(stage);
        }
        let time = timed(&mut || {
            stage.pleach.update();
            if let Self::Motion = self {
                stage.pleach.scene.end_frame();
            }
        });
        stage.check_all_moved()?;
        if let Self::Watched(cursor) = self {
            let fed = stage.pleach.frame().feed(cursor).changed().len();
            ensure!(fed == stage.handles.len(), "only {fed} nodes were fed");
        }
        Ok(time)
    }
}

/// Puts each root where the model has it, relative to the origin.
fn place_roots(stage: &mut Stage) {
    stage.write_all(|node, _, model| {
        if model.parent.is_none() {
            let offset = Vec3::from_array(model.transform.position.into());
            node.set_precise_position(ORIGIN + offset.as_dvec3());
        }
    });
}

/// Checks that the matrices at the end of a frame are the previous ones of the next.
fn check_motion(stage: &mut Stage) -> Result<()> {
    let matrix = |&node| stage.pleach.world_matrix(node);
    let before: Vec<_> = stage.handles.iter().map(matrix).collect();
    stage.lift();
    let frame = stage.pleach.scene.update();
    for (&node, right) in stage.handles.iter().zip(before) {
        let found = frame.node(node)?.previous_world_matrix().to_cols_array();
        ensure!(found == right, "the previous matrix of {node:?} is wrong");
    }
    Ok(())
}

pub(super) fn all_moved(bench: &Bench<'_>) -> Result<()> {
    let side = |mut upkeep: Upkeep| upkeep.stage(bench).map(|stage| (upkeep, stage));
    let mut sides = [
        side(Upkeep::Plain)?,
        side(Upkeep::Watched(Box::default()))?,
        side(Upkeep::NoBounds)?,
        side(Upkeep::Motion)?,
        side(Upkeep::LargeWorld)?,
    ];
    let [plain, times @ ..] = bench.race(&mut sides, |(upkeep, stage), _| upkeep.play(stage))?;
    for (upkeep, stage) in &mut sides {
        stage.check().with_context(|| format!("with {upkeep:?}"))?;
        if let Upkeep::Motion = upkeep {
            check_motion(stage)?;
        }
    }
    let labels = ["watched", "no-bounds", "motion", "large-world"];
    for (label, time) in labels.into_iter().zip(times) {
        bench.report(Row::new(format!("update-{label}"), time).over("plain update", plain));
    }
    Ok(())
}
