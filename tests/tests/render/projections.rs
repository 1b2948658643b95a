//! Rays, sizes and distances from a view's matrix.

use pleach::{Aabb, Ray, View};
use pleach_tests::{Camera, Lens};

use crate::stage::*;

#[track_caller]
fn assert_ray(ray: Option<Ray>, origin: [f32; 3], direction: [f32; 3]) {
    assert_near(ray.unwrap().origin(), origin);
    assert_near(ray.unwrap().direction(), direction);
}

/// A camera's view with the picture moved, so that its axis lies at `centre`.
fn off_centre(camera: Camera, centre: [f32; 2]) -> View {
    let mut matrix = camera.view_projection();
    for column in matrix.chunks_mut(4) {
        column[0] += centre[0] * column[3];
        column[1] += centre[1] * column[3];
    }
    View::from_view_projection(matrix, camera.depth)
}

#[test]
fn a_ray_starts_on_the_near_plane_in_every_depth_range_with_or_without_a_far_plane() {
    for depth in DEPTHS {
        for lens in [Lens::Infinite, Lens::Perspective] {
            let view = Camera {
                depth,
                lens,
                ..Camera::new(0.25, 100.0)
            }
            .view();
            let ray = view.ray([0.5, 0.0]);
            assert_ray(ray, [0.125, 0.0, -0.25], [0.447_214, 0.0, -0.894_427]);
            assert_near(ray.unwrap().at(7.75 / 0.894_427_2), [4.0, 0.0, -8.0]);
            assert_eq!(view.without_near_plane().ray([0.5, 0.0]), ray);
        }
    }
}

#[test]
fn the_rays_of_an_orthographic_view_are_parallel_and_its_distances_start_at_the_near_plane() {
    for depth in DEPTHS {
        // It looks along -X.
        let view = Camera {
            eye: [10.0, 1.0, 0.0],
            rotation: [0.0, 1.0, 0.0, 1.0],
            lens: Lens::Orthographic,
            half_size: [4.0, 2.0],
            depth,
            ..Camera::new(3.0, 50.0)
        }
        .view();
        assert_ray(view.ray([0.5, -1.0]), [7.0, -1.0, -2.0], [-1.0, 0.0, 0.0]);
        assert_near(
            [[2.0, 30.0, 9.0], [8.0, 0.0, 0.0]].map(|p| view.distance_to(p)),
            [5.0, -1.0],
        );
    }
}

#[test]
fn a_ray_goes_through_the_points_that_project_to_its_place() {
    for depth in DEPTHS {
        for lens in [Lens::Infinite, Lens::Perspective, Lens::Orthographic] {
            let camera = Camera {
                eye: [3.0, -2.0, 5.0],
                rotation: [0.3, -0.5, 0.2, 0.8],
                half_size: [1.5, 0.75],
                lens,
                depth,
                ..Camera::new(0.5, 40.0)
            };
            // The second has its picture turned over, as for Vulkan, and so the other handedness.
            for flip in [1.0, -1.0] {
                let matrix = glam::Mat4::from_scale(glam::vec3(1.0, flip, 1.0))
                    * glam::Mat4::from_cols_array(&camera.view_projection());
                let view = View::from_view_projection(matrix.to_cols_array(), depth);
                let point = view.ray([-0.7, 0.4]).unwrap().at(9.0);
                let clip = matrix * glam::vec4(point.x, point.y, point.z, 1.0);
                assert_near([clip.x / clip.w, clip.y / clip.w], [-0.7, 0.4]);
                assert!(
                    clip.w > 0.0 && clip.z.abs() < clip.w,
                    "{clip} is not in front"
                );
            }
        }
    }
}

#[test]
fn an_off_centre_view_keeps_its_eye_and_its_sizes() {
    let camera = Camera {
        eye: [1.0, 2.0, 3.0],
        ..Camera::new(1.0, 200.0)
    };
    let (view, bounds) = (
        off_centre(camera, [0.5, -0.8]),
        Aabb::new([0.0, 0.0, -7.0], [3.0, 4.0, -7.0]),
    );
    assert_ray(view.ray([0.5, -0.8]), [1.0, 2.0, 2.0], AHEAD);
    assert_near(
        [
            view.distance_to([1.0, 5.0, -1.0]),
            view.projected_size(&bounds),
        ],
        [5.0, 0.25],
    );
}

#[test]
fn pixels_count_from_the_top_left_corner() {
    let (view, viewport) = (camera(), [800.0, 400.0]);
    assert_eq!(
        view.ray_at_pixel([0.0, 0.0], viewport),
        view.ray([-1.0, 1.0])
    );
    assert_eq!(
        view.ray_at_pixel([600.0, 300.0], viewport),
        view.ray([0.5, -0.5])
    );
    assert_ray(view.ray_at_pixel([0.5; 2], [1.0; 2]), AHEAD, AHEAD);
}

#[test]
fn a_projected_size_is_the_diagonal_at_the_nearest_corner_whatever_the_matrix_is_multiplied_by() {
    let bounds = Aabb::new([0.0, 0.0, -12.0], [1.0, 2.0, -10.0]);
    let wide = Camera {
        half_size: [2.0, 0.5],
        ..Camera::new(1.0, 200.0)
    };
    for factor in [1.0, 1e-20, 1e20] {
        let view =
            View::from_view_projection(wide.view_projection().map(|n| n * factor), wide.depth);
        assert_near([view.projected_size(&bounds)], [0.3]);
        assert_eq!(view.projected_size(&cube(0.1)), f32::INFINITY);

        let mut scene = pleach::Scene::new();
        let node = scene.solid(None, at([0.0; 3]), bounds);
        assert_eq!(scene.seen(&view.clone().with_min_size(29.9, 100.0)), [node]);
        assert_eq!(scene.seen(&view.with_min_size(30.1, 100.0)), []);
    }
}
