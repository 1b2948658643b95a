//! pleach's side of the game, through its public API.

use glam::{Mat4, Vec3};
use pleach::{
    Aabb, AnimationClip, Backend, BatchList, DrawBuffer, FeedCursor, Filter, Frame, GeometryId,
    GpuRecord, GpuSkin, Joint, Level, NodeId, PickHit, Playback, PlayerMut, Scene, Skin, Transform,
};

use super::Side;
use super::animation::{self, Animation};
use super::assets::{Assets, Model, Role};
use super::batches::{Batch, BatchKey, Batches, Draw};
use super::meshes::{Material, MeshId, Meshes, Variant};
use super::output::{GpuBuffers, Hit, Output, Slot};
use super::script::{FRAMES_A_SECOND, Input, Ray, Start, Tile};
use super::size::{ByKind, Kind};
use super::stopwatch::{Stage, Stopwatch};
use super::views;
use crate::boxes::Geometry;
use crate::subject::VALID;

/// The actors of one kind, by number.
#[derive(Default)]
struct Actors {
    /// Each one's root, and the transform to write to it.
    roots: Vec<(NodeId, Transform)>,
    /// What their players play.
    clips: Vec<AnimationClip>,
    /// One skinned mesh of each character. Any other has the same palette.
    meshes: Vec<NodeId>,
}

/// A scene, and what it takes to add the game's objects to it.
struct World {
    scene: Scene,
    /// By mesh.
    geometries: Vec<GeometryId>,
    /// The nodes of the latest object, in the order of its model's.
    spawned: Vec<NodeId>,
}

impl World {
    /// Adds a copy of a model, and returns its root.
    fn spawn(
        &mut self,
        meshes: &Meshes,
        model: &Model,
        variant: Variant,
        under: Option<NodeId>,
    ) -> NodeId {
        self.spawned.clear();
        for source in &model.nodes {
            let parent = source.parent.map(|parent| self.spawned[parent]).or(under);
            let id = self.scene.spawn(parent).expect(VALID);
            self.spawned.push(id);
            let mut node = self.scene.node_mut(id).expect(VALID);
            node.set_name(&source.name)
                .set_transform(source.rest.transform(Vec3::ONE));
            if let Some(mesh) = source.role.mesh().map(|first| first.variant(variant)) {
                let geometry = self.geometries[mesh.index()];
                node.set_geometry(Some(geometry)).expect(VALID);
                if meshes[mesh].is_blended() {
                    node.set_blended(true).set_casts_shadow(false);
                }
            }
        }
        self.spawned[0]
    }

    fn spawn_tile(&mut self, assets: &Assets, tile: &Tile) -> NodeId {
        let root = self.scene.spawn(None).expect(VALID);
        let mut node = self.scene.node_mut(root).expect(VALID);
        node.set_name("tile").set_position(tile.center);
        for object in &tile.objects {
            let model = &assets.scenery[object.model.0];
            let id = self.spawn(&assets.meshes, model, object.variant, Some(root));
            let mut node = self.scene.node_mut(id).expect(VALID);
            node.set_transform(object.pose.transform(object.scale));
        }
        root
    }

    /// Skins the latest object, and gives it a player. All characters of a kind are retargeted from one `shared` skin.
    fn skin(&mut self, model: &Model, shared: &mut Option<Skin>, actors: &mut Actors) {
        let with_role = |wanted: fn(Role) -> bool| {
            let nodes = model.nodes.iter().zip(&self.spawned);
            nodes.filter_map(move |(source, &id)| wanted(source.role).then_some(id))
        };
        let joints = with_role(|role| role == Role::Joint);
        let meshes = with_role(|role| matches!(role, Role::Skinned(_)));
        let shared = shared.get_or_insert_with(|| {
            Skin::new(joints.clone().zip(&model.binds).map(|(joint, bind)| {
                Joint::new(joint)
                    .with_inverse_bind(Mat4::from(bind.inverse).to_cols_array())
                    .with_bounds(Some(aabb(&bind.vertices)))
            }))
        });
        let mut targets = joints.clone();
        let skin = shared.retargeted(|_| targets.next().expect("characters are alike"));
        for mesh in meshes.clone() {
            let mut node = self.scene.node_mut(mesh).expect(VALID);
            node.set_skin(Some(skin.clone())).expect(VALID);
        }
        actors.meshes.extend(meshes.take(1));
        self.scene
            .insert_player(self.spawned[0], joints)
            .expect(VALID);
    }
}

fn aabb(geometry: &Geometry) -> Aabb {
    let bounds = geometry.bounds();
    Aabb::new(bounds.min, bounds.max)
}

pub(super) struct Subject {
    world: World,
    /// The root of the tile in each square.
    tiles: Vec<NodeId>,
    actors: ByKind<Actors>,
    cursor: FeedCursor,
    lists: DrawBuffer,
    caster: Caster,
    /// Whether the players have been given their first clips.
    has_started: bool,
    /// The mesh of each geometry's slot. The GPU has a copy, but that is not for reading.
    meshes: Vec<MeshId>,
    pub(super) output: Output,
}

