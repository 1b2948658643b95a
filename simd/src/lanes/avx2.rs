//! Lanes on AVX2.

use std::arch::x86_64::*;
use std::ops::{Add, BitAnd, Div, Mul, Sub};

use bytemuck::cast;

use super::{Lanes, Real};
use crate::LANES;

/// Eight lanes in one register.
///
/// Only the entry points in `backend` and a test name this type, each once AVX2 is detected.
#[derive(Clone, Copy)]
pub(crate) struct Avx2(__m256);

/// Runs intrinsics that work on registers alone.
macro_rules! avx2 {
    ($($code:tt)*) => {
        // SAFETY: the intrinsics touch no memory, and `Avx2` is used only on processors with AVX2.
        unsafe { $($code)* }
    };
}

macro_rules! operators {
    ($($trait:ident $method:ident $intrinsic:ident),*) => {$(
        impl $trait for Avx2 {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(avx2!($intrinsic(self.0, other.0)))
            }
        }
    )*};
}
operators!(
    Add add _mm256_add_ps,
    Sub sub _mm256_sub_ps,
    Mul mul _mm256_mul_ps,
    Div div _mm256_div_ps,
    BitAnd bitand _mm256_and_ps
);

impl Avx2 {
    #[inline(always)]
    fn swap_halves(self) -> Self {
        Self(avx2!(_mm256_permute2f128_ps::<1>(self.0, self.0)))
    }

    /// In each half, two lanes of `self` and then two of `other`, as [`order`] names them.
    #[inline(always)]
    fn shuffle<const ORDER: i32>(self, other: Self) -> Self {
        Self(avx2!(_mm256_shuffle_ps::<ORDER>(self.0, other.0)))
    }

    #[inline(always)]
    fn first_three(self) -> [f32; 3] {
        let [x, y, z, ..] = self.to_array();
        [x, y, z]
    }
}

/// The immediate of a shuffle that picks these four lanes.
const fn order(a: i32, b: i32, c: i32, d: i32) -> i32 {
    a | b << 2 | c << 4 | d << 6
}

impl Real for Avx2 {
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(avx2!(_mm256_set1_ps(value)))
    }
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        Self(avx2!(_mm256_min_ps(self.0, other.0)))
    }
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        Self(avx2!(_mm256_max_ps(self.0, other.0)))
    }
}

impl Lanes for Avx2 {
    #[inline(always)]
    fn load(values: &[f32; LANES]) -> Self {
        Self(cast(*values))
    }
    #[inline(always)]
    fn to_array(self) -> [f32; LANES] {
        cast(self.0)
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut [f32; LANES]) {
        // SAFETY: the caller vouches for the pointer and the fence, and the processor has AVX2.
        unsafe { _mm256_stream_ps(to.cast(), self.0) }
    }

    #[inline(always)]
    fn transpose_halves([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        const FRONT: i32 = order(0, 1, 0, 1);
        const BACK: i32 = order(2, 3, 2, 3);
        const EVEN: i32 = order(0, 2, 0, 2);
        const ODD: i32 = order(1, 3, 1, 3);
        let (ab_front, ab_back) = (a.shuffle::<FRONT>(b), a.shuffle::<BACK>(b));
        let (cd_front, cd_back) = (c.shuffle::<FRONT>(d), c.shuffle::<BACK>(d));
        [
            ab_front.shuffle::<EVEN>(cd_front),
            ab_front.shuffle::<ODD>(cd_front),
            ab_back.shuffle::<EVEN>(cd_back),
            ab_back.shuffle::<ODD>(cd_back),
        ]
    }

    #[inline(always)]
    fn from_halves(low: &[f32; 4], high: &[f32; 4]) -> Self {
        Self(avx2!(_mm256_set_m128(cast(*high), cast(*low))))
    }
    #[inline(always)]
    fn pair_halves(self, other: Self) -> [Self; 2] {
        // Each hex digit picks a half: 0 and 1 are those of `self`, 2 and 3 those of `other`.
        const LOW_HALVES: i32 = 0x20;
        const HIGH_HALVES: i32 = 0x31;
        [
            Self(avx2!(_mm256_permute2f128_ps::<LOW_HALVES>(self.0, other.0))),
            Self(avx2!(_mm256_permute2f128_ps::<HIGH_HALVES>(
                self.0, other.0
            ))),
        ]
    }
    #[inline(always)]
    fn broadcast_lane<const I: usize>(self) -> Self {
        Self(avx2!(_mm256_permutevar_ps(
            self.0,
            _mm256_set1_epi32(I as i32)
        )))
    }

    #[inline(always)]
    fn less(self, other: Self) -> Self {
        Self(avx2!(_mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.0)))
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        Self(avx2!(_mm256_cmp_ps::<_CMP_LE_OQ>(self.0, other.0)))
    }
    #[inline(always)]
    fn to_bitmask(self) -> u8 {
        avx2!(_mm256_movemask_ps(self.0) as u8)
    }
    #[inline(always)]
    fn from_bitmask(bits: u8) -> Self {
        avx2! {
            let each = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
            let chosen = _mm256_and_si256(_mm256_set1_epi32(bits.into()), each);
            Self(_mm256_castsi256_ps(_mm256_cmpeq_epi32(chosen, each)))
        }
    }
    #[inline(always)]
    fn select(self, yes: Self, no: Self) -> Self {
        Self(avx2!(_mm256_blendv_ps(no.0, yes.0, self.0)))
    }

    #[inline(always)]
    fn reduce_min([x, y, z]: [Self; 3]) -> [f32; 3] {
        let [a, b, c, d] = Self::transpose_halves([x, y, z, z]);
        let halves = a.lesser(b).lesser(c.lesser(d));
        halves.lesser(halves.swap_halves()).first_three()
    }
    #[inline(always)]
    fn reduce_max([x, y, z]: [Self; 3]) -> [f32; 3] {
        let [a, b, c, d] = Self::transpose_halves([x, y, z, z]);
        let halves = a.greater(b).greater(c.greater(d));
        halves.greater(halves.swap_halves()).first_three()
    }
}
