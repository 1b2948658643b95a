//! Follows a ray down the directory, nearest boxes first, so that a hit can rule out the rest.

use pleach_simd::{BoxBlock, Column, ROWS, RowMask, UnitRay, prefetch};

use crate::spatial::AttributeFilter;
use crate::storage::{Branch, Child, Location, PageId, PageRows};
use crate::{Frame, NodeRef};

impl<'a> Frame<'a> {
    /// Tells `visit` of each node whose world box the ray meets, and how far along. If it returns a
    /// distance, nodes beyond that are left out from then on.
    pub(crate) fn trace(
        &self,
        ray: UnitRay,
        attributes: AttributeFilter,
        visit: impl FnMut(NodeRef<'a>, f32) -> Option<f32>,
    ) {
        let (storage, Some(span)) = (self.storage(), self.scope()) else {
            return;
        };
        let mut trace = Trace {
            frame: *self,
            ray,
            attributes,
            visit,
        };
        if !storage.keeps_boxes() {
            return storage.pages_of(span).for_each(|part| trace.page(part));
        }
        let (first, last) = (span.first.page(), span.last.page());
        trace.page(storage.rows_of(span, first));
        if first != last {
            trace.page(storage.rows_of(span, last));
            let visit = &mut |branch, entries| trace.branch(branch, entries);
            storage.directory.between(first, last, visit);
        }
    }
}

struct Trace<'a, V> {
    frame: Frame<'a>,
    /// Its far end comes nearer as it hits.
    ray: UnitRay,
    attributes: AttributeFilter,
    visit: V,
}

/// The boxes that a ray meets and that have not had their turn.
struct Met {
    rows: RowMask,
    distances: Column<f32>,
}

impl Met {
    fn nearest(&self, within: f32) -> Option<usize> {
        // Distances are not negative, so their bits are in their order.
        let key = |row: usize| u64::from(self.distances[row].to_bits()) << 32 | row as u64;
        let row = self.rows.into_iter().map(key).min()? as usize % ROWS;
        (self.distances[row] <= within).then_some(row)
    }

    fn take_nearest(&mut self, within: f32) -> Option<usize> {
        self.nearest(within)
            .inspect(|&row| self.rows.set(row, false))
    }
}

impl<'a, V: FnMut(NodeRef<'a>, f32) -> Option<f32>> Trace<'a, V> {
    fn meet(&self, boxes: &[BoxBlock], rows: RowMask) -> Met {
        let (kernels, mut distances) = (self.frame.scene.kernels, [0.0; ROWS]);
        let rows = kernels.hit_by_ray(&self.ray, boxes, rows, &mut distances);
        Met { rows, distances }
    }

    fn branch(&mut self, branch: &Branch, entries: RowMask) {
        let storage = self.frame.storage();
        let mut met = self.meet(&branch.boxes.0, entries & branch.has_box);
        let mut next = met.take_nearest(self.ray.far);
        while let Some(index) = next.filter(|&index| met.distances[index] <= self.ray.far) {
            next = met.take_nearest(self.ray.far);
            if let Some(Child::Page(coming)) = next.map(|i| storage.directory.child(branch, i)) {
                self.prefetch(coming);
            }
            match storage.directory.child(branch, index) {
                Child::Branch(below) => self.branch(below, RowMask::ALL),
                Child::Page(page) => self.page(PageRows {
                    page,
                    rows: RowMask::ALL,
                }),
            }
        }
    }

    fn prefetch(&self, page: PageId) {
        prefetch(&self.frame.storage()[page]);
        prefetch(self.frame.storage().world(page).boxes);
    }

    fn page(&mut self, part: PageRows) {
        let frame = self.frame;
        let rows = part.rows & self.attributes.rows(frame.storage().page(part.page));
        let mut met = frame
            .scene
            .boxes()
            .with(PageRows { rows, ..part }, |boxes, has_box| {
                self.meet(&boxes.0, has_box)
            });
        while let Some(row) = met.take_nearest(self.ray.far) {
            let node = NodeRef::new(frame.scene, Location::new(part.page, row));
            if let Some(distance) = (self.visit)(node, met.distances[row]) {
                self.ray.far = self.ray.far.min(distance);
            }
        }
    }
}
