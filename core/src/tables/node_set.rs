//! A set of nodes, for the entries of indexes.

use crate::base::sharded_map::ShardedMap;
use crate::types::Slot;

/// A set of nodes, such as those with one name. Most names belong to a single node, so a set of one
/// takes no allocation.
#[derive(Clone, Debug, Default)]
pub(crate) enum NodeSet {
    #[default]
    None,
    One(Slot),
    Many(Box<ShardedMap<Slot, ()>>),
}

impl NodeSet {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::None => 0,
            Self::One(_) => 1,
            Self::Many(nodes) => nodes.len(),
        }
    }

    pub(crate) fn contains(&self, node: Slot) -> bool {
        match self {
            Self::None => false,
            Self::One(only) => *only == node,
            Self::Many(nodes) => nodes.contains_key(&node),
        }
    }

    /// The nodes, in an order that differs from run to run, and so must never reach a caller.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Slot> {
        let (one, many) = match self {
            Self::None => (None, None),
            Self::One(node) => (Some(node), None),
            Self::Many(nodes) => (None, Some(nodes.keys())),
        };
        one.into_iter().chain(many.into_iter().flatten()).copied()
    }

    /// Adds a node. It must not be in the set already, unless the set is `Many`.
    pub(crate) fn insert(&mut self, node: Slot) {
        match self {
            Self::None => *self = Self::One(node),
            Self::One(other) => {
                *self = Self::Many(Box::new([(*other, ()), (node, ())].into_iter().collect()))
            }
            Self::Many(nodes) => nodes.insert(node, ()),
        }
    }

    /// Removes a node. It must be in the set, unless the set is `Many`, which stays `Many`.
    pub(crate) fn remove(&mut self, node: Slot) {
        let Self::Many(nodes) = self else {
            *self = Self::None;
            return;
        };
        nodes.remove(&node);
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::Many(nodes) => size_of::<ShardedMap<Slot, ()>>() + nodes.allocation_size(),
            _ => 0,
        }
    }
}
