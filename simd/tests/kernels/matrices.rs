use std::array;

use pleach_simd::{Ahead, Column, IDENTITY, Local, LocalMatrices, Matrix, ROWS, RowMask, single};

use crate::samples::{assert_near, bits, for_each_case};

/// Turns a vector by a quaternion of any length, without going through a matrix.
fn rotate(quaternion: [f32; 4], vector: [f64; 3]) -> [f64; 3] {
    let length = quaternion
        .iter()
        .map(|&n| f64::from(n).powi(2))
        .sum::<f64>()
        .sqrt();
    if length == 0.0 {
        return vector;
    }
    let [x, y, z, w] = quaternion.map(|n| f64::from(n) / length);
    let axis_cross = |v: [f64; 3]| {
        [
            y * v[2] - z * v[1],
            z * v[0] - x * v[2],
            x * v[1] - y * v[0],
        ]
    };
    let (once, twice) = (axis_cross(vector), axis_cross(axis_cross(vector)));
    array::from_fn(|i| vector[i] + 2.0 * (w * once[i] + twice[i]))
}

fn pack(matrices: &Column<Matrix>) -> LocalMatrices {
    let mut packed = LocalMatrices::IDENTITY;
    (0..ROWS).for_each(|row| packed.set(row, matrices[row]));
    packed
}

#[track_caller]
fn assert_product(actual: &Matrix, parent: &Matrix, local: &Matrix) {
    for (row, column) in (0..3).flat_map(|row| (0..4).map(move |column| (row, column))) {
        let last = if column == 3 { parent[row][3] } else { 0.0 };
        let terms = (0..3).map(|k| f64::from(parent[row][k]) * f64::from(local[k][column]));
        let terms = terms.chain([f64::from(last)]);
        let tolerance = 3e-7 * terms.clone().map(f64::abs).sum::<f64>();
        assert_near(actual[row][column], terms.sum(), tolerance);
    }
    assert_eq!(bits(actual), bits(&single::multiply(parent, local)));
}

#[test]
fn local_matrices_scale_then_rotate_then_translate() {
    for_each_case(|kernels, samples| {
        let parts: Column<Local> = array::from_fn(|_| Local {
            position: samples.numbers(100.0),
            rotation: samples.numbers(2.0),
            scale: samples.numbers(3.0),
            // As floats these are NaN, which must not leak into the matrix.
            geometry: u32::MAX,
            parent: u32::MAX,
        });
        let (rows, mut locals) = (samples.rows(), LocalMatrices::IDENTITY);
        kernels.local_matrices(&parts, rows, &mut locals, Ahead::of(&parts));
        let locals: Column<Matrix> = array::from_fn(|row| locals.get(row));
        for row in rows {
            let Local {
                position,
                rotation,
                scale,
                ..
            } = parts[row];
            for axis in 0..3 {
                let stretched =
                    array::from_fn(|i| if i == axis { scale[axis].into() } else { 0.0 });
                for (actual, exact) in locals[row].iter().zip(rotate(rotation, stretched)) {
                    assert_near(actual[axis], exact, 2e-6);
                }
            }
            assert_eq!(locals[row].map(|r| r[3]), position);
            assert_eq!(
                bits(&locals[row]),
                bits(&single::local_matrix(position, rotation, scale))
            );
        }
    });
}

/// Processors differ in the maximum of a NaN and a number, which must not show.
#[test]
fn a_nan_in_a_rotation_spoils_the_same_entries_as_on_one_row() {
    for_each_case(|kernels, samples| {
        let parts: Column<Local> = array::from_fn(|row| {
            let mut rotation = samples.numbers(2.0);
            rotation[row % 4] = f32::NAN;
            Local {
                rotation,
                ..Local::IDENTITY
            }
        });
        let (rows, mut locals) = (samples.rows(), LocalMatrices::IDENTITY);
        kernels.local_matrices(&parts, rows, &mut locals, Ahead::NONE);
        let numbers = |m: Matrix| m.map(|row| row.map(|n| (!n.is_nan()).then_some(n.to_bits())));
        for row in rows {
            let single = single::local_matrix([0.0; 3], parts[row].rotation, [1.0; 3]);
            assert_eq!(numbers(locals.get(row)), numbers(single));
        }
    });
}

#[test]
fn the_zero_quaternion_is_no_rotation_and_a_nan_is_not_hidden() {
    for_each_case(|kernels, samples| {
        let mut parts = [Local {
            rotation: [0.0; 4],
            ..Local::IDENTITY
        }; ROWS];
        let spoilt = samples.below(ROWS);
        parts[spoilt].rotation[samples.below(4)] = [f32::NAN, f32::INFINITY][samples.below(2)];
        let mut locals = pack(&array::from_fn(|_| samples.matrix()));
        kernels.local_matrices(&parts, RowMask::ALL, &mut locals, Ahead::NONE);
        for row in 0..ROWS {
            let local = &locals.get(row);
            let has_nan = local.as_flattened().iter().any(|n| n.is_nan());
            assert!(if row == spoilt {
                has_nan
            } else {
                *local == IDENTITY
            });
        }
    });
}

#[test]
fn rows_are_multiplied_by_their_parents_new_matrices_and_other_rows_are_kept() {
    for_each_case(|kernels, samples| {
        let rows = samples.rows();
        let parents = samples.parents();
        let [outside, locals, before]: [Column<Matrix>; 3] =
            array::from_fn(|_| array::from_fn(|_| samples.matrix()));
        let mut worlds = before;
        kernels.world_matrices(
            &parents,
            &outside,
            &pack(&locals),
            rows,
            &mut worlds,
            Ahead::of(&locals),
        );
        for row in rows {
            let source = if parents[row].is_outside() {
                &outside
            } else {
                &worlds
            };
            assert_product(&worlds[row], &source[parents[row].row()], &locals[row]);
        }
        assert!((!rows).into_iter().all(|row| worlds[row] == before[row]));
    });
}
