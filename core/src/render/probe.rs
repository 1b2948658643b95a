//! The exact test of a ray against one node, by the node's hit mode.

use std::fmt;

use ultraviolet::Vec3;

use super::beam::Beam;
use super::local_ray::BoxEntry;
use super::ray_space::{RaySpace, thickened};
use super::surface::NodeSurface;
use super::surface_cast::{PlacedMesh, SurfaceCast, Targets};
use crate::math::{WideAffine, WideBox, add_scaled, dot, narrow, unit, widen};
use crate::spatial::RaySegment;
use crate::{Aabb, Error, Filter, HitMode, NodeId, NodeRef, PickHit, SurfaceHit};

/// How far a pick looks outside a world box, as a fraction of the box's largest coordinate.
///
/// World boxes are rounded to f32 and a node's own test is not, so a surface can stick out of its
/// box by a few `EPSILON`. Without this, a ray could slip between two meshes that join.
pub(super) const BOX_SLACK: f32 = 10.0 * f32::EPSILON;

/// A ray that has met a node's box, or has come within its filter's
/// [tolerance](Filter::with_tolerance) of it, for [a caller's own test](crate::Frame::pick_with).
///
/// The ray is in the node's own space, or in the world if the node is skinned. The point at a
/// distance in world units is `origin + distance * direction`.
#[derive(Clone)]
pub struct Probe<'a> {
    node: NodeRef<'a>,
    beam: Beam,
    /// The outward normal of the cut at which the ray starts, if it does.
    cut: Option<Vec3>,
    space: RaySpace,
    /// The node's box in the ray's space.
    bounds: Aabb,
    /// `None` if the ray only comes near that box.
    entry: Option<BoxEntry>,
    /// Where the ray comes within the tolerance of the box.
    box_distance: f64,
    /// The distance at which the search found the ray to enter the node's world box. No hit is
    /// reported as nearer, whatever the rounding, so that skipping the boxes beyond a hit changes
    /// no answer.
    least_distance: f32,
    skips_back_faces: bool,
}

impl<'a> Probe<'a> {
    /// Takes a ray into a node's space. It is `None` if the node has no box, its world matrix
    /// cannot be inverted, or the ray misses the box there by more than the tolerance.
    // A probe and a hit are large, and copying them out of a call shows in the time of a pick.
    #[inline(always)]
    pub(super) fn new(
        node: NodeRef<'a>,
        segment: RaySegment,
        least_distance: f32,
        filter: &Filter,
    ) -> Option<Self> {
        let is_skinned = node.is_skinned();
        let (world, bounds) = match is_skinned {
            true => (WideAffine::IDENTITY, node.own_world_bounds()?),
            false => (thickened(node.world_matrix().into()), node.own_bounds()?),
        };
        let beam = Beam {
            ray: segment.ray,
            radius: filter.tolerance.into(),
        };
        let (space, wide) = (RaySpace::new(world, &beam)?, WideBox::from(bounds));
        let entry = space.ray.enter_box(&wide);
        let has_pose = || is_skinned && NodeSurface::of(node).is_some();
        let met = if beam.radius > 0.0 || (entry.is_none() && has_pose()) {
            // A pose can stick out of its box, which is a world box.
            let slack = f64::from(is_skinned) * f64::from(BOX_SLACK) * wide.magnitude();
            let grown = wide.grown(space.margins.map(|margin| margin + slack));
            space.ray.enter_box(&grown)
        } else {
            entry
        };
        Some(Self {
            box_distance: met?.distance,
            node,
            beam,
            cut: segment.cut,
            space,
            bounds,
            entry,
            least_distance,
            skips_back_faces: filter.skips_back_faces,
        })
    }

