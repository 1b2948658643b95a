//! The spatial index changes no result.

use std::slice;

use pleach::internals::{self, Tuning};
use pleach::{
    Error, Filter, Frame, HitMode, Indexing, Layers, NodeId, NodeMut, Ray, Scene, Sphere, Vec3,
};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use crate::scatter::{REACH, Scatter, around, point, view_of};

/// The results of every kind of search, with their order.
fn answers(frame: Frame<'_>, excluded: NodeId, seed: u64) -> String {
    let (random, filter) = (
        &mut Pcg32::seed_from_u64(seed),
        Filter::new().with_excluded_subtree(excluded),
    );
    let ([mut culled, mut in_box, mut in_sphere], mut unordered) =
        ([const { Vec::new() }; 3], Vec::new());
    let (mut hits, mut nearest) = (Vec::new(), Vec::new());
    let views = [5.0, 30.0, 90.0].map(|half| view_of(around(point(random, REACH), half)));
    let stats = frame.cull(views.choose(random).unwrap(), &mut culled);
    let totals = frame.cull_unordered(&views, &mut unordered);
    let each = views
        .each_ref()
        .map(|view| frame.cull(view, &mut Vec::new()));
    assert_eq!(
        totals.emitted,
        each.iter().map(|one| one.emitted).sum::<usize>()
    );
    assert_eq!(
        totals.occluded,
        each.iter().map(|one| one.occluded).sum::<usize>()
    );
    unordered.iter_mut().for_each(|list| list.sort());
    let mut buffer = Default::default();
    let drawn = Vec::from_iter(
        frame
            .draw_lists(&views, &mut buffer)
            .map(|list| list.nodes().to_vec()),
    );
    frame.query_box(&around(point(random, REACH), 20.0), &filter, &mut in_box);
    let sphere = Sphere::new(point(random, REACH), 25.0);
    frame.query_sphere(&sphere, &filter, &mut in_sphere);
    frame.query_nearest(&sphere, 7, &filter, &mut nearest);
    let target = nearest.last().map_or(Vec3::zero(), |near| {
        frame.node(near.node).unwrap().world_position()
    });
    let ray = Ray::new(sphere.center, target - sphere.center);
    frame.query_ray(&ray, &filter, &mut hits);
    let (pick, occluded) = (frame.pick(&ray, &filter), stats.occluded);
    format!(
        "{culled:?} {occluded} {unordered:?} {drawn:?} {in_box:?} {in_sphere:?} {nearest:?} {hits:?} {pick:?}"
    )
}

#[test]
fn a_long_life_gives_the_results_of_a_scene_without_an_index() {
    let small = |leaf_rows, indexed_query_cost| Tuning {
        page_rows: 9,
        branch_width: 4,
        task_rows: 16,
        leaf_rows,
        rest_updates: 2,
        indexed_query_cost,
        ..Tuning::default()
    };
    for (tuning, scale) in [
        (small(2, 0), 6),
        (small(5, 1024), 12),
        (Tuning::default(), 60),
    ] {
        let mut twins = [Indexing::Always, Indexing::Never]
            .map(|indexing| Scatter::new(tuning, indexing, 40 * scale));
        for step in 0..150 {
            let [indexed, scanned] = twins.each_mut().map(|twin| {
                twin.churn(scale);
                let object = *twin.objects.choose(&mut twin.random).unwrap();
                answers(twin.scene.update(), object, step)
            });
            assert!(indexed == scanned, "step {step} with {tuning:?}");
            assert!(twins[0].scene.is_indexed());
            internals::validate(&twins[0].scene).unwrap();
        }
    }
}

