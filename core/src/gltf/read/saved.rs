//! Checks the `PLEACH_scene` extension of a saved scene, and decodes the parts that its nodes
//! share, so that an import cannot fail on them.

use hashbrown::{HashMap, HashSet};

use super::hierarchy::Forest;
use super::meshes::GeometryData;
use super::saved_geometries::decode_geometries;
use super::saved_players::{PendingPlayer, PlayerDecoder};
use super::schema::Root;
use super::skins::PendingSkin;
use crate::gltf::error::{Error, Fault};
use crate::gltf::format::{
    EXTENSION, SavedJoint, SavedLevelGroup, SavedNode, SavedScene, check_version, from_floats,
    repeated_name, to_levels,
};
use crate::gltf::json::{Id, Uint};
use crate::tables::{LayerNames, Switches};
use crate::{Aabb, Affine, Joint, NodeId, Skin, Sphere, StableId, Value};

/// The scene-wide parts of a saved scene, checked and decoded. For any other file, every field has
/// its default.
pub(crate) struct DecodedSave {
    pub(crate) next_id: StableId,
    pub(crate) origin: [f64; 3],
    /// Whether the world is large even if no origin or f64 position shows it.
    pub(crate) is_large_world: bool,
    pub(crate) layer_names: LayerNames,
    /// The roots of the detached trees.
    pub(crate) detached: Vec<usize>,
    pub(crate) geometries: Vec<GeometryData>,
    /// By the index of the node.
    pub(super) skins: HashMap<usize, PendingSkin>,
    /// By the index of the node.
    pub(crate) players: HashMap<usize, PendingPlayer>,
    /// Whether any node has a group of levels.
    pub(crate) has_level_groups: bool,
    /// Each stable id with the index of its node, sorted by id.
    ids: Vec<(u64, u32)>,
}

impl DecodedSave {
    pub(super) fn of(root: &Root, forest: &Forest) -> Result<Self, Error> {
        let blank = SavedScene::default();
        let saved = root.extensions.saved.as_ref().unwrap_or(&blank);
        let invalid = |key: std::fmt::Arguments<'_>, cause: &dyn std::fmt::Display| {
            Error::invalid(format_args!("extensions.{EXTENSION}.{key}"), cause)
        };
        let mut decoded = Self {
            next_id: saved.next_id.into(),
            origin: saved.origin.map(|n| n.0),
            is_large_world: saved.is_large_world,
            layer_names: LayerNames::default(),
            detached: saved.detached.iter().map(|root| root.get()).collect(),
            geometries: Vec::new(),
            skins: HashMap::new(),
            players: HashMap::new(),
            has_level_groups: false,
            ids: Vec::new(),
        };
        if !decoded.origin.iter().all(|n| n.is_finite()) {
            return Err(invalid(
                format_args!("origin"),
                &crate::Error::InvalidOrigin,
            ));
        }
        for (index, name) in saved.layers.iter().enumerate() {
            let refusal =
                |cause: &dyn std::fmt::Display| invalid(format_args!("layers[{index}]"), cause);
            if decoded.layer_names.get(name).is_some() {
                return Err(refusal(&"another layer has this name"));
            }
            decoded
                .layer_names
                .define(name)
                .map_err(|error| refusal(&error))?;
        }
        let is_root = |&node: &usize| node < root.nodes.len() && forest.root_of(node) == node;
        if let Some(index) = decoded.detached.iter().position(|node| !is_root(node)) {
            return Err(invalid(
                format_args!("detached[{index}]"),
                &"it is no node without a parent",
            ));
        }
        decoded.geometries = decode_geometries(saved)?;
        let mut bindings = Vec::new();
        for (index, joints) in saved.bindings.iter().enumerate() {
            let joints: Option<Vec<Joint>> = joints.iter().map(decode_joint).collect();
            let refusal = || {
                invalid(
                    format_args!("bindings[{index}]"),
                    &crate::Error::InvalidBounds,
                )
            };
            bindings.push(Skin::new(joints.ok_or_else(refusal)?));
        }

