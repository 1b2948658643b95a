//! Holds each back end's minimum and maximum to the rule of [`Real::lesser`].

use super::{Lanes, Real};
use crate::LANES;

/// The numbers on which processors' own minimums differ, and a few on which they agree.
const NUMBERS: [f32; LANES] = [
    f32::NAN,
    -f32::NAN,
    0.0,
    -0.0,
    f32::INFINITY,
    f32::NEG_INFINITY,
    1.0,
    -1e-45,
];

/// Tries every ordered pair of [`NUMBERS`].
fn assert_follows_the_scalar_rule<L: Lanes>() {
    // The bits of a NaN are not promised.
    let bits = |numbers: [f32; LANES]| numbers.map(|n| (!n.is_nan()).then_some(n.to_bits()));
    for other in NUMBERS {
        let (a, b) = (L::load(&NUMBERS), L::splat(other));
        let expected = [f32::lesser, f32::greater].map(|pick| NUMBERS.map(|n| pick(n, other)));
        let actual = [a.lesser(b), a.greater(b)].map(L::to_array);
        assert_eq!(actual.map(bits), expected.map(bits), "against {other}");
    }
}

#[test]
fn the_portable_lanes_give_the_second_operand_for_a_nan_or_two_zeros() {
    assert_follows_the_scalar_rule::<wide::f32x8>();
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_avx2_lanes_give_the_second_operand_for_a_nan_or_two_zeros() {
    if is_x86_feature_detected!("avx2") {
        assert_follows_the_scalar_rule::<super::avx2::Avx2>();
    }
}
