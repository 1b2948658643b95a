//! Carries extensions over, with the node indexes in them remapped where it is known which they are.

use serde_json::Value as Json;

use super::source::{Object, put, take_object, to_index};
use super::tree::{Rank, Tree};
use crate::gltf::read::{MSFT_LOD, is_data_uri, is_known_extension};
use crate::gltf::save::omission::{OmissionKind, Omissions};

/// The extensions that name nodes, each with the keys, at any depth, that hold an index or a list of
/// them.
const NODE_KEYS: &[(&str, &[&str])] = &[
    ("KHR_physics_rigid_bodies", &["node", "connectedNode"]),
    (MSFT_LOD, &["ids"]),
    ("VRMC_node_constraint", &["source"]),
    ("VRMC_springBone", &["node", "center"]),
    ("VRMC_vrm", &["node"]),
    ("VRMC_vrm_animation", &["node"]),
];

/// Remaps the `extensions` of `owner`, and leaves out those that name a node that is gone. `rank` is
/// that of `owner`, if it is a node.
pub(super) fn remap(
    owner: &mut Object,
    rank: Option<Rank>,
    tree: &Tree<'_>,
    omissions: &mut Omissions,
) {
    let mut extensions = take_object(owner, "extensions");
    extensions.retain(|name, value| {
        if let Some((_, keys)) = NODE_KEYS.iter().find(|(known, _)| known == name) {
            if remap_keys(value, keys, &|node| tree.resolve(node, rank)).is_none() {
                omissions.add(OmissionKind::Extension, name);
                return false;
            }
        } else if !is_known_extension(name) && may_hold_index(value) {
            omissions.add(OmissionKind::UnknownIndexes, name);
        }
        true
    });
    put(owner, "extensions", extensions);
}

/// `None` if a node is gone. This recurses, but no deeper than the parser has.
fn remap_keys(
    value: &mut Json,
    keys: &[&str],
    resolve: &impl Fn(usize) -> Option<u32>,
) -> Option<()> {
    match value {
        Json::Array(all) => (all.iter_mut()).try_for_each(|value| remap_keys(value, keys, resolve)),
        Json::Object(all) => all.iter_mut().try_for_each(|(key, value)| match &**key {
            "extras" => Some(()),
            key if keys.contains(&key) => remap_indexes(value, resolve),
            _ => remap_keys(value, keys, resolve),
        }),
        _ => Some(()),
    }
}

fn remap_indexes(value: &mut Json, resolve: &impl Fn(usize) -> Option<u32>) -> Option<()> {
    if let Json::Array(all) = value {
        return (all.iter_mut()).try_for_each(|value| remap_indexes(value, resolve));
    }
    if let Some(node) = to_index(value) {
        *value = resolve(node)?.into();
    }
    Some(())
}

fn may_hold_index(value: &Json) -> bool {
    match value {
        Json::Number(number) => number.is_u64(),
        Json::String(text) => text.starts_with("/nodes/"),
        Json::Array(all) => all.iter().any(may_hold_index),
        Json::Object(all) => all.values().any(may_hold_index),
        Json::Null | Json::Bool(_) => false,
    }
}

/// Reports each file that an extension names, on `owner` or on anything within it. By custom its key is
/// `uri`, or ends in `Uri`.
pub(super) fn report_files(owner: &Object, omissions: &mut Omissions) {
    find_files(owner, None, omissions);
}

/// `extension` is the one that `object` lies in, if any.
fn find_files(object: &Object, extension: Option<&str>, omissions: &mut Omissions) {
    for (key, value) in object {
        match (&**key, value, extension) {
            ("extras", ..) => {}
            ("extensions", Json::Object(all), _) => {
                for (name, value) in all {
                    find_files_in(value, Some(name), omissions);
                }
            }
            (key, Json::String(uri), Some(name)) => {
                if (key == "uri" || key.ends_with("Uri")) && !is_data_uri(uri) {
                    omissions.add_with_cause(OmissionKind::File, name, Some(uri));
                }
            }
            _ => find_files_in(value, extension, omissions),
        }
    }
}

fn find_files_in(value: &Json, extension: Option<&str>, omissions: &mut Omissions) {
    match value {
        Json::Object(object) => find_files(object, extension, omissions),
        Json::Array(all) => {
            (all.iter()).for_each(|value| find_files_in(value, extension, omissions))
        }
        _ => {}
    }
}
