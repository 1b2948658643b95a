//! `EXT_mesh_features` and `EXT_instance_features`.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;

use pleach::gltf::{Note, Reader};
use pleach::{Filter, Ray, Scene, Vec3};
use serde_json::{Value, json};

use crate::model::{F32, Model, U8, U32, full_reader};

const SETS: &str = "extensions/EXT_mesh_features/featureIds";

/// Each feature below a place, as its set, its id, and any label and table.
fn named(model: &Model, x: f32, y: f32) -> Vec<String> {
    let mut scene = model.scene(full_reader());
    let (ray, filter) = (
        Ray::new([x, y, 9.0], [0.0, 0.0, -1.0]),
        Filter::new().with_tolerance(0.05),
    );
    let hit = scene.update().pick(&ray, &filter).unwrap().unwrap();
    let names = hit.features(&scene).map(|feature| {
        let owner = if feature.is_of_instance {
            "instance"
        } else {
            "mesh"
        };
        let label = feature.label.map(|label| format!(" {label}"));
        let table = feature.property_table.map(|table| format!(" in {table}"));
        let rest = String::from_iter(label.into_iter().chain(table));
        format!("{owner}{}={}{rest}", feature.set, feature.id)
    });
    names.collect()
}

/// Triangles at x = 0 and x = 4, drawn in the other order, with the ids 17 and 42 in accessor 2.
fn tile(sets: Value) -> Model {
    let roof = |x| [[x, 0, 0], [x + 1, 0, 0], [x, 1, 0]];
    let mut model = Model::of(F32, &[roof(0), roof(4)].concat());
    let indices = model.add(U32, &[[3], [4], [5], [0], [1], [2]]);
    let ids = model.add(F32, &[[17], [17], [17], [42], [42], [42]]);
    model
        .set_primitive("indices", indices)
        .set_primitive("attributes/_FEATURE_ID_1", ids)
        .set_primitive(SETS, sets);
    model
}

#[test]
fn a_pick_names_its_feature_in_each_set_that_has_one_there() {
    let model = tile(json!([
        {"attribute": 1, "label": "building", "propertyTable": 5},
        {"attribute": 1, "nullFeatureId": 42},
        {},
    ]));
    assert_eq!(model.notes(), []);
    assert_eq!(
        named(&model, 0.1, 0.1),
        ["mesh0=17 building in 5", "mesh1=17", "mesh2=0"]
    );
    assert_eq!(
        named(&model, 4.1, 0.8),
        ["mesh0=42 building in 5", "mesh2=5"]
    );
}

#[test]
fn lines_points_morphed_and_compressed_meshes_have_features() {
    let model = || tile(json!([{"attribute": 1}]));
    for mode in [0, 1] {
        assert_eq!(
            named(model().set_primitive("mode", mode), 5.0, 0.0),
            ["mesh0=42"]
        );
    }
    let (mut morphed, mut compressed) = (model(), model());
    morphed.set_primitive("targets", json!([{"POSITION": 0}]));
    compressed.draco(7);
    for model in [morphed, compressed] {
        assert_eq!(named(&model, 0.1, 0.1), ["mesh0=17"]);
        assert_eq!(named(&model, 4.1, 0.1), ["mesh0=42"]);
    }
}

#[test]
fn ids_keep_32_bits_and_floats_are_rounded() {
    let mut model = tile(json!([{"attribute": 0}, {"attribute": 2}]));
    let large = model.add(U32, &[[16_777_217]; 6]);
    let rough = model.add_floats(&[[6.999], [-1.0], [f32::NAN], [0.0], [0.0], [0.0]]);
    model
        .set_primitive("attributes/_FEATURE_ID_0", large)
        .set_primitive("attributes/_FEATURE_ID_2", rough);
    assert_eq!(named(&model, 0.1, 0.1), ["mesh0=16777217", "mesh1=7"]);
    assert_eq!(named(&model, 0.8, 0.1), ["mesh0=16777217"]);
    assert_eq!(named(&model, 0.1, 0.8), ["mesh0=16777217"]);
}

#[test]
fn primitives_and_meshes_that_share_vertices_keep_their_own_sets() {
    let mut model = tile(json!([{"attribute": 1, "propertyTable": 0}]));
    let mut second = model.json["meshes"][0]["primitives"][0].clone();
    second["extensions"]["EXT_mesh_features"]["featureIds"] = json!([{"propertyTable": 1}]);
    let mut meshes = model.clone();
    meshes
        .push("meshes", json!({"primitives": [second]}))
        .set("nodes/0/mesh", 1);
    assert_eq!(named(&meshes, 4.1, 0.1), ["mesh0=3 in 1"]);

    let [left, right] = [0, 3].map(|first| model.add(U8, &[[first], [first + 1], [first + 2]]));
    second["indices"] = right.into();
    model
        .set_primitive("indices", left)
        .push("meshes/0/primitives", second);
    assert_eq!(named(&model, 0.1, 0.1), ["mesh0=17 in 0"]);
    assert_eq!(named(&model, 4.1, 0.1), ["mesh0=3 in 1"]);
}

