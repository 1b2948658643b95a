//! What a node keeps besides its place in the tree.

use pleach::gltf::Importer;
use pleach::{AssetRefs, Scene, Value};

use crate::files::{CUBE, document, gltf, load};

#[test]
fn extras_of_any_type_and_prefab_sources_are_kept() {
    let (scene, imported) = load(gltf(
        r#""nodes": [
            {"extras": {"id": 18446744073709551615, "list": [0.1, null]}, "extensions": {"SW_prefab_instance": {"source": "oak"}}},
            {"extras": "text", "extensions": {"SWM_prefab_instance": {"source": "élm"}}}, {}]"#,
    ));
    let nodes = [0, 1, 2].map(|index| scene.node(imported.node(index).unwrap()).unwrap());
    assert_eq!(
        nodes.map(|node| node.prefab_source()),
        [Some("oak"), Some("élm"), None]
    );
    let extras = nodes[0].extras().unwrap();
    assert_eq!(extras.get("id"), Some(&Value::Integer(u64::MAX.into())));
    assert_eq!(
        extras.get("list"),
        Some(&Value::List(vec![Value::Number(0.1), Value::Null]))
    );
    assert_eq!(
        [nodes[1].extras(), nodes[2].extras()],
        [Some(&Value::Text("text".into())), None]
    );
}

#[test]
fn a_hidden_node_hides_all_under_it() {
    let (scene, imported) = load(gltf(
        r#""nodes": [
            {"children": [1], "extensions": {"KHR_node_visibility": {"visible": false}}},
            {"extensions": {"KHR_node_visibility": {"visible": true}}},
            {"extensions": {"KHR_node_visibility": {}}}]"#,
    ));
    let nodes = [0, 1, 2].map(|index| scene.node(imported.node(index).unwrap()).unwrap());
    assert_eq!(nodes.map(|node| node.is_visible()), [false, true, true]);
    assert_eq!(
        nodes.map(|node| node.is_visible_in_tree()),
        [false, false, true]
    );
}

#[test]
fn nodes_refer_to_their_assets_and_their_file() {
    let document = document(&format!(
        r#"{CUBE}, "cameras": [{{}}, {{}}], "skins": [{{"joints": [1]}}],
        "extensions": {{"KHR_lights_punctual": {{"lights": [{{}}, {{}}, {{}}]}}}},
        "nodes": [{{"mesh": 0, "skin": 0, "camera": 1, "extensions": {{"KHR_lights_punctual": {{"light": 2}}}}}}, {{}}]"#
    ));
    let all = AssetRefs::NONE
        .with_mesh(Some(0))
        .with_skin(Some(0))
        .with_camera(Some(1))
        .with_light(Some(2));
    assert_eq!(
        [0, 1, 2].map(|node| document.asset_refs(node)),
        [Some(all), Some(AssetRefs::NONE), None]
    );
    let mut scene = Scene::new();
    let imported = Importer::new(&document)
        .with_file(7)
        .import(&mut scene, None)
        .unwrap();
    let found = [0, 1].map(|index| {
        scene
            .node(imported.node(index).unwrap())
            .unwrap()
            .asset_refs()
    });
    assert_eq!(found, [all.with_file(Some(7)), AssetRefs::NONE]);
}

#[test]
fn large_translations_keep_every_digit() {
    for place in [
        r#""translation": [6400000.2, 0, 0]"#,
        r#""matrix": [1,0,0,0, 3,1,0,0, 0,0,1,0, 6400000.2,0,0,1]"#,
    ] {
        let (mut scene, imported) = load(gltf(&format!(
            r#""nodes": [{{{place}, "children": [1]}}, {{"translation": [0.25, 0, 0]}}]"#
        )));
        scene.set_origin([6_400_000.0, 0.0, 0.0]).unwrap();
        let frame = scene.update();
        let [far, child] = [0, 1].map(|index| frame.node(imported.node(index).unwrap()).unwrap());
        assert_eq!(far.precise_position(), [6_400_000.2, 0.0, 0.0]);
        assert!(!child.has_precise_position());
        assert!((child.world_position().x - 0.45).abs() < 1e-6);
        assert_eq!(
            far.world_matrix().to_cols_array()[4] == 3.0,
            place.contains("matrix")
        );
    }
}
