//! What the library allocates, by a counting allocator. It counts each thread apart.

mod animation;
mod gltf;
mod render;

use allocation_counter::measure;
use pleach::{
    Aabb, Added, Component, Filter, Match, NewNode, NodeId, NodeMut, Ray, Scene, Tick, Vec3,
};
use pleach_tests::Camera;
use rayon::ThreadPoolBuilder;

const GROUPS: usize = 200;
const NODES: usize = 50_000;

/// Groups along -Z, then their leaves.
fn populate(scene: &mut Scene) -> Vec<NodeId> {
    let geometry = scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3])).ok();
    let node = |i| {
        NewNode::new()
            .with_parent((i >= GROUPS).then_some(i % GROUPS))
            .with_geometry(geometry)
    };
    let nodes = scene
        .spawn_forest(None, &(0..NODES).map(node).collect::<Vec<_>>())
        .unwrap();
    for (index, &group) in nodes[..GROUPS].iter().enumerate() {
        scene
            .node_mut(group)
            .unwrap()
            .set_position([0.0, 0.0, -(index as f32)]);
    }
    nodes
}

fn on_one_thread(test: impl FnOnce() + Send) {
    ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap()
        .install(test);
}

#[test]
fn a_steady_frame_allocates_nothing() {
    on_one_thread(|| {
        let mut scene = Scene::new();
        let nodes = populate(&mut scene);
        let (groups, leaves) = nodes.split_at(GROUPS);
        let batch: Vec<_> = leaves
            .iter()
            .step_by(97)
            .map(|&id| (id, Vec3::unit_x()))
            .collect();
        let (view, ray) = (
            Camera::new(1.0, 50.0).view(),
            Ray::new([0.0; 3], [0.0, 0.0, -1.0]),
        );
        let (mut visible, mut hits) = (Vec::with_capacity(NODES), Vec::with_capacity(NODES));

        let mut run_frame = |number: usize| {
            // Dense and sparse frames by turns.
            if number.is_multiple_of(3) {
                scene.edit_transforms(|_, t| t.position.y = (number % 2) as f32 * 0.25);
            }
            scene.set_position_batch(&batch).unwrap();
            scene.node_mut(groups[number]).unwrap().set_scale([1.5; 3]);
            for (index, &leaf) in leaves.iter().enumerate().step_by(251) {
                scene
                    .set_parent(leaf, Some(groups[(index + number) % GROUPS]))
                    .unwrap();
            }
            assert!(scene.node(leaves[0]).unwrap().world_matrix().is_finite());

            let frame = scene.update();
            frame.cull(&view, &mut visible);
            frame.query_ray(&ray, &Filter::default(), &mut hits);
            assert!(frame.world_bounds(groups[0]).unwrap().is_some());
            assert!(!visible.is_empty() && !hits.is_empty());
        };
        (0..6).for_each(&mut run_frame);
        assert_eq!(measure(|| (6..36).for_each(run_frame)).count_total, 0);
    });
}

/// Moves its node a step further in each frame.
#[derive(Clone)]
struct Walker(f32);

impl Component for Walker {
    const TICK: Option<Tick<Self>> = Some(|walker, context, seconds| {
        walker.0 += seconds;
        context.node_mut().set_position([walker.0, 0.0, 0.0]);
        Ok(())
    });
}

/// Asserts that frames allocate nothing once a few have run. A frame is given its number, and
/// ends with an update and a cull.
#[track_caller]
fn assert_steady(
    prepare: impl FnOnce(&mut Scene, &[NodeId]) + Send,
    mut edit: impl FnMut(&mut Scene, &[NodeId], usize) + Send,
) {
    let mut count = 0;
    on_one_thread(|| {
        let mut scene = Scene::new();
        let nodes = populate(&mut scene);
        prepare(&mut scene, &nodes);
        let (view, mut visible) = (
            Camera::new(1.0, 50.0).view().with_layers(1),
            Vec::with_capacity(NODES),
        );
        let mut run_frame = |number| {
            edit(&mut scene, &nodes, number);
            scene.update().cull(&view, &mut visible);
            assert!(!visible.is_empty());
        };
        (0..6).for_each(&mut run_frame);
        count = measure(|| (6..18).for_each(run_frame)).count_total;
    });
    assert_eq!(count, 0);
}

#[test]
fn toggling_attributes_allocates_nothing() {
    assert_steady(
        |_, _| {},
        |scene, nodes, number| {
            let turn = (number % 2) as u32;
            for &id in nodes.iter().step_by(23) {
                let mut node = scene.node_mut(id).unwrap();
                node.set_visible(turn == 0)
                    .set_enabled(turn == 0)
                    .apply_layers(1 + turn);
                node.set_opacity(turn as f32).set_pivot([turn as f32; 3]);
            }
        },
    );
}