impl Subject {
    pub(super) fn new(assets: &Assets, start: &Start, backend: Backend) -> Self {
        let mut scene = Scene::new();
        scene.set_backend(backend).expect(VALID);
        scene.track_motion(true);
        scene.track_stage_times(true);
        let add = |mesh| scene.add_geometry(aabb(&assets.meshes[mesh].geometry));
        let geometries = Vec::from_iter(assets.meshes.ids().map(add).map(|id| id.expect(VALID)));
        let mut meshes = vec![MeshId::default(); scene.geometry_slot_count() as usize];
        for (geometry, mesh) in geometries.iter().zip(assets.meshes.ids()) {
            meshes[geometry.gpu_slot() as usize] = mesh;
            // A mesh holds all its levels, as ranges of its indices.
            let levels = views::Level::least_sizes().map(|size| Level::new(*geometry, size));
            scene.set_geometry_levels(*geometry, levels).expect(VALID);
            scene
                .set_geometry_batch_key(*geometry, assets.meshes[mesh].material.0.into())
                .expect(VALID);
        }

        let mut world = World {
            scene,
            geometries,
            spawned: Vec::new(),
        };
        let tiles = Vec::from_iter(start.tiles.iter().map(|t| world.spawn_tile(assets, t)));
        let (mut actors, mut skins): (ByKind<Actors>, ByKind<_>) = Default::default();
        for (actors, model) in actors.iter_mut().zip(&assets.actors) {
            actors.clips = model
                .clips
                .iter()
                .map(animation::Clip::for_pleach)
                .collect();
        }
        for spawn in &start.actors {
            let kind = spawn.kind as usize;
            let model = &assets.actors[kind];
            let root = world.spawn(&assets.meshes, model, spawn.variant, None);
            actors[kind].roots.push((root, Transform::IDENTITY));
            if !model.binds.is_empty() {
                world.skin(model, &mut skins[kind], &mut actors[kind]);
            }
        }
        let mut output = Output::new(assets, meshes.clone());
        let skinned = actors.iter().flat_map(|actors| &actors.meshes);
        let places = skinned.flat_map(|&mesh| {
            let GpuSkin {
                offset,
                joint_count,
                ..
            } = GpuSkin::of(world.scene.node(mesh).expect(VALID));
            offset as usize..(offset + joint_count) as usize
        });
        output.gpu.joint_places = places.collect();
        Self {
            world,
            tiles,
            actors,
            cursor: FeedCursor::drawable(),
            lists: DrawBuffer::new(),
            caster: Caster::default(),
            has_started: false,
            output,
            meshes,
        }
    }

    pub(super) fn node_count(&self) -> usize {
        self.world.scene.len()
    }

    fn churn(&mut self, assets: &Assets, input: &Input) {
        if let Some(tile) = &input.tile {
            let root = &mut self.tiles[tile.square];
            self.world.scene.despawn_tree(*root).expect(VALID);
            *root = self.world.spawn_tile(assets, tile);
        }
        let model = &assets.actors[Kind::Bullet as usize];
        for birth in &input.births {
            let (root, _) = &mut self.actors[Kind::Bullet as usize].roots[birth.bullet];
            self.world.scene.despawn_tree(*root).expect(VALID);
            *root = self.world.spawn(&assets.meshes, model, birth.variant, None);
        }
    }

    /// Moves every root, starts the clips that are new, and steps the players.
    fn write_poses(&mut self, input: &Input) {
        let scene = &mut self.world.scene;
        for (kind, actors) in self.actors.iter_mut().enumerate() {
            for ((_, transform), pose) in actors.roots.iter_mut().zip(&input.poses[kind]) {
                *transform = pose.transform(Vec3::ONE);
            }
            scene.set_transform_batch(&actors.roots).expect(VALID);
            for (&(root, _), animation) in actors.roots.iter().zip(&input.animations[kind]) {
                if !self.has_started {
                    join(
                        scene.player_mut(root).expect(VALID),
                        &actors.clips,
                        animation,
                    );
                } else if let Some(fade) = animation.fade.filter(|fade| fade.is_new) {
                    let (mut player, next) = (
                        scene.player_mut(root).expect(VALID),
                        a_frame_before(&actors.clips, animation.playing),
                    );
                    player
                        .cross_fade(next, f64::from(fade.seconds_left) + FRAME_SECONDS)
                        .expect(VALID);
                }
            }
        }
        self.has_started = true;
        scene.animate(FRAME_SECONDS).expect(VALID);
    }
}

const FRAME_SECONDS: f64 = 1.0 / FRAMES_A_SECOND as f64;

/// The playback that the next step brings to a moment.
fn a_frame_before(clips: &[AnimationClip], moment: animation::Playback) -> Playback {
    Playback::new(&clips[moment.clip]).starting_at(f64::from(moment.seconds) - FRAME_SECONDS)
}

