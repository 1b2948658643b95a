//! Seeded scenes that use every attribute, with awkward values.

use std::array::from_fn;
use std::sync::Arc;

use pleach::{
    Aabb, Affine, AlphaMask, AnimatedProperty, AnimationClip, AssetRefs, Authority, Channel,
    Collision, Error, GeometryId, HitMode, Influence, Instances, Interpolation, Joint, Level,
    LevelGroup, Lines, MorphTargets, NodeId, NodeMut, Playback, Points, Quat, Repeat, RootJoint,
    Scene, Shape, Skin, Sphere, StableId, Transform, Triangles, Value, VertexWeights,
};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::support::{Fires, Follows, Holds};

const TEXTS: [&str; 9] = [
    "",
    "a",
    "hull",
    "NaN",
    "12",
    "é世🌳",
    "\"\\/",
    "\n\t\0\u{7f}",
    "\u{feff} ",
];

pub(crate) fn scene(seed: u64) -> Scene {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    // Infinities spoil whole subtrees, so most scenes have few or none.
    let oddness = [0.0, 0.02, 0.3][random.random_range(0..3)];
    let (mut dice, mut scene) = (Dice { random, oddness }, Scene::new());
    if dice.chance(0.3) {
        let origin: [f64; 3] = from_fn(|_| {
            Some(dice.double())
                .filter(|n| n.is_finite())
                .unwrap_or(-0.0)
        });
        scene.set_origin(origin).unwrap();
    }
    for layer in 0..dice.pick(&[0, 0, 3, 31]) {
        scene
            .define_layer(&format!("{}{layer}", dice.text()))
            .unwrap();
    }
    dice.geometries(&mut scene);
    let (geometries, nodes) = (Vec::from_iter(scene.geometries()), dice.forest(&mut scene));
    let mut last_skin: Option<Skin> = None;
    for &id in &nodes {
        let mut node = scene.node_mut(id).unwrap();
        dice.transform(&mut node);
        dice.data(&mut node);
        dice.state(&mut node);
        if !geometries.is_empty() && dice.chance(0.6) {
            node.set_geometry(Some(dice.pick(&geometries))).unwrap();
        }
        if dice.chance(0.2) {
            last_skin = Some(match (last_skin, dice.below(3)) {
                (Some(shared), 0) => shared,
                (Some(shared), 1) => shared.retargeted(|_| dice.pick(&nodes)),
                _ => Skin::new(dice.some(|dice| dice.joint(&nodes))),
            });
            node.set_skin(last_skin.clone()).unwrap();
        }
        if dice.chance(0.2) {
            let mut shells = Vec::from_iter(scene.geometries());
            shells.push(GeometryId::DEAD);
            scene
                .insert_component(id, Fires(dice.pick(&shells)))
                .unwrap();
        }
        for _ in 0..dice.pick(&[0, 0, 1, 3]) {
            if dice.chance(0.5) {
                scene
                    .insert_component(id, Follows(dice.pick(&nodes)))
                    .unwrap();
            } else {
                scene.insert_component(id, Holds(dice.value(3))).unwrap();
            }
        }
    }
    if seed % 3 == 1 {
        dice.levels_and_keys(&mut scene, &nodes).unwrap();
    }
    if seed % 2 == 1 {
        dice.animation(&mut scene, &nodes).unwrap();
    }
    if dice.chance(0.5) {
        scene.update();
    }
    dice.rearrange(&mut scene, &nodes);
    scene
}

struct Dice {
    random: Pcg64Mcg,
    /// The share of awkward floats.
    oddness: f64,
}

impl Dice {
    fn chance(&mut self, share: f64) -> bool {
        self.random.random_bool(share)
    }

    fn below(&mut self, end: usize) -> usize {
        self.random.random_range(0..end)
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.chance(0.3).then(|| make(self))
    }

