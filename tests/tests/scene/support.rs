//! Short ways to build scenes and to compare what comes out.

use pleach::{Aabb, Filter, Frame, GeometryId, NewNode, NodeId, Quat, Ray, Scene, Transform, View};
use rayon::ThreadPoolBuilder;

pub(crate) const Y: [f32; 3] = [0.0, 1.0, 0.0];
pub(crate) const Z: [f32; 3] = [0.0, 0.0, 1.0];

pub(crate) fn turn(axis: [f32; 3], degrees: f32) -> Quat {
    Quat::from_axis_angle(axis, degrees.to_radians())
}

pub(crate) fn at(position: [f32; 3]) -> Transform {
    Transform::new(position, Quat::IDENTITY, [1.0; 3])
}

pub(crate) fn cube(half: f32) -> Aabb {
    Aabb::new([-half; 3], [half; 3])
}

pub(crate) trait Build {
    /// Spawns a node without geometry.
    fn group(&mut self, parent: Option<NodeId>, transform: Transform) -> NodeId;
    /// Spawns a node with a geometry of its own.
    fn solid(&mut self, parent: Option<NodeId>, transform: Transform, bounds: Aabb) -> NodeId;
    /// Spawns nodes in bulk; `parent` maps an index to its parent's.
    fn forest(
        &mut self,
        under: Option<NodeId>,
        count: usize,
        geometry: Option<GeometryId>,
        parent: impl Fn(usize) -> Option<usize>,
    ) -> Vec<NodeId>;
    /// Spawns a root and then each node under the one before.
    fn chain<const N: usize>(&mut self) -> [NodeId; N];
    fn place(&mut self, node: NodeId, position: [f32; 3]);
    fn position_of(&self, node: NodeId) -> [f32; 3];
    fn children_of(&self, node: NodeId) -> Vec<NodeId>;
    fn removals(&mut self) -> Vec<NodeId>;
}

impl Build for Scene {
    fn group(&mut self, parent: Option<NodeId>, transform: Transform) -> NodeId {
        let node = self.spawn(parent).unwrap();
        self.node_mut(node).unwrap().set_transform(transform);
        node
    }

    fn solid(&mut self, parent: Option<NodeId>, transform: Transform, bounds: Aabb) -> NodeId {
        let (node, geometry) = (
            self.group(parent, transform),
            self.add_geometry(bounds).unwrap(),
        );
        self.node_mut(node)
            .unwrap()
            .set_geometry(Some(geometry))
            .unwrap();
        node
    }

    fn forest(
        &mut self,
        under: Option<NodeId>,
        count: usize,
        geometry: Option<GeometryId>,
        parent: impl Fn(usize) -> Option<usize>,
    ) -> Vec<NodeId> {
        let node = |index| {
            NewNode::new()
                .with_parent(parent(index))
                .with_geometry(geometry)
        };
        self.spawn_forest(under, &(0..count).map(node).collect::<Vec<_>>())
            .unwrap()
    }

    fn chain<const N: usize>(&mut self) -> [NodeId; N] {
        let mut last = None;
        [(); N].map(|()| *last.insert(self.spawn(last).unwrap()))
    }

    fn place(&mut self, node: NodeId, position: [f32; 3]) {
        self.node_mut(node).unwrap().set_position(position);
    }

    fn position_of(&self, node: NodeId) -> [f32; 3] {
        self.node(node).unwrap().world_position().into()
    }

    fn children_of(&self, node: NodeId) -> Vec<NodeId> {
        self.node(node).unwrap().children().collect()
    }

    fn removals(&mut self) -> Vec<NodeId> {
        let mut removed = Vec::new();
        self.drain_removals(&mut removed);
        removed
    }
}

/// The parent array of one tree in which every inner node has eight children.
pub(crate) fn bushy(index: usize) -> Option<usize> {
    index.checked_sub(1).map(|index| index / 8)
}

pub(crate) fn visible(frame: Frame, view: &View) -> Vec<NodeId> {
    let mut visible = Vec::new();
    frame.cull(view, &mut visible);
    visible
}

pub(crate) fn hits(frame: Frame, origin: [f32; 3], direction: [f32; 3]) -> Vec<(NodeId, f32)> {
    let mut hits = Vec::new();
    frame.query_ray(&Ray::new(origin, direction), &Filter::default(), &mut hits);
    hits.iter().map(|hit| (hit.node, hit.distance)).collect()
}

pub(crate) fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    if !pleach_tests::HAS_THREADS {
        return work();
    }
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
        .install(work)
}

/// Runs on a stack far too small for any recursion on depth.
pub(crate) fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    // It has no threads, and its one stack is small too.
    if cfg!(target_family = "wasm") {
        return test();
    }
    std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

#[track_caller]
pub(crate) fn assert_near<const N: usize>(actual: impl Into<[f32; N]>, expected: [f32; N]) {
    let actual = actual.into();
    let near = actual
        .iter()
        .zip(expected)
        .all(|(a, b)| (a - b).abs() <= 1e-4);
    assert!(near, "{actual:?} is not {expected:?}");
}

#[track_caller]
pub(crate) fn assert_box(actual: Option<Aabb>, min: [f32; 3], max: [f32; 3]) {
    let actual = actual.expect("a box");
    assert_near(actual.min, min);
    assert_near(actual.max, max);
}
