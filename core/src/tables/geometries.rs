//! The table of geometries, which nodes share.

use std::iter;

use hashbrown::{HashMap, HashSet};
use pleach_simd::{Bounds, LocalSphere};

use super::GeometryLevels;
use super::surface::{Surface, Tally};
use crate::base::memory::{ShrinkingMap, entry_at, heap_bytes};
use crate::base::slots::SlotTable;
use crate::base::validate::{Validity, ensure};
use crate::storage::{DETACHED, NO_GEOMETRY, Storage};
use crate::types::{Result, Slot};
use crate::{Error, GeometryId, Shape, Sphere};

/// How many nodes have a geometry.
type UserCount = u32;

/// The geometries of a scene: their local bounds, their picking data, and the nodes that use them.
///
/// The first slot is [`NO_GEOMETRY`], which the rows of nodes without geometry hold.
#[derive(Clone, Debug)]
pub(crate) struct Geometries {
    slots: SlotTable<UserCount>,
    /// The local boxes, by slot. The list never shrinks, because the box kernel also looks up the
    /// geometry slots that are left behind in dead rows.
    bounds: Vec<Bounds>,
    /// The local spheres, by slot.
    spheres: Vec<LocalSphere>,
    /// By slot. A geometry beyond the end has zero.
    batch_keys: Vec<u32>,
    /// By slot. A geometry beyond the end has none, and the list is empty if none has any.
    levels: Vec<GeometryLevels>,
    /// How many geometries have levels.
    with_levels: usize,
    /// For each geometry that is a level of others, how often it is.
    level_uses: HashMap<Slot, u32>,
    /// The picking data of the geometries that have any.
    surfaces: HashMap<Slot, Surface>,
    /// Which nodes use each geometry. It is built when the bounds of a geometry in use change, and
    /// dropped once it has long been kept current for nothing.
    index: Option<UserIndex>,
}

/// What describing a draw reads of the [`Geometries`], as slices that a loop keeps in registers.
#[derive(Clone, Copy)]
pub(crate) struct DrawTables<'a> {
    spheres: &'a [LocalSphere],
    batch_keys: &'a [u32],
    levels: &'a [GeometryLevels],
}

impl<'a> DrawTables<'a> {
    #[inline(always)]
    pub(crate) fn sphere(self, geometry: Slot) -> &'a LocalSphere {
        &self.spheres[geometry.index()]
    }

    #[inline(always)]
    pub(crate) fn batch_key(self, geometry: Slot) -> u32 {
        self.batch_keys.get(geometry.index()).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(crate) fn levels(self, geometry: Slot) -> &'a GeometryLevels {
        (self.levels.get(geometry.index())).unwrap_or(&GeometryLevels::NONE)
    }
}

impl Geometries {
    pub(crate) fn new(max_generation: u32) -> Self {
        let mut slots = SlotTable::new(max_generation);
        let none = slots.insert(0).slot();
        debug_assert_eq!(none, NO_GEOMETRY);
        Self {
            slots,
            bounds: vec![Bounds::ABSENT],
            spheres: Vec::new(),
            batch_keys: Vec::new(),
            levels: Vec::new(),
            with_levels: 0,
            level_uses: HashMap::new(),
            surfaces: HashMap::new(),
            index: None,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len() - 1
    }

    /// The local boxes, by slot.
    #[inline]
    pub(crate) fn bounds(&self) -> &[Bounds] {
        &self.bounds
    }

    #[inline]
    pub(crate) fn shape(&self, geometry: Slot) -> Shape {
        let [x, y, z, radius] = *self.sphere(geometry);
        Shape {
            bounds: bytemuck::cast(self.bounds[geometry.index()]),
            sphere: Sphere::new([x, y, z], radius),
        }
    }

    #[inline(always)]
    pub(crate) fn sphere(&self, geometry: Slot) -> &LocalSphere {
        self.draw_tables().sphere(geometry)
    }

    #[inline(always)]
    pub(crate) fn batch_key(&self, geometry: Slot) -> u32 {
        self.draw_tables().batch_key(geometry)
    }

    pub(crate) fn set_batch_key(&mut self, geometry: Slot, key: u32) {
        if key != self.batch_key(geometry) {
            *entry_at(&mut self.batch_keys, geometry.index(), 0) = key;
        }
    }

    #[inline(always)]
    pub(crate) fn draw_tables(&self) -> DrawTables<'_> {
        DrawTables {
            spheres: &self.spheres,
            batch_keys: &self.batch_keys,
            levels: &self.levels,
        }
    }