    fn some<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(4)).map(|_| make(self)).collect()
    }

    fn text(&mut self) -> &'static str {
        self.pick(&TEXTS)
    }

    fn word(&mut self) -> u32 {
        let any = self.random.random();
        self.pick(&[0, 1, 1 << 31, u32::MAX, any, any])
    }

    fn float(&mut self) -> f32 {
        if !self.chance(self.oddness) {
            return self.random.random_range(-3.0..3.0);
        }
        let any = f32::from_bits(self.random.random());
        let rounds_twice = f32::from_bits(0x15ae_43fd);
        let edges = [
            0.0,
            1.0,
            1e-45,
            1e-39,
            2e4,
            f32::MAX,
            f32::INFINITY,
            f32::NAN,
        ];
        let edge = self.pick(&edges);
        self.pick(&[edge, edge, edge, any, rounds_twice]) * self.pick(&[1.0, -1.0])
    }

    fn floats<const N: usize>(&mut self) -> [f32; N] {
        from_fn(|_| self.float())
    }

    fn finite_point(&mut self) -> [f32; 3] {
        self.floats().map(|n| if n.is_finite() { n } else { -0.0 })
    }

    fn double(&mut self) -> f64 {
        if !self.chance(self.oddness) {
            return self.random.random_range(-7e6..7e6);
        }
        let (any, narrow) = (f64::from_bits(self.random.random()), self.float().into());
        self.pick(&[any, narrow, narrow, 5e-324, f64::MAX])
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 6 } else { 9 }) {
            0 => Value::Null,
            1 => self.chance(0.5).into(),
            2 => self.pick(&[0, -1, i64::MIN, i64::MAX]).into(),
            3 => self.pick(&[7, (1 << 53) + 1, u64::MAX]).into(),
            4 => {
                let any = Some(self.double()).filter(|n| n.is_finite()).unwrap_or(1.0);
                self.pick(&[any, any, -0.0, 2.0, 1e19]).into()
            }
            5 => self.text().into(),
            6 => self.some(|dice| dice.value(depth - 1)).into(),
            _ => Value::from_iter(self.some(|dice| (dice.text(), dice.value(depth - 1)))),
        }
    }

    fn bounds(&mut self) -> Aabb {
        Shape::from_points([self.finite_point(), self.finite_point()]).bounds()
    }

    fn matrix(&mut self) -> Affine {
        if self.chance(0.5) {
            return Affine::from_rows(from_fn(|_| self.floats()));
        }
        Transform::new(self.floats::<3>(), self.rotation(), self.floats::<3>()).to_matrix()
    }

    fn rotation(&mut self) -> [f32; 4] {
        if self.chance(0.3) {
            return self.floats();
        }
        Quat::from_axis_angle(self.floats::<3>(), self.float()).into()
    }

    fn joint(&mut self, nodes: &[NodeId]) -> Joint {
        let matrix = self.maybe(Self::matrix).unwrap_or_default();
        let joint = Joint::new(self.pick(nodes)).with_inverse_bind(matrix);
        match self.below(3) {
            0 => joint,
            1 => joint.with_bounds(None),
            _ => joint.with_bounds(Some(self.bounds())),
        }
    }

    fn geometries(&mut self, scene: &mut Scene) {
        for _ in 0..self.below(8) {
            let points = [(); 4].map(|()| self.finite_point());
            let shape = match self.below(3) {
                0 => self.bounds().into(),
                1 => Sphere::new(points[0], points[1][0].abs()).into(),
                _ => Shape::from_points(points),
            };
            // A sphere's box may overflow.
            let Ok(id) = scene.add_geometry(shape) else {
                continue;
            };
            self.mesh(scene, id, points).unwrap();
            self.instances(scene, id).unwrap();
            let mask = self.maybe(|dice| {
                let [width, height] = from_fn(|_| 1 + dice.below(4));
                let alphas = Vec::from_iter((0..width * height).map(|_| dice.below(256) as u8));
                AlphaMask::new(width, height, alphas)
                    .unwrap()
                    .with_threshold(dice.float())
            });
            scene.set_geometry_alpha_mask(id, mask).unwrap();
            if self.chance(0.2) {
                let gone = self.pick(&Vec::from_iter(scene.geometries()));
                scene.remove_geometry(gone).unwrap();
            }
        }
    }

    /// Gives a geometry triangles, lines and points, or at times those of another.
    fn mesh(
        &mut self,
        scene: &mut Scene,
        id: GeometryId,
        vertices: [[f32; 3]; 4],
    ) -> Result<(), Error> {
        if self.chance(0.3) {
            let other = self.pick(&Vec::from_iter(scene.geometries()));
            scene.set_geometry_triangles(id, scene.geometry_triangles(other)?.cloned())?;
            scene.set_geometry_lines(id, scene.geometry_lines(other)?.cloned())?;
            return scene.set_geometry_points(id, scene.geometry_points(other)?.cloned());
        }
        macro_rules! maybe_with_details {
            ($elements:expr) => {{
                let (mut all, cut) = ($elements, self.below(3));
                let count = all.primitive(0).unwrap().len();
                if self.chance(0.5) {
                    all = all.with_primitives([cut.min(count), count.saturating_sub(cut)])?;
                }
                if self.chance(0.5) {
                    all = all.with_vertex_weights(self.weights(vertices.len()))?;
                }
                if self.chance(0.3) {
                    let targets = self.some(|dice| {
                        vertices.map(|_| dice.maybe(Self::finite_point).unwrap_or_default())
                    });
                    all = all.with_morph_targets(MorphTargets::new(targets)?)?;
                }
                self.maybe(|_| all)
            }};
        }
        let corners = self.some(|dice| from_fn(|_| dice.below(4) as u32));
        let ends = self.some(|dice| from_fn(|_| dice.below(4) as u32));
        let any = vertices.map(|_| self.floats::<3>());
        scene
            .set_geometry_triangles(id, maybe_with_details!(Triangles::new(vertices, corners)?))?;
        scene.set_geometry_lines(id, maybe_with_details!(Lines::new(any, ends)?))?;
        scene.set_geometry_points(id, maybe_with_details!(Points::new(any)))
    }

    fn weights(&mut self, vertices: usize) -> VertexWeights {
        let influence = |dice: &mut Self| Influence::new(dice.word(), dice.finite_point()[0].abs());
        VertexWeights::new((0..vertices).map(|_| self.some(influence))).unwrap()
    }

    /// Gives a geometry new instances, those of another, or none.
    fn instances(&mut self, scene: &mut Scene, id: GeometryId) -> Result<(), Error> {
        let other = self.pick(&Vec::from_iter(scene.geometries()));
        let instances = match self.below(3) {
            0 => scene.geometry_instances(other)?.cloned(),
            1 => Instances::new(self.bounds(), self.some(Self::matrix)).ok(),
            _ => None,
        };
        scene.set_geometry_instances(id, instances)
    }

    fn forest(&mut self, scene: &mut Scene) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        for _ in 0..self.pick(&[1, 3, 8, 8, 20, 20, 90]) {
            let parent = (!nodes.is_empty() && self.chance(0.8)).then(|| self.pick(&nodes));
            if self.chance(0.1) {
                let next = self.pick(&[100, 1 << 32, (1 << 53) - 1, 1 << 63, u64::MAX - 1000]);
                scene.skip_stable_ids_to(StableId(next));
            }
            nodes.push(scene.spawn(parent).unwrap());
        }
        nodes
    }

    /// Some writes undo others, so they come in any order.
    fn transform(&mut self, node: &mut NodeMut<'_>) {
        for _ in 0..self.below(6) {
            match self.below(9) {
                0 | 1 => node.set_position(self.floats::<3>()),
                2 | 3 => node.set_rotation(self.rotation()),
                4 | 5 => node.set_scale(self.floats::<3>()),
                6 => node.set_pivot(self.floats::<3>()),
                7 => node.set_local_matrix(self.matrix()),
                _ => node.set_precise_position([(); 3].map(|()| self.double())),
            };
        }
    }

    fn data(&mut self, node: &mut NodeMut<'_>) {
        if self.chance(0.3) {
            return;
        }
        let [file, mesh, camera, light, skin] = from_fn(|_| self.maybe(Self::word));
        let refs = AssetRefs::NONE
            .with_file(file)
            .with_mesh(mesh)
            .with_camera(camera);
        node.set_name(self.text())
            .set_uuid(self.maybe(Self::text))
            .set_tags(self.some(Self::text))
            .set_extras(self.maybe(|dice| dice.value(3)))
            .set_prefab_source(self.maybe(Self::text))
            .set_asset_refs(refs.with_light(light).with_skin(skin));
        for (key, value) in self.some(|dice| (dice.text(), dice.value(2))) {
            node.set_metadata(key, value);
        }
    }

    fn state(&mut self, node: &mut NodeMut<'_>) {
        use Authority::{Animation, Blended, Constraint, Kinematic, Network, Physics};
        let owners = [Animation, Kinematic, Physics, Blended, Constraint, Network];
        for _ in 0..self.pick(&[0, 1, 1, 4, 20]) {
            match self.below(18) {
                0 => node.set_visible(false),
                1 => node.set_enabled(false),
                2 => node.set_layers(self.word()),
                3 => node.set_opacity(self.float()),
                4 => node.set_blended(true),
                5 => node.set_render_order(self.word() as i32),
                6 => node.set_sub_order(self.word() as i32),
                7 => node.set_clips(true),
                8 => node.set_casts_shadow(false),
                9 => node.set_receives_shadow(false),
                10 => node.set_collision(Collision::new(self.word(), self.word())),
                11 => node.set_collidable(false),
                12 => node.set_trigger(true),
                13 => node.set_never_culled(true),
                14 => node.set_occluded(true),
                15 => node.set_pickable(false),
                16 => node.set_hit_mode(self.pick(&[
                    HitMode::Bounds,
                    HitMode::Triangles,
                    HitMode::AlphaMask,
                    HitMode::Gpu,
                ])),
                _ => node.set_authority(self.pick(&owners)),
            };
        }
    }

    fn levels<T: Copy>(&mut self, contents: &[T]) -> Vec<Level<T>> {
        let mut sizes = self.some(|dice| dice.finite_point()[0].abs());
        sizes.sort_by(|a, b| b.total_cmp(a));
        let level = |size| Level::new(self.pick(contents), size);
        sizes.into_iter().map(level).collect()
    }

    fn levels_and_keys(&mut self, scene: &mut Scene, nodes: &[NodeId]) -> Result<(), Error> {
        let geometries = Vec::from_iter(scene.geometries());
        for &id in &geometries {
            scene.set_geometry_batch_key(id, self.word())?;
            scene.set_geometry_levels(id, self.levels(&geometries))?;
        }
        for _ in 0..self.below(6) {
            scene
                .node_mut(self.pick(nodes))?
                .set_batch_key(Some(self.word()));
            let mut group = LevelGroup::new(self.levels(nodes));
            if self.chance(0.5) {
                group = group.with_sphere(Sphere::new(self.finite_point(), self.float().abs()));
            }
            // It refuses a root that is taken, and a sphere that is not valid.
            _ = scene
                .node_mut(self.pick(nodes))?
                .set_level_group(Some(group));
        }
        Ok(())
    }

    /// A clip for targets 0 to 2.
    fn clip(&mut self) -> Result<AnimationClip, Error> {
        use AnimatedProperty::{MorphWeights, Position, Rotation, Scale, Visible};
        use Interpolation::{Cubic, Linear, Step};
        let weights = [(0, 1), (2, 2)].map(|(first, count)| MorphWeights { first, count });
        let times = Arc::<[f32]>::from(self.pick(&[&[-0.0][..], &[0.1, 0.7], &[-1.0, 1e-45, 3.0]]));
        let mut channels = Vec::new();
        for target in 0..3 {
            for property in [Position, Rotation, Scale, Visible, weights[0], weights[1]] {
                let (interpolation, rows) = self.pick(&[(Step, 1), (Linear, 1), (Cubic, 3)]);
                let values = Vec::from_iter(
                    (0..times.len() * rows * property.width()).map(|_| self.float()),
                );
                // It refuses the most awkward values.
                let channel = Channel::new(target, property, interpolation, times.clone(), values);
                channels.extend(channel.ok().filter(|_| self.chance(0.4)));
            }
        }
        let clip = AnimationClip::new(self.text(), channels)?;
        if self.chance(0.3) {
            clip.to_additive(&clip, 0.3)
        } else {
            Ok(clip)
        }
    }

    /// Gives nodes morph weights, and players in every state, which may share nodes, clips and masks.
    fn animation(&mut self, scene: &mut Scene, nodes: &[NodeId]) -> Result<(), Error> {
        let clips = [self.clip()?, self.clip()?, self.clip()?];
        let mask = Arc::<[f32]>::from(self.some(|dice| dice.pick(&[0.0, 0.3, 1.0])));
        for _ in 0..self.below(6) {
            scene
                .node_mut(self.pick(nodes))?
                .set_morph_weights(&self.some(Self::float));
            let (owner, start) = (self.pick(nodes), self.below(nodes.len()));
            let targets = [0, 2, 1].map(|i| nodes.get(start + i).copied().unwrap_or(NodeId::DEAD));
            let mut player = scene.insert_player(owner, targets)?;
            let joint = RootJoint::new(self.below(3) as u32);
            let joints = [
                joint,
                joint.turning(),
                joint.on_ground([0.3, 2.0, -0.7]).turning(),
            ];
            player.set_root_joint(self.chance(0.6).then(|| self.pick(&joints)))?;
            for _ in 0..self.below(4) {
                let mut playback = Playback::new(&clips[self.below(3)])
                    .with_repeat(self.pick(&[Repeat::Once, Repeat::Loop, Repeat::PingPong]))
                    .starting_at(self.random.random_range(-9.0..9.0))
                    .with_speed(self.pick(&[1.0, -0.0, -0.7, 3.0]))
                    .with_weight(self.pick(&[1.0, 0.0, 0.3, 1000.0]))
                    .on_layer(self.pick(&[0, 0, 1, 255]));
                if self.chance(0.3) {
                    playback = playback.with_mask(mask.clone());
                }
                match self.below(3) {
                    0 => _ = player.blend(playback)?,
                    _ => _ = player.cross_fade(playback, self.pick(&[0.0, 0.3, 2.0]))?,
                }
            }
            player.set_paused(self.chance(0.2));
            if self.chance(0.2) {
                scene.clone_tree(owner)?;
            }
            if self.chance(0.7) {
                scene.animate(self.pick(&[0.0, 0.1, 1.0 / 3.0]))?;
                // A player that is still must not undo this.
                scene
                    .node_mut(nodes[start])?
                    .set_position(self.floats::<3>());
            }
        }
        Ok(())
    }

    /// Leaves detached trees, dead joints and dead handles.
    fn rearrange(&mut self, scene: &mut Scene, nodes: &[NodeId]) {
        for _ in 0..self.below(2 + nodes.len() / 3) {
            let (node, other) = (self.pick(nodes), self.pick(nodes));
            // One that meets a dead node or a cycle changes nothing.
            _ = match self.below(4) {
                0 => scene.detach(node),
                1 => scene.despawn(node),
                2 => scene.set_parent(node, Some(other)),
                _ => scene.set_parent_keep_world(node, Some(other)),
            };
        }
    }
}
