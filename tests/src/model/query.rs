//! World state, and flat tests of one box against planes or a ray.

use std::ops::RangeInclusive;

use pleach::{Aabb, Affine, NodeId, Ray, Sphere};
use rustc_hash::FxHashMap;

use super::matrix::{Bits, EPSILON, HUGE, Matrix, TINY, dot, length, widen, with_translation};
use super::{Node, Tree};

/// A box may be kept when outside by this share of its largest coordinate: the documented 2e-6,
/// and as much again for the rounding of the test.
const SLACK: f64 = 4e-6;

/// What an update should derive for one node.
#[derive(Clone, Copy)]
pub(crate) struct Derived {
    /// The product of the locals in f32, which the scene must match bit for bit.
    pub(crate) world: Affine,
    /// `None` without geometry, and when spoiled.
    pub(crate) own_box: Option<Aabb>,
    pub(crate) subtree_box: Option<Aabb>,
    pub(crate) spoiled: bool,
    /// Whether it and all its ancestors are visible and enabled.
    pub(crate) is_shown: bool,
    /// Whether it or an ancestor is the root of a level other than the finest.
    pub(crate) is_coarse: bool,
}

pub(crate) type World = FxHashMap<NodeId, Derived>;

/// A box after `matrix`, if both are finite.
pub(crate) fn placed(local: Aabb, matrix: Affine) -> Option<Aabb> {
    let bounds = local.transformed(&matrix);
    (matrix.all_finite() && bounds.all_finite()).then_some(bounds)
}

