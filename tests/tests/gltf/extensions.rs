//! `CESIUM_RTC`, and the notes on extensions that are ignored.

use pleach::gltf::{Document, Note};
use serde_json::json;

use crate::errors::assert_refused;
use crate::model::{Model, assert_box};
use crate::skins::bar;

const CENTER: &str = "extensions/CESIUM_RTC/center";

#[test]
fn a_cesium_centre_moves_every_root_in_f64() {
    let quarter_turn = [0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 2, 1];
    let nodes = json!([
        {"mesh": 0, "children": [1]}, {"translation": [3, 0, 0]},
        {"matrix": quarter_turn}, {"translation": [100_000.001, 0, 0], "scale": [9, 9, 9]},
    ]);
    let mut model = Model::flat();
    model
        .set(CENTER, [1_215_115.014_5, 4_081_531.524_4, 4_736_351.649_4])
        .set("extensionsRequired", ["CESIUM_RTC"])
        .set("nodes", nodes);
    assert_eq!(model.notes(), []);

    let document = Document::from_slice(&model.file()).unwrap();
    let (mut scene, nodes) = document.into_scene().unwrap();
    let center = [1_215_115.014_5, 4_736_351.649_4, -4_081_531.524_4];
    let offsets = [
        [0.0; 3],
        [3.0, 0.0, 0.0],
        [0.0, 0.0, 2.0],
        [100_000.001, 0.0, 0.0],
    ];
    for (index, offset) in offsets.into_iter().enumerate() {
        let found = scene
            .node(nodes.node(index).unwrap())
            .unwrap()
            .precise_world_position();
        let is_near = |axis: usize| (found[axis] - center[axis] - offset[axis]).abs() < 1e-6;
        assert!((0..3).all(is_near), "node {index}: {found:?}");
    }
    scene.set_origin(center).unwrap();
    assert_box(scene.update().bounds().unwrap(), [0.0; 3], [1.0, 1.0, 0.0]);
}

#[test]
fn a_cesium_centre_moves_joints_that_lie_outside_the_scene() {
    let mut model = bar();
    model
        .set(CENTER, [1, 2, 3])
        .set("scenes", json!([{"nodes": [0]}]));
    assert_box(model.bounds(), [1.0, 3.0, -2.0], [31.0, 5.0, -1.0]);
}

#[test]
fn a_bad_cesium_centre_is_refused() {
    for (center, cause) in [
        (json!([1, 2]), "length 2"),
        (json!([0, 1e39, 0]), "too large"),
    ] {
        let file = Model::flat().set(CENTER, center).file();
        assert_refused(file, "extensions.CESIUM_RTC.center", cause);
    }
}

#[test]
fn an_extension_is_noted_if_it_is_required_and_unknown_or_bears_on_place_or_size() {
    let required = [
        "X_needed",
        "KHR_mesh_quantization",
        "EXT_texture_webp",
        "KHR_billboard",
    ];
    let used = ["X_optional", "KHR_gaussian_splatting", "KHR_billboard"];
    let notes = Model::flat()
        .set("extensionsRequired", required)
        .set("extensionsUsed", used)
        .notes();
    let names = notes.iter().map(|note| match note {
        Note::IgnoredExtension { name, .. } => name,
        other => panic!("{other}"),
    });
    assert_eq!(
        Vec::from_iter(names),
        ["KHR_billboard", "KHR_gaussian_splatting", "X_needed"]
    );
}