#[test]
fn instances_come_first_and_each_node_has_its_own() {
    let mut model = tile(json!([{"attribute": 1}]));
    let (places, ids) = (
        model.add(F32, &[[0, 0, 0], [10, 0, 0]]),
        model.add(U8, &[[8], [9]]),
    );
    let node = |y: i32, sets: Value| {
        json!({"mesh": 0, "translation": [0, y, 0], "extensions": {
            "EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": places, "_FEATURE_ID_0": ids}},
            "EXT_instance_features": {"featureIds": sets},
        }})
    };
    let explicit = node(
        0,
        json!([{"attribute": 0, "nullFeatureId": 8, "label": "tree"}]),
    );
    model.set("nodes", json!([explicit, node(5, json!([{}]))]));
    assert_eq!(named(&model, 10.1, 0.1), ["instance0=9 tree", "mesh0=17"]);
    assert_eq!(named(&model, 0.1, 0.1), ["mesh0=17"]);
    assert_eq!(named(&model, 14.1, 5.1), ["instance0=1", "mesh0=42"]);
}

#[test]
fn a_set_that_cannot_be_read_gets_a_note_and_keeps_its_number() {
    for (set, wanted) in [
        (
            json!({"texture": {"index": 0}}),
            "featureIds[0] is in a texture",
        ),
        (json!({"attribute": 4}), "needs _FEATURE_ID_4"),
        (json!({"attribute": "first"}), "is malformed"),
        (json!({"attribute": 0}), "accessors[0] is \"VEC3\""),
        (json!({"attribute": 2}), "accessors[99] does not exist"),
        (json!({"attribute": 3}), "has 1 ids, and 6 are needed"),
    ] {
        let mut model = tile(json!([set, {"attribute": 1}]));
        let short = model.add(U8, &[[1]]);
        for (number, accessor) in [(0, 0), (2, 99), (3, short)] {
            model.set_primitive(&format!("attributes/_FEATURE_ID_{number}"), accessor);
        }
        let notes = model.notes();
        assert!(
            matches!(&notes[..], [Note::NoFeatureIds { cause, .. }] if cause.contains(wanted)),
            "{notes:?}"
        );
        assert_eq!(named(&model, 0.1, 0.1), ["mesh1=17"]);
        assert_eq!(Reader::new().read_slice(&model.file()).unwrap().notes(), []);
    }
}

#[test]
fn ids_that_would_pass_a_limit_do_not_stop_an_import() {
    let file = tile(vec![json!({}); 50].into()).file();
    let document = full_reader()
        .with_max_numbers(200)
        .read_slice(&file)
        .unwrap();
    assert!(
        matches!(document.notes(), [Note::NoFeatureIds { cause, .. }] if cause.contains("limit"))
    );
}

/// The ids that a grid of rays meets, along an axis.
fn ids_seen(scene: &mut Scene, along: usize) -> BTreeSet<u32> {
    const STEPS: usize = 100;
    let frame = scene.update();
    let (bounds, mut direction) = (frame.bounds().unwrap(), Vec3::zero());
    direction[along] = 1.0;
    let hits = (0..STEPS * STEPS).filter_map(|cell| {
        let mut share = -direction;
        share[(along + 1) % 3] = (cell % STEPS) as f32 / STEPS as f32;
        share[(along + 2) % 3] = (cell / STEPS) as f32 / STEPS as f32;
        let ray = Ray::new(bounds.min + bounds.size() * share, direction);
        frame.pick(&ray, &Filter::new()).unwrap()
    });
    hits.map(|hit| hit.features(frame.scene()).next().unwrap().id)
        .collect()
}

#[test]
#[ignore = "needs PLEACH_CAD_CORPUS"]
fn picks_of_buildings_and_maps_name_all_ten_features() {
    let folder = PathBuf::from(env::var_os("PLEACH_CAD_CORPUS").expect("PLEACH_CAD_CORPUS"));
    for name in [
        "B3dmUpgraded-ECEF/content.glb",
        "GpuInstancesMetadata/GpuInstancesMetadata.gltf",
    ] {
        let (mut scene, _) = full_reader()
            .open(folder.join(name))
            .unwrap()
            .into_scene()
            .unwrap();
        let seen = BTreeSet::from_iter((0..3).flat_map(|axis| ids_seen(&mut scene, axis)));
        assert_eq!(seen, (0..10).collect(), "{name}");
    }
}
