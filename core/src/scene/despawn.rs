//! Removing nodes.

use crate::changes::Reparent;
use crate::storage::{ATTACHED, DETACHED, Flag, Location, Span};
use crate::tables::SideTable;
use crate::{Cause, Error, NodeId, Scene};

/// # Despawning
///
/// The detach hooks of components run first, while their nodes are still alive. If a hook panics, or
/// the `Drop` of a component, a listener or a derived value does, the despawn still finishes, and then
/// the panic carries on.
impl Scene {
    /// Despawns one node. Its children become the last roots, and keep their local transforms.
    /// They stay detached if they were. To take them along, use
    /// [`despawn_tree`](Self::despawn_tree).
    ///
    /// It takes time linear in the size of the node's subtree.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn despawn(&mut self, node: NodeId) -> Result<(), Error> {
        let at = self.storage.locate(node)?;
        self.storage.prefetch_removal(at);
        if !self.tables.components.is_empty() {
            self.run_detach_hooks(node, Cause::Despawn);
        }
        if let Some(descendants) = self.storage.descendants(at) {
            self.orphan_children(at, descendants);
        }
        let at = self.storage.location(node.slot());
        self.remove(Span {
            first: at,
            last: at,
        });
        self.finish_edit();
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
        self.remove_tree(at);
        self.finish_edit();
        Ok(())
    }

    /// Despawns every node and removes every geometry, in time linear in their number. Their
    /// handles stay dead.
    pub fn clear(&mut self) {
        self.run_all_detach_hooks(Cause::Despawn);
        self.remove_all();
        self.finish_edit();
    }

    /// Despawns every node and removes every geometry. The detach hooks must have run.
    pub(super) fn remove_all(&mut self) {
        for root in [ATTACHED, DETACHED] {
            if let Some(nodes) = self.storage.all_under(root) {
                self.remove(nodes);
            }
        }
        self.remove_unused_geometries();
    }

    /// Makes roots of the children of the node at `parent`.
    fn orphan_children(&mut self, parent: Location, descendants: Span) {
        let is_attached = self.storage.is_attached(parent);
        let root = if is_attached { ATTACHED } else { DETACHED };
        if self.is_recording() {
            Vec::from_iter(self.storage.children(parent))
                .into_iter()
                .for_each(|child| self.record_place(child));
        }
        self.storage.mark_children_moved(parent);
        if self.storage.has_flag(parent, Flag::DisabledInTree) {
            self.changes.enabled();
        }
        let storage = &self.storage;
        let moves = storage.children(parent).map(|child| Reparent {
            node: storage.slot(child),
            from: storage.slot(parent),
            to: root,
        });
        self.changes
            .reparented(storage, &self.tables.listeners, moves);
        self.changes.rehomed(&mut self.storage, descendants);
        let to = self.storage.end_of(self.storage.location(root));
        self.storage.relocate(descendants, to);
    }

    /// Runs the detach hooks of a subtree and despawns it. The caller then calls
    /// [`Scene::finish_edit`].
    #[inline]
    pub(super) fn remove_tree(&mut self, root: Location) {
        let subtree = self.storage.subtree(root);
        if !self.tables.components.is_empty() {
            self.visit_backwards(subtree, |scene, at| {
                scene.run_detach_hooks(scene.storage.id(at), Cause::Despawn)
            });
        }
        self.remove(subtree);
    }

    /// Visits the rows of a span, last first. `visit` must not change the hierarchy.
    #[cold]
    pub(super) fn visit_backwards(
        &mut self,
        span: Span,
        mut visit: impl FnMut(&mut Self, Location),
    ) {
        let mut next = Some(span.last);
        while let Some(at) = next {
            visit(self, at);
            next = self.storage.previous_in(span, at);
        }
    }

    /// Despawns a span of whole subtrees. Their detach hooks must have run.
    fn remove(&mut self, span: Span) {
        if self.is_recording() {
            return self.record_despawn(span);
        }
        if !self.tables.is_empty() {
            self.visit_backwards(span, |scene, at| {
                let (node, panic) = (scene.storage.slot(at), &mut scene.deferred.panic);
                scene.tables.remove(node, &mut scene.storage, panic);
            });
        }
        self.remove_rows(span);
    }

    /// The rest of a despawn, once the nodes have left the side tables.
    #[inline(always)]
    pub(super) fn remove_rows(&mut self, span: Span) {
        self.changes
            .removed(&mut self.storage, span, &mut self.deferred.panic);
        self.index.removing(&self.storage, span);
        let pages = self.storage.pages.in_use();
        self.storage.remove(span, |node, geometry| {
            self.geometries.remove_user(geometry, node.slot());
            self.stable_ids.despawned(node.slot());
        });
        if self.storage.pages.in_use() < pages {
            self.release_excess();
        }
    }
}
