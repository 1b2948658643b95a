//! An accessor with neither a view nor sparse values, which glTF fills with zeros.

use pleach::gltf::{Note, Reader};
use serde_json::json;

use crate::accessors::{row, xs};
use crate::instances::pair;
use crate::model::{F32, Model, U8, assert_box};
use crate::skins::bar;

#[test]
fn zeros_place_instances_and_weigh_joints_as_stored_ones_would() {
    let mut crowd = pair();
    crowd.set("accessors/1/bufferView", ());
    assert_box(crowd.bounds(), [0.0; 3], [1.0; 3]);
    assert_eq!(crowd.notes(), []);

    let mut rig = bar();
    rig.push(
        "accessors",
        json!({"type": "VEC4", "componentType": F32, "count": 3}),
    )
    .set_primitive("attributes/JOINTS_1", 1)
    .set_primitive("attributes/WEIGHTS_1", 4);
    assert_eq!((rig.bounds(), rig.notes()), (bar().bounds(), vec![]));
}

#[test]
fn zeros_serve_as_positions_and_as_indices() {
    let mut model = Model::of(F32, &[[5, 5, 5]; 3]);
    model.set("accessors/0/bufferView", ());
    assert_eq!(xs(&model), [[0; 3]]);
    let bounds = model.scene(Reader::new()).update().bounds().unwrap();
    assert_box(bounds, [0.0; 3], [5.0; 3]);

    let mut model = row(3);
    model.push(
        "accessors",
        json!({"type": "SCALAR", "componentType": U8, "count": 6}),
    );
    assert_eq!(xs(model.set_primitive("indices", 1)), [[0; 3]; 2]);
}

#[test]
fn only_an_extension_that_is_required_and_unknown_may_have_filled_them() {
    let notes_with = |key, name| {
        pair()
            .set("accessors/1/bufferView", ())
            .set(key, [name])
            .notes()
    };
    assert_eq!(notes_with("extensionsUsed", "X_packed"), []);
    assert_eq!(notes_with("extensionsRequired", "KHR_texture_basisu"), []);
    assert!(matches!(
        notes_with("extensionsRequired", "X_packed")[..],
        [Note::IgnoredExtension { .. }, Note::UnreadPlacement { .. }]
    ));
}
