//! Picks against triangles and alpha masks.

use pleach::{Aabb, AlphaMask, Error, Filter, HitMode, NodeId, Ray, Scene, Transform, Triangles};

use crate::stage::*;

const LOWER_LEFT: [[f32; 3]; 3] = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [-1.0, 1.0, 0.0]];

fn quad() -> Aabb {
    Aabb::new([-1.0, -1.0, 0.0], [1.0, 1.0, 0.0])
}

fn give_mask(scene: &mut Scene, node: NodeId, mask: AlphaMask) -> Outcome {
    scene.set_geometry_alpha_mask(scene.node(node)?.geometry().unwrap(), Some(mask))
}

/// Whether rays hit the lower left, lower right, upper left and upper right of the quad.
fn quarters(scene: &mut Scene) -> [bool; 4] {
    [[-0.6, -0.6], [0.4, -0.6], [-0.6, 0.4], [0.6, 0.6]]
        .map(|[x, y]| scene.distance(ahead_from(x, y)).is_some())
}

#[test]
fn each_hit_mode_tests_what_it_names() -> Outcome {
    let mut scene = Scene::new();
    let node = scene.mesh(at([0.0, 0.0, -5.0]), cube(1.0), &[LOWER_LEFT]);
    assert_eq!(scene.node(node)?.hit_mode(), HitMode::Automatic);
    for (mode, expected) in [
        (HitMode::Automatic, [Some(5.0), None]),
        (HitMode::Bounds, [Some(4.0), Some(4.0)]),
        (HitMode::Gpu, [None, None]),
        (HitMode::Triangles, [Some(5.0), None]),
    ] {
        scene.node_mut(node)?.set_hit_mode(mode);
        assert_eq!(
            [-0.5, 0.5].map(|n| scene.distance(ahead_from(n, n))),
            expected,
            "{mode:?}"
        );
    }

    scene.set_geometry_triangles(scene.node(node)?.geometry().unwrap(), None)?;
    let missing = Error::MissingPickData {
        node,
        mode: HitMode::Triangles,
    };
    assert_eq!(
        scene.picked(ahead_from(0.5, 0.5), &Filter::new()),
        Err(missing)
    );
    assert_eq!(scene.distance(ahead_from(1.5, 0.5)), None);
    // This ray meets its world box alone.
    scene.node_mut(node)?.set_rotation(turn(Z, 45.0));
    assert_eq!(scene.distance(ahead_from(1.2, 1.2)), None);
    Ok(())
}

#[test]
fn a_hit_names_its_primitive_its_triangle_and_the_weights_of_its_corners() -> Outcome {
    // A row of triangles, two apart.
    let corners = (0..40).flat_map(|i| LOWER_LEFT.map(|[x, y, z]| [x + 2.0 * i as f32, y, z]));
    let triangles = Triangles::new(corners, (0..40).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]))?;
    assert_eq!([0, 1].map(|i| triangles.primitive(i)), [Some(0..40), None]);
    let divided = triangles.clone().with_primitives([3, 0, 36, 1])?;
    assert_eq!(
        [0, 1, 2, 3, 4].map(|i| divided.primitive(i)),
        [Some(0..3), Some(3..3), Some(3..39), Some(39..40), None]
    );
    assert_ne!(divided, triangles);
    assert_eq!(divided.clone().with_primitives([40])?, triangles);

    let mut scene = Scene::new();
    let node = scene.solid(None, at([0.0, 0.0, -5.0]), cube(100.0));
    scene.set_geometry_triangles(scene.geometry_of(node), Some(divided))?;
    for (triangle, primitive) in [(0, 0), (2, 0), (3, 2), (38, 2), (39, 3)] {
        let ray = ahead_from(2.0 * triangle as f32 - 0.5, -0.75);
        let hit = scene.picked(ray, &Filter::new())?.unwrap();
        assert_eq!(
            (hit.triangle, hit.primitive),
            (Some(triangle), Some(primitive))
        );
        assert_eq!(hit.barycentrics, Some([0.625, 0.25, 0.125]));
        assert_eq!((hit.segment, hit.vertex, hit.instance), (None, None, None));
    }
    // On an edge and on a corner, where the test is exact.
    for (x, y, weights) in [(0.5, -0.5, [0.0, 0.75, 0.25]), (-1.0, 1.0, [0.0, 0.0, 1.0])] {
        let hit = scene.picked(ahead_from(x, y), &Filter::new())?.unwrap();
        assert_eq!(hit.barycentrics, Some(weights));
    }
    scene.node_mut(node)?.set_hit_mode(HitMode::Bounds);
    let hit = scene.picked(ahead_from(0.0, 0.0), &Filter::new())?.unwrap();
    assert_eq!((hit.primitive, hit.barycentrics), (None, None));
    Ok(())
}

