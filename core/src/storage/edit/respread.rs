//! Splitting and merging pages, so that none stays full or nearly empty.
//!
//! A *respread* takes the rows of a few neighbouring pages, called a *window*, and spreads them
//! evenly over as many pages as they need.

use std::mem;

use pleach_simd::RowMask;

use super::row::Row;
use crate::storage::{Arena, Directory, Location, PageId, PageRows, Storage};
use crate::types::Slot;

/// How many neighbouring pages share their rows in a respread. Splitting a full page alone would
/// leave two pages half empty. A window of four makes edits about 6% faster, but scenes that have
/// been edited for a long time 3% larger.
const WINDOW: usize = 6;

/// Consecutive pages: the first, how many there are, and how many live rows they hold.
struct PageWindow {
    first: PageId,
    pages: usize,
    rows: usize,
}

impl Storage {
    /// Gives a full page a gap, adding a page only if its neighbours are nearly full too.
    pub(super) fn make_gaps(&mut self, full: PageId) {
        let window = self.window_around(full);
        let capacity = self.layout.capacity;
        let fullest = capacity - capacity.div_ceil(16);
        self.respread(&window, window.pages.max(window.rows.div_ceil(fullest)));
    }

    /// Merges a page with its neighbours if it is under half full, and their rows fit in fewer
    /// pages.
    #[inline]
    pub(super) fn merge_if_thin(&mut self, page: PageId) {
        if (1..self.layout.capacity / 2).contains(&self[page].live.len()) {
            let window = self.window_around(page);
            let needed = window.rows.div_ceil(self.layout.fill);
            if needed < window.pages {
                self.respread(&window, needed);
            }
        }
    }

    /// Tidies up after a split behind the node in `slot`: merges the node's page, or the next page,
    /// if it was left under half full.
    pub(super) fn mend_seam_after(&mut self, slot: Slot) {
        if let Some(next) = self.directory.next(self.location(slot).page()) {
            self.merge_if_thin(next);
        }
        self.merge_if_thin(self.location(slot).page());
    }

    /// Makes `last` the last row of its page, moving any that follow to a new page.
    pub(super) fn split_after(&mut self, last: Location) {
        let tail = self[last.page()].live & RowMask::after(last.row());
        if tail.is_empty() {
            return;
        }
        self.counters.splits += 1;
        let (mut rows, mark) = (mem::take(&mut self.unplaced), self.stack_mark());
        self.take_rows(last.page(), tail, &mut rows);
        let page = self.add_page_after(last.page());
        self.spread(page, &rows);
        self.pop_extras(mark);
        rows.clear();
        self.unplaced = rows;
    }

    /// Copies every row to fresh pages with the usual gaps, and frees the old ones.
    pub(crate) fn repack(&mut self, branch_width: usize) {
        let order: Vec<PageId> = self.pages_of(self.everything()).map(|p| p.page).collect();
        // The old pages and the new share their ids, so all history is taken out before any is put
        // back.
        let start = self.stack_mark();
        if self.history.is_kept() {
            for &page in &order {
                let rows = self[page].live;
                self.lift_history(PageRows { page, rows });
            }
            self.history.release_masks();
        }
        let mut old = mem::take::<Arena>(&mut self.pages);
        self.pages
            .worlds
            .keep_previous(self.history.motion.is_some());
        let mut page = self.pages.allocate();
        self.directory = Directory::new(page, branch_width);
        let mut vacant = self.layout.filled.into_iter();
        for source in order {
            let mark = self.stack_mark();
            self.extras_stack.push(old.get(source), old[source].live);
            let source = old.get_mut(source);
            for from in source.header.live {
                let to = vacant.next().unwrap_or_else(|| {
                    page = self.add_page_after(page);
                    vacant = (self.layout.filled - RowMask::only(0)).into_iter();
                    0
                });
                self.put(Location::new(page, to), &source.read(from));
            }
            self.pop_extras(mark);
        }
        self.pop_extras(start);
        self.history.in_transit = Vec::new();
        self.slots.shrink_to_fit();
        self.counters.rows_moved += self.len();
        (self.in_transit, self.unplaced) = (Vec::new(), Vec::new());
        (self.extras_stack, self.written) = Default::default();
    }

    /// Up to [`WINDOW`] consecutive pages around `page`.
    fn window_around(&self, page: PageId) -> PageWindow {
        let (mut first, mut last) = (page, page);
        let (mut pages, mut rows) = (1, self[page].live.len());
        // Grows on alternate sides, or on one side near an end of the order.
        for step in 0..2 * WINDOW {
            let (end, beyond) = if step % 2 == 0 {
                let next = self.directory.next(last);
                (&mut last, next)
            } else {
                let previous = self.directory.previous(first);
                (&mut first, previous)
            };
            if let Some(neighbour) = beyond {
                *end = neighbour;
                (pages, rows) = (pages + 1, rows + self[neighbour].live.len());
            }
            if pages == WINDOW {
                break;
            }
        }
        PageWindow { first, pages, rows }
    }

    /// Shares a window's rows out evenly between `pages` pages.
    #[cold]
    fn respread(&mut self, window: &PageWindow, pages: usize) {
        self.counters.respreads += 1;
        let (mut rows, mark) = (mem::take(&mut self.unplaced), self.stack_mark());
        rows.reserve_exact(WINDOW * self.layout.capacity);
        let mut next = Some(window.first);
        for index in 0..window.pages {
            let page = next.expect("a window lies within the order");
            next = self.directory.next(page);
            self.take_rows(page, self[page].live, &mut rows);
            if index >= pages {
                self.drop_page(page);
            }
        }
        let mut page = window.first;
        for index in 0..pages {
            if index >= window.pages {
                page = self.add_page_after(page);
            } else if index > 0 {
                page = self.directory.next(page).expect("it was kept above");
            }
            let part = index * rows.len() / pages..(index + 1) * rows.len() / pages;
            self.spread(page, &rows[part]);
        }
        self.pop_extras(mark);
        rows.clear();
        self.unplaced = rows;
    }

    /// Moves rows from a page to the end of `taken`.
    fn take_rows(&mut self, id: PageId, rows: RowMask, taken: &mut Vec<Row>) {
        self.mark_layout_dirty(id);
        self.push_extras(PageRows { page: id, rows });
        let mut page = self.pages.get_mut(id);
        taken.extend(rows.into_iter().map(|row| page.read(row)));
        page.clear(rows);
        self.refresh_min_depth(id);
    }

    /// Fills an empty page, with even gaps.
    fn spread(&mut self, page: PageId, rows: &[Row]) {
        let mut columns = self.pages.get_mut(page);
        for (index, values) in rows.iter().enumerate() {
            let row = index * self.layout.capacity / rows.len();
            columns.write(row, values);
            self.slots.set(values.id.slot(), Location::new(page, row));
        }
        self.directory.set_min_depth(page, columns.header.min_depth);
        self.mark_layout_dirty(page);
        self.counters.rows_moved += rows.len();
    }
}
