//! The fields that a property panel edits.

use pleach::FieldValue::{Bool, Choice, Integer, Mask, Number, Text, Vector};
use pleach::{
    Authority, Component, Error, Euler, FieldKind, FieldValue, NodeId, NodeRef, Property, Scene,
};

use crate::probes::*;

#[derive(Clone, Debug, PartialEq)]
struct Lamp {
    dimming: f32,
    bulbs: u32,
    colour: [f32; 3],
}

impl Component for Lamp {
    fn name() -> &'static str {
        "lamp"
    }

    fn properties() -> Vec<Property<Self>> {
        vec![
            Property::new(
                "dimming",
                "Dimming",
                |c: &Self| c.dimming,
                |c, v| c.dimming = v,
            )
            .with_range(0.0..=0.1)
            .with_step(0.01),
            Property::new("bulbs", "Bulbs", |c: &Self| c.bulbs, |c, v| c.bulbs = v)
                .with_range(-5.0..=8.0),
            Property::new("colour", "Colour", |c: &Self| c.colour, |c, v| c.colour = v)
                .with_range(0.0..=1.0),
        ]
    }
}

fn lit() -> (Scene, NodeId) {
    let mut scene = Scene::new();
    let id = scene.spawn(None).unwrap();
    scene
        .insert_component(
            id,
            Lamp {
                dimming: 0.0,
                bulbs: 1,
                colour: X,
            },
        )
        .unwrap();
    (scene, id)
}

fn values(node: NodeRef<'_>) -> Vec<FieldValue> {
    node.fields()
        .iter()
        .map(|field| node.field(field.id()).unwrap())
        .collect()
}

