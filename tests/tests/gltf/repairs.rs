//! Files that break the specification, but whose meaning is plain. Each loads, with a note.

use pleach::Value;
use pleach::gltf::{Document, Error, Note, Reader};
use serde_json::json;

use crate::accessors::{row, xs};
use crate::errors::assert_refused;
use crate::files::{glb, gltf, load, order};
use crate::instances::pair;
use crate::model::{F32, I16, Model, U8, U16, assert_box, full_reader};
use crate::skins::bar;

#[track_caller]
fn assert_tolerated(notes: &[Note], at: &str, because: &str) {
    let is_it = |note: &Note| matches!(note, Note::Tolerated { place, cause, .. } if place == at && cause.contains(because));
    assert!(
        notes.iter().any(is_it),
        "expected {at}: ..{because}.., got {notes:?}"
    );
}

/// Checks that `file` loads as [`Model::flat`] does, with or without its triangles.
#[track_caller]
fn assert_loads_flat(file: &[u8], at: &str, because: &str) {
    for mut reader in [Reader::new(), full_reader()] {
        let document = reader.read_slice(file).unwrap();
        assert_tolerated(document.notes(), at, because);
        let (mut scene, _) = document.into_scene().unwrap();
        assert_eq!(scene.len(), 1);
        assert_box(scene.update().bounds().unwrap(), [0.0; 3], [1.0, 1.0, 0.0]);
    }
}

#[test]
fn an_empty_accessor_adds_nothing_wherever_it_lies_and_whatever_its_limits() {
    let mut model = Model::flat();
    model.push(
        "bufferViews",
        json!({"buffer": 0, "byteLength": 0, "byteStride": 20}),
    );
    let empty = json!({"bufferView": 1, "byteOffset": 12, "componentType": F32, "count": 0, "type": "VEC3"});
    model.push("accessors", empty);
    assert_loads_flat(&model.file(), "accessors[1].count", "empty");

    model.push(
        "meshes/0/primitives",
        json!({"attributes": {"POSITION": 1}}),
    );
    model.set_primitive("targets", json!([{"POSITION": 1}]));
    for limit in [json!(null), json!([null, null, null]), json!([9, 9, 9])] {
        model
            .set("accessors/1/min", limit.clone())
            .set("accessors/1/max", limit);
        assert_loads_flat(&model.file(), "accessors[1].count", "empty");
        assert_eq!(xs(&model), [[0, 1, 0]]);
    }
    model.set_primitive("attributes/POSITION", 1);
    assert_eq!(model.scene(full_reader()).geometry_count(), 0);
}

#[test]
fn positions_without_usable_limits_are_measured() {
    let mut bare = Model::flat();
    bare.set("accessors/0/min", ()).set("accessors/0/max", ());
    assert_loads_flat(&bare.file(), "accessors[0].min", "measured");
    for (key, limit) in [
        ("max", json!([1, null, 0])),
        ("max", json!([1, 1])),
        ("max", json!([1, 1e39, 0])),
        ("min", json!([0, 2, 0])),
    ] {
        let file = Model::flat()
            .set(&format!("accessors/0/{key}"), limit)
            .file();
        assert_loads_flat(&file, &format!("accessors[0].{key}"), "measured");
    }

    let mut morphing = bare.clone();
    morphing.set_primitive("targets", json!([{"POSITION": 0}]));
    assert_box(morphing.bounds(), [0.0; 3], [2.0, 2.0, 0.0]);

    let mut draco = bare.clone();
    draco
        .set_primitive("extensions/KHR_draco_mesh_compression", json!({}))
        .set("accessors/0/bufferView", ());
    assert_refused(draco.file(), "accessors[0].min", "must declare");
    let absent = Document::from_slice(&bare.set("buffers/0/uri", "absent.bin").file());
    assert!(
        matches!(absent, Err(Error::Unavailable { .. })),
        "{absent:?}"
    );
}

