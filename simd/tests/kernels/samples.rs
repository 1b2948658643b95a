//! Seeded inputs.

use std::array;

use pleach_simd::{Bounds, BoxColumn, Column, Kernels, Matrix, ParentRow, ROWS, RowMask};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub(crate) struct Samples(Pcg64Mcg);

/// Runs `test` on the same few hundred seeds for each back end.
pub(crate) fn for_each_case(mut test: impl FnMut(Kernels, &mut Samples)) {
    for kernels in [Some(Kernels::PORTABLE), Kernels::avx2()]
        .into_iter()
        .flatten()
    {
        for seed in 0..300 {
            test(kernels, &mut Samples(Pcg64Mcg::seed_from_u64(seed)));
        }
    }
}

impl Samples {
    pub(crate) fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    /// Numbers within `reach` of zero. Some are whole, or zeros of either sign, to make ties.
    pub(crate) fn numbers<const N: usize>(&mut self, reach: f32) -> [f32; N] {
        array::from_fn(|_| {
            let number = self.0.random_range(-reach..reach);
            match self.below(8) {
                0 => 0.0_f32.copysign(number),
                1 => number.round(),
                _ => number,
            }
        })
    }

    /// From no rows to all, so that both the sparse and the dense path are taken.
    pub(crate) fn rows(&mut self) -> RowMask {
        let in_64 = [0, 1, 4, 16, 56, 64][self.below(6)];
        (0..ROWS).filter(|_| self.below(64) < in_64).collect()
    }

    /// A forest in which parents come first. In some, most rows follow their parents.
    pub(crate) fn parents(&mut self) -> Column<ParentRow> {
        let in_64 = [0, 0, 56, 64][self.below(4)];
        array::from_fn(|row| match self.below(4).min(row) {
            _ if row > 0 && self.below(64) < in_64 => ParentRow::inside(row - 1),
            0 => ParentRow::outside(self.below(ROWS)),
            _ => ParentRow::inside(self.below(row)),
        })
    }

    pub(crate) fn matrix(&mut self) -> Matrix {
        array::from_fn(|_| self.numbers(4.0))
    }

    pub(crate) fn bounds(&mut self, reach: f32) -> Bounds {
        let (min, size) = (self.numbers::<3>(reach), self.numbers::<3>(reach / 2.0));
        let max = array::from_fn(|axis| min[axis] + size[axis].abs());
        Bounds { min, max }
    }

    /// Boxes in `rows`, and NaN in the others, which a kernel must ignore.
    pub(crate) fn boxes(&mut self, rows: RowMask) -> BoxColumn {
        let mut boxes = BoxColumn::EMPTY;
        for row in 0..ROWS {
            let bounds = self.bounds(10.0);
            boxes.set(
                row,
                if rows.contains(row) {
                    bounds
                } else {
                    Bounds::ABSENT
                },
            );
        }
        boxes
    }
}

pub(crate) fn corners(bounds: &Bounds) -> [[f32; 3]; 8] {
    array::from_fn(|corner| {
        array::from_fn(|axis| [bounds.min, bounds.max][corner >> axis & 1][axis])
    })
}

/// `coefficients · (point, 1)`, in f64.
pub(crate) fn apply(coefficients: [f32; 4], point: [f32; 3]) -> f64 {
    let terms = coefficients.into_iter().zip(point.into_iter().chain([1.0]));
    terms.map(|(a, b)| f64::from(a) * f64::from(b)).sum()
}

pub(crate) fn distance(a: [f32; 3], b: [f32; 3]) -> f64 {
    let squares = (0..3).map(|axis| (f64::from(a[axis]) - f64::from(b[axis])).powi(2));
    squares.sum::<f64>().sqrt()
}

#[track_caller]
pub(crate) fn assert_near(actual: f32, exact: f64, tolerance: f64) {
    assert!(
        (f64::from(actual) - exact).abs() <= tolerance,
        "{actual} is not {exact}"
    );
}

pub(crate) fn bits<T: bytemuck::Pod>(value: &T) -> &[u8] {
    bytemuck::bytes_of(value)
}
