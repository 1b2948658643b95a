//! A box holds its mesh at every weight that the file gives it, and picks follow the weights.

use pleach::gltf::{Note, Reader};
use pleach::{Filter, Ray, Scene};
use serde_json::json;

use crate::model::{F32, I8, Model, U8, assert_box, full_reader, notes_of};

/// From 0 to 1, with a target that moves it by 10 along X.
fn sliding() -> Model {
    let mut model = Model::triangle();
    let offsets = model.add(F32, &[[10, 0, 0]; 3]);
    model.set_primitive("targets", json!([{"POSITION": offsets}]));
    model
}

/// The keyframes are accessor 2, at times 0 and 30.
fn animated(interpolation: &str, keyframes: &[[i32; 1]]) -> Model {
    let mut model = sliding();
    let (output, input) = (model.add(F32, keyframes), model.add(F32, &[[0], [30]]));
    model.set(
        "animations",
        json!([{
            "channels": [{"sampler": 0, "target": {"node": 0, "path": "weights"}}],
            "samplers": [{"input": input, "output": output, "interpolation": interpolation}],
        }]),
    );
    model
}

#[track_caller]
fn assert_spans(model: &Model, min: f32, max: f32) {
    assert_box(model.bounds(), [min, 0.0, 0.0], [max, 1.0, 1.0]);
}

#[test]
fn limits_of_targets_are_offsets_and_all_can_act_at_once() {
    let mut model = sliding();
    assert_spans(&model, 0.0, 11.0);
    let other = model.add(I8, &[[-127, 0, 0], [127, 0, 0], [0, 0, 0]]);
    model.set("accessors/2/normalized", true);
    model.set_primitive(
        "targets",
        json!([{"POSITION": 1}, {"NORMAL": 1}, {"POSITION": other}]),
    );
    assert_spans(&model, -1.0, 12.0);
    assert_eq!(model.notes(), []);
}

#[test]
fn weights_of_meshes_nodes_and_keyframes_may_leave_the_usual_range() {
    assert_spans(sliding().set("meshes/0/weights", json!([2.5])), 0.0, 26.0);
    assert_spans(sliding().set("nodes/0/weights", json!([-0.5])), -5.0, 11.0);
    assert_spans(&animated("LINEAR", &[[-2], [3]]), -20.0, 31.0);
}

#[test]
fn a_spline_may_pass_its_keyframes() {
    // From 0 to 0, leaving at a slope of 1 and arriving at -1: halfway, the weight is 7.5.
    let mut model = animated("CUBICSPLINE", &[[-99], [0], [1], [-1], [0], [-99]]);
    assert_spans(&model, 0.0, 101.0);
    model.set("accessors/2/count", 5);
    assert!(matches!(model.notes()[0], Note::UnreadMorphWeights { .. }));
}

#[test]
fn weights_may_be_animated_through_a_pointer() {
    for (pointer, max) in [
        ("/nodes/0/weights", 31.0),
        ("/nodes/0/weights/0", 31.0),
        ("/nodes/0/scale", 11.0),
        ("/meshes/7/weights", 11.0),
    ] {
        let mut model = animated("STEP", &[[0], [3]]);
        let target = json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}});
        assert_spans(
            model.set("animations/0/channels/0/target", target),
            0.0,
            max,
        );
    }
}

/// Each has keyframes that cannot be read, for another reason.
fn unread(interpolation: &str, keyframes: &[[i32; 1]]) -> [Model; 5] {
    let mut models = [(); 5].map(|()| animated(interpolation, keyframes));
    models[0].compress(2);
    models[1].compress(2).set("bufferViews/2/extensions", ());
    models[2].set("buffers/0/uri", "absent.bin");
    models[3]
        .set("accessors/2/bufferView", ())
        .set("accessors/2/extensions/X_streamed", json!({}));
    models[4].set("accessors/2/componentType", 5130);
    models
}

#[test]
fn unread_keyframes_are_bounded_by_their_limits_unless_they_are_a_spline() {
    let check = |model: &Model, min, max, notes| {
        let document = Reader::new().read_slice(&model.file()).unwrap();
        assert_eq!(notes_of(&document).len(), notes);
        let bounds = document.into_scene().unwrap().0.update().bounds();
        assert_box(bounds.unwrap(), [min, 0.0, 0.0], [max, 1.0, 1.0]);
    };
    for model in ["LINEAR", "STEP"]
        .iter()
        .flat_map(|kind| unread(kind, &[[-2], [3]]))
    {
        check(&model, -20.0, 31.0, 0);
    }
    for model in unread("CUBICSPLINE", &[[3]; 6]) {
        check(&model, 0.0, 11.0, 1);
    }
    let mut quantised = animated("LINEAR", &[[-127], [127]]);
    quantised
        .compress(2)
        .set("accessors/2/componentType", I8)
        .set("accessors/2/normalized", true);
    check(&quantised, -10.0, 11.0, 0);
}

#[test]
fn unread_keyframes_without_limits_get_a_note_if_they_move_vertices() {
    for mut model in unread("LINEAR", &[[0], [3]]) {
        model.set("accessors/2/max", ());
        let notes = |model: &Model| notes_of(&Reader::new().read_slice(&model.file()).unwrap());
        assert!(matches!(
            notes(&model)[..],
            [Note::UnreadMorphWeights { mesh: 0, .. }]
        ));
        assert_eq!(
            notes(model.set_primitive("targets", json!([{"NORMAL": 1}]))),
            []
        );
    }
}

