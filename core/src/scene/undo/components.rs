//! Records of components.
//!
//! A record holds a component as it was while attached. So a detach hook runs on a value that is then dropped, as
//! it would be without undo, and an attach hook runs again when the component comes back.

use std::any::TypeId;
use std::mem;

use super::journal::{Aspect, Record};
use crate::tables::{DynComponent, Hook};
use crate::{Cause, NodeId, Scene};

/// The other value of a component that stays attached.
struct Value {
    node: NodeId,
    value: Box<dyn DynComponent>,
}

impl Record for Value {
    fn swap(&mut self, scene: &mut Scene) -> Option<()> {
        let (node, kind) = (self.node, self.value.kind());
        scene.storage.locate(node).ok()?;
        let components = &mut scene.tables.components;
        let index = components.position(node.slot(), kind)?;
        mem::swap(
            components
                .value_mut(components.list_of(node.slot()), index)
                .as_mut()?,
            &mut self.value,
        );
        scene.changes.component_changed(node, kind);
        Some(())
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.value)
    }

    fn release(self: Box<Self>, scene: &mut Scene) {
        scene.deferred.panic.discard(self.value);
    }
}

/// A component that a node has on one side of a step alone.
struct Presence {
    node: NodeId,
    kind: TypeId,
    /// `None` while the node has it.
    detached: Option<Detached>,
}

struct Detached {
    /// Its place among the node's components.
    index: usize,
    value: Box<dyn DynComponent>,
}

impl Record for Presence {
    fn swap(&mut self, scene: &mut Scene) -> Option<()> {
        let node = self.node;
        scene.storage.locate(node).ok()?;
        match scene.tables.components.position(node.slot(), self.kind) {
            None => {
                let Detached { index, value } = self.detached.take()?;
                let index = scene.tables.components.insert(node.slot(), index, value);
                scene.run_hook(node, index, Hook::Attach, Cause::Restore);
            }
            Some(index) if self.detached.is_none() => {
                scene.detach_but_keep(node, index, Cause::Restore);
                let value = scene.tables.components.remove_at(node.slot(), index);
                self.detached = Some(Detached { index, value });
            }
            Some(_) => return None,
        }
        Some(())
    }

    fn heap_bytes(&self) -> usize {
        self.detached
            .as_ref()
            .map_or(0, |detached| size_of_val(&*detached.value))
    }

    fn release(self: Box<Self>, scene: &mut Scene) {
        scene.deferred.panic.discard(self.detached);
    }
}

impl Scene {
    /// Keeps the value of a node's component, which is about to be written.
    #[inline]
    pub(crate) fn keep_component(&mut self, node: NodeId, kind: TypeId) {
        if self.is_recording() {
            self.record_component(node, kind);
        }
    }

    #[cold]
    fn record_component(&mut self, node: NodeId, kind: TypeId) {
        let aspect = Aspect::Component(kind);
        let mut all = self.tables.components.all(node.slot());
        if self.journal.lacks(node.0, aspect)
            && let Some(value) = all
                .find(|value| value.kind() == kind)
                .map(DynComponent::boxed_clone)
        {
            self.journal
                .record_once(node.0, aspect, Value { node, value });
        }
    }

    /// Records that a node is about to lose its component at `index`.
    pub(in crate::scene) fn record_detachment(&mut self, node: NodeId, index: usize) {
        if let Some(value) = self.clone_component(node, index) {
            let (kind, detached) = (value.kind(), Some(Detached { index, value }));
            self.journal.record(Presence {
                node,
                kind,
                detached,
            });
        }
    }

    pub(in crate::scene) fn record_attachment(&mut self, node: NodeId, kind: TypeId) {
        self.journal.record(Presence {
            node,
            kind,
            detached: None,
        });
    }

    /// Runs the detach hook of a component, and leaves a copy from before that in its place.
    pub(in crate::scene) fn detach_but_keep(&mut self, node: NodeId, index: usize, cause: Cause) {
        let mut copy = None;
        self.catching_panics(|scene| copy = scene.clone_component(node, index));
        self.run_hook(node, index, Hook::Detach, cause);
        if let Some(copy) = copy {
            let components = &mut self.tables.components;
            let detached = components
                .value_mut(components.list_of(node.slot()), index)
                .replace(copy);
            self.deferred.panic.discard(detached);
        }
    }

    fn clone_component(&self, node: NodeId, index: usize) -> Option<Box<dyn DynComponent>> {
        let component = self.tables.components.all(node.slot()).nth(index);
        component.map(DynComponent::boxed_clone)
    }
}
