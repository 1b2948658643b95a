//! What hooks can rely on when a clone, a graft or a restore runs them.

use std::sync::{Arc, Mutex};

use pleach::{Cause, Component, Context, NodeId, NodeMap, Scene, Tick};

use crate::probes::*;

#[derive(Clone, Default)]
struct Diary(Arc<Mutex<Vec<Cause>>>);

impl Diary {
    fn write(&self, context: &Context<'_>) {
        self.0.lock().unwrap().push(context.cause());
    }
}

impl Component for Diary {
    const TICK: Option<Tick<Self>> = Some(|diary, context, _| {
        diary.write(context);
        Ok(())
    });

    fn on_attach(&mut self, context: &mut Context<'_>) {
        self.write(context);
    }

    fn on_detach(&mut self, context: &mut Context<'_>) {
        self.write(context);
    }
}

#[test]
fn a_hook_is_told_which_call_it_runs_for() -> Outcome {
    use Cause::*;
    let (mut scene, diary) = (Scene::new(), Diary::default());
    let (node, listening) = (scene.spawn(None)?, diary.clone());
    scene.insert_component(node, diary.clone())?;
    scene.tick(0.0);
    scene
        .node_mut(node)?
        .once(move |context, (): &()| listening.write(context));
    scene.emit(node, &())?;
    scene.restore(&scene.snapshot())?;
    let copy = scene.clone_tree(node)?.get(node).unwrap();
    scene.remove_component::<Diary>(copy)?;
    let mut host = Scene::new();
    host.graft(None, &mut scene)?;
    host.clear();
    let expected = [
        Insert, Tick, Event, Restore, Restore, Clone, Remove, Graft, Graft, Despawn,
    ];
    assert_eq!(*diary.0.lock().unwrap(), expected);
    Ok(())
}

#[derive(Clone)]
struct Target(NodeId);

impl Component for Target {
    fn remap(&mut self, map: &NodeMap) {
        self.0 = map.get(self.0).unwrap();
    }
}

/// Checks that its first child targets its own node.
#[derive(Clone)]
struct Overseer;

impl Component for Overseer {
    fn on_attach(&mut self, context: &mut Context<'_>) {
        let child = context.node().children().next().unwrap();
        let child = context.scene().node(child).unwrap();
        assert_eq!(child.component::<Target>().unwrap().0, context.id());
        context.node_mut().add_tag("checked");
    }
}

#[test]
fn an_attach_hook_finds_the_handles_of_later_components_remapped() -> Outcome {
    let mut scene = Scene::new();
    let [parent, child] = scene.chain();
    scene.insert_component(child, Target(parent))?;
    scene.insert_component(parent, Overseer)?;
    scene.node_mut(parent)?.remove_tag("checked");
    let copy = scene.clone_tree(parent)?.get(parent).unwrap();
    assert!(scene.node(copy)?.has_tag("checked"));
    Ok(())
}

#[derive(Clone)]
struct Fuse;

impl Component for Fuse {
    fn on_detach(&mut self, context: &mut Context<'_>) {
        let node = context.id();
        context.defer(move |scene| scene.despawn_tree(node));
    }
}

#[test]
fn an_undo_drops_the_edits_of_the_components_that_it_undoes() -> Outcome {
    let mut scene = Scene::new();
    let node = scene.spawn(None)?;
    let before = scene.snapshot();
    scene.insert_component(node, Fuse)?;
    scene.restore(&before)?;
    assert!(scene.contains(node));
    Ok(())
}

#[test]
fn a_scene_that_a_deferred_edit_swaps_out_still_runs_its_own() -> Outcome {
    let (mut scene, shelf) = (Scene::new(), Arc::new(Mutex::new(Scene::new())));
    let (node, aside) = (scene.spawn(None)?, Arc::clone(&shelf));
    scene.insert_component(node, Fuse)?;
    scene.node_mut(node)?.once(move |context, (): &()| {
        context.defer(move |scene| {
            std::mem::swap(scene, &mut aside.lock().unwrap());
            Ok(())
        });
    });
    scene.emit(node, &())?;
    let mut old = shelf.lock().unwrap();
    old.remove_component::<Fuse>(node)?;
    assert!(old.is_empty());
    Ok(())
}

#[test]
fn many_listeners_for_one_event_take_linear_time() -> Outcome {
    let mut scene = Scene::new();
    let bus = scene.spawn(None)?;
    for _ in 0..300_000 {
        scene.node_mut(bus)?.once(|context, (): &()| {
            let order = context.node().sub_order();
            context.node_mut().set_sub_order(order + 1);
        });
    }
    scene.emit(bus, &())?;
    let bus = scene.node(bus)?;
    assert_eq!((bus.sub_order(), bus.total_listener_count()), (300_000, 0));
    Ok(())
}
