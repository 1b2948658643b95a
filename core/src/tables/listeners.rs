//! The table of listeners for events on nodes. It never runs one: `scene/components.rs` does.

use std::any::{Any, TypeId};
use std::collections::VecDeque;

use super::SideTable;
use crate::base::panics::CaughtPanic;
use crate::base::sharded_map::ShardedMap;
use crate::base::validate::{Validity, ensure};
use crate::storage::Storage;
use crate::types::Slot;
use crate::{Context, NodeMap};

/// Names a registration, to [end](crate::NodeMut::off) it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ListenerId(u64);

/// A caller's listener, wrapped to take its event as `dyn Any`.
type Callback = Box<dyn FnMut(&mut Context<'_>, &dyn Any) + Send + Sync>;

/// One registration of a callback on a node.
pub(crate) struct Listener {
    id: ListenerId,
    /// The type of the events that it listens for.
    pub(crate) event: TypeId,
    /// Whether it is removed when it first runs.
    once: bool,
    /// `None` while the callback is taken out to run.
    callback: Option<Callback>,
}

/// A cursor over the listeners that have yet to hear one event. It goes by id and not by position,
/// because a running listener may add and remove others.
pub(crate) struct PendingListeners {
    node: Slot,
    event: TypeId,
    /// The ids that are still to be visited. Listeners added since the event began lie beyond.
    ids: std::ops::Range<u64>,
}

/// The listeners of all nodes.
#[derive(Default)]
pub(crate) struct Listeners {
    /// Each node's listeners, by rising id. It is a deque because `once` listeners are removed as
    /// they run, oldest first, and so mostly from the front.
    by_node: ShardedMap<Slot, VecDeque<Listener>>,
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
        self.by_node
            .get_or_insert_with(node, Default::default)
            .push_back(Listener {
                id,
                event: TypeId::of::<E>(),
                once,
                callback: Some(callback),
            });
        id
    }

    /// Removes one listener, and returns whether the node had it.
    pub(crate) fn remove_one(&mut self, node: Slot, id: ListenerId) -> bool {
        let removed = self.edit(node, |all| {
            all.remove(all.binary_search_by_key(&id, |l| l.id).ok()?)
        });
        removed.flatten().is_some()
    }

    /// Removes a node's listeners for one type of event, or with `None` for all.
    pub(crate) fn remove_all(
        &mut self,
        node: Slot,
        event: Option<TypeId>,
        panic: &mut CaughtPanic,
    ) {
        self.edit(node, |all| {
            all.retain_mut(|listener| {
                let stays = event.is_some_and(|event| event != listener.event);
                if !stays {
                    panic.discard(listener.callback.take());
                }
                stays
            });
        });
    }

    /// Edits a node's list of listeners, if it has one, and frees the list if that leaves it empty.
    fn edit<T>(
        &mut self,
        node: Slot,
        edit: impl FnOnce(&mut VecDeque<Listener>) -> T,
    ) -> Option<T> {
        let listeners = self.by_node.get_mut(&node)?;
        let result = edit(listeners);
        if listeners.is_empty() {
            self.by_node.remove(&node);
        }
        Some(result)
    }

    /// Starts to dispatch an event, to the listeners that the node has at this moment.
    pub(crate) fn pending(&self, node: Slot, event: TypeId) -> PendingListeners {
        let ids = 0..self.next_id;
        PendingListeners { node, event, ids }
    }

    /// Takes out the callback of the next pending listener that is still registered. Run it, and
    /// then return it through [`Listeners::put_back_callback`].
    pub(crate) fn take_next_callback(
        &mut self,
        pending: &mut PendingListeners,
    ) -> Option<(ListenerId, Callback)> {
        let all = self.by_node.get_mut(&pending.node)?;
        let start = all.partition_point(|listener| listener.id.0 < pending.ids.start);
        let mut due = all
            .range_mut(start..)
            .take_while(|l| l.id.0 < pending.ids.end);
        let listener = due.find(|listener| listener.event == pending.event)?;
        let (id, callback) = (listener.id, listener.callback.take()?);
        if listener.once {
            self.remove_one(pending.node, id);
        }
        pending.ids.start = id.0 + 1;
        Some((id, callback))
    }

    /// Returns a callback to its listener, or drops it if the listener has been removed meanwhile.
    pub(crate) fn put_back_callback(
        &mut self,
        node: Slot,
        id: ListenerId,
        callback: Callback,
        panic: &mut CaughtPanic,
    ) {
        let listener = self.by_node.get_mut(&node).and_then(|all| {
            let index = all.binary_search_by_key(&id, |listener| listener.id).ok()?;
            all.get_mut(index)
        });
        match listener {
            Some(listener) => listener.callback = Some(callback),
            None => panic.discard(callback),
        }
    }
}

/// A node's listeners on their way to another scene, where they keep their ids.
pub(crate) struct MovedListeners {
    listeners: VecDeque<Listener>,
    /// The next id of the scene that they come from. The new scene must not issue a lower id, or it
    /// could repeat one of theirs.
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
        let (listeners, next_id) = (self.by_node.remove(&node)?, self.next_id);
        Some(MovedListeners { listeners, next_id })
    }

    fn put(&mut self, node: Slot, moved: Self::Entry, _: &NodeMap, _: &mut Storage) {
        self.next_id = self.next_id.max(moved.next_id);
        self.by_node.insert(node, moved.listeners);
    }

    fn remove(&mut self, node: Slot, _: &mut Storage, panic: &mut CaughtPanic) {
        self.remove_all(node, None, panic);
    }

    fn discard(moved: Self::Entry, panic: &mut CaughtPanic) {
        moved
            .listeners
            .into_iter()
            .for_each(|listener| panic.discard(listener));
    }

    fn entry_bytes(moved: &Self::Entry) -> usize {
        moved.listeners.capacity() * size_of::<Listener>()
    }

    fn snapshot(&self) -> Self {
        Self::default()
    }

    /// The nodes that stay alive keep their listeners.
    fn restore(&mut self, _: Self, _: &mut CaughtPanic) {}

    /// Heap memory that the closures themselves own is not counted.
    fn heap_bytes(&self) -> usize {
        let all = self.by_node.values().flatten();
        let closures = all.filter_map(|listener| listener.callback.as_deref());
        self.by_node.allocation_size()
            + self.by_node.values().map(VecDeque::capacity).sum::<usize>() * size_of::<Listener>()
            + closures.map(size_of_val).sum::<usize>()
    }

    fn validate(&self, storage: &Storage) -> Validity {
        for (&node, listeners) in self.by_node.iter() {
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
