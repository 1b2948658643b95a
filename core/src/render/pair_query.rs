//! Which pairs of nodes a caller looks for.

use crate::{Error, Filter, NodeId};

/// Which pairs [`Frame::query_pairs`](crate::Frame::query_pairs) looks for: those within one set of nodes, or
/// between two.
///
/// ```
/// use pleach::{Filter, PairQuery, Scene};
///
/// let (mut scene, all) = (Scene::new(), Filter::new());
/// let [pipes, structure] = [scene.spawn(None)?, scene.spawn(None)?];
///
/// let everything = PairQuery::within(all.clone());
/// let among_pipes = PairQuery::within(all.clone()).under(pipes);
/// let pipes_near_structure = PairQuery::between(all.clone(), all.clone())
///     .first_under(pipes)
///     .second_under(structure)
///     .with_clearance(0.05);
/// let pipes_and_the_rest = PairQuery::between(all.clone(), all.with_excluded_subtree(pipes)).first_under(pipes);
/// # Ok::<(), pleach::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct PairQuery {
    pub(super) first: Members,
    pub(super) second: Members,
    pub(super) clearance: f32,
    pub(super) max_pairs: usize,
}

/// Which nodes are in a set.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Members {
    pub(super) filter: Filter,
    /// `None` for the frame's own scope.
    pub(super) root: Option<NodeId>,
}

impl PairQuery {
    /// The pairs of nodes that a filter takes. It is the same as the pairs [between](Self::between) that set and
    /// itself.
    pub fn within(filter: Filter) -> Self {
        Self::between(filter.clone(), filter)
    }

    /// The pairs of a node that `first` takes and another that `second` takes. It is quicker with the smaller set
    /// first.
    ///
    /// The sets may overlap. Two nodes that are both in both make one pair, with the earlier node in depth-first
    /// order first.
    pub fn between(first: Filter, second: Filter) -> Self {
        let [first, second] = [first, second].map(|filter| Members { filter, root: None });
        Self {
            first,
            second,
            clearance: 0.0,
            max_pairs: usize::MAX,
        }
    }

    /// Confines both sets to a node and its descendants. This takes the place of any root that they had, or that
    /// [`Frame::under`](crate::Frame::under) gave the frame.
    pub fn under(self, root: NodeId) -> Self {
        self.first_under(root).second_under(root)
    }

    /// As [`under`](Self::under), for the first set alone.
    pub fn first_under(mut self, root: NodeId) -> Self {
        self.first.root = Some(root);
        self
    }

    /// As [`under`](Self::under), for the second set alone.
    pub fn second_under(mut self, root: NodeId) -> Self {
        self.second.root = Some(root);
        self
    }

    /// Takes the nodes whose boxes are at most this far apart, in a straight line and in world units. At first it
    /// is zero, which takes those that touch. It may be infinite.
    pub fn with_clearance(mut self, distance: f32) -> Self {
        self.clearance = distance;
        self
    }

    /// Makes the query fail as soon as it has found more pairs than this. At first there is no limit, and a heap
    /// of 100,000 boxes that all overlap takes 40 GB.
    pub fn with_max_pairs(mut self, count: usize) -> Self {
        self.max_pairs = count;
        self
    }
}

/// Refuses a clearance that is negative or NaN.
pub(super) fn check_clearance(clearance: f32) -> Result<(), Error> {
    (clearance >= 0.0)
        .then_some(())
        .ok_or(Error::InvalidClearance)
}
