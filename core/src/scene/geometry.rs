use crate::{Aabb, Error, GeometryId, Limit, Scene};

/// # Geometry
impl Scene {
    /// Adds local bounds that any number of nodes can share.
    ///
    /// # Errors
    /// [`Error::InvalidBounds`] and [`Error::Limit`].
    pub fn add_geometry(&mut self, bounds: Aabb) -> Result<GeometryId, Error> {
        check_bounds(bounds)?;
        self.check_geometry_room(1)?;
        Ok(self.geometries.add(bounds))
    }

    /// How many geometries are alive.
    pub fn geometry_count(&self) -> usize {
        self.geometries.len()
    }

    /// A geometry's local bounds.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn geometry_bounds(&self, geometry: GeometryId) -> Result<Aabb, Error> {
        let slot = self.geometries.slot(Some(geometry))?;
        Ok(self.geometries.bounds_of(slot))
    }

    /// Changes a geometry's local bounds, in time linear in the nodes that have it.
    ///
    /// The first change to a geometry in use builds an index of all nodes, of 8 bytes each.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`] and [`Error::InvalidBounds`].
    pub fn set_geometry_bounds(&mut self, geometry: GeometryId, bounds: Aabb) -> Result<(), Error> {
        let slot = self.geometries.slot(Some(geometry))?;
        check_bounds(bounds)?;
        self.geometries.set_bounds(slot, bounds, &mut self.storage);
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

fn check_bounds(bounds: Aabb) -> Result<(), Error> {
    bounds.is_valid().then_some(()).ok_or(Error::InvalidBounds)
}
