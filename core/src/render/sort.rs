//! The order of drawing.

use std::cmp::Ordering;

use crate::{NodeId, NodeRef, Scene, View};

/// What a draw is sorted by, and the draw itself.
#[derive(Clone, Copy)]
pub(super) struct SortKey {
    render_order: i32,
    /// A blended node's distance from the eye, or `None` for an opaque node.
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

    /// Whether the node is opaque and has the default orders. Such nodes keep depth-first order.
    fn is_plain(&self) -> bool {
        self.render_order == 0 && self.distance.is_none() && self.sub_order == 0
    }
}

/// The distance by which a view sorts a blended node.
#[inline]
pub(super) fn draw_distance(view: &View, node: NodeRef<'_>) -> f32 {
    // A skinned node is drawn where its joints are, wherever its origin is.
    if (view.sorts_by_bounds || node.skin().is_some())
        && let Some(bounds) = node.own_world_bounds()
    {
        return view.distance_to(bounds.center());
    }
    view.distance_to(node.world_position())
}

/// Sorts nodes that are in depth-first order, and their stencil tests if there are any.
///
/// Most nodes are plain, and those stay in the order that they have. Only the others are sorted.
pub(super) fn sort_draws(
    scene: &Scene,
    view: &View,
    nodes: &mut [NodeId],
    stencil_tests: &mut [u8],
    keys: &mut Vec<SortKey>,
) {
    keys.clear();
    let mut plain = 0;
    for index in 0..nodes.len() {
        let node = NodeRef::new(scene, scene.storage.location(nodes[index].slot()));
        // Adding zero turns -0 into 0, which `total_cmp` would tell apart.
        let distance = || draw_distance(view, node) + 0.0;
        let key = SortKey {
            render_order: node.render_order(),
            distance: node.is_blended().then(distance),
            sub_order: node.sub_order(),
            index: index as u32,
            node: nodes[index],
            stencil_test: stencil_tests.get(index).copied().unwrap_or(0),
        };
        if key.is_plain() {
            place(&key, plain, nodes, stencil_tests);
            plain += 1;
        } else {
            keys.push(key);
        }
    }
    keys.sort_unstable_by(SortKey::compare);

    // The plain nodes now lie at the front. Move them between the sorted nodes that come before
    // them and those that come after.
    let is_early =
        |key: &SortKey| (key.render_order, key.distance.is_some(), key.sub_order) < (0, false, 0);
    let early = keys.partition_point(is_early);
    nodes.copy_within(..plain, early);
    if !stencil_tests.is_empty() {
        stencil_tests.copy_within(..plain, early);
    }
    for (index, key) in (0..early).chain(early + plain..).zip(keys) {
        place(key, index, nodes, stencil_tests);
    }
}

/// Writes a draw at `index` of the list.
#[inline]
fn place(key: &SortKey, index: usize, nodes: &mut [NodeId], stencil_tests: &mut [u8]) {
    nodes[index] = key.node;
    if let Some(test) = stencil_tests.get_mut(index) {
        *test = key.stencil_test;
    }
}
