//! Why a call is refused, and the limits of a scene.

use std::fmt;

use crate::{Authority, Backend, GeometryId, HitMode, NodeId, StableId};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a call was refused. A refused call changes no node and no geometry.
///
/// Errors are plain values, to compare and to make in a caller's own closures.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The node has been despawned.
    DeadNode(NodeId),
    /// The geometry has been removed.
    DeadGeometry(GeometryId),
    /// The geometry cannot be removed while a node has it, or it is a level of another.
    GeometryInUse(GeometryId),
    /// A box, a centre or an instance's matrix is not finite, or bounds are inside out: a minimum above
    /// its maximum, or a radius that is negative or NaN.
    InvalidBounds,
    /// The node would become its own ancestor.
    Cycle {
        /// The node that was to move.
        node: NodeId,
        /// Its new parent: itself or one of its descendants.
        parent: NodeId,
    },
    /// No local transform gives the wanted pose under this parent: its world matrix has no inverse,
    /// or is so small that the answer overflows.
    SingularParent(NodeId),
    /// There is no direction to look in: the target is at the node or is not finite. With a pivot,
    /// the target may also be so near the pivot that no rotation faces it.
    NoAimDirection,
    /// The up direction does not decide the roll: it is along the aim, zero or not finite.
    UpAlongAim,
    /// Another system owns the node's transform.
    NotOwner {
        /// The node.
        node: NodeId,
        /// The system that owns its transform.
        owner: Authority,
    },
    /// An [undo step](crate::Scene::begin_undo_step) is open, and has to be ended or abandoned first.
    UndoStepOpen,
    /// No [undo step](crate::Scene::begin_undo_step) is open.
    NoUndoStep,
    /// A partial update has left this node out.
    NotUpdated(NodeId),
    /// The subtree of this node overlaps one that a writer has been taken for.
    SubtreeOverlap(NodeId),
    /// The node is not in the writer's subtree.
    OutsideSubtree {
        /// The node.
        node: NodeId,
        /// The root of the writer's subtree.
        root: NodeId,
    },
    /// A live node has this stable id.
    DuplicateStableId(StableId),
    /// The stable ids have run out. The last is 2⁶⁴ - 2.
    StableIdsExhausted,
    /// A layer's name is empty.
    EmptyLayerName,
    /// Neither the node nor its components have a field with this id.
    UnknownField,
    /// The value is not of the field's kind.
    WrongFieldKind,
    /// The value lies outside the field's range, or is not finite.
    FieldOutOfRange,
    /// A pick has met a node whose geometry lacks what its hit mode tests, or that is skinned and
    /// lacks the weights to pose it.
    MissingPickData {
        /// The node.
        node: NodeId,
        /// Its mode.
        mode: HitMode,
    },
    /// A triangle or a segment names a vertex beyond the last.
    VertexIndex {
        /// The index.
        index: usize,
        /// How many vertices there are.
        vertices: usize,
    },
    /// An alpha mask is empty, or its number of alphas is not its width times its height.
    AlphaMaskSize,
    /// Memory that is to be filled with records has the wrong length.
    StagingLength {
        /// How many records it needs room for.
        needed: usize,
        /// How many records it has room for.
        given: usize,
    },
    /// An origin is not finite.
    InvalidOrigin,
    /// A position among siblings lies beyond the last.
    ChildIndex {
        /// The position asked for.
        index: usize,
        /// How many other children there are, which is the greatest position.
        children: usize,
    },
    /// An entry of a parent array names a parent beyond the array.
    ParentIndex {
        /// The entry.
        index: usize,
        /// The parent that it names.
        parent: usize,
    },
    /// A parent array holds a cycle.
    ParentCycle {
        /// An entry on the cycle.
        index: usize,
    },
    /// The scene, a list of levels or a clip would pass a limit.
    Limit(Limit),
    /// The allocator cannot meet a reservation.
    OutOfMemory,
    /// The snapshot was taken of another scene.
    ForeignSnapshot,
    /// The processor lacks the instructions of this back end.
    BackendUnavailable(Backend),
    /// The counts of a mesh's primitives do not add up to its triangles, segments or points.
    PrimitiveCounts {
        /// How many there are.
        needed: usize,
        /// What the counts add up to.
        given: usize,
    },
    /// A vertex has a weight that is negative or not finite, or
    /// [too many](crate::VertexWeights::MAX_INFLUENCES) weights.
    InvalidVertexWeights {
        /// The vertex.
        vertex: usize,
    },
    /// A mesh's weights are for more or fewer vertices than it has.
    VertexWeightCount {
        /// How many vertices there are.
        needed: usize,
        /// How many vertices they are for.
        given: usize,
    },
    /// A clearance is negative or NaN.
    InvalidClearance,
    /// There are more pairs than the query [allows](crate::PairQuery::with_max_pairs).
    TooManyPairs,
    /// A corner of a rectangle is not finite, or its viewport's size is not positive and finite.
    InvalidMarquee,
    /// The view has no matrix or a broken one, and so has no picture to select from.
    NoProjection,
    /// The keys of a [`Channel`](crate::Channel) make no curve.
    InvalidKeys(KeyFault),
    /// Two channels of a clip animate the same thing.
    DuplicateChannel {
        /// Their target.
        target: u32,
    },
    /// A player was given this node for two targets.
    DuplicateTarget(NodeId),
    /// A clip or a root joint names a target that the player lacks.
    TooFewTargets {
        /// How many it would need.
        needed: usize,
        /// How many it has.
        given: usize,
    },
    /// The node has no player.
    NoPlayer(NodeId),
    /// A time or a speed is not finite, or a duration is negative.
    InvalidTime,
    /// A clip's weight is not from zero to [the greatest](crate::Playback::MAX_WEIGHT), or a factor of its
    /// mask is not from zero to one.
    InvalidBlendWeight,
    /// The up axis of a root joint is zero or not finite.
    InvalidUp,
    /// The minimum sizes of some levels of detail are not finite, are negative, or rise from one to the next.
    InvalidLevelSizes,
    /// The node would be the root of two levels of detail.
    SharedLevel(NodeId),
    /// A morph target has an offset that is not finite, or has more or fewer than the first target.
    InvalidMorphTarget {
        /// Its index.
        target: usize,
    },
    /// A mesh's morph targets are for more or fewer vertices than it has.
    MorphOffsetCount {
        /// How many vertices there are.
        needed: usize,
        /// How many vertices they are for.
        given: usize,
    },
    /// A set of feature ids reaches past the last vertex or instance.
    FeatureRange {
        /// Where its range ends.
        end: usize,
        /// How many vertices or instances there are.
        len: usize,
    },
}

