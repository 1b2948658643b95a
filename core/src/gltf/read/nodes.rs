//! A file's nodes: the JSON object of one node, and the packed form in which all are kept.
//!
//! There may be millions, so each is packed into 64 bytes as soon as it has been parsed. Names and
//! children go into shared arrays, and the properties that few nodes have go out of line.

use std::ops::{self, Range};

use super::feature_sources::{FeatureSource, Features};
use crate::gltf::error::Error;
use crate::gltf::format::SavedNode;
use crate::gltf::json::{FromJson, Lenient, ParseError, Parser, Uint, objects};
use crate::gltf::memory::cost;
use crate::gltf::note::{Note, Notes};
use crate::{Affine, Limit, Transform, Value};

/// Exporters leave rounding error in the last row of a matrix that they inverted or multiplied.
const LAST_ROW_TOLERANCE: f64 = 1e-4;

/// How far from 1 a rotation's squared length may be without a note. A rotation that is written
/// with three decimals stays within it.
const UNIT_TOLERANCE: f64 = 2e-3;

/// From this magnitude on, the step of an f32 is about two millimetres, so a translation is also
/// kept in f64.
const LARGE_TRANSLATION: f64 = 16_384.0;

objects! {
    /// A node as the file states it.
    struct RawNode {
        "name" => name: String,
        "children" => children: Vec<Uint>,
        "translation" => translation: [f64; 3],
        "rotation" => rotation: [f64; 4] = [0.0, 0.0, 0.0, 1.0],
        "scale" => scale: [f64; 3] = [1.0; 3],
        "matrix" => matrix: Option<Box<[f64; 16]>>,
        "mesh" => mesh: Option<Uint>,
        "camera" => camera: Option<Uint>,
        "skin" => skin: Option<Uint>,
        "weights" => weights: Vec<f64>,
        "extras" => extras: Option<Value>,
        "extensions" => extensions: Option<Box<NodeExtensions>>,
    }

    struct NodeExtensions {
        "EXT_mesh_gpu_instancing" => instancing: Option<Instancing>,
        "EXT_instance_features" => features: Option<Lenient<Features>>,
        "KHR_lights_punctual" => light: Light,
        "KHR_node_visibility" => visibility: Visibility,
        "MSFT_lod" => lod: Option<Lenient<Lod>>,
        "SW_prefab_instance" => prefab: Prefab,
        "SWM_prefab_instance" => swm_prefab: Prefab,
        "PLEACH_scene" => saved: Option<SavedNode>,
    }

    struct Instancing {
        "attributes" => attributes: InstanceAttributes,
    }

    struct InstanceAttributes {
        "TRANSLATION" => translation: Option<Uint>,
        "ROTATION" => rotation: Option<Uint>,
        "SCALE" => scale: Option<Uint>,
        "_FEATURE_ID_0" => feature_id_0: Option<Uint>,
        "_FEATURE_ID_1" => feature_id_1: Option<Uint>,
        "_FEATURE_ID_2" => feature_id_2: Option<Uint>,
        "_FEATURE_ID_3" => feature_id_3: Option<Uint>,
    }

    struct Light {
        "light" => light: Option<Uint>,
    }

    struct Visibility {
        "visible" => visible: bool = true,
    }

    struct Lod {
        "ids" => ids: Vec<Uint>,
    }

    struct Prefab {
        "source" => source: Option<String>,
    }
}

/// The accessors of the transforms of a set of instances.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Instances {
    pub(super) translation: Option<Uint>,
    pub(super) rotation: Option<Uint>,
    pub(super) scale: Option<Uint>,
}

/// A fault in a transform that leaves its meaning plain.
#[derive(Clone, Copy)]
enum Oddity {
    UnnormalizedRotation,
    /// The exporter filled in only the three rows that matter.
    ZeroLastRow,
}

impl RawNode {
    /// The translation, if it is large enough to be kept in f64.
    fn large_translation(&self) -> Option<[f64; 3]> {
        let of_matrix = self.matrix.as_ref().map(|m| [m[12], m[13], m[14]]);
        Some(of_matrix.unwrap_or(self.translation))
            .filter(|all| all.iter().any(|n| n.abs() >= LARGE_TRANSLATION))
    }

