use crate::storage::{ATTACHED, DETACHED, Span};
use crate::{Error, NodeId, Scene};

/// # Despawning
impl Scene {
    /// Despawns one node. Its children become the last roots, and keep their local transforms.
    /// They stay detached if they were.
    ///
    /// It takes time linear in the size of the node's subtree.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn despawn(&mut self, node: NodeId) -> Result<(), Error> {
        let storage = &mut self.storage;
        let at = storage.locate(node)?;
        storage.prefetch_removal(at);
        if let Some(descendants) = storage.descendants(at) {
            let mut next = Some(descendants.first);
            while let Some(child) = next {
                storage.mark_moved(child);
                next = storage.next_sibling(child);
            }
            let root = if storage.is_attached(at) {
                ATTACHED
            } else {
                DETACHED
            };
            storage.relocate(descendants, storage.end_of(storage.location(root)));
        }
        let at = storage.location(node.slot());
        self.remove(Span {
            first: at,
            last: at,
        });
        Ok(())
    }

    /// Despawns a node and its descendants, in time linear in their number. Descendants go before
    /// their ancestors.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn despawn_tree(&mut self, node: NodeId) -> Result<(), Error> {
        let at = self.storage.locate(node)?;
        self.storage.prefetch_removal(at);
        self.remove(self.storage.subtree(at));
        Ok(())
    }

    /// Despawns every node and removes every geometry. Their handles stay dead.
    pub fn clear(&mut self) {
        for root in [ATTACHED, DETACHED] {
            if let Some(nodes) = self.storage.all_under(root) {
                self.remove(nodes);
            }
        }
        for geometry in Vec::from_iter(self.geometries.handles()) {
            self.geometries.remove(geometry.0.slot());
        }
    }

    /// Despawns a span of whole subtrees.
    fn remove(&mut self, span: Span) {
        let pages = self.storage.pages.in_use();
        self.storage.remove(span, |node, geometry| {
            self.geometries.remove_user(geometry, node.slot());
            self.identity.despawned(node.slot());
            if let Some(removals) = &mut self.removals {
                removals.note_left(node);
            }
        });
        if self.storage.pages.in_use() < pages {
            self.release_excess();
        }
    }
}
