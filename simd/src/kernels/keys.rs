//! Interpolation between two rows of animation keys, for channels that share their times.
//!
//! A key is one [`Quad`], so a vector holds the keys of two channels, and nothing is transposed. Each kernel
//! gives the first key exactly if the two are equal, so that a constant channel never marks its node as moved.

use bytemuck::{cast, cast_ref};

use crate::LANES;
use crate::lanes::{Lanes, Real, each_lane};

/// A position, a scale or a quaternion in one SIMD register.
pub type Quad = wide::f32x4;

/// What [`slerp_terms`] asks for at most, which is for keys half a turn apart.
const MAX_TERMS: usize = 24;

/// The dot product, in every lane.
#[inline(always)]
pub fn dot(a: Quad, b: Quad) -> Quad {
    // `wide` adds the lanes in an order that depends on the processor.
    let [x, y, z, w] = (a * b).to_array();
    Quad::splat((x + z) + (y + w))
}

/// The quaternion of length one for a rotation, or `fallback` if it is too short or too long for that.
#[inline(always)]
pub fn normalize_or(rotation: Quad, fallback: Quad) -> Quad {
    let square = dot(rotation, rotation);
    match square.to_array()[0].is_normal() {
        true => rotation / square.sqrt(),
        false => fallback,
    }
}

/// One less the cosine of the angle between two unit quaternions.
#[inline]
pub fn spread(before: Quad, after: Quad) -> f32 {
    // The chord gives it without the cancellation of `1 - dot`.
    let chord = after - before;
    dot(chord, chord).to_array()[0] / 2.0
}

/// How many terms [`Kernels::slerp`](crate::Kernels::slerp) needs to be right to the last bit or two, for spreads up to this one.
pub fn slerp_terms(spread: f32) -> usize {
    let mut term = 1.0;
    let is_significant = |&index: &usize| {
        term *= spread * index as f32 / (2 * index + 1) as f32;
        term > f32::EPSILON / 8.0
    };
    (1..=MAX_TERMS).take_while(is_significant).count()
}

/// The keys of some channels on either side of a time. Each slice is by channel.
#[derive(Clone, Copy, Debug)]
pub struct KeyRows<'a> {
    /// The keys before the time.
    pub before: &'a [Quad],
    /// The keys after it.
    pub after: &'a [Quad],
    /// How far the time is from the one to the other, from 0 to 1.
    pub share: f32,
}

#[inline(always)]
fn load_two<L: Lanes>(keys: &[Quad; 2]) -> L {
    L::load(cast_ref(keys))
}

#[inline(always)]
pub(crate) fn lerp<L: Lanes>(rows: KeyRows<'_>, values: &mut [Quad]) {
    let count = values.len();
    let (before, after, share) = (&rows.before[..count], &rows.after[..count], rows.share);
    let keys = before.as_chunks().0.iter().zip(after.as_chunks().0);
    let (pairs, odd) = values.as_chunks_mut::<2>();
    for (pair, (before, after)) in pairs.iter_mut().zip(keys) {
        let (before, after) = (load_two::<L>(before), load_two::<L>(after));
        *pair = cast((before + (after - before) * L::splat(share)).to_array());
    }
    if let ([value], [.., before], [.., after]) = (odd, before, after) {
        *value = *before + (*after - *before) * share;
    }
}

/// The weights of a slerp: the value is `before + (after - before) * along + before * outward`.
#[derive(Clone, Copy)]
struct SlerpWeights<R> {
    along: R,
    outward: R,
}

impl<R: Real> SlerpWeights<R> {
    /// The weight of the later key is `sin(share * angle) / sin(angle)`. That is a power series in the
    /// spread, so it takes no sine, and the close keys of a baked clip need two or three terms.
    #[inline(always)]
    fn new(spread: R, share: f32, terms: usize) -> Self {
        let (late, early, one) = (share, 1.0 - share, R::splat(1.0));
        let [mut early_excess, mut late_excess] = [R::splat(0.0); 2];
        for &[square, factor] in SERIES[..terms].iter().rev() {
            let early_ratio = spread * R::splat((square - early * early) * factor);
            let late_ratio = spread * R::splat((square - late * late) * factor);
            early_excess = early_ratio * (early_excess + one);
            late_excess = late_ratio * (late_excess + one);
        }
        let early_excess = early_excess * R::splat(early);
        let late_excess = late_excess * R::splat(late);
        Self {
            along: late_excess + R::splat(late),
            outward: early_excess + late_excess,
        }
    }
}

