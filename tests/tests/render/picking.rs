//! Picks against boxes, the order of the search, and a caller's own test.

use pleach::{Error, Filter, HitMode, Probe, Ray, Scene, SurfaceHit, Transform};

use crate::stage::*;

#[test]
fn a_pick_misses_the_corner_of_a_world_box_that_a_turned_cube_leaves_empty() {
    let mut scene = Scene::new();
    let node = scene.solid(
        None,
        Transform::new([0.0, 0.0, -5.0], turn(Z, 45.0), [1.0; 3]),
        cube(1.0),
    );
    assert_eq!(hits(scene.update(), [1.2, 1.2, 0.0], AHEAD), [(node, 4.0)]);
    assert_eq!(scene.distance(ahead_from(1.2, 1.2)), None);
    assert_eq!(scene.distance(ahead_from(1.2, 0.0)), Some(4.0));
}

#[test]
fn distances_points_and_normals_are_in_the_world_whatever_the_scale() -> Outcome {
    let mut scene = Scene::new();
    let [a, b] = [(-10.0, 8.0), (-4.0, 0.25)]
        .map(|(z, s)| scene.solid(None, scaled([0.0, 0.0, z], [s; 3]), cube(0.5)));
    let ray = Ray::new([0.0; 3], [0.0, 0.0, -7.0]);
    let picks = all_picks(scene.update(), ray, &Filter::new())?;
    assert_eq!(
        Vec::from_iter(picks.iter().map(|pick| (pick.node, pick.distance))),
        [(b, 3.875), (a, 6.0)]
    );
    let nearest = scene.picked(ray, &Filter::new())?.unwrap();
    assert_near(nearest.point, [0.0, 0.0, -3.875]);
    assert_near(nearest.normal, Z);
    assert_eq!(
        (nearest.node, nearest.is_front_face, nearest.triangle),
        (b, true, None)
    );
    assert_eq!(
        [3.8, 3.875].map(|end| scene.distance(ray.with_max_distance(end))),
        [None, Some(3.875)]
    );
    Ok(())
}

#[test]
fn hidden_and_sectioned_nodes_are_passed_through() -> Outcome {
    let mut scene = Scene::new();
    let [parent] = scene.chain();
    scene.node_mut(parent)?.set_visible(false);
    for (parent, z) in [(Some(parent), -3.0), (None, -6.0), (None, -9.0)] {
        scene.block(parent, [0.0, 0.0, z]);
    }
    let filters = [
        Filter::new(),
        Filter::new().with_plane([0.0, 0.0, -1.0, -7.5]),
        Filter::new().include_hidden(),
    ];
    let distances = filters.map(|filter| {
        scene
            .picked(ahead_from(0.0, 0.0), &filter)
            .unwrap()
            .unwrap()
            .distance
    });
    assert_eq!(distances, [5.5, 8.5, 2.5]);
    Ok(())
}

#[test]
fn a_cut_box_is_hit_on_its_cap_and_one_round_the_start_at_once() -> Outcome {
    let mut scene = Scene::new();
    scene.solid(None, at([0.0, 0.0, -5.0]), cube(1.0));
    let sloping = Filter::new()
        .with_plane([0.0, -3.0, -4.0, -20.0])
        .with_plane([0.0, 0.0, -1.0, -1.0]);
    let cap = scene.picked(ahead_from(0.0, 0.0), &sloping)?.unwrap();
    assert_near(cap.point, [0.0, 0.0, -5.0]);
    assert_near(cap.normal, [0.0, 0.6, 0.8]);

    let inside = scene.picked(Ray::new([0.0, 0.0, -5.5], Y), &sloping)?;
    assert_eq!(inside.map(|pick| pick.distance), Some(0.0));
    assert_near(inside.unwrap().normal, [0.0, -1.0, 0.0]);
    Ok(())
}

#[test]
fn a_node_that_is_not_pickable_leaves_its_children_and_ray_queries_alone() -> Outcome {
    let mut scene = Scene::new();
    let parent = scene.block(None, [0.0, 0.0, -3.0]);
    scene.block(Some(parent), [0.0, 0.0, -3.0]);
    scene.node_mut(parent)?.set_pickable(false);
    assert_eq!(scene.distance(ahead_from(0.0, 0.0)), Some(5.5));
    assert_eq!(hits(scene.update(), [0.0; 3], AHEAD).len(), 2);
    Ok(())
}

#[test]
fn a_node_scaled_flat_is_hit_and_one_scaled_to_a_line_is_not() -> Outcome {
    let mut scene = Scene::new();
    let parent = scene.group(None, at([0.0, 0.0, -5.0]));
    let node = scene.solid(Some(parent), scaled([0.0; 3], [1.0, 1.0, 0.0]), cube(1.0));
    let assert_hit = |scene: &mut Scene, distance, normal| {
        let pick = scene
            .picked(ahead_from(0.25, 0.0), &Filter::new())
            .unwrap()
            .unwrap();
        assert_near([pick.distance], [distance]);
        assert_near(pick.normal, normal);
        assert_eq!(scene.distance(ahead_from(0.0, 1.9)), None);
    };
    assert_hit(&mut scene, 5.0, Z);
    scene.node_mut(node)?.set_rotation(turn(Y, 45.0));
    assert_hit(&mut scene, 5.25, [0.5_f32.sqrt(), 0.0, 0.5_f32.sqrt()]);
    // Flattened from above, none of its own axes is zero.
    scene.node_mut(node)?.set_scale([1.0; 3]);
    scene.node_mut(parent)?.set_scale([1.0, 1.0, 0.0]);
    assert_hit(&mut scene, 5.0, Z);
    for scale in [[1.0, 0.0, 0.0], [0.0; 3]] {
        scene.node_mut(parent)?.set_scale(scale);
        assert_eq!(scene.distance(ahead_from(0.0, 0.0)), None);
    }
    Ok(())
}

