//! Position, rotation and scale, and their conversion to and from a matrix.

use pleach_simd::{Local, single};
use ultraviolet::Vec3;

use super::rotation::{MIN_SINE, quat_from_basis};
use super::{
    Affine, Precise, Quat, add_scaled, cross, determinant, difference, dot, length, narrow, unit,
};

/// A node's place in its parent: scaled, then rotated, then moved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    /// Where the node's origin lies in its parent's space.
    pub position: Vec3,
    /// How the node is turned.
    pub rotation: Quat,
    /// How the node is stretched along its own axes.
    pub scale: Vec3,
}

impl Transform {
    /// The transform that changes nothing.
    pub const IDENTITY: Self = Self {
        position: Vec3::new(0.0, 0.0, 0.0),
        rotation: Quat::IDENTITY,
        scale: Vec3::new(1.0, 1.0, 1.0),
    };

    /// The transform with these parts. The rotation is a quaternion x, y, z, w.
    #[inline]
    pub fn new(
        position: impl Into<[f32; 3]>,
        rotation: impl Into<[f32; 4]>,
        scale: impl Into<[f32; 3]>,
    ) -> Self {
        Self {
            position: position.into().into(),
            rotation: rotation.into().into(),
            scale: scale.into().into(),
        }
    }

    /// The matrix T · R · S, with the bits that an update would use.
    #[inline]
    pub fn to_matrix(&self) -> Affine {
        let (position, scale) = (self.position.into(), self.scale.into());
        Affine::from_rows(single::local_matrix(position, self.rotation.into(), scale))
    }

    /// The transform that, applied about `pivot`, gives the same matrix as `self` gives with no
    /// pivot. Only the position differs.
    pub(crate) fn offset_for(self, pivot: [f32; 3]) -> Self {
        let swing = Vec3::from(pivot) - self.to_matrix().transform_vector(pivot);
        let position = self.position - swing;
        Self { position, ..self }
    }

    #[inline]
    pub(crate) fn of(local: &Local) -> Self {
        Self::new(local.position, local.rotation, local.scale)
    }

    #[inline]
    pub(crate) fn write_to(&self, local: &mut Local) {
        local.position = self.position.into();
        local.rotation = self.rotation.into();
        local.scale = self.scale.into();
    }
}

impl Default for Transform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// How far decomposing and recomposing may move a column, as a fraction of its length, before the
/// matrix counts as sheared.
const SHEAR_TOLERANCE: f64 = 8.0 * f32::EPSILON as f64;

/// The least normal f32. Shorter lengths are subnormal: their rounding error stays that of this
/// length, so they have fewer significant digits.
const MIN_NORMAL_LENGTH: f64 = f32::MIN_POSITIVE as f64;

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
            rotation: quat_from_basis(orthonormal_basis(axes)),
            scale: narrow(scale),
        }
    }

    /// The decomposition, if it gives this matrix back to within rounding.
    pub(crate) fn to_transform(self) -> Option<Transform> {
        let transform = self.decompose();
        let matches = |(axis, again): (Precise, Precise)| {
            length(difference(axis, again)) <= SHEAR_TOLERANCE * length(axis).max(MIN_NORMAL_LENGTH)
        };
        let mut pairs = self.axes().into_iter().zip(transform.to_matrix().axes());
        (self.is_finite() && pairs.all(matches)).then_some(transform)
    }
}

/// A right-handed orthonormal basis close to `axes`, by Gram-Schmidt.
///
/// The most precise axis keeps its direction, and the next is made perpendicular to it. All axes of
/// normal length are equally precise, and the first of them leads. If neither of the other
/// axes gives a second direction, an axis of the identity stands in.
fn orthonormal_basis(axes: [Precise; 3]) -> [Precise; 3] {
    let mut frame = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let precision = axes.map(|axis| length(axis).min(MIN_NORMAL_LENGTH));
    let more_precise = |a: usize, b: usize| if precision[b] > precision[a] { b } else { a };
    let first = more_precise(more_precise(0, 1), 2);
    let Some(lead) = unit(axes[first]) else {
        return frame;
    };
    let perpendicular_to_lead = |index: usize, direction: Precise| {
        let rest = add_scaled(direction, -dot(direction, lead), lead);
        (length(rest) > MIN_SINE).then(|| Some((index, unit(rest)?)))?
    };
    let next = more_precise((first + 1) % 3, (first + 2) % 3);
    let others = [next, 3 - first - next];
    let known = others
        .into_iter()
        .map(|i| perpendicular_to_lead(i, unit(axes[i])?));
    // At least one fallback works, since `lead` cannot be parallel to two axes of the identity.
    let fallbacks = others
        .into_iter()
        .map(|i| perpendicular_to_lead(i, frame[i]));
    if let Some((second, direction)) = known.chain(fallbacks).flatten().next() {
        let third = 3 - first - second;
        (frame[first], frame[second]) = (lead, direction);
        frame[third] = cross(frame[(third + 1) % 3], frame[(third + 2) % 3]);
    }
    frame
}
