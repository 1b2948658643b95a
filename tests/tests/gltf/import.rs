//! What a valid file becomes.

use std::fmt::Write;

use pleach::gltf::{Error, Importer};
use pleach::internals::{Tuning, scene_with, validate};
use pleach::{Aabb, Limit, Scene, Transform, Vec3};

use crate::files::{CUBE, cube, document, gltf, load, order, with_accessor};

#[test]
fn order_follows_the_scene_and_children_arrays_not_the_indices() {
    let (scene, imported) = load(gltf(
        r#""scenes": [{"nodes": [4, 1]}],
        "nodes": [{}, {"name": "b"}, {"name": "é❤"}, {"children": [0]}, {"children": [3, 2]}, {}]"#,
    ));
    assert_eq!(order(&scene, &imported), [4, 3, 0, 2, 1]);
    let id = |index| imported.node(index).unwrap();
    assert_eq!(imported.roots(), [id(4), id(1)]);
    assert_eq!(scene.node(id(0)).unwrap().parent(), Some(id(3)));
    assert_eq!(
        [0, 1, 2].map(|index| scene.node(id(index)).unwrap().name()),
        ["", "b", "é❤"]
    );
    assert_eq!([imported.node(5), imported.node(6)], [None, None]);
}

#[test]
fn translation_rotation_and_scale_are_kept_and_composed() {
    let (mut scene, imported) = load(gltf(&format!(
        r#"{CUBE}, "nodes": [
            {{"translation": [7, 0, 0], "rotation": [0, 0, 1, 0], "scale": [2, 3, 4], "children": [1]}},
            {{"translation": [1, 1, 1], "mesh": 0}}]"#
    )));
    let frame = scene.update();
    let [parent, child] = [0, 1].map(|index| frame.node(imported.node(index).unwrap()).unwrap());
    let local = Transform::new([7.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [2.0, 3.0, 4.0]);
    assert_eq!(parent.transform(), local);
    assert!(!parent.has_explicit_matrix());
    assert_eq!(child.world_position(), Vec3::new(5.0, -3.0, 4.0));
    assert_eq!(
        frame.bounds(),
        Some(Aabb::new([3.0, -6.0, 0.0], [7.0, 0.0, 8.0]))
    );
}

