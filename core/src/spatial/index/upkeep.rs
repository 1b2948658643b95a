//! Builds the index, and makes it follow each update.
//!
//! The plain algorithm is:
//!
//! ```text
//! for node in the settled nodes whose boxes have changed:
//!     if its leaf holds the new box:  pack that   else:  it is loose now
//! for node in the loose nodes:
//!     if it has not moved for some updates:  insert it, and it is settled
//! if any loose node has changed:  build their tree
//! ```
//!
//! - **It works on masks,** which follow their rows through edits. A new row is in none, and so is loose. A
//!   traveller costs nothing here, since it is not settled.
//! - **An object that moves twice in a row is let go at once.** As one clump it costs less than its parts do
//!   in place.
//! - **Rows that came together settle together,** since a whole tile makes good twigs of its own. But only so
//!   many settle in one update.
//! - **If much of the scene is new or has come to rest,** a new build is quicker, and gives a better tree.

use std::mem;

use pleach_simd::{LANES, ROWS, RowMask, prefetch};

use super::IndexParams;
use super::handles::{Handles, listable_rows};
use super::items::{Mover, collect_items, count_rows, push_items, read_boxes};
use super::loose::{Loose, segments};
use super::usage::{INSERT_COST, MOVE_COST, Usage};
use crate::base::box_tree::{DynamicTree, Item};
use crate::base::lookahead;
use crate::base::memory::{entry_at, heap_bytes, release_excess};
use crate::base::tuning::Tuning;
use crate::math::{Precise, difference, narrow};
use crate::storage::{IndexMasks, IndexedRows, PageId, PageRows, Span, StaleRows, Storage};

/// A clump may be this many times as large as a typical leaf of settled nodes.
const CLUMP_GIRTH: f32 = 2.0;
/// The fewest rows that count as an object.
const OBJECT_ROWS: usize = 4;
/// About one node in so many may settle in one update.
const SETTLING_ONE_IN: usize = 64;
/// How many updates new rows have to rest, if their page has no other loose rows.
const FIRST_REST: u8 = 2;

/// The two trees, with scratch space for their upkeep.
#[derive(Debug)]
pub(in crate::spatial) struct Trees {
    /// Its ids are slots.
    pub(in crate::spatial) settled: DynamicTree,
    pub(in crate::spatial) handles: Handles,
    pub(in crate::spatial) loose: Loose,
    /// Whether the rows or the boxes of loose nodes may differ from those in their tree.
    is_loose_stale: bool,
    /// Whether some rows have been updated since it last followed the scene. That outlasts a partial update.
    has_stale_rows: bool,
    /// The greatest girth of a clump.
    clump_girth: f32,
    /// The origin that the settled nodes' boxes are relative to.
    origin: Precise,
    /// By page id, in how many updates its loose rows that have not stirred will settle. It is zero if the
    /// page had no loose rows. Rows that move to another page take that page's turn.
    turns: Vec<u8>,
    /// The pages that the update at hand concerns.
    pages: Vec<PageId>,
    /// First the rows that move in place, then those that settle.
    parts: Vec<PageRows>,
    /// The next list of loose rows.
    loose_pages: Vec<PageRows>,
    items: Vec<Item>,
    mover: Mover,
}

/// How upkeep has ended. Unless it has followed the scene, the trees are unusable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    Followed,
    NeedsBuild,
    TooCostly,
}

