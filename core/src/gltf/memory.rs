//! The limit on the memory that one file may take, and the count against it.
//!
//! Three bytes of JSON can stand for hundreds in memory, and a failed allocation aborts the
//! process. So whatever a file can ask for many times over is counted, by an estimate of its size,
//! and the file is refused as soon as the count passes the limit.

use std::fmt::Display;

use super::error::Error;

/// By default a file may take this much, and [`BYTES_PER_BYTE`] more for each byte of the file and
/// of the buffers fetched.
const BASE_BYTES: usize = 128 << 20;
const BYTES_PER_BYTE: usize = 32;

/// What the default limit grows by for each number that a caller allows to be decoded, so that
/// raising that limit is enough to read a file that passed it.
const BYTES_PER_NUMBER: usize = 64;

/// What an allocator typically adds to each block, in bookkeeping and rounding.
pub(super) const BLOCK_OVERHEAD: usize = 16;

/// The count has passed the limit.
pub(super) struct OverBudget {
    limit: usize,
}

impl OverBudget {
    pub(super) fn at(self, place: impl Display) -> Error {
        let (place, limit) = (place.to_string(), self.limit);
        Error::TooMuchMemory { place, limit }
    }
}

/// The bytes that a file may take, and those that it has taken.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    limit: usize,
    /// What the limit grows by for each byte of input. A caller's own limit does not grow.
    growth: usize,
    used: usize,
    /// The part of `used` that [`Self::release_scratch`] gives back.
    scratch: usize,
}

impl Budget {
    /// A caller's own limit.
    pub(super) fn fixed(limit: usize) -> Self {
        Self {
            limit,
            growth: 0,
            used: 0,
            scratch: 0,
        }
    }

    /// The default limit. `max_numbers` is the caller's limit on numbers, if there is one.
    pub(super) fn for_file(file_bytes: usize, max_numbers: Option<usize>) -> Self {
        let for_numbers = max_numbers.unwrap_or(0).saturating_mul(BYTES_PER_NUMBER);
        let mut budget = Self::fixed(BASE_BYTES.saturating_add(for_numbers));
        budget.growth = BYTES_PER_BYTE;
        budget.grow_for_input(file_bytes);
        budget
    }

    pub(super) fn grow_for_input(&mut self, bytes: usize) {
        self.limit = self.limit.saturating_add(bytes.saturating_mul(self.growth));
    }

    /// Counts bytes that stay in use.
    #[inline]
    pub(super) fn take(&mut self, bytes: usize) -> Result<(), OverBudget> {
        self.used = self.used.saturating_add(bytes);
        if self.used > self.limit {
            return Err(OverBudget { limit: self.limit });
        }
        Ok(())
    }

    /// Whether half of the limit would still be free after taking `bytes`.
    pub(super) fn can_spare(&self, bytes: usize) -> bool {
        self.used.saturating_add(bytes) <= self.limit / 2
    }

    /// The most that can still be taken, or with `only_spare`, [spared](Self::can_spare).
    #[cfg(feature = "draco")]
    pub(super) fn left(&self, only_spare: bool) -> usize {
        let limit = if only_spare {
            self.limit / 2
        } else {
            self.limit
        };
        limit.saturating_sub(self.used)
    }

    /// The error for bytes that cannot be [spared](Self::can_spare).
    pub(super) fn refusal(&self) -> OverBudget {
        OverBudget { limit: self.limit }
    }

    /// Gives back bytes that have been freed.
    pub(super) fn release(&mut self, bytes: usize) {
        self.used = self.used.saturating_sub(bytes);
    }

    /// Counts bytes that will have been freed by the next [`Self::release_scratch`].
    pub(super) fn take_scratch(&mut self, bytes: usize) -> Result<(), OverBudget> {
        self.scratch = self.scratch.saturating_add(bytes);
        self.take(bytes)
    }

    pub(super) fn release_scratch(&mut self) {
        let scratch = std::mem::take(&mut self.scratch);
        self.release(scratch);
    }
}

/// Estimates, in bytes, of what the later stages of reading and then one import make of each part
/// of a file. What the parser keeps of the part comes on top.
pub(super) mod cost {
    use crate::AnimatedProperty;

    /// Its row in a scene, which is under 192 bytes, and its entries in the tables that check and
    /// spawn the hierarchy.
    pub(crate) const NODE: usize = 240;
    /// A mesh or a saved geometry, in the document and in a scene.
    pub(crate) const GEOMETRY: usize = 384;
    /// The triangles, the lines or the points of a geometry, apart from their contents.
    pub(crate) const ELEMENTS: usize = 256;
    /// An element's share of what bounds a skinned mesh in any pose.
    pub(crate) const WEIGHTED_ELEMENT: usize = 3;
    /// The same for a mesh with morph targets.
    pub(crate) const MORPHED_ELEMENT: usize = 4;
    /// A vertex with morph targets, or one of its offsets, while they are collected.
    pub(crate) const MORPH_OFFSET: usize = 48;
    /// A triangle or a segment, while its tree is built.
    pub(crate) const TREE_ITEM: usize = 32;
    /// The same for a point or an instance. Those are clustered, which takes lists of indexes for the
    /// whole set and for its largest part.
    pub(crate) const CLUSTERED_ITEM: usize = 56;
    /// An entry in a hash table or in the list of notes, with its share of their spare room.
    pub(crate) const ENTRY: usize = 192;
    /// A skin's binding or a node's palette, each of which holds at least eight joints.
    pub(crate) const SKIN: usize = 1024;
    /// A joint of a binding, while that is built.
    pub(crate) const BOUND_JOINT: usize = 256;
    /// A joint of one node: its handle, its matrix in the palette, and its place in the index.
    pub(crate) const POSED_JOINT: usize = 96;
    /// A level of detail, or the group that it belongs to.
    pub(crate) const LEVEL: usize = 320;
    /// A clip, apart from its channels and its name.
    pub(crate) const CLIP: usize = 256;
    /// A channel, apart from its keys, while its clip is built.
    pub(crate) const CHANNEL: usize = 1024;
    /// A saved player, in the document and in a scene, apart from its targets and its playbacks.
    pub(crate) const PLAYER: usize = 1536;
    /// A target of a player, or one of its values at rest.
    pub(crate) const TARGET: usize = 48;
    /// A morph weight that a player writes: in its node, and in the growing list of a step's writes.
    pub(crate) const PLAYED_WEIGHT: usize = 40;

    /// What a channel and its clip make of so many times and numbers, which other channels may share.
    pub(crate) fn keys(property: AnimatedProperty, times: usize, numbers: usize) -> usize {
        /// A value's own copy, its place among the packed ones, and the angle to the next.
        const VALUE: usize = 48;
        /// A weight of a node, and what a player blends it in.
        const WEIGHT: usize = 64;
        match property {
            AnimatedProperty::MorphWeights { first, count } => {
                (usize::from(first) + usize::from(count)) * WEIGHT
            }
            AnimatedProperty::Visible => 0,
            _ => (numbers / property.width())
                .saturating_mul(VALUE)
                .saturating_add(times.saturating_mul(size_of::<f32>())),
        }
    }

    /// The tree of so many elements or instances.
    pub(crate) fn tree(items: usize) -> usize {
        match items {
            ..=crate::tables::MOST_WITHOUT_TREE => 0,
            _ => items.saturating_mul(17).saturating_add(1024),
        }
    }
}
