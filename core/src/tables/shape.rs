//! What a geometry consists of: local bounds, and triangles or an alpha mask for picking.

use std::fmt;
use std::sync::Arc;

use crate::math::{difference, length, round_up, widen};
use crate::{Aabb, Error, Sphere};

/// The local bounds of a geometry: a box and a sphere, each of which holds all of it.
///
/// An [`Aabb`] and a [`Sphere`] both convert to one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub(super) bounds: Aabb,
    pub(super) sphere: Sphere,
}

impl Shape {
    /// This box and this sphere, taken as they are.
    pub fn new(bounds: Aabb, sphere: Sphere) -> Self {
        Self { bounds, sphere }
    }

    /// The least box around some vertices, and the least sphere about its centre. It goes through
    /// them three times.
    ///
    /// With no vertex, or one that is not finite, a scene refuses the result.
    pub fn from_points<P: Into<[f32; 3]>>(
        points: impl IntoIterator<Item = P, IntoIter: Clone>,
    ) -> Self {
        let points = points.into_iter().map(P::into);
        let is_finite = points.clone().flatten().all(f32::is_finite);
        let boxes = points.clone().map(|point| Aabb::new(point, point));
        let union = boxes.reduce(Aabb::union).filter(|_| is_finite);
        let bounds = union.unwrap_or(Aabb::new([f32::NAN; 3], [f32::NAN; 3]));
        let center = widen(bounds.center().into());
        let distances = points.map(|point| length(difference(widen(point), center)));
        let sphere = Sphere::new(bounds.center(), round_up(distances.fold(0.0, f64::max)));
        Self { bounds, sphere }
    }

    /// Returns the shape, or [`Error::InvalidBounds`] if its box or its sphere is not valid.
    pub(crate) fn checked(self) -> Result<Self, Error> {
        let is_valid = self.bounds.is_valid() && self.sphere.is_valid();
        is_valid.then_some(self).ok_or(Error::InvalidBounds)
    }

    /// The box.
    #[inline]
    pub fn bounds(&self) -> Aabb {
        self.bounds
    }

    /// The sphere.
    #[inline]
    pub fn sphere(&self) -> Sphere {
        self.sphere
    }
}

impl From<Aabb> for Shape {
    fn from(bounds: Aabb) -> Self {
        let sphere = bounds.enclosing_sphere();
        Self { bounds, sphere }
    }
}

impl From<Sphere> for Shape {
    fn from(sphere: Sphere) -> Self {
        let bounds = sphere.enclosing_box();
        Self { bounds, sphere }
    }
}

/// A geometry's triangles, in its own space. Seen from the front, their corners run anticlockwise.
///
/// Clones share the data.
#[derive(Clone, PartialEq)]
pub struct Triangles {
    vertices: Arc<[[f32; 3]]>,
    indices: Arc<[[u32; 3]]>,
}

impl Triangles {
    /// The triangles with these corners, which are indexes into `vertices`. It copies both.
    ///
    /// # Errors
    /// [`Error::VertexIndex`].
    pub fn new<P: Into<[f32; 3]>>(
        vertices: impl IntoIterator<Item = P>,
        indices: impl IntoIterator<Item = [u32; 3]>,
    ) -> Result<Self, Error> {
        let vertices: Arc<[_]> = vertices.into_iter().map(P::into).collect();
        let indices: Arc<[_]> = indices.into_iter().collect();
        let mut all = indices.as_flattened().iter().map(|&index| index as usize);
        if let Some(index) = all.find(|&index| index >= vertices.len()) {
            let vertices = vertices.len();
            return Err(Error::VertexIndex { index, vertices });
        }
        Ok(Self { vertices, indices })
    }

    /// The vertices.
    pub fn vertices(&self) -> &[[f32; 3]] {
        &self.vertices
    }

    /// Each triangle's three indexes.
    pub fn indices(&self) -> &[[u32; 3]] {
        &self.indices
    }
}

impl fmt::Debug for Triangles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} triangles", self.indices.len())
    }
}

/// Where a sprite can be hit. It lies across the x and y of the geometry's box, with its first row
/// at -Y, and a pick reads the nearest texel.
///
/// Clones share the data.
#[derive(Clone, PartialEq)]
#[must_use]
pub struct AlphaMask {
    width: usize,
    alphas: Arc<[u8]>,
    threshold: f32,
}

impl AlphaMask {
    /// The mask with a copy of these alphas, row by row.
    ///
    /// # Errors
    /// [`Error::AlphaMaskSize`].
    pub fn new(
        width: usize,
        height: usize,
        alphas: impl IntoIterator<Item = u8>,
    ) -> Result<Self, Error> {
        let alphas: Arc<[u8]> = alphas.into_iter().collect();
        if alphas.is_empty() || width.checked_mul(height) != Some(alphas.len()) {
            return Err(Error::AlphaMaskSize);
        }
        Ok(Self {
            width,
            alphas,
            threshold: 0.0,
        })
    }

    /// Makes a texel hit only if its alpha, divided by 255, is above `threshold`. The default is
    /// zero.
    pub fn with_threshold(self, threshold: f32) -> Self {
        Self { threshold, ..self }
    }

    /// How many texels a row has.
    pub fn width(&self) -> usize {
        self.width
    }

    /// How many rows there are.
    pub fn height(&self) -> usize {
        self.alphas.len() / self.width
    }

    /// The alphas, row by row.
    pub fn alphas(&self) -> &[u8] {
        &self.alphas
    }

    /// The value that a texel's alpha, divided by 255, must exceed for a hit.
    pub fn threshold(&self) -> f32 {
        self.threshold
    }

    /// Whether the texel at these coordinates, which each run from 0 to 1, is above the threshold.
    pub(crate) fn is_opaque_at(&self, [u, v]: [f64; 2]) -> bool {
        let texel =
            |coordinate: f64, count: usize| ((coordinate * count as f64) as usize).min(count - 1);
        let (column, row) = (texel(u, self.width), texel(v, self.height()));
        f32::from(self.alphas[row * self.width + column]) / 255.0 > self.threshold
    }
}

impl fmt::Debug for AlphaMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let height = self.height();
        write!(
            f,
            "AlphaMask({}x{height} over {})",
            self.width, self.threshold
        )
    }
}

/// A geometry's picking data.
#[derive(Clone, Debug, Default)]
pub(crate) struct Surface {
    pub(crate) triangles: Option<Triangles>,
    pub(crate) mask: Option<AlphaMask>,
}

impl Surface {
    /// Data that several geometries share is counted for each of them.
    pub(super) fn heap_bytes(&self) -> usize {
        let triangles = |t: &Triangles| size_of_val(t.vertices()) + size_of_val(t.indices());
        self.triangles.as_ref().map_or(0, triangles)
            + self.mask.as_ref().map_or(0, |mask| mask.alphas.len())
    }
}
