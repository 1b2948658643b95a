//! Sorts numbers by their digits, least significant first.
//!
//! A sort by comparisons takes about ten times as long for each of a few thousand keys as one pass does here, and
//! most keys need only two or three.

use std::mem;
use std::ops::Range;

/// The counts of a digit of this many bits fit a processor's first cache.
const DIGIT_BITS: usize = 11;
/// Fewer keys are compared, since they would not pay for the counts.
const LEAST_KEYS: usize = 256;

/// Returns `keys` in the order of some of their `bits`. They must agree above those. The list is lengthened for scratch
/// space, and is left with no particular contents.
#[inline]
pub(crate) fn sorted(keys: &mut Vec<u64>, bits: Range<u32>) -> &[u64] {
    let count = keys.len();
    if count < LEAST_KEYS {
        keys.sort_unstable();
        return keys;
    }
    keys.resize(2 * count, 0);
    let (mut from, mut to) = keys.split_at_mut(count);
    let width = bits.len().div_ceil(bits.len().div_ceil(DIGIT_BITS));
    let mut places = [0; 1 << DIGIT_BITS];
    for shift in bits.step_by(width) {
        let digit = |key: u64| (key >> shift) as usize % (1 << width) % (1 << DIGIT_BITS);
        from.iter().for_each(|&key| places[digit(key)] += 1);
        let mut total = 0;
        for place in &mut places[..1 << width] {
            total += mem::replace(place, total);
        }
        for &key in &*from {
            let place = &mut places[digit(key)];
            to[*place] = key;
            *place += 1;
        }
        places[..1 << width].fill(0);
        mem::swap(&mut from, &mut to);
    }
    from
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_come_out_as_a_plain_sort_leaves_them() {
        for count in [0, 1, LEAST_KEYS - 1, LEAST_KEYS, 512] {
            for bits in [0..9, 3..15, 28..51, 5..64, 0..64] {
                // An odd factor keeps different numbers different in any of their lowest bits.
                let scatter = |n: u64| n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let above = u64::MAX.checked_shl(bits.end).unwrap_or(0);
                let key = |n| above | scatter(n) << bits.start | (n % (1 << bits.start));
                let mut keys = Vec::from_iter((0..count as u64).map(key));
                let mut right = keys.clone();
                right.sort_unstable();
                assert_eq!(sorted(&mut keys, bits), right);
            }
        }
    }
}
