//! World state, and flat tests of one box against planes or a ray.

use std::ops::RangeInclusive;

use pleach::{Aabb, Affine, NodeId, Ray};
use rustc_hash::FxHashMap;

use super::Tree;
use super::matrix::{Bits, EPSILON, HUGE, Matrix, TINY, widen};

/// A box may be kept when outside by this share of its largest coordinate: the documented 2e-6,
/// and as much again for the rounding of the test.
const SLACK: f64 = 4e-6;

/// What an update should derive for one node.
#[derive(Clone, Copy)]
pub(crate) struct Derived {
    /// The product of the locals in f32, which the scene must match bit for bit.
    pub(crate) world: Affine,
    /// The same in f64, with none of the library's arithmetic.
    pub(crate) reference: Matrix,
    /// `None` without geometry, and when spoiled.
    pub(crate) own_box: Option<Aabb>,
    pub(crate) subtree_box: Option<Aabb>,
    pub(crate) spoiled: bool,
}

pub(crate) fn union(boxes: impl IntoIterator<Item = Option<Aabb>>) -> Option<Aabb> {
    boxes
        .into_iter()
        .flatten()
        .reduce(|a, b| Aabb::new(a.min.min_by_component(b.min), a.max.max_by_component(b.max)))
}

impl Tree {
    /// The world matrix of one node.
    pub(crate) fn world(&self, id: NodeId) -> Affine {
        let locals: Vec<Affine> = self.lineage(id).map(|id| self[id].local.matrix()).collect();
        locals
            .into_iter()
            .rev()
            .fold(Affine::IDENTITY, |parent, local| parent * local)
    }

    /// The same of a parent, where `None` is the scene.
    pub(crate) fn world_of(&self, parent: Option<NodeId>) -> Affine {
        parent.map_or(Affine::IDENTITY, |parent| self.world(parent))
    }

    pub(crate) fn local_box(&self, id: NodeId) -> Option<Aabb> {
        self[id].geometry.map(|id| self.geometries[&id])
    }

    /// A node's box after `matrix`, if both are finite.
    pub(crate) fn own_box(&self, id: NodeId, matrix: Affine) -> Option<Aabb> {
        let bounds = self.local_box(id)?.transformed(&matrix);
        (matrix.all_finite() && bounds.all_finite()).then_some(bounds)
    }

    /// The union of a subtree's boxes, where `matrix` is that of its root.
    pub(crate) fn subtree_box(&self, id: NodeId, matrix: Affine) -> Option<Aabb> {
        let of_child = |&child| self.subtree_box(child, matrix * self[child].local.matrix());
        union(
            self[id]
                .children
                .iter()
                .map(of_child)
                .chain([self.own_box(id, matrix)]),
        )
    }

    pub(crate) fn derive(&self) -> FxHashMap<NodeId, Derived> {
        let order = self.order();
        let mut all = FxHashMap::<NodeId, Derived>::default();
        all.reserve(order.len());
        for &id in &order {
            let node = &self[id];
            let (world, reference) = match node.place.parent() {
                Some(parent) => (all[&parent].world, all[&parent].reference),
                None => (Affine::IDENTITY, Matrix::exact(Affine::IDENTITY)),
            };
            let world = world * node.local.matrix();
            let reference = reference.times(&Matrix::of(node.local));
            let own_box = self.own_box(id, world);
            let spoiled = !world.all_finite() || own_box.is_some() != node.geometry.is_some();
            all.insert(
                id,
                Derived {
                    world,
                    reference,
                    own_box,
                    subtree_box: own_box,
                    spoiled,
                },
            );
        }
        for &id in order.iter().rev() {
            let below = all[&id].subtree_box;
            if let Some(parent) = self[id]
                .place
                .parent()
                .and_then(|parent| all.get_mut(&parent))
            {
                parent.subtree_box = union([parent.subtree_box, below]);
            }
        }
        all
    }
}

/// Whether a query should report a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Answer {
    No,
    /// Too close to call in f32.
    Either,
    Yes,
}

impl Answer {
    pub(crate) fn admits(self, reported: bool) -> bool {
        self != if reported { Self::No } else { Self::Yes }
    }
}

fn largest(values: impl IntoIterator<Item = f32>) -> f64 {
    values
        .into_iter()
        .fold(0.0, |most: f32, x| most.max(x.abs()))
        .into()
}

/// A region that is inverted or holds a NaN touches nothing.
pub(crate) fn touches(region: Aabb, bounds: Aabb) -> bool {
    (0..3).all(|i| {
        let (low, high) = (region.min[i], region.max[i]);
        low <= high && low <= bounds.max[i] && bounds.min[i] <= high
    })
}

pub(crate) fn in_view(planes: &[[f32; 4]], bounds: Aabb) -> Answer {
    let (min, max) = (widen(bounds.min), widen(bounds.max));
    let size = largest(bounds.floats());
    let against = |plane: &[f32; 4]| {
        let plane = plane.map(f64::from);
        let reach: f64 = (0..3)
            .map(|i| (plane[i] * min[i]).max(plane[i] * max[i]))
            .sum();
        match reach + plane[3] {
            0.0.. => Answer::Yes,
            distance if size < HUGE && distance < -SLACK * size - TINY => Answer::No,
            _ => Answer::Either,
        }
    };
    planes.iter().map(against).min().unwrap_or(Answer::Yes)
}

/// The distances between which the ray is within each pair of faces, moved out by `margin`.
fn slabs(ray: &Ray, bounds: Aabb, margin: f64) -> [[f64; 2]; 3] {
    let (origin, direction) = (widen(ray.origin()), widen(ray.direction()));
    let (min, max) = (widen(bounds.min), widen(bounds.max));
    std::array::from_fn(|i| {
        let (low, high) = (min[i] - origin[i] - margin, max[i] - origin[i] + margin);
        if direction[i] != 0.0 {
            let (a, b) = (low / direction[i], high / direction[i]);
            [a.min(b), a.max(b)]
        } else if low <= 0.0 && 0.0 <= high {
            [f64::NEG_INFINITY, f64::INFINITY]
        } else {
            [f64::INFINITY, f64::NEG_INFINITY]
        }
    })
}

/// Whether a sound ray hits a box, and the distances that may be reported.
pub(crate) fn on_ray(ray: &Ray, bounds: Aabb) -> (Answer, RangeInclusive<f64>) {
    let size = largest(bounds.floats()).max(largest(*ray.origin().as_array()));
    // The inverse of a denormal overflows.
    let steep = widen(ray.direction())
        .iter()
        .any(|d| *d != 0.0 && d.abs() < TINY);
    if size >= HUGE / 2.0 || steep {
        return (Answer::Either, 0.0..=f64::INFINITY);
    }
    let entry = |slabs: [[f64; 2]; 3]| slabs.iter().fold(0.0, |t: f64, slab| t.max(slab[0]));
    let later = |t: f64| t * (1.0 + 8.0 * EPSILON) + TINY;
    let (tight, loose) = (
        slabs(ray, bounds, 0.0),
        slabs(ray, bounds, SLACK * size + TINY),
    );

    // A box may be flat, so an axis's entry is never held against its own exit.
    let before_exits = |i: usize| (0..3).all(|j| i == j || later(tight[i][0]) <= tight[j][1]);
    let answer = if (0..3).all(|i| tight[i][1] >= 0.0 && before_exits(i)) {
        Answer::Yes
    } else if loose
        .iter()
        .all(|slab| entry(loose) <= slab[1] && slab[0] < f64::INFINITY)
    {
        Answer::Either
    } else {
        Answer::No
    };
    (answer, entry(loose)..=later(entry(tight)))
}
