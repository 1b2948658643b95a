use bytemuck::{Pod, Zeroable, cast};
use pleach_simd::{Bounds, single};
use ultraviolet::Vec3;

use super::{Affine, Sphere, length, round_up, widen};

/// An axis-aligned box. It is closed: its faces belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Aabb {
    /// The least corner.
    pub min: Vec3,
    /// The greatest corner.
    pub max: Vec3,
}

impl Aabb {
    /// The box between two corners, taken as they are.
    #[inline]
    pub fn new(min: impl Into<[f32; 3]>, max: impl Into<[f32; 3]>) -> Self {
        Self {
            min: min.into().into(),
            max: max.into().into(),
        }
    }

    /// The point midway between the corners.
    #[inline]
    pub fn center(&self) -> Vec3 {
        self.min * 0.5 + self.max * 0.5
    }

    /// The length along each axis.
    #[inline]
    pub fn size(&self) -> Vec3 {
        self.max - self.min
    }

    /// The least box that holds both.
    #[inline]
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        cast(self.to_bounds().union(other.to_bounds()))
    }

    /// The least box that holds this one after `matrix`, with the bits that an update would give.
    /// The answer means nothing unless the corners are finite and in order.
    #[inline]
    #[must_use]
    pub fn transformed(&self, matrix: &Affine) -> Self {
        cast(single::world_box(&matrix.to_rows(), &self.to_bounds()))
    }

    /// The sphere through its corners.
    pub fn enclosing_sphere(&self) -> Sphere {
        let center = self.center();
        let [min, max, middle] = [self.min, self.max, center].map(|point| widen(point.into()));
        let reach = [0, 1, 2].map(|i| (max[i] - middle[i]).max(middle[i] - min[i]));
        Sphere::new(center, round_up(length(reach)))
    }

    /// Whether the corners are finite and in order.
    pub(crate) fn is_valid(&self) -> bool {
        let bounds = self.to_bounds();
        bounds.is_finite() && (0..3).all(|axis| bounds.min[axis] <= bounds.max[axis])
    }

    #[inline]
    pub(crate) fn to_bounds(self) -> Bounds {
        cast(self)
    }

    #[inline]
    pub(crate) fn from_bounds(bounds: Bounds) -> Option<Self> {
        (!bounds.is_empty()).then(|| cast(bounds))
    }
}
