//! The signs of determinants.

use pleach_simd::{Column, Matrix, RowMask};

use crate::samples::{Samples, for_each_case};

fn determinant(matrix: &Matrix) -> f64 {
    let [[a, b, c, _], [d, e, f, _], [g, h, i, _]] = matrix.map(|row| row.map(f64::from));
    a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)
}

/// Of any size, and half of them flat but for rounding.
fn matrix(samples: &mut Samples) -> Matrix {
    let [x, y, mut z] = [(); 3].map(|()| samples.numbers::<4>(2.0));
    if samples.below(2) == 0 {
        z = [0, 1, 2, 3].map(|i| x[i] * 0.3 + y[i] * 0.7);
    }
    let scale = [1.0, 1.0, 1.0, 1e-3, 1e3, 1e-6, 1e-14, 1e7, 1e19][samples.below(9)];
    [x, y, z].map(|row| row.map(|number| number * scale))
}

#[test]
fn a_sign_that_is_not_in_doubt_is_right() {
    let (mut sure, mut doubtful) = (0, 0);
    for_each_case(|kernels, samples| {
        let worlds: Column<Matrix> = std::array::from_fn(|_| matrix(samples));
        let density = 1 + samples.below(4);
        let rows: RowMask = (0..worlds.len())
            .filter(|_| samples.below(4) < density)
            .collect();
        let found = kernels.windings(&worlds, rows);
        let decided = rows - found.doubtful;
        let mirrored = decided
            .into_iter()
            .filter(|&row| determinant(&worlds[row]) < 0.0);
        assert_eq!(found.mirrored, mirrored.collect());
        assert_eq!(found.doubtful - rows, RowMask::NONE);
        (sure, doubtful) = (sure + decided.len(), doubtful + found.doubtful.len());
    });
    assert!(sure > 2000 && doubtful > 2000, "{sure} {doubtful}");
}
