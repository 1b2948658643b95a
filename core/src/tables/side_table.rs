//! How data that lies outside the pages follows its node.

use crate::base::memory::heap_bytes;
use crate::base::panics::CaughtPanic;
use crate::base::validate::Validity;
use crate::storage::Storage;
use crate::types::Slot;
use crate::{NodeId, NodeMap};

/// One kind of data that some nodes have, kept by slot.
///
/// A table that implements this, and is listed in `tables/mod.rs`, follows its nodes through
/// clones, grafts, despawns, undo, snapshots and restores, and counts in the scene's memory.
///
/// A table that holds values of a caller's types also implements `remove`, `discard` and `restore`, and drops
/// those values through [`CaughtPanic::discard`]. Their `Drop` may panic, and the edit has to finish.
pub(crate) trait SideTable: Default {
    /// What one node has, while it is on its way to another node.
    type Entry;

    /// Whether no node has anything. Edits skip an empty table, so this has to be quick.
    fn is_empty(&self) -> bool;

    /// What a clone of the node gets.
    fn copy(&self, node: Slot) -> Option<Self::Entry>;

    /// A copy of what the node has, even if a clone would not get that.
    fn peek(&self, node: Slot) -> Option<Self::Entry> {
        self.copy(node)
    }

    /// Takes out what the node has, for a graft to bring to another scene.
    fn take(&mut self, node: Slot, storage: &mut Storage) -> Option<Self::Entry>;

    /// Gives a new node what was copied or taken. `map` replaces any handles in the entry.
    fn put(&mut self, node: Slot, entry: Self::Entry, map: &NodeMap, storage: &mut Storage);

    /// Drops what a node has, just before the node dies.
    fn remove(&mut self, node: Slot, storage: &mut Storage, _: &mut CaughtPanic) {
        self.take(node, storage);
    }

    /// Gives a node that undo brings back what it had. `map` leaves every handle as it is.
    fn revive(&mut self, node: Slot, entry: Self::Entry, map: &NodeMap, storage: &mut Storage) {
        self.put(node, entry, map, storage);
    }

    /// Takes out what a node has, for undo to keep, just before the node dies.
    fn park(
        &mut self,
        node: Slot,
        storage: &mut Storage,
        panic: &mut CaughtPanic,
    ) -> Option<Self::Entry> {
        let entry = self.take(node, storage);
        self.remove(node, storage, panic);
        entry
    }

    /// Drops an entry that undo has kept.
    fn discard(_: Self::Entry, _: &mut CaughtPanic) {}

    /// The memory that an entry owns.
    fn entry_bytes(entry: &Self::Entry) -> usize;

    /// What a snapshot keeps of the table.
    fn snapshot(&self) -> Self;

    /// Goes back to a [snapshot](Self::snapshot). The nodes that the restore despawns have been
    /// [removed](Self::remove) already.
    fn restore(&mut self, snapshot: Self, _: &mut CaughtPanic) {
        *self = snapshot;
    }

    /// Frees spare memory, and any index that can be built again.
    fn shrink_to_fit(&mut self) {}

    fn heap_bytes(&self) -> usize;

    /// Checks the table's invariants, such as that it names only live nodes.
    fn validate(&self, storage: &Storage) -> Validity;
}

/// One table's entries for some nodes, each with the index of its node.
pub(super) struct Copies<T: SideTable>(Vec<(usize, T::Entry)>);

impl<T: SideTable> Copies<T> {
    pub(super) fn of(table: &T, nodes: &[NodeId]) -> Self {
        if table.is_empty() {
            return Self(Vec::new());
        }
        let copy = |(index, node): (usize, &NodeId)| Some((index, table.copy(node.slot())?));
        Self(nodes.iter().enumerate().filter_map(copy).collect())
    }

    pub(super) fn paste(self, table: &mut T, map: &NodeMap, storage: &mut Storage) {
        for (index, entry) in self.0 {
            table.put(map.new[index].slot(), entry, map, storage);
        }
    }

    /// Descendants go before their ancestors, as in any despawn.
    pub(super) fn park(
        table: &mut T,
        nodes: &[NodeId],
        storage: &mut Storage,
        panic: &mut CaughtPanic,
    ) -> Self {
        let mut entries = Vec::new();
        for (index, node) in nodes.iter().enumerate().rev() {
            if !table.is_empty() {
                entries.extend(
                    table
                        .park(node.slot(), storage, panic)
                        .map(|entry| (index, entry)),
                );
            }
        }
        entries.shrink_to_fit();
        Self(entries)
    }

