//! Edits of the tree, and the removal queue.

use pleach::{Error, NodeId, Scene};

use crate::support::*;

/// r > {a > {c, d}, b}, as `[r, a, b, c, d]`.
fn family() -> (Scene, [NodeId; 5]) {
    let mut scene = Scene::new();
    scene.track_removals(true);
    let ids = scene.forest(None, 5, None, |index| {
        [None, Some(0), Some(0), Some(1), Some(1)][index]
    });
    (scene, ids.try_into().unwrap())
}

#[test]
fn iterators_go_depth_first_and_nearest_first() {
    let (scene, [r, a, b, c, d]) = family();
    assert_eq!(Vec::from_iter(scene.nodes()), [r, a, c, d, b]);
    assert_eq!(
        Vec::from_iter(scene.node(r).unwrap().descendants()),
        [a, c, d, b]
    );
    assert_eq!(Vec::from_iter(scene.node(d).unwrap().ancestors()), [a, r]);
}

#[test]
fn a_tree_despawns_from_the_leaves_up() {
    let (mut scene, [r, a, b, c, d]) = family();
    scene.despawn_tree(a).unwrap();
    assert_eq!(scene.removals(), [d, c, a]);
    assert_eq!(Vec::from_iter(scene.nodes()), [r, b]);
}

#[test]
fn a_detached_subtree_is_reported_once() {
    let (mut scene, [_, a, b, c, d]) = family();
    scene.set_parent(a, Some(b)).unwrap();
    assert_eq!(scene.removals(), []);
    scene.detach(a).unwrap();
    assert_eq!(scene.removals(), [a, c, d]);
    assert_eq!(scene.removals(), []);
    scene.despawn_tree(a).unwrap();
    assert_eq!(scene.removals(), []);
}

#[test]
fn a_node_attached_again_before_the_drain_is_not_reported() {
    let (mut scene, [r, a, _, c, d]) = family();
    scene.detach(a).unwrap();
    scene.set_parent(c, Some(r)).unwrap();
    assert_eq!(scene.removals(), [a, d]);
}

#[test]
fn only_an_explicit_move_reorders_siblings() {
    let mut scene = Scene::new();
    let [parent, stranger] = [(); 2].map(|()| scene.spawn(None).unwrap());
    let [a, b, c] = [(); 3].map(|()| scene.spawn(Some(parent)).unwrap());
    scene.update();

    scene.set_parent(a, Some(parent)).unwrap();
    assert_eq!(scene.detach_child(stranger, b), Ok(false));
    assert_eq!(scene.children_of(parent), [a, b, c]);
    assert!(scene.frame().is_some(), "neither call changes anything");

    scene.move_to_end(a).unwrap();
    assert_eq!(scene.children_of(parent), [b, c, a]);
}

#[test]
fn children_by_id_are_in_creation_order_though_slots_are_reused() {
    let mut scene = Scene::new();
    let [parent, doomed] = scene.chain();
    let first = scene.spawn(None).unwrap();
    scene.despawn(doomed).unwrap();
    let [second, third] = [(); 2].map(|()| scene.spawn(None).unwrap());
    scene
        .set_parent_batch(&[third, first, second].map(|id| (id, Some(parent))))
        .unwrap();

    assert_eq!(scene.children_of(parent), [third, first, second]);
    assert_eq!(
        Vec::from_iter(scene.node(parent).unwrap().children_by_stable_id()),
        [first, second, third]
    );
}

#[test]
fn a_cycle_or_a_dead_parent_is_an_error_that_changes_nothing() {
    let mut scene = Scene::new();
    let [root, middle, leaf, dead] = scene.chain();
    scene.despawn(dead).unwrap();

    assert_eq!(
        scene.set_parent(root, Some(leaf)),
        Err(Error::Cycle {
            node: root,
            parent: leaf
        })
    );
    let onto_itself = Error::Cycle {
        node: middle,
        parent: middle,
    };
    assert_eq!(scene.set_parent(middle, Some(middle)), Err(onto_itself));
    assert_eq!(
        scene.set_parent(leaf, Some(dead)),
        Err(Error::DeadNode(dead))
    );
    assert_eq!(scene.spawn(Some(dead)), Err(Error::DeadNode(dead)));

    assert_eq!(
        Vec::from_iter(scene.node(leaf).unwrap().ancestors()),
        [middle, root]
    );
    assert_eq!(Vec::from_iter(scene.nodes()), [root, middle, leaf]);
}