    /// Whether any geometry has levels.
    #[inline]
    pub(crate) fn has_levels(&self) -> bool {
        self.with_levels > 0
    }

    #[inline(always)]
    pub(crate) fn levels(&self, geometry: Slot) -> &GeometryLevels {
        self.draw_tables().levels(geometry)
    }

    pub(crate) fn set_levels(&mut self, geometry: Slot, new: GeometryLevels) {
        let old = *self.levels(geometry);
        if old.is_empty() && new.is_empty() {
            return;
        }
        let others = |levels: GeometryLevels| {
            levels
                .iter()
                .map(|level| level.content)
                .filter(|&slot| slot != geometry)
        };
        others(new).for_each(|slot| *self.level_uses.entry(slot).or_default() += 1);
        for slot in others(old) {
            match self.level_uses.get_mut(&slot) {
                Some(uses) if *uses > 1 => *uses -= 1,
                _ => _ = self.level_uses.remove_and_shrink(&slot),
            }
        }
        *entry_at(&mut self.levels, geometry.index(), GeometryLevels::NONE) = new;
        self.with_levels =
            self.with_levels + usize::from(!new.is_empty()) - usize::from(!old.is_empty());
        if self.with_levels == 0 {
            self.levels = Vec::new();
        }
    }

    /// Whether another geometry has this one as a level.
    pub(crate) fn is_level(&self, geometry: Slot) -> bool {
        self.level_uses.contains_key(&geometry)
    }

    /// The geometries that no node has, and that are no level of one which is kept.
    pub(crate) fn unused(&self) -> Vec<GeometryId> {
        let mut kept = HashSet::new();
        let with_levels = (0..self.levels.len() as u32)
            .map(Slot)
            .filter(|&slot| !self.levels(slot).is_empty());
        let mut to_visit = Vec::from_iter(with_levels.filter(|&slot| self.is_used(slot)));
        while let Some(geometry) = to_visit.pop() {
            let levels = self.levels(geometry).iter().map(|level| level.content);
            to_visit.extend(levels.filter(|&slot| kept.insert(slot)));
        }
        let is_unused = |slot: Slot| !self.is_used(slot) && !kept.contains(&slot);
        self.handles().filter(|id| is_unused(id.0.slot())).collect()
    }

    fn store(&mut self, geometry: Slot, Shape { bounds, sphere }: Shape) {
        *entry_at(&mut self.bounds, geometry.index(), Bounds::ABSENT) = bounds.to_bounds();
        *entry_at(&mut self.spheres, geometry.index(), [0.0; 4]) = sphere.to_array();
    }

    /// The slot that rows hold for a geometry, or for none.
    #[inline]
    pub(crate) fn slot(&self, geometry: Option<GeometryId>) -> Result<Slot> {
        match geometry {
            None => Ok(NO_GEOMETRY),
            Some(id) if self.slots.get(id.0).is_some() => Ok(id.0.slot()),
            Some(id) => Err(Error::DeadGeometry(id)),
        }
    }

    /// The inverse of [`Geometries::slot`].
    #[inline]
    pub(crate) fn handle(&self, geometry: Slot) -> Option<GeometryId> {
        (geometry != NO_GEOMETRY).then(|| GeometryId(self.slots.key(geometry)))
    }

    /// The geometry in any slot, which may be vacant or never have been issued.
    pub(crate) fn occupant(&self, slot: Slot) -> Option<GeometryId> {
        self.slots.occupant(slot).and_then(|_| self.handle(slot))
    }

    pub(crate) fn handles(&self) -> impl Iterator<Item = GeometryId> + Clone {
        self.slots.keys().filter_map(|key| self.handle(key.slot()))
    }

    pub(crate) fn add(&mut self, shape: Shape) -> GeometryId {
        let key = self.slots.insert(0);
        self.store(key.slot(), shape);
        GeometryId(key)
    }

    pub(crate) fn is_used(&self, geometry: Slot) -> bool {
        self.slots.value(geometry) > 0
    }

    pub(crate) fn remove(&mut self, geometry: Slot) {
        self.slots.remove(geometry);
        self.set_batch_key(geometry, 0);
        self.set_levels(geometry, GeometryLevels::NONE);
        self.surfaces.remove_and_shrink(&geometry);
    }

    /// Removes a geometry, and keeps its slot so that its handle can come back.
    pub(crate) fn park(&mut self, geometry: Slot) {
        let before = self.slots.vacancies();
        self.remove(geometry);
        self.slots.park([geometry].into_iter(), before);
    }

