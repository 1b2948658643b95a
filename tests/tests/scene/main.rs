//! The tests of the scene, in one binary because each binary costs a link.

mod bounds;
mod costs;
mod determinism;
mod hierarchy;
mod limits;
mod math;
mod model;
mod queries;
mod robustness;
// It reads the sources.
#[cfg(not(target_family = "wasm"))]
mod structure;
mod support;
mod transforms;