#[test]
fn limits_that_the_exporter_normalised_are_not_normalised_again() {
    let mut model = Model::of(I16, &[[0, 0, 0], [32767, 0, 0], [0, 32767, 0]]);
    model.set("accessors/0/normalized", true);
    for max in [[1.0, 1.0, 0.0], [0.99999, 1.0, 0.0]] {
        let file = model.set("accessors/0/max", max).file();
        assert_loads_flat(&file, "accessors[0].max", "stored integers");
    }
    let mut speck = Model::of(I16, &[[0, 0, 0], [1, 0, 0], [0, 1, 0]]);
    assert_eq!(speck.set("accessors/0/normalized", true).notes(), []);
}

#[test]
fn only_the_triangles_that_name_no_vertex_are_dropped() {
    for (mode, indices, right) in [
        (4, &[0, 1, 2, 0, 1, 7][..], &[[0, 1, 2]][..]),
        (5, &[7, 0, 1, 2, 3], &[[0, 2, 1], [1, 2, 3]]),
        (6, &[0, 1, 2, 7, 3, 4], &[[1, 2, 0], [3, 4, 0]]),
        (6, &[0, 1, 2, 65535, 3, 4, 5], &[[1, 2, 0], [4, 5, 3]]),
    ] {
        let mut model = row(6);
        let indices = model.add(U16, &Vec::from_iter(indices.iter().map(|&index| [index])));
        model
            .set_primitive("indices", indices)
            .set_primitive("mode", mode);
        assert_eq!(xs(&model), right);
        assert!(matches!(
            model.notes()[..],
            [Note::DroppedElements { mesh: 0, .. }]
        ));
    }
}

#[test]
fn a_sparse_index_beyond_its_accessor_is_skipped() {
    let mut model = row(3);
    let indices = json!({"bufferView": model.add(U8, &[[2], [3]]), "componentType": U8});
    let sparse = json!({"count": 2, "indices": indices, "values": {"bufferView": 0}});
    assert_eq!(xs(model.set("accessors/0/sparse", sparse)), [[0, 1, 0]]);
    assert_tolerated(&model.notes(), "accessors[0].sparse.indices", "3 is beyond");
}

