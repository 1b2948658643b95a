//! Groups one view's draws into batches.
//!
//! The draws that all sort alike, which are nearly all, are counted by their [`Look`] in [`Families`], and then
//! placed. So it sorts the batches and not the draws. The others are sorted as a draw list's are, and
//! neighbours that look alike share a batch.

use super::ancestors::AncestorBits;
use super::describe::Described;
use super::draw::ListDetails;
use super::families::Families;
use super::look::{Item, Look};
use super::sort::{SortKey, make_keys};
use crate::spatial::SpecialRows;
use crate::types::Slot;
use crate::{Batch, GeometryId, Scene, View};

/// One view's batches, and the memory that they are made in.
#[derive(Default)]
pub(super) struct Grouper {
    pub(super) batches: Vec<Batch>,
    pub(super) details: ListDetails,
    families: Families,
    special: Vec<SpecialRows>,
    to_sort: Vec<Item>,
    keys: Vec<SortKey>,
    path: AncestorBits,
}

/// A view's part of the array of slots.
pub(super) struct Instances<'a> {
    pub(super) slots: &'a mut [u32],
    /// The index of the first in the whole array.
    pub(super) start: usize,
}

impl Instances<'_> {
    /// Cuts off the first `count`.
    pub(super) fn take(&mut self, count: usize) -> Self {
        let slots = self
            .slots
            .split_off_mut(..count)
            .expect("they were counted");
        self.start += count;
        Self {
            slots,
            start: self.start - count,
        }
    }
}

impl Grouper {
    /// Makes the batches of some draws, and fills `instances`, which has room for just those.
    pub(super) fn run<'a>(
        &mut self,
        scene: &Scene,
        view: &View,
        draws: impl Iterator<Item = Described<'a>> + Clone,
        instances: &mut Instances<'_>,
    ) {
        let (special, path) = (&mut self.special, &mut self.path);
        let listed = self
            .details
            .collect_special(scene, view, draws.clone(), special, path);
        self.to_sort.clear();
        for part in draws.clone() {
            self.to_sort.extend_from_slice(part.to_sort);
        }
        let stencil_tests = self.details.stencil_tests.iter().skip(listed);
        for (&bits, item) in stencil_tests.zip(&mut self.to_sort) {
            item.look.variant.add_stencil_test(bits);
        }
        self.sort(scene, view);
        self.families
            .reset(listed, scene.geometry_slot_count() as usize);
        self.count(draws);

        self.batches.clear();
        let early = self.keys.partition_point(SortKey::is_early);
        self.place_sorted(scene, 0..early, 0, instances);
        self.place_listed(scene, early, instances);
        self.place_sorted(scene, early..self.keys.len(), early + listed, instances);
    }

    fn sort(&mut self, scene: &Scene, view: &View) {
        make_keys(scene, view, &self.special, 0, &[], &mut self.keys);
        let look = |key: &SortKey| self.to_sort[key.index as usize].look;
        self.keys.sort_unstable_by(|a, b| {
            // A blended draw keeps its place even among those that it ties with, as in a draw list.
            let by_look = || (!a.is_blended()).then(|| look(a).cmp(&look(b)));
            a.compare_orders(b)
                .then_with(|| by_look().unwrap_or(std::cmp::Ordering::Equal))
                .then(a.index.cmp(&b.index))
        });
        self.details.counters.sorted = self.keys.len();
    }

    /// Counts the listed draws.
    fn count<'a>(&mut self, draws: impl Iterator<Item = Described<'a>>) {
        let mut stencil_tests = self.details.stencil_tests.iter();
        for part in draws {
            let items = part.listed.iter().copied();
            if stencil_tests.len() == 0 {
                self.families.count(items);
                continue;
            }
            self.families
                .count(items.zip(&mut stencil_tests).map(|(mut item, &bits)| {
                    item.look.variant.add_stencil_test(bits);
                    item
                }));
        }
    }

    /// Adds the batches of the listed draws, whose slots start at `place`.
    fn place_listed(&mut self, scene: &Scene, place: usize, instances: &mut Instances<'_>) {
        self.families.lay_out(place as u32, |look, first, count| {
            self.batches.push(batch(
                scene,
                look,
                0,
                instances.start + first as usize,
                count,
            ));
        });
        self.families.place(instances.slots);
    }

    /// Adds the batches of some of the sorted draws, whose slots start at `place`.
    fn place_sorted(
        &mut self,
        scene: &Scene,
        keys: std::ops::Range<usize>,
        mut place: usize,
        instances: &mut Instances<'_>,
    ) {
        let item = |key: &SortKey| self.to_sort[key.index as usize];
        let are_alike = |a: &SortKey, b: &SortKey| {
            a.render_order == b.render_order && item(a).look == item(b).look
        };
        for run in self.keys[keys].chunk_by(are_alike) {
            let (look, first) = (item(&run[0]).look, instances.start + place);
            self.batches.push(batch(
                scene,
                look,
                run[0].render_order,
                first,
                run.len() as u32,
            ));
            for key in run {
                instances.slots[place] = item(key).node.gpu_slot();
                place += 1;
            }
        }
    }
}

#[inline]
fn batch(
    scene: &Scene,
    Look {
        key,
        geometry,
        variant,
    }: Look,
    render_order: i32,
    first: usize,
    count: u32,
) -> Batch {
    Batch {
        key,
        geometry: scene
            .geometries
            .handle(Slot(geometry))
            .unwrap_or(GeometryId::DEAD),
        level: variant.level(),
        is_mirrored: variant.is_mirrored(),
        is_blended: variant.is_blended(),
        stencil_test: variant.stencil_test(),
        render_order,
        first_instance: first as u32,
        instance_count: count,
    }
}
