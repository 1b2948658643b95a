//! Pointing a node at a target.

use std::f32::consts::FRAC_1_SQRT_2;

use pleach::{Error, NodeId, Quat, Scene, Transform, Vec3};

use crate::probes::*;

const QUARTER_RIGHT: [f32; 4] = [0.0, -FRAC_1_SQRT_2, 0.0, FRAC_1_SQRT_2];

fn lone(transform: Transform) -> (Scene, NodeId) {
    let mut scene = Scene::new();
    let node = scene.group(None, transform);
    (scene, node)
}

#[test]
fn aiming_is_one_write_of_the_rotation_alone() -> Outcome {
    let (mut scene, id) = lone(Transform::IDENTITY);
    let version = scene.node(id)?.local_version();
    scene.node_mut(id)?.look_at([7.0, 0.0, 0.0])?;

    let node = scene.node(id)?;
    assert_turn(node.rotation(), QUARTER_RIGHT);
    assert_near(node.world_direction(), X);
    assert_eq!(node.local_version(), version + 1);
    assert_eq!((node.position(), node.scale()), (Vec3::zero(), Vec3::one()));
    Ok(())
}

#[test]
fn aiming_again_gives_the_same_bits() -> Outcome {
    let (mut scene, id) = lone(at([0.0, 3.0, 4.0]));
    let mut node = scene.node_mut(id)?;
    let first = node.look_at([0.0; 3])?.as_ref().rotation();
    assert_turn(first, [-0.31623, 0.0, 0.0, 0.94868]);
    assert_near(node.as_ref().world_direction(), [0.0, -0.6, -0.8]);
    let second = node.look_at([0.0; 3])?.as_ref().rotation();
    let bits = |rotation| <[f32; 4]>::from(rotation).map(f32::to_bits);
    assert_eq!(bits(first), bits(second));
    Ok(())
}

#[test]
fn aiming_undoes_a_turned_and_scaled_parent() -> Outcome {
    let mut scene = Scene::new();
    let parent = turned_parent(&mut scene);
    let child = scene.spawn(Some(parent))?;
    scene.node_mut(child)?.look_at([10.0, 0.0, -8.0])?;
    assert_turn(scene.node(child)?.rotation(), QUARTER_RIGHT);
    assert_near(scene.node(child)?.world_direction(), FORWARD);
    Ok(())
}

#[test]
fn aiming_starts_from_where_a_turned_parent_puts_the_node() -> Outcome {
    let (mut scene, parent) = lone(Transform::new([10.0, 0.0, 0.0], turn(Y, 90.0), [1.0; 3]));
    let child = scene.group(Some(parent), at([0.0, 0.0, 2.0]));
    scene.node_mut(child)?.look_at([12.0, 0.0, -8.0])?;
    assert_turn(scene.node(child)?.rotation(), QUARTER_RIGHT);
    assert_matrix(
        scene.node(child)?.world_matrix(),
        at([12.0, 0.0, 0.0]).to_matrix(),
    );
    Ok(())
}

#[test]
fn aiming_allows_for_a_stretched_parent() -> Outcome {
    let (mut scene, parent) = lone(scaled([4.0, 1.0, 1.0]));
    let child = scene.spawn(Some(parent))?;
    scene.node_mut(child)?.look_at([4.0, 0.0, -1.0])?;
    assert_turn(scene.node(child)?.rotation(), [0.0, -0.38268, 0.0, 0.92388]);
    assert_near(
        scene.node(child)?.world_direction(),
        [0.97014, 0.0, -0.24254],
    );
    Ok(())
}

#[test]
fn aiming_keeps_the_scale() -> Outcome {
    let (mut scene, id) = lone(scaled([2.0, 3.0, 4.0]));
    scene.node_mut(id)?.look_at([5.0, 0.0, 0.0])?;
    let node = scene.node(id)?;
    assert_turn(node.rotation(), turn(Y, -90.0));
    assert_eq!(node.scale(), Vec3::new(2.0, 3.0, 4.0));
    assert_near(
        node.world_matrix().transform_point(FORWARD),
        [4.0, 0.0, 0.0],
    );
    Ok(())
}

