//! The value types, against worked values and against ultraviolet.

use std::f32::consts::FRAC_PI_2;

use pleach::ultraviolet::{Mat4, Rotor3};
use pleach::{Affine, Quat, Transform, Vec3};

#[track_caller]
fn assert_at(actual: Vec3, expected: impl Into<Vec3>) {
    let expected = expected.into();
    assert!(
        (actual - expected).mag() < 1e-5,
        "{actual:?} is not {expected:?}"
    );
}

fn turn(rotation: Quat, point: [f32; 3]) -> Vec3 {
    let transform = Transform::new([0.0; 3], rotation, [1.0; 3]);
    transform.to_matrix().transform_point(point)
}

#[test]
fn a_product_of_rotations_turns_by_the_right_one_first() {
    let about_z = Quat::from_axis_angle([0.0, 0.0, 5.0], FRAC_PI_2);
    let about_x = Quat::from_axis_angle([1.0, 0.0, 0.0], FRAC_PI_2);
    assert_at(turn(about_z, [1.0, 0.0, 0.0]), [0.0, 1.0, 0.0]);
    assert_at(turn(about_x * about_z, [1.0, 0.0, 0.0]), [0.0, 0.0, 1.0]);
    assert_eq!(Quat::from_axis_angle([0.0; 3], 1.0), Quat::IDENTITY);
}

#[test]
fn ultraviolet_values_convert_both_ways_and_act_alike() {
    let (rotation, point) = (
        Quat::from_axis_angle([1.0, -2.0, 3.0], 0.7),
        [4.0, 5.0, -6.0],
    );
    let rotor = Rotor3::from(rotation);
    assert_at(rotor * Vec3::from(point), turn(rotation, point));
    assert_eq!(Quat::from(rotor), rotation);

    let matrix = Transform::new([1.0, 2.0, 3.0], rotation, [0.5, 1.0, 2.0]).to_matrix();
    let full = Mat4::from(matrix);
    assert_at(
        full.transform_point3(point.into()),
        matrix.transform_point(point),
    );
    assert_eq!(Affine::from(full), matrix);
}

#[test]
fn a_thin_matrix_has_an_inverse_and_a_flat_one_has_none() {
    let rotation = Quat::from_axis_angle([1.0, -2.0, 3.0], 0.7);
    let scaled = |scale: [f32; 3]| Transform::new([1.0, 2.0, 3.0], rotation, scale).to_matrix();
    let (mirror, point) = (scaled([-2.0, 1.0, 3.0]), [4.0, 5.0, -6.0]);
    let undone = mirror
        .inverse()
        .unwrap()
        .transform_point(mirror.transform_point(point));
    assert_at(undone, point);
    assert!((mirror.determinant() + 6.0).abs() < 1e-5);

    assert!(scaled([1e-12, 1.0, 1.0]).inverse().is_some());
    // Turned again, so that rounding leaves its determinant a little off zero.
    assert_eq!((scaled([0.0, 1.0, 1.0]) * mirror).inverse(), None);
}

#[test]
fn slerp_turns_the_short_way_at_a_steady_rate_whatever_the_lengths() {
    let about_y = |degrees: f32| Quat::from_axis_angle([0.0, 1.0, 0.0], degrees.to_radians());
    let long = |quat: Quat, by: f32| Quat::from(<[f32; 4]>::from(quat).map(|n| n * by));
    let (start, end) = (long(about_y(170.0), 1e15), long(about_y(-150.0), -1e-15));
    for (share, degrees) in [(0.0, 170.0), (0.25, 180.0), (1.0, 210.0), (2.0, 250.0)] {
        let between = start.slerp(end, share);
        assert_at(
            between * Vec3::unit_x(),
            about_y(degrees).rotate([1.0, 0.0, 0.0]),
        );
        assert!((Vec3::new(between.y, between.w, 0.0).mag() - 1.0).abs() < 1e-6);
    }
    let half = Quat::new(0.0, 0.0, 0.0, 0.0).slerp(about_y(180.0 - 1e-3), 0.5);
    assert_at(half * Vec3::unit_z(), [1.0, 0.0, 0.0]);
    assert_eq!(Quat::IDENTITY.slerp(Quat::IDENTITY, 0.3), Quat::IDENTITY);
    let spun = Quat::IDENTITY.slerp(about_y(180.0), f32::MAX);
    assert!((spun.y.hypot(spun.w) - 1.0).abs() < 1e-6, "{spun:?}");
}
