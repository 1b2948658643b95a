//! The search for a ray's nearest hit on one node's surface.
//!
//! The plain algorithm is:
//!
//! ```text
//! for each instance whose box the ray meets, or just once:
//!     for each triangle, segment and point, posed if there is a skin or a morph:
//!         test it, and keep the nearest hit
//! ```
//!
//! Trees and runs only spare it the tests that cannot give the nearest hit, so the result is the same.

use pleach_simd::Kernels;

use super::beam::Beam;
use super::local_ray::{BoxEntry, LocalRay};
use super::pose::Pose;
use super::ray_descent::Searchable;
use super::ray_space::{RaySpace, thickened};
use super::surface_hit::{Element, SurfaceHit};
use crate::math::{Precise, WideBox, length, narrow};
use crate::tables::Elements;
use crate::{Aabb, AlphaMask, Instances};

/// The parts of a surface that a node's hit mode tests. With no elements, the box is hit.
#[derive(Clone, Copy, Default)]
pub(super) struct Targets<'a> {
    pub(super) triangles: Option<&'a Elements<3>>,
    pub(super) segments: Option<&'a Elements<2>>,
    pub(super) points: Option<&'a Elements<1>>,
    pub(super) mask: Option<&'a AlphaMask>,
}

impl Targets<'_> {
    fn has_lines_or_points(&self) -> bool {
        self.segments.is_some() || self.points.is_some()
    }
}

/// One copy of a mesh, whose box the beam has met.
#[derive(Clone, Copy)]
pub(super) struct PlacedMesh<'a> {
    pub(super) space: &'a RaySpace,
    pub(super) bounds: Aabb,
    /// `None` if the ray itself misses the box. Then only lines and points count, and a skin, which
    /// may stick out of its rounded box.
    pub(super) entry: Option<BoxEntry>,
    /// With a skin, `space` is the world.
    pub(super) pose: Option<&'a Pose<'a>>,
}

/// What a ray looks for on one node.
pub(super) struct SurfaceCast<'a> {
    pub(super) kernels: Kernels,
    pub(super) beam: &'a Beam,
    pub(super) skips_back_faces: bool,
    pub(super) targets: Targets<'a>,
}

/// The nearest hit so far.
struct Nearest {
    hit: Option<SurfaceHit>,
    /// The distance beyond which no hit counts.
    limit: f64,
}

impl Nearest {
    fn within(limit: f64) -> Self {
        Self { hit: None, limit }
    }

    #[inline]
    fn offer(&mut self, hit: SurfaceHit) {
        if hit.distance <= self.limit && self.hit.as_ref().is_none_or(|old| hit.is_before(old)) {
            (self.hit, self.limit) = (Some(hit), hit.distance);
        }
    }
}

/// How far outside its box in the tree an instance may be hit, since it is tested in its own space.
fn instance_slack(instances: &Instances, ray: &LocalRay) -> f64 {
    /// For the thickness that a flat instance is given, and the rounding of its inverse.
    const OF_REACH: f64 = 1e-6;
    /// For the rounding of the way from an instance to the ray's origin.
    const OF_DISTANCE: f64 = 1e-12;
    let distance = WideBox::from(instances.bounds()).magnitude() + length(ray.origin);
    OF_REACH * instances.reach() + OF_DISTANCE * distance
}

