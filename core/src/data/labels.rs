//! Text on nodes, which can be looked up both ways.

use std::sync::OnceLock;

use hashbrown::HashMap;

use super::Holders;
use crate::check::{Checked, ensure};
use crate::handle::Slot;
use crate::memory::Table;

type Index = HashMap<Box<str>, Holders>;

/// The labels of one kind. `L` holds a node's, which are distinct.
#[derive(Clone, Debug)]
pub(crate) struct Labels<L> {
    by_node: HashMap<Slot, L>,
    /// Built by the first look-up, and kept current from then on.
    index: OnceLock<Index>,
}

impl<L> Default for Labels<L> {
    fn default() -> Self {
        Self {
            by_node: HashMap::new(),
            index: OnceLock::new(),
        }
    }
}

impl<L: AsRef<[Box<str>]>> Labels<L> {
    /// How many labels all nodes have together.
    pub(super) fn len(&self) -> usize {
        self.by_node.values().map(|own| own.as_ref().len()).sum()
    }

    pub(super) fn stored(&self, node: Slot) -> Option<&L> {
        self.by_node.get(&node)
    }

    pub(crate) fn of(&self, node: Slot) -> &[Box<str>] {
        self.stored(node).map_or(&[], L::as_ref)
    }

    pub(crate) fn has(&self, node: Slot, label: &str) -> bool {
        self.of(node).iter().any(|own| **own == *label)
    }

    pub(crate) fn holders(&self, label: &str) -> &Holders {
        let index = self.index.get_or_init(|| {
            let mut index = Index::new();
            for (&node, own) in &self.by_node {
                add(&mut index, node, own.as_ref());
            }
            index
        });
        index.get(label).unwrap_or(&Holders::None)
    }

    #[inline]
    pub(crate) fn replace(&mut self, node: Slot, new: Option<L>) -> Option<L> {
        let old = self.by_node.take_out(&node);
        if let Some(index) = self.index.get_mut() {
            for label in old.iter().flat_map(L::as_ref) {
                let holders = index.get_mut(label).expect("the index is current");
                holders.remove(node);
                if holders.len() == 0 {
                    index.take_out(label);
                }
            }
            add(index, node, new.as_ref().map_or(&[], L::as_ref));
        }
        if let Some(new) = new {
            self.by_node.insert(node, new);
        }
        old
    }

    #[cfg(feature = "gltf")]
    pub(crate) fn reserve(&mut self, nodes: usize) {
        self.by_node.reserve(nodes);
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.by_node.shrink_to_fit();
        self.index.take();
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let text = self.by_node.values().flat_map(L::as_ref).map(|s| s.len());
        let index = self.index.get().map_or(0, |index| {
            let entries = index
                .iter()
                .map(|(text, all)| text.len() + all.heap_bytes());
            index.allocation_size() + entries.sum::<usize>()
        });
        self.by_node.allocation_size() + text.sum::<usize>() + index
    }

    pub(super) fn validate(&self, is_alive: impl Fn(Slot) -> bool) -> Checked {
        ensure!(self.by_node.keys().all(|&node| is_alive(node)));
        if let Some(index) = self.index.get() {
            ensure!(index.values().map(Holders::len).sum::<usize>() == self.len());
            for (label, holders) in index {
                ensure!(holders.len() > 0 && holders.iter().all(|node| self.has(node, label)));
            }
        }
        Ok(())
    }
}

fn add(index: &mut Index, node: Slot, labels: &[Box<str>]) {
    for label in labels {
        match index.get_mut(label) {
            Some(holders) => holders.insert(node),
            None => _ = index.insert(label.clone(), Holders::One(node)),
        }
    }
}
