//! What a channel of an animation names: a node and a path, or a pointer of `KHR_animation_pointer`.

use super::schema::ChannelTarget;

/// A property of a node that can be animated.
#[derive(Clone, Copy)]
pub(super) enum NodeProperty {
    Translation,
    Rotation,
    Scale,
    /// All its morph weights.
    Weights,
    /// The morph weight with this index.
    Weight(usize),
    Visible,
}

impl NodeProperty {
    /// The property with a name that is both a channel's path and the end of a pointer.
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "translation" => Self::Translation,
            "rotation" => Self::Rotation,
            "scale" => Self::Scale,
            "weights" => Self::Weights,
            _ => return None,
        })
    }
}

impl ChannelTarget {
    /// The index of the node that it names, which may not exist, and the property. The error says why
    /// it names none.
    pub(super) fn resolve(&self) -> Result<(usize, NodeProperty), String> {
        let (path, pointer) = (&self.path, &self.extensions.pointer.path);
        if path == "pointer" {
            let unsupported = || format!("the pointer {pointer:?} is not supported");
            return follow_pointer(pointer).ok_or_else(unsupported);
        }
        let property = NodeProperty::named(path);
        let property = property.ok_or_else(|| format!("the path {path:?} is not supported"))?;
        Ok((self.node.ok_or("it names no node")?.get(), property))
    }
}

fn follow_pointer(pointer: &str) -> Option<(usize, NodeProperty)> {
    let (node, rest) = pointer.strip_prefix("/nodes/")?.split_once('/')?;
    let property = match rest.split_once('/') {
        None => NodeProperty::named(rest)?,
        Some(("weights", index)) => NodeProperty::Weight(index.parse().ok()?),
        Some(("extensions", "KHR_node_visibility/visible")) => NodeProperty::Visible,
        Some(_) => return None,
    };
    Some((node.parse().ok()?, property))
}
