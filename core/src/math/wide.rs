//! Matrices in f64, for the positions of large worlds.

use std::array;
use std::ops::Mul;

use super::{Precise, cofactors, determinant, difference, dot};

/// Three axes and a translation.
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

    pub(crate) fn vector(&self, vector: Precise) -> Precise {
        array::from_fn(|i| dot(self.axes.map(|axis| axis[i]), vector))
    }

    pub(crate) fn point(&self, point: Precise) -> Precise {
        let turned = self.vector(point);
        array::from_fn(|i| turned[i] + self.translation[i])
    }

    /// The rows of the inverse of the axes. They are not finite if there is none.
    pub(crate) fn inverse_rows(&self) -> [Precise; 3] {
        let determinant = determinant(self.axes);
        cofactors(self.axes).map(|row| row.map(|n| n / determinant))
    }

    /// The inverse of [`WideAffine::point`].
    pub(crate) fn undo_point(&self, point: Precise) -> Precise {
        let offset = difference(point, self.translation);
        self.inverse_rows().map(|row| dot(row, offset))
    }
}

impl From<super::Affine> for WideAffine {
    fn from(matrix: super::Affine) -> Self {
        Self::from_rows(matrix.to_rows().map(|row| row.map(f64::from)))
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
