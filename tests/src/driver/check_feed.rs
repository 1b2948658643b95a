//! Buffers that are kept from the feed alone, against a fresh dump and against the model.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use pleach::{
    Aabb, Affine, Error, Feed, FeedCursor, Frame, GpuBounds, GpuRecord, GpuState, NodeId,
    PreviousMatrix,
};

use super::Reach;
use super::check_upload::{Renderer, Truth};
use crate::input::Dice;
use crate::model::Model;
use crate::model::matrix::Bits;
use crate::model::query::World;

/// The bits of a slot's four records.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Record {
    world: [u32; 12],
    previous: [u32; 12],
    bounds: [u32; 6],
    has_bounds: u32,
    state: [u32; 4],
}

fn matrix_bits(matrix: Affine) -> [u32; 12] {
    let bits = matrix.bits();
    std::array::from_fn(|i| bits[i / 3 * 4 + i % 3])
}

impl Record {
    /// Through staging memory, or straight from the iterator.
    fn read(frame: Frame, slots: &[u32], is_staged: bool) -> Vec<Self> {
        let worlds = column::<Affine>(frame, slots, is_staged);
        let previous = column::<PreviousMatrix>(frame, slots, is_staged);
        let bounds = column::<GpuBounds>(frame, slots, is_staged);
        let states = column::<GpuState>(frame, slots, is_staged);
        let record = |i: usize| Self::of(worlds[i], previous[i], bounds[i], states[i]);
        (0..slots.len()).map(record).collect()
    }

    pub(super) fn of(
        world: Affine,
        previous: PreviousMatrix,
        bounds: GpuBounds,
        state: GpuState,
    ) -> Self {
        assert_eq!(bounds.reserved, 0);
        Self {
            world: matrix_bits(world),
            previous: matrix_bits(previous.0),
            bounds: Aabb::new(bounds.min, bounds.max).bits(),
            has_bounds: bounds.is_present,
            state: [
                state.flags,
                state.layers,
                state.opacity.to_bits(),
                state.geometry,
            ],
        }
    }

    fn expected(id: NodeId, model: &Model, world: &World) -> Self {
        let (node, derived) = (&model.tree[id], &world[&id]);
        Self {
            world: matrix_bits(derived.world),
            previous: matrix_bits(model.previous(id, derived.world)),
            bounds: derived.own_box.map_or([0; 6], |bounds| bounds.bits()),
            has_bounds: derived.own_box.is_some().into(),
            state: [
                model.tree.gpu_flags(id, world),
                node.state.layers,
                node.state.opacity_bits,
                node.geometry.map_or(0, |geometry| geometry.gpu_slot()),
            ],
        }
    }
}

fn column<R: GpuRecord>(frame: Frame, slots: &[u32], is_staged: bool) -> Vec<R> {
    if !is_staged {
        return frame.records(slots.iter().copied()).collect();
    }
    // Any other record, to show that each is overwritten.
    let mut staging: Vec<R> = frame.records(slots.iter().map(|slot| slot ^ 1)).collect();
    let written = frame.write_records(slots.iter().copied(), &mut staging);
    written.map(|()| staging).unwrap()
}

pub(super) fn palette_bits(palette: &[Affine]) -> Vec<[u32; 12]> {
    palette.iter().copied().map(matrix_bits).collect()
}

/// A renderer's copy of a scene.
#[derive(Default)]
struct Mirror {
    cursor: FeedCursor,
    records: Vec<Record>,
    /// The palette of each node that it knows, which is `None` while a partial update withholds it.
    palettes: BTreeMap<NodeId, Option<Vec<[u32; 12]>>>,
    /// The scene's version at its last look, if that was at a whole frame and still means something.
    version: Option<u64>,
}

impl Mirror {
    /// Uploads by ranges if there is a `max_gap`, and otherwise by slots.
    fn look(&mut self, frame: Frame, max_gap: Option<u32>, reach: &mut Reach) {
        let (scene, reach) = (frame.scene(), &mut reach.render);
        let feed = frame.feed(&mut self.cursor);
        check_lists(feed);
        let version = scene.frame().map(|_| scene.version());
        if version.is_some() && version == self.version {
            assert!(feed.is_empty(), "{feed:?} from a scene that is as it was");
            reach.idle_looks += 1;
        }
        self.version = version;

        for id in feed.removed() {
            assert!(self.palettes.remove(id).is_some(), "{id:?} was never added");
        }
        for id in feed.changed() {
            *self.palettes.get_mut(id).expect("a known node") = None;
        }
        for &id in feed.added() {
            assert_eq!(
                self.palettes.insert(id, None),
                None,
                "{id:?} is added twice"
            );
        }
        for (&id, palette) in self.palettes.iter_mut().filter(|entry| entry.1.is_none()) {
            *palette = frame.palette(id).ok().map(palette_bits);
        }
        let listed = feed.added().len() + feed.removed().len() + feed.changed().len();
        reach.reused_slots += listed.saturating_sub(feed.slots().len());
        reach.sparse_looks += usize::from((1..self.palettes.len()).contains(&feed.changed().len()));
        reach.partial_looks += usize::from(version.is_none());

        let slots = max_gap.map_or(feed.slots().to_vec(), |gap| checked_ranges(feed, gap));
        let length = self.records.len().max(scene.gpu_slot_count() as usize);
        self.records.resize(length, Record::default());
        for (&slot, record) in slots
            .iter()
            .zip(Record::read(frame, &slots, max_gap.is_some()))
        {
            self.records[slot as usize] = record;
        }
        assert!(frame.feed(&mut self.cursor).is_empty(), "a second look");
    }

