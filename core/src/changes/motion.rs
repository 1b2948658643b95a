//! Each node's world matrix at the end of the last rendered frame.

use pleach_simd::{IDENTITY, Matrix, RowMask};

use crate::base::memory::{entry_at, heap_bytes, release_excess};
use crate::math::{Precise, add_scaled, difference, narrow, widen};
use crate::storage::{Page, Storage};
use crate::types::Slot;
use crate::{Affine, NodeId};

#[derive(Clone, Copy, Debug)]
struct Previous {
    world: Matrix,
    /// The generation of the node that it is the past of, so that a new one inherits none.
    generation: Option<std::num::NonZeroU32>,
    is_listed: bool,
}

const NO_PREVIOUS: Previous = Previous {
    world: IDENTITY,
    generation: None,
    is_listed: false,
};

#[derive(Debug, Default)]
pub(crate) struct Motion {
    /// By slot.
    past: Vec<Previous>,
    /// The slots whose past may differ from their present.
    listed: Vec<Slot>,
    /// The scene's origin at the end of the last frame.
    origin: Option<Precise>,
}

impl Motion {
    /// `None` for a node that is new or has teleported.
    #[inline]
    pub(crate) fn previous(&self, node: NodeId) -> Option<Matrix> {
        let past = self.past.get(node.slot().index())?;
        (past.generation?.get() == node.0.generation()).then_some(past.world)
    }

    /// A world matrix, as the last frame would have had it with its own origin.
    #[inline]
    pub(crate) fn at_rest(&self, world: Affine, storage: &Storage) -> Affine {
        let Some(old) = self.origin.filter(|&old| old != storage.origin()) else {
            return world;
        };
        let shift = difference(storage.origin(), old);
        let position = add_scaled(widen(world.translation().into()), 1.0, shift);
        world.with_translation(narrow(position))
    }

    #[inline]
    pub(crate) fn note_moved(&mut self, node: Slot) {
        let past = entry_at(&mut self.past, node.index(), NO_PREVIOUS);
        if !std::mem::replace(&mut past.is_listed, true) {
            self.listed.push(node);
        }
    }

    pub(crate) fn note_rows_moved(&mut self, page: Page<'_>, rows: RowMask) {
        for row in rows {
            self.note_moved(page.ids[row].slot());
        }
    }

    pub(crate) fn forget_previous(&mut self, node: Slot) {
        self.note_moved(node);
        self.past[node.index()].generation = None;
    }

    /// Notes that the scene goes from the state `old` back to the snapshot `new`. Any node may
    /// move, and one that comes back to life has no previous matrix.
    pub(super) fn note_restore(&mut self, old: &Storage, new: &Storage) {
        for slot in new.slots() {
            self.note_moved(slot);
            if old.occupant(slot) != new.occupant(slot) {
                self.forget_previous(slot);
            }
        }
    }

    /// Makes the world matrices of an updated scene the previous ones, and tells `changed` of each
    /// node whose previous matrix it writes.
    pub(crate) fn end_frame(&mut self, storage: &Storage, mut changed: impl FnMut(Slot)) {
        for slot in self.listed.drain(..) {
            self.past[slot.index()] = storage.occupant(slot).map_or(NO_PREVIOUS, |node| {
                let at = storage.location(slot);
                changed(slot);
                Previous {
                    world: storage.world(at.page()).matrices[at.row()],
                    generation: node.0.generation().try_into().ok(),
                    is_listed: false,
                }
            });
        }
        self.origin = Some(storage.origin());
        release_excess(&mut self.listed, storage.len());
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.past) + heap_bytes(&self.listed)
    }
}
