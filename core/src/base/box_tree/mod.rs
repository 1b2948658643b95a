//! A tree of boxes, for items that come in no spatial order.
//!
//! The plain structure is a list of [`Item`]s, which a search tests one by one. Here the items lie in
//! *leaves* of up to 32 that are near each other, under *nodes* of up to eight children. All leaves are
//! equally far from the root. One SIMD test decides a node's children, and four a leaf's items.
//!
//! A leaf packs each box into six bytes, and rounds it outward. So a search finds every item that it
//! should and a few more, and the caller tests those again by their exact boxes.
//!
//! [`cluster`] decides what goes together, and [`groups`] shares that between threads. [`build`] makes a tree of the
//! groups, and [`search`] goes through one.
//! [`edit`] keeps one up while its items change, and [`batches`] finds the pairs between two sets.

mod bins;
mod cluster;
mod cells;
mod groups;
mod build;
mod by_area;
mod search;
mod edit;
mod batches;
#[cfg(test)]
mod tests;

use pleach_simd::{Bounds, BoxBlock, LANES, PACKED_ROWS, PackedBoxes, RowMask};

pub(crate) use self::batches::{Batch, BatchTree, Match, Turn, grow};
pub(crate) use self::build::{Builder, Layout, Workers};
pub(crate) use self::edit::{DynamicTree, Entry, Move};
pub(crate) use self::search::{Contents, Hits};
use super::memory::heap_bytes;

/// A finite box, and the caller's number for it.
#[derive(Clone, Copy, Debug, bytemuck::Zeroable)]
pub(crate) struct Item {
    pub(crate) bounds: Bounds,
    pub(crate) id: u32,
}

/// A node or a leaf of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Subtree {
    /// An index into the nodes or the leaves.
    index: u32,
    /// Zero for a leaf, and for a node one more than for its children.
    height: u32,
}

impl Subtree {
    #[inline]
    pub(crate) fn is_leaf(self) -> bool {
        self.height == 0
    }

    /// It as one number, whose top bit is clear.
    #[inline]
    pub(crate) fn to_bits(self) -> u64 {
        u64::from(self.height) << 32 | u64::from(self.index)
    }

    #[inline]
    pub(crate) fn from_bits(bits: u64) -> Self {
        let (index, height) = (bits as u32, (bits >> 32) as u32);
        Self { index, height }
    }

    /// The child that [`BoxTree::open`] lists for this node as `number`.
    #[inline]
    pub(crate) fn child(self, number: u32) -> Self {
        Self {
            index: number,
            height: self.height - 1,
        }
    }
}

/// The parent of the root.
const NO_PARENT: u32 = u32::MAX;

#[derive(Clone, Debug)]
#[repr(C, align(64))]
struct Node {
    boxes: BoxBlock,
    children: [u32; LANES],
    /// The lanes that hold a child. Only the root may have none.
    used: RowMask,
    parent: u32,
}

impl Node {
    const EMPTY: Self = Self {
        boxes: BoxBlock::EMPTY,
        children: [0; LANES],
        used: RowMask::NONE,
        parent: NO_PARENT,
    };

    fn bounds(&self) -> Bounds {
        let boxes = self.used.into_iter().map(|lane| self.boxes.get(lane));
        boxes.fold(Bounds::EMPTY, Bounds::union)
    }
}

#[derive(Clone, Debug)]
#[repr(C, align(32))]
struct Leaf {
    /// Their frame is the leaf's box in its parent.
    boxes: PackedBoxes,
    /// A bit for each row that holds an item.
    used: u32,
    parent: u32,
    ids: [u32; PACKED_ROWS],
}

impl Leaf {
    const EMPTY: Self = Self {
        used: 0,
        parent: NO_PARENT,
        boxes: PackedBoxes::new(Bounds::EMPTY),
        ids: [0; PACKED_ROWS],
    };

    #[inline]
    fn rows(&self) -> RowMask {
        RowMask(self.used.into())
    }
}

/// A tree of boxes. It takes about 12 bytes for each item, and at least 608.
#[derive(Clone, Debug, Default)]
pub(crate) struct BoxTree {
    nodes: Vec<Node>,
    leaves: Vec<Leaf>,
    /// A node, or `None` in a tree without items.
    root: Option<Subtree>,
}

impl BoxTree {
    /// The node that holds all the items, if there are any.
    #[inline]
    pub(crate) fn root(&self) -> Option<Subtree> {
        self.root
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.nodes) + heap_bytes(&self.leaves)
    }
}

/// An eighth of the sum of a box's sides, which is finite for any finite box. Unlike an area or a volume,
/// it tells flat boxes apart.
#[inline]
pub(crate) fn girth(Bounds { min, max }: Bounds) -> f32 {
    (0..3)
        .map(|axis| max[axis] * 0.125 - min[axis] * 0.125)
        .sum()
}
