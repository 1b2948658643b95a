//! Goes through the index from near to far, in steps that each wait for memory just once.
//!
//! The way to a node is a chain of cache misses: nodes of a tree, a leaf, a slot, a row. Eight misses that come
//! together take little longer than one. So a step follows one link of several chains, and prefetches the next:
//!
//! 1. **Visit** the items whose rows the last step has prefetched. That may lower the limit.
//! 2. **Locate** those whose slots it has prefetched.
//! 3. **Open** the nearest few nodes and leaves, of both trees. That gives more of those, and items.
//! 4. **Choose** the nearest few items.
//!
//! Some of that work is for boxes that a hit then rules out. It changes no result.

use std::slice;

use pleach_simd::{Column, LANES, PACKED_ROWS, ROWS, RowMask};

use super::parts::{Branch, Item};
use super::queue::{Entry, List, Queue};
use super::{Gauge, NearestFirst, Visit};
use crate::base::lookahead::NEAREST_PARTS as WIDTH;
use crate::spatial::index::Trees;

/// After so many boxes, a search stops estimating. An estimate cannot tell apart boxes that are a millionth as
/// large as they are far, and would pass every one of them.
const MAX_ESTIMATED: usize = 2048;

/// How many subtrees can wait.
const MAX_WAITING: usize = 96;
/// While more than these do, a step opens only the nearest. That keeps room for the way down to a near hit.
const CROWD: usize = 48;

const _: () = assert!(CROWD + WIDTH * LANES <= MAX_WAITING);

/// The nodes or the leaves that one step opens.
type Wave = List<Branch, WIDTH>;

/// What a search has reached and has yet to look at.
#[derive(Debug)]
pub(crate) struct Frontier {
    /// They have been prefetched.
    subtrees: Queue<Branch, MAX_WAITING>,
    items: Queue<Item, { 2 * PACKED_ROWS }>,
    /// The items whose slots have been prefetched, and those whose rows have, from near to far.
    chosen: List<Item, WIDTH>,
    located: List<Item, WIDTH>,
    /// Scratch for each subtree of a wave.
    distances: [Column<f32>; WIDTH],
}

