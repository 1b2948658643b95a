//! The seeded models that the game's objects are made from.

use std::f32::consts::TAU;
use std::ops::RangeInclusive;

use glam::{Affine3A, Vec3A};
use rand::Rng;
use rand::seq::SliceRandom;

use super::animation::{Clip, Pose};
use super::meshes::{MeshId, Meshes, Variant};
use super::size::{ByKind, Kind, Size};
use crate::Random;
use crate::boxes::Geometry;

pub(super) const CLIPS_A_RIG: usize = 16;

const PREFAB_NODES: RangeInclusive<usize> = 5..=200;
const PREFAB_DEPTH: usize = 4;

/// What a node of a model is for. A mesh is the first of a run of [variants](Variant).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Group,
    /// Clips move it. Its parent is the root or another joint.
    Joint,
    Rigid(MeshId),
    /// All the model's joints move its vertices.
    Skinned(MeshId),
}

impl Role {
    #[inline]
    pub(super) fn mesh(self) -> Option<MeshId> {
        match self {
            Self::Rigid(mesh) | Self::Skinned(mesh) => Some(mesh),
            Self::Group | Self::Joint => None,
        }
    }
}

pub(super) struct ModelNode {
    pub(super) name: String,
    pub(super) parent: Option<usize>,
    pub(super) rest: Pose,
    pub(super) role: Role,
}

/// How one joint moves the vertices of a skinned mesh.
pub(super) struct Bind {
    pub(super) inverse: Affine3A,
    /// In the mesh's space.
    pub(super) vertices: Geometry,
}

/// A tree of nodes that objects are copies of.
#[derive(Default)]
pub(super) struct Model {
    /// In depth-first order. An object's own pose takes the place of the root's.
    pub(super) nodes: Vec<ModelNode>,
    /// One for each joint. Only a character has any, or any clips.
    pub(super) binds: Vec<Bind>,
    pub(super) clips: Vec<Clip>,
}

impl Model {
    /// Adds a node below the latest one that is a level higher.
    fn push(&mut self, depth: usize, name: &str, rest: Pose, role: Role) {
        let last = self.nodes.len().checked_sub(1);
        let path = Vec::from_iter(std::iter::successors(last, |&node| self.nodes[node].parent));
        self.nodes.push(ModelNode {
            name: format!("{name}.{}", self.nodes.len()),
            parent: depth.checked_sub(1).map(|up| path[path.len() - 1 - up]),
            rest,
            role,
        });
    }

    /// Binds the skin to the joints as they stand at rest, and makes clips for them.
    fn rig(&mut self, random: &mut Random) {
        let (mut matrices, mut joints) = (Vec::new(), Vec::new());
        for node in &self.nodes {
            let parent = node.parent.map_or(Affine3A::IDENTITY, |up| matrices[up]);
            let matrix = parent * node.rest.matrix();
            matrices.push(matrix);
            if node.role == Role::Joint {
                joints.push(node.rest);
                self.binds.push(Bind {
                    inverse: matrix.inverse(),
                    vertices: Geometry {
                        center: matrix.translation,
                        half_size: Vec3A::splat(0.1),
                    },
                });
            }
        }
        self.clips = Vec::from_iter((0..CLIPS_A_RIG).map(|_| Clip::generate(&joints, random)));
    }
}

/// An index into [`Assets::scenery`].
#[derive(Clone, Copy, Debug)]
pub(super) struct SceneryId(pub(super) usize);

pub(super) struct Assets {
    pub(super) size: Size,
    pub(super) meshes: Meshes,
    pub(super) actors: ByKind<Model>,
    /// The single prop, and then the prefabs.
    pub(super) scenery: Vec<Model>,
    /// The variants of the single prop, which are all the meshes of scenery.
    pub(super) props: usize,
}

impl Assets {
    pub(super) const PROP: SceneryId = SceneryId(0);

