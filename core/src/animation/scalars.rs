//! Blends what clips animate besides transforms: visibility and morph weights.

use super::blend::{Mix, stages};
use super::{AnimatedProperty, Player};
use crate::base::memory::heap_bytes;

/// One of the single numbers that can be animated of a node: its visibility, or a morph weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar(u32);

impl Scalar {
    /// It is 1 for a node that is visible, and 0 for one that is not.
    pub(crate) const VISIBILITY: Self = Self(0);

    pub(crate) fn morph_weight(index: usize) -> Self {
        Self(index as u32 + 1)
    }

    /// Its index among a node's morph weights, unless it is the visibility.
    pub(crate) fn morph_index(self) -> Option<usize> {
        self.index().checked_sub(1)
    }

    /// The first of a property that is no part of a transform.
    pub(super) fn first_of(property: AnimatedProperty) -> Self {
        match property {
            AnimatedProperty::MorphWeights { first, .. } => Self::morph_weight(first.into()),
            _ => Self::VISIBILITY,
        }
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }

    /// What a new node has.
    pub(super) fn default_value(self) -> f32 {
        if self == Self::VISIBILITY { 1.0 } else { 0.0 }
    }
}

/// The value of one scalar of one target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ScalarValue {
    pub(crate) target: u32,
    pub(crate) scalar: Scalar,
    pub(crate) value: f32,
}

#[derive(Clone, Copy, Debug)]
struct ScalarMix {
    mix: Mix<f32>,
    /// Whether a clip animates it.
    is_set: bool,
}

/// The memory that one thread blends scalars in.
#[derive(Debug, Default)]
pub(crate) struct ScalarBlender {
    /// By target, where its scalars start in `mixes`. One more entry ends the last target's.
    starts: Vec<usize>,
    mixes: Vec<ScalarMix>,
}

impl ScalarBlender {
    /// Appends the scalars that a player's clips give now, by target.
    pub(crate) fn blend(&mut self, player: &Player, values: &mut Vec<ScalarValue>) {
        self.start_from_rest(player);
        for stage in stages(&player.playbacks) {
            for playback in stage {
                for channel in playback.clip.scalar_channels() {
                    let Some(weight) = playback.weight_for(channel.target()) else {
                        continue;
                    };
                    let first = self.starts[channel.target() as usize]
                        + Scalar::first_of(channel.property()).index();
                    for (scalar, value) in self.mixes[first..]
                        .iter_mut()
                        .zip(channel.numbers_at(playback.time()))
                    {
                        scalar.mix.take(value, weight, playback.clip.is_additive());
                        scalar.is_set = true;
                    }
                }
            }
            self.mixes
                .iter_mut()
                .for_each(|scalar| scalar.mix.end_layer());
        }
        for (target, range) in (0..).zip(self.starts.windows(2)) {
            let set = (0..)
                .zip(&self.mixes[range[0]..range[1]])
                .filter(|(_, scalar)| scalar.is_set);
            values.extend(set.map(|(index, scalar)| ScalarValue {
                target,
                scalar: Scalar(index),
                value: scalar.mix.value,
            }));
        }
    }

    /// Gives each target room up to the last scalar that a clip animates, and fills that with the rest pose.
    fn start_from_rest(&mut self, player: &Player) {
        self.starts.clear();
        self.starts.resize(player.targets.len() + 1, 0);
        for channel in player
            .playbacks
            .iter()
            .flat_map(|playback| playback.clip.scalar_channels())
        {
            let (count, property) = (
                &mut self.starts[channel.target() as usize],
                channel.property(),
            );
            *count = (Scalar::first_of(property).index() + property.width()).max(*count);
        }
        let at_rest = |value| ScalarMix {
            mix: Mix::new(value),
            is_set: false,
        };
        self.mixes.clear();
        for start in &mut self.starts {
            let count = std::mem::replace(start, self.mixes.len()) as u32;
            self.mixes
                .extend((0..count).map(|index| at_rest(Scalar(index).default_value())));
        }
        for &ScalarValue {
            target,
            scalar,
            value,
        } in &player.rest.scalars
        {
            let range = self.starts[target as usize]..self.starts[target as usize + 1];
            if let Some(mix) = self.mixes[range].get_mut(scalar.index()) {
                *mix = at_rest(value);
            }
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.starts) + heap_bytes(&self.mixes)
    }
}