impl Trees {
    /// Settles every node of an updated scene that has a box.
    pub(super) fn build(storage: &mut Storage, params: IndexParams<'_>) -> Self {
        let mut masks = IndexMasks::with_room(storage.pages.id_count());
        let boxed = storage
            .node_pages()
            .map(|PageRows { page, rows }| PageRows {
                page,
                rows: rows & storage[page].has_box,
            });
        let parts = Vec::from_iter(boxed);
        let (mut settled, mut handles) = (None, Handles::new(storage.slot_count()));
        let build_tree = || {
            let (items, slots) = (collect_items(storage, &parts, params), storage.slot_count());
            let (leaf_rows, width) = (
                params.tuning.leaf_rows,
                params.tuning.branch_width.min(LANES),
            );
            settled = Some(DynamicTree::new(
                items,
                slots,
                leaf_rows,
                width,
                params.workers(),
            ));
        };
        let record_rows = || {
            let listable_rows = listable_rows(storage);
            for &part in &parts {
                let (settled, ordinary) = (part.rows, part.rows & listable_rows(part.page));
                handles.record(storage, part, ordinary);
                let rows = IndexedRows {
                    settled,
                    ordinary,
                    ..IndexedRows::default()
                };
                masks.set(part.page, rows);
            }
        };
        params.threads.join(storage.len(), build_tree, record_rows);
        let settled = settled.expect("the tree has been built");
        storage.history.index = Some(masks);
        Self {
            clump_girth: CLUMP_GIRTH * settled.typical_girth().unwrap_or(0.0),
            settled,
            handles,
            loose: Loose::default(),
            is_loose_stale: false,
            has_stale_rows: false,
            origin: storage.origin(),
            turns: Vec::new(),
            pages: Vec::new(),
            parts: Vec::new(),
            loose_pages: Vec::new(),
            items: Vec::new(),
            mover: Mover::default(),
        }
    }

    /// Whether they hold each box that the storage has. A scene that needs no update is no proof of that, since a
    /// despawn can remove all that a partial update has left stale.
    #[inline]
    pub(super) fn are_current(&self) -> bool {
        !(self.is_loose_stale | self.has_stale_rows)
    }

    /// Notes the rows whose boxes an update has recomputed.
    pub(super) fn note_stale(
        &mut self,
        storage: &mut Storage,
        pages: impl Iterator<Item = StaleRows>,
    ) {
        self.has_stale_rows = true;
        let masks = storage.history.index.as_mut().expect(HAS_MASKS);
        for StaleRows {
            page,
            boxes: rows,
            is_rearranged,
            ..
        } in pages
        {
            masks.add_stale(PageRows { page, rows });
            if is_rearranged && !self.is_loose_stale {
                self.is_loose_stale =
                    !(storage.pages[page].has_box - masks.get(page).settled).is_empty();
            }
        }
    }

    /// Takes out the settled nodes of a span.
    #[cold]
    pub(super) fn remove(&mut self, storage: &Storage, span: Span) {
        // Removing whole pages may leave the update nothing to do, and may give other pages new ids.
        self.is_loose_stale |= !self.loose.clumps.is_empty();
        let masks = storage.history.index.as_ref().expect(HAS_MASKS);
        for PageRows { page, rows } in storage.pages_of(span) {
            let (ids, rows) = (storage.page(page).ids, rows & masks.get(page).settled);
            let slots = rows.into_iter().map(|row| ids[row].slot().0);
            slots
                .clone()
                .for_each(|slot| self.settled.prefetch_entry(slot));
            slots
                .clone()
                .for_each(|slot| self.settled.prefetch_leaf(slot));
            slots.for_each(|slot| self.settled.remove(slot));
        }
    }

    /// Brings the trees up to date with an updated scene.
    pub(super) fn follow(
        &mut self,
        storage: &mut Storage,
        usage: &mut Usage,
        params: IndexParams<'_>,
    ) -> Outcome {
        let mut masks = storage.history.index.take().expect(HAS_MASKS);
        let outcome = params.kernels.with_instructions(
            #[inline(always)]
            || self.follow_with(storage, &mut masks, usage, params),
        );
        storage.history.index = Some(masks);
        self.fit_to(storage);
        outcome
    }

