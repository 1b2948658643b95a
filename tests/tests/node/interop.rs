//! Values of glam and nalgebra go in and out, as arrays and through mint.

use nalgebra::{Matrix4, Point3, Quaternion, Similarity3, UnitQuaternion, Vector3};
use pleach::{Affine, NodeId, Quat, Scene, Transform, Vec3};

use crate::probes::*;

/// A pose with no symmetry, so that any mix-up of order shows.
fn pose() -> Transform {
    Transform::new(
        [1.0, 2.0, 3.0],
        Quat::from_axis_angle([2.0, 3.0, 6.0], 0.7),
        [2.0; 3],
    )
}

fn lone() -> (Scene, NodeId) {
    let mut scene = Scene::new();
    let id = scene.spawn(None).unwrap();
    (scene, id)
}

fn glam_parts() -> (glam::Vec3, glam::Quat, glam::Mat4) {
    let position = glam::Vec3::new(1.0, 2.0, 3.0);
    let rotation = glam::Quat::from_axis_angle(glam::Vec3::new(2.0, 3.0, 6.0) / 7.0, 0.7);
    let matrix =
        glam::Mat4::from_scale_rotation_translation(glam::Vec3::splat(2.0), rotation, position);
    (position, rotation, matrix)
}

fn nalgebra_pose() -> Similarity3<f32> {
    Similarity3::new(
        Vector3::new(1.0, 2.0, 3.0),
        Vector3::new(0.2, 0.3, 0.6),
        2.0,
    )
}

#[test]
fn glam_values_pass_as_arrays() -> Outcome {
    let ((mut scene, id), (position, rotation, matrix)) = (lone(), glam_parts());
    let mut node = scene.node_mut(id)?;
    node.set_position(position)
        .set_rotation(rotation)
        .set_scale(glam::Vec3A::splat(2.0));
    assert_matrix(node.as_ref().world_matrix(), pose().to_matrix());
    assert_eq!(
        glam::Vec3::from_array(node.as_ref().position().into()),
        position
    );
    assert_eq!(
        glam::Quat::from_array(node.as_ref().rotation().into()),
        rotation
    );

    node.set_local_matrix(matrix.to_cols_array());
    assert_matrix(node.as_ref().world_matrix(), pose().to_matrix());
    assert_eq!(
        glam::Mat4::from_cols_array(&node.as_ref().local_matrix().into()),
        matrix
    );
    Ok(())
}

#[test]
fn glams_yxz_angles_are_yaw_pitch_and_roll() {
    let theirs = glam::Quat::from_euler(glam::EulerRot::YXZ, 0.3, -0.8, 2.1);
    assert_turn(pleach::Euler::from_radians(0.3, -0.8, 2.1).into(), theirs);
}

#[test]
fn nalgebra_values_pass_as_arrays() -> Outcome {
    let ((mut scene, id), theirs) = (lone(), nalgebra_pose());
    let (rotation, matrix) = (theirs.isometry.rotation, theirs.to_homogeneous());
    let mut node = scene.node_mut(id)?;
    node.set_position(Point3::new(1.0, 2.0, 3.0))
        .set_rotation(rotation.coords)
        .set_scale(Vector3::repeat(2.0));
    assert_matrix(node.as_ref().world_matrix(), pose().to_matrix());
    assert_eq!(
        Quaternion::from(<[f32; 4]>::from(node.as_ref().rotation())),
        *rotation
    );

    node.set_local_matrix(<[[f32; 4]; 4]>::from(matrix));
    assert_matrix(node.as_ref().world_matrix(), pose().to_matrix());
    assert_eq!(
        Matrix4::from(<[[f32; 4]; 4]>::from(node.as_ref().local_matrix())),
        matrix
    );
    Ok(())
}

#[test]
fn glam_values_pass_through_mint() -> Outcome {
    let ((mut scene, id), (position, rotation, matrix)) = (lone(), glam_parts());
    let mut node = scene.node_mut(id)?;
    node.set_local_matrix(mint::ColumnMatrix4::from(matrix));
    assert_matrix(node.as_ref().world_matrix(), pose().to_matrix());
    assert_eq!(
        glam::Mat4::from(mint::ColumnMatrix4::from(node.as_ref().local_matrix())),
        matrix
    );

    node.set_position(mint::Vector3::from(position))
        .set_rotation(mint::Quaternion::from(rotation));
    assert_eq!(
        Quat::from(mint::Quaternion::from(rotation)),
        node.as_ref().rotation()
    );
    assert_eq!(
        Vec3::from(mint::Vector3::from(position)),
        node.as_ref().position()
    );
    assert_eq!(
        glam::Quat::from(mint::Quaternion::from(node.as_ref().rotation())),
        rotation
    );
    assert_eq!(
        glam::Vec3::from(Into::<mint::Vector3<f32>>::into(node.as_ref().position())),
        position
    );
    Ok(())
}

#[test]
fn nalgebra_values_pass_through_mint() {
    let theirs = nalgebra_pose();
    let columns: mint::ColumnMatrix4<f32> = theirs.to_homogeneous().into();
    assert_matrix(columns.into(), pose().to_matrix());
    assert_eq!(
        Matrix4::from(mint::ColumnMatrix4::from(Affine::from(columns))),
        theirs.to_homogeneous()
    );

    let rotation: mint::Quaternion<f32> = theirs.isometry.rotation.into();
    assert_turn(rotation.into(), pose().rotation);
    let back = UnitQuaternion::new_unchecked(mint::Quaternion::from(Quat::from(rotation)).into());
    assert_eq!(back, theirs.isometry.rotation);
}

#[test]
fn mints_rows_are_the_rows() {
    let rows = mint::RowMatrix3x4::from(SHEAR);
    assert_eq!(<[f32; 4]>::from(rows.x), [1.0, 2.0, 0.0, 4.0]);
    assert_eq!(Affine::from(rows), SHEAR);
}
