//! The opaque texels of a sprite.

use std::fmt;
use std::sync::Arc;

use super::Tally;
use crate::Error;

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

    pub(super) fn add_to(&self, tally: &mut Tally) {
        tally.add(&self.alphas);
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
