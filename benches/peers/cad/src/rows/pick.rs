//! The nearest hit of a ray.

use anyhow::{Result, ensure};
use pleach::{Ray, Vec3};
use pleach_benches::{Random, offset, seeded};
use rand::Rng;

use super::{ROUNDS, Row, STEPS, landmark, queries_per_step};
use crate::race::{Race, timed};
use crate::scenes::Layout;
use crate::sides::Side;
use crate::stage::{Entrant, Stage};

/// How far a camera hovers from the part of a building that it looks at.
const HOVER_DISTANCE: f32 = 40.0;

/// At most one ray in so many may need the excuse that it grazes something.
const GRAZING_ONE_IN: usize = 100;

pub(super) fn run(stage: &mut Stage<'_>) -> Result<()> {
    let (entrants, random) = (stage.entrants(Row::Pick), &mut seeded("rays"));
    let mut race = Race::new(entrants.len());
    let (mut asked, mut hits, mut grazing) = (0, 0, vec![0; entrants.len()]);
    for _ in 0..stage.rounds_or(ROUNDS) {
        let count = queries_per_step(stage, Entrant::Indexed);
        let rays = [(); STEPS].map(|()| Vec::from_iter((0..count).map(|_| shoot(stage, random))));
        let mut distances = vec![[(); STEPS].map(|()| vec![0.0; count]); entrants.len()];
        race.round(STEPS, |side, step| {
            let distances = &mut distances[side][step];
            distances.truncate(queries_per_step(stage, entrants[side]));
            let side = stage.side(entrants[side]);
            let answers = distances.iter_mut().zip(&rays[step]);
            let time = timed(|| answers.for_each(|(distance, ray)| *distance = side.pick(ray)));
            Ok(time / distances.len() as u32)
        })?;

        for (side, &entrant) in entrants.iter().enumerate().skip(1) {
            for step in 0..STEPS {
                let answers = distances[0][step].iter().zip(&distances[side][step]);
                for (ray, (&own, &other)) in rays[step].iter().zip(answers) {
                    let is_peer = entrant != Entrant::Scan;
                    if own == other || is_peer && (own - other).abs() <= slack(ray, own.min(other))
                    {
                        continue;
                    }
                    ensure!(
                        is_peer && grazes(stage.side(entrant), ray, own, other),
                        "{ray:?} hits at {own}, but at {other} for {}",
                        stage.name(entrant)
                    );
                    grazing[side] += 1;
                }
            }
        }
        asked += STEPS * count;
        hits += distances[0]
            .iter()
            .flatten()
            .filter(|d| d.is_finite())
            .count();
    }
    let grazing = grazing.into_iter().max().unwrap_or(0);
    ensure!(
        grazing * GRAZING_ONE_IN <= asked,
        "{grazing} of {asked} rays differ"
    );
    let note = format!("{hits} of {asked} rays hit");
    stage.report(Row::Pick, &entrants, &race.medians(), &note);
    Ok(())
}

/// Over a building, a ray from above towards a part. Elsewhere, one from the sphere around the
/// scene towards a part, or one time in ten towards any point of the scene's box.
fn shoot(stage: &Stage<'_>, random: &mut Random) -> Ray {
    let reach = stage.bounds.size() / 2.0;
    let target = if stage.layout == Layout::Mesh || random.random_ratio(1, 10) {
        stage.bounds.center() + offset(reach.into(), random)
    } else {
        landmark(stage, random)
    };
    let mut away = offset([1.0; 3], random).normalized();
    let origin = if matches!(stage.layout, Layout::Building | Layout::Mesh) {
        away.y = away.y.abs();
        target + away * HOVER_DISTANCE
    } else {
        stage.bounds.center() + away * reach.mag()
    };
    Ray::new(origin, (target - origin).normalized())
}

/// How far rounding to f32 can move the point at a distance along a ray.
fn slack(ray: &Ray, distance: f32) -> f32 {
    8.0 * f32::EPSILON * (ray.origin().mag() + distance)
}

/// Whether rounding explains that a peer, which tests in f32, gave `other` and not `own`: shifting
/// the ray by as much makes the peer's answers reach `own`.
fn grazes(peer: &dyn Side, ray: &Ray, own: f32, other: f32) -> bool {
    let slack = slack(ray, own.min(other));
    let shifted = (0..27).map(|n| {
        let shift = Vec3::from([n % 3, n / 3 % 3, n / 9].map(|i| (i - 1) as f32 * slack));
        peer.pick(&Ray::new(ray.origin() + shift, ray.direction()))
    });
    let distances: Vec<f32> = shifted.collect();
    distances.iter().any(|&d| d <= own + slack) && distances.iter().any(|&d| d >= own - slack)
}
