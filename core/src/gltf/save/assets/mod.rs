//! Saves a scene together with the assets of the document that it came from.
//!
//! Meshes, materials, accessors, cameras, lights and the like keep their indexes, so they are
//! carried over unread. Nodes are numbered afresh, and whatever names a node is rewritten.

mod source;
mod tree;
mod binary;
mod extensions;
mod levels;
mod skins;
mod animations;
mod shear;
mod geometries;
mod export;

pub(super) use self::binary::Binary;
pub(super) use self::export::write_with_assets;
pub(super) use self::source::Source;
