//! What a clone, a graft and a restore do with attributes, data, components and listeners.

use pleach::{
    Authority, Collision, Component, Context, Match, NodeId, NodeMap, NodeRef, Scene, StableId,
};

use crate::components::probed;
use crate::probes::*;

/// Makes a node differ from a new one in every way.
pub(crate) fn furnish(scene: &mut Scene, id: NodeId) -> Outcome {
    let geometry = scene.add_geometry(pleach::Sphere::new(X, 2.0))?;
    scene.insert_component(id, Amount(3))?;
    let mut node = scene.node_mut(id)?;
    node.set_pivot(Y)
        .set_local_matrix(SHEAR)
        .set_geometry(Some(geometry))?;
    node.set_name("door").add_tag("oak").set_uuid(Some("a1"));
    node.set_metadata("locked", true)
        .set_extras(Some(7.into()))
        .set_prefab_source(Some("hut"));
    node.set_visible(false)
        .set_enabled(false)
        .set_layers(6)
        .set_opacity(0.5)
        .set_blended(true);
    node.set_render_order(-4)
        .set_sub_order(2)
        .set_clips(true)
        .set_casts_shadow(false)
        .set_receives_shadow(false);
    node.set_collision(Collision::new(2, 12))
        .set_collidable(false)
        .set_trigger(true);
    node.set_authority(Authority::Physics).on(|_, (): &()| {});
    Ok(())
}

/// All that `furnish` gives but the uuid and the listener.
fn furnishings(node: NodeRef<'_>) -> String {
    let fields = Vec::from_iter(node.fields().iter().map(|field| node.field(field.id())));
    let data = (
        Vec::from_iter(node.tags()),
        node.metadata("locked"),
        node.extras(),
        node.prefab_source(),
    );
    format!(
        "{:?}",
        (
            fields,
            data,
            node.local_matrix(),
            node.own_sphere(),
            node.component::<Amount>()
        )
    )
}

#[test]
fn a_clone_has_new_ids_the_same_locals_and_no_rigid_body() -> Outcome {
    #[derive(Clone)]
    struct RigidBody;

    impl Component for RigidBody {
        fn follows_clones(&self) -> bool {
            false
        }
    }

    let mut scene = Scene::new();
    let street = scene.group(None, at(Z));
    let house = scene.group(Some(street), at(X));
    let [wall, roof] = [Y, Z].map(|place| scene.solid(Some(house), at(place), cube(1.0)));
    scene.node_mut(house)?.set_prefab_source(Some("hut"));
    scene.insert_component(wall, RigidBody)?;

    let map = scene.clone_tree(house)?;
    assert_eq!(map.len(), 3);
    for (id, old) in (5..).zip([house, wall, roof]) {
        let (copy, old) = (scene.node(map.get(old).unwrap())?, scene.node(old)?);
        assert_eq!(copy.stable_id(), StableId(id));
        assert_eq!(
            (copy.transform(), copy.geometry(), copy.prefab_source()),
            (old.transform(), old.geometry(), old.prefab_source())
        );
        assert_eq!(copy.components().count(), 0);
    }
    let top = map.get(house).unwrap();
    assert_eq!(scene.node(top)?.parent(), None);
    scene.place(top, [9.0; 3]);
    assert_eq!(scene.position_of(wall), [1.0; 3]);
    assert!(scene.node(wall)?.component::<RigidBody>().is_some());
    Ok(())
}

#[test]
fn a_clone_has_everything_but_the_uuid_and_the_listeners() -> Outcome {
    let mut scene = Scene::new();
    let old = scene.spawn(None)?;
    furnish(&mut scene, old)?;
    assert_eq!(scene.find("door"), Some(old));
    let new = scene.clone_tree(old)?.get(old).unwrap();
    let (copy, expected) = (scene.node(new)?, furnishings(scene.node(old)?));
    assert_eq!(furnishings(copy), expected);
    assert_eq!((copy.uuid(), copy.total_listener_count()), (None, 0));

    scene
        .node_mut(old)?
        .set_name("")
        .set_metadata("locked", false)
        .component_mut::<Amount>()
        .unwrap()
        .0 = 0;
    assert_eq!(furnishings(scene.node(new)?), expected);
    assert_eq!(scene.find("door"), Some(new));
    assert_valid(&scene);
    Ok(())
}

