//! The order of drawing.

use std::cmp::Ordering;

use crate::{NodeId, NodeRef, Scene, View};

#[derive(Clone, Copy)]
pub(super) struct SortKey {
    render_order: i32,
    /// `None` for an opaque node.
    distance: Option<f32>,
    sub_order: i32,
    /// Its place in depth-first order.
    index: u32,
    node: NodeId,
    stencil_test: u8,
}

impl SortKey {
    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        let by_blending = || match (self.distance, other.distance) {
            (Some(own), Some(others)) => others.total_cmp(&own),
            (own, others) => own.is_some().cmp(&others.is_some()),
        };
        (self.render_order.cmp(&other.render_order))
            .then_with(by_blending)
            .then(self.sub_order.cmp(&other.sub_order))
            .then(self.index.cmp(&other.index))
    }

    /// Whether it sorts as a node without attributes does.
    fn is_plain(&self) -> bool {
        self.render_order == 0 && self.distance.is_none() && self.sub_order == 0
    }
}

/// Sorts nodes that are in depth-first order, and their stencil tests if there are any.
///
/// Most nodes are plain, and those stay in the order that they have. Only the others are sorted.
pub(super) fn sort_draws(
    scene: &Scene,
    view: &View,
    nodes: &mut [NodeId],
    tests: &mut [u8],
    keys: &mut Vec<SortKey>,
) {
    keys.clear();
    let mut plain = 0;
    for index in 0..nodes.len() {
        let node = NodeRef::new(scene, scene.storage.location(nodes[index].slot()));
        let distance = || view.distance_to(node.world_position()) + 0.0;
        let key = SortKey {
            render_order: node.render_order(),
            distance: node.is_blended().then(distance),
            sub_order: node.sub_order(),
            index: index as u32,
            node: nodes[index],
            stencil_test: tests.get(index).copied().unwrap_or(0),
        };
        if key.is_plain() {
            place(&key, plain, nodes, tests);
            plain += 1;
        } else {
            keys.push(key);
        }
    }
    keys.sort_unstable_by(SortKey::compare);

    let is_early =
        |key: &SortKey| (key.render_order, key.distance.is_some(), key.sub_order) < (0, false, 0);
    let early = keys.partition_point(is_early);
    nodes.copy_within(..plain, early);
    if !tests.is_empty() {
        tests.copy_within(..plain, early);
    }
    for (index, key) in (0..early).chain(early + plain..).zip(keys) {
        place(key, index, nodes, tests);
    }
}

#[inline]
fn place(key: &SortKey, index: usize, nodes: &mut [NodeId], tests: &mut [u8]) {
    nodes[index] = key.node;
    if let Some(test) = tests.get_mut(index) {
        *test = key.stencil_test;
    }
}
