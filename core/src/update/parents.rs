//! Finds the current world matrix of a row's parent, which may lie in the same page, in an earlier
//! page, or in a page that another task is writing.

use std::hint::select_unpredictable;

use pleach_simd::{Column, IDENTITY, KernelScratch, Matrix, ParentRow, ROWS};

use super::AnchorResolver;
use crate::base::memory::{heap_bytes, release_excess};
use crate::storage::{
    Location, NO_DEPTH, Page, PageGeometry, PageId, PageWriter, ParentLinks, Storage,
};
use crate::types::Slot;

/// The world matrices of the ancestors that lie in other tasks' pages, which a task may not read.
///
/// The first time that a task needs such a parent, it computes the matrices of all ancestors of
/// that row for itself, with the same bits, and so waits for no other task. In depth-first order,
/// any later row whose parent lies before the task's pages has one of these ancestors as its
/// parent.
#[derive(Debug, Default)]
pub(super) struct AncestorCache {
    /// The ancestors' world matrices, by depth. It is empty until the first look-up of an update.
    worlds: Vec<Matrix>,
    /// Scratch for the ancestors' rows.
    rows: Vec<Location>,
    anchors: AnchorResolver,
}

impl AncestorCache {
    /// The world matrix of the parent of `child`.
    #[cold]
    fn get(&mut self, storage: &Storage, child: Location) -> &Matrix {
        if self.worlds.is_empty() {
            self.compute(storage, child);
        }
        &self.worlds[storage.depth(child) as usize - 1]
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

    /// Clears the cache after an update, and frees memory that is out of proportion to the scene.
    #[inline]
    pub(super) fn fit_to(&mut self, storage: &Storage) {
        let max_depth = storage.len() / 16;
        self.worlds.clear();
        release_excess(&mut self.worlds, max_depth);
        release_excess(&mut self.rows, max_depth);
        self.anchors.reset(max_depth);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.worlds) + heap_bytes(&self.rows) + self.anchors.heap_bytes()
    }
}

/// How many ancestors [`Parents`] remembers.
const PATH_CAPACITY: usize = 16;
/// A streamed page adds its last row and that row's ancestors in the page to the remembered ones,
/// but only if they are fewer than this.
const PATH_ROWS_PER_PAGE: usize = 8;

/// Finds parents' current world matrices for one task.
pub(super) struct Parents<'a> {
    ancestor_cache: &'a mut AncestorCache,
    /// Rows that later rows are likely to descend from, with their world matrices, highest first.
    /// Reading such a matrix back from a streamed page would take a fence and a cache miss.
    path: [(Location, Matrix); PATH_CAPACITY],
    path_len: usize,
    /// The last page that was streamed. The kernel scratch has a copy of its world matrices.
    page_in_scratch: Option<PageId>,
}

impl<'a> Parents<'a> {
    pub(super) fn new(ancestor_cache: &'a mut AncestorCache) -> Self {
        Self {
            ancestor_cache,
            path: [(Location::from(0), IDENTITY); PATH_CAPACITY],
            path_len: 0,
            page_in_scratch: None,
        }
    }

    #[inline]
    pub(super) fn anchors(&mut self) -> &mut AnchorResolver {
        &mut self.ancestor_cache.anchors
    }

    /// The current world matrix of the parent of `child`. `in_scratch` has the kernel scratch's matrices.
    ///
    /// A matrix returned by value would pass through the stack in overlapping pieces, which stalls the processor.
    #[inline(always)]
    pub(super) fn parent_matrix<'m>(
        &'m mut self,
        child: Location,
        storage: &Storage,
        writer: &PageWriter<'_>,
        in_scratch: &'m Column<Matrix>,
    ) -> &'m Matrix {
        let at = storage.location(storage.parent(child));
        let known = &self.path[..self.path_len];
        if let Some(index) = known.iter().rposition(|(row, _)| *row == at) {
            self.path_len = index + 1;
            return &self.path[index].1;
        }
        if self.page_in_scratch == Some(at.page()) {
            return &in_scratch[at.row()];
        }
        (self.path[0].0, self.path_len) = (at, 1);
        self.path[0].1 = *match writer.get(at.page()) {
            Some(world) => &world.matrices[at.row()],
            None => self.ancestor_cache.get(storage, child),
        };
        &self.path[0].1
    }

    /// Records that the kernel scratch holds the matrices of a page that has just been streamed,
    /// and whose last row is `last`. Adds that row and its ancestors in the page to the path, since
    /// rows of later pages can descend from no other row of this page.
    #[inline(always)]
    pub(super) fn remember_streamed_page(
        &mut self,
        last: Location,
        links: &ParentLinks,
        scratch: &KernelScratch,
    ) {
        self.page_in_scratch = Some(last.page());
        let (mut rows, mut link) = ([0; PATH_ROWS_PER_PAGE], ParentRow::inside(last.row()));
        for count in 0..PATH_ROWS_PER_PAGE {
            if link.is_outside() {
                if self.path_len + count > PATH_CAPACITY {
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
    // The latest row at each depth, indexed by depth modulo `ROWS`. That is enough, because a row's
    // ancestors in its page, and the next one up, span at most `ROWS` depths.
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

/// Finds out whether all rows of a page have the same geometry.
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
