//! The plane test that the peers' culls are given, since neither library has one.

use glam::{Vec3A, Vec4, Vec4Swizzles};
use pleach_benches::Camera;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Outside,
    Cut,
    Inside,
}

/// Four planes, one to a lane.
struct Planes {
    normal: [Vec4; 3],
    magnitude: [Vec4; 3],
    offset: Vec4,
}

pub(super) struct Frustum([Planes; 2]);

impl Frustum {
    pub(super) fn new(camera: &Camera) -> Self {
        let planes = camera.planes().map(|plane| plane.as_vec4());
        Self([[0, 1, 2, 3], [4, 5, 4, 5]].map(|lanes| {
            let column = |i: usize| Vec4::from_array(lanes.map(|lane| planes[lane][i]));
            let normal = [0, 1, 2].map(column);
            Planes {
                normal,
                magnitude: normal.map(Vec4::abs),
                offset: column(3),
            }
        }))
    }

    #[inline(always)]
    pub(super) fn classify(&self, min: Vec3A, max: Vec3A) -> Verdict {
        let (center, reach) = (
            (0.5 * (max + min)).extend(0.0),
            (0.5 * (max - min)).extend(0.0),
        );
        let dot = |[x, y, z]: [Vec4; 3], v: Vec4| x * v.xxxx() + y * v.yyyy() + z * v.zzzz();
        let (mut farthest, mut nearest) = (Vec4::INFINITY, Vec4::INFINITY);
        for planes in &self.0 {
            let distance = dot(planes.normal, center) + planes.offset;
            let radius = dot(planes.magnitude, reach);
            (farthest, nearest) = (
                farthest.min(distance + radius),
                nearest.min(distance - radius),
            );
        }
        if farthest.cmplt(Vec4::ZERO).any() {
            Verdict::Outside
        } else if nearest.cmplt(Vec4::ZERO).any() {
            Verdict::Cut
        } else {
            Verdict::Inside
        }
    }
}
