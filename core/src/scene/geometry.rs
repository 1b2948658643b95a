use crate::{Aabb, Error, GeometryId, Limit, Scene, Shape};

/// # Geometry
impl Scene {
    /// Adds local bounds that any number of nodes can share: an [`Aabb`], a [`Sphere`](crate::Sphere)
    /// or a [`Shape`].
    ///
    /// # Errors
    /// [`Error::InvalidBounds`] and [`Error::Limit`].
    pub fn add_geometry(&mut self, bounds: impl Into<Shape>) -> Result<GeometryId, Error> {
        let shape = checked(bounds.into())?;
        self.check_geometry_room(1)?;
        self.revisions.advance();
        Ok(self.geometries.add(shape))
    }

    /// How many geometries are alive.
    pub fn geometry_count(&self) -> usize {
        self.geometries.len()
    }

    /// A geometry's local box.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn geometry_bounds(&self, geometry: GeometryId) -> Result<Aabb, Error> {
        Ok(self.geometry_shape(geometry)?.bounds())
    }

    /// A geometry's local box and sphere.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn geometry_shape(&self, geometry: GeometryId) -> Result<Shape, Error> {
        Ok(self.geometries.shape(self.geometries.slot(Some(geometry))?))
    }

    /// Changes a geometry's local bounds, in time linear in the nodes that have it.
    ///
    /// The first change to a geometry in use builds an index of all nodes, of 8 bytes each.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`] and [`Error::InvalidBounds`].
    pub fn set_geometry_bounds(
        &mut self,
        geometry: GeometryId,
        bounds: impl Into<Shape>,
    ) -> Result<(), Error> {
        let slot = self.geometries.slot(Some(geometry))?;
        let shape = checked(bounds.into())?;
        self.revisions.advance();
        self.geometries.set_shape(slot, shape, &mut self.storage);
        Ok(())
    }

    /// Removes a geometry that no node has.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`] and [`Error::GeometryInUse`].
    pub fn remove_geometry(&mut self, geometry: GeometryId) -> Result<(), Error> {
        let slot = self.geometries.slot(Some(geometry))?;
        if self.geometries.is_used(slot) {
            return Err(Error::GeometryInUse(geometry));
        }
        self.revisions.advance();
        self.geometries.remove(slot);
        Ok(())
    }

    pub(super) fn check_geometry_room(&self, additional: usize) -> Result<(), Error> {
        if additional > self.tuning.max_geometries - self.geometry_count() {
            return Err(Error::Limit(Limit::Geometries));
        }
        Ok(())
    }
}

fn checked(shape: Shape) -> Result<Shape, Error> {
    let is_valid = shape.bounds().is_valid() && shape.sphere().radius >= 0.0;
    is_valid.then_some(shape).ok_or(Error::InvalidBounds)
}
