//! Listing the nodes that a view may see.

use std::slice;

use crate::spatial::{MAX_REGIONS, Order, Output, Purpose, Region, SearchStats};
use crate::{Frame, NodeId, View};

/// What a cull did, to watch its cost without a clock. The first two counts may differ between
/// releases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CullStats {
    /// How many boxes it tested, of nodes and of whole regions.
    pub boxes_tested: usize,
    /// How many regions it ruled out without a look at their nodes.
    pub regions_pruned: usize,
    /// How many nodes it listed.
    pub emitted: usize,
    /// How many more it would have listed if they were not [occluded](crate::NodeRef::is_occluded).
    pub occluded: usize,
}

impl CullStats {
    pub(super) fn of(stats: SearchStats, emitted: usize) -> Self {
        Self {
            boxes_tested: stats.tested,
            regions_pruned: stats.pruned,
            emitted,
            occluded: stats.occluded,
        }
    }
}

/// # Culling
impl Frame<'_> {
    /// Replaces `visible` with the nodes whose world boxes the view may see, in depth-first order.
    ///
    /// A box is dropped only if it lies wholly outside one of the view's planes, by more than
    /// rounding can account for: about a millionth of its largest coordinate. So no box that
    /// touches the view is dropped, and one that lies off a corner of it may be kept.
    ///
    /// With a [spatial index](crate::Scene::set_indexing), or if neighbours in the tree are neighbours in
    /// space, it takes time by the nodes that it lists and those near the view's edges. Otherwise it tests
    /// every box. It counts the [occluded](crate::NodeMut::set_occluded) nodes in the same pass.
    ///
    /// It chooses no [levels of detail](crate::Level), and takes the finest of each group. For those, for several
    /// views at once, or for more than the nodes, see [`draw_lists`](Self::draw_lists). If the order does not matter,
    /// [`cull_unordered`](Self::cull_unordered) is quicker.
    pub fn cull(&self, view: &View, visible: &mut Vec<NodeId>) -> CullStats {
        let stats = self.list(view, visible);
        CullStats::of(stats, visible.len())
    }

    /// Makes `visible` a list for each view, of the nodes that [`cull`](Self::cull) would list, in any order.
    ///
    /// With a [spatial index](crate::Scene::set_indexing), it is several times as fast among siblings that
    /// are in no spatial order. Use it if the nodes are sorted or batched anyway. The order does not depend on
    /// the number of threads, but may change from one frame to the next.
    ///
    /// The counts that it returns are the sums over the views.
    pub fn cull_unordered(&self, views: &[View], visible: &mut Vec<Vec<NodeId>>) -> CullStats {
        visible.resize_with(views.len(), Vec::new);
        let mut total = SearchStats::default();
        for (views, lists) in views
            .chunks(MAX_REGIONS)
            .zip(visible.chunks_mut(MAX_REGIONS))
        {
            let output = Output {
                lists,
                special: &mut [],
                purpose: Purpose::Listing,
            };
            let stats = self.cull_several(views, Order::Any, output);
            stats[..views.len()]
                .iter()
                .for_each(|&stats| total.add(stats));
        }
        CullStats::of(total, total.listed)
    }

    /// Whether [`cull`](Self::cull) would list one node, such as one that a pick has found.
    /// It is false for a dead one.
    pub fn sees(&self, view: &View, node: NodeId) -> bool {
        let (storage, Some(span)) = (self.storage(), self.scope()) else {
            return false;
        };
        storage
            .locate(node)
            .is_ok_and(|at| storage.covers(span, at) && self.scene.spatial().is_in(view, at))
    }

    /// Culls up to [`MAX_REGIONS`] views in one pass, each into its own part of `output`.
    pub(super) fn cull_several(
        &self,
        views: &[View],
        order: Order,
        output: Output<'_>,
    ) -> [SearchStats; MAX_REGIONS] {
        if views.len() == 1 {
            let [stats] = self.list_each(views, order, output);
            return [stats; MAX_REGIONS];
        }
        self.list_each(views, order, output)
    }

    /// Calls `query` with a list from the scratch pool, for results that are converted or counted
    /// before the caller gets them. The list may hold old contents.
    pub(super) fn with_spare_list<T>(&self, query: impl FnOnce(&mut Vec<NodeId>) -> T) -> T {
        let pool = self.scene.spatial().scratch;
        pool.with(|scratch| query(&mut scratch.nodes))
    }

    /// Replaces `nodes` with those that touch a region.
    #[inline]
    pub(super) fn list(&self, region: &impl Region, nodes: &mut Vec<NodeId>) -> SearchStats {
        let (lists, special) = (slice::from_mut(nodes), &mut []);
        let [stats] = self.list_each(
            slice::from_ref(region),
            Order::DepthFirst,
            Output {
                lists,
                special,
                purpose: Purpose::Listing,
            },
        );
        stats
    }

    /// Replaces `output` with what touches each of up to `N` regions, in one pass.
    fn list_each<const N: usize>(
        &self,
        regions: &[impl Region],
        order: Order,
        mut output: Output<'_>,
    ) -> [SearchStats; N] {
        output.special.iter_mut().for_each(Vec::clear);
        // Only a query excludes a subtree, and it has just one region.
        match regions
            .first()
            .and_then(|region| self.extent(region.attributes()))
        {
            Some(extent) => self
                .scene
                .spatial()
                .search(extent, regions, order, &mut output),
            None => {
                output.lists.iter_mut().for_each(Vec::clear);
                [SearchStats::default(); N]
            }
        }
    }
}
