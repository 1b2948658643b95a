//! A node's transform, in its parent's space and in the world.

use pleach_simd::Local;
use ultraviolet::Vec3;

use crate::math::{add_scaled, length, narrow, unit, widen};
use crate::storage::{LocalState, Location, Storage};
use crate::{Affine, Authority, Error, NodeMut, NodeRef, Quat, Scene, Transform, update};

/// # Transform
///
/// A read of world state takes constant time in an updated scene, and otherwise time linear in the
/// node's depth.
impl NodeRef<'_> {
    /// Where its origin lies in its parent's space, unless it is turned or scaled about a pivot.
    #[inline]
    pub fn position(&self) -> Vec3 {
        self.transform().position
    }

    /// How it is turned in its parent's space.
    #[inline]
    pub fn rotation(&self) -> Quat {
        self.transform().rotation
    }

    /// How it is stretched along its own axes.
    #[inline]
    pub fn scale(&self) -> Vec3 {
        self.transform().scale
    }

    /// Its position, rotation and scale. With an explicit matrix, they are a
    /// [decomposition](Affine::decompose) of it, with the position allowing for any pivot.
    #[inline]
    pub fn transform(&self) -> Transform {
        Transform::of(self.storage().local(self.at))
    }

    /// The point of its own space that it turns and scales about. At first that is the origin.
    #[inline]
    pub fn pivot(&self) -> Vec3 {
        self.page().pivot(self.at.row()).unwrap_or_default().into()
    }

    /// The matrix from its own space to its parent's.
    #[inline]
    pub fn local_matrix(&self) -> Affine {
        Affine::from_rows(self.page().local_matrix(self.at.row()))
    }

    /// Whether its local matrix was [set as a whole](NodeMut::set_local_matrix).
    #[inline]
    pub fn has_explicit_matrix(&self) -> bool {
        self.page().explicit_matrix(self.at.row()).is_some()
    }

    /// The matrix from its own space to the world's, with the bits that an update gives.
    #[inline]
    pub fn world_matrix(&self) -> Affine {
        update::world_matrix(self.storage(), self.at)
    }

    /// Where its origin lies in the world.
    #[inline]
    pub fn world_position(&self) -> Vec3 {
        self.world_matrix().translation()
    }

    /// Where it faces in the world: its -Z axis at length one, or zero if that has no direction.
    pub fn world_direction(&self) -> Vec3 {
        let [_, _, back] = self.world_matrix().axes();
        unit(back.map(|n| 0.0 - n)).map_or(Vec3::zero(), narrow)
    }

    /// How it is turned in the world: the rotation of its world matrix's
    /// [decomposition](Affine::decompose).
    pub fn world_rotation(&self) -> Quat {
        self.world_matrix().decompose().rotation
    }

    /// The lengths of its three axes in the world: its scale and its ancestors' together.
    pub fn world_scale(&self) -> Vec3 {
        narrow(self.world_matrix().axes().map(length))
    }

    /// A number that rises by one with each write of its transform, pivot or matrix, and with each
    /// [restore](crate::Scene::restore). Only its changes mean something.
    ///
    /// A scene starts to count when this is first read, which takes 8 bytes a node.
    pub fn local_version(&self) -> u64 {
        self.scene.changes.local_version(self.slot())
    }

    /// A number that rises when its world matrix may have changed: when it or an ancestor is
    /// written or reparented, or the scene is restored. An update does not change it.
    ///
    /// A scene starts to keep these when one is first read. That takes 8 bytes a node, and adds a
    /// pass over the moved nodes to each update.
    pub fn world_version(&self) -> u64 {
        self.scene.changes.world_version(self.storage(), self.at)
    }

    /// The world matrix of the node's parent. For a root, it is the translation that subtracts the
    /// scene's origin.
    pub(super) fn parent_world_matrix(&self) -> Affine {
        if self.parent().is_none() {
            let shift = narrow(self.storage().origin().map(|n| 0.0 - n));
            return Affine::IDENTITY.with_translation(shift);
        }
        let parent = self.storage().location(self.storage().parent(self.at));
        update::world_matrix(self.storage(), parent)
    }

    /// The local matrix that would give the node this world matrix.
    fn local_for(&self, world: Affine) -> Result<Affine, Error> {
        let Some(parent) = self.parent() else {
            return Ok(world);
        };
        let local = self.parent_world_matrix().solve(&world);
        local.ok_or(Error::SingularParent(parent))
    }
}

