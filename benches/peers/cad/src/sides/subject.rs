//! pleach, through its public API.

use std::hint::black_box;
use std::ops::Range;
use std::slice;

use anyhow::Result;
use glam::{Affine3A, Mat4};
use pleach::{
    Aabb, Depth, Filter, Frame, GeometryId, Indexing, NodeId, PairQuery, Pairs, Ray, Scene, View,
};
use pleach_benches::Camera;

use super::{Instance, Order, Side, World};
use crate::scenes::{Edit, Model, Placement};

const VALID: &str = "the benchmark makes only valid calls";

pub(crate) struct Subject {
    scene: Scene,
    indexing: Indexing,
    root: NodeId,
    /// By mesh.
    geometries: Vec<GeometryId>,
    /// By part.
    nodes: Vec<NodeId>,
    /// By GPU slot.
    parts: Vec<u32>,
    filter: Filter,
    /// One list, in the form that a cull of several views fills.
    found: Vec<Vec<NodeId>>,
    pairs: Pairs,
}

impl Subject {
    pub(crate) fn new(model: &Model, indexing: Indexing) -> Result<Self> {
        let mut scene = Scene::new();
        scene.set_indexing(indexing);
        let mut geometries = Vec::new();
        for mesh in &model.meshes {
            let geometry = scene.add_geometry(mesh.bounds)?;
            scene.set_geometry_triangles(geometry, mesh.triangles.clone())?;
            geometries.push(geometry);
        }
        let root = scene.spawn(None)?;
        let mut subject = Self {
            nodes: vec![root; model.parts.len()],
            parts: Vec::new(),
            filter: Filter::new(),
            found: vec![Vec::new()],
            pairs: Pairs::new(),
            scene,
            indexing,
            root,
            geometries,
        };
        subject.spawn(model, 0..model.parts.len())?;
        subject.update();
        Ok(subject)
    }

    fn spawn(&mut self, model: &Model, parts: Range<usize>) -> Result<()> {
        for index in parts {
            let part = &model.parts[index];
            let parent = part.parent.map_or(self.root, |parent| self.nodes[parent]);
            let node = self.scene.spawn(Some(parent))?;
            (self.scene.node_mut(node)?)
                .set_geometry(Some(self.geometries[part.mesh]))?
                .set_tags(part.tag);
            self.nodes[index] = node;
            self.parts.resize(self.scene.gpu_slot_count() as usize, 0);
            self.parts[node.gpu_slot() as usize] = index as u32;
            self.place(model, index)?;
        }
        Ok(())
    }

    fn place(&mut self, model: &Model, part: usize) -> Result<()> {
        let mut node = self.scene.node_mut(self.nodes[part])?;
        match model.parts[part].placement {
            Placement::Matrix(matrix) => node.set_local_matrix(matrix),
            Placement::Transform(transform) => node.set_transform(transform),
        };
        Ok(())
    }

    /// Makes the edits that the model has been through, without an update.
    pub(crate) fn apply(&mut self, model: &Model, edits: &[Edit]) -> Result<()> {
        for edit in edits {
            match edit {
                Edit::Moved(parts) => self.place(model, parts.start)?,
                Edit::Respawned(parts) => {
                    self.scene.despawn_tree(self.nodes[parts.start])?;
                    self.spawn(model, parts.clone())?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn update(&mut self) {
        black_box(self.scene.update());
    }

    pub(crate) fn scene(&self) -> &Scene {
        &self.scene
    }

    pub(crate) fn world_box(&self, part: usize) -> Aabb {
        let bounds = frame(&self.scene).own_world_bounds(self.nodes[part]);
        bounds.expect(VALID).expect("every part has a box")
    }

    pub(crate) fn world(&self, model: &Model) -> World {
        let instance = |part: usize| {
            let matrix = self
                .scene
                .node(self.nodes[part])
                .expect(VALID)
                .world_matrix();
            let matrix = Affine3A::from_mat4(Mat4::from_cols_array(&matrix.to_cols_array()));
            Instance::new(matrix, model.parts[part].mesh)
        };
        let parts = 0..self.nodes.len();
        World {
            meshes: model.meshes.clone(),
            boxes: parts.clone().map(|part| self.world_box(part)).collect(),
            instances: parts.map(instance).collect(),
        }
    }

    fn part(&self, node: NodeId) -> u32 {
        self.parts[node.gpu_slot() as usize]
    }
}

fn frame(scene: &Scene) -> Frame<'_> {
    scene.frame().expect("edits end with an update")
}

impl Side for Subject {
    fn pick(&self, ray: &Ray) -> f32 {
        let hit = frame(&self.scene).pick(ray, &self.filter).expect(VALID);
        hit.map_or(f32::INFINITY, |hit| hit.distance)
    }

    fn query_box(&mut self, region: &Aabb) -> usize {
        frame(&self.scene).query_box(region, &self.filter, &mut self.found[0]);
        self.found[0].len()
    }

    fn cull(&mut self, camera: &Camera, order: Order) {
        let view = View::from_view_projection(camera.columns, Depth::ZeroToOne);
        let frame = frame(&self.scene);
        match order {
            Order::DepthFirst => _ = frame.cull(&view, &mut self.found[0]),
            Order::Any => _ = frame.cull_unordered(slice::from_ref(&view), &mut self.found),
        }
    }

    fn found(&self) -> Vec<u32> {
        self.found[0].iter().map(|&node| self.part(node)).collect()
    }

    fn find_pairs(&mut self) {
        let query = PairQuery::within(self.filter.clone());
        let outcome = frame(&self.scene).query_pairs(&query, &mut self.pairs);
        outcome.expect(VALID);
    }

    fn visit_pairs(&self, visit: &mut dyn FnMut([u32; 2])) {
        for pair in self.pairs.iter() {
            visit(pair.map(|node| self.part(node)));
        }
    }

    fn drop_tree(&mut self) {
        self.scene.set_indexing(Indexing::Never);
        self.update();
    }

    fn build_tree(&mut self) {
        self.scene.set_indexing(self.indexing);
        self.update();
    }
}
