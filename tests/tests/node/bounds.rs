//! Boxes and spheres, in each space.

use pleach::{Aabb, Error, Scene, Shape, Sphere, Transform, Vec3};

use crate::probes::*;

#[test]
fn a_box_is_read_in_its_own_its_parents_and_the_worlds_space() -> Outcome {
    let mut scene = Scene::new();
    let parent = scene.group(
        None,
        Transform::new([100.0, 0.0, 0.0], turn(Z, 0.0), [2.0; 3]),
    );
    let own = Aabb::new([-2.0, -1.0, -0.5], [2.0, 1.0, 0.5]);
    let child = scene.solid(
        Some(parent),
        Transform::new([0.0, 5.0, 0.0], turn(Z, 90.0), [1.0; 3]),
        own,
    );
    for _stale_and_then_updated in 0..2 {
        let (node, group) = (scene.node(child)?, scene.node(parent)?);
        assert_eq!((node.own_bounds(), group.own_bounds()), (Some(own), None));
        assert_eq!(
            (group.own_world_bounds(), group.own_world_sphere()),
            (None, None)
        );
        assert_box(node.bounds_in_parent(), [-1.0, 3.0, -0.5], [1.0, 7.0, 0.5]);
        for bounds in [
            node.own_world_bounds(),
            node.world_bounds(),
            group.world_bounds(),
            group.bounds_in_parent(),
        ] {
            assert_box(bounds, [98.0, 6.0, -1.0], [102.0, 14.0, 1.0]);
        }
        let sphere = group.world_sphere().unwrap();
        assert_near(sphere.center, [100.0, 10.0, 0.0]);
        assert_near([sphere.radius], [21.0_f32.sqrt()]);
        scene.update();
    }
    Ok(())
}

#[test]
fn bounds_hold_under_shear() -> Outcome {
    let mut scene = Scene::new();
    let parent = scene.group(None, scaled([3.0, 1.0, 1.0]));
    let child = scene.solid(
        Some(parent),
        Transform::new([0.0; 3], turn(Z, 45.0), [1.0; 3]),
        cube(1.0),
    );
    let reach = [4.24264, std::f32::consts::SQRT_2, 1.0];
    assert_box(
        scene.update().world_bounds(child)?,
        reach.map(|n| -n),
        reach,
    );

    let ball = scene.add_geometry(Sphere::new([0.0; 3], 1.0))?;
    scene.node_mut(child)?.set_geometry(Some(ball))?;
    let node = scene.update().node(child)?;
    assert!(node.world_bounds().unwrap().max.x >= 3.0);
    assert_near([node.world_sphere().unwrap().radius], [3.0]);
    Ok(())
}

#[test]
fn vertices_give_a_tighter_sphere_than_their_box() -> Outcome {
    let tips = [[3.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 0.5]].map(Vec3::from);
    let shape = Shape::from_points(tips.into_iter().flat_map(|tip| [tip, -tip]));
    assert_eq!(
        shape.bounds(),
        Aabb::new([-3.0, -1.0, -0.5], [3.0, 1.0, 0.5])
    );
    assert_eq!(shape.sphere(), Sphere::new([0.0; 3], 3.0));
    assert_near([Shape::from(shape.bounds()).sphere().radius], [3.20156]);

    let mut scene = Scene::new();
    let (geometry, node) = (scene.add_geometry(shape)?, scene.spawn(None)?);
    scene.node_mut(node)?.set_geometry(Some(geometry))?;
    assert_eq!(scene.geometry_shape(geometry), Ok(shape));
    assert_eq!(scene.node(node)?.own_sphere(), Some(shape.sphere()));

    scene.set_geometry_bounds(geometry, Sphere::new(Y, 2.0))?;
    assert_eq!(
        scene.node(node)?.own_world_sphere(),
        Some(Sphere::new(Y, 2.0))
    );
    assert_box(
        scene.node(node)?.world_bounds(),
        [-2.0, -1.0, -2.0],
        [2.0, 3.0, 2.0],
    );
    Ok(())
}

