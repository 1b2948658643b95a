//! Pairs of surfaces.

use pleach::{
    Aabb, Error, Filter, Influence, Instances, Joint, Lines, NodeId, PairQuery, Pairs, Points,
    Quat, Scene, Skin, Transform, Triangles, VertexWeights,
};
use pleach_tests::brute_force::check_clashes;
use rand::Rng;

use crate::stage::*;
use crate::workshop::{Workshop, box_faces};

fn unit_cube(scene: &mut Scene, transform: Transform, cuts: usize) -> NodeId {
    scene.mesh(transform, cube(0.5), &box_faces(cube(0.5), cuts))
}

/// How many pairs there are by boxes, and the distances of those that clash.
fn clashes(scene: &mut Scene, clearance: f32) -> (usize, Vec<f32>) {
    let (frame, mut pairs, mut clashes) = (scene.update(), Pairs::new(), Vec::new());
    let query = PairQuery::within(Filter::new()).with_clearance(clearance);
    frame.query_pairs(&query, &mut pairs).unwrap();
    frame
        .query_clashes(pairs.iter(), clearance, &mut clashes)
        .unwrap();
    (
        pairs.len(),
        clashes.iter().map(|clash| clash.distance).collect(),
    )
}

#[track_caller]
fn assert_apart(scene: &mut Scene, [a, b]: [NodeId; 2], expected: f32) {
    let distances = check_clashes(scene.update(), &[[a, b], [b, a]], f32::INFINITY);
    assert_near([distances[0], distances[1]], [expected; 2]);
}

#[test]
fn a_turned_cube_crosses_another_or_clears_it() {
    for cuts in [1, 12] {
        let two_cubes = |position| {
            let mut scene = Scene::new();
            unit_cube(&mut scene, at([0.0; 3]), cuts);
            unit_cube(
                &mut scene,
                Transform::new(position, turn(Z, 45.0), [1.0; 3]),
                cuts,
            );
            scene
        };
        assert_eq!(
            clashes(&mut two_cubes([1.2, 0.0, 0.0]), 0.0),
            (1, vec![0.0])
        );

        let beside = &mut two_cubes([1.3, 0.0, 0.0]);
        assert_eq!(clashes(beside, 0.0), (0, vec![]));
        assert_eq!(clashes(beside, 0.092), (0, vec![]));
        assert_near([clashes(beside, 0.093).1[0]], [0.0929]);

        let diagonal = &mut two_cubes([1.0, 1.0, 0.0]);
        assert_eq!(clashes(diagonal, 0.0), (1, vec![]));
        assert_eq!(clashes(diagonal, 0.207), (1, vec![]));
        assert_near([clashes(diagonal, 0.208).1[0]], [0.2071]);
    }
}

#[test]
fn faces_edges_and_corners_that_abut_are_at_distance_zero() {
    for position in [[1.0, 0.3, 0.1], [1.0, 1.0, 0.3], [1.0; 3], [0.0; 3]] {
        let mut scene = Scene::new();
        unit_cube(&mut scene, at([0.0; 3]), 1);
        unit_cube(&mut scene, at(position), 4);
        assert_eq!(clashes(&mut scene, 0.0), (1, vec![0.0]), "{position:?}");
    }
}

#[test]
fn a_solid_inside_another_is_as_far_from_it_as_their_surfaces() {
    let mut scene = Scene::new();
    let inner = unit_cube(&mut scene, at([0.25, 0.0, 0.0]), 1);
    let outer = unit_cube(&mut scene, scaled([0.0; 3], [-4.0; 3]), 1);
    assert_eq!(clashes(&mut scene, 1.0), (1, vec![]));
    assert_apart(&mut scene, [inner, outer], 1.25);
}

