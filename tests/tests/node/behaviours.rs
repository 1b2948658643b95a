//! Components that run every frame.

use pleach::{Component, Scene, Tick};

use crate::components::probed;
use crate::probes::*;

fn ticked(scene: &mut Scene, log: &Log) -> String {
    log.take();
    scene.tick(0.5);
    log.take().join(" ").replace("tick ", "")
}

#[test]
fn behaviours_run_depth_first_as_the_tree_is_now() -> Outcome {
    let (mut scene, [root, a, a1, b], log) = probed();
    assert_eq!(ticked(&mut scene, &log), "root a a' a1 b");
    scene.move_to_end(a)?;
    assert_eq!(ticked(&mut scene, &log), "root b a a' a1");
    scene.insert_component(a, log.probe::<0>("new"))?;
    scene.remove_component::<Probe<0>>(root)?;
    assert_eq!(ticked(&mut scene, &log), "b a' new a1");
    scene.despawn(a1)?;
    let heir = scene.spawn(Some(b))?;
    scene.insert_component(heir, log.probe::<0>("heir"))?;
    assert_eq!(ticked(&mut scene, &log), "b heir a' new");
    assert_valid(&scene);
    Ok(())
}

#[test]
fn behaviours_keep_their_order_as_many_others_come_and_go() -> Outcome {
    let (mut scene, [_, a, _, b], log) = probed();
    for label in ["first", "second", "third"] {
        let mut guests = Vec::new();
        for _ in 0..200 {
            let guest = scene.spawn(Some(a))?;
            scene.insert_component(guest, log.probe::<0>("guest"))?;
            guests.push(guest);
        }
        scene.insert_component(b, log.probe::<1>(label))?;
        let expected = |guests| format!("root a a' a1 {}b {label}", "guest ".repeat(guests));
        assert_eq!(ticked(&mut scene, &log), expected(200));
        for guest in guests {
            scene.despawn(guest)?;
        }
        assert_eq!(ticked(&mut scene, &log), expected(0));
    }
    assert_valid(&scene);
    Ok(())
}

#[test]
fn disabled_and_detached_subtrees_rest_and_hidden_ones_do_not() -> Outcome {
    let (mut scene, [root, a, _, b], log) = probed();
    scene.node_mut(root)?.set_visible(false);
    scene.node_mut(a)?.set_enabled(false);
    assert_eq!(ticked(&mut scene, &log), "root b");
    scene.node_mut(a)?.set_enabled(true);
    scene.detach(b)?;
    assert_eq!(ticked(&mut scene, &log), "root a a' a1");
    Ok(())
}

#[test]
fn a_node_that_is_disabled_during_a_tick_misses_its_turn() -> Outcome {
    let (mut scene, [_, a, ..], log) = probed();
    scene.insert_component(
        a,
        Script {
            tick: |context| _ = context.node_mut().set_enabled(false),
            ..Script::IDLE
        },
    )?;
    scene.insert_component(a, log.probe::<2>("too late"))?;
    assert_eq!(ticked(&mut scene, &log), "root a a' b");
    Ok(())
}

#[test]
fn a_behaviour_that_despawns_its_node_lets_the_tick_finish() -> Outcome {
    let (mut scene, [_, a, ..], log) = probed();
    let expire = Script {
        tick: |context| {
            let own = context.id();
            context.defer(move |scene| scene.despawn_tree(own));
        },
        ..Script::IDLE
    };
    scene.insert_component(a, expire)?;
    assert_eq!(
        ticked(&mut scene, &log),
        "root a a' a1 b detach a1 detach a' detach a"
    );
    assert_eq!(ticked(&mut scene, &log), "root b");
    Ok(())
}

#[test]
fn a_behaviour_keeps_its_state_and_is_given_the_seconds() -> Outcome {
    #[derive(Clone)]
    struct Clock(f32);

    impl Component for Clock {
        const TICK: Option<Tick<Self>> = Some(|clock, context, seconds| {
            clock.0 += seconds;
            context.node_mut().set_position([clock.0, 0.0, 0.0]);
            Ok(())
        });
    }

    let mut scene = Scene::new();
    let [cart, load] = scene.chain();
    scene.insert_component(cart, Clock(0.0))?;
    scene.tick(0.25);
    scene.tick(0.75);
    assert_eq!(scene.update().node(load)?.world_position(), X.into());
    Ok(())
}

#[test]
fn a_failed_tick_becomes_a_diagnostic_and_the_others_still_run() -> Result<(), pleach::Error> {
    #[derive(Clone)]
    struct Follow(pleach::NodeId);
    impl Component for Follow {
        const TICK: Option<Tick<Self>> = Some(|follow, context, _| {
            let place = context.scene().node(follow.0)?.world_position();
            context.node_mut().set_position(place);
            Ok(())
        });
    }

    let mut scene = Scene::new();
    let [lost, dog, owner] = [(); 3].map(|()| scene.spawn(None).unwrap());
    scene.place(owner, [2.0; 3]);
    scene.insert_component(lost, Follow(pleach::NodeId::DEAD))?;
    scene.insert_component(dog, Follow(owner))?;
    scene.tick(1.0);
    let mut diagnostics = Vec::new();
    scene.drain_diagnostics(&mut diagnostics);
    let [pleach::Diagnostic::TickFailed { node, error, .. }] = &diagnostics[..] else {
        panic!("{diagnostics:?}")
    };
    assert_eq!(
        (*node, error),
        (lost, &pleach::Error::DeadNode(pleach::NodeId::DEAD))
    );
    assert_eq!(scene.position_of(dog), [2.0; 3]);

    let follow: &mut Follow = scene.node_mut(lost)?.into_component_mut().unwrap();
    follow.0 = dog;
    scene.tick(1.0);
    scene.drain_diagnostics(&mut diagnostics);
    assert_eq!((scene.position_of(lost), diagnostics), ([2.0; 3], vec![]));
    Ok(())
}
