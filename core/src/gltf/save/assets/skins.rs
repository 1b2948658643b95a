//! The file's skins: one for each set of joints that a skin of the source now has.

use hashbrown::{HashMap, HashSet};
use serde_json::{Value as Json, json};

use super::binary::Buffers;
use super::extensions;
use super::source::{Object, into_object, list, push, put, take_list, to_index};
use super::tree::Tree;
use crate::gltf::save::omission::{OmissionKind, Omissions};
use crate::{Affine, Joint, NodeId, NodeRef, Skin};

/// A skin of the source on other nodes. Nodes whose rigs are equal share a skin.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Rig {
    /// The index of the skin in the source.
    original: usize,
    joints: Vec<u32>,
    skeleton: Option<u32>,
    /// The bytes of its inverse bind matrices, unless they are the source's.
    inverse_binds: Option<Vec<u8>>,
}

/// A skin of the source.
struct Original {
    json: Object,
    joints: Vec<usize>,
    skeleton: Option<usize>,
    /// Whether its joints are in one tree of a scene, as glTF asks. One that never was is not forced to be.
    is_one_tree: bool,
}

/// Where a joint of the file is.
enum Seat {
    /// At the scene's joint.
    Own(NodeId),
    /// At a node that is added under this one.
    Under(NodeId),
}

struct Rigger<'r, 'a> {
    originals: Vec<Original>,
    tree: &'r mut Tree<'a>,
    omissions: &'r mut Omissions,
}

/// Replaces the skins of `root`. Returns the skin of each node of the file that has one.
pub(super) fn rewrite(
    root: &mut Object,
    tree: &mut Tree<'_>,
    buffers: &mut Buffers,
    omissions: &mut Omissions,
) -> HashMap<u32, u32> {
    let originals = read_originals(take_list(root, "skins"), tree);
    let mut rigger = Rigger {
        originals,
        tree,
        omissions,
    };
    let rigs = rigger.rigs();

    let (mut indexes, mut by_node) = (HashMap::new(), HashMap::new());
    let mut is_used = vec![false; rigger.originals.len()];
    for (node, rig) in rigs {
        is_used[rig.original] = true;
        let index = *indexes.entry(rig).or_insert_with_key(|rig| {
            let skin = rigger.build_skin(rig, root, buffers);
            push(root, "skins", skin.into()) as u32
        });
        by_node.insert(node, index);
    }
    for unused in (0..is_used.len()).filter(|&skin| !is_used[skin]) {
        omissions.add(OmissionKind::Skin, format_args!("skins[{unused}]"));
    }
    by_node
}

fn read_originals(skins: Vec<Json>, tree: &Tree<'_>) -> Vec<Original> {
    let document = tree.source.document;
    let scene_roots = document.scenes.iter().flat_map(|scene| &scene.nodes);
    let scene_roots: HashSet<usize> = scene_roots.map(|root| root.get()).collect();
    let read = |json: Object| {
        let joints = Vec::from_iter(list(json.get("joints")).iter().filter_map(to_index));
        let mut roots = joints.iter().map(|&joint| document.forest.root_of(joint));
        let is_one_tree = roots.next().is_some_and(|first| {
            (document.scenes.is_empty() || scene_roots.contains(&first))
                && roots.all(|root| root == first)
        });
        Original {
            skeleton: json.get("skeleton").and_then(to_index),
            json,
            joints,
            is_one_tree,
        }
    };
    skins.into_iter().map(into_object).map(read).collect()
}

