//! World boxes of nodes and of subtrees.

use pleach::{Aabb, NodeId, Scene, Transform};

use crate::support::*;

fn bounds(scene: &mut Scene, node: NodeId) -> Option<Aabb> {
    scene.update().world_bounds(node).unwrap()
}

#[test]
fn an_empty_scene_has_no_bounds() {
    let mut scene = Scene::new();
    assert_eq!(scene.update().bounds(), None);
    let node = scene.spawn(None).unwrap();
    assert_eq!(bounds(&mut scene, node), None);
}

#[test]
fn a_subtree_box_is_the_union_of_its_boxes() {
    let mut scene = Scene::new();
    let parent = scene.solid(None, Transform::IDENTITY, cube(2.0));
    scene.solid(Some(parent), at([0.5, 0.0, 0.0]), cube(1.0));
    assert_eq!(bounds(&mut scene, parent), Some(cube(2.0)));
    scene.solid(Some(parent), at([9.0, 0.0, 0.0]), cube(1.0));
    assert_box(bounds(&mut scene, parent), [-2.0; 3], [10.0, 2.0, 2.0]);
}

#[test]
fn a_groups_origin_is_not_in_its_box() {
    let mut scene = Scene::new();
    let group = scene.spawn(None).unwrap();
    scene.solid(Some(group), at([0.0, 12.0, 0.0]), cube(1.0));
    assert_box(
        bounds(&mut scene, group),
        [-1.0, 11.0, -1.0],
        [1.0, 13.0, 1.0],
    );
}

#[test]
fn empty_groups_add_nothing() {
    let mut scene = Scene::new();
    let [root, group, _] = scene.chain();
    scene.place(group, [20.0, 0.0, 0.0]);
    scene.solid(Some(root), Transform::IDENTITY, cube(1.0));
    assert_eq!(bounds(&mut scene, root), Some(cube(1.0)));
}

#[test]
fn a_parents_box_follows_a_child_that_moves_alone() {
    let mut scene = Scene::new();
    let parent = scene.solid(None, Transform::IDENTITY, cube(1.0));
    let child = scene.solid(Some(parent), Transform::IDENTITY, cube(1.0));
    scene.update();
    scene.place(child, [0.0, 0.0, 30.0]);
    assert_box(bounds(&mut scene, parent), [-1.0; 3], [1.0, 1.0, 31.0]);
}

#[test]
fn a_box_grows_through_a_group_and_shrinks_when_it_is_detached() {
    let mut scene = Scene::new();
    let root = scene.solid(None, Transform::IDENTITY, cube(1.0));
    let group = scene.spawn(Some(root)).unwrap();
    let leaf = scene.solid(Some(group), Transform::IDENTITY, cube(1.0));
    scene.update();
    scene.place(leaf, [40.0, 0.0, 0.0]);
    assert_box(bounds(&mut scene, root), [-1.0; 3], [41.0, 1.0, 1.0]);

    scene.detach(group).unwrap();
    assert_eq!(bounds(&mut scene, root), Some(cube(1.0)));
    assert_eq!(scene.update().bounds(), Some(cube(1.0)));
}

#[test]
fn a_turned_box_holds_all_eight_corners() {
    let mut scene = Scene::new();
    let pose = Transform::new([10.0, 0.0, 0.0], turn(Z, 45.0), [1.0; 3]);
    let node = scene.solid(None, pose, Aabb::new([-2.0, -1.0, -1.0], [2.0, 1.0, 1.0]));
    assert_box(
        bounds(&mut scene, node),
        [7.87868, -2.12132, -1.0],
        [12.12132, 2.12132, 1.0],
    );
}

#[test]
fn a_partial_update_below_a_skinned_node_keeps_summaries_exact() -> Result<(), pleach::Error> {
    use pleach::{Joint, Skin, internals};
    for depth in 1..16 {
        let mut scene = internals::scene_with(internals::Tuning {
            page_rows: 4,
            ..Default::default()
        });
        let (geometry, mut chain) = (scene.add_geometry(cube(1.0))?, Vec::new());
        for level in 0..16 {
            let node = scene.spawn(chain.last().copied())?;
            // Only the ancestors have boxes, so posing the others fits no segment afresh.
            let (geometry, skin) = (
                (level < depth).then_some(geometry),
                Skin::new([Joint::new(node)]),
            );
            let mut link = scene.node_mut(node)?;
            link.set_position(Y)
                .set_geometry(geometry)?
                .set_skin(Some(skin))?;
            chain.push(node);
        }
        scene.update();
        scene.node_mut(chain[0])?.set_position([100.0, 0.0, 0.0]);
        scene.update_subtree(chain[depth])?;
        internals::validate(&scene).unwrap();
        assert_box(
            scene.update().bounds(),
            [99.0, -1.0, -1.0],
            [101.0, depth as f32, 1.0],
        );
    }
    Ok(())
}
