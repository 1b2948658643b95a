//! Builds a tree that never changes and is searched by rays, by the surface area heuristic.
//!
//! It takes about six times as long as the [median splits](super::cluster) do, and pays where sizes and
//! densities vary, as in a building with a few large walls and many fine fittings. A ray meets a box
//! in proportion to its area, so each split is the one that leaves the least area for its items.
//!
//! - **Items are split by place or by size.** The heuristic decides which.
//! - **Groups need not be full,** so a split can fall into the gap between two objects. A quota of
//!   groups bounds the memory, and where that is used up, splits fall between full groups.

use std::array::from_fn;
use std::ops::Range;

use pleach_simd::{Bounds, LANES, PACKED_ROWS};

use super::{BoxTree, Item, Leaf, Node, Subtree, girth};

/// How items are put together.
#[derive(Clone, Copy)]
struct Grouping {
    /// The most in a group.
    size: usize,
    /// How many a group has on average, at the least.
    fill: usize,
}

const LEAVES: Grouping = Grouping {
    size: PACKED_ROWS,
    fill: 24,
};
const NODES: Grouping = Grouping {
    size: LANES,
    fill: 6,
};

const BINS: usize = 16;

impl BoxTree {
    /// The most levels of nodes that [`BoxTree::by_area`] makes of 2³² items.
    pub(crate) const MAX_HEIGHT: usize = 11;

    /// The tree of some items, in time n log n. It takes up to 17 bytes for each, and at least 608.
    pub(crate) fn by_area(mut items: Vec<Item>) -> Self {
        let groups = groups_of(&mut items, LEAVES);
        let leaves = groups
            .into_iter()
            .map(|group| Leaf::new(&items[group], 0.0));
        let mut tree = Self {
            leaves: leaves.collect(),
            ..Self::default()
        };
        items.clear();
        items.extend((0..).zip(&tree.leaves).map(|(id, leaf)| Item {
            bounds: leaf.boxes.frame(),
            id,
        }));
        let mut height = 0;
        while items.len() > usize::from(height > 0) {
            height += 1;
            let groups = groups_of(&mut items, NODES);
            tree.nodes.reserve_exact(groups.len());
            let nodes = groups.into_iter().map(|group| {
                let index = tree.nodes.len() as u32;
                tree.nodes.push(Node::EMPTY);
                tree.fill_node(Subtree { index, height }, &items[group])
            });
            items = nodes.collect();
        }
        tree.root = items.pop().map(|root| Subtree {
            index: root.id,
            height,
        });
        tree
    }
}

/// Items that are yet to be split into groups.
struct Part {
    range: Range<usize>,
    /// How many groups it may make beyond those that it needs.
    spare: usize,
    /// How many more splits may be uneven. Those after are medians, which bounds the time.
    uneven_splits: u32,
}

/// Reorders `items` into compact groups.
fn groups_of(items: &mut [Item], grouping: Grouping) -> Vec<Range<usize>> {
    let Grouping { size, fill } = grouping;
    let needed = |count: usize| count.div_ceil(size);
    let quota = (items.len() / fill).max(needed(items.len()));
    let mut groups = Vec::with_capacity(quota);
    let mut parts = Vec::from_iter(items.len().checked_ilog2().map(|levels| Part {
        range: 0..items.len(),
        spare: quota - needed(items.len()),
        uneven_splits: 2 * levels,
    }));
    while let Some(mut part) = parts.pop() {
        let (members, count) = (&mut items[part.range.clone()], part.range.len());
        if count <= size {
            groups.push(part.range);
            if let Some(next) = parts.last_mut() {
                next.spare += part.spare;
            }
            continue;
        }
        let split = Split::cheapest(members, size);
        let even = (part.uneven_splits == 0).then_some(count / 2);
        let placed = split.partition(members);
        let mut front = even.or(placed).unwrap_or(count / 2);
        if needed(front) + needed(count - front) > needed(count) {
            match part.spare.checked_sub(1) {
                Some(left) => part.spare = left,
                None => front = between_full_groups(front, count, size),
            }
        }
        if placed != Some(front) {
            let key = |item: &Item| keys_of(item)[split.key];
            members.select_nth_unstable_by(front, |a, b| key(a).total_cmp(&key(b)));
        }

        let (Range { start, end }, uneven_splits) =
            (part.range, part.uneven_splits.saturating_sub(1));
        let share = (part.spare as u64 * front as u64 / count as u64) as usize;
        let halves = [
            (start + front..end, part.spare - share),
            (start..start + front, share),
        ];
        parts.extend(halves.map(|(range, spare)| Part {
            range,
            spare,
            uneven_splits,
        }));
    }
    groups
}

