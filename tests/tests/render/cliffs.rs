//! A feature costs only the pages that use it, and only while they do. Counters show it.

use pleach::internals::{
    self, BoundsCounters, DrawCounters, Tuning, bounds_counters, pages_with_attributes,
    records_writes, take_inheritances,
};
use pleach::{
    Aabb, Authority, Diagnostic, DrawBuffer, FeedCursor, Joint, Layers, NodeId, Scene, Skin,
    UpdateStats,
};

use crate::stage::*;

const NODES: usize = 20_000;

/// The index of the first leaf of a bushy tree of [`NODES`].
const FIRST_LEAF: usize = NODES / 8;

/// Adds a bushy tree of blocks, each a little way from its parent.
fn add_tree(scene: &mut Scene, count: usize) -> Vec<NodeId> {
    let geometry = scene.add_geometry(cube(0.5)).ok();
    let nodes = scene.forest(None, count, geometry, bushy);
    for (index, &node) in nodes.iter().enumerate() {
        scene.place(
            node,
            [(index % 7) as f32 - 3.0, (index % 5) as f32 - 2.0, -4.0],
        );
    }
    nodes
}

fn tree() -> (Scene, Vec<NodeId>) {
    let mut scene = Scene::new();
    let nodes = add_tree(&mut scene, NODES);
    scene.update();
    (scene, nodes)
}

/// Updates, and gives what a draw list of everything has looked at.
fn list_all(scene: &mut Scene) -> DrawCounters {
    let (view, mut buffer) = (everywhere(), DrawBuffer::new());
    internals::draw_counters(scene.update().draw_list(&view, &mut buffer))
}

#[test]
fn a_clip_costs_the_draws_under_it_and_nothing_once_it_has_gone() -> Outcome {
    let (mut scene, nodes) = tree();
    let (leaf, branch) = (nodes[NODES - 1], nodes[100]);
    scene.node_mut(leaf)?.set_clips(true);
    assert_eq!(list_all(&mut scene).clip_visits, 1);
    scene.node_mut(branch)?.set_clips(true);
    let below = scene.node(branch)?.descendants().count();
    assert_eq!((below, list_all(&mut scene).clip_visits), (72, 74));

    scene.despawn(leaf)?;
    scene.node_mut(branch)?.set_clips(false);
    assert_eq!(list_all(&mut scene), DrawCounters::default());
    assert_eq!(pages_with_attributes(&scene), 0);
    Ok(())
}

#[test]
fn the_feed_reports_a_new_clip_without_its_descendants() -> Outcome {
    let ((mut scene, nodes), mut cursor) = (tree(), FeedCursor::new());
    scene.update().feed(&mut cursor);
    scene.node_mut(nodes[1])?.set_clips(true);
    assert_eq!(scene.update().feed(&mut cursor).changed(), [nodes[1]]);
    Ok(())
}

#[test]
fn only_the_blended_and_the_ordered_are_sorted() -> Outcome {
    let (mut scene, nodes) = tree();
    let depth_first = scene.drawn(&everywhere());
    scene.node_mut(nodes[0])?.apply_layers(3);
    scene
        .node_mut(nodes[9])?
        .set_opacity(0.5)
        .set_casts_shadow(false);
    assert_eq!(list_all(&mut scene), DrawCounters::default());

    let [first, glass, last] = [nodes[15_000], nodes[3], nodes[700]];
    scene.node_mut(first)?.set_sub_order(-1);
    scene.node_mut(glass)?.set_blended(true);
    scene.node_mut(last)?.set_render_order(1);
    assert_eq!(list_all(&mut scene).sorted, 3);
    let plain = depth_first
        .into_iter()
        .filter(|node| ![first, glass, last].contains(node));
    let right = Vec::from_iter([first].into_iter().chain(plain).chain([glass, last]));
    assert_eq!(scene.drawn(&everywhere()), right);
    Ok(())
}

#[test]
fn pages_are_plain_again_once_their_attributes_are_reset() -> Outcome {
    let (mut scene, nodes) = tree();
    scene.node_mut(nodes[0])?.apply_layers(2).set_visible(false);
    scene.node_mut(nodes[5])?.set_opacity(0.5);
    assert!(pages_with_attributes(&scene) > NODES / 64);
    scene
        .node_mut(nodes[0])?
        .apply_layers(Layers::DEFAULT)
        .set_visible(true);
    assert_eq!(pages_with_attributes(&scene), 1);
    scene.despawn_tree(nodes[5])?;
    assert_eq!(pages_with_attributes(scene.update().scene()), 0);
    Ok(())
}