#[test]
fn a_target_at_the_node_or_not_finite_is_refused_and_nothing_is_written() -> Outcome {
    let (mut scene, id) = lone(Transform::new([2.0; 3], turn(Z, 10.0), [1.0; 3]));
    let version = scene.node(id)?.local_version();
    let mut node = scene.node_mut(id)?;
    for target in [[2.0; 3], [f32::NAN, 0.0, 0.0], [0.0, f32::INFINITY, 0.0]] {
        assert_eq!(node.look_at(target).err(), Some(Error::NoAimDirection));
        assert_eq!(
            node.look_at_with_fallback(target, Y).err(),
            Some(Error::NoAimDirection)
        );
    }
    let node = node.as_ref();
    assert_eq!(
        (node.rotation(), node.local_version()),
        (turn(Z, 10.0), version)
    );
    Ok(())
}

#[test]
fn looking_straight_down_takes_another_up() -> Outcome {
    let (mut scene, id) = lone(at([0.0, 9.0, 0.0]));
    let mut node = scene.node_mut(id)?;
    assert_eq!(node.look_at([0.0; 3]).err(), Some(Error::UpAlongAim));
    for up in [
        [0.0, -2.0, 0.0],
        [0.0; 3],
        [f32::NAN; 3],
        [f32::INFINITY, 0.0, 0.0],
    ] {
        assert_eq!(
            node.look_at_with_up([0.0; 3], up).err(),
            Some(Error::UpAlongAim)
        );
    }
    assert_eq!(node.as_ref().rotation(), Quat::IDENTITY);

    node.look_at_with_up([0.0; 3], FORWARD)?;
    assert_turn(
        node.as_ref().rotation(),
        [-FRAC_1_SQRT_2, 0.0, 0.0, FRAC_1_SQRT_2],
    );
    assert_near(node.as_ref().world_direction(), [0.0, -1.0, 0.0]);
    Ok(())
}

#[test]
fn the_fallback_takes_the_first_up_that_will_do() -> Outcome {
    let (mut scene, id) = lone(at([3.0, 9.0, -4.0]));
    let (mut node, below) = (scene.node_mut(id)?, [3.0, 0.0, -4.0]);
    assert_eq!(node.look_at(below).err(), Some(Error::UpAlongAim));
    let first = node.look_at_with_fallback(below, Y)?.as_ref().rotation();
    assert_near(node.as_ref().world_direction(), [0.0, -1.0, 0.0]);
    assert_near(first.rotate(Y), FORWARD);
    assert_eq!(
        node.look_at_with_fallback(below, Y)?.as_ref().rotation(),
        first
    );

    for (up, taken) in [(X, X), (Z, Y), ([f32::NAN; 3], Y)] {
        node.look_at_with_fallback([3.0, 9.0, -20.0], up)?;
        assert_near(node.as_ref().rotation().rotate(Y), taken);
    }
    Ok(())
}

#[test]
fn an_explicit_matrix_keeps_its_scale_and_translation_unless_it_is_sheared() -> Outcome {
    let (mut scene, id) = lone(Transform::IDENTITY);
    let pose = |rotation| Transform::new([4.0, 5.0, 6.0], rotation, [-2.0, 3.0, 4.0]).to_matrix();
    let mut node = scene.node_mut(id)?;
    node.set_pivot(Y)
        .set_local_matrix(pose(turn(Z, 20.0)))
        .look_at([9.0, 5.0, 6.0])?;
    assert!(node.as_ref().has_explicit_matrix());
    assert_matrix(node.as_ref().local_matrix(), pose(QUARTER_RIGHT.into()));

    node.set_pivot([0.0; 3])
        .set_local_matrix(SHEAR)
        .look_at([9.0, 5.0, 6.0])?;
    assert!(!node.as_ref().has_explicit_matrix());
    assert_near(node.as_ref().world_direction(), X);
    Ok(())
}

