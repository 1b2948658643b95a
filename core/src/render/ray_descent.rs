//! A ray's way down the tree of a mesh's elements or instances, from near to far.

use std::hint::select_unpredictable;

use pleach_simd::{Kernels, LANES, PreciseRay, ROWS, prefetch};

use super::local_ray::LocalRay;
use crate::base::box_tree::{BoxTree, Contents, Subtree};
use crate::math::Precise;

/// The elements or the instances of a mesh, with their tree if they have one.
pub(super) struct Searchable<'a, T> {
    pub(super) list: &'a [T],
    pub(super) tree: Option<&'a BoxTree>,
}

impl<T> Searchable<'_, T> {
    /// Calls `test` with the index of each entry whose box the ray may meet, if that is grown by
    /// `margins`. `test` returns the distance beyond which nothing counts any more.
    #[inline]
    pub(super) fn search(
        &self,
        kernels: Kernels,
        ray: &LocalRay,
        margins: Precise,
        mut test: impl FnMut(usize) -> f64,
    ) {
        let Some(tree) = self.tree else {
            return (0..self.list.len()).for_each(|index| _ = test(index));
        };
        let Some(root) = tree.root() else { return };
        // The boxes' distances are rounded in the same way, so none within a limit comes out beyond.
        let ends = [ray.near as f32, ray.far as f32];
        let mut ray = PreciseRay::new(ray.origin, ray.direction, ends, margins);
        let (mut waiting, mut distances) = (Waiting::new(root), [0.0; ROWS]);
        let mut next = Some(root);
        while let Some(subtree) = next.take().or_else(|| waiting.pop_within(ray.far)) {
            let hits = tree.open(kernels, subtree, |Contents { boxes, rows, .. }| {
                kernels.hit_by_precise_ray(&ray, boxes, rows, &mut distances)
            });
            let (_, ids) = tree.rows_and_ids(subtree);
            if subtree.is_leaf() {
                for row in hits {
                    prefetch(&self.list[ids[row] as usize]);
                }
                for row in hits {
                    if distances[row] <= ray.far {
                        ray.far = test(ids[row] as usize) as f32;
                    }
                }
                continue;
            }
            // The nearest child is entered at once, and only the others wait.
            let (first, mut rows) = (waiting.len, hits.into_iter());
            let Some(mut nearest) = rows.next() else {
                continue;
            };
            tree.prefetch(subtree.child(ids[nearest]));
            for row in rows {
                tree.prefetch(subtree.child(ids[row]));
                let is_nearer = distances[row] < distances[nearest];
                let other = select_unpredictable(is_nearer, nearest, row);
                nearest = select_unpredictable(is_nearer, row, nearest);
                waiting.push_sorted(first, distances[other], subtree.child(ids[other]));
            }
            next = Some(subtree.child(ids[nearest]));
        }
    }
}

/// Each level of nodes leaves all but one child waiting.
const MAX_WAITING: usize = BoxTree::MAX_HEIGHT * (LANES - 1);

/// A stack of the subtrees that the ray meets and has not entered, with their distances.
struct Waiting {
    subtrees: [Subtree; MAX_WAITING],
    distances: [f32; MAX_WAITING],
    len: usize,
}

impl Waiting {
    /// An empty stack. Any subtree will do to fill its unused places.
    #[inline]
    fn new(filler: Subtree) -> Self {
        Self {
            subtrees: [filler; MAX_WAITING],
            distances: [0.0; MAX_WAITING],
            len: 0,
        }
    }

    /// Adds a subtree to those from `first` on, of which the nearest stays on top.
    #[inline]
    fn push_sorted(&mut self, first: usize, distance: f32, subtree: Subtree) {
        let mut place = self.len;
        while place > first && self.distances[place - 1] < distance {
            self.subtrees[place] = self.subtrees[place - 1];
            self.distances[place] = self.distances[place - 1];
            place -= 1;
        }
        (self.subtrees[place], self.distances[place]) = (subtree, distance);
        self.len += 1;
    }

    /// Takes the topmost subtree within `limit`, and drops those above it.
    #[inline]
    fn pop_within(&mut self, limit: f32) -> Option<Subtree> {
        loop {
            self.len = self.len.checked_sub(1)?;
            if self.distances[self.len] <= limit {
                return Some(self.subtrees[self.len]);
            }
        }
    }
}
