//! World matrices: parent · local.
//!
//! A row may be the parent of the next, so these work across the columns of one matrix and not
//! across rows. Four lanes are enough for that on every back end.

use wide::f32x4;

use crate::{Ahead, Column, Matrix, ROWS, RowMask};

/// The product `parent · local`.
#[inline(always)]
pub fn multiply(parent: &Matrix, local: &Matrix) -> Matrix {
    let [x, y, z] = *local;
    let (x, y, z) = (f32x4::new(x), f32x4::new(y), f32x4::new(z));
    let mut product = [[0.0; 4]; 3];
    for axis in 0..3 {
        let [a, b, c, translation] = parent[axis];
        let linear = f32x4::splat(a) * x + f32x4::splat(b) * y + f32x4::splat(c) * z;
        product[axis] = (linear + f32x4::new([0.0, 0.0, 0.0, translation])).to_array();
    }
    product
}

#[inline(always)]
#[expect(clippy::extra_unused_type_parameters, reason = "entry points pass it")]
pub(crate) fn multiply_siblings<L>(
    parent: &Matrix,
    locals: &Column<Matrix>,
    rows: RowMask,
    worlds: &mut Column<Matrix>,
    ahead: &mut Ahead,
) {
    for row in rows {
        ahead.step(1);
        worlds[row] = multiply(parent, &locals[row]);
    }
}

#[inline(always)]
#[expect(clippy::extra_unused_type_parameters, reason = "entry points pass it")]
pub(crate) fn multiply_linked<L>(
    parent_rows: &Column<u8>,
    locals: &Column<Matrix>,
    rows: RowMask,
    worlds: &mut Column<Matrix>,
    ahead: &mut Ahead,
) {
    for row in rows {
        ahead.step(1);
        let parent = usize::from(parent_rows[row]) % ROWS;
        worlds[row] = multiply(&worlds[parent], &locals[row]);
    }
}