#[test]
fn a_ray_from_inside_a_character_hits_the_wall_beyond_it() {
    let mut scene = Scene::new();
    let cube = scene.add_geometry(around(Vec3::zero(), 0.5)).unwrap();
    let mut add = |parent, position: [f32; 3]| {
        let node = scene.spawn(parent).unwrap();
        scene
            .node_mut(node)
            .unwrap()
            .set_position(position)
            .set_geometry(Some(cube))
            .unwrap();
        node
    };
    let character = add(None, [0.0; 3]);
    let head = add(Some(character), [0.0, 2.0, 0.0]);
    add(Some(head), [0.0, 0.0, -1.0]);
    let wall = add(None, [0.0, 2.0, -10.0]);
    let gone = add(None, [9.0; 3]);
    scene.despawn(gone).unwrap();

    let ray = Ray::new([0.0, 2.0, 0.0], [0.0, 0.0, -1.0]);
    for indexing in [Indexing::Never, Indexing::Always] {
        scene.set_indexing(indexing);
        let frame = scene.update();
        let pick = |excluded| {
            let hit = frame
                .pick(&ray, &Filter::new().with_excluded_subtree(excluded))
                .unwrap();
            hit.map(|hit| (hit.node, hit.distance))
        };
        assert_eq!(pick(character), Some((wall, 9.5)));
        assert_eq!(pick(gone), Some((head, 0.0)));
        let without = Filter::new().with_excluded_subtree(character);
        assert_eq!(frame.hits_any(&ray, &without), Ok(true));
        assert_eq!(
            frame.hits_any(&ray.with_max_distance(9.0), &without),
            Ok(false)
        );
    }
}

#[test]
fn searches_through_thousands_of_overlapping_boxes_find_what_a_scan_does() {
    for leaf_rows in [2, 32] {
        let tuning = Tuning {
            leaf_rows,
            ..Tuning::default()
        };
        let [indexed, scanned] = [Indexing::Always, Indexing::Never].map(|indexing| {
            let mut scatter = Scatter::new(tuning, indexing, 500);
            (0..6000).for_each(|_| scatter.spawn(2, 0));
            let (frame, filter) = (scatter.scene.update(), Filter::new());
            // From inside, all of those boxes are equally near. From outside, each has its own distance.
            [0.0, 20.0 * REACH].map(|away| {
                let origin = point(&mut scatter.random, away);
                let ray = Ray::new(origin, point(&mut scatter.random, REACH) - origin);
                let (mut hits, mut nearest) = (Vec::new(), Vec::new());
                frame.query_ray(&ray, &filter, &mut hits);
                assert!(hits.len() >= 6000);
                frame.query_nearest(
                    &Sphere::new(origin, f32::INFINITY),
                    900,
                    &filter,
                    &mut nearest,
                );
                (hits, nearest, frame.pick(&ray, &filter))
            })
        });
        assert!(indexed == scanned, "with {leaf_rows} in a leaf");
    }
}

#[test]
fn each_ray_of_a_batch_has_its_own_filter_and_the_first_error_counts() {
    let mut scatter = Scatter::plain(Indexing::Always, 5000);
    let (frame, targets) = (scatter.scene.update(), &scatter.objects[..300]);
    // Rays that start farther away take more steps, so they end out of turn.
    let rays = Vec::from_iter(targets.iter().map(|&target| {
        let reach = scatter.random.random_range(1.0..REACH);
        let away = point(&mut scatter.random, reach);
        Ray::new(frame.node(target).unwrap().world_position() + away, -away)
    }));
    let filter = |ray: usize| match ray % 3 {
        0 => Filter::new().with_excluded_subtree(targets[ray]),
        _ => Filter::new(),
    };
    let singly = |frame: Frame<'_>| -> Result<Vec<_>, Error> {
        (0..rays.len())
            .map(|ray| frame.pick(&rays[ray], &filter(ray)))
            .collect()
    };
    let mut picks = Vec::new();
    frame.pick_batch(&rays, filter, &mut picks).unwrap();
    assert!(picks.iter().flatten().count() >= 200);
    assert_eq!(Ok(&picks), singly(frame).as_ref());

    for &target in targets[100..].iter().rev() {
        scatter
            .scene
            .node_mut(target)
            .unwrap()
            .set_hit_mode(HitMode::Triangles);
        if target.gpu_slot() % 16 == 0 {
            let frame = scatter.scene.update();
            let outcome = frame.pick_batch(&rays, filter, &mut picks);
            assert_eq!(outcome.map(|()| picks.clone()), singly(frame));
        }
    }
    assert!(picks.is_empty());
}

