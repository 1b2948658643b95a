//! Listeners, and the events that the hierarchy gives them.

use std::any::{Any, TypeId};
use std::mem;

use hashbrown::HashMap;

use crate::check::{Checked, ensure};
use crate::handle::Slot;
use crate::memory::{Table, heap_bytes, release_excess};
use crate::storage::{DETACHED, Storage};
use crate::{Context, NodeId, Scene};

/// The event of a node that has been given a parent, or a place among the roots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Added {
    /// The node.
    pub node: NodeId,
    /// Its new parent, or `None` if it is now a root of the scene.
    pub parent: Option<NodeId>,
}

/// The event of a node that has been taken from its parent, or from the roots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removed {
    /// The node.
    pub node: NodeId,
    /// Its old parent, which may be dead, or `None` if it was a root of the scene.
    pub parent: Option<NodeId>,
}

/// An entry of [the log of the hierarchy](Scene::drain_hierarchy_changes).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HierarchyChange {
    /// A node was spawned, or came from another parent or from being detached.
    Added(Added),
    /// A node was despawned, detached, or taken to another parent.
    Removed(Removed),
}

impl HierarchyChange {
    /// The change of a node that came to the parent in this slot. Being detached is none.
    pub(crate) fn added(storage: &Storage, node: NodeId, parent: Slot) -> Option<Self> {
        let parent = (parent != DETACHED).then(|| storage.handle(parent))?;
        Some(Self::Added(Added { node, parent }))
    }

    /// The same for a node that left it.
    pub(crate) fn removed(storage: &Storage, node: NodeId, parent: Slot) -> Option<Self> {
        let parent = (parent != DETACHED).then(|| storage.handle(parent))?;
        Some(Self::Removed(Removed { node, parent }))
    }
}

/// Names a registration, to [end](crate::NodeMut::off) it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ListenerId(u64);

type Callback = Box<dyn FnMut(&mut Context<'_>, &dyn Any) + Send + Sync>;

pub(crate) struct Listener {
    pub(crate) id: ListenerId,
    pub(crate) event: TypeId,
    once: bool,
    /// `None` while it runs.
    callback: Option<Callback>,
}

#[derive(Default)]
pub(crate) struct Events {
    /// Each node's, by rising id.
    listeners: HashMap<Slot, Vec<Listener>>,
    next_id: ListenerId,
    /// The changes of the call in progress that may have a listener.
    unfired: Vec<HierarchyChange>,
    /// `None` unless changes are tracked.
    pub(crate) log: Option<Vec<HierarchyChange>>,
}

impl Events {
    /// Whether anyone would hear of a change.
    #[inline]
    pub(crate) fn is_heard(&self) -> bool {
        self.log.is_some() || !self.listeners.is_empty()
    }

    pub(crate) fn note(&mut self, change: Option<HierarchyChange>) {
        let Some(change) = change else { return };
        let (HierarchyChange::Added(Added { node, .. })
        | HierarchyChange::Removed(Removed { node, .. })) = change;
        if !self.of(node.slot()).is_empty() {
            self.unfired.push(change);
        }
        if let Some(log) = &mut self.log {
            log.push(change);
        }
    }

    pub(crate) fn of(&self, node: Slot) -> &[Listener] {
        self.listeners.get(&node).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn listen<E: Any>(
        &mut self,
        node: Slot,
        once: bool,
        mut listener: impl FnMut(&mut Context<'_>, &E) + Send + Sync + 'static,
    ) -> ListenerId {
        let callback: Callback = Box::new(move |context, event| {
            listener(context, event.downcast_ref().expect("it is of this type"));
        });
        let id = self.next_id;
        self.next_id.0 += 1;
        self.listeners.entry(node).or_default().push(Listener {
            id,
            event: TypeId::of::<E>(),
            once,
            callback: Some(callback),
        });
        id
    }

    /// Removes those of a node's listeners that `unwanted` picks, and returns how many.
    pub(crate) fn remove(&mut self, node: Slot, unwanted: impl Fn(&Listener) -> bool) -> usize {
        let Some(listeners) = self.listeners.get_mut(&node) else {
            return 0;
        };
        let removed = listeners.extract_if(.., |l| unwanted(l)).count();
        if listeners.is_empty() {
            self.listeners.take_out(&node);
        }
        removed
    }

    pub(crate) fn take_listeners(&mut self, node: Slot) -> Option<Vec<Listener>> {
        self.listeners.take_out(&node)
    }

    /// Moves a node's listeners here from another scene. They keep their ids.
    pub(crate) fn adopt(&mut self, node: Slot, other: &mut Self, old: Slot) {
        if let Some(listeners) = other.take_listeners(old) {
            self.next_id = self.next_id.max(other.next_id);
            self.listeners.insert(node, listeners);
        }
    }

    /// A node's listeners from this id on.
    fn from(&mut self, node: Slot, id: ListenerId) -> &mut [Listener] {
        let all = self.listeners.get_mut(&node).map_or(&mut [][..], |all| all);
        let earlier = all.partition_point(|listener| listener.id < id);
        &mut all[earlier..]
    }

    /// What closures own themselves is left out.
    pub(crate) fn heap_bytes(&self) -> usize {
        let all = self.listeners.values().flatten();
        let closures = all.filter_map(|listener| listener.callback.as_deref());
        self.listeners.allocation_size()
            + self.listeners.values().map(heap_bytes).sum::<usize>()
            + closures.map(size_of_val).sum::<usize>()
            + heap_bytes(&self.unfired)
            + self.log.as_ref().map_or(0, heap_bytes)
    }

    pub(crate) fn validate(&self, is_alive: impl Fn(Slot) -> bool) -> Checked {
        for (&node, listeners) in &self.listeners {
            ensure!(is_alive(node) && listeners.is_sorted_by(|a, b| a.id < b.id));
            ensure!(listeners.last().is_some_and(|last| last.id < self.next_id));
        }
        Ok(())
    }
}

impl Scene {
    /// Calls a live node's listeners for the type of `event`, less those that they add or remove.
    pub(crate) fn dispatch(&mut self, node: NodeId, event: &dyn Any) {
        let (slot, kind) = (node.slot(), event.type_id());
        let (mut next, end) = (ListenerId(0), self.side.events.next_id);
        let is_due = |listener: &&mut Listener| listener.event == kind && listener.id < end;
        while let Some(listener) = self.side.events.from(slot, next).iter_mut().find(is_due) {
            let (id, once) = (listener.id, listener.once);
            let mut callback = listener.callback.take().expect("no listener is running");
            if once {
                self.side.events.remove(slot, |listener| listener.id == id);
            }
            self.call(node, |context| callback(context, event));
            let still_there = self.side.events.from(slot, id).first_mut();
            if let Some(listener) = still_there.filter(|listener| listener.id == id) {
                listener.callback = Some(callback);
            }
            next = ListenerId(id.0 + 1);
        }
    }

    pub(super) fn fire_hierarchy_events(&mut self) {
        let mut changes = mem::take(&mut self.side.events.unfired);
        for change in &changes {
            let (node, event): (NodeId, &dyn Any) = match change {
                HierarchyChange::Added(event) => (event.node, event),
                HierarchyChange::Removed(event) => (event.node, event),
            };
            if self.contains(node) {
                self.dispatch(node, event);
            }
        }
        changes.clear();
        release_excess(&mut changes, self.side.events.listeners.len());
        self.side.events.unfired = changes;
    }
}
