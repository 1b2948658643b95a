//! Selection by a rectangle of the screen.

use glam::{Mat4, vec4};
use pleach::{Aabb, Depth, Error, Filter, Marquee, NodeId, Scene, Transform, View};
use pleach_tests::brute_force::Selection;
use pleach_tests::{Camera, Lens};
use rand::Rng;

use crate::oblique::with_near_plane;
use crate::stage::*;
use crate::workshop::{Workshop, box_faces};

fn selected(scene: &mut Scene, view: &View, marquee: Marquee) -> Vec<NodeId> {
    let mut found = Vec::new();
    scene
        .update()
        .select(view, &marquee, &view.filter(), &mut found)
        .unwrap();
    found
}

/// Whether a rectangle takes a scene's only node: touching and enclosed by boxes, and the same by triangles.
fn verdicts(scene: &mut Scene, view: &View, marquee: Marquee) -> [bool; 4] {
    let exact = marquee.by_surfaces();
    [
        marquee,
        marquee.enclosed_only(),
        exact,
        exact.enclosed_only(),
    ]
    .map(|marquee| !selected(scene, view, marquee).is_empty())
}

/// A parallel view in which a point's x and y are a tenth of those in the world.
fn plan(depth: Depth) -> View {
    let (lens, half_size) = (Lens::Orthographic, [10.0; 2]);
    Camera {
        lens,
        half_size,
        depth,
        ..Camera::new(1.0, 200.0)
    }
    .view()
}

