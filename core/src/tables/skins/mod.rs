//! The skins of a scene, their palettes, and which of them are stale. `update/skins.rs` poses them.
//!
//! A node that has a skin is called a *mesh* here. Meshes whose skins have the same joints and inverse
//! bind matrices share a [`Palette`]. The exception is a skin with a dead joint: the mesh's own matrix
//! stands in for that joint, so the palette is the mesh's alone.

mod palette;
mod users;

use std::mem;

use hashbrown::{HashSet, HashTable};

pub(crate) use self::palette::{Mesh, Palette, PaletteId};
use self::users::{JointUsers, PageUsers};
use super::SideTable;
use crate::base::bit_set::BitSet;
use crate::base::sharded_map::ShardedMap;

use crate::base::memory::heap_bytes;
use crate::base::panics::CaughtPanic;
use crate::base::ranges::RangeAllocator;
use crate::base::validate::{Validity, ensure};
use crate::storage::{Flag, Location, PageRows, Span, StaleRows, Storage};
use crate::types::Slot;
use crate::{Affine, NodeId, NodeMap, Skin};

/// Where a [`Mesh`] is.
#[derive(Clone, Copy)]
struct MeshPlace {
    palette: PaletteId,
    index: usize,
}

/// A palette whose joints were all alive when it was made, with the [hash](Skin::palette_hash) of its
/// skins. A new skin joins it only if they still are.
#[derive(Clone, Copy)]
struct Joinable {
    hash: u64,
    palette: PaletteId,
}

/// The table of skins.
#[derive(Clone, Default)]
pub(crate) struct Skins {
    palettes: Vec<Palette>,
    vacant: Vec<PaletteId>,
    places: ShardedMap<Slot, MeshPlace>,
    joinable: HashTable<Joinable>,
    /// The palettes that have lost a joint since the last update, which stops their sharing. It is put
    /// off until then because the meshes usually die along with the joint.
    broken: BitSet,
    /// The palettes that lack a joint, which undo may bring back.
    incomplete: HashSet<PaletteId>,
    users: JointUsers,
    page_users: PageUsers,
    buffer: RangeAllocator,
    /// The palettes with a mesh that the update in progress has to pose. It is empty between updates,
    /// when the dirty marks on the rows of meshes and joints tell which skins are stale.
    stale: BitSet,
    /// The same as a list, while they are posed.
    posing: Vec<PaletteId>,
}

impl Skins {
    pub(crate) fn get(&self, mesh: Slot) -> Option<&Skin> {
        Some(&self.mesh(mesh)?.skin)
    }

    #[inline]
    pub(crate) fn mesh(&self, mesh: Slot) -> Option<&Mesh> {
        let place = self.places.get(&mesh)?;
        Some(&self.palette(place.palette).meshes[place.index])
    }

    #[inline]
    pub(crate) fn palette_of(&self, mesh: Slot) -> Option<PaletteId> {
        Some(self.places.get(&mesh)?.palette)
    }

    #[inline]
    pub(crate) fn palette(&self, id: PaletteId) -> &Palette {
        &self.palettes[id.index()]
    }

    /// Visits the palettes of the meshes among some rows. One may come several times.
    #[inline]
    pub(crate) fn for_each_palette(
        &self,
        storage: &Storage,
        part: PageRows,
        visit: impl FnMut(PaletteId),
    ) {
        // Until the update, the rows of a page may have moved since its entries were worked out.
        match self
            .page_users
            .cached(part.page)
            .filter(|_| storage.is_clean())
        {
            Some(entries) => {
                let wanted = entries
                    .iter()
                    .filter(|rows| !(rows.meshes & part.rows).is_empty());
                wanted.map(|rows| rows.palette).for_each(visit);
            }
            None => {
                let page = storage.page(part.page);
                let meshes = (part.rows & page.skinned()).into_iter();
                meshes
                    .filter_map(|row| self.palette_of(page.ids[row].slot()))
                    .for_each(visit);
            }
        }
    }

    /// The end of the furthest palette in a renderer's buffer.
    pub(crate) fn buffer_len(&self) -> u32 {
        self.buffer.end()
    }

    /// Visits the meshes that a joint moves, in an order that differs from run to run. Neighbouring
    /// joints mostly have one palette, so it skips that in `last`, which it keeps between calls.
    pub(crate) fn for_each_mesh_of(
        &self,
        joint: Slot,
        last: &mut Option<PaletteId>,
        mut visit: impl FnMut(Slot),
    ) {
        self.users.for_each(joint, |id| {
            if last.replace(id) != Some(id) {
                self.palette(id)
                    .meshes
                    .iter()
                    .for_each(|mesh| visit(mesh.node));
            }
        });
    }

