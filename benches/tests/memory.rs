//! The allocator counts the whole process, so this test has one to itself.

use pleach::Scene;
use pleach_benches::{Arena, Model, Pleach, Shape, enter};

#[test]
fn the_allocator_and_the_scene_agree_on_bytes_a_node() {
    const NODES: usize = 50_000;
    let mut scene = Scene::new();
    let cube = scene
        .add_geometry(pleach::Aabb::new([-0.5; 3], [0.5; 3]))
        .unwrap();
    let root = scene.spawn(None).unwrap();
    for _ in 1..NODES {
        let child = scene.spawn(Some(root)).unwrap();
        scene
            .node_mut(child)
            .unwrap()
            .set_geometry(Some(cube))
            .unwrap();
    }
    scene.update();
    let stated = scene.memory_usage() as f64 / NODES as f64;

    let arena = Arena::new(
        Model::new(Shape::Flat, NODES),
        vec![enter(Pleach::default())],
    );
    let counted = arena.bytes_a_node()[0];
    assert!(
        (counted / stated - 1.0).abs() < 0.02,
        "counted {counted}, stated {stated}"
    );
}
