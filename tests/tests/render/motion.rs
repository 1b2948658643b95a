//! The world matrices of the last rendered frame.

use pleach::{FeedCursor, NodeId, Scene};

use crate::stage::*;

/// A scene that tracks motion, after a frame with a parent and a child at the origin.
fn rendered_once() -> (Scene, [NodeId; 2]) {
    let mut scene = Scene::new();
    scene.track_motion(true);
    let nodes = scene.chain();
    scene.end_frame();
    (scene, nodes)
}

/// Where a node was along x, and where it is.
fn track(scene: &Scene, node: NodeId) -> [f32; 2] {
    let node = scene.node(node).unwrap();
    [node.previous_world_matrix(), node.world_matrix()].map(|matrix| matrix.translation().x)
}

#[test]
fn a_node_that_stops_has_no_motion_and_is_uploaded_once_more() {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    scene.track_motion(true);
    let [node] = scene.chain();
    let writes: [&[f32]; 4] = [&[0.0], &[1.0, 4.0], &[], &[]];
    let frames = writes.map(|writes| {
        for &x in writes {
            scene.place(node, [x, 0.0, 0.0]);
            scene.update();
        }
        let uploads = scene.update().feed(&mut cursor).slots().len();
        let [was, is] = track(&scene, node);
        scene.end_frame();
        (is - was, uploads)
    });
    assert_eq!(frames, [(0.0, 1), (4.0, 1), (0.0, 1), (0.0, 0)]);
}

#[test]
fn ending_a_frame_takes_in_writes_that_no_update_has_seen() {
    let (mut scene, [parent, child]) = rendered_once();
    scene.place(parent, [3.0, 0.0, 0.0]);
    assert_eq!(track(&scene, child), [0.0, 3.0]);
    scene.end_frame();
    assert_eq!(track(&scene, child), [3.0, 3.0]);
}

#[test]
fn a_teleport_stills_a_subtree_for_one_frame_wherever_it_goes_afterwards() -> Outcome {
    let (mut scene, [parent, child]) = rendered_once();
    scene
        .node_mut(parent)?
        .teleport()
        .set_position([9.0, 0.0, 0.0]);
    assert_eq!(track(&scene, child), [9.0, 9.0]);
    scene.end_frame();
    scene.node_mut(child)?.teleport();
    scene.place(parent, [10.0, 0.0, 0.0]);
    assert_eq!(
        [parent, child].map(|node| track(&scene, node)),
        [[9.0, 10.0], [10.0, 10.0]]
    );
    Ok(())
}

#[test]
fn a_new_node_does_not_inherit_the_past_of_its_slot() -> Outcome {
    let (mut scene, [_, old]) = rendered_once();
    scene.despawn(old)?;
    let new = scene.block(None, [5.0, 0.0, 0.0]);
    scene.update();
    assert_eq!(
        (new.gpu_slot(), track(&scene, new)),
        (old.gpu_slot(), [5.0, 5.0])
    );
    Ok(())
}

#[test]
fn there_is_motion_only_from_the_first_frame_after_tracking_starts() {
    let mut scene = Scene::new();
    let [node, _] = scene.chain();
    let step = |scene: &mut Scene, x: f32, tracks: bool| {
        scene.update();
        scene.track_motion(tracks);
        scene.end_frame();
        scene.place(node, [x, 0.0, 0.0]);
        track(scene, node)
    };
    assert_eq!(step(&mut scene, 1.0, false), [1.0, 1.0]);
    assert_eq!(step(&mut scene, 2.0, true), [1.0, 2.0]);
    scene.track_motion(true);
    assert_eq!(track(&scene, node), [1.0, 2.0]);
    assert_eq!(step(&mut scene, 3.0, false), [3.0, 3.0]);
}

#[test]
fn a_restore_moves_the_nodes_that_stay_and_revived_ones_are_new() -> Outcome {
    let (mut scene, [parent, child]) = rendered_once();
    let snapshot = scene.snapshot();
    scene.place(parent, [6.0, 0.0, 0.0]);
    scene.end_frame();
    scene.despawn(child)?;
    scene.restore(&snapshot)?;
    assert_eq!(
        [parent, child].map(|node| track(&scene, node)),
        [[6.0, 0.0], [0.0, 0.0]]
    );
    scene.end_frame();
    assert_eq!(track(&scene, parent), [0.0, 0.0]);
    Ok(())
}

