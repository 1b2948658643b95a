//! The names of layers.

use pleach::{Error, Layers, Limit, Scene};

use crate::probes::*;

fn with_layers(names: impl IntoIterator<Item = impl ToString>) -> Scene {
    let mut scene = Scene::new();
    for name in names {
        scene.define_layer(&name.to_string()).unwrap();
    }
    scene
}

#[test]
fn names_take_the_bits_in_turn() -> Outcome {
    let mut scene = with_layers(["hud", "fx", "hud", "default"]);
    let names = Vec::from_iter(
        scene
            .layer_names()
            .map(|(name, layer)| (name, layer.bits())),
    );
    assert_eq!(names, [("default", 1), ("hud", 2), ("fx", 4)]);
    assert_eq!(scene.layer_mask(["hud", "fx"]), Some(6.into()));
    assert_eq!(scene.layer_mask([]), Some(Layers::NONE));
    assert_eq!(
        [scene.layer_mask(["hud", "sky"]), scene.layer("sky")],
        [None; 2]
    );
    assert_eq!(scene.define_layer("fx")?, Layers::ALL & !Layers::from(!4));
    Ok(())
}

#[test]
fn an_empty_name_and_one_past_the_last_bit_are_refused() {
    let mut scene = with_layers(1..=30);
    assert_eq!(scene.define_layer(""), Err(Error::EmptyLayerName));
    assert_eq!(scene.define_layer("31"), Ok(0x8000_0000.into()));
    assert_eq!(scene.define_layer("32"), Err(Error::Limit(Limit::Layers)));
    assert_eq!(scene.define_layer("1"), Ok(2.into()));
    assert_eq!(scene.layer_names().count(), 32);
}

#[test]
fn a_name_outlives_a_restore_and_a_clear() -> Outcome {
    let mut scene = Scene::new();
    let snapshot = scene.snapshot();
    let hud = scene.define_layer("hud")?;
    scene.restore(&snapshot)?;
    scene.clear();
    assert_eq!(scene.layer("hud"), Some(hud));
    Ok(())
}

#[test]
fn grafted_layers_go_by_their_names() -> Outcome {
    let (mut host, mut donor) = (
        with_layers(["hud", "fx"]),
        with_layers(["fx", "water", "hud"]),
    );
    let unnamed = 1 << 20;
    let there_and_here = [
        (1, 1),
        (2, 4),
        (4, 8),
        (8, 2),
        (1 | 2 | 8, 7),
        (2 | unnamed, 4 | unnamed),
        (0, 0),
        (!0, !0),
    ];
    for (there, _) in there_and_here {
        let id = donor.spawn(None)?;
        donor.node_mut(id)?.set_layers(there);
    }
    host.graft(None, &mut donor)?;
    let here = host
        .nodes()
        .map(|id| host.node(id).unwrap().layers().bits());
    assert_eq!(Vec::from_iter(here), there_and_here.map(|(_, here)| here));
    assert_eq!(host.layer("water"), Some(8.into()));
    Ok(())
}

#[test]
fn a_graft_that_needs_too_many_names_changes_neither_scene() -> Outcome {
    let (mut host, mut donor, log) = (
        with_layers(1..=30),
        with_layers(["fits", "does not"]),
        Log::new(),
    );
    let id = donor.spawn(None)?;
    donor.insert_component(id, log.probe::<0>("guest"))?;
    assert_eq!(
        host.graft(None, &mut donor).err(),
        Some(Error::Limit(Limit::Layers))
    );
    assert_eq!((host.len(), donor.len(), host.layer("fits")), (0, 1, None));
    assert_eq!(log.take(), ["attach guest"]);
    Ok(())
}

#[test]
fn a_grafted_mask_of_all_but_one_layer_still_leaves_that_out() -> Outcome {
    let (mut host, mut donor) = (with_layers(["fx", "hud"]), with_layers(["hud"]));
    let (node, hud) = (donor.spawn(None)?, donor.layer("hud").unwrap());
    donor.node_mut(node)?.set_layers(!hud);
    let node = host.graft(None, &mut donor)?.get(node).unwrap();
    assert_eq!(host.node(node)?.layers(), !host.layer("hud").unwrap());
    Ok(())
}

#[test]
fn layers_work_as_sets() {
    let [a, b] = [0b011, 0b110].map(Layers::from_bits);
    assert_eq!(
        [a & b, a | b, a ^ b, a - b].map(u32::from),
        [0b010, 0b111, 0b101, 0b001]
    );
    assert!(a.contains(a & b) && !a.contains(b) && (a - a).is_empty() && !a.is_empty());
    let mut all = a;
    all |= b;
    all -= Layers::DEFAULT;
    assert_eq!(all, b);
}
