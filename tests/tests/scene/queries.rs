//! Culling and rays.

use pleach::{Aabb, Depth, Error, Filter, GeometryId, NodeId, Ray, Scene, Transform, View};
use pleach_tests::{Camera, Lens};

use crate::support::*;

const DEPTHS: [Depth; 3] = [Depth::ZeroToOne, Depth::NegOneToOne, Depth::Reversed];

#[test]
fn the_fixed_api_works_as_written() -> Result<(), Error> {
    let columns = Camera {
        eye: [0.0, 0.0, 10.0],
        ..Camera::new(1.0, 100.0)
    }
    .view_projection();

    let mut scene = Scene::new();
    let cube: GeometryId = scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3]))?;
    scene.set_geometry_bounds(cube, Aabb::new([-0.5; 3], [0.5; 3]))?;

    let ship: NodeId = scene.spawn(None)?;
    let gun = scene.spawn(Some(ship))?;
    scene
        .node_mut(gun)?
        .set_position([0.0, 1.0, 3.0])
        .set_rotation([0.0, 0.0, 0.0, 1.0])
        .set_scale([2.0; 3])
        .set_geometry(Some(cube))?;
    scene.set_parent(gun, None)?;
    scene.edit_transforms(|_id, t| t.position.y += 1.0);

    let world: [f32; 16] = scene.node(gun)?.world_matrix().to_cols_array();
    assert_eq!(world[12..], [0.0, 2.0, 3.0, 1.0]);

    let frame = scene.update();
    let bounds: Option<Aabb> = frame.world_bounds(gun)?;
    assert_box(bounds, [-1.0, 1.0, 2.0], [1.0, 3.0, 4.0]);

    let view = View::from_view_projection(columns, Depth::ZeroToOne);
    let mut visible: Vec<NodeId> = Vec::new();
    frame.cull(&view, &mut visible);
    assert_eq!(visible, [gun]);

    let mut hits = Vec::new();
    frame.query_ray(
        &Ray::new([0.0, 2.0, 9.0], [0.0, 0.0, -1.0]),
        &Filter::default(),
        &mut hits,
    );
    assert_eq!((hits.len(), hits[0].node, hits[0].distance), (1, gun, 5.0));
    frame.query_ray(
        &Ray::new([0.0; 3], [0.0, 0.0, -1.0]),
        &Filter::default(),
        &mut hits,
    );
    assert!(hits.is_empty());

    scene.despawn_tree(ship)?;
    assert_eq!(scene.len(), 1);
    assert_eq!(size_of::<NodeId>(), 8);
    Ok(())
}

#[test]
fn a_box_is_kept_if_any_of_it_is_in_view() {
    let mut scene = Scene::new();
    scene.solid(None, at([13.0, 0.0, -10.0]), cube(1.0));
    let reaching = scene.solid(None, at([13.0, 0.0, -10.0]), cube(1.6));
    let surrounding = scene.solid(None, Transform::IDENTITY, cube(500.0));

    let view = Camera::new(1.0, 200.0).view();
    let [x, _, z, w] = view.planes()[1];
    assert_near([13.0 * x - 10.0 * z + w], [-2.12132]);
    assert_eq!(visible(scene.update(), &view), [reaching, surrounding]);
}

#[test]
fn a_group_out_of_view_is_rejected_without_testing_its_members() {
    let mut scene = Scene::new();
    let geometry = Some(scene.add_geometry(cube(1.0)).unwrap());
    let root = scene.spawn(None).unwrap();
    let [ahead, behind] = [-30.0, 150.0].map(|z| scene.group(Some(root), at([0.0, 0.0, z])));
    let few = scene.forest(Some(ahead), 6, geometry, |_| None);
    scene.forest(Some(behind), 40_000, geometry, |_| None);

    let mut visible = Vec::new();
    let stats = scene
        .update()
        .cull(&Camera::new(1.0, 200.0).view(), &mut visible);
    assert_eq!(visible, few);
    assert!(stats.emitted == 6 && stats.boxes_tested < 1000, "{stats:?}");
}

#[test]
fn a_child_in_view_is_kept_though_its_parent_is_not() {
    let mut scene = Scene::new();
    let parent = scene.solid(None, at([0.0, 0.0, 20.0]), cube(1.0));
    let child = scene.solid(Some(parent), at([0.0, 0.0, -40.0]), cube(1.0));
    assert_eq!(
        visible(scene.update(), &Camera::new(1.0, 200.0).view()),
        [child]
    );
}

#[test]
fn near_and_far_hold_for_every_lens_and_depth_range() {
    let mut scene = Scene::new();
    let [_, middle, distant] =
        [-1.5, -20.0, -1e6].map(|z| scene.solid(None, at([0.0, 0.0, z]), cube(0.1)));
    let aside = scene.solid(None, at([5.0, 0.0, -20.0]), cube(0.1));
    let frame = scene.update();

    for depth in DEPTHS {
        for (lens, expected) in [
            (Lens::Perspective, &[middle, aside][..]),
            (Lens::Infinite, &[middle, distant, aside]),
            (Lens::Orthographic, &[middle]),
        ] {
            let view = Camera {
                lens,
                depth,
                ..Camera::new(2.0, 50.0)
            }
            .view();
            assert_near(view.planes()[4], [0.0, 0.0, -1.0, -2.0]);
            assert_eq!(visible(frame, &view), expected, "{lens:?}, {depth:?}");
        }
    }
}

