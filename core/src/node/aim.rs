//! Turning a node toward a point.

use ultraviolet::Vec3;

use crate::math::{Aim, difference, widen};
use crate::{Affine, Error, NodeMut, NodeRef, Quat, Transform};

const UP: [f32; 3] = [0.0, 1.0, 0.0];

/// # Aiming
///
/// These read the node's [world matrix](NodeRef::world_matrix), and cost what that does.
impl NodeMut<'_> {
    /// Turns it so that its -Z axis points at a point of the world, and its +Y axis is as near the
    /// world's as it can be. It is exact under any parent that has an inverse, and about any pivot.
    ///
    /// Only the rotation is written. An explicit matrix keeps its scale and translation, unless it
    /// is sheared: then it is dropped, as it is by [`set_rotation`](Self::set_rotation).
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
    /// [`Error::SingularParent`] and [`Error::NoAimDirection`]. The latter is also the error if
    /// none of the four up directions will do, as when the target is near a pivot or the parent is
    /// all but flat.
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

    /// Turns the node toward `target`, with the first of `ups` that decides the roll.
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
            self.begin_transform_write()
                .set_matrix(at, pose.to_matrix(), pose);
            return Ok(self);
        }
        Ok(self.set_rotation(pose.rotation))
    }
}

impl NodeRef<'_> {
    /// The local rotation about `pivot` that faces `target`, with the first of `ups` that decides
    /// the roll.
    fn rotation_toward<const N: usize>(
        &self,
        target: [f32; 3],
        ups: [[f32; 3]; N],
        pivot: Vec3,
    ) -> Result<Quat, Error> {
        // Only directions go through this matrix. So a root's is the identity, without the shift by
        // the scene's origin, which may lie beyond the range of f32.
        let parent = self
            .parent()
            .map_or(Affine::IDENTITY, |_| self.parent_world_matrix());
        let singular = || Error::SingularParent(self.parent().expect("a root's is the identity"));
        let to_parent = parent.undo_vectors().ok_or_else(singular)?;
        // Measure from the very world position that a caller reads. A target that the caller put at
        // the node, or straight above it, is then exactly there, with no rounding error.
        let origin = self.world_position();
        // The pivot's offset from the node's origin is transformed as a vector. As a difference of
        // two positions, it would be rounded away if the positions were large.
        let pivot_offset = self.transform().to_matrix().transform_vector(pivot);
        let world_pivot = origin + parent.transform_vector(pivot_offset);
        if origin == target.into() {
            return Err(Error::NoAimDirection);
        }
        let aim = Aim {
            offset: to_parent(difference(widen(target), widen(world_pivot.into()))),
            scale: self.scale().into(),
            pivot: pivot.into(),
        };
        let mut tries = ups.into_iter().map(|up| aim.rotation(to_parent(widen(up))));
        let decisive = tries.find(|outcome| *outcome != Err(Error::UpAlongAim));
        decisive.unwrap_or(Err(Error::UpAlongAim))
    }
}
