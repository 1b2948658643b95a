//! Building the index, and keeping it current.

use anyhow::{Context, Result};
use pleach::Aabb;
use pleach_benches::report::Time;
use pleach_benches::seeded;

use super::{LONG_ROUNDS, ROUNDS, Row, STEPS, boxes, landmark};
use crate::race::{Race, timed};
use crate::scenes::Edit;
use crate::sides::{Move, Side};
use crate::stage::{Entrant, Stage};

/// How many box queries check the trees after a round.
const CHECKS: usize = 100;

/// pleach's upkeep is the time of its update with the index on, less that with the index off.
pub(super) fn upkeep(stage: &mut Stage<'_>) -> Result<()> {
    let (mut entrants, random) = (stage.entrants(Row::Upkeep), &mut seeded("moves"));
    entrants.retain(|&entrant| entrant != Entrant::Scan);
    entrants.push(Entrant::Scan);
    let (mut updates, mut refits) = (Race::new(2), Race::new(entrants.len() - 2));
    // A round is one step, since the peers need the boxes that the updates give.
    for _ in 0..stage.rounds_or(ROUNDS) * STEPS {
        let edits = stage.model.nudge(stage.flags.moved, random);
        let scan = stage.scan.as_mut().context("the stage has no scan")?;
        let subjects = [&mut stage.indexed, scan];
        updates.round(1, |side, _| {
            subjects[side].apply(&stage.model, &edits)?;
            Ok(timed(|| subjects[side].update()))
        })?;

        let moved = |part: usize| Move {
            part: part as u32,
            bounds: stage.indexed.world_box(part),
        };
        let moves: Vec<Move> = edits.iter().flat_map(Edit::parts).map(moved).collect();
        refits.round(1, |side, _| {
            let Entrant::Peer(peer) = entrants[side + 1] else {
                unreachable!("the peers lie between pleach and its scan");
            };
            Ok(timed(|| stage.peers[peer].follow(&moves)))
        })?;

        // A tree that has missed a move is wrong about a corner of the new box.
        let corners = moves.iter().flat_map(|m| [m.bounds.min, m.bounds.max]);
        let points: Vec<Aabb> = corners.take(CHECKS).map(|p| Aabb::new(p, p)).collect();
        boxes::check(stage, &entrants, &points)?;
    }

    let updates = updates.medians();
    let (on, off) = (updates[0], updates[1]);
    let times = [vec![on.saturating_sub(off)], refits.medians()].concat();
    let note = format!(
        "the update takes {} with the index and {} without",
        Time(on),
        Time(off)
    );
    stage.report(Row::Upkeep, &entrants, &times, &note);
    Ok(())
}

pub(super) fn build(stage: &mut Stage<'_>) -> Result<()> {
    stage.renew_peers();
    let (mut entrants, random) = (stage.entrants(Row::Build), &mut seeded("checks"));
    let (checked, before) = (entrants.clone(), stage.indexed.scene().memory_usage());
    entrants.retain(|&entrant| entrant != Entrant::Scan);
    stage.indexed.drop_tree();
    let without = stage.indexed.scene().memory_usage();

    let mut race = Race::new(entrants.len());
    for _ in 0..stage.rounds_or(LONG_ROUNDS) {
        race.round(1, |side, _| {
            let side = stage.side(entrants[side]);
            side.drop_tree();
            Ok(timed(|| side.build_tree()))
        })?;
    }
    let fresh = stage.indexed.scene().memory_usage();
    let region = |_| boxes::region_at(stage, landmark(stage, random));
    let regions: Vec<Aabb> = (0..CHECKS).map(region).collect();
    boxes::check(stage, &checked, &regions)?;

    let parts = stage.model.parts.len() as f64;
    let [fresh, before] = [fresh, before].map(|bytes| (bytes as f64 - without as f64) / parts);
    let note = format!("{fresh:.1} bytes a part, and {before:.1} before it was built again");
    stage.report(Row::Build, &entrants, &race.medians(), &note);
    Ok(())
}
