//! What a file that is read with triangles is picked by.

use pleach::gltf::{Note, Reader};
use pleach::{Filter, PickHit, Ray, Scene};
use serde_json::json;

use crate::model::{F32, Model, U8, U16, full_reader, notes_of};

const INSTANCING: &str = "nodes/0/extensions/EXT_mesh_gpu_instancing/attributes";

/// Picks down -Z.
fn pick(scene: &mut Scene, x: f32, y: f32, tolerance: f32) -> Option<PickHit> {
    let ray = Ray::new([x, y, 10.0], [0.0, 0.0, -1.0]);
    let filter = Filter::new().with_tolerance(tolerance);
    scene.update().pick(&ray, &filter).unwrap()
}

fn with_triangles() -> Reader<'static> {
    Reader::new().with_triangles(true)
}

#[test]
fn instances_are_met_one_by_one() {
    let mut model = Model::flat();
    let places = model.add(F32, &[[0, 0, 0], [100, 100, 0]]);
    model.set(INSTANCING, json!({"TRANSLATION": places}));
    let mut scene = model.scene(with_triangles());
    assert_eq!(pick(&mut scene, 50.0, 50.0, 0.0), None);
    assert_eq!(pick(&mut scene, 100.9, 100.9, 0.0), None);
    let hit = pick(&mut scene, 100.2, 100.2, 0.0).unwrap();
    assert_eq!((hit.instance, hit.triangle), (Some(1), Some(0)));
    assert_eq!(model.notes(), []);

    let hit = pick(&mut model.scene(Reader::new()), 50.0, 50.0, 0.0);
    assert_eq!(hit.unwrap().instance, None);

    // Without its triangles, each instance has its box.
    let mut scene = model.compress(0).scene(with_triangles());
    assert_eq!(pick(&mut scene, 50.0, 50.0, 0.0), None);
    assert_eq!(
        pick(&mut scene, 100.9, 100.9, 0.0).unwrap().instance,
        Some(1)
    );
}

#[test]
fn meshes_that_share_instances_each_keep_their_own_triangles() {
    let mut model = Model::flat();
    let places = model.add(F32, &[[10, 0, 0], [20, 0, 0]]);
    let higher = model.add(F32, &[[0, 5, 0], [1, 5, 0], [0, 6, 0]]);
    model.set(INSTANCING, json!({"TRANSLATION": places}));
    model.push(
        "meshes",
        json!({"primitives": [{"attributes": {"POSITION": higher}}]}),
    );
    model
        .push("nodes", model.json["nodes"][0].clone())
        .set("nodes/1/mesh", 1);
    let mut scene = model
        .push("nodes", json!({"mesh": 0}))
        .scene(with_triangles());
    let nodes = Vec::from_iter(scene.roots());
    let hits = [(20.2, 0.2), (10.2, 5.2), (0.2, 0.2)].map(|(x, y)| pick(&mut scene, x, y, 0.0));
    assert_eq!(
        hits.map(|hit| hit.map(|hit| (hit.node, hit.instance))),
        [(nodes[0], Some(1)), (nodes[1], Some(0)), (nodes[2], None)].map(Some)
    );
}

#[test]
fn meshes_share_their_elements_if_they_differ_only_in_their_materials() {
    let mut model = Model::flat();
    let (turned, faulty) = (
        model.add(U8, &[[0], [2], [1]]),
        model.add(U8, &[[0], [1], [2], [9]]),
    );
    for (key, value) in [
        ("material", json!(0)),
        ("indices", json!(turned)),
        ("mode", json!(6)),
        ("targets", json!([{"POSITION": 0}])),
        ("indices", json!(faulty)),
        ("indices", json!(faulty)),
    ] {
        model.push(
            "meshes",
            json!({"primitives": [{"attributes": {"POSITION": 0}, key: value}]}),
        );
    }
    model.set("materials", json!([{}]));
    model.set(
        "nodes",
        Vec::from_iter((0..7).map(|mesh| json!({"mesh": mesh}))),
    );
    let scene = model.scene(with_triangles());
    let places = Vec::from_iter(scene.roots().map(|node| {
        let geometry = scene.node(node).unwrap().geometry().unwrap();
        Some(
            scene
                .geometry_triangles(geometry)
                .unwrap()?
                .vertices()
                .as_ptr(),
        )
    }));
    assert!(places[0].is_some() && places[1] == places[0]);
    assert!(!places[2..].contains(&places[0]));
    // Each still gets its own note.
    assert!(matches!(
        model.notes()[..],
        [
            Note::DroppedElements { mesh: 5, .. },
            Note::DroppedElements { mesh: 6, .. }
        ]
    ));
}

