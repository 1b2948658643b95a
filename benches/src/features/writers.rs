//! Writing some of the rigs from parallel jobs, each through a writer of its own.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use pleach::{NodeId, Scene, Subtrees};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::bench::Bench;
use super::row::Row;
use super::stage::Stage;
use crate::meter::timed;
use crate::{Contender, Model, Node};

/// How many rigs a thread takes at a time, when the caller is one of the threads.
const RIGS_PER_JOB: usize = 128;

/// Raises every node under some roots.
type Lift = fn(&mut Scene, &[NodeId], f32);

#[derive(Clone, Copy)]
enum Side {
    Writers(Lift),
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
    let mut sides = [
        Side::Writers(lift_on_pool),
        Side::Writers(lift_with_caller),
        Side::EditAll,
    ];
    let [on_pool, with_caller, edit_all] = bench.race(&mut sides, |side, _| {
        let (time, stage) = match side {
            Side::Writers(lift) => {
                let (scene, height) = (&mut crowd.pleach.scene, follower.lift());
                (timed(&mut || lift(scene, &roots, height)), &mut crowd)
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

    for (label, time) in [
        ("write-subtrees", on_pool),
        ("write-with-caller", with_caller),
    ] {
        let row = Row::new(format!("{label} {}", roots.len()), time).spent_on(nodes);
        bench.report(row.over("edit of all", edit_all));
    }
    Ok(())
}

fn lift(subtrees: &Subtrees<'_>, root: NodeId, height: f32) {
    let mut writer = subtrees.writer(root).expect("the rigs are alive and apart");
    writer.edit_transforms(|_, transform| transform.position.y += height);
}

/// The caller sleeps while the pool's threads wake up and work.
fn lift_on_pool(scene: &mut Scene, roots: &[NodeId], height: f32) {
    scene.write_subtrees(|subtrees| {
        roots
            .par_iter()
            .for_each(|&root| lift(subtrees, root, height))
    });
}

/// The caller works too, beside one fewer of the pool's threads, as it does in `edit_transforms`.
fn lift_with_caller(scene: &mut Scene, roots: &[NodeId], height: f32) {
    let next_job = AtomicUsize::new(0);
    scene.write_subtrees(|subtrees| {
        let work = || {
            while let Some(job) = roots
                .chunks(RIGS_PER_JOB)
                .nth(next_job.fetch_add(1, Relaxed))
            {
                job.iter().for_each(|&root| lift(subtrees, root, height));
            }
        };
        rayon::in_place_scope(|scope| {
            (1..rayon::current_num_threads()).for_each(|_| scope.spawn(|_| work()));
            work();
        });
    });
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
