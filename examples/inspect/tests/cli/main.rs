//! Runs the binary as a user would.

mod animation;
mod errors;
mod frames;
mod model;
mod picture;
mod save;
mod tool;
