//! Records of what one node has. Each `keep_` call comes just before a write, and does nothing unless the scene is
//! recording.

use super::journal::{Aspect, Record};
use crate::storage::attributes::{AUTHORITY, ColumnAttribute, FlagAttribute};
use crate::storage::{LocalState, Location};
use crate::tables::{PlacedGroup, SideTable, SideTables, Skins};
use crate::types::Slot;
use crate::{Authority, Changed, GeometryId, NodeId, NodeMap, NodeMut, NodeRef, Scene, Skin};

/// How to read and write one kind of value.
trait Accessor: Send + Sync + 'static {
    type Value: Send + Sync;

    fn get(&self, node: NodeRef<'_>) -> Self::Value;

    fn set(&self, node: &mut NodeMut<'_>, value: Self::Value);

    fn heap_bytes(_: &Self::Value) -> usize {
        0
    }
}

struct NodeValue<A: Accessor> {
    node: NodeId,
    value: A::Value,
    accessor: A,
}

impl<A: Accessor> Record for NodeValue<A> {
    fn swap(&mut self, scene: &mut Scene) -> Option<()> {
        let mut node = scene.node_mut(self.node).ok()?;
        let value = std::mem::replace(&mut self.value, self.accessor.get(node.as_ref()));
        self.accessor.set(&mut node, value);
        Some(())
    }

    fn heap_bytes(&self) -> usize {
        A::heap_bytes(&self.value)
    }
}

impl Scene {
    /// Records a value, unless the step has that aspect of the node already. Without one, it always does.
    #[cold]
    #[inline(never)]
    fn record_value<A: Accessor>(&mut self, at: Location, aspect: Option<Aspect>, accessor: A) {
        let node = self.storage.id(at);
        if aspect.is_none_or(|aspect| self.journal.lacks(node.0, aspect)) {
            let value = accessor.get(NodeRef::new(self, at));
            let record = NodeValue {
                node,
                value,
                accessor,
            };
            match aspect {
                Some(aspect) => self.journal.record_once(node.0, aspect, record),
                None => self.journal.record(record),
            }
        }
    }

    #[inline(always)]
    fn keep(&mut self, at: Location, aspect: Option<Aspect>, accessor: impl Accessor) {
        if self.is_recording() {
            self.record_value(at, aspect, accessor);
        }
    }

    #[inline]
    pub(crate) fn keep_transform(&mut self, at: Location) {
        self.keep(at, Some(Aspect::Transform), Local);
    }

    /// Records what a transform was before a write that threads have made.
    pub(in crate::scene) fn record_old_transform(&mut self, at: Location, value: LocalState) {
        let node = self.storage.id(at);
        if self.journal.lacks(node.0, Aspect::Transform) {
            let record = NodeValue {
                node,
                value,
                accessor: Local,
            };
            self.journal.record_once(node.0, Aspect::Transform, record);
        }
    }

    #[inline(always)]
    pub(crate) fn keep_flag(&mut self, at: Location, attribute: FlagAttribute) {
        self.keep(at, Some(Aspect::Attribute(attribute.name)), attribute);
    }

    #[inline(always)]
    pub(crate) fn keep_attribute<T>(&mut self, at: Location, attribute: ColumnAttribute<T>)
    where
        T: Copy + PartialEq + Send + Sync + 'static,
    {
        self.keep(at, Some(Aspect::Attribute(attribute.name)), attribute);
    }

    /// Unlike the other attributes, an owner is counted by its setter.
    #[inline]
    pub(crate) fn keep_authority(&mut self, at: Location) {
        let name = AUTHORITY.name;
        self.keep(at, Some(Aspect::Attribute(name)), Owner);
    }

    /// Unlike the others, this comes just after the write.
    #[cold]
    pub(crate) fn keep_old_geometry(&mut self, at: Location, old: Slot) {
        if self.is_recording() {
            let (node, value) = (self.storage.id(at), self.geometries.handle(old));
            self.journal.record(NodeValue {
                node,
                value,
                accessor: GeometryOf,
            });
        }
    }

    #[inline]
    pub(in crate::scene) fn keep_level_group(&mut self, at: Location) {
        self.keep(at, None, Group);
    }

    /// Keeps what a node has in the side table of an aspect.
    #[inline]
    pub(crate) fn keep_data(&mut self, at: Location, aspect: Aspect) {
        if self.is_recording() {
            self.record_data(at, aspect);
        }
    }

    #[cold]
    fn record_data(&mut self, at: Location, aspect: Aspect) {
        macro_rules! entry_of {
            ($table:ident, $changed:expr) => {{
                let entry = Entry {
                    table: |tables| &tables.$table,
                    table_mut: |tables| &mut tables.$table,
                    changed: $changed,
                };
                self.record_value(at, Some(aspect), entry)
            }};
        }
        match aspect {
            Aspect::Name => entry_of!(names, Changed::NONE),
            Aspect::Uuid => entry_of!(uuids, Changed::NONE),
            Aspect::Tags => entry_of!(tags, Changed::NONE),
            Aspect::UserData => entry_of!(user_data, Changed::NONE),
            Aspect::MorphWeights => entry_of!(morph_weights, Changed::MORPH_WEIGHTS),
            Aspect::Skin => self.record_value(at, Some(aspect), SkinOf),
            Aspect::Player => entry_of!(players, Changed::NONE),
            _ => unreachable!("it has no side table of its own"),
        }
    }
}

/// A node's transform, with its pivot, its explicit matrix and its f64 position.
struct Local;

impl Accessor for Local {
    type Value = LocalState;

    fn get(&self, node: NodeRef<'_>) -> LocalState {
        node.local_state()
    }

    fn set(&self, node: &mut NodeMut<'_>, value: LocalState) {
        node.set_local_state(&value);
    }

    fn heap_bytes(value: &LocalState) -> usize {
        value.heap_bytes()
    }
}

impl Accessor for FlagAttribute {
    type Value = bool;

    fn get(&self, node: NodeRef<'_>) -> bool {
        node.flag(*self)
    }

    fn set(&self, node: &mut NodeMut<'_>, value: bool) {
        node.set_flag(*self, value);
    }
}

impl<T: Copy + PartialEq + Send + Sync + 'static> Accessor for ColumnAttribute<T> {
    type Value = T;

    fn get(&self, node: NodeRef<'_>) -> T {
        node.value(*self)
    }

    fn set(&self, node: &mut NodeMut<'_>, value: T) {
        node.set_value(*self, value);
    }
}