/// The place nearest to `front` that leaves one side of `count` items with full groups only, and
/// neither with none. A split at `front` would make a group more than they need.
fn between_full_groups(front: usize, count: usize, size: usize) -> usize {
    let (down, up) = (front % size, (count - front) % size);
    match count - front < size || (down <= up && front > size) {
        true => front - down,
        false => front + up,
    }
}

/// What items can be split by: their centres along each axis, and their sizes.
type Keys = [f32; 4];
const SIZE_KEY: usize = 3;

/// Half of an item's centre, whose differences cannot overflow, and roughly the logarithm of its size.
#[inline(always)]
fn keys_of(&Item { bounds, .. }: &Item) -> Keys {
    let centre = |axis: usize| bounds.min[axis] * 0.25 + bounds.max[axis] * 0.25;
    let size = girth(bounds).abs().to_bits() as i32 as f32;
    [centre(0), centre(1), centre(2), size]
}

/// The lesser of each pair. Unlike `f32::min`, it is one instruction for four.
#[inline(always)]
fn lesser<const N: usize>(a: [f32; N], b: [f32; N]) -> [f32; N] {
    from_fn(|i| if a[i] < b[i] { a[i] } else { b[i] })
}

/// Cuts the range of each key into [`BINS`].
#[derive(Clone, Copy)]
struct Binning {
    least: Keys,
    scales: Keys,
}

impl Binning {
    fn of(items: &[Item]) -> Self {
        /// What a doubling adds to the bits of an f32.
        const OCTAVE: f32 = (1 << 23) as f32;
        let (mut least, mut negated) = ([f32::MAX; 4], [f32::MAX; 4]);
        for keys in items.iter().map(keys_of) {
            (least, negated) = (
                lesser(least, keys),
                lesser(negated, from_fn(|key| -keys[key])),
            );
        }
        // Otherwise one item of no size would put all the others into the last bin.
        least[SIZE_KEY] = least[SIZE_KEY].max(-negated[SIZE_KEY] - BINS as f32 * OCTAVE);
        let scales = from_fn(|key| (BINS as f32 / (-negated[key] - least[key])).min(f32::MAX));
        Self { least, scales }
    }

    /// An item's bin for each key. A greater key never has a lesser bin.
    #[inline(always)]
    fn bins(&self, item: &Item) -> [usize; 4] {
        /// Adding it leaves the nearest whole number in the low bits, which is quicker than a cast.
        const ROUNDER: f32 = (1 << 23) as f32;
        let keys = keys_of(item);
        let negated = from_fn(|key| 0.5 - (keys[key] - self.least[key]) * self.scales[key]);
        let negated = lesser(negated, [0.0; 4]);
        let places = lesser(from_fn(|key| -negated[key]), [(BINS - 1) as f32; 4]);
        from_fn(|key| (places[key] + ROUNDER).to_bits() as usize % BINS)
    }
}

/// Some items' count, and their box as its least corner and the negation of its greatest.
#[derive(Clone, Copy)]
struct Bin {
    faces: [f32; 8],
    count: usize,
}

impl Bin {
    const EMPTY: Self = Self {
        faces: [f32::MAX; 8],
        count: 0,
    };

    #[inline(always)]
    fn of(
        &Item {
            bounds: Bounds { min, max },
            ..
        }: &Item,
    ) -> Self {
        Self {
            faces: [min[0], min[1], min[2], 0.0, -max[0], -max[1], -max[2], 0.0],
            count: 1,
        }
    }

    #[inline(always)]
    fn add(&mut self, other: &Self) {
        (self.faces, self.count) = (lesser(self.faces, other.faces), self.count + other.count);
    }

    /// In proportion to the chance that a random ray meets the box.
    #[inline(always)]
    fn area(&self) -> f64 {
        let side = |axis: usize| -f64::from(self.faces[4 + axis]) - f64::from(self.faces[axis]);
        let (x, y, z) = (side(0), side(1), side(2));
        // The last term lets points on a line be split along it.
        x * y + y * z + z * x + 1e-3 * (x + y + z) * (x + y + z)
    }
}

/// A split between two bins of one key.
struct Split {
    binning: Binning,
    key: usize,
    /// The first bin of the back, unless there is only one.
    bin: Option<usize>,
}

