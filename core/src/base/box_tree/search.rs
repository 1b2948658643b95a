//! Ways through a tree: one node or leaf at a time.

use std::hint::select_unpredictable;
use std::slice;

use pleach_simd::{
    Ahead, Bounds, BoxBlock, Column, Kernels, LANES, PACKED_BLOCKS, PACKED_ROWS, PackedBoxes, ROWS,
    Rounding, RowMask, prefetch,
};

use super::{BoxTree, Item, Leaf, Subtree};

/// What a node or a leaf holds.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a> {
    /// Each contains everything below it. Those of a leaf are a little larger than its items' own.
    pub(crate) boxes: &'a [BoxBlock],
    /// The rows that are in use.
    pub(crate) rows: RowMask,
    /// By row, the ids of a leaf's items, or the numbers of a node's [children](Subtree::child).
    pub(crate) ids: &'a [u32],
}

/// The [`Contents`] of a node.
#[derive(Clone, Copy)]
pub(crate) struct Children<'a> {
    pub(crate) boxes: &'a BoxBlock,
    pub(crate) lanes: RowMask,
    pub(crate) numbers: &'a [u32; LANES],
}

/// The boxes of one column that have passed a test, less those that have been visited.
pub(crate) struct Hits {
    pub(crate) rows: RowMask,
    /// By row, how far away the box is.
    pub(crate) distances: Column<f32>,
}

impl Hits {
    /// Runs a test that returns the rows that pass, and writes their distances.
    #[inline(always)]
    pub(crate) fn of(test: impl FnOnce(&mut Column<f32>) -> RowMask) -> Self {
        let mut distances = [0.0; ROWS];
        let rows = test(&mut distances);
        Self { rows, distances }
    }

    /// Takes out the nearest box, unless it lies beyond `limit`.
    #[inline]
    pub(crate) fn take_nearest(&mut self, limit: f32) -> Option<usize> {
        // Distances are not negative, so their bit patterns sort as their values do.
        let key = |row: usize| u64::from(self.distances[row].to_bits()) << 32 | row as u64;
        let row = self.rows.into_iter().map(key).min()? as usize % ROWS;
        (self.distances[row] <= limit).then(|| {
            self.rows.set(row, false);
            row
        })
    }
}

impl BoxTree {
    /// Calls `read` with what a node or a leaf holds.
    #[inline(always)]
    pub(crate) fn open<T>(
        &self,
        kernels: Kernels,
        subtree: Subtree,
        read: impl FnOnce(Contents<'_>) -> T,
    ) -> T {
        let mut unpacked;
        let (rows, ids) = self.rows_and_ids(subtree);
        let boxes = if subtree.is_leaf() {
            unpacked = [BoxBlock::EMPTY; PACKED_BLOCKS];
            self.unpack(kernels, subtree, (rows, Rounding::Outward), &mut unpacked);
            &unpacked[..]
        } else {
            slice::from_ref(&self.nodes[subtree.index as usize].boxes)
        };
        read(Contents { boxes, rows, ids })
    }

    /// What a node holds.
    #[inline(always)]
    pub(crate) fn children(&self, node: Subtree) -> Children<'_> {
        let node = &self.nodes[node.index as usize];
        Children {
            boxes: &node.boxes,
            lanes: node.used,
            numbers: &node.children,
        }
    }

    /// How many leaves it has. Some may be empty.
    pub(crate) fn leaf_count(&self) -> usize {
        self.leaves.len()
    }

    /// The ids of the items in the leaf with a number under [`BoxTree::leaf_count`].
    #[inline(always)]
    pub(crate) fn leaf_ids(&self, number: usize) -> impl Iterator<Item = u32> {
        let leaf = &self.leaves[number];
        (leaf.rows().into_iter()).map(|row| leaf.ids[row % PACKED_ROWS])
    }

    /// The boxes of a leaf's items.
    #[inline(always)]
    pub(crate) fn item_boxes(&self, leaf: Subtree) -> &PackedBoxes {
        &self.leaves[leaf.index as usize].boxes
    }

    /// Unpacks the boxes of some rows of a leaf.
    #[inline(always)]
    pub(crate) fn unpack(
        &self,
        kernels: Kernels,
        leaf: Subtree,
        (rows, rounding): (RowMask, Rounding),
        boxes: &mut [BoxBlock; PACKED_BLOCKS],
    ) {
        kernels.unpack_boxes(
            &self.leaves[leaf.index as usize].boxes,
            rows,
            rounding,
            boxes,
        );
    }

    /// The [contents](Contents) of a node or a leaf, without their boxes.
    #[inline(always)]
    pub(crate) fn rows_and_ids(&self, subtree: Subtree) -> (RowMask, &[u32]) {
        if subtree.is_leaf() {
            let leaf = &self.leaves[subtree.index as usize];
            (leaf.rows(), &leaf.ids)
        } else {
            let node = &self.nodes[subtree.index as usize];
            (node.used, &node.children)
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, subtree: Subtree) {
        match subtree.is_leaf() {
            true => prefetch(&self.leaves[subtree.index as usize]),
            false => prefetch(&self.nodes[subtree.index as usize]),
        }
    }

    /// As [`BoxTree::prefetch`], where nodes and leaves come in no order. It takes no branch, and so fetches a
    /// leaf's length of either.
    #[inline(always)]
    pub(crate) fn prefetch_either(&self, subtree: Subtree) {
        const LINES: usize = size_of::<Leaf>().div_ceil(64);
        let index = subtree.index as usize;
        let leaf = self.leaves.as_ptr().wrapping_add(index);
        let node = self.nodes.as_ptr().wrapping_add(index).cast();
        Ahead::of(select_unpredictable(subtree.is_leaf(), leaf, node)).step(LINES);
    }

    /// Prefetches just what [`BoxTree::rows_and_ids`] reads.
    #[inline(always)]
    pub(crate) fn prefetch_ids(&self, subtree: Subtree) {
        if subtree.is_leaf() {
            let leaf = &self.leaves[subtree.index as usize];
            prefetch(&leaf.used);
            prefetch(&leaf.ids);
        } else {
            prefetch(&self.nodes[subtree.index as usize].used);
        }
    }

    /// Every item, with the part that its packed box and all the boxes above it have in common. It is for
    /// tests.
    pub(crate) fn items(&self, kernels: Kernels) -> Vec<Item> {
        let (min, max) = ([f32::NEG_INFINITY; 3], [f32::INFINITY; 3]);
        let mut stack = Vec::from_iter(self.root.map(|root| (root, Bounds { min, max })));
        let mut items = Vec::new();
        while let Some((subtree, above)) = stack.pop() {
            self.open(kernels, subtree, |Contents { boxes, rows, ids }| {
                for row in rows {
                    let (own, id) = (boxes[row / LANES].get(row % LANES), ids[row]);
                    assert!(own.is_finite());
                    let bounds = Bounds {
                        min: [0, 1, 2].map(|axis| own.min[axis].max(above.min[axis])),
                        max: [0, 1, 2].map(|axis| own.max[axis].min(above.max[axis])),
                    };
                    match subtree.is_leaf() {
                        true => items.push(Item { bounds, id }),
                        false => stack.push((subtree.child(id), bounds)),
                    }
                }
            });
        }
        items
    }
}
