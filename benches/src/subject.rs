//! pleach as a contender, through its public API.

use std::{mem, slice};

use std::hint::black_box;

use pleach::{
    Aabb, Backend, Depth, Frame, GeometryId, Indexing, NewNode, NodeId, Scene, Transform, Vec3,
    View,
};

use crate::{BOX, Camera, Contender, Node, Workload};

pub(crate) const VALID: &str = "the harness makes only valid calls";

/// A pleach scene.
#[derive(Debug)]
pub struct Pleach {
    pub(crate) scene: Scene,
    cube: GeometryId,
    batches: bool,
    /// Present while culls are unordered, with the one list of such a cull.
    unordered: Option<Vec<Vec<NodeId>>>,
}

impl Pleach {
    /// An empty scene. Panics if this machine lacks the back end.
    pub fn new(backend: Backend) -> Self {
        let mut scene = Scene::new();
        scene
            .set_backend(backend)
            .expect("the back end is available");
        Self::around(scene)
    }

    fn around(mut scene: Scene) -> Self {
        let cube = scene
            .add_geometry(Aabb::new([-BOX; 3], [BOX; 3]))
            .expect(VALID);
        Self {
            scene,
            cube,
            batches: false,
            unordered: None,
        }
    }

    #[inline]
    pub(crate) fn spawn(&mut self, parent: Option<NodeId>, transform: Transform) -> NodeId {
        let node = self.scene.spawn(parent).expect(VALID);
        self.furnish(node, transform);
        node
    }

    #[inline]
    fn furnish(&mut self, node: NodeId, transform: Transform) {
        let mut node = self.scene.node_mut(node).expect(VALID);
        node.set_transform(transform)
            .set_geometry(Some(self.cube))
            .expect(VALID);
    }

    /// Spawns nodes, parents first, by single calls, and pushes their handles to an empty list.
    pub(crate) fn spawn_each(
        &mut self,
        under: Option<NodeId>,
        nodes: &[Node],
        handles: &mut Vec<NodeId>,
    ) {
        for node in nodes {
            let parent = node.parent.map(|parent| handles[parent]).or(under);
            handles.push(self.spawn(parent, node.transform));
        }
    }

    /// Spawns nodes in one call. Filling in its argument is part of the cost, as for any caller.
    pub(crate) fn spawn_forest(&mut self, under: Option<NodeId>, nodes: &[Node]) -> Vec<NodeId> {
        let cube = NewNode::new().with_geometry(Some(self.cube));
        let describe = |node: &Node| {
            cube.clone()
                .with_parent(node.parent)
                .with_transform(node.transform)
        };
        let nodes: Vec<NewNode> = nodes.iter().map(describe).collect();
        self.scene.spawn_forest(under, &nodes).expect(VALID)
    }

    pub(crate) fn frame(&self) -> Frame<'_> {
        self.scene.frame().expect("every step ends with an update")
    }
}

/// An empty scene on the back end that the library chooses.
impl Default for Pleach {
    fn default() -> Self {
        Self::around(Scene::new())
    }
}

impl Contender for Pleach {
    type Handle = NodeId;

    const NAME: &'static str = "pleach";

    fn configure(&mut self, workload: Workload, _setting: usize) {
        self.batches = workload.is_batch();
        self.unordered = (workload == Workload::CullUnordered).then(|| vec![Vec::new()]);
        if workload.is_cull() {
            // A frame updates before it culls, and that is when a scene builds an index that would pay.
            self.scene.update();
        } else {
            // The other workloads are those of a scene that is never searched.
            self.scene.set_indexing(Indexing::Never);
            self.scene.set_indexing(Indexing::Automatic);
        }
    }

    fn emptied(&self) -> Self {
        Self {
            batches: self.batches,
            ..Self::new(self.scene.backend())
        }
    }

    fn build(&mut self, nodes: &[Node], handles: &mut Vec<NodeId>) {
        if self.batches {
            handles.extend(self.spawn_forest(None, nodes));
        } else {
            self.spawn_each(None, nodes, handles);
        }
    }

    fn lift_all(&mut self, height: f32) {
        self.scene
            .edit_transforms(|_, transform| transform.position.y += height);
    }

    fn set_positions(&mut self, moves: &[(NodeId, Vec3)]) {
        if self.batches {
            return self.scene.set_position_batch(moves).expect(VALID);
        }
        for &(node, position) in moves {
            self.scene
                .node_mut(node)
                .expect(VALID)
                .set_position(position);
        }
    }

    fn reparent_leaves(&mut self, edits: &[(NodeId, Option<NodeId>)]) {
        if self.batches {
            return self.scene.set_parent_batch(edits).expect(VALID);
        }
        for &(leaf, parent) in edits {
            self.scene.set_parent(leaf, parent).expect(VALID);
        }
    }

    fn despawn_leaves(&mut self, leaves: &[NodeId]) {
        if self.batches {
            return self.scene.despawn_tree_batch(leaves).expect(VALID);
        }
        for &leaf in leaves {
            self.scene.despawn_tree(leaf).expect(VALID);
        }
    }

    fn spawn_leaves(
        &mut self,
        parents: &[Option<NodeId>],
        transforms: &[Transform],
        spawned: &mut Vec<NodeId>,
    ) {
        if self.batches {
            self.scene.spawn_batch(parents, spawned).expect(VALID);
            for (&node, &transform) in spawned.iter().zip(transforms) {
                self.furnish(node, transform);
            }
        } else {
            for (&parent, &transform) in parents.iter().zip(transforms) {
                spawned.push(self.spawn(parent, transform));
            }
        }
    }

    fn update(&mut self) {
        black_box(self.scene.update());
    }

    fn cull(&mut self, camera: &Camera, visible: &mut Vec<NodeId>) {
        let view = View::from_view_projection(camera.columns, Depth::ZeroToOne);
        let frame = self.scene.frame().expect("it has been updated");
        match &mut self.unordered {
            None => _ = frame.cull(&view, visible),
            Some(lists) => {
                mem::swap(&mut lists[0], visible);
                frame.cull_unordered(slice::from_ref(&view), lists);
                mem::swap(&mut lists[0], visible);
            }
        }
    }

    fn node_count(&self) -> usize {
        self.scene.len()
    }

    fn world_matrix(&self, node: NodeId) -> [f32; 16] {
        self.frame()
            .node(node)
            .expect(VALID)
            .world_matrix()
            .to_cols_array()
    }

    fn subtree_bounds(&self, node: NodeId) -> Option<Aabb> {
        let bounds = self.frame().world_bounds(node).expect(VALID);
        Some(bounds.expect("every node has a box"))
    }
}
