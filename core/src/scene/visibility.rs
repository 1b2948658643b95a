//! Shows and hides many nodes at once.
//!
//! A single call waits for its node's slot and then for three lines of its page, and scattered calls
//! barely overlap. A batch sorts its nodes by row instead, so that pages come in the order of their
//! addresses. The order does not matter, since what a node inherits follows from the final flags.

use std::mem;

use pleach_simd::ROWS;

use crate::base::bit_set::BitSet;
use crate::base::lookahead;
use crate::storage::{Location, Storage};
use crate::{Error, NodeId, NodeMut, Scene};

/// The rows that a batch shows and hides. Between calls both sets are empty, and only their memory is kept.
#[derive(Debug, Default)]
pub(super) struct VisibilityWrites {
    shown: BitSet,
    hidden: BitSet,
}

impl VisibilityWrites {
    /// Notes each node's last write. It fails with the last dead node.
    fn collect(&mut self, storage: &Storage, writes: &[(NodeId, bool)]) -> Result<(), Error> {
        self.shown.reserve(storage.pages.id_count() * ROWS);
        self.hidden.reserve(storage.pages.id_count() * ROWS);
        let mut coming = writes.iter().rev().skip(lookahead::SORT_SLOTS);
        for &(node, visible) in writes.iter().rev() {
            if let Some((coming, _)) = coming.next() {
                storage.prefetch_slot(coming.slot());
            }
            let row = u32::from(storage.locate(node)?) as usize;
            let (wanted, opposite) = match visible {
                true => (&mut self.shown, &self.hidden),
                false => (&mut self.hidden, &self.shown),
            };
            if !opposite.contains(row) {
                wanted.insert(row);
            }
        }
        Ok(())
    }

    /// Frees the memory if it is far more than `storage` needs.
    #[inline]
    pub(super) fn fit_to(&mut self, storage: &Storage) {
        let needed = 2 * storage.pages.id_count() * ROWS / u8::BITS as usize;
        if self.heap_bytes() > 8 * needed.max(ROWS) {
            *self = Self::default();
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.shown.heap_bytes() + self.hidden.heap_bytes()
    }
}

/// # Showing and hiding many nodes
impl Scene {
    /// [Shows or hides](NodeMut::set_visible) each node. If one is named twice, the later value counts.
    ///
    /// For many nodes that are scattered over a large scene, it is several times faster than single
    /// calls. It keeps up to half a byte for each node of the scene.
    ///
    /// ```
    /// let mut scene = pleach::Scene::new();
    /// let [roof, cellar] = [scene.spawn(None)?, scene.spawn(None)?];
    /// let chimney = scene.spawn(Some(roof))?;
    /// scene.set_visible_batch(&[(roof, false), (cellar, true)])?;
    /// assert!(!scene.node(chimney)?.is_visible_in_tree());
    /// # Ok::<(), pleach::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::DeadNode`]. The call then has no effect.
    pub fn set_visible_batch(&mut self, writes: &[(NodeId, bool)]) -> Result<(), Error> {
        let mut rows = mem::take(&mut self.visibility_writes);
        let outcome = rows.collect(&self.storage, writes);
        // Hiding comes first, so that nothing is shown only to be hidden again with an ancestor.
        for (rows, visible) in [(&mut rows.hidden, false), (&mut rows.shown, true)] {
            if outcome.is_err() {
                rows.clear();
            }
            rows.drain(|row| {
                _ = NodeMut::new(self, Location::from(row as u32)).set_visible(visible)
            });
        }
        self.visibility_writes = rows;
        outcome
    }
}
