//! The plain truth about a scene, which contenders are driven from and checked against.

mod step;
mod walk;

use glam::DVec3;
use rand::Rng;

pub(crate) use step::Step;
pub(crate) use walk::{Bounds, Walk};

use crate::{Node, Random, Shape};

/// About how many positions cameras are aimed by.
const LANDMARKS: usize = 4000;

/// A scene as a parent array. A node's index is its name in every step.
#[derive(Clone, Debug)]
pub struct Model {
    shape: Shape,
    nodes: Vec<Node>,
    child_counts: Vec<u32>,
    /// Every leaf once, and nodes that have since had a child, which are dropped when drawn.
    leaves: Vec<usize>,
    in_leaves: Vec<bool>,
    /// A sample of world positions.
    landmarks: Vec<DVec3>,
    /// Whether the last lift was upward.
    lifted: bool,
}

impl Model {
    /// The seeded scene of this shape and size.
    pub fn new(shape: Shape, count: usize) -> Self {
        Self::from_nodes(shape, shape.generate(count))
    }

    pub(crate) fn from_nodes(shape: Shape, nodes: Vec<Node>) -> Self {
        let mut child_counts = vec![0; nodes.len()];
        for parent in nodes.iter().filter_map(|node| node.parent) {
            child_counts[parent] += 1;
        }
        let in_leaves: Vec<bool> = child_counts.iter().map(|&count| count == 0).collect();
        let leaves = (0..nodes.len()).filter(|&node| in_leaves[node]).collect();
        let landmarks = landmarks(&nodes);
        Self {
            shape,
            nodes,
            child_counts,
            leaves,
            in_leaves,
            landmarks,
            lifted: false,
        }
    }

    /// The nodes, which are in depth-first order until the tree is edited.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// By index, how many nodes each subtree has. Parents must come before their children.
    pub(crate) fn subtree_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![1; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                sizes[parent] += sizes[index];
            }
        }
        sizes
    }

    /// The same tree, numbered in depth-first order again.
    pub(crate) fn sorted(&self) -> Self {
        let order = walk::depth_first(&self.nodes);
        let mut rank = vec![0; order.len()];
        for (index, &node) in order.iter().enumerate() {
            rank[node] = index;
        }
        let renumber = |&old: &usize| {
            let Node { parent, transform } = self.nodes[old];
            Node {
                parent: parent.map(|parent| rank[parent]),
                transform,
            }
        };
        Self::from_nodes(self.shape, order.iter().map(renumber).collect())
    }

    /// Takes a random leaf out of the draw, until it is [offered](Self::offer) again.
    fn draw_leaf(&mut self, random: &mut Random) -> usize {
        loop {
            let node = self
                .leaves
                .swap_remove(random.random_range(0..self.leaves.len()));
            self.in_leaves[node] = false;
            if self.child_counts[node] == 0 {
                return node;
            }
        }
    }

    fn offer(&mut self, node: usize) {
        if self.child_counts[node] == 0 && !self.in_leaves[node] {
            self.in_leaves[node] = true;
            self.leaves.push(node);
        }
    }

    /// Draws a leaf and takes it from its parent.
    fn pluck_leaf(&mut self, random: &mut Random) -> usize {
        let leaf = self.draw_leaf(random);
        if let Some(parent) = self.nodes[leaf].parent.take() {
            self.child_counts[parent] -= 1;
            self.offer(parent);
        }
        leaf
    }

    /// Hangs a plucked leaf under a random node that is not `barred`, and returns that node.
    fn hang(&mut self, leaf: usize, barred: impl Fn(usize) -> bool, random: &mut Random) -> usize {
        loop {
            let parent = random.random_range(0..self.nodes.len());
            if !barred(parent) {
                self.nodes[leaf].parent = Some(parent);
                self.child_counts[parent] += 1;
                self.offer(leaf);
                return parent;
            }
        }
    }
}

fn landmarks(nodes: &[Node]) -> Vec<DVec3> {
    let matrices = walk::world_matrices(nodes, &walk::depth_first(nodes));
    let mut random = crate::seeded("landmarks");
    let landmark = |_| matrices[random.random_range(0..nodes.len())].translation;
    (0..LANDMARKS).map(landmark).collect()
}
