//! Goes through the index for a region, in two steps: down to the leaves that may touch it, and then through
//! their items. The count of leaves tells early whether a scan would be quicker.

use pleach_simd::{BoxBlock, Kernels, PACKED_BLOCKS, Rounding, RowMask, Verdict};

use super::Trees;
use crate::base::box_tree::{BoxTree, Contents, Subtree};
use crate::base::lookahead;
use crate::base::memory::heap_bytes;
use crate::spatial::{Region, SearchStats};
use crate::storage::PageRows;
use crate::types::Slot;

/// How many paths down a tree the estimate of its leaves takes.
const SAMPLED_PATHS: usize = 16;
/// How many nodes of one level a region has to reach for that estimate to be worth its time.
const WIDE_LEVEL: usize = 2 * SAMPLED_PATHS;

/// A leaf that may touch a region, or on the way to those a node.
#[derive(Clone, Copy, Debug)]
pub(in crate::spatial) struct Lead {
    subtree: Subtree,
    is_loose: bool,
    /// Whether it lies wholly inside the region.
    is_inside: bool,
}

/// How many leaves lie inside a region, and how many cross its edge.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::spatial) struct LeafCount {
    pub(in crate::spatial) inside: usize,
    pub(in crate::spatial) crossing: usize,
}

/// The items that may touch a region, whatever their attributes and wherever they are in the hierarchy.
#[derive(Debug, Default)]
pub(in crate::spatial) struct Found {
    /// The settled nodes whose boxes are known to touch it.
    pub(in crate::spatial) certain: Vec<Slot>,
    /// Those whose own boxes have yet to be tested.
    pub(in crate::spatial) doubtful: Vec<Slot>,
    /// The same two, of loose nodes.
    pub(in crate::spatial) certain_rows: Vec<PageRows>,
    pub(in crate::spatial) doubtful_rows: Vec<PageRows>,
}

impl Found {
    pub(in crate::spatial) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.certain)
            + heap_bytes(&self.doubtful)
            + heap_bytes(&self.certain_rows)
            + heap_bytes(&self.doubtful_rows)
    }

    fn clear(&mut self) {
        self.certain.clear();
        self.doubtful.clear();
        self.certain_rows.clear();
        self.doubtful_rows.clear();
    }
}

impl Trees {
    #[inline(always)]
    pub(in crate::spatial) fn tree(&self, is_loose: bool) -> &BoxTree {
        match is_loose {
            true => &self.loose.tree,
            false => self.settled.tree(),
        }
    }

    #[inline(always)]
    fn prefetch(&self, lead: &Lead) {
        match lead.is_inside {
            true => self.tree(lead.is_loose).prefetch_ids(lead.subtree),
            false => self.tree(lead.is_loose).prefetch(lead.subtree),
        }
    }

    /// Replaces `leads` with the leaves that may touch a region. It gives up, and returns false, once
    /// `is_too_many` says so of their count.
    ///
    /// It goes down a level at a time, so that the cache misses of a whole level overlap.
    #[inline(always)]
    pub(in crate::spatial) fn find_leads(
        &self,
        kernels: Kernels,
        region: &impl Region,
        mut is_too_many: impl FnMut(LeafCount) -> bool,
        leads: &mut Vec<Lead>,
        stats: &mut SearchStats,
    ) -> bool {
        leads.clear();
        let mut count = LeafCount::default();
        for is_loose in [false, true] {
            let (tree, first) = (self.tree(is_loose), leads.len());
            let lead = |subtree, is_inside| Lead {
                subtree,
                is_loose,
                is_inside,
            };
            leads.extend(tree.root().map(|root| lead(root, false)));
            let (mut next, mut level_end) = (first, first);
            while let Some(&Lead {
                subtree, is_inside, ..
            }) = leads.get(next)
                && !subtree.is_leaf()
            {
                if next == level_end {
                    // A region that reaches most of the tree is better given up before its widest levels.
                    let level = &leads[next..];
                    if level.len() >= WIDE_LEVEL
                        && is_too_many(self.estimate_leaves(kernels, region, level))
                    {
                        return false;
                    }
                    level_end = leads.len();
                }
                let verdict = self.classify_children(kernels, region, leads[next]);
                next += 1;
                let (rows, children) = tree.rows_and_ids(subtree);
                if !is_inside {
                    stats.tested += rows.len();
                    stats.pruned += (rows - verdict.touching).len();
                }
                for row in verdict.touching {
                    let child = lead(subtree.child(children[row]), verdict.inside.contains(row));
                    if !child.subtree.is_leaf() {
                        self.prefetch(&child);
                    }
                    leads.push(child);
                }
                if subtree.child(0).is_leaf() {
                    count.inside += verdict.inside.len();
                    count.crossing += (verdict.touching - verdict.inside).len();
                }
                if is_too_many(count) {
                    return false;
                }
            }
            leads.drain(first..next);
        }
        true
    }

