//! What the library allocates, by a counting allocator. It counts each thread apart.

use allocation_counter::measure;
use pleach::{Aabb, Filter, NewNode, NodeId, Ray, Scene, Vec3};
use pleach_tests::Camera;
use rayon::ThreadPoolBuilder;

const GROUPS: usize = 200;
const NODES: usize = 50_000;

/// Groups along -Z, then their leaves.
fn populate(scene: &mut Scene) -> Vec<NodeId> {
    let geometry = scene.add_geometry(Aabb::new([-1.0; 3], [1.0; 3])).ok();
    let node = |i| {
        NewNode::new()
            .parent((i >= GROUPS).then_some(i % GROUPS))
            .geometry(geometry)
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
fn a_loop_of_reservations_allocates_in_proportion_to_what_it_reserves() {
    const BATCH: usize = 100;
    let mut scene = Scene::new();
    let allocated = measure(|| {
        for _ in 0..4 * NODES / BATCH {
            scene.reserve(BATCH).unwrap();
            for _ in 0..BATCH {
                scene.spawn(None).unwrap();
            }
        }
    });
    let (total, held) = (allocated.bytes_total as usize, scene.memory_usage());
    assert!(total <= 4 * held, "{total} bytes allocated to hold {held}");
}
