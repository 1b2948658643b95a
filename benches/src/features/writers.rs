//! Writing some of the rigs from parallel jobs, each through a writer of its own.

use std::ops::Range;

use anyhow::{Result, ensure};
use pleach::{NodeId, Scene};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::bench::Bench;
use super::row::Row;
use super::stage::Stage;
use crate::meter::{timed, timed_result};
use crate::{Contender, Model, Node};

/// Writers should cost no more than an edit of all transforms, in a scene of just their nodes.
const MOST: f64 = 1.0;

#[derive(Clone, Copy)]
enum Side {
    Writers,
    EditAll,
}

pub(super) fn scattered_rigs(bench: &Bench<'_>) -> Result<()> {
    let mut crowd = Stage::new(bench);
    let rigs = choose_third(&crowd);
    let roots = Vec::from_iter(rigs.iter().map(|rig| crowd.handles[rig.start]));
    let mut alone = Stage::of(bench, extract(bench, &crowd.model, &rigs));
    let nodes = alone.handles.len();

    // The base's model gives the heights, so the writers follow a copy of it.
    let mut follower = alone.model.clone();
    let [writers, edit_all] = bench.race(&mut [Side::Writers, Side::EditAll], |side, _| {
        let (time, stage) = match side {
            Side::Writers => {
                let (scene, height) = (&mut crowd.pleach.scene, follower.lift());
                let (time, outcome) = timed_result(|| lift(scene, &roots, height));
                outcome?;
                (time, &mut crowd)
            }
            Side::EditAll => {
                let height = alone.model.lift();
                (timed(&mut || alone.pleach.lift_all(height)), &mut alone)
            }
        };
        let changed = stage.pleach.scene.update().stats().nodes_changed;
        ensure!(changed == nodes, "{changed} nodes moved, not {nodes}");
        Ok(time)
    })?;

    alone.check()?;
    let mut right = crowd.model.nodes().to_vec();
    for (index, lifted) in rigs.into_iter().flatten().zip(follower.nodes()) {
        right[index].transform = lifted.transform;
    }
    crowd.model = Model::from_nodes(bench.shape, right);
    crowd.check()?;

    let row = Row::new(format!("write-subtrees {}", roots.len()), writers);
    bench.report(
        row.spent_on(nodes)
            .over("edit of all", edit_all)
            .at_most(MOST),
    );
    Ok(())
}

fn lift(scene: &mut Scene, roots: &[NodeId], height: f32) -> Result<(), pleach::Error> {
    scene.write_subtrees(|subtrees| {
        roots.par_iter().try_for_each(|&root| {
            let mut writer = subtrees.writer(root)?;
            writer.edit_transforms(|_, transform| transform.position.y += height);
            Ok(())
        })
    })
}

/// The indexes of a random third of the rigs, in the order of their spawns.
fn choose_third(stage: &Stage) -> Vec<Range<usize>> {
    let (nodes, sizes) = (stage.model.nodes(), stage.model.subtree_sizes());
    let roots = (0..nodes.len()).filter(|&index| nodes[index].parent.is_none());
    let mut rigs = Vec::from_iter(roots.map(|root| root..root + sizes[root]));
    rigs.shuffle(&mut crate::seeded("writers"));
    rigs.truncate(rigs.len() / 3);
    rigs.sort_unstable_by_key(|rig| rig.start);
    rigs
}

/// A model of just these rigs.
fn extract(bench: &Bench<'_>, model: &Model, rigs: &[Range<usize>]) -> Model {
    let mut nodes = Vec::new();
    for rig in rigs {
        let left_out = rig.start - nodes.len();
        nodes.extend(model.nodes()[rig.clone()].iter().map(|&node| Node {
            parent: node.parent.map(|parent| parent - left_out),
            ..node
        }));
    }
    Model::from_nodes(bench.shape, nodes)
}
