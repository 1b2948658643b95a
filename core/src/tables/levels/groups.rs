//! Groups of subtrees, of which a view draws one.
//!
//! The root of each level has the flag [`Flag::Level`], and all but the finest have [`Flag::Coarse`] too.
//! Their descendants inherit those, so a search tells by a page's masks which rows to leave out, and which
//! need a choice of level.

use super::{Level, Switches};
use crate::base::panics::CaughtPanic;
use crate::base::sharded_map::ShardedMap;
use crate::base::validate::{Validity, ensure};
use crate::storage::{Flag, PageRows, Storage};
use crate::tables::SideTable;
use crate::types::Slot;
use crate::{Changed, NodeId, NodeMap, Sphere};

/// Subtrees that show one thing at several [levels of detail](Level), such as a house of a hundred parts and
/// a single box. It belongs to a node, which is best their parent: see
/// [`NodeMut::set_level_group`](crate::NodeMut::set_level_group).
///
/// [Draw lists](crate::Frame::draw_lists) and [batches](crate::Frame::batches) have the level that each view
/// chooses. Culls, queries and picks see the finest, and treat the others as hidden. Bounds hold all of them.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct LevelGroup {
    pub(crate) levels: Box<[Level<NodeId>]>,
    pub(crate) sphere: Option<Sphere>,
}

impl LevelGroup {
    /// A group of the subtrees with these roots, from the finest on. A level whose root is
    /// [dead](NodeId::DEAD) draws nothing.
    pub fn new(levels: impl IntoIterator<Item = Level<NodeId>>) -> Self {
        Self {
            levels: levels.into_iter().collect(),
            sphere: None,
        }
    }

    /// Sets the sphere whose [size](crate::View::level_size) decides, in the space of the group's node.
    /// Without this it is the sphere around the finest level's box, as that is when the group is set.
    pub fn with_sphere(mut self, sphere: Sphere) -> Self {
        self.sphere = Some(sphere);
        self
    }

    /// Its levels.
    pub fn levels(&self) -> &[Level<NodeId>] {
        &self.levels
    }

    /// Its sphere. A group that is read from a scene always has one.
    pub fn sphere(&self) -> Option<Sphere> {
        self.sphere
    }
}

/// A group in a scene.
#[derive(Clone, Debug)]
pub(crate) struct PlacedGroup {
    pub(crate) group: LevelGroup,
    pub(crate) switches: Switches,
}

/// Which level of which group a node is the root of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Membership {
    pub(crate) group: NodeId,
    pub(crate) level: u8,
}

/// What one node has: a group, a place in one, or both.
pub(crate) struct Entry {
    group: Option<PlacedGroup>,
    membership: Option<Membership>,
}

/// The table of groups.
#[derive(Clone, Debug, Default)]
pub(crate) struct LevelGroups {
    groups: ShardedMap<Slot, PlacedGroup>,
    members: ShardedMap<Slot, Membership>,
}

impl LevelGroups {
    #[inline]
    pub(crate) fn get(&self, node: Slot) -> Option<&PlacedGroup> {
        self.groups.get(&node)
    }

    #[inline]
    pub(crate) fn membership(&self, root: Slot) -> Option<Membership> {
        self.members.get(&root).copied()
    }

    /// Gives a node a group that has been checked, or takes its group away.
    pub(crate) fn replace(
        &mut self,
        storage: &mut Storage,
        node: NodeId,
        new: Option<PlacedGroup>,
    ) {
        let old = self.groups.remove(&node.slot());
        for level in old.iter().flat_map(|old| &old.group.levels) {
            // A root that dies along with the group has left this table, but not yet the storage.
            let membership = storage
                .locate(level.content)
                .ok()
                .and_then(|_| self.membership(level.content.slot()));
            if membership.is_some_and(|own| own.group == node) {
                self.members.remove(&level.content.slot());
                mark_root(storage, level.content.slot(), None);
            }
        }
        let Some(mut new) = new else { return };
        for (level, Level { content: root, .. }) in (0..).zip(&mut new.group.levels) {
            if storage.locate(*root).is_ok() && self.members.contains_key(&root.slot()) {
                // Undo brings back a group whose root has since joined another.
                *root = NodeId::DEAD;
            } else if storage.locate(*root).is_ok() {
                self.members
                    .insert(root.slot(), Membership { group: node, level });
                mark_root(storage, root.slot(), Some(level));
            }
        }
        self.groups.insert(node.slot(), new);
    }
}

