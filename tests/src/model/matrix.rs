//! Matrices in f64 that carry a bound on how far any honest f32 evaluation can stray.

use std::array::from_fn;

use pleach::{Aabb, Affine, Transform, Vec3};

use super::Local;

pub(crate) const EPSILON: f64 = f32::EPSILON as f64;
/// Covers what underflow loses.
pub(crate) const TINY: f64 = f32::MIN_POSITIVE as f64;
/// Beyond this an f32 sum may overflow, and no value is promised.
pub(crate) const HUGE: f64 = f32::MAX as f64 / 4.0;

pub(crate) fn widen(v: impl Into<[f32; 3]>) -> [f64; 3] {
    v.into().map(f64::from)
}

pub(crate) fn narrow(v: [f64; 3]) -> Vec3 {
    v.map(|x| x as f32).into()
}

pub(crate) fn with_translation(matrix: Affine, translation: Vec3) -> Affine {
    let mut rows = matrix.to_rows();
    for (row, x) in rows.iter_mut().zip(translation.as_array()) {
        row[3] = *x;
    }
    Affine::from_rows(rows)
}

/// A value that is compared bit for bit.
pub(crate) trait Bits<const N: usize> {
    fn floats(&self) -> [f32; N];

    fn raw_bits(&self) -> [u32; N] {
        self.floats().map(f32::to_bits)
    }

    /// The bits of a NaN are not promised, so all NaNs give the same.
    fn bits(&self) -> [u32; N] {
        self.floats()
            .map(|x| if x.is_nan() { u32::MAX } else { x.to_bits() })
    }

    fn all_finite(&self) -> bool {
        self.floats().iter().all(|x| x.is_finite())
    }
}

impl Bits<3> for Vec3 {
    fn floats(&self) -> [f32; 3] {
        (*self).into()
    }
}

impl Bits<16> for Affine {
    fn floats(&self) -> [f32; 16] {
        self.to_cols_array()
    }
}

impl Bits<10> for Transform {
    fn floats(&self) -> [f32; 10] {
        let Self {
            position: p,
            rotation: q,
            scale: s,
        } = self;
        [p.x, p.y, p.z, q.x, q.y, q.z, q.w, s.x, s.y, s.z]
    }
}

impl Bits<6> for Aabb {
    fn floats(&self) -> [f32; 6] {
        [
            self.min.x, self.min.y, self.min.z, self.max.x, self.max.y, self.max.z,
        ]
    }
}

/// A number, give or take `error`. An error that is not finite admits anything.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ball {
    value: f64,
    error: f64,
}

impl Ball {
    fn new(value: f64, error: f64) -> Self {
        let known = value.abs() + error < HUGE;
        Self {
            value,
            error: if known { error } else { f64::INFINITY },
        }
    }

    fn exact(value: f32) -> Self {
        Self::new(value.into(), 0.0)
    }

    /// A sum of up to four products, rounded at each step in any order.
    fn dot(terms: [(Self, Self); 4]) -> Self {
        let (mut value, mut error, mut size) = (0.0, TINY, 0.0);
        for (a, b) in terms {
            value += a.value * b.value;
            error += a.value.abs() * b.error + a.error * b.value.abs() + a.error * b.error;
            size += (a.value.abs() + a.error) * (b.value.abs() + b.error);
        }
        Self::new(
            value,
            if size < HUGE {
                error + 4.0 * EPSILON * size
            } else {
                f64::INFINITY
            },
        )
    }

    fn admits(self, x: f32) -> bool {
        !self.error.is_finite() || (f64::from(x) - self.value).abs() <= self.error
    }
}

/// Three rows of an affine matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix([[Ball; 4]; 3]);

impl Matrix {
    pub(crate) fn exact(matrix: Affine) -> Self {
        Self(matrix.to_rows().map(|row| row.map(Ball::exact)))
    }

    pub(crate) fn of(local: Local) -> Self {
        let shift = |by| {
            Self::exact(
                Transform {
                    position: by,
                    ..Transform::IDENTITY
                }
                .to_matrix(),
            )
        };
        match local.explicit {
            Some(matrix) => Self::exact(matrix),
            None if local.has_pivot() => {
                let turned = Self::of_parts(local.parts).times(&shift(-local.pivot));
                shift(local.pivot).times(&turned)
            }
            None => Self::of_parts(local.parts),
        }
    }

    fn of_parts(parts: Transform) -> Self {
        let Transform {
            position,
            rotation,
            scale,
        } = parts;
        let q = <[f32; 4]>::from(rotation).map(f64::from);
        let norm: f64 = q.iter().map(|x| x * x).sum();
        // Squaring such a quaternion leaves the range of f32.
        let in_range = norm == 0.0 || (1e-30..1e30).contains(&norm);
        let error = if in_range {
            16.0 * EPSILON
        } else {
            f64::INFINITY
        };
        let (position, scale) = (widen(position), widen(scale));
        let axes: [[f64; 3]; 3] = from_fn(|axis| rotate(q, from_fn(|i| f64::from(i == axis))));
        Self(from_fn(|row| {
            from_fn(|col| match col {
                3 => Ball::new(position[row], 0.0),
                _ => Ball::new(axes[col][row] * scale[col], error * scale[col].abs() + TINY),
            })
        }))
    }