#[test]
fn every_own_field_writes_its_attribute_and_no_other() -> Outcome {
    type Check = fn(NodeRef<'_>) -> bool;
    let own: [(&str, FieldValue, Check); 23] = [
        ("name", Text("door".into()), |n| n.name() == "door"),
        ("visible", Bool(false), |n| !n.is_visible()),
        ("enabled", Bool(false), |n| !n.is_enabled()),
        ("position", X.into(), |n| n.position() == X.into()),
        ("rotation", Vector([0.0, 90.0, 0.0]), |n| {
            n.world_direction().x < -0.9999
        }),
        ("scale", Y.into(), |n| n.scale() == Y.into()),
        ("pivot", Z.into(), |n| n.pivot() == Z.into()),
        ("authority", Choice(3), |n| {
            n.authority() == Authority::Physics
        }),
        ("layers", Mask(6), |n| n.layers().bits() == 6),
        ("opacity", Number(0.25), |n| n.opacity() == 0.25),
        ("blended", Bool(true), |n| n.is_blended()),
        ("render_order", Integer(-4), |n| n.render_order() == -4),
        ("sub_order", Integer(9), |n| n.sub_order() == 9),
        ("clips", Bool(true), |n| n.clips()),
        ("casts_shadow", Bool(false), |n| !n.casts_shadow()),
        ("receives_shadow", Bool(false), |n| !n.receives_shadow()),
        ("never_culled", Bool(true), |n| n.is_never_culled()),
        ("pickable", Bool(false), |n| !n.is_pickable()),
        ("hit_mode", Choice(3), |n| {
            n.hit_mode() == pleach::HitMode::AlphaMask
        }),
        ("collidable", Bool(false), |n| !n.is_collidable()),
        ("trigger", Bool(true), |n| n.is_trigger()),
        ("collision_layer", Mask(2), |n| n.collision().layer == 2),
        ("collision_mask", Mask(12), |n| n.collision().mask == 12),
    ];
    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    let (fields, mut expected) = (scene.node(id)?.fields(), values(scene.node(id)?));
    assert_eq!(fields.len(), own.len());
    for (index, (name, value, has_landed)) in own.into_iter().enumerate() {
        assert_eq!(
            (fields[index].id(), fields[index].component()),
            (name, None)
        );
        assert!(!fields[index].label().is_empty() && !has_landed(scene.node(id)?));
        scene.node_mut(id)?.set_field(name, value.clone())?;
        assert!(has_landed(scene.node(id)?), "{name}");
        expected[index] = value;
        assert_eq!(values(scene.node(id)?), expected, "{name}");
    }
    Ok(())
}

#[test]
fn the_rotation_is_in_degrees_about_x_y_and_z() -> Outcome {
    let (mut scene, id) = lit();
    let mut node = scene.node_mut(id)?;
    node.set_field("rotation", Vector([10.0, 20.0, 30.0]))?;
    assert_turn(
        node.as_ref().rotation(),
        Euler::from_degrees(20.0, 10.0, 30.0),
    );
    let Vector(degrees) = node.as_ref().field("rotation")? else {
        panic!("it is a vector");
    };
    assert_near(degrees.map(|n| n as f32), [10.0, 20.0, 30.0]);
    Ok(())
}

#[test]
fn each_choice_of_authority_has_its_name() -> Outcome {
    let (mut scene, id) = lit();
    let fields = scene.node(id)?.fields();
    let kind = fields
        .iter()
        .find(|field| field.id() == "authority")
        .map(|field| field.kind());
    let names = &[
        "manual",
        "animation",
        "kinematic",
        "physics",
        "blended",
        "constraint",
        "network",
    ];
    assert_eq!(kind, Some(FieldKind::Choice(names)));
    for (index, name) in names.iter().enumerate() {
        let owner = scene
            .node_mut(id)?
            .set_field("authority", Choice(index))?
            .as_ref()
            .authority();
        assert_eq!(format!("{owner:?}").to_lowercase(), *name);
    }
    Ok(())
}

#[test]
fn a_component_adds_its_fields_under_its_name() -> Outcome {
    let (mut scene, id) = lit();
    let fields = scene.node(id)?.fields();
    let [.., dimming, bulbs, colour] = &fields[..] else {
        panic!("{fields:?}");
    };
    assert_eq!(
        (dimming.id(), dimming.label(), dimming.component()),
        ("lamp.dimming", "Dimming", Some("lamp"))
    );
    assert_eq!(
        (dimming.range(), dimming.step(), bulbs.step()),
        (Some(0.0..=0.1), Some(0.01), None)
    );
    assert_eq!(
        [dimming, bulbs, colour].map(|f| f.kind()),
        [FieldKind::Number, FieldKind::Integer, FieldKind::Vector]
    );

    scene.add_propagation(|_, lamp: &Lamp| Total(lamp.bulbs as i32));
    scene.propagate();
    let mut node = scene.node_mut(id)?;
    for (field, value) in [
        (dimming, 0.1_f32.into()),
        (bulbs, Integer(8)),
        (colour, Y.into()),
    ] {
        node.set_field(field.id(), value.clone())?;
        assert_eq!(node.as_ref().field(field.id()), Ok(value));
    }
    assert_eq!(
        node.as_ref().component(),
        Some(&Lamp {
            dimming: 0.1,
            bulbs: 8,
            colour: Y
        })
    );
    assert_eq!(totals(&mut scene, [id]), [Some(8)]);

    scene.remove_component::<Lamp>(id)?;
    assert_eq!(
        scene.node(id)?.field("lamp.bulbs"),
        Err(Error::UnknownField)
    );
    Ok(())
}

#[test]
fn a_bad_id_kind_or_number_is_refused_and_changes_nothing() -> Outcome {
    use Error::{FieldOutOfRange, UnknownField, WrongFieldKind};
    let (mut scene, id) = lit();
    let before = (values(scene.node(id)?), scene.version());
    for (field, value, error) in [
        ("", Bool(true), UnknownField),
        ("bulbs", Integer(1), UnknownField),
        ("lamp", Integer(1), UnknownField),
        ("lampbulbs", Integer(1), UnknownField),
        ("lamp.watts", Integer(1), UnknownField),
        ("visible", Integer(1), WrongFieldKind),
        ("layers", Integer(1), WrongFieldKind),
        ("lamp.bulbs", Number(1.0), WrongFieldKind),
        ("opacity", Number(1.5), FieldOutOfRange),
        ("opacity", Number(f64::NAN), FieldOutOfRange),
        (
            "position",
            Vector([0.0, f64::INFINITY, 0.0]),
            FieldOutOfRange,
        ),
        ("position", Vector([1e39, 0.0, 0.0]), FieldOutOfRange),
        ("scale", Vector([1e39, 0.0, 0.0]), FieldOutOfRange),
        ("render_order", Integer(1 << 31), FieldOutOfRange),
        ("authority", Choice(7), FieldOutOfRange),
        ("lamp.dimming", 0.1_f32.next_up().into(), FieldOutOfRange),
        ("lamp.bulbs", Integer(9), FieldOutOfRange),
        ("lamp.bulbs", Integer(-1), FieldOutOfRange),
        ("lamp.colour", Vector([0.0, 0.0, 2.0]), FieldOutOfRange),
    ] {
        assert_eq!(
            scene.node_mut(id)?.set_field(field, value).err(),
            Some(error),
            "{field}"
        );
    }
    assert_eq!((values(scene.node(id)?), scene.version()), before);
    Ok(())
}

#[test]
fn an_end_of_a_range_is_taken_exactly_and_as_the_field_rounds_it() -> Outcome {
    #[derive(Clone)]
    struct Gauge(f64);
    impl Component for Gauge {
        fn name() -> &'static str {
            "gauge"
        }
        fn properties() -> Vec<Property<Self>> {
            vec![
                Property::new("level", "Level", |c: &Self| c.0, |c, v| c.0 = v)
                    .with_range(0.0..=0.1),
            ]
        }
    }
    let (mut scene, id) = lit();
    scene.insert_component(id, Gauge(0.0))?;
    let mut node = scene.node_mut(id)?;
    node.set_field("lamp.dimming", 0.1)?
        .set_field("gauge.level", 0.1)?;
    assert_eq!(node.as_ref().field("lamp.dimming"), Ok(0.1_f32.into()));
    assert_eq!(node.as_ref().field("gauge.level"), Ok(Number(0.1)));
    let refusal = node.set_field("gauge.level", 0.1_f32).err();
    assert_eq!(refusal, Some(Error::FieldOutOfRange));
    Ok(())
}

