//! A pose: a position, a rotation and a scale for each target, of which a clip may set only some.

use std::array;
use std::ops::BitOrAssign;

use bytemuck::{cast, cast_mut};
use pleach_simd::{Local, Quad};

use super::{AnimatedProperty, AnimationClip};
use crate::base::memory::heap_bytes;

/// A third of a transform. A [`Local`] holds them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// The position and the rotation of a [`Local`], which fill one wide vector.
type Front = [u64; 4];
/// The rest of it, which has the scale.
type Back = [u64; 2];

/// By the two low bits of a set of parts, the bits of a [`Front`] that hold those parts.
static FRONT_BITS: [[[u32; 4]; 2]; 4] = [
    [NO_BITS, NO_BITS],
    [VECTOR_BITS, NO_BITS],
    [NO_BITS, ALL_BITS],
    [VECTOR_BITS, ALL_BITS],
];
const NO_BITS: [u32; 4] = [0; 4];
const ALL_BITS: [u32; 4] = [u32::MAX; 4];
/// A [`Local`] keeps something else in the last lane of its position and of its scale.
const VECTOR_BITS: [u32; 4] = [u32::MAX, u32::MAX, u32::MAX, 0];

/// The transforms of a player's targets.
#[derive(Debug, Default)]
pub(crate) struct Pose {
    /// By part, and then by target. A part that is not in `parts` holds anything.
    pub(super) values: [Vec<Quad>; Part::ALL.len()],
    /// As long as each of those. It is for values on their way to scattered targets.
    pub(super) staged: Vec<Quad>,
    /// By target, the parts that the pose sets.
    pub(super) parts: Vec<Parts>,
}

impl Pose {
    /// Makes it a pose of this many targets that sets nothing.
    #[inline(always)]
    pub(super) fn reset(&mut self, targets: usize) {
        if self.staged.len() < targets {
            for column in self.values.iter_mut().chain([&mut self.staged]) {
                column.resize(targets, Quad::ZERO);
            }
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

    /// Every part of one target.
    #[inline(always)]
    pub(super) fn get(&self, target: usize) -> Quads {
        self.values.each_ref().map(|column| column[target])
    }

    #[inline(always)]
    pub(super) fn set(&mut self, target: usize, values: Quads) {
        for (column, value) in self.values.iter_mut().zip(values) {
            column[target] = value;
        }
    }

    /// A loop over the result checks one length, and keeps its addresses in registers.
    #[inline(always)]
    pub(crate) fn as_ref(&self) -> PoseRef<'_> {
        let ([positions, rotations, scales], count) = (&self.values, self.parts.len());
        PoseRef {
            positions: &positions[..count],
            rotations: &rotations[..count],
            scales: &scales[..count],
            parts: &self.parts,
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let columns = self.values.iter().chain([&self.staged]);
        columns.map(heap_bytes).sum::<usize>() + heap_bytes(&self.parts)
    }
}

/// A [`Pose`] as values that stay in registers while rows are written.
#[derive(Clone, Copy)]
pub(crate) struct PoseRef<'a> {
    positions: &'a [Quad],
    rotations: &'a [Quad],
    scales: &'a [Quad],
    parts: &'a [Parts],
}

impl PoseRef<'_> {
    /// Writes the parts that it sets of one target, and returns whether any bit changed.
    #[inline(always)]
    pub(crate) fn write_to(self, target: usize, local: &mut Local) -> bool {
        #[inline(always)]
        fn merge<const N: usize>(old: &mut [u64; N], new: [u64; N], mask: [u64; N]) -> bool {
            let flips: [u64; N] = array::from_fn(|word| (old[word] ^ new[word]) & mask[word]);
            *old = array::from_fn(|word| old[word] ^ flips[word]);
            flips != [0; N]
        }

        let parts = self.parts[target];
        let bits = FRONT_BITS[usize::from(parts.0) % FRONT_BITS.len()];
        let (front, back) = cast_mut::<_, [[u32; 4]; 3]>(local).split_at_mut(2);
        let mut words: Front = cast([front[0], front[1]]);
        let mut has_changed = merge(
            &mut words,
            cast([self.positions[target], self.rotations[target]]),
            cast(bits),
        );
        [front[0], front[1]] = cast(words);
        if parts.contains(Part::Scale) {
            let mut words: Back = cast(back[0]);
            has_changed |= merge(&mut words, cast(self.scales[target]), cast(VECTOR_BITS));
            back[0] = cast(words);
        }
        has_changed
    }
}
