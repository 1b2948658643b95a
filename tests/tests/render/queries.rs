//! Boxes, spheres, rays and overlaps against world boxes.

use pleach::{Aabb, Collision, Error, Filter, Frame, NodeId, Ray, Scene, Sphere};

use crate::stage::*;

fn in_box(frame: Frame, region: Aabb, filter: &Filter) -> Vec<NodeId> {
    let mut found = Vec::from_iter(frame.scene().roots());
    frame.query_box(&region, filter, &mut found);
    found
}

fn in_sphere(frame: Frame, region: Sphere, filter: &Filter) -> Vec<NodeId> {
    let mut found = Vec::from_iter(frame.scene().roots());
    frame.query_sphere(&region, filter, &mut found);
    found
}

fn on_ray(frame: Frame, ray: Ray, filter: &Filter) -> Vec<(NodeId, f32)> {
    let mut hits = Vec::new();
    frame.query_ray(&ray, filter, &mut hits);
    hits.iter().map(|hit| (hit.node, hit.distance)).collect()
}

#[test]
fn a_ray_gives_world_distances_nearest_first_and_zero_from_inside() {
    let mut scene = Scene::new();
    let [far, near] = [-12.0, -5.0].map(|z| scene.solid(None, at([0.0, 0.0, z]), cube(1.0)));
    let (frame, all) = (scene.update(), Filter::new());
    assert_eq!(
        hits(frame, [0.0; 3], [0.0, 0.0, -2.0]),
        [(near, 4.0), (far, 11.0)]
    );
    assert_eq!(
        hits(frame, [0.0, 0.0, -5.0], [0.0, 0.0, -2.0]),
        [(near, 0.0), (far, 6.0)]
    );
    assert_eq!(
        in_box(frame, Aabb::new([0.0, 0.0, -7.0], [3.0, 3.0, -5.5]), &all),
        [near]
    );
    let within = |reach| on_ray(frame, ahead_from(1.0, 1.0).with_max_distance(reach), &all).len();
    assert_eq!([3.99, 4.0, 10.99, 11.0].map(within), [0, 1, 1, 2]);
}

#[test]
fn a_sphere_finds_the_boxes_that_it_touches_and_not_those_in_its_corners() {
    let mut scene = Scene::new();
    let place = |i: usize| [i % 30, i / 30 % 30, i / 900].map(|n| n as f32 - 14.5);
    let nodes = scene.field(27_000, place);
    // Corners are whole numbers, so many boxes just touch, as at (5, 12, 0) and (3, 4, 12).
    let gap = |i: usize| {
        place(i)
            .map(|n| (n.abs() - 0.5).powi(2))
            .iter()
            .sum::<f32>()
    };
    let expected: Vec<_> = (0..nodes.len())
        .filter(|&i| gap(i) <= 169.0)
        .map(|i| nodes[i])
        .collect();
    let found = |frame, radius| in_sphere(frame, Sphere::new([0.0; 3], radius), &Filter::new());
    let frame = scene.update();
    assert_eq!(found(frame, 13.0), expected);
    assert_eq!(
        (found(frame, 0.0).len(), found(frame, f32::INFINITY)),
        (8, nodes)
    );
}

#[test]
fn a_sphere_whose_radius_has_no_square_in_f32_finds_only_what_it_touches() {
    for size in [1e-25, 1e25] {
        let mut scene = Scene::new();
        let [near, _] = [1.0, 5.0].map(|x| scene.solid(None, at([x * size, 0.0, 0.0]), cube(0.0)));
        let region = Sphere::new([0.0; 3], 2.0 * size);
        assert_eq!(
            in_sphere(scene.update(), region, &Filter::new()),
            [near],
            "at size {size}"
        );
    }
}