    /// Checks that every number fits an f32, and that the matrix is affine. `index` is the node's.
    fn check_transform(&self, index: usize) -> Result<Option<Oddity>, Error> {
        let matrix = self.matrix.as_deref();
        let properties: [(&str, &[f64]); 4] = [
            ("translation", &self.translation),
            ("rotation", &self.rotation),
            ("scale", &self.scale),
            ("matrix", matrix.map_or(&[], |matrix| matrix)),
        ];
        for (key, numbers) in properties {
            for (slot, &number) in numbers.iter().enumerate() {
                to_f32(number).map_err(|cause| {
                    Error::invalid(format_args!("nodes[{index}].{key}[{slot}]"), cause)
                })?;
            }
        }
        if let Some(matrix) = matrix {
            let row = [matrix[3], matrix[7], matrix[11], matrix[15]];
            let mut pairs = row.iter().zip([0.0, 0.0, 0.0, 1.0]);
            if pairs.any(|(found, affine)| (found - affine).abs() > LAST_ROW_TOLERANCE) {
                if row == [0.0; 4] {
                    return Ok(Some(Oddity::ZeroLastRow));
                }
                return Err(Error::invalid(
                    format_args!("nodes[{index}].matrix"),
                    format_args!(
                        "its last row is {row:?}, not [0, 0, 0, 1]; glTF lists columns first"
                    ),
                ));
            }
            return Ok(None);
        }
        let squared_length: f64 = self.rotation.iter().map(|n| n * n).sum();
        let is_unit = (squared_length - 1.0).abs() <= UNIT_TOLERANCE;
        Ok((!is_unit).then_some(Oddity::UnnormalizedRotation))
    }

    fn transform(&self) -> Transform {
        Transform::new(
            round(self.translation),
            round(self.rotation),
            round(self.scale),
        )
    }

    /// The node's matrix, which overrides its translation, rotation and scale.
    fn affine(&self) -> Option<Affine> {
        let matrix = self.matrix.as_ref()?;
        Some(Affine::from_cols_array(round(**matrix)))
    }
}

pub(super) fn to_f32(number: f64) -> Result<f32, String> {
    Some(number as f32)
        .filter(|rounded| rounded.is_finite())
        .ok_or_else(|| format!("{number:e} is too large for a 32-bit float"))
}

fn round<const N: usize>(numbers: [f64; N]) -> [f32; N] {
    numbers.map(|number| number as f32)
}

/// A packed node.
pub(crate) struct Node {
    pub(crate) transform: Transform,
    /// Where the node's name and children end in its batch's arrays. They start where the previous
    /// node's end. 32 bits are enough because a file is under 4 GiB.
    name_end: u32,
    children_end: u32,
    mesh: OptionalIndex,
    /// An index into the batch's matrices.
    matrix: OptionalIndex,
    rare: Option<Box<RareFields>>,
}

/// An optional index in four bytes.
#[derive(Clone, Copy)]
struct OptionalIndex(u32);

impl OptionalIndex {
    fn new(index: Option<usize>) -> Self {
        // `u32::MAX` means none, so that index is stored as one less. No array is that long, so the
        // index is still refused as out of range.
        Self(index.map_or(u32::MAX, |index| index.min(u32::MAX as usize - 1) as u32))
    }

    fn get(self) -> Option<usize> {
        (self.0 != u32::MAX).then_some(self.0 as usize)
    }
}

/// The properties that few nodes have.
#[derive(Default, PartialEq)]
pub(crate) struct RareFields {
    pub(crate) precise_position: Option<[f64; 3]>,
    pub(super) camera: Option<Uint>,
    pub(super) light: Option<Uint>,
    pub(super) skin: Option<Uint>,
    pub(super) instances: Option<Instances>,
    pub(super) instance_features: Box<[FeatureSource]>,
    pub(super) weights: Vec<f64>,
    /// The `ids` of `MSFT_lod`. They are empty if that is faulty.
    pub(crate) coarser_levels: Option<Box<[Uint]>>,
    pub(crate) is_hidden: bool,
    pub(crate) prefab: Option<String>,
    pub(crate) extras: Option<Value>,
}

impl Node {
    pub(crate) fn mesh(&self) -> Option<usize> {
        self.mesh.get()
    }

    pub(crate) fn rare(&self) -> Option<&RareFields> {
        self.rare.as_deref()
    }

    pub(crate) fn skin(&self) -> Option<usize> {
        self.rare()?.skin.map(Uint::get)
    }

    /// Whether it has a mesh, a camera or a light of this file.
    pub(crate) fn has_assets(&self) -> bool {
        let has_others = |rare: &RareFields| rare.camera.or(rare.light).is_some();
        self.mesh().is_some() || self.rare().is_some_and(has_others)
    }
}

