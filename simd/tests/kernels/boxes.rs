use std::array;

use pleach_simd::{
    Ahead, Bounds, BoxColumn, Column, IDENTITY, Local, Matrix, ROWS, RowMask, single,
};

use crate::samples::{apply, assert_near, bits, corners, for_each_case};

fn locals(index: Column<u32>) -> Column<Local> {
    index.map(|geometry| Local {
        geometry,
        ..Local::IDENTITY
    })
}

#[test]
fn a_world_box_is_the_hull_of_eight_corners() {
    for_each_case(|kernels, samples| {
        let table: [Bounds; 5] = array::from_fn(|_| samples.bounds(5.0));
        let kinds = 1 + samples.below(table.len());
        let index: Column<u32> = array::from_fn(|_| samples.below(kinds) as u32);
        let worlds: Column<Matrix> = array::from_fn(|_| samples.matrix());
        let (rows, mut boxes) = (samples.rows(), BoxColumn::EMPTY);
        let finite = kernels.world_boxes(
            &worlds,
            &locals(index),
            &table,
            rows,
            &mut boxes,
            Ahead::NONE,
        );
        assert_eq!(finite, rows);
        for row in rows {
            let (local, world) = (&table[index[row] as usize], boxes.get(row));
            for (axis, &matrix_row) in worlds[row].iter().enumerate() {
                let reach = corners(local).map(|corner| apply(matrix_row, corner));
                assert_near(
                    world.min[axis],
                    reach.into_iter().fold(f64::MAX, f64::min),
                    2e-5,
                );
                assert_near(
                    world.max[axis],
                    reach.into_iter().fold(f64::MIN, f64::max),
                    2e-5,
                );
            }
            assert_eq!(bits(&world), bits(&single::world_box(&worlds[row], local)));
        }
    });
}

#[test]
fn a_world_box_never_holds_negative_zero() {
    for_each_case(|kernels, samples| {
        let worlds: Column<Matrix> =
            array::from_fn(|_| samples.matrix().map(|row| row.map(|n| n * 0.0)));
        let (table, rows, mut boxes) = ([samples.bounds(5.0)], samples.rows(), BoxColumn::EMPTY);
        kernels.world_boxes(
            &worlds,
            &locals([0; ROWS]),
            &table,
            rows,
            &mut boxes,
            Ahead::NONE,
        );
        assert!(rows.into_iter().all(|row| bits(&boxes.get(row)) == [0; 24]));
    });
}

#[test]
fn absent_spoilt_and_overflowing_boxes_are_not_finite() {
    for_each_case(|kernels, samples| {
        let huge = Bounds {
            min: [-f32::MAX; 3],
            max: [f32::MAX; 3],
        };
        let table = [samples.bounds(5.0), Bounds::ABSENT, huge];
        let (mut worlds, mut index) = ([IDENTITY; ROWS], [0; ROWS]);
        let (rows, bad) = (samples.rows(), samples.rows());
        for row in bad {
            let (axis, column) = (samples.below(3), samples.below(4));
            match samples.below(3) {
                0 => index[row] = 1,
                1 => (index[row], worlds[row][axis][axis]) = (2, 2.0),
                _ => {
                    worlds[row][axis][column] =
                        [f32::NAN, f32::INFINITY, f32::NEG_INFINITY][samples.below(3)]
                }
            }
        }
        let mut boxes = BoxColumn::EMPTY;
        let finite = kernels.world_boxes(
            &worlds,
            &locals(index),
            &table,
            rows,
            &mut boxes,
            Ahead::NONE,
        );
        assert_eq!(finite, rows - bad);
    });
}

#[test]
fn a_union_is_exact_and_takes_only_its_rows() {
    for_each_case(|kernels, samples| {
        let rows = samples.rows();
        let boxes = samples.boxes(rows);
        let members = || rows.into_iter().map(|row| boxes.get(row));
        let exact = Bounds {
            min: array::from_fn(|i| members().fold(f32::INFINITY, |n, b| n.min(b.min[i]))),
            max: array::from_fn(|i| members().fold(f32::NEG_INFINITY, |n, b| n.max(b.max[i]))),
        };
        assert_eq!(kernels.union(&boxes.0, rows), exact);
        assert_eq!(members().fold(Bounds::EMPTY, Bounds::union), exact);
        assert_eq!(exact.is_empty(), rows == RowMask::NONE);
    });
}