impl<L: Lanes> SlerpWeights<L> {
    /// Interpolates the two channels of a block whose weights are in lane `PAIR` of each half.
    #[inline(always)]
    fn pair<const PAIR: usize>(self, [before, after]: [&[Quad; LANES]; 2]) -> [Quad; 2] {
        let before = load_two::<L>(&before.as_chunks().0[PAIR]);
        let after = load_two::<L>(&after.as_chunks().0[PAIR]);
        let along = self.along.broadcast_lane::<PAIR>();
        let outward = self.outward.broadcast_lane::<PAIR>();
        cast((before + ((after - before) * along + before * outward)).to_array())
    }
}

#[inline(always)]
pub(crate) fn slerp<L: Lanes>(
    rows: KeyRows<'_>,
    spreads: &[f32],
    terms: usize,
    values: &mut [Quad],
) {
    let count = values.len();
    let (before, after, spreads) = (
        &rows.before[..count],
        &rows.after[..count],
        &spreads[..count],
    );
    let Some(last_start) = count.checked_sub(LANES) else {
        for (channel, value) in values.iter_mut().enumerate() {
            let SlerpWeights { along, outward } =
                SlerpWeights::new(spreads[channel], rows.share, terms);
            let (before, after) = (before[channel], after[channel]);
            *value = before + ((after - before) * along + before * outward);
        }
        return;
    };
    for block in 0..count.div_ceil(LANES) {
        // The last block overlaps the one before, so that it is full.
        let start = (block * LANES).min(last_start);
        let (spreads, keys) = (
            block_at(spreads, start),
            [block_at(before, start), block_at(after, start)],
        );
        // The even channels go in the low half, and the odd ones in the high half.
        let spreads = L::load(&each_lane!(lane => spreads[lane % 4 * 2 + lane / 4]));
        let weights = SlerpWeights::new(spreads, rows.share, terms);
        let pairs = [
            weights.pair::<0>(keys),
            weights.pair::<1>(keys),
            weights.pair::<2>(keys),
            weights.pair::<3>(keys),
        ];
        values[start..][..LANES].copy_from_slice(pairs.as_flattened());
    }
}

#[inline(always)]
fn block_at<T>(channels: &[T], start: usize) -> &[T; LANES] {
    channels[start..].first_chunk().expect("a block is full")
}

impl KeyRows<'_> {
    /// Interpolates along cubic Hermite splines. `slopes` are those that leave the earlier keys and those
    /// that reach the later ones, and `interval` is the time between the two.
    #[inline(always)]
    pub fn hermite(self, slopes: [&[Quad]; 2], interval: f32, values: &mut [Quad]) {
        let [along, leaving, reaching] = hermite_weights(self.share, interval);
        let keys = self.before.iter().zip(self.after);
        let slopes = slopes[0].iter().zip(slopes[1]);
        for (((&before, &after), (&out, &into)), value) in keys.zip(slopes).zip(values) {
            *value = before + ((after - before) * along + (out * leaving + into * reaching));
        }
    }
}

/// The weights of a cubic Hermite spline: of the difference between its keys, and of its two slopes.
#[inline(always)]
pub fn hermite_weights(share: f32, interval: f32) -> [f32; 3] {
    let rest = 1.0 - share;
    let hump = share * rest * interval;
    [
        share * share * (3.0 - 2.0 * share),
        hump * rest,
        -hump * share,
    ]
}

/// For each term `i` of the series, from 1 on: `i²` and `1 / (i (2i + 1))`. The term is the one before it,
/// times the spread, times `(i² - share²) / (i (2i + 1))`.
static SERIES: [[f32; 2]; MAX_TERMS] = {
    let (mut series, mut index) = ([[0.0; 2]; MAX_TERMS], 0);
    while index < MAX_TERMS {
        let i = (index + 1) as f32;
        series[index] = [i * i, 1.0 / (i * (2.0 * i + 1.0))];
        index += 1;
    }
    series
};
