//! Clips at full weight, sampled by the formulas of glTF. Their times and numbers are small binary
//! fractions, and rotations go in steps, so every pose is exact in any order of the arithmetic.

use std::sync::Arc;

use pleach::{AnimatedProperty, Interpolation, NodeId, Repeat, Transform};

use super::Tree;

/// The time from one key to the next, in seconds.
pub(crate) const KEY_INTERVAL: f64 = 0.5;

/// One property of one target.
#[derive(Debug)]
pub(crate) struct Track {
    pub(crate) target: usize,
    pub(crate) property: AnimatedProperty,
    pub(crate) interpolation: Interpolation,
    /// The first is at time zero.
    pub(crate) keys: Vec<Key>,
}

/// Only a cubic track uses the slopes.
#[derive(Debug)]
pub(crate) struct Key {
    pub(crate) slope_before: Vec<f32>,
    pub(crate) value: Vec<f32>,
    pub(crate) slope_after: Vec<f32>,
}

impl Track {
    pub(super) fn at(&self, time: f64) -> Vec<f32> {
        let place = (time / KEY_INTERVAL).min((self.keys.len() - 1) as f64);
        let [from, to] = [place.floor(), place.ceil()].map(|key| &self.keys[key as usize]);
        let (t, interval) = (place.fract() as f32, KEY_INTERVAL as f32);
        let (t2, t3) = (t * t, t * t * t);
        let number = |i: usize| match self.interpolation {
            Interpolation::Step => from.value[i],
            Interpolation::Linear => (1.0 - t) * from.value[i] + t * to.value[i],
            _ => {
                (2.0 * t3 - 3.0 * t2 + 1.0) * from.value[i]
                    + interval * (t3 - 2.0 * t2 + t) * from.slope_after[i]
                    + (3.0 * t2 - 2.0 * t3) * to.value[i]
                    + interval * (t3 - t2) * to.slope_before[i]
            }
        };
        (0..from.value.len()).map(number).collect()
    }

    /// The numbers of the same property at rest.
    pub(super) fn at_rest(&self, rest: &Rest) -> Vec<f32> {
        match self.property {
            AnimatedProperty::Position => rest.transform.position.as_slice().into(),
            AnimatedProperty::Rotation => <[f32; 4]>::from(rest.transform.rotation).into(),
            AnimatedProperty::Scale => rest.transform.scale.as_slice().into(),
            AnimatedProperty::MorphWeights { first, count } => {
                let weight = |index| rest.weights.get(usize::from(index)).copied();
                Vec::from_iter((first..first + count).map(|index| weight(index).unwrap_or(0.0)))
            }
            _ => vec![f32::from(rest.is_visible)],
        }
    }
}

/// What a target was like when its player was added.
#[derive(Debug, Default)]
pub(crate) struct Rest {
    transform: Transform,
    is_visible: bool,
    weights: Vec<f32>,
}

impl Rest {
    pub(super) fn of(tree: &Tree, target: NodeId) -> Self {
        tree.nodes
            .get(&target)
            .map_or_else(Self::default, |node| Self {
                transform: node.local.parts,
                is_visible: node.state.visible,
                weights: node.morph_weights.clone(),
            })
    }
}

/// A clip as a player plays it.
#[derive(Clone, Debug)]
pub(crate) struct Playing {
    pub(crate) tracks: Arc<[Track]>,
    /// It is not wrapped, unless the clip plays once.
    pub(crate) clock: f64,
    pub(crate) speed: f32,
    pub(crate) repeat: Repeat,
    pub(crate) layer: u8,
    /// By target, whether it is played.
    pub(crate) mask: Option<Vec<bool>>,
}

impl Playing {
    fn duration(&self) -> f64 {
        let last_keys = self.tracks.iter().map(|track| track.keys.len() - 1);
        last_keys.max().unwrap_or(0) as f64 * KEY_INTERVAL
    }

    pub(crate) fn time(&self) -> f64 {
        let duration = self.duration();
        match self.repeat {
            _ if duration == 0.0 => 0.0,
            Repeat::Loop => self.clock.rem_euclid(duration),
            Repeat::PingPong => duration - (self.clock.rem_euclid(2.0 * duration) - duration).abs(),
            _ => self.clock.clamp(0.0, duration),
        }
    }

    pub(super) fn advance(&mut self, seconds: f64) {
        if self.repeat == Repeat::Once {
            self.clock = self.time();
        }
        self.clock += seconds * f64::from(self.speed);
    }

    pub(crate) fn is_finished(&self) -> bool {
        let end = if self.speed < 0.0 {
            0.0
        } else {
            self.duration()
        };
        self.repeat == Repeat::Once && self.time() == end
    }

    pub(super) fn is_running(&self) -> bool {
        self.speed != 0.0 && self.duration() > 0.0 && !self.is_finished()
    }

    /// The tracks that its mask lets through.
    pub(super) fn played_tracks(&self) -> impl Iterator<Item = &Track> {
        let is_played = |track: &&Track| {
            (self.mask.as_ref()).is_none_or(|mask| mask.get(track.target) == Some(&true))
        };
        self.tracks.iter().filter(is_played)
    }
}
