//! Buffers that are kept from uploads alone, in place and packed, against a fresh dump and the model.

use std::collections::{BTreeMap, BTreeSet};

use bytemuck::Pod;
use pleach::{
    Aabb, Affine, Changed, FeedCursor, Frame, GeometryId, GpuBounds, GpuSkin, GpuState, NodeId,
    Patch, PreviousMatrix, Upload,
};

use super::Reach;
use super::check_feed::{Record, palette_bits};
use crate::input::Dice;
use crate::model::Model;
use crate::model::query::World;

/// What a renderer's buffers have to agree with.
#[derive(Clone, Copy)]
pub(super) struct Truth<'a> {
    pub(super) frame: Frame<'a>,
    pub(super) model: &'a Model,
    pub(super) world: &'a World,
    /// Every slot's records, which have been checked against the model.
    pub(super) dump: &'a [Record],
    /// The attached nodes that are up to date.
    pub(super) current: &'a [NodeId],
}

/// A renderer's copy of a scene. It starts afresh at times, with either kind of cursor.
#[derive(Default)]
pub(super) struct Renderer {
    cursor: FeedCursor,
    is_drawable_only: bool,
    looks: usize,
    nodes: BTreeSet<NodeId>,
    geometries: BTreeMap<u32, (GeometryId, Aabb)>,
    /// The bits of the weights.
    morph_weights: BTreeMap<NodeId, Vec<u32>>,
    batch_keys: BTreeMap<NodeId, Option<u32>>,
    worlds: Vec<Affine>,
    previous: Vec<PreviousMatrix>,
    bounds: Vec<GpuBounds>,
    states: Vec<GpuState>,
    skins: Vec<GpuSkin>,
    palettes: Vec<Affine>,
    previous_palettes: Vec<Affine>,
}

impl Renderer {
    pub(super) fn follow(&mut self, truth: Truth, dice: &mut Dice, reach: &mut Reach) {
        if self.worlds.is_empty() || dice.one_in(32) {
            *self = Self::default();
            if dice.one_in(2) {
                (self.cursor, self.is_drawable_only) = (FeedCursor::drawable(), true);
            }
        }
        let mut cursor = match dice.one_in(8) {
            true => self.cursor.clone(),
            false => std::mem::take(&mut self.cursor),
        };
        let upload = truth.frame.upload(&mut cursor);
        self.update_tables(truth.frame, &upload);
        self.read_changes(truth.frame, &upload, reach);
        self.update_buffers(&upload, dice, reach);
        let (moved, restated) = (upload.records::<Affine>(), upload.records::<GpuState>());
        reach.render.states_saved += usize::from(restated.len() < moved.len());
        check_changes(upload);
        self.cursor = cursor;
        self.check_records(truth);
        self.check_palettes(truth, reach);
    }

    fn update_tables(&mut self, frame: Frame, upload: &Upload) {
        for node in upload.removed() {
            assert!(self.nodes.remove(node), "{node:?} was never added");
        }
        for &node in upload.added() {
            assert!(self.nodes.insert(node), "{node:?} is added twice");
        }
        let scene = frame.scene();
        let with_bounds = |id| (id, scene.geometry_bounds(id).unwrap());
        for &slot in upload.geometry_slots() {
            match scene.find_geometry_by_gpu_slot(slot) {
                Some(id) => self.geometries.insert(slot, with_bounds(id)),
                None => self.geometries.remove(&slot),
            };
        }
        let known = self.geometries.values().copied();
        assert!(
            known.eq(scene.geometries().map(with_bounds)),
            "the fed geometries"
        );
    }

    /// Reads what has no record, of just the nodes for which the upload reports it.
    fn read_changes(&mut self, frame: Frame, upload: &Upload, reach: &mut Reach) {
        for (id, changed) in upload.changes() {
            let node = frame.scene().node(id).unwrap();
            if changed.contains(Changed::MORPH_WEIGHTS) {
                let bits = bytemuck::cast_slice(node.morph_weights());
                self.morph_weights.insert(id, bits.into());
                reach.animation.fed_weights += usize::from(changed != Changed::ALL);
            }
            if changed.contains(Changed::STATE) {
                self.batch_keys.insert(id, node.batch_key());
            }
        }
    }

    fn update_buffers(&mut self, upload: &Upload, dice: &mut Dice, reach: &mut Reach) {
        let mut previous = upload.records();
        // Either way is right in any frame, so it changes between them.
        self.looks += 1;
        if let Some(rest) = upload
            .previous_after_copy()
            .filter(|_| !self.looks.is_multiple_of(4))
        {
            reach.render.saved_by_copy += previous.len() - rest.len();
            reach.render.sent_after_copy += rest
                .len()
                .saturating_sub(upload.added().len() + upload.removed().len());
            self.previous = self.worlds.iter().copied().map(PreviousMatrix).collect();
            previous = rest;
        }
        apply(previous, &mut self.previous, dice);
        apply(upload.records(), &mut self.worlds, dice);
        apply(upload.records(), &mut self.bounds, dice);
        apply(upload.records(), &mut self.states, dice);
        apply(upload.records(), &mut self.skins, dice);
        apply(upload.palettes(), &mut self.palettes, dice);
        apply(
            upload.previous_palettes(),
            &mut self.previous_palettes,
            dice,
        );
    }

