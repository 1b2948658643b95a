//! Blends the clips that a player plays into one pose, by the rule that [`Playback`] states.

use pleach_simd::{Kernels, Quad, keys};

use super::clip::MovedTargets;
use super::pose::{Part, Pose, Quads};
use super::{Playback, Player};
use crate::Quat;
use crate::base::memory::heap_bytes;

/// The weights of a cross-fade add up to one but for rounding, which must not let the pose below show.
const FULL_WEIGHT: f32 = 1.0 - 1e-5;

/// A value that clips animate.
pub(super) trait Blendable: Copy {
    /// The value that is a share of the way to `other`. It is this one exactly if the two are equal.
    fn towards(self, other: Self, share: f32) -> Self;

    /// This value with part of what an additive clip holds.
    fn plus(self, difference: Self, weight: f32) -> Self;

    /// Makes a proper value of what [`Blendable::towards`] has given.
    #[inline(always)]
    fn finished(self) -> Self {
        self
    }
}

macro_rules! blendable_along_lines {
    ($($type:ty),*) => {$(
        impl Blendable for $type {
            #[inline(always)]
            fn towards(self, other: Self, share: f32) -> Self {
                self + (other - self) * share
            }

            #[inline(always)]
            fn plus(self, difference: Self, weight: f32) -> Self {
                self + difference * weight
            }
        }
    )*};
}
blendable_along_lines!(f32, Quad);

/// A quaternion. Several are blended as vectors, and the result is scaled to length one. Unlike a chain of
/// slerps, that hardly depends on their order.
#[derive(Clone, Copy, Debug)]
struct Rotation(Quad);

impl Rotation {
    const IDENTITY: Self = Self(Quad::new([0.0, 0.0, 0.0, 1.0]));
}

impl Blendable for Rotation {
    #[inline(always)]
    fn towards(self, other: Self, share: f32) -> Self {
        let nearer = other.0 ^ (keys::dot(self.0, other.0) & Quad::splat(-0.0));
        Self(self.0.towards(nearer, share))
    }

    #[inline(always)]
    fn plus(self, difference: Self, weight: f32) -> Self {
        let [own, difference] =
            [self, difference].map(|rotation| Quat::from(rotation.0.to_array()));
        let part = match weight {
            1.0 => difference,
            _ => Quat::IDENTITY.slerp(difference, weight),
        };
        Self(Quad::new((own * part).into()))
    }

    #[inline(always)]
    fn finished(self) -> Self {
        Self(keys::normalize_or(self.0, Self::IDENTITY.0))
    }
}

/// One value on its way up through the layers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mix<T> {
    /// What the layers that have ended make of it.
    pub(super) value: T,
    /// The mean of the present layer's clips so far, if they have any weight.
    mean: T,
    weight: f32,
}

impl<T: Blendable> Mix<T> {
    #[inline(always)]
    pub(super) fn new(rest: T) -> Self {
        Self {
            value: rest,
            mean: rest,
            weight: 0.0,
        }
    }

    /// Takes in one clip's value. A layer has to end before its additive clips come.
    #[inline(always)]
    pub(super) fn take(&mut self, value: T, weight: f32, is_additive: bool) {
        if weight == 0.0 {
            return;
        }
        if is_additive {
            self.value = self.value.plus(value, weight);
        } else if self.weight == 0.0 {
            (self.mean, self.weight) = (value, weight);
        } else {
            self.weight += weight;
            self.mean = self.mean.towards(value, weight / self.weight);
        }
    }

    #[inline(always)]
    pub(super) fn end_layer(&mut self) {
        if self.weight >= FULL_WEIGHT {
            self.value = self.mean.finished();
        } else if self.weight > 0.0 {
            self.value = self
                .value
                .finished()
                .towards(self.mean, self.weight)
                .finished();
        }
        self.weight = 0.0;
    }
}

/// Cuts a player's playbacks, which are in that order, into the clips of each layer and its additive ones.
#[inline(always)]
pub(super) fn stages(playbacks: &[Playback]) -> impl Iterator<Item = &[Playback]> {
    playbacks.chunk_by(|a, b| stage_of(a) == stage_of(b))
}

/// Playbacks are blended in the order of this.
#[inline(always)]
pub(super) fn stage_of(playback: &Playback) -> impl Ord + use<> {
    (playback.layer, playback.clip.is_additive())
}

#[derive(Clone, Copy, Debug)]
struct TransformMix {
    position: Mix<Quad>,
    rotation: Mix<Rotation>,
    scale: Mix<Quad>,
}

/// The memory that one thread poses players in.
#[derive(Debug, Default)]
pub(crate) struct Blender {
    pose: Pose,
    /// The second clip of a cross-fade.
    later: Pose,
    /// By target.
    mixes: Vec<TransformMix>,
}

