//! An editor: commands with undo and redo, a property panel, and a save with a component in it.

use std::error::Error;

use pleach::gltf::{Codecs, Document, Format, Saver};
use pleach::{Aabb, Component, NodeId, NodeMap, Property, Scene, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone)]
struct Door {
    speed: f32,
    key: NodeId,
}

impl Component for Door {
    fn name() -> &'static str {
        "door"
    }

    /// A copy of a door takes the copy of its key.
    fn remap(&mut self, map: &NodeMap) {
        self.key = map.resolve(self.key);
    }

    fn properties() -> Vec<Property<Self>> {
        let speed = Property::new("speed", "Speed", |d: &Self| d.speed, |d, n| d.speed = n);
        vec![speed.with_range(0.0..=10.0)]
    }
}

fn codecs() -> Codecs {
    let mut codecs = Codecs::new();
    codecs.register(
        "door",
        |door: &Door, context| {
            let key = context.value_of_node(door.key);
            Ok(Value::from_iter([
                ("speed", door.speed.into()),
                ("key", key),
            ]))
        },
        |value, context| {
            let speed = value.get("speed").and_then(Value::as_f64);
            Ok(Door {
                speed: speed.ok_or("it has no speed")? as f32,
                key: context.node_of(value.get("key").ok_or("it has no key")?),
            })
        },
    );
    codecs
}

/// Runs a command as one step to undo. One that fails half way leaves nothing behind.
fn run<T>(
    scene: &mut Scene,
    name: &str,
    command: impl FnOnce(&mut Scene) -> Result<T>,
) -> Result<T> {
    scene.begin_undo_step(name)?;
    let outcome = command(scene);
    match outcome {
        Ok(_) => scene.end_undo_step()?,
        Err(_) => scene.abandon_undo_step()?,
    }
    outcome
}

/// Edits a level, saves it, and returns what loads from that.
fn session() -> Result<Scene> {
    let mut scene = Scene::new();
    let [room, gate] = run(&mut scene, "Build", |scene| {
        let cube = Some(scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3]))?);
        let (room, gate) = (scene.spawn(None)?, scene.spawn(None)?);
        let key = scene.spawn(Some(gate))?;
        scene.node_mut(room)?.set_name("room").set_scale([2.0; 3]);
        scene.node_mut(gate)?.set_name("gate").set_geometry(cube)?;
        scene.node_mut(key)?.set_name("key");
        scene.insert_component(gate, Door { speed: 1.0, key })?;
        Ok([room, gate])
    })?;
    run(&mut scene, "Move into the room", |scene| {
        Ok(scene.set_parent_keep_world(gate, Some(room))?)
    })?;
    run(&mut scene, "Duplicate", |scene| {
        let copy = scene.clone_tree(gate)?.roots()[0];
        scene.move_after(copy, gate)?;
        let mut node = scene.node_mut(copy)?;
        node.set_name("back gate").translate([0.0, 0.0, 3.0]);
        node.set_field("door.speed", 2.5)?;
        Ok(())
    })?;
    run(&mut scene, "Delete", |scene| Ok(scene.despawn_tree(room)?))?;

    // Handles work again once their nodes are back.
    scene.undo()?;
    scene.undo()?;
    scene.redo()?;
    println!(
        "Undo {:?}, or redo {:?}",
        scene.undo_steps().next(),
        scene.redo_steps().next()
    );
    let selected = scene.node(gate)?;
    for field in selected.fields() {
        println!("{:18} {:?}", field.label(), selected.field(field.id())?);
    }

    let (codecs, mut file) = (codecs(), Vec::new());
    let saver = Saver::new().with_codecs(&codecs);
    println!("{}", saver.write(&scene, Format::Gltf, &mut file)?);
    // A loaded scene has handles of its own. Stable ids are what carries over.
    Ok(Document::from_slice(&file)?.into_scene_with(&codecs)?.0)
}

fn main() -> Result<()> {
    println!("{:?}", session()?);
    Ok(())
}

#[test]
fn the_loaded_level_has_the_copy_with_its_own_key() -> Result<()> {
    let scene = session()?;
    let copy = scene.node(scene.find("back gate").unwrap())?;
    let door: &Door = copy.component().unwrap();
    assert_eq!((scene.len(), copy.world_position().z), (5, 6.0));
    assert_eq!((door.speed, Some(door.key)), (2.5, copy.find("key")));
    Ok(())
}
