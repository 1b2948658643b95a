//! The numbers that tell a caller what has changed.

use pleach::{Authority, NodeId, NodeMut, Scene, Transform};

use crate::probes::*;

fn versions<const N: usize>(scene: &Scene, nodes: [NodeId; N]) -> [u64; N] {
    nodes.map(|id| scene.node(id).unwrap().world_version())
}

/// Which nodes' world versions an edit raises. An update afterwards must change none.
fn raised<const N: usize>(
    scene: &mut Scene,
    nodes: [NodeId; N],
    edit: impl FnOnce(&mut Scene),
) -> [bool; N] {
    let before = versions(scene, nodes);
    edit(scene);
    let after = versions(scene, nodes);
    scene.update();
    assert_eq!(versions(scene, nodes), after);
    assert!(before.iter().zip(&after).all(|(old, new)| old <= new));
    std::array::from_fn(|index| after[index] > before[index])
}

#[test]
fn a_move_raises_the_versions_of_its_subtree_and_no_siblings() -> Outcome {
    let mut scene = Scene::new();
    let [root, a, a1] = scene.chain();
    let all = [root, a, a1, scene.spawn(Some(a))?, scene.spawn(Some(root))?];
    scene.update();
    assert_eq!(raised(&mut scene, all, |_| {}), [false; 5]);
    assert_eq!(
        raised(&mut scene, all, |s| s.place(a, Y)),
        [false, true, true, true, false]
    );
    assert_eq!(raised(&mut scene, all, |s| s.place(root, Y)), [true; 5]);
    let partly = |scene: &mut Scene| {
        scene.place(a, Z);
        scene.update_subtree(a1).unwrap();
    };
    assert_eq!(
        raised(&mut scene, all, partly),
        [false, true, true, true, false]
    );
    assert_eq!(
        raised(&mut scene, all, |s| s.move_to_end(a).unwrap()),
        [false; 5]
    );
    assert_eq!(raised(&mut scene, all, Scene::shrink_to_fit), [false; 5]);
    Ok(())
}

#[test]
fn a_reparent_changes_the_world_version_and_not_the_local_version() -> Outcome {
    let mut scene = Scene::new();
    let [old, new] = [[4.0, 0.0, 0.0], [0.0, 0.0, -9.0]].map(|place| scene.group(None, at(place)));
    let child = scene.group(Some(old), at([0.0, 3.0, 0.0]));
    let (version, all) = (scene.node(child)?.local_version(), [old, new, child]);
    assert_eq!(scene.position_of(child), [4.0, 3.0, 0.0]);

    let only_child = [false, false, true];
    assert_eq!(
        raised(&mut scene, all, |s| s.set_parent(child, Some(new)).unwrap()),
        only_child
    );
    assert_eq!(scene.position_of(child), [0.0, 3.0, -9.0]);
    assert_eq!(
        raised(&mut scene, all, |s| s.detach(child).unwrap()),
        only_child
    );
    assert_eq!(scene.position_of(child), [0.0, 3.0, 0.0]);
    assert_eq!(
        raised(&mut scene, all, |s| s
            .set_parent_batch(&[(child, Some(old))])
            .unwrap()),
        only_child
    );
    assert_eq!(
        raised(&mut scene, [new, child], |s| s.despawn(old).unwrap()),
        [false, true]
    );
    assert_eq!(scene.node(child)?.local_version(), version);
    Ok(())
}

