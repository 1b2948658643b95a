//! The baseline's two culls.

use glam::{Mat4, Vec3A, Vec4};

use super::{Baseline, Handle};
use crate::boxes::{Bounds, WidePlane, transpose};

impl Baseline {
    /// Tests every box, four to a vector.
    pub(super) fn cull_by_scan(&self, planes: [Vec4; 6], visible: &mut Vec<Handle>) {
        let wide_planes = planes.map(WidePlane::new);
        let (boxes, last_boxes) = self.boxes.as_chunks::<4>();
        let (handles, last_handles) = self.handles.as_chunks::<4>();
        for (boxes, handles) in boxes.iter().zip(handles) {
            let min = transpose(boxes.map(|bounds| bounds.min));
            let max = transpose(boxes.map(|bounds| bounds.max));
            let reach = wide_planes.iter().map(|plane| plane.reach(&min, &max));
            let mut kept = reach
                .fold(Vec4::INFINITY, Vec4::min)
                .cmpge(Vec4::ZERO)
                .bitmask();
            while kept != 0 {
                visible.push(handles[kept.trailing_zeros() as usize]);
                kept &= kept - 1;
            }
        }
        let frustum = Frustum::new(planes);
        let last = last_boxes.iter().zip(last_handles);
        visible.extend(
            last.filter(|(bounds, _)| frustum.side(bounds) != Side::Outside)
                .map(|(_, node)| node),
        );
    }

    /// Drops or takes whole subtrees. Needs the depth-first order.
    pub(super) fn cull_by_subtrees(&self, planes: [Vec4; 6], visible: &mut Vec<Handle>) {
        let frustum = Frustum::new(planes);
        // From a list, one root's cache misses need not wait for those of the root before.
        for &root in &self.roots {
            self.cull_tree(root as usize, &frustum, visible);
        }
    }

    #[inline]
    fn cull_tree(&self, root: usize, frustum: &Frustum, visible: &mut Vec<Handle>) {
        if frustum.side(&self.subtree_boxes[root]) == Side::Outside {
            return;
        }
        let rows = self.handles.len().min(self.subtree_ends[root] as usize);
        let mut row = root;
        while row < rows {
            let end = rows.min(self.subtree_ends[row] as usize);
            match frustum.side(&self.subtree_boxes[row]) {
                Side::Outside => row = end,
                Side::Inside => {
                    visible.extend_from_slice(&self.handles[row..end]);
                    row = end;
                }
                Side::Across => {
                    if end == row + 1 || frustum.side(&self.boxes[row]) != Side::Outside {
                        visible.push(self.handles[row]);
                    }
                    row += 1;
                }
            }
        }
    }
}

#[derive(PartialEq)]
enum Side {
    Outside,
    Across,
    Inside,
}

/// Six planes, one to a lane, for testing one box at a time.
struct Frustum([FourPlanes; 2]);

struct FourPlanes {
    normals: [Vec4; 3],
    magnitudes: [Vec4; 3],
    offsets: Vec4,
}

impl Frustum {
    fn new([a, b, c, d, e, f]: [Vec4; 6]) -> Self {
        Self(
            [Mat4::from_cols(a, b, c, d), Mat4::from_cols(e, f, e, f)].map(|planes| {
                let parts = planes.transpose();
                let normals = [parts.x_axis, parts.y_axis, parts.z_axis];
                FourPlanes {
                    normals,
                    magnitudes: normals.map(Vec4::abs),
                    offsets: parts.w_axis,
                }
            }),
        )
    }

    #[inline(always)]
    fn side(&self, bounds: &Bounds) -> Side {
        let dot = |[x, y, z]: [Vec4; 3], point: Vec3A| x * point.x + y * point.y + z * point.z;
        let center = (bounds.max + bounds.min) * 0.5;
        let half_size = (bounds.max - bounds.min) * 0.5;
        let mut side = Side::Inside;
        for planes in &self.0 {
            let distance = dot(planes.normals, center) + planes.offsets;
            let radius = dot(planes.magnitudes, half_size);
            if (distance + radius).cmplt(Vec4::ZERO).any() {
                return Side::Outside;
            }
            if distance.cmplt(radius).any() {
                side = Side::Across;
            }
        }
        side
    }
}
