//! Setting levels of detail.

use crate::storage::{Location, NO_GEOMETRY};
use crate::tables::{GeometryLevels, PlacedGroup, Switches};
use crate::{Aabb, Affine, Error, GeometryId, Level, LevelGroup, NodeId, NodeRef, Scene, Sphere};

/// # Levels of detail
impl Scene {
    /// A geometry's levels of detail, from the finest on.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    pub fn geometry_levels(
        &self,
        geometry: GeometryId,
    ) -> Result<impl Iterator<Item = Level<GeometryId>> + Clone, Error> {
        let levels = self
            .geometries
            .levels(self.geometries.slot(Some(geometry))?)
            .iter();
        Ok(levels.filter_map(|level| {
            Some(Level::new(
                self.geometries.handle(level.content)?,
                level.min_size,
            ))
        }))
    }

    /// Has every node with a geometry drawn by one of these [levels](Level), or with none, by the geometry
    /// itself again. The finest is usually the geometry itself. A level's own levels have no part in this.
    ///
    /// The geometry's [sphere](crate::Shape::sphere) decides the level. Its box and its triangles still serve
    /// culls and picks, so the box has to hold every level. For a node with a skin, the joint that decides
    /// its [winding](NodeRef::is_mirrored) carries the sphere.
    ///
    /// Each level's geometry has its own [batch key](Self::set_geometry_batch_key).
    ///
    /// ```
    /// use pleach::{Aabb, Level, Scene};
    ///
    /// let mut scene = Scene::new();
    /// let bounds = Aabb::new([-1.0; 3], [1.0; 3]);
    /// let [tree, billboard] = [scene.add_geometry(bounds)?, scene.add_geometry(bounds)?];
    /// // Under a tenth of the screen it is a billboard, and under a hundredth it is not drawn.
    /// scene.set_geometry_levels(tree, [Level::new(tree, 0.1), Level::new(billboard, 0.01)])?;
    /// # Ok::<(), pleach::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::DeadGeometry`], [`Error::InvalidLevelSizes`] and [`Error::Limit`].
    pub fn set_geometry_levels(
        &mut self,
        geometry: GeometryId,
        levels: impl IntoIterator<Item = Level<GeometryId>>,
    ) -> Result<(), Error> {
        let slot = self.geometries.slot(Some(geometry))?;
        let by_slot = |level: Level<_>| {
            Ok(Level::new(
                self.geometries.slot(Some(level.content))?,
                level.min_size,
            ))
        };
        let levels = GeometryLevels::new(
            &levels
                .into_iter()
                .map(by_slot)
                .collect::<Result<Vec<_>, Error>>()?,
        )?;
        self.keep_geometry_levels(geometry);
        self.changes.geometry_changed(&mut self.storage, slot);
        self.geometries.set_levels(slot, levels);
        Ok(())
    }

    /// The work of [`NodeMut::set_level_group`](crate::NodeMut::set_level_group).
    pub(crate) fn replace_level_group(
        &mut self,
        at: Location,
        group: Option<LevelGroup>,
    ) -> Result<(), Error> {
        let node = self.storage.id(at);
        let placed = group.map(|group| self.place_group(at, group)).transpose()?;
        self.keep_level_group(at);
        self.changes.edited();
        self.tables
            .level_groups
            .replace(&mut self.storage, node, placed);
        Ok(())
    }

    /// Checks a group for a node, and gives it a sphere.
    fn place_group(&self, node: Location, mut group: LevelGroup) -> Result<PlacedGroup, Error> {
        let switches = Switches::of(&group.levels)?;
        let roots = || {
            group
                .levels
                .iter()
                .map(|level| level.content)
                .filter(|&root| root != NodeId::DEAD)
        };
        for (index, root) in roots().enumerate() {
            self.storage.locate(root)?;
            let membership = self.tables.level_groups.membership(root.slot());
            let is_taken = membership.is_some_and(|other| other.group != self.storage.id(node));
            if is_taken || roots().take(index).any(|earlier| earlier == root) {
                return Err(Error::SharedLevel(root));
            }
        }
        if group.sphere.is_none() {
            let finest = roots()
                .next()
                .map(|root| self.bounds_in(node, root))
                .transpose()?
                .flatten();
            group.sphere = Some(finest.map_or(Sphere::new([0.0; 3], 0.0), |bounds| {
                bounds.enclosing_sphere()
            }));
        }
        match group.sphere.is_some_and(|sphere| sphere.is_valid()) {
            true => Ok(PlacedGroup { group, switches }),
            false => Err(Error::InvalidBounds),
        }
    }

    /// The box of a subtree's geometries, in the space of a node. It takes no skin into account.
    fn bounds_in(&self, space: Location, root: NodeId) -> Result<Option<Aabb>, Error> {
        let (storage, space, root) = (&self.storage, NodeRef::new(self, space), self.node(root)?);
        let top = match root.parent() {
            _ if root.id() == space.id() => Affine::IDENTITY,
            Some(parent) if parent == space.id() => root.local_matrix(),
            _ => space
                .world_matrix()
                .solve(&root.world_matrix())
                .ok_or(Error::SingularParent(space.id()))?,
        };
        let subtree = storage.subtree(storage.location(root.id().slot()));
        let (mut path, mut union) = (Vec::<Affine>::new(), None::<Aabb>);
        for at in storage.walk(subtree) {
            path.truncate((storage.depth(at) - storage.depth(subtree.first)) as usize);
            let matrix = path.last().map_or(top, |&parent| {
                parent * NodeRef::new(self, at).local_matrix()
            });
            path.push(matrix);
            if storage.geometry(at) != NO_GEOMETRY {
                let bounds = self
                    .geometries
                    .shape(storage.geometry(at))
                    .bounds()
                    .transformed(&matrix);
                if bounds.is_valid() {
                    union = Some(union.map_or(bounds, |union| union.union(bounds)));
                }
            }
        }
        Ok(union)
    }
}