/// The flat triangle, skinned to a joint at x = 5. Its joints are accessor 1, and its weights 2.
fn skinned() -> Model {
    let mut model = Model::flat();
    let joints = model.add(U8, &[[0; 4]; 3]);
    let weights = model.add(F32, &[[1, 0, 0, 0]; 3]);
    let attributes = json!({"POSITION": 0, "JOINTS_0": joints, "WEIGHTS_0": weights});
    model.set_primitive("attributes", attributes);
    model.set("skins", json!([{"joints": [1]}]));
    model.set(
        "nodes",
        json!([{"mesh": 0, "skin": 0}, {"translation": [5, 0, 0]}]),
    );
    model
}

#[test]
fn a_skinned_mesh_is_met_in_its_pose() {
    for reader in [with_triangles(), full_reader()] {
        let mut scene = skinned().scene(reader);
        assert_eq!(pick(&mut scene, 5.2, 0.2, 0.0).unwrap().triangle, Some(0));
        assert_eq!(pick(&mut scene, 5.9, 0.9, 0.0), None);
        assert_eq!(pick(&mut scene, 0.2, 0.2, 0.0), None);
    }
    assert_eq!(skinned().notes(), []);
}

#[test]
fn a_pose_takes_every_set_of_weights_and_leaves_primitives_without_joints_with_the_node() {
    let mut model = skinned();
    let second = model.add(U8, &[[1, 0, 0, 0]; 3]);
    model
        .set_primitive("attributes/JOINTS_1", second)
        .set_primitive("attributes/WEIGHTS_1", 2);
    model
        .push("nodes", json!({"translation": [25, 0, 0]}))
        .push("skins/0/joints", json!(2));
    model.push(
        "meshes/0/primitives",
        json!({"attributes": {"POSITION": 0}}),
    );
    model.set("nodes/0/translation", [-9, 0, 0]);
    for reader in [with_triangles(), full_reader()] {
        let mut scene = model.scene(reader);
        let hits = [15.2, -8.8, 5.2].map(|x| pick(&mut scene, x, 0.2, 0.0));
        assert_eq!(hits.map(|hit| hit?.primitive), [Some(0), Some(1), None]);
    }
}

#[test]
fn weights_that_cannot_be_used_leave_a_note_and_the_box() {
    let faults: [fn(&mut Model); 5] = [
        |model| _ = model.compress(2),
        |model| _ = model.set_primitive("attributes/WEIGHTS_0", ()),
        |model| _ = model.set("accessors/2/count", 2),
        |model| model.binary[36] = 1,
        |model| model.binary[48..52].copy_from_slice(&f32::NAN.to_le_bytes()),
    ];
    for (index, fault) in faults.into_iter().enumerate() {
        let mut model = skinned();
        fault(&mut model);
        let document = with_triangles().read_slice(&model.file()).unwrap();
        let notes = notes_of(&document);
        assert!(
            matches!(notes[..], [Note::NoVertexWeights { mesh: 0, .. }]),
            "{index}: {notes:?}"
        );
        let hit = pick(&mut document.into_scene().unwrap().0, 5.9, 0.9, 0.0);
        assert_eq!(hit.unwrap().triangle, None);
    }
}

#[test]
fn lines_and_points_are_met_within_the_tolerance() {
    let mut model = Model::of(F32, &[[0, 0, 0], [100, 100, 0]]);
    let mut scene = model.set_primitive("mode", 1).scene(with_triangles());
    assert_eq!(pick(&mut scene, 80.0, 20.0, 0.0), None);
    assert_eq!(pick(&mut scene, 80.0, 20.0, 0.1), None);
    assert_eq!(pick(&mut scene, 50.0, 50.1, 0.1).unwrap().segment, Some(0));
    assert_eq!(pick(&mut scene, 50.0, 50.1, 0.05), None);
    assert!(pick(&mut model.scene(Reader::new()), 80.0, 20.0, 0.0).is_some());

    let mut scene = model.set_primitive("mode", 0).scene(with_triangles());
    assert_eq!(pick(&mut scene, 50.0, 50.0, 0.1), None);
    assert_eq!(
        pick(&mut scene, 100.05, 100.05, 0.1).unwrap().vertex,
        Some(1)
    );
    assert_eq!(pick(&mut scene, 100.05, 100.05, 0.05), None);
}

