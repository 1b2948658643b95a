//! Which skins a node is a joint of. An update asks this of every node that moves.

use hashbrown::HashMap;

use crate::data::Holders;
use crate::handle::Slot;
use crate::memory::{Table, entry_at, heap_bytes};
use crate::storage::{ATTACHED, DETACHED};

/// No mesh lies in the slot of a hidden root.
const NONE: Slot = DETACHED;
const SEVERAL: Slot = ATTACHED;

#[derive(Clone, Debug, Default)]
pub(super) struct JointUsers {
    /// By the joint's slot, the one mesh that it moves, as is usual.
    single: Vec<Slot>,
    several: HashMap<Slot, Holders>,
}

impl JointUsers {
    /// Visits a joint's meshes, but not `last`, the only mesh of the joint before, and updates that.
    #[inline]
    pub(super) fn each(&self, joint: Slot, last: &mut Slot, mut visit: impl FnMut(Slot)) {
        match self.single.get(joint.index()).copied().unwrap_or(NONE) {
            NONE => {}
            SEVERAL => self.several[&joint].iter().for_each(visit),
            mesh if std::mem::replace(last, mesh) == mesh => {}
            mesh => visit(mesh),
        }
    }

    /// It may be there already, since a skin can name a joint twice.
    pub(super) fn add(&mut self, joint: Slot, mesh: Slot) {
        let single = entry_at(&mut self.single, joint.index(), NONE);
        if *single == NONE || *single == mesh {
            *single = mesh;
            return;
        }
        let first = Holders::One(std::mem::replace(single, SEVERAL));
        self.several.entry(joint).or_insert(first).insert(mesh);
    }

    /// It may be gone already.
    pub(super) fn remove(&mut self, joint: Slot, mesh: Slot) {
        if let Some(meshes) = self.several.get_mut(&joint) {
            meshes.remove(mesh);
            if meshes.len() == 0 {
                self.clear(joint);
            }
        } else if self.single[joint.index()] == mesh {
            self.clear(joint);
        }
    }

    pub(super) fn clear(&mut self, joint: Slot) {
        if let Some(single) = self.single.get_mut(joint.index()) {
            *single = NONE;
            self.several.take_out(&joint);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let sets: usize = self.several.values().map(Holders::heap_bytes).sum();
        heap_bytes(&self.single) + self.several.allocation_size() + sets
    }
}