impl<'a> Rigger<'_, 'a> {
    /// The rig of each node of the file that gets a skin, with the index of the node.
    fn rigs(&mut self) -> Vec<(u32, Rig)> {
        let (source, mut rigs) = (self.tree.source, Vec::new());
        for node in self.tree.nodes() {
            let Some(refs) = self.tree.refs(node).filter(|refs| refs.mesh().is_some()) else {
                continue;
            };
            let (index, original) = (self.tree.index(node.id()), source.index_of(node));
            let rig = match (refs.skin(), node.skin()) {
                (Some(which), Some(skin)) => Some(self.as_in_scene(which as usize, node, skin)),
                // The import gave it a skin, so the caller has taken that away.
                (Some(_), None)
                    if original.is_some_and(|at| source.document.skin(at).is_some()) =>
                {
                    None
                }
                (Some(which), None) => self.as_in_source(which as usize, original, index),
                (None, Some(_)) => {
                    self.omissions.add(OmissionKind::Skin, "nodes");
                    None
                }
                (None, None) => None,
            };
            rigs.extend(rig.map(|rig| (index, rig)));
        }
        self.add_rigs_of_levels(&mut rigs);
        rigs
    }

    /// A copied level that has the skin of its finest level has the same joints too.
    fn add_rigs_of_levels(&mut self, rigs: &mut Vec<(u32, Rig)>) {
        let (nodes, first_added) = (
            &self.tree.source.document.nodes,
            self.tree.scene.len() as u32,
        );
        for (added, index) in (0..self.tree.added.len()).zip(first_added..) {
            let Some(copied) = self.tree.added[added].copied else {
                continue;
            };
            let Some(skin) = nodes[copied.original].skin() else {
                continue;
            };
            let finest = rigs.binary_search_by_key(&copied.finest, |&(node, _)| node);
            let shared = finest.ok().map(|at| rigs[at].1.clone());
            let rig = (shared.filter(|rig| rig.original == skin))
                .or_else(|| self.as_in_source(skin, Some(copied.original), index));
            rigs.extend(rig.map(|rig| (index, rig)));
        }
    }

    /// The rig of the file's `nodes[index]`, which has no skin in the scene to tell its joints by. It stands
    /// for the source's `nodes[node]`.
    fn as_in_source(&mut self, skin: usize, node: Option<usize>, index: u32) -> Option<Rig> {
        let (original, rank) = (
            &self.originals[skin],
            node.map(|node| self.tree.rank(node, index)),
        );
        let resolve = |&joint: &usize| self.tree.resolve(joint, rank);
        let Some(joints) = original.joints.iter().map(resolve).collect() else {
            (self.omissions).add(OmissionKind::Skin, format_args!("skins[{skin}]"));
            return None;
        };
        Some(Rig {
            original: skin,
            joints,
            skeleton: original.skeleton.as_ref().and_then(resolve),
            inverse_binds: None,
        })
    }

    /// The rig that poses `mesh` as `skin` does now.
    ///
    /// glTF has no dead joints, and wants a skin's joints distinct and in one tree. An added node takes the
    /// place of each that is not so.
    fn as_in_scene(&mut self, original: usize, mesh: NodeRef<'a>, skin: &Skin) -> Rig {
        let (scene, count) = (mesh.scene(), self.originals[original].joints.len());
        // An import may have added the mesh's own node after the source's joints.
        let padded = skin
            .joints()
            .chain(std::iter::repeat(Joint::new(NodeId::DEAD)));
        let joints = Vec::from_iter(padded.take(count));
        let (tree, is_one_tree) = (&*self.tree, self.originals[original].is_one_tree);
        let own_top = tree.top(mesh);
        let top = main_tree(tree, &joints, is_one_tree && tree.is_in_scene(own_top));
        let anchor = top.filter(|top| top.id() != own_top.id()).unwrap_or(mesh);
        let top = top.unwrap_or(own_top).id();
        let is_in_tree = |node| !is_one_tree || tree.top(node).id() == top;
        let from_world = anchor.world_matrix().inverse().unwrap_or_default();

        let (mut seats, mut binds, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for joint in &joints {
            let (seat, bind) = match scene.node(joint.node()) {
                Ok(node) if is_in_tree(node) => match seen.insert(node.id()) {
                    true => (Seat::Own(node.id()), joint.inverse_bind()),
                    false => (Seat::Under(node.id()), joint.inverse_bind()),
                },
                lost => {
                    (self.omissions).add(OmissionKind::Joint, format_args!("skins[{original}]"));
                    let bind = match lost {
                        Ok(node) => from_world * node.world_matrix() * joint.inverse_bind(),
                        // The vertices of a dead joint go with the mesh.
                        Err(_) if anchor.id() == mesh.id() => Affine::IDENTITY,
                        Err(_) => from_world * mesh.world_matrix(),
                    };
                    (Seat::Under(anchor.id()), bind)
                }
            };
            seats.push(seat);
            binds.push(bind);
        }

        let skeleton = self.skeleton(original, &seats);
        let is_as_imported = self.has_imported_binds(original, mesh, &binds);
        let joints = seats.into_iter().map(|seat| match seat {
            Seat::Own(node) => self.tree.index(node),
            Seat::Under(parent) => self.tree.add_child(parent, Object::new()),
        });
        Rig {
            original,
            joints: joints.collect(),
            skeleton,
            inverse_binds: (!is_as_imported).then(|| to_bytes(&binds)),
        }
    }

    /// The counterpart of the skin's `skeleton` that has all the joints below it, if any still does.
    fn skeleton(&self, original: usize, seats: &[Seat]) -> Option<u32> {
        let (wanted, scene) = (self.originals[original].skeleton?, self.tree.scene);
        let mut nodes =
            (seats.iter()).flat_map(|(Seat::Own(id) | Seat::Under(id))| scene.node(*id));
        let first = nodes.next()?;
        let mut above =
            std::iter::once(first).chain(first.ancestors().flat_map(|id| scene.node(id)));
        let skeleton = above.find(|&node| self.tree.source.index_of(node) == Some(wanted))?;
        let top = self.tree.top(skeleton).id();
        let holds = |node| is_within(node, skeleton) && self.tree.top(node).id() == top;
        (holds(first) && nodes.all(holds)).then(|| self.tree.index(skeleton.id()))
    }

    /// Whether `binds` are the inverse bind matrices that `mesh` was imported with.
    fn has_imported_binds(&self, original: usize, mesh: NodeRef<'_>, binds: &[Affine]) -> bool {
        let (source, document) = (self.tree.source, self.tree.source.document);
        let node = source.index_of(mesh);
        let node = node.filter(|&node| document.nodes[node].skin() == Some(original));
        node.and_then(|node| document.skin(node))
            .is_some_and(|pending| {
                let imported = pending.skin.joints().map(|joint| joint.inverse_bind());
                imported.take(binds.len()).eq(binds.iter().copied())
            })
    }

    fn build_skin(&mut self, rig: &Rig, root: &mut Object, buffers: &mut Buffers) -> Object {
        let mut skin = self.originals[rig.original].json.clone();
        put(&mut skin, "joints", rig.joints.clone());
        match rig.skeleton {
            Some(skeleton) => put(&mut skin, "skeleton", skeleton),
            None => _ = skin.remove("skeleton"),
        }
        if let Some(bytes) = rig.inverse_binds.clone().filter(|bytes| !bytes.is_empty()) {
            const FLOAT: u32 = 5126;
            let (view, count) = (buffers.add_view(root, bytes.into()), rig.joints.len());
            let accessor =
                json!({"bufferView": view, "componentType": FLOAT, "count": count, "type": "MAT4"});
            put(
                &mut skin,
                "inverseBindMatrices",
                push(root, "accessors", accessor),
            );
        }
        extensions::remap(&mut skin, None, self.tree, self.omissions);
        skin
    }
}

