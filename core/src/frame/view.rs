use pleach_simd::Plane;

use super::filter::Sieve;
use crate::Layers;
use crate::math::length;
use crate::storage::Flag;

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
pub struct View {
    planes: [Plane; 6],
    len: usize,
    pub(super) sieve: Sieve,
}

impl View {
    /// The frustum of a column-major matrix from world space to clip space.
    ///
    /// The projection may be perspective or orthographic, and its far plane may be at infinity.
    /// A plane that is degenerate or not finite is left out, so a broken matrix keeps too much
    /// rather than too little.
    pub fn from_view_projection(columns: [f32; 16], depth: Depth) -> Self {
        let row = |index: usize| [0, 4, 8, 12].map(|column| f64::from(columns[column + index]));
        let [x, y, z, w] = [0, 1, 2, 3].map(row);
        let w_plus = |sign: f64, row: [f64; 4]| [0, 1, 2, 3].map(|i| w[i] + sign * row[i]);
        let [near, far] = match depth {
            Depth::ZeroToOne => [z, w_plus(-1.0, z)],
            Depth::NegOneToOne => [w_plus(1.0, z), w_plus(-1.0, z)],
            Depth::Reversed => [w_plus(-1.0, z), z],
        };
        let [left, right] = [1.0, -1.0].map(|sign| w_plus(sign, x));
        let [bottom, top] = [1.0, -1.0].map(|sign| w_plus(sign, y));

        let (mut planes, mut len) = ([Plane::default(); 6], 0);
        for plane @ [a, b, c, _] in [left, right, bottom, top, near, far] {
            let plane = plane.map(|n| (n / length([a, b, c])) as f32);
            if plane.iter().all(|n| n.is_finite()) {
                planes[len] = plane;
                len += 1;
            }
        }
        let sieve = Sieve::default();
        Self { planes, len, sieve }
    }

    /// Takes only nodes on one of these layers. At first that is all of them.
    #[must_use]
    pub fn layers(mut self, layers: impl Into<Layers>) -> Self {
        self.sieve.layers = layers.into();
        self
    }

    /// Takes only nodes that [cast a shadow](crate::NodeRef::casts_shadow).
    #[must_use]
    pub fn shadow_casters_only(mut self) -> Self {
        self.sieve.barred |= Flag::CastsNoShadow.into();
        self
    }

    /// The planes as a unit normal and an offset, with the inside where
    /// `normal · point + offset >= 0`.
    ///
    /// They come in the order left, right, bottom, top, near, far, less those that were left out.
    #[inline]
    pub fn planes(&self) -> &[[f32; 4]] {
        &self.planes[..self.len]
    }
}