/// Whether a ray along -Z at this x meets a triangle near its first corner, if it meets anything.
fn hits_triangle(scene: &mut Scene, x: f32) -> Option<bool> {
    let ray = Ray::new([x + 0.2, 0.2, 5.0], [0.0, 0.0, -1.0]);
    let hit = scene.update().pick(&ray, &Filter::new()).unwrap();
    hit.map(|hit| hit.triangle.is_some())
}

#[test]
fn a_mesh_is_picked_wherever_its_clip_takes_it_even_with_a_skin_or_stale_limits() {
    let curves = [
        animated("LINEAR", &[[-2], [3]]),
        animated("CUBICSPLINE", &[[0], [0], [1], [1], [0], [0]]),
    ];
    for (curve, is_skinned, is_stale) in (0..8).map(|case| (case % 2, case & 2 > 0, case & 4 > 0)) {
        let mut model = curves[curve].clone();
        if is_skinned {
            let (joints, weights) = (
                model.add(U8, &[[0; 4]; 3]),
                model.add(F32, &[[1, 0, 0, 0]; 3]),
            );
            model
                .set_primitive("attributes/JOINTS_0", joints)
                .set_primitive("attributes/WEIGHTS_0", weights)
                .set("nodes", json!([{"mesh": 0, "skin": 0}, {}]))
                .set("skins", json!([{"joints": [1]}]));
        }
        if is_stale {
            model
                .set("accessors/1/min/0", 1)
                .set("accessors/1/max/0", 1);
        }
        let document = full_reader()
            .with_animations(true)
            .read_slice(&model.file());
        let (mut scene, imported) = document.unwrap().into_scene().unwrap();
        let (node, clip) = (imported.node(0).unwrap(), &imported.animations()[0]);
        scene
            .insert_player(node, imported.targets())
            .unwrap()
            .play(clip)
            .unwrap();
        let mut weights = Vec::new();
        for _ in 0..29 {
            scene.animate(1.0).unwrap();
            let weight = scene.node(node).unwrap().morph_weights()[0];
            assert_eq!(
                hits_triangle(&mut scene, 10.0 * weight),
                Some(true),
                "{weight}"
            );
            assert_eq!(hits_triangle(&mut scene, 10.0 * weight + 0.7), None);
            weights.push(weight);
        }
        assert!(weights.iter().any(|&n| n < -1.5) && weights.iter().any(|&n| n > 2.5));
    }
}

#[test]
fn offsets_follow_their_vertices_through_indices_and_primitives() {
    let mut model = Model::of(F32, &[[9, 9, 9], [0, 1, 0], [1, 0, 0], [0, 0, 0]]);
    let offsets = model.add(F32, &[[7, 7, 7], [3, 0, 0], [2, 0, 0], [1, 0, 0]]);
    let indices = model.add(U8, &[[3], [2], [1]]);
    let primitive =
        |targets| json!({"attributes": {"POSITION": 0}, "indices": indices, "targets": targets});
    let primitives = [
        json!([{}, {"POSITION": offsets}]),
        json!([{"POSITION": offsets}]),
    ]
    .map(primitive);
    let scene = model
        .set("meshes/0/primitives", json!(primitives))
        .scene(full_reader());
    let triangles = scene.geometry_triangles(scene.geometries().next().unwrap());
    let targets = triangles.unwrap().unwrap().morph_targets().unwrap();
    let along_x =
        |target| [0, 1, 2, 3, 4, 5].map(|vertex| targets.offset(target, vertex).unwrap()[0]);
    assert_eq!(
        [0, 1].map(along_x),
        [
            [0.0, 0.0, 0.0, 1.0, 2.0, 3.0],
            [1.0, 2.0, 3.0, 0.0, 0.0, 0.0]
        ]
    );
}

#[test]
fn meshes_that_differ_only_in_their_targets_share_no_elements() {
    let mut model = sliding();
    let mut other = model.json["meshes"][0].clone();
    other["primitives"][0]["targets"][0]["POSITION"] = model.add(F32, &[[20, 0, 0]; 3]).into();
    model.push("meshes", other).set(
        "nodes",
        json!([0, 1].map(|mesh| json!({"mesh": mesh, "weights": [1]}))),
    );
    let mut scene = model.scene(full_reader());
    assert_eq!(
        [0.0, 10.0, 20.0].map(|x| hits_triangle(&mut scene, x)),
        [None, Some(true), Some(true)]
    );
}

#[test]
fn a_mesh_whose_targets_cannot_be_used_is_picked_by_its_box() {
    let mut models = [(); 5].map(|()| sliding());
    models[0].compress(1);
    models[1].set("accessors/1/count", 2);
    models[2].set("buffers/0/uri", "absent.bin");
    models[3].binary[36..40].copy_from_slice(&f32::NAN.to_le_bytes());
    // Far more zeros than the limits allow.
    for accessor in ["accessors/0", "accessors/1"] {
        models[4]
            .set(&format!("{accessor}/bufferView"), ())
            .set(&format!("{accessor}/count"), 1 << 30);
    }
    for model in models {
        assert!(
            matches!(model.notes()[..], [Note::NoTriangles { .. }]),
            "{:?}",
            model.notes()
        );
        assert_eq!(
            hits_triangle(&mut model.scene(full_reader()), 5.0),
            Some(false)
        );
    }
}
