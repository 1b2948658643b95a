//! What a renderer's part of a frame allocates.

use std::hint::black_box;

use allocation_counter::measure;
use pleach::{
    Aabb, Affine, AlphaMask, DrawBuffer, Error, FeedCursor, Filter, GpuBounds, GpuState, Indexing,
    Influence, Instances, Joint, Lines, Marquee, NodeId, PairQuery, Pairs, Points, PreviousMatrix,
    Ray, Scene, Skin, Sphere, Triangles, VertexWeights,
};
use pleach_tests::Camera;

use crate::{GROUPS, NODES, assert_steady, on_one_thread, populate};

fn add_surfaces(scene: &mut Scene, node: NodeId, size: usize) {
    let geometry = scene.node(node).unwrap().geometry().unwrap();
    let vertices = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]];
    let triangles = Triangles::new(vertices, vec![[0, 1, 2]; size]).ok();
    scene.set_geometry_triangles(geometry, triangles).unwrap();
    scene
        .set_geometry_alpha_mask(geometry, AlphaMask::new(size, 1, vec![255; size]).ok())
        .unwrap();
}

/// Gives each group a skin of 70 leaves, which it shares with the next.
fn add_skins(scene: &mut Scene, nodes: &[NodeId]) {
    for (index, &group) in nodes[..GROUPS].iter().enumerate() {
        let joints = nodes[GROUPS + index / 2 * 70..][..70].iter().copied();
        let skin = Skin::new(joints.map(Joint::new));
        scene.node_mut(group).unwrap().set_skin(Some(skin)).unwrap();
    }
}

fn add_precise_positions(scene: &mut Scene, nodes: &[NodeId]) {
    for &id in nodes[GROUPS..].iter().step_by(10) {
        scene.node_mut(id).unwrap().set_precise_position([0.1; 3]);
    }
}

fn keep<T>(value: T) {
    black_box(value);
}

/// Moves a few groups to and fro.
fn sway(scene: &mut Scene, nodes: &[NodeId], number: usize) {
    for &group in nodes[..GROUPS].iter().step_by(9) {
        scene
            .node_mut(group)
            .unwrap()
            .set_scale([1.0 + (number % 2) as f32; 3]);
    }
}

#[test]
fn sorted_draw_lists_of_many_views_with_clips_and_occlusion_allocate_nothing() {
    let mut buffer = DrawBuffer::new();
    assert_steady(
        |scene, nodes| {
            for (index, &id) in nodes.iter().enumerate().step_by(3) {
                let mut node = scene.node_mut(id).unwrap();
                node.set_clips(index < GROUPS)
                    .set_blended(index % 2 == 0)
                    .set_sub_order(index as i32 % 3);
                node.set_occluded(index % 7 == 0)
                    .set_never_culled(index % 101 == 0);
            }
        },
        |scene, nodes, number| {
            sway(scene, nodes, number);
            let views: [_; 10] = std::array::from_fn(|index| {
                let view = Camera::new(1.0, 40.0 + index as f64)
                    .view()
                    .with_min_size(1.0, 1000.0);
                view.with_plane([0.0, 1.0, 0.0, 9.0])
                    .with_plane([1.0, 0.0, 0.0, 9.0])
                    .without_near_plane()
            });
            for list in scene.update().draw_lists(&views, &mut buffer) {
                assert!(list.masks().len() == 8 && !list.diagnostics().is_empty());
                assert!(!list.occluded().is_empty());
                assert!(
                    list.iter()
                        .all(|draw| draw.projected_size() > 0.0 && !draw.is_mirrored())
                );
            }
        },
    );
}

#[test]
fn batches_that_show_and_hide_allocate_nothing() {
    assert_steady(
        |_, _| {},
        |scene, nodes, number| {
            // Each frame reaches rows that no earlier one has.
            let node = |step: usize| nodes[step * 97 % nodes.len()];
            let writes = [(node(number), true), (node(number + 1), false)];
            scene.set_visible_batch(&writes).unwrap();
            scene.update();
        },
    );
}

