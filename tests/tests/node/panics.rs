//! A panic in a caller's code reaches the caller, and leaves the scene whole.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pleach::{Added, Component, Context, Joint, NodeId, Removed, Scene, Skin, Snapshot};

use crate::components::probed;
use crate::probes::*;
use crate::propagation::summed;

/// Panics without printing.
fn fail(why: &'static str) -> ! {
    resume_unwind(Box::new(why))
}

#[track_caller]
fn assert_fails<T>(scene: &mut Scene, why: &str, call: impl FnOnce(&mut Scene) -> T) {
    let payload = catch_unwind(AssertUnwindSafe(|| drop(call(scene)))).expect_err("a panic");
    assert_eq!(payload.downcast_ref::<&str>(), Some(&why));
    assert_valid(scene);

    // Nothing is left over for a later call, and deferred edits still run.
    let id = scene.spawn(None).unwrap();
    let mut node = scene.node_mut(id).unwrap();
    node.on(move |context, (): &()| context.defer(move |scene| scene.despawn(id)));
    scene.emit(id, &()).unwrap();
    assert!(!scene.contains(id));
}

#[test]
fn a_component_whose_attach_hook_panics_is_still_attached() -> Outcome {
    let (mut scene, [_, a, ..], log) = probed();
    let faulty = Script {
        attach: |_| fail("attach"),
        ..Script::IDLE
    };
    assert_fails(&mut scene, "attach", |scene| {
        scene.insert_component(a, faulty)
    });
    assert!(scene.node(a)?.component::<Script>().is_some());

    assert_fails(&mut scene, "attach", |scene| scene.clone_tree(a));
    assert_eq!((scene.len(), log.take().len()), (6, 3));
    Ok(())
}

#[test]
fn a_despawn_a_clear_a_restore_and_a_graft_finish_though_a_detach_hook_panics() -> Outcome {
    let faulty = Script {
        detach: |_| fail("detach"),
        ..Script::IDLE
    };
    let (mut scene, [root, _, a1, _], log) = probed();
    scene.insert_component(a1, faulty)?;
    let snapshot = scene.snapshot();

    assert_fails(&mut scene, "detach", |scene| scene.despawn_tree(root));
    assert_eq!((scene.len(), log.take().len()), (0, 5));
    scene.restore(&snapshot)?;
    assert_fails(&mut scene, "detach", Scene::clear);
    assert_eq!((scene.len(), log.take().len()), (0, 10));
    scene.restore(&snapshot)?;
    assert_fails(&mut scene, "detach", |scene| scene.restore(&snapshot));
    assert_eq!((scene.len(), log.take().len()), (4, 15));

    let mut host = Scene::new();
    assert_fails(&mut host, "detach", |host| host.graft(None, &mut scene));
    assert_eq!((host.len(), scene.len(), log.take().len()), (4, 0, 10));
    assert_valid(&scene);
    Ok(())
}

#[test]
fn the_other_behaviours_run_though_one_panics() -> Outcome {
    let (mut scene, [root, ..], log) = probed();
    scene.insert_component(
        root,
        Script {
            tick: |_| fail("tick"),
            ..Script::IDLE
        },
    )?;
    for _ in 0..2 {
        assert_fails(&mut scene, "tick", |scene| scene.tick(1.0));
        assert_eq!(log.take().len(), 5);
    }
    Ok(())
}

#[test]
fn a_listener_that_panics_stays_and_the_first_panic_is_the_one_that_carries_on() -> Outcome {
    let mut scene = Scene::new();
    let [parent, child] = scene.chain();
    scene.node_mut(child)?.once(|_, _: &Added| fail("once"));
    scene.node_mut(child)?.on(|_, _: &Added| fail("always"));
    let heard = listen_to(&mut scene, &[child]);
    assert_fails(&mut scene, "once", |scene| scene.set_parent(child, None));
    assert_fails(&mut scene, "always", |scene| {
        scene.set_parent(child, Some(parent))
    });
    assert_eq!(
        (heard.take().len(), scene.children_of(parent)),
        (4, vec![child])
    );
    Ok(())
}

