//! The keys of a clip's transforms, laid out for sampling.
//!
//! The plain algorithm is:
//!
//! ```text
//! for channel in clip:
//!     key = the last of channel.times that is not after the time
//!     pose[channel.target].part = interpolate(channel.values[key], channel.values[key + 1])
//! ```
//!
//! Exporters give most channels of a clip the same times. Such channels form a [`Group`], which finds its
//! key once, and keeps that key's values side by side. So a sample reads two short runs of memory for
//! each group. No curve is resampled, and a player keeps no cursor, so seeking costs nothing.

use hashbrown::HashMap;
use pleach_simd::keys::{self, KeyRows};
use pleach_simd::{LANES, Quad};

use super::channel::Moment;
use super::pose::Part;
use super::{Channel, Interpolation};

/// The channels that have the same times and interpolation, and are all rotations or all not.
#[derive(Debug)]
pub(super) struct Group {
    times: Box<[f32]>,
    interpolation: Interpolation,
    is_rotation: bool,
    /// By channel, where its value goes in a pose.
    places: Box<[u32]>,
    /// By key, then for a cubic group by its three values, and then by channel.
    values: Box<[Quad]>,
    /// For linear rotations, the spread from each of `values` to the same channel's next. It is padded for
    /// the last block.
    spreads: Box<[f32]>,
    slerp_terms: usize,
}

/// What the channels of a group have in common.
#[derive(PartialEq, Eq, Hash)]
struct GroupKey<'a> {
    time_bits: &'a [u32],
    interpolation: Interpolation,
    is_rotation: bool,
}

/// A channel, and where its value goes in a pose.
#[derive(Clone, Copy)]
struct Member<'a> {
    channel: &'a Channel,
    place: u32,
}

impl Group {
    /// Groups those of `channels` that animate transforms.
    pub(super) fn all_of(channels: &[Channel]) -> Box<[Self]> {
        let (mut indexes, mut groups) = (HashMap::new(), Vec::<(bool, Vec<Member<'_>>)>::new());
        for channel in channels {
            let Some(part) = Part::of(channel.property()) else {
                continue;
            };
            let is_rotation = part == Part::Rotation;
            let key = GroupKey {
                time_bits: bytemuck::cast_slice(channel.times()),
                interpolation: channel.interpolation(),
                is_rotation,
            };
            let index = *indexes.entry(key).or_insert_with(|| {
                groups.push((is_rotation, Vec::new()));
                groups.len() - 1
            });
            let place = part.place(channel.target());
            groups[index].1.push(Member { channel, place });
        }
        groups
            .iter()
            .map(|(is_rotation, members)| Self::of(members, *is_rotation))
            .collect()
    }

    fn of(members: &[Member<'_>], is_rotation: bool) -> Self {
        let (times, interpolation) = (
            members[0].channel.times(),
            members[0].channel.interpolation(),
        );
        let mut values =
            Vec::with_capacity(times.len() * interpolation.values_a_key() * members.len());
        for row in 0..times.len() * interpolation.values_a_key() {
            values.extend(members.iter().map(|member| {
                let numbers = member.channel.row(row);
                Quad::new([0, 1, 2, 3].map(|lane| numbers.get(lane).copied().unwrap_or(0.0)))
            }));
        }
        let mut spreads = Vec::new();
        if is_rotation && interpolation == Interpolation::Linear {
            let pairs = values.iter().zip(&values[members.len()..]);
            spreads.extend(
                pairs
                    .map(|(&before, &after)| keys::spread(before, after))
                    .chain([0.0; LANES]),
            );
        }
        Self {
            times: times.into(),
            interpolation,
            is_rotation,
            places: members.iter().map(|member| member.place).collect(),
            values: values.into(),
            slerp_terms: keys::slerp_terms(spreads.iter().copied().fold(0.0, f32::max)),
            spreads: spreads.into(),
        }
    }

    /// Writes the value of each channel at a time.
    #[inline(always)]
    pub(super) fn sample(&self, time: f64, pose: &mut [Quad]) {
        let Moment {
            key,
            share,
            interval,
        } = Moment::among(&self.times, time);
        let (width, stride) = (self.places.len(), self.interpolation.values_a_key());
        let row = |index: usize| &self.values[index * width..][..width];
        let (own, is_held) = (key * stride + stride / 2, share == 0.0);
        let rows = KeyRows {
            before: row(own),
            after: row(if is_held { own } else { own + stride }),
            places: &self.places,
            share,
        };
        match self.interpolation {
            _ if is_held => rows.hold(pose),
            Interpolation::Step => rows.hold(pose),
            Interpolation::Linear if self.is_rotation => {
                rows.slerp(&self.spreads[key * width..], self.slerp_terms, pose);
            }
            Interpolation::Linear => rows.lerp(pose),
            Interpolation::Cubic => rows.hermite([row(own + 1), row(own + 2)], interval, pose),
        }
        if self.is_rotation && self.interpolation == Interpolation::Cubic {
            // A spline between a quaternion and its negation passes through zero.
            for (&key, &place) in rows.before.iter().zip(rows.places) {
                let fallback = keys::normalize_or(key, Quad::new([0.0, 0.0, 0.0, 1.0]));
                pose[place as usize] = keys::normalize_or(pose[place as usize], fallback);
            }
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.times)
            + size_of_val(&*self.places)
            + size_of_val(&*self.values)
            + size_of_val(&*self.spreads)
    }
}