#[test]
fn writing_every_field_back_loses_nothing() -> Outcome {
    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    let far = [6_378_137.2, 0.0, 9e8 + 30.0];
    let mut node = scene.node_mut(id)?;
    node.set_local_matrix(SHEAR)
        .set_precise_position(far)
        .set_opacity(f32::NAN);
    let (matrix, version) = (
        node.as_ref().local_matrix(),
        node.as_ref().scene().version(),
    );
    for field in node.as_ref().fields() {
        let value = node.as_ref().field(field.id())?;
        node.set_field(field.id(), value)?;
    }
    let node = node.as_ref();
    assert_eq!(
        (node.local_matrix(), node.precise_position()),
        (matrix, far)
    );
    assert_eq!(node.scene().version(), version);
    Ok(())
}

#[test]
fn the_position_keeps_a_shear_and_is_f64_only_in_a_large_world() -> Outcome {
    let mut scene = Scene::new();
    let [root, child] = scene.chain();
    let is_kept = |scene: &mut Scene, id, position: [f64; 3]| {
        let mut node = scene.node_mut(id).unwrap();
        node.set_field("position", position).unwrap();
        assert_eq!(node.as_ref().position(), position.map(|n| n as f32).into());
        node.as_ref().field("position") == Ok(Vector(position))
    };
    let (near, far) = ([0.1, 0.0, 0.0], [6_378_137.2, 0.0, 9e8 + 30.0]);
    scene.node_mut(child)?.set_local_matrix(SHEAR);
    assert!(!is_kept(&mut scene, root, far) && !is_kept(&mut scene, child, near));

    scene.set_origin(far)?;
    assert!(!is_kept(&mut scene, child, [0.2, 0.0, 0.0]));
    assert!(is_kept(&mut scene, root, near) && is_kept(&mut scene, root, far));
    assert_eq!(scene.node(root)?.world_position(), [0.0; 3].into());
    assert!(is_kept(&mut scene, child, far) && is_kept(&mut scene, child, near));
    assert_eq!(
        scene.node(child)?.local_matrix().to_rows()[0],
        [1.0, 2.0, 0.0, 0.1]
    );
    Ok(())
}
