//! Several clips at once, and what a player leaves alone.

use pleach::{
    AnimatedProperty, Authority, Changed, Channel, FeedCursor, Interpolation::*, Playback, Quat,
};

use crate::support::*;

#[test]
fn case_126_a_cross_fade_takes_what_one_clip_lacks_from_the_rest_pose() {
    let mut rig = Rig::new(&[1.0, 2.0]);
    rig.player().play(&held_at(0, 11.0)).unwrap();
    assert_eq!(rig.step(0.0), [11.0, 2.0]);
    rig.player().cross_fade(&held_at(1, 22.0), 2.0).unwrap();
    assert_eq!(rig.step(1.0), [6.0, 12.0]);
    assert_eq!(rig.step(1.0), [1.0, 22.0]);
    assert_eq!(rig.player().playbacks().len(), 1);
    rig.player().stop(0.0).unwrap();
    assert_eq!(rig.step(0.0), [1.0, 2.0]);
    assert_eq!(rig.player().playbacks(), []);
}

#[test]
fn case_126_a_joint_that_another_system_owns_is_left_alone() {
    use Authority::*;
    let owners = [
        Manual, Animation, Blended, Physics, Kinematic, Constraint, Network,
    ];
    let mut rig = Rig::new(&[0.0; 7]);
    for (&joint, owner) in rig.joints.iter().zip(owners) {
        rig.scene.node_mut(joint).unwrap().set_authority(owner);
    }
    let versions = |rig: &Rig| Vec::from_iter((0..7).map(|joint| rig.joint(joint).local_version()));
    let before = versions(&rig);
    rig.player()
        .play(&clip(
            (0..7).map(|target| along_x(target, Step, &[0.0], &[5.0])),
        ))
        .unwrap();
    assert_eq!(rig.step(0.0), [5.0, 5.0, 5.0, 0.0, 0.0, 0.0, 0.0]);
    let written = versions(&rig)
        .into_iter()
        .zip(before)
        .map(|(now, before)| now - before);
    assert!(written.eq([1, 1, 1, 0, 0, 0, 0]));
    assert_eq!(rig.diagnostics(), []);
}

#[test]
fn a_layer_averages_its_clips_and_covers_the_layers_below_by_their_weight_and_mask() {
    let all_at = |x| {
        Playback::new(&clip(
            (0..4).map(|target| along_x(target, Step, &[0.0], &[x])),
        ))
    };
    let mut rig = Rig::new(&[0.0; 4]);
    rig.player()
        .blend(
            all_at(100.0)
                .on_layer(5)
                .with_weight(0.5)
                .with_mask([1.0, 0.5, 0.0]),
        )
        .unwrap();
    rig.scene
        .node_mut(rig.joints[3])
        .unwrap()
        .set_position([-1.0; 3]);
    assert_eq!(rig.step(0.0), [50.0, 25.0, 0.0, -1.0]);
    rig.player().blend(all_at(10.0).with_weight(3.0)).unwrap();
    rig.player().blend(all_at(50.0)).unwrap();
    assert_eq!(rig.step(0.0), [60.0, 40.0, 20.0, 20.0]);
    rig.player().play(all_at(0.0)).unwrap();
    assert_eq!(rig.step(0.0), [50.0, 25.0, 0.0, 0.0]);
}

#[test]
fn an_additive_clip_adds_its_difference_from_the_reference_in_the_joints_own_space() {
    let about = |axis: [f32; 3], degrees: f32| Quat::from_axis_angle(axis, degrees.to_radians());
    let [x, y, z] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let pose = |x, rotation: Quat| {
        clip([
            along_x(0, Linear, &[0.0], &[x]),
            turning(0, &[0.0], &[rotation.into()]),
        ])
    };
    let standing = pose(1.0, about(z, 30.0));
    let nod = pose(5.0, about(z, 30.0) * about(x, 80.0))
        .to_additive(&standing, 0.0)
        .unwrap();
    let mut rig = Rig::new(&[0.0]);
    rig.player()
        .blend(Playback::new(&nod).with_weight(0.25))
        .unwrap();
    rig.player().blend(&pose(10.0, about(y, 90.0))).unwrap();
    assert_eq!(rig.step(0.0), [11.0]);
    assert_near(
        <[f32; 4]>::from(rig.joint(0).rotation()),
        <[f32; 4]>::from(about(y, 90.0) * about(x, 20.0)),
    );
}

#[test]
fn morph_weights_and_visibility_blend_too_and_the_feed_reports_just_what_changed() {
    let mut rig = Rig::new(&[0.0; 2]);
    let face = rig.joints[0];
    rig.scene
        .node_mut(face)
        .unwrap()
        .set_morph_weights(&[0.5, 0.25]);
    rig.scene
        .insert_player(rig.root, rig.joints.iter().copied())
        .unwrap();
    let smile = Channel::new(
        0,
        AnimatedProperty::MorphWeights { first: 1, count: 2 },
        Step,
        [0.0],
        [0.75, 1.0],
    );
    let hide = Channel::new(1, AnimatedProperty::Visible, Step, [0.0], [0.0]);
    rig.player()
        .cross_fade(&clip([smile.unwrap(), hide.unwrap()]), 1.0)
        .unwrap();
    let mut cursor = FeedCursor::new();
    let _ = rig.scene.update().upload(&mut cursor);
    let mut step = |rig: &mut Rig| {
        rig.step(0.5);
        let changes = Vec::from_iter(rig.scene.update().upload(&mut cursor).changes());
        (
            rig.joint(0).morph_weights().to_vec(),
            rig.joint(1).is_visible(),
            changes,
        )
    };
    let (morphed, hidden) = (
        (face, Changed::MORPH_WEIGHTS),
        (rig.joints[1], Changed::STATE),
    );
    assert_eq!(step(&mut rig), (vec![0.5, 0.5, 0.5], true, vec![morphed]));
    assert_eq!(
        step(&mut rig),
        (vec![0.5, 0.75, 1.0], false, vec![morphed, hidden])
    );
    rig.player();
    assert_eq!(step(&mut rig).2, []);
    rig.player().stop(0.0).unwrap();
    assert_eq!(
        step(&mut rig),
        (vec![0.5, 0.25, 0.0], true, vec![morphed, hidden])
    );
}

#[test]
fn a_fade_that_starts_again_in_every_frame_keeps_few_clips() {
    let (mut rig, walk) = (Rig::new(&[0.0]), held_at(0, 1.0));
    for _ in 0..2000 {
        rig.player().cross_fade(&walk, 0.2).unwrap();
        rig.scene.animate(1.0 / 60.0).unwrap();
    }
    assert!(rig.player().playbacks().len() < 200);
    assert_near(rig.step(0.0), [1.0]);
}
