//! A reference model of a scene, and a driver that holds the library to it.
//!
//! Bytes decode to a [`Program`]; [`Program::run`] applies it to a real scene and to the model, and
//! panics at the first difference. The property tests and both fuzz targets are that one call.

mod driver;
mod input;
mod model;

pub use driver::Reach;
pub use input::camera::{Camera, Lens};
pub use input::{Numbers, Program};
