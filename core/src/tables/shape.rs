//! The local bounds of a geometry.

use crate::math::{difference, length, round_up, widen};
use crate::{Aabb, Error, Sphere};

/// The local bounds of a geometry: a box and a sphere, each of which holds all of it.
///
/// An [`Aabb`] and a [`Sphere`] both convert to one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub(super) bounds: Aabb,
    pub(super) sphere: Sphere,
}

impl Shape {
    /// This box and this sphere, taken as they are.
    pub fn new(bounds: Aabb, sphere: Sphere) -> Self {
        Self { bounds, sphere }
    }

    /// The least box around some vertices, and the least sphere about its centre. It goes through
    /// them three times.
    ///
    /// With no vertex, or one that is not finite, a scene refuses the result.
    pub fn from_points<P: Into<[f32; 3]>>(
        points: impl IntoIterator<Item = P, IntoIter: Clone>,
    ) -> Self {
        let points = points.into_iter().map(P::into);
        let is_finite = points.clone().flatten().all(f32::is_finite);
        let boxes = points.clone().map(|point| Aabb::new(point, point));
        let union = boxes.reduce(Aabb::union).filter(|_| is_finite);
        let bounds = union.unwrap_or(Aabb::new([f32::NAN; 3], [f32::NAN; 3]));
        let center = widen(bounds.center().into());
        let distances = points.map(|point| length(difference(widen(point), center)));
        let sphere = Sphere::new(bounds.center(), round_up(distances.fold(0.0, f64::max)));
        Self { bounds, sphere }
    }

    /// Returns the shape, or [`Error::InvalidBounds`] if its box or its sphere is not valid.
    pub(crate) fn checked(self) -> Result<Self, Error> {
        let is_valid = self.bounds.is_valid() && self.sphere.is_valid();
        is_valid.then_some(self).ok_or(Error::InvalidBounds)
    }

    /// The box.
    #[inline]
    pub fn bounds(&self) -> Aabb {
        self.bounds
    }

    /// The sphere.
    #[inline]
    pub fn sphere(&self) -> Sphere {
        self.sphere
    }
}

impl From<Aabb> for Shape {
    fn from(bounds: Aabb) -> Self {
        let sphere = bounds.enclosing_sphere();
        Self { bounds, sphere }
    }
}

impl From<Sphere> for Shape {
    fn from(sphere: Sphere) -> Self {
        let bounds = sphere.enclosing_box();
        Self { bounds, sphere }
    }
}