#[test]
fn primitives_must_add_up_to_the_elements() -> Outcome {
    let pair = Triangles::new(LOWER_LEFT, [[0, 1, 2]; 2])?;
    for (counts, counted) in [
        (&[][..], 0),
        (&[1], 1),
        (&[2, 1], 3),
        (&[usize::MAX, 3], usize::MAX),
    ] {
        let error = pair.clone().with_primitives(counts.iter().copied());
        assert_eq!(
            error,
            Err(Error::PrimitiveCounts {
                needed: 2,
                given: counted
            })
        );
    }
    let message = pair.with_primitives([5]).unwrap_err().to_string();
    assert_eq!(message, "the primitives count 5 elements of 2");
    Ok(())
}

#[test]
fn a_mask_hits_where_alpha_is_above_its_threshold() -> Outcome {
    for mode in [HitMode::Automatic, HitMode::AlphaMask] {
        let mut scene = Scene::new();
        let node = scene.solid(None, at([0.0, 0.0, -5.0]), quad());
        scene.node_mut(node)?.set_hit_mode(mode);
        let across =
            |scene: &mut Scene| [-1.0, -0.5, 0.5, 1.0].map(|x| scene.distance(ahead_from(x, 1.0)));
        let mask = AlphaMask::new(2, 1, [100, 0])?;
        give_mask(&mut scene, node, mask.clone())?;
        assert_eq!(across(&mut scene), [Some(5.0), Some(5.0), None, None]);
        for threshold in [0.5, 100.0 / 255.0] {
            give_mask(&mut scene, node, mask.clone().with_threshold(threshold))?;
            assert_eq!(across(&mut scene), [None; 4]);
        }
    }
    Ok(())
}

#[test]
fn a_masks_first_row_is_at_the_bottom_and_by_default_it_refines_the_triangles() -> Outcome {
    let mut scene = Scene::new();
    let node = scene.mesh(at([0.0, 0.0, -5.0]), quad(), &[LOWER_LEFT]);
    give_mask(&mut scene, node, AlphaMask::new(2, 2, [0, 1, 0, 255])?)?;
    for (mode, expected) in [
        (HitMode::AlphaMask, [false, true, false, true]),
        (HitMode::Triangles, [true, true, true, false]),
        (HitMode::Automatic, [false, true, false, false]),
    ] {
        scene.node_mut(node)?.set_hit_mode(mode);
        assert_eq!(quarters(&mut scene), expected, "{mode:?}");
    }
    Ok(())
}

#[test]
fn a_ray_that_starts_on_a_flat_box_between_two_rows_reads_the_upper() -> Outcome {
    for (alphas, expected) in [([0, 255], Some(0.0)), ([255, 0], None)] {
        let mut scene = Scene::new();
        let node = scene.solid(None, Transform::IDENTITY, quad());
        give_mask(&mut scene, node, AlphaMask::new(1, 2, alphas)?)?;
        let downward = Ray::new([0.0; 3], [0.0, -9.0, -1.0]);
        assert_eq!(scene.distance(downward), expected);
    }
    Ok(())
}

#[test]
fn mirroring_a_node_does_not_change_which_side_is_its_front() -> Outcome {
    let mut scene = Scene::new();
    let face = [[0.0; 3], [1.0, 0.0, 0.0], Y];
    let node = scene.mesh(scaled([0.0; 3], [-2.0, 1.0, 1.0]), cube(1.0), &[face]);
    let culling = Filter::new().skip_back_faces();
    let front = scene
        .picked(Ray::new([-0.5, 0.25, 3.0], AHEAD), &culling)?
        .unwrap();
    assert_eq!(
        (front.distance, front.is_front_face, front.triangle),
        (3.0, true, Some(0))
    );
    assert_near(front.normal, Z);
    assert!(scene.node(node)?.is_mirrored());

    let from_behind = Ray::new([-0.5, 0.25, -3.0], Z);
    assert_eq!(scene.picked(from_behind, &culling)?, None);
    let back = scene.picked(from_behind, &Filter::new())?.unwrap();
    assert_eq!((back.is_front_face, back.normal), (false, front.normal));
    Ok(())
}

#[test]
fn a_triangles_normal_stays_square_to_it_under_an_uneven_scale() -> Outcome {
    let mut scene = Scene::new();
    // Its own normal is (0, 0.6, 0.8).
    let face = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 0.8, -0.6]];
    scene.mesh(
        scaled([0.0, 0.0, -5.0], [1.0, 4.0, 1.0]),
        cube(1.0),
        &[face],
    );
    let pick = scene.picked(ahead_from(0.1, 1.6), &Filter::new())?.unwrap();
    assert_near(pick.normal, [0.0, 0.184_289, 0.982_872]);
    assert_near(pick.point, [0.1, 1.6, -5.3]);
    Ok(())
}

#[test]
fn the_nearest_triangle_that_a_section_leaves_is_hit_and_there_is_no_cap() -> Outcome {
    let mut scene = Scene::new();
    let faces = [-0.5, 0.5, 0.0].map(|z| LOWER_LEFT.map(|[x, y, _]| [x, y, z]));
    scene.mesh(at([0.0, 0.0, -5.0]), cube(1.0), &faces);
    let triangles = [0.0, 4.75, 5.25, 5.75].map(|from| {
        let pick = scene.picked(
            ahead_from(-0.5, -0.5),
            &Filter::new().with_plane([0.0, 0.0, -1.0, -from]),
        );
        pick.unwrap().map(|pick| pick.triangle.unwrap())
    });
    assert_eq!(triangles, [Some(1), Some(2), Some(0), None]);
    Ok(())
}

