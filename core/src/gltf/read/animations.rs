//! Turns a file's animations into clips. A channel that cannot be played is left out, with a note.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::accessors::Accessors;
use super::channel_target::NodeProperty;
use super::keyframes::{Content, KeyframeCache};
use super::morph_weights::target_count;
use super::schema::{self, Root};
use crate::gltf::error::Error;
use crate::gltf::json::Uint;
use crate::gltf::memory::cost;
use crate::gltf::note::Note;
use crate::math::Precise;
use crate::{AnimatedProperty, AnimationClip, Channel, Interpolation};

/// How much of an unknown interpolation a note repeats.
const MAX_QUOTED_CHARS: usize = 24;

/// A file's clips. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Animations {
    /// By the index of the animation.
    pub(crate) clips: Arc<[AnimationClip]>,
    /// The index of the node for each target of the clips.
    pub(crate) targets: Arc<[usize]>,
}

impl Animations {
    /// `offset_of` gives what an import adds to the position of the node with an index, if anything.
    pub(super) fn of(
        root: &Root,
        offset_of: &dyn Fn(usize) -> Option<Precise>,
        accessors: &mut Accessors<'_, '_>,
    ) -> Result<Self, Error> {
        let mut reader = ClipReader {
            root,
            offset_of,
            morph_target_counts: root.meshes.iter().map(target_count).collect(),
            keyframes: KeyframeCache::default(),
            target_of_node: HashMap::new(),
            targets: Vec::new(),
            accessors,
        };
        let clips = (0..root.animations.len()).map(|index| reader.read_clip(index));
        Ok(Self {
            clips: clips.collect::<Result<_, _>>()?,
            targets: reader.targets.into(),
        })
    }
}

struct ClipReader<'c, 'a, 'r> {
    root: &'c Root,
    offset_of: &'c dyn Fn(usize) -> Option<Precise>,
    /// By mesh.
    morph_target_counts: Vec<usize>,
    keyframes: KeyframeCache,
    /// The inverse of `targets`.
    target_of_node: HashMap<usize, u32>,
    targets: Vec<usize>,
    accessors: &'c mut Accessors<'a, 'r>,
}

/// A property of the node with this index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Subject {
    node: usize,
    property: AnimatedProperty,
}

/// What the channels of one animation animate.
#[derive(Default)]
struct Taken {
    subjects: HashSet<Subject>,
    /// By node, how many weights each of its channels of weights has: either one, or all.
    weight_counts: HashMap<usize, u16>,
}

impl Taken {
    fn overlaps(&self, subject: Subject) -> bool {
        self.subjects.contains(&subject)
            || matches!(subject.property, AnimatedProperty::MorphWeights { count, .. }
                if self.weight_counts.get(&subject.node).is_some_and(|&taken| taken != count))
    }

    fn add(&mut self, subject: Subject) {
        self.subjects.insert(subject);
        if let AnimatedProperty::MorphWeights { count, .. } = subject.property {
            self.weight_counts.insert(subject.node, count);
        }
    }
}

