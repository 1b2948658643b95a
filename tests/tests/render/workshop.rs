//! Random scenes of every kind of surface, for the tests of pairs, clashes and selections.

use pleach::internals::{self, Tuning};
use pleach::{
    Aabb, Backend, GeometryId, Indexing, Influence, Instances, Joint, Lines, MorphTargets, NodeId,
    Points, Quat, Scene, Shape, Skin, Transform, Triangles, VertexWeights,
};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use crate::stage::*;

const JOINTS: u32 = 3;
/// The weights that a morphed node may have for its two targets, none of which moves a vertex by over 0.2.
const MORPH_WEIGHTS: [&[f32]; 5] = [&[], &[0.0, 1.0], &[-1.5], &[0.7, -0.7], &[2.0, 1.0, 9.0]];

pub(crate) struct Workshop {
    pub(crate) scene: Scene,
    /// Those with a geometry.
    pub(crate) parts: Vec<NodeId>,
    pub(crate) random: Pcg32,
}

impl Workshop {
    /// An empty scene. The seed also picks its leaves' size, its tasks' size and its indexing.
    pub(crate) fn new(seed: u64) -> Self {
        let mut random = Pcg32::seed_from_u64(seed);
        let mut scene = internals::scene_with(Tuning {
            leaf_rows: *[2, 3, 8, 9, 32].choose(&mut random).unwrap(),
            task_rows: *[1, 64, 8192].choose(&mut random).unwrap(),
            indexed_query_cost: *[0, 1 << 20].choose(&mut random).unwrap(),
            ..Tuning::default()
        });
        scene.set_indexing(
            [Indexing::Never, Indexing::Always, Indexing::default()][seed as usize % 3],
        );
        scene.track_bounds(!random.random_ratio(1, 8));
        let parts = Vec::new();
        Self {
            scene,
            parts,
            random,
        }
    }

    pub(crate) fn choose<T: Copy>(&mut self, from: &[T]) -> T {
        *from.choose(&mut self.random).unwrap()
    }

    /// A third of them lie on a grid, so that things touch.
    pub(crate) fn point(&mut self, reach: f32) -> [f32; 3] {
        let point = [(); 3].map(|()| self.random.random_range(-reach..=reach));
        match self.random.random_ratio(1, 3) {
            true => point.map(|n| (2.0 * n).round() / 2.0),
            false => point,
        }
    }

    /// It may mirror, stretch or flatten.
    pub(crate) fn transform(&mut self, reach: f32) -> Transform {
        let turned = Quat::from_axis_angle(
            self.point(1.0).map(|n| n + 0.01),
            self.random.random_range(0.0..6.0),
        );
        let rotation = self.choose(&[Quat::IDENTITY, turned, turned]);
        let scale = [(); 3]
            .map(|()| self.choose(&[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, -1.0, -0.5, 2.0, 0.3, 0.0]));
        Transform::new(self.point(reach), rotation, scale)
    }

    /// Adds a node, at times under an earlier one.
    pub(crate) fn add(&mut self, geometry: GeometryId, transform: Transform) -> NodeId {
        let is_child = self.random.random_ratio(1, 5);
        let parent = self.parts.choose(&mut self.random).filter(|_| is_child);
        let id = self.scene.group(parent.copied(), transform);
        let mut node = self.scene.node_mut(id).unwrap();
        node.set_layers(self.random.random_range(1..4_u32));
        node.set_geometry(Some(geometry)).unwrap();
        self.parts.push(id);
        id
    }

    /// Adds nodes of every kind, within about `reach` of the origin.
    pub(crate) fn add_parts(&mut self, count: usize, reach: f32) {
        for _ in 0..count {
            let (is_skinned, transform) = (self.random.random_ratio(1, 4), self.transform(reach));
            let geometry = self.geometry(is_skinned);
            let (id, weights) = (self.add(geometry, transform), self.choose(&MORPH_WEIGHTS));
            self.scene.node_mut(id).unwrap().set_morph_weights(weights);
            if is_skinned {
                let joints = [(); JOINTS as usize].map(|()| {
                    let transform = self.transform(0.5);
                    Joint::new(self.scene.group(Some(id), transform))
                });
                self.scene
                    .node_mut(id)
                    .unwrap()
                    .set_skin(Some(Skin::new(joints)))
                    .unwrap();
            }
        }
    }

