//! Writes the JSON of a scene node by node, and counts what it holds in a [`SaveReport`].
//!
//! Each node is written as the standard properties that every program reads, followed by the
//! extension that holds the rest.

use std::fmt;
use std::io::{self, Write};

use hashbrown::HashMap;
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::geometries::SavedGeometries;
use super::omission::Omission;
use super::players::SavedPlayers;
use super::shared_list::SharedList;
use crate::gltf::codecs::{Codecs, SaveContext};
use crate::gltf::error::Error;
use crate::gltf::format::{
    EXTENSION, SavedData, SavedGeometry, SavedJoint, SavedLevelGroup, SavedNode, SavedPlayer,
    SavedScene, SavedSkin, SavedTransform, from_levels, to_floats,
};
use crate::gltf::json::{AsJson, Id, JsonValue, Lossless, Uint, check_value};
use crate::gltf::state::SavedState;
use crate::math::length;
use crate::{
    Affine, GeometryId, Joint, LevelGroup, NodeId, NodeRef, Quat, Scene, Skin, Transform, Value,
};

/// What a save holds, and what it does not. `Display` says so in a few lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SaveReport {
    /// How many nodes, detached ones included.
    pub nodes: usize,
    /// How many geometries, used or not. Those that a mesh in the save stands for do not count.
    pub geometries: usize,
    /// How many components, unknown ones included.
    pub components: usize,
    /// How many nodes refer to a mesh, which stays in its own file.
    pub mesh_refs: usize,
    /// How many nodes refer to a camera, which stays in its own file.
    pub camera_refs: usize,
    /// How many nodes refer to a light, which stays in its own file.
    pub light_refs: usize,
    /// How many nodes other programs will place only roughly, since their local matrices are
    /// sheared or not finite.
    pub approximated: usize,
    /// How many listeners were left out.
    pub listeners: usize,
    /// How many clips, which are those that its players have.
    pub animation_clips: usize,
    /// Whether it was saved [with assets](crate::gltf::Saver::with_assets).
    pub has_assets: bool,
    /// What a save with assets could not carry over, by kind.
    pub omissions: Vec<Omission>,
}

/// A source can give an omission for each of thousands of images.
const MOST_OMISSIONS_SHOWN: usize = 20;

impl fmt::Display for SaveReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Saved: nodes {}, geometry boxes {}, components {}.",
            self.nodes, self.geometries, self.components
        )?;
        if !self.has_assets || self.mesh_refs + self.camera_refs + self.light_refs > 0 {
            writeln!(
                f,
                "Kept as references: meshes {}, cameras {}, lights {}.",
                self.mesh_refs, self.camera_refs, self.light_refs
            )?;
        }
        f.write_str(if self.has_assets {
            "Saved with the source's assets."
        } else {
            "Meshes and materials are not saved: they stay in the source file.\n\
             So do animations that no player has, unknown node extensions, the scene's name, the \
             asset's copyright, and instance transforms unless they were read for picks."
        })?;
        for omission in self.omissions.iter().take(MOST_OMISSIONS_SHOWN) {
            write!(f, "\nIncomplete: {omission}.")?;
        }
        if let Some(more @ 1..) = self.omissions.len().checked_sub(MOST_OMISSIONS_SHOWN) {
            write!(f, "\nIncomplete: {more} more.")?;
        }
        if self.animation_clips > 0 {
            write!(
                f,
                "\nSaved with their players: clips {}.",
                self.animation_clips
            )?;
        }
        if self.approximated > 0 {
            write!(
                f,
                "\nSheared or not finite, so exact only for pleach: nodes {}.",
                self.approximated
            )?;
        }
        if self.listeners > 0 {
            write!(f, "\nNot saved, being code: listeners {}.", self.listeners)?;
        }
        Ok(())
    }
}

/// The nodes of a scene as a file lists them: depth first, and the detached trees last.
pub(super) fn file_order(scene: &Scene) -> impl Iterator<Item = NodeId> {
    let trees = scene.roots().chain(scene.detached_roots());
    trees.flat_map(|root| scene.node(root).into_iter().flat_map(|root| root.subtree()))
}

