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
//! each group. If the group's targets are consecutive, it writes one run too. No curve is resampled, and a player
//! keeps no cursor, so seeking costs nothing.

use hashbrown::HashMap;
use pleach_simd::keys::{self, KeyRows};
use pleach_simd::{Kernels, Quad};

use super::channel::Moment;
use super::pose::{Part, Pose};
use super::{Channel, Interpolation};

/// The channels that have the same times and interpolation, and animate the same part.
#[derive(Debug)]
pub(super) struct Group {
    times: Box<[f32]>,
    interpolation: Interpolation,
    part: Part,
    /// By channel, and ascending.
    targets: Box<[u32]>,
    /// The first target, if each of the others is one more than the one before.
    run_start: Option<usize>,
    /// By key, then for a cubic group by its three values, and then by channel.
    values: Box<[Quad]>,
    /// For linear rotations, the spread from each of `values` to the same channel's next.
    spreads: Box<[f32]>,
    slerp_terms: usize,
}

/// What the channels of a group have in common.
#[derive(PartialEq, Eq, Hash)]
struct GroupKey<'a> {
    time_bits: &'a [u32],
    interpolation: Interpolation,
    part: Part,
}

impl Group {
    /// Groups those of `channels` that animate transforms. They are in the order of their targets.
    pub(super) fn all_of(channels: &[Channel]) -> Box<[Self]> {
        let (mut indexes, mut groups) = (HashMap::new(), Vec::<(Part, Vec<&Channel>)>::new());
        for channel in channels {
            let Some(part) = Part::of(channel.property()) else {
                continue;
            };
            let key = GroupKey {
                time_bits: bytemuck::cast_slice(channel.times()),
                interpolation: channel.interpolation(),
                part,
            };
            let index = *indexes.entry(key).or_insert_with(|| {
                groups.push((part, Vec::new()));
                groups.len() - 1
            });
            groups[index].1.push(channel);
        }
        groups
            .iter()
            .map(|(part, members)| Self::of(members, *part))
            .collect()
    }

    fn of(members: &[&Channel], part: Part) -> Self {
        let (times, interpolation) = (members[0].times(), members[0].interpolation());
        let mut values =
            Vec::with_capacity(times.len() * interpolation.values_a_key() * members.len());
        for row in 0..times.len() * interpolation.values_a_key() {
            values.extend(members.iter().map(|member| {
                let numbers = member.row(row);
                Quad::new([0, 1, 2, 3].map(|lane| numbers.get(lane).copied().unwrap_or(0.0)))
            }));
        }
        let mut spreads = Vec::new();
        if part == Part::Rotation && interpolation == Interpolation::Linear {
            let pairs = values.iter().zip(&values[members.len()..]);
            spreads.extend(pairs.map(|(&before, &after)| keys::spread(before, after)));
        }
        let targets = Box::from_iter(members.iter().map(|member| member.target()));
        let is_run = targets.is_sorted_by(|earlier, later| earlier + 1 == *later);
        Self {
            times: times.into(),
            interpolation,
            part,
            run_start: is_run.then_some(targets[0] as usize),
            targets,
            values: values.into(),
            slerp_terms: keys::slerp_terms(spreads.iter().copied().fold(0.0, f32::max)),
            spreads: spreads.into(),
        }
    }

    /// Writes the value of each channel at a time to its target.
    #[inline(always)]
    pub(super) fn sample(&self, kernels: Kernels, time: f64, pose: &mut Pose) {
        let (column, staged) = (&mut pose.values[self.part as usize], &mut pose.staged);
        let values = match self.run_start {
            Some(start) => &mut column[start..],
            None => &mut staged[..],
        };
        self.interpolate(kernels, time, &mut values[..self.targets.len()]);
        if self.run_start.is_none() {
            for (&target, &value) in self.targets.iter().zip(&*staged) {
                column[target as usize] = value;
            }
        }
    }

    /// Writes the values at a time, by channel.
    #[inline(always)]
    fn interpolate(&self, kernels: Kernels, time: f64, values: &mut [Quad]) {
        let Moment {
            key,
            share,
            interval,
        } = Moment::among(&self.times, time);
        let (width, stride) = (values.len(), self.interpolation.values_a_key());
        let row = |index: usize| &self.values[index * width..][..width];
        let (own, is_held) = (key * stride + stride / 2, share == 0.0);
        let rows = KeyRows {
            before: row(own),
            after: row(if is_held { own } else { own + stride }),
            share,
        };
        let is_rotation = self.part == Part::Rotation;
        match self.interpolation {
            Interpolation::Linear if !is_held && is_rotation => {
                kernels.slerp(rows, &self.spreads[key * width..], self.slerp_terms, values);
            }
            Interpolation::Linear if !is_held => kernels.lerp(rows, values),
            Interpolation::Cubic if !is_held => {
                rows.hermite([row(own + 1), row(own + 2)], interval, values);
            }
            _ => values.copy_from_slice(rows.before),
        }
        if is_rotation && self.interpolation == Interpolation::Cubic {
            // A spline between a quaternion and its negation passes through zero.
            for (&key, value) in rows.before.iter().zip(values) {
                let fallback = keys::normalize_or(key, Quad::new([0.0, 0.0, 0.0, 1.0]));
                *value = keys::normalize_or(*value, fallback);
            }
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.times)
            + size_of_val(&*self.targets)
            + size_of_val(&*self.values)
            + size_of_val(&*self.spreads)
    }
}
