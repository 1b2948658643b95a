//! What a scene graph must offer to be measured.

use glam::{DAffine3, DVec4};
use pleach::{Aabb, Transform, Vec3};

use crate::{Camera, Node, Workload};

/// A scene graph under test, in which every node has the same [unit box](crate::BOX).
///
/// The harness passes only live handles, and reads results only after an update.
pub trait Contender {
    /// Names a node.
    type Handle: Copy + Ord;

    /// Its name in reports.
    const NAME: &'static str;

    /// How many ways it has of running `workload`. Each is timed, and the fastest counts.
    fn settings(_workload: Workload) -> usize {
        1
    }

    /// Gets ready to run `workload` in one of those ways.
    fn configure(&mut self, workload: Workload, setting: usize);

    /// A new contender with the same configuration and an empty scene.
    fn emptied(&self) -> Self;

    /// Fills an empty scene with `nodes`, which are in depth-first order, and pushes their handles.
    fn build(&mut self, nodes: &[Node], handles: &mut Vec<Self::Handle>);

    /// Adds `height` to the y of every node's local position.
    fn lift_all(&mut self, height: f32);

    /// Sets local positions, in order.
    fn set_positions(&mut self, moves: &[(Self::Handle, Vec3)]);

    /// Gives leaves new parents, in order. They keep their local transforms.
    fn reparent_leaves(&mut self, edits: &[(Self::Handle, Option<Self::Handle>)]);

    /// Despawns nodes, each a leaf by the time its turn comes.
    fn despawn_leaves(&mut self, leaves: &[Self::Handle]);

    /// Spawns one node under each parent, and pushes its handle to `spawned`, which starts empty.
    fn spawn_leaves(
        &mut self,
        parents: &[Option<Self::Handle>],
        transforms: &[Transform],
        spawned: &mut Vec<Self::Handle>,
    );

    /// Brings world matrices and bounds up to date.
    fn update(&mut self);

    /// Replaces `visible` with the nodes whose boxes are outside none of the camera's planes.
    fn cull(&mut self, camera: &Camera, visible: &mut Vec<Self::Handle>);

    /// For a contender that culls by something other than world boxes: how far, by its own rule, a
    /// node with this world matrix reaches past the [plane](Camera::planes) that it is least
    /// inside. The check then wants just the nodes for which this is positive.
    fn reach(_matrix: &DAffine3, _planes: &[DVec4; 6]) -> Option<f64> {
        None
    }

    /// How many nodes are alive.
    fn node_count(&self) -> usize;

    /// A node's world matrix, column by column.
    fn world_matrix(&self, node: Self::Handle) -> [f32; 16];

    /// The world box of a node's subtree, or `None` from a contender that keeps no such boxes.
    fn subtree_bounds(&self, node: Self::Handle) -> Option<Aabb>;
}
