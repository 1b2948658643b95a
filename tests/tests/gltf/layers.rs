//! The modules of `gltf`, and those of each folder in it, form layers: each uses only the modules
//! that its `mod.rs` declares before it.

use std::collections::HashMap;
use std::fs;
use std::iter::Peekable;
use std::path::Path;
use std::vec::IntoIter;

/// The segments of a path, such as `["crate", "gltf", "Error"]`.
type Segments = Vec<String>;

/// A file's words, its `::`s and its other characters, without comments and visibilities.
fn tokens(file: &Path) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    let mut tokens = Vec::new();
    for line in text.replace("pub(super)", "pub").lines() {
        let mut rest = line.split("//").next().unwrap().trim();
        while let Some(first) = rest.chars().next() {
            let len = match rest.find(|c: char| !c.is_alphanumeric() && c != '_') {
                Some(0) if rest.starts_with("::") => 2,
                Some(0) => first.len_utf8(),
                word => word.unwrap_or(rest.len()),
            };
            tokens.push(rest[..len].to_owned());
            rest = rest[len..].trim_start();
        }
    }
    tokens
}

/// Reads the rest of a path that begins with `path`. A `{…}` group gives a path for each member.
fn expand(mut path: Segments, tokens: &mut Peekable<IntoIter<String>>) -> Vec<Segments> {
    if tokens.next_if_eq("{").is_some() {
        let mut paths = Vec::new();
        while tokens.next_if_eq("}").is_none() {
            paths.extend(expand(path.clone(), tokens));
            while tokens.next_if(|next| next != "," && next != "}").is_some() {}
            tokens.next_if_eq(",");
        }
        return paths;
    }
    match tokens.next().unwrap().as_str() {
        "self" => {}
        "super" => _ = path.pop(),
        "crate" => path = vec!["crate".to_owned()],
        name => path.push(name.to_owned()),
    }
    match tokens.next_if_eq("::") {
        Some(_) => expand(path, tokens),
        None => vec![path],
    }
}

/// Every path in the source of `module` that starts with `crate`, `super` or `self`, made absolute.
fn paths_in(file: &Path, module: &[String]) -> Vec<Segments> {
    let (mut tokens, mut paths) = (tokens(file).into_iter().peekable(), Vec::new());
    while let Some(token) = tokens.peek() {
        if ["crate", "super", "self"].contains(&token.as_str()) {
            paths.extend(expand(module.to_vec(), &mut tokens));
        } else {
            tokens.next();
        }
    }
    paths
}

/// Adds to `upward` each breach of the order of `folder`, which holds `module`, or of a folder in
/// it. Returns all the paths that the files below `folder` use.
fn check(folder: &Path, module: &[String], upward: &mut Vec<String>) -> Vec<Segments> {
    let mod_rs = folder.join("mod.rs");
    let words = tokens(&mod_rs);
    let declarations = words.windows(2).filter(|pair| pair[0] == "mod");
    let layers: Vec<&String> = declarations.map(|pair| &pair[1]).collect();
    assert!(layers.len() > 1, "{} has no layers", mod_rs.display());

    // The layer behind each name in the module: the layers themselves, and their re-exports.
    let mut owners: HashMap<&String, &String> = layers.iter().map(|&name| (name, name)).collect();
    let exports = paths_in(&mod_rs, module);
    for export in &exports {
        if let Some([layer, .., name]) = export.strip_prefix(module) {
            owners.insert(name, layer);
        }
    }

    let mut all = exports.clone();
    for (rank, &layer) in layers.iter().enumerate() {
        let (source, mut inner) = (folder.join(layer), module.to_vec());
        inner.push(layer.clone());
        let paths = if source.is_dir() {
            check(&source, &inner, upward)
        } else {
            paths_in(&source.with_extension("rs"), &inner)
        };
        for rest in paths.iter().filter_map(|path| path.strip_prefix(module)) {
            // A glob, or an import of the whole module, has no owner, and could hide any use.
            let owner = rest.first().and_then(|name| owners.get(name));
            if !owner.is_some_and(|owner| layers[..=rank].contains(owner)) {
                let used = [module, rest].concat().join("::");
                upward.push(format!("{} uses {used}", inner.join("::")));
            }
        }
        all.extend(paths);
    }
    all
}

#[test]
fn a_module_uses_only_those_declared_before_it() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../core/src/gltf");
    let mut upward = Vec::new();
    let paths = check(&folder, &["crate", "gltf"].map(String::from), &mut upward);
    let error = ["crate", "gltf", "error", "Error"];
    assert!(paths.iter().any(|path| *path == error), "no path was found");
    assert!(upward.is_empty(), "{upward:#?}");
}