        let (mut players, mut level_roots) = (PlayerDecoder::new(saved)?, HashSet::new());
        for index in 0..root.nodes.len() {
            if let Some(node) = root.nodes.saved(index) {
                if root.extensions.saved.is_none() {
                    check_version(None)?;
                }
                decoded.add_node(index, node, &bindings, root.nodes.len())?;
                if let Some(player) = node.data().and_then(|data| data.player.as_deref()) {
                    let place = format_args!("nodes[{index}].extensions.{EXTENSION}.data.player");
                    let pending = players.decode(player, root.nodes.len());
                    let pending = pending.map_err(|cause| Error::invalid(place, cause))?;
                    decoded.players.insert(index, pending);
                }
                if let Some(group) = node.data().and_then(|data| data.level_group.as_deref()) {
                    let place =
                        format_args!("nodes[{index}].extensions.{EXTENSION}.data.levelGroup");
                    let checked = check_level_group(group, root.nodes.len(), &mut level_roots);
                    checked.map_err(|cause| Error::invalid(place, cause))?;
                    decoded.has_level_groups = true;
                }
            }
        }
        decoded.ids.sort_unstable();
        if let Some(&[(id, first), (_, second)]) =
            decoded.ids.windows(2).find(|pair| pair[0].0 == pair[1].0)
        {
            let place = format!("nodes[{second}].extensions.{EXTENSION}.id");
            return Err(Error::invalid(
                place,
                format_args!("nodes[{first}] has the id {id} too"),
            ));
        }
        let after_last = decoded.ids.last().map_or(0, |(id, _)| id + 1);
        decoded.next_id = decoded.next_id.max(StableId(after_last));
        Ok(decoded)
    }

    pub(crate) fn node_with_id(&self, id: Id) -> Option<usize> {
        let index = self.ids.binary_search_by_key(&id.0, |&(id, _)| id).ok()?;
        Some(self.ids[index].1 as usize)
    }

    /// Checks the extension of `nodes[index]`, and records its id and its skin.
    fn add_node(
        &mut self,
        index: usize,
        node: &SavedNode,
        bindings: &[Skin],
        node_count: usize,
    ) -> Result<(), Error> {
        let place = format_args!("nodes[{index}].extensions.{EXTENSION}");
        let invalid =
            |key: &str, cause: &str| Err(Error::invalid(format_args!("{place}.{key}"), cause));
        match node.id {
            Some(Id(u64::MAX)) => return invalid("id", "it is beyond the last stable id"),
            Some(Id(id)) => self.ids.push((id, index as u32)),
            None => {}
        }
        let (geometry, count) = (node.geometry.map(Uint::get), self.geometries.len());
        Error::check_index(
            geometry,
            "geometries",
            count,
            format_args!("{place}.geometry"),
        )?;
        if let Some(state) = &node.state {
            state.check(place)?;
        }
        let Some(data) = node.data() else {
            return Ok(());
        };
        if !matches!(data.metadata.0, Value::Null | Value::Map(_)) {
            return invalid("data.metadata", "expected an object");
        }
        if repeated_name(&data.components).is_some() {
            return invalid("data.components", "two are of one type");
        }
        if let Some(skin) = &data.skin {
            let binding = skin.binding.and_then(|binding| bindings.get(binding.get()));
            let Some(binding) = binding.filter(|b| b.joints().len() == skin.joints.len()) else {
                return invalid(
                    "data.skin.binding",
                    "it names no binding with as many joints",
                );
            };
            for joint in &skin.joints {
                Error::check_index(
                    joint.map(Uint::get),
                    "nodes",
                    node_count,
                    format_args!("{place}.data.skin.joints"),
                )?;
            }
            let (skin, joints) = (binding.clone(), skin.joints.as_slice().into());
            self.skins.insert(index, PendingSkin { skin, joints });
        }
        Ok(())
    }
}

/// `roots` has the roots of the levels so far, and gets those of this group.
fn check_level_group(
    saved: &SavedLevelGroup,
    node_count: usize,
    roots: &mut HashSet<usize>,
) -> Result<(), Fault> {
    let levels = to_levels(&saved.levels, |index| index);
    Switches::of(&levels)?;
    if !from_floats::<Sphere, 4>(saved.sphere).is_valid() {
        return Err(crate::Error::InvalidBounds.into());
    }
    for root in levels.iter().filter_map(|level| level.content) {
        if root >= node_count || !roots.insert(root) {
            return Err(format!("nodes[{root}] does not exist, or is a level twice").into());
        }
    }
    Ok(())
}

/// `None` if the joint's box is invalid.
fn decode_joint(saved: &SavedJoint) -> Option<Joint> {
    let joint = Joint::new(NodeId::DEAD)
        .with_inverse_bind(saved.inverse_bind.map_or(Affine::IDENTITY, from_floats));
    match saved.bounds.map(from_floats::<Aabb, 6>) {
        Some(bounds) => bounds.is_valid().then(|| joint.with_bounds(Some(bounds))),
        None if saved.is_idle => Some(joint.with_bounds(None)),
        None => Some(joint),
    }
}
