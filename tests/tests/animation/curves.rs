//! One clip's values at a time.

use pleach::{
    AnimatedProperty, AnimationClip, Channel, Error, Interpolation::*, KeyFault, Limit, Playback,
    Quat, Repeat,
};

use crate::support::*;

fn posed(channel: Channel, time: f64) -> Rig {
    let mut rig = Rig::new(&[-1.0]);
    let playback = Playback::new(&clip([channel])).with_repeat(Repeat::Once);
    rig.player().play(playback).unwrap();
    rig.step(time);
    rig
}

fn rotation(rig: &Rig) -> [f32; 4] {
    rig.joint(0).rotation().into()
}

#[test]
fn case_119_a_rotation_takes_the_short_way_round() {
    let ends = [[0.0, 0.0, 0.0, 1.0], [0.0, 0.0, -0.17365, -0.98481]];
    let halfway = [0.0, 0.0, 0.08716, 0.99619];
    assert_near(
        rotation(&posed(turning(0, &[0.0, 1.0], &ends), 0.5)),
        halfway,
    );

    let mut rig = Rig::new(&[0.0]);
    for end in ends {
        rig.player()
            .blend(Playback::new(&clip([turning(0, &[0.0], &[end])])).with_weight(0.5))
            .unwrap();
    }
    rig.step(0.0);
    assert_near(rotation(&rig), halfway);
}

#[test]
fn a_rotation_turns_at_a_steady_rate_however_far_apart_its_keys_are() {
    for degrees in [0.01, 1.0, 10.0, 45.0, 90.0, 150.0, 179.9f64] {
        let about_y = |degrees: f64| {
            let (sin, cos) = (degrees.to_radians() / 2.0).sin_cos();
            [0.0, sin as f32, 0.0, cos as f32]
        };
        for share in [0.1, 0.25, 0.5, 0.9] {
            let found = rotation(&posed(
                turning(0, &[0.0, 1.0], &[about_y(0.0), about_y(degrees)]),
                share,
            ));
            let errors = found
                .iter()
                .zip(about_y(degrees * share))
                .map(|(a, b)| (a - b).abs());
            assert!(
                errors.fold(0.0, f32::max) < 3e-7,
                "{share} of {degrees}: {found:?}"
            );
        }
    }
}

#[test]
fn channels_that_share_their_times_each_follow_their_own_keys() {
    let about_y = |angle: f32| [0.0, (angle / 2.0).sin(), 0.0, (angle / 2.0).cos()];
    // With a stride of two, the targets between the animated ones stay at rest.
    for (count, stride) in (1..=19).flat_map(|count| [(count, 1), (count, 2)]) {
        let animated = || (0..count).map(|index| 1 + index * stride);
        let channels = animated().flat_map(|target| {
            let (times, end) = ([0.0, 1.0], target as f32);
            [
                along_x(target, Linear, &times, &[0.0, 4.0 * end]),
                turning(target, &times, &[about_y(0.0), about_y(0.08 * end)]),
            ]
        });
        let mut rig = Rig::new(&[0.0; 40]);
        rig.player().play(&clip(channels)).unwrap();
        for (joint, x) in rig.step(0.25).into_iter().enumerate() {
            let is_animated = animated().any(|target| target as usize == joint);
            let right = if is_animated { joint as f32 } else { 0.0 };
            assert_eq!(x, right, "joint {joint} with {count} channels");
            let found: [f32; 4] = rig.joint(joint).rotation().into();
            assert_near(found, about_y(0.02 * right));
        }
    }
}

