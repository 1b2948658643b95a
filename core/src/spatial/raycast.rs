//! Follows a ray down the tree of boxes, nearest box first, so that a hit can rule out the rest.

use pleach_simd::{BoxBlock, BoxColumn, Column, ROWS, RowMask, UnitRay, prefetch};

use super::source::{Group, Part};
use super::{AttributeFilter, Source};
use crate::storage::{Location, PageRows, Span};

impl Source<'_> {
    /// Calls `visit` with each row of a span whose world box the ray meets, and the distance at
    /// which it does. If `visit` returns a distance, the rows beyond it are left out from then on.
    pub(crate) fn cast_ray(
        self,
        span: Span,
        ray: UnitRay,
        attributes: AttributeFilter,
        visit: impl FnMut(Location, f32) -> Option<f32>,
    ) {
        let mut cast = RayCast {
            source: self,
            ray,
            attributes,
            visit,
        };
        self.roots(span, |part| cast.enter(part));
    }
}

/// The state of one ray's descent.
struct RayCast<'a, V> {
    source: Source<'a>,
    /// The ray, which is shortened to each distance that `visit` returns.
    ray: UnitRay,
    attributes: AttributeFilter,
    visit: V,
}

/// The boxes of one column that a ray meets, less those that have been visited.
struct BoxHits {
    rows: RowMask,
    /// By row, where the ray enters the box.
    distances: Column<f32>,
}

impl BoxHits {
    /// Takes out the nearest box, unless it lies beyond the distance `far`.
    fn take_nearest(&mut self, far: f32) -> Option<usize> {
        // Distances are not negative, so their bit patterns sort in the same order as their values.
        let key = |row: usize| u64::from(self.distances[row].to_bits()) << 32 | row as u64;
        let row = self.rows.into_iter().map(key).min()? as usize % ROWS;
        (self.distances[row] <= far).then(|| {
            self.rows.set(row, false);
            row
        })
    }
}

impl<'a, V: FnMut(Location, f32) -> Option<f32>> RayCast<'a, V> {
    #[inline]
    fn enter(&mut self, part: Part<'a>) {
        match part {
            Part::Rows(rows) => self.enter_rows(rows),
            Part::Group(group) => self.enter_group(group),
        }
    }

    fn enter_group(&mut self, group: Group<'a>) {
        let mut hits = self.test(group.boxes(), group.entries);
        let mut next = hits.take_nearest(self.ray.far);
        while let Some(entry) = next.filter(|&entry| hits.distances[entry] <= self.ray.far) {
            // Choose the next entry early, so that its page loads while this one is searched.
            next = hits.take_nearest(self.ray.far);
            if let Some(Part::Rows(coming)) = next.map(|next| self.source.child(group, next)) {
                prefetch(&self.source.storage[coming.page]);
                prefetch(self.source.storage.world(coming.page).boxes);
            }
            self.enter(self.source.child(group, entry));
        }
    }

    fn enter_rows(&mut self, PageRows { page, rows }: PageRows) {
        let rows = rows & self.attributes.rows(self.source.storage.page(page));
        let test = |boxes: &BoxColumn, rows| self.test(&boxes.0, rows);
        let mut hits = self.source.with_boxes(PageRows { page, rows }, test);
        while let Some(row) = hits.take_nearest(self.ray.far) {
            if let Some(distance) = (self.visit)(Location::new(page, row), hits.distances[row]) {
                self.ray.far = self.ray.far.min(distance);
            }
        }
    }

    fn test(&self, boxes: &[BoxBlock], rows: RowMask) -> BoxHits {
        let (kernels, mut distances) = (self.source.kernels, [0.0; ROWS]);
        let rows = kernels.hit_by_ray(&self.ray, boxes, rows, &mut distances);
        BoxHits { rows, distances }
    }
}
