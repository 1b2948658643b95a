//! What is measured.

use std::fmt;

/// One row of the reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Workload {
    /// The update after every node has moved
    AllUpdate,
    /// Moving every node with `edit_transforms`, without the update
    AllEdit,
    /// Moving 1% of the nodes by handle, and the update
    Percent,
    /// The same with `set_position_batch`
    PercentBatch,
    /// Moving one leaf, and the update
    Leaf,
    /// An update when nothing has moved
    Idle,
    /// Listing the nodes that a camera sees
    Cull,
    /// The same with `cull_unordered`
    CullUnordered,
    /// 1,000 leaf reparents, and the update
    Reparent,
    /// The same with `set_parent_batch`
    ReparentBatch,
    /// 1,000 leaf despawns, 1,000 spawns, and the update
    Respawn,
    /// The same with `despawn_tree_batch` and `spawn_batch`
    RespawnBatch,
    /// Building the scene by spawns, depth first, and the first update
    Build,
    /// The same with `spawn_forest`
    BuildBatch,
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::value_name(self))
    }
}

impl Workload {
    /// Whether a contender that has batch calls should use them.
    pub fn is_batch(self) -> bool {
        matches!(
            self,
            Self::PercentBatch | Self::ReparentBatch | Self::RespawnBatch | Self::BuildBatch
        )
    }

    /// Whether each step lists what a camera sees.
    pub fn is_cull(self) -> bool {
        matches!(self, Self::Cull | Self::CullUnordered)
    }

    /// Whether each step builds the whole scene anew.
    pub fn is_build(self) -> bool {
        matches!(self, Self::Build | Self::BuildBatch)
    }

    /// Whether each step takes leaves from their parents.
    pub fn edits_tree(self) -> bool {
        matches!(
            self,
            Self::Reparent | Self::ReparentBatch | Self::Respawn | Self::RespawnBatch
        )
    }

    /// Steps that a contender plays in a row, like frames, before the next has its turn.
    pub fn burst(self) -> usize {
        match self {
            Self::Build | Self::BuildBatch => 1,
            Self::Cull | Self::CullUnordered => 7,
            Self::Leaf | Self::Idle => 25,
            _ => 3,
        }
    }
}
