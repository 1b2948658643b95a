//! What tells nodes apart, and what callers store on them. It is cold, so it lies outside the pages.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::labels::{Names, OwnTags, Tags};
use crate::Value;
use crate::base::memory::ShrinkingMap;
use crate::base::validate::{Validity, ensure};
use crate::types::Slot;

/// What a caller has stored on a node, and nothing looks at.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct UserData {
    pub(crate) metadata: BTreeMap<String, Value>,
    pub(crate) extras: Option<Value>,
    pub(crate) prefab: Option<String>,
}

/// The plain data of the nodes that have any.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeData {
    pub(crate) names: Names,
    pub(crate) uuids: Names,
    pub(crate) tags: Tags,
    user: HashMap<Slot, Box<UserData>>,
}

/// One node's part of [`NodeData`].
#[derive(Debug)]
pub(crate) struct OwnData {
    name: Option<Box<str>>,
    uuid: Option<Box<str>>,
    tags: OwnTags,
    user: Option<Box<UserData>>,
}

impl NodeData {
    pub(crate) fn user(&self, node: Slot) -> Option<&UserData> {
        self.user.get(&node).map(Box::as_ref)
    }

    pub(crate) fn edit_user<T>(&mut self, node: Slot, edit: impl FnOnce(&mut UserData) -> T) -> T {
        let data = self.user.entry(node).or_default();
        let result = edit(data);
        if **data == UserData::default() {
            self.user.remove_and_shrink(&node);
        }
        result
    }

    /// What a clone of the node gets. A uuid stands for one node, so it stays behind.
    pub(crate) fn copy(&self, node: Slot) -> OwnData {
        OwnData {
            name: self.names.of(node).map(Box::from),
            uuid: None,
            tags: self.tags.of(node).into(),
            user: self.user.get(&node).cloned(),
        }
    }

    pub(crate) fn take(&mut self, node: Slot) -> OwnData {
        OwnData {
            name: self.names.take(node),
            uuid: self.uuids.take(node),
            tags: self.tags.replace(node, OwnTags::default()),
            user: self.user.remove_and_shrink(&node),
        }
    }

    pub(crate) fn forget(&mut self, node: Slot) {
        self.names.set(node, None);
        self.uuids.set(node, None);
        self.tags.replace(node, OwnTags::default());
        self.user.remove_and_shrink(&node);
    }

    /// Gives data to a node that has none.
    pub(crate) fn put(&mut self, node: Slot, data: OwnData) {
        self.names.set(node, data.name.as_deref());
        self.uuids.set(node, data.uuid.as_deref());
        self.tags.replace(node, data.tags);
        self.user.extend(data.user.map(|user| (node, user)));
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.names.shrink_to_fit();
        self.uuids.shrink_to_fit();
        self.tags.shrink_to_fit();
        self.user.shrink_to_fit();
    }

    /// What lies inside metadata and extras is left out.
    pub(crate) fn heap_bytes(&self) -> usize {
        let prefabs = self.user.values().flat_map(|user| &user.prefab);
        let user = self.user.allocation_size()
            + self.user.len() * size_of::<UserData>()
            + prefabs.map(String::capacity).sum::<usize>();
        self.names.heap_bytes() + self.uuids.heap_bytes() + self.tags.heap_bytes() + user
    }

    pub(crate) fn validate(&self, is_alive: impl Fn(Slot) -> bool + Copy) -> Validity {
        ensure!(self.user.keys().all(|&node| is_alive(node)));
        self.names.validate(is_alive)?;
        self.uuids.validate(is_alive)?;
        self.tags.validate(is_alive)
    }
}
