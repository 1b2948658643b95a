//! Numbers that make no sense panic nothing, and spoil nothing else.

use pleach::{Aabb, Depth, Filter, Ray, Scene, Sphere, SurfaceHit, View};
use pleach_tests::Camera;

use crate::stage::*;

const NOT_FINITE: [f32; 3] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY];

#[test]
fn a_broken_matrix_keeps_too_much_and_gives_no_nan() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.field(100, |i| [0.0, 0.0, -5.0 - i as f32]);
    for &node in &nodes {
        scene.node_mut(node)?.set_blended(true);
    }
    let mut matrices = vec![[0.0; 16]];
    for bad in NOT_FINITE {
        matrices.push([bad; 16]);
        matrices.extend((0..16).map(|index| {
            let mut matrix = Camera::new(1.0, 200.0).view_projection();
            matrix[index] = bad;
            matrix
        }));
    }
    for matrix in matrices {
        let view = View::from_view_projection(matrix, Depth::ZeroToOne).with_min_size(1.0, 1000.0);
        assert!(
            view.planes().len() < 6 && view.planes().as_flattened().iter().all(|n| n.is_finite())
        );
        assert_eq!(scene.drawn(&view).len(), nodes.len(), "{matrix:?}");
        assert_eq!(view.ray([0.1, 0.2]), None, "{matrix:?}");
        let size = view.projected_size(&Aabb::new([1.0, 1.0, -9.0], [2.0, 2.0, -8.0]));
        assert!(size > 0.0 && view.distance_to(Y).is_finite(), "{matrix:?}");
    }
    Ok(())
}

#[test]
fn a_bad_plane_size_eye_or_pixel_drops_nothing() -> Outcome {
    let mut scene = Scene::new();
    let nodes = [-5.0, -9.0].map(|z| scene.block(None, [0.0, 0.0, z]));
    scene.node_mut(nodes[1])?.set_blended(true);
    for bad in NOT_FINITE {
        for plane in [
            [0.0, 0.0, 0.0, -1.0],
            [bad, 0.0, 1.0, 0.0],
            [0.0, 0.0, 1.0, bad],
        ] {
            assert_eq!(camera().with_plane(plane), camera());
            assert_eq!(Filter::new().with_plane(plane), Filter::new());
        }
        for (pixels, height) in [
            (bad, 100.0),
            (1.0, bad),
            (1.0, 0.0),
            (0.0, 0.0),
            (-1.0, 100.0),
        ] {
            assert_eq!(
                scene.drawn(&camera().with_min_size(pixels, height).with_eye([bad; 3])),
                nodes
            );
        }
        assert_eq!(camera().ray([bad, 0.0]), None);
        assert_eq!(camera().ray_at_pixel([0.0, bad], [9.0; 2]), None);
    }
    assert_eq!(camera().ray_at_pixel([1.0; 2], [0.0; 2]), None);
    Ok(())
}

#[test]
fn a_bad_ray_or_region_finds_nothing() {
    let mut scene = Scene::new();
    let node = scene.block(None, [0.0; 3]);
    let (frame, all) = (scene.update(), Filter::new());
    for bad in NOT_FINITE {
        let sound = ahead_from(0.0, 0.0);
        let ends = [f32::NAN, -1.0].map(|end| sound.with_max_distance(end));
        for ray in [
            ahead_from(bad, 0.0),
            Ray::new(Y, [0.0, bad, 0.0]),
            Ray::new([0.0; 3], [0.0; 3]),
            ends[0],
            ends[1],
        ] {
            let mut hits = Vec::new();
            frame.query_ray(&ray, &all, &mut hits);
            assert_eq!((hits, frame.pick(&ray, &all)), (vec![], Ok(None)));
        }
        assert_eq!(
            frame.pick_with(&sound, &all, |_| Ok(Some(SurfaceHit::new(bad, Y)))),
            Ok(None)
        );
        let pick = frame.pick_with(&sound, &all, |_| Ok(Some(SurfaceHit::new(0.25, [bad; 3]))));
        assert_near(pick.unwrap().unwrap().normal, Z);

        for sphere in [
            Sphere::new([bad; 3], 1.0),
            Sphere::new(Y, -bad.abs()),
            Sphere::new([0.0; 3], -1.0),
        ] {
            let mut found = vec![node];
            frame.query_sphere(&sphere, &all, &mut found);
            assert_eq!(found, []);
        }
        let mut found = vec![node];
        frame.query_box(&cube(-bad.abs()), &all, &mut found);
        assert_eq!(found, []);
    }
}

#[test]
fn bad_triangles_are_never_hit_and_hide_no_others() {
    for bad in NOT_FINITE {
        let mut scene = Scene::new();
        let sound = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], Y];
        let spoilt = [[-1.0, -1.0, 0.5], [1.0, -1.0, 0.5], [0.0, bad, 0.5]];
        let (point, edge_on) = ([[0.0, 0.0, 0.5]; 3], [[0.0, -1.0, 0.5], [0.0, 1.0, 0.5], Z]);
        scene.mesh(
            at([0.0, 0.0, -5.0]),
            cube(1.0),
            &[spoilt, point, edge_on, sound],
        );
        assert_eq!(scene.distance(ahead_from(0.0, 0.0)), Some(5.0));
    }
}

#[test]
fn a_bad_f64_position_spoils_just_its_subtree_even_if_that_is_never_culled() -> Outcome {
    for bad in [f64::NAN, f64::INFINITY, f64::MAX, -1e39] {
        let mut scene = Scene::new();
        let root = scene.block(None, Y);
        let [spoilt, sound] = [(); 2].map(|()| scene.block(Some(root), Y));
        let below = scene.block(Some(spoilt), Y);
        scene
            .node_mut(spoilt)?
            .set_precise_position([bad, 0.0, 0.0]);
        scene
            .node_mut(below)?
            .set_precise_position([1.0; 3])
            .set_never_culled(true);
        assert_eq!(scene.drawn(&everywhere()), [root, sound]);
        assert!(scene.update().non_finite_nodes().eq([spoilt, below]));
        assert_valid(&scene);

        scene.set_origin([f64::MAX; 3])?;
        assert_eq!(scene.drawn(&everywhere()), []);
        scene.set_origin([0.0; 3])?;
        assert_eq!(scene.drawn(&everywhere()), [root, sound]);
    }
    Ok(())
}

#[test]
fn no_slot_beyond_the_last_names_a_node() {
    let mut scene = Scene::new();
    let [node] = scene.chain();
    let found = [0, 1, 1 << 28, u32::MAX - 2, u32::MAX - 1, u32::MAX]
        .map(|slot| scene.find_by_gpu_slot(slot));
    assert_eq!(found, [Some(node), None, None, None, None, None]);
}
