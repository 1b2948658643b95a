//! No ray slips between the triangles of a mesh.

use std::array::from_fn;
use std::f32::consts::TAU;

use pleach::ultraviolet::Vec3;
use pleach::{
    Aabb, Affine, Filter, Influence, Instances, Joint, Ray, Scene, Skin, Transform, Triangles,
    VertexWeights,
};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use crate::stage::*;

type Point = [f32; 3];

fn fan(hub: Point, rim: &[Point]) -> Vec<[Point; 3]> {
    let face = |i: usize| [hub, rim[i], rim[(i + 1) % rim.len()]];
    (0..rim.len()).map(face).collect()
}

/// A rough ring round the y axis, of three to eight points.
fn random_rim(random: &mut Pcg32) -> Vec<Point> {
    let count = random.random_range(3..=8);
    let point = |i: i32| {
        let angle = TAU * (i as f32 + random.random_range(-0.1..0.1)) / count as f32;
        let radius = random.random_range(0.5..1.5);
        let height = random.random_range(-0.03..0.03);
        [radius * angle.cos(), height, -radius * angle.sin()]
    };
    (0..count).map(point).collect()
}

#[track_caller]
fn assert_hits(scene: &mut Scene, origin: Vec3, target: Vec3) {
    let ray = Ray::new(origin, target - origin);
    for filter in [Filter::new(), Filter::new().skip_back_faces()] {
        let hit = scene.picked(ray, &filter).unwrap();
        let hit = hit.unwrap_or_else(|| panic!("{ray:?} slips through at {target:?}"));
        assert_near(hit.point, target.into());
    }
}

#[test]
fn a_ray_through_the_hub_of_a_fan_hits_it() {
    let rim = [
        [0.71, -0.01, -0.03],
        [-0.6, 0.01, 1.16],
        [-0.5, -0.03, -1.18],
    ];
    let mut scene = Scene::new();
    scene.mesh(Transform::IDENTITY, cube(2.0), &fan([0.0; 3], &rim));
    let distance = scene.distance(Ray::new([10.0; 3], [-1.0; 3]));
    assert_near([distance.expect("a hit")], [17.3205]);
}

#[test]
fn rays_aimed_at_shared_vertices_and_edges_hit_under_any_transform() {
    let mut random = Pcg32::seed_from_u64(1);
    for round in 0..1500 {
        let rim = random_rim(&mut random);
        let scale =
            from_fn(|_| random.random_range(0.7..1.4) * [1.0, -1.0][random.random_range(0..2)]);
        let axis = from_fn(|_| random.random_range(-1.0..1.0));
        let position = from_fn(|_| random.random_range(-4..=4) as f32);
        let pose = match round % 3 {
            0 => Transform::IDENTITY,
            1 => scaled(position, scale),
            _ => Transform::new(position, turn(axis, random.random_range(0.0..360.0)), scale),
        };
        let mut scene = Scene::new();
        scene.mesh(pose, cube(2.0), &fan([0.0; 3], &rim));
        let world = pose.to_matrix();
        let hub = world.translation();

        // Rounding turns most rays aside by far more than a leak is wide, but not one along a
        // diagonal: that passes through the hub exactly.
        let up = (world.transform_point(Y) - hub).normalized();
        for index in 0..27 {
            let diagonal = Vec3::from([1, 3, 9].map(|step| (index / step % 3 - 1) as f32));
            if diagonal.dot(up) > 0.5 * diagonal.mag() {
                assert_hits(&mut scene, hub + diagonal * 10.0, hub);
            }
        }
        for &spoke in &rim {
            let origin = world.transform_point([axis[0] * 5.0, 9.0, axis[2] * 5.0]);
            for share in [0.0, random.random_range(0.0..0.9)] {
                let target = world.transform_point(spoke.map(|n| n * share));
                assert_hits(&mut scene, origin, target);
            }
        }
    }
}

/// The faces of the cube ±4, in triangles whose corners are whole numbers.
fn tiled_cube() -> Vec<[Point; 3]> {
    let mut faces = Vec::new();
    for (axis, side) in (0..3).flat_map(|axis| [(axis, -4), (axis, 4)]) {
        for (u, v) in (-4..4).flat_map(|u| (-4..4).map(move |v| (u, v))) {
            let [a, b, c, d] = [[u, v], [u + 1, v], [u + 1, v + 1], [u, v + 1]]
                .map(|[u, v]| from_fn(|i| [side, u, v][(i + 3 - axis) % 3] as f32));
            faces.extend([[a, b, c], [a, c, d]]);
        }
    }
    faces
}

/// The cube as it is, as one of many instances, and bent by two joints.
fn closed_rooms(pose: Transform) -> Result<[Scene; 3], pleach::Error> {
    let faces = tiled_cube();
    let [mut rigid, mut instanced, mut bent] = from_fn(|_| Scene::new());
    rigid.mesh(pose, cube(4.0), &faces);

    let row = (0..20).map(|i| {
        if i == 7 {
            pose
        } else {
            at([1e3 * (i + 1) as f32; 3])
        }
    });
    let instances = Instances::new(cube(4.0), row.map(|place| place.to_matrix()))?;
    let node = instanced.mesh(Transform::IDENTITY, instances.bounds(), &faces);
    instanced.set_geometry_instances(instanced.geometry_of(node), Some(instances))?;

    let node = bent.mesh(Transform::IDENTITY, cube(4.0), &faces);
    let by_height = |&[_, y, _]: &Point| [Influence::new(0, 4.0 - y), Influence::new(1, 4.0 + y)];
    let weights = VertexWeights::new(faces.as_flattened().iter().map(by_height))?;
    let triangles: &Triangles = bent.geometry_triangles(bent.geometry_of(node))?.unwrap();
    let triangles = triangles.clone().with_vertex_weights(weights)?;
    bent.set_geometry_triangles(bent.geometry_of(node), Some(triangles))?;
    let joint = bent.group(None, pose);
    let binds = [
        Affine::IDENTITY,
        scaled([0.0; 3], [1.5, 1.0, 1.0]).to_matrix(),
    ];
    let skin = Skin::new(binds.map(|bind| Joint::new(joint).with_inverse_bind(bind)));
    bent.node_mut(node)?.set_skin(Some(skin))?;
    Ok([rigid, instanced, bent])
}

