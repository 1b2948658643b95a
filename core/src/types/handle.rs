//! The names of nodes and geometries: generational handles, slots and stable ids.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many node slots, from slot 0, belong to the storage's hidden roots, which users never see.
pub(crate) const HIDDEN_ROOTS: usize = 2;

/// An index into a slot table. Unlike a row, it stays the same for as long as its owner lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot(pub(crate) u32);

impl Slot {
    /// The [GPU slot](NodeId::gpu_slot) of the node that has this slot.
    #[inline]
    pub(crate) fn gpu_slot(self) -> u32 {
        self.0 - HIDDEN_ROOTS as u32
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    /// The inverse of [`NodeId::gpu_slot`]. A number that would overflow gives a slot that no node
    /// has.
    #[inline]
    pub(crate) fn of_gpu_slot(number: u32) -> Self {
        Self(number.saturating_add(HIDDEN_ROOTS as u32))
    }
}

/// A slot and the generation of its owner. Generations start at one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(NonZeroU64);

impl Key {
    #[inline]
    pub(crate) const fn new(slot: Slot, generation: u32) -> Self {
        let bits = (slot.0 as u64) << 32 | generation as u64;
        Self(NonZeroU64::new(bits).expect("generations start at one"))
    }

    #[inline]
    pub(crate) fn slot(self) -> Slot {
        Slot((self.0.get() >> 32) as u32)
    }

    /// `None` for a slot before `first`, which no handle names, and for a generation that none has.
    fn from_bits(bits: u64, first: u32) -> Option<Self> {
        let key = Self(NonZeroU64::new(bits)?);
        (key.slot().0 >= first && key.generation() > 0).then_some(key)
    }

    #[inline]
    pub(crate) fn generation(self) -> u32 {
        self.0.get() as u32
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}v{}", self.slot().0, self.generation())
    }
}

/// The identity of a scene or a document within the process. By it, snapshots and feed cursors recognise their
/// scene, and imports their document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct UniqueKey(usize);

impl UniqueKey {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A handle to a node.
///
/// It stays valid through every edit until the node is despawned, and then never names another
/// node. It means something only to the scene that issued it: another scene may take it for one
/// of its own nodes, and so may one that was loaded from a save of this one. To save or send a
/// node, use its [`StableId`].
///
/// Handles are ordered, but not by age or by place in the tree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) Key);

impl NodeId {
    /// A handle that is dead in every scene, for a field that has no node yet.
    pub const DEAD: Self = Self(Key::new(Slot(u32::MAX), 1));

    /// The handle as a number, for an engine's own tables. It is never zero. Like the handle, it means something to
    /// one scene alone, and only while the program runs.
    #[inline]
    pub fn to_bits(self) -> u64 {
        self.0.0.get()
    }

    /// The handle that [`to_bits`](Self::to_bits) gave a number for, or `None` for a number that it never gives.
    /// The node need not be alive.
    #[inline]
    pub fn from_bits(bits: u64) -> Option<Self> {
        Key::from_bits(bits, HIDDEN_ROOTS as u32).map(Self)
    }

    /// Its index in a renderer's buffers, below
    /// [`Scene::gpu_slot_count`](crate::Scene::gpu_slot_count).
    ///
    /// No edit changes it, and no other live node has it. A dead node's slot is reused by a later
    /// node. The slot of [`DEAD`](Self::DEAD) lies beyond every buffer.
    #[inline]
    pub fn gpu_slot(self) -> u32 {
        self.slot().gpu_slot()
    }

    #[inline]
    pub(crate) fn slot(self) -> Slot {
        self.0.slot()
    }
}

/// A handle to local bounds that nodes share. It lives and dies as a [`NodeId`] does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GeometryId(pub(crate) Key);

impl GeometryId {
    /// A handle that is dead in every scene, as [`NodeId::DEAD`] is.
    pub const DEAD: Self = Self(NodeId::DEAD.0);

    /// The handle as a number, for an engine's own tables. It is never zero. Like the handle, it means something to
    /// one scene alone, and only while the program runs.
    #[inline]
    pub fn to_bits(self) -> u64 {
        self.0.0.get()
    }

    /// The handle that [`to_bits`](Self::to_bits) gave a number for, or `None` for a number that it never gives.
    /// The geometry need not be alive.
    #[inline]
    pub fn from_bits(bits: u64) -> Option<Self> {
        Key::from_bits(bits, 1).map(Self)
    }

    /// Its index in a renderer's table of meshes. Slots start at 1, and are reused as those of
    /// nodes are. Except for that of [`DEAD`](Self::DEAD), they lie below
    /// [`Scene::geometry_slot_count`](crate::Scene::geometry_slot_count).
    #[inline]
    pub fn gpu_slot(self) -> u32 {
        self.0.slot().0
    }
}

impl fmt::Debug for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NodeId({:?})", self.0)
    }
}

impl fmt::Debug for GeometryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GeometryId({:?})", self.0)
    }
}

/// A node's number in its scene, which unlike its handle can be saved or sent.
///
/// Numbers rise from 1 in the order of creation, so the same edits give the same ones. It reads and
/// writes as `node-7`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StableId(pub u64);

impl fmt::Display for StableId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "node-{}", self.0)
    }
}

impl fmt::Debug for StableId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for StableId {
    type Err = ParseStableIdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.strip_prefix("node-").filter(|n| !n.starts_with('+'));
        let number = digits.and_then(|digits| digits.parse().ok());
        number.map(Self).ok_or(ParseStableIdError)
    }
}

/// The text is not a [`StableId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseStableIdError;

impl fmt::Display for ParseStableIdError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a stable id is `node-` and a number below 2^64")
    }
}

impl std::error::Error for ParseStableIdError {}
