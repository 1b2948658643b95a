//! What is printed for a file.

use std::{fs, io};

use serde_json::{Value, json};

use crate::tool::{SHIP, Tool, field};

#[test]
fn prints_the_tree_counts_bounds_and_cull() {
    let report = Tool::with_model(SHIP).stdout("model.gltf");
    assert!(
        report.starts_with("[1] ship  (mesh 0)\n  [0] gun  (mesh 0)\n\n"),
        "{report}"
    );
    assert_eq!(
        field(&report, "Scene"),
        "1 \"Harbour\" (the file has 2 scenes)"
    );
    assert_eq!(
        field(&report, "Counts"),
        "2 nodes, 1 root, 2 levels, 1 mesh"
    );
    assert_eq!(field(&report, "Left out"), "1 node outside this scene");
    assert_eq!(
        field(&report, "Bounds"),
        "(-2.0, -2.0, -2.0) to (2.0, 4.0, 8.0)"
    );
    assert!(
        field(&report, "Visible").starts_with("2 of 2 nodes"),
        "{report}"
    );
}

#[test]
fn json_has_the_scene_order_matrices_and_bounds() {
    let tool = Tool::with_model(SHIP);
    let parse = |args| serde_json::from_str::<Value>(&tool.stdout(args)).unwrap();
    let matrix =
        |s: f64, y: f64, z: f64| [s, 0., 0., 0., 0., s, 0., 0., 0., 0., s, 0., 0., y, z, 1.];
    let ship = json!({
        "scene": 1,
        "order": [1, 0],
        "hidden": [],
        "nodes": {"0": matrix(2., 2., 6.), "1": matrix(2., 0., 0.)},
        "weights": {},
        "bounds": {"min": [-2., -2., -2.], "max": [2., 4., 8.]},
    });
    assert_eq!(parse("model.gltf --json"), ship);
    assert_eq!(
        parse("model.gltf --json --png out.png --simd portable --threads 3"),
        ship
    );
    let buoy = json!({"scene": 0, "order": [2], "hidden": [], "nodes": {"2": matrix(1., 0., 0.)}, "weights": {}, "bounds": null});
    assert_eq!(parse("model.gltf --json --scene 0"), buoy);
}

#[test]
fn an_empty_file_works_in_every_mode() {
    let tool = Tool::with_model(r#""nodes": []"#);
    assert_eq!(
        field(&tool.stdout("model.gltf --png out.png"), "Bounds"),
        "none"
    );
    assert!(
        field(
            &tool.stdout("model.gltf --copies 3 --png out.png"),
            "Copies"
        )
        .starts_with("4 nodes")
    );
    let json =
        "{\"scene\":null,\"order\":[],\"hidden\":[],\"nodes\":{},\"weights\":{},\"bounds\":null}\n";
    assert_eq!(tool.stdout("model.gltf --json"), json);
}

#[test]
fn the_kind_of_file_is_told_by_content() {
    let tool = Tool::with_model(SHIP);
    fs::copy(tool.path("model.gltf"), tool.path("text.glb")).unwrap();
    assert_eq!(
        tool.stdout("text.glb --json"),
        tool.stdout("model.gltf --json")
    );
}

#[test]
fn the_camera_fits_a_model_of_any_size_and_place() {
    for (size, place) in [
        (1e-30, 0.0),
        (1e30, 0.0),
        (1.0, 6.4e6),
        (0.0, 0.0),
        (0.0, 5.0),
        (1e38, 0.0),
    ] {
        let nodes = [-2.0, 2.0].map(|side: f64| {
            json!({"mesh": 0, "scale": [size, size, size], "translation": [place + side * size, 0, 0]})
        });
        let tool = Tool::with_model(&format!(r#""nodes": {}"#, json!(nodes)));
        let report = tool.stdout("model.gltf --png out.png");
        assert!(field(&report, "Visible").starts_with("2 of 2"), "{report}");
    }
}

#[test]
fn says_where_the_bounds_are_rough() {
    let tool = Tool::with_model(SHIP);
    let file = r#"{"asset": {"version": "2.0"}, "skins": [{}], "nodes": [
            {"mesh": 0, "skin": 0},
            {"mesh": 0, "skin": 0, "extensions": {"EXT_mesh_gpu_instancing": {}}},
            {"scale": [1e30, 1, 1], "children": [3]}, {"scale": [1e30, 1, 1]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 1}}]}],
        "accessors": [
            {"type": "VEC3", "componentType": 5126, "min": [-1, -1, -1], "max": [1, 1, 1]},
            {"type": "VEC4", "componentType": 5121}]}"#;
    fs::write(tool.path("model.gltf"), file).unwrap();
    let json = tool.command("model.gltf --json").output().unwrap();
    assert_eq!(
        serde_json::from_slice::<Value>(&json.stdout).unwrap()["order"],
        json!([0, 1, 2, 3])
    );
    for text in [
        tool.stdout("model.gltf"),
        String::from_utf8(json.stderr).unwrap(),
    ] {
        for cause in [
            "the weights of meshes[0] cannot be read",
            "nodes[1] has both instances and a skin, so it is never culled",
            "32-bit floats (1 node)",
        ] {
            assert!(text.contains(cause), "{text}");
        }
    }
}

