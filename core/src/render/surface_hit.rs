//! Where a ray hits one node, in the space of its probe.

use ultraviolet::Vec3;

use super::local_ray::BoxEntry;
use crate::math::{Precise, widen};

/// Where a [`Probe`](crate::Probe) hits its node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SurfaceHit {
    pub(super) distance: f64,
    /// `None` if the ray starts inside, or passes a line or a point.
    pub(super) normal: Option<Precise>,
    /// `None` leaves it to the normal. The triangle test says so itself, because rounding can tip
    /// the normal of a triangle that is seen edge on.
    pub(super) is_front_face: Option<bool>,
    /// The point of a line or the point that was hit, in the world. Any other hit lies on the ray.
    pub(super) beside_ray: Option<Vec3>,
    pub(super) element: Option<Element>,
    pub(super) primitive: Option<usize>,
    pub(super) barycentrics: Option<[f32; 3]>,
    pub(super) instance: Option<usize>,
}

/// One element of a mesh, by its index. Of those at one distance, the least counts as nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Element {
    Point(usize),
    Segment(usize),
    Triangle(usize),
}

impl SurfaceHit {
    /// A hit at a distance in world units, with the normal of the surface's front in the probe's
    /// space, at any length.
    ///
    /// It is dropped if the distance is beyond the ends of the ray or in a part that is cut away.
    pub fn new(distance: f32, normal: impl Into<[f32; 3]>) -> Self {
        Self {
            normal: Some(widen(normal.into())),
            ..Self::at(distance.into())
        }
    }

    /// A hit of which only the distance is known.
    #[inline]
    pub(super) fn at(distance: f64) -> Self {
        Self {
            distance,
            normal: None,
            is_front_face: None,
            beside_ray: None,
            element: None,
            primitive: None,
            barycentrics: None,
            instance: None,
        }
    }

    #[inline]
    pub(super) fn on_box(BoxEntry { distance, normal }: BoxEntry) -> Self {
        Self {
            normal,
            ..Self::at(distance)
        }
    }

    /// This hit, as one on the triangle with an index. A [`PickHit`](crate::PickHit) passes that
    /// on, as it does what the next three calls set.
    #[must_use]
    pub fn with_triangle(self, index: usize) -> Self {
        let element = Some(Element::Triangle(index));
        Self { element, ..self }
    }

    /// This hit, as one on the primitive with an index.
    #[must_use]
    pub fn with_primitive(self, index: usize) -> Self {
        let primitive = Some(index);
        Self { primitive, ..self }
    }

    /// This hit, with the weights of its triangle's corners.
    #[must_use]
    pub fn with_barycentrics(self, weights: impl Into<[f32; 3]>) -> Self {
        let barycentrics = Some(weights.into());
        Self {
            barycentrics,
            ..self
        }
    }

    /// This hit, as one on the instance with an index.
    #[must_use]
    pub fn with_instance(self, index: usize) -> Self {
        let instance = Some(index);
        Self { instance, ..self }
    }

    /// How far along the ray it is, in world units.
    pub fn distance(&self) -> f32 {
        self.distance as f32
    }

    /// The index of the triangle, if it was one.
    pub fn triangle(&self) -> Option<usize> {
        match self.element? {
            Element::Triangle(index) => Some(index),
            _ => None,
        }
    }

    /// The index of the line segment, if it was one.
    pub fn segment(&self) -> Option<usize> {
        match self.element? {
            Element::Segment(index) => Some(index),
            _ => None,
        }
    }

    /// The index of the point's vertex, if it was a point.
    pub fn vertex(&self) -> Option<usize> {
        match self.element? {
            Element::Point(index) => Some(index),
            _ => None,
        }
    }

    /// As [`PickHit::primitive`](crate::PickHit::primitive).
    pub fn primitive(&self) -> Option<usize> {
        self.primitive
    }

    /// As [`PickHit::barycentrics`](crate::PickHit::barycentrics).
    pub fn barycentrics(&self) -> Option<[f32; 3]> {
        self.barycentrics
    }

    /// The index of the instance, if the node has instances.
    pub fn instance(&self) -> Option<usize> {
        self.instance
    }

    /// Whether it comes before another hit on its node. Indexes decide a tie, so the order in which
    /// a search finds the two does not matter.
    #[inline]
    pub(super) fn is_before(&self, other: &Self) -> bool {
        let rank = |hit: &Self| (hit.distance, hit.instance, hit.element);
        rank(self) < rank(other)
    }
}