#[test]
fn later_edits_run_though_a_deferred_one_panics() -> Outcome {
    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    scene.node_mut(id)?.on(move |context, (): &()| {
        context.defer(|_| fail("edit"));
        context.defer(move |scene| scene.despawn(id));
    });
    assert_fails(&mut scene, "edit", |scene| scene.emit(id, &()));
    assert!(scene.is_empty());
    Ok(())
}

/// Cannot be cloned while its switch is on.
struct Brittle(Arc<AtomicBool>);

impl Clone for Brittle {
    fn clone(&self) -> Self {
        if self.0.load(Ordering::Relaxed) {
            fail("clone");
        }
        Self(self.0.clone())
    }
}

impl Component for Brittle {
    fn on_detach(&mut self, context: &mut Context<'_>) {
        context.node_mut().set_name("detached");
    }
}

#[test]
fn a_copy_that_a_panicking_clone_cuts_short_changes_nothing() -> Outcome {
    let (mut scene, [root, _, a1, _], log) = probed();
    let switch = Arc::new(AtomicBool::new(false));
    scene.insert_component(a1, Brittle(switch.clone()))?;
    let snapshot = scene.snapshot();
    switch.store(true, Ordering::Relaxed);

    let before = format!("{scene:?}");
    assert_fails(&mut scene, "clone", |scene| scene.snapshot());
    assert_fails(&mut scene, "clone", |scene| scene.restore(&snapshot));
    assert_fails(&mut scene, "clone", |scene| scene.clone_tree(root));
    assert_eq!(format!("{scene:?}"), before);
    assert_eq!(log.take(), NOTHING);
    Ok(())
}

#[test]
fn a_propagation_catches_up_after_its_compose_panics() -> Outcome {
    let (mut scene, all @ [root, middle, _]) = summed([4, 30, 200]);
    scene.add_propagation(|above, own: &Amount| match own.0 {
        13 => fail("compose"),
        _ => add_up(above, own),
    });
    scene.propagate();
    scene.insert_component(root, Amount(5))?;
    scene.insert_component(middle, Amount(13))?;
    assert_fails(&mut scene, "compose", Scene::propagate);

    scene.insert_component(middle, Amount(30))?;
    assert_eq!(totals(&mut scene, all), [5, 35, 235].map(Some));
    assert_eq!(scene.derived_changes::<Total>(), all);
    Ok(())
}

/// A value whose `Drop` panics, while it is armed. Clones share that switch.
#[derive(Clone, Default)]
struct Bomb(Arc<AtomicBool>);

impl Bomb {
    fn set_armed(&self, is_armed: bool) {
        self.0.store(is_armed, Ordering::Relaxed);
    }

