//! What callers store on nodes, and the library never looks at.

use std::collections::BTreeMap;

use super::SideTable;
use crate::base::sharded_map::ShardedMap;
use crate::base::validate::{Validity, ensure};
use crate::storage::Storage;
use crate::types::Slot;
use crate::{NodeMap, Value};

/// One node's metadata, extras and prefab source.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct UserData {
    pub(crate) metadata: BTreeMap<String, Value>,
    pub(crate) extras: Option<Value>,
    pub(crate) prefab: Option<String>,
}

/// The user data of the nodes that have any.
#[derive(Clone, Debug, Default)]
pub(crate) struct UserDataTable(ShardedMap<Slot, Box<UserData>>);

impl UserDataTable {
    pub(crate) fn get(&self, node: Slot) -> Option<&UserData> {
        self.0.get(&node).map(Box::as_ref)
    }

    /// Edits a node's data, and frees it if nothing is left.
    pub(crate) fn edit<T>(&mut self, node: Slot, edit: impl FnOnce(&mut UserData) -> T) -> T {
        let data = self.0.get_or_insert_with(node, Default::default);
        let result = edit(data);
        if **data == UserData::default() {
            self.0.remove(&node);
        }
        result
    }
}

impl SideTable for UserDataTable {
    type Entry = Box<UserData>;

    #[inline]
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn copy(&self, node: Slot) -> Option<Self::Entry> {
        self.0.get(&node).cloned()
    }

    fn take(&mut self, node: Slot, _: &mut Storage) -> Option<Self::Entry> {
        self.0.remove(&node)
    }

    fn put(&mut self, node: Slot, data: Self::Entry, _: &NodeMap, _: &mut Storage) {
        self.0.insert(node, data);
    }

    fn entry_bytes(data: &Self::Entry) -> usize {
        size_of::<UserData>() + data.prefab.as_ref().map_or(0, String::capacity)
    }

    fn snapshot(&self) -> Self {
        self.clone()
    }

    fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    /// Heap memory inside metadata and extras is not counted.
    fn heap_bytes(&self) -> usize {
        let prefabs = self.0.values().flat_map(|data| &data.prefab);
        self.0.allocation_size()
            + self.0.len() * size_of::<UserData>()
            + prefabs.map(String::capacity).sum::<usize>()
    }

    fn validate(&self, storage: &Storage) -> Validity {
        ensure!(self.0.keys().all(|&node| storage.is_alive(node)));
        Ok(())
    }
}
