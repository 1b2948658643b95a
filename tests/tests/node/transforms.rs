//! Pivots, explicit matrices, reads and writes in the world, and partial updates.

use pleach::{Affine, Error, Quat, Scene, Transform};
use pleach_tests::Camera;

use crate::probes::*;

#[test]
fn a_node_turns_and_scales_about_its_pivot() -> Outcome {
    let mut scene = Scene::new();
    let door = scene.group(None, at([1.0, 2.0, 0.0]));
    scene.node_mut(door)?.set_pivot([3.0, 0.0, 0.0]);
    assert_eq!(scene.position_of(door), [1.0, 2.0, 0.0]);

    scene
        .node_mut(door)?
        .set_rotation(turn(Z, 90.0))
        .set_scale([2.0; 3]);
    let before_update = scene.node(door)?.world_matrix();
    let node = scene.update().node(door)?;
    assert_eq!(node.world_matrix(), before_update);
    assert_near(node.world_position(), [4.0, -4.0, 0.0]);
    assert_near(
        node.world_matrix().transform_point(node.pivot()),
        [4.0, 2.0, 0.0],
    );
    assert_near(node.position(), [1.0, 2.0, 0.0]);

    scene.node_mut(door)?.set_pivot([0.0; 3]);
    assert_near(scene.update().node(door)?.world_position(), [1.0, 2.0, 0.0]);
    Ok(())
}

#[test]
fn a_world_position_leaves_the_rest_of_an_explicit_matrix() -> Outcome {
    let tripled = |position| Transform::new(position, Quat::IDENTITY, [3.0; 3]).to_matrix();
    let mut scene = Scene::new();
    let node = scene.spawn(None)?;
    scene
        .node_mut(node)?
        .set_local_matrix(tripled([7.0, 8.0, 9.0]));
    assert_eq!(scene.node(node)?.world_matrix(), tripled([7.0, 8.0, 9.0]));
    scene.node_mut(node)?.set_world_position([1.0; 3])?;
    assert_eq!(scene.node(node)?.world_matrix(), tripled([1.0; 3]));
    assert_near(scene.node(node)?.scale(), [3.0; 3]);

    scene
        .node_mut(node)?
        .set_local_matrix(SHEAR)
        .set_world_position([1.0; 3])?;
    let moved = SHEAR.to_rows().map(|[x, y, z, _]| [x, y, z, 1.0]);
    assert_eq!(scene.node(node)?.local_matrix().to_rows(), moved);
    Ok(())
}

#[test]
fn an_explicit_matrix_overrides_a_pivot_and_gives_way_without_a_jump() -> Outcome {
    for mut dice in Dice::each(50) {
        let (mut scene, id) = dice.awkward_node();
        let matrix = dice.transform().to_matrix();
        let mut node = scene.node_mut(id)?;
        node.set_local_matrix(matrix).set_pivot(dice.numbers(2.0));
        assert_eq!(node.as_ref().local_matrix(), matrix);

        let scale = node.as_ref().scale();
        node.set_scale(scale);
        assert!(!node.as_ref().has_explicit_matrix());
        assert_matrix(node.as_ref().local_matrix(), matrix);
    }
    Ok(())
}

#[test]
fn a_mirrored_matrix_differs_from_the_turn_with_the_same_lengths() {
    let columns = [
        0., -2., 0., 0., -3., 0., 0., 0., 0., 0., 4., 0., 1., 2., 3., 1.,
    ];
    let mirrored = Affine::from_cols_array(columns).decompose().to_matrix();
    let turned = Transform::new([1.0, 2.0, 3.0], turn(Z, 90.0), [2.0, 3.0, 4.0]).to_matrix();
    assert_near(
        [mirrored.determinant(), turned.determinant()],
        [-24.0, 24.0],
    );
    assert_near(mirrored.transform_point([1.0; 3]), [-2.0, 0.0, 7.0]);
    assert_near(turned.transform_point([1.0; 3]), [-2.0, 4.0, 7.0]);
}