impl Frontier {
    #[inline]
    pub(crate) fn new() -> Self {
        Self {
            subtrees: Queue::new(),
            items: Queue::new(),
            chosen: List::new(),
            located: List::new(),
            distances: [[0.0; ROWS]; WIDTH],
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.subtrees.len() + self.items.len() + self.chosen.len() + self.located.len() == 0
    }

    /// Adds the roots.
    #[inline]
    pub(super) fn start(&mut self, trees: &Trees) {
        for is_loose in [true, false] {
            if let Some(root) = trees.tree(is_loose).root() {
                let (distance, value) = (0.0, Branch::new(root, is_loose));
                self.subtrees.push(Entry { distance, value });
            }
        }
    }

    /// Takes one step.
    #[inline]
    pub(super) fn step<G: Gauge>(
        &mut self,
        search: &mut NearestFirst<'_, G>,
        trees: &Trees,
        visit: &mut impl Visit,
    ) {
        search.source.kernels.with_instructions(
            #[inline(always)]
            || {
                for item in self.located.iter() {
                    if item.distance <= search.gauge.limit() {
                        search.visit_item(item.value, trees, &mut self.distances[0], visit);
                    }
                }
                self.located.clear();

                let limit = search.gauge.limit();
                self.subtrees.clear_if_beyond(limit);
                self.items.clear_if_beyond(limit);

                // An item is likely to be a hit, so the subtrees beyond one wait for its visit.
                let mut horizon = limit;
                for item in self.chosen.iter().filter(|item| item.distance <= limit) {
                    search.prefetch_item(item.value, trees);
                    self.located.push(item);
                    horizon = horizon.min(item.distance);
                }
                self.chosen.clear();

                if self.items.room() >= PACKED_ROWS {
                    self.open_nearest(search, trees, horizon, visit);
                }

                while self.chosen.len() < WIDTH
                    && let Some(item) = self.items.pop_within(limit)
                {
                    item.value.prefetch(search.source.storage, trees);
                    self.chosen.push(item);
                }
            },
        );
    }

    /// Opens the nearest few subtrees up to `horizon`.
    #[inline(always)]
    fn open_nearest<G: Gauge>(
        &mut self,
        search: &mut NearestFirst<'_, G>,
        trees: &Trees,
        horizon: f32,
        visit: &mut impl Visit,
    ) {
        let (mut nodes, mut leaves) = (Wave::new(), Wave::new());
        let width = if self.subtrees.len() > CROWD {
            1
        } else {
            WIDTH
        };
        for _ in 0..width {
            let Some(entry) = self.subtrees.pop_within(horizon) else {
                break;
            };
            let is_leaf = entry.value.subtree().is_leaf();
            nodes.push_if(!is_leaf, entry);
            leaves.push_if(is_leaf, entry);
        }
        if self.subtrees.room() >= LANES * nodes.len() {
            self.open_nodes(search, trees, &nodes);
            self.open_leaves(search, trees, &leaves);
        } else {
            // Only a crowd leaves no room, and then this is all that was taken.
            Self::finish_apart(search, trees, nodes.get(0), visit);
        }
    }

    /// It tests all the nodes before it looks at a result, so that the tests overlap.
    #[inline(always)]
    fn open_nodes<G: Gauge>(
        &mut self,
        search: &mut NearestFirst<'_, G>,
        trees: &Trees,
        nodes: &Wave,
    ) {
        let (gauge, kernels) = (&search.gauge, search.source.kernels);
        // Each node has a block of these rows.
        let (mut hits, mut children) = (RowMask::NONE, [&[0; LANES]; WIDTH]);
        for (index, Entry { value: node, .. }) in nodes.iter().enumerate() {
            let (contents, distances) = (
                node.tree(trees).children(node.subtree()),
                &mut self.distances[index],
            );
            let own = match search.tested < MAX_ESTIMATED {
                true => gauge.estimate(kernels, contents.boxes, contents.lanes, distances),
                false => gauge.measure(
                    kernels,
                    slice::from_ref(contents.boxes),
                    contents.lanes,
                    distances,
                ),
            };
            hits |= RowMask(own.0 << (index * LANES));
            children[index] = contents.numbers;
        }
        search.tested += LANES * nodes.len();
        for row in hits {
            let (index, lane) = (row / LANES % WIDTH, row % LANES);
            let value = nodes.get(index).value.child(children[index][lane]);
            value.tree(trees).prefetch_either(value.subtree());
            let distance = self.distances[index][lane];
            self.subtrees.push(Entry { distance, value });
        }
    }

    #[inline(always)]
    fn open_leaves<G: Gauge>(
        &mut self,
        search: &mut NearestFirst<'_, G>,
        trees: &Trees,
        leaves: &Wave,
    ) {
        let (gauge, kernels) = (&search.gauge, search.source.kernels);
        let (mut hits, mut with_hits) = ([RowMask::NONE; WIDTH], RowMask::NONE);
        for (index, Entry { value: leaf, .. }) in leaves.iter().enumerate() {
            let (tree, distances) = (leaf.tree(trees), &mut self.distances[index]);
            let (boxes, (rows, _)) = (
                tree.item_boxes(leaf.subtree()),
                tree.rows_and_ids(leaf.subtree()),
            );
            hits[index] = match search.tested < MAX_ESTIMATED {
                true => gauge.estimate_packed(kernels, boxes, rows, distances),
                false => gauge.measure_packed(kernels, boxes, rows, distances),
            };
            with_hits |= RowMask(u64::from(!hits[index].is_empty()) << index);
        }
        search.tested += PACKED_ROWS * leaves.len();
        for index in with_hits {
            let entry @ Entry { value: leaf, .. } = leaves.get(index);
            if hits[index].len() > self.items.room() {
                // The next steps make room.
                self.subtrees.push(entry);
                continue;
            }
            let (_, ids) = leaf.tree(trees).rows_and_ids(leaf.subtree());
            for row in hits[index] {
                let (distance, value) = (
                    self.distances[index][row],
                    Item::new(ids[row], leaf.is_loose()),
                );
                self.items.push(Entry { distance, value });
            }
        }
    }

    /// Searches all of a node for whose children there is no room, with a frontier of its own. That does have room,
    /// so these calls nest no deeper than the tree is high.
    #[cold]
    #[inline(never)]
    fn finish_apart<G: Gauge>(
        search: &mut NearestFirst<'_, G>,
        trees: &Trees,
        node: Entry<Branch>,
        visit: &mut impl Visit,
    ) {
        let mut frontier = Self::new();
        frontier.subtrees.push(node);
        while !frontier.is_empty() {
            frontier.step(search, trees, visit);
        }
    }
}
