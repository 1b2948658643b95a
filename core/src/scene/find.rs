//! Finding nodes by name, tag, component, geometry or id.

use crate::storage::ATTACHED;
use crate::{Match, NodeId, Scene, StableId};

/// # Finding
///
/// The first search by each of name, tag, uuid and id builds an index, in time linear in the nodes
/// that have one. Edits keep it current from then on. A [search under a node](crate::NodeRef::find) builds none
/// if that subtree is less than a sixty-fourth of the scene, but looks at each of its nodes.
impl Scene {
    /// The first attached node, in depth-first order, with a name or that meets a [`Match`].
    ///
    /// With a name, a tag or a component to go by, it takes time at most linear in the nodes that
    /// have it. Otherwise, and for the empty name, it may look at every node.
    pub fn find<'m>(&self, wanted: impl Into<Match<'m>>) -> Option<NodeId> {
        let attached = self.storage.all_under(ATTACHED)?;
        wanted.into().first_in(self, attached)
    }

    /// Replaces `found` with every attached node that matches, in depth-first order. It searches as
    /// [`find`](Self::find) does, and has to sort the nodes if they come from an index.
    pub fn find_all<'m>(&self, wanted: impl Into<Match<'m>>, found: &mut Vec<NodeId>) {
        found.clear();
        if let Some(attached) = self.storage.all_under(ATTACHED) {
            wanted.into().all_in(self, attached, found);
        }
    }

    /// The node with a stable id, attached or not.
    pub fn find_by_stable_id(&self, id: StableId) -> Option<NodeId> {
        self.storage
            .handle(self.stable_ids.find(id, &self.storage)?)
    }

    /// The node with a uuid, attached or not. Of several, it is the one with the least stable id,
    /// found in time linear in their number.
    pub fn find_by_uuid(&self, uuid: &str) -> Option<NodeId> {
        let nodes = self.tables.uuids.nodes_with(uuid).iter();
        let oldest = nodes.min_by_key(|&node| self.stable_ids.of(node))?;
        self.storage.handle(oldest)
    }
}
