//! `--animation` and `--time`.

use std::fs;

use serde_json::{Value, json};

use crate::tool::{Tool, field};

/// From 1 to 3 seconds, animation 1 moves node 1 from x = 1 to x = 3, and its weight likewise.
fn slider() -> Tool {
    let tool = Tool::with_model(r#""nodes": []"#);
    let accessor = |shape, offset| json!({"type": shape, "componentType": 5121, "count": 2, "bufferView": 0, "byteOffset": offset});
    let channel = |sampler, path| json!({"sampler": sampler, "target": {"node": 1, "path": path}});
    let file = json!({
        "asset": {"version": "2.0"},
        "nodes": [{"children": [1]}, {"mesh": 0, "weights": [0.5]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 2}, "targets": [{}]}]}],
        "animations": [{}, {
            "channels": [channel(0, "translation"), channel(1, "weights")],
            "samplers": [{"input": 0, "output": 1}, {"input": 0, "output": 0}],
        }],
        "accessors": [accessor("SCALAR", 0), accessor("VEC3", 2), {"type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 1]}],
        "bufferViews": [{"buffer": 0, "byteLength": 8}],
        "buffers": [{"byteLength": 8, "uri": "data:,%01%03%01%00%00%03%00%00"}],
    });
    fs::write(tool.path("model.gltf"), file.to_string()).unwrap();
    tool
}

#[test]
fn one_animation_poses_the_model_and_is_clamped_at_its_ends() {
    let tool = slider();
    for (args, x, weight) in [
        ("", 0.0, 0.5),
        ("--animation 0 --time 2", 0.0, 0.5),
        ("--animation 1", 1.0, 1.0),
        ("--animation 1 --time -4", 1.0, 1.0),
        ("--animation 1 --time 2.5", 2.5, 2.5),
        ("--animation 1 --time 3", 3.0, 3.0),
        ("--animation 1 --time 100", 3.0, 3.0),
    ] {
        let output = tool.stdout(&format!("model.gltf --json {args}"));
        let output: Value = serde_json::from_str(&output).unwrap();
        assert_eq!(output["nodes"]["1"][12], x, "{args}");
        assert_eq!(output["weights"], json!({"1": [weight]}), "{args}");
    }
    let report = tool.stdout("model.gltf --animation 1 --time 2");
    assert_eq!(
        field(&report, "Bounds"),
        "(2.0, 0.0, 0.0) to (3.0, 1.0, 1.0)"
    );
}

#[test]
fn a_missing_animation_and_a_bad_time_are_errors() {
    let tool = slider();
    for (args, cause) in [
        (
            "--animation 2",
            "animations[2] does not exist: the file has 2 animations",
        ),
        ("--animation 1 --time NaN", "a number of seconds"),
        ("--animation 1 --time 1,5", "a number of seconds"),
        ("--time 1", "--animation"),
        ("--animation 1 --copies 2", "--copies"),
    ] {
        let message = tool.stderr(&format!("model.gltf {args}"));
        assert!(message.contains(cause), "{message}");
    }
}