/// What is wrong with the keys of a [`Channel`](crate::Channel).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KeyFault {
    /// There is no key, or a key has no number.
    Empty,
    /// The values have more or fewer numbers than the times call for.
    Count {
        /// How many they need.
        needed: usize,
        /// How many they have.
        given: usize,
    },
    /// A time is not later than the one before, is NaN, or is [too far](crate::Channel::MAX_TIME) from zero.
    Time {
        /// The index of its key.
        key: usize,
    },
    /// A number is NaN or [too far](crate::Channel::MAX_VALUE) from zero, or a rotation is all zeros.
    Value {
        /// The index of its key.
        key: usize,
    },
}

impl fmt::Display for KeyFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("a channel needs a key, and a number in each"),
            Self::Count { needed, given } => {
                write!(f, "the keys need {needed} numbers, but have {given}")
            }
            Self::Time { key } => {
                write!(f, "the time of key {key} is out of order or out of range")
            }
            Self::Value { key } => write!(
                f,
                "key {key} has a number out of range, or a rotation of zero"
            ),
        }
    }
}

/// A quantity that a scene limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// How many nodes are alive, detached ones included.
    Nodes,
    /// How many ancestors a node has.
    Depth,
    /// How many geometries are alive.
    Geometries,
    /// How many layers have a name, "default" included.
    Layers,
    /// How many levels of detail a geometry or a group has.
    Levels,
}

