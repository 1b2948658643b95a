//! Instanced batches, against the draw lists of random scenes.

use pleach::internals::{Tuning, scene_with};
use pleach::{
    Aabb, Backend, Batch, Draw, DrawBuffer, Indexing, Level, LevelGroup, NodeId, Scene, Transform,
    View,
};
use pleach_tests::Camera;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

fn untidy_scene(random: &mut Pcg32, tuning: Tuning) -> Scene {
    let mut scene = scene_with(tuning);
    let geometries = [(); 5].map(|()| scene.add_geometry(Aabb::new([-0.5; 3], [0.5; 3])).unwrap());
    for geometry in geometries {
        scene
            .set_geometry_batch_key(geometry, random.random_range(0..3))
            .unwrap();
    }
    if random.random_bool(0.8) {
        let levels = geometries
            .into_iter()
            .zip([0.2, 0.1, 0.06])
            .map(|(geometry, size)| Level::new(geometry, size));
        scene.set_geometry_levels(geometries[0], levels).unwrap();
    }
    let mut nodes = Vec::<NodeId>::new();
    for _ in 0..400 {
        let parent = nodes
            .choose(random)
            .copied()
            .filter(|_| random.random_bool(0.5));
        let id = scene.spawn(parent).unwrap();
        let depth = if parent.is_some() {
            0.0
        } else {
            -4.0 * random.random_range(1..8) as f32
        };
        let scale = [*[1.0, 1.0, -1.0, 0.0].choose(random).unwrap(), 1.0, 1.0];
        let mut node = scene.node_mut(id).unwrap();
        node.set_transform(Transform::new(
            [random.random_range(-2..3) as f32, 0.0, depth],
            [0.0, 0.0, 0.0, 1.0],
            scale,
        ));
        node.set_geometry(geometries.choose(random).copied())
            .unwrap();
        match random.random_range(0..24) {
            0..3 => node.set_blended(true),
            3 | 4 => node.set_render_order(random.random_range(-1..2)),
            5 => node.set_sub_order(random.random_range(-1..2)),
            6 => node.set_clips(true),
            7 => node.set_occluded(true),
            8..12 => node.set_batch_key(Some(random.random_range(0..4))),
            _ => &mut node,
        };
        nodes.push(id);
    }
    for group in nodes.chunks(40).filter(|_| random.random_bool(0.3)) {
        let levels = LevelGroup::new([Level::new(group[1], 0.15), Level::new(group[2], 0.0)]);
        scene
            .node_mut(group[0])
            .unwrap()
            .set_level_group(Some(levels.with_sphere(pleach::Sphere::new([0.0; 3], 1.0))))
            .unwrap();
    }
    scene
}

fn look_of(draw: Draw<'_>, scene: &Scene, is_sorted: bool) -> Look {
    let (node, geometry) = (draw.node(), draw.geometry());
    let key = node
        .batch_key()
        .unwrap_or(scene.geometry_batch_key(geometry).unwrap());
    let order = if is_sorted { node.render_order() } else { 0 };
    (
        order,
        key,
        geometry.gpu_slot(),
        draw.level(),
        draw.is_mirrored(),
        node.is_blended(),
        draw.stencil_test(),
    )
}

/// The render order, and then what the opaque draws of one order are grouped by.
type Look = (i32, u32, u32, u8, bool, bool, u8);

fn look_of_batch(batch: &Batch) -> Look {
    let Batch {
        render_order,
        key,
        level,
        is_mirrored,
        is_blended,
        stencil_test,
        ..
    } = *batch;
    (
        render_order,
        key,
        batch.geometry.gpu_slot(),
        level,
        is_mirrored,
        is_blended,
        stencil_test,
    )
}