#[test]
fn one_search_finds_the_drawn_and_the_occluded_on_any_number_of_threads() -> Outcome {
    let mut scene = internals::scene_with(Tuning {
        task_rows: 16,
        ..Tuning::default()
    });
    let nodes = add_tree(&mut scene, NODES);
    let view = camera().with_plane([1.0, 0.0, 0.0, 0.0]);
    let mut touching = Vec::new();
    let unoccluded = scene.update().cull(&view, &mut touching);
    for &node in nodes.iter().step_by(3) {
        scene.node_mut(node)?.set_occluded(true);
    }
    let is_occluded = |&node: &NodeId| scene.node(node).unwrap().is_occluded();
    let (occluded, drawn): (Vec<_>, Vec<_>) = touching.into_iter().partition(is_occluded);
    assert!(occluded.len() > 1000);

    let frame = scene.update();
    for threads in [1, 3] {
        on_threads(threads, || {
            let (mut buffer, mut culled) = (DrawBuffer::new(), Vec::new());
            let (stats, list) = (
                frame.cull(&view, &mut culled),
                frame.draw_list(&view, &mut buffer),
            );
            assert_eq!((list.nodes(), list.occluded()), (&drawn[..], &occluded[..]));
            assert_eq!((&culled, stats.occluded), (&drawn, occluded.len()));
            // The occluded nodes were tested along with the others, and no box twice.
            assert_eq!(
                (stats.boxes_tested, stats),
                (unoccluded.boxes_tested, list.stats())
            );
        });
    }
    Ok(())
}

#[test]
fn a_name_adds_nothing_to_writes_and_an_owner_only_while_there_is_one() -> Outcome {
    let (mut scene, nodes) = tree();
    let records = |scene: &mut Scene| {
        scene.place(nodes[0], [1.0; 3]);
        assert_valid(scene);
        records_writes(scene.update().scene())
    };
    scene.node_mut(nodes[1])?.set_name("crate");
    assert!(
        scene
            .node_mut(nodes[1])?
            .write_as(Authority::Physics)
            .is_err()
    );
    assert!(!records(&mut scene));

    scene.node_mut(nodes[1])?.set_authority(Authority::Physics);
    let owned = scene.snapshot();
    let copy = scene.clone_tree(nodes[1])?.roots()[0];
    scene.node_mut(nodes[1])?.set_authority(Authority::Manual);
    assert!(records(&mut scene));
    scene.despawn_tree(copy)?;
    assert!(!records(&mut scene));

    scene.restore(&owned)?;
    assert!(records(&mut scene));
    let mut other = Scene::new();
    other.graft(None, &mut scene)?;
    assert!(records_writes(other.update().scene()) && !records_writes(scene.update().scene()));
    Ok(())
}

#[test]
fn a_write_as_the_owner_that_has_just_given_the_last_node_up_is_a_conflict() -> Outcome {
    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    let mut node = scene.node_mut(id)?;
    node.set_authority(Authority::Physics)
        .write_as(Authority::Physics)?;
    node.set_authority(Authority::Manual).set_position([1.0; 3]);
    let mut diagnostics = Vec::new();
    scene.drain_diagnostics(&mut diagnostics);
    assert!(matches!(
        diagnostics[..],
        [Diagnostic::OwnerOverridden { .. }]
    ));
    Ok(())
}

#[test]
fn the_index_of_a_geometrys_users_goes_once_it_has_long_been_idle() -> Outcome {
    let (mut scene, nodes) = tree();
    let geometry = scene.node(nodes[0])?.geometry();
    let without_index = scene.memory_usage();
    for half in [1.0, 2.0] {
        scene.set_geometry_bounds(geometry.unwrap(), cube(half))?;
        assert_eq!(scene.update().stats().boxes_changed, NODES);
        assert!(scene.memory_usage() >= without_index + 8 * NODES);
        for _ in 0..4 * NODES {
            scene
                .node_mut(nodes[0])?
                .set_geometry(None)?
                .set_geometry(geometry)?;
        }
        assert!(scene.memory_usage() < without_index + NODES);
    }
    Ok(())
}

