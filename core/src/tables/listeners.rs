//! Callers' listeners for events on nodes. Nothing here runs one.

use std::any::{Any, TypeId};
use std::collections::VecDeque;
use std::hash::Hash;

use hashbrown::HashMap;

use super::SideTable;
use crate::base::memory::ShrinkingMap;
use crate::base::validate::{Validity, ensure};
use crate::storage::Storage;
use crate::types::Slot;
use crate::{Context, NodeMap};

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
pub(crate) struct Listeners {
    /// Each node's, by rising id. Those for one event leave from the front.
    by_node: HashMap<Slot, VecDeque<Listener>>,
    next_id: u64,
}

impl Listeners {
    /// Whether a node has any listener.
    #[inline]
    pub(crate) fn has_any(&self, node: Slot) -> bool {
        self.by_node.contains_key(&node)
    }

    /// How many nodes have a listener.
    pub(crate) fn node_count(&self) -> usize {
        self.by_node.len()
    }

    pub(crate) fn of(&self, node: Slot) -> impl ExactSizeIterator<Item = &Listener> {
        let listeners = self.by_node.get(&node);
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
        self.by_node.entry(node).or_default().push_back(Listener {
            id,
            event: TypeId::of::<E>(),
            once,
            callback: Some(callback),
        });
        id
    }

    /// Returns whether the node had that listener.
    pub(crate) fn remove_one(&mut self, node: Slot, id: ListenerId) -> bool {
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
        let listeners = self.by_node.get_mut(&node)?;
        let result = edit(listeners);
        if listeners.is_empty() {
            self.by_node.remove_and_shrink(&node);
        }
        Some(result)
    }

    pub(crate) fn remove_all(&mut self, node: Slot) {
        self.by_node.remove_and_shrink(&node);
    }

    /// The listeners that an event is for: those there are now.
    pub(crate) fn audience(&self, node: Slot, event: TypeId) -> Audience {
        let ids = 0..self.next_id;
        Audience { node, event, ids }
    }

    /// Takes out the next listener of an audience that is still there, until [`Listeners::give_back`].
    pub(crate) fn lend(&mut self, audience: &mut Audience) -> Option<(ListenerId, Callback)> {
        let all = self.by_node.get_mut(&audience.node)?;
        let start = all.partition_point(|listener| listener.id.0 < audience.ids.start);
        let mut due = all
            .range_mut(start..)
            .take_while(|l| l.id.0 < audience.ids.end);
        let listener = due.find(|listener| listener.event == audience.event)?;
        let (id, callback) = (listener.id, listener.callback.take()?);
        if listener.once {
            self.remove_one(audience.node, id);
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
}

/// A node's listeners on their way to another scene, where they keep their ids.
pub(crate) struct MovedListeners {
    listeners: VecDeque<Listener>,
    /// The next id of the scene that they come from. The new scene must not issue a lower one.
    next_id: u64,
}

/// A closure cannot be copied, so listeners are no part of a clone or of a snapshot.
impl SideTable for Listeners {
    type Entry = MovedListeners;

    #[inline]
    fn is_empty(&self) -> bool {
        self.by_node.is_empty()
    }

    fn copy(&self, _: Slot) -> Option<Self::Entry> {
        None
    }

    fn take(&mut self, node: Slot, _: &mut Storage) -> Option<Self::Entry> {
        let (listeners, next_id) = (self.by_node.remove_and_shrink(&node)?, self.next_id);
        Some(MovedListeners { listeners, next_id })
    }

    fn put(&mut self, node: Slot, moved: Self::Entry, _: &NodeMap, _: &mut Storage) {
        self.next_id = self.next_id.max(moved.next_id);
        self.by_node.insert(node, moved.listeners);
    }

    fn snapshot(&self) -> Self {
        Self::default()
    }

    /// The nodes that stay alive keep their listeners.
    fn restore(&mut self, _: Self) {}

    /// What closures own themselves is left out.
    fn heap_bytes(&self) -> usize {
        let all = self.by_node.values().flatten();
        let closures = all.filter_map(|listener| listener.callback.as_deref());
        self.by_node.allocation_size()
            + self.by_node.values().map(VecDeque::capacity).sum::<usize>() * size_of::<Listener>()
            + closures.map(size_of_val).sum::<usize>()
    }

    fn validate(&self, storage: &Storage) -> Validity {
        for (&node, listeners) in &self.by_node {
            ensure!(storage.is_alive(node) && listeners.iter().is_sorted_by(|a, b| a.id < b.id));
            ensure!(
                listeners
                    .back()
                    .is_some_and(|last| last.id.0 < self.next_id)
            );
        }
        Ok(())
    }
}
