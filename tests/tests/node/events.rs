//! Listeners, the events of the hierarchy, and its log.

use pleach::{Added, Context, Removed, Scene};

use crate::probes::*;

#[test]
fn a_reparent_fires_removed_and_then_added_on_the_child_alone() -> Outcome {
    let mut scene = Scene::new();
    let ([p, c, below], q) = (scene.chain(), scene.spawn(None)?);
    let heard = listen_to(&mut scene, &[p, q, c, below]);
    scene.track_hierarchy_changes(true);
    scene.set_parent(c, Some(q))?;
    let expected = [Heard::Removed(c, Some(p)), Heard::Added(c, Some(q))];
    assert_eq!(heard.take(), expected);
    assert_eq!(logged_changes(&mut scene), expected);
    Ok(())
}

#[test]
fn the_same_parent_a_new_order_and_a_refused_move_fire_nothing() -> Outcome {
    let mut scene = Scene::new();
    let parent = scene.spawn(None)?;
    let all @ [a, b, c] = [(); 3].map(|()| scene.spawn(Some(parent)).unwrap());
    let heard = listen_to(&mut scene, &all);
    scene.track_hierarchy_changes(true);
    scene.set_parent(a, Some(parent))?;
    assert!(!scene.detach_child(a, b)?);
    assert!(
        scene
            .set_parent_batch(&[(a, Some(b)), (b, Some(a))])
            .is_err()
    );
    assert_eq!(scene.children_of(parent), all);
    scene.move_to_end(a)?;
    scene.move_before(c, b)?;
    assert_eq!((heard.take(), logged_changes(&mut scene)), (vec![], vec![]));
    Ok(())
}

#[test]
fn every_way_of_changing_parent_is_heard_and_logged_alike() -> Outcome {
    let mut scene = Scene::new();
    let ([p, c], [q, sibling]) = (scene.chain(), scene.chain());
    let heard = listen_to(&mut scene, &[c]);
    scene.track_hierarchy_changes(true);
    scene.detach(c)?;
    scene.detach(c)?;
    scene.set_parent(c, None)?;
    scene.move_after(c, sibling)?;
    scene.set_parent_at(c, Some(p), 0)?;
    scene.set_parent_keep_world(c, Some(q))?;
    scene.set_parent_batch(&[(c, None), (c, Some(p))])?;
    scene.despawn(p)?;

    let stays = [None, Some(q), Some(p), Some(q), None, Some(p)];
    let mut expected = vec![Heard::Removed(c, Some(p))];
    expected.extend(
        stays
            .iter()
            .flat_map(|&under| [Heard::Added(c, under), Heard::Removed(c, under)]),
    );
    expected.push(Heard::Added(c, None));
    assert_eq!(heard.take(), expected);
    expected.push(Heard::Removed(p, None));
    assert_eq!(logged_changes(&mut scene), expected);
    Ok(())
}

#[test]
fn listeners_see_the_change_complete() -> Outcome {
    let mut scene = Scene::new();
    let (child, new) = (scene.group(None, at(Y)), scene.group(None, at(X)));
    let seen = Log::new();
    let log = seen.clone();
    scene.node_mut(child)?.on(move |context, _: &Removed| {
        log.push((context.node().parent(), context.node().world_position()))
    });
    scene.set_parent_keep_world(child, Some(new))?;
    assert_eq!(seen.take(), [(Some(new), Y.into())]);
    Ok(())
}

#[test]
fn the_log_has_spawns_and_despawns_and_only_while_it_is_on() -> Outcome {
    let mut scene = Scene::new();
    scene.spawn(None)?;
    scene.track_hierarchy_changes(true);
    let [top, leaf] = scene.chain();
    scene.track_hierarchy_changes(true);
    scene.despawn_tree(top)?;
    let expected = [
        Heard::Added(top, None),
        Heard::Added(leaf, Some(top)),
        Heard::Removed(leaf, Some(top)),
        Heard::Removed(top, None),
    ];
    assert_eq!(logged_changes(&mut scene), expected);
    assert_eq!(logged_changes(&mut scene), []);

    scene.spawn(None)?;
    scene.track_hierarchy_changes(false);
    scene.spawn(None)?;
    scene.track_hierarchy_changes(true);
    assert_eq!(logged_changes(&mut scene), []);
    Ok(())
}