    pub(super) fn generate(size: Size) -> Self {
        let mut generator = Generator {
            meshes: Meshes::default(),
            variants: size.variants,
            random: crate::seeded("game assets"),
        };
        let actors = Kind::ALL.map(|kind| match kind {
            Kind::Human => generator.character(&Body::human()),
            Kind::Animal => generator.character(&Body::animal()),
            Kind::Vehicle => generator.vehicle(),
            Kind::Bullet => generator.rigid("bullet", [0.06, 0.06, 0.3]),
        });
        let (mut meshes, random) = (generator.meshes, &mut generator.random);
        let props = size.meshes - meshes.len();
        let first_prop = meshes.add_scenery(props, random);

        let mut scenery = vec![Model::default()];
        scenery[0].push(0, "prop", Pose::default(), Role::Rigid(first_prop));
        scenery.extend((0..size.prefabs).map(|index| {
            // Sizes rise by a constant factor, so that most prefabs are small.
            let [least, most] = [PREFAB_NODES.start(), PREFAB_NODES.end()].map(|&n| n as f32);
            let nodes = least * (most / least).powf(index as f32 / (size.prefabs - 1) as f32);
            prefab(nodes.round() as usize, first_prop, props, random)
        }));
        Self {
            size,
            meshes,
            actors,
            scenery,
            props,
        }
    }
}

/// A random tree of props. One node in ten only groups others.
fn prefab(nodes: usize, first_prop: MeshId, props: usize, random: &mut Random) -> Model {
    let mut model = Model::default();
    model.push(0, "prefab", Pose::default(), Role::Group);
    let mut depth = 0;
    for _ in 1..nodes {
        depth = random.random_range(1..=PREFAB_DEPTH.min(depth + 1));
        let reach = (nodes as f32).sqrt() / (depth * depth) as f32;
        let [x, y, z]: [f32; 3] = random.random();
        let position = Vec3A::new(2.0 * x - 1.0, y, 2.0 * z - 1.0) * reach;
        let rest = Pose::new(position, random.random_range(0.0..TAU));
        if random.random_ratio(1, 10) {
            model.push(depth, "group", rest, Role::Group);
        } else {
            let mesh = first_prop.variant(Variant::random(props, random));
            model.push(depth, "piece", rest, Role::Rigid(mesh));
        }
    }
    model
}

/// A chain of joints.
#[derive(Clone, Copy)]
struct Limb {
    name: &'static str,
    /// That of its first joint, where the model's root has 0.
    depth: usize,
    joints: usize,
    /// From each joint's parent to the joint.
    bone: [f32; 3],
}

impl Limb {
    fn new(name: &'static str, depth: usize, joints: usize, bone: [f32; 3]) -> Self {
        Self {
            name,
            depth,
            joints,
            bone,
        }
    }
}

/// The plan of a character.
struct Body {
    name: &'static str,
    /// In depth-first order.
    limbs: Vec<Limb>,
    skinned_meshes: usize,
    /// Nodes on random joints, for things to be attached to.
    sockets: usize,
    /// How many of the sockets hold a rigid mesh.
    rigid_meshes: usize,
}

impl Body {
    fn human() -> Self {
        let mut limbs = vec![
            Limb::new("hips", 1, 1, [0.0, 1.0, 0.0]),
            Limb::new("spine", 2, 3, [0.0, 0.15, 0.0]),
            Limb::new("head", 5, 3, [0.0, 0.09, 0.0]),
        ];
        for side in [-1.0, 1.0] {
            limbs.push(Limb::new("arm", 5, 4, [0.1 * side, -0.13, 0.0]));
            let spread = [-0.02, -0.01, 0.0, 0.01, 0.02];
            limbs.extend(spread.map(|z| Limb::new("finger", 9, 2, [0.0, -0.04, z])));
        }
        limbs.extend([-0.04, 0.04].map(|x| Limb::new("leg", 2, 4, [x, -0.24, 0.0])));
        Self {
            name: "human",
            limbs,
            skinned_meshes: 2,
            sockets: 17,
            rigid_meshes: 12,
        }
    }

