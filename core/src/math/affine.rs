//! Affine matrices in f32.

use std::array;
use std::ops::Mul;

use bytemuck::{Pod, Zeroable};
use pleach_simd::{IDENTITY, single};
use ultraviolet::{Mat4, Vec3};

use super::{Precise, cofactors, determinant, difference, dot, widen};

/// A matrix that keeps lines parallel: the top three rows of a 4x4 matrix on column vectors.
///
/// In memory it is those rows in order, 48 bytes, as shaders and ray-tracing APIs take them.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Affine([[f32; 4]; 3]);

impl Affine {
    /// The matrix that changes nothing.
    pub const IDENTITY: Self = Self(IDENTITY);

    /// The matrix with these rows. Each ends with its part of the translation.
    #[inline]
    pub const fn from_rows(rows: [[f32; 4]; 3]) -> Self {
        Self(rows)
    }

    /// The three rows.
    #[inline]
    pub const fn to_rows(&self) -> [[f32; 4]; 3] {
        self.0
    }

    /// The top three rows of a column-major 4x4 matrix. Its bottom row is ignored.
    #[inline]
    pub fn from_cols_array(columns: [f32; 16]) -> Self {
        let row = |row| array::from_fn(|column| columns[4 * column + row]);
        Self(array::from_fn(row))
    }

    /// The column-major 4x4 matrix.
    #[inline]
    pub fn to_cols_array(&self) -> [f32; 16] {
        let rows = [self.0[0], self.0[1], self.0[2], [0.0, 0.0, 0.0, 1.0]];
        array::from_fn(|index| rows[index % 4][index / 4])
    }

    /// The translation: where the matrix takes the origin.
    #[inline]
    pub fn translation(&self) -> Vec3 {
        self.0.map(|row| row[3]).into()
    }

    /// Transforms a point.
    #[inline]
    pub fn transform_point(&self, point: impl Into<[f32; 3]>) -> Vec3 {
        self.transform_vector(point) + self.translation()
    }

    /// Transforms an offset between two points, which leaves the translation out.
    #[inline]
    pub fn transform_vector(&self, vector: impl Into<[f32; 3]>) -> Vec3 {
        let [x, y, z] = vector.into();
        self.0.map(|[a, b, c, _]| a * x + b * y + c * z).into()
    }

    /// The factor by which volumes grow. It is negative where the matrix mirrors.
    pub fn determinant(&self) -> f32 {
        determinant(self.axes()) as f32
    }

    /// Whether the determinant is negative, even if it is too small for an f32.
    #[inline]
    pub(crate) fn mirrors(&self) -> bool {
        determinant(self.axes()) < 0.0
    }

    /// Whether all twelve numbers are finite.
    #[inline]
    pub fn is_finite(&self) -> bool {
        self.0.as_flattened().iter().all(|n| n.is_finite())
    }

    /// The matrix that undoes this one.
    ///
    /// Returns `None` if this matrix is not finite, is singular to within rounding, or is so small
    /// that its inverse overflows.
    pub fn inverse(&self) -> Option<Self> {
        self.solve(&Self::IDENTITY)
    }

    /// The matrix `x` for which `self * x` is `product`, worked out in f64.
    pub(crate) fn solve(&self, product: &Self) -> Option<Self> {
        let undo = self.undo_vectors()?;
        let [x, y, z] = product.axes();
        let offset = difference(product.column(3), self.column(3));
        let columns = [x, y, z, offset].map(undo);
        let solution = Self(array::from_fn(|row| columns.map(|c| c[row] as f32)));
        (solution.is_finite() || !product.is_finite()).then_some(solution)
    }

    /// The inverse of [`Affine::transform_vector`] in f64, or `None` if the matrix is not finite
    /// or is singular to within rounding.
    ///
    /// It divides by the determinant after each dot product, so it rounds differently from
    /// multiplying by [`WideAffine::inverse_rows`](super::WideAffine::inverse_rows).
    pub(crate) fn undo_vectors(&self) -> Option<impl Fn(Precise) -> Precise + use<>> {
        let axes = self.axes();
        let (cofactors, determinant) = (cofactors(axes), determinant(axes));
        // `noise` is how far the rounding of the elements can move the determinant. Scaling a row
        // or a column scales the noise and the determinant alike, so a thin or tiny node is not
        // mistaken for a singular one.
        let terms = (0..3).map(|i| dot(axes[i].map(f64::abs), cofactors[i].map(f64::abs)));
        let noise = terms.sum::<f64>() * f64::from(f32::EPSILON);
        let undo = move |vector| cofactors.map(|row| dot(row, vector) / determinant);
        (self.is_finite() && determinant.abs() > noise).then_some(undo)
    }

    /// This matrix with another translation.
    pub(crate) fn with_translation(mut self, translation: Vec3) -> Self {
        for (row, n) in self.0.iter_mut().zip(<[f32; 3]>::from(translation)) {
            row[3] = n;
        }
        self
    }

    /// The first three columns, which are the transformed X, Y and Z axes.
    pub(crate) fn axes(&self) -> [Precise; 3] {
        array::from_fn(|axis| self.column(axis))
    }

    fn column(&self, index: usize) -> Precise {
        widen(self.0.map(|row| row[index]))
    }
}

impl Default for Affine {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// `parent * local`, with the bits that an update would give.
impl Mul for Affine {
    type Output = Self;

    #[inline]
    fn mul(self, local: Self) -> Self {
        Self(single::multiply(&self.0, &local.0))
    }
}

/// Takes a column-major 4x4 matrix, and ignores its bottom row.
impl From<[f32; 16]> for Affine {
    #[inline]
    fn from(columns: [f32; 16]) -> Self {
        Self::from_cols_array(columns)
    }
}

/// Takes the columns of a 4x4 matrix, and ignores its bottom row.
impl From<[[f32; 4]; 4]> for Affine {
    #[inline]
    fn from(columns: [[f32; 4]; 4]) -> Self {
        Self::from_cols_array(bytemuck::cast(columns))
    }
}

/// Gives the columns of the 4x4 matrix.
impl From<Affine> for [[f32; 4]; 4] {
    #[inline]
    fn from(matrix: Affine) -> Self {
        bytemuck::cast(matrix.to_cols_array())
    }
}

/// Gives the column-major 4x4 matrix.
impl From<Affine> for [f32; 16] {
    #[inline]
    fn from(matrix: Affine) -> Self {
        matrix.to_cols_array()
    }
}

/// Ignores the bottom row.
impl From<Mat4> for Affine {
    #[inline]
    fn from(matrix: Mat4) -> Self {
        Self::from_cols_array(*matrix.as_array())
    }
}

impl From<Affine> for Mat4 {
    #[inline]
    fn from(matrix: Affine) -> Self {
        matrix.to_cols_array().into()
    }
}
