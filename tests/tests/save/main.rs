//! Saving scenes as glTF, and loading them again.

mod assets;
mod components;
mod feature_ids;
mod files;
mod format;
mod handles;
mod into_scene;
mod later_edits;
mod levels;
mod players;
mod random;
mod round_trip;
mod support;
mod surfaces;
mod values;
mod versions;
