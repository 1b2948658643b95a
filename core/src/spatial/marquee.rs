//! A rectangle of the screen, and the region of the world that a view shows in it.

use pleach_simd::{BoxBlock, Kernels, Plane, RowMask, Verdict};

use super::view::from_pixel;
use super::{AttributeFilter, Region};
use crate::math::{Convex, HalfSpace};
use crate::storage::Flag;
use crate::{Error, Filter, View};

/// A rectangle of the screen, and how it [selects](crate::Frame::select) nodes. At first it takes those whose world
/// boxes it touches.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Marquee {
    /// Two opposite corners, in normalised device coordinates.
    corners: [[f64; 2]; 2],
    pub(crate) must_enclose: bool,
    pub(crate) tests_triangles: bool,
}

impl Marquee {
    /// The rectangle between two opposite corners, in either order. As for [`View::ray`], x and y run from -1 to 1
    /// across the picture, and may lie beyond it.
    ///
    /// It is closed. So one without width or height is a line or a point, and still touches what lies behind it.
    pub fn new(corner: impl Into<[f32; 2]>, opposite: impl Into<[f32; 2]>) -> Self {
        Self::between([corner.into(), opposite.into()].map(|corner| corner.map(f64::from)))
    }

    /// As [`new`](Self::new), with the corners in pixels of a viewport, counted as for [`View::ray_at_pixel`].
    pub fn from_pixels(
        corner: impl Into<[f32; 2]>,
        opposite: impl Into<[f32; 2]>,
        viewport: impl Into<[f32; 2]>,
    ) -> Self {
        // A viewport without a size leaves corners that a selection refuses.
        let size = |side: f32| {
            if side > 0.0 && side.is_finite() {
                side
            } else {
                f32::NAN
            }
        };
        let viewport = viewport.into().map(size);
        Self::between([corner.into(), opposite.into()].map(|pixel| from_pixel(pixel, viewport)))
    }

    fn between(corners: [[f64; 2]; 2]) -> Self {
        Self {
            corners,
            must_enclose: false,
            tests_triangles: false,
        }
    }

    /// Takes only the nodes that lie wholly within the rectangle.
    pub fn enclosed_only(mut self) -> Self {
        self.must_enclose = true;
        self
    }

    /// Tests nodes by their surfaces, as [clashes](crate::Frame::query_clashes) do, and not by their world boxes.
    pub fn by_surfaces(mut self) -> Self {
        self.tests_triangles = true;
        self
    }
}

/// How many planes bound what lies behind a rectangle: its four sides, and the plane of the eye.
const SIDES: usize = 5;

/// What a view shows in a rectangle, less what a filter's section planes cut away.
pub(crate) struct MarqueeRegion<'a> {
    sides: [HalfSpace; SIDES],
    /// The same in f32, for the kernels.
    rounded_sides: [Plane; SIDES],
    /// The view's near and far plane, or those of them that it has.
    ends: &'a [Plane],
    sections: &'a [Plane],
    attributes: AttributeFilter,
}

impl<'a> MarqueeRegion<'a> {
    pub(crate) fn new(
        view: &'a View,
        marquee: &Marquee,
        filter: &'a Filter,
    ) -> Result<Self, Error> {
        let [a, b] = marquee.corners;
        if !a.iter().chain(&b).all(|n| n.is_finite()) {
            return Err(Error::InvalidMarquee);
        }
        let (projection, ends) = view.projection_and_ends().ok_or(Error::NoProjection)?;
        let [min, max] = [f64::min, f64::max].map(|choose| [0, 1].map(|i| choose(a[i], b[i])));
        let sides = projection.sides(min, max).ok_or(Error::NoProjection)?;
        let round =
            |HalfSpace {
                 normal: [x, y, z],
                 offset,
             }| { [x, y, z, offset].map(|n| (n as f32).clamp(f32::MIN, f32::MAX)) };
        let mut attributes = filter.attributes;
        attributes.excluded |= Flag::NotPickable.into();
        Ok(Self {
            sides,
            rounded_sides: sides.map(round),
            ends,
            sections: filter.sections.as_slice(),
            attributes,
        })
    }

    /// All that lies behind the rectangle, at any depth.
    #[inline]
    pub(crate) fn sides(&self) -> impl Convex {
        self.sides.iter().copied()
    }

    /// The whole region.
    #[inline]
    pub(crate) fn shown(&self) -> impl Convex {
        let cuts = self.ends.iter().chain(self.sections);
        self.sides()
            .chain(cuts.map(|&plane| HalfSpace::from(plane)))
    }
}

impl Region for MarqueeRegion<'_> {
    #[inline]
    fn attributes(&self) -> &AttributeFilter {
        &self.attributes
    }

    #[inline]
    fn classify(&self, kernels: Kernels, boxes: &[BoxBlock], rows: RowMask) -> Verdict {
        let mut verdict = kernels.classify_frustum(&self.rounded_sides, boxes, rows);
        for planes in [self.ends, self.sections] {
            if !planes.is_empty() {
                let Verdict { touching, inside } =
                    kernels.classify_frustum(planes, boxes, verdict.touching);
                (verdict.touching, verdict.inside) = (touching, inside & verdict.inside);
            }
        }
        verdict
    }
}
