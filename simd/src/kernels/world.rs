//! World matrices from local matrices.
//!
//! The plain algorithm is:
//!
//! ```text
//! for row in rows, in order:
//!     world[row] = world[parent[row]] * local[row]
//! ```
//!
//! - **SIMD within one matrix.** A row may be the parent of the next, so rows cannot go one to a
//!   lane. A vector holds two rows of one matrix instead, and a product takes two vectors. Only
//!   [`multiply_row_soa`], for siblings, works on eight matrices at once.
//! - **No fourth row.** The bottom row of an affine matrix is `0 0 0 1`, so its terms come down to
//!   adding the parent's translation. That is picked out with a mask, not multiplied.
//! - **No branch on the parent.** Whether a parent is in this column or outside it follows the
//!   shape of the tree, and predicts badly. So the column is chosen with a conditional move.

use std::hint::select_unpredictable;

use bytemuck::cast;

use crate::lanes::Lanes;
use crate::prefetch::LINES_PER_MATRIX;
use crate::{Ahead, Column, LocalMatrices, Matrix, ParentRow, RowMask};

/// Two rows of `parent · local`. `parent` holds the same two rows of the parent, side by side, and
/// `x`, `y` and `z` each hold one row of `local` twice.
#[inline(always)]
fn multiply_two_rows<L: Lanes>(parent: L, [x, y, z]: [L; 3]) -> L {
    // The last lane of each row of four.
    const TRANSLATION_LANES: u8 = 0b1000_1000;
    let translation = parent & L::from_bitmask(TRANSLATION_LANES);
    let front = parent.broadcast_lane::<0>() * x + parent.broadcast_lane::<1>() * y;
    front + parent.broadcast_lane::<2>() * z + translation
}

/// A matrix in two vectors. The first holds the top and middle rows, and the second holds the
/// bottom row twice.
#[derive(Clone, Copy)]
pub(super) struct SimdMatrix<L>([L; 2]);

impl<L: Lanes> SimdMatrix<L> {
    #[inline(always)]
    pub(super) fn load([top, middle, bottom]: &Matrix) -> Self {
        Self([
            L::load(&cast([*top, *middle])),
            L::from_halves(bottom, bottom),
        ])
    }

    #[inline(always)]
    pub(super) fn multiply(self, [x, y, z]: &Matrix) -> Self {
        let local = [
            L::from_halves(x, x),
            L::from_halves(y, y),
            L::from_halves(z, z),
        ];
        Self([
            multiply_two_rows(self.0[0], local),
            multiply_two_rows(self.0[1], local),
        ])
    }

    #[inline(always)]
    pub(super) fn to_matrix(self) -> Matrix {
        let [top, middle]: [[f32; 4]; 2] = cast(self.0[0].to_array());
        let [bottom, _]: [[f32; 4]; 2] = cast(self.0[1].to_array());
        [top, middle, bottom]
    }
}

#[inline(always)]
pub(super) fn product<L: Lanes>(parent: &Matrix, local: &Matrix) -> Matrix {
    SimdMatrix::<L>::load(parent).multiply(local).to_matrix()
}

/// One row of `parent · local` for eight local matrices, one in each lane, given the same row of
/// their shared parent.
///
/// [`multiply_two_rows`] adds zero to the elements that take no translation, which turns -0 into 0.
/// This adds the same zeros, to give the same bits.
#[inline(always)]
pub(super) fn multiply_row_soa<L: Lanes>(
    &[a, b, c, translation]: &[f32; 4],
    [x, y, z]: &[[L; 4]; 3],
) -> [L; 4] {
    let (a, b, c, zero) = (L::splat(a), L::splat(b), L::splat(c), L::splat(0.0));
    [
        a * x[0] + b * y[0] + c * z[0] + zero,
        a * x[1] + b * y[1] + c * z[1] + zero,
        a * x[2] + b * y[2] + c * z[2] + zero,
        a * x[3] + b * y[3] + c * z[3] + L::splat(translation),
    ]
}

/// The product `parent · local`.
#[inline]
pub fn multiply(parent: &Matrix, local: &Matrix) -> Matrix {
    product::<wide::f32x8>(parent, local)
}

#[inline(always)]
pub(crate) fn world_matrices<L: Lanes>(
    parents: &Column<ParentRow>,
    outside: &Column<Matrix>,
    locals: &LocalMatrices,
    rows: RowMask,
    worlds: &mut Column<Matrix>,
    mut ahead: Ahead,
) {
    for row in rows {
        ahead.step(LINES_PER_MATRIX);
        let parent = parents[row];
        let source = select_unpredictable(parent.is_outside(), outside, &*worlds);
        worlds[row] = product::<L>(&source[parent.row()], &locals.get(row));
    }
}
