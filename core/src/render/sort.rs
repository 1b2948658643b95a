//! The order of drawing.

use std::cmp::Ordering;

use crate::spatial::SpecialRows;
use crate::storage::Location;
use crate::{NodeId, NodeRef, Scene, View};

/// What a draw is sorted by, and the draw itself.
#[derive(Clone, Copy)]
pub(super) struct SortKey {
    pub(super) render_order: i32,
    /// A blended node's distance from the eye, or `None` for an opaque node.
    distance: Option<f32>,
    sub_order: i32,
    /// It rises in depth-first order.
    pub(super) index: u32,
    node: NodeId,
    stencil_test: u8,
}

impl SortKey {
    #[inline]
    fn compare(&self, other: &Self) -> Ordering {
        self.compare_orders(other)
            .then(self.index.cmp(&other.index))
    }

    /// Compares all but the place in the tree.
    #[inline]
    pub(super) fn compare_orders(&self, other: &Self) -> Ordering {
        let by_blending = || match (self.distance, other.distance) {
            (Some(own), Some(others)) => others.total_cmp(&own),
            (own, others) => own.is_some().cmp(&others.is_some()),
        };
        (self.render_order.cmp(&other.render_order))
            .then_with(by_blending)
            .then(self.sub_order.cmp(&other.sub_order))
    }

    #[inline]
    pub(super) fn is_blended(&self) -> bool {
        self.distance.is_some()
    }

    /// Whether it is drawn before the opaque nodes that have the default orders.
    pub(super) fn is_early(&self) -> bool {
        (self.render_order, self.distance.is_some(), self.sub_order) < (0, false, 0)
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

/// Replaces `keys` with those of the draws that a search has set aside to sort. Their indexes, which also
/// serve for any `stencil_tests`, start at `first`.
pub(super) fn make_keys(
    scene: &Scene,
    view: &View,
    special: &[SpecialRows],
    first: usize,
    stencil_tests: &[u8],
    keys: &mut Vec<SortKey>,
) {
    keys.clear();
    for rows in special {
        for row in rows.to_sort {
            let node = NodeRef::new(scene, Location::new(rows.page, row));
            // Adding zero turns -0 into 0, which `total_cmp` would tell apart.
            let distance = || draw_distance(view, node) + 0.0;
            let index = first + keys.len();
            keys.push(SortKey {
                render_order: node.render_order(),
                distance: node.is_blended().then(distance),
                sub_order: node.sub_order(),
                index: index as u32,
                node: node.id(),
                stencil_test: stencil_tests.get(index).copied().unwrap_or(0),
            });
        }
    }
}

/// Sorts the draws that a search has set aside, and adds them to `nodes`. If there are any
/// `stencil_tests`, they are those of `nodes` and then those of the draws to sort.
///
/// The draws in `nodes` all sort alike, so they stay together and in their order.
pub(super) fn sort_draws(
    scene: &Scene,
    view: &View,
    special: &[SpecialRows],
    nodes: &mut Vec<NodeId>,
    stencil_tests: &mut [u8],
    keys: &mut Vec<SortKey>,
) {
    let plain = nodes.len();
    make_keys(scene, view, special, plain, stencil_tests, keys);
    keys.sort_unstable_by(SortKey::compare);
    nodes.extend(keys.iter().map(|key| key.node));

    // Move the plain draws between the sorted draws that come before them and those that come after.
    let early = keys.partition_point(SortKey::is_early);
    if early > 0 {
        nodes.copy_within(..plain, early);
        if !stencil_tests.is_empty() {
            stencil_tests.copy_within(..plain, early);
        }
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