#[test]
fn a_diamond_is_touched_and_enclosed_by_its_box_or_by_its_triangles() {
    let mut scene = Scene::new();
    // Its corners are 1 from its middle, and its world box reaches 2.
    let diamond = [
        [1.0, 0.0, 0.0],
        [0.0, 1.0, 0.0],
        [-1.0, 0.0, 0.0],
        [0.0, -1.0, 0.0],
    ];
    let faces = [[0, 1, 2], [0, 2, 3]].map(|face| face.map(|corner| diamond[corner]));
    scene.mesh(
        at([0.0, 0.0, -10.0]),
        Aabb::new([-2.0, -2.0, 0.0], [2.0, 2.0, 0.0]),
        &faces,
    );
    for depth in DEPTHS {
        // At its depth the perspective view shows the same as the parallel one.
        for view in [
            plan(depth),
            Camera {
                depth,
                ..Camera::new(1.0, 200.0)
            }
            .view(),
        ] {
            for ([x0, y0, x1, y1], expected) in [
                ([-0.3, -0.3, 0.3, 0.3], [true; 4]),
                ([-0.15, -0.15, 0.15, 0.15], [true, false, true, true]),
                ([0.04, 0.04, 0.3, 0.3], [true, false, true, false]),
                ([0.06, 0.06, 0.3, 0.3], [true, false, false, false]),
                ([0.21, -0.3, 0.3, 0.3], [false; 4]),
                // A point on the edge that the triangles share, and lines through it and past it.
                ([0.03, 0.0, 0.03, 0.0], [true, false, true, false]),
                ([0.09, -5.0, 0.09, 5.0], [true, false, true, false]),
                ([0.11, -5.0, 0.11, 5.0], [true, false, false, false]),
                ([f32::MIN, f32::MIN, f32::MAX, f32::MAX], [true; 4]),
            ] {
                for [a, b] in [
                    [[x0, y0], [x1, y1]],
                    [[x1, y1], [x0, y0]],
                    [[x0, y1], [x1, y0]],
                ] {
                    assert_eq!(
                        verdicts(&mut scene, &view, Marquee::new(a, b)),
                        expected,
                        "{a:?} to {b:?} in {view:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn pixels_count_from_the_top_left() {
    let mut scene = Scene::new();
    let [top_left, _] = [5.0, -5.0].map(|y| scene.block(None, [-5.0, y, -10.0]));
    let marquee = Marquee::from_pixels([0.0, 0.0], [400.0, 300.0], [800.0, 600.0]);
    assert_eq!(selected(&mut scene, &camera(), marquee), [top_left]);
}

#[test]
fn a_box_off_a_corner_is_left_out_though_a_cull_keeps_it() {
    let mut scene = Scene::new();
    let beam = scene.solid(
        None,
        at([0.0; 3]),
        Aabb::new([20.0, 5.0, -100.0], [21.0, 6.0, -2.0]),
    );
    // Its near end is high enough, and its far end is far enough to the left.
    let marquee = Marquee::new([0.0, 0.5], [0.5, 1.0]);
    let planes = [
        [-1.0, 0.0, -0.5, 0.0],
        [1.0, 0.0, 0.0, 0.0],
        [0.0, 1.0, 0.5, 0.0],
        [0.0, -1.0, -1.0, 0.0],
    ];
    assert_eq!(scene.seen(&View::from_planes(planes)), [beam]);
    assert_eq!(verdicts(&mut scene, &camera(), marquee), [false; 4]);
}

#[test]
fn a_box_around_the_whole_view_is_touched_and_its_faces_are_not() {
    let mut scene = Scene::new();
    scene.solid(None, at([300.0, 0.0, 0.0]), cube(1000.0));
    for marquee in [
        Marquee::new([-0.5; 2], [0.5; 2]),
        Marquee::new([0.25; 2], [0.25; 2]),
    ] {
        assert_eq!(
            verdicts(&mut scene, &camera(), marquee),
            [true, false, false, false]
        );
    }
}

#[test]
fn a_point_selects_nothing_behind_the_eye() {
    let mut scene = Scene::new();
    let [ahead, _] = [-10.0, 10.0].map(|z| scene.block(None, [0.0, 0.0, z]));
    let middle = Marquee::new([0.0; 2], [0.0; 2]);
    assert_eq!(
        selected(&mut scene, &camera().without_near_plane(), middle),
        [ahead]
    );
}

#[test]
fn a_node_that_a_plane_cuts_can_be_enclosed_until_it_is_cut_away() {
    let mut scene = Scene::new();
    let wall = scene.block(None, [0.0; 3]);
    let (marquee, view) = (Marquee::new([-0.5; 2], [0.5; 2]), plan(Depth::ZeroToOne));
    for (z, is_shown) in [(-0.4, false), (-1.0, true), (-200.0, true), (-200.6, false)] {
        scene.place(wall, [0.0, 0.0, z]);
        assert_eq!(verdicts(&mut scene, &view, marquee), [is_shown; 4], "{z}");
    }
    scene.place(wall, [0.0, 0.0, -10.0]);
    for (offset, is_shown) in [(0.0, true), (-0.6, false)] {
        let section = view.clone().with_plane([1.0, 0.0, 0.0, offset]);
        assert_eq!(verdicts(&mut scene, &section, marquee), [is_shown; 4]);
    }
}

#[test]
fn the_filter_and_the_pickable_flag_say_which_nodes_count() -> Outcome {
    let mut scene = Scene::new();
    let [plain, unpickable, hidden, excluded, never_culled] =
        [(); 5].map(|()| scene.block(None, [0.0, 0.0, -10.0]));
    scene.node_mut(unpickable)?.set_pickable(false);
    scene.node_mut(hidden)?.set_visible(false);
    scene
        .node_mut(never_culled)?
        .set_never_culled(true)
        .set_position([0.0, 0.0, 10.0]);
    let (filter, mut found) = (Filter::new().with_excluded_subtree(excluded), Vec::new());
    scene.update().select(
        &camera(),
        &Marquee::new([-1.0; 2], [1.0; 2]),
        &filter,
        &mut found,
    )?;
    assert_eq!(found, [plain]);
    Ok(())
}

#[test]
fn bad_numbers_and_views_without_a_picture_are_refused() {
    let mut scene = Scene::new();
    let node = scene.block(None, [0.0, 0.0, -10.0]);
    let (frame, whole) = (scene.update(), Marquee::new([-1.0; 2], [1.0; 2]));
    let assert_refused = |view: View, marquee: Marquee, error| {
        let mut found = vec![node];
        assert_eq!(
            frame.select(&view, &marquee, &Filter::new(), &mut found),
            Err(error),
            "{marquee:?}"
        );
        assert!(found.is_empty());
    };
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        assert_refused(
            camera(),
            Marquee::new([0.0, bad], [1.0; 2]),
            Error::InvalidMarquee,
        );
        assert_refused(
            camera(),
            Marquee::from_pixels([0.0; 2], [bad, 1.0], [8.0; 2]),
            Error::InvalidMarquee,
        );
    }
    for bad in [0.0, -600.0, f32::NAN, f32::INFINITY] {
        assert_refused(
            camera(),
            Marquee::from_pixels([0.0; 2], [1.0; 2], [800.0, bad]),
            Error::InvalidMarquee,
        );
    }
    assert_refused(everywhere(), whole, Error::NoProjection);
    for bad in [0.0, f32::NAN, f32::INFINITY] {
        assert_refused(
            View::from_view_projection([bad; 16], Depth::ZeroToOne),
            whole,
            Error::NoProjection,
        );
    }
}

#[test]
fn a_point_slips_through_no_corner_that_triangles_share() {
    let mut workshop = Workshop::new(0);
    let sheet = box_faces(Aabb::new([-1.0, -1.0, 0.0], [1.0, 1.0, 0.0]), 4);
    for _ in 0..100 {
        // It turns about the corner in its middle, which lies on the line of sight.
        let (mut scene, Transform { rotation, .. }) = (Scene::new(), workshop.transform(0.0));
        scene.mesh(
            Transform::new([2.5, 5.0, -10.0], rotation, [1.0; 3]),
            cube(1.0),
            &sheet,
        );
        let point = Marquee::new([0.25, 0.5], [0.25, 0.5]);
        assert_eq!(
            verdicts(&mut scene, &camera(), point),
            [true, false, true, false]
        );
    }
}

/// The matrix of a camera that has the middle of the scene in its picture.
fn random_matrix(workshop: &mut Workshop, depth: Depth) -> [f32; 16] {
    let lens = workshop.choose(&[Lens::Perspective, Lens::Infinite, Lens::Orthographic]);
    let zoom = if lens == Lens::Orthographic { 8.0 } else { 1.0 };
    let camera = Camera {
        lens,
        depth,
        half_size: [zoom, 0.7 * zoom],
        ..Camera::new(0.5, workshop.choose(&[9.0, 100.0]))
    };
    let mut projection = Mat4::from_cols_array(&camera.view_projection());
    if workshop.random.random_ratio(1, 3) {
        let [x, y, _] = workshop.point(1.0);
        projection = with_near_plane(
            projection,
            vec4(x, y, -0.5, workshop.choose(&[-3.0, 0.5])),
            depth,
        );
    }
    let back = Mat4::from_translation(glam::vec3(0.0, 0.0, -workshop.choose(&[2.0, 8.0])));
    let turn = Transform::new(
        [0.0; 3],
        workshop.transform(0.0).rotation,
        [workshop.choose(&[1.0, -1.0]), 1.0, 1.0],
    );
    (projection * back * Mat4::from_cols_array(&turn.to_matrix().to_cols_array())).to_cols_array()
}

#[test]
fn random_selections_are_those_of_brute_force() {
    // By boxes, and by triangles.
    let (mut touching, mut enclosed) = ([0; 2], [0; 2]);
    for seed in 0..45 {
        let mut workshop = Workshop::new(seed);
        workshop.add_parts(40, 5.0);
        if seed % 5 == 0 {
            workshop.move_far_out();
        }
        for _ in 0..6 {
            let depth = workshop.choose(&DEPTHS);
            let matrix = random_matrix(&mut workshop, depth);
            let ([x, y, _], size) = (
                workshop.point(0.8),
                workshop.choose(&[0.0, 0.01, 0.5, 2.0, 2.0]),
            );
            let [width, height, _] = workshop.point(size);
            let corners = [[x, y], [x + width, y + height]];
            let cut = [0.6, 0.0, 0.8, 1.0];
            let sections = &[cut, [0.0, -1.0, 0.0, 2.0], cut][..workshop.choose(&[0, 0, 1, 3])];
            let filter = &sections
                .iter()
                .copied()
                .fold(Filter::new(), Filter::with_plane);
            let selection = Selection {
                matrix,
                depth,
                corners,
                filter,
                sections,
            };
            for way in 0..2 {
                let selected = selection.check(workshop.scene.update(), way == 1);
                touching[way] += selected.touching;
                enclosed[way] += selected.enclosed;
            }
            let (view, marquee) = (
                View::from_view_projection(matrix, depth),
                Marquee::new(corners[0], corners[1]),
            );
            workshop.assert_same_everywhere(|scene| {
                let mut found = Vec::new();
                scene
                    .frame()
                    .unwrap()
                    .select(&view, &marquee.by_surfaces(), filter, &mut found)
                    .unwrap();
                found
            });
        }
    }
    assert!(
        touching[0] > touching[1] + 100 && enclosed[1] > enclosed[0] + 5 && enclosed[0] > 20,
        "{touching:?}, {enclosed:?}"
    );
}

/// A rectangle without area is too close to call for brute force, but a ray can judge it.
#[test]
fn a_point_selects_the_boxes_that_its_ray_meets() {
    let mut total = 0;
    for seed in 0..20 {
        let mut workshop = Workshop::new(seed);
        let geometry = workshop.scene.add_geometry(cube(1.0)).unwrap();
        for _ in 0..60 {
            let mut transform = workshop.transform(8.0);
            transform.position.z -= 40.0;
            workshop.add(geometry, transform);
        }
        for view in [camera(), plan(Depth::Reversed)] {
            let point = [(); 2].map(|()| workshop.random.random_range(-0.2..0.2));
            let mut found = selected(&mut workshop.scene, &view, Marquee::new(point, point));
            let (ray, mut hits) = (view.ray(point).unwrap(), Vec::new());
            workshop.scene.update().query_ray(
                &ray.with_max_distance(199.0),
                &Filter::new(),
                &mut hits,
            );
            found.sort();
            hits.sort_by_key(|hit| hit.node);
            assert!(
                found.iter().eq(hits.iter().map(|hit| &hit.node)),
                "seed {seed}"
            );
            total += found.len();
        }
    }
    assert!(total > 20, "{total}");
}
