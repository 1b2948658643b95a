//! Callers' values, derived down the hierarchy.

use pleach::{Component, NodeId, Scene, Tick};

use crate::probes::*;

/// A chain with these amounts, which the scene adds up.
pub(crate) fn summed<const N: usize>(amounts: [i32; N]) -> (Scene, [NodeId; N]) {
    let mut scene = Scene::new();
    let chain = scene.chain();
    for (id, amount) in chain.into_iter().zip(amounts) {
        scene.insert_component(id, Amount(amount)).unwrap();
    }
    scene.add_propagation(add_up);
    (scene, chain)
}

#[test]
fn values_add_up_and_start_again_below_a_node_without_one() -> Outcome {
    let (mut scene, all @ [_, middle, leaf]) = summed([4, 30, 200]);
    assert_eq!(totals(&mut scene, all), [4, 34, 234].map(Some));
    assert_eq!(scene.derived_changes::<Total>(), all);

    scene.remove_component::<Amount>(middle)?;
    assert_eq!(
        scene.node(middle)?.derived(),
        Some(&Total(34)),
        "until the next run"
    );
    assert_eq!(totals(&mut scene, all), [Some(4), None, Some(200)]);
    assert_eq!(scene.derived_changes::<Total>(), [middle, leaf]);
    scene.propagate();
    assert_eq!(scene.derived_changes::<Total>(), []);
    Ok(())
}

#[test]
fn only_what_may_have_changed_is_composed_and_only_what_did_is_listed() -> Outcome {
    let (mut scene, all @ [_, second, third, _]) = summed([1, 10, 100, 1000]);
    let composed = Log::new();
    let log = composed.clone();
    scene.add_propagation(move |above, own: &Amount| {
        log.push(own.0);
        add_up(above, own)
    });
    scene.propagate();
    assert_eq!(composed.take(), [1, 10, 100, 1000]);

    scene.node_mut(third)?.component_mut::<Amount>().unwrap().0 -= 1;
    scene.node_mut(second)?.component_mut::<Amount>().unwrap().0 += 1;
    scene.place(all[0], X);
    assert_eq!(totals(&mut scene, all), [1, 12, 111, 1111].map(Some));
    assert_eq!(composed.take(), [11, 99]);
    assert_eq!(scene.derived_changes::<Total>(), [second]);
    Ok(())
}

#[test]
fn values_follow_every_change_of_parent() -> Outcome {
    let (mut scene, [root, a, b, c]) = summed([1, 10, 100, 1000]);
    scene.propagate();
    scene.set_parent(b, Some(root))?;
    assert_eq!(totals(&mut scene, [b, c]), [101, 1101].map(Some));
    scene.detach(b)?;
    assert_eq!(totals(&mut scene, [b, c]), [100, 1100].map(Some));
    scene.set_parent_batch(&[(b, Some(a))])?;
    assert_eq!(totals(&mut scene, [b, c]), [111, 1111].map(Some));
    scene.insert_component(b, Amount(7))?;
    scene.despawn(b)?;
    assert_eq!(totals(&mut scene, [a, c]), [11, 1000].map(Some));
    assert_eq!(scene.derived_changes::<Total>(), [c]);
    Ok(())
}

#[test]
fn values_follow_a_clone_a_graft_a_restore_and_a_clear() -> Outcome {
    let (mut scene, all @ [root, middle, leaf]) = summed([4, 30, 200]);
    let snapshot = scene.snapshot();
    scene.propagate();
    let copy = scene.clone_tree(middle)?.get(leaf).unwrap();
    let (mut donor, [_, guest]) = summed([1, 2]);
    donor.propagate();
    let guest = scene.graft(Some(leaf), &mut donor)?.get(guest).unwrap();
    assert_eq!(totals(&mut scene, [copy, guest]), [230, 237].map(Some));

    scene.despawn(middle)?;
    scene.remove_component::<Amount>(root)?;
    scene.propagate();
    scene.restore(&snapshot)?;
    assert_eq!(totals(&mut scene, all), [4, 34, 234].map(Some));

    scene.clear();
    let all @ [_, child] = scene.chain();
    scene.insert_component(child, Amount(5))?;
    assert_eq!(totals(&mut scene, all), [None, Some(5)]);
    Ok(())
}

#[test]
fn propagations_run_side_by_side_and_are_replaced_and_removed_by_type() -> Outcome {
    let (mut scene, all @ [_, leaf]) = summed([4, 30]);
    scene.add_propagation(|above: Option<&String>, own: &Amount| {
        format!("{}/{}", above.map_or("", |path| path), own.0)
    });
    assert_eq!(totals(&mut scene, all), [4, 34].map(Some));
    scene.add_propagation(|_, own: &Amount| Total(-own.0));
    assert_eq!(totals(&mut scene, all), [-4, -30].map(Some));

    assert!(scene.remove_propagation::<Total>() && !scene.remove_propagation::<Total>());
    assert_eq!(totals(&mut scene, all), [None; 2]);
    assert_eq!(scene.derived_changes::<Total>(), []);
    assert_eq!(scene.node(leaf)?.derived::<String>().unwrap(), "/4/30");
    Ok(())
}

#[test]
fn a_component_that_changes_itself_in_a_tick_is_derived_again() -> Outcome {
    #[derive(Clone)]
    struct Age(i32);

    impl Component for Age {
        const TICK: Option<Tick<Self>> = Some(|age, _, _| {
            age.0 += 1;
            Ok(())
        });
    }

    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    scene.add_propagation(|_, age: &Age| Total(age.0));
    scene.insert_component(id, Age(0))?;
    scene.propagate();
    scene.tick(1.0);
    assert_eq!(totals(&mut scene, [id]), [Some(1)]);
    Ok(())
}
