//! Reads the node trees and mesh boxes of glTF 2.0 files.
//!
//! A [`Document`] is a file that has been read and checked. An [`Importer`] spawns one of its
//! scenes, as often as asked.
//!
//! ```
//! use pleach::Scene;
//! use pleach::gltf::{Document, Importer};
//!
//! let document = Document::from_slice(br#"{
//!     "asset": {"version": "2.0"},
//!     "scenes": [{"nodes": [0]}],
//!     "nodes": [{"name": "ship", "children": [1]}, {"name": "gun", "translation": [0, 1, 3]}]
//! }"#)?;
//!
//! let mut scene = Scene::new();
//! let ship = Importer::new(&document).import(&mut scene, None)?;
//! let gun = ship.node(1).unwrap();
//! assert_eq!(scene.node(gun)?.name(), "gun");
//! assert_eq!(scene.node(gun)?.world_position().z, 3.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Boxes come from the `min` and `max` of the position accessors. No buffer is read, so compressed
//! meshes load too, but a box leaves out skinning, morph targets and GPU instancing:
//! [`Imported::deformed`] counts the nodes concerned.

// In the order that the data flows.
mod container;
mod json;
mod schema;

mod bounds;
mod hierarchy;
mod transform;

mod document;
mod error;
mod import;

pub use document::Document;
pub use error::Error;
pub use import::{Deformed, Imported, Importer};
