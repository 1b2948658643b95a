//! Levels of detail, as `MSFT_lod` has them: the finest level lists the others, which have no
//! parent. Left among its siblings, they would all be drawn at once.

use hashbrown::{HashMap, HashSet};
use serde_json::{Value as Json, json};

use super::source::{Object, put, take_object, to_json};
use super::tree::{CopiedLevel, Tree};
use crate::gltf::error::Error;
use crate::gltf::format::EXTENSION;
use crate::gltf::read::{MSFT_LOD, depth_first};
use crate::gltf::save::omission::{OmissionKind, Omissions};
use crate::{LevelGroup, NodeId, NodeRef, Value};

/// The scene's groups of levels.
#[derive(Default)]
pub(super) struct Groups {
    /// By the node of the finest level.
    lists: HashMap<NodeId, LevelList>,
    /// The nodes of all their levels.
    members: HashSet<NodeId>,
}

struct LevelList {
    coarser: Vec<u32>,
    least_sizes: Vec<f32>,
}

impl Groups {
    /// Also takes the coarser levels out of the tree.
    pub(super) fn of(tree: &mut Tree<'_>, omissions: &mut Omissions) -> Result<Self, Error> {
        let mut groups = Self::default();
        for node in tree.nodes() {
            if let Some(group) = node.level_group() {
                groups.add(group, tree, omissions);
            }
        }
        Ok(groups)
    }

    fn add(&mut self, group: &LevelGroup, tree: &mut Tree<'_>, omissions: &mut Omissions) {
        let scene = tree.scene;
        let live = group.levels().iter().filter_map(|level| {
            let node = scene.node(level.content).ok()?;
            Some((node, level.min_size))
        });
        let (nodes, least_sizes): (Vec<_>, Vec<_>) = live.unzip();
        let [finest, coarser @ ..] = &nodes[..] else {
            return;
        };
        if coarser.is_empty() {
            return;
        }
        let fits = |node: &NodeRef<'_>| node.is_attached() && node.parent() == finest.parent();
        if !nodes.iter().all(fits) {
            return omissions.add(OmissionKind::LevelGroup, "nodes");
        }
        coarser
            .iter()
            .for_each(|node| tree.replace(node.id(), None));
        self.members.extend(nodes.iter().map(NodeRef::id));
        let coarser = coarser.iter().map(|node| tree.index(node.id())).collect();
        let list = LevelList {
            coarser,
            least_sizes,
        };
        self.lists.insert(finest.id(), list);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lists.is_empty()
    }

    pub(super) fn has_level(&self, node: NodeId) -> bool {
        self.members.contains(&node)
    }

    /// If `node` is the finest level of a group, gives its `json` the extension, and its extras with the
    /// sizes in them.
    pub(super) fn describe(&self, node: NodeRef<'_>, json: &mut Object, extensions: &mut Object) {
        let Some(list) = self.lists.get(&node.id()) else {
            return;
        };
        put(extensions, MSFT_LOD, json!({"ids": list.coarser}));
        let mut extras = match node.extras().map(to_json) {
            Some(Json::Object(extras)) => extras,
            _ if node.extras().is_none_or(|extras| *extras == Value::Null) => Object::new(),
            _ => return,
        };
        let sizes = list.least_sizes.iter().map(|size| size.min(f32::MAX));
        put(&mut extras, "MSFT_screencoverage", Json::from_iter(sizes));
        put(json, "extras", extras);
    }
}

/// Adds the coarser levels that no import has spawned, because the document was read without levels.
/// Each counterpart of a finest level gets its own, since their skins may have other joints.
pub(super) fn add_unspawned(tree: &mut Tree<'_>, omissions: &mut Omissions) -> Result<(), Error> {
    let document = tree.source.document;
    let in_scenes = document.scenes.iter().flat_map(|scene| &scene.nodes);
    let in_scenes: HashSet<usize> = in_scenes.map(|root| root.get()).collect();
    for finest in 0..document.node_count() {
        let coarser = document.nodes[finest].rare();
        let Some(coarser) = coarser.and_then(|rare| rare.coarser_levels.as_deref()) else {
            continue;
        };
        for level in coarser.iter().map(|level| level.get()) {
            // An import spawns all roots of a file without scenes, so one that is gone was despawned.
            let is_unspawned = document.levels.group(finest).is_none()
                && level < document.node_count()
                && document.forest.root_of(level) == level
                && !document.scenes.is_empty()
                && !in_scenes.contains(&level)
                && tree.counterparts(level).is_empty();
            // The copy would lack the centre of `CESIUM_RTC`.
            if is_unspawned && document.offset(finest).is_none() {
                for counterpart in tree.counterparts(finest).to_vec() {
                    copy_tree(level, counterpart.index, tree, omissions)?;
                }
            }
        }
    }
    Ok(())
}

/// Adds the source's `nodes[root]` and its descendants, as a level of the file's `nodes[finest]`.
fn copy_tree(
    root: usize,
    finest: u32,
    tree: &mut Tree<'_>,
    omissions: &mut Omissions,
) -> Result<(), Error> {
    let (source, mut visits) = (tree.source, Vec::new());
    let nodes = &source.document.nodes;
    depth_first(nodes, root, &mut visits);
    let originals = visits.iter().map(|visit| visit.node());
    let indexes: HashMap<usize, u32> = originals.clone().zip(tree.next_index()..).collect();
    for original in originals {
        let mut json = source.node(original)?;
        let children = nodes.children(original).iter();
        json.remove("children");
        put(
            &mut json,
            "children",
            Json::from_iter(children.map(|child| indexes[&child.get()])),
        );
        // Its ids and indexes are those of an earlier save.
        let mut extensions = take_object(&mut json, "extensions");
        if extensions.remove(EXTENSION).is_some() {
            omissions.add(OmissionKind::Extension, EXTENSION);
        }
        put(&mut json, "extensions", extensions);
        tree.add(json, Some(CopiedLevel { original, finest }));
    }
    Ok(())
}
