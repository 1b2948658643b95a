//! What a search looks for: a shape in space, and a filter for attributes.

use pleach_simd::{BLOCKS, Bounds, BoxBlock, BoxColumn, Kernels, RowMask, Verdict};

use super::AttributeFilter;
use crate::storage::Page;
use crate::{Filter, Sphere, View};

/// A shape to search in, with the attributes that its nodes must have.
///
/// If a region touches a box, it must touch every box that contains that box. This is what lets a
/// search rule out all the nodes below a box at once.
pub(crate) trait Region: Sync {
    fn attributes(&self) -> &AttributeFilter;

    /// Whether a draw list of the region is sorted.
    #[inline]
    fn is_sorted(&self) -> bool {
        false
    }

    /// Finds which of the boxes in `rows` touch the shape, and which lie wholly inside it.
    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict;

    /// As [`Region::classify`], for a column whose blocks lie apart in memory.
    #[inline]
    fn classify_blocks(
        &self,
        kernels: Kernels,
        blocks: &[&BoxBlock; BLOCKS],
        rows: RowMask,
    ) -> Verdict {
        self.classify(kernels, &blocks.map(|block| *block), rows)
    }

    /// The `touching` half of [`Region::classify`], which is all that nodes' own boxes need.
    #[inline]
    fn touching(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> RowMask {
        self.classify(kernels, boxes, rows).touching
    }

    /// The shape, if it is just a box. Packed boxes have a quicker test against that.
    #[inline]
    fn as_box(&self) -> Option<&Bounds> {
        None
    }

    /// Whether a box can fail for being small. If not, a box whose faces all lie at or outside those of a
    /// box that touches the shape does too, even if that one is inverted.
    #[inline]
    fn tests_size(&self) -> bool {
        false
    }

    /// Those of a page's `rows`, which all have a box, that pass both the attributes and the shape.
    /// They may be occluded.
    fn select(
        &self,
        kernels: Kernels,
        page: Page<'_>,
        boxes: &BoxColumn,
        rows: RowMask,
    ) -> RowMask {
        let wanted = rows & self.attributes().rows(page);
        self.touching(kernels, &boxes.0, wanted) | (wanted & self.attributes().exempt_rows(page))
    }
}

impl Region for View {
    #[inline]
    fn attributes(&self) -> &AttributeFilter {
        &self.attributes
    }

    #[inline]
    fn is_sorted(&self) -> bool {
        self.is_sorted
    }

    #[inline(always)]
    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict {
        if self.size_test.is_none() {
            return kernels.classify_frustum(self.planes(), boxes, rows);
        }
        // No box counts as inside: however large it is, the boxes within it may be too small.
        Verdict {
            touching: self.touching(kernels, boxes, rows),
            inside: RowMask::NONE,
        }
    }

    #[inline(always)]
    fn classify_blocks(
        &self,
        kernels: Kernels,
        blocks: &[&BoxBlock; BLOCKS],
        rows: RowMask,
    ) -> Verdict {
        let verdict = kernels.classify_frustum_blocks(self.planes(), blocks, rows);
        let Some(test) = &self.size_test else {
            return verdict;
        };
        Verdict {
            touching: kernels.large_enough(test, &blocks.map(|block| *block), verdict.touching),
            inside: RowMask::NONE,
        }
    }

    #[inline]
    fn touching(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> RowMask {
        let seen = kernels.touch_frustum(self.planes(), boxes, rows);
        let test = self.size_test.as_ref();
        test.map_or(seen, |test| kernels.large_enough(test, boxes, seen))
    }

    #[inline]
    fn tests_size(&self) -> bool {
        self.size_test.is_some()
    }
}

/// The shape of an overlap query.
pub(crate) enum QueryShape {
    Box(Bounds),
    Sphere(Sphere),
}

/// The region of an overlap query: a shape, less what a filter's section planes cut away.
pub(crate) struct Query<'a> {
    pub(crate) shape: QueryShape,
    /// Only its section planes are used.
    pub(crate) filter: &'a Filter,
    /// Used in place of the filter's attributes, since a query may add conditions to those.
    pub(crate) attributes: AttributeFilter,
}

impl Region for Query<'_> {
    #[inline]
    fn attributes(&self) -> &AttributeFilter {
        &self.attributes
    }

    #[inline]
    fn as_box(&self) -> Option<&Bounds> {
        match &self.shape {
            QueryShape::Box(bounds) if self.filter.sections.as_slice().is_empty() => Some(bounds),
            _ => None,
        }
    }

    #[inline]
    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict {
        let uncut = match self.shape {
            QueryShape::Box(ref bounds) => kernels.classify_box(bounds, boxes, rows),
            QueryShape::Sphere(Sphere { center, radius }) => {
                kernels.classify_sphere(center.into(), radius, boxes, rows)
            }
        };
        let sections = self.filter.sections.as_slice();
        if sections.is_empty() {
            return uncut;
        }
        let Verdict { touching, inside } =
            kernels.classify_frustum(sections, boxes, uncut.touching);
        let inside = inside & uncut.inside;
        Verdict { touching, inside }
    }
}
