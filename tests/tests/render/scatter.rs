//! A scene in no spatial order, and the edits that age it, for the tests of the spatial index.

use pleach::internals::{self, Tuning};
use pleach::{Aabb, Filter, GeometryId, Indexing, NodeId, Ray, Scene, Vec3, View};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

/// Half the side of the cube that the nodes lie in.
pub(crate) const REACH: f32 = 100.0;

pub(crate) fn point(random: &mut Pcg32, reach: f32) -> Vec3 {
    Vec3::from([(); 3].map(|()| random.random_range(-reach..=reach)))
}

pub(crate) fn around(center: Vec3, half: f32) -> Aabb {
    Aabb::new(
        center - Vec3::broadcast(half),
        center + Vec3::broadcast(half),
    )
}

pub(crate) fn view_of(Aabb { min, max }: Aabb) -> View {
    View::from_planes([
        [1.0, 0.0, 0.0, -min.x],
        [-1.0, 0.0, 0.0, max.x],
        [0.0, 1.0, 0.0, -min.y],
        [0.0, -1.0, 0.0, max.y],
        [0.0, 0.0, 1.0, -min.z],
        [0.0, 0.0, -1.0, max.z],
    ])
}

/// Objects at random places, in no spatial order.
pub(crate) struct Scatter {
    pub(crate) scene: Scene,
    /// An ordinary one first, then a point and a huge one.
    geometries: [GeometryId; 3],
    pub(crate) objects: Vec<NodeId>,
    pub(crate) random: Pcg32,
}

impl Scatter {
    pub(crate) fn new(tuning: Tuning, indexing: Indexing, singles: usize) -> Self {
        let mut scene = internals::scene_with(tuning);
        scene.set_indexing(indexing);
        let geometries = [0.5, 0.0, 3.0 * REACH]
            .map(|half| scene.add_geometry(around(Vec3::zero(), half)).unwrap());
        let (objects, random) = (Vec::new(), Pcg32::seed_from_u64(1));
        let mut new = Self {
            scene,
            geometries,
            objects,
            random,
        };
        (0..singles).for_each(|_| new.spawn(0, 0));
        new.scene.update();
        new
    }

    pub(crate) fn plain(indexing: Indexing, singles: usize) -> Self {
        Self::new(Tuning::default(), indexing, singles)
    }

    pub(crate) fn spawn(&mut self, geometry: usize, parts: usize) {
        let mut add = |parent: Option<NodeId>| {
            let id = self.scene.spawn(parent).unwrap();
            let position = point(&mut self.random, if parent.is_some() { 1.0 } else { REACH });
            let mut node = self.scene.node_mut(id).unwrap();
            node.set_position(position)
                .set_geometry(Some(self.geometries[geometry]))
                .unwrap();
            id
        };
        let root = add(None);
        (0..parts).for_each(|_| _ = add(Some(root)));
        self.objects.push(root);
    }

    pub(crate) fn nudge(&mut self, object: NodeId, reach: f32) {
        let position = self.scene.node(object).unwrap().position() + point(&mut self.random, reach);
        self.scene.node_mut(object).unwrap().set_position(position);
    }

    pub(crate) fn nudge_all(&mut self, reach: f32) {
        self.objects
            .clone()
            .into_iter()
            .for_each(|object| self.nudge(object, reach));
    }

    pub(crate) fn despawn_some(&mut self, count: usize) {
        for _ in 0..count.min(self.objects.len() - 1) {
            let index = self.random.random_range(0..self.objects.len());
            _ = self.scene.despawn_tree(self.objects.swap_remove(index));
        }
    }

    /// One frame of a long and untidy life.
    pub(crate) fn churn(&mut self, scale: usize) {
        self.objects.retain(|&object| self.scene.contains(object));
        let travellers = Vec::from_iter(self.objects.iter().copied().take(scale));
        travellers
            .into_iter()
            .for_each(|object| self.nudge(object, 3.0));
        for _ in 0..self.random.random_range(0..2 * scale) {
            let [object, other] = [(); 2].map(|()| *self.objects.choose(&mut self.random).unwrap());
            let (on, geometry) = (
                self.random.random_bool(0.5),
                self.geometries.choose(&mut self.random).copied(),
            );
            match self.random.random_range(0..40) {
                0..12 => self.nudge(object, 0.2),
                12..16 => self.nudge(object, REACH),
                16..24 => self.spawn(0, 0),
                24..27 => self.spawn(0, 9),
                27 => self.spawn(1, 3),
                28..31 => _ = self.scene.node_mut(object).unwrap().set_visible(on),
                31 => _ = self.scene.node_mut(object).unwrap().set_never_culled(on),
                32 => _ = self.scene.node_mut(object).unwrap().set_occluded(on),
                33 => {
                    _ = self
                        .scene
                        .node_mut(object)
                        .unwrap()
                        .set_geometry(geometry.filter(|_| on))
                }
                34 => _ = self.scene.detach(object),
                35 => _ = self.scene.update_subtree(object),
                36 => _ = self.scene.set_parent(object, Some(other)),
                _ => _ = self.scene.set_parent(object, None),
            }
        }
        match self.random.random_range(0..40) {
            0 => self.despawn_some(self.objects.len() / 3),
            1 => (0..20 * scale).for_each(|_| self.spawn(0, 1)),
            2 => self
                .scene
                .set_origin(<[f32; 3]>::from(point(&mut self.random, 50.0)).map(f64::from))
                .unwrap(),
            _ => self.despawn_some(scale / 4),
        }
    }

    /// How many boxes a small cull tests, on average.
    pub(crate) fn boxes_tested(&mut self) -> usize {
        let (frame, mut visible) = (self.scene.update(), Vec::new());
        let mut cull = |_| {
            frame.cull(
                &view_of(around(point(&mut self.random, REACH), 2.0)),
                &mut visible,
            )
        };
        (0..8).map(|index| cull(index).boxes_tested).sum::<usize>() / 8
    }

    pub(crate) fn pick(&mut self, rays: usize) {
        let frame = self.scene.update();
        for _ in 0..rays {
            let ray = Ray::new(point(&mut self.random, REACH), point(&mut self.random, 1.0));
            frame.pick(&ray, &Filter::new()).unwrap();
        }
    }
}