#[test]
fn uploads_of_records_and_palettes_allocate_nothing() {
    let (mut cursor, mut lagging) = (FeedCursor::drawable(), FeedCursor::new());
    let (mut matrices, mut indexes) = (vec![Affine::IDENTITY; NODES], vec![0; NODES]);
    assert_steady(
        |scene, nodes| {
            add_skins(scene, nodes);
            scene.track_motion(true);
        },
        |scene, nodes, number| {
            scene.end_frame();
            sway(scene, nodes, number);
            scene.node_mut(nodes[0]).unwrap().teleport();
            let upload = scene.update().upload(&mut cursor);
            for patch in [
                upload.records(),
                upload.palettes(),
                upload.previous_palettes(),
            ] {
                assert!(!patch.is_empty());
                patch.write(&mut matrices).unwrap();
                patch.pack(&mut indexes, &mut matrices).unwrap();
            }
            keep(scene.update().upload(&mut lagging).into_feed());
        },
    );
}

#[test]
fn the_feed_and_motion_allocate_nothing_with_bounds_on_or_off() {
    for tracks_bounds in [true, false] {
        let (mut cursor, mut staging) = (FeedCursor::new(), vec![Affine::IDENTITY; NODES]);
        assert_steady(
            |scene, _| {
                scene.track_bounds(tracks_bounds);
                scene.track_motion(true);
            },
            |scene, nodes, number| {
                scene.end_frame();
                sway(scene, nodes, number);
                scene.node_mut(nodes[1]).unwrap().teleport();
                scene.detach(nodes[2 + number % 2]).unwrap();
                scene.set_parent(nodes[3 - number % 2], None).unwrap();
                let frame = scene.update();
                let feed = frame.feed(&mut cursor);
                assert!(!feed.added().is_empty());
                for range in feed.ranges(4) {
                    frame
                        .write_records(range.clone(), &mut staging[..range.len()])
                        .unwrap();
                    frame
                        .records::<PreviousMatrix>(range.clone())
                        .for_each(keep);
                    frame.records::<GpuBounds>(range.clone()).for_each(keep);
                    frame.records::<GpuState>(range).for_each(keep);
                }
            },
        );
    }
}

#[test]
fn replacing_named_nodes_under_a_feed_and_motion_allocates_nothing() {
    const BATCH: usize = 500;
    let names = Vec::from_iter((0..BATCH).map(|index| format!("spark {index}")));
    // New nodes go under one parent, or all over the scene. The others have names too, or none.
    for (parents, names_all) in [(1, false), (1, true), (GROUPS, false), (GROUPS, true)] {
        let (mut cursor, mut spawned) = (FeedCursor::new(), Vec::new());
        assert_steady(
            |scene, nodes| {
                scene.track_motion(true);
                for &id in nodes.iter().filter(|_| names_all) {
                    scene.node_mut(id).unwrap().set_name("rock");
                }
            },
            |scene, nodes, number| {
                scene.despawn_tree_batch(&spawned).unwrap();
                spawned.clear();
                let geometry = scene.node(nodes[0]).unwrap().geometry();
                for index in 0..BATCH {
                    let id = scene.spawn(Some(nodes[index % parents])).unwrap();
                    let mut node = scene.node_mut(id).unwrap();
                    node.set_name(&names[(index + number) % BATCH])
                        .set_position([1.0; 3]);
                    node.set_geometry(geometry).unwrap();
                    spawned.push(id);
                }
                let feed = scene.update().feed(&mut cursor);
                assert!(number == 0 || [feed.added().len(), feed.removed().len()] == [BATCH; 2]);
                scene.end_frame();
            },
        );
    }
}

#[test]
fn picks_and_queries_allocate_nothing() {
    let (mut picks, mut found, mut overlaps) = (Vec::new(), Vec::new(), Vec::new());
    assert_steady(
        |scene, nodes| add_surfaces(scene, nodes[0], 2),
        |scene, nodes, number| {
            sway(scene, nodes, number);
            let (frame, filter) = (
                scene.update(),
                Filter::new().with_plane([0.0, 0.0, 1.0, 9.0]),
            );
            let ray = Ray::new([0.0; 3], [0.0, 0.0, -1.0]);
            frame.pick_all(&ray, &filter, &mut picks).unwrap();
            assert_eq!(frame.pick(&ray, &filter), Ok(Some(picks[0])));
            frame.query_box(&Aabb::new([0.0; 3], [1.0; 3]), &filter, &mut found);
            frame.query_sphere(&Sphere::new([0.0; 3], 5.0), &filter, &mut found);
            frame
                .query_overlaps(nodes[3], &filter, &mut overlaps)
                .unwrap();
            assert!(!found.is_empty() && !overlaps.is_empty());
        },
    );
}

