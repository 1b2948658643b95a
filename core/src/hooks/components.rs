//! Where components are kept. Nothing here runs a hook.

use std::any::{Any, TypeId};

use hashbrown::HashMap;

use super::{Component, Erased};
use crate::NodeId;
use crate::check::{Checked, ensure};
use crate::data::Holders;
use crate::handle::Slot;
use crate::memory::{Table, heap_bytes};
use crate::storage::Storage;

struct Entry {
    kind: TypeId,
    ticks: bool,
    /// `None` while its hook runs.
    value: Option<Box<dyn Erased>>,
}

#[derive(Default)]
pub(crate) struct Components {
    /// Each node's, in the order of attachment.
    by_node: HashMap<Slot, Vec<Entry>>,
    by_kind: HashMap<TypeId, Holders>,
    /// The nodes that have a behaviour.
    ticking: Holders,
    /// Those in the order of the last tick, which mostly still holds. Empty if they have changed.
    tick_order: Vec<NodeId>,
}

impl Components {
    pub(crate) fn is_empty(&self) -> bool {
        self.by_node.is_empty()
    }

    fn entries(&self, node: Slot) -> &[Entry] {
        self.by_node.get(&node).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn count(&self, node: Slot) -> usize {
        self.entries(node).len()
    }

    pub(crate) fn has(&self, node: Slot, kind: TypeId) -> bool {
        self.position(node, kind).is_some()
    }

    pub(crate) fn position(&self, node: Slot, kind: TypeId) -> Option<usize> {
        self.entries(node).iter().position(|e| e.kind == kind)
    }

    pub(crate) fn ticks(&self, node: Slot, index: usize) -> bool {
        self.entries(node)[index].ticks
    }

    pub(crate) fn holders(&self, kind: TypeId) -> &Holders {
        self.by_kind.get(&kind).unwrap_or(&Holders::None)
    }

    pub(crate) fn all(&self, node: Slot) -> impl Iterator<Item = &dyn Erased> + Clone {
        let entries = self.entries(node).iter();
        entries.filter_map(|entry| entry.value.as_deref())
    }

    pub(crate) fn all_mut(&mut self, node: Slot) -> impl Iterator<Item = &mut dyn Erased> {
        let entries = self.by_node.get_mut(&node).into_iter().flatten();
        entries.filter_map(|entry| entry.value.as_deref_mut())
    }

    pub(crate) fn get<C: Component>(&self, node: Slot) -> Option<&C> {
        self.all(node).find_map(|c| (c as &dyn Any).downcast_ref())
    }

    pub(crate) fn get_mut<C: Component>(&mut self, node: Slot) -> Option<&mut C> {
        let mut all = self.all_mut(node);
        all.find_map(|c| (c as &mut dyn Any).downcast_mut())
    }

    /// Where a component is kept, to lend it to its own hook and put it back.
    pub(crate) fn place(&mut self, node: Slot, index: usize) -> &mut Option<Box<dyn Erased>> {
        let entries = self.by_node.get_mut(&node).expect("it has components");
        &mut entries[index].value
    }

    /// Adds a component of a type that the node lacks, and returns its position.
    pub(crate) fn push(&mut self, node: Slot, value: Box<dyn Erased>) -> usize {
        let (kind, ticks) = ((&*value as &dyn Any).type_id(), value.ticks());
        let entries = self.by_node.entry(node).or_default();
        if ticks && !entries.iter().any(|entry| entry.ticks) {
            self.ticking.insert(node);
            self.tick_order.clear();
        }
        self.by_kind.entry(kind).or_default().insert(node);
        let value = Some(value);
        entries.reserve_exact(1);
        entries.push(Entry { kind, ticks, value });
        entries.len() - 1
    }

    pub(crate) fn remove(&mut self, node: Slot, index: usize) -> Box<dyn Erased> {
        let entries = self.by_node.get_mut(&node).expect("it has components");
        let Entry { kind, ticks, value } = entries.remove(index);
        if ticks && !entries.iter().any(|entry| entry.ticks) {
            self.ticking.remove(node);
            self.tick_order.clear();
        }
        if entries.is_empty() {
            self.by_node.take_out(&node);
        }
        self.by_kind.entry(kind).or_default().remove(node);
        value.expect("no hook is running")
    }

    /// Removes a node's components, and returns them in order.
    pub(crate) fn take_all(&mut self, node: Slot) -> Vec<Box<dyn Erased>> {
        let count = if self.is_empty() { 0 } else { self.count(node) };
        (0..count).map(|_| self.remove(node, 0)).collect()
    }

    /// Copies of the components that follow clones, each with its node's index in `nodes`.
    pub(crate) fn copies_for(&self, nodes: &[NodeId]) -> Vec<(usize, Box<dyn Erased>)> {
        let mut copies = Vec::new();
        if !self.is_empty() {
            for (index, node) in nodes.iter().enumerate() {
                let following = self.all(node.slot()).filter(|c| c.follows_clones());
                copies.extend(following.map(|c| (index, c.boxed_clone())));
            }
        }
        copies
    }

    /// The nodes that have any, in depth-first order.
    pub(crate) fn nodes(&self, storage: &Storage) -> Vec<NodeId> {
        let handles = self.by_node.keys().filter_map(|&node| storage.handle(node));
        let mut nodes: Vec<NodeId> = handles.collect();
        storage.sort(&mut nodes);
        nodes
    }

    /// The nodes that have a behaviour, in depth-first order, until [`Components::keep_order`].
    pub(crate) fn take_order(&mut self, storage: &Storage) -> Vec<NodeId> {
        let mut order = std::mem::take(&mut self.tick_order);
        if order.is_empty() {
            order.extend(self.ticking.iter().filter_map(|node| storage.handle(node)));
        }
        storage.sort(&mut order);
        order
    }

    pub(crate) fn keep_order(&mut self, order: Vec<NodeId>) {
        self.tick_order = order;
    }

    /// What components own themselves is left out.
    pub(crate) fn heap_bytes(&self) -> usize {
        let values = self.by_node.keys().flat_map(|&node| self.all(node));
        let indexes = self.by_kind.values().chain([&self.ticking]);
        self.by_node.allocation_size()
            + self.by_node.values().map(heap_bytes).sum::<usize>()
            + values.map(size_of_val).sum::<usize>()
            + self.by_kind.allocation_size()
            + indexes.map(Holders::heap_bytes).sum::<usize>()
            + heap_bytes(&self.tick_order)
    }

    pub(crate) fn validate(&self, is_alive: impl Fn(Slot) -> bool) -> Checked {
        ensure!(self.by_node.keys().all(|&node| is_alive(node)));
        let count: usize = self.by_node.values().map(Vec::len).sum();
        ensure!(count == self.by_kind.values().map(Holders::len).sum::<usize>());
        for (&kind, holders) in &self.by_kind {
            ensure!(holders.iter().all(|node| self.has(node, kind)));
        }
        let ticks = |node: Slot| self.entries(node).iter().any(|entry| entry.ticks);
        ensure!(self.ticking.len() == self.by_node.keys().filter(|&&n| ticks(n)).count());
        ensure!(self.ticking.iter().all(ticks));
        ensure!([0, self.ticking.len()].contains(&self.tick_order.len()));
        Ok(())
    }
}

/// A copy has no component that is lent out.
impl Clone for Components {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        // The table's order differs from run to run, and a caller's `clone` could tell.
        let mut nodes: Vec<Slot> = self.by_node.keys().copied().collect();
        nodes.sort_unstable_by_key(|node| node.0);
        for node in nodes {
            for value in self.all(node) {
                copy.push(node, value.boxed_clone());
            }
        }
        copy
    }
}