#[test]
fn a_graft_brings_everything_but_the_stable_id() -> Outcome {
    let (mut host, mut donor) = (Scene::new(), Scene::new());
    let ([_, anchor], old) = (host.chain(), donor.spawn(None)?);
    furnish(&mut donor, old)?;
    assert_eq!([host.find("door"), donor.find("door")], [None, Some(old)]);
    let expected = furnishings(donor.node(old)?);

    let new = host.graft(Some(anchor), &mut donor)?.get(old).unwrap();
    let node = host.node(new)?;
    assert_eq!(furnishings(node), expected);
    assert_eq!(
        (node.stable_id(), node.total_listener_count()),
        (StableId(3), 1)
    );
    let finds = |scene: &Scene| {
        [
            scene.find(
                Match::new()
                    .with_name("door")
                    .with_tag("oak")
                    .with_component::<Amount>(),
            ),
            scene.find_by_uuid("a1"),
        ]
    };
    assert_eq!([finds(&host), finds(&donor)], [[Some(new); 2], [None; 2]]);
    assert_valid(&host);
    assert_valid(&donor);
    Ok(())
}

#[test]
fn a_grafted_listener_hears_its_arrival_and_keeps_its_id() -> Outcome {
    let (mut host, mut donor, log) = (Scene::new(), Scene::new(), Log::new());
    let (anchor, old) = (host.spawn(None)?, donor.spawn(None)?);
    let heard = listen_to(&mut donor, &[old]);
    let listener = donor.node_mut(old)?.on(log.listener("old"));
    let new = host.graft(Some(anchor), &mut donor)?.get(old).unwrap();
    assert_eq!(heard.take(), [Heard::Added(new, Some(anchor))]);

    host.node_mut(new)?.on(log.listener("new"));
    host.emit(new, &1_u32)?;
    assert!(host.node_mut(new)?.off(listener));
    host.emit(new, &2_u32)?;
    assert_eq!(log.take(), ["old(1)", "new(1)", "new(2)"]);
    Ok(())
}

#[test]
fn a_restore_brings_back_everything_but_the_listeners() -> Outcome {
    let mut scene = Scene::new();
    let id = scene.spawn(None)?;
    let (bare, was_bare) = (scene.snapshot(), furnishings(scene.node(id)?));
    furnish(&mut scene, id)?;
    let (full, was_full) = (scene.snapshot(), furnishings(scene.node(id)?));
    assert_eq!(scene.find("door"), Some(id));

    scene.restore(&bare)?;
    assert_eq!(furnishings(scene.node(id)?), was_bare);
    assert_eq!([scene.find("door"), scene.find_by_uuid("a1")], [None; 2]);
    assert_eq!(scene.node(id)?.total_listener_count(), 1);

    scene.clear();
    scene.restore(&full)?;
    assert_eq!(furnishings(scene.node(id)?), was_full);
    assert_eq!(
        [scene.find("door"), scene.find_by_uuid("a1")],
        [Some(id); 2]
    );
    assert_eq!(scene.node(id)?.total_listener_count(), 0);
    assert_valid(&scene);
    Ok(())
}

#[test]
fn a_restore_is_heard_by_the_survivors_whose_parent_it_changes() -> Outcome {
    let mut scene = Scene::new();
    let [root, moved, gone] = scene.chain();
    let snapshot = scene.snapshot();
    scene.despawn(gone)?;
    scene.set_parent(moved, None)?;
    let later = scene.spawn(Some(root))?;
    let heard = listen_to(&mut scene, &[root, moved, later]);
    scene.track_hierarchy_changes(true);

    scene.restore(&snapshot)?;
    let [left, came] = [Heard::Removed(moved, None), Heard::Added(moved, Some(root))];
    assert_eq!((heard.take(), heard.holders()), (vec![left, came], 4));
    let all = [
        left,
        Heard::Removed(later, Some(root)),
        came,
        Heard::Added(gone, Some(moved)),
    ];
    assert_eq!(logged_changes(&mut scene), all);
    Ok(())
}

