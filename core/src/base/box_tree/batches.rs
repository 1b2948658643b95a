//! A tree of exact boxes, for finding all the pairs that touch.
//!
//! The plain algorithm tests each box of one set against each box of another. Here both sets are in *batches* of up to
//! 32 boxes that lie near each other. A batch of the first set goes down a tree of the second set's batches as one.
//!
//! - **It enters a subtree that is smaller than itself** only if one of its own boxes touches that. So it does little
//!   more than its boxes would one by one, even if they lie far apart.
//! - **When two batches meet,** only the boxes that touch the other's union count. The side with fewer of those takes them one
//!   by one.
//!
//! Packed boxes would not do for the batches: among specks, or boxes that nearly touch, most of their pairs are
//! false.

use std::slice;

use pleach_simd::{BATCH_ROWS, Bounds, BoxBatch, Kernels, LANES, Partners, RowMask, prefetch};

use super::groups::Output;
use super::{BoxTree, Builder, Item, Layout, Subtree, Workers, girth};
use crate::math::WideBox;

/// An item's place in an order. A pair counts only if its first item has the earlier turn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn(f32);

impl Turn {
    pub(crate) const FIRST: Self = Self(f32::NEG_INFINITY);
    pub(crate) const LAST: Self = Self(f32::INFINITY);

    /// The turn with a number under 2³⁰.
    #[inline]
    pub(crate) fn nth(number: u32) -> Self {
        // The kernels compare floats, and the positive normal ones are in the order of their bits.
        Self(f32::from_bits(f32::MIN_POSITIVE.to_bits() + number))
    }
}

/// Items that lie near each other.
#[derive(Clone, Debug)]
pub(crate) struct Batch {
    boxes: BoxBatch,
    ids: [u32; BATCH_ROWS],
    /// The rows that are in use, which come first.
    rows: RowMask,
    union: Bounds,
}

impl Batch {
    const EMPTY: Self = Self {
        boxes: BoxBatch::EMPTY,
        ids: [0; BATCH_ROWS],
        rows: RowMask::NONE,
        union: Bounds::EMPTY,
    };

    /// Replaces its items with up to [`BATCH_ROWS`] others. `turn_of` gives the turn for an id.
    #[inline(always)]
    pub(crate) fn fill<'a>(
        &mut self,
        kernels: Kernels,
        items: impl Iterator<Item = &'a Item>,
        turn_of: impl Fn(u32) -> Turn,
    ) {
        let mut count = 0;
        for &Item { bounds, id } in items {
            self.boxes.set(count, bounds);
            (self.ids[count], self.boxes.keys[count]) = (id, turn_of(id).0);
            count += 1;
        }
        self.rows = RowMask::before(count);
        self.union = kernels.union(&self.boxes.boxes, self.rows);
    }

    /// By row, the ids of its items.
    pub(crate) fn ids(&self) -> &[u32] {
        &self.ids[..self.rows.len()]
    }

    /// The rows whose boxes touch `bounds`.
    #[inline(always)]
    fn touching(&self, kernels: Kernels, bounds: &Bounds) -> RowMask {
        kernels.touch_batch(bounds, &self.boxes) & self.rows
    }

    /// It with each box grown by at least `margin`.
    fn grown(&self, margin: f32) -> Self {
        let mut grown = self.clone();
        for row in self.rows {
            grown.boxes.set(row, grow(self.boxes.get(row), margin));
        }
        grown.union = grow(self.union, margin);
        grown
    }
}

/// A box that holds all that lies within `margin` of `bounds`. It may be infinite. An empty box stays inverted,
/// or comes to hold a NaN, and so touches nothing.
#[inline]
pub(crate) fn grow(Bounds { min, max }: Bounds, margin: f32) -> Bounds {
    // A gap that is just over the margin may be rounded to it.
    let margin = margin.next_up();
    Bounds {
        min: min.map(|n| (n - margin).next_down()),
        max: max.map(|n| (n + margin).next_up()),
    }
}

/// An item, and some rows of a batch that it makes a pair with. Its bits sort by the item's id.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Match(pub(crate) u64);

impl Match {
    /// The bits of the rows, which lie below those of the id.
    pub(crate) const ROW_BITS: u32 = BATCH_ROWS as u32;

    #[inline]
    fn new(id: u32, rows: RowMask) -> Self {
        Self(u64::from(id) << Self::ROW_BITS | rows.0)
    }

    #[inline]
    pub(crate) fn id(self) -> usize {
        (self.0 >> Self::ROW_BITS) as usize
    }

    #[inline]
    pub(crate) fn rows(self) -> RowMask {
        RowMask(self.0) & RowMask::before(BATCH_ROWS)
    }
}

/// Batches of items, and a tree of them. Building it again and again allocates nothing.
#[derive(Debug, Default)]
pub(crate) struct BatchTree {
    batches: Vec<Batch>,
    /// The batches' unions again, close together, so that a batch which is not met is not fetched.
    unions: Vec<Bounds>,
    /// Its ids are indexes into `batches`.
    tree: BoxTree,
    builder: Builder,
}

impl BatchTree {
    pub(crate) fn batches(&self) -> &[Batch] {
        &self.batches
    }