#[test]
fn an_axis_too_short_for_f32_to_hold_its_direction_is_no_shear() -> Outcome {
    let (mut scene, id) = lone(Transform::IDENTITY);
    for (axis, length) in (0..3).flat_map(|axis| [(axis, 1e-45), (axis, 1e-42)]) {
        let mut scale = [-1.0, 0.3, 2.0];
        scale[axis] *= length / 0.3;
        let pose = |rotation| Transform::new([4.0, 5.0, 6.0], rotation, scale).to_matrix();
        let (mut node, rotation) = (scene.node_mut(id)?, turn([1.0, 2.0, 3.0], 50.0));
        node.set_local_matrix(pose(rotation));
        assert_turn(node.as_ref().rotation(), rotation);

        node.look_at([9.0, 5.0, 6.0])?;
        assert!(node.as_ref().has_explicit_matrix(), "at scale {scale:?}");
        assert_matrix(node.as_ref().local_matrix(), pose(QUARTER_RIGHT.into()));
    }
    Ok(())
}

#[test]
fn a_target_within_the_swing_of_a_pivot_cannot_be_faced() -> Outcome {
    let (mut scene, id) = lone(Transform::IDENTITY);
    let mut node = scene.node_mut(id)?;
    node.set_pivot([3.0, 0.0, 0.0]);
    assert_eq!(
        node.look_at([3.0, 0.0, -2.0]).err(),
        Some(Error::NoAimDirection)
    );
    node.look_at([0.0, 0.0, -2.0])?;
    assert_turn(node.as_ref().rotation(), Quat::IDENTITY);
    Ok(())
}

#[test]
fn aiming_is_exact_and_upright_under_shear_mirrors_and_pivots() -> Outcome {
    for mut dice in Dice::each(500) {
        let (mut scene, id) = dice.awkward_node();
        // Far enough for any pivot, and up is well clear of the aim.
        let frame = dice.rotation();
        let (target, up) = (frame.rotate([0.0, 20.0, -200.0]), frame.rotate(Y));
        let before = scene.node(id)?.transform();
        scene.node_mut(id)?.look_at_with_up(target, up)?;

        let node = scene.update().node(id)?;
        let aim = (target - node.world_position()).normalized();
        assert_near(node.world_direction(), aim.into());
        let (own_up, side) = (node.world_matrix().transform_vector(Y), aim.cross(up));
        assert_near([own_up.normalized().dot(side)], [0.0]);
        assert!(aim.cross(own_up).dot(side) > 0.0, "it is upside down");
        assert_eq!(
            (node.position(), node.scale()),
            (before.position, before.scale)
        );
    }
    Ok(())
}

#[test]
fn aiming_about_a_pivot_is_as_exact_on_a_planet_as_at_the_origin() -> Outcome {
    let aimed = |place: [f64; 3]| {
        let (mut scene, id) = lone(Transform::IDENTITY);
        scene.set_origin(place)?;
        let mut node = scene.node_mut(id)?;
        node.set_precise_position(place).set_pivot([0.2, 0.0, 0.0]);
        Ok::<_, Error>(node.look_at([1.0, 0.0, -1.0])?.as_ref().rotation())
    };
    assert_eq!(aimed([6_378_137.0, 0.0, 0.0])?, aimed([0.0; 3])?);
    Ok(())
}

#[test]
fn a_root_aims_under_an_origin_beyond_the_range_of_f32() -> Outcome {
    let (mut scene, id) = lone(Transform::IDENTITY);
    scene.set_origin([1e40, 0.0, 0.0])?;
    let mut node = scene.node_mut(id)?;
    node.set_precise_position([1e40, 0.0, 0.0])
        .look_at([7.0, 0.0, 0.0])?;
    assert_turn(node.as_ref().rotation(), QUARTER_RIGHT);
    Ok(())
}
