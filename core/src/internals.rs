//! Hooks for this project's tests and fuzz targets. They are not part of the API.

pub use crate::base::tuning::Tuning;
pub use crate::node::BoundsCounters;
pub use crate::render::DrawCounters;
use crate::{DrawList, NodeRef, Scene};

/// How often a scene has rearranged its storage in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Pages cut in two.
    pub splits: usize,
    /// Rows shared out between neighbouring pages.
    pub respreads: usize,
    /// Subtrees moved as whole pages.
    pub splices: usize,
    /// Branches of the directory cut in two.
    pub branch_splits: usize,
    /// Branches of the directory joined.
    pub branch_merges: usize,
}

/// An empty scene with other sizes and limits.
pub fn scene_with(tuning: Tuning) -> Scene {
    Scene::with_tuning(tuning.clamped())
}

/// Checks every invariant, and every derived value that is not marked as stale.
///
/// # Errors
/// The first invariant that is broken, in words.
pub fn validate(scene: &Scene) -> Result<(), String> {
    scene.validate()
}

/// How many times a node was moved in memory since the last call.
pub fn take_rows_moved(scene: &mut Scene) -> usize {
    std::mem::take(&mut scene.storage.counters.rows_moved).0
}

/// How many passes have brought inherited flags up to date since the last call.
pub fn take_inheritances(scene: &mut Scene) -> usize {
    std::mem::take(&mut scene.storage.counters.inheritances).0
}

/// Whether each write to a transform is recorded, for versions or for ownership.
pub fn records_writes(scene: &Scene) -> bool {
    scene.changes.records_writes()
}

/// How many pages have a flag or an optional attribute, which a search has to look at.
pub fn pages_with_attributes(scene: &Scene) -> usize {
    let pages = scene.storage.node_pages();
    pages
        .filter(|part| !scene.storage[part.page].is_plain())
        .count()
}

/// How many nodes a draw list has looked at one by one.
pub fn draw_counters(list: DrawList<'_>) -> DrawCounters {
    list.counters()
}

/// What it takes to read the world bounds of a subtree before an update.
pub fn bounds_counters(node: NodeRef<'_>) -> BoundsCounters {
    let mut counters = BoundsCounters::default();
    node.pending_world_bounds(&mut counters);
    counters
}

/// The scene's counts of rearrangements. Shrinking it or a restore resets those of the branches.
pub fn counters(scene: &Scene) -> Counters {
    let (counters, directory) = (&scene.storage.counters, &scene.storage.directory);
    Counters {
        splits: counters.splits,
        respreads: counters.respreads,
        splices: counters.splices,
        branch_splits: directory.splits,
        branch_merges: directory.merges,
    }
}
