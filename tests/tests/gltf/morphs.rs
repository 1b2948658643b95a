//! A box holds its mesh at every weight that the file gives it.

use pleach::gltf::{Note, Reader};
use serde_json::json;

use crate::model::{F32, I8, Model, assert_box};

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
    assert!(matches!(model.notes()[..], [Note::NoTriangles { .. }]));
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
        assert_eq!(document.notes().len(), notes);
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
        let notes = |model: &Model| {
            Reader::new()
                .read_slice(&model.file())
                .unwrap()
                .notes()
                .to_vec()
        };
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
