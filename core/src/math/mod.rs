//! The value types of the API. Vectors come from ultraviolet; these are the types that it lacks.

mod affine;
mod bounds;
mod convex;
mod exact;
#[cfg(feature = "mint")]
mod mint;
mod precise;
mod rotation;
mod transform;
mod triangle;
mod wide_box;

pub use affine::Affine;
pub use bounds::{Aabb, Sphere};
pub(crate) use convex::{Convex, HalfSpace};
pub(crate) use exact::exact_determinant;
pub(crate) use precise::{
    Precise, WideAffine, add_scaled, cofactors, cross, determinant, difference, dot, dot_each,
    length, narrow, round_up, unit, widen,
};
pub(crate) use rotation::Aim;
pub use rotation::{Euler, Quat};
pub use transform::Transform;
pub(crate) use triangle::Triangle;
pub(crate) use wide_box::WideBox;
