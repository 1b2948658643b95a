//! Labels that a node may have several of.

use hashbrown::HashMap;

use super::Holders;
use super::index::LabelIndex;
use crate::check::{Checked, ensure};
use crate::handle::Slot;
use crate::memory::Table;

/// One node's tags, distinct and in ascending order.
pub(crate) type OwnTags = Box<[Box<str>]>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Tags {
    by_node: HashMap<Slot, OwnTags>,
    index: LabelIndex,
}

impl Tags {
    pub(crate) fn of(&self, node: Slot) -> &[Box<str>] {
        self.by_node.get(&node).map_or(&[], Box::as_ref)
    }

    pub(crate) fn has(&self, node: Slot, tag: &str) -> bool {
        self.of(node).iter().any(|own| **own == *tag)
    }

    pub(crate) fn holders(&self, tag: &str) -> &Holders {
        self.index.holders(tag, self.all())
    }

    #[inline]
    pub(crate) fn replace(&mut self, node: Slot, new: OwnTags) -> OwnTags {
        let old = self.by_node.take_out(&node).unwrap_or_default();
        self.index.relabel(node, each(&old), each(&new));
        if !new.is_empty() {
            self.by_node.insert(node, new);
        }
        old
    }

    fn all(&self) -> impl Iterator<Item = (Slot, &str)> {
        let nodes = self.by_node.iter();
        nodes.flat_map(|(&node, own)| each(own).map(move |tag| (node, tag)))
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.by_node.shrink_to_fit();
        self.index = LabelIndex::default();
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let tags = self.all().map(|(_, tag)| size_of::<Box<str>>() + tag.len());
        self.by_node.allocation_size() + tags.sum::<usize>() + self.index.heap_bytes()
    }

    pub(super) fn validate(&self, is_alive: impl Fn(Slot) -> bool) -> Checked {
        ensure!(self.by_node.keys().all(|&node| is_alive(node)));
        self.index.validate(self.all())
    }
}

fn each(tags: &[Box<str>]) -> impl Iterator<Item = &str> {
    tags.iter().map(Box::as_ref)
}