impl SurfaceCast<'_> {
    /// The nearest hit on any instance, in the node's `space`.
    pub(super) fn hit_instances(
        &self,
        space: &RaySpace,
        instances: &Instances,
        pose: Option<&Pose<'_>>,
    ) -> Option<SurfaceHit> {
        let (list, tree) = (instances.matrices(), instances.tree());
        let is_wide = self.targets.has_lines_or_points();
        let margins = if is_wide { space.margins } else { [0.0; 3] };
        let slack = instance_slack(instances, &space.ray);
        let margins = margins.map(|margin| margin + slack);
        let mut nearest = Nearest::within(space.ray.far);
        Searchable { list, tree }.search(self.kernels, &space.ray, margins, |index| {
            if let Some(hit) = self.hit_instance(space, instances, pose, index, nearest.limit) {
                nearest.offer(hit);
            }
            nearest.limit
        });
        nearest.hit
    }

    fn hit_instance(
        &self,
        node_space: &RaySpace,
        instances: &Instances,
        pose: Option<&Pose<'_>>,
        index: usize,
        limit: f64,
    ) -> Option<SurfaceHit> {
        let matrix = thickened(instances.matrices()[index].into());
        let space = &node_space.nested(matrix, self.beam)?;
        let bounds = instances.mesh_bounds();
        let entry = space.ray.enter_box(&bounds.into());
        if entry.is_none() {
            self.targets.has_lines_or_points().then_some(())?;
            let grown = WideBox::from(bounds).grown(space.margins);
            space.ray.enter_box(&grown)?;
        }
        let mesh = PlacedMesh {
            space,
            bounds,
            entry,
            pose,
        };
        let hit = self.hit_mesh(&mesh, limit)?;
        let to_node = |normal| node_space.normal_from_world(space.normal_to_world(normal));
        Some(SurfaceHit {
            normal: hit.normal.map(to_node),
            ..hit.with_instance(index)
        })
    }

    /// The nearest hit on one copy of the mesh, in that copy's space, up to the distance `limit`.
    #[inline]
    pub(super) fn hit_mesh(&self, mesh: &PlacedMesh<'_>, limit: f64) -> Option<SurfaceHit> {
        let mut nearest = Nearest::within(limit);
        let is_skinned = || mesh.pose.is_some_and(|pose| pose.skin.is_some());
        match (self.targets.triangles, mesh.entry) {
            (Some(triangles), entry) if entry.is_some() || is_skinned() => {
                self.hit_triangles(mesh, triangles, &mut nearest);
            }
            (None, Some(entry))
                if !self.targets.has_lines_or_points() && self.is_opaque(mesh, entry.distance) =>
            {
                nearest.offer(SurfaceHit::on_box(entry));
            }
            _ => {}
        }
        if self.beam.radius > 0.0 {
            if let Some(segments) = self.targets.segments {
                self.hit_nearby(mesh, segments, Element::Segment, &mut nearest);
            }
            if let Some(points) = self.targets.points {
                self.hit_nearby(mesh, points, Element::Point, &mut nearest);
            }
        }
        nearest.hit
    }

    fn hit_triangles(&self, mesh: &PlacedMesh<'_>, triangles: &Elements<3>, nearest: &mut Nearest) {
        let ray = &mesh.space.ray;
        let is_mirrored = mesh.pose.is_some_and(Pose::is_mirrored);
        self.search(
            mesh,
            triangles,
            [0.0; 3],
            nearest,
            #[inline(always)]
            |index, corners| {
                let crossing = ray.intersect_triangle(corners)?;
                let is_front_face = crossing.is_front_face != is_mirrored;
                let is_skipped = self.skips_back_faces && !is_front_face;
                (!is_skipped && self.is_opaque(mesh, crossing.distance)).then(|| SurfaceHit {
                    normal: Some(crossing.normal.map(|n| if is_mirrored { -n } else { n })),
                    is_front_face: Some(is_front_face),
                    element: Some(Element::Triangle(index)),
                    primitive: Some(triangles.primitive_of(index)),
                    barycentrics: Some(crossing.barycentrics),
                    ..SurfaceHit::at(crossing.distance)
                })
            },
        );
    }

    /// Tests segments, or points as segments of no length.
    fn hit_nearby<const N: usize>(
        &self,
        mesh: &PlacedMesh<'_>,
        elements: &Elements<N>,
        name: fn(usize) -> Element,
        nearest: &mut Nearest,
    ) {
        let space = mesh.space;
        self.search(mesh, elements, space.margins, nearest, |index, corners| {
            let ends = [corners[0], corners[N - 1]].map(|end| space.to_world.point(end));
            let approach = self.beam.meet_segment(ends)?;
            Some(SurfaceHit {
                beside_ray: Some(narrow(approach.point)),
                element: Some(name(index)),
                primitive: Some(elements.primitive_of(index)),
                barycentrics: Some([1.0 - approach.share, approach.share, 0.0].map(|n| n as f32)),
                ..SurfaceHit::at(approach.distance)
            })
        });
    }

    /// Offers `nearest` what `test` makes of the index and the corners of each element that may lie
    /// within `margins` of the ray.
    #[inline]
    fn search<const N: usize>(
        &self,
        mesh: &PlacedMesh<'_>,
        elements: &Elements<N>,
        margins: Precise,
        nearest: &mut Nearest,
        test: impl Fn(usize, [Precise; N]) -> Option<SurfaceHit>,
    ) {
        let Some(pose) = mesh.pose.filter(|pose| pose.moves(elements)) else {
            let (list, tree) = (elements.indices(), elements.tree());
            let ray = LocalRay {
                far: nearest.limit,
                ..mesh.space.ray
            };
            return Searchable { list, tree }.search(
                self.kernels,
                &ray,
                margins,
                #[inline(always)]
                |index| {
                    if let Some(hit) = test(index, elements.wide_corners(index)) {
                        nearest.offer(hit);
                    }
                    nearest.limit
                },
            );
        };
        for (indexes, bounds) in pose.runs(elements) {
            let bounds = bounds.map(|bounds| bounds.grown(margins));
            if bounds.is_none_or(|bounds| mesh.space.ray.enter_box(&bounds).is_some()) {
                let hits = indexes.filter_map(|index| test(index, pose.corners(elements, index)));
                hits.for_each(|hit| nearest.offer(hit));
            }
        }
    }

    /// Whether the alpha mask, if there is one, is opaque at a distance along the ray.
    #[inline]
    fn is_opaque(&self, mesh: &PlacedMesh<'_>, distance: f64) -> bool {
        self.targets.mask.is_none_or(|mask| {
            let WideBox { min, max } = mesh.bounds.into();
            let point = mesh.space.ray.at(distance);
            // If the box has no extent along an axis, use the first texel. Otherwise rounding alone
            // would choose between the first and the last.
            let coordinate = |i: usize| match max[i] - min[i] {
                0.0 => 0.0,
                side => (point[i] - min[i]) / side,
            };
            mask.is_opaque_at([0, 1].map(coordinate))
        })
    }
}
