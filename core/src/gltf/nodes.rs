//! A file's nodes, packed as they are read. There may be millions, so each takes 64 bytes, with its
//! name and its children in shared arrays and whatever is rare out of line.

use std::ops::{self, Range};

use super::json::{Fault, Json, Read, Whole, read_each};
use super::save::format::SavedNode;
use super::schema::{self, Instances};
use super::{Error, transform};
use crate::{Affine, Transform, Value};

pub(super) struct Node {
    pub(super) transform: Transform,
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
pub(super) struct Rarities {
    pub(super) precise_position: Option<[f64; 3]>,
    pub(super) camera: Option<Whole>,
    pub(super) light: Option<Whole>,
    pub(super) skin: Option<Whole>,
    pub(super) instances: Option<Instances>,
    pub(super) weights: Vec<f64>,
    pub(super) is_hidden: bool,
    pub(super) prefab: Option<String>,
    pub(super) extras: Option<Value>,
}

impl Node {
    pub(super) fn mesh(&self) -> Option<usize> {
        self.mesh.get()
    }

    pub(super) fn rare(&self) -> Option<&Rarities> {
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
pub(super) struct Nodes {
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

    pub(super) fn name(&self, node: usize) -> &str {
        let batch = &self.batches[node / BATCH];
        &batch.names[batch.part(node % BATCH, |node| node.name_end)]
    }

    pub(super) fn children(&self, node: usize) -> &[Whole] {
        let batch = &self.batches[node / BATCH];
        &batch.children[batch.part(node % BATCH, |node| node.children_end)]
    }

    pub(super) fn matrix(&self, node: usize) -> Option<Affine> {
        Some(self.batches[node / BATCH].matrices[self[node].matrix.get()?])
    }

    pub(super) fn saved(&self, node: usize) -> Option<&SavedNode> {
        self.saved.get(node)?.as_ref()
    }

    /// Notes, once for a node, that only its [saved](Self::saved) part will be read again.
    pub(super) fn give_up(&mut self, node: usize) {
        let batch = &mut self.batches[node / BATCH];
        batch.spent += 1;
        if batch.spent == batch.nodes.len() {
            *batch = Batch::default();
        }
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

impl Nodes {
    fn add(&mut self, node: schema::Node) {
        let index = self.len;
        self.len += 1;
        if self.fault.is_none() {
            self.fault = transform::check(index, &node).err();
        }
        let (transform, matrix) = (transform::trs(&node), transform::matrix(&node));
        let mut rare = Rarities {
            precise_position: transform::large_translation(&node),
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
