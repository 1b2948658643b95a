//! Tells a renderer which slots have changed since it last asked.

use std::fmt;
use std::ops::Range;

use crate::base::bit_set::BitSet;
use crate::changes::Reader;
use crate::storage::Storage;
use crate::tables::PaletteId;
use crate::types::Slot;
use crate::{Changed, Frame, NodeId};

/// How much of a scene one of its readers has seen. See [`Frame::upload`] and [`Frame::feed`].
///
/// A scene can have any number of cursors, and one can simply be dropped. Once the last has gone, the
/// scene stops recording changes. A cursor keeps 4 bytes a slot and its last lists, which a clone copies.
#[derive(Clone, Default)]
pub struct FeedCursor {
    pub(super) reader: Reader,
    /// The palettes of the last upload, in ascending order.
    pub(super) palettes: Vec<PaletteId>,
    /// Scratch space for putting slots or palettes in order.
    pub(super) sorter: BitSet,
    changed: Vec<NodeId>,
    slots: Vec<u32>,
}

impl FeedCursor {
    /// A cursor that has seen nothing, and follows every attached node.
    pub fn new() -> Self {
        Self::default()
    }

    /// A cursor that has seen nothing, and follows only the attached nodes that have geometry. Joints
    /// and groups then cost no upload.
    ///
    /// To this cursor, a node that gets geometry is added, and one that loses it is removed. An
    /// [upload](Frame::upload) keeps the slots of the other nodes at zero. [`Frame::records`] knows of no
    /// cursor, and gives their true records, which this cursor will not keep current.
    pub fn drawable() -> Self {
        let mut cursor = Self::default();
        cursor.reader.is_drawable_only = true;
        cursor
    }

    /// Turns what the last read found, which is by page, into lists by slot.
    #[inline]
    pub(super) fn list(&mut self, storage: &Storage) -> Feed<'_> {
        let (reader, sorter) = (&self.reader, &mut self.sorter);
        for changed in &reader.pages {
            let (ids, rows) = (storage.page(changed.page).ids, changed.with(Changed::ALL));
            sorter.extend(rows.into_iter().map(|row| ids[row].gpu_slot() as usize));
        }
        sorter.extend(reader.vacated.iter().map(|&slot| slot as usize));
        self.slots.clear();
        sorter.drain_into(&mut self.slots, |slot| slot as u32);

        let mut added = reader.added.iter().peekable();
        let nodes = self
            .slots
            .iter()
            .filter_map(|&slot| reader.node_in(Slot::of_gpu_slot(slot)));
        self.changed.clear();
        self.changed
            .extend(nodes.filter(|node| added.next_if_eq(&node).is_none()));
        Feed(self)
    }
}

impl fmt::Debug for FeedCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FeedCursor").finish_non_exhaustive()
    }
}

/// What has happened to a scene between two reads with a [`FeedCursor`]. Each list is in the order
/// of the [slots](NodeId::gpu_slot).
#[derive(Clone, Copy)]
pub struct Feed<'a>(&'a FeedCursor);

impl<'a> Feed<'a> {
    /// The nodes that have been spawned or attached, and still are.
    pub fn added(&self) -> &'a [NodeId] {
        &self.0.reader.added
    }

    /// The nodes that the cursor knew, and that are now dead or detached. An added node may have
    /// taken the slot of one of them, so handle these first.
    pub fn removed(&self) -> &'a [NodeId] {
        &self.0.reader.removed
    }

    /// The other nodes with a [record](crate::GpuRecord) or a palette that may have changed.
    pub fn changed(&self) -> &'a [NodeId] {
        &self.0.changed
    }

    /// The slots of all three, each once: those to upload again.
    pub fn slots(&self) -> &'a [u32] {
        &self.0.slots
    }

    /// Those slots as ranges, joined across gaps of up to `max_gap` slots to make fewer uploads.
    pub fn ranges(&self, max_gap: u32) -> impl Iterator<Item = Range<u32>> + Clone + use<'a> {
        let runs = self.slots().chunk_by(move |a, b| b - a - 1 <= max_gap);
        runs.map(|run| run[0]..run[run.len() - 1] + 1)
    }

    /// Whether nothing has happened.
    pub fn is_empty(&self) -> bool {
        self.0.slots.is_empty()
    }
}

impl fmt::Debug for Feed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed")
            .field("added", &self.added())
            .field("removed", &self.removed())
            .field("changed", &self.changed())
            .finish()
    }
}

/// # The GPU feed
impl Frame<'_> {
    /// What has been added, removed and changed in the whole scene since the last read with a
    /// cursor, however many updates ago. It takes time by how much that is.
    ///
    /// A cursor's first read adds every attached node. So does a read of another scene than the
    /// last, after removing all that the cursor knew. While it has a cursor, the scene keeps 2 bytes a
    /// node.
    ///
    /// To fill GPU buffers, [`upload`](Self::upload) is several times faster, and gives these lists too.
    pub fn feed<'c>(&self, cursor: &'c mut FeedCursor) -> Feed<'c> {
        self.read(cursor);
        cursor.list(self.storage())
    }

    #[inline]
    pub(super) fn read(&self, cursor: &mut FeedCursor) {
        let scene = self.scene();
        let geometry_slots = scene.geometry_slot_count() as usize;
        cursor
            .reader
            .read(&scene.storage, &scene.changes, geometry_slots);
    }
}
