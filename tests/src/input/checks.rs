//! How much of a scene a program uses, and compares with the model.

/// What a program is checked for. Where it would write something that is not checked, it mostly
/// reparents a node instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "soak", derive(clap::ValueEnum))]
pub enum Checks {
    /// The results of calls, the structure, and the bits of matrices and boxes.
    Hierarchy,
    /// Those, and rounding against f64, attributes, data, hooks, versions, searches, spheres,
    /// culls, queries, rays, picks, draw lists, palettes and the feed.
    All,
}
