//! The sizes and limits that a scene runs with.

use pleach_simd::{PACKED_ROWS, ROWS};

use crate::Limit;

/// Sizes that tests shrink, so that short inputs reach every split and every limit.
///
/// They are run-time values because a cargo feature would leak into other builds of a workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// The usable rows of a page, from 2 to 64.
    pub page_rows: usize,
    /// The most children of a directory branch, from 4 to 64.
    pub branch_width: usize,
    /// The least work, in rows of an update, that is worth a task of its own.
    pub task_rows: usize,
    /// The most items in a leaf of the spatial index, from 2 to 32.
    pub leaf_rows: usize,
    /// For how many updates a node has to rest, at least, before the index settles it: from 1 to 255.
    pub rest_updates: usize,
    /// What a search through the index costs if it finds nothing, in boxes tested by a scan.
    pub indexed_query_cost: usize,
    /// What building the index costs for each node, in the same unit.
    pub index_build_cost: usize,
    /// The value to enforce for [`Limit::Nodes`].
    pub max_nodes: usize,
    /// The value to enforce for [`Limit::Depth`].
    pub max_depth: usize,
    /// The value to enforce for [`Limit::Geometries`].
    pub max_geometries: usize,
    /// The last generation of a slot. A slot that has reached it is never used again.
    pub max_generation: u32,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            page_rows: ROWS,
            branch_width: ROWS,
            task_rows: 8192,
            leaf_rows: PACKED_ROWS,
            rest_updates: 8,
            indexed_query_cost: 1024,
            index_build_cost: 16,
            max_nodes: Limit::Nodes.max(),
            max_depth: Limit::Depth.max(),
            max_geometries: Limit::Geometries.max(),
            max_generation: u32::MAX,
        }
    }
}

impl Tuning {
    /// Brings every value into its range.
    pub(crate) fn clamped(self) -> Self {
        Self {
            page_rows: self.page_rows.clamp(2, ROWS),
            branch_width: self.branch_width.clamp(4, ROWS),
            task_rows: self.task_rows.max(1),
            leaf_rows: self.leaf_rows.clamp(2, PACKED_ROWS),
            rest_updates: self.rest_updates.clamp(1, u8::MAX.into()),
            indexed_query_cost: self.indexed_query_cost,
            index_build_cost: self.index_build_cost.max(1),
            max_nodes: self.max_nodes.min(Limit::Nodes.max()),
            max_depth: self.max_depth.min(Limit::Depth.max()),
            max_geometries: self.max_geometries.min(Limit::Geometries.max()),
            max_generation: self.max_generation.max(1),
        }
    }
}
