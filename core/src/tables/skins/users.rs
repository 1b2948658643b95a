//! Which palettes each node takes part in: by slot, and cached by page for the update.

use hashbrown::{HashMap, HashSet};
use pleach_simd::RowMask;

use super::PaletteId;
use crate::base::memory::{ShrinkingMap, entry_at, heap_bytes};
use crate::storage::{Page, PageId};
use crate::types::Slot;

/// In [`JointUsers::single`], a node that is no joint.
const NONE: PaletteId = PaletteId(u32::MAX);
/// In [`JointUsers::single`], a joint whose palettes are listed in [`JointUsers::several`].
const SEVERAL: PaletteId = PaletteId(u32::MAX - 1);

/// For each joint, the palettes that have it.
#[derive(Clone, Debug, Default)]
pub(super) struct JointUsers {
    /// By the joint's slot: its one palette, as is usual, or [`NONE`] or [`SEVERAL`].
    single: Vec<PaletteId>,
    several: HashMap<Slot, HashSet<PaletteId>>,
}

impl JointUsers {
    /// Visits a joint's palettes, in an order that differs from run to run.
    #[inline]
    pub(super) fn for_each(&self, joint: Slot, mut visit: impl FnMut(PaletteId)) {
        match self.single.get(joint.index()).copied().unwrap_or(NONE) {
            NONE => {}
            SEVERAL => self.several[&joint].iter().copied().for_each(visit),
            palette => visit(palette),
        }
    }

    /// Repeating this is harmless, as a skin can name a joint twice.
    pub(super) fn add(&mut self, joint: Slot, palette: PaletteId) {
        let single = entry_at(&mut self.single, joint.index(), NONE);
        if *single == NONE || *single == palette {
            *single = palette;
            return;
        }
        let first = std::mem::replace(single, SEVERAL);
        let all = self.several.entry(joint).or_insert_with(|| [first].into());
        all.insert(palette);
    }

    /// The pair may be absent already: a skin can name a joint twice, and a despawn may have cleared
    /// the joint before it reaches the mesh.
    pub(super) fn remove(&mut self, joint: Slot, palette: PaletteId) {
        match self.single.get(joint.index()).copied().unwrap_or(NONE) {
            SEVERAL => {
                let all = self.several.get_mut(&joint).expect("it is listed");
                all.remove(&palette);
                if all.is_empty() {
                    self.clear(joint);
                } else if all.capacity() > 8 * all.len() + 64 {
                    // Iterating over a hash set takes time linear in its capacity.
                    all.shrink_to(2 * all.len());
                }
            }
            only if only == palette => self.clear(joint),
            _ => {}
        }
    }

    /// Forgets all palettes of a joint.
    pub(super) fn clear(&mut self, joint: Slot) {
        if let Some(single) = self.single.get_mut(joint.index())
            && std::mem::replace(single, NONE) == SEVERAL
        {
            self.several.remove_and_shrink(&joint);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let sets: usize = self.several.values().map(HashSet::allocation_size).sum();
        heap_bytes(&self.single) + self.several.allocation_size() + sets
    }
}

/// The rows of one page that take part in one palette.
#[derive(Clone, Copy, Debug)]
pub(super) struct PaletteRows {
    pub(super) palette: PaletteId,
    pub(super) joints: RowMask,
    pub(super) meshes: RowMask,
}

/// A palette's rows are mostly neighbours, so a new row is tried against only this many of the
/// page's latest entries. That keeps a joint of very many palettes from taking quadratic time.
const RECENT_ENTRIES: usize = 8;

#[derive(Clone, Debug, Default)]
struct PageEntries {
    is_valid: bool,
    /// A palette may have several.
    entries: Vec<PaletteRows>,
}

/// For each page, the palettes that its rows take part in. With these, an update finds the stale
/// skins by a test of masks for each palette of a page, and looks at no row.
#[derive(Clone, Debug, Default)]
pub(super) struct PageUsers(Vec<PageEntries>);

impl PageUsers {
    /// Makes the next [`PageUsers::get`] work a page's entries out again.
    #[inline]
    pub(super) fn invalidate(&mut self, page: PageId) {
        if let Some(cached) = self.0.get_mut(page.index()) {
            cached.is_valid = false;
        }
    }

    /// A page's entries, if they were right at the last update and no skin has changed them since.
    #[inline]
    pub(super) fn cached(&self, page: PageId) -> Option<&[PaletteRows]> {
        let cached = self.0.get(page.index())?;
        cached.is_valid.then_some(&cached.entries)
    }

    /// A page's entries. `palette_of` gives the palette of a mesh.
    #[inline]
    pub(super) fn get(
        &mut self,
        id: PageId,
        page: Page<'_>,
        users: &JointUsers,
        palette_of: impl Fn(Slot) -> PaletteId,
    ) -> &[PaletteRows] {
        if self.0.len() <= id.index() {
            self.0.resize_with(id.index() + 1, PageEntries::default);
        }
        let cached = &mut self.0[id.index()];
        if !cached.is_valid {
            cached.find(page, users, palette_of);
        }
        &cached.entries
    }

    /// Frees every entry. They are worked out again as they are needed.
    pub(super) fn shrink_to_fit(&mut self) {
        self.0 = Vec::new();
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let entries = self.0.iter().map(|page| heap_bytes(&page.entries));
        heap_bytes(&self.0) + entries.sum::<usize>()
    }
}

impl PageEntries {
    #[cold]
    fn find(&mut self, page: Page<'_>, users: &JointUsers, palette_of: impl Fn(Slot) -> PaletteId) {
        self.entries.clear();
        self.is_valid = true;
        let skinned = page.skinned();
        for row in page.live {
            let (node, only) = (page.ids[row].slot(), RowMask::only(row));
            users.for_each(node, |palette| self.entry(palette).joints |= only);
            if skinned.contains(row) {
                self.entry(palette_of(node)).meshes |= only;
            }
        }
    }

    #[inline]
    fn entry(&mut self, palette: PaletteId) -> &mut PaletteRows {
        let mut recent = (0..self.entries.len()).rev().take(RECENT_ENTRIES);
        let index = recent.find(|&index| self.entries[index].palette == palette);
        let index = index.unwrap_or_else(|| {
            self.entries.push(PaletteRows {
                palette,
                joints: RowMask::NONE,
                meshes: RowMask::NONE,
            });
            self.entries.len() - 1
        });
        &mut self.entries[index]
    }
}
