//! Searches that take near boxes first, so that what they find can rule out the rest: along a ray, and
//! around a point.

use std::slice;

use pleach_simd::{
    BoxBlock, BoxColumn, Column, Kernels, LANES, PACKED_ROWS, PackedBoxes, RoughRay, RowMask,
    prefetch,
};

use super::index::Trees;
use super::source::{Group, Part};
use super::{AttributeFilter, Extent, Source};
use crate::base::box_tree::{Hits, NearestFirst, with_unpacked};
use crate::storage::{Location, PageRows};
use crate::types::Slot;

/// What the index spends on a node that it finds, in boxes tested by a scan.
const VISIT_COST: usize = 32;
/// After so many boxes, a search of the index stops estimating. An estimate cannot tell apart boxes that are
/// a millionth as large as they are far, and would pass every one of them.
const MAX_ESTIMATED: usize = 2048;

/// A way to tell how far boxes are, up to a limit.
pub(crate) trait Gauge {
    /// Those of `rows` whose boxes lie within the limit. It writes their distances, which are not negative,
    /// and no greater for a box than for any box within it.
    fn measure(
        &self,
        kernels: Kernels,
        boxes: &[BoxBlock],
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask;

    /// As [`measure`](Self::measure), for the children of a node of the index. It may pass more of them, and
    /// make their distances less.
    #[inline(always)]
    fn estimate(
        &self,
        kernels: Kernels,
        boxes: &BoxBlock,
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        self.measure(kernels, slice::from_ref(boxes), rows, distances)
    }

    /// The same, for the items of a leaf.
    #[inline(always)]
    fn estimate_packed(
        &self,
        kernels: Kernels,
        packed: &PackedBoxes,
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        with_unpacked(kernels, packed, rows, |boxes| {
            self.measure(kernels, boxes, rows, distances)
        })
    }

    /// How many of the index's items may be looked up in vain before the search gives up. With zero, it scans.
    #[inline]
    fn patience(&self) -> usize {
        usize::MAX
    }

    fn limit(&self) -> f32;

    fn set_limit(&mut self, limit: f32);
}

impl Gauge for RoughRay {
    #[inline(always)]
    fn measure(
        &self,
        kernels: Kernels,
        boxes: &[BoxBlock],
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        kernels.hit_by_ray(&self.ray, boxes, rows, distances)
    }

    #[inline(always)]
    fn estimate(
        &self,
        kernels: Kernels,
        boxes: &BoxBlock,
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        kernels.near_ray(self, boxes, distances) & rows
    }

    #[inline(always)]
    fn estimate_packed(
        &self,
        kernels: Kernels,
        packed: &PackedBoxes,
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        kernels.packed_near_ray(self, packed, rows, distances)
    }

    #[inline]
    fn limit(&self) -> f32 {
        self.ray.far
    }

    #[inline]
    fn set_limit(&mut self, limit: f32) {
        self.ray.far = limit;
    }
}

/// Distances from a finite point, to the boxes that no section plane cuts away whole.
pub(crate) struct Around<'a> {
    pub(crate) center: [f32; 3],
    pub(crate) radius: f32,
    pub(crate) filter: &'a crate::Filter,
    /// See [`Gauge::patience`]. If few nodes pass the filter, the nearest of them lies beyond most others.
    pub(crate) patience: usize,
}

impl Gauge for Around<'_> {
    #[inline]
    fn measure(
        &self,
        kernels: Kernels,
        boxes: &[BoxBlock],
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        let near = kernels.near_point(self.center, self.radius, boxes, rows, distances);
        match self.filter.sections.as_slice() {
            [] => near,
            sections => kernels.touch_frustum(sections, boxes, near),
        }
    }

    #[inline]
    fn patience(&self) -> usize {
        self.patience
    }

    #[inline]
    fn limit(&self) -> f32 {
        self.radius
    }

    #[inline]
    fn set_limit(&mut self, limit: f32) {
        self.radius = limit;
    }
}

impl Source<'_> {
    /// Calls `visit` with each row of an extent whose world box lies within a gauge's limit, and with its
    /// distance. If `visit` returns a distance, the rows beyond it are left out from then on. It returns false
    /// if it has run out of [patience](Gauge::patience).
    pub(crate) fn nearest_first(
        self,
        extent: Extent,
        gauge: impl Gauge,
        attributes: AttributeFilter,
        visit: impl FnMut(Location, f32) -> Option<f32>,
    ) -> bool {
        let patience = gauge.patience();
        let mut walk = Walk {
            source: self,
            extent,
            gauge,
            attributes,
            visit,
            tested: 0,
            visited: 0,
            refused: 0,
        };
        if let Some(trees) = self
            .index
            .trees(self.storage, &extent)
            .filter(|_| patience > 0)
        {
            walk.through_index(trees);
            let is_finished = walk.refused <= patience;
            is_finished.then(|| self.index.record_use());
            return is_finished;
        }
        self.roots_of(extent, |part| walk.enter(part));
        let excess = walk.tested.saturating_sub(VISIT_COST * walk.visited);
        self.index.record_scan(self.storage, &extent, excess);
        true
    }
}

/// The state of one search.
struct Walk<'a, G, V> {
    source: Source<'a>,
    extent: Extent,
    /// Its limit falls to each distance that `visit` returns.
    gauge: G,
    attributes: AttributeFilter,
    visit: V,
    /// How many boxes it has tested, and how many nodes it has visited.
    tested: usize,
    visited: usize,
    /// How many items of the index have had no row to visit.
    refused: usize,
}

