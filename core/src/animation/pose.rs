//! A pose: a position, a rotation and a scale for each target, of which a clip may set only some.

use std::array;
use std::ops::BitOrAssign;

use bytemuck::{cast, cast_mut};
use pleach_simd::{Local, Quad};

use super::{AnimatedProperty, AnimationClip};
use crate::base::memory::heap_bytes;

/// A third of a transform. A [`Local`] holds them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Position,
    Rotation,
    Scale,
}

impl Part {
    pub(super) const ALL: [Self; 3] = [Self::Position, Self::Rotation, Self::Scale];

    pub(super) fn of(property: AnimatedProperty) -> Option<Self> {
        match property {
            AnimatedProperty::Position => Some(Self::Position),
            AnimatedProperty::Rotation => Some(Self::Rotation),
            AnimatedProperty::Scale => Some(Self::Scale),
            AnimatedProperty::MorphWeights { .. } | AnimatedProperty::Visible => None,
        }
    }

    /// The index of this part of a target in [`Pose::places`].
    pub(super) fn place(self, target: u32) -> u32 {
        target * Self::ALL.len() as u32 + self as u32
    }
}

/// A set of [`Part`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Parts(u8);

impl Parts {
    #[inline(always)]
    pub(super) fn contains(self, part: Part) -> bool {
        self.0 >> part as u8 & 1 != 0
    }
}

impl From<Part> for Parts {
    fn from(part: Part) -> Self {
        Self(1 << part as u8)
    }
}

impl BitOrAssign for Parts {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// A value for each [`Part`]. The last lane of a position and of a scale is zero.
pub(super) type Quads = [Quad; Part::ALL.len()];

/// For each set of parts, the bits of a [`Local`] that hold them.
static BITS: [[[u32; 4]; 3]; 8] = {
    const SET: u32 = u32::MAX;
    let (mut table, mut parts) = ([[[0; 4]; 3]; 8], 0);
    while parts < table.len() {
        let mut part = 0;
        while part < Part::ALL.len() {
            if parts >> part & 1 != 0 {
                let last = if part == Part::Rotation as usize {
                    SET
                } else {
                    0
                };
                table[parts][part] = [SET, SET, SET, last];
            }
            part += 1;
        }
        parts += 1;
    }
    table
};

/// The transforms of a player's targets.
#[derive(Debug, Default)]
pub(crate) struct Pose {
    /// By target. A part that is not in `parts` holds anything.
    pub(super) values: Vec<Quads>,
    /// By target, the parts that the pose sets.
    pub(super) parts: Vec<Parts>,
}

impl Pose {
    /// Makes it a pose of this many targets that sets nothing.
    #[inline(always)]
    pub(super) fn reset(&mut self, targets: usize) {
        if self.values.len() < targets {
            self.values.resize(targets, Quads::default());
        }
        self.parts.clear();
        self.parts.resize(targets, Parts::default());
    }

    /// Makes it set the parts that a clip animates.
    #[inline(always)]
    pub(super) fn set_parts_of(&mut self, clip: &AnimationClip) {
        for moved in clip.moved_targets() {
            self.parts[moved.targets.clone()].fill(moved.parts);
        }
    }

    /// Every part of every target, in one list.
    #[inline(always)]
    pub(super) fn places(&mut self) -> &mut [Quad] {
        self.values.as_flattened_mut()
    }

    #[inline(always)]
    pub(super) fn as_ref(&self) -> PoseRef<'_> {
        let (values, parts) = (&self.values[..], &self.parts[..]);
        PoseRef { values, parts }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        heap_bytes(&self.values) + heap_bytes(&self.parts)
    }
}

/// A [`Pose`] as values that stay in registers while rows are written.
#[derive(Clone, Copy)]
pub(crate) struct PoseRef<'a> {
    values: &'a [Quads],
    parts: &'a [Parts],
}

impl PoseRef<'_> {
    /// Writes the parts that it sets of one target, and returns whether any bit changed.
    #[inline(always)]
    pub(crate) fn write_to(self, target: usize, local: &mut Local) -> bool {
        // A position and a rotation fill one wide vector, and few clips animate scales.
        type Front = [u64; 4];
        type Back = [u64; 2];
        #[inline(always)]
        fn merge<const N: usize>(old: &mut [u64; N], new: [u64; N], mask: [u64; N]) -> bool {
            let flips: [u64; N] = array::from_fn(|word| (old[word] ^ new[word]) & mask[word]);
            *old = array::from_fn(|word| old[word] ^ flips[word]);
            flips != [0; N]
        }

        let values = &self.values[..self.parts.len()];
        let (parts, [position, rotation, scale]) = (self.parts[target], values[target]);
        let masks = &BITS[usize::from(parts.0) % BITS.len()];
        let (front, back) = cast_mut::<_, [[u32; 4]; 3]>(local).split_at_mut(2);
        let mut words: Front = cast([front[0], front[1]]);
        let mut has_changed = merge(
            &mut words,
            cast([position, rotation]),
            cast([masks[0], masks[1]]),
        );
        [front[0], front[1]] = cast(words);
        if parts.contains(Part::Scale) {
            let mut words: Back = cast(back[0]);
            has_changed |= merge(&mut words, cast(scale), cast(masks[2]));
            back[0] = cast(words);
        }
        has_changed
    }
}
