//! Goes through the index for a region, in two steps: down to the leaves that may touch it, and then through
//! their items. The count of leaves tells early whether a scan would be quicker.

use pleach_simd::{Kernels, RowMask, Verdict};

use super::Trees;
use crate::base::box_tree::{BoxTree, Contents, Subtree};
use crate::base::lookahead;
use crate::base::memory::heap_bytes;
use crate::spatial::{Region, SearchStats};
use crate::storage::PageRows;
use crate::types::Slot;

/// A leaf that may touch a region.
#[derive(Clone, Copy, Debug)]
pub(in crate::spatial) struct Lead {
    leaf: Subtree,
    is_loose: bool,
    /// Whether it lies wholly inside the region.
    is_inside: bool,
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
    pub(in crate::spatial) fn len(&self) -> usize {
        self.certain.len()
            + self.doubtful.len()
            + self.certain_rows.len()
            + self.doubtful_rows.len()
    }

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

/// One descent of one tree.
struct Descent<'a, R> {
    tree: &'a BoxTree,
    kernels: Kernels,
    region: &'a R,
    is_loose: bool,
    most: usize,
    leads: &'a mut Vec<Lead>,
    stats: &'a mut SearchStats,
}

impl<R: Region> Descent<'_, R> {
    /// Returns false once there are too many leads.
    fn enter(&mut self, node: Subtree, is_inside: bool) -> bool {
        let (rows, children) = self.tree.rows_and_ids(node);
        let verdict = match is_inside {
            true => Verdict {
                touching: rows,
                inside: rows,
            },
            false => {
                let classify =
                    |all: Contents<'_>| self.region.classify(self.kernels, all.boxes, rows);
                let verdict = self.tree.open(self.kernels, node, classify);
                self.stats.tested += rows.len();
                self.stats.pruned += (rows - verdict.touching).len();
                verdict
            }
        };
        let below = verdict.touching.into_iter();
        let mut below = below.map(|row| (node.child(children[row]), verdict.inside.contains(row)));
        if node.child(0).is_leaf() {
            let is_loose = self.is_loose;
            self.leads.extend(below.map(|(leaf, is_inside)| Lead {
                leaf,
                is_loose,
                is_inside,
            }));
            return self.leads.len() <= self.most;
        }
        below
            .clone()
            .for_each(|(child, _)| self.tree.prefetch(child));
        below.all(|(child, is_inside)| self.enter(child, is_inside))
    }
}

impl Trees {
    fn tree(&self, is_loose: bool) -> &BoxTree {
        match is_loose {
            true => &self.loose.tree,
            false => self.settled.tree(),
        }
    }

    /// Replaces `leads` with the leaves that may touch a region. It gives up,
    /// and returns false, if there are more than `most`.
    pub(in crate::spatial) fn find_leads(
        &self,
        kernels: Kernels,
        region: &impl Region,
        most: usize,
        leads: &mut Vec<Lead>,
        stats: &mut SearchStats,
    ) -> bool {
        leads.clear();
        [false, true].into_iter().all(|is_loose| {
            let tree = self.tree(is_loose);
            let mut descent = Descent {
                tree,
                kernels,
                region,
                is_loose,
                most,
                leads,
                stats,
            };
            tree.root().is_none_or(|root| descent.enter(root, false))
        })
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
        let prefetch = |lead: &Lead| self.tree(lead.is_loose).prefetch(lead.leaf);
        leads
            .iter()
            .take(lookahead::INDEX_LEAVES)
            .for_each(prefetch);
        found.clear();
        let mut tested = 0;
        for (index, lead) in leads.iter().enumerate() {
            leads.get(index + lookahead::INDEX_LEAVES).map(prefetch);
            let tree = self.tree(lead.is_loose);
            let (rows, ids) = tree.rows_and_ids(lead.leaf);
            let (mut certain, mut doubtful) = (rows, RowMask::NONE);
            if !lead.is_inside {
                tested += rows.len();
                let verdict = tree.open(kernels, lead.leaf, |all| {
                    region.classify(kernels, all.boxes, rows)
                });
                (certain, doubtful) = (verdict.inside, verdict.touching - verdict.inside);
            }
            if lead.is_loose {
                let clump = |row| self.loose.clumps[ids[row] as usize];
                found.certain_rows.extend(certain.counted().map(clump));
                found.doubtful_rows.extend(doubtful.counted().map(clump));
            } else {
                found
                    .certain
                    .extend(certain.counted().map(|row| Slot(ids[row])));
                found
                    .doubtful
                    .extend(doubtful.counted().map(|row| Slot(ids[row])));
            }
        }
        tested
    }
}
