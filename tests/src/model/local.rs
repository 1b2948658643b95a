//! A node's place in its parent.

use pleach::{Affine, Transform, Vec3};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Local {
    pub(crate) parts: Transform,
    pub(crate) pivot: Vec3,
    /// Overrides the other two.
    pub(crate) explicit: Option<Affine>,
}

impl Local {
    pub(crate) fn with_parts(self, parts: Transform) -> Self {
        Self {
            parts,
            explicit: None,
            ..self
        }
    }

    /// The parts become those that would make the matrix about the pivot.
    pub(crate) fn with_matrix(self, matrix: Affine) -> Self {
        let mut parts = matrix.decompose();
        if let Some(swing) = self.swing(parts) {
            parts.position -= swing;
        }
        Self {
            parts,
            explicit: Some(matrix),
            ..self
        }
    }

    pub(crate) fn with_pivot(self, pivot: Vec3) -> Self {
        // A pivot of -0 is none, and reads as 0.
        let pivot = if pivot == Vec3::zero() {
            Vec3::zero()
        } else {
            pivot
        };
        let local = Self { pivot, ..self };
        self.explicit
            .map_or(local, |matrix| local.with_matrix(matrix))
    }

    pub(crate) fn has_pivot(self) -> bool {
        self.pivot != Vec3::zero()
    }

    /// How far turning and scaling about the pivot moves the origin.
    fn swing(self, parts: Transform) -> Option<Vec3> {
        self.has_pivot()
            .then(|| self.pivot - parts.to_matrix().transform_vector(self.pivot))
    }

    pub(crate) fn matrix(self) -> Affine {
        self.explicit.unwrap_or_else(|| {
            let mut parts = self.parts;
            if let Some(swing) = self.swing(parts) {
                parts.position += swing;
            }
            parts.to_matrix()
        })
    }
}