#[test]
fn each_kind_of_write_counts_once() -> Outcome {
    let writes: [fn(&mut Scene, NodeId) -> Outcome; 12] = [
        |s, id| s.node_mut(id).map(|mut n| _ = n.set_position(X)),
        |s, id| s.node_mut(id).map(|mut n| _ = n.set_rotation(turn(Y, 5.0))),
        |s, id| s.node_mut(id).map(|mut n| _ = n.set_scale([2.0; 3])),
        |s, id| {
            s.node_mut(id)
                .map(|mut n| _ = n.set_transform(Transform::IDENTITY))
        },
        |s, id| s.node_mut(id).map(|mut n| _ = n.set_local_matrix(SHEAR)),
        |s, id| s.node_mut(id).map(|mut n| _ = n.set_pivot(Y)),
        |s, id| s.node_mut(id)?.set_world_position(Z).map(drop),
        |s, id| s.node_mut(id)?.set_world_matrix(SHEAR).map(drop),
        |s, id| s.set_position_batch(&[(id, Y)]),
        |s, id| s.set_transform_batch(&[(id, at(Z))]),
        |s, id| {
            s.edit_transforms(|each, t| t.position.x += f32::from(each == id));
            Ok(())
        },
        |s, id| s.set_parent_keep_world(id, None),
    ];
    let mut scene = Scene::new();
    let all @ [_, id, _] = scene.chain();
    let versions = |scene: &Scene| all.map(|id| scene.node(id).unwrap().local_version());
    for write in writes {
        let [above, own, below] = versions(&scene);
        assert_eq!(
            raised(&mut scene, all, |s| write(s, id).unwrap()),
            [false, true, true]
        );
        assert_eq!(versions(&scene), [above, own + 1, below]);
    }
    Ok(())
}

#[test]
fn a_restore_takes_no_number_back() -> Outcome {
    let mut scene = Scene::new();
    let all @ [_, child] = scene.chain();
    let snapshot = scene.snapshot();
    scene.node(child)?.local_version();
    assert_eq!(
        raised(&mut scene, all, |s| s.place(child, X)),
        [false, true]
    );
    let (local, whole) = (scene.node(child)?.local_version(), scene.version());
    assert_eq!(
        raised(&mut scene, all, |s| s.restore(&snapshot).unwrap()),
        [true; 2]
    );
    assert!(scene.node(child)?.local_version() > local && scene.version() > whole);
    Ok(())
}

#[test]
fn any_change_of_a_node_raises_the_scenes_version_and_no_nodes() -> Outcome {
    let changes: [fn(&mut NodeMut<'_>); 11] = [
        |n| _ = n.set_visible(false),
        |n| _ = n.set_trigger(true),
        |n| _ = n.set_opacity(0.5),
        |n| _ = n.apply_layers(4),
        |n| _ = n.set_authority(Authority::Network),
        |n| _ = n.set_geometry(None),
        |n| _ = n.set_name("door"),
        |n| _ = n.add_tag("oak"),
        |n| _ = n.set_uuid(Some("1")),
        |n| _ = n.set_metadata("locked", true),
        |n| n.component_mut::<Amount>().unwrap().0 += 1,
    ];
    let mut scene = Scene::new();
    let id = scene.solid(None, at(X), cube(1.0));
    scene.insert_component(id, Amount(0))?;
    for (index, change) in changes.into_iter().enumerate() {
        let version = scene.version();
        assert_eq!(
            raised(&mut scene, [id], |s| change(&mut s.node_mut(id).unwrap())),
            [false]
        );
        assert!(scene.version() > version, "change {index}");
    }
    Ok(())
}

#[test]
fn what_changes_nothing_keeps_the_scenes_version() -> Outcome {
    let mut scene = Scene::new();
    let [parent, child, other] = scene.chain();
    let version = scene.version();
    scene.update_subtree(child)?;
    scene.update();
    scene.edit_transforms(|_, t| t.position.x = 0.0);
    scene.set_parent(child, Some(parent))?;
    assert!(
        scene
            .set_parent_batch(&[(other, None), (parent, Some(child))])
            .is_err()
    );
    scene.tick(1.0);
    scene.propagate();
    scene.snapshot();
    assert_eq!(scene.version(), version);
    Ok(())
}

#[test]
fn a_write_raises_the_scenes_version_by_one_however_many_pages_or_columns_it_touches() -> Outcome {
    let mut scene = Scene::new();
    let root = scene.spawn(None)?;
    scene.spawn_batch(&[Some(root); 200], &mut Vec::new())?;
    let writes: [fn(&mut NodeMut<'_>); 3] = [
        |node| _ = node.set_visible(false),
        |node| _ = node.apply_layers(6),
        |node| _ = node.set_collision(pleach::Collision::new(2, 4)),
    ];
    for write in writes {
        let before = scene.version();
        write(&mut scene.node_mut(root)?);
        assert_eq!(scene.version(), before + 1);
    }
    Ok(())
}