/// Gives the first three groups a mesh that is rigid, instanced and posed, with `size` elements of
/// each kind.
fn add_meshes(scene: &mut Scene, nodes: &[NodeId], size: u32) -> Result<(), Error> {
    let vertices = (0..size).map(|i| [[-1.0, -1.0], [1.0, -1.0], [0.0, 1.0]][i as usize % 3]);
    let vertices = vertices.map(|[x, y]| [x, y, 0.0]);
    let weights = VertexWeights::new((0..size).map(|_| [Influence::new(0, 1.0)]))?;
    let triangles = Triangles::new(vertices.clone(), (0..size).map(|_| [0, 1, 2]))?;
    let triangles = triangles.with_primitives(vec![1; size as usize])?;
    let triangles = triangles.with_vertex_weights(weights.clone())?;
    let lines = Lines::new(vertices.clone(), (0..size).map(|i| [0, i]))?;
    let lines = lines.with_vertex_weights(weights.clone())?;
    let points = Points::new(vertices).with_vertex_weights(weights)?;
    let bounds = Aabb::new([-1.0; 3], [1.0; 3]);
    for (index, &node) in nodes[..3].iter().enumerate() {
        let geometry = scene.add_geometry(bounds)?;
        scene.set_geometry_triangles(geometry, Some(triangles.clone()))?;
        scene.set_geometry_lines(geometry, Some(lines.clone()))?;
        scene.set_geometry_points(geometry, Some(points.clone()))?;
        if index == 1 {
            let instances = Instances::new(bounds, vec![Affine::IDENTITY; size as usize])?;
            scene.set_geometry_instances(geometry, Some(instances))?;
        }
        let skin = (index == 2).then(|| Skin::new([Joint::new(node)]));
        scene
            .node_mut(node)?
            .set_geometry(Some(geometry))?
            .set_skin(skin)?;
    }
    Ok(())
}