#[test]
fn a_search_straight_after_a_despawn_of_whole_pages_finds_what_is_left() {
    let tuning = Tuning {
        page_rows: 2,
        branch_width: 64,
        ..Tuning::default()
    };
    for (singles, parts) in (0..6).flat_map(|singles| (0..12).map(move |parts| (singles, parts))) {
        let mut scatter = Scatter::new(tuning, Indexing::Always, singles);
        scatter.spawn(0, parts);
        scatter.scene.update();
        scatter
            .scene
            .despawn_tree(scatter.objects.pop().unwrap())
            .unwrap();
        internals::validate(&scatter.scene).unwrap();
        let mut found = Vec::new();
        scatter.scene.update().query_box(
            &around(Vec3::zero(), 2.0 * REACH),
            &Filter::new(),
            &mut found,
        );
        assert_eq!(found, scatter.objects);
    }
}

#[test]
fn a_cull_sees_a_change_of_attributes_with_an_update_or_without() {
    let mut scatter = Scatter::plain(Indexing::Always, 3000);
    let (view, node) = (
        view_of(around(Vec3::zero(), 10.0)).with_layers(Layers::DEFAULT),
        scatter.objects[7],
    );
    scatter.scene.node_mut(node).unwrap().set_position([0.0; 3]);
    (0..20).for_each(|_| {
        scatter.nudge(scatter.objects[0], 0.01);
        scatter.scene.update();
    });
    let edits: [fn(&mut NodeMut<'_>, bool); 3] = [
        |node, is_seen| _ = node.set_visible(is_seen),
        |node, is_seen| _ = node.set_occluded(!is_seen),
        |node, is_seen| {
            _ = node.set_layers(if is_seen {
                Layers::DEFAULT
            } else {
                Layers::NONE
            })
        },
    ];
    let mut lists = Vec::new();
    for (edit, is_seen) in edits
        .into_iter()
        .flat_map(|edit| [(edit, false), (edit, true)])
    {
        edit(&mut scatter.scene.node_mut(node).unwrap(), is_seen);
        for _ in 0..2 {
            scatter
                .scene
                .frame()
                .unwrap()
                .cull_unordered(slice::from_ref(&view), &mut lists);
            assert_eq!(lists[0].contains(&node), is_seen);
            scatter.scene.update();
        }
    }
}

#[test]
fn a_slot_that_has_had_many_users_gives_its_present_handle() {
    let mut scatter = Scatter::plain(Indexing::Never, 3000);
    for users in 1..300 {
        scatter
            .scene
            .despawn(scatter.objects.pop().unwrap())
            .unwrap();
        scatter.spawn(0, 0);
        if users >= 250 {
            scatter.scene.set_indexing(Indexing::Always);
            let (node, mut found) = (scatter.objects[2999], Vec::new());
            let frame = scatter.scene.update();
            frame.query_box(
                &frame.world_bounds(node).unwrap().unwrap(),
                &Filter::new(),
                &mut found,
            );
            assert_eq!(found.last(), Some(&node));
            scatter.scene.set_indexing(Indexing::Never);
        }
    }
}

#[test]
fn a_despawn_of_all_that_a_partial_update_left_stale_loses_no_move() {
    let tuning = Tuning {
        page_rows: 2,
        branch_width: 64,
        ..Tuning::default()
    };
    let (place, mut left_clean) = (Vec3::broadcast(5.0 * REACH), 0);
    for (singles, parts) in (1..5).flat_map(|singles| (90..94).map(move |parts| (singles, parts))) {
        let mut scatter = Scatter::new(tuning, Indexing::Never, singles);
        scatter.spawn(0, parts);
        scatter.scene.set_indexing(Indexing::Always);
        scatter.scene.update();
        let (moved, doomed) = (scatter.objects[0], scatter.objects[singles]);
        scatter.nudge(doomed, 1.0);
        let scene = &mut scatter.scene;
        scene.node_mut(moved).unwrap().set_position(place);
        scene.update_subtree(moved).unwrap();
        scene.despawn_tree(doomed).unwrap();

        let assert_finds_it = |frame: Frame<'_>| {
            let mut found = Vec::new();
            frame.query_box(&around(place, 1.0), &Filter::new(), &mut found);
            assert_eq!(found, [moved]);
        };
        if let Some(frame) = scene.frame() {
            left_clean += 1;
            assert_finds_it(frame);
        }
        assert_finds_it(scene.update());
        internals::validate(scene).unwrap();
    }
    assert!(left_clean > 0);
}