#[test]
fn a_rotation_outlives_a_zero_scale() -> Outcome {
    let mut scene = Scene::new();
    let node = scene.group(None, Transform::new([0.0; 3], turn(Y, 90.0), [0.0; 3]));
    assert_eq!(scene.update().node(node)?.rotation(), turn(Y, 90.0));
    Ok(())
}

#[test]
fn a_world_position_is_solved_through_the_parent() -> Outcome {
    let mut scene = Scene::new();
    let parent = turned_parent(&mut scene);
    let child = scene.spawn(Some(parent))?;
    scene
        .node_mut(child)?
        .set_world_position([10.0, 4.0, -6.0])?;
    assert_near(scene.node(child)?.position(), [3.0, 2.0, 0.0]);
    Ok(())
}

#[test]
fn a_world_write_under_a_singular_parent_changes_nothing() -> Outcome {
    for scale in [[0.0; 3], [2.0, 0.0, 2.0], [f32::NAN; 3]] {
        let mut scene = Scene::new();
        let parent = turned_parent(&mut scene);
        let child = scene.group(Some(parent), at(Y));
        scene.node_mut(parent)?.set_scale(scale);
        let (version, refusal) = (scene.version(), Some(Error::SingularParent(parent)));

        let mut node = scene.node_mut(child)?;
        assert_eq!(node.set_world_position([10.0, 4.0, -6.0]).err(), refusal);
        assert_eq!(node.set_world_matrix(SHEAR).err(), refusal);
        assert_eq!(node.look_at([5.0; 3]).err(), refusal);
        assert_eq!(node.look_at_with_fallback([5.0; 3], Y).err(), refusal);
        assert_eq!(
            (node.as_ref().transform(), scene.version()),
            (at(Y), version)
        );
    }
    Ok(())
}

#[test]
fn world_writes_land_under_sheared_and_mirrored_parents_and_about_pivots() -> Outcome {
    for mut dice in Dice::each(200) {
        let (mut scene, id) = dice.awkward_node();
        let mut node = scene.node_mut(id)?;
        let (before, point) = (node.as_ref().transform(), dice.numbers(5.0));
        node.set_world_position(point)?;
        let after = node.as_ref().transform();
        assert_near(node.as_ref().world_position(), point);
        assert_eq!(
            (after.rotation, after.scale),
            (before.rotation, before.scale)
        );

        let wanted = dice.transform().to_matrix();
        node.set_world_matrix(wanted)?;
        assert_matrix(scene.update().node(id)?.world_matrix(), wanted);
    }
    Ok(())
}

#[test]
fn a_world_matrix_is_explicit_only_where_it_takes_a_shear() -> Outcome {
    let mut scene = Scene::new();
    let parent = turned_parent(&mut scene);
    let child = scene.spawn(Some(parent))?;
    let mut node = scene.node_mut(child)?;
    assert!(node.set_world_matrix(SHEAR)?.as_ref().has_explicit_matrix());
    node.set_world_matrix(scaled([2.0, -4.0, 6.0]).to_matrix())?;
    assert!(!node.as_ref().has_explicit_matrix());
    assert_near(node.as_ref().scale(), [-1.0, 2.0, 3.0]);
    Ok(())
}

#[test]
fn a_direction_has_length_one_unless_the_scale_is_zero() -> Outcome {
    for (scale, direction) in [
        (40.0, FORWARD),
        (1e-30, FORWARD),
        (1e30, FORWARD),
        (0.0, [0.0; 3]),
    ] {
        let mut scene = Scene::new();
        let parent = scene.group(None, scaled([scale; 3]));
        let child = scene.spawn(Some(parent))?;
        assert_near(scene.node(child)?.world_direction(), direction);
    }
    Ok(())
}