/// The index in the file of each node, by its slot.
pub(super) struct NodeIndexes(Vec<Uint>);

impl NodeIndexes {
    pub(super) fn of(scene: &Scene) -> Self {
        let mut indexes = vec![Uint::default(); scene.gpu_slot_count() as usize];
        for (node, index) in file_order(scene).zip(0..) {
            indexes[node.gpu_slot() as usize] = Uint::from(index);
        }
        Self(indexes)
    }

    /// A live node's index.
    pub(super) fn get(&self, node: NodeId) -> Uint {
        self.0[node.gpu_slot() as usize]
    }
}

/// The index in the file of each node, geometry and skin binding, and of what players share.
struct FileIndexes<'a> {
    scene: &'a Scene,
    nodes: NodeIndexes,
    geometries: HashMap<GeometryId, Uint>,
    /// By [`Skin::binding_key`], so that skins which share a binding also share it in the file.
    bindings: SharedList<Vec<SavedJoint>>,
    players: SavedPlayers,
}

impl FileIndexes<'_> {
    /// A live node's index.
    fn node(&self, node: NodeId) -> Uint {
        self.nodes.get(node)
    }

    /// The index of a node that may be dead.
    fn node_if_alive(&self, node: NodeId) -> Option<Uint> {
        self.scene.contains(node).then(|| self.node(node))
    }

    fn geometry(&self, geometry: GeometryId) -> Option<Uint> {
        self.geometries.get(&geometry).copied()
    }

    /// The saved form of a skin. Its binding is added to the file on first use.
    fn skin(&mut self, skin: &Skin) -> SavedSkin {
        let save = || skin.joints().map(save_joint).collect();
        let binding = self.bindings.index_of(skin.binding_key(), save);
        SavedSkin {
            binding: Some(binding),
            joints: skin
                .joints()
                .map(|joint| self.node_if_alive(joint.node()))
                .collect(),
        }
    }

    fn level_group(&self, group: &LevelGroup) -> Box<SavedLevelGroup> {
        let levels = group.levels().iter().copied();
        Box::new(SavedLevelGroup {
            levels: from_levels(levels, |root| self.node_if_alive(root)),
            sphere: group.sphere().map(to_floats).unwrap_or_default(),
        })
    }

    /// The saved form of a node's player. What that shares is added to the file on first use.
    fn player(&mut self, node: NodeRef<'_>) -> Option<Box<SavedPlayer>> {
        let (scene, nodes) = (self.scene, &self.nodes);
        let index = |id: NodeId| scene.contains(id).then(|| nodes.get(id));
        self.players.save(node, index)
    }
}

/// Which parts of a node a save has in glTF's own form, or not at all, and so leaves out of the extension.
#[derive(Clone, Copy, Default)]
pub(super) struct InStandardForm {
    pub(super) skin: bool,
    pub(super) level_group: bool,
}

/// Gives the saved form of each node in [`file_order`], and then that of the scene.
pub(super) struct SceneWriter<'a> {
    indexes: FileIndexes<'a>,
    codecs: &'a Codecs,
    pub(super) report: SaveReport,
    used: ExtensionsUsed,
    /// A load tells a large world by its origin or by an f64 position, if it still has either.
    shows_large_world: bool,
    /// Whether any node so far does.
    needs_version_2: bool,
}

impl<'a> SceneWriter<'a> {
    /// `geometries` are those to save, in the order of the scene.
    pub(super) fn new(
        scene: &'a Scene,
        codecs: &'a Codecs,
        geometries: impl IntoIterator<Item = GeometryId>,
    ) -> Self {
        Self {
            indexes: FileIndexes {
                scene,
                nodes: NodeIndexes::of(scene),
                geometries: geometries.into_iter().zip((0..).map(Uint::from)).collect(),
                bindings: SharedList::default(),
                players: SavedPlayers::default(),
            },
            codecs,
            report: SaveReport::default(),
            used: ExtensionsUsed::default(),
            shows_large_world: scene.origin() != [0.0; 3],
            needs_version_2: false,
        }
    }