    /// Whether any of some nodes is a joint of a mesh in a span.
    pub(crate) fn has_joint_among(&self, storage: &Storage, span: Span, nodes: PageRows) -> bool {
        let is_in_span = |mesh: &Mesh| storage.covers(span, storage.location(mesh.node));
        let (ids, mut last, mut found) = (storage.page(nodes.page).ids, None, false);
        for row in nodes.rows {
            self.users.for_each(ids[row].slot(), |id| {
                if !found && last.replace(id) != Some(id) {
                    found = self.palette(id).meshes.iter().any(is_in_span);
                }
            });
        }
        found
    }

    /// Sets or removes a node's skin. This marks the node's box as dirty, so the next update poses
    /// the skin.
    pub(crate) fn replace(&mut self, storage: &mut Storage, mesh: Slot, skin: Option<Skin>) {
        self.take(mesh, storage);
        let at = storage.location(mesh);
        storage.set_skinned(at, skin.is_some());
        if let Some(skin) = skin {
            self.add(storage, mesh, skin);
        }
    }

    fn add(&mut self, storage: &Storage, node: Slot, skin: Skin) -> &mut Mesh {
        let hash = skin.palette_hash();
        let is_whole = skin.check_joints(storage).is_ok() && !skin.nodes.is_empty();
        let fits = |other: &Joinable| {
            is_whole && skin.has_palette_of(&self.palette(other.palette).meshes[0].skin)
        };
        let joined = self.joinable.find(hash, fits).map(|other| other.palette);
        let palette = joined.unwrap_or_else(|| self.add_palette(storage, &skin));
        if !is_whole {
            self.incomplete.insert(palette);
        } else if joined.is_none() {
            self.joinable
                .insert_unique(hash, Joinable { hash, palette }, |other| other.hash);
        }
        let meshes = &mut self.palettes[palette.index()].meshes;
        let index = meshes.len();
        self.places.insert(node, MeshPlace { palette, index });
        meshes.push(Mesh {
            node,
            skin,

            is_stale: false,
            leading_matrix: Affine::IDENTITY,
        });
        self.page_users.invalidate(storage.location(node).page());
        &mut meshes[index]
    }

    fn add_palette(&mut self, storage: &Storage, skin: &Skin) -> PaletteId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.palettes.push(Palette::default());
            PaletteId(self.palettes.len() as u32 - 1)
        });
        self.palettes[id.index()] = Palette::blank(self.buffer.allocate(skin.nodes.len() as u32));
        for (joint, at) in living_joints(skin, storage) {
            self.users.add(joint, id);
            self.page_users.invalidate(at.page());
        }
        id
    }

    /// Frees a palette whose last mesh, which had `skin`, has left.
    fn remove_palette(&mut self, storage: &Storage, id: PaletteId, skin: &Skin) {
        let is_this = |other: &Joinable| other.palette == id;
        if let Ok(entry) = self.joinable.find_entry(skin.palette_hash(), is_this) {
            entry.remove();
        }
        for (joint, at) in living_joints(skin, storage) {
            self.users.remove(joint, id);
            self.page_users.invalidate(at.page());
        }
        self.buffer
            .free(mem::take(&mut self.palettes[id.index()]).range);
        self.incomplete.remove(&id);
        self.vacant.push(id);
    }

    /// Takes the skins away that name any of some dead nodes, for the caller to give back once those live again.
    pub(crate) fn take_those_missing(
        &mut self,
        nodes: &[NodeId],
        storage: &mut Storage,
    ) -> Vec<(Slot, Skin)> {
        if self.incomplete.is_empty() {
            return Vec::new();
        }
        let nodes = HashSet::<_>::from_iter(nodes);
        let all = self
            .incomplete
            .iter()
            .flat_map(|&id| &self.palette(id).meshes);
        let missing = all.filter(|mesh| mesh.skin.nodes.iter().any(|joint| nodes.contains(joint)));
        let mut meshes = Vec::from_iter(missing.map(|mesh| mesh.node));
        meshes.sort_unstable_by_key(|mesh| mesh.0);
        meshes
            .into_iter()
            .filter_map(|mesh| Some((mesh, self.take(mesh, storage)?)))
            .collect()
    }

    /// Gives each mesh of a palette that has lost a joint a palette of its own.
    #[cold]
    fn split_broken(&mut self, storage: &mut Storage) {
        let mut broken = mem::take(&mut self.broken);
        broken.drain(|index| {
            // The entry may have been freed since, or gone to another palette.
            let meshes = self.palettes.get(index).map_or(&[][..], |all| &all.meshes);
            let has_dead_joint = |mesh: &Mesh| mesh.skin.check_joints(storage).is_err();
            if !meshes.first().is_some_and(has_dead_joint) {
                return;
            }
            while let [
                _,
                ..,
                Mesh {
                    node,
                    leading_matrix,
                    ..
                },
            ] = self.palettes[index].meshes[..]
            {
                if let Some(skin) = self.take(node, storage) {
                    // The next pose has to know whether it flips the winding.
                    self.add(storage, node, skin).leading_matrix = leading_matrix;
                }
            }
        });
        self.broken = broken;
    }
}