#[test]
fn a_prop_can_undo_the_scale_that_its_bone_has_gathered() -> Outcome {
    let mut scene = Scene::new();
    let [rig, hips, bone, prop] = scene.chain();
    scene.node_mut(rig)?.set_scale([50.0; 3]);
    scene
        .node_mut(hips)?
        .set_scale([0.5; 3])
        .set_rotation(turn(Z, 30.0));
    assert_near(scene.node(bone)?.world_scale(), [25.0; 3]);
    scene.node_mut(prop)?.set_scale([0.04; 3]);
    assert_near(scene.node(prop)?.world_scale(), [1.0; 3]);
    Ok(())
}

#[test]
fn a_partial_update_does_the_ancestors_and_the_subtree_and_leaves_the_siblings() -> Outcome {
    let mut scene = Scene::new();
    let [root, arm] = scene.chain();
    let hand = scene.solid(Some(arm), at(X), cube(1.0));
    let sibling = scene.solid(Some(root), at(Y), cube(1.0));
    scene.update();
    scene.place(root, [0.0, 0.0, -10.0]);

    let (frame, view) = (scene.update_subtree(arm)?, Camera::new(1.0, 100.0).view());
    assert_eq!(frame.stats().nodes_changed, 3);
    assert_eq!(visible(frame, &view), [hand]);
    assert_box(frame.bounds(), [0.0, -1.0, -11.0], [2.0, 1.0, -9.0]);
    assert_eq!(frame.under(sibling).err(), Some(Error::NotUpdated(sibling)));
    assert_eq!(frame.under(root).err(), Some(Error::NotUpdated(root)));
    assert_box(
        frame.world_bounds(root)?,
        [-1.0, -1.0, -11.0],
        [2.0, 2.0, -9.0],
    );
    assert_box(
        frame.own_world_bounds(sibling)?,
        [-1.0, 0.0, -11.0],
        [1.0, 2.0, -9.0],
    );
    assert!(scene.frame().is_none());
    assert_valid(&scene);

    let frame = scene.update();
    assert_eq!(frame.stats().nodes_changed, 1);
    assert_eq!(visible(frame, &view), [hand, sibling]);
    Ok(())
}

#[test]
fn translating_keeps_a_shear_a_pivot_and_an_f64_position() -> Result<(), pleach::Error> {
    let mut scene = Scene::new();
    let [sheared, hinged, far] = [(); 3].map(|()| scene.spawn(None).unwrap());
    let shear = |x: f32| {
        pleach::Affine::from_rows([
            [1.0, 0.5, 0.0, x],
            [0.0, 1.0, 0.0, 0.0],
            [0.0, 0.0, 1.0, 0.0],
        ])
    };
    scene
        .node_mut(sheared)?
        .set_pivot([0.0, 3.0, 0.0])
        .set_local_matrix(shear(7.0));
    scene
        .node_mut(hinged)?
        .set_pivot([1.0, 0.0, 0.0])
        .set_scale([3.0; 3]);
    scene
        .node_mut(far)?
        .set_precise_position([6e6 + 0.125, 0.0, 0.0]);
    for node in [sheared, hinged, far] {
        let before = scene.node(node)?.local_version();
        scene.node_mut(node)?.translate([0.0625, 0.0, 0.0]);
        assert_eq!(scene.node(node)?.local_version(), before + 1);
    }
    assert_eq!(scene.node(sheared)?.world_matrix(), shear(7.0625));
    assert_eq!(scene.position_of(hinged), [-1.9375, 0.0, 0.0]);
    assert_eq!(
        scene.node(far)?.precise_position(),
        [6e6 + 0.1875, 0.0, 0.0]
    );
    Ok(())
}

#[test]
fn the_world_rotation_is_the_ancestors_and_then_its_own() -> Result<(), pleach::Error> {
    let mut scene = Scene::new();
    let [parent, child] = scene.chain();
    scene
        .node_mut(parent)?
        .set_rotation(turn(Y, 90.0))
        .set_scale([4.0; 3]);
    scene.node_mut(child)?.set_rotation(turn(Z, 90.0));
    assert_near(scene.node(child)?.world_rotation(), [0.5; 4]);
    Ok(())
}
