//! Positions in f64, and the origin.

use glam::{DQuat, DVec3};
use pleach::{Error, Joint, NodeId, Quat, Scene, Skin, Transform};

use crate::stage::*;

const RADIUS: f64 = 6_371_000.123_4;

const FROM_ORIGIN: [f32; 3] = [1.0, 2.0, -8.0];

fn tilt() -> Quat {
    turn([0.4, 1.0, 0.1], 71.0)
}

fn tilted(vector: DVec3) -> DVec3 {
    DQuat::from_array(<[f32; 4]>::from(tilt()).map(f64::from)).normalize() * vector
}

/// A tilted globe with a site on its surface, and where that is in the world. The origin is some
/// metres from there.
fn planet() -> (Scene, [NodeId; 2], DVec3) {
    let mut scene = Scene::new();
    let centre = DVec3::new(1.5e11 + 0.25, 0.0, -3e9);
    let local = DVec3::new(0.6, 0.0, 0.8) * RADIUS;
    let (globe, site) = (scene.spawn(None).unwrap(), scene.block(None, Y));
    scene.set_parent(site, Some(globe)).unwrap();
    scene
        .node_mut(globe)
        .unwrap()
        .set_precise_position(centre)
        .set_rotation(tilt());
    scene.node_mut(site).unwrap().set_precise_position(local);
    let place = centre + tilted(local);
    scene
        .set_origin(place - DVec3::from(FROM_ORIGIN.map(f64::from)))
        .unwrap();
    (scene, [globe, site], place)
}

/// Where a node is in f32, which is the same before an update as after it.
fn settled(scene: &mut Scene, node: NodeId) -> [f32; 3] {
    let early = scene.position_of(node);
    scene.update();
    assert_eq!(scene.position_of(node), early);
    assert_valid(scene);
    early
}

#[test]
fn the_origin_is_taken_off_before_anything_is_rounded() -> Outcome {
    let mut scene = Scene::new();
    let parent = scene.group(None, at([6_400_000.0, 0.0, 0.0]));
    let child = scene.block(Some(parent), [0.2, 0.0, 0.0]);
    assert_eq!(settled(&mut scene, child)[0] - 6_399_998.0, 2.0);
    scene.set_origin([6_399_998.0, 0.0, 0.0])?;
    assert_near(settled(&mut scene, child), [2.2, 0.0, 0.0]);
    assert_box(scene.update().bounds(), [1.7, -0.5, -0.5], [2.7, 0.5, 0.5]);
    scene.set_origin([0.0; 3])?;
    assert_eq!(settled(&mut scene, child), [6_400_000.0, 0.0, 0.0]);
    Ok(())
}

#[test]
fn a_millimetre_survives_at_the_earths_radius_under_a_turned_root() -> Outcome {
    let (mut scene, [_, site], place) = planet();
    assert_near(settled(&mut scene, site), FROM_ORIGIN);
    assert!(place.distance(scene.node(site)?.precise_world_position().into()) < 1e-4);

    let step = DVec3::new(0.001, 0.0, 0.0);
    let expected = glam::Vec3::from(FROM_ORIGIN) + tilted(step).as_vec3();
    let bolt = scene.group(Some(site), at(step.as_vec3().into()));
    assert_near(settled(&mut scene, bolt), expected.into());
    let moved = DVec3::from(scene.node(site)?.precise_position()) + step;
    scene.node_mut(site)?.set_precise_position(moved);
    assert_near(settled(&mut scene, site), expected.into());
    Ok(())
}

#[test]
fn views_rays_and_palettes_are_relative_to_the_origin() -> Outcome {
    let (mut scene, [_, site], _) = planet();
    let upright = scene
        .node(site)?
        .world_matrix()
        .decompose()
        .rotation
        .inverse();
    scene.node_mut(site)?.set_rotation(upright);
    assert_eq!(scene.seen(&camera()), [site]);
    assert_near([scene.distance(ahead_from(1.499, 2.0)).unwrap()], [7.5]);
    assert_eq!(scene.distance(ahead_from(1.501, 2.0)), None);

    let mesh = scene.block(None, Y);
    scene
        .node_mut(mesh)?
        .set_skin(Some(Skin::new([Joint::new(site)])))?;
    assert_near(scene.update().palette(mesh)?[0].translation(), FROM_ORIGIN);
    scene.set_origin(scene.node(site)?.precise_world_position())?;
    assert_box(scene.update().own_world_bounds(mesh)?, [-0.5; 3], [0.5; 3]);
    Ok(())
}

