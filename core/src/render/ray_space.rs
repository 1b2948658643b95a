//! A ray taken into the space of a node or an instance.

use super::beam::Beam;
use super::local_ray::LocalRay;
use crate::math::{Precise, WideAffine, add_scaled, cofactors, dot, dot_each, length, unit, widen};

/// The space that a mesh is stored in, and a ray in that space.
#[derive(Clone, Copy)]
pub(super) struct RaySpace {
    pub(super) to_world: WideAffine,
    /// The rows of the inverse of `to_world`.
    to_local: [Precise; 3],
    pub(super) ray: LocalRay,
    /// How far the beam's radius reaches along each axis.
    pub(super) margins: Precise,
}

impl RaySpace {
    /// `None` if `to_world` has no inverse.
    #[inline(always)]
    pub(super) fn new(to_world: WideAffine, beam: &Beam) -> Option<Self> {
        let to_local = to_world.inverse_rows();
        let ray = LocalRay {
            origin: widen(beam.ray.origin),
            direction: widen(beam.ray.direction),
            near: beam.ray.near.into(),
            far: beam.ray.far.into(),
        };
        let ray = ray.undone(to_local, to_world.translation);
        Self::checked(to_world, to_local, ray, beam)
    }

    /// The space that `to_parent` takes to this one, or `None` if that has no inverse.
    ///
    /// Its ray is made from this one's and not from the world's, so the two agree to the rounding
    /// of one matrix, however flat or skewed this space is.
    pub(super) fn nested(&self, to_parent: WideAffine, beam: &Beam) -> Option<Self> {
        let rows = to_parent.inverse_rows();
        let ray = self.ray.undone(rows, to_parent.translation);
        let to_local = rows.map(|row| self.normal_to_world(row));
        Self::checked(self.to_world * to_parent, to_local, ray, beam)
    }

    #[inline(always)]
    fn checked(
        to_world: WideAffine,
        to_local: [Precise; 3],
        ray: LocalRay,
        beam: &Beam,
    ) -> Option<Self> {
        /// Lines are tested in the world, and found in this space. This covers the rounding between.
        const MARGIN_SLACK: f64 = 1.0 + 1e-4;
        let is_finite = to_local.as_flattened().iter().all(|n| n.is_finite());
        is_finite.then(|| Self {
            to_world,
            to_local,
            ray,
            margins: match beam.radius > 0.0 {
                true => to_local.map(|row| length(row) * beam.radius * MARGIN_SLACK),
                false => [0.0; 3],
            },
        })
    }

    /// A normal in the world, at any length. Normals go by the transpose of the inverse.
    #[inline]
    pub(super) fn normal_to_world(&self, normal: Precise) -> Precise {
        let [x, y, z] = self.to_local;
        let entry = |i: usize| dot([x[i], y[i], z[i]], normal) + 0.0;
        [entry(0), entry(1), entry(2)]
    }

    /// The inverse of [`RaySpace::normal_to_world`].
    pub(super) fn normal_from_world(&self, normal: Precise) -> Precise {
        dot_each(self.to_world.axes, normal)
    }
}

/// Gives a matrix that is flat along one axis a tiny thickness, so that it has an inverse. A node
/// that is scaled flat is still drawn, so a pick has to be able to hit it.
#[inline(always)]
pub(super) fn thickened(world: WideAffine) -> WideAffine {
    // The test of `thickened_if_flat`, to the fourth power and ten times as strict.
    let [x, y, z] = cofactors(world.axes);
    let (volume, areas) = (dot(world.axes[0], x), dot(x, x) + dot(y, y) + dot(z, z));
    match (volume * volume) * (volume * volume) > 1e-32 * areas * areas * areas {
        true => world,
        false => thickened_if_flat(world),
    }
}

#[cold]
fn thickened_if_flat(mut world: WideAffine) -> WideAffine {
    const RELATIVE_THICKNESS: f64 = 1e-9;
    let normals = cofactors(world.axes);
    // If any axis is flat, it is the one across which the other two span the greatest area.
    let flat = (0..3).fold(0, |best, i| {
        if length(normals[i]) > length(normals[best]) {
            i
        } else {
            best
        }
    });
    let thickness = RELATIVE_THICKNESS * length(normals[flat]).sqrt();
    if let Some(normal) =
        unit(normals[flat]).filter(|&n| dot(world.axes[flat], n).abs() < thickness)
    {
        world.axes[flat] = add_scaled(world.axes[flat], 2.0 * thickness, normal);
    }
    world
}
