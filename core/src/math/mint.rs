//! Conversions to and from `mint`, through which other maths crates reach these types.

use super::{Affine, Quat};

impl From<mint::Quaternion<f32>> for Quat {
    #[inline]
    fn from(quat: mint::Quaternion<f32>) -> Self {
        <[f32; 4]>::from(quat).into()
    }
}

impl From<Quat> for mint::Quaternion<f32> {
    #[inline]
    fn from(quat: Quat) -> Self {
        <[f32; 4]>::from(quat).into()
    }
}

impl mint::IntoMint for Quat {
    type MintType = mint::Quaternion<f32>;
}

/// Ignores the bottom row.
impl From<mint::ColumnMatrix4<f32>> for Affine {
    #[inline]
    fn from(matrix: mint::ColumnMatrix4<f32>) -> Self {
        Self::from_cols_array(matrix.into())
    }
}

impl From<Affine> for mint::ColumnMatrix4<f32> {
    #[inline]
    fn from(matrix: Affine) -> Self {
        matrix.to_cols_array().into()
    }
}

impl mint::IntoMint for Affine {
    type MintType = mint::ColumnMatrix4<f32>;
}

impl From<mint::RowMatrix3x4<f32>> for Affine {
    #[inline]
    fn from(matrix: mint::RowMatrix3x4<f32>) -> Self {
        Self::from_rows(matrix.into())
    }
}

impl From<Affine> for mint::RowMatrix3x4<f32> {
    #[inline]
    fn from(matrix: Affine) -> Self {
        matrix.to_rows().into()
    }
}
