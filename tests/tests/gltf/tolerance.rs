//! Files as they really come.

use pleach::gltf::Document;
use pleach::{Aabb, Vec3};
use serde_json::json;

use crate::errors::assert_refused;
use crate::files::{CUBE, cube, document, glb, gltf, load, order, with_accessor};
use crate::model::full_reader;
use crate::skins::bar;

fn plain() -> String {
    gltf(&format!(
        r#"{CUBE}, "scenes": [{{"nodes": [0]}}], "nodes": [{{"children": [1]}}, {{"mesh": 0}}]"#
    ))
}

#[track_caller]
fn assert_loads_as_plain(file: impl AsRef<[u8]>) {
    let (mut scene, imported) = load(file);
    assert_eq!(order(&scene, &imported), [0, 1]);
    assert_eq!(scene.update().bounds(), Some(cube()));
}

#[track_caller]
fn plain_with(old: &str, new: &str) -> String {
    assert!(plain().contains(old));
    plain().replacen(old, new, 1)
}

#[test]
fn a_byte_order_mark_and_white_space_are_skipped() {
    let marked = format!("\u{feff}\r\n\t {}\r\n", plain());
    assert_loads_as_plain(&marked);
    assert_loads_as_plain(glb(&[(b"JSON", marked.as_bytes())]));
}

#[test]
fn a_glb_may_have_unknown_chunks_zero_padding_and_trailing_bytes() {
    let padded = plain() + " \0\0";
    let mut file = glb(&[
        (b"JSON", padded.as_bytes()),
        (b"BIN\0", &[1; 8]),
        (b"NEW!", &[2; 4]),
    ]);
    assert_loads_as_plain(&file);
    file.extend([0xff; 20]);
    assert_loads_as_plain(&file);
}

#[test]
fn whole_numbers_may_be_written_as_decimals() {
    assert_loads_as_plain(plain_with(r#""children": [1]"#, r#""children": [1.0]"#));
    assert_loads_as_plain(plain_with(r#""children": [1]"#, r#""children": [10e-1]"#));
    assert_loads_as_plain(plain_with(r#""mesh": 0"#, r#""mesh": -0.0"#));
    let (mut scene, _) = load(with_accessor(
        r#""componentType": 5.121e3, "normalized": true, "min": [0.0, 0, 0], "max": [255.0, 255, 255]"#,
    ));
    assert_eq!(scene.update().bounds(), Some(Aabb::new([0.0; 3], [1.0; 3])));
}

#[test]
fn white_space_and_the_spelling_of_numbers_change_nothing_and_need_no_note() {
    let mut model = bar();
    model.set("scenes", json!([{"nodes": [0, 1]}]));
    let pretty = serde_json::to_string_pretty(&model.json).unwrap();
    let respelled = |ending: &str| {
        let respell = |line: &str| {
            let (value, comma) = line
                .strip_suffix(',')
                .map_or((line, ""), |value| (value, ","));
            let is_number = value.ends_with(|last: char| last.is_ascii_digit());
            [value, if is_number { ending } else { "" }, comma].concat()
        };
        pretty.lines().map(respell).collect::<String>()
    };
    let spaced = ["\r\n", "\r", "\n\n\t "].map(|line_end| pretty.replace('\n', line_end));
    for text in spaced
        .into_iter()
        .chain([".0", "e0", ".000E+00"].map(respelled))
    {
        assert_ne!(text, pretty);
        let file = glb(&[(b"JSON", text.as_bytes()), (b"BIN\0", &model.binary)]);
        let document = full_reader().read_slice(&file).unwrap();
        assert_eq!(document.notes(), []);
        let (mut scene, _) = document.into_scene().unwrap();
        assert_eq!(scene.update().bounds(), Some(model.bounds()));
    }
}

#[test]
fn keys_may_be_escaped_and_the_last_of_a_repeated_key_wins() {
    assert_loads_as_plain(plain_with(r#""mesh": 0"#, r#""\u006desh": 0"#));
    assert_loads_as_plain(plain_with(r#""mesh": 0"#, r#""mesh": 7, "mesh": 0"#));
}

#[test]
fn null_is_an_absent_property() {
    let nulls = r#""mesh": 0, "name": null, "scale": null, "matrix": null, "children": null"#;
    assert_loads_as_plain(plain_with(r#""mesh": 0"#, nulls));
}

#[test]
fn unknown_properties_and_extensions_are_skipped_at_any_depth() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    let unknown =
        format!(r#""mesh": 0, "": 1, "other": {deep}, "extensions": {{"X_y": {{"mesh": 9}}}}"#);
    assert_loads_as_plain(plain_with(r#""mesh": 0"#, &unknown));

    let file = plain_with(r#""scenes""#, r#""extensionsRequired": ["X_y"], "scenes""#);
    assert_loads_as_plain(&file);
    assert!(
        Document::from_slice(file.as_bytes())
            .unwrap()
            .required_extensions()
            .eq(["X_y"])
    );
}

#[test]
fn buffers_images_and_other_accessors_are_not_needed() {
    let absent =
        r#""buffers": [{"uri": "absent.bin"}], "images": [{"uri": "absent.png"}], "scenes""#;
    assert_loads_as_plain(plain_with(r#""scenes""#, absent));
    let unused = r#"[1, 1, 1]}, {"type": "SCALAR", "min": [null], "max": [null]}"#;
    assert_loads_as_plain(plain_with("[1, 1, 1]}", unused));
}

#[test]
fn a_later_minor_version_loads() {
    assert_loads_as_plain(plain_with(r#""2.0""#, r#""2.7", "minVersion": "2.0""#));
}

#[test]
fn the_least_version_is_compared_as_numbers() {
    let needing = |least| plain_with(r#""2.0""#, &format!(r#""2.0", "minVersion": "{least}""#));
    for least in ["0.8", "1.0", "1.1", "1.10", "2.0"] {
        assert_loads_as_plain(needing(least));
    }
    for least in ["2.1", "2.10", "10.0", "2", "two"] {
        assert_refused(needing(least), "asset.minVersion", "not supported");
    }
}

#[test]
fn a_file_without_scenes_gives_all_its_nodes() {
    let nodes = r#""nodes": [{}, {}, {"children": [0]}]"#;
    assert_eq!(document(nodes).default_scene(), None);
    let (scene, imported) = load(gltf(nodes));
    assert_eq!(order(&scene, &imported), [1, 2, 0]);
}

#[test]
fn an_empty_scene_or_file_gives_nothing() {
    for properties in [r#""scenes": [{}], "nodes": [{}]"#, r#""scenes": []"#] {
        let (mut scene, imported) = load(gltf(&format!("{CUBE}, {properties}")));
        assert!(scene.is_empty() && imported.roots().is_empty());
        assert_eq!((scene.geometry_count(), scene.update().bounds()), (0, None));
    }
}

#[test]
fn a_slightly_inexact_matrix_overrides_a_translation() {
    let (scene, imported) = load(gltf(
        r#""nodes": [{"matrix": [1,0,0,1e-9, 0,1,0,0, 0,0,1,0, 1,2,3,0.99999994], "translation": [9, 9, 9]}]"#,
    ));
    let node = scene.node(imported.roots()[0]).unwrap();
    assert_eq!(node.world_position(), Vec3::new(1.0, 2.0, 3.0));
}
