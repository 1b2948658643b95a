//! The parts that touch a small box.

use std::hint::black_box;

use anyhow::{Result, ensure};
use pleach::{Aabb, Vec3};
use pleach_benches::seeded;

use super::{ROUNDS, Row, STEPS, landmark, queries_per_step};
use crate::race::{Race, timed};
use crate::scenes::Layout;
use crate::stage::{Entrant, Stage};

pub(super) fn run(stage: &mut Stage<'_>) -> Result<()> {
    let (entrants, random) = (stage.entrants(Row::Box), &mut seeded("boxes"));
    let mut race = Race::new(entrants.len());
    let (mut asked, mut found) = (0, 0);
    for _ in 0..stage.rounds_or(ROUNDS) {
        let count = queries_per_step(stage, Entrant::Indexed);
        let mut region = || region_at(stage, landmark(stage, random));
        let regions = [(); STEPS].map(|()| Vec::from_iter((0..count).map(|_| region())));
        race.round(STEPS, |side, step| {
            let regions = &regions[step][..queries_per_step(stage, entrants[side])];
            let side = stage.side(entrants[side]);
            let time = timed(|| {
                regions
                    .iter()
                    .for_each(|r| _ = black_box(side.query_box(r)))
            });
            Ok(time / regions.len() as u32)
        })?;
        for regions in &regions {
            found += check(stage, &entrants, regions)?;
            asked += regions.len();
        }
    }
    let note = format!("{:.1} parts a query", found as f64 / asked as f64);
    stage.report(Row::Box, &entrants, &race.medians(), &note);
    Ok(())
}

/// A cube that holds a handful of parts, in a scene that is not hostile.
pub(super) fn region_at(stage: &Stage<'_>, center: Vec3) -> Aabb {
    let reach = Vec3::broadcast(if stage.layout == Layout::Flat {
        5.0
    } else {
        1.0
    });
    Aabb::new(center - reach, center + reach)
}

/// Checks that the entrants find the same parts in each region, the scan in the same order too.
/// Returns how many those are in all.
pub(super) fn check(
    stage: &mut Stage<'_>,
    entrants: &[Entrant],
    regions: &[Aabb],
) -> Result<usize> {
    let mut total = 0;
    for (index, region) in regions.iter().enumerate() {
        total += stage.side(Entrant::Indexed).query_box(region);
        for &entrant in &entrants[1..] {
            if index >= queries_per_step(stage, entrant) {
                continue;
            }
            stage.side(entrant).query_box(region);
            let mut lists = [Entrant::Indexed, entrant].map(|side| stage.side(side).found());
            if entrant != Entrant::Scan {
                lists.iter_mut().for_each(|list| list.sort_unstable());
            }
            let ([own, other], name) = (lists, stage.name(entrant));
            ensure!(own == other, "{name} finds other parts in {region:?}");
        }
    }
    Ok(total)
}