impl Split {
    /// The one that gives a random ray the least work, in groups of `size`.
    fn cheapest(items: &[Item], size: usize) -> Self {
        let (binning, mut bins) = (Binning::of(items), [[Bin::EMPTY; BINS]; 4]);
        for item in items {
            let own = Bin::of(item);
            for (bins, bin) in bins.iter_mut().zip(binning.bins(item)) {
                bins[bin].add(&own);
            }
        }
        let cost = |bin: &Bin| bin.area() * bin.count.div_ceil(size) as f64;
        let (mut best, mut least_cost) = (
            Self {
                binning,
                key: 0,
                bin: None,
            },
            f64::INFINITY,
        );
        for (key, bins) in bins.iter().enumerate() {
            let used = || (0..BINS).filter(|&bin| bins[bin].count > 0);
            let (mut back, mut back_costs) = (Bin::EMPTY, [0.0; BINS]);
            for bin in used().rev() {
                back.add(&bins[bin]);
                back_costs[bin] = cost(&back);
            }
            let mut front = Bin::EMPTY;
            for bin in used() {
                let cost = cost(&front) + back_costs[bin];
                if front.count > 0 && cost < least_cost {
                    (best.key, best.bin, least_cost) = (key, Some(bin), cost);
                }
                front.add(&bins[bin]);
            }
        }
        best
    }

    /// Puts the items of the front first, and counts them. Neither side is empty.
    fn partition(&self, items: &mut [Item]) -> Option<usize> {
        let bin = self.bin?;
        let is_in_front = |item: &Item| self.binning.bins(item)[self.key] < bin;
        let (mut front, mut back) = (0, items.len());
        loop {
            front += items[front..back]
                .iter()
                .take_while(|item| is_in_front(item))
                .count();
            back -= items[front..back]
                .iter()
                .rev()
                .take_while(|item| !is_in_front(item))
                .count();
            if front == back {
                return Some(front);
            }
            items.swap(front, back - 1);
            (front, back) = (front + 1, back - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use pleach_simd::Kernels;

    use super::*;

    /// Boxes that are in clumps, in one place, ever farther apart, or all over the range of an f32.
    fn awkward_boxes(kind: u32, id: u32) -> Bounds {
        let noise = |salt: u32| {
            (id ^ salt)
                .wrapping_mul(0x9e37_79b9)
                .rotate_left(13)
                .wrapping_mul(0x85eb_ca6b)
        };
        let min: [f32; 3] = from_fn(|axis| match kind {
            0 => (id / 11 * 100) as f32 + (noise(axis as u32) % 8) as f32,
            1 => 0.0,
            2 => 1.01_f32.powi(id as i32),
            _ => f32::from_bits(noise(axis as u32) & 0xfeff_ffff),
        });
        let size = (noise(7) % 3) as f32 * f32::from(kind != 1);
        let max = min.map(|n| n + size);
        Bounds { min, max }
    }

    #[test]
    fn a_tree_holds_each_item_once_within_its_bounds_on_memory_and_height() {
        for kind in 0..4 {
            for count in (0..100).chain([255, 256, 257, 1000, 5000]) {
                let item = |id| Item {
                    bounds: awkward_boxes(kind, id),
                    id,
                };
                let tree = BoxTree::by_area((0..count).map(item).collect());
                let mut found = tree.items(Kernels::PORTABLE);
                found.sort_by_key(|item| item.id);
                assert!(found.iter().map(|item| item.id).eq(0..count));
                let holds =
                    |found: &Item| found.bounds.union(item(found.id).bounds) == found.bounds;
                assert!(found.iter().all(holds), "{count} of kind {kind}");
                assert!(tree.heap_bytes() <= 17 * count as usize + 608);
                let levels = tree.leaves.len().max(1).ilog(NODES.fill) + 1;
                assert!(tree.root.is_none_or(|root| root.height <= levels));
            }
        }
        let leaves = u32::MAX as usize / LEAVES.fill;
        assert_eq!(leaves.ilog(NODES.fill) as usize + 1, BoxTree::MAX_HEIGHT);
    }

    #[test]
    fn a_few_large_items_are_kept_apart_from_many_small_ones() {
        let item = |id: u32| {
            let min = [id % 20, id / 20 % 20, id / 400].map(|n| n as f32);
            let max = min.map(|n| n + if id.is_multiple_of(23) { 100.0 } else { 1.0 });
            Item {
                bounds: Bounds { min, max },
                id,
            }
        };
        let tree = BoxTree::by_area((0..8000).map(item).collect());
        let is_large = |leaf: &&Leaf| leaf.boxes.frame().max[0] > 50.0;
        // Split by place alone, nearly every leaf would have one.
        let large = tree.leaves.iter().filter(is_large).count();
        assert!(large * 8 < tree.leaves.len(), "{large} leaves are large");
    }
}
