//! The file's animations: those of the source, with a channel for each counterpart of a target.

use hashbrown::HashSet;
use serde_json::Value as Json;

use super::extensions;
use super::source::{Object, into_object, put, take_list, to_index};
use super::tree::Tree;
use crate::gltf::save::omission::{OmissionKind, Omissions};

/// Where a channel has its node, and where the pointer of `KHR_animation_pointer`.
const NODE: &str = "/target/node";
const POINTER: &str = "/target/extensions/KHR_animation_pointer/pointer";

/// The node of the source that a channel animates.
struct Target<'a> {
    node: usize,
    /// Its path, or what follows the node in its pointer.
    property: &'a str,
    is_pointer: bool,
}

impl<'a> Target<'a> {
    /// `None` for a channel that animates no node, such as that of a material.
    fn of(channel: &'a Json) -> Option<Self> {
        let path = channel.pointer("/target/path").and_then(Json::as_str);
        if path != Some("pointer") {
            return Some(Self {
                node: to_index(channel.pointer(NODE)?)?,
                property: path.unwrap_or_default(),
                is_pointer: false,
            });
        }
        let pointer = channel.pointer(POINTER)?.as_str()?;
        let (node, property) = pointer.strip_prefix("/nodes/")?.split_once('/')?;
        Some(Self {
            node: node.parse().ok()?,
            property,
            is_pointer: true,
        })
    }

    /// A copy of `channel` that animates the file's `nodes[index]`.
    fn moved(&self, channel: &Json, index: u32) -> Json {
        let (place, value) = match self.is_pointer {
            true => (POINTER, format!("/nodes/{index}/{}", self.property).into()),
            false => (NODE, index.into()),
        };
        let mut channel = channel.clone();
        *channel
            .pointer_mut(place)
            .expect("the target was read there") = value;
        channel
    }
}

/// Rewrites the animations of `root`. Returns the nodes of the file that they animate.
pub(super) fn rewrite(
    root: &mut Object,
    tree: &Tree<'_>,
    omissions: &mut Omissions,
) -> HashSet<u32> {
    let (mut animations, mut animated) = (Vec::new(), HashSet::new());
    for (index, animation) in take_list(root, "animations").into_iter().enumerate() {
        let (mut animation, mut channels) = (into_object(animation), Vec::new());
        for channel in take_list(&mut animation, "channels") {
            let Some(target) = Target::of(&channel) else {
                channels.push(channel);
                continue;
            };
            let nodes = counterparts(&target, tree);
            if nodes.is_empty() {
                omissions.add(OmissionKind::Channel, format_args!("animations[{index}]"));
            }
            channels.extend(nodes.iter().map(|&node| target.moved(&channel, node)));
            animated.extend(nodes);
        }
        if !channels.is_empty() {
            put(&mut animation, "channels", channels);
            extensions::remap(&mut animation, None, tree, omissions);
            animations.push(Json::Object(animation));
        }
    }
    put(root, "animations", animations);
    animated
}

/// The nodes of the file that the keys of a channel suit.
fn counterparts(target: &Target<'_>, tree: &Tree<'_>) -> Vec<u32> {
    let all = tree.counterparts(target.node);
    // An import has moved such a root by the centre of `CESIUM_RTC`, which its keys lack.
    let is_moved = !all.is_empty() && tree.source.document.offset(target.node).is_some();
    if is_moved && target.property == "translation" {
        return Vec::new();
    }
    let needs_mesh = target.property.starts_with("weights");
    let suited = all.iter().filter(|node| node.keeps_mesh || !needs_mesh);
    suited.map(|node| node.index).collect()
}
