//! What a search looks for: a shape, and a sieve for attributes.

use pleach_simd::{Bounds, BoxBlock, Kernels, RowMask, Verdict};

use crate::view::Sieve;
use crate::{Filter, Sphere, View};

/// It touches every box that holds a box that it touches.
pub(crate) trait Region: Sync {
    fn sieve(&self) -> &Sieve;

    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict;

    /// The `touching` half of [`Region::classify`], which is all that nodes' own boxes need.
    #[inline]
    fn touching(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> RowMask {
        self.classify(kernels, boxes, rows).touching
    }
}

impl Region for View {
    #[inline]
    fn sieve(&self) -> &Sieve {
        &self.sieve
    }

    #[inline(always)]
    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict {
        if self.size_test.is_none() {
            return kernels.classify_frustum(self.planes(), boxes, rows);
        }
        // However large a box is, those in it may be too small.
        Verdict {
            touching: self.touching(kernels, boxes, rows),
            inside: RowMask::NONE,
        }
    }

    #[inline]
    fn touching(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> RowMask {
        let seen = kernels.touch_frustum(self.planes(), boxes, rows);
        let test = self.size_test.as_ref();
        test.map_or(seen, |test| kernels.large_enough(test, boxes, seen))
    }
}

/// A view's shape with another sieve.
pub(crate) struct Resieved<'a>(pub(crate) &'a View, pub(crate) Sieve);

impl Region for Resieved<'_> {
    fn sieve(&self) -> &Sieve {
        &self.1
    }

    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict {
        self.0.classify(kernels, boxes, rows)
    }
}

pub(crate) enum Solid {
    Box(Bounds),
    Sphere(Sphere),
}

/// What a filter's section planes leave of a solid.
pub(crate) struct Query<'a> {
    pub(crate) solid: Solid,
    pub(crate) filter: &'a Filter,
    pub(crate) sieve: Sieve,
}

impl Region for Query<'_> {
    #[inline]
    fn sieve(&self) -> &Sieve {
        &self.sieve
    }

    #[inline]
    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict {
        let whole = match self.solid {
            Solid::Box(ref bounds) => kernels.classify_box(bounds, boxes, rows),
            Solid::Sphere(Sphere { center, radius }) => {
                kernels.classify_sphere(center.into(), radius, boxes, rows)
            }
        };
        let sections = self.filter.sections.as_slice();
        if sections.is_empty() {
            return whole;
        }
        let Verdict { touching, inside } =
            kernels.classify_frustum(sections, boxes, whole.touching);
        let inside = inside & whole.inside;
        Verdict { touching, inside }
    }
}
