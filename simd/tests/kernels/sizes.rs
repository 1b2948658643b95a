use pleach_simd::{BoxColumn, ROWS, RowMask, SizeTest};

use crate::samples::{Samples, apply, corners, distance, for_each_case};

/// One in four is orthographic.
fn size_test(samples: &mut Samples) -> SizeTest {
    let ([x, y, z], [offset, reach]) = (samples.numbers(1.0), samples.numbers(3.0));
    let depth = match samples.below(4) {
        0 => [0.0, 0.0, 0.0, 5.0],
        _ => [x, y, z, offset + 5.0],
    };
    SizeTest {
        depth,
        reach: reach.abs(),
    }
}

#[test]
fn a_box_is_large_enough_if_its_diagonal_reaches_its_nearest_corner() {
    let mut counts = [0; 2];
    for_each_case(|kernels, samples| {
        let (test, rows) = (size_test(samples), samples.rows());
        let boxes = samples.boxes(rows);
        let large = kernels.large_enough(&test, &boxes.0, rows);
        assert!((large - rows).is_empty());
        for row in rows {
            let bounds = boxes.get(row);
            let depths = corners(&bounds).map(|corner| apply(test.depth, corner));
            let reach = distance(bounds.min, bounds.max) * f64::from(test.reach);
            let margin = reach - depths.into_iter().fold(f64::MAX, f64::min);
            if margin.abs() > 1e-4 {
                assert_eq!(large.contains(row), margin > 0.0);
                counts[usize::from(margin > 0.0)] += 1;
            }
        }
    });
    assert!(counts.iter().all(|&count| count > 100), "{counts:?}");
}

#[test]
fn a_union_is_large_enough_if_a_member_is() {
    for_each_case(|kernels, samples| {
        let (test, boxes) = (size_test(samples), samples.boxes(RowMask::ALL));
        let mut unions = BoxColumn::EMPTY;
        for row in 0..ROWS {
            unions.set(row, boxes.get(row).union(samples.bounds(10.0)));
        }
        let large = |boxes: &BoxColumn| kernels.large_enough(&test, &boxes.0, RowMask::ALL);
        assert!((large(&boxes) - large(&unions)).is_empty());
    });
}
