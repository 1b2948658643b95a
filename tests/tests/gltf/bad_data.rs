//! Bad ranges, and small files that ask for much.

use serde_json::{Value, json};

use crate::errors::assert_refused;
use crate::files::gltf;
use crate::model::{F32, Model, U8, full_reader};

#[test]
fn ranges_and_references_must_lie_within_what_they_name() {
    let most = json!(u32::MAX);
    for (path, value, place, cause) in [
        (
            "bufferViews/0/buffer",
            &json!(1),
            "bufferViews[0].buffer",
            "does not exist",
        ),
        (
            "bufferViews/0/byteOffset",
            &most,
            "bufferViews[0]",
            "byte 4294967331",
        ),
        (
            "bufferViews/0/byteOffset",
            &json!(1),
            "bufferViews[0]",
            "byte 37 of buffers[0], which has 36",
        ),
        (
            "bufferViews/0/byteStride",
            &most,
            "accessors[0]",
            "which has 36",
        ),
        (
            "accessors/0/bufferView",
            &json!(1),
            "accessors[0].bufferView",
            "does not exist",
        ),
        (
            "accessors/0/byteOffset",
            &json!(1),
            "accessors[0]",
            "byte 37",
        ),
        ("accessors/0/count", &most, "accessors[0]", "which has 36"),
        (
            "accessors/0/count",
            &json!(1e18),
            "accessors[0].count",
            "whole number",
        ),
        (
            "accessors/0/componentType",
            &json!(null),
            "accessors[0].componentType",
            "missing",
        ),
        (
            "accessors/0/type",
            &json!(null),
            "accessors[0].type",
            "missing",
        ),
        ("nodes/0/camera", &json!(0), "nodes[0].camera", "no cameras"),
        (
            "nodes/0/extensions/KHR_lights_punctual/light",
            &json!(0),
            "nodes[0].extensions.KHR_lights_punctual.light",
            "no lights",
        ),
        (
            "meshes/0/primitives/0/indices",
            &json!(0),
            "meshes[0].primitives[0].indices",
            "unsigned",
        ),
        (
            "meshes/0/primitives/0/targets",
            &json!([{"POSITION": 1}]),
            "meshes[0].primitives[0].targets[0].POSITION",
            "does not exist",
        ),
    ] {
        assert_refused(
            Model::triangle().set(path, value.clone()).file(),
            place,
            cause,
        );
    }
}

#[test]
fn a_sparse_accessor_must_be_well_formed() {
    let mut model = Model::triangle();
    let indices = model.add(U8, &[[3], [0], [1]]);
    for (count, code, offset, key, cause) in [
        (4, U8, 0, "count", "exceeds"),
        (1, F32, 0, "indices.componentType", "unsigned"),
        (1, U8, 25, "values", "byte 37"),
    ] {
        model.set(
            "accessors/0/sparse",
            json!({
                "count": count, "indices": {"bufferView": indices, "componentType": code},
                "values": {"bufferView": 0, "byteOffset": offset},
            }),
        );
        assert_refused(model.file(), &format!("accessors[0].sparse.{key}"), cause);
    }
}

#[test]
fn billions_of_implied_zeros_are_refused_and_the_limit_can_be_set() {
    let mut model = Model::triangle();
    assert!(
        full_reader()
            .with_max_numbers(8)
            .read_slice(&model.file())
            .is_err()
    );
    assert!(
        full_reader()
            .with_max_numbers(12)
            .read_slice(&model.file())
            .is_ok()
    );
    let indices = json!({"bufferView": 0, "componentType": U8});
    let sparse = json!({"count": 1, "indices": indices, "values": {"bufferView": 0}});
    model
        .set("accessors/0/sparse", sparse)
        .set("accessors/0/bufferView", ())
        .set("accessors/0/count", u32::MAX);
    let error = full_reader().read_slice(&model.file()).unwrap_err();
    assert!(error.to_string().contains("with_max_numbers"), "{error}");
    let pleach::gltf::Error::TooManyNumbers { place, limit, .. } = error else {
        panic!("{error}")
    };
    assert_eq!(
        (place.as_str(), limit > 4_000_000),
        ("accessors[0].count", true)
    );
}

#[test]
fn sharing_cannot_make_the_work_quadratic() {
    const MANY: usize = 3000;
    let many = |value: Value| Value::from(vec![value; MANY]);
    let large = || Model::of(F32, &[[0; 3]; MANY]);

    let mut primitives = large();
    primitives.set(
        "meshes/0/primitives",
        many(json!({"attributes": {"POSITION": 0}})),
    );

    let mut palettes = Model::triangle();
    let (joints, weights) = (
        palettes.add(U8, &[[0; 4]; 3]),
        palettes.add(F32, &[[1, 0, 0, 0]; 3]),
    );
    palettes
        .set_primitive("attributes/JOINTS_0", joints)
        .set_primitive("attributes/WEIGHTS_0", weights);
    palettes.set("nodes", many(json!({"mesh": 0, "skin": 0})));
    palettes.set("skins", json!([{"joints": Value::from_iter(0..MANY)}]));

    for model in [primitives, palettes] {
        let error = full_reader()
            .with_max_numbers(100 * MANY)
            .read_slice(&model.file())
            .unwrap_err();
        assert!(error.to_string().contains("asks for over"), "{error}");
    }
    // What many nodes or channels share is read once.
    let mut crowds = large();
    let instancing = json!({"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 0}}});
    crowds.set("nodes", many(json!({"mesh": 0, "extensions": instancing})));
    let keyframes = crowds.add(F32, &[[0]; MANY]);
    crowds.set_primitive("targets", json!([{"POSITION": 0}]));
    let channels = many(json!({"sampler": 0, "target": {"node": 0, "path": "weights"}}));
    crowds.set(
        "animations",
        json!([{"channels": channels, "samplers": [{"output": keyframes}]}]),
    );
    full_reader()
        .with_max_numbers(4 * MANY)
        .read_slice(&crowds.file())
        .unwrap();
}

#[test]
fn extras_may_not_nest_without_end() {
    for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
        let extras = open.repeat(200_000) + "0" + &close.repeat(200_000);
        let file = gltf(&format!(r#""nodes": [{{"extras": {extras}}}]"#));
        assert_refused(file, "nodes[0].extras", "recursion limit");
    }
}
