//! Turns the bytes of a file into a [`Document`], and checks all of it on the way.

mod feature_sources;
mod nodes;
mod schema;
mod hierarchy;
mod levels;
mod extensions;
mod footprint;
mod layout;
mod buffers;
mod assets;
mod supply;
mod topology;
#[cfg(feature = "draco")]
mod draco;
#[cfg(feature = "draco")]
mod draco_parts;
#[cfg_attr(not(feature = "draco"), path = "no_draco.rs")]
mod draco_streams;
#[cfg(feature = "meshopt")]
mod meshopt;
#[cfg_attr(not(feature = "meshopt"), path = "no_meshopt.rs")]
mod meshopt_views;
mod accessors;
mod limits;
mod materials;
mod morph_weights;
mod channel_target;
mod keyframes;
mod animations;
mod bounds;
mod instances;
mod weights;
mod skins;
mod feature_ids;
mod elements;
mod meshes;
mod saved_geometries;
mod saved_players;
mod saved;
mod document;

pub(super) use self::animations::Animations;
pub(super) use self::assets::{Assets, Content};
pub(super) use self::buffers::is_data_uri;
pub use self::buffers::{Folder, Resolver};
pub use self::document::{Document, Reader};
pub(super) use self::extensions::is_known_extension;
pub(super) use self::hierarchy::{Visit, depth_first};
pub(super) use self::levels::{Levels, MSFT_LOD};
pub(super) use self::meshes::{Deformation, GeometryData};
pub(super) use self::saved::DecodedSave;
pub(super) use self::saved_players::PendingPlayer;
pub(super) use self::skins::PendingSkin;
