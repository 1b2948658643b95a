//! A reference model of a scene, and a driver that holds the library to it.
//!
//! Bytes decode to a [`Program`]; [`Program::run`] applies it to a real scene and to the model, and
//! panics at the first difference. The property tests, the `soak` binary and every fuzz target but
//! `gltf` are that one call.

pub mod brute_force;
mod driver;
mod gltf;
mod input;
mod model;

pub use driver::{
    AnimationReach, CadReach, FirstUse, IndexReach, LevelReach, PartialReach, Reach, RenderReach,
    UndoReach,
};
pub use gltf::{GltfReach, exercise_gltf};
pub use input::camera::{Camera, Lens};
pub use input::{Checks, Numbers, Program};

/// Whether pleach can split work: it is built with `parallel`, for a target that has threads.
pub const HAS_THREADS: bool = cfg!(all(feature = "parallel", not(target_family = "wasm")));

/// The manual's examples, as doctests. Including them from the library would break its packaging.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;

    #[doc = include_str!("../../core/README.md")]
    struct PackagedReadme;

    #[doc = include_str!("../../docs/animation.md")]
    struct Animation;

    #[doc = include_str!("../../docs/cad.md")]
    struct Cad;

    #[doc = include_str!("../../docs/gltf.md")]
    struct Gltf;

    #[doc = include_str!("../../docs/nodes.md")]
    struct Nodes;

    #[doc = include_str!("../../docs/picking.md")]
    struct Picking;

    #[doc = include_str!("../../docs/queries.md")]
    struct Queries;

    #[doc = include_str!("../../docs/rendering.md")]
    struct Rendering;
}
