//! Cost follows what changed. It is pinned by counters and bytes, never by a clock.

use pleach::internals::take_rows_moved;
use pleach::{NodeId, Scene};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use crate::support::*;

const NODES: usize = 100_000;
/// The nodes from this index on are leaves.
const FIRST_LEAF: usize = NODES / 8 + 1;
/// The rows of the few pages that one edit may disturb.
const FEW_PAGES: usize = 8 * 64;
/// A large move disturbs pages at both ends of the subtree, and where it lands.
const SPLICED_PAGES: usize = 12 * 64;
/// The slot table never shrinks, and may have doubled past its need.
const SLOT_BYTES: usize = 32 * NODES;

fn large_scene() -> (Scene, Vec<NodeId>) {
    let mut scene = Scene::new();
    let geometry = scene.add_geometry(cube(1.0)).unwrap();
    let nodes = scene.forest(None, NODES, Some(geometry), bushy);
    scene.update();
    take_rows_moved(&mut scene);
    (scene, nodes)
}

#[test]
fn an_idle_update_does_nothing() {
    let (mut scene, _) = large_scene();
    scene.edit_transforms(|_, t| t.position.x *= 1.0);
    let stats = scene.update().stats();
    let moved = take_rows_moved(&mut scene);
    assert_eq!((stats.nodes_changed, stats.boxes_changed, moved), (0, 0, 0));
    assert!(stats.tasks <= 1, "{stats:?}");
}

#[test]
fn one_moved_leaf_is_one_matrix_and_one_box() {
    let (mut scene, nodes) = large_scene();
    scene.place(nodes[NODES / 2], Y);
    let stats = scene.update().stats();
    let moved = take_rows_moved(&mut scene);
    assert_eq!((stats.nodes_changed, stats.boxes_changed, moved), (1, 1, 0));
    assert!(stats.tasks <= 1, "{stats:?}");
}

#[test]
fn new_bounds_touch_only_the_users_of_that_geometry() {
    let (mut scene, nodes) = large_scene();
    let rare = scene.add_geometry(cube(1.0)).unwrap();
    // The root is one of them: its descendants have no need to follow.
    for &id in nodes.iter().step_by(NODES / 10) {
        scene
            .node_mut(id)
            .unwrap()
            .set_geometry(Some(rare))
            .unwrap();
    }
    scene.update();

    scene.set_geometry_bounds(rare, cube(7.0)).unwrap();
    let frame = scene.update();
    assert_eq!(
        (frame.stats().nodes_changed, frame.stats().boxes_changed),
        (0, 10)
    );
    assert_eq!(frame.bounds(), Some(cube(7.0)));
}

#[test]
fn a_small_edit_moves_a_few_rows() {
    let (mut scene, nodes) = large_scene();
    let mut rng = Pcg32::seed_from_u64(1);
    let mut total = 0;
    for (edit, &leaf) in nodes[FIRST_LEAF..]
        .iter()
        .step_by(20)
        .take(3000)
        .enumerate()
    {
        let parent = Some(nodes[rng.random_range(0..FIRST_LEAF)]);
        match edit % 3 {
            0 => _ = scene.spawn(parent).unwrap(),
            1 => scene.set_parent(leaf, parent).unwrap(),
            _ => scene.despawn(leaf).unwrap(),
        }
        let stats = scene.update().stats();
        let moved = take_rows_moved(&mut scene);
        assert!(
            moved <= FEW_PAGES && stats.nodes_changed <= 1,
            "{moved} rows moved, {stats:?}"
        );
        total += moved;
    }
    assert!(
        (1..16 * 3000).contains(&total),
        "{total} rows moved in 3000 edits"
    );
}

#[test]
fn appends_move_a_bounded_number_of_rows_each() {
    for parents in [1, 2] {
        let (mut scene, nodes) = large_scene();
        for index in 0..20_000 {
            scene
                .spawn(Some(nodes[100 + 200 * (index % parents)]))
                .unwrap();
        }
        let stats = scene.update().stats();
        let moved = take_rows_moved(&mut scene);
        assert!(
            moved <= 64 * 20_000,
            "{moved} rows moved, {stats:?} under {parents} parents"
        );
    }
}

#[test]
fn a_large_subtree_moves_as_whole_pages_and_dies_at_its_own_cost() {
    let (mut scene, nodes) = large_scene();
    let size = scene.node(nodes[1]).unwrap().subtree().count();
    assert!(size > NODES / 10);

    scene.set_parent(nodes[1], Some(nodes[40])).unwrap();
    let stats = scene.update().stats();
    let moved = take_rows_moved(&mut scene);
    assert!(
        moved <= SPLICED_PAGES && stats.nodes_changed == size,
        "{moved} rows moved, {stats:?}"
    );

    scene.despawn_tree(nodes[1]).unwrap();
    let stats = scene.update().stats();
    let moved = take_rows_moved(&mut scene);
    assert!(
        // Freeing its memory moves other pages into the holes.
        moved <= size + FEW_PAGES && stats.nodes_changed == 0,
        "{moved} rows moved, {stats:?}"
    );
}

/// The scene may hold three times its share of what it held when full, besides the slot table.
#[track_caller]
fn assert_shrunk(scene: &mut Scene, full: usize) {
    scene.update();
    let (bytes, allowed) = (
        scene.memory_usage(),
        3 * full / NODES * scene.len() + SLOT_BYTES,
    );
    assert!(
        bytes <= allowed,
        "{bytes} of {full} bytes are left for {} nodes",
        scene.len()
    );
}

