//! A file's nodes: the JSON object of one node, and the packed form in which all are kept.
//!
//! There may be millions, so each is packed into 64 bytes as soon as it has been parsed. Names and
//! children go into shared arrays, and the properties that few nodes have go out of line.

use std::ops::{self, Range};

use crate::gltf::error::Error;
use crate::gltf::format::SavedNode;
use crate::gltf::json::{Fault, Json, Rare, Read, Whole, objects, read_each};
use crate::{Affine, Transform, Value};

/// Exporters leave rounding error in the last row of a matrix that they inverted or multiplied.
const LAST_ROW_TOLERANCE: f64 = 1e-4;

/// From here on the step of an f32 is about two millimetres, and a translation is kept in f64.
const LARGE: f64 = 16_384.0;

objects! {
    struct RawNode {
        "name" => name: String,
        "children" => children: Vec<Whole>,
        "translation" => translation: [f64; 3],
        "rotation" => rotation: [f64; 4] = [0.0, 0.0, 0.0, 1.0],
        "scale" => scale: [f64; 3] = [1.0; 3],
        "matrix" => matrix: Option<Rare<[f64; 16]>>,
        "mesh" => mesh: Option<Whole>,
        "camera" => camera: Option<Whole>,
        "skin" => skin: Option<Whole>,
        "weights" => weights: Vec<f64>,
        "extras" => extras: Option<Value>,
        "extensions" => extensions: Option<Rare<NodeExtensions>>,
    }

    struct NodeExtensions {
        "EXT_mesh_gpu_instancing" => instancing: Option<Instancing>,
        "KHR_lights_punctual" => light: Light,
        "KHR_node_visibility" => visibility: Visibility,
        "SW_prefab_instance" => prefab: Prefab,
        "SWM_prefab_instance" => other_prefab: Prefab,
        "PLEACH_scene" => saved: Option<SavedNode>,
    }

    struct Instancing {
        "attributes" => attributes: Instances,
    }

    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    struct Instances {
        "TRANSLATION" => translation: Option<Whole>,
        "ROTATION" => rotation: Option<Whole>,
        "SCALE" => scale: Option<Whole>,
    }

    struct Light {
        "light" => light: Option<Whole>,
    }

    struct Visibility {
        "visible" => visible: bool = true,
    }

    struct Prefab {
        "source" => source: Option<String>,
    }
}

impl RawNode {
    fn large_translation(&self) -> Option<[f64; 3]> {
        let of_matrix = self.matrix.as_ref().map(|m| [m.0[12], m.0[13], m.0[14]]);
        Some(of_matrix.unwrap_or(self.translation))
            .filter(|all| all.iter().any(|n| n.abs() >= LARGE))
    }

    fn check_transform(&self, index: usize) -> Result<(), Error> {
        let matrix = self.matrix.as_ref().map(|matrix| &*matrix.0);
        let properties: [(&str, &[f64]); 4] = [
            ("translation", &self.translation),
            ("rotation", &self.rotation),
            ("scale", &self.scale),
            ("matrix", matrix.map_or(&[], |matrix| matrix)),
        ];
        for (key, numbers) in properties {
            for (slot, &number) in numbers.iter().enumerate() {
                narrow(number).map_err(|cause| {
                    Error::invalid(format_args!("nodes[{index}].{key}[{slot}]"), cause)
                })?;
            }
        }
        if let Some(matrix) = matrix {
            let row = [matrix[3], matrix[7], matrix[11], matrix[15]];
            let mut pairs = row.iter().zip([0.0, 0.0, 0.0, 1.0]);
            if pairs.any(|(found, affine)| (found - affine).abs() > LAST_ROW_TOLERANCE) {
                return Err(Error::invalid(
                    format_args!("nodes[{index}].matrix"),
                    format_args!(
                        "its last row is {row:?}, not [0, 0, 0, 1]; glTF lists columns first"
                    ),
                ));
            }
        }
        Ok(())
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
        Some(Affine::from_cols_array(round(*matrix.0)))
    }
}

pub(super) fn narrow(number: f64) -> Result<f32, String> {
    Some(number as f32)
        .filter(|narrow| narrow.is_finite())
        .ok_or_else(|| format!("{number:e} is too large for a 32-bit float"))
}

fn round<const N: usize>(numbers: [f64; N]) -> [f32; N] {
    numbers.map(|number| number as f32)
}

pub(crate) struct Node {
    pub(crate) transform: Transform,
    /// Where its parts of its batch's arrays end. A file is under 4 GiB.
    name_end: u32,
    children_end: u32,
    mesh: Index,
    matrix: Index,
    rare: Option<Box<Rarities>>,
}

/// An optional index in four bytes.
#[derive(Clone, Copy)]
struct Index(u32);

impl Index {
    fn new(index: Option<usize>) -> Self {
        // An index of `u32::MAX` dangles, and so does the one that stands in for it.
        Self(index.map_or(u32::MAX, |index| index.min(u32::MAX as usize - 1) as u32))
    }

    fn get(self) -> Option<usize> {
        (self.0 != u32::MAX).then_some(self.0 as usize)
    }
}

