use super::Quat;

/// A rotation as three angles in radians: roll about Z, then pitch about X, then yaw about Y.
///
/// The matrix is Ry · Rx · Rz. [`NodeMut::set_rotation`](crate::NodeMut::set_rotation) takes it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Euler {
    /// The turn about Y. A positive one turns the nose left.
    pub yaw: f32,
    /// The turn about X. A positive one lifts the nose.
    pub pitch: f32,
    /// The turn about Z. A positive one lifts the right side.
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
    /// Straight up or down, yaw and roll are the same turn, and the roll is zero.
    pub fn to_euler(self) -> Euler {
        // These pairs are the sines and cosines of half the sum and half the difference of yaw
        // and roll. Unlike a matrix's elements, they keep their precision near the poles.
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