/// How many nodes share one set of arrays. An import that owns the document frees each batch once
/// it has spawned all its nodes.
const BATCH_LEN: usize = 1024;

#[derive(Default)]
struct Batch {
    nodes: Vec<Node>,
    names: String,
    children: Vec<Uint>,
    matrices: Vec<Affine>,
    /// How many of the nodes have been [released](Nodes::release).
    released: usize,
}

impl Batch {
    /// An empty batch with room for as much as `other` holds.
    fn with_capacity_of(other: &Self) -> Self {
        Self {
            nodes: Vec::with_capacity(other.nodes.len()),
            names: String::with_capacity(other.names.len()),
            children: Vec::with_capacity(other.children.len()),
            matrices: Vec::with_capacity(other.matrices.len()),
            released: 0,
        }
    }

    /// The range that the node at `slot` has in a shared array, given where each node's range ends.
    fn range_of(&self, slot: usize, end: fn(&Node) -> u32) -> Range<usize> {
        let before = slot.checked_sub(1).map(|before| &self.nodes[before]);
        before.map_or(0, end) as usize..end(&self.nodes[slot]) as usize
    }
}

/// All the nodes of a file, by index.
#[derive(Default)]
pub(crate) struct Nodes {
    batches: Vec<Batch>,
    len: usize,
    /// Each node's `PLEACH_scene` extension, up to the last node that has the extension.
    saved: Vec<Option<SavedNode>>,
    /// The error of the first invalid transform. It is reported once the whole text has been
    /// parsed.
    first_error: Option<Error>,
    /// With the index of the node.
    oddities: Vec<(u32, Oddity)>,
}

impl Nodes {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn get(&self, node: usize) -> Option<&Node> {
        self.batches
            .get(node / BATCH_LEN)?
            .nodes
            .get(node % BATCH_LEN)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Node> {
        self.batches.iter().flat_map(|batch| &batch.nodes)
    }

    pub(crate) fn name(&self, node: usize) -> &str {
        let batch = &self.batches[node / BATCH_LEN];
        &batch.names[batch.range_of(node % BATCH_LEN, |node| node.name_end)]
    }

    pub(crate) fn children(&self, node: usize) -> &[Uint] {
        let batch = &self.batches[node / BATCH_LEN];
        &batch.children[batch.range_of(node % BATCH_LEN, |node| node.children_end)]
    }

    pub(crate) fn matrix(&self, node: usize) -> Option<Affine> {
        Some(self.batches[node / BATCH_LEN].matrices[self[node].matrix.get()?])
    }

    pub(crate) fn saved(&self, node: usize) -> Option<&SavedNode> {
        self.saved.get(node)?.as_ref()
    }

    /// Whether any node has a group of levels in its `PLEACH_scene` extension.
    pub(super) fn has_saved_groups(&self) -> bool {
        let mut data = self.saved.iter().flatten().filter_map(SavedNode::data);
        data.any(|data| data.level_group.is_some())
    }

    pub(crate) fn take_extras(&mut self, node: usize) -> Option<Value> {
        let node = &mut self.batches[node / BATCH_LEN].nodes[node % BATCH_LEN];
        node.rare.as_mut()?.extras.take()
    }

    /// Declares that only the [saved](Self::saved) part of `node` will be read again, and frees its
    /// batch if that now holds for all the nodes there. Call it at most once for a node.
    pub(crate) fn release(&mut self, node: usize) {
        let batch = &mut self.batches[node / BATCH_LEN];
        batch.released += 1;
        if batch.released == batch.nodes.len() {
            *batch = Batch::default();
        }
    }

    /// Returns the first invalid transform's error, or else adds the notes on the transforms.
    pub(super) fn report(&mut self, notes: &mut Notes) -> Result<(), Error> {
        self.first_error.take().map_or(Ok(()), Err)?;
        for (node, oddity) in std::mem::take(&mut self.oddities) {
            let node = node as usize;
            match oddity {
                Oddity::UnnormalizedRotation => notes.push(Note::UnnormalizedRotation { node }),
                Oddity::ZeroLastRow => notes.tolerate(
                    format_args!("nodes[{node}].matrix"),
                    "its last row is all zeros; it is read as [0, 0, 0, 1]",
                ),
            }
        }
        Ok(())
    }