#[test]
fn each_mode_of_lines_makes_its_segments() {
    // The x of each vertex is its index.
    let mut model = Model::of(F32, &[0, 1, 2, 3, 4].map(|x| [x, 0, 0]));
    let restarting = model.add(U16, &[[0], [1], [2], [0xffff], [3], [4]]);
    for (mode, indices, expected) in [
        (1, None, &[[0, 1], [2, 3]][..]),
        (2, None, &[[0, 1], [1, 2], [2, 3], [3, 4], [4, 0]]),
        (3, None, &[[0, 1], [1, 2], [2, 3], [3, 4]]),
        (1, Some(restarting), &[[0, 1], [3, 4]]),
        (
            2,
            Some(restarting),
            &[[0, 1], [1, 2], [2, 0], [3, 4], [4, 3]],
        ),
        (3, Some(restarting), &[[0, 1], [1, 2], [3, 4]]),
    ] {
        model
            .set_primitive("mode", mode)
            .set_primitive("indices", indices);
        let scene = model.scene(with_triangles());
        let lines = scene
            .geometry_lines(scene.geometries().next().unwrap())
            .unwrap()
            .unwrap();
        let ends = lines.indices().iter();
        let ends = ends.map(|ends| ends.map(|end| lines.vertices()[end as usize][0] as i32));
        assert_eq!(Vec::from_iter(ends), expected, "mode {mode}");
    }
}

/// A mesh whose primitives lie at x = 0, 10, 20 and 30: a triangle, a line, a triangle and points.
fn mixed() -> Model {
    let mut model = Model::flat();
    for (x, mode) in [(10, 1), (20, 4), (30, 0)] {
        let positions = model.add(F32, &[[x, 0, 0], [x + 1, 0, 0], [x, 1, 0]]);
        let primitive = json!({"attributes": {"POSITION": positions}, "mode": mode});
        model.push("meshes/0/primitives", primitive);
    }
    model
}

#[test]
fn a_hit_names_the_primitive_of_the_file() {
    let mut scene = mixed().scene(with_triangles());
    let hits = [0.5, 10.5, 20.5, 31.0].map(|x| pick(&mut scene, x, 0.05, 0.1).unwrap());
    assert_eq!(hits.map(|hit| hit.primitive), [0, 1, 2, 3].map(Some));
    assert_eq!(hits.map(|hit| hit.triangle), [Some(0), None, Some(1), None]);
    assert_eq!((hits[1].segment, hits[3].vertex), (Some(0), Some(1)));
}

#[test]
fn lines_that_cannot_be_used_leave_a_note_and_the_triangles() {
    let faults: [fn(&mut Model); 3] = [
        |model| _ = model.compress(1),
        |model| _ = model.set("meshes/0/primitives/1/indices", 0),
        |model| {
            let too_few = model.add(F32, &[[1, 0, 0]]);
            model.set(
                "meshes/0/primitives/3/targets",
                json!([{"POSITION": too_few}]),
            );
        },
    ];
    for (index, fault) in faults.into_iter().enumerate() {
        let mut model = mixed();
        fault(&mut model);
        let notes = model.notes();
        assert!(
            matches!(notes[..], [Note::NoLinesOrPoints { mesh: 0, .. }]),
            "{index}: {notes:?}"
        );
        let mut scene = model.scene(with_triangles());
        let hits = [10.5, 20.5, 31.0].map(|x| pick(&mut scene, x, 0.05, 0.1).is_some());
        assert_eq!(hits, [false, true, false]);
    }
}

#[test]
fn lines_and_points_need_no_buffer_that_is_missing() {
    let mut model = Model::flat();
    model
        .set_primitive("mode", 3)
        .set("bufferViews/0/buffer", 1);
    model.push("buffers", json!({"byteLength": 36, "uri": "gone.bin"}));
    assert!(matches!(
        model.notes()[..],
        [Note::NoLinesOrPoints { mesh: 0, .. }]
    ));
    assert!(pick(&mut model.scene(with_triangles()), 0.9, 0.9, 0.0).is_some());
}
