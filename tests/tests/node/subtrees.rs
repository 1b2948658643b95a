//! The writers of subtrees, on one thread. `tests/threads/subtrees.rs` has them on many.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pleach::Authority::{Animation, Physics};
use pleach::{Diagnostic, Error, FeedCursor, NodeId, Scene, Transform};

use crate::probes::*;

fn lift(_: NodeId, transform: &mut Transform) {
    transform.position.y += 1.0;
}

/// Makes one call that takes the writer of `root` and edits its subtree.
fn edit(scene: &mut Scene, root: NodeId, edit: impl FnMut(NodeId, &mut Transform)) {
    scene.write_subtrees(|subtrees| subtrees.writer(root).unwrap().edit_transforms(edit));
}

fn heights<const N: usize>(scene: &Scene, nodes: [NodeId; N]) -> [f32; N] {
    nodes.map(|id| scene.node(id).unwrap().position().y)
}

#[test]
fn neighbours_of_every_size_each_visit_their_own_nodes_in_order() -> Outcome {
    // These start and end at every row of a page, and the largest take up several pages.
    let mut scene = Scene::new();
    let roots = Vec::from_iter((1..200).map(|size| scene.forest(None, size, None, bushy)[0]));
    scene.update();
    let mut visited = Vec::new();
    scene.write_subtrees(|subtrees| {
        let writers = roots.iter().rev().map(|&root| subtrees.writer(root));
        let writers = writers.collect::<Result<Vec<_>, _>>()?;
        for (mut writer, &root) in writers.into_iter().rev().zip(&roots) {
            assert_eq!(writer.root(), root);
            writer.edit_transforms(|id, transform| {
                visited.push(id);
                lift(id, transform);
            });
        }
        Ok(())
    })?;
    assert_eq!(visited, Vec::from_iter(scene.nodes()));
    assert_eq!(scene.update().stats().nodes_changed, visited.len());
    assert!(visited.iter().all(|&id| heights(&scene, [id]) == [1.0]));
    assert_valid(&scene);
    Ok(())
}

#[test]
fn an_overlap_is_refused_in_either_order_until_the_call_ends() -> Outcome {
    let mut scene = Scene::new();
    let chain: [NodeId; 300] = scene.chain();
    for (first, second) in [(0, 0), (0, 1), (1, 0), (5, 299), (299, 5)] {
        scene.write_subtrees(|subtrees| {
            subtrees.writer(chain[first])?;
            let refusal = Error::SubtreeOverlap(chain[second]);
            assert_eq!(subtrees.writer(chain[second]).err(), Some(refusal));
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_refusal_takes_nothing_and_frees_nothing() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.forest(None, 300, None, |index| (index > 0).then_some(0));
    scene.write_subtrees(|subtrees| {
        subtrees.writer(nodes[250])?;
        assert!(subtrees.writer(nodes[0]).is_err());
        let refused = nodes.iter().filter(|&&id| subtrees.writer(id).is_err());
        assert_eq!(Vec::from_iter(refused), [&nodes[0], &nodes[250]]);
        Ok(())
    })
}

#[test]
fn a_writer_reaches_by_handle_just_the_nodes_of_its_subtree() -> Outcome {
    let mut scene = Scene::new();
    let [before, own, after] = [(); 3].map(|()| scene.forest(None, 250, None, bushy));
    let root = own[0];
    scene.write_subtrees(|subtrees| {
        let mut writer = subtrees.writer(root)?;
        for &node in &own {
            writer.set_transform(node, at(Y))?;
            assert_eq!(writer.transform(node)?, at(Y));
        }
        for &node in before.iter().chain(&after) {
            let refusal = Error::OutsideSubtree { node, root };
            assert_eq!(writer.transform(node), Err(refusal.clone()));
            assert_eq!(writer.set_transform(node, at(Y)), Err(refusal));
        }
        Ok(())
    })?;
    for id in scene.nodes() {
        assert_eq!(scene.node(id)?.transform() == at(Y), own.contains(&id));
    }
    Ok(())
}

#[test]
fn a_detached_subtree_can_be_written_and_a_dead_node_cannot() -> Outcome {
    let mut scene = Scene::new();
    let [root, arm, hand, dead] = scene.chain();
    scene.despawn(dead)?;
    scene.detach(arm)?;
    scene.write_subtrees(|subtrees| {
        assert_eq!(subtrees.writer(dead).err(), Some(Error::DeadNode(dead)));
        subtrees.writer(root)?;
        let mut writer = subtrees.writer(arm)?;
        writer.edit_transforms(lift);
        assert_eq!(writer.transform(dead), Err(Error::DeadNode(dead)));
        assert_eq!(
            writer.set_transform(dead, at(X)),
            Err(Error::DeadNode(dead))
        );
        Ok(())
    })?;
    assert_eq!(heights(&scene, [root, arm, hand]), [0.0, 1.0, 1.0]);
    assert_eq!(scene.position_of(hand), [0.0, 2.0, 0.0]);
    Ok(())
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "unwinds")]
fn a_panic_keeps_the_writes_so_far_and_ends_every_claim() -> Outcome {
    let mut scene = Scene::new();
    let chain: [NodeId; 200] = scene.chain();
    scene.update();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        edit(&mut scene, chain[0], |id, transform| {
            lift(id, transform);
            assert_ne!(id, chain[100], "the caller's own bug");
        });
    }));
    assert!(outcome.is_err());
    assert_valid(&scene);
    assert_eq!(scene.update().node(chain[199])?.world_position().y, 100.0);

    edit(&mut scene, chain[0], lift);
    assert_eq!(scene.update().node(chain[199])?.world_position().y, 300.0);
    Ok(())
}

