//! Rotations: quaternions, Euler angles, and the rotation that aims a node at a target.

use std::ops::Mul;

use bytemuck::{Pod, Zeroable};
use ultraviolet::{Rotor3, Vec3};

use super::{Precise, Transform, add_scaled, cross, dot, length, narrow, unit, widen};
use crate::Error;
use crate::types::Result;

/// The sine of the least angle at which two axes still span a plane.
pub(super) const MIN_SINE: f64 = 1e-6;

/// A rotation, as a quaternion.
///
/// It need not be normalised. Matrices are made as if it had length one, so a quaternion whose
/// length has drifted never scales a node. This holds for lengths from 1e-18 to 1e18. The zero
/// quaternion means no rotation.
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
    /// The axis may have any length. An axis that is zero or not finite gives no rotation.
    pub fn from_axis_angle(axis: impl Into<[f32; 3]>, radians: f32) -> Self {
        let Some(axis) = unit(widen(axis.into())) else {
            return Self::IDENTITY;
        };
        // `libm` gives the same bits on every platform, which the standard library's sine does not.
        let (sin, cos) = libm::sincos(f64::from(radians) / 2.0);
        let [x, y, z] = axis.map(|n| (n * sin) as f32);
        Self::new(x, y, z, cos as f32)
    }

    /// The unit axis, and the angle about it from 0 to π. The identity gives the axis +X.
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

    /// The rotation that lies the fraction `share` of the way to `other`, turning the short way at
    /// a steady rate. The result has length one, if `self`, `other` and `share` are finite.
    #[must_use]
    pub fn slerp(self, other: Self, share: f32) -> Self {
        let (start, end) = (self.normalized(), other.normalized());
        let (axis, radians) = (start.inverse() * end).to_axis_angle();
        // A quaternion repeats every two full turns. Reducing the angle by that period changes
        // nothing, and keeps it within the range of an f32.
        let radians = f64::from(radians) * f64::from(share) % (2.0 * std::f64::consts::TAU);
        start * Self::from_axis_angle(axis, radians as f32)
    }

    /// The same rotation with length one. Zero gives the identity.
    pub(crate) fn normalized(self) -> Self {
        let parts = <[f32; 4]>::from(self).map(f64::from);
        match parts.iter().map(|n| n * n).sum::<f64>().sqrt() {
            0.0 => Self::IDENTITY,
            length => parts.map(|n| (n / length) as f32).into(),
        }
    }

    /// Rotates a vector.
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

/// [Rotates](Quat::rotate) a vector.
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

/// The rotation that takes the X, Y and Z axes to this right-handed orthonormal basis.
pub(super) fn quat_from_basis([x, y, z]: [Precise; 3]) -> Quat {
    // Row `i` equals `4 * q[i] * q`, so any row gives the quaternion `q` once it is normalised. The
    // row of the largest component has lost the least to cancellation.
    let rows = [
        [
            1.0 + x[0] - y[1] - z[2],
            x[1] + y[0],
            x[2] + z[0],
            y[2] - z[1],
        ],
        [
            x[1] + y[0],
            1.0 - x[0] + y[1] - z[2],
            y[2] + z[1],
            z[0] - x[2],
        ],
        [
            x[2] + z[0],
            y[2] + z[1],
            1.0 - x[0] - y[1] + z[2],
            x[1] - y[0],
        ],
        [
            y[2] - z[1],
            z[0] - x[2],
            x[1] - y[0],
            1.0 + x[0] + y[1] + z[2],
        ],
    ];
    let best = (0..4).fold(3, |b, i| if rows[i][i] > rows[b][b] { i } else { b });
    let divisor = 2.0 * rows[best][best].sqrt().copysign(rows[best][3]);
    rows[best].map(|n| (n / divisor) as f32).into()
}

/// A rotation as three angles in radians: roll about Z, then pitch about X, then yaw about Y.
///
/// The matrix is Ry · Rx · Rz. [`NodeMut::set_rotation`](crate::NodeMut::set_rotation) accepts this
/// type.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Euler {
    /// The turn about Y. A positive yaw turns the nose left.
    pub yaw: f32,
    /// The turn about X. A positive pitch lifts the nose.
    pub pitch: f32,
    /// The turn about Z. A positive roll lifts the right side.
    pub roll: f32,
}

impl Euler {
    /// The rotation with these angles in radians.
    #[inline]
    pub const fn from_radians(yaw: f32, pitch: f32, roll: f32) -> Self {
        Self { yaw, pitch, roll }
    }

    /// The rotation with these angles in degrees.
    #[inline]
    pub const fn from_degrees(yaw: f32, pitch: f32, roll: f32) -> Self {
        Self::from_radians(yaw.to_radians(), pitch.to_radians(), roll.to_radians())
    }