    #[inline(always)]
    fn follow_with(
        &mut self,
        storage: &Storage,
        masks: &mut IndexMasks,
        usage: &mut Usage,
        params: IndexParams<'_>,
    ) -> Outcome {
        (self.has_stale_rows, masks.is_behind) = (false, false);
        let pages = storage.pages.id_count();
        masks.drain(|page| self.pages.extend((page.index() < pages).then_some(page)));

        // A change of origin makes every row stale, and moves them all alike.
        let offset = difference(
            mem::replace(&mut self.origin, storage.origin()),
            self.origin,
        );
        if offset != [0.0; 3] && !self.settled.try_translate(narrow(offset).into()) {
            return Outcome::NeedsBuild;
        }

        let loose_before = count_rows(&self.loose.pages);
        let mut unsettled = self.release_leavers(storage, masks);
        if !usage.pay(MOVE_COST * (unsettled + count_rows(&self.parts))) {
            return Outcome::TooCostly;
        }
        self.mover
            .run(storage, &self.parts, &mut self.settled, params, |slot| {
                masks.unsettle(PageRows::only(storage.location(slot)));
                unsettled += 1;
            });
        self.parts.clear();

        let waiting = self.find_loose_and_resting(storage, masks, params.tuning);
        let resting = count_rows(&self.parts);
        let new =
            (count_rows(&self.loose_pages) + resting).saturating_sub(loose_before + unsettled);
        let many = storage.len() / 4 + params.tuning.index_build_cost * params.tuning.leaf_rows;
        if new.max(resting + waiting) > many || self.settled.is_oversized(storage.len()) {
            return Outcome::NeedsBuild;
        }

        self.settle_and_rebuild(storage, usage, params)
    }

    /// Inserts the rows of `parts` into the settled tree, and builds the loose one if that is stale.
    fn settle_and_rebuild(
        &mut self,
        storage: &Storage,
        usage: &mut Usage,
        params: IndexParams<'_>,
    ) -> Outcome {
        let (item_cost, resting) = (params.tuning.index_build_cost, count_rows(&self.parts));
        let is_loose_stale =
            mem::take(&mut self.is_loose_stale) || self.loose_pages != self.loose.pages;
        let mut clumps = 0;
        if is_loose_stale {
            mem::swap(&mut self.loose_pages, &mut self.loose.pages);
            clumps = self.loose.make_clumps(storage, self.clump_girth, params);
        }
        if !usage.pay(INSERT_COST * resting + item_cost * clumps) {
            return Outcome::TooCostly;
        }

        let mut rebuilt = 0;
        let mut settle = || {
            push_items(storage, &self.parts, &mut self.items);
            let read_boxes = |items: &mut [Item]| read_boxes(storage, items);
            rebuilt = (self.settled).insert_and_repair(&mut self.items, read_boxes, params.kernels);
        };
        match is_loose_stale {
            true => self.loose.build(params, settle),
            false => settle(),
        }
        if resting > 0 {
            let girth = self.settled.typical_girth();
            self.clump_girth = girth.map_or(self.clump_girth, |girth| CLUMP_GIRTH * girth);
        }
        match usage.pay(item_cost * rebuilt) {
            true => Outcome::Followed,
            false => Outcome::TooCostly,
        }
    }

    /// Takes out the stale settled rows that have lost their boxes or belong to travelling objects, and
    /// returns how many. It lists the other stale settled rows in `parts`.
    #[inline(always)]
    fn release_leavers(&mut self, storage: &Storage, masks: &mut IndexMasks) -> usize {
        let mut count = 0;
        for (index, &page) in self.pages.iter().enumerate() {
            // The second pass over the pages needs the same.
            if let Some(&coming) = self.pages.get(index + lookahead::INDEX_PAGES) {
                masks.prefetch(coming);
                prefetch(&storage[coming]);
            }
            let known = masks.get(page);
            let stale = known.stale & known.settled;
            if stale.is_empty() {
                continue;
            }
            let has_box = storage[page].has_box & storage[page].live;
            let (again, mut leaving) = (stale & known.stale_before, stale - has_box);
            if again.len() >= OBJECT_ROWS {
                for segment in segments(
                    storage,
                    PageRows {
                        page,
                        rows: has_box,
                    },
                ) {
                    let settled = segment.rows & known.settled;
                    if (settled - again).is_empty() && segment.is_tight(self.clump_girth) {
                        leaving |= settled;
                    }
                }
            }
            if !leaving.is_empty() {
                let ids = storage.page(page).ids;
                leaving
                    .into_iter()
                    .for_each(|row| self.settled.remove(ids[row].slot().0));
                masks.unsettle(PageRows {
                    page,
                    rows: leaving,
                });
                count += leaving.len();
            }
            let rows = stale - leaving;
            self.parts
                .extend((!rows.is_empty()).then_some(PageRows { page, rows }));
        }
        count
    }

