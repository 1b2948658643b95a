//! [`Tree`]: the nodes of the file. First come those of the scene, and then those that a save adds
//! because glTF could not otherwise show the scene.

use hashbrown::HashMap;

use super::source::{Object, Source, list};
use crate::gltf::json::Uint;
use crate::gltf::save::writer::{NodeIndexes, file_order};
use crate::{AssetRefs, NodeId, NodeRef, Scene};

/// A node of the file that stands for one of the source. Imports and clones may have made many, and
/// a despawn none.
#[derive(Clone, Copy)]
pub(super) struct Counterpart {
    /// Its index in the file.
    pub(super) index: u32,
    /// Whether it still has the source node's mesh.
    pub(super) keeps_mesh: bool,
}

/// Which of a source node's counterparts a node is.
#[derive(Clone, Copy)]
pub(super) struct Rank {
    place: usize,
    count: usize,
}

/// A node that the scene lacks.
pub(super) struct AddedNode {
    pub(super) json: Object,
    pub(super) copied: Option<CopiedLevel>,
}

/// Says that an added node is part of a coarser level of detail, and is copied from the source.
#[derive(Clone, Copy)]
pub(super) struct CopiedLevel {
    /// The index in the source of the node.
    pub(super) original: usize,
    /// The index in the file of the finest level.
    pub(super) finest: u32,
}

/// How many of each asset the source has.
struct AssetCounts {
    meshes: usize,
    cameras: usize,
    lights: usize,
    skins: usize,
}

