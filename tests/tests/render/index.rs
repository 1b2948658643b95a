//! The spatial index: that it changes no result, what it costs, and when a scene has one.

use std::slice;

use pleach::internals::{self, Tuning};
use pleach::{
    Aabb, Error, Filter, Frame, GeometryId, HitMode, Indexing, Layers, NodeId, NodeMut, Ray, Scene,
    Sphere, Vec3, View,
};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

/// Half the side of the cube that the nodes lie in.
const REACH: f32 = 100.0;

fn point(random: &mut Pcg32, reach: f32) -> Vec3 {
    Vec3::from([(); 3].map(|()| random.random_range(-reach..=reach)))
}

fn around(center: Vec3, half: f32) -> Aabb {
    Aabb::new(
        center - Vec3::broadcast(half),
        center + Vec3::broadcast(half),
    )
}

fn view_of(Aabb { min, max }: Aabb) -> View {
    View::from_planes([
        [1.0, 0.0, 0.0, -min.x],
        [-1.0, 0.0, 0.0, max.x],
        [0.0, 1.0, 0.0, -min.y],
        [0.0, -1.0, 0.0, max.y],
        [0.0, 0.0, 1.0, -min.z],
        [0.0, 0.0, -1.0, max.z],
    ])
}

/// Objects at random places, in no spatial order.
struct Scatter {
    scene: Scene,
    /// An ordinary one first, then a point and a huge one.
    geometries: [GeometryId; 3],
    objects: Vec<NodeId>,
    random: Pcg32,
}

impl Scatter {
    fn new(tuning: Tuning, indexing: Indexing, singles: usize) -> Self {
        let mut scene = internals::scene_with(tuning);
        scene.set_indexing(indexing);
        let geometries = [0.5, 0.0, 3.0 * REACH]
            .map(|half| scene.add_geometry(around(Vec3::zero(), half)).unwrap());
        let (objects, random) = (Vec::new(), Pcg32::seed_from_u64(1));
        let mut new = Self {
            scene,
            geometries,
            objects,
            random,
        };
        (0..singles).for_each(|_| new.spawn(0, 0));
        new.scene.update();
        new
    }

    fn plain(indexing: Indexing, singles: usize) -> Self {
        Self::new(Tuning::default(), indexing, singles)
    }

    fn spawn(&mut self, geometry: usize, parts: usize) {
        let mut add = |parent: Option<NodeId>| {
            let id = self.scene.spawn(parent).unwrap();
            let position = point(&mut self.random, if parent.is_some() { 1.0 } else { REACH });
            let mut node = self.scene.node_mut(id).unwrap();
            node.set_position(position)
                .set_geometry(Some(self.geometries[geometry]))
                .unwrap();
            id
        };
        let root = add(None);
        (0..parts).for_each(|_| _ = add(Some(root)));
        self.objects.push(root);
    }

    fn nudge(&mut self, object: NodeId, reach: f32) {
        let position = self.scene.node(object).unwrap().position() + point(&mut self.random, reach);
        self.scene.node_mut(object).unwrap().set_position(position);
    }

    fn nudge_all(&mut self, reach: f32) {
        self.objects
            .clone()
            .into_iter()
            .for_each(|object| self.nudge(object, reach));
    }

    fn despawn_some(&mut self, count: usize) {
        for _ in 0..count.min(self.objects.len() - 1) {
            let index = self.random.random_range(0..self.objects.len());
            _ = self.scene.despawn_tree(self.objects.swap_remove(index));
        }
    }

    /// One frame of a long and untidy life.
    fn churn(&mut self, scale: usize) {
        self.objects.retain(|&object| self.scene.contains(object));
        let travellers = Vec::from_iter(self.objects.iter().copied().take(scale));
        travellers
            .into_iter()
            .for_each(|object| self.nudge(object, 3.0));
        for _ in 0..self.random.random_range(0..2 * scale) {
            let [object, other] = [(); 2].map(|()| *self.objects.choose(&mut self.random).unwrap());
            let (on, geometry) = (
                self.random.random_bool(0.5),
                self.geometries.choose(&mut self.random).copied(),
            );
            match self.random.random_range(0..40) {
                0..12 => self.nudge(object, 0.2),
                12..16 => self.nudge(object, REACH),
                16..24 => self.spawn(0, 0),
                24..27 => self.spawn(0, 9),
                27 => self.spawn(1, 3),
                28..31 => _ = self.scene.node_mut(object).unwrap().set_visible(on),
                31 => _ = self.scene.node_mut(object).unwrap().set_never_culled(on),
                32 => _ = self.scene.node_mut(object).unwrap().set_occluded(on),
                33 => {
                    _ = self
                        .scene
                        .node_mut(object)
                        .unwrap()
                        .set_geometry(geometry.filter(|_| on))
                }
                34 => _ = self.scene.detach(object),
                35 => _ = self.scene.update_subtree(object),
                36 => _ = self.scene.set_parent(object, Some(other)),
                _ => _ = self.scene.set_parent(object, None),
            }
        }
        match self.random.random_range(0..40) {
            0 => self.despawn_some(self.objects.len() / 3),
            1 => (0..20 * scale).for_each(|_| self.spawn(0, 1)),
            2 => self
                .scene
                .set_origin(<[f32; 3]>::from(point(&mut self.random, 50.0)).map(f64::from))
                .unwrap(),
            _ => self.despawn_some(scale / 4),
        }
    }

    /// How many boxes a small cull tests, on average.
    fn boxes_tested(&mut self) -> usize {
        let (frame, mut visible) = (self.scene.update(), Vec::new());
        let mut cull = |_| {
            frame.cull(
                &view_of(around(point(&mut self.random, REACH), 2.0)),
                &mut visible,
            )
        };
        (0..8).map(|index| cull(index).boxes_tested).sum::<usize>() / 8
    }

    fn pick(&mut self, rays: usize) {
        let frame = self.scene.update();
        for _ in 0..rays {
            let ray = Ray::new(point(&mut self.random, REACH), point(&mut self.random, 1.0));
            frame.pick(&ray, &Filter::new()).unwrap();
        }
    }
}

/// The results of every kind of search, with their order.
fn answers(frame: Frame<'_>, excluded: NodeId, seed: u64) -> String {
    let (random, filter) = (
        &mut Pcg32::seed_from_u64(seed),
        Filter::new().exclude_subtree(excluded),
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
                .pick(&ray, &Filter::new().exclude_subtree(excluded))
                .unwrap();
            hit.map(|hit| (hit.node, hit.distance))
        };
        assert_eq!(pick(character), Some((wall, 9.5)));
        assert_eq!(pick(gone), Some((head, 0.0)));
        let without = Filter::new().exclude_subtree(character);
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
        0 => Filter::new().exclude_subtree(targets[ray]),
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
