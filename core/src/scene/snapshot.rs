//! Copies of the whole scene, to go back to.

use std::fmt;

use crate::storage::Storage;
use crate::tables::{Geometries, SideTables, StableIds};
use crate::types::UniqueKey;
use crate::{Cause, Error, Scene};

/// A scene's nodes and geometry at one time, from [`Scene::snapshot`]. A clone of it costs as much
/// as taking it did.
#[derive(Clone)]
pub struct Snapshot {
    scene: UniqueKey,
    storage: Storage,
    geometries: Geometries,
    stable_ids: StableIds,
    tables: SavedTables,
}

/// What a snapshot keeps of the side tables.
struct SavedTables(SideTables);

impl Clone for SavedTables {
    fn clone(&self) -> Self {
        Self(self.0.snapshot())
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("nodes", &self.storage.len())
            .finish_non_exhaustive()
    }
}

/// # Snapshots
impl Scene {
    /// Copies the nodes, with their data and components, and the geometry. It takes time linear in
    /// the scene, and as much memory, less indexes, scratch space and any reservation. For an editor,
    /// [undo](Self::undo) costs only what each step changes.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            scene: self.key,
            storage: self.storage.clone(),
            geometries: self.geometries.snapshot(),
            stable_ids: self.stable_ids.snapshot(),
            tables: SavedTables(self.tables.snapshot()),
        }
    }

    /// Puts the nodes and the geometry back as they were in a snapshot of this scene, in time
    /// linear in both. The [feed](crate::Frame::feed) then reports every node.
    ///
    /// The handles that were alive then work again. All others are dead, and are never issued
    /// again. Snapshots can be restored many times and in any order. The
    /// [undo steps](Self::begin_undo_step) are forgotten.
    ///
    /// Every component is detached, and the snapshot's are attached. What the detach hooks write or
    /// defer is discarded with the state that they saw. The snapshot already holds what attach
    /// hooks once wrote, so a hook that writes should look at its [cause](crate::Context::cause).
    ///
    /// Listeners are no part of a snapshot: a node keeps its own if it stays alive, and hears if
    /// its parent changes.
    ///
    /// # Errors
    /// [`Error::ForeignSnapshot`].
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        if snapshot.scene != self.key {
            return Err(Error::ForeignSnapshot);
        }
        // Cloning a component runs the caller's code, which may panic. So it comes before any
        // change.
        let SavedTables(tables) = snapshot.tables.clone();
        self.forget_journal();
        // Edits that the detach hooks defer are meant for the state being replaced, so they are
        // dropped.
        let waiting = self.deferred.len();
        self.run_all_detach_hooks(Cause::Restore);
        self.deferred.truncate(waiting);
        let panic = &mut self.deferred.panic;
        if !self.tables.is_empty() {
            for node in Vec::from_iter(self.storage.nodes_missing_from(&snapshot.storage)) {
                self.tables.remove(node.slot(), &mut self.storage, panic);
            }
        }
        self.tables.restore(tables, panic);
        self.changes.restoring(
            &self.storage,
            &snapshot.storage,
            &self.tables.listeners,
            panic,
        );
        self.index.invalidate(&mut self.storage);
        self.storage.restore(&snapshot.storage);
        self.geometries.restore(&snapshot.geometries);
        self.stable_ids.restore(&snapshot.stable_ids);

        self.release_excess();
        for node in self.tables.components.nodes(&self.storage) {
            self.run_attach_hooks(node, Cause::Restore);
        }
        self.finish_edit();
        Ok(())
    }
}
