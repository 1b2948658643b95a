//! Levels of detail, of geometries and of subtrees.

use std::f32::consts::FRAC_PI_2;

use pleach::ultraviolet::projection::{orthographic_wgpu_dx, perspective_wgpu_dx};
use pleach::{
    Aabb, Depth, DrawBuffer, Error, Filter, GeometryId, GpuRecord, GpuState, Joint, Level,
    LevelGroup, Limit, NodeId, Quat, Ray, Scene, Skin, Sphere, Transform, View,
};

/// From a distance along Z. With a right angle of view, a sphere of radius one has the size 1 / distance.
fn camera(distance: f32, yaw: f32, angle_of_view: f32) -> View {
    let turn = Quat::from_axis_angle([0.0, 1.0, 0.0], yaw);
    let lens = *perspective_wgpu_dx(angle_of_view, 2.0, 0.1, 1e4).as_array();
    View::from_camera(
        Transform::new([0.0, 0.0, distance], turn, [1.0; 3]).to_matrix(),
        lens,
        Depth::ZeroToOne,
    )
}

fn from(distance: f32) -> View {
    camera(distance, 0.0, FRAC_PI_2)
}

fn orthographic(distance: f32, height: f32) -> View {
    let lens =
        *orthographic_wgpu_dx(-height, height, -height / 2.0, height / 2.0, 0.0, 1e4).as_array();
    View::from_camera(
        Transform::new([0.0, 0.0, distance], Quat::IDENTITY, [1.0; 3]).to_matrix(),
        lens,
        Depth::ZeroToOne,
    )
}

/// One node, whose geometry switches at a distance of 50 and is gone at 100.
struct Rock {
    scene: Scene,
    node: NodeId,
    geometries: [GeometryId; 2],
    buffer: DrawBuffer,
}

impl Rock {
    fn new() -> Self {
        let mut scene = Scene::new();
        let geometries @ [fine, coarse] =
            [(); 2].map(|()| scene.add_geometry(Sphere::new([0.0; 3], 1.0)).unwrap());
        scene
            .set_geometry_levels(fine, [Level::new(fine, 0.02), Level::new(coarse, 0.01)])
            .unwrap();
        let node = scene.spawn(None).unwrap();
        scene
            .node_mut(node)
            .unwrap()
            .set_geometry(Some(fine))
            .unwrap();
        Self {
            scene,
            node,
            geometries,
            buffer: DrawBuffer::new(),
        }
    }

    /// The level that each view draws, on which its batches and its draw list have to agree.
    fn levels(&mut self, views: &[View]) -> Vec<Option<u8>> {
        let frame = self.scene.update();
        let batches = frame.batches(views, &mut self.buffer);
        let drawn = Vec::from_iter(
            batches
                .lists()
                .map(|list| list.batches().first().map(|b| (b.level, b.geometry))),
        );
        let lists = frame.draw_lists(views, &mut self.buffer);
        assert!(
            lists
                .map(|list| list
                    .iter()
                    .next()
                    .map(|draw| (draw.level(), draw.geometry())))
                .eq(drawn.clone())
        );
        assert!(
            drawn
                .iter()
                .flatten()
                .all(|&(level, geometry)| geometry == self.geometries[usize::from(level)])
        );
        drawn
            .iter()
            .map(|drawn| drawn.map(|(level, _)| level))
            .collect()
    }

    fn level(&mut self, view: View) -> Option<u8> {
        self.levels(&[view])[0]
    }
}

#[test]
fn case_128_hysteresis_delays_a_switch_either_way_and_each_view_has_its_own() {
    let mut rock = Rock::new();
    let view = |distance| from(distance).with_hysteresis(0.1);
    let levels = [49.0, 51.0, 49.0, 56.0, 49.0, 44.0]
        .map(|distance| rock.levels(&[view(distance), view(53.0)]));
    assert_eq!(
        levels.map(|both| (both[0].unwrap(), both[1].unwrap())),
        [0, 0, 0, 1, 1, 0].map(|level| (level, 1))
    );
    assert_eq!(
        [105.0, 115.0, 95.0, 85.0].map(|distance| rock.level(view(distance))),
        [Some(1), None, None, Some(1)]
    );

    // The next node in the slot starts afresh.
    rock.scene.despawn(rock.node).unwrap();
    let node = rock.scene.spawn(None).unwrap();
    rock.scene
        .node_mut(node)
        .unwrap()
        .set_geometry(Some(rock.geometries[0]))
        .unwrap();
    assert_eq!(
        (node.gpu_slot(), rock.level(view(49.0))),
        (rock.node.gpu_slot(), Some(0))
    );
}

