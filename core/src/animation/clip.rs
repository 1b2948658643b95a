//! A clip: channels that play together.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use pleach_simd::Kernels;

use super::packed::Group;
use super::pose::{Part, Parts, Pose};
use super::{AnimatedProperty, Channel, Scalar};
use crate::{Error, Limit};

/// Keys that move some nodes together, such as a character's walk.
///
/// A clip names no node. Its channels have numbered *targets*, and each [`Player`](crate::Player) that plays
/// it has a node for each number. It never changes, and its clones share its memory, in any scene and
/// on any thread. Two clips are equal only if one is a clone of the other.
///
/// ```
/// use pleach::{AnimatedProperty, AnimationClip, Channel, Interpolation, Scene};
///
/// let (times, heights) = ([0.0, 2.0], [0.0, 0.0, 0.0, 0.0, 10.0, 0.0]);
/// let rise = Channel::new(0, AnimatedProperty::Position, Interpolation::Linear, times, heights)?;
/// let clip = AnimationClip::new("rise", [rise])?;
///
/// let mut scene = Scene::new();
/// let lift = scene.spawn(None)?;
/// scene.insert_player(lift, [lift])?.play(&clip)?;
/// scene.animate(0.5)?;
/// assert_eq!(scene.node(lift)?.position().y, 2.5);
/// # Ok::<(), pleach::Error>(())
/// ```
#[derive(Clone)]
pub struct AnimationClip(Arc<Contents>);

struct Contents {
    duration: f32,
    target_count: usize,
    is_additive: bool,
    groups: Box<[Group]>,
    /// The targets whose transforms it animates, in ascending order.
    moved: Box<[MovedTargets]>,
    /// The indexes of the channels that animate something else.
    scalar_channels: Box<[u32]>,
    /// By target, and then by property.
    channels: Box<[Channel]>,
    name: Box<str>,
}

/// Consecutive targets, and the parts of each one's transform that a clip animates. Exporters treat most joints alike,
/// so a clip has few of these.
#[derive(Clone, PartialEq)]
pub(super) struct MovedTargets {
    pub(super) targets: Range<usize>,
    pub(super) parts: Parts,
}

impl MovedTargets {
    /// For channels that are in the order of their targets.
    fn all_of(channels: &[Channel]) -> Box<[Self]> {
        let mut runs = Vec::<Self>::new();
        for own in channels.chunk_by(|a, b| a.target() == b.target()) {
            let (target, mut parts) = (own[0].target() as usize, Parts::default());
            let moved = own
                .iter()
                .filter_map(|channel| Part::of(channel.property()));
            moved.for_each(|part| parts |= part.into());
            match runs.last_mut() {
                Some(run) if run.targets.end == target && run.parts == parts => {
                    run.targets.end += 1
                }
                _ if parts == Parts::default() => {}
                _ => runs.push(Self {
                    targets: target..target + 1,
                    parts,
                }),
            }
        }
        runs.into()
    }
}

impl AnimationClip {
    /// A clip of these channels. The name is for the caller alone, and may be empty.
    ///
    /// It takes time linear in the keys. It keeps the channels, and a copy of their positions, rotations and
    /// scales that is laid out for sampling, of about 20 bytes a value. Channels that have the same times
    /// are sampled together, which is several times as fast as one by one.
    ///
    /// # Errors
    /// [`Error::DuplicateChannel`], and [`Error::Limit`] for a target beyond the limit on nodes.
    pub fn new(
        name: impl Into<String>,
        channels: impl IntoIterator<Item = Channel>,
    ) -> Result<Self, Error> {
        Self::checked(name.into(), Vec::from_iter(channels), false)
    }