#[test]
fn a_shape_that_holds_nothing_or_is_not_finite_is_refused() {
    for bad in [
        Shape::from_points([X; 0]),
        Shape::from_points([X, [f32::NAN; 3], Y]),
        Shape::from_points([X, [0.0, f32::INFINITY, 0.0]]),
        Sphere::new([1e9; 3], -1e-9).into(),
        Sphere::new(X, f32::NAN).into(),
        Sphere::new(X, f32::INFINITY).into(),
        Sphere::new([f32::NAN; 3], 1.0).into(),
    ] {
        assert_eq!(
            Scene::new().add_geometry(bad),
            Err(Error::InvalidBounds),
            "{bad:?}"
        );
    }
}

#[test]
fn a_world_sphere_holds_every_vertex_under_any_parents() -> Outcome {
    for mut dice in Dice::each(300) {
        let (mut scene, id) = dice.awkward_node();
        let points: [[f32; 3]; 12] = [(); 12].map(|()| dice.rotation().rotate(X).into());
        let geometry = scene.add_geometry(Shape::from_points(points))?;
        scene.node_mut(id)?.set_geometry(Some(geometry))?;
        let node = scene.node(id)?;
        let root = scene.node(node.ancestors().last().unwrap())?;
        for sphere in [node.own_world_sphere(), root.world_sphere()].map(Option::unwrap) {
            for point in points.map(|point| node.world_matrix().transform_point(point)) {
                assert!((point - sphere.center).mag() <= sphere.radius + 1e-5);
            }
        }
    }
    Ok(())
}

#[test]
fn a_sphere_grows_by_the_longest_axis_where_there_is_no_shear() {
    for mut dice in Dice::each(200) {
        let pose = dice.transform();
        let moved = Sphere::new(Y, 2.0).transformed(&pose.to_matrix());
        assert_near(moved.center, pose.to_matrix().transform_point(Y).into());
        assert_near([moved.radius], [2.0 * pose.scale.abs().component_max()]);
    }
}

#[test]
fn bounds_count_what_is_hidden_and_not_what_is_not_finite() -> Outcome {
    let mut scene = Scene::new();
    let root = scene.spawn(None)?;
    let [hidden, spoilt] =
        [1.0, 9.0].map(|half| scene.solid(Some(root), Transform::IDENTITY, cube(half)));
    scene
        .node_mut(hidden)?
        .set_visible(false)
        .set_enabled(false)
        .set_layers(0);
    scene.place(spoilt, [f32::NAN; 3]);
    for _stale_and_then_updated in 0..2 {
        let (group, node) = (scene.node(root)?, scene.node(spoilt)?);
        assert_eq!(
            [group.world_bounds(), group.bounds_in_parent()],
            [Some(cube(1.0)); 2]
        );
        assert_eq!(
            [
                node.world_bounds(),
                node.own_world_bounds(),
                node.bounds_in_parent()
            ],
            [None; 3]
        );
        assert_eq!(node.world_sphere(), None);
        scene.update();
    }
    Ok(())
}

#[test]
fn only_geometries_that_no_node_has_are_removed_as_unused() -> Result<(), pleach::Error> {
    let mut scene = Scene::new();
    let nodes = [(); 3].map(|()| scene.solid(None, at([0.0; 3]), cube(1.0)));
    let [kept, detached, gone] = nodes.map(|node| scene.node(node).unwrap().geometry().unwrap());
    scene.detach(nodes[1])?;
    scene.despawn(nodes[2])?;
    assert_eq!(scene.remove_unused_geometries(), [gone]);
    assert!(scene.geometries().eq([kept, detached]));
    assert_eq!(scene.geometry_slot_count(), gone.gpu_slot() + 1);

    let version = scene.version();
    assert_eq!(
        (scene.remove_unused_geometries(), scene.version()),
        (vec![], version)
    );
    Ok(())
}

#[test]
fn a_shape_takes_any_sphere_that_has_a_place() -> Result<(), pleach::Error> {
    let mut scene = Scene::new();
    let shape = |x: f32| pleach::Shape::new(cube(1.0), pleach::Sphere::new([x, 0.0, 0.0], 1.25));
    let geometry = scene.add_geometry(shape(0.0))?;
    assert_eq!(scene.geometry_shape(geometry)?.sphere().radius, 1.25);
    assert_eq!(
        scene.add_geometry(shape(f32::NAN)),
        Err(pleach::Error::InvalidBounds)
    );
    Ok(())
}
