use pleach_simd::{BoxColumn, RowMask};

use crate::search::{MOST_REGIONS, Resieved, Tally};
use crate::storage::{Flag, Location, PageRows};
use crate::view::{Occlusion, Sieve};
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
    pub(crate) fn of(tally: Tally, emitted: usize, occluded: usize) -> Self {
        Self {
            boxes_tested: tally.tested,
            regions_pruned: tally.pruned,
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
        let tally = self.list(view, visible);
        let mut occluded = 0;
        if self.may_find_occluded(view) {
            occluded = self.with_spare_list(|list| {
                self.list_occluded(view, list);
                list.len()
            });
        }
        CullStats::of(tally, visible.len(), occluded)
    }

    /// Whether [`cull`](Self::cull) would list one node, such as one that a pick has found.
    /// It is false for a dead one.
    pub fn sees(&self, view: &View, node: NodeId) -> bool {
        let storage = self.storage();
        let is_in_scope =
            |&at: &Location| self.scope().is_some_and(|span| storage.covers(span, at));
        storage
            .locate(node)
            .ok()
            .filter(is_in_scope)
            .is_some_and(|at| {
                let (page, rows) = (at.page(), RowMask::only(at.row()));
                let seen = |boxes: &BoxColumn, boxed| self.rows_in(view, page, boxes, boxed);
                !self
                    .scene
                    .boxes()
                    .with(PageRows { page, rows }, seen)
                    .is_empty()
            })
    }

    /// Culls a few views in one pass, each into its list.
    pub(crate) fn cull_several(
        &self,
        views: &[View],
        lists: &mut [Vec<NodeId>],
    ) -> [Tally; MOST_REGIONS] {
        if let ([view], [list]) = (views, &mut *lists) {
            return [self.list(view, list); MOST_REGIONS];
        }
        self.list_each(views, lists)
    }

    /// Replaces `occluded` with the nodes that only their occlusion keeps out of a view.
    pub(crate) fn list_occluded(&self, view: &View, occluded: &mut Vec<NodeId>) {
        occluded.clear();
        if self.may_find_occluded(view) {
            let occlusion = Occlusion::Occluded;
            self.list(
                &Resieved(
                    view,
                    Sieve {
                        occlusion,
                        ..view.sieve
                    },
                ),
                occluded,
            );
        }
    }

    #[inline]
    fn may_find_occluded(&self, view: &View) -> bool {
        self.storage().has_seen(Flag::Occluded) && view.sieve.occlusion == Occlusion::Unoccluded
    }
}
