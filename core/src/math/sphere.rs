use bytemuck::{Pod, Zeroable};
use ultraviolet::Vec3;

use super::{Aabb, Affine, Precise, difference, dot, length, narrow, round_up, widen};

/// A ball. It is closed: its surface belongs to it.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Sphere {
    /// Its centre.
    pub center: Vec3,
    /// Its radius.
    pub radius: f32,
}

impl Sphere {
    /// The sphere with this centre and radius.
    #[inline]
    pub fn new(center: impl Into<[f32; 3]>, radius: f32) -> Self {
        let center = center.into().into();
        Self { center, radius }
    }

    /// The least box that holds it.
    pub fn enclosing_box(&self) -> Aabb {
        let (center, radius) = (widen(self.center.into()), f64::from(self.radius));
        Aabb::new(
            center.map(|n| -round_up(radius - n)),
            center.map(|n| round_up(n + radius)),
        )
    }

    /// A sphere that holds this one after `matrix`. It is the least, unless the matrix shears.
    #[must_use]
    pub fn transformed(&self, matrix: &Affine) -> Self {
        let rows = matrix.to_rows();
        let linear = rows.map(|[x, y, z, _]| widen([x, y, z]));
        let center = widen(self.center.into());
        let exact = [0, 1, 2].map(|i| dot(linear[i], center) + f64::from(rows[i][3]));
        let center = narrow(exact);
        // The longest column would do only without shear.
        let stretch = stretch_bound(matrix.axes()).min(stretch_bound(linear));
        let rounding = length(difference(exact, widen(center.into())));
        Self::new(
            center,
            round_up(f64::from(self.radius) * stretch + rounding),
        )
    }

    /// Whether it has a place and is not inside out. It may be infinitely large.
    pub(crate) fn is_valid(&self) -> bool {
        self.radius >= 0.0 && self.center.as_slice().iter().all(|n| n.is_finite())
    }

    pub(crate) fn is_finite(&self) -> bool {
        let numbers: [f32; 4] = bytemuck::cast(*self);
        numbers.iter().all(|n| n.is_finite())
    }
}

/// At least the factor by which the matrix with these rows, or columns, lengthens any vector.
///
/// That factor squared is an eigenvalue of their dot products, which no row's sum falls short of.
fn stretch_bound(vectors: [Precise; 3]) -> f64 {
    let row_sum = |a: Precise| vectors.iter().map(|&b| dot(a, b).abs()).sum();
    let sums: [f64; 3] = vectors.map(row_sum);
    sums.into_iter().fold(f64::NAN, f64::max).sqrt()
}
