//! Picks against the instances of a mesh.

use pleach::{
    Aabb, Affine, AlphaMask, Error, Filter, HitMode, Instances, Joint, Lines, NodeId, Ray, Scene,
    Skin, SurfaceHit, Transform,
};

use crate::stage::*;

const CORNER: [[f32; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

/// A node at z = -5 with copies of [`CORNER`].
fn copies(scene: &mut Scene, places: &[Transform]) -> Result<NodeId, Error> {
    let matrices = places.iter().map(Transform::to_matrix);
    let instances = Instances::new(Aabb::new([0.0; 3], [1.0, 1.0, 0.0]), matrices)?;
    let node = scene.mesh(at([0.0, 0.0, -5.0]), instances.bounds(), &[CORNER]);
    scene.set_geometry_instances(scene.geometry_of(node), Some(instances))?;
    Ok(node)
}

/// Thirty places along x, ten apart.
fn row() -> Vec<Transform> {
    (0..30).map(|i| at([10.0 * i as f32, 0.0, 0.0])).collect()
}

fn instance_at(scene: &mut Scene, x: f32, y: f32) -> Option<Option<usize>> {
    let hit = scene.picked(ahead_from(x, y), &Filter::new()).unwrap();
    hit.map(|hit| hit.instance)
}

#[test]
fn each_hit_mode_tests_the_instances_as_it_would_a_node() -> Outcome {
    let mut scene = Scene::new();
    let node = copies(&mut scene, &row())?;
    let geometry = scene.geometry_of(node);
    // On the triangle, in its box only, and between two instances.
    let hits = |scene: &mut Scene| [70.2, 70.9, 75.0].map(|x| instance_at(scene, x, 0.2));
    let seventh = Some(Some(7));
    assert_eq!(hits(&mut scene), [seventh, None, None]);
    scene.set_geometry_alpha_mask(geometry, Some(AlphaMask::new(2, 1, [0, 255])?))?;
    for (mode, expected) in [
        (HitMode::Automatic, [None; 3]),
        (HitMode::Triangles, [seventh, None, None]),
        (HitMode::AlphaMask, [None, seventh, None]),
        (HitMode::Bounds, [Some(None); 3]),
    ] {
        scene.node_mut(node)?.set_hit_mode(mode);
        assert_eq!(hits(&mut scene), expected, "{mode:?}");
    }

    scene.node_mut(node)?.set_hit_mode(HitMode::Automatic);
    scene.set_geometry_alpha_mask(geometry, None)?;
    scene.set_geometry_triangles(geometry, None)?;
    assert_eq!(hits(&mut scene), [seventh, seventh, None]);
    scene.set_geometry_instances(geometry, None)?;
    assert_eq!(hits(&mut scene), [Some(None); 3]);
    Ok(())
}

#[test]
fn an_instance_is_hit_as_a_child_node_in_its_place_would_be() -> Outcome {
    let parent = Transform::new(
        [1.0, 2.0, -9.0],
        turn([1.0, 1.0, 0.0], 30.0),
        [1.0, -2.0, 3.0],
    );
    for scale in [
        [2.0, 1.0, 3.0],
        [-2.0, 1.0, 3.0],
        [2.0, 1.0, -1.0],
        [2.0, 1.0, 0.0],
    ] {
        let place = Transform::new([3.0, 0.0, 1.0], turn(Y, 20.0), scale);
        let (mut instanced, mut nested) = (Scene::new(), Scene::new());
        let node = copies(&mut instanced, &[at([50.0; 3]), place])?;
        instanced.node_mut(node)?.set_transform(parent);
        let (group, child) = (
            nested.group(None, parent),
            nested.mesh(place, cube(1.0), &[CORNER]),
        );
        nested.set_parent(child, Some(group))?;

        let target = (parent.to_matrix() * place.to_matrix()).transform_point([0.5, 0.25, 0.0]);
        for origin in [[0.0, 0.0, 10.0], [0.0, 0.0, -30.0]] {
            let ray = Ray::new(origin, target - origin.into());
            let found = instanced.picked(ray, &Filter::new())?.unwrap();
            let expected = nested.picked(ray, &Filter::new())?.unwrap();
            assert_eq!((found.instance, found.triangle), (Some(1), Some(0)));
            assert_near(found.point, target.into());
            assert_near(found.barycentrics.unwrap(), [0.25, 0.5, 0.25]);
            // What is flat has no side to be mirrored to.
            if scale[2] != 0.0 {
                assert_eq!(found.is_front_face, expected.is_front_face);
                assert_near(found.normal, expected.normal.into());
            }
        }
    }
    Ok(())
}

#[test]
fn an_instance_scaled_to_nothing_is_passed_through() -> Outcome {
    let mut scene = Scene::new();
    copies(
        &mut scene,
        &[scaled([0.25, 0.25, 1.0], [0.0; 3]), Transform::IDENTITY],
    )?;
    assert_eq!(instance_at(&mut scene, 0.25, 0.25), Some(Some(1)));
    Ok(())
}

#[test]
fn the_tolerance_for_an_instances_lines_is_in_world_units() -> Outcome {
    let mut scene = Scene::new();
    let mut places = row();
    places[7] = scaled([70.0, 0.0, 0.0], [4.0, 0.01, 1.0]);
    let node = copies(&mut scene, &places)?;
    scene.set_geometry_lines(scene.geometry_of(node), Some(Lines::new(CORNER, [[0, 1]])?))?;
    let filter = Filter::new().with_tolerance(0.5);
    let hit = scene.picked(ahead_from(73.0, -0.49), &filter)?.unwrap();
    assert_eq!((hit.instance, hit.segment), (Some(7), Some(0)));
    assert_near(hit.point, [73.0, 0.0, -5.0]);
    assert_eq!(scene.picked(ahead_from(73.0, -0.51), &filter)?, None);
    Ok(())
}

#[test]
fn instances_with_a_skin_are_picked_by_the_skins_box() -> Outcome {
    let mut scene = Scene::new();
    let node = copies(&mut scene, &row())?;
    scene
        .node_mut(node)?
        .set_skin(Some(Skin::new([Joint::new(node)])))?;
    assert_eq!(instance_at(&mut scene, 75.0, 0.2), Some(None));
    Ok(())
}

#[test]
fn a_callers_test_reads_and_sets_all_that_a_hit_names() -> Outcome {
    let mut scene = Scene::new();
    copies(&mut scene, &row())?;
    let hit = scene
        .update()
        .pick_with(&ahead_from(70.5, 0.25), &Filter::new(), |probe| {
            let hit = probe.test()?.unwrap();
            assert_eq!(
                (hit.instance(), hit.primitive(), hit.triangle()),
                (Some(7), Some(0), Some(0))
            );
            assert_eq!((hit.segment(), hit.vertex()), (None, None));
            assert_eq!(hit.barycentrics(), Some([0.25, 0.5, 0.25]));
            let own = SurfaceHit::new(hit.distance(), Z)
                .with_instance(3)
                .with_primitive(4);
            Ok(Some(own.with_barycentrics([0.0, 1.0, 0.0])))
        })?;
    let named = hit.map(|hit| (hit.instance, hit.primitive, hit.barycentrics));
    assert_eq!(named, Some((Some(3), Some(4), Some([0.0, 1.0, 0.0]))));
    Ok(())
}

#[test]
fn instances_and_lines_follow_a_clone_a_graft_and_a_restore() -> Outcome {
    let mut source = Scene::new();
    let node = copies(&mut source, &row())?;
    let lines = Lines::new(CORNER, [[0, 1]])?;
    source.set_geometry_lines(source.geometry_of(node), Some(lines.clone()))?;
    let mut scene = Scene::new();
    scene.add_geometry(cube(1.0))?;
    let node = scene.graft(None, &mut source)?.resolve(node);
    let copy = scene.clone_tree(node)?.resolve(node);
    scene.set_parent(copy, None)?;
    scene.place(copy, [0.0, 10.0, -5.0]);
    let hits = |scene: &mut Scene| [0.2, 10.2].map(|y| instance_at(scene, 70.2, y));
    assert_eq!(hits(&mut scene), [Some(Some(7)); 2]);

    let (geometry, snapshot, version) =
        (scene.geometry_of(node), scene.snapshot(), scene.version());
    scene.set_geometry_instances(geometry, None)?;
    scene.set_geometry_lines(geometry, None)?;
    assert_ne!(scene.version(), version);
    assert_eq!(hits(&mut scene), [None; 2]);
    scene.restore(&snapshot)?;
    assert_eq!(hits(&mut scene), [Some(Some(7)); 2]);
    assert_eq!(scene.geometry_lines(geometry)?, Some(&lines));

    scene.despawn(node)?;
    scene.despawn(copy)?;
    scene.remove_geometry(geometry)?;
    let dead = Err(Error::DeadGeometry(geometry));
    assert_eq!(scene.set_geometry_instances(geometry, None), dead);
    assert_eq!(scene.set_geometry_lines(geometry, None), dead);
    assert_eq!(scene.set_geometry_points(geometry, None), dead);
    assert_eq!(scene.geometry_instances(geometry).map(drop), dead);
    let successor = scene.add_geometry(cube(1.0))?;
    assert_eq!(scene.geometry_instances(successor)?, None);
    Ok(())
}

#[test]
fn instances_that_are_missing_or_not_finite_are_refused() {
    let matrix = |x, scale| scaled([x, 0.0, 0.0], [scale; 3]).to_matrix();
    for (bounds, matrices) in [
        (cube(1.0), vec![]),
        (cube(1.0), vec![Affine::IDENTITY, matrix(f32::NAN, 1.0)]),
        (cube(0.0), vec![matrix(0.0, f32::INFINITY)]),
        (cube(2.0), vec![matrix(0.0, f32::MAX)]),
        (cube(-1.0), vec![Affine::IDENTITY]),
        (cube(f32::NAN), vec![Affine::IDENTITY]),
    ] {
        assert_eq!(Instances::new(bounds, matrices), Err(Error::InvalidBounds));
    }
}
