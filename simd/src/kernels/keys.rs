//! Interpolation between two rows of animation keys, for channels that share their times.
//!
//! A key is one [`Quad`], and the results go to scattered places of a pose. So these kernels work on
//! four lanes, which every back end has, and need no transposition. Each gives the first key exactly
//! if the two are equal, so that a constant channel never marks its node as moved.

use bytemuck::cast;
use wide::f32x8;

use crate::LANES;
use crate::lanes::each_lane;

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

/// How many terms [`KeyRows::slerp`] needs to be right to the last bit or two, for spreads up to this one.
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
    /// The index in the pose that each channel's value goes to.
    pub places: &'a [u32],
    /// How far the time is from the one to the other, from 0 to 1.
    pub share: f32,
}

impl KeyRows<'_> {
    /// Writes the keys before the time.
    #[inline(always)]
    pub fn hold(self, pose: &mut [Quad]) {
        for (&key, &place) in self.before.iter().zip(self.places) {
            pose[place as usize] = key;
        }
    }

    /// Interpolates along straight lines.
    #[inline(always)]
    pub fn lerp(self, pose: &mut [Quad]) {
        let share = Quad::splat(self.share);
        self.in_blocks(
            pose,
            |_| (),
            |(), _, before, after| before + (after - before) * share,
        );
    }

    /// Writes what `blend` makes of each channel's lane in its block and its two keys. It is also given what `prepare`
    /// has made of the block's index. The loop over a full block is unrolled.
    #[inline(always)]
    fn in_blocks<T>(
        self,
        pose: &mut [Quad],
        prepare: impl Fn(usize) -> T,
        blend: impl Fn(&T, usize, Quad, Quad) -> Quad,
    ) {
        let (places, last_places) = self.places.as_chunks::<LANES>();
        let [(before, last_before), (after, last_after)] =
            [self.before, self.after].map(|keys| keys[..self.places.len()].as_chunks::<LANES>());
        for (block, places) in places.iter().enumerate() {
            let (prepared, before, after) = (prepare(block), &before[block], &after[block]);
            each_lane!(lane => pose[places[lane] as usize] = blend(&prepared, lane, before[lane], after[lane]));
        }
        if !last_places.is_empty() {
            let (prepared, keys) = (prepare(places.len()), last_before.iter().zip(last_after));
            for (lane, ((&before, &after), &place)) in (0..LANES).zip(keys.zip(last_places)) {
                pose[place as usize] = blend(&prepared, lane, before, after);
            }
        }
    }

    /// Interpolates unit quaternions at a steady rate. `spreads` has the [`spread`] of each pair, which
    /// must be at most 1, and may go on beyond the last.
    ///
    /// The weight of the later key is `sin(share * angle) / sin(angle)`. That is a power series in the
    /// spread, so it takes no sine, and the close keys of a baked clip need two or three terms.
    #[inline(always)]
    pub fn slerp(self, spreads: &[f32], terms: usize, pose: &mut [Quad]) {
        let (late, early) = (self.share, 1.0 - self.share);
        let spreads = spreads.as_chunks::<LANES>().0;
        self.in_blocks(
            pose,
            #[inline(always)]
            |block| {
                let spreads: f32x8 = cast(spreads[block]);
                let [mut early_excess, mut late_excess] = [f32x8::ZERO; 2];
                for &[square, factor] in SERIES[..terms].iter().rev() {
                    let ratio = |share: f32| spreads * ((square - share * share) * factor);
                    early_excess = ratio(early) * (early_excess + 1.0);
                    late_excess = ratio(late) * (late_excess + 1.0);
                }
                let (early_excess, late_excess) = (early_excess * early, late_excess * late);
                cast::<_, [[f32; LANES]; 2]>([late_excess + late, early_excess + late_excess])
            },
            #[inline(always)]
            |[along, outward], lane, before, after| {
                before + ((after - before) * along[lane] + before * outward[lane])
            },
        );
    }

    /// Interpolates along cubic Hermite splines. `slopes` are those that leave the earlier keys and those
    /// that reach the later ones, and `interval` is the time between the two.
    #[inline(always)]
    pub fn hermite(self, slopes: [&[Quad]; 2], interval: f32, pose: &mut [Quad]) {
        let [along, leaving, reaching] = hermite_weights(self.share, interval);
        let keys = self.before.iter().zip(self.after);
        let slopes = slopes[0].iter().zip(slopes[1]);
        for (((&before, &after), (&out, &into)), &place) in keys.zip(slopes).zip(self.places) {
            pose[place as usize] =
                before + ((after - before) * along + (out * leaving + into * reaching));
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