    /// Adds a geometry with a parked handle.
    pub(crate) fn revive(&mut self, geometry: GeometryId, shape: Shape) {
        self.slots.unpark(geometry.0);
        self.add(shape);
    }

    pub(crate) fn release_parked(&mut self, geometry: GeometryId) {
        self.slots.release_parked(geometry.0.slot());
    }

    pub(crate) fn count_parked(&self) -> usize {
        self.slots.count_parked()
    }

    pub(crate) fn surface(&self, geometry: Slot) -> Option<&Surface> {
        self.surfaces.get(&geometry)
    }

    pub(crate) fn surface_mut(&mut self, geometry: Slot) -> &mut Surface {
        self.surfaces.entry(geometry).or_default()
    }

    /// Changes a geometry's bounds, and marks the boxes of its users as stale.
    pub(crate) fn set_shape(&mut self, geometry: Slot, shape: Shape, storage: &mut Storage) {
        self.store(geometry, shape);
        if self.is_used(geometry) {
            let index = self.index.get_or_insert_with(|| UserIndex::of(storage));
            index.edits_left = IDLE_EDITS_PER_NODE * storage.len() + LEAST_IDLE_EDITS;
            for node in index.users(geometry) {
                storage.mark_bounds_dirty(storage.location(node));
            }
        }
    }

    /// Records that `node` now has `geometry`, which may be [`NO_GEOMETRY`].
    #[inline]
    pub(crate) fn add_user(&mut self, geometry: Slot, node: Slot) {
        if geometry != NO_GEOMETRY {
            self.slots.set(geometry, self.slots.value(geometry) + 1);
            if self.index.is_some() {
                self.edit_index(|index| index.link(geometry, node));
            }
        }
    }

    /// Records that `node` no longer has `geometry`, which may be [`NO_GEOMETRY`].
    #[inline]
    pub(crate) fn remove_user(&mut self, geometry: Slot, node: Slot) {
        if geometry != NO_GEOMETRY {
            self.slots.set(geometry, self.slots.value(geometry) - 1);
            if self.index.is_some() {
                self.edit_index(|index| index.unlink(geometry, node));
            }
        }
    }

    /// A node goes from one geometry to another. Only the index needs to know which node.
    #[inline(always)]
    pub(crate) fn move_user(&mut self, old: Slot, new: Slot, node: impl FnOnce() -> Slot) {
        if self.index.is_some() {
            return self.move_indexed_user(old, new, node());
        }
        if old != NO_GEOMETRY {
            self.slots.set(old, self.slots.value(old) - 1);
        }
        if new != NO_GEOMETRY {
            self.slots.set(new, self.slots.value(new) + 1);
        }
    }

    #[cold]
    fn move_indexed_user(&mut self, old: Slot, new: Slot, node: Slot) {
        self.remove_user(old, node);
        self.add_user(new, node);
    }

    /// Keeps the index current, or drops it if that has cost more than building it again would.
    #[cold]
    fn edit_index(&mut self, edit: impl FnOnce(&mut UserIndex)) {
        self.index.take_if(|index| index.edits_left == 0);
        if let Some(index) = &mut self.index {
            index.edits_left -= 1;
            edit(index);
        }
    }

    /// Frees the index of users. It is built again when it is next needed.
    pub(crate) fn drop_index(&mut self) {
        self.index = None;
    }

    /// Frees the index if the scene has shrunk so far that it is cheap to build again.
    pub(crate) fn fit_to(&mut self, storage: &Storage) {
        self.index
            .take_if(|index| index.heap_bytes() > 128 * storage.len() + 4096);
    }

    /// A copy without the index.
    pub(crate) fn snapshot(&self) -> Self {
        Self {
            slots: self.slots.clone(),
            bounds: self.bounds.clone(),
            spheres: self.spheres.clone(),
            batch_keys: self.batch_keys.clone(),
            levels: self.levels.clone(),
            with_levels: self.with_levels,
            level_uses: self.level_uses.clone(),
            surfaces: self.surfaces.clone(),
            index: None,
        }
    }

