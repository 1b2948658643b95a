//! A tree of exact boxes, for finding all the pairs that touch.
//!
//! The plain algorithm tests each box of one set against each box of another. Here both sets are clustered into
//! *batches* of up to 32 boxes. A batch of the first set goes down a tree of the second set's batches as one, and
//! enters a subtree only if one of its own boxes touches that. So it never does more than its boxes would one by
//! one, even if they lie far apart.
//!
//! Packed boxes would not do for the batches: among specks, or boxes that nearly touch, most of their pairs are
//! false.

use pleach_simd::{BATCH_ROWS, Bounds, BoxBatch, Kernels, KeyedBoxes, LANES, RowMask, prefetch};

use super::{BoxTree, Builder, Contents, Item, Layout, Subtree, Workers};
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
}

impl Batch {
    const EMPTY: Self = Self {
        boxes: BoxBatch::EMPTY,
        ids: [0; BATCH_ROWS],
    };

    /// By row, the ids of its items.
    pub(crate) fn ids(&self) -> &[u32] {
        &self.ids[..self.boxes.as_keyed().rows.len()]
    }

    /// Its boxes, each grown by at least `margin`.
    fn grown(&self, margin: f32) -> BoxBatch {
        let (KeyedBoxes { keys, rows, .. }, mut grown) = (self.boxes.as_keyed(), BoxBatch::EMPTY);
        for row in rows {
            grown.push(grow(self.boxes.get(row), margin), keys[row]);
        }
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

/// An item, and the rows of a batch that it makes a pair with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Match {
    pub(crate) id: u32,
    rows: u32,
}

impl Match {
    #[inline]
    pub(crate) fn rows(self) -> RowMask {
        RowMask(self.rows.into())
    }
}

/// Batches of items, and a tree of them. Building it again and again allocates nothing.
#[derive(Debug, Default)]
pub(crate) struct BatchTree {
    batches: Vec<Batch>,
    /// Its ids are indexes into `batches`.
    tree: BoxTree,
    builder: Builder,
}

impl BatchTree {
    pub(crate) fn batches(&self) -> &[Batch] {
        &self.batches
    }

    /// Replaces the contents with `items`, in batches of `size`. `turn_of` gives the turn for an id.
    pub(crate) fn rebuild(
        &mut self,
        items: &mut [Item],
        size: usize,
        turn_of: impl Fn(u32) -> Turn + Sync,
        workers: Workers<'_>,
    ) {
        let (grouper, batches) = (&mut self.builder.grouper, (&mut self.batches, Batch::EMPTY));
        grouper.make(items, size, batches, workers, |batch, group| {
            batch.boxes = BoxBatch::EMPTY;
            for (id, item) in batch.ids.iter_mut().zip(group.iter()) {
                batch.boxes.push(item.bounds, turn_of(item.id).0);
                *id = item.id;
            }
        });
        let unions = (0..).zip(&self.batches).map(|(id, batch)| Item {
            bounds: batch.boxes.union(),
            id,
        });
        self.builder.items.clear();
        self.builder.items.extend(unions);
        let layout = Layout {
            leaf_items: size,
            width: size.min(LANES),
            ..Layout::FULL
        };
        self.tree.rebuild(&mut self.builder, layout, workers);
    }

    /// Visits each item that lies within `clearance` of an item of `batch` with an earlier turn.
    #[inline]
    pub(crate) fn find_matches(
        &self,
        kernels: Kernels,
        batch: &Batch,
        clearance: f32,
        visit: impl FnMut(Match),
    ) {
        let grown;
        let reach = if clearance > 0.0 {
            grown = batch.grown(clearance);
            &grown
        } else {
            &batch.boxes
        };
        let mut descent = Descent {
            tree: self,
            kernels,
            own: &batch.boxes,
            reach,
            clearance,
            matches: [RowMask::NONE; BATCH_ROWS],
            visit,
        };
        if let Some(root) = self.tree.root() {
            descent.enter(root);
        }
    }
}

/// The state of one batch's way down a tree.
struct Descent<'a, F> {
    tree: &'a BatchTree,
    kernels: Kernels,
    own: &'a BoxBatch,
    /// `own`, grown by the clearance.
    reach: &'a BoxBatch,
    clearance: f32,
    /// What the last test wrote.
    matches: [RowMask; BATCH_ROWS],
    visit: F,
}

impl<F: FnMut(Match)> Descent<'_, F> {
    fn enter(&mut self, subtree: Subtree) {
        let (BatchTree { tree, batches, .. }, kernels) = (self.tree, self.kernels);
        let touched = tree.open(kernels, subtree, |Contents { boxes, rows, .. }| {
            let keys = &[Turn::LAST.0; BATCH_ROWS];
            kernels.match_batch(
                self.reach,
                KeyedBoxes { boxes, keys, rows },
                &mut self.matches,
            )
        });
        let (_, ids) = tree.rows_and_ids(subtree);
        if subtree.is_leaf() {
            let others = touched.into_iter().map(|row| &batches[ids[row] as usize]);
            others.for_each(|other| prefetch(&other.boxes));
        }
        for row in touched {
            match subtree.is_leaf() {
                true => self.meet(&batches[ids[row] as usize]),
                false => self.enter(subtree.child(ids[row])),
            }
        }
    }

    #[inline]
    fn meet(&mut self, other: &Batch) {
        let others = other.boxes.as_keyed();
        for row in self
            .kernels
            .match_batch(self.reach, others, &mut self.matches)
        {
            let mut rows = self.matches[row];
            if self.clearance > 0.0 {
                rows = self.within_clearance(rows, other.boxes.get(row).into());
            }
            if !rows.is_empty() {
                (self.visit)(Match {
                    id: other.ids[row],
                    rows: rows.0 as u32,
                });
            }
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
