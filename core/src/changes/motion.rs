//! Each node's world matrix at the end of the last rendered frame.

use pleach_simd::{IDENTITY, Matrix, RowMask};

use crate::base::memory::{entry_at, heap_bytes, release_excess};
use crate::math::{Precise, add_scaled, difference, narrow, widen};
use crate::storage::{Page, Storage};
use crate::types::Slot;
use crate::{Affine, NodeId};

/// A slot's previous world matrix.
#[derive(Clone, Copy, Debug)]
struct Previous {
    world: Matrix,
    /// The generation of the node that `world` belongs to, so that a new node in the slot does not
    /// inherit it. It is `None` if there is no previous matrix.
    generation: Option<std::num::NonZeroU32>,
    /// Whether the slot is in [`Motion::moved`].
    is_moved: bool,
}

const NO_PREVIOUS: Previous = Previous {
    world: IDENTITY,
    generation: None,
    is_moved: false,
};

/// The previous world matrices, from which a renderer derives motion vectors.
#[derive(Debug, Default)]
pub(crate) struct Motion {
    /// By slot.
    previous: Vec<Previous>,
    /// The slots whose world matrix may differ from their previous one, each listed once.
    moved: Vec<Slot>,
    /// The scene's origin at the end of the last frame.
    origin: Option<Precise>,
}

impl Motion {
    /// A node's previous world matrix, or `None` if the node is new or has teleported.
    #[inline]
    pub(crate) fn previous(&self, node: NodeId) -> Option<Matrix> {
        let entry = self.previous.get(node.slot().index())?;
        (entry.generation?.get() == node.0.generation()).then_some(entry.world)
    }

    /// Converts a present world matrix to the origin that the last frame had. This is the previous
    /// matrix of a node that has not moved.
    #[inline]
    pub(crate) fn relative_to_previous_origin(&self, world: Affine, storage: &Storage) -> Affine {
        let Some(old) = self.origin.filter(|&old| old != storage.origin()) else {
            return world;
        };
        let shift = difference(storage.origin(), old);
        let position = add_scaled(widen(world.translation().into()), 1.0, shift);
        world.with_translation(narrow(position))
    }

    /// Lists a node, so that the end of the frame refreshes its previous matrix.
    #[inline]
    pub(super) fn mark_moved(&mut self, node: Slot) {
        let entry = entry_at(&mut self.previous, node.index(), NO_PREVIOUS);
        if !std::mem::replace(&mut entry.is_moved, true) {
            self.moved.push(node);
        }
    }

    pub(super) fn mark_rows_moved(&mut self, page: Page<'_>, rows: RowMask) {
        for row in rows {
            self.mark_moved(page.ids[row].slot());
        }
    }

    /// Leaves a node without a previous matrix until the end of the frame.
    pub(super) fn forget_previous(&mut self, node: Slot) {
        self.mark_moved(node);
        self.previous[node.index()].generation = None;
    }

    /// Records that the scene goes from the state `old` back to the snapshot `new`. Any node may
    /// move, and one that comes back to life has no previous matrix.
    pub(super) fn record_restore(&mut self, old: &Storage, new: &Storage) {
        for slot in new.slots() {
            self.mark_moved(slot);
            if old.occupant(slot) != new.occupant(slot) {
                self.forget_previous(slot);
            }
        }
    }

    /// Makes the world matrices of an updated scene the previous ones, and tells `changed` of each
    /// node whose previous matrix it writes.
    ///
    /// A detached node was not drawn, so it gets none, and has no motion when it enters the scene.
    /// Detaching and attaching both move a whole subtree, so all its nodes come through here.
    pub(super) fn end_frame(&mut self, storage: &Storage, mut changed: impl FnMut(Slot)) {
        let attached_row = storage.attached_rows();
        for slot in self.moved.drain(..) {
            self.previous[slot.index()] = attached_row(slot).map_or(NO_PREVIOUS, |at| {
                changed(slot);
                Previous {
                    world: storage.world(at.page()).matrices[at.row()],
                    generation: storage
                        .occupant(slot)
                        .and_then(|node| node.0.generation().try_into().ok()),
                    is_moved: false,
                }
            });
        }
        self.origin = Some(storage.origin());
        release_excess(&mut self.moved, storage.len());
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.previous) + heap_bytes(&self.moved)
    }
}