    /// Keeps the entries of `children` arrays for which `keep(slot, child)` holds.
    pub(super) fn retain_children(&mut self, keep: impl Fn(usize, Uint) -> bool) {
        for batch in &mut self.batches {
            let (all, mut start) = (std::mem::take(&mut batch.children), 0);
            for node in &mut batch.nodes {
                let own = all[start..node.children_end as usize].iter().enumerate();
                let kept = own.filter(|&(slot, &child)| keep(slot, child));
                batch.children.extend(kept.map(|(_, &child)| child));
                start = node.children_end as usize;
                node.children_end = batch.children.len() as u32;
            }
        }
    }

    /// Packs a node. Returns the memory that it takes here and in an import, beyond what the parser
    /// has counted for `node`.
    fn add(&mut self, node: RawNode) -> usize {
        let index = self.len;
        self.len += 1;
        // The shared arrays may have as much room again, and the next batch starts as large.
        let mut bytes = size_of::<Node>() + cost::NODE;
        bytes += 2 * (node.name.len() + size_of_val(&node.children[..]));
        match node.check_transform(index) {
            Ok(None) => {}
            Ok(Some(oddity)) => {
                self.oddities.push((index as u32, oddity));
                bytes += cost::ENTRY;
            }
            Err(error) => _ = self.first_error.get_or_insert(error),
        }
        let (transform, matrix) = (node.transform(), node.affine());
        let mut rare = RareFields {
            precise_position: node.large_translation(),
            camera: node.camera,
            skin: node.skin,
            weights: node.weights,
            extras: node.extras,
            ..RareFields::default()
        };
        if let Some(extensions) = node.extensions.map(|extensions| *extensions) {
            rare.light = extensions.light.light;
            if let Some(Instancing { attributes: all }) = extensions.instancing {
                rare.instances = Some(Instances {
                    translation: all.translation,
                    rotation: all.rotation,
                    scale: all.scale,
                });
                let ids = [
                    all.feature_id_0,
                    all.feature_id_1,
                    all.feature_id_2,
                    all.feature_id_3,
                ];
                rare.instance_features =
                    FeatureSource::all_of(extensions.features.as_ref(), ids).into();
                bytes += rare
                    .instance_features
                    .iter()
                    .map(FeatureSource::bytes)
                    .sum::<usize>();
            }
            rare.coarser_levels = extensions
                .lod
                .map(|lod| lod.0.unwrap_or_default().ids.into());
            bytes += rare.coarser_levels.as_ref().map_or(0, |ids| {
                (2 + ids.len().min(Limit::Levels.max())) * cost::LEVEL
            });
            rare.is_hidden = !extensions.visibility.visible;
            rare.prefab = extensions.prefab.source.or(extensions.swm_prefab.source);
            if let Some(saved) = extensions.saved {
                // The extension states whether the node has an f64 position, however large the
                // translation.
                rare.precise_position = None;
                bytes += 2 * (self.len - self.saved.len()) * size_of::<Option<SavedNode>>();
                self.saved.resize_with(index, || None);
                self.saved.push(Some(saved));
            }
        }
        if index.is_multiple_of(BATCH_LEN) {
            let batch = self.batches.last().map(Batch::with_capacity_of);
            self.batches.push(batch.unwrap_or_default());
        }
        let rare = (rare != RareFields::default()).then(|| Box::new(rare));
        if rare.is_some() {
            bytes += size_of::<RareFields>() + cost::ENTRY;
        }
        let batch = &mut self.batches[index / BATCH_LEN];
        batch.names.push_str(&node.name);
        batch.children.extend(node.children);
        batch.nodes.push(Node {
            transform,
            name_end: batch.names.len() as u32,
            children_end: batch.children.len() as u32,
            mesh: OptionalIndex::new(node.mesh.map(Uint::get)),
            matrix: OptionalIndex::new(matrix.map(|_| batch.matrices.len())),
            rare,
        });
        batch.matrices.extend(matrix);
        bytes
    }
}

impl ops::Index<usize> for Nodes {
    type Output = Node;

    fn index(&self, node: usize) -> &Node {
        &self.batches[node / BATCH_LEN].nodes[node % BATCH_LEN]
    }
}

impl FromJson for Nodes {
    fn from_json(parser: &mut Parser<'_>) -> Result<Self, ParseError> {
        let mut nodes = Self::default();
        parser.array(|parser, _| {
            let bytes = nodes.add(RawNode::from_json(parser)?);
            parser.take_memory(bytes)
        })?;
        Ok(nodes)
    }
}