#[test]
fn a_box_that_only_touches_the_view_is_kept_far_from_the_origin() {
    // Whole numbers and powers of two, so that the matrix and the boxes are exact.
    for eye in [
        [0.0; 3],
        [65_536.0, -4097.0, 12_345.0],
        [-1_000_003.0, 777_777.0, 999_999.0],
    ] {
        let mut scene = Scene::new();
        let root = scene.group(None, at(eye));
        let mut touching = Vec::new();
        for distance in (2..200).map(|d| d as f32) {
            // Its far outer edge lies on a side plane, or for the second, well clear of it.
            for [x, y] in [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]] {
                let off = |by: f32| at([x * (distance + by), y * (distance + by), 1.0 - distance]);
                touching.push(scene.solid(Some(root), off(1.0), cube(1.0)));
                scene.solid(Some(root), off(16.0), cube(1.0));
            }
        }
        touching.push(scene.solid(Some(root), Transform::IDENTITY, cube(1.0)));

        let frame = scene.update();
        for depth in DEPTHS {
            let camera = Camera {
                eye: eye.map(f64::from),
                lens: Lens::Infinite,
                depth,
                ..Camera::new(1.0, 1.0)
            };
            assert_eq!(visible(frame, &camera.view()), touching, "{camera:?}");
        }
    }
}

#[test]
fn a_ray_gives_world_distances_nearest_first() {
    let mut scene = Scene::new();
    let [far, near] = [-12.0, -5.0].map(|z| scene.solid(None, at([0.0, 0.0, z]), cube(1.0)));
    let frame = scene.update();
    let ahead = [0.0, 0.0, -2.0];
    assert_eq!(hits(frame, [0.0; 3], ahead), [(near, 4.0), (far, 11.0)]);
    assert_eq!(
        hits(frame, [0.0, 0.0, -5.0], ahead),
        [(near, 0.0), (far, 6.0)]
    );
    assert_eq!(
        hits(frame, [1.0, -1.0, 0.0], ahead),
        [(near, 4.0), (far, 11.0)],
        "along an edge"
    );
    assert_eq!(hits(frame, [0.0, 0.0, -5.0], [0.0; 3]), []);
}

#[test]
fn a_box_query_finds_the_boxes_that_meet_the_region() {
    let mut scene = Scene::new();
    let [_, near] = [-12.0, -5.0].map(|z| scene.solid(None, at([0.0, 0.0, z]), cube(1.0)));
    let (region, mut found) = (Aabb::new([0.0, 0.0, -7.0], [3.0, 3.0, -5.5]), Vec::new());
    scene
        .update()
        .query_box(&region, &Filter::default(), &mut found);
    assert_eq!(found, [near]);
}

#[test]
fn a_clean_scene_is_culled_from_several_threads() {
    let mut scene = Scene::new();
    let node = scene.solid(None, at([0.0, 0.0, -5.0]), cube(1.0));
    assert!(scene.frame().is_none());
    scene.update();
    let cull = || visible(scene.frame().unwrap(), &Camera::new(1.0, 10.0).view());
    assert_eq!(rayon::join(cull, cull), (vec![node], vec![node]));
}

#[test]
fn a_mask_on_level_geometry_reads_its_first_row_from_any_side() -> Result<(), pleach::Error> {
    for (low, high) in [(0.1, 0.1), (0.0, -0.0), (-0.0, 0.0)] {
        let mut scene = Scene::new();
        let ground = scene.add_geometry(Aabb::new([-1.0, low, -1.0], [1.0, high, 1.0]))?;
        scene.set_geometry_alpha_mask(ground, Some(pleach::AlphaMask::new(1, 2, [255, 0])?))?;
        let node = scene.spawn(None)?;
        scene
            .node_mut(node)?
            .set_rotation(turn(Z, 10.0))
            .set_geometry(Some(ground))?;
        let frame = scene.update();
        for step in 1..100 {
            let eye = [3.0, 1.0 + step as f32 * 0.37, 2.0];
            let ray = Ray::new(eye, [-eye[0], low - eye[1], -eye[2]]);
            assert!(frame.pick(&ray, &Filter::new())?.is_some(), "from {eye:?}");
        }
    }
    Ok(())
}

#[test]
fn a_record_uploaded_from_a_partial_frame_is_cleared_when_its_node_goes()
-> Result<(), pleach::Error> {
    let (mut scene, mut cursor) = (Scene::new(), pleach::FeedCursor::new());
    let (first, gone, last) = (scene.spawn(None)?, scene.spawn(None)?, scene.spawn(None)?);
    scene.despawn(gone)?;
    scene.update().feed(&mut cursor);

    let outside = scene.spawn(None)?;
    for node in [first, last] {
        scene.node_mut(node)?.set_opacity(0.5);
    }
    let feed = scene.update_subtree(first)?.feed(&mut cursor);
    assert_eq!(feed.added(), [outside]);
    assert!(
        feed.ranges(1)
            .any(|range| range.contains(&outside.gpu_slot()))
    );

    scene.despawn(outside)?;
    assert_eq!(
        scene.update().feed(&mut cursor).slots(),
        [outside.gpu_slot()]
    );
    Ok(())
}
