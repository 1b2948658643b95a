//! The edits that add, remove and move rows.
//!
//! The plain algorithm keeps all rows in one array, in depth-first order:
//!
//! ```text
//! insert:  shift every later row up by one, and write the new row
//! remove:  shift every later row down over the subtree
//! move:    remove the subtree's rows, adjust their depths, and insert them elsewhere
//! ```
//!
//! Each of those costs the size of the scene. Pages with gaps keep the work local:
//!
//! - **An insertion shifts rows only as far as the page's nearest gap** ([`insert`]). A long run of
//!   appends at one place cuts the page there once, and then fills new pages in turn.
//! - **A removal only makes rows dead** ([`remove`]), which leaves gaps.
//! - **A page that is full or under half full shares rows with its neighbours** ([`respread`]), so
//!   there is no compaction pass.
//! - **A large subtree moves as whole pages** ([`relocate`]). Its end pages are cut, its depths are
//!   rewritten, and its pages are listed elsewhere in the directory.
//! - **Flags and optional attributes move separately** ([`row`]), and only from pages that have
//!   any.
//!
//! An edit may move rows other than those it is given, so a [`Location`] does not survive one. The
//! code here holds a node's slot across such a step, and looks the row up again.

mod row;
mod insert;
mod remove;
mod relocate;
mod respread;

use std::num::Wrapping;

use pleach_simd::RowMask;

pub(crate) use self::insert::ForestNode;
pub(crate) use self::relocate::Destination;
pub(super) use self::row::{ExtrasStack, Row};
pub(crate) use self::row::{NO_GEOMETRY, RowContent, RowExtras};
use super::page::least_depth;
use super::{Location, PageId, Storage};
use crate::base::memory::release_excess;

/// Appends leave one row in this many empty. Gaps shorten insertions, and lengthen full updates.
const GAP_EVERY: usize = 16;

/// How many rows a page may use, and which of them appends leave empty.
#[derive(Clone, Copy, Debug)]
pub(super) struct PageLayout {
    /// How many rows a page may use. Only tests make it less than 64.
    pub(super) capacity: usize,
    /// The rows that appends fill. The others are gaps for later insertions.
    filled: RowMask,
    /// How many rows `filled` has.
    pub(super) fill: usize,
}

impl PageLayout {
    pub(super) fn new(capacity: usize) -> Self {
        let is_filled = |row: &usize| row % GAP_EVERY != GAP_EVERY - 1;
        let filled: RowMask = (0..capacity - 1).filter(is_filled).collect();
        Self {
            capacity,
            filled,
            fill: filled.len(),
        }
    }
}

/// How often each kind of rearrangement has happened, for tests.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EditCounters {
    /// Rows that were moved in memory. It wraps, because nothing resets it in a running program,
    /// and it could overflow a 32-bit `usize`.
    pub(crate) rows_moved: Wrapping<usize>,
    pub(crate) splits: usize,
    pub(crate) respreads: usize,
    pub(crate) splices: usize,
    /// Passes that brought inherited flags up to date. It wraps like `rows_moved`.
    pub(crate) inheritances: Wrapping<usize>,
}

impl Storage {
    /// Fills a dead row, and tells the slot table and the directory.
    #[inline(always)]
    pub(super) fn put(&mut self, at: Location, row: &Row) {
        self.fill(at, row);
        self.slots.set(row.id.slot(), at);
    }

    /// As [`Storage::put`], for a node whose slot leads to the row already.
    #[inline(always)]
    fn fill(&mut self, at: Location, row: &Row) {
        self.mark_layout_dirty(at.page());
        let mut page = self.pages.get_mut(at.page());
        if row.depth < page.header.min_depth {
            self.directory.set_min_depth(at.page(), row.depth);
        }
        page.write(at.row(), row);
    }

    /// Notes that a page's rows have come, gone or changed depth.
    #[inline]
    pub(super) fn mark_layout_dirty(&mut self, id: PageId) {
        self.touch_page(id).layout_dirty = true;
    }

    /// Recomputes a page's least depth, tells the directory, and marks the page's layout as dirty.
    fn refresh_min_depth(&mut self, id: PageId) {
        self.pages[id].min_depth = least_depth(self.page(id).depths);
        self.directory.set_min_depth(id, self.pages[id].min_depth);
        self.mark_layout_dirty(id);
    }

    /// Lists an empty page after `before`. The caller fills it.
    fn add_page_after(&mut self, before: PageId) -> PageId {
        let page = self.pages.allocate();
        self.directory.insert_after(before, page);
        page
    }

    /// Takes an empty page out of the order.
    fn drop_page(&mut self, id: PageId) {
        self.directory.remove(id);
        self.pages.recycle(id);
    }

    /// Frees surplus spare pages. That changes the ids of other pages, so it comes last in an edit.
    #[inline]
    fn release_pages(&mut self) {
        if !self.pages.has_surplus() {
            return;
        }
        self.mark_dirty_pages();
        self.pages.trim(|page, old, new| {
            self.directory.rename(old, new);
            self.directory.mark(new);
            self.history.rename(old, new);
            self.counters.rows_moved += page.live.len();
            for row in page.live {
                let slot = page.ids[row].slot();
                self.slots.set(slot, Location::new(new, row));
            }
        });
        self.directory.forget_beyond(self.pages.headers.len());
        self.written.clear();
        release_excess(&mut self.written, self.pages.headers.len());
    }
}
