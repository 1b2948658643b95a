//! Position, rotation and scale from a matrix.

use super::{
    Affine, Precise, Quat, Transform, add_scaled, cross, determinant, difference, dot, length,
    narrow, unit,
};

/// How far a column may be from its recomposition, over its length, and still count as unsheared.
const SHEAR_TOLERANCE: f64 = 8.0 * f32::EPSILON as f64;

/// The length below which an f32 has fewer digits, as it is rounded no more finely than this one.
const LEAST_FULL_LENGTH: f64 = f32::MIN_POSITIVE as f64;

/// The sine of the least angle at which two axes still span a plane.
pub(super) const LEAST_SINE: f64 = 1e-6;

impl Affine {
    /// The position, rotation and scale that make this matrix, or come near it if it is sheared.
    ///
    /// A mirror shows as a negative X scale. An axis that is zero or not finite gets scale zero,
    /// and the others decide the rotation, so neither rotation nor scale is ever NaN.
    pub fn decompose(&self) -> Transform {
        let finite_or_zero = |axis| unit(axis).map_or([0.0; 3], |_| axis);
        let mut axes = self.axes().map(finite_or_zero);
        let mut scale = axes.map(length);
        if determinant(axes) < 0.0 {
            scale[0] = -scale[0];
            axes[0] = axes[0].map(|n| -n);
        }
        Transform {
            position: self.translation(),
            rotation: to_quat(right_angles(axes)),
            scale: narrow(scale),
        }
    }

    /// The decomposition, if it gives this matrix back to within rounding.
    pub(crate) fn to_transform(self) -> Option<Transform> {
        let transform = self.decompose();
        let matches = |(axis, again): (Precise, Precise)| {
            length(difference(axis, again)) <= SHEAR_TOLERANCE * length(axis).max(LEAST_FULL_LENGTH)
        };
        let mut pairs = self.axes().into_iter().zip(transform.to_matrix().axes());
        (self.is_finite() && pairs.all(matches)).then_some(transform)
    }
}

/// A right-handed frame that follows the first of the axes with the most digits, and the next as far
/// as it can.
fn right_angles(axes: [Precise; 3]) -> [Precise; 3] {
    let mut frame = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let digits = axes.map(|axis| length(axis).min(LEAST_FULL_LENGTH));
    let surer = |a: usize, b: usize| if digits[b] > digits[a] { b } else { a };
    let first = surer(surer(0, 1), 2);
    let Some(lead) = unit(axes[first]) else {
        return frame;
    };
    let square_to_lead = |index: usize, direction: Precise| {
        let rest = add_scaled(direction, -dot(direction, lead), lead);
        (length(rest) > LEAST_SINE).then(|| Some((index, unit(rest)?)))?
    };
    let next = surer((first + 1) % 3, (first + 2) % 3);
    let others = [next, 3 - first - next];
    let known = others.map(|i| square_to_lead(i, unit(axes[i])?));
    // The lead cannot be parallel to two axes of the identity.
    let made_up = others.map(|i| square_to_lead(i, frame[i]));
    if let Some((second, direction)) = known.into_iter().chain(made_up).flatten().next() {
        let third = 3 - first - second;
        (frame[first], frame[second]) = (lead, direction);
        frame[third] = cross(frame[(third + 1) % 3], frame[(third + 2) % 3]);
    }
    frame
}

/// The rotation that takes the world's axes to these.
pub(super) fn to_quat([x, y, z]: [Precise; 3]) -> Quat {
    // Each row is the quaternion times four times one of its components. The row of the largest
    // component has lost the least to cancellation.
    let rows = [
        [
            1.0 + x[0] - y[1] - z[2],
            x[1] + y[0],
            x[2] + z[0],
            y[2] - z[1],
        ],
        [
            x[1] + y[0],
            1.0 - x[0] + y[1] - z[2],
            y[2] + z[1],
            z[0] - x[2],
        ],
        [
            x[2] + z[0],
            y[2] + z[1],
            1.0 - x[0] - y[1] + z[2],
            x[1] - y[0],
        ],
        [
            y[2] - z[1],
            z[0] - x[2],
            x[1] - y[0],
            1.0 + x[0] + y[1] + z[2],
        ],
    ];
    let best = (0..4).fold(3, |b, i| if rows[i][i] > rows[b][b] { i } else { b });
    let divisor = 2.0 * rows[best][best].sqrt().copysign(rows[best][3]);
    rows[best].map(|n| (n / divisor) as f32).into()
}