impl Blender {
    /// The transforms that a player's clips give now. It sets each part that one of them animates, even
    /// with no weight, so that a clip which has faded out leaves the rest pose behind.
    #[inline(always)]
    pub(crate) fn pose(&mut self, kernels: Kernels, player: &Player) -> &Pose {
        self.pose.reset(player.targets.len());
        match &player.playbacks[..] {
            [only] if only.weight >= FULL_WEIGHT && is_plain(only) => {
                sample(kernels, player, only, &mut self.pose);
                self.pose.set_parts_of(&only.clip);
            }
            [from, to] if is_cross_fade(from, to) => self.cross_fade(kernels, player, from, to),
            _ => self.blend(kernels, player),
        }
        &self.pose
    }

    /// Gives the bits that [`Blender::blend`] would, in a third of the time and without the rest pose.
    #[inline(always)]
    fn cross_fade(&mut self, kernels: Kernels, player: &Player, from: &Playback, to: &Playback) {
        self.later.reset(player.targets.len());
        for (playback, pose) in [(from, &mut self.pose), (to, &mut self.later)] {
            sample(kernels, player, playback, pose);
        }
        self.pose.set_parts_of(&from.clip);
        let share = to.weight / (from.weight + to.weight);
        for MovedTargets { targets, parts } in from.clip.moved_targets() {
            for part in Part::ALL.into_iter().filter(|&part| parts.contains(part)) {
                let own = &mut self.pose.values[part as usize][targets.clone()];
                let later = &self.later.values[part as usize][targets.clone()];
                let pairs = own.iter_mut().zip(later.iter().copied());
                match part {
                    Part::Rotation => pairs.for_each(|(own, later)| {
                        *own = Rotation(*own).towards(Rotation(later), share).finished().0;
                    }),
                    _ => pairs.for_each(|(own, later)| *own = own.towards(later, share)),
                }
            }
        }
    }

    #[inline(never)]
    fn blend(&mut self, kernels: Kernels, player: &Player) {
        let at_rest = |&[position, rotation, scale]: &Quads| TransformMix {
            position: Mix::new(position),
            rotation: Mix::new(Rotation(rotation)),
            scale: Mix::new(scale),
        };
        self.mixes.clear();
        self.mixes
            .extend(player.rest.transforms.iter().map(at_rest));
        for stage in stages(&player.playbacks) {
            for playback in stage {
                if playback.weight > 0.0 {
                    sample(kernels, player, playback, &mut self.pose);
                }
                self.take_sample(playback);
            }
            for mix in &mut self.mixes {
                mix.position.end_layer();
                mix.rotation.end_layer();
                mix.scale.end_layer();
            }
        }
        for (target, mix) in self.mixes.iter().enumerate() {
            let values = [mix.position.value, mix.rotation.value.0, mix.scale.value];
            self.pose.set(target, values);
        }
    }

    /// Takes the pose, which is a sample of a playback, into the mixes.
    #[inline(always)]
    fn take_sample(&mut self, playback: &Playback) {
        let is_additive = playback.clip.is_additive();
        let runs = playback.clip.moved_targets().iter();
        for (target, parts) in
            runs.flat_map(|run| run.targets.clone().map(|target| (target, run.parts)))
        {
            let Some(weight) = playback.weight_for(target as u32) else {
                continue;
            };
            self.pose.parts[target] |= parts;
            let (mix, [position, rotation, scale]) =
                (&mut self.mixes[target], self.pose.get(target));
            if parts.contains(Part::Position) {
                mix.position.take(position, weight, is_additive);
            }
            if parts.contains(Part::Rotation) {
                mix.rotation.take(Rotation(rotation), weight, is_additive);
            }
            if parts.contains(Part::Scale) {
                mix.scale.take(scale, weight, is_additive);
            }
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.pose.heap_bytes() + self.later.heap_bytes() + heap_bytes(&self.mixes)
    }
}

/// Whether a playback replaces all that its clip animates.
#[inline(always)]
fn is_plain(playback: &Playback) -> bool {
    playback.mask.is_none() && !playback.clip.is_additive()
}

/// Whether two playbacks share the full weight of everything that either animates.
#[inline(always)]
fn is_cross_fade(from: &Playback, to: &Playback) -> bool {
    [from, to]
        .iter()
        .all(|playback| is_plain(playback) && playback.weight > 0.0)
        && from.layer == to.layer
        && from.weight + to.weight >= FULL_WEIGHT
        && from.clip.moved_targets() == to.clip.moved_targets()
}

#[inline(always)]
fn sample(kernels: Kernels, player: &Player, playback: &Playback, pose: &mut Pose) {
    playback.clip.sample(kernels, playback.time(), pose);
    if let Some(root) = &player.root_joint {
        let target = root.target as usize;
        let mut values = pose.get(target);
        root.keep_in_place(playback, &mut values);
        pose.set(target, values);
    }
}
