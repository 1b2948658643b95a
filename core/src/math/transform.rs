use pleach_simd::{Local, single};
use ultraviolet::Vec3;

use super::{Affine, Quat};

/// A node's place in its parent: scaled, then rotated, then moved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    /// Where the node's origin lies in its parent's space.
    pub position: Vec3,
    /// How the node is turned.
    pub rotation: Quat,
    /// How it is stretched along its own axes.
    pub scale: Vec3,
}

impl Transform {
    /// The transform that changes nothing.
    pub const IDENTITY: Self = Self {
        position: Vec3::new(0.0, 0.0, 0.0),
        rotation: Quat::IDENTITY,
        scale: Vec3::new(1.0, 1.0, 1.0),
    };

    /// The transform with these parts. The rotation is a quaternion x, y, z, w.
    #[inline]
    pub fn new(
        position: impl Into<[f32; 3]>,
        rotation: impl Into<[f32; 4]>,
        scale: impl Into<[f32; 3]>,
    ) -> Self {
        Self {
            position: position.into().into(),
            rotation: rotation.into().into(),
            scale: scale.into().into(),
        }
    }

    /// The matrix T · R · S, with the bits that an update would use.
    #[inline]
    pub fn to_matrix(&self) -> Affine {
        let (position, scale) = (self.position.into(), self.scale.into());
        Affine::from_rows(single::local_matrix(position, self.rotation.into(), scale))
    }

    /// The parts that, turning about `pivot`, make the matrix that these make without it.
    pub(crate) fn offset_for(self, pivot: [f32; 3]) -> Self {
        let swing = Vec3::from(pivot) - self.to_matrix().transform_vector(pivot);
        let position = self.position - swing;
        Self { position, ..self }
    }

    #[inline]
    pub(crate) fn of(local: &Local) -> Self {
        Self::new(local.position, local.rotation, local.scale)
    }

    #[inline]
    pub(crate) fn write_to(&self, local: &mut Local) {
        local.position = self.position.into();
        local.rotation = self.rotation.into();
        local.scale = self.scale.into();
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}
