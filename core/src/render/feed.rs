//! Tells a renderer which slots have changed since it last asked.

use std::fmt;
use std::ops::Range;

use crate::base::memory::{entry_at, release_excess};
use crate::changes::Epoch;
use crate::storage::{DETACHED, Location, Storage};
use crate::types::{HIDDEN_ROOTS, Key, SceneKey, Slot};
use crate::{Frame, NodeId};

/// The generation of a slot that a cursor knows no node in.
const VACANT: u32 = 0;

/// How much of a scene one of its readers has seen. See [`Frame::feed`].
///
/// A scene can have any number, and knows of none: dropping one needs no notice. It keeps 4 bytes
/// a slot and its last lists, which a clone copies.
#[derive(Clone, Default)]
pub struct FeedCursor {
    last_look: Option<Look>,
    /// By slot, the generation of the node that it last saw there.
    known: Vec<u32>,
    added: Vec<NodeId>,
    removed: Vec<NodeId>,
    changed: Vec<NodeId>,
    slots: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Look {
    scene: SceneKey,
    time: Epoch,
    /// Whether a partial update had left work.
    was_partial: bool,
}

impl FeedCursor {
    /// A cursor that has seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lists a slot that has changed, unless it was vacant and still is. A partial frame has
    /// records of nodes that the cursor has yet to hear of, so after one it lists those too.
    #[inline]
    fn see(&mut self, slot: Slot, now: Option<NodeId>, is_same_scene: bool, was_partial: bool) {
        let generation = now.map_or(VACANT, |node| node.0.generation());
        let known = std::mem::replace(entry_at(&mut self.known, slot.index(), VACANT), generation);
        let before = (known != VACANT).then(|| NodeId(Key::new(slot, known)));
        let Some(either) = now.or(before) else {
            let vacant = slot.0.checked_sub(HIDDEN_ROOTS as u32);
            return self.slots.extend(vacant.filter(|_| was_partial));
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

/// What has happened to a scene between two looks of a [`FeedCursor`]. Each list is in the order of
/// the [slots](NodeId::gpu_slot).
#[derive(Clone, Copy)]
pub struct Feed<'a>(&'a FeedCursor);

impl<'a> Feed<'a> {
    /// The nodes that have been spawned or attached, and still are.
    pub fn added(&self) -> &'a [NodeId] {
        &self.0.added
    }

    /// The nodes that the cursor knew, and that are now dead or detached. An added node may have
    /// taken one's slot, so see to these first.
    pub fn removed(&self) -> &'a [NodeId] {
        &self.0.removed
    }

    /// The other nodes with a [record](crate::GpuRecord) or a palette that may have changed.
    pub fn changed(&self) -> &'a [NodeId] {
        &self.0.changed
    }

    /// The slots of all three, each once: those to upload again.
    ///
    /// If the look before was at a [partial](crate::Scene::update_subtree) frame, it also has the
    /// slots of nodes that came and went unreported, since a range may have taken in their records.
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
    /// What has been added, removed and changed in the whole scene since a cursor last looked,
    /// however many updates ago. It takes time by how much that is.
    ///
    /// The first look adds every attached node. So does one at another scene than the last, after
    /// removing all that the cursor knew. From the first look on, the scene keeps 9 bytes a node.
    pub fn feed<'c>(&self, cursor: &'c mut FeedCursor) -> Feed<'c> {
        let scene = self.scene();
        let (storage, stamps) = (&scene.storage, scene.changes.feed());
        let look = Look {
            scene: scene.key,
            time: stamps.look(),
            was_partial: !storage.is_clean(),
        };
        let last = cursor.last_look.replace(look);
        let since = last.filter(|last| last.scene == scene.key);
        for list in [&mut cursor.added, &mut cursor.removed, &mut cursor.changed] {
            list.clear();
        }
        cursor.slots.clear();
        // The first look's long list is rarely needed again.
        release_excess(&mut cursor.added, storage.len() / 16);

        let slots = cursor.known.len().max(storage.slot_count());
        let was_partial = last.is_some_and(|last| last.was_partial);
        if look.was_partial {
            cursor.known.resize(slots, VACANT);
        }
        let present = attached_row(storage);
        let mut see = |slot: Slot| {
            let now = present(slot).and_then(|_| storage.occupant(slot));
            cursor.see(slot, now, since.is_some(), was_partial);
        };
        match since.filter(|last| !stamps.has_all_changed_since(last.time)) {
            Some(last) => stamps.changed_since(last.time, &mut see),
            None => (HIDDEN_ROOTS as u32..slots as u32).map(Slot).for_each(see),
        }
        Feed(cursor)
    }
}

/// Gives the row of any slot's node, if the feed counts it as present.
#[inline]
pub(super) fn attached_row(storage: &Storage) -> impl Fn(Slot) -> Option<Location> + Clone {
    let has_detached = storage.first_child(storage.location(DETACHED)).is_some();
    move |slot| {
        let at = storage.occupant(slot).map(|_| storage.location(slot))?;
        (!has_detached || storage.is_attached(at)).then_some(at)
    }
}
