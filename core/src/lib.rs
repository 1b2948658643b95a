//! A scene graph for renderers with millions of nodes.
//!
//! Edit a [`Scene`] through handles, update it, and cull or query the [`Frame`] that gives:
//!
//! ```
//! use pleach::{Aabb, Filter, Ray, Scene};
//!
//! let mut scene = Scene::new();
//! let cube = scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3]))?;
//! let ship = scene.spawn(None)?;
//! let gun = scene.spawn(Some(ship))?;
//! scene.node_mut(ship)?.set_position([0.0, 0.0, -10.0]);
//! scene.node_mut(gun)?.set_position([0.0, 0.0, 3.0]).set_geometry(Some(cube))?;
//!
//! let mut hits = Vec::new();
//! let ahead = Ray::new([0.0; 3], [0.0, 0.0, -1.0]);
//! scene.update().query_ray(&ahead, &Filter::default(), &mut hits);
//! assert_eq!((hits[0].node, hits[0].distance), (gun, 6.0));
//! # Ok::<(), pleach::Error>(())
//! ```
//!
//! Space is right-handed, with +Y up and -Z forward. Vectors are columns, so a node's world matrix
//! is its parent's times T · R · S. Quaternions are x, y, z, w.
//!
//! # Where to look
//! | To | See |
//! |---|---|
//! | Spawn, reparent, find, copy and undo | [`Scene`] |
//! | Read and write one node | [`NodeRef`], [`NodeMut`] |
//! | Write transforms from many threads | [`Scene::write_subtrees`] |
//! | Attach data and code to nodes | [`Component`] |
//! | Play and blend clips | [`AnimationClip`], [`Scene::insert_player`], [`Scene::animate`] |
//! | Cull, sort and draw | [`Scene::update`], [`View`], [`Frame::cull`], [`Frame::draw_list`] |
//! | Draw instanced, with levels of detail | [`Frame::batches`], [`Level`] |
//! | Keep GPU buffers current | [`Frame::upload`], [`GpuRecord`] |
//! | Cast rays and find overlaps | [`Frame::pick`], [`Frame::query_box`], [`Filter`] |
//! | Find clashes, and select by a rectangle | [`Frame::query_pairs`], [`Frame::query_clashes`], [`Frame::select`] |
//! | Work far from the origin | [`Scene::set_origin`] |
//!
//! # Costs and errors
//! A call says what it costs. One that does not is constant or logarithmic in the size of the scene,
//! amortised, and at most linear in its arguments and in its node's own tags, components and
//! listeners.
//!
//! A call that returns an [`Error`] has changed no node, and no input panics the library. A call that
//! fills a `Vec` replaces what it held, so that one buffer can serve every frame.
//!
//! # Threads
//! The calling thread does the work of every call. For a large one it asks its rayon pool, or a
//! [`JobSystem`], for helpers. It never waits for a helper to start and never runs another job, so a
//! busy pool only makes it work alone.
//!
//! # Features
//! - `parallel` (default): the caller shares large updates, edits and culls with its rayon pool.
//! - `gltf`: reads `.gltf` and `.glb` files, and saves scenes as such.
//! - `draco` and `meshopt`: `gltf`, and the decoders for files that are compressed in those ways.
//! - `mint`: converts vectors, quaternions and matrices to and from those of the `mint` crate.
//!
//! # Stability
//! What is documented here keeps working in every later release, and a saved scene keeps loading.
//! That includes the use of [`ultraviolet`] 0.10, mint 0.5, bytemuck 1 and serde 1 in signatures. It
//! leaves out the text of `Debug` and `Display`, but for that of a [`StableId`].

#![warn(clippy::missing_errors_doc, clippy::exhaustive_enums)]

// From the bottom up. A test holds each module to using only those before it.
mod types;
mod math;
mod base;
mod storage;
mod animation;
mod tables;
mod update;
mod changes;
mod spatial;
mod scene;
mod node;
mod render;
#[cfg(feature = "gltf")]
pub mod gltf;
#[doc(hidden)]
pub mod internals;

pub use ultraviolet::{self, Vec3};

pub use crate::animation::{
    AnimatedProperty, AnimationClip, Channel, Interpolation, Playback, PlaybackMut, Player,
    PlayerMut, Repeat, RootJoint,
};
pub use crate::base::threads::{Helper, JobSystem};
pub use crate::changes::{Added, HierarchyChange, Removed};
pub use crate::math::{Aabb, Affine, Euler, Quat, Sphere, Transform};
pub use crate::node::{NodeMut, NodeRef};
pub use crate::render::{
    Batch, BatchList, Batches, Clash, ClipMask, CullStats, Draw, DrawBuffer, DrawIndexedIndirect,
    DrawIndirect, DrawList, DrawLists, Draws, Feature, Feed, FeedCursor, Frame, GpuBounds,
    GpuRecord, GpuSkin, GpuState, Neighbor, Overlap, PairQuery, Pairs, Patch, PickHit,
    PreviousMatrix, Probe, RayHit, SCATTER_WGSL, SurfaceHit, Upload,
};
pub use crate::scene::{Cause, Context, Match, NewNode, Scene, Snapshot, SubtreeWriter, Subtrees};
pub use crate::spatial::{Depth, Filter, Indexing, Marquee, Ray, View};
pub use crate::tables::{
    AlphaMask, AnyComponent, Component, FeatureIds, Influence, Instances, Joint, Level, LevelGroup,
    Lines, ListenerId, MorphTargets, NodeMap, Points, Shape, Skin, Tick, Triangles, VertexWeights,
};
pub use crate::types::{
    AssetRefs, Authority, Backend, Changed, Collision, Diagnostic, Error, Field, FieldKind,
    FieldType, FieldValue, GeometryId, HitMode, KeyFault, Layers, Limit, NodeId,
    ParseStableIdError, Property, StableId, Value,
};
pub use crate::update::{StageTimes, UpdateStats};