/// # Transform
///
/// Setting the position, rotation or scale takes control back from an explicit matrix, starting
/// from that matrix's [decomposition](Affine::decompose). That loses any shear, which
/// [`translate`](Self::translate) keeps.
///
/// No write refuses a number that is not finite. Such a node is [left
/// out](crate::Frame::non_finite_nodes) of bounds, culls and queries.
///
/// A write in world space first reads the parent's world matrix, and costs what that does. One that
/// gives an [f64 position](crate::Scene::set_origin) takes time linear in the node's depth.
impl NodeMut<'_> {
    /// Sets where its origin lies in its parent's space.
    #[inline(always)]
    pub fn set_position(&mut self, position: impl Into<[f32; 3]>) -> &mut Self {
        let (at, position) = (self.at, position.into());
        *self.begin_transform_write().position_mut(at) = position;
        self
    }

    /// Sets how it is turned in its parent's space, as a [`Quat`], as its x, y, z and w, or as
    /// [`Euler`](crate::Euler) angles.
    #[inline]
    pub fn set_rotation(&mut self, rotation: impl Into<[f32; 4]>) -> &mut Self {
        let rotation = rotation.into();
        self.local_mut().rotation = rotation;
        self
    }

    /// Sets how it is stretched along its own axes.
    #[inline]
    pub fn set_scale(&mut self, scale: impl Into<[f32; 3]>) -> &mut Self {
        let scale = scale.into();
        self.local_mut().scale = scale;
        self
    }

    /// Sets its position, rotation and scale.
    #[inline(always)]
    pub fn set_transform(&mut self, transform: Transform) -> &mut Self {
        transform.write_to(self.local_mut());
        self
    }

    /// Moves it by an offset in its parent's space. An explicit matrix keeps all but its
    /// translation.
    ///
    /// An [f64 position](Self::set_precise_position) keeps its precision. A root gets an f64
    /// position while the scene has an [origin](crate::Scene::set_origin). Once the scene has had
    /// an origin or an f64 position, so does a node that ends 1,024 or more from its parent along
    /// an axis.
    pub fn translate(&mut self, offset: impl Into<[f32; 3]>) -> &mut Self {
        let position = self.as_ref().precise_position();
        self.move_to(add_scaled(position, 1.0, widen(offset.into())))
    }

    /// Sets the point of its own space that it turns and scales about, as a door does its hinge.
    ///
    /// Its origin then lies at `position + pivot - R·S·pivot`. An explicit matrix overrides this.
    pub fn set_pivot(&mut self, pivot: impl Into<[f32; 3]>) -> &mut Self {
        let (at, pivot) = (self.at, Some(pivot.into()).filter(|&p| p != [0.0; 3]));
        self.begin_transform_write().set_pivot(at, pivot);
        self
    }

    /// Overrides its position, rotation, scale and pivot with a matrix, which is kept bit for bit
    /// and may be sheared.
    pub fn set_local_matrix(&mut self, matrix: impl Into<Affine>) -> &mut Self {
        let (at, matrix) = (self.at, matrix.into());
        self.begin_transform_write()
            .set_matrix(at, matrix, matrix.decompose());
        self
    }

    /// Moves its origin to a point of the world. An explicit matrix keeps all but its translation.
    ///
    /// # Errors
    /// [`Error::SingularParent`].
    pub fn set_world_position(
        &mut self,
        position: impl Into<[f32; 3]>,
    ) -> Result<&mut Self, Error> {
        let (node, at) = (self.as_ref(), self.at);
        let point = Affine::from_rows(position.into().map(|n| [0.0, 0.0, 0.0, n]));
        let precise_target = node.precise_target_for(point.translation());
        let position = node.local_for(point)?.translation();
        let pose = Transform {
            position,
            ..node.transform()
        };
        if node.has_explicit_matrix() {
            let matrix = node.local_matrix().with_translation(position);
            self.begin_transform_write().set_matrix(at, matrix, pose);
        } else {
            self.begin_transform_write().set_parts_for_pivot(at, pose);
        }
        Ok(self.place_precisely_at(precise_target))
    }

    /// Gives it a world matrix, to within rounding.
    ///
    /// Where that takes a shear, it gets an explicit matrix. Otherwise it gets a position, rotation
    /// and scale, with any mirror on X.
    ///
    /// # Errors
    /// [`Error::SingularParent`].
    pub fn set_world_matrix(&mut self, matrix: impl Into<Affine>) -> Result<&mut Self, Error> {
        let (node, world) = (self.as_ref(), matrix.into());
        let (local, precise_target) = (
            node.local_for(world)?,
            node.precise_target_for(world.translation()),
        );
        Ok(self
            .set_local_as_parts_or_matrix(local)
            .place_precisely_at(precise_target))
    }

    /// Gives the node a local matrix: as a position, rotation and scale if those can express it,
    /// and otherwise as an explicit matrix.
    pub(crate) fn set_local_as_parts_or_matrix(&mut self, local: Affine) -> &mut Self {
        let (at, Some(pose)) = (self.at, local.to_transform()) else {
            return self.set_local_matrix(local);
        };
        self.begin_transform_write().set_parts_for_pivot(at, pose);
        self
    }

    /// Reports one write of the transform, and returns the node's position, rotation and scale.
    #[inline(always)]
    fn local_mut(&mut self) -> &mut Local {
        let at = self.at;
        self.begin_transform_write().transform_mut(at)
    }

    /// Reports one write of the transform, and returns the storage to make it in.
    #[inline(always)]
    pub(super) fn begin_transform_write(&mut self) -> &mut Storage {
        if self.scene.changes.transform_written() {
            record_write(self.scene, self.at, self.writer);
        }
        &mut self.scene.storage
    }

    /// It writes as the node's owner, whoever that is.
    pub(crate) fn set_local_state(&mut self, state: &LocalState) {
        let at = self.at;
        self.writer = self.as_ref().authority();
        self.begin_transform_write().set_local_state(at, state);
    }
}

impl NodeRef<'_> {
    pub(crate) fn local_state(&self) -> LocalState {
        self.storage().local_state(self.at)
    }
}

#[cold]
#[inline(never)]
fn record_write(scene: &mut Scene, at: Location, writer: Authority) {
    scene.keep_transform(at);
    scene.changes.record_write(&scene.storage, at, writer);
}
