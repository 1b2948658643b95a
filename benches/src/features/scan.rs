//! The nearest hit without a hierarchy: every world box is tested, four to a vector.

use std::array;

use glam::{DAffine3, DVec3, Mat4, Vec3, Vec4};
use pleach::{Affine, Frame, NodeId, Ray};

use crate::BOX;
use crate::subject::VALID;

/// Four world boxes: their least corners and then their greatest, each axis by axis.
type Block = [[Vec4; 3]; 2];

pub(super) struct Scan {
    blocks: Vec<Block>,
    /// In the order of the boxes.
    matrices: Vec<Affine>,
}

impl Scan {
    pub(super) fn of(frame: Frame<'_>, nodes: &[NodeId]) -> Self {
        let node = |&node: &NodeId| frame.node(node).expect(VALID);
        // Spare lanes repeat the last node.
        let padded = (0..nodes.len().next_multiple_of(4)).map(|i| &nodes[i.min(nodes.len() - 1)]);
        let corners = |id| {
            let bounds = node(id).own_world_bounds().expect("every node has a box");
            [bounds.min, bounds.max]
        };
        let boxes: Vec<_> = padded.clone().map(corners).collect();
        let block = |four: &[[pleach::Vec3; 2]; 4]| {
            [0, 1].map(|end| array::from_fn(|axis| four.map(|ends| ends[end][axis]).into()))
        };
        Self {
            blocks: boxes.as_chunks().0.iter().map(block).collect(),
            matrices: padded.map(|id| node(id).world_matrix()).collect(),
        }
    }

    /// The distance of the nearest hit. Only a box that might beat the best so far is refined.
    pub(super) fn nearest(&self, ray: &Ray) -> Option<f32> {
        let [origin, direction]: [[f32; 3]; 2] = [ray.origin().into(), ray.direction().into()];
        let (origin, rate) = (
            origin.map(Vec4::splat),
            direction.map(|n| Vec4::splat(1.0 / n)),
        );
        let near_ends = direction.map(|n| usize::from(n.is_sign_negative()));
        let mut best = f32::INFINITY;
        for (block, matrices) in self.blocks.iter().zip(self.matrices.as_chunks::<4>().0) {
            let (mut enter, mut leave) = (Vec4::ZERO, Vec4::splat(best));
            for (axis, near) in near_ends.into_iter().enumerate() {
                enter = enter.max((block[near][axis] - origin[axis]) * rate[axis]);
                leave = leave.min((block[1 - near][axis] - origin[axis]) * rate[axis]);
            }
            let mut met = enter.cmple(leave).bitmask();
            while met != 0 {
                let hit = distance_to_box(ray, &matrices[met.trailing_zeros() as usize]);
                best = best.min(hit.unwrap_or(best));
                met &= met - 1;
            }
        }
        best.is_finite().then_some(best)
    }
}

/// How far along a ray it enters the box of a node with this world matrix.
pub(super) fn distance_to_box(ray: &Ray, world: &Affine) -> Option<f32> {
    let world = DAffine3::from_mat4(Mat4::from_cols_array(&world.to_cols_array()).as_dmat4());
    let widen = |vector: pleach::Vec3| Vec3::from_array(vector.into()).as_dvec3();
    let to_local = world.inverse();
    let origin = to_local.transform_point3(widen(ray.origin()));
    let direction = to_local.transform_vector3(widen(ray.direction()));
    let [a, b] = [-BOX, BOX].map(|face| (DVec3::splat(face.into()) - origin) / direction);
    let enter = a.min(b).max_element().max(0.0);
    (enter <= a.max(b).min_element()).then_some(enter as f32)
}
