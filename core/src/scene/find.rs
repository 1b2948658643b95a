use crate::storage::ATTACHED;
use crate::{Match, NodeId, Scene, StableId};

/// # Finding
///
/// The first search by each of name, tag, uuid and id builds an index, in time linear in the nodes
/// that have one. Edits keep it current from then on.
impl Scene {
    /// The first attached node, in depth-first order, with a name or that meets a [`Match`].
    ///
    /// With a name, a tag or a component to go by, it takes time at most linear in the nodes that
    /// have it. Otherwise, and for the empty name, it may look at every node.
    pub fn find<'m>(&self, wanted: impl Into<Match<'m>>) -> Option<NodeId> {
        let attached = self.storage.all_under(ATTACHED)?;
        wanted.into().first_in(self, attached)
    }

    /// Replaces `found` with all that [`find`](Self::find) might give, in depth-first order. It
    /// sorts them if an index has found them.
    pub fn find_all<'m>(&self, wanted: impl Into<Match<'m>>, found: &mut Vec<NodeId>) {
        found.clear();
        if let Some(attached) = self.storage.all_under(ATTACHED) {
            wanted.into().all_in(self, attached, found);
        }
    }

    /// The node with a stable id, attached or not.
    pub fn find_by_stable_id(&self, id: StableId) -> Option<NodeId> {
        self.storage.handle(self.identity.find(id, &self.storage)?)
    }

    /// The node with a uuid, attached or not. Of several, it is the one with the least stable id,
    /// found in time linear in their number.
    pub fn find_by_uuid(&self, uuid: &str) -> Option<NodeId> {
        let holders = self.side.data.uuids.holders(uuid).iter();
        let oldest = holders.min_by_key(|&node| self.identity.of(node))?;
        self.storage.handle(oldest)
    }
}