    /// Goes back to `saved`, a snapshot of this table. Handles that were not alive in the snapshot
    /// are dead afterwards, and are never issued again.
    pub(crate) fn restore(&mut self, saved: &Self) {
        self.slots.restore(&saved.slots);
        self.bounds[..saved.bounds.len()].copy_from_slice(&saved.bounds);
        self.spheres[..saved.spheres.len()].copy_from_slice(&saved.spheres);
        self.batch_keys.clone_from(&saved.batch_keys);
        self.levels.clone_from(&saved.levels);
        self.with_levels = saved.with_levels;
        self.level_uses.clone_from(&saved.level_uses);
        self.surfaces.clone_from(&saved.surfaces);
        self.index = None;
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let index = self.index.as_ref().map_or(0, UserIndex::heap_bytes);
        let mut surfaces = Tally::default();
        for surface in self.surfaces.values() {
            surface.add_to(&mut surfaces);
        }
        self.slots.heap_bytes()
            + heap_bytes(&self.bounds)
            + heap_bytes(&self.spheres)
            + heap_bytes(&self.batch_keys)
            + heap_bytes(&self.levels)
            + self.level_uses.allocation_size()
            + self.surfaces.allocation_size()
            + surfaces.bytes
            + index
    }

    pub(crate) fn validate(&self, storage: &Storage) -> Validity {
        self.slots.validate()?;
        let mut users = vec![0; self.bounds.len()];
        for at in storage.walk(storage.everything()) {
            users[storage.geometry(at).index()] += 1;
        }
        users[NO_GEOMETRY.index()] = 0;
        for geometry in self.handles().map(|id| id.0.slot()) {
            let count = std::mem::take(&mut users[geometry.index()]);
            ensure!(self.slots.value(geometry) == count, "{geometry:?}");
            ensure!(self.shape(geometry).bounds.is_valid(), "{geometry:?}");
            for level in self.levels(geometry).iter().map(|level| level.content) {
                ensure!(
                    self.occupant(level).is_some() && (level == geometry || self.is_level(level))
                );
            }
            if let Some(index) = &self.index {
                let listed = || index.users(geometry).take(count as usize + 1);
                ensure!(listed().count() == count as usize, "{geometry:?}");
                ensure!(listed().all(|node| storage.geometry(storage.location(node)) == geometry));
            }
        }
        ensure!(
            users.iter().all(|&count| count == 0),
            "a node has a removed geometry"
        );
        Ok(())
    }
}

/// An index of users is dropped after this many edits for each node of the scene with no use of it
/// in between. Building it again then adds a small share to what those edits have cost.
const IDLE_EDITS_PER_NODE: usize = 4;

/// It is kept for this many more, so that a small scene does not allocate one again and again.
const LEAST_IDLE_EDITS: usize = 1 << 16;

/// Ends a list of users. It is the slot of a hidden root, which never has geometry.
const END: Slot = DETACHED;

/// A node's links in the list of its geometry's users.
#[derive(Clone, Copy, Debug)]
struct Neighbours {
    previous: Slot,
    next: Slot,
}

/// For each geometry, a doubly linked list of the nodes that use it. Adding or removing a node
/// takes constant time.
#[derive(Clone, Debug, Default)]
struct UserIndex {
    /// The head of each list, by geometry slot.
    first: Vec<Slot>,
    /// The links, by node slot. The entry of [`END`] is written to save a branch, and never read.
    neighbours: Vec<Neighbours>,
    /// For how many more links and unlinks the index is kept, unless it is used again.
    edits_left: usize,
}

impl UserIndex {
    fn of(storage: &Storage) -> Self {
        let mut index = Self::default();
        for at in storage.walk(storage.everything()) {
            if storage.geometry(at) != NO_GEOMETRY {
                index.link(storage.geometry(at), storage.slot(at));
            }
        }
        index
    }

    fn users(&self, geometry: Slot) -> impl Iterator<Item = Slot> {
        let listed = |&node: &Slot| node != END;
        let first = self.first.get(geometry.index()).copied().filter(listed);
        iter::successors(first, move |node| {
            Some(self.neighbours[node.index()].next).filter(listed)
        })
    }

    fn link(&mut self, geometry: Slot, node: Slot) {
        let next = std::mem::replace(entry_at(&mut self.first, geometry.index(), END), node);
        let neighbours = Neighbours {
            previous: END,
            next,
        };
        *entry_at(&mut self.neighbours, node.index(), neighbours) = neighbours;
        self.neighbours[next.index()].previous = node;
    }

    fn unlink(&mut self, geometry: Slot, node: Slot) {
        let Neighbours { previous, next } = self.neighbours[node.index()];
        self.neighbours[next.index()].previous = previous;
        if previous == END {
            self.first[geometry.index()] = next;
        } else {
            self.neighbours[previous.index()].next = next;
        }
    }

    fn heap_bytes(&self) -> usize {
        heap_bytes(&self.first) + heap_bytes(&self.neighbours)
    }
}