    /// Replaces the contents with `items`, in batches of `size`, and with `ready` more batches. The caller knows already
    /// what goes together in those, and writes them in `fill`.
    pub(crate) fn rebuild(
        &mut self,
        items: &mut [Item],
        size: usize,
        turn_of: impl Fn(u32) -> Turn + Sync,
        ready: usize,
        fill: impl FnOnce(&mut [Batch]),
        workers: Workers<'_>,
    ) {
        let (grouper, kernels) = (&mut self.builder.grouper, workers.kernels);
        let output = Output {
            made: &mut self.batches,
            skipped: ready,
            blank: Batch::EMPTY,
        };
        grouper.make(items, size, output, workers, |batch, group| {
            batch.fill(kernels, group.iter(), &turn_of);
        });
        fill(&mut self.batches[..ready]);

        self.unions.clear();
        (self.unions).extend(self.batches.iter().map(|batch| batch.union));
        let unions = (0..).zip(&self.unions);
        let unions = unions.map(|(id, &bounds)| Item { bounds, id });
        self.builder.items.clear();
        (self.builder.items).extend(unions.filter(|item| !item.bounds.is_empty()));
        let layout = Layout {
            leaf_items: size,
            width: size.min(LANES),
            ..Layout::FULL
        };
        self.tree.rebuild(&mut self.builder, layout, workers);
    }

    /// Visits each item that lies within `clearance` of an item of `batch` with an earlier turn. It may visit one
    /// several times, with different rows.
    #[inline(always)]
    pub(crate) fn find_matches(
        &self,
        kernels: Kernels,
        batch: &Batch,
        clearance: f32,
        visit: impl FnMut(Match),
    ) {
        let Some(root) = self.tree.root().filter(|_| !batch.rows.is_empty()) else {
            return;
        };
        let grown;
        let reach = if clearance > 0.0 {
            grown = batch.grown(clearance);
            &grown
        } else {
            batch
        };
        let mut descent = Descent {
            tree: self,
            kernels,
            own: &batch.boxes,
            reach,
            girth: girth(batch.union),
            clearance,
            matches: [RowMask::NONE; BATCH_ROWS],
            visit,
        };
        descent.enter(root);
    }
}

/// The state of one batch's way down a tree.
struct Descent<'a, F> {
    tree: &'a BatchTree,
    kernels: Kernels,
    own: &'a BoxBatch,
    /// `own`, grown by the clearance.
    reach: &'a Batch,
    /// That of the union of `own`.
    girth: f32,
    clearance: f32,
    /// What the last test wrote.
    matches: [RowMask; BATCH_ROWS],
    visit: F,
}

impl<F: FnMut(Match)> Descent<'_, F> {
    fn enter(&mut self, subtree: Subtree) {
        self.kernels.with_instructions(
            #[inline(always)]
            || match subtree.is_leaf() {
                true => self.enter_leaf(subtree),
                false => self.enter_node(subtree),
            },
        );
    }

    #[inline(always)]
    fn enter_node(&mut self, node: Subtree) {
        let (children, kernels) = (self.tree.tree.children(node), self.kernels);
        let boxes = slice::from_ref(children.boxes);
        let verdict = kernels.classify_box(&self.reach.union, boxes, children.lanes);
        for lane in verdict.touching {
            let bounds = children.boxes.get(lane);
            if girth(bounds) > self.girth || !self.reach.touching(kernels, &bounds).is_empty() {
                self.enter(node.child(children.numbers[lane]));
            }
        }
    }

    #[inline(always)]
    fn enter_leaf(&mut self, leaf: Subtree) {
        let (all, kernels) = (self.tree, self.kernels);
        let (rows, ids) = all.tree.rows_and_ids(leaf);
        let verdict = kernels.packed_touch_box(&self.reach.union, all.tree.item_boxes(leaf), rows);
        let (mut wanted, mut near) = (RowMask::NONE, [RowMask::NONE; BATCH_ROWS]);
        for row in verdict.possible {
            near[row] = self.reach.touching(kernels, &all.unions[ids[row] as usize]);
            wanted |= RowMask(u64::from(!near[row].is_empty()) << row);
        }
        let other = |row: usize| &all.batches[ids[row] as usize];
        wanted.into_iter().for_each(|row| prefetch(other(row)));
        for row in wanted {
            self.meet(other(row), near[row]);
        }
    }

    /// `near` has the own rows that reach the other's union.
    #[inline(always)]
    fn meet(&mut self, other: &Batch, near: RowMask) {
        let (kernels, own, others) = (self.kernels, &self.reach.boxes, &other.boxes);
        let reached = other.touching(kernels, &self.reach.union);
        // Going by the own rows gives a match for each pair, so it has to save more than a little.
        if 2 * near.len() < reached.len() {
            for row in kernels.match_batch(own, near, others, Partners::Greater, &mut self.matches)
            {
                for other_row in self.matches[row % BATCH_ROWS] & reached {
                    self.offer(other, other_row, RowMask::only(row));
                }
            }
        } else {
            for row in
                kernels.match_batch(others, reached, own, Partners::Lesser, &mut self.matches)
            {
                self.offer(other, row, self.matches[row % BATCH_ROWS] & near);
            }
        }
    }

    /// Visits a row of another batch, with the own rows whose grown boxes touch it.
    #[inline(always)]
    fn offer(&mut self, other: &Batch, other_row: usize, mut rows: RowMask) {
        if self.clearance > 0.0 {
            rows = self.within_clearance(rows, other.boxes.get(other_row).into());
        }
        if !rows.is_empty() {
            (self.visit)(Match::new(other.ids[other_row % BATCH_ROWS], rows));
        }
    }

    /// A grown box reaches too far at its edges and corners, so this measures each of `rows`.
    fn within_clearance(&self, mut rows: RowMask, other: WideBox) -> RowMask {
        let limit = f64::from(self.clearance) * f64::from(self.clearance);
        for row in rows {
            rows.set(row, other.squared_gap(&self.own.get(row).into()) <= limit);
        }
        rows
    }
}
