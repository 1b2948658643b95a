//! How many children the nodes have that were found to have many.

use std::sync::{Mutex, MutexGuard, PoisonError};

use hashbrown::HashMap;

use crate::base::validate::{Validity, ensure};
use crate::storage::{Location, Storage};
use crate::types::Slot;

/// Reads add to it, so it has a lock.
#[derive(Debug, Default)]
pub(super) struct ChildCounts(Mutex<HashMap<Slot, usize>>);

impl ChildCounts {
    pub(super) fn get(&self, parent: Slot) -> Option<usize> {
        self.lock().get(&parent).copied()
    }

    pub(super) fn remember(&self, parent: Slot, count: usize) {
        self.lock().insert(parent, count);
    }

    pub(super) fn add(&mut self, parent: Slot, children: isize) {
        if let Some(count) = self.all().get_mut(&parent) {
            *count = count.wrapping_add_signed(children);
        }
    }

    /// A node is about to be despawned. Returns whether any count is left.
    pub(super) fn remove(&mut self, storage: &Storage, at: Location) -> bool {
        self.add(storage.parent(at), -1);
        self.all().remove(&storage.slot(at));
        !self.all().is_empty()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.lock().allocation_size()
    }

    pub(super) fn validate(&self, storage: &Storage) -> Validity {
        for (&parent, &count) in &*self.lock() {
            ensure!(
                storage.children(storage.location(parent)).count() == count,
                "{parent:?}"
            );
        }
        Ok(())
    }

    fn all(&mut self) -> &mut HashMap<Slot, usize> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Slot, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