    pub(super) fn node<'n>(
        &mut self,
        node: NodeRef<'n>,
        standard: InStandardForm,
    ) -> Result<Node<'n>, Error> {
        let data = save_data(node, &mut self.indexes, self.codecs, standard)?;
        let node = save_node(node, data, &self.indexes, &mut self.report);
        self.used.record(&node);
        self.needs_version_2 |= node.extensions.saved.needs_version_2();
        let exact = node.extensions.saved.transform.as_ref();
        self.shows_large_world |= exact.is_some_and(|exact| exact.precise.is_some());
        Ok(node)
    }

    /// The extensions that the nodes so far have, and that of the root.
    pub(super) fn extensions_used(&self) -> Vec<&'static str> {
        self.used.names()
    }

    /// The extension of the root.
    pub(super) fn finish(self) -> Result<(SavedScene, SaveReport), Error> {
        let (scene, indexes, mut report) = (self.indexes.scene, self.indexes, self.report);
        let SavedGeometries {
            geometries,
            instance_sets,
            ..
        } = SavedGeometries::of(scene, &indexes.geometries)?;
        let is_large_world = scene.storage.is_large_world() && !self.shows_large_world;
        let needs_version_2 = self.needs_version_2
            || is_large_world
            || geometries.iter().any(SavedGeometry::needs_version_2);
        let version: u32 = if needs_version_2 { 2 } else { 1 };
        let saved = SavedScene {
            version: Some(version.into()),
            next_id: Id(scene.next_stable_id().0),
            origin: scene.origin().map(Lossless),
            is_large_world,
            layers: scene
                .layer_names()
                .skip(1)
                .map(|(name, _)| name.to_owned())
                .collect(),
            detached: scene
                .detached_roots()
                .map(|root| indexes.node(root))
                .collect(),
            geometries,
            instance_sets: instance_sets.entries,
            bindings: indexes.bindings.entries,
            arrays: indexes.players.arrays.entries,
            clips: indexes.players.clips.entries,
            rest_poses: indexes.players.rest_poses.entries,
        };
        report.animation_clips = saved.clips.len();
        report.geometries = saved.geometries.len();
        Ok((saved, report))
    }
}

pub(super) fn write_scene(
    scene: &Scene,
    codecs: &Codecs,
    file: &mut impl Write,
) -> Result<SaveReport, Error> {
    let mut writer = SceneWriter::new(scene, codecs, scene.geometries());
    file.write_all(br#"{"asset":{"version":"2.0","generator":"pleach"},"scene":0,"scenes":[{"#)?;
    // glTF allows no empty array.
    let roots: Vec<Uint> = scene
        .roots()
        .map(|root| writer.indexes.node(root))
        .collect();
    if !roots.is_empty() {
        write_after(file, r#""nodes":"#, &roots)?;
    }
    file.write_all(b"}]")?;

    let mut start = ",\"nodes\":[\n";
    for id in file_order(scene) {
        let node = writer.node(scene.node(id)?, InStandardForm::default())?;
        write_after(file, std::mem::replace(&mut start, ",\n"), &node)?;
    }
    if writer.report.nodes > 0 {
        file.write_all(b"\n]")?;
    }
    write_after(file, r#","extensionsUsed":"#, &writer.extensions_used())?;

    let (saved, report) = writer.finish()?;
    write_after(file, &format!(r#","extensions":{{"{EXTENSION}":"#), &saved)?;
    file.write_all(b"}}\n")?;
    Ok(report)
}

pub(super) fn write_after(
    file: &mut impl Write,
    prefix: &str,
    value: &impl Serialize,
) -> io::Result<()> {
    file.write_all(prefix.as_bytes())?;
    Ok(serde_json::to_writer(file, value)?)
}

fn save_joint(joint: Joint) -> SavedJoint {
    let matrix = to_floats(joint.inverse_bind());
    SavedJoint {
        inverse_bind: (matrix != to_floats(Affine::IDENTITY)).then_some(matrix),
        bounds: joint.moved_vertices().flatten().map(to_floats),
        is_idle: joint.moved_vertices() == Some(None),
    }
}

/// How many objects and arrays enclose each kind of free-form value in a file.
const EXTRAS_DEPTH: usize = 3;
const METADATA_DEPTH: usize = 6;
const COMPONENT_DEPTH: usize = 8;

/// How far from 1 a rotation's length may be before it is normalised. The Khronos validator refuses
/// a rotation that is off by somewhat more.
const UNIT_TOLERANCE: f64 = 1e-6;

/// A node as it is written to the file.
#[derive(Serialize)]
pub(super) struct Node<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) children: Vec<Uint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) translation: Option<Translation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) rotation: Option<[Lossless<f32>; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) scale: Option<[Lossless<f32>; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) extras: Option<AsJson<'a>>,
    /// What a save with assets adds.
    #[serde(flatten)]
    pub(super) others: Map<String, Json>,
    pub(super) extensions: Extensions<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Translation {
    F32([Lossless<f32>; 3]),
    F64([f64; 3]),
}

#[derive(Serialize)]
pub(super) struct Extensions<'a> {
    #[serde(
        rename = "KHR_node_visibility",
        skip_serializing_if = "Option::is_none"
    )]
    pub(super) visibility: Option<Visibility>,
    #[serde(rename = "SW_prefab_instance", skip_serializing_if = "Option::is_none")]
    pub(super) prefab: Option<Prefab<'a>>,
    #[serde(flatten)]
    pub(super) others: Map<String, Json>,
    #[serde(rename = "PLEACH_scene")]
    pub(super) saved: SavedNode,
}

