//! Adding, changing and removing geometries.

use super::Aspect;
use crate::tables::Surface;
use crate::{
    Aabb, AlphaMask, Error, GeometryId, Instances, Lines, Points, Scene, Shape, Triangles,
};

/// # Geometry
impl Scene {
    /// Adds local bounds that any number of nodes can share: an [`Aabb`], a
    /// [`Sphere`](crate::Sphere) or a [`Shape`].
    ///
    /// # Errors
    /// [`Error::InvalidBounds`] and [`Error::Limit`].
    pub fn add_geometry(&mut self, bounds: impl Into<Shape>) -> Result<GeometryId, Error> {
        let shape = bounds.into().checked()?;
        self.check_geometry_room(1)?;
        let geometry = self.geometries.add(shape);
        if self.is_recording() {
            self.record_new_geometry(geometry);
        }
        self.changes
            .geometry_changed(&mut self.storage, geometry.0.slot());
        Ok(geometry)
    }

    /// How many geometries are alive.
    pub fn geometry_count(&self) -> usize {
        self.geometries.len()
    }

    /// One more than the greatest [slot](GeometryId::gpu_slot) that a geometry has had: the length
    /// that a renderer's table of meshes needs.
    pub fn geometry_slot_count(&self) -> u32 {
        self.geometries.bounds().len() as u32
    }

    /// The geometries that are alive, in the order of their [slots](GeometryId::gpu_slot), in time
    /// linear in the number of slots. A saved scene loads with its geometries in the same order.
    ///
    /// ```
    /// # let mut scene = pleach::Scene::new();
    /// let cube = pleach::Aabb::new([-1.0; 3], [1.0; 3]);
    /// let [old, kept] = [scene.add_geometry(cube)?, scene.add_geometry(cube)?];
    /// scene.remove_geometry(old)?;
    /// assert!(scene.geometries().eq([kept]));
    ///
    /// let new = scene.add_geometry(cube)?;
    /// assert!(scene.geometries().eq([new, kept]));
    /// # Ok::<(), pleach::Error>(())
    /// ```
    pub fn geometries(&self) -> impl Iterator<Item = GeometryId> + Clone {
        self.geometries.handles()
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

    /// Changes a geometry's local bounds, in time linear in the nodes that have it. It replaces the
    /// whole [shape](Self::geometry_shape): the box and the sphere.
    ///
    /// The first change to a geometry in use builds an index of all nodes, of 8 bytes each. It is
    /// dropped if the scene's nodes are replaced a few times over with no further change.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`] and [`Error::InvalidBounds`].
    pub fn set_geometry_bounds(
        &mut self,
        geometry: GeometryId,
        bounds: impl Into<Shape>,
    ) -> Result<(), Error> {
        let slot = self.geometries.slot(Some(geometry))?;
        let shape = bounds.into().checked()?;
        self.keep_geometry(geometry, Aspect::GeometryShape);
        self.changes.geometry_changed(&mut self.storage, slot);
        self.geometries.set_shape(slot, shape, &mut self.storage);
        Ok(())
    }

    /// A geometry's triangles.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn geometry_triangles(&self, geometry: GeometryId) -> Result<Option<&Triangles>, Error> {
        let surface = self.surface(geometry)?;
        Ok(surface.and_then(|surface| surface.mesh.triangles.as_ref()))
    }

