//! One of the two sets in a search for pairs.
//!
//! Its nodes go into batches of near neighbours. Finding those takes a third of a search. But the spatial index has done
//! that already, so a set with most of the scene takes one batch from each leaf of the index.

use std::cmp::Ordering;

use pleach_simd::{Bounds, RowMask, prefetch};

use super::pair_query::Members;
use crate::base::box_tree::{Batch, BatchTree, Item, Turn, Workers};
use crate::base::lookahead;
use crate::base::threads::Chunks;
use crate::spatial::{Settled, Source};
use crate::storage::{PageRows, Storage};
use crate::types::Slot;
use crate::{Error, Frame, NodeId};

/// Stands for a slot whose node is not in the set.
const NO_MEMBER: Item = Item {
    bounds: Bounds::EMPTY,
    id: u32::MAX,
};

/// The nodes that a set has in one page.
#[derive(Clone, Copy, Default)]
struct PageMembers {
    rows: RowMask,
    /// The index of the first in the set.
    first: u32,
}

impl PageMembers {
    /// The index in the set of one of the rows.
    #[inline(always)]
    fn index_of(self, row: usize) -> u32 {
        self.first + self.rows.count_before(row) as u32
    }
}

/// The nodes of a set, and a tree of their boxes.
#[derive(Default)]
pub(super) struct PairSet {
    /// In depth-first order. The ids of the items are indexes into this.
    pub(super) nodes: Vec<NodeId>,
    /// Their rows, in the same order.
    parts: Vec<PageRows>,
    /// The same by page id, if the index gives the batches.
    by_page: Vec<PageMembers>,
    /// By slot, the items that it gives.
    by_slot: Vec<Item>,
    /// The items that it does not give.
    items: Vec<Item>,
    /// By node. It is empty if the set is paired with itself, where a node's turn is its index.
    turns: Vec<Turn>,
    pub(super) tree: BatchTree,
}

impl PairSet {
    /// Makes this the set of the members whose boxes touch `region`.
    pub(super) fn gather(
        &mut self,
        frame: Frame<'_>,
        members: &Members,
        region: Bounds,
    ) -> Result<(), Error> {
        let frame = members.root.map_or(Ok(frame), |root| frame.under(root))?;
        frame.query_box(&bytemuck::cast(region), &members.filter, &mut self.nodes);
        self.parts.clear();
        self.turns.clear();
        let storage = frame.storage();
        let rows = (self.nodes.iter().enumerate()).map(|(index, node)| {
            if let Some(coming) = self.nodes.get(index + lookahead::SORT_SLOTS) {
                storage.prefetch_slot(coming.slot());
            }
            PageRows::only(storage.location(node.slot()))
        });
        let last = rows.reduce(|open, next| {
            if open.page != next.page {
                self.parts.push(open);
                return next;
            }
            let rows = open.rows | next.rows;
            PageRows { rows, ..open }
        });
        self.parts.extend(last);
        Ok(())
    }

    /// The union of its boxes.
    pub(super) fn bounds(&self, source: Source<'_>) -> Bounds {
        let boxes = self.parts.iter().map(|&part| source.union_of_rows(part));
        boxes.fold(Bounds::EMPTY, Bounds::union)
    }

    /// Gives turns to the nodes of two sets, so that every pair counts, but just once if both its nodes are in both
    /// sets.
    pub(super) fn take_turns(first: &mut Self, second: &mut Self, storage: &Storage) {
        first.turns.resize(first.nodes.len(), Turn::FIRST);
        second.turns.resize(second.nodes.len(), Turn::LAST);
        let (mut i, mut j) = (0, 0);
        while let (Some(a), Some(b)) = (first.nodes.get(i), second.nodes.get(j)) {
            let order = storage.compare(storage.location(a.slot()), storage.location(b.slot()));
            if order == Ordering::Equal {
                [first.turns[i], second.turns[j]] = [Turn::nth(i as u32); 2];
            }
            i += usize::from(order.is_le());
            j += usize::from(order.is_ge());
        }
    }

