//! Where a new item, leaf or twig goes.
//!
//! An R-tree takes the child that grows least, level by level. Under long churn that feeds large twigs, which
//! already hold most places, until they all overlap. Here the outskirts of a twig go to the twigs whose centres
//! are nearer, under whichever parent, so churn pulls each twig together as k-means would.

use std::array;

use pleach_simd::{Bounds, BoxBlock, LANES};

use super::DynamicTree;
use crate::base::box_tree::{Item, Subtree, girth};

/// How much the growth of its girth counts against a parent, beside the distance to its centre. It keeps
/// huge boxes with each other.
const GROWTH_WEIGHT: f32 = 0.5;
/// How many nodes the search for a parent opens, once it has found one. It matters where all boxes overlap.
const MAX_DETOURS: usize = 24;
/// How much larger than the mean of its twig's leaves a new item may make one.
const MAX_LEAF_GROWTH: f32 = 1.25;
/// How much larger than others a twig of new items may be.
const MAX_TWIG_GROWTH: f32 = 1.5;

/// The best parent that a search has found.
struct Choice {
    node: Option<Subtree>,
    cost: f32,
    detours: usize,
}

impl DynamicTree {
    /// The node of some height that is the best parent for a box.
    pub(super) fn choose(&self, bounds: Bounds, height: u32) -> Subtree {
        let root = self.tree.root.expect("the caller has made a root");
        let mut best = Choice {
            node: None,
            cost: f32::INFINITY,
            detours: 0,
        };
        if root.height > height {
            self.choose_below(root, bounds, height, &mut best);
        }
        best.node.unwrap_or(root)
    }

    fn choose_below(&self, at: Subtree, bounds: Bounds, height: u32, best: &mut Choice) {
        let (node, is_last) = (self.node(at), at.height == height + 1);
        let costs = adoption_costs(&node.boxes, bounds, is_last);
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
            if !is_first && (costs[lane] >= best.cost || best.detours == MAX_DETOURS) {
                return;
            }
            best.detours += usize::from(!is_first);
            self.choose_below(child, bounds, height, best);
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

/// How badly each of some nodes suits as the parent of a box. Unless `is_parent`, it is a lower bound for all the
/// nodes below that one. It is on the scale of a [`girth`], so that it cannot overflow.
#[inline(always)]
fn adoption_costs(nodes: &BoxBlock, child: Bounds, is_parent: bool) -> [f32; LANES] {
    let positive = |n: f32| if n > 0.0 { n } else { 0.0 };
    let (mut distances, mut growths) = ([0.0; LANES], [0.0; LANES]);
    for axis in 0..3 {
        let (low, high) = (child.min[axis] * 0.125, child.max[axis] * 0.125);
        let middle = (low + high) * 0.5;
        for lane in 0..LANES {
            let node = nodes.get(lane);
            let (min, max) = (node.min[axis] * 0.125, node.max[axis] * 0.125);
            let offset = match is_parent {
                true => (middle - (min + max) * 0.5).abs(),
                false => positive(min - middle) + positive(middle - max),
            };
            // Going by the greatest offset makes the region of each twig about a box.
            distances[lane] += positive(offset - distances[lane]);
            growths[lane] += positive(min - low) + positive(high - max);
        }
    }
    array::from_fn(|lane| distances[lane] + GROWTH_WEIGHT * growths[lane])
}
