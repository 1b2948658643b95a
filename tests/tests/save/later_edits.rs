//! A loaded save answers later edits as the scene that it was saved from does.

use pleach::{NodeId, Scene};

use crate::random;
use crate::support::{all_nodes, assert_same, load, one_node, save};

fn says_large_world(scene: &Scene) -> bool {
    String::from_utf8(save(scene))
        .unwrap()
        .contains("largeWorld")
}

/// Where a child at x = 10,000 ends, after steps that are each too small for an f32.
fn x_after_creeping(scene: &mut Scene) -> f64 {
    let child = scene.nodes().last().unwrap();
    for _ in 0..10_000 {
        scene.node_mut(child).unwrap().translate([0.0004, 0.0, 0.0]);
    }
    scene.node(child).unwrap().precise_world_position()[0]
}

#[test]
fn a_world_stays_large_once_its_origin_and_its_f64_positions_are_gone() {
    type History = fn(&mut Scene, NodeId);
    let histories: [(History, f64); 3] = [
        (|_, _| {}, 10_000.0),
        (
            |scene, _| {
                scene.set_origin([1e6, 0.0, 0.0]).unwrap();
                scene.set_origin([0.0; 3]).unwrap();
            },
            10_004.0,
        ),
        (
            |scene, root| {
                let mut root = scene.node_mut(root).unwrap();
                root.set_precise_position([1e6; 3]).set_position([0.0; 3]);
            },
            10_004.0,
        ),
    ];
    for (history, right) in histories {
        let (mut scene, root) = one_node();
        let child = scene.spawn(Some(root)).unwrap();
        scene
            .node_mut(child)
            .unwrap()
            .set_position([10_000.0, 0.0, 0.0]);
        history(&mut scene, root);
        let mut loaded = load(&save(&scene));
        assert_eq!(save(&loaded), save(&scene));
        let x = x_after_creeping(&mut scene);
        assert!((x - right).abs() < 1e-4, "{x}");
        assert_eq!(x_after_creeping(&mut loaded), x);
    }
}

#[test]
fn a_save_says_that_its_world_is_large_only_if_nothing_else_shows_it() {
    let (mut scene, node) = one_node();
    assert!(!says_large_world(&scene));
    scene.set_origin([1.0; 3]).unwrap();
    assert!(!says_large_world(&scene));
    scene.set_origin([0.0; 3]).unwrap();
    assert!(says_large_world(&scene));
    scene.node_mut(node).unwrap().set_precise_position([0.1; 3]);
    assert!(!says_large_world(&scene));
}

/// Edits every node, in the ways whose results depend on more than their arguments.
fn edit(scene: &mut Scene) {
    let nodes = Vec::from_iter(all_nodes(scene).map(|node| node.id()));
    for (index, &id) in nodes.iter().enumerate() {
        let other = nodes[index * 7 % nodes.len()];
        let mut node = scene.node_mut(id).unwrap();
        // An edit that is refused leaves the node as it was, which the comparison sees.
        match index % 6 {
            0 => _ = node.translate([5000.1, 0.0004, 0.0]),
            1 => _ = node.set_world_position([3000.3, 1.0, 2.0]),
            2 => _ = node.set_scale([2.0; 3]).set_pivot([1.0, 0.0, 0.0]),
            3 => _ = scene.set_parent_keep_world(id, Some(other)),
            4 => _ = scene.spawn(Some(id)),
            _ => _ = scene.despawn(id),
        }
    }
    _ = scene.define_layer("later");
}

#[test]
fn random_scenes_and_their_saves_stay_alike_under_the_same_edits() {
    for seed in 0..300 {
        let mut scene = random::scene(seed);
        if seed % 2 == 0 {
            scene.set_origin([0.0; 3]).unwrap();
            for id in Vec::from_iter(all_nodes(&scene).map(|node| node.id())) {
                scene.node_mut(id).unwrap().set_position([1.0, 2.0, 3.0]);
            }
        }
        let mut loaded = load(&save(&scene));
        edit(&mut scene);
        edit(&mut loaded);
        assert_same(&mut scene, &mut loaded, &format!("seed {seed}"));
    }
}
