//! Worked tests of what a renderer gets from a frame, in one binary because each costs a link.

mod bad_input;
mod batches;
mod chains;
mod clashes;
mod cliffs;
mod clips;
mod crowds;
mod culling;
mod feed;
mod index;
mod index_costs;
mod instances;
mod large_worlds;
mod levels;
mod lines;
mod mesh_search;
mod morphs;
mod motion;
mod oblique;
mod order;
mod pairs;
mod palettes;
mod picking;
mod poses;
mod projections;
mod queries;
mod records;
mod scatter;
mod selection;
mod skins;
mod stage;
#[expect(dead_code, reason = "the tests of the scene use the rest")]
#[path = "../scene/support.rs"]
mod support;
mod surfaces;
mod upload;
mod views;
mod watertight;
mod workshop;
