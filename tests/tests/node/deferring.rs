//! Edits that hooks and listeners ask for.

use pleach::{Added, Context, Diagnostic, Error, Scene};

use crate::probes::*;

fn defer_note(context: &mut Context<'_>, log: &Log, text: &'static str) {
    let log = log.clone();
    context.defer(move |_| {
        log.push(text.into());
        Ok(())
    });
}

#[test]
fn edits_run_in_the_order_asked_after_every_listener() -> Outcome {
    let (mut scene, log) = (Scene::new(), Log::new());
    let id = scene.spawn(None)?;
    let [first, nested] = [log.clone(), log.clone()];
    let mut node = scene.node_mut(id)?;
    node.on(move |context, _: &u32| {
        context.defer(move |scene| scene.emit(id, &()));
        defer_note(context, &first, "second");
    });
    node.on(log.listener("listener"));
    node.on(move |context, (): &()| {
        nested.push("first".into());
        defer_note(context, &nested, "third");
    });
    scene.emit(id, &1_u32)?;
    assert_eq!(log.take(), ["listener(1)", "first", "second", "third"]);
    Ok(())
}

#[test]
fn a_failed_edit_is_a_diagnostic_and_the_rest_still_run() -> Outcome {
    let mut scene = Scene::new();
    let [parent, child] = scene.chain();
    scene.node_mut(child)?.on(move |context, (): &()| {
        context.defer(move |scene| scene.despawn(child));
        context.emit(child, ());
        context.defer(move |scene| scene.set_parent(child, None));
        context.defer(move |scene| scene.despawn(parent));
    });
    scene.emit(child, &())?;
    assert!(scene.is_empty());
    let [Diagnostic::DeferredEditFailed { node, error, .. }] = &diagnostics(&mut scene)[..] else {
        panic!("one edit failed");
    };
    assert_eq!((*node, error), (child, &Error::DeadNode(child)));
    Ok(())
}

#[test]
fn edits_wait_for_the_end_of_a_batch() -> Outcome {
    let mut scene = Scene::new();
    let [a, b, target] = [(); 3].map(|()| scene.spawn(None).unwrap());
    let heard = listen_to(&mut scene, &[b]);
    scene
        .node_mut(a)?
        .on(move |context, _: &Added| context.defer(move |scene| scene.despawn(b)));
    scene.set_parent_batch(&[(a, Some(target)), (b, Some(target))])?;
    assert_eq!(
        heard.take(),
        [Heard::Removed(b, None), Heard::Added(b, Some(target))]
    );
    assert_eq!(scene.children_of(target), [a]);
    Ok(())
}

#[test]
fn an_edit_that_a_detach_hook_asks_for_outlives_a_clear() -> Outcome {
    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    let leave_wreck = |context: &mut Context<'_>| {
        context.defer(|scene| {
            let wreck = scene.spawn(None)?;
            scene.node_mut(wreck)?.set_name("wreck");
            Ok(())
        });
    };
    scene.insert_component(
        id,
        Script {
            detach: leave_wreck,
            ..Script::IDLE
        },
    )?;
    scene.clear();
    assert!(scene.len() == 1 && scene.find("wreck").is_some());
    Ok(())
}

#[test]
fn a_long_chain_of_edits_does_not_recurse() {
    const LENGTH: usize = 30_000;

    fn grow(context: &mut Context<'_>) {
        let tip = context.id();
        if context.scene().len() < LENGTH {
            context.defer(move |scene| {
                let next = scene.spawn(Some(tip))?;
                scene
                    .insert_component(
                        next,
                        Script {
                            attach: grow,
                            ..Script::IDLE
                        },
                    )
                    .map(drop)
            });
        }
    }

    on_small_stack(|| {
        let mut scene = Scene::new();
        let id = scene.spawn(None).unwrap();
        scene
            .insert_component(
                id,
                Script {
                    attach: grow,
                    ..Script::IDLE
                },
            )
            .unwrap();
        assert_eq!(scene.len(), LENGTH);

        scene
            .node_mut(id)
            .unwrap()
            .on(move |context, &left: &usize| match left {
                0 => _ = context.node_mut().set_name("done"),
                _ => context.emit(id, left - 1),
            });
        scene.emit(id, &LENGTH).unwrap();
        assert_eq!(scene.find("done"), Some(id));
    });
}