#[derive(Serialize)]
pub(super) struct Visibility {
    visible: bool,
}

#[derive(Serialize)]
pub(super) struct Prefab<'a> {
    source: &'a str,
}

/// Which optional extensions the nodes have used, for the file's `extensionsUsed`.
#[derive(Default)]
struct ExtensionsUsed {
    visibility: bool,
    prefab: bool,
}

impl ExtensionsUsed {
    fn record(&mut self, node: &Node<'_>) {
        self.visibility |= node.extensions.visibility.is_some();
        self.prefab |= node.extensions.prefab.is_some();
    }

    fn names(&self) -> Vec<&'static str> {
        let others = [
            self.visibility.then_some("KHR_node_visibility"),
            self.prefab.then_some("SW_prefab_instance"),
        ];
        others.into_iter().flatten().chain([EXTENSION]).collect()
    }
}

/// The saved form of `node`, which is also counted in `report`.
fn save_node<'a>(
    node: NodeRef<'a>,
    data: SavedData,
    indexes: &FileIndexes<'_>,
    report: &mut SaveReport,
) -> Node<'a> {
    let (refs, local) = (node.asset_refs(), node.local_matrix());
    let is_approximated =
        !local.is_finite() || (node.has_explicit_matrix() && local.to_transform().is_none());
    report.nodes += 1;
    report.components += data.components.len();
    report.mesh_refs += usize::from(refs.mesh().is_some());
    report.camera_refs += usize::from(refs.camera().is_some());
    report.light_refs += usize::from(refs.light().is_some());
    report.approximated += usize::from(is_approximated);
    report.listeners += node.total_listener_count();

    let (standard, exact) = (standard_transform(node), save_transform(node));
    let [position, scale] = [standard.position, standard.scale].map(to_floats);
    let (rotation, identity) = (to_floats(standard.rotation), SavedTransform::default());
    let as_standard = SavedTransform {
        position,
        rotation,
        scale,
        ..SavedTransform::default()
    };
    let precise = node
        .has_precise_position()
        .then(|| node.precise_local_translation());
    let translation =
        match precise.filter(|precise| precise.iter().all(|&n| (n as f32).is_finite())) {
            Some(precise) => Some(Translation::F64(precise)),
            None => (position != identity.position).then_some(Translation::F32(position)),
        };
    Node {
        name: node.name(),
        children: node.children().map(|child| indexes.node(child)).collect(),
        translation,
        rotation: (rotation != identity.rotation).then_some(rotation),
        scale: (scale != identity.scale).then_some(scale),
        extras: node
            .extras()
            .filter(|extras| **extras != Value::Null)
            .map(AsJson),
        others: Map::new(),
        extensions: Extensions {
            visibility: (!node.is_visible()).then_some(Visibility { visible: false }),
            prefab: node.prefab_source().map(|source| Prefab { source }),
            others: Map::new(),
            saved: SavedNode {
                id: Some(Id(node.stable_id().0)),
                geometry: node
                    .geometry()
                    .and_then(|geometry| indexes.geometry(geometry)),
                refs: refs.into(),
                transform: (exact != as_standard).then(|| Box::new(exact)),
                state: boxed_unless_default(SavedState::from_node(node)),
                data: boxed_unless_default(data),
            },
        },
    }
}