#[test]
fn json_lists_hidden_nodes_and_all_under_them() {
    let tool = Tool::with_model(
        r#""nodes": [{}, {}, {"children": [0], "extensions": {"KHR_node_visibility": {"visible": false}}}]"#,
    );
    let json: Value = serde_json::from_str(&tool.stdout("model.gltf --json")).unwrap();
    assert_eq!(json["hidden"], json!([2, 0]));
}

#[test]
fn joint_bounds_are_used_if_they_can_be_read_and_joints_outside_are_not_counted() {
    let tool = Tool::with_model(SHIP);
    let file = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "skin": 0}, {"children": [2]}, {"translation": [9, 0, 0]}],
        "skins": [{"joints": [1, 2]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}}]}],
        "accessors": [
            {"type": "VEC3", "componentType": 5126, "count": 1, "min": [0, 0, 0], "max": [0, 0, 0], "bufferView": 0, "byteOffset": 4},
            {"type": "VEC4", "componentType": 5121, "count": 1, "bufferView": 0, "byteOffset": 4},
            {"type": "VEC4", "componentType": 5121, "count": 1, "normalized": true, "bufferView": 0}],
        "bufferViews": [{"buffer": 0, "byteLength": 16}], "buffers": [{"uri": "weights.bin", "byteLength": 16}]}"#;
    fs::write(tool.path("skin.gltf"), file).unwrap();
    let report = tool.stdout("skin.gltf");
    assert_eq!(field(&report, "Counts"), "1 node, 1 root, 1 level, 1 mesh");
    assert_eq!(field(&report, "Left out"), "2 nodes outside this scene");
    assert!(
        field(&report, "Bounds").ends_with("to (9.0, 0.0, 0.0)"),
        "{report}"
    );
    assert!(field(&report, "Note").starts_with("skinned boxes are loose: buffers[0].uri"));

    fs::write(tool.path("weights.bin"), 255_u128.to_le_bytes()).unwrap();
    let report = tool.stdout("skin.gltf");
    assert!(
        field(&report, "Bounds").ends_with("to (0.0, 0.0, 0.0)") && !report.contains("Note"),
        "{report}"
    );
}

#[test]
fn names_cannot_control_the_terminal() {
    let name = r#""a\u001b[2J\n\r\u009b\u202e\u2066\u2028 é日本 हिंदी o'k""#;
    let report = Tool::with_model(&format!(
        r#""nodes": [{{"name": {name}}}], "scenes": [{{"name": {name}, "nodes": [0]}}],
        "extensionsRequired": [{name}]"#
    ))
    .stdout("model.gltf");
    let escaped = r"a\u{1b}[2J\n\r\u{9b}\u{202e}\u{2066}\u{2028} é日本 हिंदी o'k";
    assert_eq!(report.matches(escaped).count(), 3, "{report}");
    assert!(
        field(&report, "Note")
            .starts_with(r#"the extension "a\u{1b}[2J\n\r\u{9b}\u{202e}\u{2066}\u{2028} "#)
    );
}

#[test]
fn a_deep_tree_and_a_long_name_print_briefly() {
    let mut nodes: Vec<_> = (1..100_000)
        .map(|child| json!({"children": [child]}))
        .collect();
    nodes.push(json!({"name": "é".repeat(100_000)}));
    let tool = Tool::with_model(&format!(r#""nodes": {}"#, json!(nodes)));

    let report = tool.stdout("model.gltf");
    assert!(report.lines().count() < 1020);
    assert!(
        report.contains("(depth 999) [999]\n... and 99,000 more nodes"),
        "{report}"
    );
    assert!(field(&report, "Counts").contains("100,000 levels"));

    let report = tool.stdout("model.gltf --tree-nodes 100000");
    assert!(report.contains("(depth 99999) [99999] ééé"));
    assert!(report.lines().all(|line| line.chars().count() < 200));
}

#[test]
fn a_closed_stdout_is_no_error_and_the_picture_is_still_saved() {
    for args in ["model.gltf", "model.gltf --json", "model.gltf --copies 2"] {
        let tool = Tool::with_model(SHIP);
        let (_, writer) = io::pipe().unwrap();
        let output = tool
            .command(&format!("{args} --png out.png"))
            .stdout(writer)
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{args}: {output:?}"
        );
        assert!(tool.path("out.png").exists());
    }
}