#[test]
fn even_the_first_pick_of_a_large_mesh_its_instances_or_its_pose_allocates_nothing() {
    let mut scene = Scene::new();
    let nodes = [(); 3].map(|()| scene.spawn(None).unwrap());
    add_meshes(&mut scene, &nodes, 300).unwrap();
    let (frame, mut picks) = (scene.update(), Vec::with_capacity(3));
    let filter = Filter::new().with_tolerance(0.1);
    let allocations = measure(|| {
        for [x, y] in [[0.0, 0.0], [0.0, -1.05], [1.05, -1.0]] {
            let ray = Ray::new([x, y, 5.0], [0.0, 0.0, -1.0]);
            frame.pick_all(&ray, &filter, &mut picks).unwrap();
            assert_eq!(frame.pick(&ray, &filter), Ok(Some(picks[0])));
            assert!(picks.len() == 3 && picks.iter().all(|hit| hit.primitive.is_some()));
        }
    });
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn posing_skins_allocates_nothing() {
    assert_steady(add_skins, |scene, nodes, number| {
        sway(scene, nodes, number);
        assert!(scene.node(nodes[0]).unwrap().own_world_bounds().is_some());
        let frame = scene.update();
        assert!(frame.stats().skins_changed > GROUPS / 2);
        assert_eq!(frame.palette_in_mesh_space(nodes[0]).unwrap().count(), 70);
    });
}

#[test]
fn f64_positions_and_a_moving_origin_allocate_nothing() {
    assert_steady(add_precise_positions, |scene, nodes, number| {
        let x = (number % 2) as f64;
        scene.set_origin([x, 0.0, 0.0]).unwrap();
        for &id in nodes[GROUPS..].iter().step_by(1000) {
            let mut node = scene.node_mut(id).unwrap();
            node.set_precise_position([x; 3])
                .set_world_position([1.0; 3])
                .unwrap();
            node.set_precise_world_position([x + 2.0, 0.0, 0.0])
                .unwrap();
            assert_eq!(node.as_ref().world_position().x, 2.0);
            assert_eq!(node.as_ref().precise_world_position()[0], x + 2.0);
        }
    });
}

#[test]
fn memory_usage_counts_what_rendering_keeps() {
    let additions: [fn(&mut Scene, &[NodeId]); 7] = [
        add_skins,
        add_precise_positions,
        |scene, nodes| add_surfaces(scene, nodes[0], 10_000),
        |scene, nodes| add_meshes(scene, nodes, 10_000).unwrap(),
        |scene, _| scene.track_motion(true),
        |scene, _| _ = scene.update().feed(&mut FeedCursor::new()),
        |scene, nodes| {
            scene.node_mut(nodes[0]).unwrap().set_occluded(true);
            let views = [100.0, 200.0].map(|far| Camera::new(0.5, far).view());
            _ = scene.update().draw_lists(&views, &mut DrawBuffer::new());
            scene
                .update()
                .query_overlaps(nodes[1], &Filter::new(), &mut Vec::new())
                .unwrap();
        },
    ];
    on_one_thread(|| {
        for (index, add) in additions.into_iter().enumerate() {
            let mut scene = Scene::new();
            let nodes = populate(&mut scene);
            let before = scene.update().scene().memory_usage();
            let held = measure(|| {
                add(&mut scene, &nodes);
                sway(&mut scene, &nodes, 1);
                scene.update();
                scene.end_frame();
            });
            let (held, reported) = (held.bytes_current as usize, scene.memory_usage() - before);
            assert!(
                held > 0 && reported.abs_diff(held) <= held / 50,
                "addition {index}: {reported} reported, {held} held"
            );
        }
    });
}

#[test]
fn pairs_clashes_and_selections_allocate_nothing() {
    let (mut pairs, mut clashes, mut found) = (Pairs::new(), Vec::new(), Vec::new());
    assert_steady(
        |scene, nodes| {
            let geometry = scene.node(nodes[0]).unwrap().geometry().unwrap();
            let vertices = [[-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 1.0, 0.0]];
            let weights = VertexWeights::new([[Influence::new(0, 1.0)]; 3]).unwrap();
            let triangles = Triangles::new(vertices, vec![[0, 1, 2]; 40]).unwrap();
            scene
                .set_geometry_triangles(geometry, triangles.with_vertex_weights(weights).ok())
                .unwrap();
            add_skins(scene, nodes);
            for &group in &nodes[..GROUPS] {
                scene.node_mut(group).unwrap().set_layers(3);
            }
        },
        |scene, nodes, number| {
            sway(scene, nodes, number);
            let (frame, groups) = (scene.update(), Filter::new().with_layers(2));
            let between = PairQuery::between(
                groups.clone(),
                groups.clone().with_excluded_subtree(nodes[3]),
            );
            for query in [between, PairQuery::within(groups.clone())] {
                frame
                    .query_pairs(&query.with_clearance(0.5), &mut pairs)
                    .unwrap();
            }
            frame
                .query_clashes(pairs.iter().take(50), 0.5, &mut clashes)
                .unwrap();
            let marquee = Marquee::new([0.0, -1.0], [1.0, 1.0]).by_surfaces();
            frame
                .select(
                    &Camera::new(1.0, 50.0).view(),
                    &marquee,
                    &groups,
                    &mut found,
                )
                .unwrap();
            assert!(!clashes.is_empty() && !found.is_empty());
        },
    );
}

#[test]
fn the_index_and_the_searches_through_it_allocate_nothing() {
    let (mut found, mut lists, mut near, mut picks, mut blocked) = Default::default();
    assert_steady(
        |scene, _| scene.set_indexing(Indexing::Always),
        |scene, nodes, number| {
            sway(scene, nodes, number);
            let (frame, filter) = (
                scene.update(),
                Filter::new().with_excluded_subtree(nodes[1]),
            );
            let center = frame.node(nodes[GROUPS]).unwrap().world_position();
            let rays = [[1.0, 0.0, 0.0], [0.0, 0.6, 0.8]].map(|way| Ray::new(center, way));
            frame.query_sphere(&Sphere::new(center, 0.1), &Filter::new(), &mut found);
            frame.query_nearest(&Sphere::new(center, 99.0), 5, &filter, &mut near);
            frame.cull_unordered(&[Camera::new(1.0, 4.0).view()], &mut lists);
            frame.pick_batch(&rays, |_| &filter, &mut picks).unwrap();
            frame
                .hits_any_batch(&rays, |_| &filter, &mut blocked)
                .unwrap();
            assert!(frame.scene().is_indexed() && !found.is_empty() && near.len() == 5);
        },
    );
}
