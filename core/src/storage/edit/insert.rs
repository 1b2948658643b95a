//! Adding nodes, and opening a dead row at a given place in the order.

use pleach_simd::{LANES, RowMask, prefetch};

use super::row::{Row, RowContent};
use crate::NodeId;
use crate::storage::page::AppendRun;
use crate::storage::shift::Shift;
use crate::storage::{Location, Storage};
use crate::types::Slot;

/// A node of a forest that is listed in depth-first order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ForestNode {
    /// How many ancestors it has within the forest.
    pub(crate) level: u32,
    pub(crate) content: RowContent,
}

impl Storage {
    /// Adds a blank node as the last child of `parent`.
    #[inline(always)]
    pub(crate) fn append_child(&mut self, parent: Location) -> NodeId {
        let (slot, depth) = (self.slot(parent), self.depth(parent) + 1);
        let inherited = self.inherited(parent);
        // A scene that is built depth first mostly ends with the parent or its last child, which saves a search.
        let end = self.last_in(self.directory.last());
        let before = if end == parent || self.parent(end) == slot {
            end
        } else {
            self.subtree(parent).last
        };
        let at = self.open_row_after(before);
        let id = self.create(at, slot, depth, RowContent::BLANK);
        if !inherited.is_empty() {
            self.inherit_on_spawn(&[id], inherited);
        }
        id
    }

    /// Adds a forest of `count` nodes as the last children of `parent`, and appends the new handles
    /// to `ids`.
    ///
    /// `describe` describes each node in turn, and may read it from this storage.
    pub(crate) fn append_forest(
        &mut self,
        parent: Slot,
        count: usize,
        mut describe: impl FnMut(&Self, usize) -> ForestNode,
        ids: &mut Vec<NodeId>,
    ) {
        let parent_at = self.location(parent);
        let (top_depth, inherited) = (self.depth(parent_at) + 1, self.inherited(parent_at));
        let mut cursor = self.subtree(parent_at).last;
        let is_large = count >= self.layout.capacity;
        if is_large {
            // Start as a long run of appends at the end of a page, which fills whole pages in turn.
            self.split_after(cursor);
            self.set_run(cursor, u8::MAX);
        }
        let mut ancestors = vec![parent];
        ids.reserve(count);
        for index in 0..count {
            let ForestNode { level, content } = describe(self, index);
            let parent = ancestors[level as usize];
            cursor = self.open_row_after(cursor);
            let id = self.create(cursor, parent, top_depth + level, content);
            ancestors.truncate(level as usize + 1);
            ancestors.push(id.slot());
            ids.push(id);
        }
        if !inherited.is_empty() {
            self.inherit_on_spawn(&ids[ids.len() - count..], inherited);
        }
        if is_large {
            self.mend_seam_after(self.slot(cursor));
            self.release_pages();
        }
    }

    /// Issues a handle, and writes the new node into the dead row `at`.
    #[inline(always)]
    fn create(&mut self, at: Location, parent: Slot, depth: u32, content: RowContent) -> NodeId {
        let id = NodeId(self.slots.insert(at));
        self.fill(at, &Row::new(id, parent, depth, content));
        id
    }

    /// Returns a dead row that comes straight after the node at `before`. That node may move to
    /// another row in the process.
    #[inline(always)]
    pub(super) fn open_row_after(&mut self, before: Location) -> Location {
        let page = &self[before.page()];
        let continues = usize::from(page.run.last_row) == before.row();
        let length = if continues { page.run.length } else { 0 };
        // A short run is a small object, which should share a page with its neighbours.
        let is_long = usize::from(length) >= self.layout.capacity / 2;
        let opened = if is_long && before.row() == page.last_row() {
            self.open_at_end(before)
        } else if let Some(opened) = self.shift_to_gap(before) {
            opened
        } else {
            self.open_in_full_page(before, is_long)
        };
        self.set_run(opened, length.saturating_add(1));
        opened
    }

    /// Records that a page's run of appends has `length` insertions and ends at `last`.
    #[inline]
    fn set_run(&mut self, last: Location, length: u8) {
        let last_row = last.row() as u8;
        self.pages[last.page()].run = AppendRun { last_row, length };
    }

    /// Opens a row after a page's last row, leaving the usual gaps. It starts a new page if need
    /// be.
    #[inline]
    fn open_at_end(&mut self, last: Location) -> Location {
        if let Some(row) = (self.layout.filled & RowMask::after(last.row())).first() {
            return Location::new(last.page(), row);
        }
        self.set_run(last, 0);
        Location::new(self.add_page_after(last.page()), 0)
    }

    #[cold]
    fn open_in_full_page(&mut self, before: Location, in_long_run: bool) -> Location {
        if in_long_run {
            // Moving the later rows to a page of their own saves shifting them again for each
            // further append of the run.
            self.split_after(before);
            return self.open_at_end(before);
        }
        let slot = self.slot(before);
        self.make_gaps(before.page());
        let opened = self.shift_to_gap(self.location(slot));
        opened.expect("a respread leaves a gap in every page")
    }

    /// Brings the page's nearest gap, if it has one, to just after `before`.
    fn shift_to_gap(&mut self, before: Location) -> Option<Location> {
        let page = before.page();
        let gaps = RowMask::before(self.layout.capacity) - self[page].live;
        let shift = Shift::to_open_after(before.row(), gaps)?;
        if shift.hole != shift.gap {
            self.mark_layout_dirty(page);
            let mut rows = self.pages.get_mut(page);
            rows.shift(&shift);
            for row in shift.touched - RowMask::only(shift.hole) {
                self.slots
                    .set(rows.ids[row].slot(), Location::new(page, row));
            }
            self.counters.rows_moved += shift.hole.abs_diff(shift.gap);
            if self.history.is_kept() {
                self.shift_history(page, &shift);
            }
        }
        Some(Location::new(page, shift.hole))
    }

    /// Prefetches what an insertion at or shortly after a row touches, so that the misses overlap.
    #[inline]
    pub(crate) fn prefetch_insertion(&self, at: Location) {
        // A scene that is being built has its last page in the cache.
        if at.page() == self.directory.last() {
            return;
        }
        let (page, world) = (self.page(at.page()), self.world(at.page()));
        prefetch(page.header);
        prefetch(page.depths);
        prefetch(&page.ids[at.row()]);
        prefetch(&page.locals[at.row()]);
        prefetch(&world.matrices[at.row()]);
        prefetch(&world.boxes.0[at.row() / LANES]);
    }
}
