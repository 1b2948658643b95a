//! Finding a node by name, where every node has a name of its own.

use std::time::Duration;

use anyhow::{Result, ensure};
use pleach::{NodeId, Scene};
use rand::Rng;

use super::bench::Bench;
use super::row::Row;
use super::stage::Stage;
use crate::Model;
use crate::meter::timed;
use crate::subject::VALID;

/// Look-ups in a step. One alone is about as quick as the clock.
const LOOK_UPS: u32 = 1000;

type Search = fn(&Scene, &str) -> Option<NodeId>;

fn find(scene: &Scene, name: &str) -> Option<NodeId> {
    scene.find(name)
}

fn scan(scene: &Scene, name: &str) -> Option<NodeId> {
    let is_it = |&node: &NodeId| scene.node(node).expect(VALID).name() == name;
    scene.nodes().find(is_it)
}

fn name(index: usize) -> String {
    format!("part-{index:08}")
}

fn named(bench: &Bench<'_>, model: &Model) -> Stage {
    let mut stage = Stage::of(bench, model.clone());
    stage.write_all(|node, index, _| _ = node.set_name(name(index)));
    stage
}

/// Times the searches for some nodes, and checks what they find.
fn time(stage: &Stage, search: Search, wanted: &[usize]) -> Result<Duration> {
    let names: Vec<String> = wanted.iter().copied().map(name).collect();
    let mut found = Vec::with_capacity(names.len());
    let scene = &stage.pleach.scene;
    let time = timed(&mut || found.extend(names.iter().map(|name| search(scene, name))));
    let right = wanted.iter().map(|&index| Some(stage.handles[index]));
    ensure!(right.eq(found), "a search by name went wrong");
    Ok(time)
}

enum Side<'a> {
    Find(&'a Stage),
    Scan,
    FirstFind,
}

pub(super) fn by_name(bench: &Bench<'_>) -> Result<()> {
    let nodes = bench.plan.nodes;
    let [full, tenth] = [nodes, nodes / 10].map(|n| named(bench, &Model::new(bench.shape, n)));
    for stage in [&full, &tenth] {
        // Builds the index.
        time(stage, find, &[0])?;
    }
    // The average case for a scan.
    let middle = [nodes / 2];
    let random = &mut crate::seeded("names");
    let mut play = |side: &mut Side<'_>, _| match *side {
        Side::Find(stage) => {
            let draw = |_| random.random_range(0..stage.handles.len());
            let wanted: Vec<usize> = (0..LOOK_UPS).map(draw).collect();
            Ok(time(stage, find, &wanted)? / LOOK_UPS)
        }
        Side::Scan => time(&full, scan, &middle),
        Side::FirstFind => time(&named(bench, &full.model), find, &middle),
    };

    let mut sides = [Side::Find(&full), Side::Find(&tenth), Side::Scan];
    let [found, in_tenth, scanned] = bench.race(&mut sides, &mut play)?;
    bench.report(Row::new("find", found).over("scan", scanned));
    bench.report(Row::new("find", found).over("in a tenth", in_tenth));

    // A race of its own, since building scenes would empty the caches for the others.
    let [first, scanned] = bench.race(&mut [Side::FirstFind, Side::Scan], &mut play)?;
    let row = Row::new("find-first", first).over("scan", scanned);
    bench.report(row.spent_on(nodes));
    Ok(())
}
