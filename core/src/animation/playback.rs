//! One clip as a player plays it: its clock, its weight and its fade.

use std::ops::Deref;
use std::sync::Arc;

use super::AnimationClip;
use crate::Error;

/// The furthest that one step takes a clock, in seconds. It keeps a product of a time and a speed finite.
const MAX_STEP: f64 = 1e18;

/// What a [`Playback`] does at the end of its clip.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Repeat {
    /// It stays at the end, and holds that pose.
    Once,
    /// It starts again.
    #[default]
    Loop,
    /// It plays back to the start, and then forwards again.
    PingPong,
}

/// A clip, and how a [`Player`](crate::Player) plays it.
///
/// A player starts from the rest pose, and applies its *layers* from the lowest up. For each position,
/// rotation, scale and morph weight, a layer takes the weighted mean of those of its clips that animate it.
/// Where their weights add up to less than one, the rest is made up by the pose from below. The layer's
/// [additive](AnimationClip::to_additive) clips are then added, each times its weight.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Playback {
    pub(crate) clip: AnimationClip,
    /// From zero to the [period](Self::period), once it plays. In f32 it would drift by seconds in a day.
    pub(crate) clock: f64,
    pub(crate) speed: f32,
    pub(crate) weight: f32,
    pub(crate) fade: Option<Fade>,
    pub(crate) mask: Option<Arc<[f32]>>,
    pub(crate) repeat: Repeat,
    pub(crate) layer: u8,
    /// Whether it is dropped once it has had no weight in a pose.
    pub(crate) is_stopping: bool,
}

/// A steady change of a weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fade {
    pub(crate) to: f32,
    pub(crate) seconds_left: f64,
}

/// How far one step has taken a playback through its clip.
#[derive(Clone, Copy)]
pub(super) struct Stride {
    /// The time in the clip that it started from.
    pub(super) from: f64,
    /// How often it has looped. It is negative if it plays backwards.
    pub(super) loops: i32,
}

impl Playback {
    /// No weight is greater than this. A later release may raise it.
    pub const MAX_WEIGHT: f32 = 1000.0;

    /// A clip from its start, in a loop, at a speed and a weight of one, on layer 0.
    pub fn new(clip: &AnimationClip) -> Self {
        Self {
            clip: clip.clone(),
            clock: 0.0,
            speed: 1.0,
            weight: 1.0,
            fade: None,
            mask: None,
            repeat: Repeat::Loop,
            layer: 0,
            is_stopping: false,
        }
    }

    /// Sets what it does at the end of the clip.
    pub fn with_repeat(mut self, repeat: Repeat) -> Self {
        self.repeat = repeat;
        self
    }

    /// Starts it at a time in seconds, as [`PlaybackMut::seek`] would. To play a clip backwards once,
    /// start at its duration.
    pub fn starting_at(mut self, time: impl Into<f64>) -> Self {
        self.clock = time.into();
        self
    }

    /// Sets how many seconds of the clip pass in one second. A negative speed plays it backwards.
    pub fn with_speed(mut self, speed: f32) -> Self {
        self.speed = speed;
        self
    }

    /// Sets its weight, from zero to [`MAX_WEIGHT`](Self::MAX_WEIGHT).
    pub fn with_weight(mut self, weight: f32) -> Self {
        self.weight = weight;
        self
    }

    /// Puts it on a layer.
    pub fn on_layer(mut self, layer: u8) -> Self {
        self.layer = layer;
        self
    }

    /// Multiplies its weight by a factor from 0 to 1 for each target, such as to move only the upper body.
    /// It leaves a target alone if the factor is zero or missing. A crowd can share one `Arc`.
    pub fn with_mask(mut self, factors: impl Into<Arc<[f32]>>) -> Self {
        self.mask = Some(factors.into());
        self
    }

    /// Its clip.
    pub fn clip(&self) -> &AnimationClip {
        &self.clip
    }

