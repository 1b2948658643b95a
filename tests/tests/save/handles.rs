//! The handles in saved components, whether or not a program has their codecs.

use pleach::gltf::{Codecs, Document, Importer};
use pleach::{Aabb, GeometryId, NodeId, Scene, Value};

use crate::support::{CODECS, Fires, Follows, Holds, all_nodes, load, load_with, save};

fn cube(half: f32) -> Aabb {
    Aabb::new([-half; 3], [half; 3])
}

/// A "gun" that follows its child, and fires the second geometry, of size 2.
fn gun() -> Vec<u8> {
    let mut scene = Scene::new();
    let [_, shell] = [5.0, 1.0].map(|half| scene.add_geometry(cube(half)).unwrap());
    let gun = scene.spawn(None).unwrap();
    let sight = scene.spawn(Some(gun)).unwrap();
    scene.node_mut(gun).unwrap().set_name("gun");
    scene.insert_component(gun, Follows(sight)).unwrap();
    scene.insert_component(gun, Fires(shell)).unwrap();
    save(&scene)
}

/// Has nodes and geometries with the ids and the indexes that the gun's file uses.
fn host() -> Scene {
    let mut scene = Scene::new();
    for _ in 0..3 {
        scene.spawn(None).unwrap();
        scene.add_geometry(cube(9.0)).unwrap();
    }
    scene
}

fn without_codecs(file: &[u8]) -> Scene {
    load_with(file, &Codecs::new()).unwrap()
}

#[track_caller]
fn assert_guns(scene: &Scene, count: usize) {
    let guns = Vec::from_iter(all_nodes(scene).filter(|node| node.name() == "gun"));
    assert_eq!(guns.len(), count);
    for gun in guns {
        assert_eq!(
            gun.component().map(|c: &Follows| c.0),
            gun.children().next()
        );
        let shell = gun.component::<Fires>().unwrap().0;
        assert_eq!(scene.geometry_bounds(shell), Ok(cube(1.0)));
    }
}

#[test]
fn they_follow_an_import_with_and_without_codecs() {
    let (document, mut scene) = (Document::from_slice(&gun()).unwrap(), host());
    let mut knowing = Importer::new(&document).with_codecs(&CODECS);
    knowing.import(&mut scene, None).unwrap();
    assert_guns(&scene, 1);
    Importer::new(&document).import(&mut scene, None).unwrap();
    assert_guns(&load(&save(&scene)), 2);
}

#[test]
fn unknown_ones_follow_a_graft_and_a_clone() {
    let mut scene = host();
    let map = scene.graft(None, &mut without_codecs(&gun())).unwrap();
    scene.clone_tree(map.roots()[0]).unwrap();
    assert_guns(&load(&save(&scene)), 2);
}

#[test]
fn unknown_ones_die_with_what_they_name() {
    let mut scene = without_codecs(&gun());
    let sight = scene.nodes().nth(1).unwrap();
    let id = scene.node(sight).unwrap().stable_id();
    scene.despawn(sight).unwrap();
    scene.remove_unused_geometries();
    // Others take their places.
    scene.spawn_with_stable_id(None, id).unwrap();
    for _ in 0..2 {
        scene.add_geometry(cube(9.0)).unwrap();
    }

    let scene = load(&save(&scene));
    let gun = scene.node(scene.find("gun").unwrap()).unwrap();
    assert_eq!(gun.component::<Follows>().unwrap().0, NodeId::DEAD);
    assert_eq!(gun.component::<Fires>().unwrap().0, GeometryId::DEAD);
    let dead = pleach::Error::DeadGeometry(GeometryId::DEAD);
    assert_eq!(scene.geometry_bounds(GeometryId::DEAD), Err(dead));
}

#[test]
fn they_are_found_at_any_depth_and_only_by_their_whole_form() {
    let handle = |id: u64| Value::from_iter([("PLEACH_node", id)]);
    let crowded = Value::from_iter([("PLEACH_node", 0), ("other", 0)]);
    let wordy = Value::from_iter([("PLEACH_node", "hello")]);
    let holding = |own: Value, dangling: Value| {
        let list = vec![own, dangling, crowded.clone(), wordy.clone(), 0.into()];
        Holds(Value::from_iter([("deep", list)]))
    };
    let mut tile = Scene::new();
    let node = tile.spawn(None).unwrap();
    let own = handle(tile.node(node).unwrap().stable_id().0);
    tile.insert_component(node, holding(own, handle(77)))
        .unwrap();

    let mut scene = host();
    scene
        .graft(None, &mut without_codecs(&save(&tile)))
        .unwrap();
    let scene = load(&save(&scene));
    let node = all_nodes(&scene).last().unwrap();
    let right = holding(handle(node.stable_id().0), Value::Null);
    assert_eq!(node.component(), Some(&right));
}
