//! Undo, by copies of the whole scene.

use std::fmt;

use crate::changes::Removals;
use crate::storage::{ATTACHED, DETACHED, Storage};
use crate::tables::{Components, Geometries, NodeData, Skins, StableIds};
use crate::types::{SceneKey, Slot};
use crate::{Cause, Error, HierarchyChange, NodeId, Scene};

/// A scene's nodes and geometry at one time, from [`Scene::snapshot`]. A clone of it costs as much
/// as taking it did.
#[derive(Clone)]
pub struct Snapshot {
    scene: SceneKey,
    storage: Storage,
    geometries: Geometries,
    stable_ids: StableIds,
    data: NodeData,
    components: Components,
    skins: Skins,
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
    /// Copies the nodes, with their data and components, and the geometry. It takes time linear in
    /// the scene, and as much memory, less scratch space and any reservation.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            scene: self.key,
            storage: self.storage.clone(),
            geometries: self.geometries.clone(),
            stable_ids: self.stable_ids.clone(),
            data: self.side.data.clone(),
            components: self.side.components.clone(),
            skins: self.side.skins.clone(),
        }
    }

    /// Puts the nodes and the geometry back as they were in a snapshot of this scene, in time linear
    /// in both. The [feed](crate::Frame::feed) then reports every node.
    ///
    /// The handles that were alive then work again. All others are dead, and are never issued
    /// again. Snapshots can be restored many times and in any order, so they serve for redo too.
    ///
    /// Every component is detached, and the snapshot's are attached. What the detach hooks write or
    /// defer goes with the state that they saw. The snapshot already holds what attach hooks once
    /// wrote, so one that writes should look at its [cause](crate::Context::cause).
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
        let components = snapshot.components.clone();
        if self.side.is_used() {
            let waiting = self.side.deferred.len();
            self.run_all_detach_hooks(Cause::Restore);
            self.side.deferred.truncate(waiting);
            self.note_restore_of(&snapshot.storage);
            self.side.data.clone_from(&snapshot.data);
            self.side.components = components;
            self.side.skins.clone_from(&snapshot.skins);
        }
        if let Some(removals) = &mut self.removals {
            note_differences(removals, &self.storage, &snapshot.storage);
        }
        if let Some(motion) = &mut self.motion {
            for slot in snapshot.storage.slots() {
                motion.note_moved(slot);
                if self.storage.occupant(slot) != snapshot.storage.occupant(slot) {
                    motion.forget_past(slot);
                }
            }
        }
        self.stamps.touch_all();
        self.storage.restore(&snapshot.storage);
        self.geometries.restore(&snapshot.geometries);
        self.stable_ids.restore(&snapshot.stable_ids);
        self.versions.advance();
        self.versions.note_restored();
        self.release_excess();
        for node in self.side.components.nodes(&self.storage) {
            self.run_attach_hooks(node, Cause::Restore);
        }
        self.finish();
        Ok(())
    }

    /// Tells the side tables of the nodes that are about to die, come back or change parent.
    fn note_restore_of(&mut self, new: &Storage) {
        let (old, side) = (&self.storage, &mut *self.side);
        let all = |storage| under(storage, DETACHED).chain(under(storage, ATTACHED));
        let addition = |storage: &Storage, node| {
            let at = storage.locate(node).ok()?;
            HierarchyChange::added(storage, node, storage.parent(at))
        };
        let differs = |&node: &NodeId| addition(old, node) != addition(new, node);
        for node in all(old).filter(|&node| new.locate(node).is_err()) {
            side.forget_all_but_skins(node);
        }
        side.propagations.note_restored();
        if side.events.is_heard() {
            for node in Vec::from_iter(all(old).filter(differs)).into_iter().rev() {
                let parent = old.parent(old.location(node.slot()));
                side.events
                    .note(HierarchyChange::removed(old, node, parent));
            }
            for node in all(new).filter(differs) {
                side.events.note(addition(new, node));
            }
        }
    }
}

fn under(storage: &Storage, root: Slot) -> impl Iterator<Item = NodeId> {
    let span = storage.all_under(root);
    span.into_iter().flat_map(|span| storage.ids(span))
}

fn note_differences(removals: &mut Removals, old: &Storage, new: &Storage) {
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
