//! Which nodes get the source's assets.

use pleach::gltf::OmissionKind::{NodeExtensions, References};
use pleach::gltf::{Document, Error, Format, Importer, Saver};
use pleach::{AssetRefs, Scene};
use serde_json::json;

use super::model::{CRATE, Model, Saved, reader, source};
use crate::support::save;

#[test]
fn a_document_without_its_assets_is_refused() {
    let document = Document::from_slice(source().to_string().as_bytes()).unwrap();
    let (saver, mut file) = (Saver::new().with_assets(&document), vec![1]);
    let error = saver
        .write(&Scene::new(), Format::Glb, &mut file)
        .unwrap_err();
    assert!(matches!(error, Error::NoAssets), "{error}");
    assert_eq!(file, [1]);
}

#[test]
fn a_plain_save_is_the_same_whether_the_assets_were_read_or_not() {
    let plain = Model::read(reader().with_assets(false), &source());
    assert_eq!(save(&Model::new(&source()).scene), save(&plain.scene));
}

#[test]
fn a_file_that_is_read_again_is_the_same_source_unless_it_has_changed() {
    let mut source = source();
    let model = Model::new(&source);
    let save_with =
        |other: Model| Saved::of(Saver::new().with_assets(&other.document), &model.scene);
    assert_eq!(save_with(Model::new(&source)).file, model.save().file);

    source["meshes"][0]["name"] = json!("changed");
    let saved = save_with(Model::new(&source));
    assert_eq!(saved.node("crate").get("mesh"), None);
    assert_eq!(saved.omissions()[0], (References, "nodes", 3));
    assert_eq!((saved.report.mesh_refs, saved.report.light_refs), (2, 1));
}

#[test]
fn references_to_other_files_stay_references_through_a_second_save() {
    let document = Model::new(&source()).document;
    let mut scene = Scene::new();
    Importer::new(&document)
        .with_file(4)
        .import(&mut scene, None)
        .unwrap();
    let mesh = |index| AssetRefs::NONE.with_mesh(Some(index));
    let others = [
        ("placed", mesh(1).with_file(Some(4))),
        ("foreign", mesh(1).with_file(Some(5))),
        ("unnumbered", mesh(1)),
        ("missing", mesh(2).with_file(Some(4))),
    ];
    for (name, refs) in others {
        let node = scene.spawn(None).unwrap();
        scene
            .node_mut(node)
            .unwrap()
            .set_name(name)
            .set_asset_refs(refs);
    }
    let first = Saved::of(Saver::new().with_assets(&document).with_file(4), &scene);
    assert_eq!(
        first.omissions(),
        [(References, "nodes", 3), (NodeExtensions, "nodes", 1)]
    );
    let second = Model::new(&first.json).save();
    assert_eq!(second.omissions(), [(References, "nodes", 3)]);
    for saved in [first, second] {
        for name in ["crate", "placed"] {
            assert_eq!(saved.node(name)["mesh"], 1);
        }
        for name in ["foreign", "unnumbered", "missing"] {
            assert_eq!(saved.node(name).get("mesh"), None);
        }
    }
}

#[test]
fn nodes_know_their_source_after_a_graft_and_a_restore() {
    let mut model = Model::new(&source());
    let right = model.save().json["animations"].take();
    let snapshot = model.scene.snapshot();
    model.scene.despawn(model.node(CRATE)).unwrap();
    model.scene.restore(&snapshot).unwrap();
    let mut host = Scene::new();
    host.graft(None, &mut model.scene).unwrap();
    model.scene = host;
    assert_eq!(model.save().json["animations"], right);
}