#[test]
fn case_129_a_level_follows_zoom_and_scale_but_no_turn() {
    let mut rock = Rock::new();
    for (distance, level) in [(49.9, 0), (50.1, 1)] {
        for turn in [0.0, 0.4, 0.7, 1.0] {
            rock.scene
                .node_mut(rock.node)
                .unwrap()
                .set_rotation(Quat::from_axis_angle([1.0, 2.0, 3.0], turn));
            assert_eq!(rock.level(camera(distance, turn, FRAC_PI_2)), Some(level));
        }
    }
    for (height, level) in [(99.0, 0), (101.0, 1)] {
        assert_eq!(
            rock.levels(&[orthographic(10.0, height), orthographic(2010.0, height)]),
            [Some(level); 2]
        );
    }
    assert_eq!(
        rock.levels(&[
            from(60.0),
            camera(60.0, 0.0, 1.0),
            from(60.0).with_level_bias(1.25)
        ]),
        [1, 0, 0].map(Some)
    );
    assert_eq!(rock.level(View::from_planes([])), Some(0));
    rock.scene
        .node_mut(rock.node)
        .unwrap()
        .set_scale([0.1, -1.25, 1.0]);
    assert_eq!(rock.level(from(60.0)), Some(0));
    let size = from(60.0).level_size(
        rock.scene.node(rock.node).unwrap().world_matrix(),
        Sphere::new([0.0; 3], 1.0),
    );
    assert!((size - 1.25 / 60.0).abs() < 1e-7);
}

#[test]
fn case_130_a_shadow_takes_the_level_of_the_eye_even_behind_it() {
    let mut rock = Rock::new();
    let light = from(500.0).shadow_casters_only();
    assert_eq!(rock.level(light.clone()), None);
    for (eye, seen) in [(from(10.0), Some(0)), (from(-10.0), None)] {
        assert_eq!(
            rock.levels(&[eye.clone(), light.clone().with_levels_of(&eye)]),
            [seen, Some(0)]
        );
    }
    for (distance, level) in [(56.0, 1), (49.0, 1), (44.0, 0), (51.0, 0)] {
        let eye = from(distance).with_hysteresis(0.1);
        // The shadow joins late, and still agrees.
        let views = [eye.clone(), light.clone().with_levels_of(&eye)];
        let views = &views[..if distance == 56.0 { 1 } else { 2 }];
        assert_eq!(rock.levels(views), vec![Some(level); views.len()]);
    }
}

#[test]
fn a_skinned_node_takes_its_level_from_where_its_joint_is() {
    let mut rock = Rock::new();
    let joint = rock.scene.spawn(None).unwrap();
    rock.scene
        .node_mut(rock.node)
        .unwrap()
        .set_skin(Some(Skin::new([Joint::new(joint)])))
        .unwrap();
    assert_eq!(rock.level(from(40.0)), Some(0));
    rock.scene
        .node_mut(joint)
        .unwrap()
        .set_position([0.0, 0.0, -20.0]);
    assert_eq!(rock.level(from(40.0)), Some(1));
}

#[test]
fn a_level_keeps_its_geometry_alive_and_follows_it_through_a_graft_and_a_restore() {
    let mut rock = Rock::new();
    let [fine, coarse] = rock.geometries;
    rock.scene.set_geometry_batch_key(coarse, 9).unwrap();
    assert_eq!(
        rock.scene.remove_geometry(coarse),
        Err(Error::GeometryInUse(coarse))
    );
    assert_eq!(rock.scene.remove_unused_geometries(), []);
    let snapshot = rock.scene.snapshot();
    rock.scene
        .set_geometry_levels(coarse, [Level::new(fine, 0.0)])
        .unwrap();
    rock.scene.clear();
    assert_eq!(rock.scene.geometry_count(), 0);
    rock.scene.restore(&snapshot).unwrap();

    let mut scene = Scene::new();
    scene.add_geometry(Sphere::new([0.0; 3], 5.0)).unwrap();
    let map = scene.graft(None, &mut rock.scene).unwrap();
    (rock.scene, rock.geometries) = (scene, rock.geometries.map(|old| map.geometry(old).unwrap()));
    assert_eq!(rock.levels(&[from(40.0), from(60.0)]), [Some(0), Some(1)]);
    assert_eq!(rock.scene.geometry_batch_key(rock.geometries[1]), Ok(9));
    pleach::internals::validate(&rock.scene).unwrap();
}

#[test]
fn levels_that_make_no_order_are_refused() {
    let mut rock = Rock::new();
    let fine = rock.geometries[0];
    let mut error = |sizes: &[f32]| {
        rock.scene
            .set_geometry_levels(fine, sizes.iter().map(|&size| Level::new(fine, size)))
            .err()
    };
    for sizes in [&[0.1, 0.2][..], &[-0.1], &[f32::NAN], &[f32::INFINITY]] {
        assert_eq!(error(sizes), Some(Error::InvalidLevelSizes));
    }
    assert_eq!(error(&[0.0; 9]), Some(Error::Limit(Limit::Levels)));
    assert_eq!(rock.scene.geometry_levels(fine).unwrap().count(), 2);
}

