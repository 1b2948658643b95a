//! The exact test of a ray against one node: its box, its triangles or its alpha mask, in f64.

use std::fmt;

use ultraviolet::Vec3;

use super::local_ray::{BoxEntry, LocalRay};
use crate::math::{
    Precise, WideAffine, add_scaled, cofactors, difference, dot, length, narrow, unit, widen,
};
use crate::spatial::RaySegment;
use crate::{Aabb, AlphaMask, Error, HitMode, NodeRef, PickHit, Triangles};

/// A ray that has met a node's box, for [a caller's own test](crate::Frame::pick_with).
///
/// The ray is in the node's own space, or in the world if the node is skinned. The point at a
/// distance in world units is `origin + distance * direction`.
#[derive(Clone)]
pub struct Probe<'a> {
    node: NodeRef<'a>,
    segment: RaySegment,
    /// The rows of the matrix from the world to the ray's space.
    to_local: [Precise; 3],
    ray: LocalRay,
    /// The node's box in the ray's space.
    bounds: Aabb,
    entry: BoxEntry,
    /// The distance at which the search found the ray to enter the node's world box. No hit is
    /// reported as nearer, whatever the rounding, so that skipping the boxes beyond a hit changes
    /// no answer.
    least_distance: f32,
    skips_back_faces: bool,
}

/// Where a [`Probe`] hits its node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SurfaceHit {
    distance: f64,
    /// `None` if the ray starts inside.
    normal: Option<Precise>,
    /// `None` leaves it to the normal. The triangle test says so itself, because rounding can tip
    /// the normal of a triangle that is seen edge on.
    is_front_face: Option<bool>,
    triangle: Option<usize>,
}

impl SurfaceHit {
    /// A hit at a distance in world units, with the normal of the surface's front in the probe's
    /// space, at any length.
    ///
    /// It is dropped if the distance is beyond the ends of the ray or in a part that is cut away.
    pub fn new(distance: f32, normal: impl Into<[f32; 3]>) -> Self {
        Self {
            distance: distance.into(),
            normal: Some(widen(normal.into())),
            is_front_face: None,
            triangle: None,
        }
    }

    /// This hit, as one on the triangle with an index. A [`PickHit`] passes that on.
    #[must_use]
    pub fn with_triangle(self, index: usize) -> Self {
        let triangle = Some(index);
        Self { triangle, ..self }
    }

    /// How far along the ray it is, in world units.
    pub fn distance(&self) -> f32 {
        self.distance as f32
    }

    /// The index of the triangle, if it was one.
    pub fn triangle(&self) -> Option<usize> {
        self.triangle
    }
}

impl<'a> Probe<'a> {
    /// Takes a ray into a node's space. It is `None` if the node has no box, its world matrix
    /// cannot be inverted, or the ray misses the box there.
    pub(super) fn new(
        node: NodeRef<'a>,
        segment: RaySegment,
        least_distance: f32,
        skips_back_faces: bool,
    ) -> Option<Self> {
        let (world, bounds) = match node.skin() {
            Some(_) => (WideAffine::IDENTITY, node.own_world_bounds()?),
            None => (thickened(node.world_matrix().into()), node.own_bounds()?),
        };
        let to_local = world.inverse_rows();
        to_local
            .as_flattened()
            .iter()
            .all(|n| n.is_finite())
            .then_some(())?;
        let offset = difference(widen(segment.ray.origin), world.translation);
        let ray = LocalRay {
            origin: to_local.map(|row| dot(row, offset)),
            direction: to_local.map(|row| dot(row, widen(segment.ray.direction))),
            near: segment.ray.near.into(),
            far: segment.ray.far.into(),
        };
        Some(Self {
            node,
            segment,
            to_local,
            ray,
            bounds,
            entry: ray.enter_box(&bounds)?,
            least_distance,
            skips_back_faces,
        })
    }

