//! Listeners, and the events that the hierarchy gives them.

use std::any::{Any, TypeId};
use std::collections::VecDeque;
use std::hash::Hash;
use std::mem;

use hashbrown::HashMap;

use crate::base::memory::{ShrinkingMap, heap_bytes, release_excess};
use crate::base::validate::{Validity, ensure};
use crate::storage::{DETACHED, Storage};
use crate::types::Slot;
use crate::{Context, NodeId};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ListenerId(u64);

type Callback = Box<dyn FnMut(&mut Context<'_>, &dyn Any) + Send + Sync>;

pub(crate) struct Listener {
    id: ListenerId,
    pub(crate) event: TypeId,
    once: bool,
    /// `None` while it runs.
    callback: Option<Callback>,
}

/// The listeners that have yet to hear an event.
pub(crate) struct Audience {
    node: Slot,
    event: TypeId,
    ids: std::ops::Range<u64>,
}

#[derive(Default)]
pub(crate) struct Events {
    /// Each node's, by rising id. Those for one event leave from the front.
    listeners: HashMap<Slot, VecDeque<Listener>>,
    next_id: u64,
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
        if self.listeners.contains_key(&node.slot()) {
            self.unfired.push(change);
        }
        if let Some(log) = &mut self.log {
            log.push(change);
        }
    }

    pub(crate) fn of(&self, node: Slot) -> impl ExactSizeIterator<Item = &Listener> {
        let listeners = self.listeners.get(&node);
        listeners.map(VecDeque::iter).unwrap_or_default()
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
        let id = ListenerId(self.next_id);
        self.next_id += 1;
        self.listeners.entry(node).or_default().push_back(Listener {
            id,
            event: TypeId::of::<E>(),
            once,
            callback: Some(callback),
        });
        id
    }

    /// Returns whether the node had that listener.
    pub(crate) fn remove(&mut self, node: Slot, id: ListenerId) -> bool {
        let removed = self.edit(node, |all| {
            all.remove(all.binary_search_by_key(&id, |l| l.id).ok()?)
        });
        removed.flatten().is_some()
    }

    pub(crate) fn remove_all_for(&mut self, node: Slot, event: TypeId) {
        self.edit(node, |all| all.retain(|listener| listener.event != event));
    }

    fn edit<T>(
        &mut self,
        node: Slot,
        edit: impl FnOnce(&mut VecDeque<Listener>) -> T,
    ) -> Option<T> {
        let listeners = self.listeners.get_mut(&node)?;
        let result = edit(listeners);
        if listeners.is_empty() {
            self.listeners.remove_and_shrink(&node);
        }
        Some(result)
    }

    pub(crate) fn take_listeners(&mut self, node: Slot) -> Option<VecDeque<Listener>> {
        self.listeners.remove_and_shrink(&node)
    }

    /// Moves a node's listeners here from another scene. They keep their ids.
    pub(crate) fn adopt(&mut self, node: Slot, other: &mut Self, old: Slot) {
        if let Some(listeners) = other.take_listeners(old) {
            self.next_id = self.next_id.max(other.next_id);
            self.listeners.insert(node, listeners);
        }
    }

    /// The listeners that an event is for: those there are now.
    pub(crate) fn audience(&self, node: Slot, event: TypeId) -> Audience {
        let ids = 0..self.next_id;
        Audience { node, event, ids }
    }

    /// Takes out the next listener of an audience that is still there, until [`Events::give_back`].
    pub(crate) fn lend(&mut self, audience: &mut Audience) -> Option<(ListenerId, Callback)> {
        let all = self.listeners.get_mut(&audience.node)?;
        let start = all.partition_point(|listener| listener.id.0 < audience.ids.start);
        let mut due = all
            .range_mut(start..)
            .take_while(|l| l.id.0 < audience.ids.end);
        let listener = due.find(|listener| listener.event == audience.event)?;
        let (id, callback) = (listener.id, listener.callback.take()?);
        if listener.once {
            self.remove(audience.node, id);
        }
        audience.ids.start = id.0 + 1;
        Some((id, callback))
    }

    /// Drops it instead, if it has been removed meanwhile.
    pub(crate) fn give_back(&mut self, node: Slot, id: ListenerId, callback: Callback) {
        self.edit(node, |all| {
            if let Ok(index) = all.binary_search_by_key(&id, |listener| listener.id) {
                all[index].callback = Some(callback);
            }
        });
    }

    /// Lends out the changes that listeners have yet to hear of, until [`Events::keep_room`].
    pub(crate) fn take_unfired(&mut self) -> Vec<HierarchyChange> {
        mem::take(&mut self.unfired)
    }

    pub(crate) fn keep_room(&mut self, mut fired: Vec<HierarchyChange>) {
        fired.clear();
        release_excess(&mut fired, self.listeners.len());
        self.unfired = fired;
    }

    /// What closures own themselves is left out.
    pub(crate) fn heap_bytes(&self) -> usize {
        let all = self.listeners.values().flatten();
        let closures = all.filter_map(|listener| listener.callback.as_deref());
        self.listeners.allocation_size()
            + self
                .listeners
                .values()
                .map(VecDeque::capacity)
                .sum::<usize>()
                * size_of::<Listener>()
            + closures.map(size_of_val).sum::<usize>()
            + heap_bytes(&self.unfired)
            + self.log.as_ref().map_or(0, heap_bytes)
    }

    pub(crate) fn validate(&self, is_alive: impl Fn(Slot) -> bool) -> Validity {
        for (&node, listeners) in &self.listeners {
            ensure!(is_alive(node) && listeners.iter().is_sorted_by(|a, b| a.id < b.id));
            ensure!(
                listeners
                    .back()
                    .is_some_and(|last| last.id.0 < self.next_id)
            );
        }
        Ok(())
    }
}
