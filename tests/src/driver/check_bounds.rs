//! The boxes and spheres that a node gives, with or without an update.

use pleach::{Aabb, Affine, NodeId, Sphere};

use super::subject::Subject;
use crate::input::Checks;
use crate::model::matrix::{
    Bits, EPSILON, TINY, axes, length, minus, narrow, widen, with_translation,
};

impl Subject {
    pub(super) fn check_bounds(&self, id: NodeId) {
        let (node, tree) = (self.scene.node(id).unwrap(), &self.model.tree);
        let (world, local) = (tree.world(id), tree.local_box(id));
        let (own, subtree) = (
            tree.own_box(id, |id| tree.world(id)),
            tree.subtree_box(id, world),
        );
        let parent = match tree[id].place.parent() {
            Some(parent) => tree.world(parent),
            None => with_translation(Affine::IDENTITY, -narrow(self.model.origin)),
        };
        let in_parent = tree.subtree_box_in(id, tree[id].local.matrix(), parent.inverse());
        assert_eq!(node.has_geometry(), local.is_some());
        assert_eq!(node.own_bounds(), local, "the local box of {id:?}");
        assert_eq!(node.own_world_bounds(), own, "the own box of {id:?}");
        assert_eq!(node.world_bounds(), subtree, "the bounds of {id:?}");
        assert_eq!(node.bounds_in_parent(), in_parent, "{id:?} in its parent");
        if self.checks == Checks::Hierarchy {
            return;
        }

        assert_sphere(node.own_sphere(), local, Affine::IDENTITY, local);
        match tree[id].skin {
            Some(_) => assert_sphere(node.own_world_sphere(), own, Affine::IDENTITY, own),
            None => assert_sphere(node.own_world_sphere(), local, world, own),
        }
        if tree[id].children.is_empty() {
            assert_eq!(node.world_sphere(), node.own_world_sphere());
        } else {
            assert_sphere(node.world_sphere(), subtree, Affine::IDENTITY, subtree);
        }
    }
}

/// A sphere holds the corners of `inner` after `matrix`, and is no larger than that round `outer`.
#[track_caller]
fn assert_sphere(sphere: Option<Sphere>, inner: Option<Aabb>, matrix: Affine, outer: Option<Aabb>) {
    assert_eq!(sphere.is_some(), outer.is_some(), "{sphere:?} of {outer:?}");
    let (Some(sphere), Some(inner), Some(outer)) = (sphere, inner, outer) else {
        return;
    };
    let (axes, shift, ends) = (axes(matrix), widen(matrix.translation()), inner.floats());
    let terms = (0..6).map(|i| length(axes[i % 3]) * (f64::from(ends[i]).abs() + TINY));
    let slack = 8.0 * EPSILON * (terms.sum::<f64>() + length(shift)) + TINY;
    let radius = f64::from(sphere.radius);
    for corner in 0..8 {
        let point = widen([0, 1, 2].map(|k| ends[k + 3 * (corner >> k & 1)]));
        let placed =
            [0, 1, 2].map(|i| shift[i] + (0..3).map(|k| axes[k][i] * point[k]).sum::<f64>());
        let distance = length(minus(placed, widen(sphere.center)));
        assert!(
            distance <= radius + slack,
            "{sphere:?} misses {inner:?} under {matrix:?}"
        );
    }
    let most = length(minus(widen(outer.max), widen(outer.min))) / 2.0 + slack;
    assert!(
        radius <= most || most > f32::MAX.into(),
        "{sphere:?} is loose round {outer:?}"
    );
}