    /// The node.
    pub fn node(&self) -> NodeRef<'a> {
        self.node
    }

    /// Where the ray starts.
    pub fn origin(&self) -> Vec3 {
        narrow(self.ray.origin)
    }

    /// How far it goes for each unit of the world.
    pub fn direction(&self) -> Vec3 {
        narrow(self.ray.direction)
    }

    /// How far along it meets the node's box.
    pub fn box_distance(&self) -> f32 {
        (self.entry.distance as f32).max(self.least_distance)
    }

    /// The test of the node's [`HitMode`], in time linear in its triangles.
    ///
    /// # Errors
    /// [`Error::MissingPickData`].
    pub fn test(&self) -> Result<Option<SurfaceHit>, Error> {
        let (node, mode) = (self.node.id(), self.node.hit_mode());
        let geometry = self.node.geometry().filter(|_| self.node.skin().is_none());
        let surface = geometry.and_then(|id| self.node.scene().geometries.surface(id.0.slot()));
        let triangles = surface.and_then(|surface| surface.triangles.as_ref());
        let mask = surface.and_then(|surface| surface.mask.as_ref());
        let missing = Error::MissingPickData { node, mode };
        let (triangles, mask) = match mode {
            HitMode::Automatic => (triangles, mask),
            HitMode::Triangles => (Some(triangles.ok_or(missing)?), None),
            HitMode::AlphaMask => (None, Some(mask.ok_or(missing)?)),
            HitMode::Bounds | HitMode::Gpu => (None, None),
        };
        let passes_mask =
            |hit: &SurfaceHit| mask.is_none_or(|mask| self.is_mask_opaque_at(mask, hit.distance));
        let on_box = SurfaceHit {
            distance: self.entry.distance,
            normal: self.entry.normal,
            is_front_face: None,
            triangle: None,
        };
        Ok(match triangles {
            Some(triangles) => self
                .crossings(triangles)
                .filter(passes_mask)
                .min_by(|a, b| a.distance.total_cmp(&b.distance)),
            None => Some(on_box).filter(passes_mask),
        })
    }

    /// A hit for each triangle that the ray crosses, less back faces if the filter skips them.
    fn crossings(&self, triangles: &Triangles) -> impl Iterator<Item = SurfaceHit> {
        let numbered = triangles.indices().iter().enumerate();
        numbered.filter_map(|(index, corners)| {
            let crossing = self
                .ray
                .intersect_triangle(corners.map(|i| triangles.vertices()[i as usize]))?;
            let is_skipped = self.skips_back_faces && !crossing.is_front_face;
            (!is_skipped).then_some(SurfaceHit {
                distance: crossing.distance,
                normal: Some(crossing.normal),
                is_front_face: Some(crossing.is_front_face),
                triangle: Some(index),
            })
        })
    }

    /// Whether the ray comes at the front of the surface that it hits.
    fn is_front_face(&self, hit: &SurfaceHit) -> bool {
        let faces_ray = |normal| dot(normal, self.ray.direction) <= 0.0;
        (hit.is_front_face).unwrap_or_else(|| hit.normal.is_none_or(faces_ray))
    }

    /// Whether the alpha mask is opaque at the point that lies at `distance` along the ray.
    fn is_mask_opaque_at(&self, mask: &AlphaMask, distance: f64) -> bool {
        let [min, max] = [self.bounds.min, self.bounds.max].map(|corner| widen(corner.into()));
        let point = self.ray.at(distance);
        // If the box has no extent along an axis, use the first texel. Otherwise rounding alone
        // would choose between the first and the last.
        let coordinate = |i: usize| match max[i] - min[i] {
            0.0 => 0.0,
            side => (point[i] - min[i]) / side,
        };
        mask.is_opaque_at([0, 1].map(coordinate))
    }

    /// Converts a hit to world space. It is `None` if the hit lies outside the ray segment.
    pub(super) fn to_world(&self, hit: SurfaceHit) -> Option<PickHit> {
        (self.ray.near..=self.ray.far)
            .contains(&hit.distance)
            .then_some(())?;
        let [origin, direction] = [self.segment.ray.origin, self.segment.ray.direction].map(widen);
        // Normals are transformed by the transpose of the inverse.
        let normal_to_world =
            |normal: Precise| [0, 1, 2].map(|i| dot(self.to_local.map(|row| row[i]), normal) + 0.0);
        let from_inside = self.segment.cut.unwrap_or(-narrow(direction));
        Some(PickHit {
            node: self.node.id(),
            distance: (hit.distance as f32 + 0.0).max(self.least_distance),
            point: narrow(add_scaled(origin, hit.distance, direction)),
            normal: hit
                .normal
                .map(normal_to_world)
                .and_then(unit)
                .map_or(from_inside, narrow),
            is_front_face: self.is_front_face(&hit),
            triangle: hit.triangle,
        })
    }
}

impl fmt::Debug for Probe<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Probe")
            .field("node", &self.node.id())
            .field("origin", &self.origin())
            .field("direction", &self.direction())
            .finish_non_exhaustive()
    }
}

/// Gives a world matrix that is flat along one axis a tiny thickness, so that it has an inverse. A
/// node that is scaled flat is still drawn, so a pick has to be able to hit it.
fn thickened(mut world: WideAffine) -> WideAffine {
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