#[test]
fn world_writes_are_relative_to_the_origin_and_keep_the_millimetres() -> Outcome {
    let (mut scene, [_, site], place) = planet();
    let ([root], [pivoted], [explicit]) = (scene.chain(), scene.chain(), scene.chain());
    scene
        .node_mut(pivoted)?
        .set_pivot([1.0, 2.0, 3.0])
        .set_rotation(turn(Y, 40.0));
    scene
        .node_mut(explicit)?
        .set_local_matrix(scaled(Y, [2.0; 3]).to_matrix());
    for node in [site, root, pivoted, explicit] {
        scene
            .node_mut(node)?
            .set_world_position([0.001, 0.002, 0.003])?;
        assert_near(settled(&mut scene, node), [0.001, 0.002, 0.003]);

        scene.node_mut(node)?.set_precise_world_position(place)?;
        assert_near(settled(&mut scene, node), FROM_ORIGIN);
        scene.node_mut(node)?.look_at([31.0, 2.0, 32.0])?;
        let (position, direction) = (
            settled(&mut scene, node),
            scene.node(node)?.world_direction(),
        );
        assert_near(
            direction,
            (pleach::Vec3::new(31.0, 2.0, 32.0) - position.into())
                .normalized()
                .into(),
        );
        assert!(node == pivoted || (0..3).all(|i| (position[i] - FROM_ORIGIN[i]).abs() < 1e-4));

        let world = Transform::new([0.004, 0.0, 1.0], turn(Z, 30.0), [2.0; 3]).to_matrix();
        scene.node_mut(node)?.set_world_matrix(world)?;
        assert_near(scene.node(node)?.world_matrix(), world.into());
    }
    Ok(())
}

#[test]
fn a_reparent_that_keeps_the_world_pose_keeps_the_millimetres() -> Outcome {
    let (mut scene, [globe, site], _) = planet();
    let bolt = scene.group(Some(site), at([0.001, 0.0, 0.0]));
    let world = scene.node(bolt)?.world_matrix();
    for parent in [Some(globe), None, Some(site)] {
        scene.set_parent_keep_world(bolt, parent)?;
        settled(&mut scene, bolt);
        assert_near(scene.node(bolt)?.world_matrix(), world.into());
    }
    Ok(())
}

#[test]
fn an_f64_position_gives_way_only_to_a_write_of_the_position() -> Outcome {
    let mut scene = Scene::new();
    let ([node], exact) = (scene.chain(), [RADIUS, 0.0, 0.0]);
    let coarse = exact.map(|n| n as f32);
    let kept = |scene: &Scene| {
        let node = scene.node(node).unwrap();
        node.has_precise_position() && node.precise_position() == exact
    };
    scene
        .node_mut(node)?
        .set_precise_position(exact)
        .set_scale([2.0; 3])
        .set_rotation(turn(Y, 9.0));
    scene.edit_transforms(|_, pose| pose.scale.x = 3.0);
    assert!(kept(&scene));
    assert_eq!(scene.node(node)?.position(), coarse.into());
    scene.place(node, coarse);
    assert!(!scene.node(node)?.has_precise_position());

    // Coming back to the same f32 does not bring it back.
    let detours: [fn(&mut Scene, NodeId, [f32; 3]); 3] = [
        |scene, _, to| scene.edit_transforms(|_, pose| pose.position = to.into()),
        |scene, node, to| _ = scene.node_mut(node).unwrap().set_transform(at(to)),
        |scene, node, to| {
            _ = scene
                .node_mut(node)
                .unwrap()
                .set_local_matrix(at(to).to_matrix())
        },
    ];
    for write in detours {
        scene.node_mut(node)?.set_precise_position(exact);
        for to in [Y, coarse] {
            write(&mut scene, node, to);
            assert!(!kept(&scene));
        }
    }
    scene.node_mut(node)?.set_precise_position(exact);
    assert!(kept(&scene) && scene.node(node)?.has_explicit_matrix());
    Ok(())
}