impl Node {
    fn world_under(&self, parent: Affine) -> Affine {
        let world = parent * self.local.matrix();
        self.anchored
            .map_or(world, |position| with_translation(world, position))
    }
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
        let lineage: Vec<_> = self.lineage(id).collect();
        let step = |parent, &id: &NodeId| self[id].world_under(parent);
        lineage.iter().rev().fold(Affine::IDENTITY, step)
    }

    /// The same of a parent, where `None` is the scene.
    pub(crate) fn world_of(&self, parent: Option<NodeId>) -> Affine {
        parent.map_or(Affine::IDENTITY, |parent| self.world(parent))
    }

    pub(crate) fn local_box(&self, id: NodeId) -> Option<Aabb> {
        self[id].geometry.map(|id| self.geometries[&id])
    }

    /// The union of a subtree's world boxes, where `matrix` is the world matrix of its root.
    pub(crate) fn subtree_box(&self, id: NodeId, matrix: Affine) -> Option<Aabb> {
        let of_child = |&child: &NodeId| self.subtree_box(child, self[child].world_under(matrix));
        let own = self.own_box(id, |other| {
            if other == id {
                matrix
            } else {
                self.world(other)
            }
        });
        union(self[id].children.iter().map(of_child).chain([own]))
    }

    /// The same in the space that `matrix` takes its root to, and `from_world` the world.
    pub(crate) fn subtree_box_in(
        &self,
        id: NodeId,
        matrix: Affine,
        from_world: Option<Affine>,
    ) -> Option<Aabb> {
        let of_child = |&child: &NodeId| {
            self.subtree_box_in(child, matrix * self[child].local.matrix(), from_world)
        };
        let own = || match self[id].skin {
            Some(_) => placed(self.own_box(id, |id| self.world(id))?, from_world?),
            None => placed(self.local_box(id)?, matrix),
        };
        union(self[id].children.iter().map(of_child).chain([own()]))
    }

    /// Every world matrix in f64, with none of the library's arithmetic.
    pub(crate) fn reference_matrices(&self) -> FxHashMap<NodeId, Matrix> {
        let (mut all, identity) = (FxHashMap::default(), Matrix::exact(Affine::IDENTITY));
        for id in self.order() {
            let node = &self[id];
            let parent = node
                .place
                .parent()
                .map_or(&identity, |parent| &all[&parent]);
            let world = parent.times(&Matrix::of(node.local));
            all.insert(id, node.anchored.map_or(world, |at| world.moved_to(at)));
        }
        all
    }

    pub(crate) fn derive(&self) -> World {
        self.derive_nodes(&self.order())
    }

    /// The same for some nodes, which come after their parents and include their skins' joints. A
    /// subtree's box covers only these nodes.
    pub(crate) fn derive_nodes(&self, order: &[NodeId]) -> World {
        let mut all = World::default();
        all.reserve(order.len());
        let root = Derived {
            world: Affine::IDENTITY,
            own_box: None,
            subtree_box: None,
            spoiled: false,
            is_shown: true,
            is_coarse: false,
        };
        let members = self.memberships();
        for &id in order {
            let node = &self[id];
            let parent = node.place.parent().map_or(&root, |parent| &all[&parent]);
            let derived = Derived {
                world: node.world_under(parent.world),
                is_shown: parent.is_shown && node.state.visible && node.state.enabled,
                is_coarse: parent.is_coarse || members.get(&id).is_some_and(|own| own.level > 0),
                ..root
            };
            all.insert(id, derived);
        }
        // A joint may come after its mesh.
        for &id in order {
            let own_box = self.own_box(id, |id| all[&id].world);
            let derived = all.get_mut(&id).unwrap();
            (derived.own_box, derived.subtree_box) = (own_box, own_box);
            derived.spoiled =
                !derived.world.all_finite() || own_box.is_some() != self[id].geometry.is_some();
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
    pub(crate) fn of(is_surely_in: bool, is_surely_out: bool) -> Self {
        match (is_surely_in, is_surely_out) {
            (true, _) => Self::Yes,
            (_, true) => Self::No,
            _ => Self::Either,
        }
    }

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
pub(crate) fn touches(region: Aabb, bounds: Aabb) -> Answer {
    let is_touching = (0..3).all(|i| {
        let (low, high) = (region.min[i], region.max[i]);
        low <= high && low <= bounds.max[i] && bounds.min[i] <= high
    });
    Answer::of(is_touching, true)
}

pub(crate) fn in_sphere(sphere: Sphere, bounds: Aabb) -> Answer {
    let (center, radius) = (widen(sphere.center), f64::from(sphere.radius));
    if !sphere.center.all_finite() || radius.is_nan() || radius < 0.0 {
        return Answer::No;
    }
    let (min, max) = (widen(bounds.min), widen(bounds.max));
    let gap = length([0, 1, 2].map(|i| center[i] - center[i].clamp(min[i], max[i])));
    Answer::of(gap <= radius, gap > radius * (1.0 + SLACK) + TINY)
}

/// A plane as a view or a filter keeps it, unless it is degenerate or not finite.
pub(crate) fn unit_plane(plane @ [x, y, z, _]: [f32; 4]) -> Option<[f32; 4]> {
    let unit = plane.map(|n| (f64::from(n) / length(widen([x, y, z]))) as f32);
    unit.iter().all(|n| n.is_finite()).then_some(unit)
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

/// A ray, and the distances that its limit and some section planes leave of it.
#[derive(Debug)]
pub(crate) struct Beam {
    pub(crate) ray: Ray,
    /// What surely counts.
    pub(crate) tight: [f64; 2],
    /// What may.
    pub(crate) loose: [f64; 2],
}

impl Beam {
    pub(crate) fn new(ray: Ray, limit: f32, sections: &[[f32; 4]]) -> Self {
        let (mut near, mut far) = (f64::NEG_INFINITY, f64::from(limit));
        for &[x, y, z, offset] in sections {
            let normal = widen([x, y, z]);
            let height = dot(normal, widen(ray.origin())) + f64::from(offset);
            match dot(normal, widen(ray.direction())) {
                rate if rate > 0.0 => near = near.max(-height / rate),
                rate if rate < 0.0 => far = far.min(-height / rate),
                _ if height < 0.0 => far = f64::NEG_INFINITY,
                _ => {}
            }
        }
        let nudge = |t: f64, way: f64| t * (1.0 + way * t.signum() * EPSILON) + way * TINY;
        Self {
            ray,
            tight: [nudge(near, 1.0), nudge(far, -1.0)],
            loose: [nudge(near, -1.0), nudge(far, 1.0)],
        }
    }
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
pub(crate) fn on_ray(beam: &Beam, bounds: Aabb) -> (Answer, RangeInclusive<f64>) {
    let ray = &beam.ray;
    let size = largest(bounds.floats()).max(largest(*ray.origin().as_array()));
    // The inverse of a denormal overflows.
    let steep = widen(ray.direction())
        .iter()
        .any(|d| *d != 0.0 && d.abs() < TINY);
    if size >= HUGE / 2.0 || steep {
        return (Answer::Either, 0.0..=f64::INFINITY);
    }
    let entry = |slabs: [[f64; 2]; 4]| slabs.iter().fold(0.0, |t: f64, slab| t.max(slab[0]));
    let later = |t: f64| t * (1.0 + 8.0 * EPSILON) + TINY;
    let with = |[x, y, z]: [[f64; 2]; 3], stretch| [x, y, z, stretch];
    let tight = with(slabs(ray, bounds, 0.0), beam.tight);
    let loose = with(slabs(ray, bounds, SLACK * size + TINY), beam.loose);

    // A box may be flat, so an axis's entry is never held against its own exit.
    let before_exits = |i: usize| (0..4).all(|j| i == j || later(tight[i][0]) <= tight[j][1]);
    let answer = if (0..4).all(|i| tight[i][1] >= 0.0 && before_exits(i))
        && beam.tight[0] <= beam.tight[1]
    {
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