impl<'a, G: Gauge, V: FnMut(Location, f32) -> Option<f32>> Walk<'a, G, V> {
    #[inline]
    fn enter(&mut self, part: Part<'a>) {
        match part {
            Part::Rows(rows) => self.enter_rows(rows),
            Part::Group(group) => self.enter_group(group),
        }
    }

    fn enter_group(&mut self, group: Group<'a>) {
        let mut hits = self.test(group.boxes(), group.entries);
        let mut next = hits.take_nearest(self.gauge.limit());
        while let Some(entry) = next.filter(|&entry| hits.distances[entry] <= self.gauge.limit()) {
            // Choose the next entry early, so that its page loads while this one is searched.
            next = hits.take_nearest(self.gauge.limit());
            if let Some(Part::Rows(coming)) = next.map(|next| self.source.child(group, next)) {
                prefetch(&self.source.storage[coming.page]);
                prefetch(self.source.storage.world(coming.page).boxes);
            }
            self.enter(self.source.child(group, entry));
        }
    }

    fn enter_rows(&mut self, PageRows { page, rows }: PageRows) {
        let source = self.source;
        let rows = rows & self.attributes.rows(source.storage.page(page));
        let test = |boxes: &BoxColumn, rows| self.test(&boxes.0, rows);
        let mut hits = source.with_boxes(PageRows { page, rows }, test);
        while let Some(row) = hits.take_nearest(self.gauge.limit()) {
            self.visited += 1;
            if let Some(distance) = (self.visit)(Location::new(page, row), hits.distances[row]) {
                self.gauge.set_limit(self.gauge.limit().min(distance));
            }
        }
    }

    #[inline(always)]
    fn test(&mut self, boxes: &[BoxBlock], rows: RowMask) -> Hits {
        self.tested += rows.len();
        Hits::of(|distances| {
            self.gauge
                .measure(self.source.kernels, boxes, rows, distances)
        })
    }

    fn through_index(&mut self, trees: &'a Trees) {
        let (kernels, storage) = (self.source.kernels, self.source.storage);
        let mut settled = InTree {
            walk: self,
            prefetch: |id| storage.prefetch_slot(Slot(id)),
            rows: |id| PageRows::only(storage.location(Slot(id))),
        };
        trees.settled.tree().nearest_first(kernels, &mut settled);
        let clumps = &trees.loose.clumps;
        let mut loose = InTree {
            walk: self,
            prefetch: |id| prefetch(&clumps[id as usize]),
            rows: |id| clumps[id as usize],
        };
        trees.loose.tree.nearest_first(kernels, &mut loose);
    }
}

/// A search in one of the index's trees, with the way from an item's id to its rows.
struct InTree<'w, 'a, G, V, P, R> {
    walk: &'w mut Walk<'a, G, V>,
    prefetch: P,
    rows: R,
}

impl<G, V, P, R> NearestFirst for InTree<'_, '_, G, V, P, R>
where
    G: Gauge,
    V: FnMut(Location, f32) -> Option<f32>,
    P: Fn(u32),
    R: Fn(u32) -> PageRows,
{
    #[inline(always)]
    fn measure(
        &mut self,
        boxes: &[BoxBlock],
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        let Walk {
            source,
            gauge,
            tested,
            ..
        } = &mut *self.walk;
        *tested += LANES;
        match *tested < MAX_ESTIMATED {
            true => gauge.estimate(source.kernels, &boxes[0], rows, distances),
            false => gauge.measure(source.kernels, boxes, rows, distances),
        }
    }

    #[inline(always)]
    fn measure_packed(
        &mut self,
        kernels: Kernels,
        packed: &PackedBoxes,
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        let Walk { gauge, tested, .. } = &mut *self.walk;
        *tested += PACKED_ROWS;
        match *tested < MAX_ESTIMATED {
            true => gauge.estimate_packed(kernels, packed, rows, distances),
            false => with_unpacked(kernels, packed, rows, |boxes| {
                gauge.measure(kernels, boxes, rows, distances)
            }),
        }
    }

    #[inline]
    fn limit(&self) -> f32 {
        self.walk.gauge.limit()
    }

    #[inline]
    fn prefetch(&self, id: u32) {
        (self.prefetch)(id);
    }

    #[inline]
    fn visit(&mut self, id: u32) {
        let (storage, PageRows { page, rows }) = (self.walk.source.storage, (self.rows)(id));
        let (columns, world) = (storage.page(page), storage.world(page));
        rows.blocks()
            .for_each(|block| prefetch(&world.boxes.0[block]));
        // A single row has passed by a box that is nearly its own, so its visit is all but certain.
        if let (Some(row), 1) = (rows.first(), rows.len()) {
            prefetch(&columns.ids[row / LANES * LANES]);
            prefetch(&columns.locals[row]);
            prefetch(&world.matrices[row]);
        }
        let rows = rows & self.walk.extent.rows_in(storage, page);
        let (visited, walk) = (self.walk.visited, &mut *self.walk);
        walk.enter_rows(PageRows { page, rows });
        walk.refused += usize::from(walk.visited == visited);
        if walk.refused > walk.gauge.patience() {
            // No box lies at a negative distance.
            walk.gauge.set_limit(-1.0);
        }
    }
}
