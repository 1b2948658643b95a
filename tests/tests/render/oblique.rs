//! Views whose near plane is oblique, as that of a reflection in water is.

use glam::{Mat4, Vec3, Vec4, vec3, vec4};
use pleach::{Aabb, Affine, Depth, Scene, View};
use pleach_tests::{Camera, Lens};

use crate::stage::*;

/// The plane y >= 1.
const WATER: Vec4 = vec4(0.0, 1.0, 0.0, -1.0);

/// A projection with its near plane replaced by `plane`, in the camera's space.
pub(crate) fn with_near_plane(projection: Mat4, plane: Vec4, depth: Depth) -> Mat4 {
    // A small factor keeps the far plane, which tilts too, out of the way.
    let (near, mut rows) = (plane / 32.0, projection.transpose());
    rows.z_axis = match depth {
        Depth::NegOneToOne => near - rows.w_axis,
        Depth::Reversed => rows.w_axis - near,
        _ => near,
    };
    rows.transpose()
}

fn projection(lens: Lens, depth: Depth) -> Mat4 {
    let half_size = [if lens == Lens::Orthographic {
        10.0
    } else {
        1.0
    }; 2];
    let camera = Camera {
        lens,
        depth,
        half_size,
        ..Camera::new(0.5, 100.0)
    };
    Mat4::from_cols_array(&camera.view_projection())
}

fn oblique(lens: Lens, plane: Vec4, depth: Depth) -> View {
    let matrix = with_near_plane(projection(lens, depth), plane, depth);
    View::from_view_projection(matrix.to_cols_array(), depth)
}

#[test]
fn a_ray_that_never_reaches_an_oblique_near_plane_picks_nothing_behind_the_camera() {
    let mut scene = Scene::new();
    for z in [6.0, -8.0] {
        scene.solid(
            None,
            at([0.0; 3]),
            Aabb::new([-1.0, 1.5, z], [1.0, 4.0, z + 2.0]),
        );
    }
    for depth in DEPTHS {
        let view = oblique(Lens::Perspective, WATER, depth);
        assert_eq!(
            [-0.5, 0.0].map(|y| view.ray([0.0, y])),
            [None; 2],
            "{depth:?}"
        );
        let ray = view.ray([0.0, 0.5]).unwrap();
        assert_near(ray.origin(), [0.0, 1.0, -2.0]);
        assert_near(ray.at(scene.distance(ray).unwrap()), [0.0, 3.0, -6.0]);
    }
}

#[test]
fn with_the_eye_inside_an_oblique_near_plane_a_ray_goes_from_the_eye_as_far_as_the_plane() {
    for depth in DEPTHS {
        let view = oblique(Lens::Perspective, vec4(0.0, 1.0, 0.0, 1.0), depth);
        let [down, up] = [-0.5, 0.5].map(|y| view.ray([0.0, y]).unwrap());
        assert_near(down.at(down.max_distance()), [0.0, -1.0, -2.0]);
        assert_near(up.direction(), [0.0, 0.447_214, -0.894_427]);
        assert_near(up.origin(), [0.0; 3]);
        assert_eq!(up.max_distance(), f32::INFINITY);
    }
}

#[test]
fn an_oblique_near_plane_does_not_change_the_order_in_an_orthographic_view() -> Outcome {
    let mut scene = Scene::new();
    let [near, far] = [[0.0, 6.0, -5.0], [0.0, -2.0, -7.0]].map(|place| scene.block(None, place));
    for node in [near, far] {
        scene.node_mut(node)?.set_blended(true);
    }
    for depth in DEPTHS {
        let view = oblique(Lens::Orthographic, vec4(0.0, 1.0, -1.0, -2.0), depth);
        assert_eq!(scene.drawn(&view), [far, near], "{depth:?}");
        assert_near([view.distance_to([3.0, 6.0, -5.0])], [3.0]);
    }
    Ok(())
}