#[test]
fn writing_subtrees_allocates_nothing() {
    assert_steady(
        // Each frame outdates an axis of these positions.
        |scene, nodes| {
            for &group in &nodes[..GROUPS / 2] {
                let mut group = scene.node_mut(group).unwrap();
                group.set_precise_position([0.1, 0.1, -1.1]);
            }
        },
        |scene, nodes, number| {
            scene.write_subtrees(|subtrees| {
                for &group in nodes[..GROUPS].iter().step_by(3) {
                    let mut writer = subtrees.writer(group).unwrap();
                    writer.edit_transforms(|_, t| t.position.y = (number % 2) as f32);
                    assert!(subtrees.writer(group).is_err());
                }
            });
        },
    );
}

#[test]
fn an_attribute_that_stays_reset_gives_its_memory_back() {
    let mut scene = Scene::new();
    let id = scene.spawn(None).unwrap();
    let mut memory_after = |frames: usize, opacity: f32| {
        for _ in 0..frames {
            scene
                .node_mut(id)
                .unwrap()
                .set_opacity(opacity)
                .set_scale([2.0; 3]);
            scene.update();
        }
        scene.memory_usage()
    };
    let plain = memory_after(3, 1.0);
    assert!(memory_after(1, 0.5) > plain);
    assert_eq!(memory_after(300, 1.0), plain);
}

#[test]
fn names_give_their_memory_back() {
    let mut scene = Scene::new();
    let nodes = populate(&mut scene);
    let mut memory_with = |name: &str| {
        for &id in &nodes {
            scene.node_mut(id).unwrap().set_name(name);
        }
        scene.memory_usage()
    };
    let [plain, long, none] = ["", &"long".repeat(50), ""].map(&mut memory_with);
    assert!(long - plain > 200 * NODES && none - plain < 6 * NODES);
}

#[test]
fn partial_updates_and_watched_versions_allocate_nothing() {
    assert_steady(
        |_, _| {},
        |scene, nodes, number| {
            for (&group, &leaf) in nodes.iter().zip(&nodes[GROUPS..]).take(GROUPS / 4) {
                let versions = |scene: &Scene| {
                    let [group, leaf] = [group, leaf].map(|id| scene.node(id).unwrap());
                    (group.local_version(), leaf.world_version())
                };
                let before = versions(scene);
                let target = [number as f32, 0.0, -1000.0];
                scene.node_mut(group).unwrap().look_at(target).unwrap();
                scene.update_subtree(leaf).unwrap();
                let after = versions(scene);
                assert!(after.0 > before.0 && after.1 > before.1);
            }
        },
    );
}

#[test]
fn behaviours_and_a_propagation_over_few_nodes_or_all_allocate_nothing() {
    for stride in [1000, 21, 1] {
        assert_steady(
            |scene, nodes| {
                scene.add_propagation(|above: Option<&f32>, own: &Walker| {
                    above.unwrap_or(&0.0) + own.0
                });
                for &id in nodes.iter().step_by(stride) {
                    scene.insert_component(id, Walker(0.0)).unwrap();
                }
            },
            |scene, _, _| {
                scene.tick(0.01);
                scene.propagate();
                assert_eq!(scene.derived_changes::<f32>().len(), NODES.div_ceil(stride));
            },
        );
    }
}

#[test]
fn events_and_their_log_allocate_nothing() {
    let mut changes = Vec::new();
    assert_steady(
        |scene, nodes| {
            scene.track_hierarchy_changes(true);
            let mut node = scene.node_mut(nodes[GROUPS]).unwrap();
            node.on(|context, _: &Added| _ = context.node_mut().set_scale([2.0; 3]));
            node.on(|context, &lit: &bool| _ = context.node_mut().set_blended(lit));
        },
        |scene, nodes, number| {
            scene
                .set_parent(nodes[GROUPS], Some(nodes[1 + number % 2]))
                .unwrap();
            scene.emit(nodes[GROUPS], &true).unwrap();
            scene.drain_hierarchy_changes(&mut changes);
            assert_eq!(changes.len(), 2);
        },
    );
}

