//! Saves with assets, which other programs draw.

mod corpus;
mod edits;
mod files;
mod model;
mod references;
mod witness;
