//! `MSFT_lod` and `MSFT_screencoverage`.

use pleach::gltf::{Document, Imported, Note, Reader};
use pleach::internals::validate;
use pleach::{DrawBuffer, Scene, Sphere};
use pleach_tests::Camera;
use serde_json::{Value, json};

use crate::files::order;
use crate::model::{F32, Model};

const IDS: &str = "nodes/1/extensions/MSFT_lod/ids";
const COVERAGES: &str = "nodes/1/extras/MSFT_screencoverage";

/// Node 1, under a parent at x = 7, has nodes 3 and 5 as coarser levels. The node after each level is its
/// child, and has a mesh of radius 1. Node 7 is a sibling of node 1.
fn house() -> Model {
    let mut model = Model::of(F32, &[[-1, 0, 0], [1, 0, 0], [0, 0, 0]]);
    let mut nodes = vec![json!({"translation": [7, 0, 0], "children": [1, 7]})];
    for child in [2, 4, 6] {
        nodes.extend([json!({"children": [child]}), json!({"mesh": 0})]);
    }
    model
        .set("nodes", nodes)
        .push("nodes", json!({}))
        .set("extensionsUsed", json!(["MSFT_lod"]))
        .set("scenes", json!([{"nodes": [0]}]))
        .set(IDS, json!([3, 5]))
        .set(COVERAGES, json!([0.5, 0.2, 0.01]));
    model
}

fn load(model: &Model) -> (Scene, Imported, Vec<Note>) {
    let document = Reader::new()
        .with_levels(true)
        .read_slice(&model.file())
        .unwrap();
    let notes = document.notes().to_vec();
    let (scene, imported) = document.into_scene().unwrap();
    validate(&scene).unwrap();
    (scene, imported, notes)
}

/// The indexes of the nodes that are drawn when a radius of 1 at x = 7 has each of these sizes.
fn drawn<const N: usize>(model: &Model, sizes: [f64; N]) -> [Vec<usize>; N] {
    let (mut scene, imported, _) = load(model);
    sizes.map(|size| {
        let camera = Camera {
            eye: [7.0, 0.0, 1.0 / size],
            ..Camera::new(0.1, 1e4)
        };
        let (frame, view, mut buffer) = (scene.update(), camera.view(), DrawBuffer::new());
        let list = frame.draw_list(&view, &mut buffer);
        let nodes = imported.nodes().filter(|(_, id)| list.nodes().contains(id));
        nodes.map(|(index, _)| index).collect()
    })
}

#[test]
fn one_level_is_drawn_under_the_parent_whatever_the_scene_lists() {
    for scenes in [
        json!([{"nodes": [0]}]),
        json!([{"nodes": [5, 0, 3]}]),
        Value::Null,
    ] {
        let mut model = house();
        model.set("scenes", scenes);
        assert_eq!(
            drawn(&model, [0.6, 0.3, 0.1, 0.005]),
            [vec![2], vec![4], vec![6], vec![]]
        );
        let (scene, imported, notes) = load(&model);
        assert_eq!(
            (order(&scene, &imported), notes),
            (vec![0, 1, 2, 3, 4, 5, 6, 7], vec![])
        );
        for mesh in [2, 4, 6] {
            assert_eq!(
                scene
                    .node(imported.node(mesh).unwrap())
                    .unwrap()
                    .world_position()
                    .x,
                7.0
            );
        }
    }
}

#[test]
fn levels_are_spawned_only_on_request() {
    let document = Document::from_slice(&house().file()).unwrap();
    assert!(matches!(document.notes(), [Note::IgnoredExtension { .. }]));
    let (scene, imported) = document.into_scene().unwrap();
    assert_eq!(order(&scene, &imported), [0, 1, 2, 7]);
}