/// Gives a node the flags of the root of a level, or of none.
fn mark_root(storage: &mut Storage, root: Slot, level: Option<u8>) {
    let at = storage.location(root);
    let report = |storage: &mut Storage, part: PageRows| {
        storage.history.attribute_changed(part, Changed::STATE)
    };
    for (flag, present) in [
        (Flag::Level, level.is_some()),
        (Flag::Coarse, level > Some(0)),
    ] {
        if storage.has_flag(at, flag) != present {
            storage.set_flag(at, flag, present, report);
        }
    }
}

impl SideTable for LevelGroups {
    type Entry = Entry;

    #[inline]
    fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.members.is_empty()
    }

    fn copy(&self, node: Slot) -> Option<Entry> {
        let (group, membership) = (self.get(node).cloned(), self.membership(node));
        (group.is_some() || membership.is_some()).then_some(Entry { group, membership })
    }

    fn take(&mut self, node: Slot, _: &mut Storage) -> Option<Entry> {
        let (group, membership) = (self.groups.remove(&node), self.members.remove(&node));
        (group.is_some() || membership.is_some()).then_some(Entry { group, membership })
    }

    /// A root belongs to one group, so a copy keeps only the levels that were copied with it.
    fn put(&mut self, node: Slot, entry: Entry, map: &NodeMap, storage: &mut Storage) {
        if let Some(mut placed) = entry.group {
            for level in &mut placed.group.levels {
                level.content = map.get(level.content).unwrap_or(NodeId::DEAD);
            }
            self.groups.insert(node, placed);
        }
        if let Some(Membership { group, level }) = entry.membership {
            // The flags have come with the row.
            match map.get(group) {
                Some(group) => self.members.insert(node, Membership { group, level }),
                None => mark_root(storage, node, None),
            }
        }
    }

    fn remove(&mut self, node: Slot, storage: &mut Storage, _: &mut CaughtPanic) {
        if self.groups.contains_key(&node) {
            self.replace(storage, storage.node(node), None);
        }
        self.members.remove(&node);
    }

    fn park(
        &mut self,
        node: Slot,
        storage: &mut Storage,
        panic: &mut CaughtPanic,
    ) -> Option<Entry> {
        let entry = self.copy(node);
        self.remove(node, storage, panic);
        entry
    }

    /// A group keeps the handle of a despawned root, which takes its place there again.
    fn revive(&mut self, node: Slot, entry: Entry, _: &NodeMap, storage: &mut Storage) {
        if entry.group.is_some() {
            self.replace(storage, storage.node(node), entry.group);
        }
        if let Some(Membership { group, .. }) = entry.membership
            && storage.locate(group).is_ok()
        {
            self.replace(storage, group, self.get(group.slot()).cloned());
        }
    }

    fn entry_bytes(entry: &Self::Entry) -> usize {
        entry
            .group
            .as_ref()
            .map_or(0, |placed| size_of_val(placed.group.levels()))
    }

    fn snapshot(&self) -> Self {
        self.clone()
    }

    fn shrink_to_fit(&mut self) {
        self.groups.shrink_to_fit();
        self.members.shrink_to_fit();
    }

    fn heap_bytes(&self) -> usize {
        let levels = self
            .groups
            .values()
            .map(|placed| size_of_val(&*placed.group.levels));
        self.groups.allocation_size() + self.members.allocation_size() + levels.sum::<usize>()
    }

    fn validate(&self, storage: &Storage) -> Validity {
        ensure!(self.groups.keys().all(|&node| storage.is_alive(node)));
        let pages = storage
            .pages_of(storage.everything())
            .map(|part| storage.page(part.page));
        let flagged =
            pages.map(|page| (page.flagged(Flag::Level) | page.flagged(Flag::Coarse)).len());
        ensure!(flagged.sum::<usize>() == self.members.len());
        for (&root, &Membership { group, level }) in self.members.iter() {
            ensure!(storage.is_alive(root) && storage.locate(group).is_ok());
            let listed = self
                .get(group.slot())
                .map(|placed| placed.group.levels[usize::from(level)].content);
            ensure!(listed == Some(storage.node(root)), "{root:?}");
            let at = storage.location(root);
            ensure!(
                storage.has_flag(at, Flag::Level)
                    && storage.has_flag(at, Flag::Coarse) == (level > 0)
            );
        }
        Ok(())
    }
}
