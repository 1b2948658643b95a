//! Changes of the hierarchy: the events that listeners hear, and the log that callers drain.

use std::any::Any;

use crate::NodeId;
use crate::storage::{DETACHED, Storage};
use crate::types::Slot;

/// The event of a node that has been given a parent, or a place among the roots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Added {
    /// The node.
    pub node: NodeId,
    /// Its new parent, or `None` if it is now a root of the scene.
    pub parent: Option<NodeId>,
}

/// The event of a node that has been taken from its parent, or from the roots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Removed {
    /// The node.
    pub node: NodeId,
    /// Its old parent, which may be dead, or `None` if it was a root of the scene.
    pub parent: Option<NodeId>,
}

/// An entry of [the log of the hierarchy](crate::Scene::drain_hierarchy_changes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HierarchyChange {
    /// A node was spawned, or came from another parent or from being detached.
    Added(Added),
    /// A node was despawned, detached, or taken to another parent.
    Removed(Removed),
}

impl HierarchyChange {
    /// The change for a node that has come under `parent`, or `None` if it has become detached.
    pub(super) fn added(storage: &Storage, node: NodeId, parent: Slot) -> Option<Self> {
        let parent = (parent != DETACHED).then(|| storage.handle(parent))?;
        Some(Self::Added(Added { node, parent }))
    }

    /// The change for a node that has left `parent`, or `None` if it was detached until now.
    pub(super) fn removed(storage: &Storage, node: NodeId, parent: Slot) -> Option<Self> {
        let parent = (parent != DETACHED).then(|| storage.handle(parent))?;
        Some(Self::Removed(Removed { node, parent }))
    }

    /// The changes that lead from `old` to `new`, two states of one scene: first the removals,
    /// descendants before ancestors, and then the additions, ancestors first.
    pub(super) fn between(old: &Storage, new: &Storage) -> impl Iterator<Item = Self> {
        let addition = |storage: &Storage, node| {
            let at = storage.locate(node).ok()?;
            Self::added(storage, node, storage.parent(at))
        };
        let differs = move |&node: &NodeId| addition(old, node) != addition(new, node);
        let removal =
            |node: NodeId| Self::removed(old, node, old.parent(old.location(node.slot())));
        let leaving = Vec::from_iter(old.all_nodes().filter(differs));
        let arriving = new.all_nodes().filter(differs);
        let removals = leaving.into_iter().rev().filter_map(removal);
        removals.chain(arriving.filter_map(move |node| addition(new, node)))
    }

    /// The node, and the event that its listeners are given.
    pub(crate) fn event(&self) -> (NodeId, &dyn Any) {
        match self {
            Self::Added(event) => (event.node, event),
            Self::Removed(event) => (event.node, event),
        }
    }
}

/// A node's move from one parent to another. Either parent may be a hidden root.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reparent {
    pub(crate) node: Slot,
    pub(crate) from: Slot,
    pub(crate) to: Slot,
}
