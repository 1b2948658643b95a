//! Finding all the pairs of nodes whose boxes touch.

use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pleach_simd::{Bounds, prefetch};

use super::pair_lists::Place;
use super::pair_query::check_clearance;
use super::pair_set::PairSet;
use crate::base::box_tree::grow;
use crate::base::threads::{Chunks, first_states};
use crate::{Error, Frame, PairQuery, Pairs};

/// The cost of finding the partners of one node, in rows of an update.
const NODE_COST: usize = 16;

const EVERYWHERE: Bounds = Bounds {
    min: [f32::NEG_INFINITY; 3],
    max: [f32::INFINITY; 3],
};

/// # Pairs
impl Frame<'_> {
    /// Replaces `pairs` with the pairs of nodes whose world boxes touch, or lie within the query's clearance of
    /// each other. No node is paired with itself.
    ///
    /// Each call builds a tree of each set, in time n log n, and shares its work between threads. For a set with half
    /// the scene or more, a [spatial index](crate::Scene::set_indexing) spares most of that. The search then
    /// takes time by the pairs that it finds and the boxes near them. Of a second set, only the nodes near the union
    /// of the first set's boxes count, and [`query_box`](Self::query_box) finds those. So with a spatial index, one
    /// small assembly is checked against a large model in time by its own surroundings.
    ///
    /// ```
    /// use pleach::{Aabb, Filter, PairQuery, Pairs, Scene};
    ///
    /// let mut scene = Scene::new();
    /// let cube = scene.add_geometry(Aabb::new([-0.5; 3], [0.5; 3]))?;
    /// let [a, b, c] = [scene.spawn(None)?, scene.spawn(None)?, scene.spawn(None)?];
    /// for (node, x) in [(a, 0.0), (b, 0.9), (c, 2.0)] {
    ///     scene.node_mut(node)?.set_position([x, 0.0, 0.0]).set_geometry(Some(cube))?;
    /// }
    ///
    /// let (frame, mut pairs) = (scene.update(), Pairs::new());
    /// let query = PairQuery::within(Filter::new());
    /// frame.query_pairs(&query, &mut pairs)?;
    /// assert!(pairs.iter().eq([[a, b]]));
    /// frame.query_pairs(&query.with_clearance(0.25), &mut pairs)?;
    /// assert!(pairs.iter().eq([[a, b], [b, c]]));
    /// # Ok::<(), pleach::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidClearance`], [`Error::TooManyPairs`], and those of [`under`](Self::under) for the root of a
    /// set. `pairs` is then empty.
    pub fn query_pairs(&self, query: &PairQuery, pairs: &mut Pairs) -> Result<(), Error> {
        pairs.len = 0;
        check_clearance(query.clearance)?;
        let (Pairs { first, second, .. }, source) = (&mut *pairs, self.scene.spatial());
        first.gather(*self, &query.first, EVERYWHERE)?;
        if query.second != query.first {
            let near = |set: &PairSet| grow(set.bounds(source), query.clearance);
            second.gather(*self, &query.second, near(first))?;
            // Each set needs only its nodes near the other, and the first can be cut down only now.
            first.gather(*self, &query.first, near(second))?;
            PairSet::take_turns(first, second, self.storage());
            second.build_tree(source);
        }
        first.build_tree(source);
        self.match_sets(query, pairs)
    }

    /// Finds the partners of each batch of the first set.
    fn match_sets(&self, query: &PairQuery, pairs: &mut Pairs) -> Result<(), Error> {
        let (kernels, threads) = (self.scene.kernels, &self.scene.threads);
        let (first, batches) = (&pairs.first, pairs.first.tree.batches());
        let second = match query.second == query.first {
            true => first,
            false => &pairs.second,
        };
        let work = NODE_COST.saturating_mul(first.nodes.len().max(second.nodes.len()));
        let tasks = threads.task_count(work).min(batches.len());
        let states = first_states(&mut pairs.tasks, tasks);
        let per_task = batches.len().div_ceil(tasks.max(1));
        threads.resize(&mut pairs.places, first.nodes.len(), Place::default);

        let (places, total) = (&pairs.places, AtomicUsize::new(0));
        threads.run(Chunks::new(states, tasks), &|task| {
            // The tasks' states share cache lines, so each task works on its own stack.
            let mut lists = mem::take(&mut task.items[0].scratch);
            lists.start(task.start);
            for batch in batches.iter().skip(task.start * per_task).take(per_task) {
                if total.load(Relaxed) > query.max_pairs {
                    break;
                }
                (batch.ids().iter()).for_each(|&id| prefetch(&places[id as usize]));
                let found = kernels.with_instructions(
                    #[inline(always)]
                    || {
                        (second.tree).find_matches(kernels, batch, query.clearance, |found| {
                            prefetch(&second.nodes[found.id()]);
                            lists.matches.push(found.0);
                        });
                        lists.add_matches(batch, &second.nodes, places)
                    },
                );
                total.fetch_add(found, Relaxed);
            }
            task.items[0].scratch = lists;
        });
        let total = total.into_inner();
        if total > query.max_pairs {
            return Err(Error::TooManyPairs);
        }
        pairs.len = total;
        Ok(())
    }
}
