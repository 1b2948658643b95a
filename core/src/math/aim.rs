//! The rotation that points a node at a target.

use super::decompose::{LEAST_SINE, to_quat};
use super::{Precise, Quat, add_scaled, cross, dot, length, unit, widen};
use crate::Error;
use crate::types::Result;

/// A node and its target, in the space of its parent.
pub(crate) struct Aim {
    /// From the point that the node turns about to the target.
    pub(crate) offset: Precise,
    pub(crate) scale: [f32; 3],
    pub(crate) pivot: [f32; 3],
}

impl Aim {
    /// The rotation after which the node's -Z axis, from its origin, passes through the target,
    /// and its +Y axis leans toward `up`.
    pub(crate) fn rotation(&self, up: Precise) -> Result<Quat> {
        let (offset, scale, pivot) = (self.offset, widen(self.scale), widen(self.pivot));
        let [arm_x, arm_y, arm_z] = [0, 1, 2].map(|axis| scale[axis] * pivot[axis]);
        // A mirrored axis points the other way, so the rotation has to as well.
        let [_, flip_y, flip_z] = scale.map(|n| if n < 0.0 { -1.0 } else { 1.0 });

        // In the turned frame the target lies at (-arm_x, -arm_y, -flip_z * ahead).
        let ahead = (dot(offset, offset) - arm_x * arm_x - arm_y * arm_y).sqrt();
        if !(ahead.is_finite() && ahead > 0.0 && ahead > flip_z * arm_z) {
            return Err(Error::NoAimDirection);
        }

        // X is square to `up`, and has its share of the offset.
        let up = unit(up).ok_or(Error::UpAlongAim)?;
        let level = add_scaled(offset, -dot(offset, up), up);
        let reach = length(level);
        let sine = -arm_x / reach;
        if reach <= LEAST_SINE * length(offset) || sine.abs() >= 1.0 {
            return Err(Error::UpAlongAim);
        }
        let forward = level.map(|n| n / reach);
        let cosine = flip_y * flip_z * (1.0 - sine * sine).sqrt();
        let x = add_scaled(forward.map(|n| n * sine), cosine, cross(forward, up));

        // The rest of the offset lies in the plane of Y and Z.
        let rest = add_scaled(offset, arm_x, x);
        let z = add_scaled(rest.map(|n| -flip_z * ahead * n), arm_y, cross(rest, x));
        let z = unit(z).ok_or(Error::NoAimDirection)?;
        Ok(to_quat([x, cross(z, x), z]))
    }
}