    /// Where it is in its clip, in seconds.
    #[inline]
    pub fn time(&self) -> f64 {
        match self.repeat {
            Repeat::PingPong => self.clock.min(self.period() - self.clock),
            Repeat::Once | Repeat::Loop => self.clock,
        }
    }

    /// What it does at the end of the clip.
    pub fn repeat(&self) -> Repeat {
        self.repeat
    }

    /// Its speed.
    pub fn speed(&self) -> f32 {
        self.speed
    }

    /// Its weight now, which a fade changes.
    pub fn weight(&self) -> f32 {
        self.weight
    }

    /// Its layer.
    pub fn layer(&self) -> u8 {
        self.layer
    }

    /// Its mask.
    pub fn mask(&self) -> Option<&[f32]> {
        self.mask.as_deref()
    }

    /// Whether it plays [once](Repeat::Once), and has reached the end that it was heading for.
    #[inline]
    pub fn is_finished(&self) -> bool {
        let end = if self.speed < 0.0 { 0.0 } else { self.period() };
        self.repeat == Repeat::Once && self.clock == end
    }

    /// Whether it has been stopped or replaced, and is fading out.
    pub fn is_stopping(&self) -> bool {
        self.is_stopping
    }
}

impl From<&AnimationClip> for Playback {
    fn from(clip: &AnimationClip) -> Self {
        Self::new(clip)
    }
}

impl Playback {
    /// Checks it for a player with this many targets, and brings its clock within the clip.
    pub(crate) fn checked(mut self, targets: usize) -> Result<Self, Error> {
        let needed = self.clip.target_count();
        if needed > targets {
            return Err(Error::TooFewTargets {
                needed,
                given: targets,
            });
        }
        finite(self.speed.into())?;
        valid_weight(self.weight)?;
        if let Some(fade) = self.fade {
            valid_weight(fade.to)?;
            valid_duration(fade.seconds_left)?;
        }
        if !self
            .mask()
            .unwrap_or_default()
            .iter()
            .all(|factor| (0.0..=1.0).contains(factor))
        {
            return Err(Error::InvalidBlendWeight);
        }
        self.set_clock(finite(self.clock)?);
        Ok(self)
    }

    /// The time after which it repeats, or ends.
    #[inline]
    fn period(&self) -> f64 {
        let rounds = if self.repeat == Repeat::PingPong {
            2.0
        } else {
            1.0
        };
        rounds * self.clip.duration()
    }

    /// Returns how many periods it has taken off `clock`.
    #[inline]
    fn set_clock(&mut self, clock: f64) -> i32 {
        let period = self.period();
        if self.repeat == Repeat::Once || period == 0.0 || (0.0..period).contains(&clock) {
            self.clock = clock.clamp(0.0, period);
            return 0;
        }
        // The remainder of a tiny negative clock rounds up to the period, which is the next one's start.
        self.clock = clock.rem_euclid(period) % period;
        ((clock - self.clock) / period).round() as i32
    }

    /// Moves its clock and its fade on.
    #[inline]
    pub(super) fn advance(&mut self, seconds: f64) -> Stride {
        if let Some(Fade { to, seconds_left }) = &mut self.fade {
            if seconds < *seconds_left {
                self.weight += (*to - self.weight) * (seconds / *seconds_left) as f32;
                *seconds_left -= seconds;
            } else {
                (self.weight, self.fade) = (*to, None);
            }
        }
        let from = self.time();
        let step = (seconds * f64::from(self.speed)).clamp(-MAX_STEP, MAX_STEP);
        let periods = self.set_clock(self.clock + step);
        let loops = if self.repeat == Repeat::Loop {
            periods
        } else {
            0
        };
        Stride { from, loops }
    }

    /// Whether the passing of time changes its part in the pose.
    #[inline]
    pub(super) fn is_changing(&self) -> bool {
        let is_running = || self.speed != 0.0 && self.period() > 0.0 && !self.is_finished();
        // One that is stopping and has no fade left has no part.
        self.fade.is_some() || (!self.is_stopping && is_running())
    }