#[test]
fn a_matrix_keeps_its_mirror_and_its_shear() {
    let mirror = [0, -2, 0, 0, -3, 0, 0, 0, 0, 0, 4, 0, 1, 2, 3, 1];
    let shear = [1, 0, 0, 0, 5, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1];
    for (matrix, image) in [(mirror, [-2.0, 0.0, 7.0]), (shear, [6.0, 1.0, 1.0])] {
        let (scene, imported) = load(gltf(&format!(r#""nodes": [{{"matrix": {matrix:?}}}]"#)));
        let node = scene.node(imported.roots()[0]).unwrap();
        let world = node.world_matrix();
        assert_eq!(node.is_mirrored(), matrix == mirror);
        assert_eq!(
            world.to_cols_array(),
            matrix.map(|entry: i8| f32::from(entry))
        );
        assert_eq!(world.transform_point([1.0; 3]), Vec3::from(image));
    }
}

#[test]
fn a_mesh_box_is_the_union_of_its_primitives() {
    let (mut scene, imported) = load(gltf(
        r#""nodes": [{"mesh": 0}, {"mesh": 1}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0}}, {"attributes": {"NORMAL": 2}}, {"attributes": {"POSITION": 1}}]},
            {"primitives": [{"attributes": {}}]}],
        "accessors": [
            {"type": "VEC3", "min": [0, 0, 0], "max": [1, 5, 0]},
            {"type": "VEC3", "min": [-2, 1, 0], "max": [0, 2, 0]},
            {"type": "VEC3", "min": [-9, -9, -9], "max": [9, 9, 9]}]"#,
    ));
    assert_eq!(
        scene.update().bounds(),
        Some(Aabb::new([-2.0, 0.0, 0.0], [1.0, 5.0, 0.0]))
    );
    assert_eq!(
        scene.node(imported.node(1).unwrap()).unwrap().geometry(),
        None
    );
}

#[test]
fn normalized_limits_are_decoded_and_other_integers_are_not() {
    let cases = [
        (5120, true, [-128, -127, 0], 127, [-1.0, -1.0, 0.0], 1.0),
        (5121, true, [0, 51, 255], 255, [0.0, 0.2, 1.0], 1.0),
        (
            5122,
            true,
            [-32768, -32767, 0],
            32767,
            [-1.0, -1.0, 0.0],
            1.0,
        ),
        (5123, true, [0, 13107, 65535], 65535, [0.0, 0.2, 1.0], 1.0),
        (
            5122,
            false,
            [-300, 0, 1],
            16383,
            [-300.0, 0.0, 1.0],
            16383.0,
        ),
        (5126, true, [-3, 0, 1], 2, [-3.0, 0.0, 1.0], 2.0),
    ];
    for (code, normalized, min, max, low, high) in cases {
        let (mut scene, _) = load(with_accessor(&format!(
            r#""componentType": {code}, "normalized": {normalized}, "min": {min:?}, "max": {:?}"#,
            [max; 3]
        )));
        assert_eq!(
            scene.update().bounds(),
            Some(Aabb::new(low, [high; 3])),
            "{code}"
        );
    }
}

#[test]
fn any_scene_can_be_chosen_and_scenes_may_share_nodes() {
    let document = document(
        r#""scene": 1, "nodes": [{}, {}],
        "scenes": [{"nodes": [0]}, {"name": "both", "nodes": [1, 0]}]"#,
    );
    assert_eq!(
        (document.scene_count(), document.default_scene()),
        (2, Some(1))
    );
    assert_eq!(
        [0, 1, 2].map(|index| document.scene_name(index)),
        [Some(""), Some("both"), None]
    );

    let mut importer = Importer::new(&document);
    let (mut default, mut first) = (Scene::new(), Scene::new());
    let imported = importer.import(&mut default, None).unwrap();
    assert_eq!(order(&default, &imported), [1, 0]);
    let imported = importer.import_scene(&mut first, None, 0).unwrap();
    assert_eq!(order(&first, &imported), [0]);

    let error = importer.import_scene(&mut first, None, 2).unwrap_err();
    assert!(
        matches!(
            error,
            Error::NoSuchScene {
                index: 2,
                scenes: 2,
                ..
            }
        ),
        "{error}"
    );
    assert_eq!(first.len(), 1);
}

#[test]
fn copies_go_last_under_their_parent_and_share_geometry() {
    let document = document(&format!(
        r#"{CUBE}, "nodes": [{{"mesh": 0}}, {{"mesh": 0}}]"#
    ));
    let mut scene = Scene::new();
    let parent = scene.spawn(None).unwrap();
    scene
        .node_mut(parent)
        .unwrap()
        .set_position([10.0, 0.0, 0.0]);
    let mut children = vec![scene.spawn(Some(parent)).unwrap()];

    let mut importer = Importer::new(&document);
    for _ in 0..3 {
        children.extend(importer.import(&mut scene, Some(parent)).unwrap().roots());
    }
    assert_eq!(children.len(), 7);
    assert!(scene.node(parent).unwrap().children().eq(children));
    assert_eq!(scene.geometry_count(), 1);
    assert_eq!(
        scene.update().bounds(),
        Some(Aabb::new([9.0, -1.0, -1.0], [11.0, 1.0, 1.0]))
    );
}

#[test]
fn geometry_that_is_gone_or_is_another_scenes_is_added_again() {
    let document = document(&format!(r#"{CUBE}, "nodes": [{{"mesh": 0}}]"#));
    let mut importer = Importer::new(&document);
    let mut first = Scene::new();
    importer.import(&mut first, None).unwrap();

    // The handle that the importer remembers names another box here.
    let mut scene = Scene::new();
    scene.add_geometry(Aabb::new([5.0; 3], [6.0; 3])).unwrap();
    let node = importer.import(&mut scene, None).unwrap().roots()[0];
    assert_eq!(scene.update().bounds(), Some(cube()));

    let geometry = scene.node(node).unwrap().geometry().unwrap();
    scene.despawn_tree(node).unwrap();
    scene.remove_geometry(geometry).unwrap();
    importer.import(&mut scene, None).unwrap();
    assert_eq!(scene.update().bounds(), Some(cube()));
}

#[test]
fn a_refused_import_leaves_no_nodes_or_geometry() {
    let primitives = r#"{"primitives": [{"attributes": {"POSITION": 0}}]}"#;
    let document = document(&format!(
        r#""nodes": [{{"mesh": 0, "children": [1]}}, {{"mesh": 1}}], "meshes": [{primitives}, {primitives}],
        "accessors": [{{"type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 1]}}]"#
    ));
    let refusal = |scene: &mut Scene, under| {
        let before = (scene.version(), scene.next_stable_id());
        let result = Importer::new(&document).import(scene, under);
        assert_eq!((scene.version(), scene.next_stable_id()), before);
        assert_eq!((scene.len(), scene.geometry_count()), (0, 0));
        validate(scene).unwrap();
        match result {
            Err(Error::Scene(error)) => error,
            other => panic!("{other:?}"),
        }
    };

    let mut scene = Scene::new();
    let dead = scene.spawn(None).unwrap();
    scene.despawn(dead).unwrap();
    assert_eq!(
        refusal(&mut scene, Some(dead)),
        pleach::Error::DeadNode(dead)
    );

    let roomy = Tuning::default();
    for (tuning, limit) in [
        (
            Tuning {
                max_nodes: 1,
                ..roomy
            },
            Limit::Nodes,
        ),
        (
            Tuning {
                max_depth: 0,
                ..roomy
            },
            Limit::Depth,
        ),
        (
            Tuning {
                max_geometries: 1,
                ..roomy
            },
            Limit::Geometries,
        ),
    ] {
        assert_eq!(
            refusal(&mut scene_with(tuning), None),
            pleach::Error::Limit(limit)
        );
    }
}

#[test]
fn a_chain_a_million_deep_loads() {
    const DEPTH: usize = 1_000_000;
    // Children come before their parents, the worst order for the cycle check.
    let mut nodes = String::from("{}");
    for child in 0..DEPTH {
        write!(nodes, r#",{{"children":[{child}],"translation":[1,0,0]}}"#).unwrap();
    }
    let (mut scene, imported) = load(gltf(&format!(r#""nodes": [{nodes}]"#)));
    let leaf = scene.update().node(imported.node(0).unwrap()).unwrap();
    assert_eq!(
        (leaf.depth(), leaf.world_position().x),
        (DEPTH, DEPTH as f32)
    );
}
