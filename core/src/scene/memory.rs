//! Measuring, reserving and freeing memory.

use super::animate::Animator;
use super::visibility::VisibilityWrites;
use crate::base::memory::{heap_bytes, release_excess};
use crate::spatial::ScratchPool;
use crate::storage::Claims;
use crate::update::Updater;
use crate::{Error, Scene};

/// # Memory
impl Scene {
    /// The bytes of heap that the scene holds, scratch space included. What components, closures,
    /// metadata and extras hold in their turn is left out.
    ///
    /// It takes time linear in the size of the scene.
    pub fn memory_usage(&self) -> usize {
        self.storage.heap_bytes()
            + self.geometries.heap_bytes()
            + self.stable_ids.heap_bytes()
            + self.layer_names.heap_bytes()
            + self.tables.heap_bytes()
            + self.changes.heap_bytes()
            + self.deferred.heap_bytes()
            + self.journal.heap_bytes()
            + self.updater.heap_bytes()
            + self.index.heap_bytes()
            + self.query_scratch.heap_bytes()
            + heap_bytes(&self.undo)
            + self.visibility_writes.heap_bytes()
            + self.claims.heap_bytes()
            + self.animator.heap_bytes()
    }

    /// Sets memory aside for `additional` more nodes, until they come or the scene is
    /// [shrunk](Self::shrink_to_fit) or [restored](Self::restore).
    ///
    /// Other calls abort when memory runs out, as the standard collections do. This one is the way
    /// to find out first.
    ///
    /// # Errors
    /// [`Error::Limit`], [`Error::StableIdsExhausted`] and [`Error::OutOfMemory`].
    pub fn try_reserve(&mut self, additional: usize) -> Result<(), Error> {
        self.check_room(additional)?;
        self.storage.reserve(additional)?;
        self.stable_ids.reserve(self.len(), additional)
    }

    /// Frees all spare memory, and leaves the scene as compact as a freshly built one.
    ///
    /// No scene needs this: edits keep the spare memory within bounds as they go. It takes time
    /// linear in the size of the scene, and twice the memory meanwhile. Handles stay valid.
    pub fn shrink_to_fit(&mut self) {
        let was_clean = self.storage.is_clean();
        self.index.invalidate(&mut self.storage);
        self.storage.repack(self.tuning.branch_width);
        // Repacking marks rows as stale. An updated scene must not come to need an update.
        if was_clean {
            self.run_update_with_index();
        }
        self.geometries.drop_index();
        self.stable_ids.shrink_to_fit();
        self.tables.shrink_to_fit();
        self.updater = Updater::default();
        self.query_scratch = ScratchPool::default();
        self.undo = Vec::new();
        self.visibility_writes = VisibilityWrites::default();
        self.claims = Claims::default();
        self.animator = Animator::default();
    }

    /// Frees the scratch space and indexes that are too large for the scene now that it has shrunk.
    pub(super) fn release_excess(&mut self) {
        self.geometries.fit_to(&self.storage);
        release_excess(&mut self.undo, self.storage.len());
        self.updater.fit_to(&self.storage);
        self.query_scratch.fit_to(&self.storage);
        self.visibility_writes.fit_to(&self.storage);
        self.claims.fit_to(&self.storage);
    }
}
