//! Takes the travel of a root joint out of a pose, and reports it.
//!
//! At each time, a clip's root joint is where a rigid [`Travel`] takes a joint that stays *in place*. The
//! pose gets that joint, and the caller gets the change in the travel, to move the whole character by.

use pleach_simd::Quad;
use ultraviolet::Vec3;

use super::blend::Blendable;
use super::playback::Stride;
use super::pose::{Part, Quads};
use super::{AnimatedProperty, AnimationClip, Playback};
use crate::math::{narrow, unit, widen};
use crate::{Error, Quat, Transform};

/// The target whose travel a player takes out of its poses, and reports as
/// [root motion](crate::Player::root_motion). It stays where each clip has it at the start.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct RootJoint {
    pub(crate) target: u32,
    /// Of length one, once it is checked.
    pub(crate) up: Option<[f32; 3]>,
    pub(crate) turns: bool,
}

impl RootJoint {
    /// Takes all changes of this target's position, and none of its rotation.
    pub fn new(target: u32) -> Self {
        Self {
            target,
            up: None,
            turns: false,
        }
    }

    /// Takes only the travel along the ground, so that the body still bobs and leans. `up` is in the space
    /// of the joint's parent.
    pub fn on_ground(mut self, up: impl Into<[f32; 3]>) -> Self {
        self.up = Some(up.into());
        self
    }

    /// Takes the changes of its rotation too, or [on the ground](Self::on_ground) those about the up axis.
    pub fn turning(mut self) -> Self {
        self.turns = true;
        self
    }
}

impl RootJoint {
    pub(crate) fn checked(mut self, targets: usize) -> Result<Self, Error> {
        if self.target as usize >= targets {
            let needed = (self.target as usize).saturating_add(1);
            return Err(Error::TooFewTargets {
                needed,
                given: targets,
            });
        }
        if let Some(up) = &mut self.up {
            let scaled = narrow(unit(widen(*up)).ok_or(Error::InvalidUp)?);
            // One that has been scaled before keeps its bits, so that it loads as it was saved.
            if (scaled - Vec3::from(*up)).mag() > 2.0 * f32::EPSILON {
                *up = scaled.into();
            }
        }
        Ok(self)
    }

    /// The part of a position that counts as travel.
    fn along_ground(&self, position: Vec3) -> Vec3 {
        self.up
            .map(Vec3::from)
            .map_or(position, |up| position - up * up.dot(position))
    }

    fn position_at(&self, clip: &AnimationClip, time: f64) -> Vec3 {
        let channel = clip.channel(self.target, AnimatedProperty::Position);
        channel.map_or(Vec3::zero(), |channel| channel.vector_at(time).into())
    }

    /// The turn from the clip's start to a time, as far as it counts as travel.
    fn turn_at(&self, clip: &AnimationClip, time: f64) -> Quat {
        let Some(channel) = clip
            .channel(self.target, AnimatedProperty::Rotation)
            .filter(|_| self.turns)
        else {
            return Quat::IDENTITY;
        };
        let turn = channel.rotation_at(time) * channel.rotation_at(0.0).inverse();
        self.up.map(Vec3::from).map_or(turn, |up| {
            let axis = up * up.dot(Vec3::new(turn.x, turn.y, turn.z));
            Quat::new(axis.x, axis.y, axis.z, turn.w).normalized()
        })
    }

    /// The travel from the clip's start to a time. A clip without a position turns the joint about `rest`.
    fn travel_at(&self, clip: &AnimationClip, time: f64, rest: Vec3) -> Travel {
        let ends = match clip.channel(self.target, AnimatedProperty::Position) {
            Some(channel) => [0.0, time].map(|time| channel.vector_at(time).into()),
            None => [rest; 2],
        };
        let ([start, now], turn) = (
            ends.map(|end| self.along_ground(end)),
            self.turn_at(clip, time),
        );
        Travel {
            offset: now - turn * start,
            turn,
        }
    }

    /// The travel of the step that a playback has just made. `rest` is the joint's position at rest.
    pub(super) fn travel_of(
        &self,
        playback: &Playback,
        Stride { from, loops }: Stride,
        rest: Vec3,
    ) -> Travel {
        let (clip, to) = (&playback.clip, playback.time());
        if (from, loops) == (to, 0) {
            return Travel::NONE;
        }
        let mut travel = self.travel_at(clip, from, rest).inverse();
        if loops != 0 {
            travel = travel.then(self.travel_at(clip, clip.duration(), rest).repeated(loops));
        }
        travel.then(self.travel_at(clip, to, rest))
    }

    /// Whether a playback has a say in the travel.
    pub(super) fn is_moved_by(&self, clip: &AnimationClip) -> bool {
        let has = |property| clip.channel(self.target, property).is_some();
        !clip.is_additive()
            && (has(AnimatedProperty::Position) || (self.turns && has(AnimatedProperty::Rotation)))
    }

    /// Takes the travel out of the joint's values in a sample of a playback.
    #[inline(never)]
    pub(super) fn keep_in_place(&self, playback: &Playback, values: &mut Quads) {
        let clip = &playback.clip;
        if !self.is_moved_by(clip) {
            return;
        }
        let [x, y, z, _] = values[Part::Position as usize].to_array();
        let height = self
            .up
            .map(Vec3::from)
            .map_or(Vec3::zero(), |up| up * up.dot(Vec3::new(x, y, z)));
        let position = self.along_ground(self.position_at(clip, 0.0)) + height;
        values[Part::Position as usize] = Quad::new([position.x, position.y, position.z, 0.0]);
        if self.turns {
            let rotation = Quat::from(values[Part::Rotation as usize].to_array());
            let in_place = self.turn_at(clip, playback.time()).inverse() * rotation;
            values[Part::Rotation as usize] = Quad::new(in_place.into());
        }
    }
}

/// A rigid motion: a turn, and then an offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Travel {
    pub(super) offset: Vec3,
    pub(super) turn: Quat,
}

impl Travel {
    pub(super) const NONE: Self = Self {
        offset: Transform::IDENTITY.position,
        turn: Quat::IDENTITY,
    };

    /// This motion, followed by one that is given in the space where this one ends.
    fn then(self, next: Self) -> Self {
        Self {
            offset: self.offset + self.turn * next.offset,
            turn: (self.turn * next.turn).normalized(),
        }
    }

    fn inverse(self) -> Self {
        let turn = self.turn.inverse();
        Self {
            offset: -(turn * self.offset),
            turn,
        }
    }

    fn repeated(self, times: i32) -> Self {
        let (mut all, mut power) = (Self::NONE, if times < 0 { self.inverse() } else { self });
        let mut times = times.unsigned_abs();
        while times > 0 {
            if times % 2 == 1 {
                all = all.then(power);
            }
            (power, times) = (power.then(power), times / 2);
        }
        all
    }

    pub(super) fn to_transform(self) -> Transform {
        Transform::new(self.offset, self.turn, [1.0; 3])
    }
}

impl Blendable for Travel {
    fn towards(self, other: Self, share: f32) -> Self {
        Self {
            offset: self.offset + (other.offset - self.offset) * share,
            turn: self.turn.slerp(other.turn, share),
        }
    }

    fn plus(self, difference: Self, weight: f32) -> Self {
        self.then(Self::NONE.towards(difference, weight))
    }
}
