//! One reader of the feed: which nodes it knows of, and what its last read found.

use pleach_simd::RowMask;

use super::backlog::{Subscription, Unseen};
use super::epochs::Epoch;
use super::{Changes, Watchers};
use crate::base::memory::{entry_at, release_excess};
use crate::storage::{ChangedRows, Location, Marks, NO_GEOMETRY, PageRows, Storage};
use crate::types::{HIDDEN_ROOTS, Key, Slot};
use crate::{Changed, NodeId};

/// In [`Reader::known`], a slot in which the reader knows of no node. Generations start at one.
const VACANT: u32 = 0;

/// A reader of the feed. It *follows* the attached nodes, or those of them that have geometry.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reader {
    pub(crate) is_drawable_only: bool,
    subscription: Option<Subscription>,
    /// By slot, the generation of the node that it follows there, or [`VACANT`].
    known: Vec<u32>,
    /// The most geometry slots that any scene has had at a read.
    known_geometries: usize,
    /// Whether the last read was of a scene with stale rows.
    was_partial: bool,
    /// The epoch of the world matrices that the last read saw, unless some of them were stale.
    epoch: Option<Epoch>,

    /// Whether the read before the last saw the world matrices that have since become the previous ones.
    pub(crate) is_in_step: bool,
    /// The nodes that it has started to follow, by slot.
    pub(crate) added: Vec<NodeId>,
    /// The nodes that it no longer follows, by slot.
    pub(crate) removed: Vec<NodeId>,
    /// The GPU slots of the removed nodes that no added node has taken, in ascending order.
    pub(crate) vacated: Vec<u32>,
    /// The changed rows among those that it follows. Everything about an added node has changed. No
    /// page is listed twice.
    pub(crate) pages: Vec<ChangedRows>,
    /// The slots of the geometries that have been added, changed or removed, in ascending order.
    pub(crate) geometries: Vec<u32>,
}

impl Reader {
    /// The node that it follows in a slot.
    #[inline]
    pub(crate) fn node_in(&self, slot: Slot) -> Option<NodeId> {
        let generation = *self.known.get(slot.index())?;
        (generation != VACANT).then(|| NodeId(Key::new(slot, generation)))
    }

    /// Finds what has changed since the last read. `geometry_slots` is how many the scene has.
    #[inline]
    pub(crate) fn read(&mut self, storage: &Storage, changes: &Changes, geometry_slots: usize) {
        // The first read lists every node as added, and so long a list is rarely needed again. Room for
        // as many as the last read removed is, in a scene that replaces its nodes.
        self.added.clear();
        release_excess(&mut self.added, self.removed.len().max(storage.len() / 16));
        self.removed.clear();
        self.vacated.clear();
        self.pages.clear();
        self.geometries.clear();

        self.known_geometries = self.known_geometries.max(geometry_slots);

        changes.watching.start(Watchers::FEED);
        let is_same_scene = matches!(&self.subscription, Some(own) if own.is_to(&changes.backlogs));
        if !is_same_scene {
            self.subscription = None;
        }
        let subscription = self
            .subscription
            .get_or_insert_with(|| changes.backlogs.subscribe());
        let mut marks = storage.history.lock_marks();
        let unseen = subscription.catch_up(storage, &mut marks);
        self.is_in_step = matches!(unseen, Unseen::Marked(_))
            && self
                .epoch
                .is_some_and(|seen| changes.epochs.is_previous(seen));
        self.epoch = storage.is_clean().then(|| changes.epochs.present());
        let marks = match unseen {
            Unseen::Marked(marks) => self.take_slots(storage, marks),
            Unseen::Everything(marks) => self.take_every_slot(storage, marks, is_same_scene),
        };
        self.take_pages(storage, marks);
    }

    /// Takes the marks that are by slot, and marks the rows of the added nodes.
    #[inline]
    fn take_slots<'m>(&mut self, storage: &Storage, marks: &'m mut Marks) -> &'m mut Marks {
        marks
            .geometries
            .drain_into(&mut self.geometries, |slot| slot as u32);
        if !marks.presence.is_empty() {
            let attached = storage.attached_rows();
            marks.presence.drain(|index| {
                let slot = Slot(index as u32);
                self.compare(storage, slot, attached(slot), true);
            });
            for node in &self.added {
                marks.add(PageRows::only(storage.location(node.slot())), Changed::ALL);
            }
        }
        marks
    }

    /// As [`Reader::take_slots`], as if every slot and every row were marked.
    #[cold]
    fn take_every_slot<'m>(
        &mut self,
        storage: &Storage,
        marks: &'m mut Marks,
        is_same_scene: bool,
    ) -> &'m mut Marks {
        marks.presence.clear();
        marks.geometries.clear();
        self.geometries
            .extend(NO_GEOMETRY.0 + 1..self.known_geometries as u32);
        let attached = storage.attached_rows();
        let slot_count = self.known.len().max(storage.slot_count());
        self.known.resize(slot_count, VACANT);
        for slot in (HIDDEN_ROOTS as u32..slot_count as u32).map(Slot) {
            self.compare(storage, slot, attached(slot), is_same_scene);
        }
        storage
            .node_pages()
            .for_each(|part| marks.add(part, Changed::ALL));
        marks
    }

    /// Compares the attached node in a slot with the one that it knew there, and lists any difference.
    #[inline]
    fn compare(
        &mut self,
        storage: &Storage,
        slot: Slot,
        at: Option<Location>,
        is_same_scene: bool,
    ) {
        let is_followed =
            |&at: &Location| !self.is_drawable_only || storage.geometry(at) != NO_GEOMETRY;
        let now = at.filter(is_followed).and_then(|_| storage.occupant(slot));
        let before = self.node_in(slot);
        if before == now && is_same_scene {
            return;
        }
        *entry_at(&mut self.known, slot.index(), VACANT) =
            now.map_or(VACANT, |node| node.0.generation());
        self.removed.extend(before);
        self.added.extend(now);
        self.vacated
            .extend(before.filter(|_| now.is_none()).map(NodeId::gpu_slot));
    }

    /// Takes the marks that are by row.
    #[inline]
    fn take_pages(&mut self, storage: &Storage, marks: &mut Marks) {
        // Without motion, a node's previous matrix is its present one.
        let is_motionless = storage.history.motion.is_none();
        // The record of a stale node has the winding that it is about to get. An update compares the new
        // winding with the stored one, and so cannot tell what the reader has seen.
        let may_know_winding = std::mem::replace(&mut self.was_partial, !storage.is_clean());
        let attached = storage.attached_in();
        marks.drain_pages(|mut changed, drawable| {
            let mut rows = changed.with(Changed::ALL);
            if self.is_drawable_only {
                rows &= drawable;
            }
            // A page without marks may have been freed, and so has no place in the order.
            if !rows.is_empty() {
                rows &= attached(changed.page);
            }
            if rows != RowMask::NONE {
                if is_motionless {
                    changed.add(changed.with(Changed::MATRIX), Changed::PREVIOUS_MATRIX);
                }
                if may_know_winding {
                    changed.add(
                        changed.with(Changed::MATRIX | Changed::PALETTE),
                        Changed::STATE,
                    );
                }
                changed.kinds.iter_mut().for_each(|kind| *kind &= rows);
                self.pages.push(changed);
            }
        });
    }
}
