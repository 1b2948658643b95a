//! Bounding volumes: boxes and spheres.

use bytemuck::{Pod, Zeroable, cast};
use pleach_simd::{Bounds, single};
use ultraviolet::Vec3;

use super::{Affine, Precise, difference, dot, length, narrow, round_up, widen};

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

    /// The least box that holds this box transformed by `matrix`, with the bits that an update
    /// would give. The result means nothing unless the corners are finite and in order.
    #[inline]
    #[must_use]
    pub fn transformed(&self, matrix: &Affine) -> Self {
        cast(single::world_box(&matrix.to_rows(), &self.to_bounds()))
    }

    /// The sphere through the box's corners.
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

/// A ball. It is closed: its surface belongs to it.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Sphere {
    /// The centre.
    pub center: Vec3,
    /// The radius.
    pub radius: f32,
}

impl Sphere {
    /// The sphere with this centre and radius.
    #[inline]
    pub fn new(center: impl Into<[f32; 3]>, radius: f32) -> Self {
        let center = center.into().into();
        Self { center, radius }
    }

    /// The least box that holds the sphere.
    pub fn enclosing_box(&self) -> Aabb {
        let (center, radius) = (widen(self.center.into()), f64::from(self.radius));
        Aabb::new(
            center.map(|n| -round_up(radius - n)),
            center.map(|n| round_up(n + radius)),
        )
    }

    /// A sphere that holds this sphere transformed by `matrix`. It is the smallest such sphere,
    /// unless the matrix shears.
    #[must_use]
    pub fn transformed(&self, matrix: &Affine) -> Self {
        let rows = matrix.to_rows();
        let linear = rows.map(|[x, y, z, _]| widen([x, y, z]));
        let center = widen(self.center.into());
        let exact = [0, 1, 2].map(|i| dot(linear[i], center) + f64::from(rows[i][3]));
        let center = narrow(exact);
        // The length of the longest column bounds the stretch only if the matrix has no shear.
        let stretch = stretch_bound(matrix.axes()).min(stretch_bound(linear));
        let rounding = length(difference(exact, widen(center.into())));
        Self::new(
            center,
            round_up(f64::from(self.radius) * stretch + rounding),
        )
    }

    /// Whether the centre is finite and the radius is zero or more. The radius may be infinite.
    pub(crate) fn is_valid(&self) -> bool {
        self.radius >= 0.0 && self.center.as_slice().iter().all(|n| n.is_finite())
    }

    /// The centre and then the radius, as kernels take them.
    #[inline]
    pub(crate) fn to_array(self) -> [f32; 4] {
        [self.center.x, self.center.y, self.center.z, self.radius]
    }

    pub(crate) fn is_finite(&self) -> bool {
        let numbers: [f32; 4] = bytemuck::cast(*self);
        numbers.iter().all(|n| n.is_finite())
    }
}

/// An upper bound on the factor by which the matrix with these rows, or columns, lengthens a
/// vector.
///
/// The square of the greatest such factor is an eigenvalue of the matrix of the vectors' dot
/// products, and no eigenvalue exceeds that matrix's largest absolute row sum (Gershgorin).
fn stretch_bound(vectors: [Precise; 3]) -> f64 {
    let row_sum = |a: Precise| vectors.iter().map(|&b| dot(a, b).abs()).sum();
    let sums: [f64; 3] = vectors.map(row_sum);
    sums.into_iter().fold(f64::NAN, f64::max).sqrt()
}
