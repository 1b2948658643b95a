//! The world matrices of parents, wherever they lie.

use std::hint::select_unpredictable;

use pleach_simd::{IDENTITY, KernelScratch, Matrix, ParentRow, ROWS};

use super::AnchorResolver;
use crate::base::memory::{heap_bytes, release_excess};
use crate::storage::{
    Location, NO_DEPTH, Page, PageGeometry, PageId, PageWriter, ParentLinks, Storage,
};
use crate::types::Slot;

/// The world matrices, by depth, of the ancestors of a task's first row whose parent is in another
/// task's page.
///
/// Any later row's parent in such a page is one of these too. The task computes them again for
/// itself, with the same bits, and so waits for no other.
#[derive(Debug, Default)]
pub(super) struct AncestorCache {
    worlds: Vec<Matrix>,
    /// Scratch.
    rows: Vec<Location>,
    anchors: AnchorResolver,
}

impl AncestorCache {
    /// The world matrix of the parent of `child`.
    #[cold]
    fn get(&mut self, storage: &Storage, child: Location) -> Matrix {
        if self.worlds.is_empty() {
            self.compute(storage, child);
        }
        self.worlds[storage.depth(child) as usize - 1]
    }

    fn compute(&mut self, storage: &Storage, child: Location) {
        self.rows.extend(storage.self_and_ancestors(child).skip(1));
        let mut world = IDENTITY;
        self.worlds.push(world);
        for at in self.rows.drain(..).rev() {
            world = self.anchors.step(storage, &world, at);
            self.worlds.push(world);
        }
    }

    /// Forgets what an update found.
    #[inline]
    pub(super) fn fit_to(&mut self, storage: &Storage) {
        let room = storage.len() / 16;
        self.worlds.clear();
        release_excess(&mut self.worlds, room);
        release_excess(&mut self.rows, room);
        self.anchors.forget(room);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.worlds) + heap_bytes(&self.rows) + self.anchors.heap_bytes()
    }
}

/// How many ancestors a task remembers.
const REMEMBERED: usize = 16;
/// How many of those one page may add.
const MAX_ADDED: usize = 8;

/// Finds parents' current world matrices for one task.
pub(super) struct Parents<'a> {
    ancestor_cache: &'a mut AncestorCache,
    /// Rows that later ones are likely to descend from, highest first. Reading one back from a streamed
    /// page would take a fence and a cache miss.
    path: [(Location, Matrix); REMEMBERED],
    path_len: usize,
    /// The page whose matrices the workbench has a copy of.
    page_in_scratch: Option<PageId>,
}

impl<'a> Parents<'a> {
    pub(super) fn new(ancestor_cache: &'a mut AncestorCache) -> Self {
        Self {
            ancestor_cache,
            path: [(Location::from(0), IDENTITY); REMEMBERED],
            path_len: 0,
            page_in_scratch: None,
        }
    }

    #[inline]
    pub(super) fn anchors(&mut self) -> &mut AnchorResolver {
        &mut self.ancestor_cache.anchors
    }

    /// The current world matrix of the parent of `child`.
    #[inline(always)]
    pub(super) fn of(
        &mut self,
        child: Location,
        storage: &Storage,
        writer: &PageWriter<'_>,
        scratch: &KernelScratch,
    ) -> Matrix {
        let at = storage.location(storage.parent(child));
        let known = &self.path[..self.path_len];
        if let Some(index) = known.iter().rposition(|(row, _)| *row == at) {
            self.path_len = index + 1;
            return self.path[index].1;
        }
        if self.page_in_scratch == Some(at.page()) {
            return scratch.worlds()[at.row()];
        }
        let world = match writer.get(at.page()) {
            Some(world) => world.matrices[at.row()],
            None => self.ancestor_cache.get(storage, child),
        };
        (self.path[0], self.path_len) = ((at, world), 1);
        world
    }

    /// Notes that the workbench has the matrices of a whole page, which ends at `last`.
    #[inline(always)]
    pub(super) fn note_whole(
        &mut self,
        last: Location,
        links: &ParentLinks,
        scratch: &KernelScratch,
    ) {
        self.page_in_scratch = Some(last.page());
        let (mut rows, mut link) = ([0; MAX_ADDED], ParentRow::inside(last.row()));
        for count in 0..MAX_ADDED {
            if link.is_outside() {
                if self.path_len + count > REMEMBERED {
                    self.path_len = 0;
                }
                for &row in rows[..count].iter().rev() {
                    let at = Location::new(last.page(), row);
                    self.path[self.path_len] = (at, scratch.worlds()[row]);
                    self.path_len += 1;
                }
                return;
            }
            (rows[count], link) = (link.row(), links.parents[link.row()]);
        }
    }
}

/// Finds each row's parent from the depths alone.
pub(super) fn find_parent_links(page: Page<'_>) -> ParentLinks {
    let mut links = ParentLinks::BLANK;
    // The ancestors of a row that are in its page, and the next one up, span at most `ROWS` depths.
    let mut last_at_depth = [ParentRow::inside(0); ROWS];
    let mut least = NO_DEPTH;
    for row in page.live {
        let depth = page.depths[row];
        let parent = &mut last_at_depth[depth.wrapping_sub(1) as usize % ROWS];
        *parent = select_unpredictable(depth < least, ParentRow::outside(row), *parent);
        links.parents[row] = *parent;
        last_at_depth[depth as usize % ROWS] = ParentRow::inside(row);
        links.outside.0 |= u64::from(depth <= least) << row;
        links.first_outside.0 |= u64::from(depth < least) << row;
        least = least.min(depth);
    }
    links
}

pub(super) fn find_page_geometry(page: Page<'_>) -> PageGeometry {
    let first = page.locals[page.first_row()].geometry;
    if page
        .live
        .into_iter()
        .all(|row| page.locals[row].geometry == first)
    {
        PageGeometry::All(Slot(first))
    } else {
        PageGeometry::Mixed
    }
}
