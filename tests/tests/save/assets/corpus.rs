//! Real models, saved with their assets after a move, clones and a despawn.

use std::path::{Path, PathBuf};
use std::{env, fs};

use pleach::gltf::{Format, Importer, OmissionKind, Reader, Saver};
use pleach::{NodeId, Playback, Repeat, Scene};
use serde_json::json;

use super::model::assert_placed_alike;
use super::witness::{self, Originals};

/// Returns what the clone made of `root`.
fn clone(scene: &mut Scene, root: NodeId, originals: &mut Originals) -> NodeId {
    let map = scene.clone_tree(root).unwrap();
    for node in scene.node(root).unwrap().subtree() {
        if let Some(&original) = originals.get(&node) {
            originals.insert(map.resolve(node), original);
        }
    }
    map.roots()[0]
}

fn edit_and_save(path: &Path, format: Format) {
    let is_glb = format == Format::Glb;
    let reader = Reader::new().with_assets(true).with_animations(true);
    let document = reader.with_levels(is_glb).open(path).unwrap();
    let mut scene = Scene::new();
    let model = scene.spawn(None).unwrap();
    let imported = Importer::new(&document)
        .import(&mut scene, Some(model))
        .unwrap();
    let mut originals = Originals::from_iter(imported.nodes().map(|(index, id)| (id, index)));
    let nodes = Vec::from_iter(imported.nodes().map(|(_, id)| id));

    scene
        .node_mut(nodes[nodes.len() / 2])
        .unwrap()
        .translate([0.5, 0.25, -1.0]);
    scene.insert_player(model, imported.targets()).unwrap();
    let twin = clone(&mut scene, model, &mut originals);
    scene.node_mut(twin).unwrap().set_position([3.0, 0.0, 1.0]);
    // One part alone, too. The file would animate the clone of a target, and the players would not.
    let part = nodes.iter().copied().find(|&id| {
        let node = scene.node(id).unwrap();
        let is_target = imported.targets().any(|target| target == id);
        node.asset_refs().mesh().is_some() && node.children().next().is_none() && !is_target
    });
    part.map(|part| clone(&mut scene, part, &mut originals));
    let last = *nodes.last().unwrap();
    scene.despawn(last).unwrap();

    let mut file = Vec::new();
    let report = Saver::new()
        .with_assets(&document)
        .write(&scene, format, &mut file)
        .unwrap();
    assert_eq!(report.mesh_refs + report.camera_refs + report.light_refs, 0);
    for omission in &report.omissions {
        use OmissionKind::{Extension, File, Joint, Scene, UnknownIndexes};
        // Some of the models come without their textures.
        let is_expected = matches!(omission.kind, Extension | Joint | Scene | UnknownIndexes)
            || (omission.kind == File && omission.place.starts_with("images"));
        assert!(is_expected, "{}: {omission}", path.display());
    }
    let saved = Reader::new().with_levels(true).read_slice(&file).unwrap();
    assert_eq!(saved.scene_count(), 1);
    assert_placed_alike(&scene, &saved.into_scene().unwrap().0);

    let mut facts = json!({"rest": witness::describe(&scene, &originals)});
    if let Some(clip) = document.animations().first() {
        let time = clip.duration() * 0.37;
        for root in [model, twin] {
            let playback = Playback::new(clip).with_repeat(Repeat::Once);
            scene
                .player_mut(root)
                .unwrap()
                .play(playback.starting_at(time))
                .unwrap();
        }
        scene.animate(0.0).unwrap();
        facts["time"] = json!(time);
        facts["posed"] = witness::describe(&scene, &originals);
    }
    let folder = path.parent().unwrap().file_name().unwrap().display();
    let name = format!("{folder}.{}", if is_glb { "glb" } else { "gltf" });
    witness::keep(&name, &file, path, facts);
}

fn edit_and_save_all(variable: &str) {
    let corpus = PathBuf::from(env::var_os(variable).expect(variable));
    let within = |folder: PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
    };
    let files = within(corpus).flat_map(within);
    let is_model = |path: &PathBuf| {
        path.extension()
            .is_some_and(|end| end == "gltf" || end == "glb")
    };
    let models = Vec::from_iter(files.filter(is_model));
    assert!(!models.is_empty());
    for model in models {
        println!("{}", model.display());
        edit_and_save(&model, Format::Gltf);
        edit_and_save(&model, Format::Glb);
    }
}

#[test]
#[ignore = "needs PLEACH_GLTF_CORPUS"]
fn real_models_are_saved_with_their_assets() {
    edit_and_save_all("PLEACH_GLTF_CORPUS");
}

#[test]
#[ignore = "needs PLEACH_CAD_CORPUS"]
fn buildings_and_maps_are_saved_with_their_assets() {
    edit_and_save_all("PLEACH_CAD_CORPUS");
}