#[test]
fn text_that_is_not_unicode_gets_replacement_characters() {
    for (written, right) in [
        (&b"caf\xe9"[..], "caf\u{fffd}"),
        (b"caf\xe9\\n", "caf\u{fffd}\n"),
        (br"\ud83c!", "\u{fffd}\u{fffd}\u{fffd}!"),
    ] {
        let start = br#"{"asset": {"version": "2.0"}, "nodes": [{"name": ""#;
        let file = [start, written, br#"", "extras": ""#, written, br#""}]}"#].concat();
        let document = Document::from_slice(&file).unwrap();
        assert_tolerated(
            document.notes(),
            "JSON",
            "U+FFFD, first at line 1 column 50",
        );
        let (scene, nodes) = document.into_scene().unwrap();
        let node = scene.node(nodes.roots()[0]).unwrap();
        assert_eq!((node.name(), node.extras()), (right, Some(&right.into())));
    }
}

#[test]
fn a_number_beyond_f64_in_extras_is_infinite() {
    let (scene, nodes) = load(gltf(r#""nodes": [{"extras": -1e999}]"#));
    let extras = scene.node(nodes.roots()[0]).unwrap().extras();
    assert_eq!(extras, Some(&Value::Number(f64::NEG_INFINITY)));
}

#[test]
fn a_fault_that_leaves_the_mesh_plain_is_noted() {
    let no_last_row = json!([1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0]);
    for (path, value, place, cause) in [
        ("nodes/0/mesh", json!("0"), "JSON", "in quotes"),
        (
            "accessors/0/max",
            json!(["1.0", "1e0", "0"]),
            "JSON",
            "in quotes",
        ),
        ("accessors/0/normalized", json!(0), "JSON", "false and true"),
        ("asset/version", json!(2.0), "JSON", "without quotes"),
        ("nodes/0/extensions", json!([]), "JSON", "each other"),
        ("nodes/0/children", json!({}), "JSON", "each other"),
        (
            "nodes/0/matrix",
            no_last_row,
            "nodes[0].matrix",
            "all zeros",
        ),
        ("scene", json!(0), "scene", "no scenes"),
        (
            "buffers/0/byteLength",
            json!(99),
            "buffers[0]",
            "36 of its 99",
        ),
        (
            "buffers/0/byteLength",
            json!(4),
            "bufferViews[0]",
            "which has 4",
        ),
        (
            "buffers/0/byteLength",
            json!(null),
            "bufferViews[0]",
            "which has 0",
        ),
        (
            "bufferViews/0/byteLength",
            json!(37),
            "bufferViews[0]",
            "byte 37",
        ),
    ] {
        assert_loads_flat(&Model::flat().set(path, value).file(), place, cause);
    }
    for written in ["", " 0", "0,5", "0x0", "1e999"] {
        let file = Model::flat().set("nodes/0/mesh", written).file();
        assert_refused(file, "nodes[0].mesh", "expected a number");
    }
}

#[test]
fn a_fault_in_a_part_that_no_node_rests_on_is_noted() {
    let long = json!({"bufferView": 0, "componentType": F32, "count": 30, "type": "VEC3"});
    let lost = json!({"primitives": [{"attributes": {"POSITION": 9}}]});
    for (array, part, place, cause) in [
        ("accessors", long, "accessors[1]", "byte 360"),
        (
            "bufferViews",
            json!({"buffer": 4}),
            "bufferViews[1].buffer",
            "does not exist",
        ),
        (
            "meshes",
            lost,
            "meshes[1].primitives[0].attributes.POSITION",
            "no node has",
        ),
    ] {
        assert_loads_flat(&Model::flat().push(array, part).file(), place, cause);
    }
}

#[test]
fn an_accessor_that_a_node_rests_on_must_have_its_bytes_even_if_they_are_not_read() {
    let mut model = Model::flat();
    let indices = model.add(U8, &[[0], [1], [2]]);
    model.set_primitive("indices", indices);
    let mut cut = model.clone();
    cut.binary.truncate(38);
    let mut elsewhere = model.clone();
    elsewhere.set("buffers/0", json!({"uri": "absent.bin", "byteLength": 36}));
    model.set("accessors/1/count", 4);
    for (model, right) in [
        (model, "accessors[1]"),
        (cut, "buffers[0]"),
        (elsewhere, "bufferViews[1]"),
    ] {
        let error = Document::from_slice(&model.file()).unwrap_err();
        assert!(
            matches!(&error, Error::Invalid { place, .. } if place == right),
            "{error}"
        );
    }
}

#[test]
fn an_outside_buffer_is_read_as_far_as_its_accessors_reach() {
    for declared in [4, 99] {
        let mut model = row(3);
        model.set(
            "buffers/0",
            json!({"uri": "row.bin", "byteLength": declared}),
        );
        let resolver = |_: &str, length| Ok(model.binary.iter().copied().take(length).collect());
        let mut reader = Reader::new().with_triangles(true).with_resolver(resolver);
        let document = reader.read_slice(&model.file()).unwrap();
        assert!(matches!(document.notes(), [Note::Tolerated { .. }]));
        let (scene, _) = document.into_scene().unwrap();
        let triangles = scene.geometry_triangles(scene.geometries().next().unwrap());
        assert_eq!(triangles.unwrap().unwrap().vertices()[2], [2.0, 0.0, 0.0]);
    }
}

#[test]
fn base64_may_have_spaces() {
    let mut model = Model::of(U8, &[[0, 0, 0], [1, 0, 0], [2, 0, 0]]);
    model.set("buffers/0/uri", "data:;base64,AAAA AwAA BAAA AAAA");
    assert_eq!(xs(&model), [[0, 3, 4]]);
    assert_tolerated(&model.notes(), "buffers[0].uri", "spaces");
}

#[test]
fn a_glb_may_misplace_or_mismeasure_its_chunks_if_its_buffer_is_whole() {
    let mut model = Model::flat();
    let text = model.json.to_string();
    let swapped = glb(&[(b"BIN\0", &model.binary), (b"JSON", text.as_bytes())]);
    assert_loads_flat(&swapped, "GLB chunk 1", "come first");

    let mut short_header = model.file();
    let without_header = short_header.len() as u32 - 12;
    short_header[8..12].copy_from_slice(&without_header.to_le_bytes());
    assert_loads_flat(&short_header, "GLB header", "the chunks take");

    model.binary.extend([0; 3]);
    let padded = model.file();
    assert_loads_flat(
        &padded[..padded.len() - 3],
        "GLB header",
        "buffers[0] is whole",
    );
    assert_refused(&padded[..padded.len() - 4], "GLB header", "cut short");
}

#[test]
fn a_node_that_is_listed_again_where_it_already_is_is_spawned_once() {
    for (roots, children, place, cause) in [
        ("0, 4, 0", "1, 2", "scenes[0].nodes[2]", "listed twice"),
        ("0, 4", "1, 1, 2, 1", "nodes[0].children[3]", "listed twice"),
        (
            "3, 0, 1, 2, 4",
            "1, 2",
            "scenes[0].nodes[0]",
            "only as that child",
        ),
    ] {
        let file = gltf(&format!(
            r#""scenes": [{{"nodes": [{roots}]}}],
            "nodes": [{{"children": [{children}]}}, {{}}, {{"children": [3]}}, {{}}, {{}}]"#
        ));
        assert_tolerated(
            Document::from_slice(file.as_bytes()).unwrap().notes(),
            place,
            cause,
        );
        let (scene, imported) = load(file);
        assert_eq!(order(&scene, &imported), [0, 1, 2, 3, 4]);
        assert_eq!(imported.roots().len(), 2);
    }
}

#[test]
fn a_repeated_fault_gets_a_limited_number_of_notes() {
    let notes = Model::flat()
        .set("scenes", json!([{"nodes": vec![0; 5000]}]))
        .notes();
    assert_eq!(notes.len(), 101);
    assert_tolerated(&notes[100..], "file", "more faults");
}

#[test]
fn a_rotation_that_is_not_of_unit_length_is_normalised_and_noted() {
    let mut model = Model::flat();
    model.set("nodes/0/rotation", [-1, 0, 0, 1]);
    assert_box(model.bounds(), [0.0, 0.0, -1.0], [1.0, 0.0, 0.0]);
    let mut crowd = pair();
    let turns = crowd.add(F32, &[[0, 0, 0, 1], [0, 0, 0, 2]]);
    crowd.set(
        "nodes/0/extensions/EXT_mesh_gpu_instancing/attributes/ROTATION",
        turns,
    );
    for model in [&model, &crowd] {
        assert!(matches!(
            model.notes()[..],
            [Note::UnnormalizedRotation { node: 0, .. }]
        ));
    }
    assert_eq!(
        model
            .set("nodes/0/rotation", [0.5, 0.0, 0.0, 0.866])
            .notes(),
        []
    );
}

#[test]
fn weights_that_can_take_a_vertex_out_of_its_box_are_noted() {
    let with = |last: [f32; 4]| {
        let mut model = bar();
        let joints = model.add(U8, &[[0, 1, 0, 0]; 3]);
        let weights = model.add(F32, &[[1, 0, 0, 0]; 3]);
        let start = model.binary.len() - size_of_val(&last);
        model.binary[start..].copy_from_slice(last.map(f32::to_le_bytes).as_flattened());
        model
            .set_primitive("attributes/JOINTS_0", joints)
            .set_primitive("attributes/WEIGHTS_0", weights);
        model
    };
    for weights in [
        [0.0, 0.99, 0.0, 0.0],
        [0.5, 0.51, 0.0, 0.0],
        [1.5, -0.5, 0.0, 0.0],
        [0.0; 4],
    ] {
        assert!(matches!(
            with(weights).notes()[..],
            [Note::UnnormalizedWeights { mesh: 0, .. }]
        ));
        assert_eq!(
            Document::from_slice(&with(weights).file()).unwrap().notes(),
            []
        );
    }
    assert_eq!(with([0.333_333, 0.333_333, 0.333_333, 0.0]).notes(), []);
}

#[test]
fn joints_may_be_whole_floats() {
    let mut model = bar();
    let joints = model.add(F32, &[[0; 4], [0; 4], [1, 0, 0, 0]]);
    model.set_primitive("attributes/JOINTS_0", joints);
    assert_eq!(model.bounds(), bar().bounds());
    let place = "meshes[0].primitives[0].attributes.JOINTS_0";
    assert_tolerated(&model.notes(), place, "whole");
    let last = model.binary.len() - 4;
    model.binary[last..].copy_from_slice(&0.5_f32.to_le_bytes());
    assert_refused(model.file(), place, "unsigned");
}
