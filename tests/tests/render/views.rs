//! Which nodes a view takes.

use std::f32::consts::TAU;

use pleach::{Aabb, Depth, DrawBuffer, Scene, Sphere, Transform, View};
use pleach_tests::{Camera, Lens};

use crate::stage::*;

/// The planes of a prism round the z axis, each at distance 10, with normals of length 3.
fn prism(sides: usize) -> impl Iterator<Item = [f32; 4]> + Clone {
    (0..sides).map(move |side| {
        let (sin, cos) = (TAU * side as f32 / sides as f32).sin_cos();
        [-3.0 * cos, -3.0 * sin, 0.0, 30.0]
    })
}

#[test]
fn each_of_any_number_of_planes_culls() {
    for sides in [3, 7, 8, 9, 16, 17, 40] {
        let mut scene = Scene::new();
        let mut ring = |radius: f32| -> Vec<_> {
            let facing = |[x, y, ..]: [f32; 4]| at([-x * radius / 3.0, -y * radius / 3.0, 0.0]);
            prism(sides)
                .map(|plane| scene.solid(None, facing(plane), cube(0.001)))
                .collect()
        };
        let (inside, _outside) = (ring(9.99), ring(10.01));
        let view = View::from_planes(prism(sides));
        assert_eq!(view.planes().len(), sides);
        assert_near(view.planes()[0], [-1.0, 0.0, 0.0, 10.0]);
        assert_eq!(scene.seen(&view), inside, "{sides} sides");
    }
}

#[test]
fn a_frustum_lists_its_planes_in_order_in_every_depth_range() {
    let side = 0.5_f32.sqrt();
    let expected = [
        [side, 0.0, -side, 0.0],
        [-side, 0.0, -side, 0.0],
        [0.0, side, -side, 0.0],
        [0.0, -side, -side, 0.0],
        [0.0, 0.0, -1.0, -2.0],
        [0.0, 0.0, 1.0, 10.0],
    ];
    for depth in [Depth::ZeroToOne, Depth::NegOneToOne, Depth::Reversed] {
        for (lens, count) in [(Lens::Perspective, 6), (Lens::Infinite, 5)] {
            let view = Camera {
                depth,
                lens,
                ..Camera::new(2.0, 10.0)
            }
            .view();
            assert_eq!(view.planes().len(), count);
            for (&plane, expected) in view.planes().iter().zip(expected) {
                assert_near(plane, expected);
            }
        }
    }
}

#[test]
fn dropping_the_near_plane_leaves_every_other_however_many_there_are() {
    for extra in 0..12 {
        let add = |view| prism(12).take(extra).fold(view, View::with_plane);
        let mut expected = add(camera()).planes().to_vec();
        expected.remove(4);
        let late = add(camera()).without_near_plane();
        assert_eq!(late.planes(), expected);
        assert_eq!(late, add(camera().without_near_plane()));
        assert_eq!(late, late.clone().without_near_plane());

        expected.push([0.0, 1.0, 0.0, 7.0]);
        assert_eq!(late.with_plane([0.0, 2.0, 0.0, 14.0]).planes(), expected);
    }
    let bare = View::from_planes(prism(6));
    assert_eq!(bare.clone().without_near_plane(), bare);
}

#[test]
fn a_caster_off_screen_is_kept_by_a_cascade_without_its_near_plane() {
    let mut scene = Scene::new();
    let caster = scene.block(None, [0.0, 40.0, -10.0]);
    scene.block(None, [0.0, -40.0, -10.0]);
    // It looks down on the box from (-10, -5, -20) to (10, 5, 0).
    let light = Camera {
        eye: [0.0, 5.0, -10.0],
        rotation: [-1.0, 0.0, 0.0, 1.0],
        lens: Lens::Orthographic,
        half_size: [10.0; 2],
        ..Camera::new(0.0, 10.0)
    };
    let views = [
        Camera::new(2.0, 50.0).view(),
        light.view(),
        light.view().without_near_plane(),
    ];
    let mut buffer = DrawBuffer::new();
    let lists = scene.update().draw_lists(&views, &mut buffer);
    let lists: Vec<_> = lists.map(|list| list.nodes()).collect();
    assert_eq!(lists, [&[][..], &[], &[caster]]);
}

