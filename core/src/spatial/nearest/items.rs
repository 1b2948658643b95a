//! From an item of the index to its nodes, and to their own boxes.

use std::slice;

use pleach_simd::{BoxBlock, Column, LANES, RowMask, prefetch};

use super::parts::Item;
use super::{Gauge, Met, NearestFirst, Reads, Visit};
use crate::spatial::index::Trees;
use crate::storage::{Location, PageRows};
use crate::types::Slot;

impl<G: Gauge> NearestFirst<'_, G> {
    /// Prefetches what [`NearestFirst::visit_item`] reads first.
    #[inline(always)]
    pub(super) fn prefetch_item(&self, item: Item, trees: &Trees) {
        let storage = self.source.storage;
        let Some(slot) = item.slot() else {
            let &PageRows { page, rows } = item.clump(trees);
            let boxes = &storage.world(page).boxes.0;
            prefetch(&storage[page]);
            return rows.blocks().for_each(|block| prefetch(&boxes[block]));
        };
        // It has passed by a box that is nearly its own, so its visit is all but certain.
        let at = storage.location(slot);
        prefetch(&storage[at.page()]);
        match self.reads {
            Reads::Handles => prefetch(&storage.world(at.page()).boxes.0[at.row() / LANES]),
            Reads::Shapes => self.prefetch_shape(at),
        }
    }

    #[inline(always)]
    fn prefetch_shape(&self, at: Location) {
        let storage = self.source.storage;
        prefetch(&storage.world(at.page()).matrices[at.row()]);
        prefetch(&storage.local(at).geometry);
    }

    /// `distances` is scratch.
    #[inline(always)]
    pub(super) fn visit_item(
        &mut self,
        item: Item,
        trees: &Trees,
        distances: &mut Column<f32>,
        visit: &mut impl Visit,
    ) {
        let visited = self.visited;
        match item.slot() {
            Some(slot) => self.visit_settled(slot, distances, visit),
            None => self.visit_clump(*item.clump(trees), visit),
        }
        self.refused += usize::from(self.visited == visited);
        if self.has_given_up() {
            // No box lies at a negative distance, so that ends the search.
            self.gauge.set_limit(-1.0);
        }
    }

    #[inline(always)]
    fn visit_settled(&mut self, slot: Slot, distances: &mut Column<f32>, visit: &mut impl Visit) {
        let (source, storage) = (self.source, self.source.storage);
        let at = storage.location(slot);
        let page = storage.page(at.page());
        let wanted =
            page.has_box & self.extent.rows_in(storage, at.page()) & self.attributes.rows(page);
        if !wanted.contains(at.row()) {
            return;
        }
        let (world, lane) = (storage.world(at.page()), at.row() % LANES);
        let mut own;
        let block = match self.reads {
            Reads::Handles => &world.boxes.0[at.row() / LANES],
            // The visit reads all that the box is made of, so working it out again spares a miss.
            Reads::Shapes => {
                let bounds =
                    storage.compute_world_box(at, &world.matrices[at.row()], source.local_boxes);
                own = BoxBlock::EMPTY;
                own.set(lane, bounds.expect("the row has a box"));
                &own
            }
        };
        self.tested += 1;
        let hits = self.gauge.measure(
            source.kernels,
            slice::from_ref(block),
            RowMask::only(lane),
            distances,
        );
        if !hits.is_empty() {
            let (node, distance) = (storage.node(slot), distances[lane]);
            self.visit_row(Met { at, node, distance }, visit);
        }
    }

    #[inline(always)]
    fn visit_clump(&mut self, PageRows { page, rows }: PageRows, visit: &mut impl Visit) {
        let storage = self.source.storage;
        let rows = rows & self.extent.rows_in(storage, page);
        let mut hits = self.test_rows(PageRows { page, rows });
        if self.reads == Reads::Shapes {
            for row in hits.rows {
                self.prefetch_shape(Location::new(page, row));
                prefetch(&storage.page(page).ids[row]);
            }
        }
        self.visit_hits(page, &mut hits, visit);
    }
}