    /// Gives a geometry triangles to be [picked](crate::Frame::pick) by, or takes them away. Its
    /// bounds stay as they are.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn set_geometry_triangles(
        &mut self,
        geometry: GeometryId,
        triangles: Option<Triangles>,
    ) -> Result<(), Error> {
        self.surface_mut(geometry)?.mesh.triangles = triangles;
        Ok(())
    }

    /// A geometry's lines.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn geometry_lines(&self, geometry: GeometryId) -> Result<Option<&Lines>, Error> {
        let surface = self.surface(geometry)?;
        Ok(surface.and_then(|surface| surface.mesh.lines.as_ref()))
    }

    /// Gives a geometry lines to be [picked](crate::Frame::pick) by, or takes them away. Its bounds
    /// stay as they are.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn set_geometry_lines(
        &mut self,
        geometry: GeometryId,
        lines: Option<Lines>,
    ) -> Result<(), Error> {
        self.surface_mut(geometry)?.mesh.lines = lines;
        Ok(())
    }

    /// A geometry's points.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn geometry_points(&self, geometry: GeometryId) -> Result<Option<&Points>, Error> {
        let surface = self.surface(geometry)?;
        Ok(surface.and_then(|surface| surface.mesh.points.as_ref()))
    }

    /// Gives a geometry points to be [picked](crate::Frame::pick) by, or takes them away. Its bounds
    /// stay as they are.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn set_geometry_points(
        &mut self,
        geometry: GeometryId,
        points: Option<Points>,
    ) -> Result<(), Error> {
        self.surface_mut(geometry)?.mesh.points = points;
        Ok(())
    }

    /// A geometry's instances.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn geometry_instances(&self, geometry: GeometryId) -> Result<Option<&Instances>, Error> {
        let surface = self.surface(geometry)?;
        Ok(surface.and_then(|surface| surface.instances.as_ref()))
    }

    /// Makes [picks](crate::Frame::pick) meet a geometry once for each instance, or just once
    /// again. Its bounds stay as they are, and should hold [the instances'](Instances::bounds).
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn set_geometry_instances(
        &mut self,
        geometry: GeometryId,
        instances: Option<Instances>,
    ) -> Result<(), Error> {
        self.surface_mut(geometry)?.instances = instances;
        Ok(())
    }

    /// A geometry's alpha mask.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn geometry_alpha_mask(&self, geometry: GeometryId) -> Result<Option<&AlphaMask>, Error> {
        let surface = self.surface(geometry)?;
        Ok(surface.and_then(|surface| surface.mask.as_ref()))
    }

    /// Gives a geometry an alpha mask to be [picked](crate::Frame::pick) by, or takes it away.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn set_geometry_alpha_mask(
        &mut self,
        geometry: GeometryId,
        mask: Option<AlphaMask>,
    ) -> Result<(), Error> {
        self.surface_mut(geometry)?.mask = mask;
        Ok(())
    }

    /// A geometry's batch key, which is zero at first.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn geometry_batch_key(&self, geometry: GeometryId) -> Result<u32, Error> {
        Ok(self
            .geometries
            .batch_key(self.geometries.slot(Some(geometry))?))
    }

    /// Gives a geometry a key of your own for [batches](crate::Frame::batches) to go by, such as its material.
    /// [A node's own key](crate::NodeMut::set_batch_key) overrides it.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn set_geometry_batch_key(&mut self, geometry: GeometryId, key: u32) -> Result<(), Error> {
        let slot = self.geometries.slot(Some(geometry))?;
        self.keep_geometry(geometry, Aspect::GeometryBatchKey);
        self.changes.edited();
        self.geometries.set_batch_key(slot, key);
        Ok(())
    }

    /// A geometry's picking data, if it has any.
    pub(crate) fn surface(&self, geometry: GeometryId) -> Result<Option<&Surface>, Error> {
        let slot = self.geometries.slot(Some(geometry))?;
        Ok(self.geometries.surface(slot))
    }

    /// A geometry's picking data, for a write that counts as a change.
    pub(crate) fn surface_mut(&mut self, geometry: GeometryId) -> Result<&mut Surface, Error> {
        let slot = self.geometries.slot(Some(geometry))?;
        self.keep_geometry(geometry, Aspect::GeometrySurface);
        self.changes.edited();
        Ok(self.geometries.surface_mut(slot))
    }

    /// Removes a geometry that no node has, and that is no [level](Self::set_geometry_levels) of another.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`] and [`Error::GeometryInUse`].
    pub fn remove_geometry(&mut self, geometry: GeometryId) -> Result<(), Error> {
        let slot = self.geometries.slot(Some(geometry))?;
        if self.geometries.is_used(slot) || self.geometries.is_level(slot) {
            return Err(Error::GeometryInUse(geometry));
        }
        self.remove_geometries(&[geometry]);
        Ok(())
    }

    /// Removes every geometry that no node has, as after streaming a tile out, and returns their
    /// handles. It takes time linear in the [count of slots](Self::geometry_slot_count).
    ///
    /// The [levels](Self::set_geometry_levels) of a geometry that stays do too. A handle in a component does
    /// not keep a geometry.
    pub fn remove_unused_geometries(&mut self) -> Vec<GeometryId> {
        let unused = self.geometries.unused();
        self.remove_geometries(&unused);
        unused
    }

    fn remove_geometries(&mut self, unused: &[GeometryId]) {
        if self.is_recording() {
            return self.record_geometry_removal(unused);
        }
        for slot in unused.iter().map(|geometry| geometry.0.slot()) {
            self.changes.geometry_changed(&mut self.storage, slot);
            self.geometries.remove(slot);
        }
    }
}
