//! Listing the nodes that a view may see.

use std::slice;

use crate::spatial::{MAX_REGIONS, Output, Region, SearchStats};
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
    /// It takes time by the nodes that it lists and those near the view's edges, and at most linear
    /// in the scene. It counts the [occluded](crate::NodeMut::set_occluded) nodes in the same pass.
    ///
    /// For several views at once, or for more than the nodes, see [`draw_lists`](Self::draw_lists).
    pub fn cull(&self, view: &View, visible: &mut Vec<NodeId>) -> CullStats {
        let stats = self.list(view, visible);
        CullStats::of(stats, visible.len())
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
        output: Output<'_>,
    ) -> [SearchStats; MAX_REGIONS] {
        if views.len() == 1 {
            let [stats] = self.list_each(views, output);
            return [stats; MAX_REGIONS];
        }
        self.list_each(views, output)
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
        let [stats] = self.list_each(slice::from_ref(region), Output { lists, special });
        stats
    }

    /// Replaces `output` with what touches each of up to `N` regions, in one pass.
    fn list_each<const N: usize>(
        &self,
        regions: &[impl Region],
        mut output: Output<'_>,
    ) -> [SearchStats; N] {
        output.lists.iter_mut().for_each(Vec::clear);
        output.special.iter_mut().for_each(Vec::clear);
        match self.scope() {
            Some(span) => self.scene.spatial().search(span, regions, &mut output),
            None => [SearchStats::default(); N],
        }
    }
}
