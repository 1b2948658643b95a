//! Whole scenes, saved and loaded. If `PLEACH_KEEP_SAVES` names a folder, the saves are left there
//! for the validator.

use std::path::{Path, PathBuf};
use std::{env, fs};

use pleach::gltf::{Format, Importer, Reader, Saver};
use pleach::{Affine, Quat, Scene};
use serde_json::{Value, json};

use crate::support::{all_nodes, assert_same, load, one_node, save, save_as};
use crate::{format, levels, players, random, surfaces};

fn assert_survives(scene: &mut Scene, name: &str) {
    for (format, ending) in [(Format::Gltf, "gltf"), (Format::Glb, "glb")] {
        let (file, name) = (save_as(scene, format).unwrap(), format!("{name}.{ending}"));
        if let Some(folder) = env::var_os("PLEACH_KEEP_SAVES") {
            fs::write(Path::new(&folder).join(&name), &file).unwrap();
        }
        let mut loaded = load(&file);
        assert_same(scene, &mut loaded, &name);
        assert!(
            save_as(&loaded, format).unwrap() == file,
            "{name} changed on a second save"
        );
    }
}

#[test]
fn random_scenes_come_back_bit_for_bit() {
    for seed in 0..300 {
        assert_survives(&mut random::scene(seed), &format!("seed-{seed}"));
    }
}

#[test]
fn random_scenes_animate_on_as_they_would_have() {
    for seed in 0..300 {
        let mut scene = random::scene(seed);
        let mut loaded = load(&save(&scene));
        for seconds in [0.0, 0.25, 7.0] {
            scene.animate(seconds).unwrap();
            loaded.animate(seconds).unwrap();
            assert!(
                save(&scene) == save(&loaded),
                "seed {seed}, after {seconds} s"
            );
        }
    }
}

#[test]
fn random_scenes_use_every_property_of_the_fixture() {
    let saves = (0..300).map(|seed| String::from_utf8(save(&random::scene(seed))).unwrap());
    let all: String = saves.collect();
    let keys = [
        format::FIXTURE,
        surfaces::FIXTURE,
        surfaces::MORPHS_FIXTURE,
        players::FIXTURE,
        levels::FIXTURE,
    ]
    .into_iter()
    .flat_map(|fixture| fixture.split("\":"))
    .filter_map(|part| Some(part.rsplit_once('"')?.1));
    for key in keys.filter(|key| !key.starts_with("my")) {
        assert!(all.contains(&format!("\"{key}\":")), "{key}");
    }
    for awkward in [
        "-0.0",
        "1e-45",
        "\"-Infinity\"",
        "\"id\":\"9",
        "\"joints\":[null",
    ] {
        assert!(all.contains(awkward), "{awkward}");
    }
}

#[test]
#[ignore = "needs PLEACH_GLTF_CORPUS"]
fn real_models_come_back_bit_for_bit() {
    let folder = PathBuf::from(env::var_os("PLEACH_GLTF_CORPUS").expect("PLEACH_GLTF_CORPUS"));
    let listing = fs::read(folder.join("expected.json")).unwrap();
    let listing: Value = serde_json::from_slice(&listing).unwrap();
    let models = listing["models"].as_object().unwrap();
    assert!(!models.is_empty());
    for name in models.keys() {
        // Triangles add nothing that the random scenes lack, and megabytes to validate.
        let document = Reader::new()
            .with_joint_bounds(true)
            .with_animations(true)
            .with_levels(true)
            .open(folder.join(name));
        let document = document.unwrap_or_else(|error| panic!("{name}: {error}"));
        let (mut scene, imported) = Importer::new(&document).load().unwrap();
        if let Some(clip) = document.animations().first() {
            let player = scene.insert_player(imported.roots()[0], imported.targets());
            player.unwrap().play(clip).unwrap();
            scene.animate(0.4).unwrap();
        }
        assert_survives(&mut scene, &name.replace('/', "-"));
    }
}

#[test]
fn the_fixture_comes_back_bit_for_bit() {
    assert_survives(&mut load(format::FIXTURE.as_bytes()), "fixture");
}

#[test]
fn an_empty_scene_keeps_its_counter_and_its_layers() {
    assert_survives(&mut Scene::new(), "empty");
    let (mut scene, node) = one_node();
    scene.define_layer("ui").unwrap();
    scene.detach(node).unwrap();
    assert_survives(&mut scene, "all-detached");
    scene.despawn(node).unwrap();
    assert_survives(&mut scene, "emptied");
}

