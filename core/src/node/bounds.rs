//! A node's geometry, boxes and spheres.

use std::cell::LazyCell;

use pleach_simd::{Matrix, single};

use super::BoundsCounters;
use crate::storage::{Location, NO_GEOMETRY};
use crate::update;
use crate::{Aabb, Affine, Error, GeometryId, NodeMut, NodeRef, Shape, Sphere};

/// # Bounds
///
/// Bounds ignore visibility. A node without geometry, or with a box that is not finite, adds
/// nothing to them, and where there is nothing they are `None`.
///
/// Its own bounds in the world cost what its [world matrix](Self::world_matrix) does. With a skin,
/// they also cost the world matrices of the joints, unless the scene is updated.
impl NodeRef<'_> {
    /// Its geometry.
    #[inline]
    pub fn geometry(&self) -> Option<GeometryId> {
        let slot = self.storage().geometry(self.at);
        self.scene.geometries.handle(slot)
    }

    /// Whether it has geometry.
    #[inline]
    pub fn has_geometry(&self) -> bool {
        self.storage().geometry(self.at) != NO_GEOMETRY
    }

    /// The box of its geometry, in its own space.
    #[inline]
    pub fn own_bounds(&self) -> Option<Aabb> {
        self.shape().map(|shape| shape.bounds())
    }

    /// The sphere of its geometry, in its own space.
    #[inline]
    pub fn own_sphere(&self) -> Option<Sphere> {
        self.shape().map(|shape| shape.sphere())
    }

    /// The box of its geometry in the world, or with a skin, the box that follows the joints.
    #[inline]
    pub fn own_world_bounds(&self) -> Option<Aabb> {
        if self.storage().is_clean() {
            return self.scene.spatial().own_box(self.at);
        }
        self.own_box(&self.world_matrix(), |world| world)
    }

    /// A sphere around its geometry, in the world. It is never too small, even under shear.
    pub fn own_world_sphere(&self) -> Option<Sphere> {
        let around_box = self.own_world_bounds()?.enclosing_sphere();
        if self.skin().is_some() {
            return Some(around_box);
        }
        let own = self.own_sphere()?.transformed(&self.world_matrix());
        let is_tighter = own.is_finite() && own.radius < around_box.radius;
        Some(if is_tighter { own } else { around_box })
    }

    /// The box of it and its descendants, in the world.
    ///
    /// In a scene that [tracks bounds](crate::Scene::track_bounds) it takes time logarithmic in their
    /// number. Before an update, it also looks at its ancestors, and at the edits since the last one
    /// or at its descendants, whichever is quicker.
    ///
    /// It takes linear time if those edits have changed the box of any of these nodes, or if bounds
    /// are not tracked.
    pub fn world_bounds(&self) -> Option<Aabb> {
        if self.storage().is_clean() {
            return self.scene.spatial().union(self.storage().subtree(self.at));
        }
        self.pending_world_bounds(&mut BoundsCounters::default())
    }

    /// The sphere around [`world_bounds`](Self::world_bounds), or its [own](Self::own_world_sphere)
    /// if it has no children. It costs what the one that it uses does.
    pub fn world_sphere(&self) -> Option<Sphere> {
        if self.storage().first_child(self.at).is_none() {
            return self.own_world_sphere();
        }
        Some(self.world_bounds()?.enclosing_sphere())
    }

    /// The box of it and its descendants, in its parent's space. It takes time linear in their
    /// number.
    pub fn bounds_in_parent(&self) -> Option<Aabb> {
        let storage = self.storage();
        let step = |parent: &Matrix, at: Location| {
            single::multiply(parent, &storage.page(at.page()).local_matrix(at.row()))
        };
        let to_parent = LazyCell::new(|| self.parent_world_matrix().inverse());
        let from_world = |world: Option<Aabb>| Some(world?.transformed(to_parent.as_ref()?));
        self.subtree_box(self.local_matrix(), step, from_world)
    }

    /// The box of the node and its descendants in some space, without reading stored boxes.
    ///
    /// `matrix` takes the node's own space to that space, and `step` gives a row's matrix from its
    /// parent's. `from_world` converts the box of a skin, which is in world space.
    pub(super) fn subtree_box(
        &self,
        matrix: Affine,
        step: impl FnMut(&Matrix, Location) -> Matrix,
        from_world: impl Fn(Option<Aabb>) -> Option<Aabb>,
    ) -> Option<Aabb> {
        let box_of = |at, matrix: &Matrix| {
            NodeRef::new(self.scene, at).own_box(&Affine::from_rows(*matrix), &from_world)
        };
        update::subtree_box(self.storage(), self.at, matrix.to_rows(), step, box_of)
    }

    /// The box of the node's geometry in some space. `matrix` takes the node's own space to that
    /// space, and `from_world` converts the box of a skin, which is in world space.
    fn own_box(
        &self,
        matrix: &Affine,
        from_world: impl Fn(Option<Aabb>) -> Option<Aabb>,
    ) -> Option<Aabb> {
        let bounds = match self.skin() {
            Some(skin) => {
                from_world(skin.current_bounds(self.storage(), self.at, self.own_bounds()?))
            }
            None => Some(self.own_bounds()?.transformed(matrix)),
        };
        bounds.filter(Aabb::is_valid)
    }

    #[inline]
    fn shape(&self) -> Option<Shape> {
        let slot = self.storage().geometry(self.at);
        (slot != NO_GEOMETRY).then(|| self.scene.geometries.shape(slot))
    }
}

/// # Bounds
impl NodeMut<'_> {
    /// Gives it geometry, or takes that away.
    ///
    /// # Errors
    /// [`Error::DeadGeometry`].
    #[inline(always)]
    pub fn set_geometry(&mut self, geometry: Option<GeometryId>) -> Result<&mut Self, Error> {
        let (at, new) = (self.at, self.scene.geometries.slot(geometry)?);
        let old = self.scene.storage.geometry(at);
        if old != new {
            let scene = &mut *self.scene;
            scene
                .geometries
                .move_user(old, new, || scene.storage.slot(at));
            scene.storage.set_geometry(at, new);
            if scene.changes.geometry_set(&mut scene.storage, at) {
                scene.keep_old_geometry(at, old);
            }
        }
        Ok(self)
    }
}
