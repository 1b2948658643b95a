//! Ways through a tree: one step at a time, or from near to far.

use std::slice;

use pleach_simd::{
    Bounds, BoxBlock, Column, Kernels, LANES, PACKED_BLOCKS, PackedBoxes, ROWS, Rounding, RowMask,
    prefetch,
};

use super::{BoxTree, Item, Subtree};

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

/// A search that takes near boxes first, so that what it finds can rule out the rest.
pub(crate) trait NearestFirst {
    /// Those of `rows` whose boxes may hold what is sought. It writes their distances, which must not
    /// be negative, and not greater for a box than for any box within it.
    fn measure(
        &mut self,
        boxes: &[BoxBlock],
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask;

    /// As [`measure`](Self::measure), for the boxes of a leaf.
    #[inline(always)]
    fn measure_packed(
        &mut self,
        kernels: Kernels,
        packed: &PackedBoxes,
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        with_unpacked(kernels, packed, rows, |boxes| {
            self.measure(boxes, rows, distances)
        })
    }

    /// The distance beyond which nothing counts any more.
    fn limit(&self) -> f32;

    /// Says that an item is likely to be visited soon.
    #[inline]
    fn prefetch(&self, _id: u32) {}

    /// Takes an item whose packed box has passed.
    fn visit(&mut self, id: u32);
}

/// Calls `read` with some rows of packed boxes, rounded outward.
#[inline(always)]
pub(crate) fn with_unpacked<T>(
    kernels: Kernels,
    packed: &PackedBoxes,
    rows: RowMask,
    read: impl FnOnce(&[BoxBlock]) -> T,
) -> T {
    let mut boxes = [BoxBlock::EMPTY; PACKED_BLOCKS];
    kernels.unpack_boxes(packed, rows, Rounding::Outward, &mut boxes);
    read(&boxes)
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
        take_nearest(&mut self.rows, &self.distances, limit)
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

    /// Visits the items that pass a search's test, roughly from near to far.
    #[inline]
    pub(crate) fn nearest_first(&self, kernels: Kernels, search: &mut impl NearestFirst) {
        if let Some(root) = self.root {
            self.enter(kernels, root, search, &mut [0.0; ROWS]);
        }
    }

    /// Goes through a node. `distances` is scratch.
    fn enter(
        &self,
        kernels: Kernels,
        at: Subtree,
        search: &mut impl NearestFirst,
        distances: &mut Column<f32>,
    ) {
        let node = &self.nodes[at.index as usize];
        let lanes = search.measure(slice::from_ref(&node.boxes), node.used, distances);
        let (mut order, mut count) = ([0; LANES], 0);
        for lane in lanes {
            self.prefetch(at.child(node.children[lane % LANES]));
            let (key, mut place) = (sort_key(distances, lane), count);
            while place > 0 && order[(place - 1) % LANES] > key {
                order[place % LANES] = order[(place - 1) % LANES];
                place -= 1;
            }
            (order[place % LANES], count) = (key, count + 1);
        }
        for &key in &order[..count] {
            if f32::from_bits((key >> 32) as u32) > search.limit() {
                return;
            }
            match at.child(node.children[key as usize % LANES]) {
                leaf if leaf.is_leaf() => self.enter_leaf(kernels, leaf, search, distances),
                below => self.enter(kernels, below, search, distances),
            }
        }
    }

    #[inline(always)]
    fn enter_leaf(
        &self,
        kernels: Kernels,
        at: Subtree,
        search: &mut impl NearestFirst,
        distances: &mut Column<f32>,
    ) {
        let leaf = &self.leaves[at.index as usize];
        let mut rows = search.measure_packed(kernels, &leaf.boxes, leaf.rows(), distances);
        rows.into_iter()
            .for_each(|row| search.prefetch(leaf.ids[row]));
        while let Some(row) = take_nearest(&mut rows, distances, search.limit()) {
            search.visit(leaf.ids[row]);
        }
    }
}

/// Sorts rows by their distances. Those are not negative, so their bit patterns sort as their values do.
#[inline(always)]
fn sort_key(distances: &Column<f32>, row: usize) -> u64 {
    u64::from(distances[row].to_bits()) << 32 | row as u64
}

#[inline(always)]
fn take_nearest(rows: &mut RowMask, distances: &Column<f32>, limit: f32) -> Option<usize> {
    let row = rows.into_iter().map(|row| sort_key(distances, row)).min()? as usize % ROWS;
    (distances[row] <= limit).then(|| {
        rows.set(row, false);
        row
    })
}

impl BoxTree {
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
