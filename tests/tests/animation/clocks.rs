//! How time passes for a clip.

use pleach::{Error, Playback, Repeat};

use crate::support::*;

fn xs(playback: Playback, steps: &[f64]) -> Vec<f32> {
    let mut rig = Rig::new(&[0.0]);
    rig.player().play(playback).unwrap();
    steps.iter().map(|&seconds| rig.step(seconds)[0]).collect()
}

#[test]
fn a_clip_plays_once_loops_or_turns_back_at_any_speed() {
    let played = |repeat, speed| {
        Playback::new(&moving_to(0, 8.0))
            .with_repeat(repeat)
            .with_speed(speed)
    };
    let steps = [0.75, 0.5, 1.0];
    assert_eq!(xs(played(Repeat::Once, 1.0), &steps), [6.0, 8.0, 8.0]);
    assert_eq!(xs(played(Repeat::Loop, 1.0), &steps), [6.0, 2.0, 2.0]);
    assert_eq!(xs(played(Repeat::PingPong, 1.0), &steps), [6.0, 6.0, 2.0]);
    assert_eq!(xs(played(Repeat::Loop, -0.5), &steps), [5.0, 3.0, 7.0]);
    assert_eq!(
        xs(played(Repeat::Once, -1.0).starting_at(1.0), &steps),
        [2.0, 0.0, 0.0]
    );
    assert_eq!(
        xs(played(Repeat::PingPong, 0.0).starting_at(-0.25), &steps),
        [2.0; 3]
    );
    let absurd = xs(played(Repeat::Loop, f32::MAX), &[f64::MAX, 1e-300]);
    assert!(absurd.iter().all(|x| (0.0..=8.0).contains(x)), "{absurd:?}");
}

#[test]
fn case_125_the_phase_is_right_after_ten_hours() {
    let (mut rig, walk) = (Rig::new(&[0.0]), moving_to(0, 2.0));
    rig.player()
        .play(Playback::new(&walk).starting_at(0.25))
        .unwrap();
    for _ in 0..10 * 3600 * 60 {
        rig.scene.animate(1.0 / 60.0).unwrap();
    }
    assert!((rig.player().playbacks()[0].time() - 0.25).abs() < 1e-6);
}

#[test]
fn a_paused_or_finished_player_writes_nothing_until_it_is_changed() {
    let (mut rig, walk) = (Rig::new(&[0.0]), moving_to(0, 8.0));
    rig.player()
        .play(Playback::new(&walk).with_repeat(Repeat::Once))
        .unwrap();
    rig.step(0.25);
    rig.player().set_paused(true);
    assert_eq!(rig.step(0.25), [2.0]);
    let is_idle = |rig: &mut Rig| {
        rig.scene
            .node_mut(rig.joints[0])
            .unwrap()
            .set_position([-1.0; 3]);
        let version = rig.scene.version();
        rig.step(0.25) == [-1.0] && rig.scene.version() == version
    };
    assert!(is_idle(&mut rig));
    rig.player().playback_mut(&walk).unwrap().seek(0.5).unwrap();
    assert_eq!(rig.step(0.25), [4.0]);
    rig.player().set_paused(false);
    assert_eq!(rig.step(0.25), [6.0]);
    assert!(!rig.player().playbacks()[0].is_finished());
    assert_eq!(rig.step(1.0), [8.0]);
    assert!(
        rig.scene
            .player(rig.root)
            .unwrap()
            .playback(&walk)
            .unwrap()
            .is_finished()
    );
    assert!(is_idle(&mut rig));
}

#[test]
fn a_player_waits_while_its_node_is_disabled_or_detached_and_goes_on_however_that_ends() {
    type Edit = fn(&mut pleach::Scene, pleach::NodeId, pleach::NodeId);
    let disable: Edit = |scene, parent, _| _ = scene.node_mut(parent).unwrap().set_enabled(false);
    let detach: Edit = |scene, parent, _| scene.detach(parent).unwrap();
    let ways: [(Edit, Edit); 6] = [
        (disable, |scene, parent, _| {
            _ = scene.node_mut(parent).unwrap().set_enabled(true)
        }),
        (disable, |scene, _, root| {
            scene.set_parent(root, None).unwrap()
        }),
        (disable, |scene, _, root| {
            scene.set_parent_batch(&[(root, None)]).unwrap()
        }),
        (disable, |scene, parent, _| scene.despawn(parent).unwrap()),
        (detach, |scene, parent, _| {
            scene.set_parent(parent, None).unwrap()
        }),
        (detach, |scene, _, root| {
            scene.set_parent(root, None).unwrap()
        }),
    ];
    for (halt, resume) in ways {
        let mut rig = Rig::new(&[0.0]);
        let parent = rig.scene.spawn(None).unwrap();
        rig.scene.set_parent(rig.root, Some(parent)).unwrap();
        rig.player().play(&moving_to(0, 8.0)).unwrap();
        rig.step(0.25);
        halt(&mut rig.scene, parent, rig.root);
        assert_eq!(rig.step(0.25), [2.0]);
        let version = rig.scene.version();
        assert_eq!((rig.step(0.25), rig.scene.version()), (vec![2.0], version));
        resume(&mut rig.scene, parent, rig.root);
        assert_eq!(rig.step(0.25), [4.0]);
    }
}

#[test]
fn numbers_that_mean_nothing_are_refused_and_change_nothing() {
    let (mut rig, walk) = (Rig::new(&[0.0]), moving_to(0, 8.0));
    let mut player = rig.player();
    player.play(&walk).unwrap();
    let new = || Playback::new(&walk);
    for (playback, error) in [
        (new().with_speed(f32::NAN), Error::InvalidTime),
        (new().starting_at(f64::INFINITY), Error::InvalidTime),
        (new().with_weight(-0.5), Error::InvalidBlendWeight),
        (new().with_weight(f32::NAN), Error::InvalidBlendWeight),
        (new().with_mask([2.0]), Error::InvalidBlendWeight),
        (
            Playback::new(&moving_to(1, 1.0)),
            Error::TooFewTargets {
                needed: 2,
                given: 1,
            },
        ),
    ] {
        assert_eq!(player.play(playback).err(), Some(error));
    }
    assert_eq!(
        player.cross_fade(&walk, -1.0).err(),
        Some(Error::InvalidTime)
    );
    let mut playing = player.playback_mut(&walk).unwrap();
    assert_eq!(playing.seek(f64::NAN).err(), Some(Error::InvalidTime));
    assert_eq!(
        playing.fade_to(0.5, f64::NAN).err(),
        Some(Error::InvalidTime)
    );
    assert_eq!(player.playbacks(), [new()]);
    for seconds in [-1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(rig.scene.animate(seconds), Err(Error::InvalidTime));
    }
    let joint = rig.joints[0];
    assert_eq!(rig.scene.player(joint).err(), Some(Error::NoPlayer(joint)));
    assert_eq!(
        rig.scene.insert_player(joint, [joint; 2]).err(),
        Some(Error::DuplicateTarget(joint))
    );
}

#[test]
fn a_clip_that_has_been_replaced_does_not_keep_its_player_writing() {
    let mut rig = Rig::new(&[0.0]);
    rig.player().play(&moving_to(0, 8.0)).unwrap();
    assert_eq!(rig.step(0.25), [2.0]);
    rig.player().play(&held_at(0, 5.0)).unwrap();
    assert_eq!(rig.step(0.25), [5.0]);
    let joint = rig.joints[0];
    rig.scene.node_mut(joint).unwrap().set_position([-1.0; 3]);
    assert_eq!(rig.step(0.25), [-1.0]);
}
