//! Spawns the nodes of a [`Document`](super::Document) in a scene.

mod node;
mod levels;
mod importer;

pub use self::importer::{Imported, Importer};