#[derive(Default, PartialEq)]
pub(crate) struct Rarities {
    pub(crate) precise_position: Option<[f64; 3]>,
    pub(super) camera: Option<Whole>,
    pub(super) light: Option<Whole>,
    pub(super) skin: Option<Whole>,
    pub(super) instances: Option<Instances>,
    pub(super) weights: Vec<f64>,
    pub(crate) is_hidden: bool,
    pub(crate) prefab: Option<String>,
    pub(crate) extras: Option<Value>,
}

impl Node {
    pub(super) fn mesh(&self) -> Option<usize> {
        self.mesh.get()
    }

    pub(crate) fn rare(&self) -> Option<&Rarities> {
        self.rare.as_deref()
    }

    pub(super) fn skin(&self) -> Option<usize> {
        self.rare()?.skin.map(Whole::get)
    }
}

/// How many nodes share their arrays. An import that owns them frees each batch as it finishes it.
const BATCH: usize = 1024;

#[derive(Default)]
struct Batch {
    nodes: Vec<Node>,
    names: String,
    children: Vec<Whole>,
    matrices: Vec<Affine>,
    /// How many of its nodes have been given up.
    spent: usize,
}

impl Batch {
    /// With as much room as another has needed.
    fn like(other: &Self) -> Self {
        Self {
            nodes: Vec::with_capacity(other.nodes.len()),
            names: String::with_capacity(other.names.len()),
            children: Vec::with_capacity(other.children.len()),
            matrices: Vec::with_capacity(other.matrices.len()),
            spent: 0,
        }
    }

    fn part(&self, place: usize, end: fn(&Node) -> u32) -> Range<usize> {
        let before = place.checked_sub(1).map(|before| &self.nodes[before]);
        before.map_or(0, end) as usize..end(&self.nodes[place]) as usize
    }
}

#[derive(Default)]
pub(crate) struct Nodes {
    batches: Vec<Batch>,
    len: usize,
    /// By node, up to the last that has one.
    saved: Vec<Option<SavedNode>>,
    /// The first transform that is refused.
    pub(super) fault: Option<Error>,
}

impl Nodes {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn get(&self, node: usize) -> Option<&Node> {
        self.batches.get(node / BATCH)?.nodes.get(node % BATCH)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Node> {
        self.batches.iter().flat_map(|batch| &batch.nodes)
    }

    pub(crate) fn name(&self, node: usize) -> &str {
        let batch = &self.batches[node / BATCH];
        &batch.names[batch.part(node % BATCH, |node| node.name_end)]
    }

    pub(super) fn children(&self, node: usize) -> &[Whole] {
        let batch = &self.batches[node / BATCH];
        &batch.children[batch.part(node % BATCH, |node| node.children_end)]
    }

    pub(crate) fn matrix(&self, node: usize) -> Option<Affine> {
        Some(self.batches[node / BATCH].matrices[self[node].matrix.get()?])
    }

    pub(crate) fn saved(&self, node: usize) -> Option<&SavedNode> {
        self.saved.get(node)?.as_ref()
    }

    /// Notes, once for a node, that only its [saved](Self::saved) part will be read again.
    pub(crate) fn give_up(&mut self, node: usize) {
        let batch = &mut self.batches[node / BATCH];
        batch.spent += 1;
        if batch.spent == batch.nodes.len() {
            *batch = Batch::default();
        }
    }

    fn add(&mut self, node: RawNode) {
        let index = self.len;
        self.len += 1;
        if self.fault.is_none() {
            self.fault = node.check_transform(index).err();
        }
        let (transform, matrix) = (node.transform(), node.affine());
        let mut rare = Rarities {
            precise_position: node.large_translation(),
            camera: node.camera,
            skin: node.skin,
            weights: node.weights,
            extras: node.extras,
            ..Rarities::default()
        };
        if let Some(extensions) = node.extensions.map(|extensions| *extensions.0) {
            rare.light = extensions.light.light;
            rare.instances = extensions.instancing.map(|all| all.attributes);
            rare.is_hidden = !extensions.visibility.visible;
            rare.prefab = extensions.prefab.source.or(extensions.other_prefab.source);
            if let Some(saved) = extensions.saved {
                // It says itself whether it has an f64 position.
                rare.precise_position = None;
                self.saved.resize_with(index, || None);
                self.saved.push(Some(saved));
            }
        }
        if index.is_multiple_of(BATCH) {
            let batch = self.batches.last().map(Batch::like);
            self.batches.push(batch.unwrap_or_default());
        }
        let batch = &mut self.batches[index / BATCH];
        batch.names.push_str(&node.name);
        batch.children.extend(node.children);
        batch.nodes.push(Node {
            transform,
            name_end: batch.names.len() as u32,
            children_end: batch.children.len() as u32,
            mesh: Index::new(node.mesh.map(Whole::get)),
            matrix: Index::new(matrix.map(|_| batch.matrices.len())),
            rare: (rare != Rarities::default()).then(|| Box::new(rare)),
        });
        batch.matrices.extend(matrix);
    }
}

impl ops::Index<usize> for Nodes {
    type Output = Node;

    fn index(&self, node: usize) -> &Node {
        &self.batches[node / BATCH].nodes[node % BATCH]
    }
}

impl Read for Nodes {
    fn read(json: &mut Json<'_>) -> Result<Self, Fault> {
        let mut nodes = Self::default();
        read_each(json, |node| nodes.add(node))?;
        Ok(nodes)
    }
}
