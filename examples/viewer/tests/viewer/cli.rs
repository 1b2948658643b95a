//! The program, run as a user runs it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::BufReader;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::model::Model;

const TWO_BOXES: &str = r#"{
    "asset": {"version": "2.0"},
    "scenes": [{"nodes": [0]}],
    "nodes": [{"mesh": 0, "children": [1]}, {"mesh": 0, "translation": [3, 0, 0]}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
    "accessors": [{"componentType": 5126, "count": 3, "type": "VEC3", "min": [-1, -1, -1], "max": [1, 1, 1]}]
}"#;

/// A folder of models, and a command that runs in it with no display.
fn viewer(args: &str) -> (TempDir, Command) {
    let folder = TempDir::new().unwrap();
    for (name, text) in [
        ("boxes.gltf", TWO_BOXES),
        ("cut.gltf", &TWO_BOXES[..60]),
        (
            "bare.gltf",
            r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{}]}"#,
        ),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_pleach-viewer"));
    command.args(args.split(' ')).current_dir(&folder);
    for display in ["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"] {
        command.env_remove(display);
    }
    (folder, command)
}

fn assert_fails(command: &mut Command, status: i32, words: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{command:?}: {message}");
    assert!(message.contains(words), "{command:?}: {message}");
}

#[test]
fn a_screenshot_of_a_file_needs_no_display() {
    let [live, frozen] = [("", "on"), (" --freeze", "frozen")].map(|(flag, culling)| {
        let (folder, mut command) = viewer(&format!(
            "boxes.gltf --screenshot out.png --size 90x60{flag}"
        ));
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let summary = format!("2 nodes, 2 drawn, 2 sent, culling {culling}\n");
        assert_eq!(String::from_utf8(output.stdout).unwrap(), summary);
        let note = "note: meshes[0] is drawn as a box: the file has no data for it\n";
        assert!(String::from_utf8(output.stderr).unwrap().contains(note));

        let file = BufReader::new(File::open(folder.path().join("out.png")).unwrap());
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        assert_eq!(reader.info().size(), (90, 60));
        let mut pixels = vec![[0; 4]; 90 * 60];
        reader.next_frame(pixels.as_flattened_mut()).unwrap();
        assert!(pixels.iter().collect::<HashSet<_>>().len() > 10);
        pixels
    });
    assert!(live != frozen);
}

#[test]
fn a_crowd_is_counted_and_moves_with_the_time() {
    let mut model = Model::new();
    let square = model.square();
    let node = model.show(square, json!({}));
    model.animate(node, "scale", &[[1.0; 3], [0.2; 3]]);
    let [start, later, looped] = ["0", "0.25", "1"].map(|time| {
        let (folder, mut command) =
            viewer("square.gltf --copies 4 --screenshot out.png --size 90x60");
        fs::write(folder.path().join("square.gltf"), model.text()).unwrap();
        let output = command.args(["--time", time]).output().unwrap();
        // Each copy is under a node of its own, and the ground is a box.
        let summary = "9 nodes, 5 drawn, 5 sent, culling on, 8 triangles in 2 calls\n";
        assert_eq!(String::from_utf8(output.stdout).unwrap(), summary);
        fs::read(folder.path().join("out.png")).unwrap()
    });
    assert!(start != later && start == looped);
}

#[test]
fn a_screenshot_does_not_replace_a_texture() {
    let mut model = Model::new();
    let mut square = model.square();
    let material = json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}});
    square["material"] = model.add("materials", material).into();
    model.add("textures", json!({"source": 0}));
    model.add("images", json!({"uri": "fur.png"}));
    model.show(square, json!({}));

    let (folder, mut command) = viewer("fox.gltf --screenshot fur.png");
    fs::write(folder.path().join("fox.gltf"), model.text()).unwrap();
    fs::write(folder.path().join("fur.png"), "fur").unwrap();
    assert_fails(&mut command, 1, "or one that it names");
    assert_eq!(fs::read(folder.path().join("fur.png")).unwrap(), b"fur");
}

#[test]
fn bad_arguments_are_named() {
    for (args, words) in [
        ("--size 0x10", "1 to 8192"),
        ("--size 9000x10", "1 to 8192"),
        ("--size wide", "such as 1280x720"),
        ("--min-size -1", "0 or more"),
        ("--min-size nan", "0 or more"),
        ("--screenshot", "a value is required"),
        ("boxes.gltf --copies 0", "is not in 1.."),
        ("--copies 2", "<FILE>"),
        ("--time -1", "0 or more"),
        ("--level-bias 0", "above 0"),
        ("--fly", "unexpected argument"),
    ] {
        assert_fails(&mut viewer(args).1, 2, words);
    }
}

#[test]
fn bad_files_are_named() {
    for (args, words) in [
        ("gone.glb", "error: gone.glb: "),
        ("cut.gltf", "error: cut.gltf: "),
        ("bare.gltf", "bare.gltf: its scene has no mesh"),
        (
            "boxes.gltf --animation 0",
            "animations[0] does not exist: the file has 0",
        ),
        ("boxes.gltf --copies 4000000000", "the viewer takes at most"),
        (
            "boxes.gltf --size 8x8 --screenshot gone/out.png",
            "cannot write gone/out.png",
        ),
        (
            "boxes.gltf --screenshot ./boxes.gltf",
            "would overwrite the input",
        ),
    ] {
        let (_folder, mut command) = viewer(args);
        assert_fails(&mut command, 1, words);
    }
}

#[test]
fn a_missing_adapter_is_explained() {
    let (folder, mut command) = viewer("boxes.gltf --screenshot out.png");
    // The viewer is built without this back end.
    assert_fails(command.env("WGPU_BACKEND", "gl"), 1, "mesa-vulkan-drivers");
    assert!(!folder.path().join("out.png").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_missing_display_is_explained() {
    let (_folder, mut command) = viewer("boxes.gltf");
    assert_fails(&mut command, 1, "--screenshot needs none");
}
