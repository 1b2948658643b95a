//! Derives callers' values down the hierarchy, as the update does matrices.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::mem;

use hashbrown::HashMap;

use crate::base::memory::{ShrinkingMap, heap_bytes, release_excess};
use crate::base::panics::CaughtPanic;
use crate::storage::Storage;
use crate::tables::Components;
use crate::types::Slot;
use crate::{Component, NodeId};

/// The results of a propagation. Reading them takes only their type `W`, and not the types of the
/// component and the closure that made them.
pub(crate) struct Derived<W> {
    pub(crate) values: HashMap<Slot, W>,
    /// The nodes whose value the last run made, changed or dropped.
    pub(crate) changed: Vec<NodeId>,
}

/// A propagation's typed half: `compose` derives a node's `W` from its parent's `W` and its own
/// component `L`.
struct Rule<L, W, F> {
    derived: Derived<W>,
    compose: F,
    local: PhantomData<fn(&L)>,
}

/// The object-safe form of a [`Rule`].
trait DynRule: Send + Sync {
    /// The rule's [`Derived`].
    fn derived(&self) -> &dyn Any;
    /// Begins a run, by clearing the list of changed nodes.
    fn start(&mut self);
    /// Derives a node's value afresh, and returns whether it changed.
    fn derive(&mut self, node: NodeId, parent: Slot, components: &Components) -> bool;
    /// Ends a run, by sorting the list of changed nodes into depth-first order.
    fn end(&mut self, storage: &Storage);
    fn has_value(&self, node: Slot) -> bool;
    /// Drops the value of a dying node.
    fn forget(&mut self, node: Slot, panic: &mut CaughtPanic);
    fn heap_bytes(&self) -> usize;
}

impl<L, W, F> DynRule for Rule<L, W, F>
where
    L: Component,
    W: PartialEq + Send + Sync + 'static,
    F: Fn(Option<&W>, &L) -> W + Send + Sync,
{
    fn derived(&self) -> &dyn Any {
        &self.derived
    }

    fn start(&mut self) {
        self.derived.changed.clear();
    }

    fn derive(&mut self, node: NodeId, parent: Slot, components: &Components) -> bool {
        let Derived { values, changed } = &mut self.derived;
        let local = components.get(node.slot());
        let new = local.map(|local| (self.compose)(values.get(&parent), local));
        if values.get(&node.slot()) == new.as_ref() {
            return false;
        }
        changed.push(node);
        match new {
            Some(new) => values.insert(node.slot(), new),
            None => values.remove_and_shrink(&node.slot()),
        };
        true
    }

    fn end(&mut self, storage: &Storage) {
        let Derived { values, changed } = &mut self.derived;
        // A run that panicked leaves its nodes in the list, and they may have died since.
        changed.retain(|&node| storage.locate(node).is_ok());
        storage.sort(changed);
        changed.dedup();
        release_excess(changed, changed.len().max(values.len()));
    }

    fn has_value(&self, node: Slot) -> bool {
        self.derived.values.contains_key(&node)
    }

    fn forget(&mut self, node: Slot, panic: &mut CaughtPanic) {
        panic.discard(self.derived.values.remove_and_shrink(&node));
    }

    fn heap_bytes(&self) -> usize {
        let Derived { values, changed } = &self.derived;
        size_of::<Self>() + values.allocation_size() + heap_bytes(changed)
    }
}

/// A rule, and the nodes that its next run has to visit.
struct Propagation {
    /// The type of the component that the rule reads.
    local: TypeId,
    rule: Box<dyn DynRule>,
    /// The nodes whose component or parent may have changed since the last run.
    touched: HashMap<NodeId, ()>,
    /// Whether every node counts as touched, as before the first run and after a restore.
    is_all_touched: bool,
    /// Whether `compose` panicked in the last run.
    is_unfinished: bool,
    /// Scratch space for sorting `touched` into depth-first order.
    order: Vec<NodeId>,
}