#[test]
fn every_query_takes_the_same_filters_and_works_under_one_node() -> Outcome {
    let mut scene = Scene::new();
    let [plain, hidden, overlay, ghost, trigger, water, cut] =
        [1, 2, 3, 4, 5, 6, 9].map(|z| scene.block(None, [0.0, 0.0, -z as f32]));
    scene.node_mut(plain)?.set_occluded(true);
    scene.node_mut(hidden)?.set_visible(false);
    scene.node_mut(overlay)?.set_layers(2);
    scene.node_mut(ghost)?.set_collidable(false);
    scene.node_mut(trigger)?.set_trigger(true);
    scene.node_mut(water)?.set_collision(Collision::new(4, 2));
    let new = Filter::new;
    let frame = scene.update();
    for (frame, filter, expected) in [
        (
            frame,
            new(),
            vec![plain, overlay, ghost, trigger, water, cut],
        ),
        (
            frame,
            new().include_hidden(),
            vec![plain, hidden, overlay, ghost, trigger, water, cut],
        ),
        (frame, new().with_layers(2), vec![overlay]),
        (
            frame,
            new().with_layers(1).collidable_only(),
            vec![plain, trigger, water, cut],
        ),
        (
            frame,
            new().with_layers(1).exclude_triggers(),
            vec![plain, ghost, water, cut],
        ),
        (
            frame,
            new().colliding_with(Collision::new(2, 12)),
            vec![water],
        ),
        (
            frame,
            new().colliding_with(Collision::DEFAULT),
            vec![plain, overlay, trigger, cut],
        ),
        (
            frame,
            new()
                .with_plane([0.0, 0.0, 2.0, 12.0])
                .with_plane([0.0, 0.0, -1.0, -5.0]),
            vec![trigger, water],
        ),
        (frame.under(ghost)?, new(), vec![ghost]),
    ] {
        let ray = ahead_from(0.0, 0.0);
        assert_eq!(in_box(frame, cube(f32::INFINITY), &filter), expected);
        assert_eq!(
            in_sphere(frame, Sphere::new([0.0; 3], 50.0), &filter),
            expected
        );
        assert_eq!(
            Vec::from_iter(on_ray(frame, ray, &filter).iter().map(|hit| hit.0)),
            expected
        );
        assert_eq!(
            Vec::from_iter(all_picks(frame, ray, &filter)?.iter().map(|pick| pick.node)),
            expected
        );
    }
    Ok(())
}

#[test]
fn a_ray_meets_a_box_at_its_cut_and_passes_through_what_is_cut_away() {
    let mut scene = Scene::new();
    let node = scene.solid(None, at([0.0, 0.0, -5.0]), cube(1.0));
    let frame = scene.update();
    let through = |plane| {
        on_ray(
            frame,
            ahead_from(0.5, 0.0),
            &Filter::new().with_plane(plane),
        )
    };
    assert_eq!(through([0.0, 0.0, -1.0, -5.5]), [(node, 5.5)]);
    assert_eq!(through([0.0, 0.0, 1.0, 4.0]), [(node, 4.0)]);
    assert_eq!(through([0.0, 0.0, 1.0, 3.9]), []);
    // These run along the ray.
    assert_eq!(through([-1.0, 0.0, 0.0, 0.5]), [(node, 4.0)]);
    assert_eq!(through([-1.0, 0.0, 0.0, 0.4]), []);
}

#[test]
fn an_overlap_needs_both_sides_to_agree_and_marks_triggers() -> Outcome {
    let mut scene = Scene::new();
    let [player, wall, deaf, ghost, door, far] =
        [0.0, 1.0, 0.0, 0.0, -1.0, 1.01].map(|x| scene.block(None, [x, 0.0, 0.0]));
    for node in [wall, ghost, door, far] {
        scene.node_mut(node)?.set_collision(Collision::new(4, 2));
    }
    scene.node_mut(player)?.set_collision(Collision::new(2, 14));
    scene.node_mut(deaf)?.set_collision(Collision::new(8, 1));
    scene.node_mut(ghost)?.set_collidable(false);
    scene.node_mut(door)?.set_trigger(true);
    let [bare, dead] = scene.chain();
    scene.despawn(dead)?;

    let (frame, mut found) = (scene.update(), Vec::new());
    let filter = Filter::new().colliding_with(Collision::new(0, 0));
    for (node, expected) in [
        (ghost, Ok(())),
        (bare, Ok(())),
        (dead, Err(Error::DeadNode(dead))),
    ] {
        frame.query_overlaps(player, &filter, &mut found)?;
        assert_eq!(
            Vec::from_iter(found.iter().map(|o| (o.node, o.is_trigger))),
            [(wall, false), (door, true)]
        );
        assert_eq!(
            (frame.query_overlaps(node, &filter, &mut found), found.len()),
            (expected, 0)
        );
    }
    Ok(())
}

#[test]
fn the_bounds_of_a_filter_leave_out_what_it_does() -> Outcome {
    let mut scene = Scene::new();
    let [near, _, far] = [0.0, 4.0, 90.0].map(|x| scene.block(None, [x, 0.0, 0.0]));
    scene.node_mut(far)?.set_visible(false);
    let frame = scene.update();
    assert_box(frame.bounds_of(&Filter::new()), [-0.5; 3], [4.5, 0.5, 0.5]);
    assert_eq!(
        frame.bounds_of(&Filter::new().include_hidden()),
        frame.bounds()
    );
    assert_box(
        frame.under(near)?.bounds_of(&Filter::new()),
        [-0.5; 3],
        [0.5; 3],
    );
    let cut = Filter::new().with_plane([1.0, 0.0, 0.0, -4.0]);
    assert_box(frame.bounds_of(&cut), [3.5, -0.5, -0.5], [4.5, 0.5, 0.5]);
    assert_eq!(frame.bounds_of(&Filter::new().with_layers(0)), None);
    Ok(())
}