pub(super) struct Tree<'a> {
    pub(super) scene: &'a Scene,
    pub(super) source: &'a Source<'a>,
    pub(super) added: Vec<AddedNode>,
    indexes: NodeIndexes,
    counts: AssetCounts,
    /// By the index in the source, in the order of the file.
    counterparts: Vec<Vec<Counterpart>>,
    /// By the index of a node, what its parent lists in its place, if anything.
    replaced: HashMap<u32, Option<u32>>,
    /// By the index of a node, the added nodes that are its children.
    adopted: HashMap<u32, Vec<u32>>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(scene: &'a Scene, source: &'a Source<'a>, root: &Object) -> Self {
        let extensions = root.get("extensions");
        let lights = extensions.and_then(|all| all.pointer("/KHR_lights_punctual/lights"));
        let mut tree = Self {
            scene,
            source,
            added: Vec::new(),
            indexes: NodeIndexes::of(scene),
            counts: AssetCounts {
                meshes: list(root.get("meshes")).len(),
                cameras: list(root.get("cameras")).len(),
                lights: list(lights).len(),
                skins: list(root.get("skins")).len(),
            },
            counterparts: vec![Vec::new(); source.document.node_count()],
            replaced: HashMap::new(),
            adopted: HashMap::new(),
        };
        for node in tree.nodes() {
            if let Some(original) = source.index_of(node) {
                let mesh = source.document.nodes[original].mesh();
                let counterpart = Counterpart {
                    index: tree.index(node.id()),
                    keeps_mesh: tree.mesh(node) == mesh,
                };
                tree.counterparts[original].push(counterpart);
            }
        }
        tree
    }

    /// The scene's nodes, in the order of the file.
    pub(super) fn nodes(&self) -> impl Iterator<Item = NodeRef<'a>> + use<'a> {
        let scene = self.scene;
        file_order(scene).flat_map(|id| scene.node(id))
    }

    /// The index in the file of a live node.
    pub(super) fn index(&self, node: NodeId) -> u32 {
        self.indexes.get(node).into()
    }

    /// The references of `node`, if they all name assets of the source.
    pub(super) fn refs(&self, node: NodeRef<'_>) -> Option<AssetRefs> {
        let (refs, counts) = (node.asset_refs(), &self.counts);
        let within = |index: Option<u32>, count| index.is_none_or(|index| (index as usize) < count);
        let exist = within(refs.mesh(), counts.meshes)
            && within(refs.camera(), counts.cameras)
            && within(refs.light(), counts.lights)
            && within(refs.skin(), counts.skins);
        (exist && self.source.is_referred_to_by(node)).then_some(refs)
    }

    /// The mesh that `node` has in the file.
    pub(super) fn mesh(&self, node: NodeRef<'_>) -> Option<usize> {
        Some(self.refs(node)?.mesh()? as usize)
    }

    /// What stands for the source's `nodes[original]`, which need not exist.
    pub(super) fn counterparts(&self, original: usize) -> &[Counterpart] {
        self.counterparts.get(original).map_or(&[], Vec::as_slice)
    }

    /// The rank of the file's `nodes[index]`, which stands for the source's `nodes[original]`.
    pub(super) fn rank(&self, original: usize, index: u32) -> Rank {
        let all = self.counterparts(original);
        Rank {
            place: all.partition_point(|other| other.index < index),
            count: all.len(),
        }
    }

    /// The node that a reference to the source's `nodes[original]` means now.
    ///
    /// `from` is the rank of the node that holds the reference. Where the two have been copied
    /// together, each copy names its own. A reference from outside the nodes names the first.
    pub(super) fn resolve(&self, original: usize, from: Option<Rank>) -> Option<u32> {
        let found = match (self.counterparts(original), from) {
            ([only], _) | ([only, ..], None) => only,
            (all, Some(Rank { place, count })) if all.len() == count => all.get(place)?,
            _ => return None,
        };
        Some(found.index)
    }

    /// The index that the next added node gets.
    pub(super) fn next_index(&self) -> u32 {
        (self.scene.len() + self.added.len()) as u32
    }

    /// Adds a node without a parent.
    pub(super) fn add(&mut self, json: Object, copied: Option<CopiedLevel>) -> u32 {
        let index = self.next_index();
        if let Some(CopiedLevel { original, .. }) = copied {
            let keeps_mesh = true;
            self.counterparts[original].push(Counterpart { index, keeps_mesh });
        }
        self.added.push(AddedNode { json, copied });
        index
    }

    pub(super) fn add_child(&mut self, parent: NodeId, json: Object) -> u32 {
        let (child, parent) = (self.add(json, None), self.index(parent));
        self.adopted.entry(parent).or_default().push(child);
        child
    }

    /// Makes the parent of `node`, or the list of roots, name `other` in its place, or nothing.
    pub(super) fn replace(&mut self, node: NodeId, other: Option<u32>) {
        self.replaced.insert(self.index(node), other);
    }

    fn is_unlisted(&self, node: NodeId) -> bool {
        self.replaced.get(&self.index(node)) == Some(&None)
    }

    /// The topmost of the scene's nodes in the tree that `node` has in the file. A coarser level is a tree
    /// of its own there.
    pub(super) fn top(&self, node: NodeRef<'a>) -> NodeRef<'a> {
        let mut top = node;
        while let Some(parent) = top.parent().filter(|_| !self.is_unlisted(top.id())) {
            top = self.scene.node(parent).expect("a parent is alive");
        }
        top
    }

    /// Whether the file's scene has the tree of a [`top`](Self::top).
    pub(super) fn is_in_scene(&self, top: NodeRef<'_>) -> bool {
        top.is_attached() && !self.is_unlisted(top.id())
    }

    /// Brings a list of the scene's nodes in line with the file: the children of `parent`, or roots.
    pub(super) fn relist(&self, nodes: &mut Vec<Uint>, parent: Option<u32>) {
        nodes.retain_mut(|node| match self.replaced.get(&u32::from(*node)) {
            Some(other) => other.map(|other| *node = other.into()).is_some(),
            None => true,
        });
        let adopted = parent.and_then(|parent| self.adopted.get(&parent));
        nodes.extend(adopted.into_iter().flatten().map(|&node| Uint::from(node)));
    }
}
