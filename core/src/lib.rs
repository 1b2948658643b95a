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
//! # Features
//! - `parallel` (default): the caller shares large updates, edits and culls with its rayon pool.
//! - `gltf`: reads `.gltf` and `.glb` files, and saves scenes as such.
//! - `mint`: converts vectors, quaternions and matrices to and from those of the `mint` crate.

mod attribute;
mod backend;
mod check;
mod data;
mod diagnostics;
mod draw;
mod error;
mod feed;
mod find;
mod frame;
mod geometry;
#[cfg(feature = "gltf")]
pub mod gltf;
mod handle;
mod hooks;
mod inspector;
#[doc(hidden)]
pub mod internals;
mod math;
mod memory;
mod node;
mod pick;
mod revisions;
mod scene;
mod side;
mod skin;
mod slots;
mod storage;
mod threads;
mod tuning;
mod update;

pub use bytemuck;
pub use ultraviolet::{self, Vec3};

pub use crate::attribute::{AssetRefs, Authority, Collision, HitMode, Layers};
pub use crate::backend::Backend;
pub use crate::data::{ParseStableIdError, StableId, Value};
pub use crate::diagnostics::Diagnostic;
pub use crate::draw::{ClipMask, Draw, DrawBuffer, DrawList, DrawLists};
pub use crate::error::{Error, Limit};
pub use crate::feed::{Feed, FeedCursor, GpuBounds, GpuRecord, GpuState, PreviousMatrix};
pub use crate::find::Match;
pub use crate::frame::{CullStats, Depth, Filter, Frame, Overlap, Ray, RayHit, View};
pub use crate::geometry::{AlphaMask, Shape, Triangles};
pub use crate::handle::{GeometryId, NodeId};
pub use crate::hooks::{
    Added, AnyComponent, Cause, Component, Context, HierarchyChange, ListenerId, Removed, Tick,
};
pub use crate::inspector::{Field, FieldKind, FieldType, FieldValue, Property};
pub use crate::math::{Aabb, Affine, Euler, Quat, Sphere, Transform};
pub use crate::node::{NodeMut, NodeRef};
pub use crate::pick::{Pick, Probe, SurfaceHit};
pub use crate::scene::{NewNode, NodeMap, Scene, Snapshot};
pub use crate::skin::{Joint, Skin};
pub use crate::update::UpdateStats;
