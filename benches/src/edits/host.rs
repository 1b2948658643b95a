//! The scenes that large edits are made in.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use glam::DVec3;
use pleach::{Backend, NodeId};

use crate::check::Reference;
use crate::subject::VALID;
use crate::{Camera, Contender, Node, Pleach, Shape};

/// The two extremes of a tree.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Extreme {
    Flat,
    /// A single chain.
    Chain,
}

impl fmt::Display for Extreme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Flat => "flat",
            Self::Chain => "chain",
        })
    }
}

impl Extreme {
    pub(crate) fn generate(self, count: usize) -> Vec<Node> {
        match self {
            Self::Flat => Shape::Flat.generate(count),
            Self::Chain => Shape::Chains.grow(0..count),
        }
    }
}

/// A built and updated scene.
pub(super) struct Host {
    pub(super) pleach: Pleach,
    /// The nodes that it started with.
    pub(super) nodes: Vec<NodeId>,
}

impl Host {
    pub(super) fn new(nodes: &[Node], backend: Backend) -> Self {
        let mut host = Self {
            pleach: Pleach::new(backend),
            nodes: Vec::with_capacity(nodes.len()),
        };
        host.pleach.build(nodes, &mut host.nodes);
        host.pleach.update();
        host
    }

    /// Checks that the scene has `gained` nodes, and that what it derives from the tree that it
    /// reports agrees with an f64 walk of that tree.
    pub(super) fn check(&mut self, gained: usize) -> Result<()> {
        let scene = &self.pleach.scene;
        let handles: Vec<NodeId> = scene.nodes().collect();
        let (found, right) = (handles.len(), self.nodes.len() + gained);
        ensure!(found == right, "there are {found} nodes, not {right}");

        let indexes: HashMap<NodeId, usize> = handles.iter().copied().zip(0..).collect();
        let node = |id| scene.node(id).expect(VALID);
        let describe = |&id| Node {
            parent: node(id).parent().map(|parent| indexes[&parent]),
            transform: node(id).transform(),
        };
        let nodes: Vec<Node> = handles.iter().map(describe).collect();
        let position =
            |&id| DVec3::from(<[f32; 3]>::from(node(id).world_position()).map(f64::from));
        let landmarks: Vec<DVec3> = handles.iter().step_by(100).map(position).collect();
        ensure!(
            landmarks.iter().all(|point| point.is_finite()),
            "a position is not finite"
        );
        let camera = Camera::aim(&landmarks, &mut crate::seeded("host"));
        let checked = Reference::new(&nodes, camera).check(&mut self.pleach, &handles);
        checked.context("pleach disagrees with the f64 walk")
    }
}
