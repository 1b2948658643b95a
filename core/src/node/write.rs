use std::fmt;

use crate::storage::Location;
use crate::{Affine, Error, GeometryId, NodeRef, Scene, Transform};

/// Writes a node. Each setter marks what it makes stale, and returns the node for the next.
///
/// Setting the position, rotation or scale takes control back from an explicit matrix, starting
/// from that matrix's [decomposition](Affine::decompose).
pub struct NodeMut<'a> {
    scene: &'a mut Scene,
    at: Location,
}

impl<'a> NodeMut<'a> {
    #[inline]
    pub(crate) fn new(scene: &'a mut Scene, at: Location) -> Self {
        Self { scene, at }
    }

    /// Reads the node.
    #[inline]
    pub fn as_ref(&self) -> NodeRef<'_> {
        NodeRef::new(self.scene, self.at)
    }

    /// Names it.
    pub fn set_name(&mut self, name: impl Into<String>) -> &mut Self {
        let slot = self.scene.storage.slot(self.at);
        self.scene.identity.set_name(slot, name.into());
        self
    }

    /// Sets where its origin lies in its parent's space.
    #[inline]
    pub fn set_position(&mut self, position: impl Into<[f32; 3]>) -> &mut Self {
        self.scene.storage.transform_mut(self.at).position = position.into();
        self
    }

    /// Sets how it is turned in its parent's space, as a [quaternion](crate::Quat) x, y, z, w.
    #[inline]
    pub fn set_rotation(&mut self, rotation: impl Into<[f32; 4]>) -> &mut Self {
        self.scene.storage.transform_mut(self.at).rotation = rotation.into();
        self
    }

    /// Sets how it is stretched along its own axes.
    #[inline]
    pub fn set_scale(&mut self, scale: impl Into<[f32; 3]>) -> &mut Self {
        self.scene.storage.transform_mut(self.at).scale = scale.into();
        self
    }

    /// Sets its position, rotation and scale.
    #[inline]
    pub fn set_transform(&mut self, transform: Transform) -> &mut Self {
        transform.write_to(self.scene.storage.transform_mut(self.at));
        self
    }

    /// Overrides its position, rotation and scale with a matrix, which is kept bit for bit and
    /// may be sheared.
    pub fn set_local_matrix(&mut self, matrix: impl Into<Affine>) -> &mut Self {
        self.scene.storage.set_matrix(self.at, matrix.into());
        self
    }

    /// Gives it geometry, or takes that away.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    #[inline]
    pub fn set_geometry(&mut self, geometry: Option<GeometryId>) -> Result<&mut Self, Error> {
        let Scene {
            storage,
            geometries,
            ..
        } = &mut *self.scene;
        let (old, new) = (storage.geometry(self.at), geometries.slot(geometry)?);
        if old != new {
            geometries.remove_user(old, storage.slot(self.at));
            geometries.add_user(new, storage.slot(self.at));
            storage.set_geometry(self.at, new);
        }
        Ok(self)
    }
}

impl fmt::Debug for NodeMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(f)
    }
}
