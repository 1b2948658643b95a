//! parry3d: a `Bvh` over the parts, and a `TriMesh` for each mesh.

use std::rc::Rc;

use parry3d::bounding_volume::Aabb;
use parry3d::math::Vector;
use parry3d::partitioning::{Bvh, BvhBuildStrategy, BvhNode, BvhWorkspace, TraversalAction};
use parry3d::query::{Ray, RayCast};
use parry3d::shape::TriMesh;
use pleach_benches::Camera;

use super::frustum::{Frustum, Verdict};
use super::{Move, Order, Peer, REFIT_ALL_ABOVE_ONE_IN, Side, World};
use crate::scenes::Mesh;

enum Shape {
    Box(Aabb),
    Triangles(Box<TriMesh>),
}

impl Shape {
    fn new(mesh: &Mesh) -> Self {
        let Some(triangles) = &mesh.triangles else {
            return Self::Box(to_parry(&mesh.bounds));
        };
        let vertices = triangles.vertices().iter().map(|&v| Vector::from(v));
        let mesh = TriMesh::new(vertices.collect(), triangles.indices().to_vec());
        Self::Triangles(Box::new(mesh.expect("a mesh has triangles")))
    }
}

pub(super) struct Parry {
    world: Rc<World>,
    strategy: BvhBuildStrategy,
    boxes: Vec<Aabb>,
    shapes: Vec<Shape>,
    tree: Bvh,
    workspace: BvhWorkspace,
    found: Vec<u32>,
    pairs: Vec<(u32, u32)>,
}

impl Parry {
    pub(super) fn new(world: Rc<World>, strategy: BvhBuildStrategy) -> Self {
        let boxes: Vec<Aabb> = world.boxes.iter().map(to_parry).collect();
        Self {
            tree: Bvh::from_leaves(strategy, &boxes),
            shapes: world.meshes.iter().map(Shape::new).collect(),
            workspace: BvhWorkspace::default(),
            found: Vec::new(),
            pairs: Vec::new(),
            world,
            strategy,
            boxes,
        }
    }
}

impl Side for Parry {
    fn pick(&self, ray: &pleach::Ray) -> f32 {
        let test = |part: u32, best: f32| {
            let instance = &self.world.instances[part as usize];
            let [origin, direction] = instance.localize(ray).map(|v| v.to_array().into());
            let local = Ray::new(origin, direction);
            match &self.shapes[instance.mesh as usize] {
                Shape::Box(bounds) => bounds.cast_local_ray(&local, best, true),
                Shape::Triangles(mesh) => mesh.cast_local_ray(&local, best, true),
            }
        };
        let ray = Ray::new(vector(ray.origin()), vector(ray.direction()));
        let hit = self.tree.cast_ray(&ray, f32::MAX, test);
        hit.map_or(f32::INFINITY, |(_, distance)| distance)
    }

    fn query_box(&mut self, region: &pleach::Aabb) -> usize {
        self.found.clear();
        self.found
            .extend(self.tree.intersect_aabb(&to_parry(region)));
        self.found.len()
    }

    fn cull(&mut self, camera: &Camera, _: Order) {
        let (frustum, tree, found) = (Frustum::new(camera), &self.tree, &mut self.found);
        found.clear();
        let mut take = |node: &BvhNode| {
            found.extend(node.leaf_data());
            TraversalAction::Continue
        };
        tree.traverse_indexed(None, |node, index| {
            let [min, max] = [node.mins(), node.maxs()].map(|v| v.to_array().into());
            match frustum.classify(min, max) {
                Verdict::Outside => TraversalAction::Prune,
                Verdict::Inside if !node.is_leaf() => {
                    tree.traverse_indexed(Some(index), |node, _| take(node));
                    TraversalAction::Prune
                }
                _ => take(node),
            }
        });
    }

    fn found(&self) -> Vec<u32> {
        self.found.clone()
    }

    fn find_pairs(&mut self) {
        self.pairs = self.tree.traverse_bvtt_single_tree_parallel::<false>();
    }

    fn visit_pairs(&self, visit: &mut dyn FnMut([u32; 2])) {
        self.pairs.iter().for_each(|&pair| visit(pair.into()));
    }

    fn drop_tree(&mut self) {
        self.tree = Bvh::new();
    }

    fn build_tree(&mut self) {
        self.tree = Bvh::from_leaves(self.strategy, &self.boxes);
    }
}

impl Peer for Parry {
    fn follow(&mut self, moves: &[Move]) {
        if moves.len() * REFIT_ALL_ABOVE_ONE_IN <= self.boxes.len() {
            // This grows the ancestors and never shrinks them, which is parry's cheapest way.
            for Move { part, bounds } in moves {
                self.tree.insert(to_parry(bounds), *part);
            }
            return;
        }
        for Move { part, bounds } in moves {
            _ = (self.tree).insert_or_update_partially(to_parry(bounds), *part, 0.0);
        }
        self.tree.refit_parallel(&mut self.workspace);
    }
}

fn vector(vector: pleach::Vec3) -> Vector {
    Vector::from_array(vector.into())
}

fn to_parry(bounds: &pleach::Aabb) -> Aabb {
    Aabb::new(vector(bounds.min), vector(bounds.max))
}
