//! How far boxes are: along a ray, or from a point.

use std::slice;

use pleach_simd::{
    BoxBlock, Column, Kernels, PACKED_BLOCKS, PackedBoxes, RoughRay, Rounding, RowMask,
};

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

    /// As [`measure`](Self::measure), for the items of a leaf of the index.
    #[inline]
    fn measure_packed(
        &self,
        kernels: Kernels,
        packed: &PackedBoxes,
        rows: RowMask,
        distances: &mut Column<f32>,
    ) -> RowMask {
        let mut boxes = [BoxBlock::EMPTY; PACKED_BLOCKS];
        kernels.unpack_boxes(packed, rows, Rounding::Outward, &mut boxes);
        self.measure(kernels, &boxes, rows, distances)
    }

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
        self.measure_packed(kernels, packed, rows, distances)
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