#[test]
fn a_sheared_sphere_is_kept_as_far_as_it_reaches() -> Outcome {
    let mut scene = Scene::new();
    let parent = scene.group(None, scaled([0.0; 3], [4.0, 1.0, 1.0]));
    let ball = scene.group(
        Some(parent),
        Transform::new([0.0; 3], turn(Z, 45.0), [1.0; 3]),
    );
    let sphere = scene.add_geometry(Sphere::new([0.0; 3], 1.0))?;
    scene.node_mut(ball)?.set_geometry(Some(sphere))?;
    assert_eq!(
        scene.seen(&View::from_planes([[1.0, 0.0, 0.0, -3.5]])),
        [ball]
    );
    let node = scene.node(ball)?;
    let radius = node.own_world_sphere().unwrap().radius;
    assert!((4.0..4.0001).contains(&radius), "{radius}");
    assert!(node.own_world_bounds().unwrap().max.x >= 4.0);
    Ok(())
}

#[test]
fn a_box_that_only_touches_a_plane_is_kept() {
    let mut scene = Scene::new();
    let touching = scene.block(None, [2.5, 0.0, 0.0]);
    scene.block(None, [2.499, 0.0, 0.0]);
    assert_eq!(
        scene.seen(&View::from_planes([[1.0, 0.0, 0.0, -3.0]])),
        [touching]
    );
}

#[test]
fn a_shadow_view_takes_casters_on_its_layers_even_if_they_are_occluded() -> Outcome {
    let mut scene = Scene::new();
    let [plain, glass, behind, overlay] = [(); 4].map(|()| scene.block(None, [0.0, 0.0, -5.0]));
    let under_glass = scene.block(Some(glass), [0.0; 3]);
    scene
        .node_mut(plain)?
        .set_receives_shadow(false)
        .set_collidable(false)
        .set_trigger(true);
    scene.node_mut(glass)?.set_casts_shadow(false);
    scene.node_mut(behind)?.set_occluded(true);
    scene.node_mut(overlay)?.set_layers(2);
    assert_eq!(scene.seen(&camera()), [plain, glass, under_glass, overlay]);
    let shadows = camera().shadow_casters_only();
    assert_eq!(scene.seen(&shadows), [plain, under_glass, behind, overlay]);
    assert_eq!(
        scene.seen(&shadows.with_layers(1)),
        [plain, under_glass, behind]
    );
    Ok(())
}

#[test]
fn the_min_size_drops_just_the_nodes_that_project_smaller() {
    let mut scene = Scene::new();
    let nodes = scene.field(20_000, |i| [0.0, 0.0, -2.0 - i as f32 / 128.0]);
    // A diagonal of √3 takes 10 of 1,000 pixels at a depth of 86.6.
    let view = camera().with_min_size(10.0, 1000.0);
    let count = ((50.0 * 3.0_f32.sqrt() - 1.5) * 128.0) as usize + 1;
    assert_eq!(scene.seen(&view), nodes[..count]);
    let frame = scene.update();
    let size = |i: usize| view.projected_size(&frame.own_world_bounds(nodes[i]).unwrap().unwrap());
    assert!(size(count - 1) >= 0.01 && size(count) < 0.01);
    assert_eq!(scene.seen(&view.with_min_size(0.0, 1000.0)), nodes);
}

#[test]
fn the_min_size_in_an_orthographic_view_ignores_distance() {
    let mut scene = Scene::new();
    let rod = |length| Aabb::new([0.0; 3], [length, 0.0, 0.0]);
    let [_short, long] = [(0.99, -2.0), (1.01, -150.0)]
        .map(|(length, z)| scene.solid(None, at([0.0, 0.0, z]), rod(length)));
    let flat = Camera {
        lens: Lens::Orthographic,
        half_size: [80.0, 50.0],
        ..Camera::new(1.0, 200.0)
    };
    assert_eq!(scene.seen(&flat.view().with_min_size(10.0, 1000.0)), [long]);
}