fn boxed_unless_default<T: Default + PartialEq>(value: T) -> Option<Box<T>> {
    (value != T::default()).then(|| Box::new(value))
}

/// The nearest transform that the standard properties can hold. glTF has no pivot, no shear and no
/// infinity, and requires a unit rotation. It allows some matrices, but a translation, rotation and
/// scale can express each of those, and are never refused.
fn standard_transform(node: NodeRef<'_>) -> Transform {
    let finite_or = |other: f32| move |n: f32| if n.is_finite() { n } else { other };
    let own = node.transform();
    let is_plain = !node.has_explicit_matrix() && node.pivot() == Default::default();
    let position = if is_plain {
        own.position
    } else {
        node.local_matrix().translation()
    };
    let rotation @ [x, y, z, w] = <[f32; 4]>::from(own.rotation).map(f64::from);
    let rotation = match length([length([x, y, z]), w, 0.0]) {
        length
            if (length - 1.0).abs() <= UNIT_TOLERANCE
                && rotation.iter().all(|n| n.abs() <= 1.0) =>
        {
            own.rotation
        }
        length if length.is_normal() => rotation.map(|n| (n / length) as f32).into(),
        _ => Quat::IDENTITY,
    };
    Transform {
        position: position.map(finite_or(0.0)),
        rotation,
        scale: own.scale.map(finite_or(1.0)),
    }
}

fn save_transform(node: NodeRef<'_>) -> SavedTransform {
    SavedTransform {
        position: to_floats(node.position()),
        rotation: to_floats(node.rotation()),
        scale: to_floats(node.scale()),
        pivot: to_floats(node.pivot()),
        matrix: node
            .has_explicit_matrix()
            .then(|| to_floats(node.local_matrix())),
        precise: node
            .has_precise_position()
            .then(|| node.precise_position().map(Lossless)),
    }
}

fn save_data(
    node: NodeRef<'_>,
    indexes: &mut FileIndexes<'_>,
    codecs: &Codecs,
    standard: InStandardForm,
) -> Result<SavedData, Error> {
    let check = |value: &Value, depth: usize, what: fmt::Arguments<'_>| {
        check_value(value, depth)
            .map_err(|cause| Error::unsavable(node, format_args!("{what}: {cause}")))
    };
    if let Some(extras) = node.extras() {
        check(extras, EXTRAS_DEPTH, format_args!("its extras"))?;
    }
    for (key, value) in node.metadata_entries() {
        check(
            value,
            METADATA_DEPTH + 1,
            format_args!("its metadata {key:?}"),
        )?;
    }
    let context = SaveContext {
        scene: indexes.scene,
        geometries: &indexes.geometries,
    };
    let components = codecs.encode(node, &context)?;
    for saved in &components {
        check(
            &saved.value.0,
            COMPONENT_DEPTH,
            format_args!("its component {:?}", saved.name),
        )?;
    }
    let mut metadata = node
        .metadata_entries()
        .map(|(key, value)| (key, value.clone()))
        .peekable();
    Ok(SavedData {
        uuid: node.uuid().map(str::to_owned),
        tags: node.tags().map(str::to_owned).collect(),
        metadata: JsonValue(if metadata.peek().is_some() {
            metadata.collect()
        } else {
            Value::Null
        }),
        has_null_extras: node.extras() == Some(&Value::Null),
        skin: node
            .skin()
            .filter(|_| !standard.skin)
            .map(|skin| indexes.skin(skin)),
        components,
        morph_weights: node.morph_weights().iter().copied().map(Lossless).collect(),
        player: indexes.player(node),
        batch_key: node.batch_key().map(Uint::from),
        level_group: node
            .level_group()
            .filter(|_| !standard.level_group)
            .map(|group| indexes.level_group(group)),
    })
}
