//! A small seeded scene of crossing, sheared and mirrored boxes, and edits to it.

use std::sync::LazyLock;

use pleach::{Aabb, Error, GeometryId, NodeId, Quat, Scene, Transform, Vec3};
use pleach_viewer::{Camera, Gpu, Renderer, Size, Stage, Viewer};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

/// Its rows need padding to be read back.
pub(crate) const SIZE: Size = Size {
    width: 150,
    height: 100,
};

pub(crate) fn renderer() -> Renderer {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::headless().unwrap());
    Renderer::offscreen(&GPU).unwrap()
}

/// How many pixels differ.
pub(crate) fn difference<P: PartialEq>(a: &[P], b: &[P]) -> usize {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).filter(|(a, b)| a != b).count()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Edit {
    Spawn,
    Move,
    Reparent,
    Hide,
    Detach,
    Attach,
    Despawn,
    DespawnTree,
    NewGeometry,
    Resize,
}

impl Edit {
    /// The first spawn makes the buffers grow, and the second takes freed slots.
    pub(crate) const ALL: [Self; 11] = [
        Self::Spawn,
        Self::Move,
        Self::Reparent,
        Self::Hide,
        Self::Detach,
        Self::Attach,
        Self::Despawn,
        Self::DespawnTree,
        Self::Spawn,
        Self::NewGeometry,
        Self::Resize,
    ];
}

pub(crate) struct Yard {
    pub(crate) viewer: Viewer,
    random: Pcg32,
    shapes: Vec<GeometryId>,
}

impl Yard {
    pub(crate) fn new(seed: u64) -> Self {
        let mut yard = Self {
            viewer: Viewer::new(Stage::new(Scene::new()), SIZE),
            random: Pcg32::seed_from_u64(seed),
            shapes: Vec::new(),
        };
        for _ in 0..4 {
            yard.add_shape();
        }
        for _ in 0..60 {
            yard.add_cluster();
        }
        let scene = std::mem::take(yard.scene());
        yard.viewer = Viewer::new(Stage::new(scene), SIZE);
        yard.look_elsewhere();
        yard
    }

    pub(crate) fn scene(&mut self) -> &mut Scene {
        &mut self.viewer.stage.scene
    }

    /// Stands among the boxes, so that some are behind and many cross the frustum.
    pub(crate) fn look_elsewhere(&mut self) {
        self.viewer.camera = Camera {
            target: self.vector(4.0),
            distance: self.random.random_range(8.0..16.0),
            yaw: self.random.random_range(-3.0..3.0),
            pitch: self.random.random_range(-1.0..1.0),
        };
    }

    /// Makes every kind of edit several times, with updates between them that nobody draws.
    pub(crate) fn edit(&mut self) {
        for edit in Edit::ALL.repeat(6) {
            self.make(edit).unwrap();
            self.scene().update();
        }
    }

    pub(crate) fn make(&mut self, edit: Edit) -> Result<(), Error> {
        let [node, other] = [(); 2].map(|()| self.any_node());
        let (transform, shape, bounds) = (self.transform(6.0), self.any_shape(), self.bounds());
        let scene = &mut self.viewer.stage.scene;
        match edit {
            Edit::Spawn => self.add_cluster(),
            Edit::Move => _ = scene.node_mut(node)?.set_transform(transform),
            Edit::Reparent if node == other || scene.node(node)?.is_ancestor_of(other) => {}
            Edit::Reparent => scene.set_parent(node, Some(other))?,
            Edit::Hide => _ = scene.node_mut(node)?.set_visible(false),
            Edit::Detach => scene.detach(node)?,
            Edit::Attach => {
                let waiting = scene.detached_roots().next();
                scene.set_parent(waiting.unwrap_or(node), None)?;
            }
            Edit::Despawn => scene.despawn(node)?,
            Edit::DespawnTree => scene.despawn_tree(node)?,
            Edit::NewGeometry => {
                let shape = scene.add_geometry(bounds)?;
                scene.node_mut(node)?.set_geometry(Some(shape))?;
            }
            Edit::Resize => scene.set_geometry_bounds(shape, bounds)?,
        }
        Ok(())
    }

    fn add_cluster(&mut self) {
        let mut cluster = Vec::new();
        for _ in 0..12 {
            let parent = cluster.choose(&mut self.random).copied();
            let transform = self.transform(if parent.is_some() { 2.5 } else { 18.0 });
            let shape = Some(self.any_shape()).filter(|_| self.random.random_bool(0.9));
            let node = self.scene().spawn(parent).unwrap();
            self.scene()
                .node_mut(node)
                .unwrap()
                .set_transform(transform)
                .set_geometry(shape)
                .unwrap();
            cluster.push(node);
        }
    }

    fn add_shape(&mut self) {
        let bounds = self.bounds();
        let shape = self.scene().add_geometry(bounds).unwrap();
        self.shapes.push(shape);
    }

    fn any_shape(&mut self) -> GeometryId {
        *self.shapes.choose(&mut self.random).unwrap()
    }

    fn any_node(&mut self) -> NodeId {
        let nodes: Vec<_> = self.scene().nodes().collect();
        *nodes.choose(&mut self.random).unwrap()
    }

    fn bounds(&mut self) -> Aabb {
        let (center, half) = (
            self.vector(0.5),
            self.vector(0.8).abs() + Vec3::broadcast(0.2),
        );
        Aabb::new(center - half, center + half)
    }

    fn transform(&mut self, spread: f32) -> Transform {
        let rotation = Quat::from_axis_angle(self.vector(1.0), self.random.random_range(0.0..6.0));
        let mut scale = Vec3::one() + self.vector(0.3);
        if self.random.random_bool(0.3) {
            scale.x = -scale.x;
        }
        Transform::new(self.vector(spread), rotation, scale)
    }

    fn vector(&mut self, most: f32) -> Vec3 {
        [(); 3]
            .map(|()| self.random.random_range(-most..most))
            .into()
    }
}