#[test]
fn f64_positions_go_with_a_clone_and_a_graft_and_a_restore_keeps_the_origin() -> Outcome {
    let (mut scene, [globe, site], place) = planet();
    let copy = scene.clone_tree(globe)?.get(site).unwrap();
    assert_near(settled(&mut scene, copy), FROM_ORIGIN);
    let snapshot = scene.snapshot();
    scene.set_origin(place)?;
    scene.update();
    scene.restore(&snapshot)?;
    assert_eq!(scene.origin(), place.to_array());
    assert_near(settled(&mut scene, site), [0.0; 3]);

    // Here there is no origin, and the root takes the position back near zero.
    let mut other = Scene::new();
    let ([root], mut tile) = (other.chain(), Scene::new());
    other.place(root, [-6_371_000.0, 0.0, 0.0]);
    let [node] = tile.chain();
    tile.node_mut(node)?
        .set_precise_position([RADIUS, 0.0, 0.0]);
    let node = other.graft(Some(root), &mut tile)?.get(node).unwrap();
    assert_near(settled(&mut other, node), [0.1234, 0.0, 0.0]);
    Ok(())
}

#[test]
fn a_bad_origin_or_a_singular_parent_is_refused_and_the_same_origin_moves_nothing() -> Outcome {
    let (mut scene, [globe, site], place) = planet();
    let (origin, position) = (scene.origin(), scene.node(site)?.precise_position());
    scene.update();
    for bad in [f64::NAN, f64::INFINITY] {
        assert_eq!(scene.set_origin([0.0, bad, 0.0]), Err(Error::InvalidOrigin));
    }
    scene.set_origin(origin)?;
    assert!(scene.origin() == origin && scene.frame().is_some());
    scene.node_mut(globe)?.set_scale([0.0; 3]);
    let refusal = scene
        .node_mut(site)?
        .set_precise_world_position(place)
        .map(drop);
    assert_eq!(
        (refusal, scene.node(site)?.precise_position()),
        (Err(Error::SingularParent(globe)), position)
    );
    Ok(())
}

#[test]
fn a_write_of_one_axis_leaves_the_others_in_f64() -> Outcome {
    let mut scene = Scene::new();
    let [node] = scene.chain();
    scene
        .node_mut(node)?
        .set_precise_position([6_400_000.2, 0.1, 0.0]);
    scene.edit_transforms(|_, pose| pose.position.y = 2.0);
    assert_eq!(
        scene.node(node)?.precise_position(),
        [6_400_000.2, 2.0, 0.0]
    );
    scene.edit_transforms(|_, pose| pose.position.y = 0.1);
    assert_eq!(scene.node(node)?.precise_position()[1], f64::from(0.1f32));
    Ok(())
}

#[test]
fn a_world_write_far_from_the_parent_keeps_its_precision() -> Outcome {
    let mut scene = Scene::new();
    let [_, far, near] = scene.chain();
    scene.set_origin([6.4e6, 0.0, 0.0])?;
    scene.node_mut(far)?.set_world_position([0.2, 0.0, 0.0])?;
    scene.node_mut(near)?.set_world_position([5.0, 0.0, 0.0])?;
    assert!((scene.node(far)?.world_position().x - 0.2).abs() < 1e-6);
    assert!((scene.node(near)?.world_position().x - 5.0).abs() < 1e-6);
    assert!(!scene.node(near)?.has_precise_position());
    Ok(())
}

#[test]
fn small_steps_add_up_far_from_zero() -> Result<(), pleach::Error> {
    let mut scene = Scene::new();
    let root = scene.spawn(None)?;
    let child = scene.spawn(Some(root))?;
    scene.set_origin([1e7, 0.0, 0.0])?;
    for (id, x) in [(root, 1e7), (child, -1e7)] {
        let mut node = scene.node_mut(id)?;
        node.set_position([x, 0.0, 0.0]);
        for _ in 0..100 {
            node.translate([0.25, 0.0, 0.0]);
        }
        assert_eq!(node.as_ref().precise_position()[0], f64::from(x) + 25.0);
    }
    assert_eq!(scene.node(root)?.world_position().x, 25.0);
    Ok(())
}