    /// Whether it has stopped and faded out.
    #[inline]
    pub(super) fn is_spent(&self) -> bool {
        self.is_stopping && self.fade.is_none()
    }

    /// Its weight for one target, or `None` if its mask leaves that alone.
    #[inline(always)]
    pub(super) fn weight_for(&self, target: u32) -> Option<f32> {
        let Some(mask) = &self.mask else {
            return Some(self.weight);
        };
        let factor = mask.get(target as usize).filter(|&&factor| factor > 0.0)?;
        Some(self.weight * factor)
    }

    /// The caller has checked both numbers.
    pub(super) fn start_fade(&mut self, to: f32, seconds_left: f64) {
        self.fade = (seconds_left > 0.0).then_some(Fade { to, seconds_left });
        if self.fade.is_none() {
            self.weight = to;
        }
    }

    pub(super) fn start_stopping(&mut self, seconds: f64) {
        self.start_fade(0.0, seconds);
        self.is_stopping = true;
    }
}

/// Changes a clip that is playing. It comes from a [`PlayerMut`](crate::PlayerMut), and the next
/// [`Scene::animate`](crate::Scene::animate) shows the change.
#[derive(Debug)]
pub struct PlaybackMut<'a>(pub(super) &'a mut Playback);

impl PlaybackMut<'_> {
    /// Jumps to a time in seconds, with no root motion. A time outside the clip gives the place that
    /// playing for so long from its start would.
    ///
    /// # Errors
    /// [`Error::InvalidTime`].
    pub fn seek(&mut self, time: impl Into<f64>) -> Result<&mut Self, Error> {
        self.0.set_clock(finite(time.into())?);
        Ok(self)
    }

    /// Sets its [speed](Playback::with_speed).
    ///
    /// # Errors
    /// [`Error::InvalidTime`].
    pub fn set_speed(&mut self, speed: f32) -> Result<&mut Self, Error> {
        finite(speed.into())?;
        self.0.speed = speed;
        Ok(self)
    }

    /// Sets its weight at once, which ends a fade and calls off a [stop](Self::stop).
    ///
    /// # Errors
    /// [`Error::InvalidBlendWeight`].
    pub fn set_weight(&mut self, weight: f32) -> Result<&mut Self, Error> {
        self.fade_to(weight, 0.0)
    }

    /// Changes its weight at a steady rate, over some seconds. That calls off a [stop](Self::stop).
    ///
    /// # Errors
    /// [`Error::InvalidBlendWeight`] and [`Error::InvalidTime`].
    pub fn fade_to(&mut self, weight: f32, seconds: impl Into<f64>) -> Result<&mut Self, Error> {
        self.0
            .start_fade(valid_weight(weight)?, valid_duration(seconds.into())?);
        self.0.is_stopping = false;
        Ok(self)
    }

    /// Fades it out over some seconds, which may be zero, and then drops it. What no other clip animates
    /// goes back to its rest pose.
    ///
    /// # Errors
    /// [`Error::InvalidTime`].
    pub fn stop(&mut self, seconds: impl Into<f64>) -> Result<(), Error> {
        self.0.start_stopping(valid_duration(seconds.into())?);
        Ok(())
    }
}

impl Deref for PlaybackMut<'_> {
    type Target = Playback;

    fn deref(&self) -> &Playback {
        self.0
    }
}

pub(super) fn finite(number: f64) -> Result<f64, Error> {
    number
        .is_finite()
        .then_some(number)
        .ok_or(Error::InvalidTime)
}

pub(crate) fn valid_duration(seconds: f64) -> Result<f64, Error> {
    (0.0..=f64::MAX)
        .contains(&seconds)
        .then_some(seconds)
        .ok_or(Error::InvalidTime)
}

fn valid_weight(weight: f32) -> Result<f32, Error> {
    let is_valid = (0.0..=Playback::MAX_WEIGHT).contains(&weight);
    is_valid.then_some(weight).ok_or(Error::InvalidBlendWeight)
}