/// Starts a player where a character is in the first frame, which may be in the middle of a fade.
fn join(mut player: PlayerMut<'_>, clips: &[AnimationClip], animation: &Animation) {
    let playing = a_frame_before(clips, animation.playing);
    let Some(fade) = animation.fade else {
        player.play(playing).expect(VALID);
        return;
    };
    let seconds = f64::from(fade.seconds_left) + FRAME_SECONDS;
    let weight = (fade.weight * seconds as f32 / fade.seconds_left).min(1.0);
    let leaving = a_frame_before(clips, fade.from).with_weight(weight);
    player
        .blend(leaving)
        .expect(VALID)
        .stop(seconds)
        .expect(VALID);
    player
        .blend(playing.with_weight(1.0 - weight))
        .expect(VALID)
        .fade_to(1.0, seconds)
        .expect(VALID);
}

impl Side for Subject {
    fn play(&mut self, assets: &Assets, input: &Input, watch: &mut Stopwatch) {
        watch.time(Stage::Churn, || self.churn(assets, input));
        watch.time(Stage::Poses, || self.write_poses(input));
        let (scene, output) = (&mut self.world.scene, &mut self.output);
        let frame = watch.time(Stage::Update, || scene.update());
        let upkeep = frame.scene().stage_times().expect("they are tracked").index;
        watch.transfer(upkeep, Stage::Update, Stage::Upkeep);
        watch.time(Stage::Upload, || {
            upload(frame, &mut self.cursor, &mut output.gpu);
        });

        let buffer = &mut self.lists;
        let batches = watch.time(Stage::Batches, || {
            frame.batches(&input.views.map(|view| view.view()), buffer)
        });
        watch.time(Stage::Rays, || {
            self.caster.cast(frame, &input.rays, &mut output.hits)
        });
        watch.time(Stage::EndFrame, || self.world.scene.end_frame());

        // A renderer would draw from pleach's own lists. This copy is for the check alone.
        for (list, copy) in batches.lists().zip(&mut output.views) {
            copy_batches(list, batches.slots(), &self.meshes, copy);
        }
    }

    fn drawn_slots(&self) -> Vec<Slot> {
        let node = |id| self.world.scene.node(id).expect(VALID);
        let actors = self.actors.iter().flat_map(|actors| &actors.roots);
        let roots = self.tiles.iter().chain(actors.map(|(root, _)| root));
        let nodes = roots.flat_map(|&root| node(root).subtree());
        let drawn = nodes.filter(|&id| node(id).has_geometry());
        drawn.map(|id| Slot(id.gpu_slot())).collect()
    }
}

/// Writes the records of the drawn nodes that have changed, and the palettes that have.
fn upload(frame: Frame<'_>, cursor: &mut FeedCursor, gpu: &mut GpuBuffers) {
    gpu.resize(frame.scene().gpu_slot_count() as usize);
    let upload = frame.upload(cursor);
    upload.records().write(&mut gpu.worlds).expect(VALID);
    upload.records().write(&mut gpu.previous).expect(VALID);
    upload.records().write(&mut gpu.states).expect(VALID);
    upload.palettes().write(&mut gpu.palettes).expect(VALID);
}

/// `meshes` has the mesh of each geometry's slot.
fn copy_batches(list: BatchList<'_>, slots: &[u32], meshes: &[MeshId], copy: &mut Batches) {
    copy.opaque.clear();
    copy.instances.clear();
    copy.blended.clear();
    for batch in list.batches() {
        let mesh = meshes[batch.geometry.gpu_slot() as usize];
        let key = BatchKey::new(mesh, views::Level(batch.level), batch.is_mirrored);
        let slots = batch
            .instance_range()
            .map(|instance| Slot(slots[instance as usize]));
        if batch.is_blended {
            copy.blended.extend(slots.map(|slot| Draw { key, slot }));
        } else {
            let (material, first) = (Material(batch.key as u8), copy.instances.len());
            copy.instances.extend(slots);
            copy.opaque.push(Batch {
                material,
                key,
                instances: first..copy.instances.len(),
            });
        }
    }
}

/// The rays and their hits, in pleach's types.
#[derive(Default)]
struct Caster {
    rays: Vec<pleach::Ray>,
    picks: Vec<Option<PickHit>>,
}

impl Caster {
    fn cast(&mut self, frame: Frame<'_>, rays: &[Ray], hits: &mut [Option<Hit>]) {
        let convert =
            |ray: &Ray| pleach::Ray::new(ray.origin, ray.direction).with_max_distance(ray.length);
        self.rays.clear();
        self.rays.extend(rays.iter().map(convert));
        let filter = Filter::new();
        frame
            .pick_batch(&self.rays, |_| &filter, &mut self.picks)
            .expect(VALID);
        for (hit, pick) in hits.iter_mut().zip(&self.picks) {
            *hit = pick.map(|pick| Hit {
                slot: Slot(pick.node.gpu_slot()),
                distance: pick.distance,
            });
        }
    }
}