impl ClipReader<'_, '_, '_> {
    fn read_clip(&mut self, index: usize) -> Result<AnimationClip, Error> {
        let (animation, place) = (
            &self.root.animations[index],
            format_args!("animations[{index}]"),
        );
        let name = animation.name.0.as_deref().unwrap_or_default();
        self.accessors.keep(1, cost::CLIP + name.len(), place)?;
        // That is more than the note of a channel that is dropped takes.
        (self.accessors).keep(animation.channels.len(), cost::CHANNEL, place)?;
        let (mut channels, mut taken) = (Vec::new(), Taken::default());
        for (slot, channel) in animation.channels.iter().enumerate() {
            match self.read_channel(index, channel, &mut taken) {
                Ok(channel) => channels.push(channel),
                Err(Error::Invalid { place, cause }) => {
                    self.accessors.notes.push(Note::DroppedChannel {
                        animation: index,
                        channel: slot,
                        cause: format!("{place}: {cause}"),
                    });
                }
                Err(error) => return Err(error),
            }
            self.accessors.release_scratch();
        }
        Ok(AnimationClip::new(name, channels)?)
    }

    /// A channel of `animations[animation]`. If it is to be dropped, the error is [`Error::Invalid`].
    fn read_channel(
        &mut self,
        animation: usize,
        channel: &schema::Channel,
        taken: &mut Taken,
    ) -> Result<Channel, Error> {
        let subject @ Subject { node, property } = self.subject_of(&channel.target)?;
        if taken.overlaps(subject) {
            let cause = format_args!("an earlier channel animates the same of nodes[{node}]");
            return Err(Error::invalid("target", cause));
        }
        let samplers = &self.root.animations[animation].samplers;
        let index = channel.sampler.map(Uint::get);
        Error::check_index(index, "samplers", samplers.len(), "sampler")?;
        let index = index.ok_or_else(|| Error::invalid("sampler", "missing"))?;
        let (sampler, place) = (
            &samplers[index],
            &format!("animations[{animation}].samplers[{index}]"),
        );
        let interpolation = self.interpolation_of(sampler, property, place)?;
        let mut read = |accessor, content, key| {
            let place = format_args!("{place}.{key}");
            self.keyframes.get(accessor, content, place, self.accessors)
        };
        let times = read(sampler.input, Content::Times, "input")?;
        let mut values = read(sampler.output, Content::of(property), "output")?;

        // Each channel checks its keys, and its clip repacks them, however many channels share them.
        self.accessors.spend(times.len() + values.len(), place)?;
        let bytes = cost::keys(property, times.len(), values.len());
        self.accessors.keep(1, bytes, place)?;
        if let Some(offset) =
            (self.offset_of)(node).filter(|_| property == AnimatedProperty::Position)
        {
            add_offset(Arc::make_mut(&mut values), interpolation, offset);
        }

        let next = self.targets.len() as u32;
        let target = self.target_of_node.get(&node).copied().unwrap_or(next);
        let channel = Channel::new(target, property, interpolation, times, values);
        let channel = channel.map_err(|cause| Error::invalid(place, cause))?;
        if target == next {
            self.target_of_node.insert(node, target);
            self.targets.push(node);
        }
        taken.add(subject);
        Ok(channel)
    }

    fn subject_of(&self, target: &schema::ChannelTarget) -> Result<Subject, Error> {
        let invalid = |cause: String| Error::invalid("target", cause);
        let (node, property) = target.resolve().map_err(invalid)?;
        Error::check_index(Some(node), "nodes", self.root.nodes.len(), "target")?;
        let mesh = self.root.nodes[node].mesh();
        let morph_targets = mesh.map_or(0, |mesh| self.morph_target_counts[mesh]);
        let weights = |first: usize, count: usize| {
            if first >= morph_targets {
                return Err(invalid(format!(
                    "nodes[{node}] has no morph target {first}"
                )));
            }
            let narrow = |number| {
                let too_many = |_| invalid(format!("nodes[{node}] has too many morph targets"));
                u16::try_from(number).map_err(too_many)
            };
            let (first, count) = (narrow(first)?, narrow(count)?);
            Ok(AnimatedProperty::MorphWeights { first, count })
        };
        let property = match property {
            NodeProperty::Translation => AnimatedProperty::Position,
            NodeProperty::Rotation => AnimatedProperty::Rotation,
            NodeProperty::Scale => AnimatedProperty::Scale,
            NodeProperty::Weights => weights(0, morph_targets)?,
            NodeProperty::Weight(index) => weights(index, 1)?,
            NodeProperty::Visible => AnimatedProperty::Visible,
        };
        Ok(Subject { node, property })
    }

    fn interpolation_of(
        &mut self,
        sampler: &schema::Sampler,
        property: AnimatedProperty,
        place: &str,
    ) -> Result<Interpolation, Error> {
        let place = format_args!("{place}.interpolation");
        match (&*sampler.interpolation, property) {
            ("STEP", _) => Ok(Interpolation::Step),
            ("" | "LINEAR", AnimatedProperty::Visible) => {
                let cause = "visibility must have \"STEP\"; it is played in steps";
                self.accessors.notes.tolerate(place, cause);
                Ok(Interpolation::Step)
            }
            (_, AnimatedProperty::Visible) => {
                Err(Error::invalid(place, "visibility must have \"STEP\""))
            }
            ("" | "LINEAR", _) => Ok(Interpolation::Linear),
            ("CUBICSPLINE", _) => Ok(Interpolation::Cubic),
            (other, _) => {
                // Each channel that has this sampler formats the text again, however long it is.
                let start = String::from_iter(other.chars().take(MAX_QUOTED_CHARS));
                Err(Error::invalid(place, format_args!("{start:?} is unknown")))
            }
        }
    }
}

/// Moves the keys of a position, and leaves their slopes.
fn add_offset(values: &mut [f32], interpolation: Interpolation, offset: Precise) {
    let (rows, step) = (values.as_chunks_mut::<3>().0, interpolation.values_a_key());
    for position in rows.iter_mut().skip(step / 2).step_by(step) {
        for (number, offset) in position.iter_mut().zip(offset) {
            *number = (f64::from(*number) + offset) as f32;
        }
    }
}
