//! A tree whose items move, come and go. It is kept up as an R-tree is, and never built again.
//!
//! - **A move within the leaf's margin** writes six bytes, and a removal clears one bit.
//! - **A new item** [goes](choose) to a *twig*, a node of leaves, whose centre is near and which it enlarges little.
//!   It takes a free row there if a leaf holds its box, or nearly does. That leaf is then packed again.
//! - **Many new items in one place,** such as a tile, make twigs of their own.
//! - **A twig is rebuilt** from its items' exact boxes if an item has found no place in it, or if a leaf has
//!   lost half its items. If that makes too many leaves, they become new twigs, each of which finds a parent
//!   in the same way. A node that overflows is split. A twig with too few items gives them to others.
//! - **The nodes above the twigs** are few, and are built anew once many twigs have come or gone.

mod choose;
mod moves;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{mem, slice};

use pleach_simd::{Bounds, Kernels, LANES, PACKED_ROWS, RowMask, prefetch};

pub(crate) use self::moves::Move;
use super::cluster::Clusterer;
use super::{BoxTree, Builder, Item, Layout, Leaf, NO_PARENT, Node, Subtree, Workers, girth};
use crate::base::memory::{heap_bytes, push_compact, release_excess};
use crate::base::threads::Chunks;
use crate::base::validate::{Validity, ensure};

/// The nodes above the twigs are built anew when one twig in so many has come or gone.
const WORN_ONE_IN: usize = 4;

/// A row of a leaf.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Entry(u32);

impl Entry {
    fn new(leaf: u32, row: usize) -> Self {
        Self(leaf * PACKED_ROWS as u32 + row as u32)
    }

    fn leaf(self) -> usize {
        self.0 as usize / PACKED_ROWS
    }

    fn row(self) -> usize {
        self.0 as usize % PACKED_ROWS
    }
}

/// A new item that no leaf of its twig can take.
#[derive(Clone, Copy, Debug)]
struct Misfit {
    twig: u32,
    item: Item,
}

/// A [`BoxTree`] that can be edited. It takes 4 more bytes for each id up to the greatest. The caller
/// knows which ids it holds.
#[derive(Debug)]
pub(crate) struct DynamicTree {
    tree: BoxTree,
    layout: Layout,
    /// Those that the caller last gave.
    kernels: Kernels,
    /// The most items of a leaf.
    leaf_rows: usize,
    /// By id, the item's [`Entry`]. They are atomic only so that the threads of a build can all write them.
    entries: Vec<AtomicU32>,
    free_nodes: Vec<u32>,
    free_leaves: Vec<u32>,
    /// The twigs to rebuild. One may be listed several times.
    worn_twigs: Vec<u32>,
    /// The leaves that have an item beyond their frame. One may be listed several times.
    outgrown_leaves: Vec<u32>,
    misfits: Vec<Misfit>,
    /// The items of twigs that had too few.
    orphans: Vec<Item>,
    /// How many twigs have come or gone since the nodes above them were built.
    twig_changes: usize,
    /// Scratch for the twigs, while that is done.
    builder: Builder,
    /// Scratch for the items of a twig, and for its new leaves.
    twig_items: Vec<Item>,
    twig_leaves: Vec<Item>,
}

