//! Reads of a skin's pose, present and previous, that are right whether or not the scene has been updated.

use super::{previous_world_matrix, world_matrix};
use crate::storage::{Location, Storage};
use crate::tables::JointBounds;
use crate::{Aabb, Affine, NodeId, Skin};

impl Skin {
    /// The palette that an update would give `mesh`.
    pub(crate) fn current_palette(
        &self,
        storage: &Storage,
        mesh: Location,
    ) -> impl ExactSizeIterator<Item = Affine> + Clone {
        self.palette_from(storage, mesh, world_matrix)
    }

    /// The palette that the previous world matrices give.
    #[inline]
    pub(crate) fn previous_palette(
        &self,
        storage: &Storage,
        mesh: Location,
    ) -> impl ExactSizeIterator<Item = Affine> + Clone {
        self.palette_from(storage, mesh, previous_world_matrix)
    }

    #[inline]
    fn palette_from(
        &self,
        storage: &Storage,
        mesh: Location,
        world: impl Fn(&Storage, Location) -> Affine + Clone,
    ) -> impl ExactSizeIterator<Item = Affine> + Clone {
        let entry = move |(index, &joint): (usize, &NodeId)| match storage.locate(joint) {
            Ok(at) => world(storage, at) * self.binding.inverse_bind(index),
            Err(_) => world(storage, mesh),
        };
        self.nodes.iter().enumerate().map(entry)
    }

    /// Whether `mesh` is drawn as its mirror image. The first living joint that moves a vertex decides, and
    /// without one, the mesh's own matrix.
    pub(crate) fn is_mirrored(&self, storage: &Storage, mesh: Location) -> bool {
        self.leading_matrix(storage, mesh).mirrors()
    }

    /// What stands in for the world matrix of `mesh`: the palette's matrix for the first living joint that
    /// moves a vertex, if there is one.
    pub(crate) fn leading_matrix(&self, storage: &Storage, mesh: Location) -> Affine {
        let mut moving = self
            .joints()
            .filter(|joint| joint.bounds != JointBounds::Nothing);
        let first = moving.find_map(|joint| {
            let at = storage.locate(joint.node()).ok()?;
            Some(world_matrix(storage, at) * joint.inverse_bind())
        });
        first.unwrap_or_else(|| world_matrix(storage, mesh))
    }

    /// The world box that an update would give `mesh`, or `None` if that box is not finite.
    /// `mesh_box` is the mesh's local box.
    pub(crate) fn current_bounds(
        &self,
        storage: &Storage,
        mesh: Location,
        mesh_box: Aabb,
    ) -> Option<Aabb> {
        let posed = self.joints().zip(self.current_palette(storage, mesh));
        let boxes = posed
            .filter_map(|(joint, matrix)| Some(joint.bounds.or(mesh_box)?.transformed(&matrix)));
        let mut finite = boxes.map(|bounds| bounds.is_valid().then_some(bounds));
        // With no joint that moves a vertex, it is as if there were no skin.
        let unskinned =
            || Some(mesh_box.transformed(&world_matrix(storage, mesh))).filter(Aabb::is_valid);
        let first = finite.next().unwrap_or_else(unskinned)?;
        finite.try_fold(first, |union, bounds| Some(union.union(bounds?)))
    }
}
