//! The arena, which owns all pages: it allocates them a slab at a time, recycles them and frees
//! them.

use std::alloc::{Layout, handle_alloc_error};
use std::mem;
use std::ops::{Index, IndexMut};

use pleach_simd::{Column, Local, ROWS, RowMask};

use super::columns::FlagColumns;
use super::dirty::DirtyMarks;
use super::location::SLAB_PAGES;
use super::page::PageMut;
use super::slab::SlabColumn;
use super::world::WorldStore;
use super::{Flags, Header, Location, NO_DEPTH, Page, PageId};
use crate::NodeId;
use crate::base::memory::{heap_bytes, push_compact, release_excess, try_reserve};
use crate::types::{Key, Result, Slot};

/// The input columns, which handles write, of the [`SLAB_PAGES`] pages of one slab. The columns
/// that the update writes are in the [`WorldStore`].
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(super) struct InputSlab {
    pub(super) locals: SlabColumn<Column<Local>>,
    pub(super) depths: SlabColumn<Column<u32>>,
    pub(super) ids: SlabColumn<Column<NodeId>>,
    pub(super) flags: SlabColumn<FlagColumns>,
    /// A bit for each page that may hold an explicit matrix or an f64 position. A write of a
    /// transform tests this bit, on a cache line that it needs anyway, and not the page's header.
    overriding_pages: u16,
    pub(super) marks: DirtyMarks,
}

impl InputSlab {
    /// The heap bytes of a slab, with its world state.
    const BYTES: usize = SlabColumn::<Column<Local>>::BYTES
        + SlabColumn::<Column<u32>>::BYTES
        + SlabColumn::<Column<NodeId>>::BYTES
        + SlabColumn::<FlagColumns>::BYTES
        + WorldStore::SLAB_BYTES;

    fn blank() -> Result<Self> {
        Ok(Self {
            locals: SlabColumn::try_from_fn(|_| [Local::IDENTITY; ROWS])?,
            depths: SlabColumn::try_from_fn(|_| [NO_DEPTH; ROWS])?,
            ids: SlabColumn::try_from_fn(|_| [NodeId(Key::new(Slot(0), 1)); ROWS])?,
            flags: SlabColumn::try_from_fn(|_| FlagColumns::default())?,
            overriding_pages: 0,
            marks: DirtyMarks::default(),
        })
    }
}

/// Every page, in no particular order. A page is either in use, and listed in the directory, or an
/// empty *spare*.
///
/// Indexing gives a page's header.
#[derive(Debug, Default)]
pub(crate) struct Arena {
    pub(super) headers: Vec<Header>,
    /// Enough slabs for all headers, and more after a reservation.
    pub(super) slabs: Vec<InputSlab>,
    pub(crate) worlds: WorldStore,
    pub(super) spares: Vec<PageId>,
    /// The slabs whose [`DirtyMarks`] the directory has not been told of.
    pub(super) touched_slabs: Vec<u32>,
    /// How many more page allocations [`Arena::reserve`] has guaranteed. Trimming keeps the slabs
    /// that they need.
    promised: usize,
}

impl Arena {
    /// How many pages are in use.
    pub(crate) fn in_use(&self) -> usize {
        self.headers.len() - self.spares.len()
    }

    /// One more than the greatest id of a page. A page that is not in use has no live row.
    #[inline]
    pub(crate) fn id_count(&self) -> usize {
        self.headers.len()
    }