#[test]
fn levels_may_be_roots_or_siblings_and_may_nest() {
    let mut roots = house();
    roots
        .set("nodes/0/children", json!([7]))
        .set("scenes/0/nodes", json!([1, 0]));
    let (scene, imported, _) = load(&roots);
    assert_eq!(
        (order(&scene, &imported), imported.roots().len()),
        (vec![1, 2, 3, 4, 5, 6, 0, 7], 4)
    );

    let mut siblings = house();
    siblings.set("nodes/0/children", json!([5, 7, 1]));
    assert_eq!(drawn(&siblings, [0.6, 0.3, 0.1]), [[2], [4], [6]]);

    let mut nested = house();
    nested
        .push("nodes", json!({"mesh": 0}))
        .set("nodes/4/extensions/MSFT_lod/ids", json!([8]))
        .set("nodes/4/extras/MSFT_screencoverage", json!([0.3]));
    assert_eq!(drawn(&nested, [0.6, 0.4, 0.25, 0.1]), [[2], [4], [8], [6]]);

    // A scene may have a coarser level alone.
    assert_eq!(
        drawn(house().set("scenes/0/nodes", json!([3])), [0.05]),
        [[4]]
    );
}

#[test]
fn the_sphere_is_that_of_the_finest_subtree() {
    let mut model = house();
    model
        .set("nodes/1/scale", json!([9, 9, 9]))
        .set("nodes/2/translation", json!([0, 4, 0]))
        .set("nodes/2/scale", json!([2, 2, 2]));
    let (scene, imported, _) = load(&model);
    let group = scene
        .node(imported.node(1).unwrap())
        .unwrap()
        .level_group()
        .unwrap();
    let Sphere { center, radius, .. } = group.sphere().unwrap();
    assert!(
        center == [0.0, 4.0, 0.0].into() && (radius - 2.0).abs() < 1e-5,
        "{group:?}"
    );
}

#[test]
fn coverages_that_are_missing_or_faulty_halve_from_level_to_level() {
    for (coverages, sizes, notes) in [
        (json!({"MSFT_screencoverage": [1, 0.1]}), [1.0, 0.1, 0.0], 0),
        (
            json!({"MSFT_screencoverage": [0.3, 0.2, 0.1, 7]}),
            [0.3, 0.2, 0.1],
            0,
        ),
        (json!("none"), [0.5, 0.25, 0.0], 0),
        (json!({"MSFT_screencoverage": [0.1]}), [0.5, 0.25, 0.0], 1),
        (
            json!({"MSFT_screencoverage": [0.1, 0.2, 0.3]}),
            [0.5, 0.25, 0.0],
            1,
        ),
        (
            json!({"MSFT_screencoverage": [0.1, "x", 0]}),
            [0.5, 0.25, 0.0],
            1,
        ),
    ] {
        let (scene, imported, found) = load(house().set("nodes/1/extras", coverages));
        let group = scene
            .node(imported.node(1).unwrap())
            .unwrap()
            .level_group()
            .unwrap();
        assert!(
            group.levels().iter().map(|level| level.min_size).eq(sizes),
            "{group:?}"
        );
        assert_eq!(found.len(), notes);
    }
}

#[test]
fn a_faulty_list_is_ignored_with_its_cause() {
    for (ids, wanted) in [
        (json!([]), "1 to 7"),
        (json!("3, 5"), "1 to 7"),
        (json!(vec![3; 8]), "1 to 7"),
        (json!([3, 99]), "nodes[99] does not exist"),
        (json!([3, 3]), "nodes[3] is a level twice"),
        (json!([1]), "nodes[1] is a level twice"),
        (json!([4]), "nodes[4] has another parent"),
        (json!([0]), "nodes[0] would be its own ancestor"),
    ] {
        let (scene, imported, notes) = load(house().set(IDS, ids));
        assert!(
            matches!(&notes[..], [Note::Tolerated { cause, .. }] if cause.contains(wanted)),
            "{notes:?}"
        );
        assert_eq!(order(&scene, &imported), [0, 1, 2, 7]);
    }
}

#[test]
fn groups_that_form_a_cycle_spawn_each_node_once() {
    let mut model = house();
    model.set("nodes/4/extensions/MSFT_lod/ids", json!([0]));
    let (scene, imported, _) = load(&model);
    assert_eq!(order(&scene, &imported), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(drawn(&model, [0.6]), [[2]]);
}

#[test]
fn the_centre_of_a_tile_moves_each_level_once() {
    let mut model = house();
    let (scene, imported, _) = load(model.set("extensions/CESIUM_RTC/center", json!([100, 0, 0])));
    let places = [2, 4, 6].map(|mesh| {
        scene
            .node(imported.node(mesh).unwrap())
            .unwrap()
            .world_position()
            .x
    });
    assert_eq!(places, [107.0; 3]);
}