    /// Which children of a node may touch a region, and which lie inside it.
    #[inline(always)]
    fn classify_children(&self, kernels: Kernels, region: &impl Region, node: Lead) -> Verdict {
        let tree = self.tree(node.is_loose);
        let (rows, _) = tree.rows_and_ids(node.subtree);
        if node.is_inside {
            let (touching, inside) = (rows, rows);
            return Verdict { touching, inside };
        }
        let classify = |all: Contents<'_>| region.classify(kernels, all.boxes, rows);
        tree.open(kernels, node.subtree, classify)
    }

    /// Estimates the leaves that a region may touch below a level of nodes, from a few paths down. Each step of
    /// a path stands for all the children that it could have taken.
    #[inline(never)]
    fn estimate_leaves(&self, kernels: Kernels, region: &impl Region, level: &[Lead]) -> LeafCount {
        let (stride, mut count) = (level.len() / SAMPLED_PATHS, LeafCount::default());
        for (path, mut node) in level.iter().copied().step_by(stride).enumerate() {
            let mut weight = stride;
            loop {
                let Verdict { touching, inside } = self.classify_children(kernels, region, node);
                if touching.is_empty() || node.subtree.child(0).is_leaf() {
                    count.inside += weight * inside.len();
                    count.crossing += weight * (touching - inside).len();
                    break;
                }
                let row = touching.into_iter().nth(path % touching.len());
                let row = row.expect("it has that many rows");
                let (_, children) = self.tree(node.is_loose).rows_and_ids(node.subtree);
                node.subtree = node.subtree.child(children[row]);
                node.is_inside = inside.contains(row);
                weight *= touching.len();
            }
        }
        count
    }

    /// Replaces `found` with the items of some leads that may touch a region. Returns how many boxes it tested.
    #[inline(always)]
    pub(in crate::spatial) fn follow_leads(
        &self,
        kernels: Kernels,
        region: &impl Region,
        leads: &[Lead],
        found: &mut Found,
    ) -> usize {
        let first = leads.iter().take(lookahead::INDEX_LEAVES);
        first.for_each(|lead| self.prefetch(lead));
        found.clear();
        let (mut tested, mut boxes) = (0, [BoxBlock::EMPTY; PACKED_BLOCKS]);
        for (index, lead) in leads.iter().enumerate() {
            if let Some(coming) = leads.get(index + lookahead::INDEX_LEAVES) {
                self.prefetch(coming);
            }
            let (tree, leaf) = (self.tree(lead.is_loose), lead.subtree);
            let (rows, ids) = tree.rows_and_ids(leaf);
            let (mut touching, mut certain) = (rows, rows);
            if let Some(bounds) = region
                .as_box()
                .filter(|_| !lead.is_inside && !lead.is_loose)
            {
                tested += rows.len();
                let verdict = kernels.packed_touch_box(bounds, tree.item_boxes(leaf), rows);
                (touching, certain) = (verdict.possible, verdict.certain);
            } else if !lead.is_inside {
                tested += rows.len();
                tree.unpack(kernels, leaf, (rows, Rounding::Outward), &mut boxes);
                touching = region.touching(kernels, &boxes, rows);
                if touching.is_empty() {
                    continue;
                } else if lead.is_loose {
                    // That a clump's box touches the region says nothing of each of its rows.
                    certain = region.classify(kernels, &boxes, touching).inside;
                } else if region.tests_size() {
                    certain = RowMask::NONE;
                } else {
                    tree.unpack(kernels, leaf, (touching, Rounding::Inward), &mut boxes);
                    certain = region.touching(kernels, &boxes, touching);
                }
            }
            let doubtful = touching - certain;
            if lead.is_loose {
                let clump = |row| self.loose.clumps[ids[row] as usize];
                found.certain_rows.extend(certain.counted().map(clump));
                found.doubtful_rows.extend(doubtful.counted().map(clump));
            } else {
                push_slots(&mut found.certain, ids, certain);
                push_slots(&mut found.doubtful, ids, doubtful);
            }
        }
        tested
    }
}

#[inline(always)]
fn push_slots(slots: &mut Vec<Slot>, ids: &[u32], rows: RowMask) {
    // A leaf that has lost no item has no gap.
    match ids
        .get(..rows.len())
        .filter(|all| rows == RowMask::before(all.len()))
    {
        Some(ids) => slots.extend(ids.iter().copied().map(Slot)),
        None => slots.extend(rows.counted().map(|row| Slot(ids[row]))),
    }
}
