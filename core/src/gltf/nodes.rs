//! A file's nodes, packed as they are read. There may be millions, so each takes 64 bytes, with its
//! name and its children in shared arrays and whatever is rare out of line.

use std::ops::Range;

use serde::Deserializer;

use super::json::{Collect, Read, Trail, Whole};
use super::save::format::SavedNode;
use super::schema::{self, Instances};
use super::{Error, transform};
use crate::{Affine, Transform, Value};

pub(super) struct Node {
    pub(super) transform: Transform,
    /// Where its part of the shared arrays ends. A file is under 4 GiB.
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

#[derive(Default)]
pub(super) struct Nodes {
    pub(super) all: Vec<Node>,
    names: String,
    children: Vec<Whole>,
    matrices: Vec<Affine>,
    /// By node, up to the last that has one.
    saved: Vec<Option<SavedNode>>,
    /// The first transform that is refused.
    pub(super) fault: Option<Error>,
}

impl Nodes {
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn name(&self, node: usize) -> &str {
        &self.names[self.part(node, |node| node.name_end)]
    }

    pub(super) fn children(&self, node: usize) -> &[Whole] {
        &self.children[self.part(node, |node| node.children_end)]
    }

    pub(super) fn matrix(&self, node: usize) -> Option<Affine> {
        Some(self.matrices[self.all[node].matrix.get()?])
    }

    pub(super) fn saved(&self, node: usize) -> Option<&SavedNode> {
        self.saved.get(node)?.as_ref()
    }

    fn part(&self, node: usize, end: fn(&Node) -> u32) -> Range<usize> {
        let start = node
            .checked_sub(1)
            .map_or(0, |before| end(&self.all[before]));
        start as usize..end(&self.all[node]) as usize
    }
}

impl Read for Nodes {
    fn read<'de, D: Deserializer<'de>>(json: D, trail: &mut Trail) -> Result<Self, D::Error> {
        Self::read_array(json, trail)
    }
}

impl Collect for Nodes {
    type Element = schema::Node;

    fn add(&mut self, node: schema::Node) {
        let index = self.all.len();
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
        self.names.push_str(&node.name);
        self.children.extend(node.children);
        self.all.push(Node {
            transform,
            name_end: self.names.len() as u32,
            children_end: self.children.len() as u32,
            mesh: Index::new(node.mesh.map(Whole::get)),
            matrix: Index::new(matrix.map(|_| self.matrices.len())),
            rare: (rare != Rarities::default()).then(|| Box::new(rare)),
        });
        self.matrices.extend(matrix);
    }
}
