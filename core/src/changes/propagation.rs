//! Derives callers' values down the hierarchy, as the update does matrices.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::mem;

use hashbrown::HashMap;

use crate::base::memory::{ShrinkingMap, heap_bytes, release_excess};
use crate::storage::Storage;
use crate::tables::Components;
use crate::types::Slot;
use crate::{Component, NodeId};

/// The results of a propagation, which can be read without knowing what they are made from.
pub(crate) struct Derived<W> {
    pub(crate) values: HashMap<Slot, W>,
    /// By the last run.
    pub(crate) changed: Vec<NodeId>,
}

struct Rule<L, W, F> {
    derived: Derived<W>,
    compose: F,
    local: PhantomData<fn(&L)>,
}

/// A [`Rule`] without its types.
trait Derive: Send + Sync {
    fn derived(&self) -> &dyn Any;
    fn start(&mut self);
    /// Derives a node's value afresh, and returns whether it changed.
    fn derive(&mut self, node: NodeId, parent: Slot, components: &Components) -> bool;
    fn end(&mut self, storage: &Storage);
    fn has_value(&self, node: Slot) -> bool;
    fn forget(&mut self, node: Slot);
    fn heap_bytes(&self) -> usize;
}

impl<L, W, F> Derive for Rule<L, W, F>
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
        // A run that panicked may have left some there.
        changed.retain(|&node| storage.locate(node).is_ok());
        storage.sort(changed);
        changed.dedup();
        release_excess(changed, changed.len().max(values.len()));
    }

    fn has_value(&self, node: Slot) -> bool {
        self.derived.values.contains_key(&node)
    }

    fn forget(&mut self, node: Slot) {
        self.derived.values.remove_and_shrink(&node);
    }

    fn heap_bytes(&self) -> usize {
        let Derived { values, changed } = &self.derived;
        size_of::<Self>() + values.allocation_size() + heap_bytes(changed)
    }
}

struct Propagation {
    local: TypeId,
    rule: Box<dyn Derive>,
    /// The nodes whose own value or parent may have changed.
    touched: HashMap<NodeId, ()>,
    /// Whether any node may have, as at first and after a restore.
    is_all_touched: bool,
    /// Whether `compose` panicked in the last run.
    is_unfinished: bool,
    /// Scratch.
    order: Vec<NodeId>,
}

impl Propagation {
    fn run(&mut self, storage: &Storage, components: &Components) {
        let was_cut_short = mem::replace(&mut self.is_unfinished, true);
        if !was_cut_short {
            self.rule.start();
        }
        if mem::take(&mut self.is_all_touched) | was_cut_short {
            let matters =
                |&node: &Slot| components.has(node, self.local) || self.rule.has_value(node);
            let nodes = storage.slots().filter(matters);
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
            // Down from here, past the subtree of each node whose value stays.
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
        // Room for another run like this one is worth keeping. Listing `touched` takes time by its
        // capacity, unless it is empty.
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

/// In the order in which they were added. No two derive the same type.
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
        self.remove::<W>();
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

    pub(crate) fn remove<W: 'static>(&mut self) -> bool {
        let derives_it = |p: &mut Propagation| p.rule.derived().is::<Derived<W>>();
        self.0.extract_if(.., derives_it).count() > 0
    }

    pub(crate) fn get<W: 'static>(&self) -> Option<&Derived<W>> {
        self.0.iter().find_map(|p| p.rule.derived().downcast_ref())
    }

    pub(crate) fn run(&mut self, storage: &Storage, components: &Components) {
        for propagation in &mut self.0 {
            propagation.run(storage, components);
        }
    }

    /// Notes that a component of this type may have come, gone or changed.
    pub(crate) fn touch(&mut self, node: NodeId, kind: TypeId) {
        for propagation in self.0.iter_mut().filter(|p| p.local == kind) {
            propagation.touched.insert(node, ());
        }
    }

    pub(crate) fn note_reparented(&mut self, node: NodeId) {
        for propagation in &mut self.0 {
            propagation.touched.insert(node, ());
        }
    }

    pub(crate) fn note_restored(&mut self) {
        for propagation in &mut self.0 {
            propagation.is_all_touched = true;
        }
    }

    pub(crate) fn forget(&mut self, node: NodeId) {
        for propagation in &mut self.0 {
            propagation.touched.remove_and_shrink(&node);
            propagation.rule.forget(node.slot());
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let bytes = |p: &Propagation| {
            p.rule.heap_bytes() + p.touched.allocation_size() + heap_bytes(&p.order)
        };
        heap_bytes(&self.0) + self.0.iter().map(bytes).sum::<usize>()
    }
}
