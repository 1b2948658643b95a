//! Free-form values at the edges of what JSON holds.

use pleach::gltf::{Error, Format};
use pleach::{Scene, Value};

use crate::support::{Holds, assert_same, load, one_node, save, save_as};

struct Place {
    /// What an error calls it.
    name: &'static str,
    deepest: usize,
    scene_with: fn(Value) -> Scene,
}

const PLACES: [Place; 3] = [
    Place {
        name: "its extras",
        deepest: 124,
        scene_with: |value| {
            let (mut scene, node) = one_node();
            scene.node_mut(node).unwrap().set_extras(Some(value));
            scene
        },
    },
    Place {
        name: "its metadata \"key\"",
        deepest: 120,
        scene_with: |value| {
            let (mut scene, node) = one_node();
            scene.node_mut(node).unwrap().set_metadata("key", value);
            scene
        },
    },
    Place {
        name: "its component \"holds\"",
        deepest: 119,
        scene_with: |value| {
            let (mut scene, node) = one_node();
            scene.insert_component(node, Holds(value)).unwrap();
            scene
        },
    },
];

fn assert_refused(place: &Place, value: Value, cause: &str) {
    let error = save_as(&(place.scene_with)(value), Format::Gltf).unwrap_err();
    let message = error.to_string();
    assert!(matches!(error, Error::Unsavable { .. }), "{message}");
    assert!(
        message.contains(place.name) && message.contains(cause),
        "{message}"
    );
}

#[test]
fn what_json_cannot_hold_is_refused_with_its_place() {
    for place in &PLACES {
        assert_refused(place, f64::NAN.into(), "not finite");
        assert_refused(place, vec![1.0, f64::NEG_INFINITY].into(), "not finite");
        for whole in [i128::from(u64::MAX) + 1, i128::from(i64::MIN) - 1] {
            assert_refused(
                place,
                Value::from_iter([("n", Value::Integer(whole))]),
                "64 bits",
            );
        }
    }
}

#[test]
fn nesting_is_saved_exactly_as_deep_as_it_loads() {
    let wraps: [fn(Value) -> Value; 2] = [|v| vec![v].into(), |v| Value::from_iter([("k", v)])];
    for (place, wrap) in PLACES
        .iter()
        .flat_map(|place| wraps.map(|wrap| (place, wrap)))
    {
        let deepest = (0..place.deepest).fold("core".into(), |inner, _| wrap(inner));
        let mut scene = (place.scene_with)(Value::clone(&deepest));
        let file = String::from_utf8(save(&scene)).unwrap();
        assert_same(&mut scene, &mut load(file.as_bytes()), place.name);

        assert_refused(place, wrap(deepest), "nested");
        let deeper = file.replace("\"core\"", "[]");
        assert!(pleach::gltf::Document::from_slice(deeper.as_bytes()).is_err());
    }
}
