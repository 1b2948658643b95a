//! What the spatial index costs and saves, and so when a scene has one.

use pleach::{Filter, Indexing, Layers, Sphere, Vec3};

use crate::scatter::{REACH, Scatter, around, view_of};

#[test]
fn a_small_cull_of_unordered_siblings_tests_few_boxes_however_they_have_lived() {
    const NODES: usize = 30_000;
    assert!(Scatter::plain(Indexing::Never, NODES).boxes_tested() > NODES / 2);
    let mut scatter = Scatter::plain(Indexing::Always, NODES);
    let fresh = scatter.boxes_tested();
    assert!(fresh < 250, "{fresh}");
    let snapshot = scatter.scene.snapshot();
    let objects = scatter.objects.clone();

    // Every node is replaced about twice, a few at a time.
    for _ in 0..200 {
        scatter.despawn_some(NODES / 100);
        (0..NODES / 100).for_each(|_| scatter.spawn(0, 0));
        scatter.scene.update();
    }
    let aged = scatter.boxes_tested();
    assert!(aged < 3 * fresh, "{aged} after {fresh}");

    scatter.scene.restore(&snapshot).unwrap();
    scatter.objects = objects;
    assert!(scatter.boxes_tested() < 250);
    scatter.scene.set_origin([10.0, 0.0, 0.0]).unwrap();
    assert!(scatter.boxes_tested() < 250);
    scatter.scene.shrink_to_fit();
    assert!(scatter.scene.is_indexed());
}

#[test]
fn churn_beside_huge_boxes_leaves_the_index_tight() {
    const NODES: usize = 30_000;
    let mut scatter = Scatter::plain(Indexing::Never, NODES);
    (0..300).for_each(|_| scatter.spawn(2, 0));
    scatter.objects.truncate(NODES);
    scatter.scene.set_indexing(Indexing::Always);
    let fresh = scatter.boxes_tested();
    for _ in 0..100 {
        scatter.despawn_some(NODES / 50);
        (0..NODES / 50).for_each(|_| scatter.spawn(0, 0));
        scatter.scene.update();
    }
    let aged = scatter.boxes_tested();
    assert!(aged < 2 * fresh, "{aged} after {fresh}");
}

#[test]
fn huge_and_coincident_boxes_cost_no_more_tests_than_a_scan() {
    let [indexed, scanned] = [Indexing::Always, Indexing::Never].map(|indexing| {
        let mut scatter = Scatter::plain(indexing, 10_000);
        (0..500).for_each(|_| scatter.spawn(2, 0));
        for object in scatter.objects.iter().step_by(3) {
            scatter
                .scene
                .node_mut(*object)
                .unwrap()
                .set_position([1.0; 3]);
        }
        scatter.scene.shrink_to_fit();
        scatter.boxes_tested()
    });
    assert!(indexed < scanned / 4, "{indexed} against {scanned}");
}

#[test]
fn the_index_takes_at_most_twenty_bytes_a_node_and_gives_them_back() {
    const NODES: usize = 30_000;
    let mut scatter = Scatter::plain(Indexing::Never, NODES);
    let without = scatter.scene.memory_usage();
    scatter.scene.set_indexing(Indexing::Always);
    scatter.scene.update();
    let bytes = scatter.scene.memory_usage() - without;
    assert!((10 * NODES..=20 * NODES).contains(&bytes), "{bytes}");
    scatter.scene.set_indexing(Indexing::Never);
    assert_eq!(scatter.scene.memory_usage(), without);
}

#[test]
fn a_scene_has_an_index_just_while_it_pays() {
    let mut scatter = Scatter::plain(Indexing::Automatic, 20_000);
    let mut frames = |count, rays, reach: f32| {
        for _ in 0..count {
            if reach > 0.0 {
                scatter.nudge_all(reach);
            }
            scatter.pick(rays);
        }
        scatter.scene.update().scene().is_indexed()
    };
    assert!(!frames(10, 0, 0.01), "nothing has searched");
    assert!(
        !frames(30, 1, 0.01),
        "upkeep would cost more than a ray a frame saves"
    );
    assert!(!frames(1, 3, 0.0), "a few rays do not pay for a build");
    assert!(frames(40, 1, 0.0), "they add up while the scene is at rest");
    assert!(frames(10, 0, 0.0), "it costs nothing to keep");
    assert!(frames(10, 100, 0.01), "many rays pay for much upkeep");
    assert!(!frames(4, 0, 0.01), "nothing pays for it any more");
}

