//! Where a new item, leaf or twig goes.
//!
//! An R-tree takes the child that grows least, level by level. Under long churn that feeds large twigs, which
//! already hold most places, until they all overlap. Here the outskirts of a twig go to the twigs whose centres
//! are nearer, under whichever parent, so churn pulls each twig together as k-means would.

use std::array;

use pleach_simd::{Bounds, LANES};

use super::DynamicTree;
use crate::base::box_tree::{Item, Subtree, girth};

/// How much the growth of its girth counts against a parent, beside the distance to its centre. It keeps
/// huge boxes with each other.
const GROWTH_WEIGHT: f64 = 4.0;
/// How many nodes the search for a parent opens, once it has found one. It matters where all boxes overlap.
const MAX_DETOURS: usize = 24;
/// How much larger than the mean of its twig's leaves a new item may make one.
const MAX_LEAF_GROWTH: f32 = 1.25;
/// How much larger than others a twig of new items may be.
const MAX_TWIG_GROWTH: f32 = 1.5;

/// The best parent that a search has found.
struct Choice {
    node: Option<Subtree>,
    cost: f64,
    detours: usize,
}

impl DynamicTree {
    /// The node of some height that is the best parent for a box.
    pub(super) fn choose(&self, bounds: Bounds, height: u32) -> Subtree {
        let root = self.tree.root.expect("the caller has made a root");
        let mut best = Choice {
            node: None,
            cost: f64::INFINITY,
            detours: 0,
        };
        if root.height > height {
            self.choose_below(root, bounds, height, &mut best);
        }
        best.node.unwrap_or(root)
    }

    fn choose_below(&self, at: Subtree, bounds: Bounds, height: u32, best: &mut Choice) {
        let (node, is_last) = (self.node(at), at.height == height + 1);
        let costs: [f64; LANES] =
            array::from_fn(|lane| adoption_cost(node.boxes.get(lane), bounds, is_last));
        let mut lanes = node.used;
        // No cost is negative, so their bit patterns sort as their values do.
        while let Some(lane) = lanes.into_iter().min_by_key(|&lane| costs[lane].to_bits()) {
            let (child, is_first) = (at.child(node.children[lane]), best.node.is_none());
            lanes.set(lane, false);
            if is_last {
                if is_first || costs[lane] < best.cost {
                    (best.node, best.cost) = (Some(child), costs[lane]);
                }
                return;
            }
            if is_first || (costs[lane] < best.cost && best.detours < MAX_DETOURS) {
                best.detours += usize::from(!is_first);
                self.choose_below(child, bounds, height, best);
            }
        }
    }

    /// The leaf of a twig that has room and that a box enlarges least, unless that would make it much larger
    /// than the others or nearly as large as the twig.
    pub(super) fn choose_leaf(&self, twig: Subtree, bounds: Bounds) -> Option<u32> {
        let node = self.node(twig);
        let has_room = |&lane: &usize| {
            self.tree.leaves[node.children[lane] as usize].rows().len() < self.leaf_rows
        };
        let before = |lane| girth(node.boxes.get(lane));
        let after = |lane| girth(node.boxes.get(lane).union(bounds));
        let mean = node.used.into_iter().map(before).sum::<f32>() / node.used.len() as f32;
        let most = (MAX_LEAF_GROWTH * mean).min(girth(node.bounds()) / MAX_LEAF_GROWTH);
        let fitting = node
            .used
            .into_iter()
            .filter(|&lane| after(lane) <= most.max(before(lane)));
        // No growth is negative, so their bit patterns sort as their values do.
        let lane = fitting
            .filter(has_room)
            .min_by_key(|&lane| (after(lane) - before(lane)).to_bits());
        lane.map(|lane| node.children[lane])
    }

    /// Whether a twig of some items would be little larger than a typical one, and than those that its items
    /// would otherwise join. The twig that suits their whole box says nothing: it is just the largest nearby.
    pub(super) fn is_compact(&self, items: &[Item]) -> bool {
        let boxes = items.iter().map(|item| item.bounds);
        let own = girth(boxes.clone().fold(Bounds::EMPTY, Bounds::union)) / MAX_TWIG_GROWTH;
        // On a plane, eight leaves make a twig about three times as large.
        let is_typical = self.typical_girth().is_some_and(|leaf| own <= 3.0 * leaf);
        let mut sample = boxes.step_by(items.len().div_ceil(4));
        is_typical && sample.all(|bounds| own <= girth(self.node(self.choose(bounds, 1)).bounds()))
    }
}

/// How badly a node suits as the parent of a box. Unless `is_parent`, it is a lower bound for all the nodes
/// below that one.
#[inline(always)]
fn adoption_cost(node: Bounds, child: Bounds, is_parent: bool) -> f64 {
    // Squares overflow an f32.
    let middle =
        |of: Bounds, axis: usize| (f64::from(of.min[axis]) + f64::from(of.max[axis])) * 0.5;
    let offsets = [0, 1, 2].map(|axis| match (middle(child, axis), is_parent) {
        (at, true) => at - middle(node, axis),
        (at, false) => at - at.max(node.min[axis].into()).min(node.max[axis].into()),
    });
    let distance = offsets.iter().map(|n| n * n).sum::<f64>().sqrt();
    distance + GROWTH_WEIGHT * f64::from(girth(node.union(child)) - girth(node)).abs()
}
