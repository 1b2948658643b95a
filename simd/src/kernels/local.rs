//! Local matrices from position, rotation and scale.
//!
//! Rows do not depend on each other, so eight are composed at once, one in each lane. With over
//! half the rows wanted, whole blocks are composed. Fewer rows are gathered eight at a time.

use bytemuck::{cast, cast_ref};

use crate::columns::{block_of, block_of_mut};
use crate::lanes::{Lanes, Real, each_lane};
use crate::prefetch::LINES_PER_LOCAL_BLOCK;
use crate::{Ahead, Column, LANES, Local, LocalMatrices, Matrix, RowMask};

/// The rows of T · R · S.
#[inline(always)]
fn compose<R: Real>(position: [R; 3], [x, y, z, w]: [R; 4], [sx, sy, sz]: [R; 3]) -> [[R; 4]; 3] {
    // Dividing by the squared length keeps a drifted quaternion from scaling or shearing. The
    // lower limit on the divisor makes the zero quaternion give no rotation instead of NaN.
    let length_squared = (x * x + y * y) + (z * z + w * w);
    let k = R::splat(2.0) / length_squared.greater(R::splat(f32::MIN_POSITIVE));
    let (kx, ky, kz) = (k * x, k * y, k * z);
    let (xx, yy, zz) = (kx * x, ky * y, kz * z);
    let (xy, xz, yz) = (kx * y, kx * z, ky * z);
    let (wx, wy, wz) = (kx * w, ky * w, kz * w);
    let one = R::splat(1.0);
    let [px, py, pz] = position;
    [
        [(one - (yy + zz)) * sx, (xy - wz) * sy, (xz + wy) * sz, px],
        [(xy + wz) * sx, (one - (xx + zz)) * sy, (yz - wx) * sz, py],
        [(xz - wy) * sx, (yz + wx) * sy, (one - (xx + yy)) * sz, pz],
    ]
}

/// The matrix that scales, rotates and then translates.
#[inline(always)]
pub fn local_matrix(position: [f32; 3], rotation: [f32; 4], scale: [f32; 3]) -> Matrix {
    compose(position, rotation, scale)
}

/// [`local_matrix`] in f64.
#[inline]
pub fn wide_local_matrix(position: [f64; 3], rotation: [f64; 4], scale: [f64; 3]) -> [[f64; 4]; 3] {
    compose(position, rotation, scale)
}

/// The matrix T · R · S, changed to rotate and scale about `pivot` and not about the origin.
#[inline(always)]
pub fn about_pivot(mut matrix: Matrix, pivot: [f32; 3]) -> Matrix {
    for (row, own) in matrix.iter_mut().zip(pivot) {
        row[3] += own - (row[0] * pivot[0] + row[1] * pivot[1] + row[2] * pivot[2]);
    }
    matrix
}

/// The local matrices of eight rows in structure-of-arrays form: one row in each lane.
#[inline(always)]
pub(super) fn compose_soa<L: Lanes>(locals: [&Local; LANES]) -> [[L; 4]; 3] {
    let quads: [&[[f32; 4]; 3]; LANES] = each_lane!(lane => cast_ref(locals[lane]));
    let rotation = L::load_transposed(each_lane!(lane => &quads[lane][1]));
    let [sx, sy, sz, _] = L::load_transposed(each_lane!(lane => &quads[lane][2]));
    let [px, py, pz, _] = L::load_transposed(each_lane!(lane => &quads[lane][0]));
    compose([px, py, pz], rotation, [sx, sy, sz])
}

/// The local matrices of eight rows in the layout of [`LocalMatrices`]: the eight top rows, then
/// the middle rows, then the bottom rows.
#[inline(always)]
fn compose_rows<L: Lanes>(locals: [&Local; LANES]) -> [[[f32; 4]; LANES]; 3] {
    // With even rows in the low halves and odd rows in the high halves, each vector that `unpack`
    // produces holds two neighbouring rows, and can be stored as it is.
    const ORDER: [usize; LANES] = [0, 2, 4, 6, 1, 3, 5, 7];
    let [top, middle, bottom] = compose_soa::<L>(each_lane!(lane => locals[ORDER[lane]]));
    [unpack(top), unpack(middle), unpack(bottom)]
}

#[inline(always)]
fn unpack<L: Lanes>(matrix_row: [L; 4]) -> [[f32; 4]; LANES] {
    let [a, b, c, d] = L::transpose_halves(matrix_row);
    cast([a.to_array(), b.to_array(), c.to_array(), d.to_array()])
}

#[inline(always)]
pub(super) fn local_block<L: Lanes>(
    locals: &Column<Local>,
    block: usize,
    matrices: &mut LocalMatrices,
) {
    let locals = block_of(locals, block);
    let composed = compose_rows::<L>(each_lane!(lane => &locals[lane]));
    for (column, rows) in matrices.0.iter_mut().zip(composed) {
        *block_of_mut(column, block) = rows;
    }
}

#[inline(always)]
pub(crate) fn local_matrices<L: Lanes>(
    locals: &Column<Local>,
    mut rows: RowMask,
    matrices: &mut LocalMatrices,
    mut ahead: Ahead,
) {
    if !rows.is_sparse() {
        for block in rows.blocks() {
            ahead.step(LINES_PER_LOCAL_BLOCK);
            local_block::<L>(locals, block, matrices);
        }
        return;
    }
    while !rows.is_empty() {
        ahead.step(LINES_PER_LOCAL_BLOCK);
        let (batch, _) = rows.take_batch();
        let [top, middle, bottom] = compose_rows::<L>(each_lane!(lane => &locals[batch[lane]]));
        each_lane!(lane => matrices.set(batch[lane], [top[lane], middle[lane], bottom[lane]]));
    }
}
