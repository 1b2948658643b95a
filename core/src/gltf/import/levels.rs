//! Gives spawned nodes their groups of levels: those of `MSFT_lod`, and those of a saved scene.

use hashbrown::HashMap;

use crate::gltf::format::{SavedLevelGroup, from_floats, to_levels};
use crate::gltf::read::{Levels, Visit};
use crate::{Aabb, Level, LevelGroup, NodeId, Scene, Sphere};

const CHECKED: &str = "the group has been checked";

/// `ids` has the handle of each node that has been spawned, by its index in the file.
pub(super) fn add_saved_group(
    scene: &mut Scene,
    node: NodeId,
    saved: &SavedLevelGroup,
    ids: &[Option<NodeId>],
) {
    let root = |index: Option<usize>| index.and_then(|index| ids[index]).unwrap_or(NodeId::DEAD);
    let group =
        LevelGroup::new(to_levels(&saved.levels, root)).with_sphere(from_floats(saved.sphere));
    scene
        .node_mut(node)
        .expect(CHECKED)
        .set_level_group(Some(group))
        .expect(CHECKED);
}

/// Puts each group of `MSFT_lod` among `visits` on the node of its finest level.
pub(super) fn add_groups(
    scene: &mut Scene,
    levels: &Levels,
    visits: &[Visit],
    ids: &[Option<NodeId>],
) {
    let boxes = subtree_boxes(scene, levels, visits, ids);
    for index in visits.iter().map(Visit::node) {
        let (Some(members), Some(finest)) = (levels.group(index), ids[index]) else {
            continue;
        };
        // Only where groups form a cycle is a level spawned elsewhere.
        let parent = |node| scene.node(node).ok()?.parent();
        let root = |index: usize| ids[index].filter(|&root| parent(root) == parent(finest));
        let members = members
            .iter()
            .map(|level| Level::new(root(level.content).unwrap_or(NodeId::DEAD), level.min_size));
        // A level that has nothing to measure counts as the unit sphere.
        let sphere = boxes
            .get(&index)
            .map(Aabb::enclosing_sphere)
            .filter(Sphere::is_valid);
        let group =
            LevelGroup::new(members).with_sphere(sphere.unwrap_or(Sphere::new([0.0; 3], 1.0)));
        scene
            .node_mut(finest)
            .expect(CHECKED)
            .set_level_group(Some(group))
            .expect(CHECKED);
    }
}

/// By the index of each finest level that has a geometry in its subtree, the box of those in its own space.
///
/// The scene could measure each group, but that takes quadratic time if they nest. This is one pass from the
/// leaves up.
fn subtree_boxes(
    scene: &Scene,
    levels: &Levels,
    visits: &[Visit],
    ids: &[Option<NodeId>],
) -> HashMap<usize, Aabb> {
    let union = |a: Option<Aabb>, b: Option<Aabb>| a.into_iter().chain(b).reduce(Aabb::union);
    // By depth, the box of the siblings that have been passed there, in their parent's space.
    let (mut boxes, mut passed) = (HashMap::new(), Vec::new());
    for visit in visits.iter().rev() {
        let Some(node) = ids[visit.node()].and_then(|id| scene.node(id).ok()) else {
            continue;
        };
        let depth = visit.depth as usize;
        passed.resize(depth + 2, None);
        let own = node
            .geometry()
            .and_then(|id| scene.geometry_bounds(id).ok());
        let subtree = union(own, passed[depth + 1].take());
        if let Some(bounds) = subtree.filter(|_| levels.group(visit.node()).is_some()) {
            boxes.insert(visit.node(), bounds);
        }
        let in_parent = subtree.map(|bounds| bounds.transformed(&node.local_matrix()));
        passed[depth] = union(passed[depth], in_parent.filter(Aabb::is_valid));
    }
    boxes
}