#[test]
fn finding_and_listing_by_id_allocate_nothing() {
    let mut found = Vec::new();
    assert_steady(
        |scene, nodes| {
            for &id in nodes[GROUPS..].iter().rev().take(40) {
                scene.node_mut(id).unwrap().set_name("hand").add_tag("left");
                scene.set_parent(id, Some(nodes[GROUPS])).unwrap();
            }
        },
        |scene, nodes, _| {
            let [in_order, reversed] = [1, GROUPS].map(|index| scene.node(nodes[index]).unwrap());
            assert!(in_order.children_by_stable_id().eq(in_order.children()));
            assert_eq!(
                reversed.children_by_stable_id().last(),
                reversed.children().next()
            );
            scene.find_all(Match::new().with_name("hand").with_tag("left"), &mut found);
            assert_eq!((found.len(), scene.find("hand")), (40, Some(found[0])));
            assert_eq!(
                scene.find_by_stable_id(in_order.stable_id()),
                Some(nodes[1])
            );
        },
    );
}

#[test]
fn walking_the_tree_allocates_nothing() {
    let mut scene = Scene::new();
    let nodes = populate(&mut scene);
    let (group, leaf) = (
        scene.node(nodes[0]).unwrap(),
        scene.node(nodes[GROUPS]).unwrap(),
    );
    let walk = || {
        assert_eq!(
            (scene.nodes().count(), scene.roots().count()),
            (NODES, GROUPS)
        );
        assert_eq!(group.children().count(), group.descendants().count());
        assert_eq!(leaf.ancestors().count(), leaf.depth());
        assert!(group.is_ancestor_of(leaf.id()) && leaf.is_attached());
    };
    assert_eq!(measure(walk).count_total, 0);
}

#[test]
fn memory_usage_is_what_the_allocator_holds() {
    on_one_thread(|| {
        let mut scene = Scene::new();
        let empty = scene.memory_usage();
        let held = measure(|| {
            let nodes = populate(&mut scene);
            for &id in nodes.iter().step_by(10) {
                let matrix = pleach::Affine::IDENTITY;
                scene
                    .node_mut(id)
                    .unwrap()
                    .set_name("a node with a name")
                    .set_local_matrix(matrix);
            }
            scene.despawn_tree_batch(&nodes[..GROUPS / 4]).unwrap();
            scene.update();
        });
        let (held, reported) = (held.bytes_current as usize, scene.memory_usage() - empty);
        assert!(
            reported.abs_diff(held) <= held / 50,
            "{reported} reported, {held} held"
        );
    });
}

#[test]
fn memory_usage_counts_each_thing_that_a_node_can_hold() {
    const TEXT: &str = "a text that is long enough to be missed if it is left out";
    fn node(scene: &mut Scene, id: NodeId) -> NodeMut<'_> {
        scene.node_mut(id).unwrap()
    }
    let additions: [fn(&mut Scene, NodeId); 8] = [
        |s, id| {
            _ = node(s, id)
                .set_name(format!("{id:?}"))
                .as_ref()
                .scene()
                .find(TEXT)
        },
        |s, id| {
            _ = node(s, id)
                .add_tag(TEXT)
                .add_tag("oak")
                .as_ref()
                .find(Match::new().with_tag(TEXT))
        },
        |s, id| {
            _ = node(s, id)
                .set_uuid(Some(TEXT))
                .as_ref()
                .scene()
                .find_by_uuid(TEXT)
        },
        |s, id| _ = node(s, id).set_prefab_source(Some(TEXT)),
        |s, id| {
            _ = node(s, id)
                .set_layers(2)
                .set_opacity(0.5)
                .set_pivot([1.0; 3])
        },
        |s, id| _ = node(s, id).on(move |context, (): &()| assert_eq!(context.id(), id)),
        |s, id| _ = node(s, id).set_scale([2.0; 3]).as_ref().world_version(),
        |s, id| {
            s.insert_component(id, Walker(0.0)).unwrap();
            s.propagate();
        },
    ];
    for (index, add) in additions.into_iter().enumerate() {
        let mut scene = Scene::new();
        let nodes = populate(&mut scene);
        scene.add_propagation(|_, own: &Walker| own.0);
        let before = scene.memory_usage();
        let held = measure(|| nodes.iter().step_by(10).for_each(|&id| add(&mut scene, id)));
        let (held, reported) = (held.bytes_current as usize, scene.memory_usage() - before);
        assert!(
            held > 0 && reported.abs_diff(held) <= held / 50,
            "addition {index}: {reported} reported, {held} held"
        );
    }
}

#[test]
fn a_loop_of_reservations_allocates_in_proportion_to_what_it_reserves() {
    const BATCH: usize = 100;
    let mut scene = Scene::new();
    let allocated = measure(|| {
        for _ in 0..4 * NODES / BATCH {
            scene.try_reserve(BATCH).unwrap();
            for _ in 0..BATCH {
                scene.spawn(None).unwrap();
            }
        }
    });
    let (total, held) = (allocated.bytes_total as usize, scene.memory_usage());
    assert!(total <= 4 * held, "{total} bytes allocated to hold {held}");
}
