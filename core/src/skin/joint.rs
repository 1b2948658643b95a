use crate::{Aabb, Affine, NodeId};

/// Which vertices a joint moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reach {
    Any,
    Within(Aabb),
    Nothing,
}

impl Reach {
    /// Their box, in a mesh whose own is `whole`.
    pub(super) fn or(self, whole: Aabb) -> Option<Aabb> {
        match self {
            Self::Any => Some(whole),
            Self::Within(bounds) => Some(bounds),
            Self::Nothing => None,
        }
    }
}

/// A node that moves some of a [`Skin`](crate::Skin)'s vertices.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Joint {
    pub(super) node: NodeId,
    pub(super) inverse_bind: Affine,
    pub(super) reach: Reach,
}

impl Joint {
    /// A joint whose inverse bind matrix is the identity, and that may move any vertex.
    pub fn new(node: NodeId) -> Self {
        Self {
            node,
            inverse_bind: Affine::IDENTITY,
            reach: Reach::Any,
        }
    }

    /// Sets the matrix from the mesh's space to the joint's in the bind pose.
    pub fn with_inverse_bind(mut self, matrix: impl Into<Affine>) -> Self {
        self.inverse_bind = matrix.into();
        self
    }

    /// Sets the box, in the mesh's space, of every vertex that gives it any weight, or `None` if
    /// no vertex does. Without this it carries the whole geometry's box, which is safe but loose.
    pub fn with_bounds(mut self, vertices: Option<Aabb>) -> Self {
        self.reach = vertices.map_or(Reach::Nothing, Reach::Within);
        self
    }

    /// Its node.
    pub fn node(&self) -> NodeId {
        self.node
    }

    /// What [`with_bounds`](Self::with_bounds) was given, if it was called.
    #[cfg(feature = "gltf")]
    pub(crate) fn moved_vertices(&self) -> Option<Option<Aabb>> {
        match self.reach {
            Reach::Any => None,
            Reach::Within(bounds) => Some(Some(bounds)),
            Reach::Nothing => Some(None),
        }
    }

    /// Its inverse bind matrix.
    pub fn inverse_bind(&self) -> Affine {
        self.inverse_bind
    }
}