/// # The steps of an update
impl Skins {
    /// Marks the meshes whose boxes an update has recomputed as stale, and those with a joint that it
    /// has moved.
    pub(crate) fn find_stale(
        &mut self,
        storage: &mut Storage,
        pages: impl Iterator<Item = StaleRows>,
    ) {
        if !self.broken.is_empty() {
            self.split_broken(storage);
        }
        for stale in pages {
            if stale.is_rearranged {
                self.page_users.invalidate(stale.page);
            }
            if stale.boxes.is_empty() && !stale.is_rearranged {
                continue;
            }
            let (page, places) = (storage.page(stale.page), &self.places);
            let palette_of = |mesh: Slot| places[&mesh].palette;
            for rows in self
                .page_users
                .get(stale.page, page, &self.users, palette_of)
            {
                let palette = &mut self.palettes[rows.palette.index()];
                if stale.is_rearranged {
                    palette.joint_rows.clear();
                }
                let meshes = rows.meshes & stale.boxes;
                let has_moved = !(rows.joints & stale.matrices).is_empty();
                if has_moved || !meshes.is_empty() {
                    self.stale.insert(rows.palette.index());
                    palette.has_moved |= has_moved;
                    for row in meshes.into_iter().take_while(|_| !palette.has_moved) {
                        palette.meshes[places[&page.ids[row].slot()].index].is_stale = true;
                    }
                }
            }
        }
    }

    /// Makes exactly the meshes in a span the stale ones, for a partial update. Any other that was stale
    /// has its box marked as dirty, which leaves it to a later update.
    pub(crate) fn confine_stale(&mut self, storage: &mut Storage, span: Span) {
        self.stale.drain(|index| {
            let palette = &mut self.palettes[index];
            let has_moved = mem::take(&mut palette.has_moved);
            for mesh in &mut palette.meshes {
                let at = storage.location(mesh.node);
                if (mem::take(&mut mesh.is_stale) || has_moved) && !storage.covers(span, at) {
                    storage.mark_bounds_dirty(at);
                }
            }
        });
        for part in storage.pages_of(span) {
            let page = storage.page(part.page);
            for row in page.skinned() & part.rows {
                let place = self.places[&page.ids[row].slot()];
                self.palettes[place.palette.index()].meshes[place.index].is_stale = true;
                self.stale.insert(place.palette.index());
            }
        }
    }

    /// Lists the palettes that have a stale mesh, in ascending order, and hands out all palettes. The
    /// caller poses those meshes, and clears their marks.
    pub(crate) fn take_stale(&mut self) -> (&[PaletteId], &mut [Palette]) {
        self.posing.clear();
        self.stale
            .drain_into(&mut self.posing, |index| PaletteId(index as u32));
        (&self.posing, &mut self.palettes)
    }
}

impl SideTable for Skins {
    type Entry = Skin;

    #[inline]
    fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    fn copy(&self, mesh: Slot) -> Option<Skin> {
        self.get(mesh).cloned()
    }

    fn take(&mut self, mesh: Slot, storage: &mut Storage) -> Option<Skin> {
        let place = self.places.remove(&mesh)?;
        self.page_users.invalidate(storage.location(mesh).page());
        let meshes = &mut self.palettes[place.palette.index()].meshes;
        let skin = meshes.swap_remove(place.index).skin;
        if let Some(moved) = meshes.get(place.index) {
            self.places.insert(moved.node, place);
        } else if meshes.is_empty() {
            self.remove_palette(storage, place.palette, &skin);
        }
        if self.places.is_empty() {
            // Updates skip an empty table, so its cache by page would go stale. All else is vacant.
            *self = Self {
                buffer: mem::take(&mut self.buffer),
                ..Self::default()
            };
        }
        Some(skin)
    }

