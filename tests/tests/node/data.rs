//! Names, tags and free-form data.

use pleach::{Scene, Value};

use crate::probes::*;

#[test]
fn tags_are_a_sorted_set() -> Outcome {
    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    let mut node = scene.node_mut(id)?;
    node.add_tag("oak")
        .add_tag("door")
        .add_tag("oak")
        .add_tag("red")
        .remove_tag("red")
        .remove_tag("pine");
    assert_eq!(Vec::from_iter(node.as_ref().tags()), ["door", "oak"]);
    assert!(node.as_ref().has_tag("oak") && !node.as_ref().has_tag("red"));
    Ok(())
}

#[test]
fn metadata_extras_and_the_prefab_are_kept_apart() -> Outcome {
    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    let mut node = scene.node_mut(id)?;
    node.set_metadata("weight", 2)
        .set_metadata("colour", "red")
        .set_metadata("weight", 2.5);
    node.set_extras(Some(Value::Null))
        .set_prefab_source(Some("hut"));
    let entries = Vec::from_iter(node.as_ref().metadata_entries());
    assert_eq!(
        entries,
        [("colour", &"red".into()), ("weight", &2.5.into())]
    );

    assert_eq!(node.remove_metadata("colour"), Some("red".into()));
    assert_eq!(node.remove_metadata("colour"), None);
    node.set_prefab_source(None);
    let node = node.as_ref();
    assert_eq!(
        (node.metadata("weight"), node.metadata("colour")),
        (Some(&2.5.into()), None)
    );
    assert_eq!(
        (node.extras(), node.prefab_source()),
        (Some(&Value::Null), None)
    );
    Ok(())
}

#[test]
fn a_value_gives_only_what_it_is() {
    let value = Value::from_iter([
        ("flag", Value::from(true)),
        ("least", i64::MIN.into()),
        ("greatest", u64::MAX.into()),
        ("half", 0.5_f32.into()),
        ("text", String::from("7").into()),
        ("list", vec![1, 2].into()),
    ]);
    let keys = ["flag", "least", "greatest", "half", "text", "list"];
    let all @ [flag, least, greatest, half, text, list] = keys.map(|key| value.get(key).unwrap());
    assert_eq!(
        all.map(Value::as_i64),
        [None, Some(i64::MIN), None, None, None, None]
    );
    assert_eq!(
        [least, half, text].map(Value::as_f64),
        [Some(i64::MIN as f64), Some(0.5), None]
    );
    assert_eq!([flag, least].map(Value::as_bool), [Some(true), None]);
    assert_eq!([text, half].map(Value::as_str), [Some("7"), None]);
    assert_eq!(
        [list, text].map(Value::as_list),
        [Some(&[1.into(), 2.into()][..]), None]
    );
    assert_eq!(*greatest, Value::Integer(u64::MAX.into()));
    assert_eq!([value.get("absent"), list.get("0")], [None; 2]);
}

#[test]
fn tags_come_from_any_text_and_can_be_cleared() -> Result<(), pleach::Error> {
    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    let mut node = scene.node_mut(id)?;
    node.set_tags(vec![String::from("b")])
        .add_tag(String::from("a"));
    assert!(node.as_ref().tags().eq(["a", "b"]));
    node.clear_tags();
    assert_eq!(scene.find(pleach::Match::new().with_tag("a")), None);
    Ok(())
}

#[test]
fn a_value_gives_a_u64_only_if_that_holds_it() {
    let values = [u64::MAX.into(), (-1).into(), Value::from(1.0)];
    assert_eq!(
        values.map(|value| value.as_u64()),
        [Some(u64::MAX), None, None]
    );
}
