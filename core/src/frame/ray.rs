use pleach_simd::UnitRay;
use ultraviolet::Vec3;

use crate::NodeId;
use crate::math::{narrow, unit, widen};

/// A half-line in world space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    origin: Vec3,
    direction: Vec3,
}

impl Ray {
    /// The ray from `origin` along `direction`, which may have any length.
    ///
    /// A ray with no direction, or one that is not finite, hits nothing.
    pub fn new(origin: impl Into<[f32; 3]>, direction: impl Into<[f32; 3]>) -> Self {
        Self {
            origin: origin.into().into(),
            direction: unit(widen(direction.into())).map_or(Vec3::zero(), narrow),
        }
    }

    /// Where it starts.
    pub fn origin(&self) -> Vec3 {
        self.origin
    }

    /// Its direction at length one, or zero if it has none.
    pub fn direction(&self) -> Vec3 {
        self.direction
    }

    pub(super) fn to_unit(self) -> Option<UnitRay> {
        let (origin, direction): ([f32; 3], _) = (self.origin.into(), self.direction.into());
        let is_sound = self.direction != Vec3::zero() && origin.iter().all(|n| n.is_finite());
        is_sound.then_some(UnitRay { origin, direction })
    }
}

/// A node whose world box a ray meets.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RayHit {
    /// The node.
    pub node: NodeId,
    /// How far along the ray it enters the box, in world units. Zero if it starts inside.
    pub distance: f32,
}
