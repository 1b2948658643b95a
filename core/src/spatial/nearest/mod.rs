//! Searches that take near boxes first, so that what they find can rule out the rest: along a ray, and
//! around a point.
//!
//! A [`Gauge`] says how far boxes are. This file goes down the directory, and [`frontier`] through the index.

mod gauge;
mod queue;
mod parts;
mod items;
mod frontier;

use pleach_simd::{BoxBlock, BoxColumn, RowMask, prefetch};

pub(crate) use self::frontier::Frontier;
pub(crate) use self::gauge::{Around, Gauge};
use super::index::Trees;
use super::source::{Group, Part};
use super::{AttributeFilter, Extent, Source};
use crate::NodeId;
use crate::base::box_tree::Hits;
use crate::storage::{Location, PageId, PageRows};

/// What the index spends on a node that it finds, in boxes tested by a scan.
const VISIT_COST: usize = 32;

/// A node whose world box lies within a gauge's limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Met {
    pub(crate) at: Location,
    pub(crate) node: NodeId,
    /// How far away that box is.
    pub(crate) distance: f32,
}

/// Takes a node. If it returns a distance, the nodes beyond that are left out from then on.
trait Visit: FnMut(Met) -> Option<f32> {}

impl<V: FnMut(Met) -> Option<f32>> Visit for V {}

/// What the visits of a search read, so that it can be prefetched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reads {
    /// Nothing more than they are given.
    Handles,
    /// The nodes' world matrices and geometries.
    Shapes,
}

/// A search for the rows of an extent whose world boxes lie within a gauge's limit.
pub(crate) struct NearestFirst<'a, G> {
    source: Source<'a>,
    /// The index, if that serves the search.
    trees: Option<&'a Trees>,
    extent: Extent,
    /// Its limit falls to each distance that a visit returns.
    gauge: G,
    attributes: AttributeFilter,
    reads: Reads,
    /// How many boxes it has tested, and how many nodes it has visited.
    tested: usize,
    visited: usize,
    /// How many items of the index have had no row to visit.
    refused: usize,
}

impl<'a, G: Gauge> NearestFirst<'a, G> {
    #[inline]
    pub(crate) fn new(
        source: Source<'a>,
        extent: Extent,
        gauge: G,
        attributes: AttributeFilter,
        reads: Reads,
    ) -> Self {
        // One test decides a whole page, which is quicker than any way through a tree.
        let has_pages = source.storage.pages.in_use() > 1;
        let trees = source.index.trees(source.storage, &extent);
        Self {
            source,
            trees: trees.filter(|_| has_pages && gauge.patience() > 0),
            extent,
            gauge,
            attributes,
            reads,
            tested: 0,
            visited: 0,
            refused: 0,
        }
    }

    /// Visits the rows, roughly from near to far.
    #[inline]
    pub(crate) fn run(&mut self, mut visit: impl FnMut(Met) -> Option<f32>) {
        let mut frontier = None;
        while self.advance(&mut frontier, &mut visit) {}
    }

    /// Does as much of [`NearestFirst::run`] as it can without waiting for memory, and returns whether any is
    /// left. A scan needs no frontier, so one is made on first use. It is empty after the last call.
    #[inline(always)]
    pub(crate) fn advance(
        &mut self,
        frontier: &mut Option<Frontier>,
        visit: &mut impl FnMut(Met) -> Option<f32>,
    ) -> bool {
        let Some(trees) = self.trees else {
            self.scan(visit);
            return false;
        };
        let frontier = frontier.get_or_insert_with(Frontier::new);
        if self.tested == 0 {
            frontier.start(trees);
        }
        frontier.step(self, trees, visit);
        if frontier.is_empty() && !self.has_given_up() {
            self.source.index.record_use();
        }
        !frontier.is_empty()
    }

    /// Whether it has run out of [patience](Gauge::patience), and so may have missed some rows.
    #[inline]
    pub(crate) fn has_given_up(&self) -> bool {
        self.refused > self.gauge.patience()
    }

    #[inline(never)]
    fn scan(&mut self, visit: &mut impl Visit) {
        let (source, extent) = (self.source, self.extent);
        source.roots_of(extent, |part| self.enter(part, visit));
        let excess = self.tested.saturating_sub(VISIT_COST * self.visited);
        source.index.record_scan(source.storage, &extent, excess);
    }

    #[inline]
    fn enter(&mut self, part: Part<'a>, visit: &mut impl Visit) {
        match part {
            Part::Rows(rows) => {
                let mut hits = self.test_rows(rows);
                self.visit_hits(rows.page, &mut hits, visit);
            }
            Part::Group(group) => self.enter_group(group, visit),
        }
    }

    fn enter_group(&mut self, group: Group<'a>, visit: &mut impl Visit) {
        let mut hits = self.test(group.boxes(), group.entries);
        let mut next = hits.take_nearest(self.gauge.limit());
        while let Some(entry) = next.filter(|&entry| hits.distances[entry] <= self.gauge.limit()) {
            // Choose the next entry early, so that its page loads while this one is searched.
            next = hits.take_nearest(self.gauge.limit());
            if let Some(Part::Rows(coming)) = next.map(|next| self.source.child(group, next)) {
                prefetch(&self.source.storage[coming.page]);
                prefetch(self.source.storage.world(coming.page).boxes);
            }
            self.enter(self.source.child(group, entry), visit);
        }
    }

    /// Tests some rows by their attributes and their own boxes.
    #[inline(always)]
    fn test_rows(&mut self, PageRows { page, rows }: PageRows) -> Hits {
        let source = self.source;
        let rows = rows & self.attributes.rows(source.storage.page(page));
        let test = |boxes: &BoxColumn, rows| self.test(&boxes.0, rows);
        source.with_boxes(PageRows { page, rows }, test)
    }

    #[inline(always)]
    fn test(&mut self, boxes: &[BoxBlock], rows: RowMask) -> Hits {
        self.tested += rows.len();
        Hits::of(|distances| {
            self.gauge
                .measure(self.source.kernels, boxes, rows, distances)
        })
    }

    #[inline(always)]
    fn visit_hits(&mut self, page: PageId, hits: &mut Hits, visit: &mut impl Visit) {
        while let Some(row) = hits.take_nearest(self.gauge.limit()) {
            let (at, distance) = (Location::new(page, row), hits.distances[row]);
            let node = self.source.storage.id(at);
            self.visit_row(Met { at, node, distance }, visit);
        }
    }

    #[inline(always)]
    fn visit_row(&mut self, met: Met, visit: &mut impl Visit) {
        self.visited += 1;
        if let Some(limit) = visit(met) {
            self.gauge.set_limit(self.gauge.limit().min(limit));
        }
    }
}
