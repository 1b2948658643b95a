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

// From the bottom up: each module uses only those declared before it, here and in each folder. A
// test holds them to that.
mod error;
mod note;
mod memory;
mod container;
mod json;
mod state;
mod format;
mod read;
mod codecs;
mod import;
mod save;

pub use self::codecs::{Codecs, LoadContext, SaveContext, UnknownComponents};
pub use self::error::Error;
pub use self::import::{Imported, Importer};
pub use self::note::Note;
pub use self::read::{Document, Folder, Reader, Resolver};
pub use self::save::{Format, Omission, OmissionKind, SaveReport, Saver};
