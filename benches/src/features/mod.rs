//! What the node API's features cost. Only pleach runs these.
//!
//! To add one, write a function that [races](bench::Bench::race) its sides, checks their results and
//! [reports](bench::Bench::report) rows, and give it a variant of [`Feature`]. For the performance
//! gate to watch it too, see [`count_features`].

// What the features share.
mod bench;
mod counter;
mod row;
mod scan;
mod stage;

// The features, which use only the modules above.
mod cliffs;
mod clips;
mod cull;
mod editing;
mod feed;
mod find;
mod hide;
mod load;
mod pick;
mod skins;
mod update;
mod upkeep;
mod upload;
mod views;
mod writers;

// The lists of features: those that the gate counts, and those that are timed.
mod counted;
mod feature;

pub use counted::count_features;
pub use counter::Stretch;
pub use feature::Feature;
pub(crate) use row::Row;
