//! One of the two sets in a search for pairs.

use std::cmp::Ordering;

use pleach_simd::Bounds;

use super::pair_query::Members;
use crate::base::box_tree::{BatchTree, Item, Turn, Workers};
use crate::base::threads::Chunks;
use crate::storage::Storage;
use crate::{Error, Frame, NodeId};

/// The nodes of a set, and a tree of their boxes.
#[derive(Default)]
pub(super) struct PairSet {
    /// In depth-first order. The ids of the items are indexes into this.
    pub(super) nodes: Vec<NodeId>,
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
        self.turns.clear();

        let (source, nodes) = (frame.scene.spatial(), &self.nodes);
        let (bounds, id) = (Bounds::EMPTY, 0);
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
        Ok(())
    }

    /// The union of its boxes.
    pub(super) fn bounds(&self) -> Bounds {
        let boxes = self.items.iter().map(|item| item.bounds);
        boxes.fold(Bounds::EMPTY, Bounds::union)
    }

    /// Leaves the boxes that do not touch `region` out of the tree.
    pub(super) fn confine(&mut self, region: Bounds) {
        self.items.retain(|Item { bounds, .. }| {
            (0..3).all(|i| region.min[i] <= bounds.max[i] && bounds.min[i] <= region.max[i])
        });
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

    pub(super) fn build_tree(&mut self, frame: Frame<'_>) {
        let (source, turns) = (frame.scene.spatial(), &self.turns);
        let turn_of = |id: u32| turns.get(id as usize).copied().unwrap_or(Turn::nth(id));
        let size = source.tuning.leaf_rows;
        let (kernels, threads) = (source.kernels, source.threads);
        self.tree
            .rebuild(&mut self.items, size, turn_of, Workers { kernels, threads });
    }
}
