//! Reads glTF 2.0 files, and saves scenes as glTF.
//!
//! A [`Document`] is a file that has been read and checked. An [`Importer`] spawns one of its
//! scenes, as often as asked. A [`Saver`] writes a scene so that it loads again without loss.
//!
//! ```
//! use pleach::Scene;
//! use pleach::gltf::{Document, Format, Importer, Saver};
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
//! assert_eq!(scene.node(gun)?.world_position().z, 3.0);
//!
//! let mut file = Vec::new();
//! Saver::new().write(&scene, Format::Glb, &mut file)?;
//! let (loaded, _) = Document::from_slice(&file)?.into_scene()?;
//! let same_gun = loaded.find_by_stable_id(scene.node(gun)?.stable_id()).unwrap();
//! assert_eq!(loaded.node(same_gun)?.name(), "gun");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// In the order that the data flows.
mod container;
mod json;
mod nodes;
mod schema;

mod data;
mod hierarchy;
mod shapes;
mod transform;

mod document;
mod error;
mod furnish;
mod import;
mod imported;
mod note;
mod plan;
mod reader;
mod save;

pub use data::{Folder, Resolver};
pub use document::Document;
pub use error::Error;
pub use import::Importer;
pub use imported::Imported;
pub use note::Note;
pub use reader::Reader;
pub use save::{Codecs, Format, LoadContext, SaveContext, SaveReport, Saver, UnknownComponents};
