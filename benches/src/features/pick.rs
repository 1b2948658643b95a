//! The nearest hit of a ray.

use anyhow::{Result, ensure};
use pleach::{Filter, Frame, PickHit, Ray};
use rand::Rng;
use rand::seq::IndexedRandom;

use super::bench::Bench;
use super::counter::Counter;
use super::row::Row;
use super::scan::{Scan, distance_to_box};
use super::stage::Stage;
use crate::Random;
use crate::meter::{timed, timed_result};
use crate::scenes::offset;
use crate::subject::VALID;

/// Rays in a step.
const RAYS: u32 = 32;

#[derive(Clone, Copy)]
enum Side {
    Pick,
    Scan,
}

/// From the sphere around the scene to a node, or one time in ten to any point of the scene's box.
fn shoot(stage: &Stage, random: &mut Random) -> Ray {
    let frame = stage.pleach.frame();
    let bounds = frame.bounds().expect("every node has a box");
    let reach = bounds.size() / 2.0;
    let origin = bounds.center() + offset([1.0; 3], random).normalized() * reach.mag();
    let target = if random.random_ratio(1, 10) {
        bounds.center() + offset(reach.into(), random)
    } else {
        let node = *stage.handles.choose(random).expect("there are nodes");
        frame.node(node).expect(VALID).world_position()
    };
    Ray::new(origin, target - origin)
}

/// Boxes overlap, so a pick may name another node than the scan at the same distance.
fn check(frame: Frame<'_>, ray: &Ray, pick: Option<PickHit>, right: Option<f32>) -> Result<()> {
    let agrees = |found: Option<f32>| match (found, right) {
        (Some(found), Some(right)) => (found - right).abs() <= 2e-6 * right,
        _ => found == right,
    };
    let world = |pick: PickHit| frame.node(pick.node).expect(VALID).world_matrix();
    let to_its_node = pick.and_then(|pick| distance_to_box(ray, &world(pick)));
    ensure!(
        agrees(pick.map(|pick| pick.distance)) && agrees(to_its_node),
        "{ray:?} picks {pick:?}, but the nearest hit is at {right:?}"
    );
    Ok(())
}

pub(super) fn nearest(bench: &Bench<'_>) -> Result<()> {
    let stage = Stage::new(bench);
    let (frame, filter) = (stage.pleach.frame(), Filter::new());
    let scan = Scan::of(frame, &stage.handles);
    let (count, random) = (bench.steps() * RAYS as usize, &mut crate::seeded("rays"));
    let rays: Vec<Ray> = (0..count).map(|_| shoot(&stage, random)).collect();

    let (mut picks, mut distances) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let [picked, scanned] = bench.race(&mut [Side::Pick, Side::Scan], |side, step| {
        let rays = &rays[step * RAYS as usize..][..RAYS as usize];
        let time = timed(&mut || match side {
            Side::Pick => picks.extend(rays.iter().map(|ray| frame.pick(ray, &filter))),
            Side::Scan => distances.extend(rays.iter().map(|ray| scan.nearest(ray))),
        });
        Ok(time / RAYS)
    })?;
    for ((ray, pick), &right) in rays.iter().zip(picks).zip(&distances) {
        check(frame, ray, pick?, right)?;
    }

    let hits = distances.iter().flatten().count();
    let row = Row::new("pick", picked).over("flat scan", scanned);
    bench.report(row.noting(format!("{hits} of {count} rays hit")));
    Ok(())
}

/// A step is one ray.
pub(super) fn count(bench: &Bench<'_>, counter: Counter) -> Result<()> {
    let stage = Stage::new(bench);
    let (frame, filter) = (stage.pleach.frame(), Filter::new());
    let (scan, random) = (Scan::of(frame, &stage.handles), &mut crate::seeded("rays"));
    counter.count("pick", bench.steps() * RAYS as usize, |_| {
        let ray = shoot(&stage, random);
        let (time, pick) = timed_result(|| frame.pick(&ray, &filter));
        check(frame, &ray, pick?, scan.nearest(&ray)).map(|()| time)
    })
}
