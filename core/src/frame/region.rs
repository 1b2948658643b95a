//! The shapes that a search can look in.

use pleach_simd::{Bounds, BoxBlock, Kernels, ROWS, RowMask, UnitRay, Verdict};

use super::View;

/// A shape that touches every box that holds a box that it touches.
pub(super) trait Region: Sync {
    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict;

    /// The `touching` half of [`Region::classify`], which is all that nodes' own boxes need.
    #[inline]
    fn touching(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> RowMask {
        self.classify(kernels, boxes, rows).touching
    }
}

impl Region for View {
    #[inline]
    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict {
        kernels.classify_frustum(self.planes(), boxes, rows)
    }

    #[inline]
    fn touching(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> RowMask {
        kernels.touch_frustum(self.planes(), boxes, rows)
    }
}

impl Region for Bounds {
    #[inline]
    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict {
        kernels.classify_box(self, boxes, rows)
    }
}

impl Region for UnitRay {
    #[inline]
    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict {
        Verdict {
            touching: kernels.hit_by_ray(self, boxes, rows, &mut [0.0; ROWS]),
            inside: RowMask::NONE,
        }
    }
}
