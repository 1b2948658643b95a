use std::ops::Mul;

use bytemuck::{Pod, Zeroable};
use ultraviolet::{Rotor3, Vec3};

use super::{Transform, length, narrow, unit, widen};

/// A rotation, as a quaternion.
///
/// Only its direction counts: matrices are made as if it had length one, so one that has drifted
/// never scales a node. That holds for lengths from 1e-18 to 1e18. The zero quaternion is no
/// rotation.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Quat {
    /// The axis's x, times the sine of half the angle.
    pub x: f32,
    /// The axis's y, times the sine of half the angle.
    pub y: f32,
    /// The axis's z, times the sine of half the angle.
    pub z: f32,
    /// The cosine of half the angle.
    pub w: f32,
}

impl Quat {
    /// No rotation.
    pub const IDENTITY: Self = Self::new(0.0, 0.0, 0.0, 1.0);

    /// The quaternion with these components.
    #[inline]
    pub const fn new(x: f32, y: f32, z: f32, w: f32) -> Self {
        Self { x, y, z, w }
    }

    /// A turn about `axis`, anticlockwise as seen from its tip.
    ///
    /// The axis may have any length. One that is zero or not finite gives no rotation.
    pub fn from_axis_angle(axis: impl Into<[f32; 3]>, radians: f32) -> Self {
        let Some(axis) = unit(widen(axis.into())) else {
            return Self::IDENTITY;
        };
        // The standard library's sine differs between platforms.
        let (sin, cos) = libm::sincos(f64::from(radians) / 2.0);
        let [x, y, z] = axis.map(|n| (n * sin) as f32);
        Self::new(x, y, z, cos as f32)
    }

    /// The unit axis, and the angle about it from 0 to π. No rotation has the axis +X.
    pub fn to_axis_angle(self) -> (Vec3, f32) {
        let sign = if self.w < 0.0 { -1.0 } else { 1.0 };
        let axis = widen([self.x, self.y, self.z].map(|n| n * sign));
        let radians = 2.0 * libm::atan2(length(axis), f64::from(self.w.abs()));
        (unit(axis).map_or(Vec3::unit_x(), narrow), radians as f32)
    }

    /// The rotation that undoes this one.
    #[inline]
    #[must_use]
    pub fn inverse(self) -> Self {
        Self::new(-self.x, -self.y, -self.z, self.w)
    }

    /// The rotation that lies a share of the way to `other`, turning the short way at a steady rate.
    /// It has length one, if all three are finite.
    #[must_use]
    pub fn slerp(self, other: Self, share: f32) -> Self {
        let (start, end) = (self.normalized(), other.normalized());
        let (axis, radians) = (start.inverse() * end).to_axis_angle();
        // Two turns bring a quaternion back, and keep the angle within an f32.
        let radians = f64::from(radians) * f64::from(share) % (2.0 * std::f64::consts::TAU);
        start * Self::from_axis_angle(axis, radians as f32)
    }

    fn normalized(self) -> Self {
        let parts = <[f32; 4]>::from(self).map(f64::from);
        match parts.iter().map(|n| n * n).sum::<f64>().sqrt() {
            0.0 => Self::IDENTITY,
            length => parts.map(|n| (n / length) as f32).into(),
        }
    }

    /// Where it turns a vector to.
    #[inline]
    pub fn rotate(self, vector: impl Into<[f32; 3]>) -> Vec3 {
        let turn = Transform::new([0.0; 3], self, [1.0; 3]);
        turn.to_matrix().transform_vector(vector)
    }
}

impl Default for Quat {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// `a * b` turns by `b` and then by `a`.
impl Mul for Quat {
    type Output = Self;

    #[inline]
    fn mul(self, b: Self) -> Self {
        let a = self;
        Self {
            x: a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y,
            y: a.w * b.y + a.y * b.w + a.z * b.x - a.x * b.z,
            z: a.w * b.z + a.z * b.w + a.x * b.y - a.y * b.x,
            w: a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z,
        }
    }
}

/// [Turns](Quat::rotate) a vector.
impl Mul<Vec3> for Quat {
    type Output = Vec3;

    #[inline]
    fn mul(self, vector: Vec3) -> Vec3 {
        self.rotate(vector)
    }
}

impl From<[f32; 4]> for Quat {
    #[inline]
    fn from([x, y, z, w]: [f32; 4]) -> Self {
        Self { x, y, z, w }
    }
}

impl From<Quat> for [f32; 4] {
    #[inline]
    fn from(Quat { x, y, z, w }: Quat) -> Self {
        [x, y, z, w]
    }
}

impl From<Rotor3> for Quat {
    #[inline]
    fn from(rotor: Rotor3) -> Self {
        rotor.into_quaternion_array().into()
    }
}

impl From<Quat> for Rotor3 {
    #[inline]
    fn from(quat: Quat) -> Self {
        Self::from_quaternion_array(quat.into())
    }
}
