//! The boxes and planes of the hand-written peers, in glam's vectors.

use glam::{Affine3A, Mat4, Vec3A, Vec4};

/// A box in a node's own space.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub(crate) center: Vec3A,
    pub(crate) half_size: Vec3A,
}

impl Geometry {
    #[inline]
    pub(crate) fn transformed(&self, world: &Affine3A) -> Bounds {
        let center = world.transform_point3a(self.center);
        let half_size = world.matrix3.abs() * self.half_size;
        Bounds {
            min: center - half_size,
            max: center + half_size,
        }
    }

    #[inline]
    pub(crate) fn bounds(&self) -> Bounds {
        Bounds {
            min: self.center - self.half_size,
            max: self.center + self.half_size,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub(crate) min: Vec3A,
    pub(crate) max: Vec3A,
}

impl Bounds {
    /// Changes no union, and is outside every plane.
    pub(crate) const EMPTY: Self = Self {
        min: Vec3A::splat(1e30),
        max: Vec3A::splat(-1e30),
    };

    #[inline]
    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}

/// Four points, axis by axis.
#[inline]
pub(crate) fn transpose(points: [Vec3A; 4]) -> [Vec4; 3] {
    let [a, b, c, d] = points.map(|point| point.extend(0.0));
    let axes = Mat4::from_cols(a, b, c, d).transpose();
    [axes.x_axis, axes.y_axis, axes.z_axis]
}

/// One plane, repeated in every lane.
pub(crate) struct WidePlane {
    normal: [Vec4; 3],
    offset: Vec4,
    faces_max: [bool; 3],
}

impl WidePlane {
    #[inline]
    pub(crate) fn new(plane: Vec4) -> Self {
        let normal = plane.truncate().to_array();
        Self {
            normal: normal.map(Vec4::splat),
            offset: Vec4::splat(plane.w),
            faces_max: normal.map(|part| part >= 0.0),
        }
    }

    /// The distance of each box's innermost corner.
    #[inline]
    pub(crate) fn reach(&self, min: &[Vec4; 3], max: &[Vec4; 3]) -> Vec4 {
        let term =
            |axis: usize| self.normal[axis] * if self.faces_max[axis] { max } else { min }[axis];
        (term(0) + term(1)) + (term(2) + self.offset)
    }
}