impl DynamicTree {
    /// Every id must be less than `ids`.
    pub(crate) fn new(
        items: Vec<Item>,
        ids: usize,
        leaf_rows: usize,
        width: usize,
        workers: Workers<'_>,
    ) -> Self {
        let layout = Layout {
            leaf_items: leaf_rows - leaf_rows / 16,
            width,
            margin: 1.0 / 16.0,
        };
        let Workers { kernels, threads } = workers;
        let tasks = threads.task_count(items.len());
        let (mut tree, mut entries) = (BoxTree::new(items, layout, workers), Vec::new());
        threads.resize(&mut entries, ids, AtomicU32::default);
        threads.run(Chunks::new(&mut tree.leaves, tasks), &|task| {
            for (index, leaf) in (task.start as u32..).zip(&*task.items) {
                for row in leaf.rows() {
                    let Entry(entry) = Entry::new(index, row);
                    entries[leaf.ids[row] as usize].store(entry, Relaxed);
                }
            }
        });
        Self {
            tree,
            layout,
            kernels,
            leaf_rows,
            entries,
            free_nodes: Vec::new(),
            free_leaves: Vec::new(),
            worn_twigs: Vec::new(),
            outgrown_leaves: Vec::new(),
            misfits: Vec::new(),
            orphans: Vec::new(),
            twig_changes: 0,
            builder: Builder::default(),
            twig_items: Vec::new(),
            twig_leaves: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn tree(&self) -> &BoxTree {
        &self.tree
    }

    /// The median [`girth`] of a sample of the leaves, if it finds any.
    pub(crate) fn typical_girth(&self) -> Option<f32> {
        const SAMPLE: usize = 31;
        let leaves = &self.tree.leaves;
        let sample = leaves.iter().step_by(leaves.len().div_ceil(SAMPLE).max(1));
        let (mut girths, mut count) = ([0.0; SAMPLE], 0);
        for leaf in sample.filter(|leaf| leaf.used != 0) {
            (girths[count], count) = (girth(leaf.boxes.frame()), count + 1);
        }
        girths[..count].sort_unstable_by(f32::total_cmp);
        girths[..count].get(count / 2).copied()
    }

    /// Whether it holds far more memory than a tree of `items` items needs.
    pub(crate) fn is_oversized(&self, items: usize) -> bool {
        self.tree.leaves.len() > 4 * (items / self.layout.leaf_items + LANES)
    }

    /// Prefetches the first link of the chain that a removal follows.
    #[inline]
    pub(crate) fn prefetch_entry(&self, id: u32) {
        prefetch(&self.entries[id as usize]);
    }

    /// Prefetches the second.
    #[inline]
    pub(crate) fn prefetch_leaf(&self, id: u32) {
        prefetch(&self.tree.leaves[self.entry(id).leaf()].used);
    }

    /// Where an item is, for a [`Move`].
    #[inline]
    pub(crate) fn entry(&self, id: u32) -> Entry {
        Entry(self.entries[id as usize].load(Relaxed))
    }

    #[inline]
    pub(crate) fn remove(&mut self, id: u32) {
        let entry = self.entry(id);
        let leaf = &mut self.tree.leaves[entry.leaf()];
        leaf.used &= !(1 << entry.row());
        if leaf.used == 0 || leaf.rows().len() == self.leaf_rows / 2 {
            self.worn_twigs.push(leaf.parent);
        }
    }

    /// Adds new items, and rebuilds the worn twigs. `read_boxes` fills in the exact boxes of some items that
    /// the tree holds. Returns how many items were in those twigs.
    pub(crate) fn insert_and_repair(
        &mut self,
        new: &mut [Item],
        read_boxes: impl Fn(&mut [Item]),
        kernels: Kernels,
    ) -> usize {
        self.kernels = kernels;
        let twig_items = self.layout.leaf_items * self.layout.width;
        self.clusterer().cluster(new, twig_items);
        for group in new.chunks_mut(twig_items) {
            if group.len() == twig_items && self.is_compact(group) {
                let leaves = self.make_leaves(group);
                self.add_twigs(leaves);
            } else {
                group.iter().for_each(|&item| self.insert(item));
            }
        }
        let mut count = self.repair(
            twig_items / 4,
            4 * twig_items + self.tree.leaves.len() / 64,
            &read_boxes,
        );

        let mut orphans = mem::take(&mut self.orphans);
        orphans.drain(..).for_each(|item| self.insert(item));
        release_excess(&mut orphans, self.tree.leaves.len() / 8);
        self.orphans = orphans;
        count += self.repair(0, 0, &read_boxes);

        if self.twig_changes * WORN_ONE_IN > self.tree.leaves.len() / self.layout.width {
            self.rebuild_above_twigs();
        }
        self.builder.fit_to(self.tree.leaves.len());
        count
    }

    /// Rebuilds the worn twigs, and returns how many items they had. One with fewer than `least` is given
    /// up, and its items become orphans. Beyond `allowance` items, a twig stays worn unless it has a misfit.
    fn repair(
        &mut self,
        least: usize,
        allowance: usize,
        read_boxes: &impl Fn(&mut [Item]),
    ) -> usize {
        let repacked = self.repack_leaves(read_boxes);
        let (mut twigs, mut misfits) = (
            mem::take(&mut self.worn_twigs),
            mem::take(&mut self.misfits),
        );
        let mut items = mem::take(&mut self.twig_items);
        twigs.sort_unstable();
        twigs.dedup();
        misfits.sort_unstable_by_key(|misfit| (misfit.twig, misfit.item.id));
        let (mut waiting, mut count) = (misfits.drain(..).peekable(), repacked);
        twigs.retain(|&index| {
            // Without this, the first frame in which a crowd sets off would rebuild most of the tree.
            let is_needed = waiting.peek().is_some_and(|misfit| misfit.twig == index);
            if !is_needed && count >= allowance {
                return true;
            }
            let twig = Subtree { index, height: 1 };
            self.take_items(twig, &mut items);
            read_boxes(&mut items);
            while let Some(misfit) = waiting.next_if(|misfit| misfit.twig == index) {
                items.push(misfit.item);
            }
            count += items.len();
            if items.len() < least && self.parent(twig).is_some() {
                self.orphans.append(&mut items);
            }
            self.refill(twig, &mut items);
            false
        });
        drop(waiting);
        items.clear();
        let room = self.tree.leaves.len();
        release_excess(&mut twigs, room);
        release_excess(&mut misfits, room / 8);
        release_excess(&mut items, room / 8);
        (self.worn_twigs, self.misfits, self.twig_items) = (twigs, misfits, items);
        count
    }

    fn insert(&mut self, item: Item) {
        if self.tree.root.is_none() {
            self.tree.root = Some(self.add_node(1));
        }
        let twig = self.choose(item.bounds, 1);
        if let Some(index) = self.choose_leaf(twig, item.bounds) {
            let leaf = &mut self.tree.leaves[index as usize];
            let row = (RowMask::ALL - leaf.rows()).first().expect("it has room");
            (leaf.ids[row], leaf.used) = (item.id, leaf.used | 1 << row);
            if !leaf.boxes.try_set(row, &item.bounds) {
                self.outgrown_leaves.push(index);
            }
            set_entry(&mut self.entries, item.id, Entry::new(index, row));
            return;
        }
        let twig = twig.index;
        self.worn_twigs.push(twig);
        self.misfits.push(Misfit { twig, item });
    }

    /// Gives new frames to the leaves that have got items beyond theirs. Returns how many items they have.
    fn repack_leaves(&mut self, read_boxes: &impl Fn(&mut [Item])) -> usize {
        let (mut leaves, mut items, mut count) = (
            mem::take(&mut self.outgrown_leaves),
            mem::take(&mut self.twig_items),
            0,
        );
        leaves.sort_unstable();
        leaves.dedup();
        for index in leaves.drain(..) {
            let leaf = &mut self.tree.leaves[index as usize];
            items.clear();
            items.extend(leaf.unboxed_items());
            read_boxes(&mut items);
            leaf.fill(self.kernels, items.iter(), self.layout.margin);
            let twig = Subtree {
                index: leaf.parent,
                height: 1,
            };
            let node = &mut self.tree.nodes[twig.index as usize];
            node.boxes
                .set(node.lane_of(twig.child(index)), leaf.boxes.frame());
            self.record_entries(index);
            self.refit_above(twig);
            count += items.len();
        }
        release_excess(&mut leaves, self.tree.leaves.len());
        (self.outgrown_leaves, self.twig_items) = (leaves, items);
        count
    }

    fn rebuild_above_twigs(&mut self) {
        self.twig_changes = 0;
        let Some(root) = self.tree.root.filter(|root| root.height > 1) else {
            return;
        };
        self.free_above_twigs(root);
        let (builder, free) = (&mut self.builder, &mut self.free_nodes);
        let add = |nodes: &mut Vec<Node>| allocate(nodes, free, Node::EMPTY);
        self.tree.stack_up(builder, 1, self.layout, add);
    }

    /// Frees the nodes from `at` down to the twigs, which it gives to the builder.
    fn free_above_twigs(&mut self, at: Subtree) {
        self.free_nodes.push(at.index);
        for lane in self.node(at).used {
            let (bounds, id) = (self.node(at).boxes.get(lane), self.node(at).children[lane]);
            match at.height {
                2 => self.builder.items.push(Item { bounds, id }),
                _ => self.free_above_twigs(at.child(id)),
            }
        }
    }

    /// Frees the leaves of a twig, and replaces `items` with theirs, without boxes.
    fn take_items(&mut self, twig: Subtree, items: &mut Vec<Item>) {
        items.clear();
        let node = &self.tree.nodes[twig.index as usize];
        for index in node.used.into_iter().map(|lane| node.children[lane]) {
            let leaf = &mut self.tree.leaves[index as usize];
            items.extend(leaf.unboxed_items());
            leaf.used = 0;
            self.free_leaves.push(index);
        }
    }

    /// Makes leaves of `items`, and puts them in an emptied twig or in new ones that replace it.
    fn refill(&mut self, twig: Subtree, items: &mut [Item]) {
        let leaves = self.make_leaves(items);
        if (1..=self.layout.width).contains(&leaves.len()) {
            self.tree.fill_node(twig, &leaves);
            self.refit_above(twig);
            self.twig_leaves = leaves;
        } else {
            self.detach(twig);
            self.twig_changes += 1;
            self.add_twigs(leaves);
        }
    }

    /// Returns the boxes and the indexes of new leaves, in the list that is kept as `twig_leaves`.
    fn make_leaves(&mut self, items: &mut [Item]) -> Vec<Item> {
        let mut leaves = mem::take(&mut self.twig_leaves);
        leaves.clear();
        for group in even_groups(items, self.layout.leaf_items, self.clusterer()) {
            let mut leaf = Leaf::EMPTY;
            leaf.fill(self.kernels, group.iter(), self.layout.margin);
            let bounds = leaf.boxes.frame();
            let id = allocate(&mut self.tree.leaves, &mut self.free_leaves, leaf);
            self.record_entries(id);
            leaves.push(Item { bounds, id });
        }
        leaves
    }

    /// Puts new leaves into the tree, in new twigs.
    fn add_twigs(&mut self, mut leaves: Vec<Item>) {
        for group in even_groups(&mut leaves, self.layout.width, self.clusterer()) {
            let twig = self.add_node(1);
            let item = self.tree.fill_node(twig, group);
            self.attach(twig, item);
            self.twig_changes += 1;
        }
        self.twig_leaves = leaves;
    }

    fn record_entries(&mut self, index: u32) {
        let leaf = &self.tree.leaves[index as usize];
        for row in leaf.rows() {
            set_entry(&mut self.entries, leaf.ids[row], Entry::new(index, row));
        }
    }

    /// Puts a new twig, whose box and index are `item`, into the tree.
    fn attach(&mut self, twig: Subtree, mut item: Item) {
        match self.tree.root {
            None => return self.tree.root = Some(twig),
            Some(root) if root.height == twig.height => _ = self.add_root(root),
            Some(_) => {}
        }
        let mut parent = self.choose(item.bounds, twig.height + 1);
        loop {
            let (node, mut children) = (self.node(parent), [item; LANES + 1]);
            for (child, lane) in children.iter_mut().zip(node.used) {
                (child.bounds, child.id) = (node.boxes.get(lane), node.children[lane]);
            }
            let children = &mut children[..=node.used.len()];
            let mut groups = even_groups(children, self.layout.width, self.clusterer());
            self.tree
                .fill_node(parent, groups.next().expect("it has the new child"));
            self.refit_above(parent);
            let Some(overflow) = groups.next() else {
                return;
            };
            let sibling = self.add_node(parent.height);
            item = self.tree.fill_node(sibling, overflow);
            parent = self.parent(parent).unwrap_or_else(|| self.add_root(parent));
        }
    }

    /// Frees a node, and each ancestor that this leaves empty.
    fn detach(&mut self, mut node: Subtree) {
        loop {
            self.free_nodes.push(node.index);
            let Some(parent) = self.parent(node) else {
                return self.tree.root = None;
            };
            let above = &mut self.tree.nodes[parent.index as usize];
            above.used.set(above.lane_of(node), false);
            node = parent;
            if !above.used.is_empty() {
                break;
            }
        }
        self.refit_above(node);
        while let Some(root) = self.tree.root.filter(|root| root.height > 1)
            && let (Some(lane), 1) = (self.node(root).used.first(), self.node(root).used.len())
        {
            let child = root.child(self.node(root).children[lane]);
            self.free_nodes.push(root.index);
            *self.tree.parent_mut(child) = NO_PARENT;
            self.tree.root = Some(child);
        }
    }

    /// Brings the boxes above a node up to date with its children's.
    fn refit_above(&mut self, mut node: Subtree) {
        while let Some(parent) = self.parent(node) {
            let bounds = self.node(node).bounds();
            let above = &mut self.tree.nodes[parent.index as usize];
            above.boxes.set(above.lane_of(node), bounds);
            node = parent;
        }
    }

    /// Puts a new root above the old one, and returns it.
    fn add_root(&mut self, old: Subtree) -> Subtree {
        let (root, bounds) = (self.add_node(old.height + 1), self.node(old).bounds());
        self.tree.fill_node(
            root,
            &[Item {
                bounds,
                id: old.index,
            }],
        );
        *self.tree.root.insert(root)
    }

    fn add_node(&mut self, height: u32) -> Subtree {
        let index = allocate(&mut self.tree.nodes, &mut self.free_nodes, Node::EMPTY);
        Subtree { index, height }
    }

    fn clusterer(&mut self) -> &mut Clusterer {
        &mut self.builder.grouper.clusterer
    }

    fn node(&self, node: Subtree) -> &Node {
        &self.tree.nodes[node.index as usize]
    }

    fn parent(&self, node: Subtree) -> Option<Subtree> {
        let (index, height) = (self.node(node).parent, node.height + 1);
        (index != NO_PARENT).then_some(Subtree { index, height })
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.tree.heap_bytes()
            + heap_bytes(&self.entries)
            + heap_bytes(&self.free_nodes)
            + heap_bytes(&self.free_leaves)
            + heap_bytes(&self.worn_twigs)
            + heap_bytes(&self.outgrown_leaves)
            + heap_bytes(&self.misfits)
            + heap_bytes(&self.orphans)
            + self.builder.heap_bytes()
            + heap_bytes(&self.twig_items)
            + heap_bytes(&self.twig_leaves)
    }

    /// Checks the links, and that no node or leaf is lost.
    pub(crate) fn validate(&self) -> Validity {
        let (mut nodes, mut leaves) = (self.free_nodes.len(), self.free_leaves.len());
        let mut stack = Vec::from_iter(self.tree.root);
        ensure!(stack.iter().all(|&root| self.parent(root).is_none()));
        while let Some(at) = stack.pop() {
            let node = self.node(at);
            nodes += 1;
            ensure!((1..=self.layout.width).contains(&node.used.len()), "{at:?}");
            for lane in node.used {
                let child = at.child(node.children[lane]);
                if !child.is_leaf() {
                    ensure!(self.parent(child) == Some(at), "{child:?}");
                    ensure!(
                        self.node(child).bounds() == node.boxes.get(lane),
                        "{child:?}"
                    );
                    stack.push(child);
                    continue;
                }
                let leaf = &self.tree.leaves[child.index as usize];
                leaves += 1;
                ensure!(leaf.parent == at.index && leaf.boxes.frame() == node.boxes.get(lane));
                for row in leaf.rows() {
                    ensure!(self.entry(leaf.ids[row]) == Entry::new(child.index, row));
                }
            }
        }
        ensure!(nodes == self.tree.nodes.len() && leaves == self.tree.leaves.len());
        Ok(())
    }
}

impl Leaf {
    /// Its items, with boxes that have yet to be read.
    fn unboxed_items(&self) -> impl Iterator<Item = Item> {
        self.rows().counted().map(|row| Item {
            bounds: Bounds::EMPTY,
            id: self.ids[row % PACKED_ROWS],
        })
    }
}

impl Node {
    fn lane_of(&self, child: Subtree) -> usize {
        let mut lanes = self.used.into_iter();
        let lane = lanes.find(|&lane| self.children[lane] == child.index);
        lane.expect("a parent lists its child")
    }
}

/// Clusters items into as few groups of at most `most` as can be, of about one size.
fn even_groups<'a>(
    items: &'a mut [Item],
    most: usize,
    clusterer: &mut Clusterer,
) -> slice::Chunks<'a, Item> {
    let size = items
        .len()
        .div_ceil(items.len().div_ceil(most).max(1))
        .max(1);
    clusterer.cluster(items, size);
    items.chunks(size)
}

#[inline]
fn set_entry(entries: &mut Vec<AtomicU32>, id: u32, Entry(entry): Entry) {
    while entries.len() <= id as usize {
        push_compact(entries, AtomicU32::default());
    }
    *entries[id as usize].get_mut() = entry;
}

/// Stores a value in a free place, or at the end, and returns its index.
fn allocate<T>(all: &mut Vec<T>, free: &mut Vec<u32>, value: T) -> u32 {
    if let Some(index) = free.pop() {
        all[index as usize] = value;
        return index;
    }
    // Leaves are most of the index, so they grow by even less than other lists do.
    if all.len() == all.capacity() {
        all.reserve_exact(all.len() / 16 + 4);
    }
    all.push(value);
    all.len() as u32 - 1
}