#[test]
fn a_zero_scale_is_exported_as_parts_with_its_rotation() {
    let (mut scene, parts) = one_node();
    let rotation = [0.5, -0.5, 0.5, 0.5];
    scene
        .node_mut(parts)
        .unwrap()
        .set_rotation(rotation)
        .set_scale([0.0, 2.0, 5.0]);
    let flat = Affine::from_rows([[0.0, 0.0, 5.0, 0.0], [0.0, 2.0, 0.0, 0.0], [0.0; 4]]);
    let explicit = scene.spawn(None).unwrap();
    scene.node_mut(explicit).unwrap().set_local_matrix(flat);
    assert_survives(&mut scene, "zero-scale");

    let file: Value = serde_json::from_slice(&save(&scene)).unwrap();
    let [parts, explicit] = [0, 1].map(|index| &file["nodes"][index]);
    assert_eq!(parts["rotation"], json!(rotation));
    for node in [parts, explicit] {
        assert_eq!(node["scale"], json!([0.0, 2.0, 5.0]));
        assert_eq!(node.get("matrix"), None);
    }
    let turn: [f32; 4] = serde_json::from_value(explicit["rotation"].clone()).unwrap();
    let turned = Quat::from(turn).rotate([0.0, 2.0, 5.0]);
    assert!((turned - [5.0, 2.0, 0.0].into()).mag() < 1e-5, "{turned:?}");
}

#[test]
fn other_programs_see_pivots_and_matrices_in_the_parts() {
    let (mut scene, hinged) = one_node();
    let mut node = scene.node_mut(hinged).unwrap();
    node.set_rotation([0.0, 0.0, 1.0, 0.0])
        .set_pivot([1.0, 0.0, 0.0]);
    for shear in [0.0, 1.0] {
        let rows = [
            [-2.0, shear, 0.0, 7.0],
            [0.0, 3.0, 0.0, 8.0],
            [0.0, 0.0, 4.0, 9.0],
        ];
        let node = scene.spawn(None).unwrap();
        scene
            .node_mut(node)
            .unwrap()
            .set_local_matrix(Affine::from_rows(rows));
    }
    let mut file = Vec::new();
    let report = Saver::new().write(&scene, Format::Gltf, &mut file).unwrap();
    assert_eq!((report.nodes, report.approximated), (3, 1));

    let foreign = String::from_utf8(file)
        .unwrap()
        .replace("PLEACH_scene", "OTHER_scene");
    let foreign = load(foreign.as_bytes());
    for (own, seen) in all_nodes(&scene).zip(all_nodes(&foreign)).take(2) {
        assert_eq!(own.local_matrix(), seen.local_matrix());
    }
}

#[test]
fn the_report_names_what_stays_in_the_source_file() {
    let report = Saver::new().write(&one_node().0, Format::Gltf, &mut Vec::new());
    let report = report.unwrap().to_string();
    for left in [
        "Meshes",
        "instance transforms",
        "animations that no player has",
        "unknown node extensions",
        "scene's name",
        "copyright",
    ] {
        assert!(report.contains(left), "{report}");
    }
}

#[test]
fn a_chain_of_a_million_is_saved_and_loaded() {
    let (mut scene, mut last) = (Scene::new(), None);
    for _ in 0..1_000_000 {
        last = Some(scene.spawn(last).unwrap());
    }
    scene.node_mut(last.unwrap()).unwrap().set_name("tip");
    let loaded = load(&save_as(&scene, Format::Glb).unwrap());
    let tip = loaded.node(loaded.find("tip").unwrap()).unwrap();
    assert_eq!((loaded.len(), tip.depth()), (1_000_000, 999_999));
    assert_eq!(
        tip.stable_id(),
        scene.node(last.unwrap()).unwrap().stable_id()
    );
}

#[test]
fn geometries_load_in_the_order_that_they_had() {
    let mut scene = Scene::new();
    let cube = |half: f32| pleach::Aabb::new([-half; 3], [half; 3]);
    let ids = [1.0, 2.0, 3.0, 4.0].map(|half| scene.add_geometry(cube(half)).unwrap());
    let node = scene.spawn(None).unwrap();
    scene
        .node_mut(node)
        .unwrap()
        .set_geometry(Some(ids[3]))
        .unwrap();
    scene.remove_geometry(ids[2]).unwrap();
    scene.remove_geometry(ids[0]).unwrap();
    scene.add_geometry(cube(5.0)).unwrap();
    let loaded = load(&save(&scene));
    let boxes = loaded
        .geometries()
        .map(|id| loaded.geometry_bounds(id).unwrap());
    assert!(boxes.eq([5.0, 2.0, 4.0].map(cube)));
}
