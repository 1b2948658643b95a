//! The operations. Each has at most seven bytes of operands.

use arbitrary::Arbitrary;

/// Chooses a node or a geometry: mostly a live one, at times a recent or a dead one, or none.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub(crate) struct Pick(pub(crate) u8);

impl Pick {
    /// No parent or no geometry, where that is allowed.
    pub(crate) const NONE: Self = Self(0);
}

/// Seeds the dice that give an operation its numbers and lists.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub(crate) struct Seed(pub(crate) u32);

/// A call on the scene. The picks are in the order of its arguments; a `u8` is a count or an index.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub(crate) enum Op {
    Spawn(Pick),
    SpawnWithId(Pick, Seed),
    /// Single spawns in a row, with transforms and geometry.
    SpawnRun(Pick, u8, Seed),
    SpawnBatch(u8, Seed),
    SpawnForest(Pick, u8, Seed),
    CloneTree(Pick),
    /// Grows the other scene, at times with attributes and data, then grafts it.
    Graft(Pick, u8, Seed),
    /// Carries on with the other scene.
    SwapScenes,

    SetParent(Pick, Pick),
    SetParentKeepWorld(Pick, Pick, Seed),
    SetParentBatch(u8, Seed),
    SetParentAt(Pick, u8, Pick),
    MoveBefore(Pick, Pick),
    MoveAfter(Pick, Pick),
    MoveToEnd(Pick),
    Detach(Pick),
    /// With the flag, from the child's real parent.
    DetachChild(Pick, Pick, bool),
    Despawn(Pick),
    DespawnTree(Pick),
    DespawnTreeBatch(u8, Seed),
    /// Only at times, as it leaves little for later steps.
    Clear(u8),

    /// At times by an offset.
    SetPosition(Pick, Seed),
    SetRotation(Pick, Seed),
    SetScale(Pick, Seed),
    SetTransform(Pick, Seed),
    SetLocalMatrix(Pick, Seed),
    SetPositionBatch(u8, Seed),
    SetTransformBatch(u8, Seed),
    EditTransforms(u8, Seed),
    SetPivot(Pick, Seed),
    SetWorldPosition(Pick, Seed),
    SetWorldMatrix(Pick, Seed),
    /// In one of its three forms.
    LookAt(Pick, Seed),
    /// As one system: a write of the node, and at times of all that the system owns.
    WriteAs(Pick, Seed),
    /// Through the writers of a few subtrees, at times as one system.
    WriteSubtrees(u8, Seed),

    /// Flips whether the node is visible or, without the flag, enabled.
    Toggle(Pick, bool),
    /// Flags, masks, orders, pivots and matrices, of many nodes.
    SetAttributes(u8, Seed),
    ApplyLayers(Pick, Seed),
    DefineLayers(Seed),
    /// Names, tags, owners and components, of many nodes.
    SetData(u8, Seed),
    /// Searches the whole scene and under the picked node.
    Find(Pick, Seed),
    Tick,
    /// Mostly runs the propagation, which it adds if need be.
    Propagate(u8),
    /// Starts to read versions.
    Watch(u8),
    TrackHierarchy(u8),

    AddGeometry(Seed),
    SetGeometry(Pick, Pick),
    SetGeometryBounds(Pick, Seed),
    /// At times all that are unused.
    RemoveGeometry(Pick),

    /// Culling flags, clips, orders and pick data of many nodes, or the end of all occlusion.
    SetRenderState(u8, Seed),
    SetSkins(u8, Seed),
    /// Starts to read the feed, or switches the tracking of bounds or of motion.
    Track(u8),
    /// Teleports the node or, without the flag, ends the frame.
    Motion(Pick, bool),
    SetOrigin(Seed),
    /// Of a few nodes, with the writes that act on them.
    SetPrecisePositions(u8, Seed),

    Snapshot,
    /// At times from a snapshot of the other scene.
    Restore(u8),
    TrackRemovals(u8),
    DrainRemovals,
    Reserve(u8),
    ShrinkToFit,
    SetBackend(bool),
    /// Updates, then culls and queries, in the whole scene and under the picked node.
    Update(Pick, Seed),
    /// The same for one subtree, mostly round the picked node.
    UpdateSubtree(Pick, Seed),
    /// Edits and partial updates by turns.
    Flurry(u8, Seed),

    // No record names these. They come in a program's opening, and as the sequels of other operations.
    /// Batch keys, and the levels of geometries and of groups. Then an update, which draws them.
    #[arbitrary(skip)]
    SetLevels(Seed),
    /// Morph weights, and new players with their clips.
    #[arbitrary(skip)]
    SetPlayers(Seed),
    /// Steps of the players, and edits that concern them, by turns.
    #[arbitrary(skip)]
    Animate(Seed),
}

impl Op {
    pub(crate) const READ_FEED: Self = Self::Track(0);
    pub(crate) const TRACK_MOTION: Self = Self::Track(1);
    pub(crate) const DROP_BOUNDS: Self = Self::Track(2);
    pub(crate) const END_FRAME: Self = Self::Motion(Pick::NONE, false);

    pub(crate) fn is_despawn(self) -> bool {
        matches!(
            self,
            Self::Despawn(_) | Self::DespawnTree(_) | Self::DespawnTreeBatch(..)
        )
    }

    /// Whether it takes into use something that a scene keeps only for a renderer.
    pub(crate) fn is_for_renderer(self) -> bool {
        matches!(
            self,
            Self::SetRenderState(..)
                | Self::SetSkins(..)
                | Self::Track(_)
                | Self::SetOrigin(_)
                | Self::SetPrecisePositions(..)
        )
    }

    /// Whether it is only about data, layers, hooks or versions, none of which affects the
    /// structure, a matrix or a box.
    pub(crate) fn is_about_data(self) -> bool {
        matches!(
            self,
            Self::DefineLayers(_)
                | Self::SetData(..)
                | Self::Find(..)
                | Self::Tick
                | Self::Propagate(_)
                | Self::Watch(_)
                | Self::TrackHierarchy(_)
        )
    }

    /// Whether it leaves the nodes and the geometry alone, and so the scene's version.
    pub(crate) fn changes_nothing(self) -> bool {
        matches!(
            self,
            Self::Find(..)
                | Self::Propagate(_)
                | Self::Watch(_)
                | Self::TrackHierarchy(_)
                | Self::Track(_)
                | Self::Motion(..)
                | Self::Snapshot
                | Self::TrackRemovals(_)
                | Self::DrainRemovals
                | Self::Reserve(_)
                | Self::ShrinkToFit
                | Self::SetBackend(_)
                | Self::Update(..)
                | Self::UpdateSubtree(..)
        )
    }
}