    /// `current` are the attached nodes that are up to date, and in a whole frame that is all.
    fn check(&self, frame: Frame, dump: &[Record], current: &[NodeId]) {
        for &id in current {
            let (slot, palette) = (id.gpu_slot() as usize, frame.palette(id).unwrap());
            assert_eq!(self.records[slot], dump[slot], "the fed records of {id:?}");
            let expected = Some(&Some(palette_bits(palette)));
            assert_eq!(
                self.palettes.get(&id),
                expected,
                "the fed palette of {id:?}"
            );
        }
        if current.len() == frame.scene().nodes().count() && frame.scene().frame().is_some() {
            assert_eq!(
                self.palettes.len(),
                current.len(),
                "the nodes that were fed"
            );
            for (slot, record) in self.records.iter().enumerate() {
                let expected = dump.get(slot).copied().unwrap_or_default();
                assert_eq!(*record, expected, "the fed records in slot {slot}");
            }
        }
    }
}

fn check_lists(feed: Feed) {
    let mut slots = BTreeSet::new();
    for list in [feed.added(), feed.removed(), feed.changed()] {
        assert!(
            list.is_sorted_by(|a, b| a.gpu_slot() < b.gpu_slot()),
            "{feed:?}"
        );
        slots.extend(list.iter().map(|id| id.gpu_slot()));
    }

    assert!(slots.iter().eq(feed.slots()), "the slots of {feed:?}");
    assert_eq!(feed.is_empty(), slots.is_empty());
}

/// The slots in the ranges, which are joined just where they may be.
fn checked_ranges(feed: Feed, max_gap: u32) -> Vec<u32> {
    let mut expected: Vec<Range<u32>> = Vec::new();
    for &slot in feed.slots() {
        match expected.last_mut() {
            Some(last) if slot - last.end <= max_gap => last.end = slot + 1,
            _ => expected.push(slot..slot + 1),
        }
    }
    assert_eq!(Vec::from_iter(feed.ranges(max_gap)), expected);
    expected.into_iter().flatten().collect()
}

/// A scene keeps nothing for the feed before the first look, so a program says when to start.
#[derive(Default)]
pub(super) struct Readers {
    pub(super) is_on: bool,
    /// Looks after every update.
    eager: Mirror,
    /// Looks rarely, and at times moves to the other scene.
    lazy: Mirror,
    /// Two renderers on uploads. One looks rarely, and at times moves to the other scene.
    eager_uploads: Renderer,
    lazy_uploads: Renderer,
}

impl Readers {
    /// Says that the feed may report something although the scene's version is as it was.
    pub(super) fn note_unversioned_change(&mut self) {
        (self.eager.version, self.lazy.version) = (None, None);
    }

    pub(super) fn swap_lazy(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.lazy, &mut other.lazy);
        std::mem::swap(&mut self.lazy_uploads, &mut other.lazy_uploads);
        (self.lazy.version, other.lazy.version) = (None, None);
    }

    /// `current` are the attached nodes that the frame has brought up to date.
    pub(super) fn check(
        &mut self,
        frame: Frame,
        (model, world): (&Model, &World),
        current: &[NodeId],
        dice: &mut Dice,
        reach: &mut Reach,
    ) {
        if !self.is_on {
            return;
        }
        let dump = checked_dump(frame, model, world);
        reach.render.in_motion += dump.iter().filter(|r| r.world != r.previous).count();
        // The first cursor to look takes the changes by row, and the others take them by slot.
        let truth = Truth {
            frame,
            model,
            world,
            dump: &dump,
            current,
        };
        let uploads_first = dice.one_in(2);
        if uploads_first {
            self.eager_uploads.follow(truth, dice, reach);
        }
        self.eager.look(frame, None, reach);
        self.eager.check(frame, &dump, current);
        if !uploads_first {
            self.eager_uploads.follow(truth, dice, reach);
        }
        if dice.one_in(4) {
            self.lazy_uploads.follow(truth, dice, reach);
        }
        if dice.one_in(4) || self.lazy.records.is_empty() {
            let max_gap = dice.choose(&[0, 1, 5, u32::MAX]);
            self.lazy.look(frame, Some(max_gap), reach);
            self.lazy.check(frame, &dump, current);

            let (needed, given) = (2, dice.choose(&[0, 1, 3]));
            let refusal = frame.write_records(0..2, &mut vec![Affine::IDENTITY; given]);
            assert_eq!(refusal, Err(Error::StagingLength { needed, given }));
            reach.errors.extend(refusal.err());
        }
    }
}

/// Every slot's records, and those of one slot beyond.
fn checked_dump(frame: Frame, model: &Model, world: &World) -> Vec<Record> {
    let (scene, tree) = (frame.scene(), &model.tree);
    let slots = Vec::from_iter(0..=scene.gpu_slot_count());
    let mut expected = vec![Record::default(); slots.len()];
    for id in tree.walk(&tree.roots) {
        assert!(id.gpu_slot() < scene.gpu_slot_count(), "the slot of {id:?}");
        assert_eq!(scene.find_by_gpu_slot(id.gpu_slot()), Some(id));
        expected[id.gpu_slot() as usize] = Record::expected(id, model, world);
    }
    let dump = Record::read(frame, &slots, false);
    for (slot, pair) in dump.iter().zip(&expected).enumerate() {
        assert_eq!(pair.0, pair.1, "the records in slot {slot}");
    }
    dump
}
