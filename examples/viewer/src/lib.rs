//! A small wgpu renderer on pleach. [`Viewer::prepare`] is one frame; start reading there.

mod assets;
mod camera;
mod gpu;
mod render;
mod stage;
mod viewer;
pub mod window;

pub use camera::Camera;
pub use gpu::{Gpu, Size};
pub use render::{IdPixel, Paint, Picture, Renderer, Tally};
pub use stage::{Casting, Stage};
pub use viewer::{Culling, Viewer};
