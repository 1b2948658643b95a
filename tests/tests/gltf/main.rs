//! glTF import, on small files made here and on a corpus of real ones.

mod accessors;
mod animations;
mod attributes;
mod bad_data;
mod corpus;
mod errors;
mod extensions;
mod files;
mod import;
mod instances;
mod json;
mod layers;
mod levels;
mod materials;
mod model;
mod morphs;
mod picks;
mod poses;
mod repairs;
mod seeds;
mod skins;
mod tiles;
mod tolerance;
mod unreadable;
mod uris;
mod zeros;
