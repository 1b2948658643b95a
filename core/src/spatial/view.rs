//! What a camera sees.

use pleach_simd::SizeTest;

use super::planes::Planes;
use super::projection::{Eye, Projection, Row, combine, rows_of};
use super::{AttributeFilter, Detail};
use crate::math::{WideAffine, dot, widen};
use crate::storage::Flag;
use crate::{Aabb, Affine, Filter, Layers, Ray};

/// The depths that a projection gives to the near and the far plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Depth {
    /// Near 0 and far 1: Vulkan, Direct3D, Metal and WebGPU.
    ZeroToOne,
    /// Near -1 and far 1: OpenGL.
    NegOneToOne,
    /// Near 1 and far 0.
    Reversed,
}

/// The region that a camera sees, and which nodes it draws.
///
/// It never takes a node that is hidden or disabled, or under one that is.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct View {
    planes: Planes,
    /// How many of `planes` belong to the frustum. They come first, and the section planes follow.
    frustum_plane_count: usize,
    /// Whether the first four of `planes` are the sides of a frustum.
    has_sides: bool,
    /// The index of the near plane in `planes`, if it is there.
    near: Option<usize>,
    /// `None` for a view that was made from planes alone.
    projection: Option<Projection>,
    eye: Eye,
    pub(super) size_test: Option<SizeTest>,
    pub(crate) detail: Detail,
    pub(crate) attributes: AttributeFilter,
    pub(crate) is_sorted: bool,
    pub(crate) sorts_by_bounds: bool,
    pub(crate) has_stencil: bool,
}

impl View {
    /// The frustum of a column-major matrix from world space to clip space.
    ///
    /// The projection may be perspective or orthographic, off centre or mirrored. Its near plane
    /// may be oblique, and its far plane at infinity. A plane that is degenerate or not finite is
    /// left out, so a broken matrix keeps too much rather than too little.
    ///
    /// Prefer [`from_camera`](Self::from_camera). The far plane is the difference of two rows that
    /// are nearly equal, so the rounding of an `f32` product of view and projection tilts it. With
    /// planes at 0.1 and 1e6, that drops distant boxes which are well in view.
    pub fn from_view_projection(columns: [f32; 16], depth: Depth) -> Self {
        Self::from_rows(rows_of(columns), depth)
    }

    /// The frustum of a camera with this world matrix, which looks along its -Z axis. `projection`
    /// is the column-major matrix from the camera's space to clip space. The two are combined in
    /// `f64`, which keeps a distant far plane in its place.
    ///
    /// A scale in the camera's matrix stretches the frustum too. One that is flat or not finite
    /// keeps everything.
    ///
    /// ```
    /// use pleach::ultraviolet::projection::perspective_wgpu_dx;
    /// use pleach::{Depth, Scene, View};
    ///
    /// let mut scene = Scene::new();
    /// let camera = scene.spawn(None)?;
    /// scene.node_mut(camera)?.set_position([0.0, 3.0, 4.0]).look_at([0.0; 3])?;
    ///
    /// let lens = *perspective_wgpu_dx(1.0, 16.0 / 9.0, 0.1, 100.0).as_array();
    /// let view = View::from_camera(scene.node(camera)?.world_matrix(), lens, Depth::ZeroToOne);
    /// assert_eq!(view.distance_to([0.0; 3]), 5.0);
    /// # Ok::<(), pleach::Error>(())
    /// ```
    pub fn from_camera(camera: impl Into<Affine>, projection: [f32; 16], depth: Depth) -> Self {
        let camera = camera.into();
        if camera.undo_vectors().is_none() {
            return Self::from_planes([]);
        }
        let camera = WideAffine::from(camera);
        let inverse = camera.inverse_rows();
        let to_world = |[x, y, z, offset]: Row| {
            let normal @ [a, b, c] = [0, 1, 2].map(|i| dot([x, y, z], inverse.map(|row| row[i])));
            [a, b, c, offset - dot(normal, camera.translation)]
        };
        Self::from_rows(rows_of(projection).map(to_world), depth)
    }