/// A group at X = 7 with three levels, each a root and one part that is a sphere of radius one.
struct House {
    scene: Scene,
    group: NodeId,
    roots: [NodeId; 3],
    parts: [NodeId; 3],
}

impl House {
    fn new() -> Self {
        let mut scene = Scene::new();
        let geometry = scene
            .add_geometry(Aabb::new([-1.0, 0.0, 0.0], [1.0, 0.0, 0.0]))
            .unwrap();
        let group = scene.spawn(None).unwrap();
        scene.node_mut(group).unwrap().set_position([7.0, 0.0, 0.0]);
        let roots = [(); 3].map(|()| scene.spawn(Some(group)).unwrap());
        let levels = roots
            .into_iter()
            .zip([0.5, 0.2, 0.01])
            .map(|(root, size)| Level::new(root, size));
        let parts = roots.map(|root| scene.spawn(Some(root)).unwrap());
        for part in parts {
            scene
                .node_mut(part)
                .unwrap()
                .set_geometry(Some(geometry))
                .unwrap();
        }
        scene
            .node_mut(group)
            .unwrap()
            .set_level_group(Some(LevelGroup::new(levels)))
            .unwrap();
        Self {
            scene,
            group,
            roots,
            parts,
        }
    }

    /// What a view draws in which the house has a size.
    fn drawn_at(&mut self, size: f32) -> Vec<NodeId> {
        pleach::internals::validate(&self.scene).unwrap();
        let (views, buffer) = (
            [orthographic(10.0, 100.0).with_level_bias(50.0 * size)],
            &mut DrawBuffer::new(),
        );
        let frame = self.scene.update();
        let nodes = frame.draw_list(&views[0], buffer).nodes().to_vec();
        assert!(
            frame
                .batches(&views, buffer)
                .slots()
                .iter()
                .copied()
                .eq(nodes.iter().map(|node| node.gpu_slot()))
        );
        nodes
    }
}

#[test]
fn case_131_a_group_draws_one_subtree_and_other_calls_see_the_finest() {
    let mut house = House::new();
    let [fine, middle, coarse] = house.parts;
    assert_eq!(
        [0.6, 0.3, 0.1, 0.005].map(|size| house.drawn_at(size)),
        [&[fine][..], &[middle], &[coarse], &[]]
    );

    let (frame, mut found) = (house.scene.update(), Vec::new());
    frame.cull(&from(1000.0), &mut found);
    assert_eq!(found, [fine]);
    let mut hits = Vec::new();
    frame.query_ray(
        &Ray::new([0.0; 3], [1.0, 0.0, 0.0]),
        &Filter::new(),
        &mut hits,
    );
    assert!(hits.iter().map(|hit| hit.node).eq([fine]));
    let is_shown = |part| GpuState::of(frame.node(part).unwrap()).flags & GpuState::SHOWN != 0;
    assert_eq!(house.parts.map(is_shown), [true, false, false]);
}

#[test]
fn a_group_follows_edits_of_its_tree() {
    let mut house = House::new();
    let ([fine, middle, coarse], snapshot) = (house.parts, house.scene.snapshot());
    house
        .scene
        .set_parent(coarse, Some(house.roots[1]))
        .unwrap();
    assert_eq!(house.drawn_at(0.3), [middle, coarse]);
    let inner = LevelGroup::new([Level::new(middle, 0.4), Level::new(coarse, 0.0)]);
    house
        .scene
        .node_mut(house.roots[1])
        .unwrap()
        .set_level_group(Some(inner.clone()))
        .unwrap();
    assert_eq!(
        [0.6, 0.45, 0.3].map(|size| house.drawn_at(size)),
        [[fine], [middle], [coarse]]
    );
    assert_eq!(
        house
            .scene
            .node_mut(fine)
            .unwrap()
            .set_level_group(Some(inner))
            .err(),
        Some(Error::SharedLevel(middle))
    );
    house.scene.despawn_tree(house.roots[1]).unwrap();
    assert_eq!(house.drawn_at(0.3), []);

    house.scene.restore(&snapshot).unwrap();
    let whole = house.scene.clone_tree(house.group).unwrap();
    let lone = house.scene.clone_tree(house.roots[2]).unwrap();
    let copies = [whole.get(middle).unwrap(), lone.get(coarse).unwrap()];
    assert_eq!(house.drawn_at(0.3), [middle, copies[0], copies[1]]);

    house.scene.restore(&snapshot).unwrap();
    let mut scene = Scene::new();
    let map = scene.graft(None, &mut house.scene).unwrap();
    house.scene = scene;
    assert_eq!(house.drawn_at(0.1), [map.get(coarse).unwrap()]);
    house.scene.despawn(map.get(house.group).unwrap()).unwrap();
    assert_eq!(
        house.drawn_at(0.1),
        house.parts.map(|part| map.get(part).unwrap())
    );
}
