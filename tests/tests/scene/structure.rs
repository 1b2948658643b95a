//! The library's modules form layers, so that a reader can take them one at a time.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// A scene hands out its nodes, and a node edits its scene, so these two use each other.
const KNOT: [&str; 2] = ["scene", "node"];
/// The one name that lower layers may use early. They store callers' hooks, which take it.
const HOOK_ARGUMENT: &str = "Context";

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|e| sources(&e.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|kind| kind != "rs") => Vec::new(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().filter_map(|line| line.split("//").next());
    lines.collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_break = |c: char| !c.is_alphanumeric() && c != '_';
    text.split(is_break).filter(|word| !word.is_empty())
}

/// The first name of each path from the crate's root.
fn used_names(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        match path.strip_prefix('{') {
            Some(group) => names.extend(words(group.split(';').next().unwrap())),
            None => names.extend(words(path).next()),
        }
    }
    names
}

#[test]
fn a_module_uses_only_those_declared_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../core/src");
    let lib = code_of(&root.join("lib.rs"));
    let declared = lib.lines().filter_map(|line| line.split_once("mod "));
    let modules: Vec<&str> = declared
        .filter_map(|(_, rest)| words(rest).next())
        .collect();
    let mut owners: HashMap<&str, &str> = modules.iter().map(|&name| (name, name)).collect();
    for export in lib.split("pub use crate::").skip(1) {
        let mut names = words(export.split(';').next().unwrap());
        let module = names.next().unwrap();
        owners.extend(names.map(|name| (name, module)));
    }
    assert_eq!((owners["Frame"], owners["storage"]), ("render", "storage"));

    let mut upward = Vec::new();
    for (rank, module) in modules.iter().enumerate() {
        for file in sources(&root.join(module)) {
            for name in used_names(&code_of(&file)) {
                let Some(owner) = owners.get(name) else {
                    continue;
                };
                let is_knot = KNOT.contains(module) && KNOT.contains(owner);
                let is_hook_argument = *module == "tables" && name == HOOK_ARGUMENT;
                if !is_knot && !is_hook_argument && !modules[..=rank].contains(owner) {
                    upward.push(format!("{} uses {name} of {owner}", file.display()));
                }
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