impl Limit {
    /// The greatest value allowed. A later release may raise it.
    pub const fn max(self) -> usize {
        match self {
            Self::Nodes | Self::Geometries => 1 << 28,
            Self::Depth => 1 << 24,
            Self::Layers => 32,
            Self::Levels => 8,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DeadNode(node) => write!(f, "{node:?} has been despawned"),
            Self::DeadGeometry(geometry) => write!(f, "{geometry:?} has been removed"),
            Self::GeometryInUse(geometry) => write!(f, "{geometry:?} is still in use"),
            Self::InvalidBounds => {
                f.write_str("bounds must be finite, with min at most max and no negative radius")
            }
            Self::Cycle { node, parent } => {
                write!(
                    f,
                    "{node:?} cannot go under {parent:?}, which is in its own subtree"
                )
            }
            Self::SingularParent(parent) => {
                write!(
                    f,
                    "the world matrix of the parent {parent:?} cannot be undone"
                )
            }
            Self::UndoStepOpen => f.write_str("an undo step is open: end or abandon it first"),
            Self::NoUndoStep => f.write_str("no undo step is open"),
            Self::NoAimDirection => f.write_str("the target is at the node, or is not finite"),
            Self::UpAlongAim => f.write_str("up is along the aim, zero or not finite"),
            Self::NotOwner { node, owner } => write!(f, "{owner} owns the transform of {node:?}"),
            Self::NotUpdated(node) => write!(f, "{node:?} lies outside the updated subtree"),
            Self::SubtreeOverlap(root) => {
                write!(f, "the subtree of {root:?} overlaps that of another writer")
            }
            Self::OutsideSubtree { node, root } => {
                write!(f, "{node:?} lies outside the subtree of {root:?}")
            }
            Self::DuplicateStableId(id) => write!(f, "{id} is already in the scene"),
            Self::StableIdsExhausted => f.write_str("the scene has no stable id left to issue"),
            Self::EmptyLayerName => f.write_str("a layer's name cannot be empty"),
            Self::UnknownField => f.write_str("the node has no field with this id"),
            Self::WrongFieldKind => f.write_str("the value is not of the field's kind"),
            Self::FieldOutOfRange => f.write_str("the value lies outside the field's range"),
            Self::MissingPickData { node, mode } => {
                write!(f, "{node:?} has no data for its hit mode, {mode}")
            }
            Self::VertexIndex { index, vertices } => {
                write!(f, "an index names vertex {index} of {vertices}")
            }
            Self::AlphaMaskSize => {
                f.write_str("a mask needs width times height alphas, and at least one")
            }
            Self::StagingLength { needed, given } => {
                write!(
                    f,
                    "room for {needed} records is needed, but there is room for {given}"
                )
            }
            Self::InvalidOrigin => f.write_str("an origin must be finite"),
            Self::ChildIndex { index, children } => {
                write!(
                    f,
                    "position {index} is beyond the end of {children} children"
                )
            }
            Self::ParentIndex { index, parent } => {
                write!(
                    f,
                    "entry {index} names parent {parent}, which is beyond the array"
                )
            }
            Self::ParentCycle { index } => write!(f, "entry {index} is its own ancestor"),
            Self::Limit(limit) => {
                let what = match limit {
                    Limit::Nodes => "nodes",
                    Limit::Depth => "ancestors above a node",
                    Limit::Geometries => "geometries",
                    Limit::Layers => "named layers",
                    Limit::Levels => "levels of detail in one list",
                };
                write!(f, "a scene holds at most {} {what}", limit.max())
            }
            Self::OutOfMemory => f.write_str("there is not enough memory for the reservation"),
            Self::ForeignSnapshot => f.write_str("the snapshot was taken of another scene"),
            Self::BackendUnavailable(backend) => {
                write!(f, "this processor cannot run the {backend} back end")
            }
            Self::PrimitiveCounts { needed, given } => {
                write!(f, "the primitives count {given} elements of {needed}")
            }
            Self::InvalidVertexWeights { vertex } => write!(
                f,
                "vertex {vertex} has too many weights, or one that is negative or not finite"
            ),
            Self::InvalidClearance => f.write_str("a clearance cannot be negative or NaN"),
            Self::TooManyPairs => f.write_str("there are more pairs than the query allows"),
            Self::InvalidMarquee => {
                f.write_str("a rectangle needs finite corners, and a viewport with a positive size")
            }
            Self::NoProjection => f.write_str("the view has no projection matrix, or a broken one"),
            Self::InvalidKeys(fault) => fault.fmt(f),
            Self::DuplicateChannel { target } => write!(
                f,
                "two channels animate the same property of target {target}"
            ),
            Self::DuplicateTarget(node) => write!(f, "{node:?} is given for two targets"),
            Self::TooFewTargets { needed, given } => {
                write!(f, "the player needs {needed} targets, but has {given}")
            }
            Self::NoPlayer(node) => write!(f, "{node:?} has no player"),
            Self::InvalidTime => {
                f.write_str("times and speeds must be finite, and durations not negative")
            }
            Self::InvalidBlendWeight => {
                f.write_str("a clip's weight or a factor of its mask is out of range")
            }
            Self::InvalidLevelSizes => f.write_str(
                "the minimum sizes of levels must be finite, not negative, and must not rise",
            ),
            Self::SharedLevel(node) => write!(f, "{node:?} is the root of another level already"),
            Self::InvalidUp => f.write_str("an up axis must be finite, and not zero"),
            Self::InvalidMorphTarget { target } => write!(
                f,
                "morph target {target} does not have one finite offset for each vertex"
            ),
            Self::MorphOffsetCount { needed, given } => {
                write!(
                    f,
                    "there are morph offsets for {given} vertices of {needed}"
                )
            }
            Self::FeatureRange { end, len } => {
                write!(
                    f,
                    "feature ids need {end} vertices or instances, and there are {len}"
                )
            }
            Self::VertexWeightCount { needed, given } => {
                write!(f, "there are weights for {given} vertices of {needed}")
            }
        }
    }
}

impl std::error::Error for Error {}