#[test]
fn no_ray_slips_between_triangles_that_share_an_edge_or_a_corner() -> Outcome {
    const SPOKES: usize = 23;
    let hub = [0.013, -0.027, 0.1];
    let rim = |i: usize| {
        let (sin, cos) = (std::f32::consts::TAU * (i % SPOKES) as f32 / SPOKES as f32).sin_cos();
        [cos, sin, 0.0]
    };
    let fan: Vec<_> = (0..SPOKES).map(|i| [hub, rim(i), rim(i + 1)]).collect();
    let mut scene = Scene::new();
    let pose = Transform::new(
        [0.3, 0.7, -9.1],
        turn([1.0, 2.0, 0.5], 25.0),
        [1.7, -0.9, 1.3],
    );
    let node = scene.mesh(pose, cube(1.0), &fan);
    let world = scene.node(node)?.world_matrix();
    for spoke in 0..SPOKES {
        let [from, to] = [hub, rim(spoke)].map(|point| world.transform_point(point));
        for step in 0..100 {
            let target = from + (to - from) * (step as f32 / 101.0);
            assert!(
                scene.distance(Ray::new([0.0; 3], target)).is_some(),
                "spoke {spoke}, step {step}"
            );
        }
    }
    // Here the rays meet an edge exactly.
    let mut scene = Scene::new();
    let upper_right = [[1.0, 1.0, 0.0], LOWER_LEFT[2], LOWER_LEFT[1]];
    scene.mesh(at([0.0, 0.0, -5.0]), quad(), &[LOWER_LEFT, upper_right]);
    assert_eq!(
        [-1.0, -0.3, 0.0, 1.0].map(|x| scene.distance(ahead_from(x, -x))),
        [Some(5.0); 4]
    );
    Ok(())
}

#[test]
fn triangles_count_once_the_ray_meets_the_box_even_if_that_is_a_hair_too_small() {
    for z in [1.0, -1.0, 1.00001, -1.00001] {
        let mut scene = Scene::new();
        let face = LOWER_LEFT.map(|[x, y, _]| [3.0 * x, 3.0 * y, z]);
        scene.mesh(at([0.0, 0.0, -5.0]), cube(1.0), &[face]);
        assert_near([scene.distance(ahead_from(-0.5, -0.5)).unwrap()], [5.0 - z]);
        assert_eq!(scene.distance(ahead_from(-1.5, -0.5)), None);
    }
}

#[test]
fn a_triangle_with_remote_corners_is_hit_where_it_is_whichever_corner_is_first() {
    // It lies in the plane x + y + z = -5, but for a tilt of 5e-30.
    let mut face = [[-1.0, -1.0, -3.0], [1e30, 0.0, -1e30], [0.0, 1e30, -1e30]];
    for _ in 0..3 {
        face.rotate_left(1);
        let mut scene = Scene::new();
        scene.mesh(Transform::IDENTITY, cube(9.0), &[face]);
        assert_eq!(scene.distance(ahead_from(0.5, 0.25)), Some(5.75));
        assert_eq!(scene.distance(ahead_from(-1.5, 0.25)), None);
        assert_eq!(scene.distance(Ray::new([0.5, 0.25, 0.0], Z)), None);
    }
}

#[test]
fn surfaces_go_with_their_geometry_through_a_graft_a_restore_and_a_removal() -> Outcome {
    let (mut scene, mut tile) = (Scene::new(), Scene::new());
    let old = tile.mesh(at([0.0, 0.0, -5.0]), quad(), &[LOWER_LEFT]);
    give_mask(&mut tile, old, AlphaMask::new(1, 2, [9, 0])?)?;
    scene.graft(None, &mut tile)?;
    assert_eq!(quarters(&mut scene), [true, true, false, false]);
    let snapshot = scene.snapshot();
    scene.clear();
    let successor = scene.add_geometry(quad())?;
    assert_eq!(
        (
            scene.geometry_triangles(successor)?,
            scene.geometry_alpha_mask(successor)?
        ),
        (None, None)
    );
    scene.restore(&snapshot)?;
    assert_eq!(quarters(&mut scene), [true, true, false, false]);
    assert_eq!(
        scene.set_geometry_alpha_mask(successor, None),
        Err(Error::DeadGeometry(successor))
    );
    Ok(())
}

#[test]
fn triangles_and_masks_of_the_wrong_size_are_refused() {
    for index in [3, u32::MAX] {
        let refusal = Error::VertexIndex {
            index: index as usize,
            vertices: 3,
        };
        assert_eq!(
            Triangles::new(LOWER_LEFT, [[0, 1, 2], [0, index, 1]]),
            Err(refusal)
        );
    }
    for (width, height, alphas) in [(0, 0, 0), (0, 5, 0), (2, 2, 3), (usize::MAX, usize::MAX, 1)] {
        assert_eq!(
            AlphaMask::new(width, height, vec![0; alphas]),
            Err(Error::AlphaMaskSize)
        );
    }
}
