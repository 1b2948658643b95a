//! A channel: the keys of one property of one target.

use std::sync::Arc;

use pleach_simd::{Quad, keys};

use crate::{Error, KeyFault, Quat};

/// What a [`Channel`] animates, and the numbers that one of its values has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AnimatedProperty {
    /// The position: three numbers.
    Position,
    /// The rotation: a quaternion x, y, z, w.
    Rotation,
    /// The scale: three numbers.
    Scale,
    /// Some consecutive [morph weights](crate::NodeRef::morph_weights): a number for each.
    MorphWeights {
        /// The index of the first.
        first: u16,
        /// How many there are.
        count: u16,
    },
    /// Whether the node is [visible](crate::NodeRef::is_visible): one number, which shows it from a half up.
    Visible,
}

impl AnimatedProperty {
    /// How many numbers one value has.
    pub fn width(self) -> usize {
        match self {
            Self::Position | Self::Scale => 3,
            Self::Rotation => 4,
            Self::MorphWeights { count, .. } => count.into(),
            Self::Visible => 1,
        }
    }
}

/// How a [`Channel`] gets from one key to the next. The formulas are those of glTF.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// It keeps each key's value until the next.
    Step,
    /// At a steady rate. A rotation takes the short way round.
    Linear,
    /// Along a cubic Hermite spline. Each key has three values: the slope that reaches it, its own value,
    /// and the slope that leaves it. Slopes are per second.
    Cubic,
}

impl Interpolation {
    /// How many values a key has.
    #[inline]
    pub(crate) fn values_a_key(self) -> usize {
        if self == Self::Cubic { 3 } else { 1 }
    }
}

/// The keys of one property of one target of an [`AnimationClip`](crate::AnimationClip).
///
/// It has its first value before its first key, and its last value after its last.
#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    target: u32,
    property: AnimatedProperty,
    interpolation: Interpolation,
    times: Arc<[f32]>,
    values: Arc<[f32]>,
}

impl Channel {
    /// No time of a key is further than this from zero, in seconds. It is over thirty years. A later release may raise it.
    pub const MAX_TIME: f32 = 1e9;
    /// No number of a key is further than this from zero, so that no blend overflows. A later release may raise it.
    pub const MAX_VALUE: f32 = 1e18;

    /// A channel for the node that is at index `target` of a player's [targets](crate::Player::targets).
    /// `times` are in seconds, and `values` has the numbers of each key in turn. Channels can share both.
    ///
    /// Unless they are cubic, rotations are scaled to length one, and each is negated if that brings it
    /// nearer to the one before. It takes time linear in the keys.
    ///
    /// # Errors
    /// [`Error::InvalidKeys`].
    pub fn new(
        target: u32,
        property: AnimatedProperty,
        interpolation: Interpolation,
        times: impl Into<Arc<[f32]>>,
        values: impl Into<Arc<[f32]>>,
    ) -> Result<Self, Error> {
        let mut channel = Self {
            target,
            property,
            interpolation,
            times: times.into(),
            values: values.into(),
        };
        channel.check().map_err(Error::InvalidKeys)?;
        channel.align_rotations();
        Ok(channel)
    }

    /// The index of its node among a player's targets.
    pub fn target(&self) -> u32 {
        self.target
    }

    /// What it animates.
    pub fn property(&self) -> AnimatedProperty {
        self.property
    }

    /// How it gets from key to key.
    pub fn interpolation(&self) -> Interpolation {
        self.interpolation
    }

    /// The time of each key, in seconds.
    pub fn times(&self) -> &[f32] {
        &self.times
    }

    /// The numbers of each key in turn.
    pub fn values(&self) -> &[f32] {
        &self.values
    }
}

impl Channel {
    fn check(&self) -> Result<(), KeyFault> {
        let numbers_a_key = self.property.width() * self.interpolation.values_a_key();
        let (needed, given) = (
            self.times.len().saturating_mul(numbers_a_key),
            self.values.len(),
        );
        if needed == 0 {
            return Err(KeyFault::Empty);
        }
        if needed != given {
            return Err(KeyFault::Count { needed, given });
        }
        let mut last = f32::NEG_INFINITY;
        for (key, (&time, numbers)) in self
            .times
            .iter()
            .zip(self.values.chunks(numbers_a_key))
            .enumerate()
        {
            if !(time > last && time.abs() <= Self::MAX_TIME) {
                return Err(KeyFault::Time { key });
            }
            last = time;
            let is_no_rotation =
                self.property == AnimatedProperty::Rotation && self.value(key) == [0.0; 4];
            if is_no_rotation || !numbers.iter().all(|n| n.abs() <= Self::MAX_VALUE) {
                return Err(KeyFault::Value { key });
            }
        }
        Ok(())
    }