    pub(crate) fn times(&self, local: &Self) -> Self {
        let entry = |k: usize, col: usize| match k {
            3 => Ball::exact(f32::from(col == 3)),
            _ => local.0[k][col],
        };
        Self(
            self.0
                .map(|row| from_fn(|col| Ball::dot(from_fn(|k| (row[k], entry(k, col)))))),
        )
    }

    pub(crate) fn moved_to(mut self, position: Vec3) -> Self {
        for (row, &x) in self.0.iter_mut().zip(position.as_array()) {
            row[3] = Ball::exact(x);
        }
        self
    }

    pub(crate) fn admits(&self, matrix: Affine) -> bool {
        let entries = matrix.to_rows();
        let mut pairs = self.0.as_flattened().iter().zip(entries.as_flattened());
        pairs.all(|(ball, &x)| ball.admits(x))
    }

    /// Whether `world` is the box round the eight transformed corners of `local`. It may be
    /// missing only where it could have overflowed.
    pub(crate) fn admits_box(&self, local: Aabb, world: Option<Aabb>) -> bool {
        let local = local.floats();
        let extents = self.0.map(|row| {
            let corners: [Ball; 8] = from_fn(|corner| {
                let point = [0, 1, 2].map(|k| local[k + 3 * (corner >> k & 1)]);
                let point = [point[0], point[1], point[2], 1.0].map(Ball::exact);
                Ball::dot(from_fn(|k| (row[k], point[k])))
            });
            // Wide enough for a method that goes by way of the centre and the half size.
            let error = corners.iter().map(|c| c.error).sum::<f64>()
                + row
                    .iter()
                    .map(|entry| entry.value.abs() * TINY)
                    .sum::<f64>();
            let values = corners.map(|c| c.value);
            let min = values.into_iter().fold(f64::INFINITY, f64::min);
            let max = values.into_iter().fold(f64::NEG_INFINITY, f64::max);
            [min, max].map(|value| Ball::new(value, error))
        });
        match world.map(|world| world.floats()) {
            Some(world) => (0..6).all(|i| extents[i % 3][i / 3].admits(world[i])),
            None => extents.as_flattened().iter().any(|e| !e.error.is_finite()),
        }
    }
}

pub(crate) fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn minus(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    from_fn(|i| a[i] - b[i])
}

pub(crate) fn length(v: [f64; 3]) -> f64 {
    dot(v, v).sqrt()
}

/// Where a matrix takes the three axes.
pub(crate) fn axes(matrix: Affine) -> [[f64; 3]; 3] {
    from_fn(|axis| widen(matrix.to_rows().map(|row| row[axis])))
}

/// The vector that a matrix takes to `v`, by Cramer's rule.
pub(crate) fn undo(matrix: Affine, v: [f64; 3]) -> [f64; 3] {
    let volume = |[x, y, z]: [[f64; 3]; 3]| dot(x, cross(y, z));
    let axes = axes(matrix);
    from_fn(|i| volume(from_fn(|k| if k == i { v } else { axes[k] })) / volume(axes))
}

pub(crate) fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}

/// Turns `v` by a quaternion of any length; the zero quaternion leaves it alone.
pub(crate) fn rotate([x, y, z, w]: [f64; 4], v: [f64; 3]) -> [f64; 3] {
    let axis = [x, y, z];
    let norm = dot(axis, axis) + w * w;
    if norm == 0.0 {
        return v;
    }
    let once = cross(axis, v);
    let twice = cross(axis, once);
    from_fn(|i| v[i] + 2.0 * (w * once[i] + twice[i]) / norm)
}

/// How safely a parent's world matrix can be solved out.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Conditioning {
    Singular,
    /// Either an answer or a refusal is right.
    Doubtful,
    /// Solving magnifies errors by at most this factor.
    Sound(f64),
}

impl Conditioning {
    pub(crate) fn of(matrix: Affine) -> Self {
        let rows = matrix.to_rows().map(|[x, y, z, _]| widen([x, y, z]));
        let flat = |i: usize| rows[i] == [0.0; 3] || rows.iter().all(|row| row[i] == 0.0);
        if !matrix.all_finite() || (0..3).any(flat) {
            return Self::Singular;
        }
        let norm = |rows: [[f64; 3]; 3]| rows.iter().map(|&r| dot(r, r)).sum::<f64>().sqrt();
        let cofactors: [[f64; 3]; 3] = from_fn(|i| cross(rows[(i + 1) % 3], rows[(i + 2) % 3]));
        let factor = norm(rows) * norm(cofactors) / dot(rows[0], cofactors[0]).abs();
        let moderate = (1e-6..1e6).contains(&norm(rows)) && is_moderate(matrix);
        if moderate && factor < 1e3 {
            Self::Sound(factor)
        } else {
            Self::Doubtful
        }
    }
}

/// Whether a few products of these entries stay far from overflow.
pub(crate) fn is_moderate(matrix: Affine) -> bool {
    matrix.floats().iter().all(|x| x.abs() < 1e9)
}
