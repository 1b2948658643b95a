//! World matrices: parent · local.
//!
//! A row may be the parent of the next, so these work across the elements of one matrix and not
//! across rows.

use std::hint::select_unpredictable;

use bytemuck::cast;

use crate::lanes::Lanes;
use crate::{Ahead, Column, LocalMatrices, Matrix, ParentRow, RowMask};

/// Two rows of `parent · local`, from those two rows of the parent.
#[inline(always)]
fn two_rows<L: Lanes>(parent: L, [x, y, z]: [L; 3]) -> [[f32; 4]; 2] {
    let translation = parent & L::from_bits(0b1000_1000);
    let front = parent.spread::<0>() * x + parent.spread::<1>() * y;
    cast((front + parent.spread::<2>() * z + translation).to_array())
}

#[inline(always)]
pub(super) fn product<L: Lanes>([top, middle, bottom]: &Matrix, [x, y, z]: &Matrix) -> Matrix {
    let local = [
        L::from_halves(x, x),
        L::from_halves(y, y),
        L::from_halves(z, z),
    ];
    let [top, middle] = two_rows(L::load(&cast([*top, *middle])), local);
    let [bottom, _] = two_rows(L::from_halves(bottom, bottom), local);
    [top, middle, bottom]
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
