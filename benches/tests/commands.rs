//! Runs the binaries as a user would, on small scenes.

use std::process::{Command, Output};

fn compare(arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_compare"));
    command.args(arguments.split(' ')).output().unwrap()
}

fn table(arguments: &str) -> String {
    printed(compare(&format!("--nodes 10000 --rounds 1 {arguments}")))
}

/// What a command that must succeed has printed.
fn printed(output: Output) -> String {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// The second word of each row about `scene`.
fn rows<'a>(table: &'a str, scene: &str) -> Vec<&'a str> {
    let label = |line: &'a str| line.strip_prefix(scene)?.split_whitespace().next();
    table.lines().filter_map(label).collect()
}

#[test]
fn only_the_chosen_rows_are_run() {
    let table = table("--scenes rigs --workloads cull,leaf --simd portable --threads 1");
    assert!(table.contains("back end: portable, threads: 1"), "{table}");
    assert_eq!(rows(&table, "rigs"), ["cull", "leaf", "bytes"]);
    assert!(rows(&table, "flat").is_empty());
}

#[test]
fn ageing_and_scaling_have_their_tables() {
    assert_eq!(
        rows(&table("--aged -s flat -w reparent"), "flat"),
        ["reparent", "bytes"]
    );
    assert_eq!(rows(&table("--scaling -w respawn"), "tree4"), ["respawn"]);
}

#[test]
fn large_edits_and_streaming_pass_their_checks_on_both_extremes() {
    let table = table("--edits --frames 10");
    assert_eq!(rows(&table, "flat"), rows(&table, "chain"));
    assert!(rows(&table, "chain").contains(&"graft-subtree"), "{table}");
}

#[test]
fn both_sides_of_the_game_agree_on_every_frame_between_two_tiles() {
    let movement = ["movement", "poses", "update", "upload", "end-frame"];
    let views = ["views"];
    let right = [
        &["churn"][..],
        &movement,
        &views,
        &["rays", "upkeep", "casts", "frame"],
    ]
    .concat();
    for size in ["--nodes 30000", "--nodes 1000 --threads 1 --simd portable"] {
        let table = printed(compare(&format!("--game --frames 31 {size}")));
        assert_eq!(rows(&table, "game"), right, "{table}");
        assert!(table.contains("31 frames of"), "{table}");
    }
}

#[test]
fn features_pass_their_checks_on_every_scene() {
    let table = table("--features");
    let on_each = [
        "update-matrices",
        "update-pivots",
        "update-versions",
        "update-geometries",
        "partial-update",
        "cull-layer",
        "cull-hidden",
    ];
    let views = ["five-views", "list-unsorted", "list-blended"];
    let upkeep = [
        "update-watched",
        "update-no-bounds",
        "update-motion",
        "update-large-world",
    ];
    let upload = [["all"; 10], ["tenth"; 10], ["1%"; 10]].concat();
    let editing = [
        "worst-growth",
        "worst-churn",
        "undo-move",
        "last-child",
        "find-tag",
        "tick",
        "tick-one-more",
    ];
    let of_flat = [&upload[..], &editing].concat();
    for (scene, own) in [("flat", &of_flat[..]), ("chains", &[]), ("props", &[])] {
        let right = [&on_each[..], &views, &["pick"], &upkeep, own];
        assert_eq!(rows(&table, scene), right.concat(), "{table}");
    }
    let skins = ["skins-shared", "skins-own", "skins-untidy"];
    let right = [
        &on_each[..],
        &views,
        &["pick"],
        &skins,
        &upkeep,
        &upload,
        &["write-subtrees", "write-with-caller", "one-clip", "animate"],
    ];
    assert_eq!(rows(&table, "rigs"), right.concat());
    let (find, hide) = (["find", "find", "find-first"], ["hide-and-show"; 4]);
    let right = [
        &on_each[..],
        &find,
        &hide,
        &views,
        &["list-one-clip", "list-clip-gone", "list-one-layer"],
        &["list-few-blended", "list-few-occluded", "write-one-name"],
        &[
            "bounds-after-edit",
            "hide-shuffled",
            "hide-batch",
            "hide-in-order",
        ],
        &["feed"; 5],
        &["pick"],
        &upkeep,
        &upload,
        &["load"; 2],
        &["load-chain"; 2],
        &["load-matrices"; 2],
        &["save", "load-saved"],
    ];
    assert_eq!(rows(&table, "tree4"), right.concat());
}

#[test]
fn only_the_chosen_features_are_run() {
    let table = table("--features cull,partial --scenes rigs");
    let chosen = ["cull-layer", "cull-hidden", "partial-update"];
    assert_eq!(rows(&table, "rigs"), chosen);
    assert!(rows(&table, "tree4").is_empty());
}

#[test]
fn the_gate_plays_and_checks_each_of_its_features_after_a_set_up() {
    let on_each = ["five-views", "list-unsorted", "list-blended", "pick"];
    let skins = ["skins-shared", "skins-own", "skins-untidy"];
    let upload = ["upload-percent", "upload-all", "upload-streamed"];
    let feed = ["feed-1", "feed-100", "feed-all"];
    let load = ["load", "load-chain", "load-matrices"];
    for (scene, right) in [
        ("flat", on_each.to_vec()),
        ("rigs", [&on_each[..], &skins, &upload].concat()),
        ("props", [&on_each[..], &["game"]].concat()),
        ("tree4", [&on_each[..], &feed, &load].concat()),
    ] {
        let mut gate = Command::new(env!("CARGO_BIN_EXE_gate"));
        let stretches = printed(gate.args(["play-features", scene]).output().unwrap());
        let names = Vec::from_iter(stretches.lines().flat_map(|line| line.split(' ').next()));
        let right = Vec::from_iter(right.into_iter().flat_map(|name| ["set-up", name]));
        assert_eq!(names, right, "{scene}");
    }
}

#[test]
fn bad_arguments_are_refused_with_a_reason() {
    for (arguments, reason) in [
        ("--nodes 5", "not in 1000..="),
        ("--rounds 0", "zero"),
        ("--scenes forest", "possible values: flat"),
        ("--aged --scaling", "cannot be used with"),
        ("--features --workloads cull", "cannot be used with"),
        ("--game --rounds 3", "cannot be used with"),
        ("--frames 5", "--edits|--game"),
        ("--aged --workloads build", "has no age"),
    ] {
        let output = compare(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains(reason),
            "{arguments}: {message}"
        );
    }
}
