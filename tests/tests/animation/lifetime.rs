//! What becomes of a player when its nodes are copied, moved or despawned.

use std::collections::HashSet;

use pleach::{Diagnostic, Error, NodeId, Scene};

use crate::support::*;

fn x_of(scene: &Scene, node: NodeId) -> f32 {
    scene.node(node).unwrap().position().x
}

/// A quarter of the way through a fade from rest to X = 8, and with a morph weight.
fn fading() -> Rig {
    let mut rig = Rig::new(&[0.0]);
    rig.scene
        .node_mut(rig.joints[0])
        .unwrap()
        .set_morph_weights(&[0.5]);
    rig.player().cross_fade(&held_at(0, 8.0), 1.0).unwrap();
    assert_eq!(rig.step(0.25), [2.0]);
    rig
}

#[test]
fn a_clone_plays_on_by_itself_from_the_same_rest_pose() {
    let mut rig = fading();
    let map = rig.scene.clone_tree(rig.root).unwrap();
    rig.player().set_paused(true);
    assert_eq!(rig.step(0.25), [2.0]);
    let copy = map.get(rig.joints[0]).unwrap();
    assert_eq!(
        (
            x_of(&rig.scene, copy),
            rig.scene.node(copy).unwrap().morph_weights()
        ),
        (4.0, &[0.5][..])
    );
}

#[test]
fn a_graft_brings_the_player_along() {
    let (mut rig, mut scene) = (fading(), Scene::new());
    scene.spawn(None).unwrap();
    let joint = scene
        .graft(None, &mut rig.scene)
        .unwrap()
        .get(rig.joints[0])
        .unwrap();
    scene.animate(0.25).unwrap();
    assert_eq!(
        (
            x_of(&scene, joint),
            scene.node(joint).unwrap().morph_weights()
        ),
        (4.0, &[0.5][..])
    );
    assert!(rig.step(0.25).is_empty());
}

#[test]
fn a_restore_brings_back_the_player_and_its_clock() {
    let mut rig = fading();
    let snapshot = rig.scene.snapshot();
    assert_eq!(rig.step(0.5), [6.0]);
    rig.scene.despawn_tree(rig.root).unwrap();
    rig.scene.restore(&snapshot).unwrap();
    assert_eq!(rig.step(0.25), [4.0]);
    rig.scene.remove_player(rig.root).unwrap();
    assert_eq!(rig.step(0.25), [4.0]);
    assert_eq!(
        rig.scene.remove_player(rig.root),
        Err(Error::NoPlayer(rig.root))
    );
}

#[test]
fn case_127_a_target_that_is_despawned_is_reported_once_and_its_slot_is_left_alone() {
    let mut rig = Rig::new(&[0.0; 2]);
    for target in 0..2 {
        rig.player().blend(&moving_to(target, 8.0)).unwrap();
    }
    rig.step(0.25);
    rig.scene.update();
    rig.scene.despawn(rig.joints[1]).unwrap();
    let newcomer = rig.scene.spawn(Some(rig.root)).unwrap();
    rig.scene.update();
    assert_eq!([rig.step(0.25), rig.step(0.25)], [[4.0], [6.0]]);
    assert_eq!(x_of(&rig.scene, newcomer), 0.0);
    let diagnostics = rig.diagnostics();
    let [Diagnostic::TargetDespawned { node, target, .. }] = diagnostics[..] else {
        panic!("{diagnostics:?}");
    };
    assert_eq!((node, target), (rig.root, rig.joints[1]));
    assert_eq!(rig.player().targets()[1], NodeId::DEAD);
}

#[test]
fn of_two_players_on_one_node_the_later_in_the_tree_wins() {
    let mut rig = Rig::new(&[0.0; 2]);
    let other = rig.scene.spawn(None).unwrap();
    rig.scene
        .insert_player(other, [rig.joints[1]])
        .unwrap()
        .play(&moving_to(0, -8.0))
        .unwrap();
    for target in 0..2 {
        rig.player().blend(&moving_to(target, 8.0)).unwrap();
    }
    assert_eq!(rig.step(0.25), [2.0, -2.0]);
    rig.scene.move_after(rig.root, other).unwrap();
    assert_eq!(rig.step(0.25), [4.0, 4.0]);
}

#[test]
fn a_written_position_replaces_a_precise_one_and_an_explicit_matrix() {
    let mut rig = Rig::new(&[0.0; 2]);
    rig.scene
        .node_mut(rig.joints[0])
        .unwrap()
        .set_precise_position([1e9 + 0.5, 0.0, 0.0]);
    rig.scene
        .node_mut(rig.joints[1])
        .unwrap()
        .set_local_matrix(pleach::Affine::IDENTITY);
    for x in [1.0, 1e9] {
        rig.player().play(&held_at(0, x)).unwrap();
        rig.player().blend(&held_at(1, x)).unwrap();
        rig.step(0.0);
    }
    assert_eq!(rig.joint(0).precise_position(), [1e9, 0.0, 0.0]);
    assert!(!rig.joint(1).has_explicit_matrix());
}

#[test]
fn a_precise_position_outlasts_an_overruled_player_whichever_is_stepped_first() {
    const PRECISE: [f64; 3] = [1e9 + 0.5, 0.0, 0.0];
    for is_winner_first in [false, true] {
        let mut scene = Scene::new();
        let [target, loser, winner] = [(); 3].map(|()| scene.spawn(None).unwrap());
        (scene.node_mut(target).unwrap()).set_precise_position(PRECISE);
        let mut players = [(loser, 1.0), (winner, 1e9)];
        if is_winner_first {
            players.reverse();
        }
        for (node, x) in players {
            let mut player = scene.insert_player(node, [target]).unwrap();
            player.play(&held_at(0, x)).unwrap();
        }
        scene.animate(0.0).unwrap();
        assert_eq!(scene.node(target).unwrap().precise_position(), PRECISE);
    }
}

#[test]
fn a_copy_of_a_paused_player_leaves_the_edits_of_its_targets() {
    let mut rig = fading();
    rig.player().set_paused(true);
    rig.step(0.25);
    let joint = rig.joints[0];
    rig.scene.node_mut(joint).unwrap().set_position([-1.0; 3]);
    let clone = rig.scene.clone_tree(rig.root).unwrap();
    rig.step(0.25);
    assert_eq!(x_of(&rig.scene, clone.get(joint).unwrap()), -1.0);

    let mut scene = Scene::new();
    let graft = scene.graft(None, &mut rig.scene).unwrap();
    let [root, joint] = [rig.root, joint].map(|old| graft.get(old).unwrap());
    scene.animate(0.25).unwrap();
    assert_eq!(x_of(&scene, joint), -1.0);
    scene.player_mut(root).unwrap().set_paused(false);
    scene.animate(0.25).unwrap();
    assert_eq!(x_of(&scene, joint), 4.0);
}

#[test]
fn a_clip_and_its_clones_are_one_key_of_a_map() {
    let (clip, alike) = (held_at(0, 1.0), held_at(0, 1.0));
    let keys = HashSet::from([clip.clone(), clip, alike]);
    assert_eq!(keys.len(), 2);
}
