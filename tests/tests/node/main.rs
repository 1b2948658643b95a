//! Worked tests of what a node can do, in one binary because each binary costs a link.

mod aiming;
mod api;
mod authority;
mod behaviours;
mod bounds;
mod causes;
mod components;
mod copying;
mod data;
mod deferring;
mod events;
mod find;
mod identity;
mod inspector;
mod interop;
mod layers;
mod outline;
mod panics;
mod probes;
mod propagation;
mod rotations;
mod scale;
mod state;
mod streaming;
mod subtrees;
#[expect(dead_code, reason = "the tests of the scene use the rest")]
#[path = "../scene/support.rs"]
mod support;
mod transforms;
mod undo;
mod versions;
