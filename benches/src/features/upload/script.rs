//! What moves in each frame.

use pleach::Vec3;
use rand::Rng;
use rand::seq::SliceRandom;

use crate::{Node, Random};

/// An *object* is a subtree of up to this many nodes that is not part of another.
const OBJECT_NODES: usize = 100;

/// How much of the scene moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Activity {
    All,
    TenthOfObjects,
    PercentOfNodes,
}

/// The writes of one frame.
pub(super) enum Writes {
    /// Every node goes up by this much.
    Lift(f32),
    Moves(Vec<Move>),
}

pub(super) struct Move {
    /// The node's index in the model.
    pub(super) node: usize,
    pub(super) position: Vec3,
}

impl Activity {
    pub(super) const ALL: [Self; 3] = [Self::All, Self::TenthOfObjects, Self::PercentOfNodes];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::TenthOfObjects => "tenth",
            Self::PercentOfNodes => "1%",
        }
    }

    /// The writes of some frames. `sizes` are those of the nodes' subtrees.
    pub(super) fn script(self, nodes: &[Node], sizes: &[usize], frames: usize) -> Vec<Writes> {
        let is_small = |node: usize| sizes[node] <= OBJECT_NODES;
        let is_object = |&node: &usize| is_small(node) && !nodes[node].parent.is_some_and(is_small);
        let (mut candidates, share): (Vec<usize>, usize) = match self {
            Self::All => {
                let height = |frame| if frame % 2 == 0 { 0.25 } else { -0.25 };
                return (0..frames).map(height).map(Writes::Lift).collect();
            }
            Self::TenthOfObjects => ((0..nodes.len()).filter(is_object).collect(), 10),
            Self::PercentOfNodes => ((0..nodes.len()).collect(), 100),
        };
        let random = &mut crate::seeded("upload");
        let count = candidates.len().div_ceil(share);
        let mut frame = |random: &mut Random| {
            let chosen = candidates.partial_shuffle(random, count).0.iter();
            let nudge = |&node: &usize| Move {
                node,
                position: nodes[node].transform.position + Vec3::unit_y() * random.random::<f32>(),
            };
            Writes::Moves(chosen.map(nudge).collect())
        };
        (0..frames).map(|_| frame(random)).collect()
    }
}