#[test]
fn hiding_leaves_takes_no_pass_over_descendants_and_no_update() -> Outcome {
    let ((mut scene, nodes), mut cursor) = (tree(), FeedCursor::new());
    scene.update().feed(&mut cursor);
    let mut leaves = Vec::from_iter(nodes[FIRST_LEAF..].iter().copied().step_by(3));
    leaves.sort_by_key(|leaf| leaf.gpu_slot());
    for visible in [false, true] {
        for &leaf in &leaves {
            scene.node_mut(leaf)?.set_visible(visible);
        }
        assert_eq!(take_inheritances(&mut scene), 0);
        let frame = scene.update();
        assert_eq!(frame.stats(), UpdateStats::default());
        assert_eq!(frame.feed(&mut cursor).changed(), leaves);
        let hidden = if visible { 0 } else { leaves.len() };
        assert_eq!(scene.seen(&everywhere()).len(), NODES - hidden);
    }
    Ok(())
}

#[test]
fn a_hidden_subtree_adds_nothing_to_spawns_and_moves_elsewhere() -> Outcome {
    let (mut scene, nodes) = tree();
    scene.node_mut(nodes[1])?.set_visible(false);
    assert_eq!(take_inheritances(&mut scene), 1);
    let node = scene.spawn(Some(nodes[5]))?;
    scene.set_parent(node, Some(nodes[7]))?;
    assert_eq!(take_inheritances(&mut scene), 0);
    scene.set_parent(node, Some(nodes[1]))?;
    assert!(take_inheritances(&mut scene) > 0 && !scene.node(node)?.is_visible_in_tree());
    Ok(())
}

/// Reads a subtree's box before an update, holds it to the box after one, and gives what it took.
#[track_caller]
fn read_bounds(scene: &mut Scene, root: NodeId) -> BoundsCounters {
    assert!(scene.frame().is_none(), "there is nothing to update");
    let node = scene.node(root).unwrap();
    let (before, counters): (Option<Aabb>, _) = (node.world_bounds(), bounds_counters(node));
    assert_eq!(Ok(before), scene.update().world_bounds(root));
    counters
}

#[test]
fn the_bounds_of_a_subtree_come_from_the_directory_after_an_edit_outside_it() -> Outcome {
    let mut scene = internals::scene_with(Tuning {
        branch_width: 4,
        ..Tuning::default()
    });
    let nodes = add_tree(&mut scene, NODES);
    let (before, root, after) = (nodes[1], nodes[2], nodes[3]);
    scene.update();
    scene.place(after, [900.0; 3]);
    assert_eq!(read_bounds(&mut scene, root), BoundsCounters::default());
    // These share the subtree's first page, and in time make its rows move to other pages.
    let respreads = internals::counters(&scene).respreads;
    for _ in 0..200 {
        let neighbour = scene.block(Some(before), [-900.0; 3]);
        scene.set_parent_at(neighbour, Some(nodes[0]), 1)?;
        assert_eq!(read_bounds(&mut scene, root), BoundsCounters::default());
    }
    assert!(internals::counters(&scene).respreads > respreads);

    // With edits all over the scene, a small subtree is quicker to look at than they are.
    for &leaf in &nodes[NODES - 5000..] {
        scene.place(leaf, [5.0; 3]);
    }
    let small = read_bounds(&mut scene, nodes[100]);
    assert!(
        matches!((small.pages_joined, small.boxes_computed), (2..=3, 0)),
        "{small:?}"
    );
    Ok(())
}

#[test]
fn the_bounds_of_a_subtree_follow_its_ancestors_and_joints_outside_it() -> Outcome {
    let (mut scene, nodes) = tree();
    let (root, mesh, joint) = (nodes[2], nodes[150], nodes[400]);
    let is_under = |scene: &Scene, root, node| scene.node(root).unwrap().is_ancestor_of(node);
    assert!(is_under(&scene, root, mesh) && is_under(&scene, nodes[6], joint));
    scene
        .node_mut(mesh)?
        .set_skin(Some(Skin::new([Joint::new(joint)])))?;
    scene.update();

    scene.place(nodes[7], [50.0; 3]);
    assert_eq!(read_bounds(&mut scene, root), BoundsCounters::default());
    for (moved, position) in [(joint, [900.0; 3]), (nodes[6], [-2000.0; 3])] {
        let old = scene.node(root)?.world_bounds();
        scene.place(moved, position);
        assert_ne!(scene.node(root)?.world_bounds(), old);
        assert_eq!(read_bounds(&mut scene, root).boxes_computed, 1);
    }
    scene.place(nodes[0], [70.0; 3]);
    let size = 1 + scene.node(root)?.descendants().count();
    assert_eq!(read_bounds(&mut scene, root).boxes_computed, size);
    Ok(())
}