#[test]
fn no_ray_leaves_a_large_closed_mesh_that_is_rigid_instanced_or_posed() -> Outcome {
    let mut random = Pcg32::seed_from_u64(5);
    for pose in [
        Transform::IDENTITY,
        scaled([3.0, -1.0, 2.0], [-1.0, 1.0, 1.0]),
        scaled([0.1, 0.2, 0.3], [0.7; 3]),
        Transform::new(
            [-9e4, 2e4, 0.5],
            turn([1.0, 2.0, 3.0], 50.0),
            [2.0, -1.0, 3.0],
        ),
    ] {
        let world = pose.to_matrix();
        for (kind, mut scene) in closed_rooms(pose)?.into_iter().enumerate() {
            for _ in 0..20 {
                // From a point of the lattice, every diagonal and axis leads through a corner, and
                // a step of a half through an edge.
                let start: Point = from_fn(|_| random.random_range(-6..=6) as f32 / 2.0);
                for index in (0..27).filter(|&index| index != 13) {
                    let way = [1, 3, 9].map(|step| (index / step % 3 - 1) as f32);
                    let ray = Ray::new(world.transform_point(start), world.transform_vector(way));
                    let hit = scene.picked(ray, &Filter::new())?;
                    let is_on_room = |hit: pleach::PickHit| hit.instance.is_none_or(|i| i == 7);
                    assert!(hit.is_some_and(is_on_room), "{ray:?} leaves room {kind}");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn a_ray_within_the_plane_of_a_step_hits_the_step() {
    let mut random = Pcg32::seed_from_u64(2);
    for _ in 0..2000 {
        // The riser lies in the plane x + y = 2z, and so does the ray. Seen along the ray, the
        // riser has no width but what rounding gives it.
        let mut on_edge = |height: f32, side: f32| {
            let x = side * random.random_range(64..512) as f32 / 256.0;
            let z = height + random.random_range(-16..16) as f32 / 256.0;
            [z + x, z - x, z]
        };
        let [a, b, c, d] = [(0.5, -1.0), (0.5, 1.0), (-0.5, 1.0), (-0.5, -1.0)]
            .map(|(height, side)| on_edge(height, side));
        let faces = [
            [a, b, [2.0, 2.0, 0.0]],
            [a, c, b],
            [a, d, c],
            [c, d, [-2.0, -2.0, 0.0]],
        ];
        let mut scene = Scene::new();
        scene.mesh(Transform::IDENTITY, cube(3.0), &faces);
        let ray = Ray::new([random.random_range(3..20) as f32; 3], [-1.0; 3]);
        let hit = scene.picked(ray, &Filter::new()).unwrap().expect("a hit");
        assert!(hit.point.z.abs() < 0.57, "{hit:?} is not on the riser");
    }
}

#[test]
fn the_rounding_of_world_boxes_opens_no_gap_between_two_meshes_that_join() {
    let mut random = Pcg32::seed_from_u64(3);
    let strip = |from: f32, to: f32| {
        [
            [from, -1.0, 0.0],
            [to, -1.0, 0.0],
            [to, 1.0, 0.0],
            [from, 1.0, 0.0],
        ]
    };
    for _ in 0..300 {
        // The join is at x = 1 in the left one's space, and at x = -9 in the right one's. Both are
        // the same place, which f32 rounds in two ways.
        let width = random.random_range(0.5..0.6);
        let mut scene = Scene::new();
        for (x, corners) in [(-2.0, strip(0.0, 1.0)), (8.0, strip(-9.0, 0.0))] {
            let [a, b, c, d] = corners;
            let pose = scaled([x * width, 0.0, -1.0], [width, 1.0, 1.0]);
            scene.mesh(pose, Aabb::new(a, c), &[[a, b, c], [a, c, d]]);
        }
        for x in [(-width).next_down(), -width, (-width).next_up()] {
            assert_eq!(scene.distance(ahead_from(x, 0.25)), Some(1.0), "at {x}");
        }
    }
}

#[test]
fn a_ray_just_inside_a_corner_hits_it_though_the_world_box_is_rounded_inwards() {
    let mut random = Pcg32::seed_from_u64(4);
    let mut outside_box = 0;
    for _ in 0..300 {
        let [x, width, tip] = [(); 3].map(|()| random.random_range(1.0_f32..2.0));
        let mut scene = Scene::new();
        let face = [[0.0, -1.0, 0.0], [tip, 0.0, 0.0], [0.0, 1.0, 0.0]];
        let bounds = Aabb::new(face[0], [tip, 1.0, 0.0]);
        scene.mesh(scaled([x, 0.0, -1.0], [width, 1.0, 1.0]), bounds, &[face]);
        let edge = scene.update().bounds().unwrap().max.x;
        // It starts on the box's face, and leans out by half of what the tip sticks out.
        let excess = f64::from(x) + f64::from(width) * f64::from(tip) - f64::from(edge);
        if excess > 1e-9 {
            let ray = Ray::new([edge, 0.0, 0.0], [excess as f32 / 2.0, 0.0, -1.0]);
            assert_eq!(scene.distance(ray), Some(1.0), "{ray:?}");
            outside_box += 1;
        }
    }
    assert!(outside_box > 50);
}
