//! Writes a sheared matrix, which glTF forbids, as two nodes.
//!
//! By its singular value decomposition, any matrix is a rotation, then a scale, then another rotation.
//! The node keeps the first rotation, and an added parent takes the rest.

use crate::math::{Precise, add_scaled, dot, length};
use crate::{Affine, Quat, Transform};

/// Each sweep squares the error, so a few reach the precision of an f64.
const SWEEPS: usize = 8;

pub(super) struct Split {
    /// Without a translation.
    pub(super) parent: Transform,
    pub(super) own_rotation: Quat,
}

/// `None` if the matrix is not finite, or too flat for its parts to be found.
pub(super) fn split(matrix: Affine) -> Option<Split> {
    let columns = matrix.to_cols_array().map(f64::from);
    let mut axes: [Precise; 3] = [0, 4, 8].map(|at| [0, 1, 2].map(|row| columns[at + row]));
    let mut turn: [Precise; 3] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    // The one-sided Jacobi method turns pairs of axes until they are perpendicular. Throughout,
    // `axes` is `matrix` times `turn`.
    for (a, b) in [(0, 1), (0, 2), (1, 2)].repeat(SWEEPS) {
        let (first, second) = (axes[a], axes[b]);
        let spread = length(first).powi(2) - length(second).powi(2);
        let (sin, cos) = libm::sincos(libm::atan2(2.0 * dot(first, second), spread) / 2.0);
        for all in [&mut axes, &mut turn] {
            let (first, second) = (all[a], all[b]);
            all[a] = add_scaled(first.map(|n| n * cos), sin, second);
            all[b] = add_scaled(second.map(|n| n * cos), -sin, first);
        }
    }
    let from_rows = |rows: [Precise; 3]| {
        Affine::from_rows(rows.map(|[x, y, z]| [x, y, z, 0.0].map(|n| n as f32)))
    };
    let parent = from_rows([0, 1, 2].map(|row| axes.map(|axis| axis[row])));
    // The inverse of a rotation has its columns as rows.
    let own = from_rows(turn);
    matrix.is_finite().then_some(Split {
        parent: parent.to_transform()?,
        own_rotation: own.to_transform()?.rotation,
    })
}