    /// Small elements that wander about, so that a tree of them has something to rule out.
    fn geometry(&mut self, is_skinned: bool) -> GeometryId {
        let has_instances = !is_skinned && self.random.random_ratio(1, 4);
        let sizes: &[u32] = if has_instances {
            &[3, 20]
        } else {
            &[3, 12, 45, 300]
        };
        let (count, mut at) = (self.choose(sizes), [0.0_f32; 3]);
        let step = (6.0 / count as f32).sqrt();
        let vertices = Vec::from_iter((0..count).map(|_| {
            let offset = self.point(step);
            at = [0, 1, 2].map(|i| (at[i] + offset[i]).clamp(-1.0, 1.0));
            at
        }));
        let influence = |random: &mut Pcg32| {
            Influence::new(
                random.random_range(0..JOINTS),
                random.random_range(0.1..1.0),
            )
        };
        let weights =
            VertexWeights::new((0..count).map(|_| [(); 2].map(|()| influence(&mut self.random))));
        let weights = weights
            .ok()
            .filter(|_| is_skinned && !self.random.random_ratio(1, 5));

        let mut triangles =
            Triangles::new(vertices.clone(), (2..count).map(|i| [i - 2, i - 1, i])).unwrap();
        let mut lines =
            Lines::new(vertices.clone(), (1..count / 2).map(|i| [i, count - i])).unwrap();
        let mut points = Points::new(vertices.clone());
        if let Some(weights) = weights {
            triangles = triangles.with_vertex_weights(weights.clone()).unwrap();
            lines = lines.with_vertex_weights(weights.clone()).unwrap();
            points = points.with_vertex_weights(weights).unwrap();
        }
        let mut bounds = Shape::from_points(vertices).bounds();
        if self.random.random_ratio(1, 3) {
            let offsets = [(); 2].map(|()| Vec::from_iter((0..count).map(|_| self.point(0.2))));
            let targets = MorphTargets::new(offsets).unwrap();
            triangles = triangles.with_morph_targets(targets.clone()).unwrap();
            // The lines stay as they are stored.
            points = points.with_morph_targets(targets).unwrap();
            bounds = Aabb::new(bounds.min - [0.7; 3].into(), bounds.max + [0.7; 3].into());
        }
        let instances = has_instances.then(|| {
            let count = self.choose(&[1, 5, 40]);
            let shrunk = |mut transform: Transform| {
                transform.scale *= 0.3;
                transform.to_matrix()
            };
            Instances::new(bounds, (0..count).map(|_| shrunk(self.transform(1.0)))).unwrap()
        });
        let [has_triangles, has_lines, has_points] =
            [3, 1, 1].map(|odds| self.random.random_ratio(odds, 5));
        let scene = &mut self.scene;
        let geometry = scene
            .add_geometry(instances.as_ref().map_or(bounds, Instances::bounds))
            .unwrap();
        scene
            .set_geometry_triangles(geometry, has_triangles.then_some(triangles))
            .unwrap();
        scene
            .set_geometry_lines(geometry, has_lines.then_some(lines))
            .unwrap();
        scene
            .set_geometry_points(geometry, has_points.then_some(points))
            .unwrap();
        scene.set_geometry_instances(geometry, instances).unwrap();
        geometry
    }

    /// Moves everything, and the origin with it, to the surface of a planet.
    pub(crate) fn move_far_out(&mut self) {
        const FAR: [f64; 3] = [6_378_137.0, -4e6, 0.125];
        for root in Vec::from_iter(self.scene.roots()) {
            let near = self.scene.position_of(root);
            let far = [0, 1, 2].map(|i| FAR[i] + f64::from(near[i]));
            self.scene.node_mut(root).unwrap().set_precise_position(far);
        }
        self.scene.set_origin(FAR).unwrap();
    }

    /// Asserts that a query gives the same on each back end and several numbers of threads.
    #[track_caller]
    pub(crate) fn assert_same_everywhere<T: PartialEq + Send>(
        &mut self,
        query: impl Fn(&Scene) -> T + Sync,
    ) {
        let first = query(&self.scene);
        for (backend, threads) in [
            (Backend::Portable, 1),
            (Backend::Avx2, 2),
            (Backend::Portable, 5),
        ] {
            if self.scene.set_backend(backend).is_ok() {
                let scene = &self.scene;
                assert!(
                    on_threads(threads, || query(scene)) == first,
                    "{backend} on {threads} threads"
                );
            }
        }
    }
}

/// The faces of a box, each cut into `cuts` by `cuts` squares of two triangles.
pub(crate) fn box_faces(Aabb { min, max }: Aabb, cuts: usize) -> Vec<[[f32; 3]; 3]> {
    let mut faces = Vec::new();
    for (axis, end) in (0..3).flat_map(|axis| [(axis, 0), (axis, cuts)]) {
        let at = |u: usize, v: usize| {
            let steps = [0, 1, 2].map(|i| [end, u, v][(i + 3 - axis) % 3] as f32 / cuts as f32);
            [0, 1, 2].map(|i| min[i] + (max[i] - min[i]) * steps[i])
        };
        for (u, v) in (0..cuts * cuts).map(|square| (square / cuts, square % cuts)) {
            faces.push([at(u, v), at(u + 1, v), at(u + 1, v + 1)]);
            faces.push([at(u, v), at(u + 1, v + 1), at(u, v + 1)]);
        }
    }
    faces
}
