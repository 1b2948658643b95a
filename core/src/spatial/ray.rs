//! Rays, and the part of one that section planes leave.

use pleach_simd::UnitRay;
use ultraviolet::Vec3;

use crate::Filter;
use crate::math::{dot, narrow, unit, widen};

/// A half-line in world space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    origin: Vec3,
    direction: Vec3,
    max_distance: f32,
}

impl Ray {
    /// The ray from `origin` along `direction`, which may have any length.
    ///
    /// A ray with no direction, or one that is not finite, hits nothing.
    pub fn new(origin: impl Into<[f32; 3]>, direction: impl Into<[f32; 3]>) -> Self {
        Self {
            origin: origin.into().into(),
            direction: unit(widen(direction.into())).map_or(Vec3::zero(), narrow),
            max_distance: f32::INFINITY,
        }
    }

    /// This ray, ending after a distance in world units.
    #[must_use]
    pub fn with_max_distance(self, max_distance: f32) -> Self {
        Self {
            max_distance,
            ..self
        }
    }

    /// The point at a distance along it.
    pub fn at(&self, distance: f32) -> Vec3 {
        self.origin + self.direction * distance
    }

    /// Where it starts.
    pub fn origin(&self) -> Vec3 {
        self.origin
    }

    /// Its direction at length one, or zero if it has none.
    pub fn direction(&self) -> Vec3 {
        self.direction
    }

    /// Where it ends, which at first is at infinity.
    pub fn max_distance(&self) -> f32 {
        self.max_distance
    }

    /// The part of it that a filter's section planes leave, if there is any.
    pub(crate) fn segment(&self, filter: &Filter) -> Option<RaySegment> {
        let (origin, direction): ([f32; 3], _) = (self.origin.into(), self.direction.into());
        let is_valid = self.direction != Vec3::zero() && origin.iter().all(|n| n.is_finite());
        let (mut near, mut far, mut cut) = (0.0, self.max_distance.clamp(-1.0, f32::MAX), None);
        for &[x, y, z, offset] in filter.sections.as_slice() {
            let normal = widen([x, y, z]);
            let (height, rate) = (
                dot(normal, widen(origin)) + f64::from(offset),
                dot(normal, widen(direction)),
            );
            let crossing = (-height / rate) as f32;
            if rate > 0.0 && crossing > near {
                (near, cut) = (crossing, Some(-Vec3::new(x, y, z)));
            } else if rate < 0.0 && crossing < far {
                far = crossing;
            } else if rate == 0.0 && height < 0.0 {
                return None;
            }
        }
        let ray = UnitRay {
            origin,
            direction,
            near,
            far,
            box_slack: 0.0,
            box_margin: 0.0,
        };
        (is_valid && near <= far).then_some(RaySegment { ray, cut })
    }
}

/// The part of a ray that is within its maximum distance and that no section plane cuts away.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RaySegment {
    pub(crate) ray: UnitRay,
    /// If the segment starts at a section plane, the outward normal of the face that the cut
    /// exposes.
    pub(crate) cut: Option<Vec3>,
}