    /// The node.
    pub fn node(&self) -> NodeRef<'a> {
        self.node
    }

    /// Where the ray starts.
    pub fn origin(&self) -> Vec3 {
        narrow(self.space.ray.origin)
    }

    /// How far it goes for each unit of the world.
    pub fn direction(&self) -> Vec3 {
        narrow(self.space.ray.direction)
    }

    /// How far along it meets the node's box, once that is grown by the filter's tolerance.
    pub fn box_distance(&self) -> f32 {
        (self.box_distance as f32).max(self.least_distance)
    }

    /// The test of the node's [`HitMode`]. It costs what [picking](crate::Frame#picking) says.
    ///
    /// # Errors
    /// [`Error::MissingPickData`].
    pub fn test(&self) -> Result<Option<SurfaceHit>, Error> {
        let mode = self.node.hit_mode();
        let surface = match mode {
            HitMode::Bounds | HitMode::Gpu => None,
            _ => NodeSurface::of(self.node),
        };
        let Some((surface, targets)) = surface.and_then(|all| Some((all, targets(mode, all)?)))
        else {
            let node = self.node.id();
            return match (mode, self.entry) {
                (HitMode::Triangles | HitMode::AlphaMask, Some(_)) => {
                    Err(Error::MissingPickData { node, mode })
                }
                (_, entry) => Ok(entry.map(SurfaceHit::on_box)),
            };
        };
        let cast = SurfaceCast {
            kernels: self.node.scene().kernels,
            beam: &self.beam,
            skips_back_faces: self.skips_back_faces,
            targets,
        };
        let pose = surface.pose.as_ref();
        if let Some(instances) = surface.instances {
            return Ok(cast.hit_instances(&self.space, instances, pose));
        }
        let mesh = PlacedMesh {
            space: &self.space,
            bounds: self.bounds,
            entry: self.entry,
            pose,
        };
        Ok(cast.hit_mesh(&mesh, self.space.ray.far))
    }

    /// Whether the ray comes at the front of the surface that it hits.
    fn is_front_face(&self, hit: &SurfaceHit) -> bool {
        let faces_ray = |normal| dot(normal, self.space.ray.direction) <= 0.0;
        (hit.is_front_face).unwrap_or_else(|| hit.normal.is_none_or(faces_ray))
    }

    /// Converts a hit to world space, given the node's handle. It is `None` if the hit lies outside the ray segment.
    #[inline(always)]
    pub(super) fn to_world(&self, node: NodeId, hit: SurfaceHit) -> Option<PickHit> {
        (self.space.ray.near..=self.space.ray.far)
            .contains(&hit.distance)
            .then_some(())?;
        let (origin, direction) = (widen(self.beam.ray.origin), widen(self.beam.ray.direction));
        let on_ray = || narrow(add_scaled(origin, hit.distance, direction));
        let normal = hit.normal.map(|normal| self.space.normal_to_world(normal));
        let cut = self.cut.filter(|_| hit.beside_ray.is_none());
        let from_inside = cut.unwrap_or(-narrow(direction));
        Some(PickHit {
            node,
            distance: (hit.distance as f32 + 0.0).max(self.least_distance),
            point: hit.beside_ray.unwrap_or_else(on_ray),
            normal: normal.and_then(unit).map_or(from_inside, narrow),
            is_front_face: self.is_front_face(&hit),
            triangle: hit.triangle(),
            segment: hit.segment(),
            vertex: hit.vertex(),
            primitive: hit.primitive,
            barycentrics: hit.barycentrics,
            instance: hit.instance,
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

/// What a hit mode tests of a surface, or `None` if the surface lacks what the mode needs.
#[inline]
fn targets(mode: HitMode, NodeSurface { mesh, mask, .. }: NodeSurface<'_>) -> Option<Targets<'_>> {
    Some(match mode {
        HitMode::Triangles => Targets {
            triangles: Some(mesh.triangles()?),
            ..Targets::default()
        },
        HitMode::AlphaMask => Targets {
            mask: Some(mask?),
            ..Targets::default()
        },
        _ => Targets {
            triangles: mesh.triangles(),
            segments: mesh.segments(),
            points: mesh.points(),
            mask,
        },
    })
}
