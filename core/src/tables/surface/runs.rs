//! Runs of a skinned or morphed mesh's elements, whose boxes can be found in any pose.
//!
//! A tree of the bind pose says nothing about another pose. But a posed vertex is a mean of the
//! places where its joints take it. So a run of elements stays within the boxes that its few joints
//! make of its own box, and a search poses only the runs whose boxes it meets. Morph targets
//! grow a run's own box first, by its [`MorphReach`].

use super::{MorphTargets, VertexWeights};
use crate::Aabb;
use crate::math::{Precise, round_up};

/// A run that more joints move has no box, and is always searched.
const MAX_JOINTS: usize = 14;

/// Up to [`Run::LEN`] consecutive elements of a mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Run {
    /// The box of its finite vertices, in the bind pose.
    pub(crate) bounds: Aabb,
    /// Whether it has a vertex that no joint moves.
    pub(crate) follows_node: bool,
    joint_count: u8,
    joints: [u32; MAX_JOINTS],
}

impl Run {
    pub(crate) const LEN: usize = 32;

    /// The run whose elements have these corners. `None` if too many joints move them, or none of
    /// them is finite.
    pub(super) fn new(
        corners: &[u32],
        vertices: &[[f32; 3]],
        weights: Option<&VertexWeights>,
    ) -> Option<Self> {
        let points = corners.iter().map(|&corner| vertices[corner as usize]);
        let boxes = points.map(|point| Aabb::new(point, point));
        let mut run = Self {
            bounds: boxes.filter(Aabb::is_valid).reduce(Aabb::union)?,
            follows_node: false,
            joint_count: 0,
            joints: [0; MAX_JOINTS],
        };
        for &corner in corners {
            let influences = weights.map_or(&[][..], |all| all.of(corner as usize));
            run.follows_node |= influences.is_empty();
            for influence in influences {
                if !run.joints().contains(&influence.joint) {
                    *run.joints.get_mut(usize::from(run.joint_count))? = influence.joint;
                    run.joint_count += 1;
                }
            }
        }
        Some(run)
    }

    /// The joints that move its vertices.
    pub(crate) fn joints(&self) -> &[u32] {
        &self.joints[..self.joint_count.into()]
    }
}

/// How far morph targets can move some vertices along each axis, either way.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MorphReach {
    /// With all targets at a weight of one.
    together: [f32; 3],
    /// With any one of them at a weight of one.
    alone: [f32; 3],
}

impl MorphReach {
    pub(super) fn of_vertex(targets: &MorphTargets, vertex: usize) -> Self {
        let lengths = |axis: usize| {
            targets
                .of(vertex)
                .iter()
                .map(move |each| each.offset[axis].abs())
        };
        Self {
            together: [0, 1, 2].map(|axis| round_up(lengths(axis).map(f64::from).sum())),
            alone: [0, 1, 2].map(|axis| lengths(axis).fold(0.0, f32::max)),
        }
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self {
            together: [0, 1, 2].map(|axis| self.together[axis].max(other.together[axis])),
            alone: [0, 1, 2].map(|axis| self.alone[axis].max(other.alone[axis])),
        }
    }

    /// Returns the function that gives how far these weights can move the vertices of a reach, or `None`
    /// if a weight is not finite.
    pub(crate) fn margins_at(weights: &[f32]) -> Option<impl Fn(&Self) -> Precise + use<>> {
        /// More than the sum of a vertex's offsets can be rounded by.
        const SLACK: f64 = 1.0 + 1e-6;
        let sizes = weights.iter().map(|weight| f64::from(weight.abs()) * SLACK);
        let (greatest, total) = (sizes.clone().fold(0.0, f64::max), sizes.sum::<f64>());
        // Both are bounds. The second is tighter for a face, where few of many targets act at once.
        total.is_finite().then_some(move |reach: &Self| {
            [0, 1, 2].map(|axis| {
                let [together, alone] = [reach.together[axis], reach.alone[axis]].map(f64::from);
                (greatest * together).min(total * alone)
            })
        })
    }
}