#[test]
fn a_despawn_drops_listeners_unheard() -> Outcome {
    let mut scene = Scene::new();
    let all @ [top, middle, _] = scene.chain();
    let heard = listen_to(&mut scene, &all);
    scene.despawn_tree(middle)?;
    assert_eq!(heard.holders(), 2);
    scene.clear();
    assert_eq!(
        (heard.take(), heard.holders(), scene.contains(top)),
        (vec![], 0, false)
    );
    Ok(())
}

#[test]
fn an_event_emitted_by_a_listener_waits_for_the_one_in_flight() -> Outcome {
    let (mut scene, log) = (Scene::new(), Log::new());
    let (id, mut note) = (scene.spawn(None)?, log.listener("L1"));
    scene.node_mut(id)?.on(move |context, &number: &u32| {
        note(context, &number);
        if number == 1 {
            context.emit(id, 2_u32);
        }
    });
    scene.node_mut(id)?.on(log.listener("L2"));
    scene.emit(id, &1_u32)?;
    assert_eq!(log.take(), ["L1(1)", "L2(1)", "L1(2)", "L2(2)"]);
    Ok(())
}

#[test]
fn a_removed_listener_is_skipped_at_once_and_an_added_one_waits() -> Outcome {
    let (mut scene, log, doomed) = (Scene::new(), Log::new(), Log::new());
    let (id, shared, to_remove) = (scene.spawn(None)?, log.clone(), doomed.clone());
    scene.node_mut(id)?.on(move |context, number: &u32| {
        shared.listener("L1")(context, number);
        for second in to_remove.take() {
            assert!(context.node_mut().off(second));
            context.node_mut().on(shared.listener("L3"));
        }
    });
    doomed.push(scene.node_mut(id)?.on(log.listener("L2")));
    scene.emit(id, &1_u32)?;
    assert_eq!(log.take(), ["L1(1)"]);
    scene.emit(id, &2_u32)?;
    assert_eq!(log.take(), ["L1(2)", "L3(2)"]);
    Ok(())
}

#[test]
fn a_listener_may_remove_itself_and_all_the_rest() -> Outcome {
    let (mut scene, log) = (Scene::new(), Log::new());
    let (id, shared) = (scene.spawn(None)?, log.clone());
    scene.node_mut(id)?.on(move |context, _: &u32| {
        _ = context
            .node_mut()
            .clear_listeners()
            .on(shared.listener("heir"))
    });
    scene.node_mut(id)?.on(log.listener("never"));
    scene.emit(id, &1_u32)?;
    scene.emit(id, &2_u32)?;
    assert_eq!((log.take(), log.holders()), (vec!["heir(2)".to_owned()], 1));
    assert_valid(&scene);
    Ok(())
}

#[test]
fn once_is_for_one_event_even_if_it_emits_another() -> Outcome {
    let (mut scene, log) = (Scene::new(), Log::new());
    let id = scene.spawn(None)?;
    let mut node = scene.node_mut(id)?;
    node.once(move |context: &mut Context<'_>, number: &u32| context.emit(id, number + 1));
    let (spent, cancelled) = (
        node.once(log.listener("once")),
        node.once(log.listener("never")),
    );
    node.on(log.listener("on"));
    assert!(node.off(cancelled));
    scene.emit(id, &1_u32)?;
    assert_eq!(log.take(), ["once(1)", "on(1)", "on(2)"]);
    assert!(!scene.node_mut(id)?.off(spent));
    Ok(())
}

#[test]
fn listeners_are_counted_called_and_removed_by_node_and_type() -> Outcome {
    let (mut scene, log) = (Scene::new(), Log::new());
    let [parent, child] = scene.chain();
    let above = scene.node_mut(parent)?.on(log.listener("parent"));
    listen_to(&mut scene, &[child]);
    let mut node = scene.node_mut(child)?;
    for label in ["first", "second"] {
        node.on(log.listener(label));
    }
    assert!(!node.off(above));
    scene.emit(child, &7_i64)?;
    scene.emit(child, &1_u32)?;
    assert_eq!(log.take(), ["first(1)", "second(1)"]);

    let counts = |n: pleach::NodeRef<'_>| {
        [
            n.listener_count::<u32>(),
            n.listener_count::<Added>(),
            n.total_listener_count(),
        ]
    };
    let mut node = scene.node_mut(child)?;
    assert_eq!(counts(node.as_ref()), [2, 1, 4]);
    assert_eq!(counts(node.off_all::<u32>().as_ref()), [0, 1, 2]);
    assert_eq!(counts(node.clear_listeners().as_ref()), [0; 3]);
    assert_eq!(counts(scene.node(parent)?), [1, 0, 1]);
    Ok(())
}
