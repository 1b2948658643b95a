//! `--save`.

use std::fs;

use pleach::Scene;
use pleach::gltf::{Document, Importer, Saver};

use crate::tool::{SHIP, Tool, field};

#[test]
fn a_saved_scene_shows_the_same_and_its_report_is_printed() {
    let tool = Tool::with_model(SHIP);
    for name in ["out.gltf", "out.glb"] {
        let report = tool.stdout(&format!("model.gltf --save {name}"));
        assert!(field(&report, "Saved:").starts_with("nodes 2,"), "{report}");
        assert!(report.contains("they stay in the source file"), "{report}");
        let again = tool.stdout(name);
        for title in ["Counts", "Bounds"] {
            assert_eq!(field(&again, title), field(&report, title));
        }
    }
    let output = tool
        .command("model.gltf --json --save out.glb")
        .output()
        .unwrap();
    assert_eq!(output.stdout, tool.stdout("model.gltf --json").as_bytes());
    assert!(output.stderr.starts_with(b"Saved:"));
    assert!(
        tool.stderr("model.gltf --save absent/out.glb")
            .contains("cannot write absent/out.glb")
    );
}

#[test]
fn ids_survive_a_second_save() {
    let (tool, mut scene) = (Tool::with_model(SHIP), Scene::new());
    let [gone, kept] = [(); 2].map(|()| scene.spawn(None).unwrap());
    scene.despawn(gone).unwrap();
    Saver::new().save(&scene, tool.path("first.glb")).unwrap();
    tool.stdout("first.glb --save second.gltf");
    let document = Document::open(tool.path("second.gltf")).unwrap();
    let (loaded, _) = Importer::new(&document).load().unwrap();
    assert!(
        loaded
            .find_by_stable_id(scene.node(kept).unwrap().stable_id())
            .is_some()
    );
    assert_eq!(loaded.next_stable_id(), scene.next_stable_id());
}

#[test]
fn no_output_replaces_an_input_under_any_name() {
    let tool = Tool::with_model(r#""buffers": [{"uri": "m%65sh.bin", "byteLength": 4}]"#);
    fs::write(tool.path("mesh.bin"), "mesh").unwrap();
    fs::create_dir(tool.path("sub")).unwrap();
    for (input, cause) in [("model.gltf", "the input file"), ("mesh.bin", "a buffer")] {
        let before = fs::read(tool.path(input)).unwrap();
        let mut names = vec![
            input.to_owned(),
            format!("sub/../{input}"),
            format!("hard-{input}"),
        ];
        fs::hard_link(tool.path(input), tool.path(&names[2])).unwrap();
        #[cfg(unix)]
        {
            names.push(format!("soft-{input}"));
            std::os::unix::fs::symlink(input, tool.path(&names[3])).unwrap();
        }
        for name in names {
            for option in ["--save", "--png"] {
                let stderr = tool.stderr(&format!("model.gltf {option} {name}"));
                assert!(
                    stderr.contains(&format!("{option} would overwrite {cause}")),
                    "{stderr}"
                );
            }
        }
        assert_eq!(fs::read(tool.path(input)).unwrap(), before);
    }
    assert!(
        tool.stderr("model.gltf --save out --png sub/../out")
            .contains("the same file")
    );
    assert!(!tool.path("out").exists());
}

#[test]
fn a_save_with_assets_holds_the_buffers_and_says_what_it_lacks() {
    let assets =
        r#""buffers": [{"uri": "mesh.bin", "byteLength": 8}], "images": [{"uri": "gone.png"}]"#;
    let tool = Tool::with_model(&format!("{SHIP}, {assets}"));
    fs::write(tool.path("mesh.bin"), "vertices").unwrap();
    fs::create_dir(tool.path("away")).unwrap();
    let report = tool.stdout("model.gltf --save away/out.glb --with-assets");
    assert!(report.contains("Incomplete: images[0]"), "{report}");
    assert!(
        fs::read(tool.path("away/out.glb"))
            .unwrap()
            .ends_with(b"BIN\0vertices")
    );
    let again = tool.stdout("away/out.glb");
    for title in ["Counts", "Bounds"] {
        assert_eq!(field(&again, title), field(&report, title));
    }
    assert!(tool.stderr("model.gltf --with-assets").contains("--save"));
}
