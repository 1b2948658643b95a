//! Makes the random choices of each workload, ahead of the timed part.

use std::collections::BTreeSet;

use pleach::{Transform, Vec3};
use rand::Rng;

use super::Model;
use crate::{Camera, Random, Workload, scenes};

/// Leaves that one step reparents or respawns.
const EDITS: usize = 1000;

/// How far from its parent a new leaf lies, and how far a node moves.
const NEARBY: [f32; 3] = [1.0; 3];

/// One repetition of a workload. Nodes are indexes into the [`Model`].
#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// Move every node this far up, then update. Only the update counts.
    UpdateAll(f32),
    /// Move every node this far up, then update. Only the moving counts.
    EditAll(f32),
    /// Move these nodes, then update.
    Move(Vec<Move>),
    /// Update.
    Idle,
    /// List what the camera sees.
    Cull(Camera),
    /// Give these leaves new parents, in order, then update.
    Reparent(Vec<Reparent>),
    /// Despawn these leaves in order, spawn as many, then update.
    Respawn(Vec<Spawn>),
    /// Build the scene from nothing, then update.
    Build,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub(crate) node: usize,
    pub(crate) position: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reparent {
    pub(crate) leaf: usize,
    pub(crate) parent: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Spawn {
    /// The leaf to despawn, whose index the new node takes.
    pub(crate) replaces: usize,
    pub(crate) parent: usize,
    pub(crate) transform: Transform,
}

impl Model {
    /// Invents the next step of `workload`, and applies it to the model.
    pub(crate) fn step(&mut self, workload: Workload, random: &mut Random) -> Step {
        match workload {
            Workload::AllUpdate => Step::UpdateAll(self.lift()),
            Workload::AllEdit => Step::EditAll(self.lift()),
            Workload::Percent | Workload::PercentBatch => {
                let count = self.nodes.len();
                let nudge = |_| self.nudge(random.random_range(0..count), random);
                Step::Move((0..count / 100).map(nudge).collect())
            }
            Workload::Leaf => {
                let leaf = self.draw_leaf(random);
                self.offer(leaf);
                Step::Move(vec![self.nudge(leaf, random)])
            }
            Workload::Idle => Step::Idle,
            Workload::Cull | Workload::CullUnordered => Step::Cull(self.camera(random)),
            Workload::Reparent | Workload::ReparentBatch => Step::Reparent(self.reparent(random)),
            Workload::Respawn | Workload::RespawnBatch => Step::Respawn(self.respawn(random)),
            Workload::Build | Workload::BuildBatch => Step::Build,
        }
    }

    /// Relocates as many leaves as there are nodes, half by reparenting and half by respawning, and
    /// hands each step to `play`.
    pub(crate) fn age(&mut self, mut play: impl FnMut(&Step)) {
        let random = &mut crate::seeded("age");
        for _ in 0..self.nodes.len().div_ceil(2 * self.edits()) {
            let reparents = self.reparent(random);
            // An offset meant for the old parent could be thousands long, and scatter the scene.
            let settle = |edit: &Reparent| self.put(edit.leaf, scenes::offset(NEARBY, random));
            let moves = reparents.iter().map(settle).collect();
            play(&Step::Reparent(reparents));
            play(&Step::Move(moves));
            play(&Step::Respawn(self.respawn(random)));
        }
        self.landmarks = super::landmarks(&self.nodes);
    }

    pub(crate) fn camera(&self, random: &mut Random) -> Camera {
        Camera::aim(&self.landmarks, random)
    }

    fn edits(&self) -> usize {
        EDITS.min(self.nodes.len() / 10)
    }

    /// Goes up and down by turns, so that the scene stays where it is.
    pub(crate) fn lift(&mut self) -> f32 {
        self.lifted = !self.lifted;
        let height = if self.lifted { 0.5 } else { -0.5 };
        for node in &mut self.nodes {
            node.transform.position.y += height;
        }
        height
    }

    fn nudge(&mut self, node: usize, random: &mut Random) -> Move {
        self.put(
            node,
            self.nodes[node].transform.position + scenes::offset(NEARBY, random),
        )
    }

    fn put(&mut self, node: usize, position: Vec3) -> Move {
        self.nodes[node].transform.position = position;
        Move { node, position }
    }

    fn reparent(&mut self, random: &mut Random) -> Vec<Reparent> {
        let edits = self.edits();
        let reparent = |_| {
            let leaf = self.pluck_leaf(random);
            let parent = self.hang(leaf, |parent| parent == leaf, random);
            Reparent { leaf, parent }
        };
        (0..edits).map(reparent).collect()
    }

    fn respawn(&mut self, random: &mut Random) -> Vec<Spawn> {
        let leaves: Vec<usize> = (0..self.edits()).map(|_| self.pluck_leaf(random)).collect();
        let dead = BTreeSet::from_iter(leaves.iter().copied());
        let spawn = |replaces| {
            let parent = self.hang(replaces, |parent| dead.contains(&parent), random);
            let transform = self.shape.transform(NEARBY, random);
            self.nodes[replaces].transform = transform;
            Spawn {
                replaces,
                parent,
                transform,
            }
        };
        leaves.into_iter().map(spawn).collect()
    }
}
