//! Vectors and matrices in f64, for large worlds and for the few sums that f32 would spoil.

use std::array;
use std::ops::Mul;

use ultraviolet::Vec3;

use super::Affine;

/// A vector in f64.
pub(crate) type Precise = [f64; 3];

#[inline]
pub(crate) fn widen([x, y, z]: [f32; 3]) -> Precise {
    [x.into(), y.into(), z.into()]
}

#[inline]
pub(crate) fn narrow(vector: Precise) -> Vec3 {
    vector.map(|n| n as f32).into()
}

/// `a + factor * b`.
#[inline]
pub(crate) fn add_scaled(a: Precise, factor: f64, b: Precise) -> Precise {
    [
        a[0] + factor * b[0],
        a[1] + factor * b[1],
        a[2] + factor * b[2],
    ]
}

#[inline]
pub(crate) fn difference(a: Precise, b: Precise) -> Precise {
    add_scaled(a, -1.0, b)
}

/// The least f32 that is not below `number`.
pub(crate) fn round_up(number: f64) -> f32 {
    let nearest = number as f32;
    if f64::from(nearest) < number {
        nearest.next_up()
    } else {
        nearest
    }
}

#[inline]
pub(crate) fn dot(a: Precise, b: Precise) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The product of a matrix, given by its rows, and a vector.
#[inline]
pub(crate) fn dot_each([x, y, z]: [Precise; 3], vector: Precise) -> Precise {
    [dot(x, vector), dot(y, vector), dot(z, vector)]
}

#[inline]
pub(crate) fn cross(a: Precise, b: Precise) -> Precise {
    [
        a[1] * b[2] - a[2] * b[1],
        a[2] * b[0] - a[0] * b[2],
        a[0] * b[1] - a[1] * b[0],
    ]
}

/// The rows of the adjugate of the matrix with these columns. Dividing them by the determinant
/// gives the rows of the inverse.
#[inline]
pub(crate) fn cofactors([x, y, z]: [Precise; 3]) -> [Precise; 3] {
    [cross(y, z), cross(z, x), cross(x, y)]
}

pub(crate) fn determinant([x, y, z]: [Precise; 3]) -> f64 {
    dot(x, cross(y, z))
}

pub(crate) fn length(vector: Precise) -> f64 {
    dot(vector, vector).sqrt()
}

/// The vector normalised, or `None` if it is zero or not finite.
#[inline]
pub(crate) fn unit(vector: Precise) -> Option<Precise> {
    let length = length(vector);
    (length > 0.0 && length.is_finite()).then(|| vector.map(|n| n / length))
}

/// An [`Affine`] in f64, stored by columns: three axes and a translation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WideAffine {
    pub(crate) axes: [Precise; 3],
    pub(crate) translation: Precise,
}

impl WideAffine {
    pub(crate) const IDENTITY: Self = Self {
        axes: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
        translation: [0.0; 3],
    };

    pub(crate) fn from_rows(rows: [[f64; 4]; 3]) -> Self {
        let [x, y, z, translation] = array::from_fn(|column| rows.map(|row| row[column]));
        let axes = [x, y, z];
        Self { axes, translation }
    }

    /// Transforms an offset, which leaves the translation out.
    pub(crate) fn vector(&self, vector: Precise) -> Precise {
        array::from_fn(|i| dot(self.axes.map(|axis| axis[i]), vector))
    }

    /// Transforms a point.
    pub(crate) fn point(&self, point: Precise) -> Precise {
        let turned = self.vector(point);
        array::from_fn(|i| turned[i] + self.translation[i])
    }

    /// The rows of the inverse of the 3x3 part. They are not finite if it is singular.
    #[inline]
    pub(crate) fn inverse_rows(&self) -> [Precise; 3] {
        let (mut rows, determinant) = (cofactors(self.axes), determinant(self.axes));
        rows.as_flattened_mut()
            .iter_mut()
            .for_each(|n| *n /= determinant);
        rows
    }

    /// The inverse of [`WideAffine::point`].
    pub(crate) fn undo_point(&self, point: Precise) -> Precise {
        let offset = difference(point, self.translation);
        self.inverse_rows().map(|row| dot(row, offset))
    }
}

impl From<Affine> for WideAffine {
    #[inline]
    fn from(matrix: Affine) -> Self {
        let [x, y, z] = matrix.to_rows();
        let column = |column: usize| widen([x[column], y[column], z[column]]);
        Self {
            axes: [column(0), column(1), column(2)],
            translation: column(3),
        }
    }
}

impl Mul for WideAffine {
    type Output = Self;

    fn mul(self, local: Self) -> Self {
        Self {
            axes: local.axes.map(|axis| self.vector(axis)),
            translation: self.point(local.translation),
        }
    }
}