#[test]
fn the_writes_of_a_writer_that_is_never_dropped_are_not_lost() -> Outcome {
    let mut scene = Scene::new();
    let [root, leaf] = scene.chain();
    scene.update();
    scene.write_subtrees(|subtrees| {
        let mut writer = std::mem::ManuallyDrop::new(subtrees.writer(root)?);
        writer.set_transform(root, at(X))
    })?;
    assert_eq!(scene.update().node(leaf)?.world_position(), X.into());
    Ok(())
}

#[test]
fn only_a_change_of_bits_is_a_write_and_a_call_counts_once() -> Outcome {
    let mut scene = Scene::new();
    let nodes @ [root, hand] = scene.chain();
    for id in nodes {
        scene.node_mut(id)?.set_local_matrix(SHEAR);
    }
    let versions = |scene: &Scene| {
        nodes.map(|id| {
            let node = scene.node(id).unwrap();
            (node.local_version(), node.world_version())
        })
    };
    let (before, mut cursor) = (versions(&scene), FeedCursor::new());
    assert_eq!(scene.update().feed(&mut cursor).added(), nodes);

    let version = scene.version();
    scene.write_subtrees(|subtrees| {
        let mut writer = subtrees.writer(root)?;
        writer.edit_transforms(|_, _| {});
        writer.set_transform(hand, writer.transform(hand)?)
    })?;
    assert!(scene.frame().is_some() && scene.version() == version);

    scene.write_subtrees(|subtrees| {
        let mut writer = subtrees.writer(root)?;
        writer.set_transform(hand, at(X))?;
        writer.set_transform(hand, at(Y))
    })?;
    let after = versions(&scene);
    assert_eq!((after[0], after[1].0), (before[0], before[1].0 + 1));
    assert!(after[1].1 > before[1].1 && scene.version() > version);
    assert_eq!(scene.node(root)?.local_matrix(), SHEAR);
    assert_eq!(scene.node(hand)?.local_matrix(), at(Y).to_matrix());
    assert_eq!(scene.update().feed(&mut cursor).changed(), [hand]);
    Ok(())
}

#[test]
fn an_f64_position_gives_way_as_it_does_to_an_edit_of_all_transforms() -> Outcome {
    const EXACT: [f64; 3] = [6_400_000.2, 0.1, 0.3];
    let edits: [fn(&mut Transform); 6] = [
        |pose| pose.scale.x = 3.0,
        |pose| pose.position.y = 2.0,
        // Coming back to the same f32 does not bring the f64 back.
        |pose| pose.position.y = EXACT[1] as f32,
        |pose| (pose.position.x, pose.position.z) = (1.0, 1.0),
        |pose| pose.position = [5.0; 3].into(),
        |pose| pose.position = EXACT.map(|n| n as f32).into(),
    ];
    let [mut written, mut swept] = [(); 2].map(|()| Scene::new());
    let [node, _] = [&mut written, &mut swept].map(|scene| {
        let [node] = scene.chain();
        scene.node_mut(node).unwrap().set_precise_position(EXACT);
        node
    });
    let state = |scene: &Scene| {
        let node = scene.node(scene.roots().next().unwrap()).unwrap();
        node.has_precise_position().then(|| node.precise_position())
    };
    let states = edits.map(|step| {
        swept.edit_transforms(|_, pose| step(pose));
        edit(&mut written, node, |_, pose| step(pose));
        assert_eq!(state(&swept), state(&written));
        state(&written)
    });
    let returned = [EXACT[0], f64::from(0.1f32), EXACT[2]];
    assert_eq!(
        [states[0], states[2], states[5]],
        [Some(EXACT), Some(returned), None]
    );
    Ok(())
}

#[test]
fn a_system_writes_just_its_own_nodes_and_a_plain_writer_all() -> Outcome {
    let mut scene = Scene::new();
    let nodes @ [hips, tail] = scene.chain();
    scene.node_mut(hips)?.set_authority(Animation);
    scene.node_mut(tail)?.set_authority(Physics);
    scene.write_subtrees_as(Animation, |subtrees| {
        let mut writer = subtrees.writer(hips)?;
        writer.set_transform(hips, at(Y))?;
        writer.edit_transforms(lift);
        let (node, owner) = (tail, Physics);
        assert_eq!(
            writer.set_transform(tail, at(Y)),
            Err(Error::NotOwner { node, owner })
        );
        assert_eq!(writer.transform(tail)?, Transform::IDENTITY);
        Ok(())
    })?;
    assert_eq!(heights(&scene, nodes), [2.0, 0.0]);
    let found = diagnostics(&mut scene);
    assert!(
        matches!(found[..], [Diagnostic::WriteRefused { node, writer: Animation, .. }] if node == tail)
    );

    edit(&mut scene, tail, lift);
    assert_eq!(heights(&scene, nodes), [2.0, 1.0]);
    let found = diagnostics(&mut scene);
    assert!(matches!(found[..], [Diagnostic::OwnerOverridden { node, .. }] if node == tail));
    Ok(())
}

#[test]
fn the_scratch_space_follows_the_size_of_the_scene() {
    let memory_after = |write: bool| {
        let mut scene = Scene::new();
        let root = scene.forest(None, 100_000, None, bushy)[0];
        if write {
            edit(&mut scene, root, |_, _| {});
        }
        let full = scene.memory_usage();
        scene.despawn_tree(root).unwrap();
        [full, scene.memory_usage()]
    };
    let (with, without) = (memory_after(true), memory_after(false));
    assert!((1..=50_000).contains(&(with[0] - without[0])));
    assert_eq!(with[1], without[1]);
}
