//! What tells nodes apart besides their handles. It is cold, so it lies outside the pages.

use hashbrown::HashMap;

use crate::check::{Checked, ensure};
use crate::error::Result;
use crate::handle::Slot;
use crate::memory::{entry_at, heap_bytes, try_reserve};
use crate::storage::{HIDDEN_ROOTS, Storage};

#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    /// Each slot's number in creation order.
    serials: Vec<u64>,
    next_serial: u64,
    names: HashMap<Slot, Box<str>>,
}

impl Identity {
    #[inline]
    pub(crate) fn spawned(&mut self, node: Slot) {
        *entry_at(&mut self.serials, node.index(), 0) = self.next_serial;
        self.next_serial += 1;
    }

    #[inline]
    pub(crate) fn despawned(&mut self, node: Slot) {
        self.remove_name(node);
    }

    #[inline]
    fn remove_name(&mut self, node: Slot) {
        if !self.names.is_empty() {
            self.names.remove(&node);
        }
    }

    pub(crate) fn serial(&self, node: Slot) -> u64 {
        self.serials[node.index()]
    }

    pub(crate) fn name(&self, node: Slot) -> &str {
        self.names.get(&node).map_or("", |name| name)
    }

    #[inline]
    pub(crate) fn set_name(&mut self, node: Slot, name: String) {
        if name.is_empty() {
            self.remove_name(node);
        } else {
            self.names.insert(node, name.into());
        }
    }

    pub(crate) fn reserve(&mut self, live: usize, additional: usize) -> Result<()> {
        let missing = (live + additional + HIDDEN_ROOTS).saturating_sub(self.serials.len());
        try_reserve(&mut self.serials, missing)
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.serials.shrink_to_fit();
        self.names.shrink_to_fit();
    }

    /// Frees room that more names needed.
    #[inline]
    pub(crate) fn release_excess(&mut self) {
        if self.names.capacity() > 8 * self.names.len() + 256 {
            self.names.shrink_to(2 * self.names.len());
        }
    }

    /// Becomes `saved`, a copy from another time, without issuing a serial again.
    pub(crate) fn restore(&mut self, saved: &Self) {
        self.serials[..saved.serials.len()].copy_from_slice(&saved.serials);
        self.names.clone_from(&saved.names);
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let text: usize = self.names.values().map(|name| name.len()).sum();
        heap_bytes(&self.serials) + self.names.allocation_size() + text
    }

    pub(crate) fn validate(&self, storage: &Storage) -> Checked {
        let rows = storage.walk(storage.everything());
        let nodes = rows
            .filter(|&at| storage.depth(at) > 0)
            .map(|at| storage.slot(at));
        let named = nodes.clone().filter(|node| self.names.contains_key(node));
        ensure!(named.count() == self.names.len(), "a dead node has a name");
        let mut serials: Vec<u64> = nodes.map(|node| self.serial(node)).collect();
        serials.push(self.next_serial);
        serials.sort_unstable();
        ensure!(serials.is_sorted_by(|a, b| a < b) && serials.last() == Some(&self.next_serial));
        Ok(())
    }
}