#[test]
fn triangles_in_one_tilted_plane_clash_only_if_they_overlap() {
    let tilt = Transform::new(
        [0.1, 0.2, 0.3],
        Quat::from_axis_angle([1.0, 2.0, 3.0], 1.0),
        [1.0; 3],
    );
    let half = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    let across = [[1.0, 1.0, 0.0], [1.0, 0.5, 0.0], [0.5, 1.0, 0.0]];
    let within = [[0.1, 0.1, 0.0], [0.2, 0.1, 0.0], [0.1, 0.2, 0.0]];
    let mut scene = Scene::new();
    let [half, across, within] =
        [half, across, within].map(|face| scene.mesh(tilt, cube(1.0), &[face]));
    assert_apart(&mut scene, [half, across], 0.125_f32.sqrt());
    assert_eq!(
        check_clashes(scene.update(), &[[half, within], [half, across]], 0.0),
        [0.0]
    );
}

#[test]
fn no_segment_slips_through_a_sliver_or_an_edge_that_triangles_share() -> Outcome {
    let mut workshop = Workshop::new(0);
    for round in 0..300 {
        let (width, transform) = (0.5_f32.powi(round % 60), workshop.transform(100.0));
        let [left, right, top, bottom] = [
            [-1.0, 0.0, 0.0],
            [1.0, 0.0, 0.0],
            [0.3, width, 0.0],
            [0.0, -width, 0.0],
        ];
        let scene = &mut workshop.scene;
        let sheet = scene.mesh(
            transform,
            cube(1.0),
            &[[left, right, top], [right, left, bottom]],
        );
        let (x, y) = (
            workshop.random.random_range(-0.25..0.25),
            [0.0, 0.25 * width][round as usize % 2],
        );
        let needle = scene.solid(None, transform, cube(1.0));
        let line = Lines::new([[x, y, -1.0], [x, y, 0.7]], [[0, 1]])?;
        scene.set_geometry_lines(scene.node(needle)?.geometry().unwrap(), Some(line))?;
        assert_eq!(
            check_clashes(scene.update(), &[[sheet, needle]], 0.0),
            [0.0],
            "round {round}"
        );
    }
    Ok(())
}

#[test]
fn a_node_without_triangles_counts_as_its_lines_and_points_or_else_its_turned_box() -> Outcome {
    let mut scene = Scene::new();
    let solid = unit_cube(&mut scene, at([0.0; 3]), 1);
    let other = scene.solid(
        None,
        Transform::new([1.0, 1.0, 0.0], turn(Z, 45.0), [1.0; 3]),
        cube(0.5),
    );
    let geometry = scene.node(other)?.geometry().unwrap();
    assert_apart(&mut scene, [solid, other], 0.2071);

    scene.set_geometry_points(geometry, Some(Points::new([[0.0; 3]])))?;
    assert_apart(&mut scene, [solid, other], 0.5_f32.sqrt());
    let line = Lines::new([[-0.25, -0.5, 0.0], [-0.25, 0.5, 0.0]], [[0, 1]])?;
    scene.set_geometry_lines(geometry, Some(line))?;
    assert_apart(&mut scene, [solid, other], 0.5_f32.sqrt() - 0.25);

    let group = scene.spawn(None)?;
    assert!(check_clashes(scene.update(), &[[solid, group]], f32::INFINITY).is_empty());
    Ok(())
}