    fn follows(&self, node: NodeId, truth: Truth) -> bool {
        !self.is_drawable_only || truth.model.tree[node].geometry.is_some()
    }

    fn record(&self, slot: usize) -> Record {
        Record::of(
            self.worlds[slot],
            self.previous[slot],
            self.bounds[slot],
            self.states[slot],
        )
    }

    fn check_records(&self, truth: Truth) {
        let attached = truth.frame.scene().nodes();
        let followed = BTreeSet::from_iter(attached.filter(|&node| self.follows(node, truth)));
        assert_eq!(self.nodes, followed, "the nodes that were uploaded");
        for node in truth.current.iter().filter(|node| followed.contains(node)) {
            let slot = node.gpu_slot() as usize;
            assert_eq!(
                self.record(slot),
                truth.dump[slot],
                "the uploaded records of {node:?}"
            );
            let expected = &truth.model.tree[*node];
            let weights: &[u32] = bytemuck::cast_slice(&expected.morph_weights);
            assert_eq!(
                self.morph_weights[node], weights,
                "the uploaded weights of {node:?}"
            );
            let key = expected.state.batch_key;
            assert_eq!(self.batch_keys[node], key, "the uploaded key of {node:?}");
        }
        let taken = BTreeSet::from_iter(followed.iter().map(|node| node.gpu_slot() as usize));
        for slot in (0..self.worlds.len()).filter(|slot| !taken.contains(slot)) {
            assert_eq!(
                self.record(slot),
                Record::default(),
                "the vacant slot {slot}"
            );
            assert_eq!(
                self.skins[slot].joint_count, 0,
                "the skin in the vacant slot {slot}"
            );
        }
    }

    fn check_palettes(&self, truth: Truth, reach: &mut Reach) {
        let Truth {
            frame,
            model,
            world,
            ..
        } = truth;
        let mut offsets = BTreeSet::new();
        for &node in truth
            .current
            .iter()
            .filter(|&&node| self.follows(node, truth))
        {
            let GpuSkin {
                offset,
                joint_count: joints,
                ..
            } = self.skins[node.gpu_slot() as usize];
            let range = offset as usize..(offset + joints) as usize;
            let palette = model.tree.palette(node, |id| world[&id].world);
            let found = palette_bits(&self.palettes[range.clone()]);
            assert_eq!(
                found,
                palette_bits(&palette),
                "the uploaded palette of {node:?}"
            );

            let previous = model
                .tree
                .palette(node, |id| model.previous(id, world[&id].world));
            let previous = palette_bits(&previous);
            let read = Vec::from_iter(frame.previous_palette(node).unwrap());
            assert_eq!(
                palette_bits(&read),
                previous,
                "the previous palette of {node:?}"
            );
            let found = palette_bits(&self.previous_palettes[range]);
            assert_eq!(found, previous, "the uploaded previous palette of {node:?}");
            reach.render.shared_palettes += usize::from(joints > 0 && !offsets.insert(offset));
        }
    }
}

/// Brings a buffer up to date, in place or by scattering a packed patch as a shader would.
fn apply<T: Pod + Send + Sync>(patch: Patch<T>, buffer: &mut Vec<T>, dice: &mut Dice) {
    buffer.resize(buffer.len().max(patch.buffer_len()), T::zeroed());
    if dice.one_in(2) {
        return patch.write(buffer).unwrap();
    }
    let (mut indexes, mut elements) = (vec![u32::MAX; patch.len()], vec![T::zeroed(); patch.len()]);
    patch.pack(&mut indexes, &mut elements).unwrap();
    assert_eq!(
        BTreeSet::from_iter(&indexes).len(),
        indexes.len(),
        "an index is repeated"
    );
    for (index, element) in indexes.into_iter().zip(elements) {
        buffer[index as usize] = element;
    }
}

/// The list of changes, the patches and the feed's lists have to tell the same story.
fn check_changes(upload: Upload) {
    let changes = BTreeMap::from_iter(upload.changes().map(|(node, what)| (node.gpu_slot(), what)));
    for node in upload.added() {
        assert_eq!(
            changes[&node.gpu_slot()],
            Changed::ALL,
            "the added {node:?}"
        );
    }
    let removed = upload.removed().iter().map(|node| node.gpu_slot());
    let vacated = Vec::from_iter(removed.filter(|slot| !changes.contains_key(slot)));
    let moved = changes
        .values()
        .filter(|what| what.contains(Changed::MATRIX));
    assert_eq!(
        upload.records::<Affine>().len(),
        moved.count() + vacated.len()
    );
    let slots = BTreeSet::from_iter(changes.keys().chain(&vacated));
    assert!(slots.into_iter().eq(upload.into_feed().slots()));
}