    /// Yaw, pitch and roll, in degrees.
    #[inline]
    pub fn to_degrees(self) -> [f32; 3] {
        [self.yaw, self.pitch, self.roll].map(f32::to_degrees)
    }
}

impl Quat {
    /// Angles that give this rotation: a pitch within ±π/2, and a yaw and a roll within ±π.
    ///
    /// When the pitch is straight up or down, yaw and roll turn about the same axis. The yaw then
    /// takes the whole turn, and the roll is zero.
    pub fn to_euler(self) -> Euler {
        // Up to a factor each, `sum` is the sine and cosine of (yaw + roll) / 2, and `difference`
        // those of (yaw - roll) / 2. Unlike a matrix's elements, they keep their precision near
        // the poles.
        let [x, y, z, w] = <[f32; 4]>::from(self).map(f64::from);
        let (sum, difference) = ([y + z, w - x], [y - z, w + x]);
        let [down, up] = [sum, difference].map(|[sin, cos]| libm::hypot(sin, cos));
        let [mut sum, mut difference] = [sum, difference].map(|[sin, cos]| libm::atan2(sin, cos));
        let pole = 2.0 * f64::from(f32::EPSILON);
        if down < up * pole {
            sum = difference;
        } else if up < down * pole {
            difference = sum;
        }
        let wrap = |radians| libm::remainder(radians, std::f64::consts::TAU) as f32;
        Euler {
            yaw: wrap(sum + difference),
            pitch: (2.0 * libm::atan2(up - down, up + down)) as f32,
            roll: wrap(sum - difference),
        }
    }
}

impl From<Euler> for Quat {
    fn from(Euler { yaw, pitch, roll }: Euler) -> Self {
        let half = |radians: f32| libm::sincos(f64::from(radians) / 2.0);
        let [(sy, cy), (sx, cx), (sz, cz)] = [yaw, pitch, roll].map(half);
        let parts = [
            cy * sx * cz + sy * cx * sz,
            sy * cx * cz - cy * sx * sz,
            cy * cx * sz - sy * sx * cz,
            cy * cx * cz + sy * sx * sz,
        ];
        parts.map(|n| n as f32).into()
    }
}

/// Gives the quaternion x, y, z, w.
impl From<Euler> for [f32; 4] {
    #[inline]
    fn from(angles: Euler) -> Self {
        Quat::from(angles).into()
    }
}

/// A node and its target, in the space of its parent.
pub(crate) struct Aim {
    /// From the point that the node turns about to the target.
    pub(crate) offset: Precise,
    /// The node's local scale.
    pub(crate) scale: [f32; 3],
    /// The point that the node turns about, in its own space.
    pub(crate) pivot: [f32; 3],
}

impl Aim {
    /// The rotation after which the node's -Z axis, from its origin, passes through the target,
    /// and its +Y axis leans toward `up`.
    pub(crate) fn rotation(&self, up: Precise) -> Result<Quat> {
        let (offset, scale, pivot) = (self.offset, widen(self.scale), widen(self.pivot));
        // The arm leads from the node's origin to its pivot, after scaling and before rotation.
        let [arm_x, arm_y, arm_z] = [0, 1, 2].map(|axis| scale[axis] * pivot[axis]);
        // A mirrored axis points the other way, so the rotation has to as well.
        let [_, flip_y, flip_z] = scale.map(|n| if n < 0.0 { -1.0 } else { 1.0 });

        // In the rotated frame, the target lies at (-arm_x, -arm_y, -flip_z * ahead) from the
        // pivot.
        let ahead = (dot(offset, offset) - arm_x * arm_x - arm_y * arm_y).sqrt();
        if !(ahead.is_finite() && ahead > 0.0 && ahead > flip_z * arm_z) {
            return Err(Error::NoAimDirection);
        }

        // The new X axis is perpendicular to `up`, and the offset's component along it is -arm_x.
        let up = unit(up).ok_or(Error::UpAlongAim)?;
        let level = add_scaled(offset, -dot(offset, up), up);
        let reach = length(level);
        let sine = -arm_x / reach;
        if reach <= MIN_SINE * length(offset) || sine.abs() >= 1.0 {
            return Err(Error::UpAlongAim);
        }
        let forward = level.map(|n| n / reach);
        let cosine = flip_y * flip_z * (1.0 - sine * sine).sqrt();
        let x = add_scaled(forward.map(|n| n * sine), cosine, cross(forward, up));

        // The rest of the offset lies in the plane of Y and Z.
        let rest = add_scaled(offset, arm_x, x);
        let z = add_scaled(rest.map(|n| -flip_z * ahead * n), arm_y, cross(rest, x));
        let z = unit(z).ok_or(Error::NoAimDirection)?;
        Ok(quat_from_basis([x, cross(z, x), z]))
    }
}
