//! Picks against lines and points, within a tolerance.

use pleach::{Error, Filter, HitMode, Lines, NodeId, Points, Ray, Scene, Shape, Transform};

use crate::stage::*;

type Point = [f32; 3];

/// A node with a strip of segments.
fn wire(scene: &mut Scene, transform: Transform, vertices: &[Point]) -> Result<NodeId, Error> {
    let node = scene.solid(
        None,
        transform,
        Shape::from_points(vertices.iter().copied()).bounds(),
    );
    let ends = (1..vertices.len() as u32).map(|end| [end - 1, end]);
    let lines = Lines::new(vertices.iter().copied(), ends)?;
    scene.set_geometry_lines(scene.geometry_of(node), Some(lines))?;
    Ok(node)
}

fn within(tolerance: f32) -> Filter {
    Filter::new().with_tolerance(tolerance)
}

#[test]
fn a_segment_is_hit_at_its_point_nearest_to_the_ray() -> Outcome {
    let mut scene = Scene::new();
    wire(
        &mut scene,
        at([0.0, 0.0, -5.0]),
        &[[0.0, 9.0, 0.0], [0.0; 3], [8.0, 0.0, -4.0]],
    )?;
    let hit = scene
        .picked(ahead_from(2.0, -0.25), &within(0.25))?
        .unwrap();
    assert_eq!(
        (hit.segment, hit.triangle, hit.vertex),
        (Some(1), None, None)
    );
    assert_eq!((hit.distance, hit.point), (6.0, [2.0, 0.0, -6.0].into()));
    assert_eq!((hit.normal, hit.is_front_face), (Z.into(), true));
    assert_eq!(
        (hit.primitive, hit.barycentrics),
        (Some(0), Some([0.75, 0.25, 0.0]))
    );
    assert_eq!(scene.picked(ahead_from(2.0, -0.26), &within(0.25))?, None);

    // Its ends are round.
    let hit = scene.picked(ahead_from(8.3, 0.3), &within(0.5))?.unwrap();
    assert_eq!(hit.point, [8.0, 0.0, -9.0].into());
    assert_eq!(scene.picked(ahead_from(8.4, 0.4), &within(0.5))?, None);
    Ok(())
}

#[test]
fn the_tolerance_is_in_world_units_however_the_node_is_scaled() -> Outcome {
    for scale in [
        [1.0; 3],
        [1.0, 1e-3, 50.0],
        [-2.0, 1e3, 1.0],
        [1.0, 1.0, 0.0],
    ] {
        let mut scene = Scene::new();
        let ends = [[-1.0, 0.0, 0.0], [1.0, 0.0, 0.0]];
        wire(&mut scene, scaled([0.0, 0.0, -5.0], scale), &ends)?;
        let hits = [0.09, 0.11].map(|y| scene.picked(ahead_from(0.5, y), &within(0.1)).unwrap());
        assert_eq!(
            hits.map(|hit| hit.map(|hit| hit.distance)),
            [Some(5.0), None],
            "{scale:?}"
        );
    }
    Ok(())
}

#[test]
fn only_a_tolerance_above_zero_hits_and_it_widens_no_box_or_triangle() -> Outcome {
    let mut scene = Scene::new();
    let node = wire(
        &mut scene,
        at([0.0, 0.0, -5.0]),
        &[[0.0; 3], [1.0, 0.0, 0.0]],
    )?;
    for tolerance in [0.0, -1.0, f32::NAN, f32::NEG_INFINITY] {
        assert_eq!(
            scene.picked(ahead_from(0.5, 0.0), &within(tolerance))?,
            None
        );
    }
    scene.block(None, [0.0, 2.0, -2.0]);
    let face = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    scene.mesh(at([0.0, 2.2, -1.0]), cube(1.0), &[face]);
    for tolerance in [3.0, f32::MAX, f32::INFINITY] {
        let hits = all_picks(scene.update(), ahead_from(0.6, 2.8), &within(tolerance))?;
        assert_eq!(Vec::from_iter(hits.iter().map(|hit| hit.node)), [node]);
    }
    Ok(())
}