    /// Extracts the frustum from the rows of a matrix from world space to clip space.
    fn from_rows([x, y, z, w]: [Row; 4], depth: Depth) -> Self {
        let [near, far] = match depth {
            Depth::ZeroToOne => [z, combine(w, -1.0, z)],
            Depth::NegOneToOne => [combine(w, 1.0, z), combine(w, -1.0, z)],
            Depth::Reversed => [combine(w, -1.0, z), z],
        };
        let mut view = Self::from_planes([]);
        for (sign, row) in [(1.0, x), (-1.0, x), (1.0, y), (-1.0, y)] {
            view.planes.push(combine(w, sign, row));
        }
        view.has_sides = view.planes().len() == 4;
        view.near = view.planes.push(near);
        view.planes.push(far);
        view.frustum_plane_count = view.planes().len();
        let projection = Projection::new(x, y, w, near);
        (view.eye, view.projection) = (projection.eye(), Some(projection));
        view.detail = Detail::through(projection.lens(view.eye));
        view
    }

    /// The region inside any number of planes, each as in [`planes`](Self::planes) but with a
    /// normal of any length. With none, it is all of space. More than eight take an allocation.
    ///
    /// Such a view has no rays and no sizes, and no distances until it is given an
    /// [eye](Self::with_eye).
    pub fn from_planes(planes: impl IntoIterator<Item = [f32; 4]>) -> Self {
        let unbounded = Self {
            planes: Planes::default(),
            frustum_plane_count: 0,
            has_sides: false,
            near: None,
            projection: None,
            eye: Eye::Unknown,
            size_test: None,
            detail: Detail::FINEST,
            attributes: AttributeFilter::for_view(),
            is_sorted: true,
            sorts_by_bounds: false,
            has_stencil: true,
        };
        planes.into_iter().fold(unbounded, Self::with_plane)
    }

    /// Adds a plane, such as a mirror's or a section's, unless it is degenerate or not finite. It
    /// keeps what lies where `normal · point + offset >= 0`.
    pub fn with_plane(mut self, plane: impl Into<[f32; 4]>) -> Self {
        self.planes.push(plane.into().map(f64::from));
        self
    }

    /// Drops the near plane. A shadow cascade needs this to keep the casters between it and the
    /// light.
    pub fn without_near_plane(mut self) -> Self {
        if let Some(near) = self.near.take() {
            self.planes.remove(near);
            self.frustum_plane_count -= 1;
        }
        self
    }

    /// Takes only nodes on one of these layers. At first that is all of them.
    pub fn with_layers(mut self, layers: impl Into<Layers>) -> Self {
        self.attributes.layers = layers.into();
        self
    }

    /// Takes only nodes that [cast a shadow](crate::NodeRef::casts_shadow). A node that the camera
    /// cannot see may still cast one, so this also [includes occluded
    /// nodes](Self::include_occluded).
    pub fn shadow_casters_only(mut self) -> Self {
        self.attributes.excluded |= Flag::CastsNoShadow.into();
        self.include_occluded()
    }

    /// Takes [occluded](crate::NodeRef::is_occluded) nodes too, as a second camera must.
    pub fn include_occluded(mut self) -> Self {
        self.attributes.skips_occluded = false;
        self
    }

    /// Drops the nodes whose [projected size](Self::projected_size) is under `pixels`, in a
    /// viewport of this height in pixels.
    pub fn with_min_size(mut self, pixels: f32, viewport_height: f32) -> Self {
        let least = f64::from(pixels) / f64::from(viewport_height);
        let projection = self.projection.filter(|_| least.is_finite());
        self.size_test = projection.and_then(|projection| projection.size_test(least));
        self
    }

    /// Sets the point that [distances](Self::distance_to) are measured from.
    pub fn with_eye(mut self, point: impl Into<[f32; 3]>) -> Self {
        self.eye = Eye::Point(widen(point.into()));
        self
    }

    /// Sorts blended nodes by the centres of their world boxes, and not by their origins. Use it
    /// where places are baked into vertices and many nodes share an origin, as in CAD exports.
    ///
    /// [`Draw::distance`](crate::Draw::distance) is then to that centre too.
    pub fn sorted_by_bounds(mut self) -> Self {
        self.sorts_by_bounds = true;
        self
    }

