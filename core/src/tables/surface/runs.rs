//! Runs of a skinned mesh's elements, whose boxes can be found in any pose.
//!
//! A tree of the bind pose says nothing about another pose. But a posed vertex is a mean of the
//! places where its joints take it. So a run of elements stays within the boxes that its few joints
//! make of its own box, and a search poses only the runs whose boxes it meets.

use super::VertexWeights;
use crate::Aabb;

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
        weights: &VertexWeights,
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
            let influences = weights.of(corner as usize);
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