/// The top of the tree that has the most live joints, if any has one. With `needs_scene`, only the trees of
/// the file's scene count.
fn main_tree<'a>(tree: &Tree<'a>, joints: &[Joint], needs_scene: bool) -> Option<NodeRef<'a>> {
    let live = joints
        .iter()
        .flat_map(|joint| tree.scene.node(joint.node()));
    let tops = live.map(|joint| tree.top(joint));
    let tops = Vec::from_iter(tops.filter(|&top| !needs_scene || tree.is_in_scene(top)));
    let mut counts = HashMap::new();
    for top in &tops {
        *counts.entry(top.id()).or_insert(0) += 1;
    }
    // Of equals, the last is found, which is then that of the earliest joint.
    tops.into_iter().rev().max_by_key(|top| counts[&top.id()])
}

fn is_within(node: NodeRef<'_>, top: NodeRef<'_>) -> bool {
    node.id() == top.id() || top.is_ancestor_of(node.id())
}

/// An accessor may hold only finite numbers, so the identity stands for any other matrix.
fn to_bytes(matrices: &[Affine]) -> Vec<u8> {
    let finite = |&matrix: &Affine| Some(matrix).filter(Affine::is_finite).unwrap_or_default();
    let numbers = matrices
        .iter()
        .map(finite)
        .flat_map(|matrix| matrix.to_cols_array());
    numbers.flat_map(f32::to_le_bytes).collect()
}
