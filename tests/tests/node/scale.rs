//! Sizes at which recursion would overflow the stack, and quadratic time would never end.

use pleach::{Layers, Match, NodeId, Scene, StableId};

use crate::probes::*;

const MILLION: usize = 1_000_000;
const MANY: usize = 200_000;

/// Runs on a small stack, with a chain of cubes that are each one step along X.
fn on_chain(length: usize, test: fn(&mut Scene, &[NodeId]) -> Outcome) {
    on_small_stack(move || {
        let mut scene = Scene::new();
        let geometry = scene.add_geometry(cube(0.5)).ok();
        let chain = scene.forest(None, length, geometry, |index| index.checked_sub(1));
        scene.edit_transforms(|_, t| t.position.x = 1.0);
        test(&mut scene, &chain).unwrap();
    });
}

#[test]
fn every_walk_copes_with_a_chain_of_a_million() {
    on_chain(MILLION, |scene, chain| {
        let (root, middle, leaf) = (chain[0], chain[MILLION / 2], chain[MILLION - 1]);
        let node = scene.node(root)?;
        for bounds in [node.world_bounds(), node.bounds_in_parent()] {
            assert_box(bounds, [0.5, -0.5, -0.5], [1e6 + 0.5, 0.5, 0.5]);
        }
        scene
            .node_mut(leaf)?
            .set_name("leaf")
            .set_world_position([1e6, 2.0, 0.0])?
            .look_at([0.0, 2.0, 0.0])?;
        assert_eq!(scene.node(leaf)?.position(), [1.0, 2.0, 0.0].into());
        assert_eq!(scene.node(root)?.find("leaf"), Some(leaf));
        scene.update();

        let before = scene.node(leaf)?.world_version();
        scene.place(root, [2.0, 0.0, 0.0]);
        let after = scene.node(leaf)?.world_version();
        let frame = scene.update_subtree(middle)?;
        assert_eq!(frame.stats().nodes_changed, MILLION);
        assert_eq!(frame.node(leaf)?.world_position().x, 1e6 + 1.0);
        assert!(before < after && after == frame.node(leaf)?.world_version());

        scene
            .node_mut(root)?
            .set_visible(false)
            .set_enabled(false)
            .apply_layers(2);
        let node = scene.node(leaf)?;
        assert!(!node.is_visible_in_tree() && !node.is_enabled_in_tree());
        assert_eq!(node.layers(), Layers::from(2));
        scene.set_parent(middle, None)?;
        assert!(scene.node(leaf)?.is_visible_in_tree());

        let text = format!("{scene:.20000?}");
        assert!(text.ends_with("… and 980000 more") && text.contains("(19999 deep) node-20000"));
        assert!(text.lines().all(|line| line.len() < 250));
        Ok(())
    });
}

#[test]
fn values_propagate_down_a_chain_of_a_million() {
    on_chain(MILLION, |scene, chain| {
        for &id in chain {
            scene.insert_component(id, Amount(1))?;
        }
        scene.add_propagation(add_up);
        assert_eq!(totals(scene, [chain[MILLION - 1]]), [Some(1_000_000)]);
        Ok(())
    });
}

#[test]
fn every_node_of_a_long_chain_is_hidden_and_shown_in_both_orders() {
    on_chain(MILLION / 2, |scene, chain| {
        let (down, up) = (chain.to_vec(), Vec::from_iter(chain.iter().rev().copied()));
        for (order, shown) in [(&down, false), (&down, true), (&up, false), (&up, true)] {
            for &id in order {
                scene.node_mut(id)?.set_visible(shown);
            }
            assert!(
                chain
                    .iter()
                    .all(|&id| scene.node(id).unwrap().is_visible_in_tree() == shown)
            );
        }
        Ok(())
    });
}

#[test]
fn a_long_chain_of_behaviours_is_run_cloned_and_despawned() {
    on_chain(MANY / 4, |scene, chain| {
        let rise = Script {
            tick: |context| _ = context.node_mut().set_position(Y),
            ..Script::IDLE
        };
        for &id in chain {
            scene.insert_component(id, rise.clone())?;
        }
        let leaf = chain[chain.len() - 1];
        let copy = scene.clone_tree(chain[0])?.get(leaf).unwrap();
        scene.despawn_tree(chain[0])?;
        scene.tick(1.0);
        assert_eq!(scene.position_of(copy), [0.0, chain.len() as f32, 0.0]);
        Ok(())
    });
}

#[test]
fn the_same_name_is_found_under_each_of_many_rigs() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.forest(None, MANY, None, |index| {
        (index % 2 == 1).then(|| index - 1)
    });
    let rigs = || nodes.chunks(2).map(|rig| (rig[0], rig[1]));
    for (_, hand) in rigs() {
        scene.node_mut(hand)?.set_name("hand");
    }
    let mut found = Vec::new();
    for (rig, hand) in rigs() {
        scene.node(rig)?.find_all("hand", &mut found);
        assert_eq!(
            (scene.node(rig)?.find("hand"), &found[..]),
            (Some(hand), &[hand][..])
        );
        assert_eq!(scene.find("hand"), Some(nodes[1]));
    }
    Ok(())
}

#[test]
fn each_of_many_nodes_is_found_without_a_scan_while_they_are_renamed() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.forest(None, MANY / 2, None, bushy);
    for (index, &id) in nodes.iter().enumerate() {
        let name = index.to_string();
        scene
            .node_mut(id)?
            .set_name(&name)
            .add_tag("prop")
            .set_uuid(Some(&name));
        assert_eq!(
            scene.find(Match::new().with_tag("prop").with_name(&name)),
            Some(id)
        );
        assert_eq!(scene.find_by_uuid(&name), Some(id));
        assert_eq!(
            scene.find_by_stable_id(StableId(index as u64 + 1)),
            Some(id)
        );
        assert_eq!(scene.find("nobody"), None);
    }
    Ok(())
}

#[test]
fn small_frames_do_not_cost_the_size_of_a_large_scene() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.forest(None, MANY, None, bushy);
    let leaves = &nodes[MANY / 2..];
    for &id in leaves {
        scene.insert_component(id, Amount(0))?;
    }
    scene.insert_component(nodes[0], Script::IDLE)?;
    scene.add_propagation(add_up);
    for &id in leaves {
        let version = scene.node(id)?.world_version();
        scene
            .node_mut(id)?
            .set_position(X)
            .component_mut::<Amount>()
            .unwrap()
            .0 = 1;
        scene.tick(1.0);
        assert_eq!(totals(&mut scene, [id]), [Some(1)]);
        assert!(scene.update_subtree(id)?.node(id)?.world_version() > version);
    }
    Ok(())
}
