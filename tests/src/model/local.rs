//! A node's place in its parent.

use pleach::{Affine, Transform, Vec3};

use super::matrix::{narrow, widen, with_translation};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Local {
    pub(crate) parts: Transform,
    pub(crate) pivot: Vec3,
    /// Overrides the other two.
    pub(crate) explicit: Option<Affine>,
    /// The position, or the translation of the matrix, in f64.
    pub(crate) precise: Option<[f64; 3]>,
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

    pub(crate) fn with_precise(self, precise: [f64; 3]) -> Self {
        let (mut parts, position) = (self.parts, narrow(precise));
        parts.position = position;
        if let Some(swing) = self.explicit.and(self.swing(parts)) {
            parts.position -= swing;
        }
        Self {
            parts,
            explicit: self
                .explicit
                .map(|matrix| with_translation(matrix, position)),
            precise: Some(precise),
            ..self
        }
    }

    /// Moves whichever position is in force, in f64 if `is_precise` says so of the new one.
    pub(crate) fn translated(
        mut self,
        offset: Vec3,
        is_precise: impl Fn([f64; 3]) -> bool,
    ) -> Self {
        let sum = [0, 1, 2].map(|i| self.precise_position()[i] + widen(offset)[i]);
        if is_precise(sum) {
            return self.with_precise(sum);
        }
        if let Some(matrix) = self.explicit {
            return self.with_matrix(with_translation(matrix, matrix.translation() + offset));
        }
        self.parts.position += offset;
        self
    }

    fn coarse_position(self) -> Vec3 {
        self.explicit
            .map_or(self.parts.position, |matrix| matrix.translation())
    }

    pub(crate) fn precise_position(self) -> [f64; 3] {
        self.precise.unwrap_or(widen(self.coarse_position()))
    }

    /// Each axis of an f64 position gives way once it does not round to the f32 one.
    pub(super) fn settled(self) -> Self {
        let coarse = widen(self.coarse_position());
        let precise = self.precise.and_then(|precise| {
            let rounded = widen(narrow(precise));
            let kept = [0, 1, 2].map(|i| (rounded[i] == coarse[i]).then_some(precise[i]));
            (kept != [None; 3]).then(|| [0, 1, 2].map(|i| kept[i].unwrap_or(coarse[i])))
        });
        Self { precise, ..self }
    }

    /// The same turn and stretch, with no position.
    pub(crate) fn centred(mut self) -> Self {
        self.parts.position = Vec3::zero();
        let centre = |matrix| self.with_matrix(with_translation(matrix, Vec3::zero()));
        self.explicit.map_or(self, centre)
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
