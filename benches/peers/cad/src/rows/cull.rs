//! The parts that a camera may see.

use anyhow::{Result, ensure};
use glam::DVec3;
use pleach::Aabb;
use pleach_benches::{Camera, offset, seeded};

use super::{ROUNDS, Row, STEPS, landmark};
use crate::race::{Race, timed};
use crate::sides::{Order, to_glam};
use crate::stage::{Entrant, Stage};

/// How many points a camera is aimed by.
const LANDMARKS: usize = 50_000;

/// Culls for cameras that each see about one part in `n`.
pub(super) fn run(stage: &mut Stage<'_>, row: Row, n: usize, order: Order) -> Result<()> {
    let (entrants, random) = (stage.entrants(row), &mut seeded("cameras"));
    let point = |_| {
        // No lens tells coincident parts apart, so there a camera sees a share of the space.
        let point = if stage.layout.is_hostile() {
            stage.bounds.center() + offset((stage.bounds.size() / 2.0).into(), random)
        } else {
            landmark(stage, random)
        };
        to_glam(point).as_dvec3()
    };
    let landmarks: Vec<DVec3> = (0..LANDMARKS).map(point).collect();

    let (mut race, rounds, mut seen) = (Race::new(entrants.len()), stage.rounds_or(ROUNDS), 0);
    for _ in 0..rounds {
        let cameras = [(); STEPS].map(|()| Camera::seeing_one_in(n, &landmarks, random));
        race.round(STEPS, |side, step| {
            let side = stage.side(entrants[side]);
            Ok(timed(|| side.cull(&cameras[step], order)))
        })?;
        // The lists are made again, so that converting them takes nothing from a side's caches.
        for camera in &cameras {
            seen += check(stage, &entrants, camera, order)?;
        }
    }
    let note = format!("{} parts a cull", seen / (rounds * STEPS));
    stage.report(row, &entrants, &race.medians(), &note);
    Ok(())
}

/// Checks that the entrants list the same parts, each once. A peer may differ over a box that
/// just reaches a plane. Returns how many pleach lists.
fn check(
    stage: &mut Stage<'_>,
    entrants: &[Entrant],
    camera: &Camera,
    order: Order,
) -> Result<usize> {
    let mut list = |entrant| {
        let side = stage.side(entrant);
        side.cull(camera, order);
        side.found()
    };
    let lists: Vec<Vec<u32>> = entrants.iter().map(|&entrant| list(entrant)).collect();
    for (&entrant, other) in entrants.iter().zip(&lists).skip(1) {
        let (name, is_peer) = (stage.name(entrant), entrant != Entrant::Scan);
        let must_be_equal = !is_peer && order == Order::DepthFirst;
        ensure!(
            !must_be_equal || lists[0] == *other,
            "{name} gives another list"
        );

        let mut surplus = vec![0_i32; stage.world.boxes.len()];
        lists[0]
            .iter()
            .for_each(|&part| surplus[part as usize] += 1);
        other.iter().for_each(|&part| surplus[part as usize] -= 1);
        for (part, (surplus, bounds)) in surplus.into_iter().zip(&stage.world.boxes).enumerate() {
            let is_excused =
                || is_peer && surplus.abs() == 1 && grazes(camera, bounds, &stage.bounds);
            ensure!(
                surplus == 0 || is_excused(),
                "{name} differs over part {part}"
            );
        }
    }
    Ok(lists[0].len())
}

/// Whether a box is within rounding of lying wholly outside a plane.
fn grazes(camera: &Camera, bounds: &Aabb, scene: &Aabb) -> bool {
    let slack = 4e-6 * f64::from(scene.min.mag().max(scene.max.mag()));
    let [min, max] = [bounds.min, bounds.max].map(|corner| to_glam(corner).as_dvec3());
    camera.planes().iter().any(|plane| {
        let farthest = DVec3::select(plane.truncate().cmpge(DVec3::ZERO), max, min);
        plane.dot(farthest.extend(1.0)).abs() <= slack
    })
}
