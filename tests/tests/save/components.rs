use std::collections::BTreeMap;

use pleach::gltf::{Codecs, Document, Error, Format, Importer, Saver, UnknownComponents};
use pleach::{Component, Context, Scene, Value};
use serde::{Deserialize, Serialize};

use crate::support::{
    CODECS, Follows, Holds, Uncoded, assert_same, first, load, load_with, one_node, save, save_as,
};

/// A root that follows its child, and holds 7.
fn follower() -> Scene {
    let (mut scene, root) = one_node();
    let child = scene.spawn(Some(root)).unwrap();
    scene.insert_component(root, Follows(child)).unwrap();
    scene.insert_component(root, Holds(7.into())).unwrap();
    scene
}

#[test]
fn a_component_without_a_codec_is_refused_by_name() {
    let (mut scene, node) = one_node();
    scene.insert_component(node, Uncoded).unwrap();
    let id = first(&scene).stable_id();
    let mut bytes = b"old".to_vec();
    let error = Saver::new()
        .with_codecs(&CODECS)
        .write(&scene, Format::Glb, &mut bytes)
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("{id} has a component without a codec: Uncoded")
    );
    assert_eq!(bytes, b"old");
}

#[test]
fn unknown_components_are_kept_and_written_back() {
    let mut scene = follower();
    let file = save(&scene);
    let ignorant = load_with(&file, &Codecs::new()).unwrap();
    let unknown = first(&ignorant).component::<UnknownComponents>().unwrap();
    assert_eq!(unknown.iter().nth(1), Some(("holds", &7.into())));

    let mut again = Vec::new();
    let report = Saver::new()
        .write(&ignorant, Format::Gltf, &mut again)
        .unwrap();
    assert_eq!((report.components, &again), (2, &file));
    assert_same(&mut scene, &mut load(&again), "written back");
}

#[test]
fn an_unknown_component_and_a_new_one_of_its_name_are_refused() {
    let mut scene = load_with(&save(&follower()), &Codecs::new()).unwrap();
    scene
        .insert_component(first(&scene).id(), Holds(Value::Null))
        .unwrap();
    let error = save_as(&scene, Format::Gltf).unwrap_err().to_string();
    assert!(error.contains("two components named \"holds\""), "{error}");
}

#[test]
fn each_import_points_handles_at_its_own_copy() {
    let document = Document::from_slice(&save(&follower())).unwrap();
    let (mut importer, mut scene) = (Importer::new(&document).with_codecs(&CODECS), Scene::new());
    for _ in 0..2 {
        let copy = importer.import(&mut scene, None).unwrap();
        let root = scene.node(copy.roots()[0]).unwrap();
        assert_eq!(Some(root.component::<Follows>().unwrap().0), copy.node(1));
    }
}

#[test]
fn a_codec_that_fails_names_the_place_and_changes_nothing() {
    let mut codecs = Codecs::new();
    codecs.register::<Holds>("holds", |_, _| Err("full".into()), |_, _| Err("odd".into()));
    let document = Document::from_slice(&save(&follower())).unwrap();
    let (mut scene, node) = one_node();
    let error = Importer::new(&document)
        .with_codecs(&codecs)
        .import(&mut scene, None)
        .unwrap_err();
    let place = "nodes[0].extensions.PLEACH_scene.data.components[1]";
    assert_eq!(error.to_string(), format!("{place}: \"holds\": odd"));
    assert_eq!(scene.len(), 1);

    scene.insert_component(node, Holds(Value::Null)).unwrap();
    let saved = Saver::new()
        .with_codecs(&codecs)
        .write(&scene, Format::Gltf, &mut Vec::new());
    assert!(saved.unwrap_err().to_string().ends_with("Holds: full"));
}

#[test]
fn a_serde_codec_saves_what_it_can_load_again() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Health(f32, u64);
    impl Component for Health {}

    let mut codecs = Codecs::new();
    codecs.register_serde::<Health>("health");
    let ((mut scene, node), mut file) = (one_node(), Vec::new());
    let saver = Saver::new().with_codecs(&codecs);
    scene.insert_component(node, Health(0.1, u64::MAX)).unwrap();
    saver.write(&scene, Format::Gltf, &mut file).unwrap();
    let loaded = load_with(&file, &codecs).unwrap();
    assert_eq!(first(&loaded).component(), Some(&Health(0.1, u64::MAX)));

    scene.insert_component(node, Health(f32::NAN, 0)).unwrap();
    let error = saver.write(&scene, Format::Gltf, &mut file).unwrap_err();
    assert!(matches!(error, Error::Unsavable { .. }), "{error}");
}

#[test]
fn a_serde_codec_refuses_data_that_would_be_taken_for_a_handle() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Bag(BTreeMap<String, u32>);
    impl Component for Bag {}

    let mut codecs = Codecs::new();
    codecs.register_serde::<Bag>("bag");
    let (mut scene, node) = one_node();
    for (key, is_saved) in [
        ("gold", true),
        ("PLEACH_node", false),
        ("PLEACH_geometry", false),
    ] {
        scene
            .insert_component(node, Bag([(key.into(), 3)].into()))
            .unwrap();
        let saved = Saver::new()
            .with_codecs(&codecs)
            .write(&scene, Format::Gltf, &mut Vec::new());
        assert_eq!(saved.is_ok(), is_saved, "{key}");
    }
}

#[test]
fn a_save_from_a_hook_is_refused_and_does_not_drop_its_component() {
    #[derive(Clone)]
    struct Autosave(String);
    impl Component for Autosave {
        fn on_attach(&mut self, context: &mut Context<'_>) {
            self.0 = save_as(context.scene(), Format::Gltf)
                .unwrap_err()
                .to_string();
        }
    }
    let (mut scene, node) = one_node();
    scene
        .insert_component(node, Autosave(String::new()))
        .unwrap();
    let Autosave(error) = first(&scene).component().unwrap();
    assert!(error.contains("whose hook is running"), "{error}");
}