#[test]
fn a_scene_in_spatial_order_builds_none() {
    let mut scatter = Scatter::plain(Indexing::Automatic, 20_000);
    for (index, &object) in scatter.objects.iter().enumerate() {
        scatter.scene.node_mut(object).unwrap().set_position([
            index as f32 / 100.0 - REACH,
            0.0,
            0.0,
        ]);
    }
    scatter.pick(2000);
    assert!(!scatter.scene.update().scene().is_indexed());
}

#[test]
fn builds_that_no_search_pays_for_come_to_an_end() {
    const NODES: usize = 5000;
    let restore: fn(&mut Scatter) = |Scatter { scene, .. }| {
        scene.restore(&scene.snapshot()).unwrap();
    };
    let shrink: fn(&mut Scatter) = |scatter| scatter.scene.shrink_to_fit();
    let reload: fn(&mut Scatter) = |scatter| {
        for object in scatter.objects.drain(..) {
            scatter.scene.despawn(object).unwrap();
        }
        scatter.scene.update();
        (0..NODES).for_each(|_| scatter.spawn(0, 0));
    };
    for (edit, can_be_paid_for) in [(restore, true), (shrink, true), (reload, false)] {
        let mut scatter = Scatter::plain(Indexing::Automatic, NODES);
        scatter.pick(100);
        assert!(scatter.scene.update().scene().is_indexed());
        let mut frame = |rays| {
            edit(&mut scatter);
            scatter.pick(rays);
            scatter.scene.is_indexed()
        };
        if can_be_paid_for {
            assert!((0..4).all(|_| frame(100)));
        }
        (0..3).for_each(|_| _ = frame(0));
        assert!(!frame(0));
    }
}

#[test]
fn the_stage_times_show_a_build() {
    let mut scatter = Scatter::plain(Indexing::Never, 3000);
    scatter.scene.track_stage_times(true);
    scatter.nudge_all(1.0);
    scatter.scene.update();
    scatter.scene.set_indexing(Indexing::Always);
    let times = scatter.scene.update().scene().stage_times().unwrap();
    assert!(!times.index.is_zero() && times.matrices.is_zero());
}

#[test]
fn searches_for_a_rare_layer_find_what_a_scan_does_and_test_as_few_boxes() {
    let rare = Layers::from_bits(2);
    let [indexed, scanned] = [Indexing::Always, Indexing::Never].map(|indexing| {
        let mut scatter = Scatter::plain(indexing, 30_000);
        for &object in scatter.objects.iter().step_by(6007) {
            scatter.scene.node_mut(object).unwrap().set_layers(rare);
        }
        let (frame, mut near, mut seen) = (scatter.scene.update(), Vec::new(), Vec::new());
        let everywhere = Sphere::new([0.0; 3], f32::INFINITY);
        frame.query_nearest(&everywhere, 3, &Filter::new().with_layers(rare), &mut near);
        let view = view_of(around(Vec3::zero(), 0.4 * REACH)).with_layers(rare);
        let tested = frame.cull(&view, &mut seen).boxes_tested;
        (near, seen, tested)
    });
    assert_eq!(
        (indexed.0.len(), &indexed.0, &indexed.1),
        (3, &scanned.0, &scanned.1)
    );
    assert!(
        indexed.2 < 2 * scanned.2,
        "{} against {}",
        indexed.2,
        scanned.2
    );
}

#[test]
fn a_cull_gives_up_early_on_an_index_that_rules_nothing_out() {
    let [indexed, scanned] = [Indexing::Always, Indexing::Never].map(|indexing| {
        let mut scatter = Scatter::plain(indexing, 0);
        (0..60_000).for_each(|_| scatter.spawn(2, 0));
        let view = view_of(around(Vec3::zero(), 1.0));
        let frame = scatter.scene.update();
        frame.cull_unordered(&[view], &mut Vec::new())
    });
    assert_eq!((indexed.emitted, scanned.emitted), (60_000, 60_000));
    assert!(
        indexed.boxes_tested < scanned.boxes_tested + 600,
        "{indexed:?} against {scanned:?}"
    );
}
