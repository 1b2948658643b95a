//! The scenes that features are tried in.

use anyhow::{Context, Result, ensure};
use pleach::{NodeId, NodeMut};

use super::bench::Bench;
use crate::check::Reference;
use crate::subject::VALID;
use crate::{Camera, Contender, Model, Node, Pleach};

/// A built and updated scene, beside its model.
pub(super) struct Stage {
    pub(super) model: Model,
    pub(super) pleach: Pleach,
    /// By index in the model.
    pub(super) handles: Vec<NodeId>,
    /// A node that is not in the model, and that a lift leaves alone.
    pub(super) at_rest: Option<NodeId>,
}

impl Stage {
    pub(super) fn new(bench: &Bench<'_>) -> Self {
        Self::of(bench, Model::new(bench.shape, bench.plan.nodes))
    }

    pub(super) fn of(bench: &Bench<'_>, model: Model) -> Self {
        let (mut pleach, mut handles) = (Pleach::new(bench.plan.backend), Vec::new());
        pleach.build(model.nodes(), &mut handles);
        pleach.update();
        Self {
            model,
            pleach,
            handles,
            at_rest: None,
        }
    }

    pub(super) fn node_mut(&mut self, index: usize) -> NodeMut<'_> {
        let node = self.pleach.scene.node_mut(self.handles[index]);
        node.expect(VALID)
    }

    /// Calls `write` on each node, with its index and what the model says of it.
    pub(super) fn write_all(&mut self, mut write: impl FnMut(&mut NodeMut<'_>, usize, Node)) {
        for index in 0..self.handles.len() {
            let node = self.model.nodes()[index];
            write(&mut self.node_mut(index), index, node);
        }
    }

    /// Moves every node, here and in the model.
    pub(super) fn lift(&mut self) {
        let height = self.model.lift();
        match self.at_rest {
            None => self.pleach.lift_all(height),
            Some(at_rest) => self.pleach.scene.edit_transforms(|node, transform| {
                transform.position.y += if node == at_rest { 0.0 } else { height };
            }),
        }
    }

    /// A camera for each step of a race.
    pub(super) fn cameras(&self, bench: &Bench<'_>, seed: &str) -> Vec<Camera> {
        let random = &mut crate::seeded(seed);
        (0..bench.steps())
            .map(|_| self.model.camera(random))
            .collect()
    }

    /// Checks that the last update took in every node.
    pub(super) fn check_all_moved(&self) -> Result<()> {
        let changed = self.pleach.frame().stats().nodes_changed;
        ensure!(changed == self.handles.len(), "only {changed} nodes moved");
        Ok(())
    }

    /// Checks an updated scene with no hidden node against an f64 walk.
    pub(super) fn check(&mut self) -> Result<()> {
        self.check_through(self.model.camera(&mut crate::seeded("stage")))
    }

    /// As [`Stage::check`], with the camera whose visible set is checked.
    pub(super) fn check_through(&mut self, camera: Camera) -> Result<()> {
        let reference = Reference::new(self.model.nodes(), camera);
        let checked = reference.check(&mut self.pleach, &self.handles);
        checked.context("pleach disagrees with the f64 walk")
    }
}
