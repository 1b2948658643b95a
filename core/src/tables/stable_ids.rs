//! The stable ids, which every node has.

use std::sync::OnceLock;

use crate::base::memory::{entry_at, heap_bytes, try_reserve};
use crate::base::sharded_map::ShardedMap;
use crate::base::validate::{Validity, ensure};
use crate::storage::Storage;
use crate::types::{HIDDEN_ROOTS, Result, Slot};
use crate::{Error, StableId};

/// The stable id of each node, and the counter that issues them.
#[derive(Clone, Debug)]
pub(crate) struct StableIds {
    /// By node slot. The entries of dead nodes are left as they were.
    ids: Vec<StableId>,
    next: StableId,
    /// Whether a node has been given an id from below the counter, which a despawned node may have had.
    has_reused: bool,
    /// Maps ids to nodes. It is built by the first look-up, and kept current from then on.
    index: OnceLock<ShardedMap<StableId, Slot>>,
}

impl Default for StableIds {
    fn default() -> Self {
        Self {
            ids: Vec::new(),
            next: StableId(1),
            has_reused: false,
            index: OnceLock::new(),
        }
    }
}

impl StableIds {
    #[inline]
    pub(crate) fn of(&self, node: Slot) -> StableId {
        self.ids[node.index()]
    }

    #[inline]
    pub(crate) fn next(&self) -> StableId {
        self.next
    }

    pub(crate) fn skip_to(&mut self, next: StableId) {
        self.next = self.next.max(next);
    }

    /// Checks that `count` more ids can be issued.
    #[inline]
    pub(crate) fn check_room(&self, count: usize) -> Result<()> {
        let after = self.next.0.checked_add(count as u64);
        after.map(drop).ok_or(Error::StableIdsExhausted)
    }

    pub(crate) fn find(&self, id: StableId, storage: &Storage) -> Option<Slot> {
        // No node has such an id. So a caller that restores ids in rising order never builds the
        // index.
        if id >= self.next {
            return None;
        }
        let pairs = || storage.slots().map(|node| (self.of(node), node)).collect();
        self.index.get_or_init(pairs).get(&id).copied()
    }

    /// Gives a new node the next id.
    #[inline(always)]
    pub(crate) fn issue(&mut self, node: Slot) {
        self.set(node, self.next);
        self.next.0 += 1;
    }

    /// Gives a new node a saved id. No other node may have it, and it must be below `u64::MAX`.
    pub(crate) fn assign(&mut self, node: Slot, id: StableId) {
        self.has_reused |= id < self.next;
        self.set(node, id);
        self.skip_to(StableId(id.0 + 1));
    }

    /// Whether any node has the id of the dead one in a parked slot.
    pub(crate) fn is_taken(&self, node: Slot, storage: &Storage) -> bool {
        self.has_reused && self.find(self.of(node), storage).is_some()
    }

    /// Gives a node that undo brings back the id that it had.
    pub(crate) fn revive(&mut self, node: Slot) {
        self.set(node, self.of(node));
    }

    #[inline(always)]
    fn set(&mut self, node: Slot, id: StableId) {
        *entry_at(&mut self.ids, node.index(), id) = id;
        if self.index.get_mut().is_some() {
            self.set_in_index(id, Some(node));
        }
    }

    /// Adds an id to the index, which must have been built, or removes it if `node` is `None`.
    #[cold]
    fn set_in_index(&mut self, id: StableId, node: Option<Slot>) {
        let index = self.index.get_mut().expect("it has been built");
        match node {
            Some(node) => index.insert(id, node),
            None => _ = index.remove(&id),
        }
    }

    #[inline]
    pub(crate) fn despawned(&mut self, node: Slot) {
        if self.index.get_mut().is_some() {
            self.set_in_index(self.of(node), None);
        }
    }

    /// Makes room for `additional` nodes in a scene that has `live` ones.
    pub(crate) fn reserve(&mut self, live: usize, additional: usize) -> Result<()> {
        let missing = (live + additional + HIDDEN_ROOTS).saturating_sub(self.ids.len());
        try_reserve(&mut self.ids, missing)
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.ids.shrink_to_fit();
        self.index.take();
    }

    /// A copy without the index.
    pub(crate) fn snapshot(&self) -> Self {
        Self {
            ids: self.ids.clone(),
            index: OnceLock::new(),
            ..*self
        }
    }

    /// Goes back to `saved`, a snapshot of this table. The counter stays where it is, so that no id
    /// is issued twice.
    pub(crate) fn restore(&mut self, saved: &Self) {
        self.ids[..saved.ids.len()].copy_from_slice(&saved.ids);
        self.index.take();
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.ids) + self.index.get().map_or(0, ShardedMap::allocation_size)
    }

    pub(crate) fn validate(&self, storage: &Storage) -> Validity {
        let mut ids: Vec<StableId> = storage.slots().map(|node| self.of(node)).collect();
        ids.sort_unstable();
        ids.push(self.next);
        ensure!(ids.is_sorted_by(|a, b| a < b));
        if let Some(index) = self.index.get() {
            ensure!(index.len() == storage.len());
            ensure!(
                storage
                    .slots()
                    .all(|node| index.get(&self.of(node)) == Some(&node))
            );
        }
        Ok(())
    }
}