    fn put(&mut self, mesh: Slot, skin: Skin, map: &NodeMap, storage: &mut Storage) {
        let skin = skin.retargeted(|joint| map.resolve(joint));
        self.replace(storage, mesh, Some(skin));
    }

    /// The node may also be a joint. The meshes that lose it have to be posed again.
    fn remove(&mut self, node: Slot, storage: &mut Storage, _: &mut CaughtPanic) {
        if storage.has_flag(storage.location(node), Flag::Skinned) {
            self.take(node, storage);
        }
        self.users.for_each(node, |id| {
            self.broken.insert(id.index());
            self.incomplete.insert(id);
            self.palettes[id.index()].joint_rows.clear();
            for mesh in &self.palettes[id.index()].meshes {
                storage.mark_bounds_dirty(storage.location(mesh.node));
            }
        });
        self.users.clear(node);
    }

    /// A binding is mostly shared, and is left out.
    fn entry_bytes(skin: &Self::Entry) -> usize {
        size_of_val(&*skin.nodes)
    }

    fn snapshot(&self) -> Self {
        self.clone()
    }

    fn shrink_to_fit(&mut self) {
        // Ids stay as they are, so only the vacant entries at the end can go.
        while self
            .palettes
            .pop_if(|palette| palette.meshes.is_empty())
            .is_some()
        {}
        let count = self.palettes.len();
        self.vacant.retain(|id| id.index() < count);
        self.palettes.shrink_to_fit();
        self.vacant.shrink_to_fit();
        self.places.shrink_to_fit();
        self.incomplete.shrink_to_fit();
        self.joinable.shrink_to_fit(|other| other.hash);
        self.page_users.shrink_to_fit();
        self.posing = Vec::new();
    }

    /// A binding counts once, however many skins share it.
    fn heap_bytes(&self) -> usize {
        let mut counted = HashSet::new();
        let meshes = self.palettes.iter().flat_map(|palette| &palette.meshes);
        let bindings = meshes.filter(|mesh| counted.insert(mesh.skin.binding_key()));
        bindings
            .map(|mesh| mesh.skin.binding.heap_bytes())
            .sum::<usize>()
            + self.palettes.iter().map(Palette::heap_bytes).sum::<usize>()
            + heap_bytes(&self.palettes)
            + heap_bytes(&self.vacant)
            + self.places.allocation_size()
            + self.joinable.allocation_size()
            + self.broken.heap_bytes()
            + self.incomplete.allocation_size()
            + self.users.heap_bytes()
            + self.page_users.heap_bytes()
            + self.buffer.heap_bytes()
            + self.stale.heap_bytes()
            + heap_bytes(&self.posing)
    }

    fn validate(&self, storage: &Storage) -> Validity {
        let pages = storage.pages_of(storage.everything());
        let rows: usize = pages
            .map(|part| storage.page(part.page).skinned().len())
            .sum();
        let meshes: usize = self.palettes.iter().map(|all| all.meshes.len()).sum();
        ensure!(rows == meshes && rows == self.places.len());
        ensure!(self.stale.is_empty());
        for (&node, place) in self.places.iter() {
            let palette = self.palette(place.palette);
            let mesh = &palette.meshes[place.index];
            ensure!(mesh.node == node && storage.is_alive(node));
            ensure!(!mesh.is_stale && !palette.has_moved);
            ensure!(mesh.skin.has_palette_of(&palette.meshes[0].skin));
            ensure!(palette.range.len() == mesh.skin.nodes.len());
            if storage.is_clean() && !palette.joint_rows.is_empty() {
                let rows = living_joints(&mesh.skin, storage).map(|(_, at)| at);
                ensure!(rows.eq(palette.joint_rows.iter().copied()), "{node:?}");
            }
            for (joint, _) in living_joints(&mesh.skin, storage) {
                let mut is_listed = false;
                self.users
                    .for_each(joint, |user| is_listed |= user == place.palette);
                ensure!(is_listed, "{joint:?} of {node:?}");
            }
        }
        Ok(())
    }
}

/// The slots and the rows of a skin's joints that have not been despawned.
fn living_joints(skin: &Skin, storage: &Storage) -> impl Iterator<Item = (Slot, Location)> {
    let with_row = |node: &NodeId| Some((node.slot(), storage.locate(*node).ok()?));
    skin.nodes.iter().filter_map(with_row)
}