impl Propagation {
    fn run(&mut self, storage: &Storage, components: &Components) {
        let was_cut_short = mem::replace(&mut self.is_unfinished, true);
        if !was_cut_short {
            self.rule.start();
        }
        if mem::take(&mut self.is_all_touched) | was_cut_short {
            let is_relevant =
                |&node: &Slot| components.has(node, self.local) || self.rule.has_value(node);
            let nodes = storage.slots().filter(is_relevant);
            let handles = nodes.filter_map(|node| storage.handle(node));
            self.touched.extend(handles.map(|node| (node, ())));
        }
        self.order.clear();
        self.order.extend(self.touched.keys());
        storage.sort(&mut self.order);
        for top in &self.order {
            if !self.touched.contains_key(top) {
                continue;
            }
            // Walk the subtree, and skip the descendants of each node whose value is unchanged.
            let span = storage.subtree(storage.location(top.slot()));
            let mut next = Some(span.first);
            while let Some(at) = next {
                let node = storage.id(at);
                self.touched.remove(&node);
                let has_changed = self.rule.derive(node, storage.parent(at), components);
                let child = storage.first_child(at).filter(|_| has_changed);
                next = child.or_else(|| storage.after_subtree_in(span, at));
            }
        }
        self.rule.end(storage);
        // Keep room for another run like this one, but not much more: iterating over `touched`
        // takes time linear in its capacity. If it is empty that is free, so an idle run shrinks it
        // only to fit the scene.
        let needed = match self.order.len() {
            0 => storage.len(),
            touched => touched,
        };
        if self.touched.capacity() > 8 * needed + 256 {
            self.touched.shrink_to(2 * needed);
        }
        self.order.clear();
        release_excess(&mut self.order, needed.max(storage.len() / 16));
        self.is_unfinished = false;
    }
}

/// A scene's propagations, in the order in which they were added. No two derive the same type.
#[derive(Default)]
pub(crate) struct Propagations(Vec<Propagation>);

impl Propagations {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn add<L: Component, W: PartialEq + Send + Sync + 'static>(
        &mut self,
        compose: impl Fn(Option<&W>, &L) -> W + Send + Sync + 'static,
    ) {
        // Its values are dropped last, in case a `Drop` panics.
        let _replaced = self.take::<W>();
        let derived = Derived {
            values: HashMap::new(),
            changed: Vec::new(),
        };
        self.0.push(Propagation {
            local: TypeId::of::<L>(),
            rule: Box::new(Rule {
                derived,
                compose,
                local: PhantomData,
            }),
            touched: HashMap::new(),
            is_all_touched: true,
            is_unfinished: false,
            order: Vec::new(),
        });
    }

    /// Removes the propagation that derives a `W`, and returns whether there was one.
    pub(crate) fn remove<W: 'static>(&mut self) -> bool {
        self.take::<W>().is_some()
    }

    fn take<W: 'static>(&mut self) -> Option<Propagation> {
        let index = self
            .0
            .iter()
            .position(|p| p.rule.derived().is::<Derived<W>>())?;
        Some(self.0.remove(index))
    }

    pub(crate) fn get<W: 'static>(&self) -> Option<&Derived<W>> {
        self.0.iter().find_map(|p| p.rule.derived().downcast_ref())
    }

    pub(crate) fn run(&mut self, storage: &Storage, components: &Components) {
        for propagation in &mut self.0 {
            propagation.run(storage, components);
        }
    }

    /// Marks a node for the propagations that read components of type `kind`.
    pub(super) fn touch(&mut self, node: NodeId, kind: TypeId) {
        for propagation in self.0.iter_mut().filter(|p| p.local == kind) {
            propagation.touched.insert(node, ());
        }
    }

    /// Marks a node with a new parent for every propagation.
    pub(super) fn touch_reparented(&mut self, node: NodeId) {
        for propagation in &mut self.0 {
            propagation.touched.insert(node, ());
        }
    }

    /// Marks every node for every propagation.
    pub(super) fn touch_all(&mut self) {
        for propagation in &mut self.0 {
            propagation.is_all_touched = true;
        }
    }

    pub(super) fn forget(&mut self, node: NodeId, panic: &mut CaughtPanic) {
        for propagation in &mut self.0 {
            propagation.touched.remove_and_shrink(&node);
            propagation.rule.forget(node.slot(), panic);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let bytes = |p: &Propagation| {
            p.rule.heap_bytes() + p.touched.allocation_size() + heap_bytes(&p.order)
        };
        heap_bytes(&self.0) + self.0.iter().map(bytes).sum::<usize>()
    }
}