#[test]
fn copies_are_attached_parents_first_after_what_they_replace_is_detached() -> Outcome {
    let (mut scene, [root, _, _, b], log) = probed();
    let attached = [
        "attach root",
        "attach a",
        "attach a'",
        "attach a1",
        "attach b",
    ];
    let detached = [
        "detach b",
        "detach a1",
        "detach a'",
        "detach a",
        "detach root",
    ];
    let snapshot = scene.snapshot();
    assert_eq!(log.take(), NOTHING);
    let copy = scene.clone_tree(root)?.get(root).unwrap();
    assert_eq!(log.take(), attached);
    scene.despawn_tree(copy)?;
    assert_eq!(log.take(), detached);

    scene.restore(&snapshot)?;
    assert_eq!(log.take(), [detached, attached].concat());
    scene.detach(b)?;
    Scene::new().graft(None, &mut scene)?;
    let mut hooks = log.take();
    assert_eq!(hooks.split_off(5), attached);
    hooks.sort();
    assert_eq!(
        hooks,
        [
            "detach a",
            "detach a'",
            "detach a1",
            "detach b",
            "detach root"
        ]
    );
    Ok(())
}

#[test]
fn handles_in_a_component_are_remapped_before_it_is_attached() -> Outcome {
    #[derive(Clone)]
    struct Follow([NodeId; 2], Log<[NodeId; 2]>);

    impl Component for Follow {
        fn remap(&mut self, map: &NodeMap) {
            self.0 = self.0.map(|id| map.get(id).unwrap_or(id));
        }

        fn on_attach(&mut self, _: &mut Context<'_>) {
            self.1.push(self.0);
        }
    }

    let (mut scene, log) = (Scene::new(), Log::new());
    let all @ [outside, follower, inside] = scene.chain();
    scene.insert_component(follower, Follow([outside, inside], log.clone()))?;
    let copy = scene.clone_tree(follower)?;
    assert_eq!(
        log.take(),
        [[outside, inside], [outside, copy.get(inside).unwrap()]]
    );

    scene.despawn_tree(copy.get(follower).unwrap())?;
    let mut host = Scene::new();
    host.chain::<5>();
    let map = host.graft(None, &mut scene)?;
    let [outside, _, inside] = all.map(|id| map.get(id).unwrap());
    assert_eq!(log.take(), [[outside, inside]]);
    Ok(())
}

#[test]
fn a_map_lists_the_new_roots_but_no_detached_one() -> Result<(), pleach::Error> {
    let (mut scene, mut tile) = (Scene::new(), Scene::new());
    let [host, arm, _] = scene.chain();
    let map = scene.clone_tree(arm)?;
    assert_eq!(map.roots(), [map.get(arm).unwrap()]);

    let [[first, _], [spare, _], [second, _]] = [(); 3].map(|()| tile.chain());
    tile.detach(spare)?;
    let map = scene.graft(Some(host), &mut tile)?;
    assert_eq!(
        map.roots(),
        [first, second].map(|old| map.get(old).unwrap())
    );
    assert_eq!(scene.graft(None, &mut tile)?.roots(), []);
    Ok(())
}

#[test]
fn a_handle_outside_a_copy_stays_after_a_clone_and_dies_after_a_graft() -> Result<(), pleach::Error>
{
    let (mut scene, mut tile) = (Scene::new(), Scene::new());
    let [host, arm] = scene.chain();
    let map = scene.clone_tree(arm)?;
    assert_eq!(
        [host, arm].map(|old| map.resolve(old)),
        [host, map.roots()[0]]
    );

    let [kept, gone] = tile.chain();
    tile.despawn(gone)?;
    let map = scene.graft(None, &mut tile)?;
    assert!(scene.contains(gone), "here it names another node");
    assert_eq!(
        [kept, gone].map(|old| map.resolve(old)),
        [map.roots()[0], pleach::NodeId::DEAD]
    );
    Ok(())
}
