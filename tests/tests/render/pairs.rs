//! All pairs of boxes.

use pleach::{Aabb, Error, Filter, Frame, Indexing, NodeId, PairQuery, Pairs, Scene};
use pleach_tests::brute_force::{pairs_of, taken};
use rand::Rng;

use crate::scatter::Scatter;
use crate::stage::*;
use crate::workshop::Workshop;

fn everything() -> PairQuery {
    PairQuery::within(Filter::new())
}

fn found(frame: Frame, query: &PairQuery) -> Vec<[NodeId; 2]> {
    let mut pairs = Pairs::new();
    frame.query_pairs(query, &mut pairs).unwrap();
    pairs.iter().collect()
}

#[test]
fn pairs_come_in_depth_first_order_whatever_the_handles() -> Outcome {
    let mut scene = Scene::new();
    let [a, b, c, _far] = [0.0, 1.0, 0.5, 9.0].map(|x| scene.block(None, [x, 0.0, 0.0]));
    assert_eq!(
        found(scene.update(), &everything()),
        [[a, b], [a, c], [b, c]]
    );

    let last = scene.spawn(None)?;
    scene.set_parent(a, Some(last))?;
    let mut pairs = Pairs::new();
    scene.update().query_pairs(&everything(), &mut pairs)?;
    assert_eq!(
        Vec::from_iter(pairs.groups()),
        [(b, &[c, a][..]), (c, &[a])]
    );
    assert_eq!((pairs.len(), pairs.is_empty()), (3, false));
    Ok(())
}

#[test]
fn a_clearance_is_a_straight_distance_and_is_closed() {
    let mut scene = Scene::new();
    // The corners are 3 and 4 apart.
    let pair = [[0.0; 3], [4.0, 5.0, 0.0]].map(|position| scene.block(None, position));
    let frame = scene.update();
    let within = |clearance| found(frame, &everything().with_clearance(clearance));
    assert!(within(4.5).is_empty() && within(5_f32.next_down()).is_empty());
    assert_eq!([within(5.0), within(f32::INFINITY)], [[pair], [pair]]);
}

#[test]
fn sets_that_overlap_give_each_pair_once() -> Outcome {
    let mut scene = Scene::new();
    let [second_only, both, also_both, first_only] = [(); 4].map(|()| scene.block(None, [0.0; 3]));
    for (node, layers) in [
        (second_only, 2),
        (both, 3),
        (also_both, 3),
        (first_only, 1_u32),
    ] {
        scene.node_mut(node)?.set_layers(layers);
    }
    let [first, second] = [1, 2_u32].map(|layers| Filter::new().with_layers(layers));
    assert_eq!(
        found(scene.update(), &PairQuery::between(first, second)),
        [
            [both, second_only],
            [both, also_both],
            [also_both, second_only],
            [first_only, second_only],
            [first_only, both],
            [first_only, also_both],
        ]
    );
    Ok(())
}

#[test]
fn under_confines_both_sets() -> Outcome {
    let mut scene = Scene::new();
    scene.block(None, [0.0; 3]);
    let assembly = scene.spawn(None)?;
    let parts = [(); 2].map(|()| scene.block(Some(assembly), [0.0; 3]));
    assert_eq!(
        found(scene.update(), &everything().under(assembly)),
        [parts]
    );
    Ok(())
}

#[test]
fn a_refused_query_leaves_no_pairs() -> Outcome {
    let mut scene = Scene::new();
    let nodes = scene.field(100, |_| [0.0; 3]);
    let dead = scene.spawn(None)?;
    scene.despawn_tree(dead)?;
    let (frame, mut pairs) = (scene.update(), Pairs::new());
    for (query, error) in [
        (everything().with_clearance(-1.0), Error::InvalidClearance),
        (
            everything().with_clearance(f32::NAN),
            Error::InvalidClearance,
        ),
        (everything().first_under(dead), Error::DeadNode(dead)),
        (everything().second_under(dead), Error::DeadNode(dead)),
        (everything().with_max_pairs(4949), Error::TooManyPairs),
    ] {
        frame.query_pairs(&everything().with_max_pairs(4950), &mut pairs)?;
        assert_eq!(pairs.len(), 4950);
        assert_eq!(frame.query_pairs(&query, &mut pairs), Err(error));
        assert!(pairs.is_empty() && pairs.iter().next().is_none());
    }

    scene.place(nodes[1], [9.0; 3]);
    let outside = everything().second_under(nodes[1]);
    let outcome = scene
        .update_subtree(nodes[0])?
        .query_pairs(&outside, &mut pairs);
    assert_eq!(outcome, Err(Error::NotUpdated(nodes[1])));
    Ok(())
}

#[test]
fn a_limit_ends_a_search_among_billions_of_pairs() {
    let mut scene = Scene::new();
    scene.field(100_000, |_| [0.0; 3]);
    let outcome = scene
        .update()
        .query_pairs(&everything().with_max_pairs(1000), &mut Pairs::new());
    assert_eq!(outcome, Err(Error::TooManyPairs));
}

