//! Builds a tree from the bottom up: it clusters the items into leaves, the leaves into nodes, and so on
//! until one node is left.

use pleach_simd::{Kernels, LANES, PACKED_ROWS, RowMask};

use super::groups::{Grouper, Output};
use super::{BoxTree, Item, Leaf, NO_PARENT, Node, Subtree};
use crate::base::memory::{heap_bytes, release_excess};
use crate::base::threads::Threads;

/// How a tree is cut up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Layout {
    /// How many items a new leaf gets, from 1 to 32.
    pub(crate) leaf_items: usize,
    /// The most children of a node, from 2 to 8.
    pub(crate) width: usize,
    /// How far a leaf reaches beyond its items on every side, as a fraction of its length.
    pub(crate) margin: f32,
}

impl Layout {
    /// For a tree that never changes.
    pub(crate) const FULL: Self = Self {
        leaf_items: PACKED_ROWS,
        width: LANES,
        margin: 0.0,
    };
}

/// What a build runs on. The tree does not depend on it.
#[derive(Clone, Copy)]
pub(crate) struct Workers<'a> {
    pub(crate) kernels: Kernels,
    pub(crate) threads: &'a Threads,
}

impl Workers<'static> {
    /// For a build within a task, or apart from any scene.
    pub(crate) const THIS_THREAD: Self = Self {
        kernels: Kernels::PORTABLE,
        threads: &Threads::new(usize::MAX),
    };
}

/// The items of a tree that is about to be built, and scratch space. Building again and again with one
/// builder and one tree allocates nothing.
#[derive(Debug, Default)]
pub(crate) struct Builder {
    pub(crate) items: Vec<Item>,
    pub(super) grouper: Grouper,
}

impl Builder {
    /// Frees the memory that far more than `items` needed.
    pub(crate) fn fit_to(&mut self, items: usize) {
        release_excess(&mut self.items, items);
        self.grouper.fit_to(items);
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.items) + self.grouper.heap_bytes()
    }
}

impl BoxTree {
    /// The tree of some items. It is the same on any number of threads, and takes time n log n.
    pub(crate) fn new(items: Vec<Item>, layout: Layout, workers: Workers<'_>) -> Self {
        let (mut tree, grouper) = (Self::default(), Grouper::default());
        tree.rebuild(&mut Builder { items, grouper }, layout, workers);
        tree.leaves.shrink_to_fit();
        tree
    }

    /// Replaces the tree with that of the builder's items, which it takes.
    pub(crate) fn rebuild(&mut self, builder: &mut Builder, layout: Layout, workers: Workers<'_>) {
        let Builder { items, grouper } = builder;
        let leaves = Output {
            made: &mut self.leaves,
            skipped: 0,
            blank: Leaf::EMPTY,
        };
        grouper.make(items, layout.leaf_items, leaves, workers, |leaf, group| {
            leaf.fill(workers.kernels, group.iter(), layout.margin);
        });
        let count = self.leaves.len();
        release_excess(&mut self.leaves, count);

        self.nodes.clear();
        let room = self.leaves.len() / (layout.width - 1);
        release_excess(&mut self.nodes, room);
        self.nodes
            .reserve_exact(room + room.max(1).ilog2() as usize + 1);
        items.clear();
        items.extend((0..).zip(&self.leaves).map(|(id, leaf)| Item {
            bounds: leaf.boxes.frame(),
            id,
        }));
        self.stack_up(builder, 0, layout, |nodes| {
            nodes.push(Node::EMPTY);
            nodes.len() as u32 - 1
        });
    }

    /// Makes the levels above the builder's items, which it takes. They stand for all the subtrees of some
    /// height. `add_node` adds an empty node, and returns its index.
    pub(super) fn stack_up(
        &mut self,
        Builder { items, grouper }: &mut Builder,
        mut height: u32,
        layout: Layout,
        mut add_node: impl FnMut(&mut Vec<Node>) -> u32,
    ) {
        while items.len() > usize::from(height > 0) {
            height += 1;
            grouper.clusterer.cluster(items, layout.width);
            let count = items.len().div_ceil(layout.width);
            for group in 0..count {
                let children = &items[group * layout.width..];
                let children = &children[..children.len().min(layout.width)];
                let index = add_node(&mut self.nodes);
                items[group] = self.fill_node(Subtree { index, height }, children);
            }
            items.truncate(count);
        }
        self.root = items.pop().map(|root| Subtree {
            index: root.id,
            height,
        });
        if let Some(root) = self.root {
            *self.parent_mut(root) = NO_PARENT;
        }
    }

    /// Makes `children`, whose ids are indexes of leaves or nodes, the only ones of `node`. Returns the
    /// like item for the node.
    pub(super) fn fill_node(&mut self, node: Subtree, children: &[Item]) -> Item {
        for child in children {
            *self.parent_mut(node.child(child.id)) = node.index;
        }
        let filled = &mut self.nodes[node.index as usize];
        filled.used = RowMask::before(children.len());
        for (lane, child) in children.iter().enumerate() {
            filled.boxes.set(lane, child.bounds);
            filled.children[lane] = child.id;
        }
        Item {
            bounds: filled.bounds(),
            id: node.index,
        }
    }

    pub(super) fn parent_mut(&mut self, child: Subtree) -> &mut u32 {
        match child.is_leaf() {
            true => &mut self.leaves[child.index as usize].parent,
            false => &mut self.nodes[child.index as usize].parent,
        }
    }
}

impl Leaf {
    /// A leaf of from 1 to 32 items.
    pub(super) fn new(items: &[Item], margin: f32) -> Self {
        let mut leaf = Self::EMPTY;
        leaf.fill(Kernels::PORTABLE, items.iter(), margin);
        leaf
    }

    /// Replaces its items with from 1 to 32 others.
    #[inline]
    pub(super) fn fill<'a>(
        &mut self,
        kernels: Kernels,
        items: impl ExactSizeIterator<Item = &'a Item> + Clone,
        margin: f32,
    ) {
        self.used = RowMask::before(items.len()).0 as u32;
        // The rows that are not used repeat a box, and so leave the frame as it is.
        let first = items.clone().next().expect("a new leaf has an item");
        let mut boxes = [&first.bounds; PACKED_ROWS];
        for ((bounds, id), item) in boxes.iter_mut().zip(&mut self.ids).zip(items) {
            (*bounds, *id) = (&item.bounds, item.id);
        }
        kernels.pack_boxes(&boxes, margin, &mut self.boxes);
    }
}