#[test]
fn of_nodes_at_one_distance_the_least_handle_is_nearest() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.field(5000, |_| [0.0, 0.0, -5.0]);
    scene.move_after(nodes[0], nodes[2500])?;
    let pick = scene.picked(ahead_from(0.0, 0.0), &Filter::new())?;
    assert_eq!(pick.map(|pick| pick.node), nodes.iter().copied().min());
    assert!(hits(scene.update(), [0.0; 3], AHEAD).is_sorted_by_key(|hit| hit.0));
    Ok(())
}

#[test]
fn the_nearest_hit_probes_a_few_of_the_nodes_on_the_ray_from_either_end_or_the_middle() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.field(50_000, |i| [0.0, 0.0, -2.0 * i as f32]);
    let frame = scene.update();
    for (z, direction, first) in [
        (1.0, AHEAD, 0),
        (-1e5, Z, 49_999),
        (-60_001.0, Z, 30_000),
        (-60_001.0, AHEAD, 30_001),
    ] {
        let mut probes = 0;
        let pick = frame.pick_with(
            &Ray::new([0.0, 0.0, z], direction),
            &Filter::new(),
            |probe| {
                probes += 1;
                probe.test()
            },
        )?;
        assert_eq!(pick.unwrap().node, nodes[first]);
        assert!(probes <= 6, "{probes} probes");
    }
    Ok(())
}

#[test]
fn missing_data_is_an_error_only_before_the_first_hit() -> Outcome {
    let mut scene = Scene::new();
    let [_, node] = [-3.0, -6.0].map(|z| scene.block(None, [0.0, 0.0, z]));
    scene.node_mut(node)?.set_hit_mode(HitMode::AlphaMask);
    let missing = Error::MissingPickData {
        node,
        mode: HitMode::AlphaMask,
    };
    let (frame, all, ray) = (scene.update(), Filter::new(), ahead_from(0.0, 0.0));
    let mut picks = Vec::from_iter(frame.pick(&ray, &all)?);
    assert_eq!(picks[0].distance, 2.5);
    assert_eq!(
        frame.pick(&Ray::new([0.0, 0.0, -9.0], Z), &all),
        Err(missing.clone())
    );
    assert_eq!(
        (frame.pick_all(&ray, &all, &mut picks), picks.len()),
        (Err(missing), 0)
    );
    Ok(())
}

/// The ball of radius one in a node's own space.
fn ball(probe: &Probe<'_>) -> Result<Option<SurfaceHit>, Error> {
    let (origin, direction) = (probe.origin(), probe.direction());
    let (a, b, c) = (
        direction.mag_sq(),
        origin.dot(direction),
        origin.mag_sq() - 1.0,
    );
    let distance = (-b - (b * b - a * c).sqrt()) / a;
    // A miss gives NaN, which is beyond the ends of any ray.
    Ok(Some(SurfaceHit::new(
        distance,
        origin + direction * distance,
    )))
}

#[test]
fn a_callers_test_works_in_the_nodes_space_and_its_normal_goes_by_the_inverse_transpose() -> Outcome
{
    let mut scene = Scene::new();
    let egg = scene.solid(None, scaled([0.0, 0.0, -5.0], [1.0, 4.0, 1.0]), cube(1.0));
    let (frame, all, ray) = (scene.update(), Filter::new(), ahead_from(0.0, 2.4));
    let pick = frame.pick_with(&ray, &all, |probe| {
        assert_eq!((probe.node().id(), probe.box_distance()), (egg, 4.0));
        ball(probe)
    })?;
    assert_near(pick.unwrap().point, [0.0, 2.4, -4.2]);
    assert_near(pick.unwrap().normal, [0.0, 0.184_289, 0.982_872]);
    let mut picks = Vec::new();
    frame.pick_all_with(&ray, &all, ball, &mut picks)?;
    assert_eq!(picks, [pick.unwrap()]);

    assert_eq!(frame.pick_with(&ahead_from(0.9, 3.6), &all, ball)?, None);
    assert_eq!(
        frame.pick_with(&ray.with_max_distance(4.1), &all, ball)?,
        None
    );
    assert_eq!(
        frame.pick_with(&ray, &all.clone().with_plane([0.0, 0.0, -1.0, -4.5]), ball)?,
        None
    );
    assert_eq!(
        frame.pick_with(&ray, &all, |_| Err(Error::AlphaMaskSize)),
        Err(Error::AlphaMaskSize)
    );
    Ok(())
}

#[test]
fn a_custom_test_can_read_a_hit_and_name_its_own_triangle() -> Outcome {
    let mut scene = Scene::new();
    scene.block(None, [0.0, 0.0, -5.0]);
    let deeper = scene
        .update()
        .pick_with(&ahead_from(0.0, 0.0), &Filter::new(), |probe| {
            let hit = probe.test()?.unwrap();
            assert_eq!(hit.triangle(), None);
            Ok(Some(
                pleach::SurfaceHit::new(hit.distance() + 0.25, Z).with_triangle(7),
            ))
        })?;
    assert_eq!(
        deeper.map(|hit| (hit.distance, hit.triangle)),
        Some((4.75, Some(7)))
    );
    Ok(())
}
