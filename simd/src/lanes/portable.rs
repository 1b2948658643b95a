//! Lanes on `wide`, which picks SSE2, NEON or wasm SIMD when it is built.

use bytemuck::cast;
use wide::{CmpEq, CmpLe, CmpLt, f32x4, f32x8, i32x8};

use super::{Lanes, Real, each_lane};
use crate::LANES;

/// The minimum and maximum of four lanes, by the rule of [`Real::lesser`]. `wide` has none to
/// offer: its `min` follows another rule, and its `fast_min` leaves the result for a NaN open.
#[cfg(target_feature = "sse")]
mod half {
    #[cfg(target_arch = "x86")]
    use std::arch::x86::{_mm_max_ps, _mm_min_ps};
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::{_mm_max_ps, _mm_min_ps};

    use bytemuck::cast;
    use wide::f32x4;

    #[inline(always)]
    pub(super) fn lesser(a: f32x4, b: f32x4) -> f32x4 {
        // SAFETY: the intrinsic touches no memory, and this module is built only with SSE.
        cast(unsafe { _mm_min_ps(cast(a), cast(b)) })
    }

    #[inline(always)]
    pub(super) fn greater(a: f32x4, b: f32x4) -> f32x4 {
        // SAFETY: as above.
        cast(unsafe { _mm_max_ps(cast(a), cast(b)) })
    }
}

/// The same rule, spelt out for processors that have no instruction for it.
#[cfg(not(target_feature = "sse"))]
mod half {
    use wide::{CmpLt, f32x4};

    #[inline(always)]
    pub(super) fn lesser(a: f32x4, b: f32x4) -> f32x4 {
        a.cmp_lt(b).blend(a, b)
    }

    #[inline(always)]
    pub(super) fn greater(a: f32x4, b: f32x4) -> f32x4 {
        b.cmp_lt(a).blend(a, b)
    }
}

impl Real for f32x8 {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self::splat(value)
    }
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        let [[a, b], [c, d]]: [[f32x4; 2]; 2] = cast([self, other]);
        cast([half::lesser(a, c), half::lesser(b, d)])
    }
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        let [[a, b], [c, d]]: [[f32x4; 2]; 2] = cast([self, other]);
        cast([half::greater(a, c), half::greater(b, d)])
    }
}

impl Lanes for f32x8 {
    #[inline(always)]
    fn load(values: &[f32; LANES]) -> Self {
        Self::new(*values)
    }
    #[inline(always)]
    fn to_array(self) -> [f32; LANES] {
        cast(self)
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut [f32; LANES]) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { to.write(cast(self)) }
    }

    #[inline(always)]
    fn transpose_halves(vectors: [Self; 4]) -> [Self; 4] {
        let [a, b, c, d]: [[f32x4; 2]; 4] = cast(vectors);
        let low = f32x4::transpose([a[0], b[0], c[0], d[0]]);
        let high = f32x4::transpose([a[1], b[1], c[1], d[1]]);
        cast([
            [low[0], high[0]],
            [low[1], high[1]],
            [low[2], high[2]],
            [low[3], high[3]],
        ])
    }
    #[inline(always)]
    fn from_halves(low: &[f32; 4], high: &[f32; 4]) -> Self {
        cast([*low, *high])
    }
    #[inline(always)]
    fn pair_halves(self, other: Self) -> [Self; 2] {
        let [[a, b], [c, d]]: [[f32x4; 2]; 2] = cast([self, other]);
        cast([a, c, b, d])
    }
    #[inline(always)]
    fn broadcast_lane<const I: usize>(self) -> Self {
        let halves: [[f32; 4]; 2] = cast(self);
        cast(halves.map(|half| f32x4::splat(half[I])))
    }

    #[inline(always)]
    fn less(self, other: Self) -> Self {
        self.cmp_lt(other)
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        self.cmp_le(other)
    }
    #[inline(always)]
    fn to_bitmask(self) -> u8 {
        self.move_mask() as u8
    }
    #[inline(always)]
    fn from_bitmask(bits: u8) -> Self {
        let each = i32x8::new(each_lane!(lane => 1 << lane));
        cast((i32x8::splat(bits.into()) & each).cmp_eq(each))
    }
    #[inline(always)]
    fn select(self, yes: Self, no: Self) -> Self {
        self.blend(yes, no)
    }

    #[inline(always)]
    fn reduce_min(vectors: [Self; 3]) -> [f32; 3] {
        reduce(vectors, half::lesser)
    }
    #[inline(always)]
    fn reduce_max(vectors: [Self; 3]) -> [f32; 3] {
        reduce(vectors, half::greater)
    }
}

#[inline(always)]
fn reduce(vectors: [f32x8; 3], pick: impl Fn(f32x4, f32x4) -> f32x4) -> [f32; 3] {
    let halves: [[f32x4; 2]; 3] = cast(vectors);
    let [x, y, z] = halves.map(|[low, high]| pick(low, high));
    let [a, b, c, d] = f32x4::transpose([x, y, z, z]);
    let [x, y, z, _] = pick(pick(a, b), pick(c, d)).to_array();
    [x, y, z]
}