    /// Lists the rows that stay loose in `loose_pages`, and those that are to settle in `parts`. It gets
    /// the handles up to date, and the masks ready for the next update. Returns how many more rows would
    /// settle if there were room.
    #[inline(always)]
    fn find_loose_and_resting(
        &mut self,
        storage: &Storage,
        masks: &mut IndexMasks,
        tuning: &Tuning,
    ) -> usize {
        self.loose_pages.clear();
        let (mut room, mut waiting) =
            (storage.len() / SETTLING_ONE_IN + ROWS * tuning.leaf_rows, 0);
        let listable_rows = listable_rows(storage);
        for page in self.pages.drain(..) {
            let mut known = masks.get(page);
            let settled_before = known.settled;
            let mut loose = (storage[page].has_box & storage[page].live) - known.settled;
            let stale = mem::take(&mut known.stale);
            let has_let_go = !known.stirred.is_empty();
            known.stale_before = Some(stale & known.settled)
                .filter(|rows| rows.len() >= OBJECT_ROWS)
                .unwrap_or_default();
            known.stirred = loose & (known.stirred | stale);
            self.is_loose_stale |= !(loose & stale).is_empty();
            let (turn, rest) = (
                entry_at(&mut self.turns, page.index(), 0),
                tuning.rest_updates as u8,
            );
            if *turn == 0 && has_let_go {
                *turn = rest;
            }
            let resting = loose - known.stirred;
            match *turn {
                _ if loose.is_empty() => *turn = 0,
                // The rows are new. Most that will ever move, such as bullets, do so at once.
                0 => (*turn, known.stirred) = (rest.min(FIRST_REST), RowMask::NONE),
                1 if resting.len() > room => waiting += resting.len(),
                1 => {
                    self.parts.extend((!resting.is_empty()).then_some(PageRows {
                        page,
                        rows: resting,
                    }));
                    (known.settled, loose) = (known.settled | resting, loose - resting);
                    (room, known.stirred) = (room - resting.len(), RowMask::NONE);
                    *turn = if loose.is_empty() { 0 } else { rest };
                }
                _ => *turn -= 1,
            }
            if !known.settled.is_empty() {
                let ordinary = known.settled & listable_rows(page);
                let changed = (ordinary - known.ordinary) | (known.ordinary - ordinary);
                let rows = changed | (known.settled - settled_before);
                self.handles
                    .record(storage, PageRows { page, rows }, ordinary);
                known.ordinary = ordinary;
            }
            masks.set(page, known);
            if !(loose | known.stale_before).is_empty() {
                masks.list(page);
            }
            self.loose_pages
                .extend((!loose.is_empty()).then_some(PageRows { page, rows: loose }));
        }
        waiting
    }

    /// Empties the scratch space, and frees what only an unusual update needed.
    fn fit_to(&mut self, storage: &Storage) {
        let pages = storage.pages.in_use();
        self.parts.clear();
        self.items.clear();
        release_excess(&mut self.pages, pages);
        release_excess(&mut self.parts, pages);
        release_excess(&mut self.items, storage.len() / SETTLING_ONE_IN);
        release_excess(&mut self.loose_pages, pages);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.settled.heap_bytes()
            + self.handles.heap_bytes()
            + self.loose.heap_bytes()
            + heap_bytes(&self.turns)
            + heap_bytes(&self.pages)
            + heap_bytes(&self.parts)
            + heap_bytes(&self.loose_pages)
            + heap_bytes(&self.items)
            + self.mover.heap_bytes()
    }
}

const HAS_MASKS: &str = "the storage has masks while there are trees";
