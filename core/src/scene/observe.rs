//! Tells versions, listeners and propagations of edits. A scene with none never comes here.

use std::any::TypeId;

use crate::storage::Location;
use crate::types::Slot;
use crate::{Authority, Diagnostic, HierarchyChange, NodeId, NodeRef, Scene};

impl Scene {
    /// Whether edits have to be noted here.
    #[inline]
    pub(crate) fn is_observed(&mut self) -> bool {
        self.versions.is_watched() | self.side.is_used()
    }

    #[cold]
    pub(crate) fn note_written(&mut self, at: Location, writer: Authority) {
        if self.versions.is_watched() {
            self.versions.note_written(self.storage.slot(at));
        }
        let owner = NodeRef::new(self, at).authority();
        if owner != writer {
            let node = self.storage.id(at);
            let conflict = Diagnostic::OwnerOverridden { node, owner };
            self.side
                .diagnostics
                .record_conflict(node, writer, conflict);
        }
    }

    /// Notes that a node has gone, or is about to go, from one parent to another.
    #[cold]
    pub(super) fn note_reparented(&mut self, node: Slot, old: Slot, new: Slot) {
        self.versions.note_moved(node);
        if let Some(node) = self.storage.handle(node).filter(|_| self.side.is_used()) {
            self.side.propagations.note_reparented(node);
            let events = &mut self.side.events;
            events.note(HierarchyChange::removed(&self.storage, node, old));
            events.note(HierarchyChange::added(&self.storage, node, new));
        }
    }

    /// Notes a new node. The side tables are in use.
    #[cold]
    pub(super) fn note_spawned(&mut self, node: NodeId) {
        if self.side.events.is_heard() {
            let parent = self.storage.parent(self.storage.location(node.slot()));
            let change = HierarchyChange::added(&self.storage, node, parent);
            self.side.events.note(change);
        }
    }

    /// Notes that a component has come or gone, or has been open to change.
    pub(crate) fn note_component_changed(&mut self, node: NodeId, kind: TypeId) {
        self.versions.advance();
        self.side.propagations.touch(node, kind);
    }
}
