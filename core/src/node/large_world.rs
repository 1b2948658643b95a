//! Positions in f64.

use ultraviolet::Vec3;

use crate::math::{Precise, add_scaled, difference, narrow, widen};
use crate::{Error, NodeMut, NodeRef, update};

/// In a large world, a node that is moved this far from its parent gets an f64 position. At this
/// distance, neighbouring f32 values are about a tenth of a millimetre apart.
const FAR: f32 = 1024.0;

/// # Large worlds
impl NodeRef<'_> {
    /// Whether its position was [set in f64](NodeMut::set_precise_position).
    pub fn has_precise_position(&self) -> bool {
        self.page().precise_position(self.at.row()).is_some()
    }

    /// Its position in f64. With an explicit matrix, that is the matrix's translation.
    pub fn precise_position(&self) -> [f64; 3] {
        let rounded = if self.has_explicit_matrix() {
            self.local_matrix().translation()
        } else {
            self.position()
        };
        let precise = self.page().precise_position(self.at.row());
        precise.unwrap_or(widen(rounded.into()))
    }

    /// Where its origin lies in the world, in f64 and not relative to the scene's
    /// [origin](crate::Scene::set_origin). It takes time linear in its depth.
    pub fn precise_world_position(&self) -> [f64; 3] {
        let (storage, at) = (self.storage(), self.at);
        update::position_under(&update::wide_parent_matrix(storage, at), storage, at)
    }

    /// Where its origin lies in its parent's space, allowing for any pivot.
    #[cfg(feature = "gltf")]
    pub(crate) fn precise_local_translation(&self) -> Precise {
        update::wide_local_matrix(self.storage(), self.at).translation
    }

    /// Decides whether the node needs an f64 position to be put at `point`, which is relative to
    /// the scene's origin. If so, returns that point in absolute f64 coordinates.
    pub(super) fn precise_target_for(&self, point: Vec3) -> Option<Precise> {
        let is_far = || {
            (point - self.parent_world_matrix().translation())
                .abs()
                .component_max()
                >= FAR
        };
        let is_anchor =
            self.storage().is_large_world() && (self.storage().is_anchor(self.at) || is_far());
        is_anchor.then(|| add_scaled(self.storage().origin(), 1.0, widen(point.into())))
    }
}

/// # Large worlds
impl NodeMut<'_> {
    /// Sets its position in f64. An explicit matrix stays, with this as its translation.
    ///
    /// Its place in the world is then worked out in f64 from the root down, and rounded only once
    /// the scene's [origin](crate::Scene::set_origin) is taken off.
    /// [`set_position`](Self::set_position) replaces the f64 position. Any other write replaces
    /// only the axes whose f32 value it changes.
    pub fn set_precise_position(&mut self, position: impl Into<[f64; 3]>) -> &mut Self {
        let (at, position) = (self.at, position.into());
        self.begin_transform_write()
            .set_precise_position(at, position);
        self
    }

    /// Gives it the f64 position that puts its origin at a point of the world, which is not
    /// relative to the scene's origin. It takes time linear in its depth.
    ///
    /// # Errors
    /// [`Error::SingularParent`].
    pub fn set_precise_world_position(
        &mut self,
        position: impl Into<[f64; 3]>,
    ) -> Result<&mut Self, Error> {
        let (node, position) = (self.as_ref(), position.into());
        if let Some(parent) = node.parent() {
            let undo = node.parent_world_matrix().undo_vectors();
            undo.map(drop).ok_or(Error::SingularParent(parent))?;
        }
        // This only reports the write, which the next line makes.
        self.begin_transform_write();
        Ok(self.place_precisely_at(Some(position)))
    }

    /// Sets the position, or the translation of an explicit matrix. It is stored in f64 only where
    /// a large world calls for that.
    pub(super) fn move_to(&mut self, position: Precise) -> &mut Self {
        let (node, rounded) = (self.as_ref(), narrow(position));
        let is_far = || position.iter().any(|n| n.abs() >= f64::from(FAR));
        let storage = node.storage();
        if storage.is_large_world() && (storage.is_anchor(self.at) || is_far()) {
            self.set_precise_position(position)
        } else if node.has_explicit_matrix() {
            self.set_local_matrix(node.local_matrix().with_translation(rounded))
        } else {
            self.set_position(rounded)
        }
    }

    /// Writes every stored part of a saved transform, bit for bit.
    #[cfg(feature = "gltf")]
    pub(crate) fn restore_transform(
        &mut self,
        parts: crate::Transform,
        matrix: Option<crate::Affine>,
        precise: Option<Precise>,
    ) {
        let at = self.at;
        let storage = self.begin_transform_write();
        parts.write_to(storage.transform_mut(at));
        if let Some(matrix) = matrix {
            storage.add_explicit_matrix(at, matrix);
        }
        if let Some(precise) = precise {
            storage.refine_position(at, precise);
        }
    }

    /// If a point of the world is given, sets the f64 position that puts the node's origin there.
    /// This ends a write that the caller has reported already.
    pub(crate) fn place_precisely_at(&mut self, point: Option<Precise>) -> &mut Self {
        let Some(point) = point else { return self };
        let (storage, at) = (&self.scene.storage, self.at);
        let wanted = update::wide_parent_matrix(storage, at).undo_point(point);
        // How far turning and scaling about the pivot move the node's origin from its position.
        let mut pivot_shift = [0.0; 3];
        if !self.as_ref().has_explicit_matrix() {
            let pivot = widen(self.as_ref().pivot().into());
            pivot_shift = difference(pivot, update::wide_local_matrix(storage, at).vector(pivot));
        }
        let position = difference(wanted, pivot_shift);
        self.scene.storage.set_precise_position(at, position);
        self
    }
}