#[test]
fn after_a_change_of_origin_the_past_is_relative_to_the_old_one() -> Outcome {
    let (mut scene, [still, teleported]) = rendered_once();
    scene.set_origin([100.0, 0.0, 0.0])?;
    scene
        .node_mut(teleported)?
        .set_position([7.0, 0.0, 0.0])
        .teleport();
    let new = scene.block(None, [2.0, 0.0, 0.0]);
    let tracks = |scene: &Scene| [still, teleported, new].map(|node| track(scene, node));
    // None of them has moved as far as the last frame's camera can tell.
    assert_eq!(tracks(&scene), [[0.0, -100.0], [7.0, -93.0], [2.0, -98.0]]);
    scene.end_frame();
    assert_eq!(tracks(&scene), [[-100.0; 2], [-93.0; 2], [-98.0; 2]]);
    Ok(())
}

#[test]
fn each_kind_of_tracking_says_whether_it_is_on() {
    let mut scene = Scene::new();
    let tracked = |s: &Scene| {
        [
            s.tracks_motion(),
            s.tracks_removals(),
            s.tracks_hierarchy_changes(),
        ]
    };
    assert_eq!(tracked(&scene), [false; 3]);
    scene.track_motion(true);
    assert_eq!(tracked(&scene), [true, false, false]);
    scene.track_removals(true);
    assert_eq!(tracked(&scene), [true, true, false]);
    scene.track_hierarchy_changes(true);
    assert_eq!(tracked(&scene), [true; 3]);
}

#[test]
fn a_node_that_comes_back_from_being_detached_has_no_motion() {
    type Attach = fn(&mut Scene, NodeId, NodeId);
    let ways: [Attach; 5] = [
        |scene, node, _| scene.set_parent(node, None).unwrap(),
        |scene, node, root| scene.set_parent_keep_world(node, Some(root)).unwrap(),
        |scene, node, root| scene.set_parent_batch(&[(node, Some(root))]).unwrap(),
        |scene, node, root| scene.move_before(node, root).unwrap(),
        |scene, node, root| scene.set_parent_at(node, Some(root), 0).unwrap(),
    ];
    for attach in ways {
        let ((mut scene, [node, child]), mut cursor) = (rendered_once(), FeedCursor::new());
        let [root] = scene.chain();
        scene.place(node, [300.0, 0.0, 0.0]);
        scene.end_frame();
        scene.detach(node).unwrap();
        for _ in 0..3 {
            scene.update().feed(&mut cursor);
            scene.end_frame();
        }
        scene.place(node, [1.0, 0.0, 0.0]);
        attach(&mut scene, node, root);
        assert_eq!(scene.update().feed(&mut cursor).added(), [node, child]);
        assert_eq!([track(&scene, node), track(&scene, child)], [[1.0; 2]; 2]);

        scene.end_frame();
        scene.place(node, [2.0, 0.0, 0.0]);
        assert_eq!(track(&scene, child), [1.0, 2.0]);
    }
}

#[test]
fn a_node_that_a_restore_attaches_has_no_motion() {
    let (mut scene, [node, child]) = rendered_once();
    let attached = scene.snapshot();
    scene.place(node, [300.0, 0.0, 0.0]);
    scene.detach(node).unwrap();
    scene.end_frame();
    scene.restore(&attached).unwrap();
    assert_eq!(track(&scene, child), [0.0; 2]);
}

#[test]
fn a_node_that_leaves_and_returns_within_one_frame_keeps_its_motion() {
    let (mut scene, [node, child]) = rendered_once();
    scene.detach(node).unwrap();
    scene.place(node, [5.0, 0.0, 0.0]);
    scene.set_parent(node, None).unwrap();
    assert_eq!(track(&scene, child), [0.0, 5.0]);
}
