//! The value types of the API. Vectors are ultraviolet's; these are the ones that it lacks.

mod aabb;
mod affine;
mod aim;
mod decompose;
mod euler;
#[cfg(feature = "mint")]
mod mint;
mod quat;
mod sphere;
mod transform;
mod wide;

pub use aabb::Aabb;
pub use affine::Affine;
pub(crate) use aim::Aim;
pub use euler::Euler;
pub use quat::Quat;
pub use sphere::Sphere;
pub use transform::Transform;
pub(crate) use wide::WideAffine;

use ultraviolet::Vec3;

/// A vector in f64, for the few sums that f32 would spoil.
pub(crate) type Precise = [f64; 3];

pub(crate) fn widen(vector: [f32; 3]) -> Precise {
    vector.map(f64::from)
}

pub(crate) fn narrow(vector: Precise) -> Vec3 {
    vector.map(|n| n as f32).into()
}

/// `a + factor * b`.
pub(crate) fn add_scaled(a: Precise, factor: f64, b: Precise) -> Precise {
    [0, 1, 2].map(|axis| a[axis] + factor * b[axis])
}

pub(crate) fn difference(a: Precise, b: Precise) -> Precise {
    add_scaled(a, -1.0, b)
}

/// The least f32 that is not below a number.
pub(crate) fn round_up(number: f64) -> f32 {
    let nearest = number as f32;
    if f64::from(nearest) < number {
        nearest.next_up()
    } else {
        nearest
    }
}

pub(crate) fn dot(a: Precise, b: Precise) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn cross(a: Precise, b: Precise) -> Precise {
    [
        a[1] * b[2] - a[2] * b[1],
        a[2] * b[0] - a[0] * b[2],
        a[0] * b[1] - a[1] * b[0],
    ]
}

/// For the matrix with these columns, the rows of its inverse times its determinant.
pub(crate) fn cofactors([x, y, z]: [Precise; 3]) -> [Precise; 3] {
    [cross(y, z), cross(z, x), cross(x, y)]
}

pub(crate) fn determinant([x, y, z]: [Precise; 3]) -> f64 {
    dot(x, cross(y, z))
}

pub(crate) fn length(vector: Precise) -> f64 {
    dot(vector, vector).sqrt()
}

/// The vector at length one, unless it is zero or not finite.
pub(crate) fn unit(vector: Precise) -> Option<Precise> {
    let length = length(vector);
    (length > 0.0 && length.is_finite()).then(|| vector.map(|n| n / length))
}
