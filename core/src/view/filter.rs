use super::Sieve;
use super::planes::Planes;
use crate::storage::{Flag, Flags};
use crate::{Collision, Layers};

/// Which nodes a query may return.
///
/// The default takes every attached node that has geometry, is on some layer, and is visible and
/// enabled, as are its ancestors. [`View::filter`](crate::View::filter) gives one with a view's
/// layers and sections.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Filter {
    pub(crate) sieve: Sieve,
    pub(crate) sections: Planes,
    pub(crate) skips_back_faces: bool,
}

impl Filter {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes only nodes on one of these layers.
    pub fn with_layers(mut self, layers: impl Into<Layers>) -> Self {
        self.sieve.layers = layers.into();
        self
    }

    /// Takes hidden and disabled nodes too.
    pub fn include_hidden(mut self) -> Self {
        self.sieve.barred -= Flags::INHERITED;
        self
    }

    /// Takes only nodes that are [collidable](crate::NodeRef::is_collidable).
    pub fn collidable_only(mut self) -> Self {
        self.sieve.barred |= Flag::NotCollidable.into();
        self
    }

    /// Takes only collidable nodes that [interact](Collision::interacts_with) with `collision`.
    pub fn colliding_with(mut self, collision: Collision) -> Self {
        self.sieve.collision = Some(collision);
        self.collidable_only()
    }

    /// Leaves out [triggers](crate::NodeRef::is_trigger).
    pub fn exclude_triggers(mut self) -> Self {
        self.sieve.barred |= Flag::Trigger.into();
        self
    }

    /// Cuts away all that lies where `normal · point + offset < 0`. Call it once for each plane. One
    /// that is degenerate or not finite cuts nothing.
    ///
    /// A ray passes through what is cut away, and meets a cut box at the cut. Other queries leave
    /// out the boxes that one plane cuts away whole.
    pub fn with_plane(mut self, plane: impl Into<[f32; 4]>) -> Self {
        self.sections.push(plane.into().map(f64::from));
        self
    }

    /// Makes picks pass through triangles from behind, as drawing with back-face culling does.
    pub fn skip_back_faces(mut self) -> Self {
        self.skips_back_faces = true;
        self
    }
}
