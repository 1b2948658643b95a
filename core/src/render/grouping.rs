//! Groups one view's draws into batches.
//!
//! The draws that all sort alike, which are nearly all, are counted by their [`Look`] in a hash table, and then
//! placed. So it sorts the batches and not the draws. The others are sorted as a draw list's are, and
//! neighbours that look alike share a batch.

use hashbrown::HashTable;

use super::ancestors::AncestorBits;
use super::describe::{Item, Look, Task};
use super::draw::ListDetails;
use super::sort::{SortKey, make_keys};
use crate::spatial::SpecialRows;
use crate::types::Slot;
use crate::{Batch, GeometryId, Scene, View};

/// The draws of one look.
#[derive(Clone, Copy)]
struct Group {
    look: Look,
    /// Its index in the order in which the looks were met.
    index: u32,
}

/// One view's batches, and the memory that they are made in.
#[derive(Default)]
pub(super) struct Grouper {
    pub(super) batches: Vec<Batch>,
    pub(super) details: ListDetails,
    by_look: HashTable<Group>,
    groups: Vec<Group>,
    /// By the index of a group, how many draws it has, and then the place of its next one.
    counters: Vec<u32>,
    /// The index of each listed draw's group.
    memberships: Vec<u32>,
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

impl Look {
    /// The table takes its buckets from the low bits of a hash, and its tags from the high ones.
    #[inline(always)]
    fn hash(self) -> u64 {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let packed = u64::from(self.key) << 32 | u64::from(self.geometry);
        let product = u128::from(packed ^ ODD.rotate_left(17))
            * u128::from(ODD ^ u64::from(self.variant.0) << 1);
        product as u64 ^ (product >> 64) as u64
    }
}

impl Grouper {
    /// Makes the batches of the draws in `tasks`, and fills `instances`, which has room for just those.
    pub(super) fn run(
        &mut self,
        scene: &Scene,
        view: &View,
        tasks: &mut [Task],
        mut instances: Instances<'_>,
    ) {
        let listed =
            self.details
                .collect_special(scene, view, tasks, &mut self.special, &mut self.path);
        self.to_sort.clear();
        tasks
            .iter()
            .for_each(|task| self.to_sort.extend_from_slice(&task.to_sort));
        let items = tasks
            .iter_mut()
            .flat_map(|task| &mut task.listed)
            .chain(&mut self.to_sort);
        for (&bits, item) in self.details.stencil_tests.iter().zip(items) {
            item.look.variant.add_stencil_test(bits);
        }
        self.sort(scene, view);
        self.count(tasks);

        self.batches.clear();
        let early = self.keys.partition_point(SortKey::is_early);
        self.place_sorted(scene, 0..early, 0, &mut instances);
        self.place_listed(scene, tasks, early, &mut instances);
        self.place_sorted(
            scene,
            early..self.keys.len(),
            early + listed,
            &mut instances,
        );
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

    /// Finds the groups of the listed draws, and sorts them.
    fn count(&mut self, tasks: &[Task]) {
        let Self {
            by_look,
            groups,
            counters,
            memberships,
            ..
        } = self;
        by_look.clear();
        groups.clear();
        counters.clear();
        memberships.clear();
        for task in tasks {
            memberships.extend(task.listed.iter().map(|&Item { look, .. }| {
                let hash = look.hash();
                let index = match by_look.find(hash, |group| group.look == look) {
                    Some(group) => group.index,
                    None => {
                        let group = Group {
                            look,
                            index: groups.len() as u32,
                        };
                        by_look.insert_unique(hash, group, |group| group.look.hash());
                        groups.push(group);
                        counters.push(0);
                        group.index
                    }
                };
                counters[index as usize] += 1;
                index
            }));
        }
        groups.sort_unstable_by_key(|Group { look, .. }| {
            u128::from(look.key) << 64
                | u128::from(look.geometry) << 32
                | u128::from(look.variant.0)
        });
    }

    /// Adds the batches of the listed draws, whose slots start at `place`.
    fn place_listed(
        &mut self,
        scene: &Scene,
        tasks: &[Task],
        mut place: usize,
        instances: &mut Instances<'_>,
    ) {
        for group in &self.groups {
            let count = std::mem::replace(&mut self.counters[group.index as usize], place as u32);
            self.batches
                .push(batch(scene, group.look, 0, instances.start + place, count));
            place += count as usize;
        }
        let mut memberships = &self.memberships[..];
        for task in tasks {
            let own = memberships
                .split_off(..task.listed.len())
                .unwrap_or_default();
            for (item, &group) in task.listed.iter().zip(own) {
                let next = &mut self.counters[group as usize];
                instances.slots[*next as usize] = item.node.gpu_slot();
                *next += 1;
            }
        }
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
