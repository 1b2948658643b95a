//! Axis and angle, and Euler angles, both ways.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, PI};

use pleach::{Euler, Quat, Scene, Vec3};

use crate::probes::*;

#[test]
fn an_axis_may_have_any_length_and_none_is_no_rotation() {
    for length in [5.0, 1e-40, f32::MAX] {
        assert_turn(
            turn([0.0, 0.0, length], 90.0),
            [0.0, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2],
        );
    }
    for length in [0.0, f32::NAN, f32::INFINITY] {
        assert_eq!(turn([0.0, 0.0, length], 90.0), Quat::IDENTITY);
    }
}

#[test]
fn an_axis_and_an_angle_come_back_from_either_sign_and_any_length() {
    assert_eq!(Quat::IDENTITY.to_axis_angle(), (Vec3::unit_x(), 0.0));
    for mut dice in Dice::each(500) {
        let (rotation, [factor]) = (dice.rotation(), dice.numbers(9.0));
        let (axis, radians) =
            Quat::from(<[f32; 4]>::from(rotation).map(|n| n * factor)).to_axis_angle();
        assert!((0.0..=PI).contains(&radians));
        assert_near([axis.mag()], [1.0]);
        assert_turn(Quat::from_axis_angle(axis, radians), rotation);
    }
}

#[test]
fn yaw_turns_left_pitch_lifts_the_nose_and_roll_the_right_side() -> Outcome {
    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    scene
        .node_mut(id)?
        .set_rotation(Euler::from_degrees(90.0, 30.0, 0.0));
    let node = scene.node(id)?;
    assert_turn(node.rotation(), [0.18301, 0.68301, -0.18301, 0.68301]);
    assert_near(node.world_direction(), [-0.86603, 0.5, 0.0]);
    assert_near(
        Quat::from(Euler::from_radians(0.0, 0.0, FRAC_PI_2)).rotate(X),
        Y,
    );
    Ok(())
}

#[test]
fn angles_are_yaw_times_pitch_times_roll_and_come_back() {
    for mut dice in Dice::each(2000) {
        let ([yaw, roll], [pitch]) = (dice.numbers(179.0), dice.numbers(85.0));
        let rotation = Quat::from(Euler::from_degrees(yaw, pitch, roll));
        assert_turn(rotation, turn(Y, yaw) * turn(X, pitch) * turn(Z, roll));
        for factor in [1.0, -3.0] {
            let same = Quat::from(<[f32; 4]>::from(rotation).map(|n| n * factor));
            let hundredths = |degrees: [f32; 3]| degrees.map(|n| n / 100.0);
            assert_near(
                hundredths(same.to_euler().to_degrees()),
                hundredths([yaw, pitch, roll]),
            );
        }
    }
}

#[test]
fn angles_give_the_same_rotation_at_near_and_past_the_poles() {
    for mut dice in Dice::each(300) {
        for short_by in [0.0, 1e-5, 1e-4, 1e-3, 0.1, -1e-4, -40.0] {
            for pole in [90.0, -90.0_f32] {
                let [yaw, roll] = dice.numbers(400.0);
                let pitch = pole - pole.signum() * short_by;
                let rotation = Quat::from(Euler::from_degrees(yaw, pitch, roll));
                let angles = rotation.to_euler();
                assert_turn(angles.into(), rotation);
                assert!(
                    angles.pitch.abs() <= FRAC_PI_2
                        && angles.yaw.abs().max(angles.roll.abs()) <= PI
                );
                assert!(short_by != 0.0 || angles.roll == 0.0, "{angles:?}");
            }
        }
    }
}

#[test]
fn the_zero_quaternion_has_no_angles() {
    let zero = Quat::from([0.0; 4]);
    assert_eq!(zero.to_euler(), Euler::default());
    assert_eq!(zero.to_axis_angle(), (Vec3::unit_x(), 0.0));
}
