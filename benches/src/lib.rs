//! Benchmarks of pleach beside a hand-written baseline.
//!
//! A [`Model`] holds a seeded scene and invents the steps of a [`Workload`]. An [`Arena`] plays
//! each step on every [`Contender`], times it, and checks the outcome against an f64 walk of the
//! model. To add a peer, implement [`Contender`] and pass it to [`report::against`], or enter it in
//! an arena as `benches/peers` does.

mod arena;
mod baseline;
mod boxes;
mod camera;
mod cascades;
mod check;
mod contender;
mod edits;
mod entrant;
mod features;
mod game;
mod keys;
mod meter;
mod model;
mod plan;
pub mod report;
mod scenes;
mod subject;
mod workload;

pub use arena::Arena;
pub use baseline::Baseline;
pub use camera::Camera;
pub use contender::Contender;
pub use entrant::{Entrant, enter};
pub use features::{Feature, Stretch, count_features};
pub use meter::MEASURED_FUNCTION;
pub use model::Model;
use model::Step;
pub use scenes::{BOX, Node, Shape, offset};
pub use subject::Pleach;
pub use workload::Workload;

/// The generator behind every random choice.
pub type Random = rand_pcg::Pcg64Mcg;

/// A generator seeded by name, so that adding a scene or a workload leaves the others as they were.
pub fn seeded(name: &str) -> Random {
    let seed = name.bytes().fold(0u64, |seed, byte| {
        seed.wrapping_mul(257).wrapping_add(byte.into())
    });
    rand::SeedableRng::seed_from_u64(seed)
}

/// The name of a value on the command line.
fn value_name(value: &impl clap::ValueEnum) -> String {
    let value = value.to_possible_value().expect("no value is skipped");
    value.get_name().to_owned()
}
