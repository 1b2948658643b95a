//! Local and world matrices, against values worked out apart from the library.

use std::collections::HashSet;

use pleach::{Affine, Error, NewNode, NodeId, Quat, Scene, Transform};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use crate::support::*;

fn world(scene: &Scene, node: NodeId) -> Affine {
    scene.node(node).unwrap().world_matrix()
}

#[test]
fn a_chain_composes_whichever_node_was_made_first() {
    let transforms = [
        Transform::new([5.0, 0.0, 0.0], turn(Y, 90.0), [2.0; 3]),
        at([0.0, 1.0, 3.0]),
        at([1.0, 0.0, 0.0]),
    ];
    for creation_order in [[0, 1, 2], [2, 1, 0]] {
        let mut scene = Scene::new();
        let made = creation_order.map(|index| scene.group(None, transforms[index]));
        let [a, b, c] = creation_order.map(|index| made[index]);
        scene
            .set_parent_batch(&[(c, Some(b)), (b, Some(a))])
            .unwrap();
        scene.update();

        assert_near(scene.position_of(b), [11.0, 2.0, 0.0]);
        let rows = [
            [0.0, 0.0, 2.0, 11.0],
            [0.0, 2.0, 0.0, 2.0],
            [-2.0, 0.0, 0.0, -2.0],
        ];
        assert_near(
            world(&scene, c).to_cols_array(),
            Affine::from_rows(rows).to_cols_array(),
        );
    }
}

#[test]
fn a_read_is_current_without_an_update() {
    let mut scene = Scene::new();
    let parent = scene.spawn(None).unwrap();
    let child = scene.group(Some(parent), at([2.0, 0.0, 0.0]));
    scene.update();
    scene.place(parent, [6.0, 0.0, 0.0]);
    assert_eq!(scene.position_of(child), [8.0, 0.0, 0.0]);
}

#[test]
fn an_update_counts_the_written_nodes_and_their_descendants() {
    let mut scene = Scene::new();
    let nodes = [None, Some(0), Some(1), Some(1), Some(0)].map(|p| NewNode::new().with_parent(p));
    let ids = scene.spawn_forest(None, &nodes).unwrap();
    assert_eq!(scene.update().stats().nodes_changed, 5);
    assert_eq!(scene.update().stats().nodes_changed, 0);
    scene.place(ids[1], Y);
    assert_eq!(scene.update().stats().nodes_changed, 3);
    scene.place(ids[0], Y);
    assert_eq!(scene.update().stats().nodes_changed, 5);
}

#[test]
fn an_update_of_crowded_writes_counts_just_those_and_their_descendants() {
    let (mut scene, mut random) = (Scene::new(), Pcg32::seed_from_u64(1));
    // Objects of 1 to 90 nodes, so that some share a page and some span several.
    let mut objects = Vec::new();
    for _ in 0..60 {
        let mut nodes = vec![scene.spawn(None).unwrap()];
        for _ in 0..random.random_range(0..90) {
            let parent = nodes[random.random_range(0..nodes.len())];
            nodes.push(scene.spawn(Some(parent)).unwrap());
        }
        objects.push(nodes);
    }
    for frame in 1..=20 {
        scene.update();
        let mut stale = HashSet::new();
        for nodes in &objects {
            let share = [0.0, 0.3, 1.0, 1.0][random.random_range(0..4)];
            for (index, &id) in nodes.iter().enumerate() {
                if random.random_bool(if index == 0 { 0.3 } else { share }) {
                    scene.node_mut(id).unwrap().set_position([frame as f32; 3]);
                    stale.extend(scene.node(id).unwrap().subtree());
                }
            }
        }
        assert_eq!(scene.update().stats().nodes_changed, stale.len());
        pleach::internals::validate(&scene).unwrap();
    }
}

#[test]
fn a_child_made_a_root_loses_its_parents_transform() {
    let mut scene = Scene::new();
    let parent = scene.group(
        None,
        Transform::new([7.0, 0.0, 0.0], Quat::IDENTITY, [2.0; 3]),
    );
    let child = scene.group(Some(parent), at([1.0, 3.0, 0.0]));
    scene.update();
    assert_eq!(scene.position_of(child), [9.0, 6.0, 0.0]);

    scene.set_parent(child, None).unwrap();
    assert_eq!(scene.update().stats().nodes_changed, 1);
    assert_eq!(scene.position_of(child), [1.0, 3.0, 0.0]);
}

#[test]
fn keeping_the_world_pose_keeps_shear() {
    let mut scene = Scene::new();
    let parent = scene.group(
        None,
        Transform::new([0.0; 3], Quat::IDENTITY, [3.0, 1.0, 1.0]),
    );
    let child = scene.group(
        Some(parent),
        Transform::new([0.0; 3], turn(Z, 45.0), [1.0; 3]),
    );
    let assert_sheared = |scene: &Scene| {
        let (matrix, root_two) = (world(scene, child), std::f32::consts::SQRT_2);
        let [x, y] = [[1.0, 0.0, 0.0], Y].map(|axis| matrix.transform_vector(axis));
        assert_near(x, [2.12132, root_two / 2.0, 0.0]);
        assert_near(y, [-2.12132, root_two / 2.0, 0.0]);
        assert_near([x.dot(y)], [-4.0]);
        assert_near(
            matrix.transform_point([1.0, 1.0, 0.0]),
            [0.0, root_two, 0.0],
        );
        assert_near(
            matrix.transform_point([1.0, -1.0, 0.0]),
            [4.242641, 0.0, 0.0],
        );
    };
    assert_sheared(&scene);

    scene.set_parent_keep_world(child, None).unwrap();
    scene.update();
    assert_sheared(&scene);
    assert!(scene.node(child).unwrap().has_explicit_matrix());
}

