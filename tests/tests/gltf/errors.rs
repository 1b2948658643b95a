//! A bad file gives an error that names the place and the cause.

use std::io::ErrorKind;

use pleach::Scene;
use pleach::gltf::{Document, Error, Importer};

use crate::files::{CUBE, glb, gltf, with_accessor};
use crate::model::full_reader;

#[track_caller]
pub(crate) fn assert_refused(file: impl AsRef<[u8]>, at: &str, because: &str) {
    let error = full_reader().read_slice(file.as_ref()).unwrap_err();
    let Error::Invalid { place, cause, .. } = &error else {
        panic!("{error:?}");
    };
    assert!(
        place == at && cause.contains(because),
        "expected {at}: ..{because}.., got {error}"
    );
    assert_eq!(error.to_string(), format!("{place}: {cause}"));
}

#[track_caller]
fn assert_nodes_refused(nodes: &str, at: &str, because: &str) {
    assert_refused(gltf(&format!(r#""nodes": [{nodes}]"#)), at, because);
}

#[test]
fn cycles_are_refused() {
    let hanging = r#"{"children": [1]}, {"children": [2]}, {"children": [1]}"#;
    assert_nodes_refused(hanging, "nodes[2].children[0]", "a cycle: nodes[1]");
    let root_last = r#"{"children": [1]}, {"children": [0]}, {"children": [0]}"#;
    assert_nodes_refused(root_last, "nodes[1].children[0]", "a cycle: nodes[0]");
    assert_nodes_refused(
        r#"{}, {"children": [0, 1]}"#,
        "nodes[1].children[1]",
        "a cycle: nodes[1]",
    );
}

#[test]
fn a_long_cycle_is_refused_even_outside_the_scene() {
    let ring = (1..=200_000).map(|node| format!(r#"{{"children": [{}]}}"#, node % 200_000));
    let nodes = ring.collect::<Vec<_>>().join(",");
    let file = gltf(&format!(r#""scenes": [{{}}], "nodes": [{nodes}]"#));
    assert_refused(file, "nodes[199999].children[0]", "a cycle");
}

#[test]
fn a_second_parent_is_refused() {
    let shared = r#"{"children": [2]}, {"children": [3, 2]}, {}, {}"#;
    assert_nodes_refused(
        shared,
        "nodes[1].children[1]",
        "already a child of nodes[0]",
    );
}

#[test]
fn a_scene_may_not_list_a_child_without_its_root() {
    let file = |roots| {
        gltf(&format!(
            r#""scenes": [{{}}, {{"nodes": {roots}}}], "nodes": [{{"children": [1]}}, {{}}]"#
        ))
    };
    assert_refused(
        file("[1]"),
        "scenes[1].nodes[0]",
        "nodes[1] is a child of nodes[0]",
    );
    assert_refused(
        file("[2]"),
        "scenes[1].nodes[0]",
        "nodes[2] does not exist: the last is nodes[1]",
    );
}

#[test]
fn indices_must_point_at_something() {
    assert_nodes_refused(
        r#"{}, {"children": [0, 2]}"#,
        "nodes[1].children[1]",
        "nodes[2] does not exist",
    );
    assert_nodes_refused(r#"{"mesh": 0}"#, "nodes[0].mesh", "the file has no meshes");
    assert_nodes_refused(
        r#"{"skin": 4294967295}"#,
        "nodes[0].skin",
        "skins[4294967295] does not",
    );
    assert_refused(
        gltf(r#""scene": 1, "scenes": [{}]"#),
        "scene",
        "scenes[1] does not exist",
    );
    let mesh = CUBE.replace(r#""POSITION": 0"#, r#""POSITION": 1"#);
    let file = gltf(&format!(r#"{mesh}, "nodes": [{{"mesh": 0}}]"#));
    assert_refused(
        file,
        "meshes[0].primitives[0].attributes.POSITION",
        "accessors[1] does not",
    );
}

#[test]
fn indices_must_be_whole_numbers() {
    for index in ["-1", "0.5", "4294967296", "1e300"] {
        let node = format!(r#"{{}}, {{"children": [0, {index}]}}"#);
        assert_nodes_refused(
            &node,
            "nodes[1].children[1]",
            &format!("{index}, expected a whole number"),
        );
    }
}

#[test]
fn values_of_the_wrong_type_or_length_are_located() {
    assert_nodes_refused(r#"{}, ["name"]"#, "nodes[1]", "expected an object");
    assert_nodes_refused("null", "nodes[0]", "expected an object");
    assert_nodes_refused(r#"{"name": 3}"#, "nodes[0].name", "expected a string");
    assert_nodes_refused(
        r#"{"mesh": "0th"}"#,
        "nodes[0].mesh",
        "string \"0th\", expected a number",
    );
    assert_nodes_refused(
        r#"{"children": 1}"#,
        "nodes[0].children",
        "expected an array",
    );
    assert_nodes_refused(
        r#"{"scale": [1, null, 1]}"#,
        "nodes[0].scale[1]",
        "null, expected a number",
    );
    assert_nodes_refused(
        r#"{"rotation": [0, 0, 1]}"#,
        "nodes[0].rotation",
        "length 3, expected an array of 4",
    );
    assert_nodes_refused(
        r#"{"scale": [1, 1, 1, 1]}"#,
        "nodes[0].scale",
        "length 4, expected an array of 3",
    );
}

#[test]
fn transforms_must_be_finite_and_affine() {
    assert_nodes_refused(
        r#"{"translation": [0, 1e39, 0]}"#,
        "nodes[0].translation[1]",
        "too large",
    );
    assert_nodes_refused(
        r#"{"scale": [1e999, 1, 1]}"#,
        "nodes[0].scale[0]",
        "out of range",
    );
    assert_nodes_refused(
        r#"{"rotation": [NaN, 0, 0, 1]}"#,
        "nodes[0].rotation[0]",
        "line 1 column",
    );
    let by_rows = r#"{"matrix": [1,0,0,5, 0,1,0,0, 0,0,1,0, 0,0,0,1]}"#;
    assert_nodes_refused(
        by_rows,
        "nodes[0].matrix",
        "last row is [5.0, 0.0, 0.0, 1.0]",
    );
}

#[test]
fn positions_that_cannot_be_read_must_declare_usable_limits() {
    let limits = r#""min": [0, 0, 0], "max": [1, 1, 1]"#;
    for (change, key, because) in [
        (r#""min": null"#, "min", "must declare min and max"),
        (r#""max": [1, 1]"#, "max", "expected 3 numbers, found 2"),
        (r#""max": [1, null, 1]"#, "max", "null is not a number"),
        (r#""max": [1, 1e39, 1]"#, "max", "too large"),
        (r#""min": [0, 2, 0]"#, "min", "exceeds max"),
        (r#""type": "VEC2""#, "type", "must be \"VEC3\""),
        (r#""normalized": true"#, "componentType", "missing"),
        (
            r#""normalized": true, "componentType": 5125"#,
            "componentType",
            "cannot be normalized",
        ),
        (
            r#""normalized": true, "componentType": 5122, "max": [0.5, 1, 1]"#,
            "max",
            "stored integers",
        ),
    ] {
        let file = with_accessor(&format!("{limits}, {change}"));
        assert_refused(file, &format!("accessors[0].{key}"), because);
    }
}

#[test]
fn other_versions_are_refused_as_such() {
    let first = r#"{"nodes": {"a": {}}, "scene": "main", "asset": {"version": "1.0"}}"#;
    assert_refused(first, "asset.version", "\"1.0\" is not supported");
    assert_refused(
        r#"{"asset": {"version": "20.0"}}"#,
        "asset.version",
        "\"20.0\" is not supported",
    );
    let later = r#"{"asset": {"version": "2.1", "minVersion": "2.1"}}"#;
    assert_refused(later, "asset.minVersion", "\"2.1\" is not supported");
    assert_refused(r#"{"name": "some other JSON"}"#, "asset.version", "missing");
}

#[test]
fn what_is_not_gltf_is_refused() {
    assert_refused("", "file", "empty");
    assert_refused("v 0 0 0", "file", "not glTF");
    let text = gltf(r#""nodes": []"#);
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused(utf16, "file", "UTF-16");
    assert_refused(text + "{}", "JSON", "trailing characters at line 1");
}

#[test]
fn a_damaged_container_is_refused() {
    let text = gltf(r#""nodes": []"#);
    let good = glb(&[(b"JSON", text.as_bytes()), (b"BIN\0", &[0; 8])]);
    let patched = |offset: usize, word: u32| {
        let mut file = good.clone();
        file[offset..offset + 4].copy_from_slice(&word.to_le_bytes());
        file
    };
    assert_refused(&good[..10], "GLB header", "cut short");
    assert_refused(&good[..good.len() - 1], "GLB header", "cut short");
    assert_refused(patched(4, 1), "GLB header", "version 1 is not supported");
    assert_refused(patched(8, 4), "GLB header", "less than the header's own");
    assert_refused(
        patched(12, u32::MAX),
        "GLB chunk 0",
        "declares 4294967295 bytes",
    );
    assert_refused(
        patched(good.len() - 16, 9),
        "GLB chunk 1",
        "declares 9 bytes, but only 8",
    );
    assert_refused(glb(&[]), "GLB chunk 0", "ends before its header");
    assert_refused(glb(&[(b"BIN\0", &[])]), "file", "no JSON chunk");
}

#[test]
fn a_cause_quotes_little_of_the_file_and_no_control_characters() {
    let long = format!(r#""scene": "\u001b\u202e{}""#, "é".repeat(100_000));
    let message = Document::from_slice(gltf(&long).as_bytes())
        .unwrap_err()
        .to_string();
    assert!(
        message.chars().count() < 300 && message.contains(r"\u{1b}\u{202e}"),
        "{message}"
    );
}

#[test]
fn a_missing_file_is_an_io_error() {
    let error = Document::open("no such file.gltf").unwrap_err();
    assert!(
        matches!(&error, Error::Io(io) if io.kind() == ErrorKind::NotFound),
        "{error:?}"
    );
}

#[test]
fn every_truncation_is_refused_and_whatever_else_parses_imports() {
    let text = gltf(&format!(
        r#"{CUBE}, "scene": 0, "scenes": [{{"nodes": [0]}}],
        "nodes": [{{"children": [1, 2]}}, {{"mesh": 0, "scale": [1, 2, 3]}}, {{"children": [3]}}, {{}}]"#
    ));
    let binary = glb(&[(b"JSON", text.as_bytes()), (b"BIN\0", &[0; 4])]);
    let mut imported = 0;
    for file in [text.into_bytes(), binary] {
        for offset in 0..file.len() {
            assert!(
                Document::from_slice(&file[..offset]).is_err(),
                "cut at {offset}"
            );
            for &byte in b"01239-e\"[]{}, \0\xff" {
                let mut changed = file.clone();
                changed[offset] = byte;
                if let Ok(document) = Document::from_slice(&changed) {
                    Importer::new(&document)
                        .import(&mut Scene::new(), None)
                        .unwrap();
                    imported += 1;
                }
            }
        }
    }
    assert!(imported > 100);
}
