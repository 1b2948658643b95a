//! Stable ids and uuids.

use pleach::{Error, NewNode, NodeId, Scene, StableId};

use crate::probes::*;

fn ids(scene: &Scene, nodes: impl Iterator<Item = NodeId>) -> Vec<u64> {
    nodes
        .map(|id| scene.node(id).unwrap().stable_id().0)
        .collect()
}

#[test]
fn a_restored_id_moves_the_counter_past_it_and_never_back() -> Outcome {
    let mut scene = Scene::new();
    scene.chain::<3>();
    assert_eq!(scene.next_stable_id(), StableId(4));
    for id in [250, 9].map(StableId) {
        let node = scene.spawn_with_stable_id(None, id)?;
        assert_eq!(
            (scene.find_by_stable_id(id), scene.next_stable_id()),
            (Some(node), StableId(251))
        );
    }
    scene.skip_stable_ids_to(StableId(100));
    scene.spawn(None)?;
    scene.skip_stable_ids_to(StableId(300));
    scene.spawn(None)?;
    assert_eq!(ids(&scene, scene.nodes()), [1, 2, 3, 250, 9, 251, 300]);
    Ok(())
}

#[test]
fn an_id_is_a_duplicate_only_while_its_node_lives() -> Outcome {
    let mut scene = Scene::new();
    let (node, id) = (scene.spawn(None)?, StableId(1));
    scene.detach(node)?;
    assert_eq!(scene.find_by_stable_id(id), Some(node));
    assert_eq!(
        scene.spawn_with_stable_id(None, id),
        Err(Error::DuplicateStableId(id))
    );

    let snapshot = scene.snapshot();
    scene.despawn(node)?;
    assert_eq!(scene.find_by_stable_id(id), None);
    assert_eq!(
        scene.spawn_with_stable_id(Some(node), StableId(70)),
        Err(Error::DeadNode(node))
    );
    let heir = scene.spawn_with_stable_id(None, id)?;
    assert_eq!(scene.find_by_stable_id(id), Some(heir));

    scene.spawn(None)?;
    scene.restore(&snapshot)?;
    assert_eq!(
        [1, 2].map(|n| scene.find_by_stable_id(StableId(n))),
        [Some(node), None]
    );
    assert_eq!(scene.next_stable_id(), StableId(3));
    assert_valid(&scene);
    Ok(())
}

#[test]
fn children_keep_their_order_and_can_be_listed_by_id() -> Outcome {
    let many = |count: u64| (0..count).map(|n| 10 + n * 11 % count).collect();
    for order in [
        vec![7, 3, 5],
        vec![],
        many(64),
        many(65),
        Vec::from_iter(2..200),
    ] {
        let mut scene = Scene::new();
        let parent = scene.spawn(None)?;
        for &id in &order {
            scene.spawn_with_stable_id(Some(parent), StableId(id))?;
        }
        let (parent, mut rising) = (scene.node(parent)?, order.clone());
        rising.sort_unstable();
        assert_eq!(ids(&scene, parent.children()), order);
        assert_eq!(ids(&scene, parent.children_by_stable_id()), rising);
    }
    Ok(())
}

#[test]
fn a_forest_is_numbered_in_the_order_of_its_array() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.forest(None, 3, None, |index| (index < 2).then_some(index + 1));
    assert_eq!(ids(&scene, nodes.into_iter()), [1, 2, 3]);
    Ok(())
}

#[test]
fn no_call_passes_the_last_id() -> Outcome {
    let (mut scene, mut donor) = (Scene::new(), Scene::new());
    let [pair, _] = scene.chain();
    donor.chain::<2>();
    scene.skip_stable_ids_to(StableId(u64::MAX - 1));

    let refused = Some(Error::StableIdsExhausted);
    assert_eq!(
        scene.spawn_with_stable_id(None, StableId(u64::MAX)).err(),
        refused
    );
    assert_eq!(
        scene.spawn_batch(&[None; 2], &mut Vec::new()).err(),
        refused
    );
    assert_eq!(
        scene.spawn_forest(None, &vec![NewNode::new(); 2]).err(),
        refused
    );
    assert_eq!(scene.clone_tree(pair).err(), refused);
    assert_eq!(scene.graft(None, &mut donor).err(), refused);
    scene.spawn(None)?;
    assert_eq!(scene.spawn(None).err(), refused);
    scene.spawn_with_stable_id(None, StableId(3))?;
    assert_eq!(ids(&scene, scene.nodes()), [1, 2, u64::MAX - 1, 3]);
    assert_valid(&scene);
    Ok(())
}

#[test]
fn an_id_reads_back_from_its_text_and_other_text_is_refused() {
    assert_eq!(format!("{0} {0:?}", StableId(7)), "node-7 node-7");
    for id in [0, 7, u64::MAX].map(StableId) {
        assert_eq!(id.to_string().parse(), Ok(id));
    }
    for bad in [
        "",
        "7",
        "node-",
        "node--7",
        "node-+7",
        "node-7 ",
        "Node-7",
        "node-7.0",
        "node-18446744073709551616",
    ] {
        assert!(bad.parse::<StableId>().is_err(), "{bad:?}");
    }
}

#[test]
fn a_uuid_finds_its_oldest_holder_attached_or_not() -> Outcome {
    let mut scene = Scene::new();
    let [older, newer] = [(); 2].map(|()| scene.spawn(None).unwrap());
    assert_eq!(
        (scene.node(older)?.uuid(), scene.find_by_uuid("a1")),
        (None, None)
    );
    for id in [newer, older] {
        scene.node_mut(id)?.set_uuid(Some("a1"));
    }
    scene.detach(older)?;
    assert_eq!(
        (scene.node(older)?.uuid(), scene.find_by_uuid("a1")),
        (Some("a1"), Some(older))
    );
    scene.node_mut(older)?.set_uuid(None);
    assert_eq!(scene.find_by_uuid("a1"), Some(newer));
    scene.despawn(newer)?;
    assert_eq!(scene.find_by_uuid("a1"), None);
    Ok(())
}