    #[inline(always)]
    pub(crate) fn get(&self, id: PageId) -> Page<'_> {
        let (slab, index) = (&self.slabs[id.slab()], id.in_slab());
        Page {
            header: &self[id],
            moved: slab.marks.moved[index],
            locals: &slab.locals[index],
            depths: &slab.depths[index],
            ids: &slab.ids[index],
            flag_columns: &slab.flags[index],
        }
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, id: PageId) -> PageMut<'_> {
        let (slab, index) = (&mut self.slabs[id.slab()], id.in_slab());
        PageMut {
            header: &mut self.headers[id.index()],
            moved: &mut slab.marks.moved[index],
            locals: &mut slab.locals[index],
            depths: &mut slab.depths[index],
            ids: &mut slab.ids[index],
            flag_columns: &mut slab.flags[index],
            worlds: &mut self.worlds,
            id,
        }
    }

    #[inline]
    pub(super) fn local_mut(&mut self, at: Location) -> &mut Local {
        &mut self.slabs[at.page().slab()].locals[at.page().in_slab()][at.row()]
    }

    /// Gives a row each of some flags that it lacks, and takes the others away.
    #[inline(always)]
    pub(super) fn toggle_flags(&mut self, at: Location, toggled: Flags) {
        let columns = &mut self.slabs[at.page().slab()].flags[at.page().in_slab()];
        let in_use = columns.toggle(at.row(), toggled);
        // The header is written once for all flags. Reading back a narrow store would stall the processor.
        let flags = &mut self[at.page()].flags;
        *flags -= toggled;
        *flags |= in_use;
    }

    /// Whether a row of the page may have an explicit matrix or an f64 position.
    #[inline(always)]
    pub(super) fn may_have_overrides(&self, page: PageId) -> bool {
        self.slabs[page.slab()].overriding_pages >> page.in_slab() & 1 != 0
    }

    #[inline]
    pub(super) fn set_may_have_overrides(&mut self, page: PageId, may: bool) {
        let bits = &mut self.slabs[page.slab()].overriding_pages;
        *bits = *bits & !(1 << page.in_slab()) | u16::from(may) << page.in_slab();
    }

    /// Hands out a row for a write, and marks it as moved.
    #[inline(always)]
    pub(super) fn mark_moved_for_write(&mut self, at: Location) -> &mut Local {
        let (page, row) = (at.page(), at.row());
        let slab = &mut self.slabs[page.slab()];
        slab.marks
            .mark_moved(page, RowMask::only(row), &mut self.touched_slabs);
        &mut slab.locals[page.in_slab()][row]
    }

    /// A page's mask of moved rows. A caller that adds rows has to mark the page as dirty itself.
    #[inline]
    pub(crate) fn moved_mut(&mut self, id: PageId) -> &mut RowMask {
        &mut self.slabs[id.slab()].marks.moved[id.in_slab()]
    }

    /// Returns an empty page, which is a spare if there is one.
    pub(super) fn allocate(&mut self) -> PageId {
        self.promised = self.promised.saturating_sub(1);
        self.spares.pop().unwrap_or_else(|| {
            let id = PageId(self.headers.len() as u32);
            if id.slab() == self.slabs.len() && self.grow().is_err() {
                handle_alloc_error(Layout::new::<[u8; InputSlab::BYTES]>());
            }
            push_compact(&mut self.headers, Header::EMPTY);
            id
        })
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        self.slabs.push(InputSlab::blank()?);
        self.worlds.grow()
    }

    /// Takes back a page that is empty.
    pub(super) fn recycle(&mut self, id: PageId) {
        self[id] = Header::EMPTY;
        self.spares.push(id);
    }

    /// Makes sure that `count` more pages can be allocated without failure.
    pub(super) fn reserve(&mut self, count: usize) -> Result<()> {
        let old = self.slabs.len();
        let missing = (self.in_use() + count)
            .div_ceil(SLAB_PAGES)
            .saturating_sub(old);
        // Probe with one large allocation first. A system that overcommits grants small blocks
        // until it kills the process, but it does refuse one block that it could never back. The
        // extra quarter stands for the tables that grow with the pages, so that the refusal comes
        // before anything is kept.
        let mut probe = Vec::<u8>::new();
        try_reserve(&mut probe, missing.saturating_mul(InputSlab::BYTES / 4 * 5))?;
        drop(std::hint::black_box(probe));

        try_reserve(&mut self.headers, count.saturating_sub(self.spares.len()))?;
        try_reserve(&mut self.slabs, missing)?;
        self.worlds.reserve(missing)?;
        let grown = (0..missing).try_for_each(|_| self.grow());
        match grown {
            Ok(()) => self.promised = self.promised.max(count),
            Err(_) => self.truncate(old),
        }
        grown
    }

    /// Whether there are more spare pages than are worth keeping.
    #[inline]
    pub(super) fn has_surplus(&self) -> bool {
        self.spares.len() > self.max_spares()
    }

    /// The most spare pages to keep: enough to stream tiles of a world in and out without
    /// allocating. The cap keeps the cost of a trim from growing with the scene.
    #[inline]
    fn max_spares(&self) -> usize {
        (self.in_use() / 8).clamp(SLAB_PAGES, 16 * SLAB_PAGES)
    }

    /// Frees surplus spare pages. Only slabs at the end can be freed, so the last pages in use move
    /// into the places of spares. `renamed` is called with each page that moves, its old id and its
    /// new id, and has to mark the page in the directory.
    pub(super) fn trim(&mut self, mut renamed: impl FnMut(Page<'_>, PageId, PageId)) {
        let keep = self.max_spares() - SLAB_PAGES;
        // The spare with the highest id goes first, so the last page is either that spare or in
        // use.
        self.spares.sort_unstable();
        while self.spares.len() > keep
            && let Some(hole) = self.spares.pop()
        {
            let last = PageId(self.headers.len() as u32 - 1);
            if hole != last {
                self.move_columns(last, hole);
                self.headers.swap(last.index(), hole.index());
                // What is cached by page id is not moved along, and has to be worked out again.
                self[hole].layout_dirty = true;
                renamed(self.get(hole), last, hole);
            }
            self.headers.pop();
        }
        // Hand out the lowest ids first: pages stream best when used in the order of their
        // addresses.
        self.spares.reverse();
        let pages = self.headers.len();
        self.truncate(
            pages
                .max(self.in_use() + self.promised)
                .div_ceil(SLAB_PAGES),
        );
        release_excess(&mut self.headers, pages + self.promised);
        release_excess(&mut self.spares, keep + SLAB_PAGES);
    }

    /// Moves a page's columns to another page, and leaves those of `from` as an empty page needs
    /// them.
    fn move_columns(&mut self, from: PageId, to: PageId) {
        self.set_may_have_overrides(to, self.may_have_overrides(from));
        self.worlds.move_previous(from, to);
        let old = self.get_mut(from);
        let depths = mem::replace(old.depths, [NO_DEPTH; ROWS]);
        let inputs = (*old.locals, depths, *old.ids, mem::take(old.flag_columns));
        let (moved, world) = (mem::take(old.moved), old.worlds.get(from));
        let derived = (*world.matrices, world.boxes.clone(), world.summary.clone());
        let new = self.get_mut(to);
        *new.moved = moved;
        (*new.locals, *new.depths, *new.ids, *new.flag_columns) = inputs;
        let world = new.worlds.get_mut(to);
        (*world.matrices, *world.boxes, *world.summary) = derived;
    }

    fn truncate(&mut self, slabs: usize) {
        self.slabs.truncate(slabs);
        release_excess(&mut self.slabs, slabs);
        release_excess(&mut self.touched_slabs, slabs);
        self.worlds.truncate(slabs);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let optional = self.headers.iter().flat_map(|header| &header.optional);
        optional.map(|columns| columns.heap_bytes()).sum::<usize>()
            + self.slabs.len() * InputSlab::BYTES
            + self.worlds.table_bytes()
            + heap_bytes(&self.headers)
            + heap_bytes(&self.slabs)
            + heap_bytes(&self.spares)
            + heap_bytes(&self.touched_slabs)
    }
}

/// The copy leaves out reserved slabs.
impl Clone for Arena {
    fn clone(&self) -> Self {
        let slabs = self.headers.len().div_ceil(SLAB_PAGES);
        Self {
            headers: self.headers.clone(),
            slabs: self.slabs[..slabs].to_vec(),
            worlds: self.worlds.copy_of_first(slabs),
            spares: self.spares.clone(),
            touched_slabs: self.touched_slabs.clone(),
            promised: 0,
        }
    }
}

impl Index<PageId> for Arena {
    type Output = Header;

    #[inline]
    fn index(&self, id: PageId) -> &Header {
        &self.headers[id.index()]
    }
}

impl IndexMut<PageId> for Arena {
    #[inline]
    fn index_mut(&mut self, id: PageId) -> &mut Header {
        &mut self.headers[id.index()]
    }
}
