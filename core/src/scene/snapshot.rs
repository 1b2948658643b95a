use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::removals::Removals;
use crate::geometry::Geometries;
use crate::handle::Slot;
use crate::identity::Identity;
use crate::storage::{ATTACHED, DETACHED, Storage};
use crate::{Error, NodeId, Scene};

/// Tells a scene's own snapshots from others'.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SceneKey(usize);

impl SceneKey {
    pub(super) fn unique() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A scene's nodes and geometry at one time, from [`Scene::snapshot`].
#[derive(Clone)]
pub struct Snapshot {
    scene: SceneKey,
    storage: Storage,
    geometries: Geometries,
    identity: Identity,
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("nodes", &self.storage.len())
            .finish_non_exhaustive()
    }
}

/// # Undo
impl Scene {
    /// Copies the nodes and the geometry. It takes as much memory as the scene, less scratch space
    /// and any reservation.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            scene: self.key,
            storage: self.storage.clone(),
            geometries: self.geometries.clone(),
            identity: self.identity.clone(),
        }
    }

    /// Puts the nodes and the geometry back as they were in a snapshot of this scene.
    ///
    /// The handles that were alive then work again. All others are dead, and are never issued
    /// again. Snapshots can be restored many times and in any order, so they serve for redo too.
    ///
    /// # Errors
    /// [`Error::ForeignSnapshot`].
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        if snapshot.scene != self.key {
            return Err(Error::ForeignSnapshot);
        }
        if let Some(removals) = &mut self.removals {
            note_differences(removals, &self.storage, &snapshot.storage);
        }
        self.storage.restore(&snapshot.storage);
        self.geometries.restore(&snapshot.geometries);
        self.identity.restore(&snapshot.identity);
        self.release_excess();
        Ok(())
    }
}

fn note_differences(removals: &mut Removals, old: &Storage, new: &Storage) {
    fn under(storage: &Storage, root: Slot) -> impl Iterator<Item = NodeId> {
        storage
            .all_under(root)
            .into_iter()
            .flat_map(|span| storage.ids(span))
    }
    let is_attached =
        |storage: &Storage, node| storage.locate(node).is_ok_and(|at| storage.is_attached(at));
    let leaving = under(old, ATTACHED).filter(|&node| !is_attached(new, node));
    let dying = under(old, DETACHED).filter(|&node| new.locate(node).is_err());
    for node in leaving.chain(dying) {
        removals.note_left(node);
    }
    for node in under(new, ATTACHED).filter(|&node| !is_attached(old, node)) {
        removals.note_returned(node);
    }
    for node in under(new, DETACHED).filter(|&node| old.locate(node).is_err()) {
        removals.note_revived(node);
    }
}