#[test]
fn keeping_the_world_pose_keeps_a_mirror() {
    let mut scene = Scene::new();
    let old = scene.group(
        None,
        Transform::new([6.0, 0.0, 0.0], Quat::IDENTITY, [-1.0, 1.0, 1.0]),
    );
    let new = scene.group(
        None,
        Transform::new([0.0, 4.0, 0.0], turn(Z, 90.0), [2.0; 3]),
    );
    let child = scene.group(Some(old), at([1.0, 2.0, 0.0]));
    scene.set_parent_keep_world(child, Some(new)).unwrap();

    let node = scene.node(child).unwrap();
    let rows = [
        [0.0, 0.5, 0.0, -1.0],
        [0.5, 0.0, 0.0, -2.5],
        [0.0, 0.0, 0.5, 0.0],
    ];
    assert_near(
        node.local_matrix().to_cols_array(),
        Affine::from_rows(rows).to_cols_array(),
    );
    assert_near([node.local_matrix().determinant()], [-0.125]);
    assert_near(node.world_position(), [5.0, 2.0, 0.0]);
    assert!(!node.has_explicit_matrix(), "there is no shear");
    assert_near(node.scale(), [-0.5, 0.5, 0.5]);
}

#[test]
fn a_singular_parent_cannot_keep_the_world_pose() {
    let mut scene = Scene::new();
    let flat = scene.group(
        None,
        Transform::new([0.0; 3], turn(Z, 30.0), [1.0, 0.0, 1.0]),
    );
    let node = scene.group(None, at(Y));
    assert_eq!(
        scene.set_parent_keep_world(node, Some(flat)),
        Err(Error::SingularParent(flat))
    );
    let node = scene.node(node).unwrap();
    assert_eq!((node.parent(), node.transform()), (None, at(Y)));
}

#[test]
fn a_setter_takes_over_from_a_mirrored_matrix_and_keeps_the_mirror() {
    let matrix = Affine::from_rows([
        [0.0, -3.0, 0.0, 1.0],
        [-2.0, 0.0, 0.0, 2.0],
        [0.0, 0.0, 4.0, 3.0],
    ]);
    let mut scene = Scene::new();
    let node = scene.spawn(None).unwrap();
    scene.node_mut(node).unwrap().set_local_matrix(matrix);
    assert_eq!(world(&scene, node), matrix);
    assert_near([matrix.determinant()], [-24.0]);
    assert!(scene.node(node).unwrap().is_mirrored());

    scene.place(node, [1.0, 2.0, 3.0]);
    assert!(scene.node(node).unwrap().is_mirrored());
    assert!(!scene.node(node).unwrap().has_explicit_matrix());
    assert_near(scene.node(node).unwrap().scale(), [-2.0, 3.0, 4.0]);
    assert_near(
        world(&scene, node).transform_point([1.0; 3]),
        [-2.0, 0.0, 7.0],
    );
}

#[test]
fn a_matrix_with_zero_scale_decomposes_to_a_rotation() {
    let matrix = Affine::from_rows([[0.0, 0.0, 5.0, 0.0], [0.0, 2.0, 0.0, 0.0], [0.0; 4]]);
    let parts = matrix.decompose();
    assert_near(parts.scale, [0.0, 2.0, 5.0]);
    assert_near(parts.to_matrix().transform_point([1.0; 3]), [5.0, 2.0, 0.0]);
    let rotation = <[f32; 4]>::from(parts.rotation).map(|x| x * parts.rotation.w.signum());
    assert_near(rotation, turn(Y, 90.0).into());
}

#[test]
fn an_explicit_matrix_gives_way_only_to_an_edit_that_changes_it() {
    let shear = Affine::from_rows([
        [1.0, 2.0, 0.0, 0.0],
        [0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0],
    ]);
    let mut scene = Scene::new();
    let [kept, edited] = [(); 2].map(|()| scene.spawn(None).unwrap());
    for node in [kept, edited] {
        scene.node_mut(node).unwrap().set_local_matrix(shear);
    }
    scene.update();

    scene.edit_transforms(|id, t| t.position.y = if id == edited { 1.0 } else { t.position.y });
    assert_eq!(scene.update().stats().nodes_changed, 1);
    assert_eq!(world(&scene, kept), shear);
    assert!(!scene.node(edited).unwrap().has_explicit_matrix());
    assert_eq!(scene.position_of(edited), Y);
}

#[test]
fn a_look_with_fallback_never_blames_up() {
    let mut scene = Scene::new();
    let id = scene.spawn(None).unwrap();
    let mut node = scene.node_mut(id).unwrap();
    node.set_pivot([10.0, 0.0, 0.0]);
    // 11.3 from the pivot, but only 9.2 from each axis through it, which is less than the arm.
    let outcome = node.look_at_with_fallback([16.5, 6.5, 6.5], Y).map(drop);
    assert_eq!(outcome, Err(Error::NoAimDirection));
    assert_eq!(node.as_ref().transform(), Transform::IDENTITY);
}
