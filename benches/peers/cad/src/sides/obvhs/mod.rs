//! obvhs: a tree over the parts, and one of the same kind for each mesh.

mod trees;

use std::rc::Rc;

use obvhs::BvhBuildParams;
use obvhs::aabb::Aabb;
use obvhs::ray::Ray;
use obvhs::rt_triangle::RtTriangle;
use pleach_benches::Camera;
use rayon::prelude::*;

use self::trees::Tree;
pub(super) use self::trees::{Binary, Wide};
use super::frustum::{Frustum, Verdict};
use super::{Move, Order, Peer, Side, World, to_glam};
use crate::scenes::Mesh;

/// How many parts one task of the search for pairs takes.
const PARTS_PER_TASK: usize = 4096;

enum Shape<T> {
    Box(Aabb),
    /// The triangles are in the order of the tree's leaves.
    Triangles(Box<T>, Vec<RtTriangle>),
}

impl<T: Tree> Shape<T> {
    fn new(mesh: &Mesh) -> Self {
        let Some(mesh) = &mesh.triangles else {
            return Self::Box(to_obvhs(&mesh.bounds));
        };
        let corners = |t: &[u32; 3]| t.map(|i| mesh.vertices()[i as usize].into());
        let bounds = |t| Aabb::from_points(&corners(t));
        let boxes: Vec<Aabb> = mesh.indices().iter().map(bounds).collect();
        // A mesh's tree is built once, so every setting gets a good one.
        let tree = T::build(&boxes, BvhBuildParams::medium_build());
        let triangles = tree.order().iter().map(|&index| {
            let [a, b, c] = corners(&mesh.indices()[index as usize]);
            RtTriangle::new(a, b, c)
        });
        let triangles = triangles.collect();
        Self::Triangles(Box::new(tree), triangles)
    }

    #[inline]
    fn intersect(&self, ray: Ray) -> f32 {
        match self {
            Self::Box(bounds) => bounds.intersect_ray(&ray).max(0.0),
            Self::Triangles(tree, triangles) => {
                tree.cast(ray, |ray, i| triangles[i].intersect(ray))
            }
        }
    }
}

pub(super) struct Obvhs<T> {
    world: Rc<World>,
    params: BvhBuildParams,
    /// By part.
    boxes: Vec<Aabb>,
    shapes: Vec<Shape<T>>,
    tree: T,
    /// The boxes in the order of the tree's leaves. It is empty if each leaf is one exact box.
    leaf_boxes: Vec<Aabb>,
    found: Vec<u32>,
    /// One list for each task.
    pairs: Vec<Vec<[u32; 2]>>,
}

impl<T: Tree> Obvhs<T> {
    pub(super) fn new(world: Rc<World>, params: BvhBuildParams) -> Self {
        let mut peer = Self {
            boxes: world.boxes.iter().map(to_obvhs).collect(),
            shapes: world.meshes.iter().map(Shape::new).collect(),
            tree: T::default(),
            leaf_boxes: Vec::new(),
            found: Vec::new(),
            pairs: vec![Vec::new(); world.boxes.len().div_ceil(PARTS_PER_TASK)],
            world,
            params,
        };
        peer.build_tree();
        peer
    }
}

/// Calls `visit` with the place in the tree's order of each box that touches `region`.
#[inline]
fn touching(tree: &impl Tree, leaf_boxes: &[Aabb], region: &Aabb, mut visit: impl FnMut(usize)) {
    tree.near(region, |place| {
        if (leaf_boxes.get(place)).is_none_or(|bounds| bounds.intersect_aabb(region)) {
            visit(place);
        }
    });
}

impl<T: Tree> Side for Obvhs<T> {
    fn pick(&self, ray: &pleach::Ray) -> f32 {
        let whole = Ray::new_inf(to_glam(ray.origin()), to_glam(ray.direction()));
        self.tree.cast(whole, |shortened, place| {
            let misses = |bounds: &Aabb| bounds.intersect_ray(shortened) >= shortened.tmax;
            if self.leaf_boxes.get(place).is_some_and(misses) {
                return f32::INFINITY;
            }
            let instance = &self.world.instances[self.tree.order()[place] as usize];
            let [origin, direction] = instance.localize(ray);
            let local = Ray::new(origin, direction, 0.0, shortened.tmax);
            self.shapes[instance.mesh as usize].intersect(local)
        })
    }

    fn query_box(&mut self, region: &pleach::Aabb) -> usize {
        self.found.clear();
        touching(&self.tree, &self.leaf_boxes, &to_obvhs(region), |place| {
            self.found.push(self.tree.order()[place]);
        });
        self.found.len()
    }

    fn cull(&mut self, camera: &Camera, _: Order) {
        let frustum = Frustum::new(camera);
        let is_seen = |bounds: &Aabb| frustum.classify(bounds.min, bounds.max) != Verdict::Outside;
        self.found.clear();
        self.tree.cull(&frustum, |place, leaf| {
            if leaf == Verdict::Inside || self.leaf_boxes.get(place).is_none_or(is_seen) {
                self.found.push(self.tree.order()[place]);
            }
        });
    }

    fn found(&self) -> Vec<u32> {
        self.found.clone()
    }

    /// One query for each box, as in obvhs's physics example, but in the order of the tree, which
    /// keeps the nodes in the cache.
    fn find_pairs(&mut self) {
        let (tree, boxes, leaf_boxes) = (&self.tree, &self.boxes, &self.leaf_boxes);
        let order = tree.order();
        let tasks = self.pairs.par_iter_mut();
        let leaves = tree.places_in_spatial_order();
        tasks
            .zip(leaves.par_chunks(PARTS_PER_TASK))
            .for_each(|(pairs, places)| {
                pairs.clear();
                for own in places.iter().map(|&place| place as usize) {
                    let region = leaf_boxes.get(own).unwrap_or(&boxes[order[own] as usize]);
                    touching(tree, leaf_boxes, region, |other| {
                        if own < other {
                            pairs.push([order[own], order[other]]);
                        }
                    });
                }
            });
    }

    fn visit_pairs(&self, visit: &mut dyn FnMut([u32; 2])) {
        self.pairs.iter().flatten().copied().for_each(visit);
    }

    fn drop_tree(&mut self) {
        (self.tree, self.leaf_boxes) = Default::default();
    }

    fn build_tree(&mut self) {
        self.tree = T::build(&self.boxes, self.params);
        if self.params.max_prims_per_leaf > 1 {
            let order = self.tree.order().iter();
            self.leaf_boxes = order.map(|&part| self.boxes[part as usize]).collect();
        }
    }
}

impl<T: Tree> Peer for Obvhs<T> {
    fn follow(&mut self, moves: &[Move]) {
        self.tree.follow(moves);
    }
}

fn to_obvhs(bounds: &pleach::Aabb) -> Aabb {
    Aabb::new(to_glam(bounds.min), to_glam(bounds.max))
}
