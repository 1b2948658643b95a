//! The tables beside the storage, for what few nodes have.

use std::ops::{Deref, DerefMut};

use super::hooks::DeferredEdits;
use crate::NodeId;
use crate::base::validate::Validity;
use crate::changes::{Diagnostics, Propagations};
use crate::storage::Storage;
use crate::tables::{Components, Events, LayerNames, NodeData, Skins};
use crate::types::Slot;

#[derive(Default)]
pub(crate) struct SideTables {
    pub(crate) data: NodeData,
    pub(crate) components: Components,
    pub(crate) events: Events,
    pub(crate) propagations: Propagations,
    pub(crate) deferred: DeferredEdits,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) skins: Skins,
    pub(crate) layer_names: LayerNames,
}

impl SideTables {
    /// Drops all that a dying node has. Its detach hooks have run.
    pub(crate) fn forget(&mut self, storage: &mut Storage, node: NodeId) {
        self.skins.forget(storage, node.slot());
        self.forget_all_but_skins(node);
    }

    pub(crate) fn forget_all_but_skins(&mut self, node: NodeId) {
        self.data.forget(node.slot());
        self.components.take_all(node.slot());
        self.events.take_listeners(node.slot());
        self.propagations.forget(node);
        self.diagnostics.forget(node.slot());
    }

    /// Gives a grafted node what it had in another scene.
    pub(crate) fn adopt(&mut self, new: NodeId, other: &mut Self, old: NodeId) {
        self.data.put(new.slot(), other.data.take(old.slot()));
        self.events.adopt(new.slot(), &mut other.events, old.slot());
        for component in other.components.take_all(old.slot()) {
            self.components.push(new.slot(), component);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.data.heap_bytes()
            + self.components.heap_bytes()
            + self.events.heap_bytes()
            + self.propagations.heap_bytes()
            + self.deferred.heap_bytes()
            + self.diagnostics.heap_bytes()
            + self.skins.heap_bytes()
            + self.layer_names.heap_bytes()
    }

    pub(crate) fn validate(&self, storage: &Storage) -> Validity {
        let is_alive = |node: Slot| storage.is_alive(node);
        self.data.validate(is_alive)?;
        self.components.validate(is_alive)?;
        self.skins.validate(storage)?;
        self.events.validate(is_alive)
    }
}

/// The side tables, and whether they have ever been written. Edits in a scene that has never used
/// them test that one bit, however many tables there are.
#[derive(Default)]
pub(crate) struct Side {
    tables: SideTables,
    is_used: bool,
}

impl Side {
    #[inline]
    pub(crate) fn is_used(&self) -> bool {
        self.is_used
    }

    /// Makes edits take the slow path from now on.
    #[inline]
    pub(crate) fn take_into_use(&mut self) {
        self.is_used = true;
    }
}

impl Deref for Side {
    type Target = SideTables;

    #[inline]
    fn deref(&self) -> &SideTables {
        &self.tables
    }
}

impl DerefMut for Side {
    #[inline]
    fn deref_mut(&mut self) -> &mut SideTables {
        self.take_into_use();
        &mut self.tables
    }
}