    /// Brings rotations into the form that [`Kernels::slerp`](pleach_simd::Kernels::slerp) needs. Those that are in
    /// it keep their bits, so a saved channel loads as it was.
    fn align_rotations(&mut self) {
        /// How far rounding can take the squared length of a unit quaternion from one.
        const SLACK: f32 = 4.0 * f32::EPSILON;

        if self.property != AnimatedProperty::Rotation || self.interpolation == Interpolation::Cubic
        {
            return;
        }
        let dot = |a, b| keys::dot(Quad::new(a), Quad::new(b)).to_array()[0];
        let mut last = [0.0; 4];
        for key in 0..self.times.len() {
            let given = self.values.as_chunks::<4>().0[key];
            let mut rotation = given;
            if (dot(given, given) - 1.0).abs() > SLACK {
                rotation = Quat::from(given).normalized().into();
            }
            if dot(last, rotation) < 0.0 {
                rotation = rotation.map(|n| -n);
            }
            if rotation != given {
                Arc::make_mut(&mut self.values).as_chunks_mut().0[key] = rotation;
            }
            last = rotation;
        }
    }

    /// One of its values, counting the slopes of a cubic channel.
    #[inline]
    pub(super) fn row(&self, index: usize) -> &[f32] {
        let width = self.property.width();
        &self.values[index * width..][..width]
    }

    /// The value of a key.
    #[inline]
    fn value(&self, key: usize) -> &[f32] {
        let values = self.interpolation.values_a_key();
        self.row(key * values + values / 2)
    }

    /// Its numbers at a time, each interpolated on its own. That is wrong for a rotation.
    #[inline]
    pub(super) fn numbers_at(&self, time: f64) -> impl Iterator<Item = f32> {
        let Moment {
            key,
            share,
            interval,
        } = Moment::among(&self.times, time);
        let before = self.value(key);
        let is_held = share == 0.0 || self.interpolation == Interpolation::Step;
        let after = if is_held { before } else { self.value(key + 1) };
        let is_curved = !is_held && self.interpolation == Interpolation::Cubic;
        let slopes = is_curved.then(|| (self.row(3 * key + 2), self.row(3 * key + 3)));
        let [along, leaving, reaching] = keys::hermite_weights(share, interval);
        before
            .iter()
            .zip(after)
            .enumerate()
            .map(move |(index, (before, after))| match slopes {
                Some((out, into)) => {
                    before
                        + ((after - before) * along
                            + (out[index] * leaving + into[index] * reaching))
                }
                None => before + (after - before) * share,
            })
    }

    /// The value of a position or a scale at a time.
    pub(super) fn vector_at(&self, time: f64) -> [f32; 3] {
        let mut numbers = self.numbers_at(time);
        [(); 3].map(|()| numbers.next().unwrap_or(0.0))
    }

    /// The value of a rotation at a time.
    pub(super) fn rotation_at(&self, time: f64) -> Quat {
        if self.interpolation == Interpolation::Linear {
            let Moment { key, share, .. } = Moment::among(&self.times, time);
            let keys = self.values.as_chunks::<4>().0;
            let after = keys.get(key + 1).unwrap_or(&keys[key]);
            return Quat::from(keys[key]).slerp(Quat::from(*after), share);
        }
        let mut numbers = self.numbers_at(time);
        Quat::from([(); 4].map(|()| numbers.next().unwrap_or(0.0))).normalized()
    }

    /// The channel of its differences from the value that `reference` has at a time. Both have one property.
    pub(super) fn relative_to(&self, reference: &Self, time: f64) -> Self {
        let mut values = self.values.to_vec();
        if self.property == AnimatedProperty::Rotation {
            // Multiplying by a quaternion is linear, so it serves for slopes too.
            let undo = reference.rotation_at(time).inverse();
            for value in values.as_chunks_mut::<4>().0 {
                *value = (undo * Quat::from(*value)).into();
            }
        } else {
            let (base, step) = (
                Vec::from_iter(reference.numbers_at(time)),
                self.interpolation.values_a_key(),
            );
            for value in values.chunks_mut(base.len()).skip(step / 2).step_by(step) {
                value
                    .iter_mut()
                    .zip(&base)
                    .for_each(|(number, base)| *number -= base);
            }
        }
        let within_limit = |number: f32| number.clamp(-Self::MAX_VALUE, Self::MAX_VALUE);
        let mut relative = Self {
            values: values.into_iter().map(within_limit).collect(),
            ..self.clone()
        };
        relative.align_rotations();
        relative
    }
}

/// Where a time lies among some keys.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    /// The last key that is not after it, or else the first.
    pub(super) key: usize,
    /// How far it is towards the next key. It is zero outside the keys.
    pub(super) share: f32,
    /// The time from the key to the next.
    pub(super) interval: f32,
}

impl Moment {
    #[inline(always)]
    pub(super) fn among(times: &[f32], time: f64) -> Self {
        // Comparing in f32 puts 0.1 at a key of 0.1, where in f64 it would come just before.
        let (rounded, last) = (time as f32, times.len() - 1);
        if rounded <= times[0] || rounded >= times[last] {
            let key = if rounded <= times[0] { 0 } else { last };
            return Self {
                key,
                share: 0.0,
                interval: 0.0,
            };
        }
        // Most clips have evenly spaced keys, and then this finds the key without a search.
        let guess = ((rounded - times[0]) / (times[last] - times[0]) * last as f32) as u32 as usize;
        let key = match times.get(guess..guess + 2) {
            Some(&[before, after]) if before <= rounded && rounded < after => guess,
            _ => times.partition_point(|&key| key <= rounded) - 1,
        };
        let interval = times[key + 1] - times[key];
        let share = ((time - f64::from(times[key])) as f32 / interval).clamp(0.0, 1.0);
        Self {
            key,
            share,
            interval,
        }
    }
}
