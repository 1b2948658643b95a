//! Hooks for this project's tests and fuzz targets. They are not part of the API.

use crate::Scene;
pub use crate::base::tuning::Tuning;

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