#[test]
fn batches_are_the_draw_list_with_its_tying_opaque_draws_grouped() {
    let mut buffer = DrawBuffer::new();
    let (mut batched, mut drawn) = (0, 0);
    for seed in 0..40 {
        let random = &mut Pcg32::seed_from_u64(seed);
        let tiny = Tuning {
            page_rows: 7,
            branch_width: 4,
            task_rows: 64,
            leaf_rows: 4,
            ..Tuning::default()
        };
        let mut scene = untidy_scene(
            random,
            if seed % 2 == 0 {
                tiny
            } else {
                Tuning::default()
            },
        );
        scene.set_indexing(if seed % 3 == 0 {
            Indexing::Always
        } else {
            Indexing::Never
        });
        scene
            .set_backend(if seed % 5 == 0 {
                Backend::Portable
            } else {
                Backend::best()
            })
            .unwrap();
        scene.track_bounds(seed % 7 != 0);
        // More than one search takes, and every third unsorted.
        let views = Vec::from_iter((0..10).map(|index| {
            let view = Camera::new(0.5, 3.0 * f64::from(index + 1)).view();
            if index % 3 == 0 {
                view.unsorted()
            } else {
                view
            }
        }));
        let (frame, mut list_buffer) = (scene.update(), DrawBuffer::new());
        let (batches, mut place) = (frame.batches(&views, &mut buffer), 0);
        assert_eq!(batches.lists().len(), views.len());
        for (index, (found, list)) in batches
            .lists()
            .zip(frame.draw_lists(&views, &mut list_buffer))
            .enumerate()
        {
            let is_sorted = index % 3 != 0;
            let ties = |a: &Draw<'_>, b: &Draw<'_>| {
                let orders =
                    |draw: &Draw<'_>| (draw.node().render_order(), draw.node().sub_order());
                !is_sorted
                    || (orders(a) == orders(b) && !a.node().is_blended() && !b.node().is_blended())
            };
            let mut draws = Vec::from_iter(list);
            for tying in draws.chunk_by_mut(ties) {
                tying.sort_by_key(|&draw| look_of(draw, frame.scene(), is_sorted));
            }
            let right = Vec::from_iter(
                draws
                    .iter()
                    .map(|&draw| (look_of(draw, frame.scene(), is_sorted), draw.gpu_slot())),
            );
            let instances = |batch: &Batch| {
                let look = look_of_batch(batch);
                batch
                    .instance_range()
                    .map(move |instance| (look, batches.slots()[instance as usize]))
            };
            assert_eq!(
                Vec::from_iter(found.batches().iter().flat_map(instances)),
                right,
                "seed {seed}, view {index}"
            );
            for batch in found.batches() {
                assert!(batch.first_instance == place && batch.instance_count > 0);
                place += batch.instance_count;
            }
            assert_eq!(
                (found.masks(), found.occluded()),
                (list.masks(), list.occluded())
            );
            assert_eq!(
                (found.diagnostics(), found.stats().emitted),
                (list.diagnostics(), list.len())
            );
            (batched, drawn) = (batched + found.batches().len(), drawn + list.len());
        }
        assert_eq!(place as usize, batches.slots().len());
    }
    assert!(
        drawn > 20_000 && batched < drawn * 2 / 3,
        "{batched} of {drawn}"
    );
}

#[test]
fn a_batch_gives_the_words_of_an_indirect_draw() {
    let mut scene = Scene::new();
    let geometry = scene.add_geometry(Aabb::new([-0.5; 3], [0.5; 3])).ok();
    for key in [2, 1, 2, 2] {
        let node = scene.spawn(None).unwrap();
        scene
            .node_mut(node)
            .unwrap()
            .set_batch_key(Some(key))
            .set_geometry(geometry)
            .unwrap();
    }
    let mut buffer = DrawBuffer::new();
    let batches = scene
        .update()
        .batches(&[View::from_planes([])], &mut buffer);
    assert_eq!(batches.slots(), [1, 0, 2, 3]);
    let batch = batches.lists().next().unwrap().batches()[1];
    assert_eq!(
        bytemuck::cast::<_, [u32; 4]>(batch.indirect(10..46)),
        [36, 3, 10, 1]
    );
    assert_eq!(
        bytemuck::cast::<_, [i32; 5]>(batch.indexed_indirect(10..46, -7)),
        [36, 3, 10, -7, 1]
    );
}