#[test]
fn a_view_without_a_matrix_has_no_rays_or_sizes_and_no_distances_until_it_has_an_eye() {
    let mut scene = Scene::new();
    let speck = scene.solid(None, at([0.0, 0.0, -1e6]), cube(0.001));
    let view = everywhere().with_min_size(100.0, 1000.0);
    assert_eq!(scene.seen(&view), [speck]);
    assert_eq!(
        (view.ray([0.0; 2]), view.ray_at_pixel([1.0; 2], [2.0; 2])),
        (None, None)
    );
    assert_eq!(view.projected_size(&cube(1.0)), f32::INFINITY);
    assert_eq!(view.distance_to([4.0, 4.0, 0.0]), 0.0);
    assert_eq!(
        view.with_eye([1.0, 0.0, 0.0]).distance_to([4.0, 4.0, 0.0]),
        5.0
    );
}

#[test]
fn a_view_from_a_camera_is_that_of_the_projection_times_its_inverse() {
    use pleach::ultraviolet::{Mat4, projection::perspective_wgpu_dx};
    use pleach::{Depth, Transform, View};
    let lens = perspective_wgpu_dx(1.0, 1.5, 0.5, 40.0);
    let world = Transform::new(
        [5.0, -2.0, 3.0],
        turn([1.0, 2.0, 3.0], 50.0),
        [2.0, 1.0, 0.5],
    )
    .to_matrix();
    let view = View::from_camera(world, *lens.as_array(), Depth::ZeroToOne);
    let product = lens * Mat4::from(world.inverse().unwrap());
    let expected = View::from_view_projection(*product.as_array(), Depth::ZeroToOne);
    assert_eq!(view.planes().len(), 6);
    for (plane, expected) in view.planes().iter().zip(expected.planes()) {
        assert_near(*plane, *expected);
    }
    assert_near([view.distance_to([5.0, -2.0, 4.0])], [1.0]);

    for scale in [0.0, f32::NAN] {
        let broken = scaled([0.0; 3], [1.0, scale, 1.0]).to_matrix();
        assert_eq!(
            View::from_camera(broken, *lens.as_array(), Depth::ZeroToOne),
            everywhere()
        );
    }
}

#[test]
fn a_view_from_a_camera_keeps_the_distant_boxes_that_an_f32_product_loses() {
    use pleach::ultraviolet::{Mat4, projection::perspective_wgpu_dx};
    let lens = perspective_wgpu_dx(1.0, 1.5, 0.1, 1e6);
    let (mut lost_by_product, mut lost_by_camera) = (0, 0);
    for step in 0..100 {
        let rotation = turn([1.0, 2.0, 3.0], 3.6 * step as f32);
        let world = Transform::new([50.0, 20.0, -30.0], rotation, [1.0; 3]).to_matrix();
        // It is well within the far plane, towards a corner of the picture.
        let mut scene = Scene::new();
        scene.block(None, world.transform_point([4e5, 3e5, -7e5]).into());
        let mut loses = |view: View| usize::from(scene.seen(&view).is_empty());

        let product = lens * Mat4::from(world.inverse().unwrap());
        lost_by_product += loses(View::from_view_projection(
            *product.as_array(),
            Depth::ZeroToOne,
        ));
        lost_by_camera += loses(View::from_camera(world, *lens.as_array(), Depth::ZeroToOne));
    }
    assert_eq!(lost_by_camera, 0);
    assert!(
        lost_by_product > 0,
        "the advice to prefer `from_camera` rests on this"
    );
}

#[test]
fn the_filter_of_a_view_has_its_layers_and_added_planes_alone() {
    let (cut, filter) = ([0.0, 0.0, -3.0, -20.0], pleach::Filter::new());
    assert_eq!(camera().filter(), filter);
    let expected = filter.with_layers(6).with_plane(cut);
    assert_eq!(camera().with_layers(6).with_plane(cut).filter(), expected);
    assert_eq!(
        camera()
            .with_plane(cut)
            .without_near_plane()
            .with_layers(6)
            .filter(),
        expected
    );
    assert_eq!(
        pleach::View::from_planes([cut]).with_layers(6).filter(),
        expected
    );
}