#[test]
fn only_the_part_between_the_ends_of_the_ray_counts() -> Outcome {
    let mut scene = Scene::new();
    // It crosses the ray at a distance of 10, at a slope of 1 in 100.
    wire(
        &mut scene,
        Transform::IDENTITY,
        &[[-0.2, 0.0, 10.0], [0.2, 0.0, -30.0]],
    )?;
    let mut distance = |ray, filter| Some(scene.picked(ray, &filter).unwrap()?.distance);
    let ray = ahead_from(0.0, 0.0);
    let beyond = |depth: f32| within(0.05).with_plane([0.0, 0.0, -1.0, -depth]);
    assert_eq!(distance(ray, within(0.05)), Some(10.0));
    assert_eq!(
        distance(ray.with_max_distance(6.0), within(0.05)),
        Some(6.0)
    );
    assert_eq!(distance(ray.with_max_distance(4.0), within(0.05)), None);
    assert_eq!(distance(ray, beyond(14.0)), Some(14.0));
    assert_eq!(distance(ray, beyond(16.0)), None);
    assert_eq!(distance(Ray::new([0.0; 3], Z), within(0.05)), None);
    Ok(())
}

#[test]
fn a_segment_along_the_ray_is_hit_at_its_nearer_end() -> Outcome {
    for ends in [[[3.0; 3], [7.0; 3]], [[7.0; 3], [3.0; 3]]] {
        let mut scene = Scene::new();
        wire(&mut scene, Transform::IDENTITY, &ends)?;
        let hit = scene.picked(Ray::new([0.01, 0.0, 0.0], [1.0; 3]), &within(0.1))?;
        assert_eq!(hit.unwrap().point, [3.0; 3].into());
    }
    Ok(())
}

#[test]
fn a_segment_with_a_remote_end_is_hit_where_it_is_whichever_end_is_first() -> Outcome {
    let [near, remote] = [[1.0, 1.0, -5.0], [1e30, 1.0, -5.0]];
    for ends in [[near, remote], [remote, near]] {
        let mut scene = Scene::new();
        wire(&mut scene, Transform::IDENTITY, &ends)?;
        let hit = scene.picked(ahead_from(3.0, 1.05), &within(0.1))?;
        assert_eq!(hit.unwrap().point, [3.0, 1.0, -5.0].into());
    }
    Ok(())
}

#[test]
fn at_one_distance_a_point_comes_before_a_segment_and_that_before_a_triangle() -> Outcome {
    let face = [[0.0; 3], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]];
    let mut scene = Scene::new();
    let node = scene.mesh(at([0.0, 0.0, -5.0]), cube(4.0), &[face]);
    let geometry = scene.geometry_of(node);
    scene.set_geometry_lines(geometry, Some(Lines::new(face, [[2, 0], [0, 1]])?))?;
    scene.set_geometry_points(geometry, Some(Points::new(face).with_primitives([1, 2])?))?;
    let named = |scene: &mut Scene, x, y| {
        let hit = scene
            .picked(ahead_from(x, y), &within(0.2))
            .unwrap()
            .unwrap();
        [hit.vertex, hit.segment, hit.triangle, hit.primitive]
    };
    assert_eq!(named(&mut scene, 3.9, 0.05), [Some(1), None, None, Some(1)]);
    assert_eq!(named(&mut scene, 2.0, 0.1), [None, Some(1), None, Some(0)]);
    assert_eq!(named(&mut scene, 1.0, 1.0), [None, None, Some(0), Some(0)]);
    scene.node_mut(node)?.set_hit_mode(HitMode::Triangles);
    assert_eq!(named(&mut scene, 3.9, 0.05), [None, None, Some(0), Some(0)]);
    Ok(())
}

#[test]
fn a_segment_that_names_no_vertex_is_refused() {
    let (index, vertices) = (2, 2);
    let lines = Lines::new([[0.0; 3]; 2], [[0, 1], [1, 2]]);
    assert_eq!(lines, Err(Error::VertexIndex { index, vertices }));
}