    /// Leaves its [draw list](crate::DrawList) in depth-first order, as a depth pass may.
    pub fn unsorted(mut self) -> Self {
        self.is_sorted = false;
        self
    }

    /// Says that its target has no stencil buffer, so that [clips](crate::NodeRef::clips) do
    /// nothing.
    pub fn without_stencil(mut self) -> Self {
        self.has_stencil = false;
        self
    }

    /// A filter with this view's layers, and with the planes that [`with_plane`](Self::with_plane)
    /// and [`from_planes`](Self::from_planes) gave it. A pick with that filter ignores what a
    /// section plane has cut away.
    ///
    /// It has none of the view's other tests. For those, ask [`Frame::sees`](crate::Frame::sees).
    pub fn filter(&self) -> Filter {
        let mut filter = Filter::new().with_layers(self.attributes.layers);
        for &plane in &self.planes()[self.frustum_plane_count..] {
            filter.sections.push_unit(plane);
        }
        filter
    }

    /// The planes as a unit normal and an offset, with the inside where
    /// `normal · point + offset >= 0`.
    ///
    /// A frustum's come in the order left, right, bottom, top, near, far, less those left out.
    #[inline]
    pub fn planes(&self) -> &[[f32; 4]] {
        self.planes.as_slice()
    }

    /// The ray from the near plane through a point of the picture, whose x and y run from -1 to 1.
    /// It goes on past the far plane, unless you [end it](Ray::with_max_distance).
    ///
    /// There is none if the view has no matrix or a broken one, or where the line of sight never
    /// reaches an oblique near plane. If the eye is inside such a plane, the ray starts at the eye,
    /// and ends where it leaves through the plane.
    pub fn ray(&self, point: impl Into<[f32; 2]>) -> Option<Ray> {
        self.projection?.ray(point.into().map(f64::from))
    }

    /// The [ray](Self::ray) through a point of a viewport, in pixels from its top left corner. A
    /// pixel's centre is at its number and a half.
    ///
    /// The top is where y is 1. If the projection flips y, as for Vulkan, count from the bottom.
    pub fn ray_at_pixel(
        &self,
        pixel: impl Into<[f32; 2]>,
        viewport: impl Into<[f32; 2]>,
    ) -> Option<Ray> {
        self.projection?
            .ray(from_pixel(pixel.into(), viewport.into()))
    }

    /// Its matrix, and those of its near and far plane that it has. `None` if it has no matrix, or one so broken
    /// that the frustum lacks a side.
    pub(super) fn projection_and_ends(&self) -> Option<(&Projection, &[[f32; 4]])> {
        let ends = self.planes().get(4..self.frustum_plane_count);
        self.projection
            .as_ref()
            .zip(ends.filter(|_| self.has_sides))
    }

    /// How large a world box may look, as a share of the viewport's height: its diagonal, seen at
    /// the depth of its nearest corner.
    ///
    /// It is infinite if the box reaches back to the eye, or the view has no matrix or a broken
    /// one. It changes as the camera turns, so for levels of detail use [`level_size`](Self::level_size).
    pub fn projected_size(&self, bounds: &Aabb) -> f32 {
        let size = self.projection.as_ref().map(|p| p.size_of(bounds));
        size.unwrap_or(f32::INFINITY)
    }

    /// How far a point is from the eye, or in an orthographic view from the near plane. If
    /// that is oblique, it is how far the point is beyond its middle, along the line of sight.
    #[inline]
    pub fn distance_to(&self, point: impl Into<[f32; 3]>) -> f32 {
        self.eye.distance_to(point.into())
    }
}

/// The normalised device coordinates of a point of a viewport, in pixels from its top left corner.
pub(super) fn from_pixel(pixel: [f32; 2], viewport: [f32; 2]) -> [f64; 2] {
    let [[x, y], [width, height]] = [pixel, viewport].map(|pair| pair.map(f64::from));
    [2.0 * x / width - 1.0, 1.0 - 2.0 * y / height]
}
