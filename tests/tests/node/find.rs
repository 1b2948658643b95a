//! Finding nodes by name, tag, component and geometry.

use pleach::{Match, NodeId, Scene, Transform};
use rand::Rng;

use crate::probes::*;

fn all<'m>(scene: &Scene, wanted: impl Into<Match<'m>>) -> Vec<NodeId> {
    let mut found = Vec::from_iter(scene.roots());
    scene.find_all(wanted, &mut found);
    found
}

#[test]
fn a_search_leaves_its_own_node_out_and_skips_the_wrong_type() -> Outcome {
    let mut scene = Scene::new();
    let [root, group] = scene.chain();
    let mesh = scene.solid(Some(group), Transform::IDENTITY, cube(1.0));
    for id in [mesh, root, group] {
        scene.node_mut(id)?.set_name("door");
    }
    assert_eq!(scene.node(root)?.find("door"), Some(group));
    assert_eq!(
        scene
            .node(root)?
            .find(Match::new().with_name("door").with_geometry()),
        Some(mesh)
    );
    assert_eq!(scene.node(mesh)?.find("door"), None);
    assert_eq!(scene.find(&String::from("door")), Some(root));
    assert_eq!(all(&scene, "door"), [root, group, mesh]);
    assert_eq!(
        all(&scene, Match::new().with_name("door").with_name("wall")),
        []
    );
    Ok(())
}

#[test]
fn a_match_needs_all_its_tags_and_components() -> Outcome {
    #[derive(Clone)]
    struct Armed;
    impl pleach::Component for Armed {}

    let mut scene = Scene::new();
    let [first, both, second] = scene.chain();
    for id in [first, both] {
        scene.node_mut(id)?.add_tag("red");
        scene.insert_component(id, Amount(1))?;
    }
    for id in [both, second] {
        scene.node_mut(id)?.add_tag("tall");
        scene.insert_component(id, Armed)?;
    }
    let tags = Match::new().with_tag("red").with_tag("tall");
    let components = Match::new()
        .with_component::<Amount>()
        .with_component::<Armed>();
    assert_eq!([all(&scene, tags), all(&scene, components)], [[both]; 2]);
    Ok(())
}

#[test]
fn a_detached_node_is_found_only_from_its_ancestors() -> Outcome {
    let mut scene = Scene::new();
    let [root, cart, wheel] = scene.chain();
    scene.node_mut(wheel)?.set_name("wheel");
    scene.detach(cart)?;
    assert_eq!(
        [scene.find("wheel"), scene.node(root)?.find("wheel")],
        [None; 2]
    );
    assert_eq!(scene.node(cart)?.find("wheel"), Some(wheel));
    Ok(())
}

#[test]
fn every_search_equals_a_scan_while_the_scene_is_edited() -> Outcome {
    // From nearly every node to very few, so that both the walk and the indexes are taken.
    const WORDS: [&str; 4] = ["", "common", "some", "rare"];
    for Dice(mut rng) in Dice::each(4) {
        let mut scene = Scene::new();
        let geometry = scene.add_geometry(cube(1.0))?;
        let mut nodes = scene.forest(None, 400, None, bushy);
        for _ in 0..20 {
            for _ in 0..60 {
                let [id, other] = [(); 2].map(|()| nodes[rng.random_range(0..nodes.len())]);
                let word = WORDS[[0, 1, 1, 1, 1, 1, 1, 2, 2, 3][rng.random_range(0..10)]];
                match rng.random_range(0..10) {
                    0..3 => _ = scene.node_mut(id)?.set_name(word),
                    3 | 4 => _ = scene.node_mut(id)?.remove_tag("some").add_tag(word),
                    5 => _ = scene.insert_component(id, Amount(1))?,
                    6 => _ = scene.remove_component::<Amount>(id)?,
                    7 => _ = scene.node_mut(id)?.set_geometry(Some(geometry))?,
                    8 => _ = scene.set_parent(id, Some(other)),
                    _ => {
                        scene.despawn(id)?;
                        nodes.retain(|&node| node != id);
                    }
                }
            }
            for word in WORDS {
                assert_searches(&scene, word.into(), |node| node.name() == word);
                assert_searches(&scene, Match::new().with_tag(word), |node| {
                    node.has_tag(word)
                });
                assert_searches(
                    &scene,
                    Match::new().with_name(word).with_component::<Amount>(),
                    |node| node.name() == word && node.component::<Amount>().is_some(),
                );
                assert_searches(
                    &scene,
                    Match::new().with_tag(word).with_geometry(),
                    |node| node.has_tag(word) && node.has_geometry(),
                );
            }
            assert_valid(&scene);
        }
    }
    Ok(())
}

fn assert_searches(scene: &Scene, wanted: Match<'_>, takes: impl Fn(pleach::NodeRef<'_>) -> bool) {
    let takes = |id: &NodeId| takes(scene.node(*id).unwrap());
    assert_eq!(
        all(scene, wanted.clone()),
        Vec::from_iter(scene.nodes().filter(takes))
    );
    assert_eq!(scene.find(&wanted), scene.nodes().find(takes));
    let mut found = Vec::new();
    for node in scene.nodes().step_by(7).map(|id| scene.node(id).unwrap()) {
        node.find_all(&wanted, &mut found);
        assert_eq!(found, Vec::from_iter(node.descendants().filter(takes)));
        assert_eq!(node.find(&wanted), found.first().copied());
    }
}