#[test]
fn memory_comes_back_when_trees_are_despawned() {
    let (mut scene, nodes) = large_scene();
    let full = scene.memory_usage();
    scene.despawn_tree_batch(&nodes[1..8]).unwrap();
    assert_shrunk(&mut scene, full);
    scene.despawn_tree(nodes[0]).unwrap();
    assert_shrunk(&mut scene, full);
}

#[test]
fn memory_comes_back_when_scattered_leaves_are_despawned() {
    let (mut scene, nodes) = large_scene();
    let full = scene.memory_usage();
    for &leaf in &nodes[FIRST_LEAF..] {
        scene.despawn(leaf).unwrap();
    }
    assert_shrunk(&mut scene, full);
}

#[test]
fn shrinking_closes_the_gaps_and_changes_no_node() {
    let (mut scene, nodes) = large_scene();
    let full = scene.memory_usage();
    let doomed: Vec<_> = nodes[FIRST_LEAF..].iter().copied().step_by(2).collect();
    scene.despawn_tree_batch(&doomed).unwrap();
    scene.update();
    let order: Vec<_> = scene.nodes().collect();

    scene.shrink_to_fit();
    assert_eq!(scene.update().stats().nodes_changed, 0);
    assert!(scene.nodes().eq(order));
    let bytes = scene.memory_usage();
    assert!(
        bytes <= full / NODES * scene.len() + SLOT_BYTES / 2,
        "{bytes} of {full} bytes"
    );
}

#[test]
fn memory_stays_flat_under_churn() {
    let (mut scene, nodes) = large_scene();
    let fresh = scene.memory_usage();
    let mut rng = Pcg32::seed_from_u64(2);
    let mut leaves = nodes[FIRST_LEAF..].to_vec();
    let mut churn = |scene: &mut Scene| {
        for _ in 0..2 * NODES {
            let index = rng.random_range(0..leaves.len());
            scene.despawn(leaves[index]).unwrap();
            leaves[index] = scene
                .spawn(Some(nodes[rng.random_range(0..FIRST_LEAF)]))
                .unwrap();
        }
        scene.update();
        scene.memory_usage()
    };
    let (aged, older) = (churn(&mut scene), churn(&mut scene));
    assert!(
        aged <= fresh * 5 / 4 && older <= aged * 21 / 20,
        "{fresh}, {aged}, {older} bytes"
    );
}

#[test]
fn memory_stays_flat_while_tiles_stream() {
    let (mut scene, nodes) = large_scene();
    let mut tiles = std::collections::VecDeque::new();
    let mut usage = Vec::new();
    for frame in 0..400 {
        let mut tile = Scene::new();
        let geometry = tile.add_geometry(cube(1.0)).unwrap();
        let root = tile.forest(None, 1000, Some(geometry), bushy)[0];
        let map = scene
            .graft(Some(nodes[frame * 31 % FIRST_LEAF]), &mut tile)
            .unwrap();
        tiles.push_back((map.get(root).unwrap(), map.geometry(geometry).unwrap()));
        if tiles.len() > 10 {
            let (root, geometry) = tiles.pop_front().unwrap();
            scene.despawn_tree(root).unwrap();
            scene.remove_geometry(geometry).unwrap();
        }
        scene.update();
        usage.push(scene.memory_usage());
    }
    assert!(
        usage[399] <= usage[20] * 11 / 10,
        "{} bytes grew to {}",
        usage[20],
        usage[399]
    );
}

#[test]
fn giving_memory_back_never_makes_a_small_despawn_long() {
    let (mut scene, nodes) = large_scene();
    // Each of these has eight leaves, and they lie all over the scene.
    for &small in &nodes[FIRST_LEAF / 8 + 1..FIRST_LEAF] {
        scene.despawn_tree(small).unwrap();
        let stats = scene.update().stats();
        let moved = take_rows_moved(&mut scene);
        assert!(moved <= 3 * FEW_PAGES, "{moved} rows moved, {stats:?}");
    }
}

#[test]
fn a_reservation_is_not_copied_by_a_snapshot_and_ends_with_shrinking() {
    let mut scene = Scene::new();
    scene.spawn(None).unwrap();
    let plain = scene.memory_usage();
    scene.try_reserve(NODES).unwrap();
    assert!(scene.memory_usage() > 100 * NODES);

    let snapshot = scene.snapshot();
    scene.shrink_to_fit();
    assert!(scene.memory_usage() <= plain);
    scene.restore(&snapshot).unwrap();
    assert!(scene.memory_usage() <= plain + 1000);
}

#[test]
fn only_the_slot_table_outlives_the_nodes() {
    let (mut scene, nodes) = large_scene();
    let geometry = scene.node(nodes[0]).unwrap().geometry().unwrap();
    scene.set_geometry_bounds(geometry, cube(2.0)).unwrap();
    let moves: Vec<_> = nodes[FIRST_LEAF..]
        .iter()
        .map(|&leaf| (leaf, None))
        .collect();
    scene.set_parent_batch(&moves).unwrap();
    visible(scene.update(), &pleach_tests::Camera::new(0.5, 10.5).view());
    scene.clear();
    // Sixteen bytes a slot, with a quarter to grow in.
    let allowed = 20 * NODES + 2 * Scene::new().memory_usage();
    assert!(
        scene.memory_usage() <= allowed,
        "{} bytes",
        scene.memory_usage()
    );
}