    pub(super) fn build_tree(&mut self, source: Source<'_>) {
        let has_most = 2 * self.nodes.len() >= source.storage.len();
        let settled = source.index.settled(source.storage).filter(|_| has_most);
        match settled {
            Some(settled) => {
                self.list_loose_items(source.storage, settled);
                self.list_items_by_slot(source);
            }
            None => self.list_all_items(source),
        }

        let (kernels, threads, turns) = (source.kernels, source.threads, &self.turns);
        let turn_of = |id: u32| turns.get(id as usize).copied().unwrap_or(Turn::nth(id));
        let fill_from_leaves = |batches: &mut [Batch]| {
            let Some(Settled { tree, .. }) = settled else {
                return;
            };
            let items = |leaf| tree.leaf_ids(leaf).map(|slot| &self.by_slot[slot as usize]);
            let tasks = threads.task_count(self.nodes.len());
            threads.run(Chunks::new(batches, tasks), &|task| {
                for (leaf, batch) in (task.start..).zip(task.items) {
                    if leaf + 1 < tree.leaf_count() {
                        items(leaf + 1).for_each(prefetch);
                    }
                    let members = items(leaf).filter(|item| item.id != NO_MEMBER.id);
                    batch.fill(kernels, members, turn_of);
                }
            });
        };
        let leaves = settled.map_or(0, |settled| settled.tree.leaf_count());
        let (size, workers) = (source.tuning.leaf_rows, Workers { kernels, threads });
        (self.tree).rebuild(
            &mut self.items,
            size,
            turn_of,
            leaves,
            fill_from_leaves,
            workers,
        );
    }

    fn list_all_items(&mut self, source: Source<'_>) {
        let (nodes, bounds, id) = (&self.nodes, Bounds::EMPTY, 0);
        self.items.resize(nodes.len(), Item { bounds, id });
        let items = Chunks::new(&mut self.items, source.threads.task_count(nodes.len()));
        source.threads.run(items, &|task| {
            for (index, item) in (task.start..).zip(task.items) {
                let bounds = source.own_box(source.storage.location(nodes[index].slot()));
                *item = Item {
                    bounds: bounds.expect("a query lists nodes with boxes").to_bounds(),
                    id: index as u32,
                };
            }
        });
    }

    /// Lists the items that the index has in no leaf, and fills `by_page` for the others.
    fn list_loose_items(&mut self, storage: &Storage, settled: Settled<'_>) {
        self.items.clear();
        self.by_page.clear();
        (self.by_page).resize(storage.pages.id_count(), PageMembers::default());
        let mut first = 0;
        for &PageRows { page, rows } in &self.parts {
            let members = PageMembers { rows, first };
            self.by_page[page.index()] = members;
            first += rows.len() as u32;
            for row in rows - settled.rows(page) {
                let (bounds, id) = (storage.world(page).boxes.get(row), members.index_of(row));
                self.items.push(Item { bounds, id });
            }
        }
    }

    /// A box in a page lies in three cache lines, at the end of a chain of misses. Copying all in order first takes half
    /// as long as fetching each from there for its leaf.
    fn list_items_by_slot(&mut self, source: Source<'_>) {
        let (storage, threads, by_page) = (source.storage, source.threads, &self.by_page);
        threads.resize(&mut self.by_slot, storage.slot_count(), || NO_MEMBER);
        let slots = Chunks::new(&mut self.by_slot, threads.task_count(storage.len()));
        threads.run(slots, &|task| {
            let (first, rows) = (task.start as u32, storage.attached_rows());
            source.kernels.with_instructions(
                #[inline(always)]
                || {
                    for (slot, item) in (first..).map(Slot).zip(task.items) {
                        let at = rows(slot).map(|at| (at, by_page[at.page().index()]));
                        *item = match at {
                            Some((at, members)) if members.rows.contains(at.row()) => Item {
                                bounds: storage.world(at.page()).boxes.get(at.row()),
                                id: members.index_of(at.row()),
                            },
                            _ => NO_MEMBER,
                        };
                    }
                },
            );
        });
    }
}
