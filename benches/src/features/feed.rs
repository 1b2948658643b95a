//! Finding what has changed, and writing its matrices for upload.

use std::time::Duration;

use anyhow::{Result, ensure};
use pleach::{Affine, FeedCursor, NodeId, Vec3};
use rand::seq::SliceRandom;

use super::bench::Bench;
use super::counter::Counter;
use super::row::Row;
use super::stage::Stage;
use crate::meter::timed;
use crate::{Contender, Model, Random};

/// A scene, and a renderer that follows it.
struct Side {
    stage: Stage,
    /// How many nodes a step changes: that many leaves, or all.
    changes: usize,
    leaves: Vec<NodeId>,
    cursor: FeedCursor,
    staging: Vec<Affine>,
    /// By slot, kept from the feed alone.
    uploaded: Vec<Affine>,
}

impl Side {
    fn new(bench: &Bench<'_>, nodes: usize, changes: usize) -> Result<Self> {
        let stage = Stage::of(bench, Model::new(bench.shape, nodes));
        let sized = stage.handles.iter().zip(stage.model.subtree_sizes());
        let leaves = sized.filter_map(|(&node, size)| (size == 1).then_some(node));
        let mut side = Self {
            changes,
            leaves: leaves.collect(),
            stage,
            cursor: FeedCursor::new(),
            staging: vec![Affine::IDENTITY; nodes],
            uploaded: vec![Affine::IDENTITY; nodes],
        };
        side.upload(nodes)?;
        Ok(side)
    }

    fn play(&mut self, random: &mut Random) -> Result<Duration> {
        if self.changes == self.stage.handles.len() {
            self.stage.lift();
        } else {
            for &mut leaf in self.leaves.partial_shuffle(random, self.changes).0 {
                let mut node = self.stage.pleach.scene.node_mut(leaf)?;
                node.set_position(node.as_ref().position() + Vec3::unit_y());
            }
        }
        self.stage.pleach.update();
        self.upload(self.changes)
    }

    /// Times the look and the writing, which must find this many slots.
    fn upload(&mut self, right: usize) -> Result<Duration> {
        let frame = self.stage.pleach.frame();
        let (mut cursor, mut outcome) = (Some(&mut self.cursor), None);
        let time = timed(&mut || {
            outcome = cursor.take().map(|cursor| {
                let slots = frame.feed(cursor).slots();
                let staging = &mut self.staging[..slots.len()];
                let written = frame.write_records(slots.iter().copied(), staging);
                written.map(|()| slots)
            });
        });
        let slots = outcome.expect("it has run")?;
        let found = slots.len();
        ensure!(found == right, "the feed has {found} slots, not {right}");
        for (&slot, &matrix) in slots.iter().zip(&self.staging) {
            self.uploaded[slot as usize] = matrix;
        }
        Ok(time)
    }

    fn check(&self) -> Result<()> {
        for &node in &self.stage.handles {
            let right = self.stage.pleach.scene.node(node)?.world_matrix();
            let found = self.uploaded[node.gpu_slot() as usize];
            ensure!(found == right, "the uploaded matrix of {node:?} is wrong");
        }
        Ok(())
    }
}

pub(super) fn uploads(bench: &Bench<'_>) -> Result<()> {
    let nodes = bench.plan.nodes;
    let mut sides = [
        Side::new(bench, nodes, 1)?,
        Side::new(bench, nodes, 100)?,
        Side::new(bench, nodes, 10_000.min(nodes / 10))?,
        Side::new(bench, nodes, nodes)?,
        Side::new(bench, nodes / 10, 100)?,
    ];
    let random = &mut crate::seeded("feed");
    let times = bench.race(&mut sides, |side, _| side.play(random))?;
    sides.iter().try_for_each(Side::check)?;

    let row = |side: usize| {
        let changes = sides[side].changes;
        Row::new(format!("feed {changes}"), times[side]).spent_on(changes)
    };
    let [.., all, in_tenth] = times;
    for side in 0..3 {
        bench.report(row(side).over("all changed", all));
    }
    bench.report(row(3));
    bench.report(row(1).over("in a tenth", in_tenth));
    Ok(())
}

pub(super) fn count(bench: &Bench<'_>, counter: Counter) -> Result<()> {
    let (nodes, random) = (bench.plan.nodes, &mut crate::seeded("feed"));
    let mut side = Side::new(bench, nodes, 1)?;
    for (name, changes, steps) in [
        ("feed-1", 1, 500),
        ("feed-100", 100, 20),
        ("feed-all", nodes, 1),
    ] {
        side.changes = changes;
        counter.count_warm(name, steps, |_| side.play(random))?;
        side.check()?;
    }
    Ok(())
}
