//! The frame loop, on the city and on copies.

use pleach::gltf::Saver;
use pleach::{Aabb, Backend, HitMode, Scene};

use crate::tool::{SHIP, Tool, field};

/// The whole number before `noun`.
#[track_caller]
fn number(text: &str, noun: &str) -> usize {
    let (before, _) = text
        .split_once(noun)
        .unwrap_or_else(|| panic!("no {noun} in {text}"));
    before
        .split_whitespace()
        .last()
        .unwrap()
        .replace(',', "")
        .parse()
        .unwrap()
}

#[test]
fn the_city_has_a_million_nodes_and_part_of_it_moves() {
    let report = Tool::with_model(SHIP).stdout("--threads 2");
    let nodes = number(field(&report, "City"), "nodes");
    assert!((1_000_000..1_000_010).contains(&nodes), "{report}");
    assert_eq!(field(&report, "Back end"), Backend::best().to_string());
    assert_eq!(field(&report, "Threads"), "2");
    assert!((100..1000).contains(&number(field(&report, "Memory"), "bytes a node")));

    let first = field(&report, "First update");
    assert_eq!(number(first, "nodes"), nodes);
    assert!(number(first, "task") > 1, "{report}");
    // A car is seven nodes, and so is a walker. Six of each have geometry.
    let cars = number(field(&report, "write"), "transforms");
    let walkers = number(field(&report, "clips"), "players");
    assert!(cars > 5_000 && walkers > 5_000, "{report}");
    assert_eq!(
        number(field(&report, "update"), "nodes"),
        7 * (cars + walkers)
    );
    assert_eq!(
        number(field(&report, "upload"), "records"),
        6 * (cars + walkers)
    );
    assert!(number(field(&report, "First upload"), "records") > 2 * nodes);

    let drawn = field(&report, "batches");
    let instances = number(drawn, "instances");
    assert_eq!(number(drawn, "views"), 4);
    assert!((10..100).contains(&number(drawn, "batches")), "{report}");
    assert!((nodes / 20..nodes / 2).contains(&instances), "{report}");
    assert!(
        (instances / 10..instances).contains(&number(drawn, "at coarser")),
        "{report}"
    );
    let rays = field(&report, "rays");
    assert!(
        (64..number(rays, "rays")).contains(&number(rays, "hits")),
        "{report}"
    );

    for stage in [
        "write",
        "clips",
        "update",
        "upload",
        "batches",
        "rays",
        "end_frame",
        "frame",
    ] {
        let words: Vec<_> = field(&report, stage).split_whitespace().collect();
        let [median, worst] = [0, 2].map(|word| words[word].parse::<f64>().unwrap());
        assert!(median <= worst, "{report}");
    }
}

#[test]
fn copies_share_geometry_and_a_tenth_of_them_move() {
    let tool = Tool::with_model(SHIP);
    let report = tool.stdout("model.gltf --copies 50 --simd portable --threads 3");
    assert!(
        field(&report, "Copies").starts_with("151 nodes sharing 1 mesh,"),
        "{report}"
    );
    assert_eq!(
        [field(&report, "Back end"), field(&report, "Threads")],
        ["portable", "3"]
    );
    assert_eq!(number(field(&report, "update"), "nodes"), 15);

    let report = tool.stdout("model.gltf --copies 50 --scene 0");
    assert_eq!(number(field(&report, "Copies"), "nodes"), 101);
}

#[test]
fn copies_of_a_node_that_lacks_its_pick_data_are_hit_by_their_boxes() {
    let (tool, mut scene) = (Tool::with_model(SHIP), Scene::new());
    let cube = scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3])).unwrap();
    let node = scene.spawn(None).unwrap();
    let mut node = scene.node_mut(node).unwrap();
    node.set_hit_mode(HitMode::Triangles)
        .set_geometry(Some(cube))
        .unwrap();
    Saver::new().save(&scene, tool.path("cube.glb")).unwrap();
    let report = tool.stdout("cube.glb --copies 50");
    assert!(number(field(&report, "rays"), "hits") > 0, "{report}");
}

#[test]
fn avx2_is_used_or_refused() {
    let (tool, args) = (Tool::with_model(SHIP), "model.gltf --simd avx2");
    if Backend::Avx2.is_available() {
        assert_eq!(field(&tool.stdout(args), "Back end"), "avx2");
    } else {
        assert!(tool.stderr(args).contains("avx2"));
    }
}
