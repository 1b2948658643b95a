use crate::{Error, Scene};

/// # Large worlds
impl Scene {
    /// The point that f32 world space is relative to. At first it is zero.
    pub fn origin(&self) -> [f64; 3] {
        self.storage.origin()
    }

    /// Makes all f32 world space relative to a point: matrices, bounds, views, rays, planes and world
    /// writes. Keep it near the camera, and give distant nodes an
    /// [f64 position](crate::NodeMut::set_precise_position).
    ///
    /// A root's own position is not relative to it, so a root at zero lies at minus the origin. A
    /// world write gives an f64 position to a root, and to a node that it puts 1,024 or more from
    /// its parent.
    ///
    /// A change moves every node, at the cost of that. So make one when the camera has gone some way,
    /// not every frame. A [restore](Self::restore) keeps the origin.
    ///
    /// # Errors
    /// [`Error::InvalidOrigin`].
    pub fn set_origin(&mut self, origin: impl Into<[f64; 3]>) -> Result<(), Error> {
        // Adding zero makes one origin of 0 and -0, which give different bits.
        let origin = origin.into().map(|n| n + 0.0);
        if !origin.iter().all(|n| n.is_finite()) {
            return Err(Error::InvalidOrigin);
        }
        if origin != self.origin() {
            self.storage.set_origin(origin);
            self.versions.advance();
            self.versions.note_all_moved();
        }
        Ok(())
    }
}