/// Brute force would test 10¹⁰ pairs of each kind.
#[test]
fn specks_heaps_and_huge_boxes_cost_what_their_pairs_do() -> Outcome {
    const COUNT: usize = 100_000;
    let mut scene = Scene::new();
    let speck = scene.add_geometry(cube(1e-9)).ok();
    for (index, id) in scene
        .forest(None, COUNT, speck, |_| None)
        .into_iter()
        .enumerate()
    {
        let cell = index * 7919 % COUNT;
        let position = [cell % 50, cell / 50 % 50, cell / 2500].map(|n| n as f32 * 1e-8);
        let is_stray = index % 1000 == 0;
        scene.place(
            id,
            position.map(|n| if is_stray { 1.0 + n * 1e20 } else { n }),
        );
    }
    scene.solid(None, at([0.0; 3]), cube(f32::MAX));
    assert_eq!(found(scene.update(), &everything()).len(), COUNT);

    let heap = scene.spawn(None)?;
    scene.place(heap, [5e-9; 3]);
    scene.forest(Some(heap), COUNT, speck, |_| None);
    let rest = Filter::new().with_excluded_subtree(heap);
    let query = PairQuery::between(rest, Filter::new()).second_under(heap);
    assert_eq!(found(scene.update(), &query).len(), COUNT);
    Ok(())
}

fn add_boxes(workshop: &mut Workshop, is_hostile: bool) {
    let mut shapes = vec![
        cube(0.5),
        cube(0.5),
        Aabb::new([0.0; 3], [4.0, 0.0, 0.5]),
        cube(0.0),
    ];
    if is_hostile {
        shapes.extend([cube(1e-40), cube(1e-7), cube(1e30), cube(f32::MAX)]);
    }
    let geometries = Vec::from_iter(
        shapes
            .iter()
            .map(|&shape| workshop.scene.add_geometry(shape).unwrap()),
    );
    for _ in 0..workshop.choose(&[0, 1, 2, 33, 150, 400]) {
        let (geometry, mut transform) = (workshop.choose(&geometries), workshop.transform(5.0));
        if is_hostile {
            transform.position *=
                workshop.choose(&[1.0, 1.0, 0.0, 1e-7, 1e-39, 1e7, 6e37, f32::NAN]);
        }
        workshop.add(geometry, transform);
    }
}

#[test]
fn random_pairs_are_those_of_brute_force() -> Outcome {
    // One buffer serves every scene and query, so that what one leaves in it would show.
    let (mut pairs, mut total) = (Pairs::new(), 0);
    for seed in 0..90 {
        let mut workshop = Workshop::new(seed);
        add_boxes(&mut workshop, seed % 2 == 1);
        if seed % 5 == 0 {
            workshop.move_far_out();
        }
        for _ in 0..4 {
            let clearance = workshop.choose(&[0.0, 0.0, 0.0, 1e-41, 0.5, 1.3, 1e35, f32::INFINITY]);
            let mut filters =
                [(); 2].map(|()| Filter::new().with_layers(workshop.choose(&[1, 2, 3, 3, 3_u32])));
            let (mut root, parts) = (None, workshop.parts.clone());
            if !parts.is_empty() && workshop.random.random_ratio(1, 3) {
                let excluded = workshop.choose(&parts);
                filters[1] = filters[1].clone().with_excluded_subtree(excluded);
                root = workshop.choose(&[None, Some(excluded)]);
            }
            let query = PairQuery::between(filters[0].clone(), filters[1].clone())
                .with_clearance(clearance);
            let query = root.into_iter().fold(query, PairQuery::first_under);

            let frame = workshop.scene.update();
            let first = taken(
                root.map_or(Ok(frame), |root| frame.under(root))?,
                &filters[0],
            );
            let expected = pairs_of(frame, [&first, &taken(frame, &filters[1])], clearance);
            frame.query_pairs(&query, &mut pairs)?;
            assert!(
                pairs.iter().eq(expected.iter().copied()),
                "seed {seed}, {query:?}"
            );
            assert_eq!(pairs.len(), expected.len());
            total += pairs.len();
            workshop.assert_same_everywhere(|scene| found(scene.frame().unwrap(), &query));
        }
    }
    assert!(total > 100_000, "{total}");
    Ok(())
}

#[test]
fn an_index_that_has_followed_edits_gives_the_pairs_of_brute_force() {
    let (mut scatter, mut total) = (Scatter::plain(Indexing::Always, 1500), 0);
    for round in 0..40 {
        scatter.churn(30);
        let frame = scatter.scene.update();
        if round % 4 == 0 {
            let all = taken(frame, &Filter::new());
            let expected = pairs_of(frame, [&all, &all], 5.0);
            let query = everything().with_clearance(5.0);
            assert!(found(frame, &query) == expected, "round {round}");
            total += expected.len();
        }
    }
    assert!(total > 5000, "{total}");
}
