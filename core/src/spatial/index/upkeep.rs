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
//! - **Pages take turns to settle their rows,** so that a new tile is spread over several updates.
//! - **If much of the scene is new or has come to rest,** a new build is quicker, and gives a better tree.

use std::mem;

use pleach_simd::{LANES, prefetch};

use super::IndexParams;
use super::loose::{Loose, segments};
use super::usage::{INSERT_COST, MOVE_COST, Usage};
use crate::base::box_tree::{DynamicTree, Item};
use crate::base::lookahead;
use crate::base::memory::{heap_bytes, release_excess};
use crate::math::{Precise, difference, narrow};
use crate::storage::{
    IndexMasks, IndexedRows, Location, PageId, PageRows, Span, StaleRows, Storage,
};
use crate::types::Slot;

/// A clump may be this many times as large as a typical leaf of settled nodes.
const CLUMP_GIRTH: f32 = 2.0;
/// The fewest rows that count as an object.
const OBJECT_ROWS: usize = 4;
/// How many moves are gathered at a time.
const MOVE_BATCH: usize = 512;

/// The two trees, with scratch space for their upkeep.
#[derive(Debug)]
pub(in crate::spatial) struct Trees {
    /// Its ids are slots.
    pub(in crate::spatial) settled: DynamicTree,
    pub(in crate::spatial) loose: Loose,
    /// Whether the rows or the boxes of loose nodes may differ from those in their tree.
    is_loose_stale: bool,
    /// The greatest girth of a clump.
    clump_girth: f32,
    /// The origin that the settled nodes' boxes are relative to.
    origin: Precise,
    /// How many updates it has followed.
    clock: usize,
    /// The pages that the update at hand concerns.
    pages: Vec<PageId>,
    /// First the rows that move in place, then those that settle.
    parts: Vec<PageRows>,
    /// The next list of loose rows.
    loose_pages: Vec<PageRows>,
    items: Vec<Item>,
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
        let mut items = Vec::with_capacity(parts.iter().map(|part| part.rows.len()).sum());
        push_items(storage, &parts, &mut items);
        for PageRows {
            page,
            rows: settled,
        } in parts
        {
            masks.set(
                page,
                IndexedRows {
                    settled,
                    ..IndexedRows::default()
                },
            );
        }
        storage.history.index = Some(masks);
        let (leaf_rows, width) = (
            params.tuning.leaf_rows,
            params.tuning.branch_width.min(LANES),
        );
        let settled = DynamicTree::new(
            items,
            storage.slot_count(),
            leaf_rows,
            width,
            params.threads,
        );
        Self {
            clump_girth: CLUMP_GIRTH * settled.typical_girth().unwrap_or(0.0),
            settled,
            loose: Loose::default(),
            is_loose_stale: false,
            origin: storage.origin(),
            clock: 0,
            pages: Vec::new(),
            parts: Vec::new(),
            loose_pages: Vec::new(),
            items: Vec::new(),
        }
    }

    /// Notes the rows whose boxes an update has recomputed.
    pub(super) fn note_stale(
        &mut self,
        storage: &mut Storage,
        pages: impl Iterator<Item = StaleRows>,
    ) {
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
        self.clock = self.clock.wrapping_add(1);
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
        unsettled += self.move_in_place(storage, masks);

        let rest_updates = params.tuning.rest_updates;
        self.find_loose_and_resting(storage, masks, rest_updates);
        let resting = count_rows(&self.parts);
        let new =
            (count_rows(&self.loose_pages) + resting).saturating_sub(loose_before + unsettled);
        let item_cost = params.tuning.index_build_cost;
        let many = storage.len() / 4 + item_cost * params.tuning.leaf_rows;
        if new.max(resting * rest_updates) > many || self.settled.is_oversized(storage.len()) {
            return Outcome::NeedsBuild;
        }

        self.items.clear();
        push_items(storage, &self.parts, &mut self.items);
        let rebuilt = self.settled.insert_and_repair(
            &self.items,
            |items| read_boxes(storage, items),
            params.threads,
        );
        if resting > 0 {
            let girth = self.settled.typical_girth();
            self.clump_girth = girth.map_or(self.clump_girth, |girth| CLUMP_GIRTH * girth);
        }
        let mut cost = INSERT_COST * resting + item_cost * rebuilt;

        let is_loose_stale =
            mem::take(&mut self.is_loose_stale) || self.loose_pages != self.loose.pages;
        if is_loose_stale {
            mem::swap(&mut self.loose_pages, &mut self.loose.pages);
            self.loose.make_clumps(storage, self.clump_girth);
            cost += item_cost * self.loose.clumps.len();
        }
        if !usage.pay(cost) {
            return Outcome::TooCostly;
        }
        if is_loose_stale {
            self.loose.build(params);
        }
        Outcome::Followed
    }

    /// Takes out the stale settled rows that have lost their boxes or belong to travelling objects, and
    /// returns how many. It lists the other stale settled rows in `parts`.
    #[inline(always)]
    fn release_leavers(&mut self, storage: &Storage, masks: &mut IndexMasks) -> usize {
        let mut count = 0;
        for &page in &self.pages {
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

    /// Packs the new boxes of the rows in `parts`, which it empties. It takes out those that have left their
    /// leaves, and returns how many.
    #[inline(always)]
    fn move_in_place(&mut self, storage: &Storage, masks: &mut IndexMasks) -> usize {
        let (mut count, tree) = (0, &mut self.settled);
        let mut parts = self.parts.iter().enumerate().peekable();
        while parts.peek().is_some() {
            self.items.clear();
            while let Some((index, &part)) = parts.next_if(|_| self.items.len() < MOVE_BATCH) {
                prefetch_items(storage, self.parts.get(index + lookahead::INDEX_PAGES));
                let items = items_of(storage, part).inspect(|item| tree.prefetch_entry(item.id));
                self.items.extend(items);
            }
            let first = self.items.iter().take(lookahead::INDEX_ITEMS);
            first.for_each(|item| tree.prefetch_leaf(item.id));
            for (index, item) in self.items.iter().enumerate() {
                if let Some(coming) = self.items.get(index + lookahead::INDEX_ITEMS) {
                    tree.prefetch_leaf(coming.id);
                }
                if !tree.try_move(item) {
                    tree.remove(item.id);
                    masks.unsettle(PageRows::only(storage.location(Slot(item.id))));
                    count += 1;
                }
            }
        }
        self.parts.clear();
        count
    }

    /// Lists the rows that stay loose in `loose_pages`, and those that are to settle in `parts`. It gets
    /// the masks ready for the next update.
    #[inline(always)]
    fn find_loose_and_resting(
        &mut self,
        storage: &Storage,
        masks: &mut IndexMasks,
        rest_updates: usize,
    ) {
        self.loose_pages.clear();
        for page in self.pages.drain(..) {
            let mut known = masks.get(page);
            let mut loose = (storage[page].has_box & storage[page].live) - known.settled;
            let stale = mem::take(&mut known.stale);
            known.stale_before = Some(stale & known.settled)
                .filter(|rows| rows.len() >= OBJECT_ROWS)
                .unwrap_or_default();
            known.stirred = loose & (known.stirred | stale);
            self.is_loose_stale |= !(loose & stale).is_empty();
            if !loose.is_empty()
                && self
                    .clock
                    .wrapping_add(page.index())
                    .is_multiple_of(rest_updates)
            {
                let rows = loose - mem::take(&mut known.stirred);
                self.parts
                    .extend((!rows.is_empty()).then_some(PageRows { page, rows }));
                (known.settled, loose) = (known.settled | rows, loose - rows);
            }
            masks.set(page, known);
            if !(loose | known.stale_before).is_empty() {
                masks.list(page);
            }
            self.loose_pages
                .extend((!loose.is_empty()).then_some(PageRows { page, rows: loose }));
        }
    }

    /// Empties the scratch space, and frees what only an unusual update needed.
    fn fit_to(&mut self, storage: &Storage) {
        let pages = storage.pages.in_use();
        self.parts.clear();
        self.items.clear();
        release_excess(&mut self.pages, pages);
        release_excess(&mut self.parts, pages);
        release_excess(&mut self.items, MOVE_BATCH + pages / 4);
        release_excess(&mut self.loose_pages, pages);
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.settled.heap_bytes()
            + self.loose.heap_bytes()
            + heap_bytes(&self.pages)
            + heap_bytes(&self.parts)
            + heap_bytes(&self.loose_pages)
            + heap_bytes(&self.items)
    }
}

const HAS_MASKS: &str = "the storage has masks while there are trees";

#[inline(always)]
fn count_rows(parts: &[PageRows]) -> usize {
    parts.iter().map(|part| part.rows.len()).sum()
}

/// The slots and boxes of some rows that have boxes.
#[inline(always)]
fn items_of(storage: &Storage, PageRows { page, rows }: PageRows) -> impl Iterator<Item = Item> {
    let (ids, boxes) = (storage.page(page).ids, storage.world(page).boxes);
    rows.counted().map(move |row| Item {
        bounds: boxes.get(row),
        id: ids[row].slot().0,
    })
}

/// Prefetches what [`items_of`] reads.
#[inline(always)]
fn prefetch_items(storage: &Storage, part: Option<&PageRows>) {
    if let Some(&PageRows { page, rows }) = part {
        let (ids, boxes) = (storage.page(page).ids, storage.world(page).boxes);
        for block in rows.blocks() {
            prefetch(&ids[block * LANES]);
            prefetch(&boxes.0[block]);
        }
    }
}

fn push_items(storage: &Storage, parts: &[PageRows], items: &mut Vec<Item>) {
    for (index, &part) in parts.iter().enumerate() {
        prefetch_items(storage, parts.get(index + lookahead::INDEX_PAGES));
        items.extend(items_of(storage, part));
    }
}

/// Fills in the boxes of settled nodes. Each pass starts all the cache misses that the next waits for.
fn read_boxes(storage: &Storage, items: &mut [Item]) {
    let row = |item: &Item| -> Location { storage.location(Slot(item.id)) };
    items
        .iter()
        .for_each(|item| storage.prefetch_slot(Slot(item.id)));
    for at in items.iter().map(row) {
        prefetch(&storage.world(at.page()).boxes.0[at.row() / LANES]);
    }
    for item in items {
        let at = row(item);
        item.bounds = storage.world(at.page()).boxes.get(at.row());
    }
}
