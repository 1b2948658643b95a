//! The few operations that kernels are written in, and their back ends.
//!
//! Everything here and in the kernels is `#[inline(always)]` and free of closures over lanes: code
//! gets AVX2 instructions only by being inlined into an entry point that enables them.

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
pub(crate) mod portable;
#[cfg(test)]
mod tests;

use std::ops::{Add, BitAnd, Div, Mul, Sub};

use crate::LANES;

/// IEEE arithmetic on one number or on several. There is no fused multiply-add, because not every
/// back end has one and it rounds differently.
pub(crate) trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn splat(value: f32) -> Self;
    /// The minimum, by the rule of SSE and not of `f32::min`: the result is `other` if either
    /// operand is a NaN, or if both are zeros.
    fn lesser(self, other: Self) -> Self;
    /// The maximum, by the same rule.
    fn greater(self, other: Self) -> Self;
}

macro_rules! real_number {
    ($($type:ty),*) => {$(
        impl Real for $type {
            #[inline(always)]
            fn splat(value: f32) -> Self {
                value.into()
            }
            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                if self < other { self } else { other }
            }
            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                if self > other { self } else { other }
            }
        }
    )*};
}
real_number!(f32, f64);

/// A SIMD vector of [`LANES`] numbers. Its *halves* are its low four lanes and its high four.
///
/// A comparison gives lanes of all ones or all zeros, and is false for a NaN.
pub(crate) trait Lanes: Real + BitAnd<Output = Self> {
    fn load(values: &[f32; LANES]) -> Self;
    fn to_array(self) -> [f32; LANES];

    /// A non-temporal store, which bypasses the cache, or a plain store if the back end has none.
    ///
    /// # Safety
    /// `to` is valid for a write and aligned to 32 bytes. This thread calls
    /// [`Kernels::fence`](crate::Kernels::fence) before anything else accesses `*to`.
    unsafe fn stream(self, to: *mut [f32; LANES]);

    /// The vector with these two halves.
    fn from_halves(low: &[f32; 4], high: &[f32; 4]) -> Self;
    /// Returns `[self.low, other.low]` and `[self.high, other.high]`.
    fn pair_halves(self, other: Self) -> [Self; 2];
    /// Fills each half with lane `I` of that half.
    fn broadcast_lane<const I: usize>(self) -> Self;

    /// Transposes the low halves as one 4x4 matrix, and the high halves as another.
    fn transpose_halves(vectors: [Self; 4]) -> [Self; 4];

    /// Loads eight arrays of four, and transposes them: lane `i` of vector `j` is `rows[i][j]`.
    #[inline(always)]
    fn load_transposed(rows: [&[f32; 4]; LANES]) -> [Self; 4] {
        Self::transpose_halves([
            Self::from_halves(rows[0], rows[4]),
            Self::from_halves(rows[1], rows[5]),
            Self::from_halves(rows[2], rows[6]),
            Self::from_halves(rows[3], rows[7]),
        ])
    }

    fn less(self, other: Self) -> Self;
    fn at_most(self, other: Self) -> Self;
    /// One bit for each lane of a comparison.
    fn to_bitmask(self) -> u8;
    /// The inverse of [`Lanes::to_bitmask`].
    fn from_bitmask(bits: u8) -> Self;
    /// `yes` in the lanes where this comparison holds, and `no` in the others.
    fn select(self, yes: Self, no: Self) -> Self;

    /// The least lane of each vector. No lane may be a NaN or -0, on which back ends differ.
    fn reduce_min(vectors: [Self; 3]) -> [f32; 3];
    /// The greatest lane of each vector, under the same condition.
    fn reduce_max(vectors: [Self; 3]) -> [f32; 3];
}

/// Loads the three axes of a corner of eight boxes.
#[inline(always)]
pub(crate) fn load_axes<L: Lanes>(axes: &[[f32; LANES]; 3]) -> [L; 3] {
    [L::load(&axes[0]), L::load(&axes[1]), L::load(&axes[2])]
}

/// Copies vectors, past the cache with `STREAM`.
///
/// # Safety
/// With `STREAM`, as for [`Lanes::stream`] on `to`.
#[inline(always)]
pub(crate) unsafe fn copy<L: Lanes, const STREAM: bool, const N: usize>(
    from: &[[f32; LANES]; N],
    to: &mut [[f32; LANES]; N],
) {
    for (from, to) in from.iter().zip(to) {
        if STREAM {
            // SAFETY: the caller aligns `to` and fences.
            unsafe { L::load(from).stream(to) };
        } else {
            *to = *from;
        }
    }
}

/// An array of `$value`, evaluated once for each lane. `array::from_fn` would need a closure, which
/// might not be inlined and would then be compiled without AVX2.
macro_rules! each_lane {
    ($lane:ident => $value:expr) => {
        each_lane!(@ $lane, $value, 0 1 2 3 4 5 6 7)
    };
    (@ $lane:ident, $value:expr, $($index:literal)*) => {
        [$({ let $lane: usize = $index; $value }),*]
    };
}
pub(crate) use each_lane;