#[test]
fn instances_clash_one_by_one_and_a_skin_in_its_pose() -> Outcome {
    let mut scene = Scene::new();
    let solid = unit_cube(&mut scene, at([0.0; 3]), 1);
    let posts = Instances::new(
        cube(0.5),
        [-3.0, 2.0].map(|x| at([x, 0.0, 0.0]).to_matrix()),
    )?;
    let fence = scene.solid(None, at([0.0; 3]), posts.bounds());
    scene.set_geometry_instances(scene.node(fence)?.geometry().unwrap(), Some(posts))?;
    assert_apart(&mut scene, [solid, fence], 1.0);

    let flag = scene.solid(None, at([0.0; 3]), Aabb::new([0.0; 3], [1.0, 1.0, 0.0]));
    let (geometry, joint) = (
        scene.node(flag)?.geometry().unwrap(),
        scene.group(None, at([-2.5, -2.5, 0.0])),
    );
    let cloth = Triangles::new([[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]], [[0, 1, 2]])?;
    scene.set_geometry_triangles(geometry, Some(cloth.clone()))?;
    scene
        .node_mut(flag)?
        .set_skin(Some(Skin::new([Joint::new(joint)])))?;
    // Without weights, its world box stands in.
    assert_apart(&mut scene, [solid, flag], 2_f32.sqrt());
    let weights = VertexWeights::new([[Influence::new(0, 1.0)]; 3])?;
    scene.set_geometry_triangles(geometry, Some(cloth.with_vertex_weights(weights)?))?;
    assert_apart(&mut scene, [solid, flag], 1.5 * 2_f32.sqrt());
    Ok(())
}

#[test]
fn a_refused_query_leaves_no_clashes() -> Outcome {
    let mut scene = Scene::new();
    let [a, b, dead] = [(); 3].map(|()| scene.block(None, [0.0; 3]));
    scene.despawn_tree(dead)?;
    let (frame, mut clashes) = (scene.update(), Vec::new());
    for (last, clearance, error) in [
        (b, -1.0, Error::InvalidClearance),
        (b, f32::NAN, Error::InvalidClearance),
        (dead, 0.0, Error::DeadNode(dead)),
    ] {
        frame.query_clashes([[a, b]], 0.0, &mut clashes)?;
        assert_eq!(
            frame.query_clashes([[a, b], [a, last]], clearance, &mut clashes),
            Err(error)
        );
        assert!(clashes.is_empty());
    }
    scene.place(b, [9.0; 3]);
    let outcome = scene
        .update_subtree(a)?
        .query_clashes([[a, b]], 0.0, &mut clashes);
    assert_eq!(outcome, Err(Error::NotUpdated(b)));
    Ok(())
}

/// Brute force would measure 10¹⁰ pairs of triangles.
#[test]
fn large_meshes_are_measured_through_their_trees() {
    let mut scene = Scene::new();
    let tilt = Quat::from_axis_angle([1.0, 2.0, 3.0], 1.0);
    for size in [1.0, 1.02] {
        unit_cube(&mut scene, Transform::new([0.0; 3], tilt, [size; 3]), 96);
    }
    assert_eq!(clashes(&mut scene, 0.0), (1, vec![]));
    assert_near([clashes(&mut scene, 1.0).1[0]], [0.01]);
}

#[test]
fn random_clashes_are_those_of_brute_force() {
    let mut distances = Vec::new();
    for seed in 0..60 {
        let mut workshop = Workshop::new(seed);
        workshop.add_parts(5, 1.5);
        if seed % 5 == 0 {
            workshop.move_far_out();
        }
        let (parts, clearance) = (
            workshop.parts.clone(),
            workshop.choose(&[0.0, 0.1, 0.7, f32::INFINITY]),
        );
        let pairs = Vec::from_iter(
            (0..5)
                .flat_map(|a| (0..a).map(move |b| [a, b]))
                .map(|pair| pair.map(|i| parts[i])),
        );
        println!("seed {seed}");
        distances.extend(check_clashes(workshop.scene.update(), &pairs, clearance));
        workshop.assert_same_everywhere(|scene| {
            let mut clashes = Vec::new();
            scene
                .frame()
                .unwrap()
                .query_clashes(pairs.clone(), clearance, &mut clashes)
                .unwrap();
            clashes
        });
    }
    let crossings = distances
        .iter()
        .filter(|&&distance| distance == 0.0)
        .count();
    assert!(
        crossings > 50 && distances.len() - crossings > 100,
        "{crossings} of {}",
        distances.len()
    );
}