    /// The clip of its differences from a pose: the one that `reference` has at a time, in seconds. A channel
    /// that `reference` lacks is compared with itself at that time.
    ///
    /// An *additive* clip does not replace the pose below it, but is added to it. So a flinch that was made
    /// from a standing pose can play on top of a run. It takes as long as making a clip does.
    ///
    /// # Errors
    /// [`Error::InvalidTime`].
    pub fn to_additive(&self, reference: &Self, time: impl Into<f64>) -> Result<Self, Error> {
        let time = super::playback::finite(time.into())?;
        let relative = |channel: &Channel| {
            let base = reference.channel(channel.target(), channel.property());
            channel.relative_to(base.unwrap_or(channel), time)
        };
        Self::checked(
            self.name().into(),
            self.channels().iter().map(relative).collect(),
            true,
        )
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The time of its last key, in seconds. A clip starts at zero, wherever its first key is.
    #[inline]
    pub fn duration(&self) -> f64 {
        self.0.duration.into()
    }

    /// How many targets a player needs for it: one more than the greatest that a channel has.
    pub fn target_count(&self) -> usize {
        self.0.target_count
    }

    /// Whether it comes from [`to_additive`](Self::to_additive).
    #[inline]
    pub fn is_additive(&self) -> bool {
        self.0.is_additive
    }

    /// Its channels, in the order of their targets.
    pub fn channels(&self) -> &[Channel] {
        &self.0.channels
    }
}

impl AnimationClip {
    /// If `is_additive`, the channels hold differences.
    pub(crate) fn checked(
        name: String,
        mut channels: Vec<Channel>,
        is_additive: bool,
    ) -> Result<Self, Error> {
        channels.sort_by_key(|channel| (channel.target(), extent(channel.property()).start));
        for pair in channels.windows(2) {
            let target = pair[0].target();
            if target == pair[1].target()
                && extent(pair[0].property()).end > extent(pair[1].property()).start
            {
                return Err(Error::DuplicateChannel { target });
            }
        }
        let last_target = channels.last().map(|last| last.target() as usize);
        if last_target >= Some(Limit::Nodes.max()) {
            return Err(Error::Limit(Limit::Nodes));
        }
        let is_scalar = |&index: &u32| Part::of(channels[index as usize].property()).is_none();
        let scalar_channels = (0..channels.len() as u32).filter(is_scalar).collect();
        let ends = channels.iter().flat_map(|channel| channel.times().last());
        Ok(Self(Arc::new(Contents {
            duration: ends.copied().fold(0.0, f32::max),
            target_count: last_target.map_or(0, |last| last + 1),
            is_additive,
            groups: Group::all_of(&channels),
            moved: MovedTargets::all_of(&channels),
            scalar_channels,
            channels: channels.into(),
            name: name.into(),
        })))
    }

    pub(super) fn channel(&self, target: u32, property: AnimatedProperty) -> Option<&Channel> {
        let key = |channel: &Channel| (channel.target(), extent(channel.property()).start);
        let index = self
            .channels()
            .binary_search_by_key(&(target, extent(property).start), key);
        Some(&self.channels()[index.ok()?]).filter(|channel| channel.property() == property)
    }

    #[inline(always)]
    pub(super) fn moved_targets(&self) -> &[MovedTargets] {
        &self.0.moved
    }

    /// The channels of morph weights and visibility.
    #[inline]
    pub(super) fn scalar_channels(&self) -> impl ExactSizeIterator<Item = &Channel> {
        self.0
            .scalar_channels
            .iter()
            .map(|&index| &self.0.channels[index as usize])
    }

    /// Writes the values of its [moved targets](Self::moved_targets) at a time. It leaves the pose's `parts`.
    #[inline(always)]
    pub(super) fn sample(&self, kernels: Kernels, time: f64, pose: &mut Pose) {
        for group in &self.0.groups {
            group.sample(kernels, time, pose);
        }
    }

    /// A number that is equal for two clips exactly if they are.
    pub(crate) fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Keys that several channels share count for each.
    pub(crate) fn heap_bytes(&self) -> usize {
        let Contents {
            groups,
            moved,
            scalar_channels,
            channels,
            name,
            ..
        } = &*self.0;
        let keys = |channel: &Channel| size_of_val(channel.times()) + size_of_val(channel.values());
        size_of::<Contents>()
            + size_of_val(&**groups)
            + groups.iter().map(Group::heap_bytes).sum::<usize>()
            + size_of_val(&**moved)
            + size_of_val(&**scalar_channels)
            + size_of_val(&**channels)
            + channels.iter().map(keys).sum::<usize>()
            + name.len()
    }
}

/// Numbers all that can be animated of one target, and gives the numbers that a property covers.
fn extent(property: AnimatedProperty) -> Range<usize> {
    match Part::of(property) {
        Some(part) => part as usize..part as usize + 1,
        None => {
            let first = Part::ALL.len() + Scalar::first_of(property).index();
            first..first + property.width()
        }
    }
}

impl PartialEq for AnimationClip {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for AnimationClip {}

impl Hash for AnimationClip {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Debug for AnimationClip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnimationClip")
            .field("name", &self.name())
            .field("duration", &self.duration())
            .finish_non_exhaustive()
    }
}