struct Owner;

impl Accessor for Owner {
    type Value = Authority;

    fn get(&self, node: NodeRef<'_>) -> Authority {
        node.authority()
    }

    fn set(&self, node: &mut NodeMut<'_>, value: Authority) {
        node.set_authority(value);
    }
}

struct GeometryOf;

impl Accessor for GeometryOf {
    type Value = Option<GeometryId>;

    fn get(&self, node: NodeRef<'_>) -> Self::Value {
        node.geometry()
    }

    fn set(&self, node: &mut NodeMut<'_>, value: Self::Value) {
        // An edit outside the journal may have removed it.
        _ = node.set_geometry(value);
    }
}

struct SkinOf;

impl Accessor for SkinOf {
    type Value = Option<Skin>;

    fn get(&self, node: NodeRef<'_>) -> Self::Value {
        node.skin().cloned()
    }

    fn set(&self, node: &mut NodeMut<'_>, value: Self::Value) {
        node.replace_skin(value);
    }

    fn heap_bytes(value: &Self::Value) -> usize {
        value.as_ref().map_or(0, Skins::entry_bytes)
    }
}

struct Group;

impl Accessor for Group {
    type Value = Option<PlacedGroup>;

    fn get(&self, node: NodeRef<'_>) -> Self::Value {
        node.scene()
            .tables
            .level_groups
            .get(node.id().slot())
            .cloned()
    }

    fn set(&self, node: &mut NodeMut<'_>, value: Self::Value) {
        let (id, scene) = (node.id(), &mut *node.scene);
        scene.changes.edited();
        scene
            .tables
            .level_groups
            .replace(&mut scene.storage, id, value);
    }

    fn heap_bytes(value: &Self::Value) -> usize {
        value
            .as_ref()
            .map_or(0, |placed| size_of_val(placed.group.levels()))
    }
}

/// What a node has in a side table.
struct Entry<T> {
    table: fn(&SideTables) -> &T,
    table_mut: fn(&mut SideTables) -> &mut T,
    /// What the feed reports of a write.
    changed: Changed,
}

impl<T: SideTable<Entry: Send + Sync> + 'static> Accessor for Entry<T> {
    type Value = Option<T::Entry>;

    fn get(&self, node: NodeRef<'_>) -> Self::Value {
        (self.table)(&node.scene().tables).peek(node.id().slot())
    }

    fn set(&self, node: &mut NodeMut<'_>, value: Self::Value) {
        node.report(self.changed);
        let (slot, scene) = (node.id().slot(), &mut *node.scene);
        let table = (self.table_mut)(&mut scene.tables);
        table.take(slot, &mut scene.storage);
        if let Some(entry) = value {
            table.put(slot, entry, &NodeMap::default(), &mut scene.storage);
        }
    }

    fn heap_bytes(value: &Self::Value) -> usize {
        value.as_ref().map_or(0, T::entry_bytes)
    }
}
