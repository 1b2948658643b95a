//! Tells a renderer which slots have changed since it last asked.

use std::fmt;
use std::ops::Range;

use crate::base::memory::{entry_at, release_excess};
use crate::changes::Epoch;

use crate::types::{HIDDEN_ROOTS, Key, SceneKey, Slot};
use crate::{Frame, NodeId};

/// In [`FeedCursor::known`], a slot in which the cursor knows of no node. Generations start at one.
const VACANT: u32 = 0;

/// How much of a scene one of its readers has seen. See [`Frame::feed`].
///
/// A scene can have any number of cursors and knows of none, so one can simply be dropped. A cursor
/// keeps 4 bytes a slot and its last lists, which a clone copies.
#[derive(Clone, Default)]
pub struct FeedCursor {
    last_read: Option<FeedRead>,
    /// By slot, the generation of the node that the cursor last saw there, or [`VACANT`].
    known: Vec<u32>,
    added: Vec<NodeId>,
    removed: Vec<NodeId>,
    changed: Vec<NodeId>,
    slots: Vec<u32>,
}

/// What a cursor remembers of a read of the feed.
#[derive(Clone, Copy)]
struct FeedRead {
    scene: SceneKey,
    /// Changes made after the read are stamped with this epoch or a later one.
    epoch: Epoch,
    /// Whether the frame came from a partial update that left stale rows.
    is_partial: bool,
}

impl FeedCursor {
    /// A cursor that has seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compares a changed slot's present node, `now`, with the one that the cursor knew, and adds
    /// the slot to the right lists.
    ///
    /// A slot that was vacant and still is needs no upload, unless the previous read was partial. A
    /// partial frame has records of nodes that the feed has not reported yet. The renderer may have
    /// uploaded one, and the node may have gone since.
    #[inline]
    fn record_slot(
        &mut self,
        slot: Slot,
        now: Option<NodeId>,
        is_same_scene: bool,
        was_partial: bool,
    ) {
        let generation = now.map_or(VACANT, |node| node.0.generation());
        let known = std::mem::replace(entry_at(&mut self.known, slot.index(), VACANT), generation);
        let before = (known != VACANT).then(|| NodeId(Key::new(slot, known)));
        let Some(either) = now.or(before) else {
            let gpu_slot = slot.0.checked_sub(HIDDEN_ROOTS as u32);
            return self.slots.extend(gpu_slot.filter(|_| was_partial));
        };
        self.slots.push(either.gpu_slot());
        if before == now && is_same_scene {
            self.changed.push(either);
        } else {
            self.removed.extend(before);
            self.added.extend(now);
        }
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
        &self.0.added
    }

    /// The nodes that the cursor knew, and that are now dead or detached. An added node may have
    /// taken the slot of one of them, so handle these first.
    pub fn removed(&self) -> &'a [NodeId] {
        &self.0.removed
    }

    /// The other nodes with a [record](crate::GpuRecord) or a palette that may have changed.
    pub fn changed(&self) -> &'a [NodeId] {
        &self.0.changed
    }

    /// The slots of all three, each once: those to upload again.
    ///
    /// If the previous read was of a [partial](crate::Scene::update_subtree) frame, it also has the
    /// slots of nodes that came and went unreported, since an uploaded range may have included
    /// their records.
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
    /// last, after removing all that the cursor knew. From the first read on, the scene keeps 9
    /// bytes a node.
    pub fn feed<'c>(&self, cursor: &'c mut FeedCursor) -> Feed<'c> {
        let scene = self.scene();
        let (storage, stamps) = (&scene.storage, scene.changes.watch_stamps());
        let read = FeedRead {
            scene: scene.key,
            epoch: stamps.begin_read(),
            is_partial: !storage.is_clean(),
        };
        let last = cursor.last_read.replace(read);
        let since = last.filter(|last| last.scene == scene.key);
        for list in [&mut cursor.added, &mut cursor.removed, &mut cursor.changed] {
            list.clear();
        }
        cursor.slots.clear();
        // The first read lists every node as added, and so long a list is rarely needed again.
        release_excess(&mut cursor.added, storage.len() / 16);

        let slot_count = cursor.known.len().max(storage.slot_count());
        let was_partial = last.is_some_and(|last| last.is_partial);
        if read.is_partial {
            cursor.known.resize(slot_count, VACANT);
        }
        let present = storage.attached_rows();
        let mut visit = |slot: Slot| {
            let now = present(slot).and_then(|_| storage.occupant(slot));
            cursor.record_slot(slot, now, since.is_some(), was_partial);
        };
        match since.filter(|last| !stamps.has_all_changed_since(last.epoch)) {
            Some(last) => stamps.changed_since(last.epoch, &mut visit),
            None => (HIDDEN_ROOTS as u32..slot_count as u32)
                .map(Slot)
                .for_each(visit),
        }
        Feed(cursor)
    }
}
