//! Finds nodes by their labels.

use std::sync::OnceLock;

use hashbrown::HashMap;

use super::Holders;
use crate::check::{Checked, ensure};
use crate::handle::Slot;
use crate::memory::Table;

type Entries = HashMap<Box<str>, Holders>;

/// It is built by the first look-up, and kept current from then on.
#[derive(Clone, Debug, Default)]
pub(super) struct LabelIndex(OnceLock<Entries>);

impl LabelIndex {
    /// `all` is every label there is, and is read only to build the index.
    pub(super) fn holders<'l>(
        &self,
        label: &str,
        all: impl Iterator<Item = (Slot, &'l str)>,
    ) -> &Holders {
        let entries = self.0.get_or_init(|| {
            let mut entries = Entries::new();
            all.for_each(|(node, label)| add(&mut entries, node, label));
            entries
        });
        entries.get(label).unwrap_or(&Holders::None)
    }

    /// Notes that a node's labels have changed. Those of one node are distinct.
    #[inline]
    pub(super) fn relabel<'l>(
        &mut self,
        node: Slot,
        old: impl IntoIterator<Item = &'l str>,
        new: impl IntoIterator<Item = &'l str>,
    ) {
        let Some(entries) = self.0.get_mut() else {
            return;
        };
        for label in old {
            let holders = entries.get_mut(label).expect("the index is current");
            holders.remove(node);
            if holders.len() == 0 {
                entries.take_out(label);
            }
        }
        new.into_iter().for_each(|label| add(entries, node, label));
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.0.get().map_or(0, |entries| {
            let inner = entries
                .iter()
                .map(|(label, all)| label.len() + all.heap_bytes());
            entries.allocation_size() + inner.sum::<usize>()
        })
    }

    pub(super) fn validate<'l>(&self, all: impl Iterator<Item = (Slot, &'l str)>) -> Checked {
        let Some(entries) = self.0.get() else {
            return Ok(());
        };
        let pairs = entries
            .iter()
            .flat_map(|(label, holders)| holders.iter().map(|node| (node.0, &**label)));
        let mut listed = Vec::from_iter(pairs);
        let mut real = Vec::from_iter(all.map(|(node, label)| (node.0, label)));
        listed.sort_unstable();
        real.sort_unstable();
        ensure!(listed == real);
        ensure!(entries.values().all(|holders| holders.len() > 0));
        Ok(())
    }
}

fn add(entries: &mut Entries, node: Slot, label: &str) {
    match entries.get_mut(label) {
        Some(holders) => holders.insert(node),
        None => _ = entries.insert(label.into(), Holders::One(node)),
    }
}
