//! Every error goes to stderr, with exit status 1.

use std::io;

use crate::tool::{SHIP, Tool};

#[test]
fn bad_arguments_are_named() {
    let tool = Tool::with_model(SHIP);
    for (args, cause) in [
        ("--frobnicate", "'--frobnicate'"),
        ("model.gltf second.gltf", "'second.gltf'"),
        ("--simd sse9", "portable, avx2"),
        ("--threads 0", "1..=1024"),
        ("--threads 99999999", "1..=1024"),
        ("--json", "<FILE>"),
        ("--copies 2", "<FILE>"),
        ("--scene 0", "<FILE>"),
        ("model.gltf --json --copies 2", "cannot be used with"),
        ("model.gltf --copies 0", "--copies"),
        ("model.gltf --copies 99999999999999999999999", "--copies"),
        (
            "model.gltf --copies 4000000000",
            "12,000,000,001 nodes, and a scene holds at most",
        ),
        (
            "model.gltf --scene 2",
            "scenes[2] does not exist: the last is scenes[1]",
        ),
        ("absent.gltf", "absent.gltf: "),
        (".", "error: .: "),
        (
            "model.gltf --png absent/out.png",
            "cannot write absent/out.png",
        ),
    ] {
        let stderr = tool.stderr(args);
        assert!(
            stderr.starts_with("error: ") && stderr.contains(cause),
            "{args}: {stderr}"
        );
    }
}

#[test]
fn help_is_no_error() {
    assert!(
        Tool::with_model(SHIP)
            .stdout("--help")
            .contains("--copies <N>")
    );
}

#[test]
fn a_bad_file_gives_its_name_the_place_and_the_cause_and_no_output() {
    let tool =
        Tool::with_model(r#""nodes": [{"children": [1]}, {"children": [2]}, {"children": [1]}]"#);
    let message =
        "error: model.gltf: nodes[2].children[0]: a cycle: nodes[1] would be its own ancestor\n";
    for args in ["model.gltf", "model.gltf --json"] {
        assert_eq!(tool.stderr(args), message);
        assert!(tool.command(args).output().unwrap().stdout.is_empty());
    }
}

#[test]
fn copies_that_memory_cannot_hold_are_refused_before_building() {
    // 100 TB of names, in fewer nodes than a scene may have.
    let tool = Tool::with_model(&format!(
        r#""nodes": [{{"name": "{}"}}]"#,
        "n".repeat(1_000_000)
    ));
    assert!(
        tool.stderr("model.gltf --copies 100000000")
            .contains("MiB are available")
    );
}

#[test]
fn copies_that_floats_cannot_place_are_refused() {
    let tool = Tool::with_model(r#""nodes": [{"mesh": 0, "scale": [1e38, 1, 1]}]"#);
    assert!(
        tool.stderr("model.gltf --copies 9")
            .contains("32-bit floats")
    );
}

#[test]
fn messages_cannot_control_the_terminal() {
    let tool = Tool::with_model(r#""scene": "\u001b[2J\u202e""#);
    for args in [
        "model.gltf",
        "\u{1b}[2J\u{202e}.gltf",
        "--simd \u{1b}[2J\u{202e}",
    ] {
        let stderr = tool.stderr(args);
        assert!(
            stderr.contains(r"\u{202e}") && !stderr.contains(['\u{1b}', '\u{202e}']),
            "{stderr:?}"
        );
    }
}

#[test]
fn a_closed_stderr_keeps_the_status() {
    let (_, writer) = io::pipe().unwrap();
    let status = Tool::with_model(SHIP)
        .command("absent.gltf")
        .stderr(writer)
        .status()
        .unwrap();
    assert_eq!(status.code(), Some(1));
}
