//! The kernels, each generic over its lanes. `backend` documents and exposes them.

pub(crate) mod batch;
pub(crate) mod boxes;
pub(crate) mod depth;
pub(crate) mod detail;
pub(crate) mod frustum;
pub mod keys;
pub(crate) mod local;
pub(crate) mod nearest;
pub(crate) mod rough_ray;
pub(crate) mod packed;
pub(crate) mod precise_ray;
pub(crate) mod regions;
mod siblings;
pub(crate) mod skin;
pub(crate) mod whole;
pub(crate) mod winding;
pub(crate) mod world;
