//! A load that frees its document gives what any other does.

use pleach::Scene;
use pleach::gltf::{Document, Importer, UnknownComponents};
use pleach::internals::validate;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::json;

use crate::random;
use crate::support::{Follows, Holds, all_nodes, assert_same, load, save};

const NODES: usize = 5000;

/// A forest whose order in the file is not that of the walk, with a joint outside the scene.
fn shuffled() -> Vec<u8> {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let mut places = Vec::from_iter(0..NODES);
    places.shuffle(&mut random);
    let mut nodes = Vec::from_iter((0..NODES).map(|i| match i % 4 {
        0 => json!({"name": format!("node {i}"), "translation": [i, 1, 2], "extras": i}),
        1 => json!({"matrix": [1, 0, 0, 0, 0.5, 1, 0, 0, 0, 0, -1, 0, 3, i, 4, 1], "mesh": 0}),
        2 => json!({"name": format!("skinned {i}"), "mesh": 0, "skin": i % 3}),
        _ => json!({}),
    }));
    let mut children = vec![Vec::new(); NODES];
    for turn in 5..NODES {
        children[places[random.random_range(0..turn)]].push(places[turn]);
    }
    for (node, children) in nodes.iter_mut().zip(children) {
        node["children"] = children.into();
    }
    let skins =
        [0, 1, 2].map(|i| json!({"joints": [places[4], places[100 + i], places[NODES - 1 - i]]}));
    let file = json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": places[..4]}], "nodes": nodes, "skins": skins,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 1}}]}],
        "accessors": [
            {"type": "VEC3", "componentType": 5126, "min": [-1, -2, -3], "max": [1, 2, 3]},
            {"type": "VEC4", "componentType": 5121},
        ],
    });
    file.to_string().into_bytes()
}

fn load_both_ways(file: &[u8], what: &str) -> Scene {
    let document = Document::from_slice(file).unwrap();
    let (mut lent, lent_nodes) = Importer::new(&document).load().unwrap();
    let count = document.node_count();
    let (mut owned, owned_nodes) = document.into_scene().unwrap();
    assert_same(&mut lent, &mut owned, what);
    for index in 0..count {
        let ids = [(&lent, &lent_nodes), (&owned, &owned_nodes)]
            .map(|(scene, nodes)| scene.node(nodes.node(index).unwrap()).unwrap().stable_id());
        assert_eq!(ids[0], ids[1], "{what}, nodes[{index}]");
    }
    validate(&owned).unwrap();
    owned
}

#[test]
fn a_shuffled_file_gives_the_same_scene() {
    let scene = load_both_ways(&shuffled(), "shuffled");
    assert_eq!(
        all_nodes(&scene)
            .filter(|node| node.skin().is_some())
            .count(),
        NODES / 4
    );
    assert_eq!(scene.detached_roots().count(), 1);
}

#[test]
fn a_saved_scene_gives_the_same_scene_and_keeps_its_components() {
    let mut scene = load(&shuffled());
    let nodes = Vec::from_iter(all_nodes(&scene).map(|node| node.id()));
    for (turn, &node) in nodes.iter().enumerate().step_by(10) {
        scene
            .insert_component(node, Follows(nodes[NODES - 1 - turn]))
            .unwrap();
        scene
            .insert_component(node, Holds((turn as i64).into()))
            .unwrap();
    }
    let file = save(&scene);
    let loaded = load_both_ways(&file, "saved");
    let holders = all_nodes(&loaded).filter(|node| node.component::<UnknownComponents>().is_some());
    assert_eq!(holders.count(), NODES / 10);
    assert!(save(&loaded) == file);

    for seed in 0..30 {
        let file = save(&random::scene(seed));
        assert!(save(&load_both_ways(&file, &format!("seed {seed}"))) == file);
    }
}
