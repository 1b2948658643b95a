//! Moves that leave the shape of the tree as it is.

use pleach_simd::Bounds;

use super::{DynamicTree, Entry};
use crate::base::box_tree::{Item, Leaf, Workers};
use crate::base::lookahead;
use crate::base::threads::{Partition, TaskState};

/// An item's new box.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub(crate) item: Item,
    pub(crate) entry: Entry,
}

impl DynamicTree {
    /// Gives each item its new box, if its leaf holds that, and otherwise lists it in one of `refused`.
    pub(crate) fn try_moves(
        &mut self,
        moves: &[Move],
        refused: &mut [TaskState<Vec<u32>>],
        Workers { kernels, threads }: Workers<'_>,
    ) {
        // Each task has some of the leaves, and picks its own moves out of all.
        let (leaves, tasks) = (self.tree.leaves.len(), refused.len());
        for (index, state) in refused.iter_mut().enumerate() {
            state.start = index * leaves / tasks;
        }
        let (items, states) = (&mut self.tree.leaves[..], refused);
        threads.run(
            Partition { items, states },
            &|Partition { items, states }| {
                let TaskState { start, scratch } = &mut states[0];
                kernels.with_instructions(
                    #[inline(always)]
                    || move_within(items, *start, moves, scratch),
                );
            },
        );
    }

    /// Moves the whole tree, after which every item has to be [moved](Self::try_moves) or removed. It
    /// fails, and leaves the tree unusable, if a box does not stay finite.
    pub(crate) fn try_translate(&mut self, offset: [f32; 3]) -> bool {
        // Rounding is monotonic, so each box still contains those below it.
        let moved = |Bounds { min, max }| {
            let [min, max] =
                [min, max].map(|corner| [0, 1, 2].map(|axis| corner[axis] + offset[axis]));
            Bounds { min, max }
        };
        for leaf in &mut self.tree.leaves {
            leaf.boxes.set_frame(moved(leaf.boxes.frame()));
        }
        for node in &mut self.tree.nodes {
            for lane in node.used {
                node.boxes.set(lane, moved(node.boxes.get(lane)));
            }
        }
        let root = self.tree.root;
        root.is_none_or(|root| self.node(root).bounds().is_finite())
    }
}

/// Makes those of `moves` that concern some leaves, the first of which has the index `first`.
#[inline(always)]
fn move_within(leaves: &mut [Leaf], first: usize, moves: &[Move], refused: &mut Vec<u32>) {
    let index_of = |change: &Move| change.entry.leaf().wrapping_sub(first);
    let mut own = [0; u8::MAX as usize + 1];
    for moves in moves.chunks(own.len()) {
        let mut count = 0;
        for (index, change) in moves.iter().enumerate() {
            own[count % own.len()] = index as u8;
            count += usize::from(index_of(change) < leaves.len());
        }
        // A move trails its prefetch, so the first turns only fill the pipeline.
        let own = |turn: usize| {
            own[..count]
                .get(turn)
                .map(|&index| &moves[usize::from(index)])
        };
        for turn in 0..count + lookahead::INDEX_ITEMS {
            if let Some(coming) = own(turn) {
                leaves[index_of(coming)]
                    .boxes
                    .prefetch_row(coming.entry.row());
            }
            if let Some(change @ Move { item, entry }) =
                own(turn.wrapping_sub(lookahead::INDEX_ITEMS))
                && !leaves[index_of(change)]
                    .boxes
                    .try_set(entry.row(), &item.bounds)
            {
                refused.push(item.id);
            }
        }
    }
}