    pub(super) fn revive(self, table: &mut T, map: &NodeMap, storage: &mut Storage) {
        for (index, entry) in self.0.into_iter().rev() {
            table.revive(map.new[index].slot(), entry, map, storage);
        }
    }

    pub(super) fn discard(self, panic: &mut CaughtPanic) {
        self.0
            .into_iter()
            .for_each(|(_, entry)| T::discard(entry, panic));
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.0)
            + self
                .0
                .iter()
                .map(|(_, entry)| T::entry_bytes(entry))
                .sum::<usize>()
    }
}

/// Declares `SideTables`, the struct of all side tables, whose methods act on each in turn.
macro_rules! side_tables {
    ($($name:ident: $type:ty,)*) => {
        /// Every side table of a scene.
        #[derive(Default)]
        pub(crate) struct SideTables {
            $(pub(crate) $name: $type,)*
        }

        /// What some nodes have in every table, on its way to their clones or kept for undo.
        pub(crate) struct SideCopies {
            $($name: side_table::Copies<$type>,)*
        }

        impl SideCopies {
            pub(crate) fn discard(self, panic: &mut CaughtPanic) {
                $(self.$name.discard(panic);)*
            }

            pub(crate) fn heap_bytes(&self) -> usize {
                0 $(+ self.$name.heap_bytes())*
            }
        }

        impl SideTables {
            /// Whether no node has anything in any table.
            #[inline]
            pub(crate) fn is_empty(&self) -> bool {
                true $(& self.$name.is_empty())*
            }

            /// The first half of a clone. It changes nothing, so a panic in a caller's `Clone`
            /// leaves the scene as it was.
            pub(crate) fn copy(&self, nodes: &[NodeId]) -> SideCopies {
                SideCopies { $($name: side_table::Copies::of(&self.$name, nodes),)* }
            }

            /// The second half of a clone: gives the copies to the new nodes of `map`.
            pub(crate) fn paste(
                &mut self,
                copies: SideCopies,
                map: &NodeMap,
                storage: &mut Storage,
            ) {
                $(copies.$name.paste(&mut self.$name, map, storage);)*
            }

            /// Moves the entries of `map`'s old nodes out of `other`, the tables of another scene,
            /// and gives them to its new nodes.
            pub(crate) fn graft(
                &mut self,
                storage: &mut Storage,
                other: &mut Self,
                other_storage: &mut Storage,
                map: &NodeMap,
            ) {
                $(if !other.$name.is_empty() {
                    for (old, new) in map.iter() {
                        if let Some(entry) = other.$name.take(old.slot(), other_storage) {
                            self.$name.put(new.slot(), entry, map, storage);
                        }
                    }
                })*
            }

            /// Drops all that a dying node has. Its detach hooks have run.
            pub(crate) fn remove(
                &mut self,
                node: Slot,
                storage: &mut Storage,
                panic: &mut CaughtPanic,
            ) {
                $(if !self.$name.is_empty() {
                    SideTable::remove(&mut self.$name, node, storage, panic);
                })*
            }

            /// Takes out all that some dying nodes have. Their detach hooks have run.
            pub(crate) fn park(
                &mut self,
                nodes: &[NodeId],
                storage: &mut Storage,
                panic: &mut CaughtPanic,
            ) -> SideCopies {
                SideCopies {
                    $($name: side_table::Copies::park(&mut self.$name, nodes, storage, panic),)*
                }
            }

            /// Gives that back to the new nodes of `map`, which are the same nodes.
            pub(crate) fn revive(&mut self, parked: SideCopies, map: &NodeMap, storage: &mut Storage) {
                $(parked.$name.revive(&mut self.$name, map, storage);)*
            }

            pub(crate) fn snapshot(&self) -> Self {
                Self { $($name: self.$name.snapshot(),)* }
            }

            pub(crate) fn restore(&mut self, snapshot: Self, panic: &mut CaughtPanic) {
                $(self.$name.restore(snapshot.$name, panic);)*
            }

            pub(crate) fn shrink_to_fit(&mut self) {
                $(self.$name.shrink_to_fit();)*
            }

            pub(crate) fn heap_bytes(&self) -> usize {
                0 $(+ self.$name.heap_bytes())*
            }

            pub(crate) fn validate(&self, storage: &Storage) -> Validity {
                $(self.$name.validate(storage)?;)*
                Ok(())
            }
        }
    };
}

pub(super) use side_tables;
