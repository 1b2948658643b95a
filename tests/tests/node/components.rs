//! Components, and when their hooks run.

use pleach::{Error, Match, NodeId, Scene};

use crate::probes::*;

/// root > {a > a1, b}, each with a probe of its name, and `a` with a second one.
pub(crate) fn probed() -> (Scene, [NodeId; 4], Log) {
    let (mut scene, log) = (Scene::new(), Log::new());
    let [root, a, a1] = scene.chain();
    let b = scene.spawn(Some(root)).unwrap();
    for (id, label) in [(b, "b"), (a1, "a1"), (root, "root"), (a, "a")] {
        scene.insert_component(id, log.probe::<0>(label)).unwrap();
    }
    scene.insert_component(a, log.probe::<1>("a'")).unwrap();
    log.take();
    (scene, [root, a, a1, b], log)
}

#[test]
fn a_replacement_detaches_the_old_one_first_and_goes_last() -> Outcome {
    let (mut scene, log) = (Scene::new(), Log::new());
    let id = scene.spawn(None)?;
    assert!(scene.insert_component(id, log.probe::<0>("X1"))?.is_none());
    assert!(scene.insert_component(id, log.probe::<1>("Y"))?.is_none());
    let old = scene.insert_component(id, log.probe::<0>("X2"))?;
    assert_eq!(old.unwrap().label, "X1");
    assert_eq!(
        log.take(),
        ["attach X1", "attach Y", "detach X1", "attach X2"]
    );

    let listed = scene.node(id)?.components().map(|c| {
        (
            c.downcast_ref::<Probe<0>>().map(|p| p.label),
            c.downcast_ref::<Probe<1>>().map(|p| p.label),
        )
    });
    assert_eq!(
        Vec::from_iter(listed),
        [(None, Some("Y")), (Some("X2"), None)]
    );
    Ok(())
}

#[test]
fn a_component_is_changed_in_place_and_removed_once() -> Outcome {
    let (mut scene, [_, a, _, b], log) = probed();
    scene
        .node_mut(a)?
        .component_mut::<Probe<1>>()
        .unwrap()
        .label = "edited";
    assert!(scene.node_mut(b)?.component_mut::<Probe<1>>().is_none());
    assert_eq!(
        scene.find(Match::new().with_component::<Probe<1>>()),
        Some(a)
    );

    assert!(scene.remove_component::<Probe<1>>(a)?.is_some());
    assert!(scene.remove_component::<Probe<1>>(a)?.is_none());
    assert_eq!(log.take(), ["detach edited"]);
    assert_eq!(scene.find(Match::new().with_component::<Probe<1>>()), None);
    assert_eq!(scene.node(a)?.component::<Probe<0>>().unwrap().label, "a");
    Ok(())
}

#[test]
fn a_dead_node_takes_no_component_and_no_event() -> Outcome {
    let (mut scene, log) = (Scene::new(), Log::new());
    let dead = scene.spawn(None)?;
    scene.despawn(dead)?;
    let refusal = Some(Error::DeadNode(dead));
    assert_eq!(
        scene.insert_component(dead, log.probe::<0>("late")).err(),
        refusal
    );
    assert_eq!(scene.remove_component::<Amount>(dead).err(), refusal);
    assert_eq!(scene.emit(dead, &1).err(), refusal);
    assert_eq!(scene.update_subtree(dead).err(), refusal);
    assert_eq!(log.take(), NOTHING);
    Ok(())
}

#[test]
fn moving_a_node_or_dropping_the_scene_runs_no_hook() -> Outcome {
    let (mut scene, [_, a, _, b], log) = probed();
    scene.detach(a)?;
    scene.set_parent(a, Some(b))?;
    drop(scene);
    assert_eq!((log.take().len(), log.holders()), (0, 0));
    Ok(())
}

#[test]
fn every_way_of_despawning_detaches_from_the_leaves_up_and_last_first() -> Outcome {
    let ways: [fn(&mut Scene, [NodeId; 4]); 3] = [
        |scene, [root, ..]| scene.despawn_tree(root).unwrap(),
        |scene, [root, a, ..]| scene.despawn_tree_batch(&[root, a, root]).unwrap(),
        |scene, _| scene.clear(),
    ];
    for despawn in ways {
        let (mut scene, nodes, log) = probed();
        despawn(&mut scene, nodes);
        assert_eq!(
            log.take(),
            [
                "detach b",
                "detach a1",
                "detach a'",
                "detach a",
                "detach root"
            ]
        );
        assert_eq!(log.holders(), 0);
        assert_valid(&scene);
    }

    let (mut scene, [_, a, a1, _], log) = probed();
    scene.despawn(a)?;
    assert_eq!(log.take(), ["detach a'", "detach a"]);
    assert_eq!(scene.node(a1)?.components().count(), 1);
    Ok(())
}

#[test]
fn a_hook_has_its_live_node_without_itself_on_it() -> Outcome {
    let mut scene = Scene::new();
    let [parent, child] = scene.chain();
    let script = Script {
        attach: |context| {
            assert!(context.node().component::<Script>().is_none());
            assert_eq!(context.node().component(), Some(&Amount(3)));
            context.node_mut().set_name("attached");
        },
        detach: |context| {
            let (name, parent) = (
                context.node().name().to_owned(),
                context.node().parent().unwrap(),
            );
            context.other_mut(parent).unwrap().add_tag(&name);
            context.node_mut().add_tag("last words").on(|_, (): &()| {});
        },
        ..Script::IDLE
    };
    scene.insert_component(child, Amount(3))?;
    scene.insert_component(child, script)?;
    assert!(scene.node(child)?.component::<Script>().is_some());
    scene.despawn_tree(child)?;
    assert!(scene.node(parent)?.has_tag("attached"));
    assert_valid(&scene);
    Ok(())
}