    fn animal() -> Self {
        let legs = |depth| [-0.05, 0.05].map(|x| Limb::new("leg", depth, 3, [x, -0.2, 0.0]));
        let mut limbs = vec![
            Limb::new("hips", 1, 1, [0.0, 0.65, 0.3]),
            Limb::new("spine", 2, 2, [0.0, 0.0, -0.3]),
            Limb::new("head", 4, 2, [0.0, 0.12, -0.12]),
        ];
        limbs.extend(legs(4));
        limbs.extend(legs(2));
        limbs.push(Limb::new("tail", 2, 1, [0.0, 0.1, 0.3]));
        Self {
            name: "animal",
            limbs,
            skinned_meshes: 1,
            sockets: 1,
            rigid_meshes: 1,
        }
    }
}

/// Makes the models of actors, and their meshes.
struct Generator {
    meshes: Meshes,
    variants: usize,
    random: Random,
}

impl Generator {
    fn mesh(&mut self, size: [f32; 3]) -> MeshId {
        self.meshes
            .add_variants(self.variants, size, &mut self.random)
    }

    /// A model of one node.
    fn rigid(&mut self, name: &str, size: [f32; 3]) -> Model {
        let mut model = Model::default();
        model.push(0, name, Pose::default(), Role::Rigid(self.mesh(size)));
        model
    }

    fn vehicle(&mut self) -> Model {
        let mut model = self.rigid("vehicle", [2.0, 1.2, 4.5]);
        let mut add = |depth, name, position: [f32; 3], size| {
            let role = Role::Rigid(self.mesh(size));
            model.push(depth, name, Pose::new(position, 0.0), role);
        };
        for [x, z] in [[-1.0, -1.5], [1.0, -1.5], [-1.0, 1.5], [1.0, 1.5]] {
            add(1, "wheel", [x, -0.6, z], [0.3, 0.8, 0.8]);
        }
        add(1, "turret", [0.0, 0.9, 0.0], [1.2, 0.6, 1.2]);
        add(2, "barrel", [0.0, 0.0, -1.4], [0.2, 0.2, 1.6]);
        model
    }

    fn character(&mut self, body: &Body) -> Model {
        let mut model = Model::default();
        model.push(0, body.name, Pose::default(), Role::Group);
        for _ in 0..body.skinned_meshes {
            let role = Role::Skinned(self.mesh([1.0, 2.0, 1.0]));
            model.push(1, "skin", Pose::default(), role);
        }

        let joints = body.limbs.iter().flat_map(|limb| {
            (limb.depth..limb.depth + limb.joints).map(move |depth| (limb, depth))
        });
        // A joint whose ticket is low enough gets a socket, and if it is lower still a mesh too.
        let mut tickets = Vec::from_iter(0..joints.clone().count());
        tickets.shuffle(&mut self.random);
        for ((limb, depth), ticket) in joints.zip(tickets) {
            model.push(depth, limb.name, Pose::new(limb.bone, 0.0), Role::Joint);
            if ticket < body.sockets {
                let rest = Pose::new([0.0, 0.0, 0.08], self.random.random_range(0.0..TAU));
                model.push(depth + 1, "socket", rest, Role::Group);
            }
            if ticket < body.rigid_meshes {
                let role = Role::Rigid(self.mesh([0.25; 3]));
                model.push(depth + 2, "gear", Pose::default(), role);
            }
        }
        model.rig(&mut self.random);
        model
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_assets_have_their_documented_sizes() {
        let assets = Assets::generate(Size::of(1_000_000));
        assert_eq!(assets.meshes.len(), 3400);
        let actors = assets.actors.each_ref();
        assert_eq!(actors.map(|model| model.nodes.len()), [75, 22, 7, 1]);
        assert_eq!(actors.map(|model| model.binds.len()), [43, 18, 0, 0]);
        let drawn = |model: &Model| model.nodes.iter().flat_map(|n| n.role.mesh()).count();
        assert_eq!(actors.map(drawn), [14, 2, 7, 1]);
        let prefabs = assets.scenery[1..].iter().map(|model| model.nodes.len());
        assert_eq!((prefabs.clone().min(), prefabs.max()), (Some(5), Some(200)));
    }
}