#[test]
fn an_orthographic_matrix_with_rounding_in_its_last_row_is_still_orthographic() {
    for noise in [1e-12, -1e-12] {
        let mut matrix = projection(Lens::Orthographic, Depth::ZeroToOne);
        matrix.z_axis.w = noise;
        let view = View::from_view_projection(matrix.to_cols_array(), Depth::ZeroToOne);
        assert_near(view.ray([0.5, 0.5]).unwrap().direction(), AHEAD);
        assert_near([view.distance_to([1.0, 2.0, -3.0])], [2.5]);

        // The same across the picture, where it must not count as a tilt of the line of sight.
        matrix.y_axis.w = noise;
        let tilted = View::from_view_projection(matrix.to_cols_array(), Depth::ZeroToOne);
        assert_near(
            [tilted.projected_size(&cube(1.0))],
            [12.0_f32.sqrt() / 20.0],
        );
    }
}

/// Holds the view of a camera at `world` to what its lens does in the camera's own space.
fn assert_right_in_camera_space(lens: Lens, depth: Depth, picture: Mat4, world: Affine) {
    let plane = vec4(0.0, 0.8, -0.6, -1.0);
    let matrix = with_near_plane(picture * projection(lens, depth), plane, depth);
    let view = View::from_camera(world, matrix.to_cols_array(), depth);
    let place = |point: Vec3| -> [f32; 3] { world.transform_point(point).into() };
    let is_parallel = lens == Lens::Orthographic;

    for point in [
        vec3(1.0, 2.0, -4.0),
        vec3(-2.0, -1.0, -6.0),
        vec3(1.0, -3.6, -4.0),
    ] {
        let clip = matrix * point.extend(1.0);
        let ray = view.ray([clip.x / clip.w, clip.y / clip.w]);
        let forward = if is_parallel {
            Vec3::NEG_Z
        } else {
            point.normalize()
        };
        let rate = plane.truncate().dot(forward);
        assert_eq!(ray.is_some(), rate > 0.0, "{point}");
        if let Some(ray) = ray {
            let beyond_plane = plane.dot(point.extend(1.0)) / rate;
            assert_near(ray.origin(), place(point - forward * beyond_plane));
            assert_near(ray.at(beyond_plane), place(point));
        }
        let distance = view.distance_to(place(point));
        match is_parallel {
            true => assert_near(
                [view.distance_to(place(point.with_y(9.0) - Vec3::Z))],
                [distance + 1.0],
            ),
            false => assert_near([distance], [point.length()]),
        }
    }

    let mut scene = Scene::new();
    let [above, below] = [vec3(0.0, 1.0, -5.0), vec3(0.0, -1.0, -2.0)]
        .map(|point| scene.solid(None, at(place(point)), cube(0.05)));
    assert_eq!(scene.seen(&view), [above]);
    assert_eq!(
        scene.seen(&view.clone().without_near_plane()),
        [above, below]
    );

    let bounds = scene.node(above).unwrap().own_world_bounds().unwrap();
    let plain = View::from_camera(world, projection(lens, depth).to_cols_array(), depth);
    let pixels = plain.projected_size(&bounds) * 1000.0;
    assert_near([view.projected_size(&bounds) * 1000.0], [pixels]);
    let seen = [0.99, 1.01].map(|n| scene.seen(&view.clone().with_min_size(pixels * n, 1000.0)));
    assert_eq!(seen, [vec![above], vec![]]);
}

#[test]
fn rays_distances_sizes_and_planes_are_right_in_oblique_mirrored_and_off_centre_views() {
    let pictures = [
        Mat4::IDENTITY,
        Mat4::from_scale(vec3(1.0, -1.0, 1.0)),
        Mat4::from_translation(vec3(0.3, -0.2, 0.0)),
    ];
    let rotation = turn([1.0, 2.0, 3.0], 50.0);
    for lens in [Lens::Perspective, Lens::Infinite, Lens::Orthographic] {
        for (depth, picture) in DEPTHS.into_iter().flat_map(|d| pictures.map(|p| (d, p))) {
            for mirror in [1.0, -1.0] {
                let pose = pleach::Transform::new([5.0, -2.0, 3.0], rotation, [1.0, mirror, 1.0]);
                assert_right_in_camera_space(lens, depth, picture, pose.to_matrix());
            }
        }
    }
}
