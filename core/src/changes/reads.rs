//! What callers read back from [`Changes`], apart from the feed, which has a [reader](super::Reader).

use std::mem;

use super::propagation::Propagations;
use super::{Changes, HierarchyChange, Watchers};
use crate::base::memory::release_excess;
use crate::storage::{Location, Storage};
use crate::tables::Listeners;
use crate::types::Slot;
use crate::{Diagnostic, NodeId};

impl Changes {
    #[inline]
    pub(crate) fn scene_version(&self) -> u64 {
        self.versions.scene()
    }

    pub(crate) fn local_version(&self, node: Slot) -> u64 {
        self.watching.start(Watchers::LOCAL_VERSIONS);
        self.versions.local(node)
    }

    pub(crate) fn world_version(&self, storage: &Storage, at: Location) -> u64 {
        self.watching.start(Watchers::WORLD_VERSIONS);
        self.versions.world(storage, at)
    }

    /// How many children a row has. It remembers a count of over `many`.
    pub(crate) fn child_count(&self, storage: &Storage, parent: Location, many: usize) -> usize {
        let slot = storage.slot(parent);
        if self.watching.any(Watchers::CHILD_COUNTS)
            && let Some(count) = self.child_counts.get(slot)
        {
            return count;
        }
        let count = storage.count_children(parent);
        if count > many {
            self.child_counts.remember(slot, count);
            self.watching.start(Watchers::CHILD_COUNTS);
        }
        count
    }

    pub(crate) fn propagations(&self) -> &Propagations {
        &self.propagations
    }

    pub(crate) fn drain_removals(&mut self, storage: &Storage, removed: &mut Vec<NodeId>) {
        self.removals.drain(storage, removed);
    }

    pub(crate) fn drain_hierarchy_log(
        &mut self,
        storage: &Storage,
        changes: &mut Vec<HierarchyChange>,
    ) {
        changes.append(&mut self.hierarchy_log);
        release_excess(&mut self.hierarchy_log, changes.len() + storage.len() / 64);
    }

    pub(crate) fn drain_diagnostics(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        self.diagnostics.drain(diagnostics);
    }

    #[inline]
    pub(crate) fn has_unfired_events(&self) -> bool {
        !self.unfired_events.is_empty()
    }

    /// Takes out the changes that listeners have yet to hear of. Give the list back through
    /// [`Changes::recycle_events`], so that a steady frame allocates nothing.
    pub(crate) fn take_unfired_events(&mut self) -> Vec<HierarchyChange> {
        mem::take(&mut self.unfired_events)
    }

    /// Takes back the list from [`Changes::take_unfired_events`], to reuse its memory.
    pub(crate) fn recycle_events(
        &mut self,
        mut fired: Vec<HierarchyChange>,
        listeners: &Listeners,
    ) {
        fired.clear();
        release_excess(&mut fired, listeners.node_count());
        self.unfired_events = fired;
    }
}
