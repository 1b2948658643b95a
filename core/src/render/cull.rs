//! Listing the nodes that a view may see.

use std::slice;

use crate::spatial::{AttributeFilter, MAX_REGIONS, Occlusion, Refiltered, Region, SearchStats};
use crate::storage::Flag;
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
    pub(super) fn of(stats: SearchStats, emitted: usize, occluded: usize) -> Self {
        Self {
            boxes_tested: stats.tested,
            regions_pruned: stats.pruned,
            emitted,
            occluded,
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
    /// in the scene. Once any node has been [occluded](crate::NodeMut::set_occluded), it searches a
    /// second time, to count those.
    ///
    /// For several views at once, or for more than the nodes, see [`draw_lists`](Self::draw_lists).
    pub fn cull(&self, view: &View, visible: &mut Vec<NodeId>) -> CullStats {
        let stats = self.list(view, visible);
        let mut occluded = 0;
        if self.may_find_occluded(view) {
            occluded = self.with_spare_list(|list| {
                self.list_occluded(view, list);
                list.len()
            });
        }
        CullStats::of(stats, visible.len(), occluded)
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

    /// Culls up to [`MAX_REGIONS`] views in one pass, each into its own list.
    pub(super) fn cull_several(
        &self,
        views: &[View],
        lists: &mut [Vec<NodeId>],
    ) -> [SearchStats; MAX_REGIONS] {
        if let ([view], [list]) = (views, &mut *lists) {
            return [self.list(view, list); MAX_REGIONS];
        }
        self.list_each(views, lists)
    }

    /// Replaces `occluded` with the nodes that only their occlusion keeps out of a view.
    pub(super) fn list_occluded(&self, view: &View, occluded: &mut Vec<NodeId>) {
        occluded.clear();
        if self.may_find_occluded(view) {
            let occlusion = Occlusion::Occluded;
            self.list(
                &Refiltered(
                    view,
                    AttributeFilter {
                        occlusion,
                        ..view.attributes
                    },
                ),
                occluded,
            );
        }
    }

    /// Whether the view leaves occluded nodes out, and the scene has ever had one.
    #[inline]
    fn may_find_occluded(&self, view: &View) -> bool {
        self.storage().may_have_flag(Flag::Occluded)
            && view.attributes.occlusion == Occlusion::Unoccluded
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
        let [stats] = self.list_each(slice::from_ref(region), slice::from_mut(nodes));
        stats
    }

    /// Replaces each list with the nodes that touch its region, for up to `N` regions in one pass.
    fn list_each<const N: usize>(
        &self,
        regions: &[impl Region],
        lists: &mut [Vec<NodeId>],
    ) -> [SearchStats; N] {
        lists.iter_mut().for_each(Vec::clear);
        match self.scope() {
            Some(span) => self.scene.spatial().search(span, regions, lists),
            None => [SearchStats::default(); N],
        }
    }
}
