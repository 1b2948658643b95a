//! World matrices: parent · local.
//!
//! A row may be the parent of the next, so most of these work across the elements of one matrix and not
//! across rows.

use std::hint::select_unpredictable;

use bytemuck::cast;

use crate::lanes::Lanes;
use crate::{Ahead, Column, LocalMatrices, Matrix, ParentRow, RowMask};

/// Two rows of `parent · local`, from those two rows of the parent.
#[inline(always)]
fn two_rows<L: Lanes>(parent: L, [x, y, z]: [L; 3]) -> L {
    let translation = parent & L::from_bits(0b1000_1000);
    let front = parent.spread::<0>() * x + parent.spread::<1>() * y;
    front + parent.spread::<2>() * z + translation
}

/// A matrix in registers: its top and middle rows, and its bottom row twice.
#[derive(Clone, Copy)]
pub(super) struct Held<L>([L; 2]);

impl<L: Lanes> Held<L> {
    #[inline(always)]
    pub(super) fn load([top, middle, bottom]: &Matrix) -> Self {
        Self([
            L::load(&cast([*top, *middle])),
            L::from_halves(bottom, bottom),
        ])
    }

    #[inline(always)]
    pub(super) fn times(self, [x, y, z]: &Matrix) -> Self {
        let local = [
            L::from_halves(x, x),
            L::from_halves(y, y),
            L::from_halves(z, z),
        ];
        Self([two_rows(self.0[0], local), two_rows(self.0[1], local)])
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
    Held::<L>::load(parent).times(local).to_matrix()
}

/// One row of `parent · local` for eight locals, from that row of their one parent. It rounds as
/// [`two_rows`] does, which adds a zero where there is no translation.
#[inline(always)]
pub(super) fn row_across<L: Lanes>(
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
        ahead.step(1);
        let parent = parents[row];
        let source = select_unpredictable(parent.is_outside(), outside, &*worlds);
        worlds[row] = product::<L>(&source[parent.row()], &locals.get(row));
    }
}
