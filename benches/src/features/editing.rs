//! What an editor does between its frames, each beside what it should cost no more than.

use std::time::Duration;

use anyhow::{Result, ensure};
use pleach::{Component, Context, Match, NodeId, Scene, Tick};
use rand::Rng;

use super::bench::Bench;
use super::row::Row;
use super::stage::Stage;
use crate::meter::{median, timed};
use crate::subject::VALID;

/// How many nodes come in a frame of growth, and come and go in one of churn.
const NODES_A_FRAME: usize = 1000;

pub(super) fn hitches(bench: &Bench<'_>) -> Result<()> {
    growth(bench)?;
    let mut stage = Stage::new(bench);
    undo(bench, &mut stage)?;
    relatives(bench, &stage)?;
    tags(bench, &mut stage)?;
    ticks(bench, &mut stage)
}

/// The worst frame of a scene with indexes of names and ids, as it grows and then at its full size.
fn growth(bench: &Bench<'_>) -> Result<()> {
    let (mut scene, mut nodes, mut named) =
        (Scene::new(), Vec::with_capacity(bench.plan.nodes), 0..);
    let frames = (bench.plan.nodes / NODES_A_FRAME).max(2);
    for (label, is_churn) in [("worst-growth", false), ("worst-churn", true)] {
        let mut times = Vec::new();
        for frame in 0..frames {
            let names = Vec::from_iter(
                named
                    .by_ref()
                    .take(NODES_A_FRAME)
                    .map(|n: u32| format!("part-{n}")),
            );
            let own = frame * NODES_A_FRAME..(frame + 1) * NODES_A_FRAME;
            nodes.resize(nodes.len().max(own.end), NodeId::DEAD);
            times.push(timed(&mut || {
                for (node, name) in nodes[own.clone()].iter_mut().zip(&names) {
                    if is_churn {
                        scene.despawn(*node).expect(VALID);
                    }
                    *node = scene.spawn(None).expect(VALID);
                    scene.node_mut(*node).expect(VALID).set_name(name);
                }
                scene.update();
            }));
            let first = Some(nodes[own.start]);
            let id = scene.node(nodes[own.start])?.stable_id();
            ensure!(
                [scene.find(&names[0]), scene.find_by_stable_id(id)] == [first; 2],
                "a search went wrong"
            );
        }
        let worst = times.iter().copied().max().unwrap_or_default();
        bench.report(Row::new(label, worst).over("median", median(&mut times)));
    }
    Ok(())
}

/// A move and the update, and the same for undoing that.
fn undo(bench: &Bench<'_>, stage: &mut Stage) -> Result<()> {
    let (scene, random) = (&mut stage.pleach.scene, &mut crate::seeded("undo"));
    let (mut moves, mut undos) = (Vec::new(), Vec::new());
    for _ in 0..bench.steps() {
        let node = stage.handles[random.random_range(0..stage.handles.len())];
        let before = scene.node(node)?.world_matrix();
        moves.push(timed(&mut || {
            scene.begin_undo_step("move").expect(VALID);
            scene.node_mut(node).expect(VALID).translate([1.0; 3]);
            scene.end_undo_step().expect(VALID);
            scene.update();
        }));
        undos.push(timed(&mut || {
            scene.undo().expect(VALID);
            scene.update();
        }));
        ensure!(
            scene.node(node)?.world_matrix() == before,
            "a move was not undone"
        );
    }
    bench.report(Row::new("undo-move", median(&mut undos)).over("the move", median(&mut moves)));
    Ok(())
}

/// Finds the parent's last child, and counts its children.
type Look = fn(&Scene, NodeId) -> (Option<NodeId>, usize);

fn relatives(bench: &Bench<'_>, stage: &Stage) -> Result<()> {
    let (scene, root) = (&stage.pleach.scene, stage.handles[0]);
    let walk: Look = |scene, root| {
        let children = scene.node(root).expect(VALID).children();
        children.fold((None, 0), |(_, count), child| (Some(child), count + 1))
    };
    let ask: Look = |scene, root| {
        let root = scene.node(root).expect(VALID);
        (root.children().last(), root.child_count())
    };
    let right = walk(scene, root);
    let [base, time] = bench.race(&mut [walk, ask], |look, _| {
        let mut found = (None, 0);
        let time = timed(&mut || found = look(scene, root));
        ensure!(found == right, "the children were miscounted");
        Ok(time)
    })?;
    bench.report(Row::new("last-child", time).over("a walk", base));
    Ok(())
}

type Search = fn(&Scene, &mut Vec<NodeId>);

fn tags(bench: &Bench<'_>, stage: &mut Stage) -> Result<()> {
    stage.write_all(|node, index, _| {
        if index % 10 == 0 {
            node.add_tag("door");
        }
    });
    let scene = &stage.pleach.scene;
    let walk: Search = |scene, found| {
        found.clear();
        found.extend(
            scene
                .nodes()
                .filter(|&node| scene.node(node).expect(VALID).has_tag("door")),
        );
    };
    let find: Search = |scene, found| scene.find_all(Match::new().with_tag("door"), found);
    let (mut right, mut found) = (Vec::new(), Vec::new());
    walk(scene, &mut right);
    let [base, time] = bench.race(&mut [walk, find], |search, _| {
        let time = timed(&mut || search(scene, &mut found));
        ensure!(found == right, "a search by tag went wrong");
        Ok(time)
    })?;
    bench.report(Row::new("find-tag", time).over("a walk", base));
    Ok(())
}

#[derive(Clone)]
struct Clock(u32);

impl Component for Clock {
    const TICK: Option<Tick<Self>> = Some(|clock: &mut Self, _: &mut Context<'_>, _| {
        clock.0 += 1;
        Ok(())
    });
}

/// A behaviour on a tenth of the nodes.
fn ticks(bench: &Bench<'_>, stage: &mut Stage) -> Result<()> {
    let (scene, handles) = (&mut stage.pleach.scene, &stage.handles);
    for &node in handles.iter().step_by(10) {
        scene.insert_component(node, Clock(0))?;
    }
    let mut ticks = 0;
    let [steady, changed]: [Duration; 2] = bench.race(&mut [false, true], |adds, step| {
        if *adds {
            scene.insert_component(handles[(1 + 10 * step) % handles.len()], Clock(0))?;
        }
        ticks += 1;
        Ok(timed(&mut || scene.tick(1.0)))
    })?;
    let clock = scene.node(handles[0])?.component::<Clock>();
    ensure!(
        clock.is_some_and(|clock| clock.0 == ticks),
        "a tick was lost"
    );
    bench.report(Row::new("tick", steady).spent_on(handles.len() / 10));
    bench.report(Row::new("tick-one-more", changed).over("steady", steady));
    Ok(())
}