    fn copies(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

impl Drop for Bomb {
    fn drop(&mut self) {
        // The last one is the test's own, which never goes off.
        if self.0.load(Ordering::Relaxed) && self.copies() > 0 {
            fail("drop");
        }
    }
}

impl PartialEq for Bomb {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Component for Bomb {}

/// Gives a node two values that hold a bomb, so that one panic follows another.
type Plant = fn(&mut Scene, NodeId, &Bomb);

const PLANTS: [Plant; 3] = [
    |scene, node, bomb| {
        #[derive(Clone)]
        struct Second(#[expect(dead_code)] Bomb);
        impl Component for Second {}
        scene.insert_component(node, bomb.clone()).unwrap();
        scene.insert_component(node, Second(bomb.clone())).unwrap();
    },
    |scene, node, bomb| {
        for bomb in [bomb.clone(), bomb.clone()] {
            scene
                .node_mut(node)
                .unwrap()
                .on(move |_, (): &()| _ = bomb.copies());
        }
    },
    |scene, node, bomb| {
        #[derive(Clone)]
        struct Fuse(Arc<AtomicBool>);
        impl Component for Fuse {}
        scene.add_propagation(|_: Option<&Bomb>, fuse: &Fuse| Bomb(Arc::clone(&fuse.0)));
        scene
            .insert_component(node, Fuse(Arc::clone(&bomb.0)))
            .unwrap();
        scene.propagate();
    },
];

#[test]
fn a_removal_finishes_though_a_drop_panics_and_leaves_each_node_gone_or_whole() -> Outcome {
    type Removal = fn(&mut Scene, NodeId, &Snapshot);
    let removals: [(Removal, usize); 5] = [
        (|scene, rig, _| scene.despawn_tree(rig).unwrap(), 1),
        (|scene, rig, _| scene.despawn_tree_batch(&[rig]).unwrap(), 1),
        (|scene, rig, _| scene.despawn(rig).unwrap(), 2),
        (|scene, _, before| scene.restore(before).unwrap(), 1),
        (|scene, _, _| scene.clear(), 0),
    ];
    for (plant, (remove, left)) in PLANTS.into_iter().flat_map(|p| removals.map(|r| (p, r))) {
        let (mut scene, bomb) = (Scene::new(), Bomb::default());
        let [mesh] = scene.chain();
        let before = scene.snapshot();
        let [rig, hand] = scene.chain();
        scene.node_mut(hand)?.set_name("hand");
        scene
            .node_mut(mesh)?
            .set_skin(Some(Skin::new([Joint::new(hand)])))?;
        plant(&mut scene, rig, &bomb);
        scene.track_removals(true);

        bomb.set_armed(true);
        assert_fails(&mut scene, "drop", |scene| remove(scene, rig, &before));
        assert_eq!(
            (scene.len(), scene.contains(rig), bomb.copies()),
            (left, false, 0)
        );
        assert_eq!(scene.find("hand"), scene.contains(hand).then_some(hand));
        let mut removed = Vec::new();
        scene.drain_removals(&mut removed);
        assert!(
            [rig, hand, mesh]
                .iter()
                .all(|node| removed.contains(node) != scene.contains(*node))
        );
        scene.update();
        assert_valid(&scene);
    }
    Ok(())
}

#[test]
fn a_restore_finishes_though_the_drop_of_a_surviving_nodes_component_panics() -> Outcome {
    let (mut scene, bomb) = (Scene::new(), Bomb::default());
    let [node] = scene.chain();
    let before = scene.snapshot();
    PLANTS[0](&mut scene, node, &bomb);
    scene.place(node, X);
    bomb.set_armed(true);
    assert_fails(&mut scene, "drop", |scene| scene.restore(&before));
    assert_eq!((scene.position_of(node), bomb.copies()), ([0.0; 3], 0));
    Ok(())
}

#[test]
fn listeners_are_removed_though_their_drops_panic() -> Outcome {
    let removals: [fn(&mut Scene, NodeId); 2] = [
        |scene, node| _ = scene.node_mut(node).unwrap().off_all::<()>(),
        |scene, node| _ = scene.node_mut(node).unwrap().clear_listeners(),
    ];
    for remove in removals {
        let (mut scene, bomb) = (Scene::new(), Bomb::default());
        let [node] = scene.chain();
        PLANTS[1](&mut scene, node, &bomb);
        bomb.set_armed(true);
        assert_fails(&mut scene, "drop", |scene| remove(scene, node));
        assert_eq!(
            (scene.node(node)?.total_listener_count(), bomb.copies()),
            (0, 0)
        );
    }
    Ok(())
}

#[test]
fn an_event_reaches_the_other_listeners_though_the_drop_of_one_that_removed_itself_panics()
-> Outcome {
    let (mut scene, bomb) = (Scene::new(), Bomb::default());
    let [parent, node] = [scene.spawn(None)?, scene.spawn(None)?];
    let held = bomb.clone();
    scene.node_mut(node)?.on(move |context, _: &Removed| {
        held.set_armed(true);
        context.node_mut().off_all::<Removed>();
    });
    scene
        .node_mut(node)?
        .on(|context, _: &Added| _ = context.node_mut().set_name("heard"));
    assert_fails(&mut scene, "drop", |scene| {
        scene.set_parent(node, Some(parent))
    });
    assert_eq!(scene.node(node)?.name(), "heard");
    Ok(())
}

#[test]
fn a_propagation_is_replaced_though_the_drop_of_an_old_value_panics() -> Outcome {
    let (mut scene, bomb) = (Scene::new(), Bomb::default());
    let [node] = scene.chain();
    PLANTS[2](&mut scene, node, &bomb);
    scene.insert_component(node, Script::IDLE)?;
    bomb.set_armed(true);
    assert_fails(&mut scene, "drop", |scene| {
        scene.add_propagation(|_: Option<&Bomb>, _: &Script| Bomb::default());
    });
    bomb.set_armed(false);
    scene.propagate();
    assert_eq!(scene.node(node)?.derived().map(Bomb::copies), Some(0));
    Ok(())
}