#[test]
fn a_batch_whose_moves_make_a_cycle_together_is_undone() {
    let (mut scene, [r, a, b, c, d]) = family();
    let outcome = scene.set_parent_batch(&[(c, Some(b)), (b, Some(d)), (a, Some(c))]);
    assert_eq!(outcome, Err(Error::Cycle { node: a, parent: c }));
    assert_eq!(Vec::from_iter(scene.nodes()), [r, a, c, d, b]);
    assert_eq!(scene.children_of(r), [a, b]);
}

#[test]
fn despawning_one_node_makes_roots_of_its_children() {
    let mut scene = Scene::new();
    let [root, middle, kid, grandkid] = scene.chain();
    scene.place(middle, [5.0, 0.0, 0.0]);
    scene.place(kid, [1.0, 0.0, 0.0]);
    scene.update();
    scene.despawn(middle).unwrap();
    scene.update();

    assert_eq!(Vec::from_iter(scene.roots()), [root, kid]);
    assert_eq!(scene.children_of(kid), [grandkid]);
    assert_eq!(scene.position_of(kid), [1.0, 0.0, 0.0]);
}

#[test]
fn a_clone_shares_geometry_and_nothing_else() {
    let (mut scene, [r, a, _, c, d]) = family();
    let geometry = Some(scene.add_geometry(cube(1.0)).unwrap());
    scene
        .node_mut(c)
        .unwrap()
        .set_name("door")
        .set_position(Y)
        .set_geometry(geometry)
        .unwrap();

    let map = scene.clone_tree(a).unwrap();
    let [a2, c2, d2] = [a, c, d].map(|old| map.get(old).unwrap());
    assert_eq!((scene.len(), scene.geometry_count()), (8, 1));
    assert_eq!(Vec::from_iter(scene.roots()), [r, a2]);
    assert_eq!(scene.children_of(a2), [c2, d2]);
    let copy = scene.node(c2).unwrap();
    assert_eq!(
        (copy.name(), copy.transform(), copy.geometry()),
        ("door", at(Y), geometry)
    );

    scene.place(a2, Z);
    assert_eq!(
        [c, c2].map(|id| scene.position_of(id)),
        [Y, [0.0, 1.0, 1.0]]
    );
}

#[test]
fn a_restore_revives_old_handles_and_never_reissues_later_ones() {
    let (mut scene, [r, a, b, c, d]) = family();
    let snapshot = scene.snapshot();
    scene.despawn_tree(a).unwrap();
    let later = scene.forest(Some(b), 10, None, |_| None);

    scene.restore(&snapshot).unwrap();
    assert_eq!(Vec::from_iter(scene.nodes()), [r, a, c, d, b]);
    scene.despawn_tree(r).unwrap();
    scene.forest(None, 100, None, |_| None);
    assert!(later.iter().all(|&id| !scene.contains(id)));
    assert_eq!(Scene::new().restore(&snapshot), Err(Error::ForeignSnapshot));
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "starts a thread")]
fn a_scene_built_on_another_thread_is_grafted() {
    let build = || {
        let mut tile = Scene::new();
        let node = tile.solid(None, at(Y), cube(1.0));
        (tile, node)
    };
    let (mut tile, old) = std::thread::spawn(build).join().unwrap();
    let mut scene = Scene::new();
    let anchor = scene.solid(None, at(Z), cube(9.0));

    let new = scene
        .graft(Some(anchor), &mut tile)
        .unwrap()
        .get(old)
        .unwrap();
    assert_box(
        scene.update().world_bounds(new).unwrap(),
        [-1.0, 0.0, 0.0],
        [1.0, 2.0, 2.0],
    );
    assert!(tile.is_empty() && !tile.contains(old));
}

#[test]
fn a_node_that_a_restore_revives_detached_is_not_reported_again() {
    let mut scene = Scene::new();
    scene.track_removals(true);
    let node = scene.spawn(None).unwrap();
    let mut removed = Vec::new();
    scene.detach(node).unwrap();
    let snapshot = scene.snapshot();
    scene.despawn(node).unwrap();
    scene.drain_removals(&mut removed);
    assert_eq!(removed, [node]);

    scene.restore(&snapshot).unwrap();
    scene.despawn(node).unwrap();
    scene.drain_removals(&mut removed);
    assert_eq!(removed, []);
}