#[test]
fn case_120_cubic_slopes_are_per_second_and_rotations_are_normalised() {
    let curve = along_x(0, Cubic, &[0.0, 4.0], &[0.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
    assert_eq!(posed(curve, 2.0).joint(0).position().x, 0.5);

    let spline = |end: [f32; 4]| {
        let keys = [
            [0.0; 4],
            [0.0, 0.0, 0.0, 1.0],
            [0.0; 4],
            [0.0; 4],
            end,
            [0.0; 4],
        ];
        Channel::new(
            0,
            AnimatedProperty::Rotation,
            Cubic,
            [0.0, 1.0],
            keys.as_flattened(),
        )
        .unwrap()
    };
    let half = 0.5f32.sqrt();
    assert_near(
        rotation(&posed(spline([0.0, 0.0, 1.0, 0.0]), 0.5)),
        [0.0, 0.0, half, half],
    );
    // This one passes through zero.
    assert_eq!(
        posed(spline([0.0, 0.0, 0.0, -1.0]), 0.5)
            .joint(0)
            .rotation(),
        Quat::IDENTITY
    );
}

#[test]
fn case_121_cubic_morph_weights_have_their_slopes_side_by_side() {
    let values = [0.0, 0.0, 0.0, 1.0, 2.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0];
    let channel = Channel::new(0, weights(2), Cubic, [0.0, 1.0], values).unwrap();
    assert_eq!(posed(channel, 0.5).joint(0).morph_weights(), [0.75, 1.0]);
}

#[test]
fn case_122_a_channel_is_clamped_outside_its_keys() {
    let keys = |interpolation| along_x(0, interpolation, &[1.0, 2.0, 3.0], &[10.0, 20.0, 30.0]);
    assert_eq!(clip([keys(Linear)]).duration(), 3.0);
    let x = |channel, time| posed(channel, time).joint(0).position().x;
    assert_eq!(
        [0.0, 1.5, 3.0, 9.0].map(|time| x(keys(Linear), time)),
        [10.0, 15.0, 30.0, 30.0]
    );
    assert_eq!([1.999, 2.0].map(|time| x(keys(Step), time)), [10.0, 20.0]);
    assert_eq!(
        [0.0, 1.0, 5.0].map(|time| x(along_x(0, Linear, &[1.0], &[7.0]), time)),
        [7.0; 3]
    );
    assert_eq!(x(along_x(0, Step, &[0.0, 0.1], &[1.0, 2.0]), 0.1), 2.0);
}

#[test]
fn case_124_a_parent_that_no_clip_moves_keeps_its_matrix() {
    let mut rig = Rig::new(&[0.0]);
    let shear = pleach::Affine::from_rows([
        [1.0, 0.5, 0.0, 0.0],
        [0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0],
    ]);
    rig.scene
        .node_mut(rig.root)
        .unwrap()
        .set_local_matrix(shear);
    let rise = Channel::new(1, AnimatedProperty::Position, Step, [0.0], [0.0, 2.0, 0.0]).unwrap();
    rig.scene
        .insert_player(rig.root, [rig.root, rig.joints[0]])
        .unwrap()
        .play(&clip([rise]))
        .unwrap();
    rig.step(0.0);
    rig.scene.update();
    assert_eq!(rig.joint(0).world_position(), [1.0, 2.0, 0.0].into());
    assert_eq!(rig.scene.node(rig.root).unwrap().local_matrix(), shear);
}

#[test]
fn case_127_keys_that_make_no_curve_are_refused() {
    let fault =
        |times: &[f32], values: &[f32]| match Channel::new(0, weights(1), Linear, times, values) {
            Err(Error::InvalidKeys(fault)) => fault,
            other => panic!("{other:?}"),
        };
    for second in [0.5, 1.0, f32::NAN, f32::INFINITY, 2e9] {
        assert_eq!(fault(&[1.0, second], &[0.0; 2]), KeyFault::Time { key: 1 });
    }
    for value in [f32::NAN, f32::NEG_INFINITY, 2e18] {
        assert_eq!(
            fault(&[0.0, 1.0], &[0.0, value]),
            KeyFault::Value { key: 1 }
        );
    }
    assert_eq!(
        fault(&[0.0, 1.0], &[0.0; 3]),
        KeyFault::Count {
            needed: 2,
            given: 3
        }
    );
    assert_eq!(fault(&[], &[]), KeyFault::Empty);
    let zero = Channel::new(0, AnimatedProperty::Rotation, Linear, [0.0], [0.0; 4]);
    assert_eq!(zero, Err(Error::InvalidKeys(KeyFault::Value { key: 0 })));
}

#[test]
fn a_clip_refuses_channels_that_overlap_or_that_no_player_could_bind() {
    let channel = |target, first, count| {
        let property = AnimatedProperty::MorphWeights { first, count };
        Channel::new(target, property, Step, [0.0], vec![0.0; count.into()]).unwrap()
    };
    assert!(AnimationClip::new("", [channel(3, 2, 2), channel(3, 0, 2), channel(4, 0, 3)]).is_ok());
    let overlapping = AnimationClip::new("", [channel(3, 2, 2), channel(3, 0, 3)]);
    assert_eq!(overlapping, Err(Error::DuplicateChannel { target: 3 }));
    assert_eq!(
        AnimationClip::new("", [channel(u32::MAX, 0, 1)]),
        Err(Error::Limit(Limit::Nodes))
    );
}

#[test]
fn a_constant_channel_moves_nothing_after_its_first_frame() {
    let tilted = [0.1, 0.2, 0.3, 0.9];
    let channels = [
        turning(0, &[0.0, 1.0], &[tilted; 2]),
        along_x(0, Linear, &[0.0, 1.0], &[0.3; 2]),
        turning(1, &[0.0, 1.0], &[tilted, [0.0, 1.0, 0.0, 0.0]]),
    ];
    let mut rig = Rig::new(&[0.0; 2]);
    rig.player().play(&clip(channels)).unwrap();
    let mut moved = |_| {
        rig.step(0.123);
        rig.scene.update().stats().nodes_changed
    };
    assert_eq!([(); 4].map(&mut moved), [3, 1, 1, 1]);
}
