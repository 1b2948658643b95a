//! Turning a node toward a point.

use ultraviolet::Vec3;

use crate::math::{Aim, difference, widen};
use crate::{Affine, Error, NodeMut, NodeRef, Quat, Transform};

const UP: [f32; 3] = [0.0, 1.0, 0.0];

/// # Aiming
///
/// These read the node's [world matrix](NodeRef::world_matrix), at the cost of that.
impl NodeMut<'_> {
    /// Turns it so that its -Z axis points at a point of the world, and its +Y axis is as near the
    /// world's as it can be. It is exact under any parent that has an inverse, and about any pivot.
    ///
    /// Only the rotation is written. An explicit matrix keeps its scale and translation, unless it
    /// is sheared: then it gives way, as it does to [`set_rotation`](Self::set_rotation).
    ///
    /// # Errors
    /// [`Error::NoAimDirection`], [`Error::UpAlongAim`] and [`Error::SingularParent`].
    pub fn look_at(&mut self, target: impl Into<[f32; 3]>) -> Result<&mut Self, Error> {
        self.look_at_with_up(target, UP)
    }

    /// As [`look_at`](Self::look_at), with another direction of the world as up.
    ///
    /// # Errors
    /// Those of `look_at`.
    pub fn look_at_with_up(
        &mut self,
        target: impl Into<[f32; 3]>,
        up: impl Into<[f32; 3]>,
    ) -> Result<&mut Self, Error> {
        self.aim(target.into(), [up.into()])
    }

    /// As [`look_at_with_up`](Self::look_at_with_up), but where `up` will not do, it takes the
    /// first of -Z, +Y and +X that will.
    ///
    /// # Errors
    /// [`Error::SingularParent`] and [`Error::NoAimDirection`]. That is also the error if none of
    /// the four will do, as when the target is near a pivot or the parent is all but flat.
    pub fn look_at_with_fallback(
        &mut self,
        target: impl Into<[f32; 3]>,
        up: impl Into<[f32; 3]>,
    ) -> Result<&mut Self, Error> {
        let ups = [up.into(), [0.0, 0.0, -1.0], UP, [1.0, 0.0, 0.0]];
        self.aim(target.into(), ups).map_err(|error| match error {
            Error::UpAlongAim => Error::NoAimDirection,
            error => error,
        })
    }

    fn aim<const N: usize>(
        &mut self,
        target: [f32; 3],
        ups: [[f32; 3]; N],
    ) -> Result<&mut Self, Error> {
        let (node, at) = (self.as_ref(), self.at);
        let local = node.local_matrix();
        let stays_explicit = node.has_explicit_matrix() && local.to_transform().is_some();
        let (position, pivot) = if stays_explicit {
            (local.translation(), Vec3::zero())
        } else {
            (node.position(), node.pivot())
        };
        let pose = Transform {
            position,
            rotation: node.rotation_toward(target, ups, pivot)?,
            scale: node.scale(),
        };
        if stays_explicit {
            self.writing().set_matrix(at, pose.to_matrix(), pose);
            return Ok(self);
        }
        Ok(self.set_rotation(pose.rotation))
    }
}

impl NodeRef<'_> {
    /// The rotation about `pivot`, with the first of `ups` that is of use.
    fn rotation_toward<const N: usize>(
        &self,
        target: [f32; 3],
        ups: [[f32; 3]; N],
        pivot: Vec3,
    ) -> Result<Quat, Error> {
        // The scene's origin turns nothing, and may lie beyond the range of f32.
        let parent = self
            .parent()
            .map_or(Affine::IDENTITY, |_| self.parent_world_matrix());
        let singular = || Error::SingularParent(self.parent().expect("a root's is the identity"));
        let to_parent = parent.undo_vectors().ok_or_else(singular)?;
        // In the world, and with the bits that a caller reads. A target that is straight above the
        // node, or at it, then stays so.
        let origin = self.world_position();
        // Not a difference of positions, in which a large one would round the pivot away.
        let arm = self.transform().to_matrix().transform_vector(pivot);
        let hinge = origin + parent.transform_vector(arm);
        if origin == target.into() {
            return Err(Error::NoAimDirection);
        }
        let aim = Aim {
            offset: to_parent(difference(widen(target), widen(hinge.into()))),
            scale: self.scale().into(),
            pivot: pivot.into(),
        };
        let mut tries = ups.into_iter().map(|up| aim.rotation(to_parent(widen(up))));
        let decisive = tries.find(|outcome| *outcome != Err(Error::UpAlongAim));
        decisive.unwrap_or(Err(Error::UpAlongAim))
    }
}
