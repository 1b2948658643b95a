//! The travel that a player takes out of its root joint.

use std::f32::consts::FRAC_PI_2;

use pleach::{
    AnimatedProperty, Channel, Error, Interpolation::*, Playback, Quat, Repeat, RootJoint,
    Transform,
};

use crate::support::*;

fn walker(playback: Playback, joint: RootJoint) -> Rig {
    let mut rig = Rig::new(&[0.0]);
    rig.player()
        .set_root_joint(Some(joint))
        .unwrap()
        .play(playback)
        .unwrap();
    rig
}

fn motion(rig: &mut Rig, seconds: f64) -> Transform {
    rig.step(seconds);
    rig.scene.player(rig.root).unwrap().root_motion()
}

#[test]
fn case_125_root_motion_adds_up_across_loops() {
    let walk = Playback::new(&moving_to(0, 2.0)).starting_at(0.9);
    let travel = |playback: &Playback, seconds| {
        let mut rig = walker(playback.clone(), RootJoint::new(0));
        let travel = motion(&mut rig, seconds).position.x;
        assert_eq!(rig.joint(0).position().x, 0.0);
        travel
    };
    assert_near([travel(&walk, 0.2), travel(&walk, 2.5)], [0.4, 5.0]);
    assert_near([travel(&walk.clone().with_speed(-1.0), 2.5)], [-5.0]);
    assert_near(
        [travel(&walk.clone().with_repeat(Repeat::Once), 2.5)],
        [0.2],
    );
    assert_near([travel(&walk.with_repeat(Repeat::PingPong), 2.5)], [-0.6]);
}

#[test]
fn a_seek_a_pause_and_an_end_give_no_motion_and_a_blend_gives_the_mean() {
    let (walk, run) = (moving_to(0, 2.0), moving_to(0, 6.0));
    let mut rig = walker(
        Playback::new(&walk).with_repeat(Repeat::Once),
        RootJoint::new(0),
    );
    rig.player().playback_mut(&walk).unwrap().seek(0.5).unwrap();
    assert_eq!(
        [0.25, 1.0, 1.0, 1.0].map(|seconds| motion(&mut rig, seconds).position.x),
        [0.5, 0.5, 0.0, 0.0]
    );
    rig.player().play(&walk).unwrap();
    rig.player().blend(&run).unwrap();
    assert_eq!(motion(&mut rig, 0.5).position.x, 2.0);
    rig.player().set_paused(true);
    assert_eq!(motion(&mut rig, 0.5), Transform::IDENTITY);
    rig.player().set_paused(false);
    assert_eq!(motion(&mut rig, 0.5).position.x, 2.0);
    rig.scene.node_mut(rig.root).unwrap().set_enabled(false);
    assert_eq!(motion(&mut rig, 0.5), Transform::IDENTITY);
}

#[test]
fn applying_the_motion_puts_the_joint_where_the_clip_has_it_and_four_quarter_turns_close_a_circle()
{
    let path = [1.0, 1.0, 0.0, 2.0, 1.5, -1.0, 3.0, 1.0, -4.0];
    let lean = Quat::from_axis_angle([1.0, 0.0, 0.0], 0.3);
    let ends = [
        lean,
        Quat::from_axis_angle([0.0, 1.0, 0.0], FRAC_PI_2) * lean,
    ]
    .map(<[f32; 4]>::from);
    let position =
        Channel::new(0, AnimatedProperty::Position, Linear, [0.0, 0.5, 1.0], path).unwrap();
    let curve = clip([position, turning(0, &[0.0, 1.0], &ends)]);
    for joint in [
        RootJoint::new(0).turning(),
        RootJoint::new(0).on_ground([0.0, 2.0, 0.0]).turning(),
    ] {
        let (mut rig, mut plain) = (walker(Playback::new(&curve), joint), Rig::new(&[0.0]));
        plain.player().play(&curve).unwrap();
        for seconds in [0.25, 0.25, 0.25, 4.0] {
            let (motion, facing) = (
                motion(&mut rig, seconds),
                rig.scene.node(rig.root).unwrap().rotation(),
            );
            let mut root = rig.scene.node_mut(rig.root).unwrap();
            root.translate(facing * motion.position)
                .set_rotation(facing * motion.rotation);
            plain.step(seconds);
            let [found, right] =
                [&rig, &plain].map(|rig| rig.joint(0).world_matrix().to_cols_array());
            assert_near(found, right);
        }
        let height = if joint == RootJoint::new(0).turning() {
            1.0
        } else {
            1.25
        };
        assert_eq!(rig.joint(0).position(), [1.0, height, 0.0].into());
    }
}

#[test]
fn a_root_joint_needs_a_target_and_an_up_axis() {
    let mut rig = Rig::new(&[0.0]);
    let mut error = |joint| rig.player().set_root_joint(Some(joint)).err();
    assert_eq!(
        error(RootJoint::new(1)),
        Some(Error::TooFewTargets {
            needed: 2,
            given: 1
        })
    );
    assert_eq!(
        error(RootJoint::new(0).on_ground([0.0; 3])),
        Some(Error::InvalidUp)
    );
}
