//! Palettes, and boxes that follow joints.

use pleach::{
    Aabb, Affine, DrawBuffer, Error, FeedCursor, Filter, GpuBounds, GpuState, HitMode, Joint,
    NodeId, Ray, Scene, Skin, Transform,
};

use crate::stage::*;

fn shift(position: [f32; 3]) -> Affine {
    at(position).to_matrix()
}

fn bind(scene: &mut Scene, mesh: NodeId, joints: impl IntoIterator<Item = Joint>) -> Outcome {
    scene
        .node_mut(mesh)?
        .set_skin(Some(Skin::new(joints)))
        .map(drop)
}

/// A mesh's box, which is the same before an update as after it.
fn posed_box(scene: &mut Scene, mesh: NodeId) -> Option<Aabb> {
    let early = scene.node(mesh).unwrap().own_world_bounds();
    assert_eq!(scene.update().own_world_bounds(mesh), Ok(early));
    assert_valid(scene);
    early
}

#[test]
fn a_palette_is_relative_to_the_mesh_unless_that_is_singular() -> Outcome {
    let mut scene = Scene::new();
    let [mesh, bone] =
        [[10.0, 0.0, 0.0], [10.0, 7.0, 0.0]].map(|position| scene.group(None, at(position)));
    assert_eq!(scene.update().palette(mesh)?, []);
    bind(
        &mut scene,
        mesh,
        [Joint::new(bone).with_inverse_bind(shift([0.0, -4.0, 0.0]))],
    )?;
    for (scale, x) in [(1.0, 0.0), (0.0, 10.0)] {
        scene.node_mut(mesh)?.set_scale([scale; 3]);
        let frame = scene.update();
        assert_eq!(
            Vec::from_iter(frame.palette_in_mesh_space(mesh)?),
            [shift([x, 3.0, 0.0])]
        );
        assert_eq!(frame.palette(mesh)?, [shift([10.0, 3.0, 0.0])]);
    }
    Ok(())
}

#[test]
fn a_skinned_box_and_its_ancestors_bounds_follow_joints_elsewhere_in_the_tree() -> Outcome {
    let mut scene = Scene::new();
    let column = |from, to| Aabb::new([-0.5, from, -0.5], [0.5, to, 0.5]);
    let [group] = scene.chain();
    let mesh = scene.solid(Some(group), at([0.0; 3]), column(0.0, 4.0));
    scene.forest(None, 5000, None, |_| None);
    let [hip, knee] = scene.chain();
    scene.place(knee, [0.0, 2.0, 0.0]);
    let upper = Joint::new(knee)
        .with_inverse_bind(shift([0.0, -2.0, 0.0]))
        .with_bounds(Some(column(2.0, 4.0)));
    bind(
        &mut scene,
        mesh,
        [Joint::new(hip).with_bounds(Some(column(0.0, 2.0))), upper],
    )?;
    assert_eq!(posed_box(&mut scene, mesh), Some(column(0.0, 4.0)));

    scene.place(hip, [30.0, 0.0, 0.0]);
    scene.node_mut(knee)?.set_rotation(turn(Z, 90.0));
    let (early, own) = (
        scene.node(group)?.world_bounds(),
        posed_box(&mut scene, mesh),
    );
    let frame = scene.frame().unwrap();
    for bounds in [
        early,
        own,
        frame.world_bounds(group)?,
        frame.bounds(),
        frame.node(mesh)?.bounds_in_parent(),
    ] {
        assert_box(bounds, [28.0, 0.0, -0.5], [30.5, 2.5, 0.5]);
    }
    let beyond = |x: f32| pleach::View::from_planes([[1.0, 0.0, 0.0, -x]]);
    assert_eq!(
        [30.0, 31.0].map(|x| visible(frame, &beyond(x))),
        [vec![mesh], vec![]]
    );
    Ok(())
}

#[test]
fn a_skinned_nodes_own_transform_counts_for_its_children_alone() -> Outcome {
    let mut scene = Scene::new();
    let mesh = scene.block(None, [50.0, 0.0, 0.0]);
    let (child, joint) = (
        scene.spawn(Some(mesh))?,
        scene.group(None, at([0.0, 3.0, 0.0])),
    );
    bind(
        &mut scene,
        mesh,
        [Joint::new(joint).with_inverse_bind(shift([0.0, -1.0, 0.0]))],
    )?;
    assert_near(
        scene.update().palette(mesh)?[0].transform_point([1.0, 1.0, 0.0]),
        [1.0, 3.0, 0.0],
    );
    assert_box(
        posed_box(&mut scene, mesh),
        [-0.5, 1.5, -0.5],
        [0.5, 2.5, 0.5],
    );
    assert_eq!(scene.position_of(child), [50.0, 0.0, 0.0]);

    scene.node_mut(mesh)?.set_scale([-1.0; 3]);
    assert!(!scene.node(mesh)?.is_mirrored());
    scene.node_mut(joint)?.set_scale([-1.0; 3]);
    assert!(scene.node(mesh)?.is_mirrored());
    scene.node_mut(mesh)?.set_skin(None)?;
    assert_box(
        posed_box(&mut scene, mesh),
        [49.5, -0.5, -0.5],
        [50.5, 0.5, 0.5],
    );
    Ok(())
}

#[test]
fn a_skinned_box_stays_while_all_the_nodes_around_it_move() -> Outcome {
    let mut scene = Scene::new();
    let bone = scene.group(None, at([0.0, 50.0, 0.0]));
    let before = scene.field(300, |_| [0.0; 3]);
    let group = scene.spawn(None)?;
    let mesh = scene.solid(Some(group), at([0.0; 3]), cube(1.0));
    let after = scene.field(300, |_| [0.0; 3]);
    bind(
        &mut scene,
        mesh,
        [Joint::new(bone).with_bounds(Some(cube(1.0)))],
    )?;
    let posed = posed_box(&mut scene, mesh);
    assert_box(posed, [-1.0, 49.0, -1.0], [1.0, 51.0, 1.0]);

    for &node in before.iter().chain(&after) {
        scene.place(node, [7.0, 0.0, 0.0]);
    }
    assert_eq!(posed_box(&mut scene, mesh), posed);
    let above = pleach::View::from_planes([[0.0, 1.0, 0.0, -40.0]]);
    assert_eq!(visible(scene.update(), &above), [mesh]);
    Ok(())
}

#[test]
fn a_clone_uses_its_own_joints_and_shares_those_outside() -> Outcome {
    let mut scene = Scene::new();
    let ([root], [outside]) = (scene.chain(), scene.chain());
    let (mesh, joint) = (scene.block(Some(root), [0.0; 3]), scene.spawn(Some(root))?);
    bind(&mut scene, mesh, [joint, outside].map(Joint::new))?;
    let map = scene.clone_tree(root)?;
    scene.place(map.get(joint).unwrap(), [0.0, 0.0, 9.0]);
    scene.place(outside, [4.0, 0.0, 0.0]);
    let frame = scene.update();
    for (mesh, z) in [(map.get(mesh).unwrap(), 9.0), (mesh, 0.0)] {
        assert_near(frame.palette(mesh)?[0].transform_point(Y), [0.0, 1.0, z]);
        assert_near(frame.palette(mesh)?[1].transform_point(Y), [4.0, 1.0, 0.0]);
    }
    Ok(())
}

#[test]
fn every_joint_counts_however_many_there_are() -> Outcome {
    for count in [1, 7, 8, 9, 64, 65, 128, 300] {
        let mut scene = Scene::new();
        let mesh = scene.block(None, [-90.0; 3]);
        let pose = |i: usize| Transform::new([i as f32 + 9.0, 0.0, 0.0], turn(Y, 90.0), [1.0; 3]);
        let joint = |i: usize| {
            let joint = Joint::new(scene.group(None, pose(i)))
                .with_inverse_bind(shift([0.0, i as f32, 0.0]));
            if i % 3 == 1 {
                joint.with_bounds(Some(cube(0.5)))
            } else {
                joint
            }
        };
        let joints: Vec<_> = (0..count).map(joint).collect();
        bind(&mut scene, mesh, joints.clone())?;
        assert!(
            scene
                .node(mesh)?
                .skin()
                .unwrap()
                .joints()
                .eq(joints.iter().copied())
        );
        let last = count as f32 - 1.0;
        assert_box(
            posed_box(&mut scene, mesh),
            [8.5, -0.5, -0.5],
            [last + 9.5, last + 0.5, 0.5],
        );
        let palette = (0..count).map(|i| pose(i).to_matrix() * joints[i].inverse_bind());
        assert_eq!(scene.update().palette(mesh)?, Vec::from_iter(palette));

        for (index, joint) in joints.iter().enumerate() {
            scene.place(joint.node(), [0.0, 0.0, index as f32 + 1.0]);
            assert_near(
                [posed_box(&mut scene, mesh).unwrap().max.z],
                [index as f32 + 1.5],
            );
        }
    }
    Ok(())
}

#[test]
fn a_skin_that_moves_no_vertex_leaves_the_box_as_it_is_without_one() -> Outcome {
    let mut scene = Scene::new();
    let (mesh, [idle]) = (scene.block(None, Y), scene.chain());
    for joints in [vec![], vec![Joint::new(idle).with_bounds(None)]] {
        bind(&mut scene, mesh, joints.clone())?;
        for x in [3.0, 5.0] {
            scene.place(mesh, [x; 3]);
            assert_box(posed_box(&mut scene, mesh), [x - 0.5; 3], [x + 0.5; 3]);
        }
        assert_eq!(scene.update().palette(mesh)?.len(), joints.len());
    }
    Ok(())
}

#[test]
fn a_joint_that_is_not_finite_spoils_just_the_meshes_that_it_moves() -> Outcome {
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let mut scene = Scene::new();
        let [moved, unmoved] = [(); 2].map(|()| scene.block(None, [0.0; 3]));
        let joints = scene.forest(None, 70, None, |_| None);
        let spoilt = joints[66];
        bind(&mut scene, moved, joints.iter().copied().map(Joint::new))?;
        bind(
            &mut scene,
            unmoved,
            [Joint::new(joints[0]), Joint::new(spoilt).with_bounds(None)],
        )?;
        scene.place(spoilt, [bad, 0.0, 0.0]);
        assert_eq!(posed_box(&mut scene, moved), None);
        assert_eq!(
            (scene.seen(&everywhere()), scene.update().bounds()),
            (vec![unmoved], Some(cube(0.5)))
        );
        assert!(scene.update().non_finite_nodes().eq([moved, spoilt]));
        scene.place(spoilt, Y);
        assert_eq!(scene.seen(&everywhere()), [moved, unmoved]);
    }
    Ok(())
}

#[test]
fn a_despawned_joint_leaves_its_vertices_unskinned_and_its_slot_moves_nothing() -> Outcome {
    let mut scene = Scene::new();
    let (mesh, joint) = (
        scene.block(None, [7.0; 3]),
        scene.group(None, at([-7.0; 3])),
    );
    bind(
        &mut scene,
        mesh,
        [Joint::new(joint).with_inverse_bind(shift(Y))],
    )?;
    let (skinned, snapshot) = (posed_box(&mut scene, mesh), scene.snapshot());
    scene.despawn(joint)?;
    assert_box(posed_box(&mut scene, mesh), [6.5; 3], [7.5; 3]);
    assert_eq!(scene.update().palette(mesh)?, [shift([7.0; 3])]);
    let successor = scene.group(None, at(Y));
    assert_eq!(
        (successor.gpu_slot(), scene.update().stats().skins_changed),
        (joint.gpu_slot(), 0)
    );

    assert_eq!(
        bind(&mut scene, mesh, [Joint::new(joint)]),
        Err(Error::DeadNode(joint))
    );
    assert_eq!(
        bind(
            &mut scene,
            mesh,
            [Joint::new(mesh).with_bounds(Some(cube(-1.0)))]
        ),
        Err(Error::InvalidBounds)
    );
    assert_eq!(
        scene
            .node(mesh)?
            .skin()
            .unwrap()
            .joints()
            .next()
            .unwrap()
            .node(),
        joint
    );
    scene.restore(&snapshot)?;
    assert_eq!(posed_box(&mut scene, mesh), skinned);
    scene.place(joint, [0.0, -1.0, 0.0]);
    assert_eq!(posed_box(&mut scene, mesh), Some(cube(0.5)));
    Ok(())
}

#[test]
fn only_the_skins_of_a_joint_that_moved_are_posed_and_fed() -> Outcome {
    let (mut scene, mut cursor) = (Scene::new(), FeedCursor::new());
    let (meshes, joints) = (
        scene.field(100, |_| Y),
        scene.forest(None, 50, None, |_| None),
    );
    let skin = Skin::new([Joint::new(joints[0])]);
    for (index, &mesh) in meshes.iter().enumerate() {
        scene
            .node_mut(mesh)?
            .set_skin(Some(skin.retargeted(|_| joints[index / 2])))?;
    }
    scene.update().feed(&mut cursor);
    scene.place(joints[20], Z);
    let frame = scene.update();
    assert_eq!(
        (frame.stats().skins_changed, frame.stats().nodes_changed),
        (2, 1)
    );
    assert_eq!(
        frame.feed(&mut cursor).changed(),
        [meshes[40], meshes[41], joints[20]]
    );
    Ok(())
}

#[test]
fn a_partial_update_poses_its_own_skins_and_leaves_the_others_for_later() -> Outcome {
    let mut scene = Scene::new();
    let ([near, far], [joint]) = ([(); 2].map(|()| scene.block(None, Y)), scene.chain());
    for mesh in [near, far] {
        bind(&mut scene, mesh, [Joint::new(joint)])?;
    }
    scene.update();
    scene.place(joint, [3.0; 3]);
    let frame = scene.update_subtree(near)?;
    assert_eq!(frame.palette(near)?, [shift([3.0; 3])]);
    assert_box(frame.bounds(), [2.5; 3], [3.5; 3]);
    assert_eq!(frame.palette(far), Err(Error::NotUpdated(far)));
    scene.update_subtree(joint)?;
    assert_eq!(scene.update().palette(far)?, [shift([3.0; 3])]);
    Ok(())
}

#[test]
fn a_skin_follows_its_geometry_a_detached_joint_and_a_graft_with_bounds_on_or_off() -> Outcome {
    for tracks_bounds in [true, false] {
        let (mut scene, mut tile) = (Scene::new(), Scene::new());
        scene.track_bounds(tracks_bounds);
        scene.chain::<3>();
        let (mesh, [joint]) = (tile.block(None, Y), tile.chain());
        bind(&mut tile, mesh, [Joint::new(joint)])?;
        let map = scene.graft(None, &mut tile)?;
        let [mesh, joint] = [mesh, joint].map(|node| map.get(node).unwrap());
        scene.detach(joint)?;
        scene.update();
        scene.place(joint, [5.0; 3]);
        assert_box(posed_box(&mut scene, mesh), [4.5; 3], [5.5; 3]);
        scene.set_geometry_bounds(scene.node(mesh)?.geometry().unwrap(), cube(2.0))?;
        assert_box(scene.update().bounds(), [3.0; 3], [7.0; 3]);
        scene.node_mut(mesh)?.set_geometry(None)?;
        assert_eq!(posed_box(&mut scene, mesh), None);
        assert_eq!(scene.update().palette(mesh)?, [shift([5.0; 3])]);
    }
    Ok(())
}

#[test]
fn a_skinned_node_is_picked_by_its_world_box() -> Outcome {
    let mut scene = Scene::new();
    let node = scene.mesh(at([40.0; 3]), cube(1.0), &[[[0.0; 3], Y, Z]]);
    let joint = scene.group(None, at([0.0, 0.0, -5.0]));
    bind(&mut scene, node, [Joint::new(joint)])?;
    assert_eq!(scene.distance(ahead_from(0.9, -0.9)), Some(4.0));
    scene.node_mut(node)?.set_hit_mode(HitMode::Triangles);
    let missing = Error::MissingPickData {
        node,
        mode: HitMode::Triangles,
    };
    assert_eq!(
        scene.picked(ahead_from(0.9, -0.9), &Filter::new()),
        Err(missing)
    );
    Ok(())
}

#[test]
fn a_skinned_mesh_that_is_not_finite_keeps_its_box_until_it_loses_a_joint() -> Outcome {
    let mut scene = Scene::new();
    let (mesh, joint) = (scene.spawn(None)?, scene.spawn(None)?);
    let cube = scene.add_geometry(pleach::Aabb::new([-1.0; 3], [1.0; 3]))?;
    let skin = Skin::new([Joint::new(joint)]);
    scene
        .node_mut(mesh)?
        .set_geometry(Some(cube))?
        .set_skin(Some(skin))?;
    assert!(scene.update().bounds().is_some());
    scene.node_mut(mesh)?.set_position([f32::NAN; 3]);
    assert_box(posed_box(&mut scene, mesh), [-1.0; 3], [1.0; 3]);
    assert!(scene.update().non_finite_nodes().eq([mesh]));

    scene.despawn(joint)?;
    assert_eq!(scene.node(mesh)?.own_world_bounds(), None);
    let frame = scene.update();
    assert_eq!(frame.bounds(), None);
    assert!(frame.non_finite_nodes().eq([mesh]));
    Ok(())
}

#[test]
fn the_first_living_joint_that_moves_a_vertex_decides_the_winding() -> Outcome {
    let mut scene = Scene::new();
    let mesh = scene.block(None, [0.0; 3]);
    let [idle, first, second] =
        [-1.0, 1.0, -1.0].map(|x| scene.group(None, scaled([0.0; 3], [x, 1.0, 1.0])));
    let joints = [
        Joint::new(idle).with_bounds(None),
        Joint::new(first),
        Joint::new(second),
    ];
    bind(&mut scene, mesh, joints)?;
    assert!(!scene.node(mesh)?.is_mirrored());
    scene.despawn(first)?;
    assert!(scene.node(mesh)?.is_mirrored());

    // With no such joint, its vertices are where they would be without a skin.
    scene.despawn(second)?;
    for x in [1.0, -1.0] {
        scene.node_mut(mesh)?.set_scale([x, 1.0, 1.0]);
        assert_eq!(scene.node(mesh)?.is_mirrored(), x < 0.0);
    }
    Ok(())
}

#[test]
fn nothing_that_is_drawn_depends_on_a_skinned_nodes_own_place() -> Outcome {
    let mut scene = Scene::new();
    let [near, mesh, far] = [-3.0, 0.0, -9.0].map(|z| scene.block(None, [0.0, 0.0, z]));
    for node in [near, mesh, far] {
        scene.node_mut(node)?.set_blended(true);
    }
    let joint = scene.group(None, at([0.0, 0.0, -6.0]));
    bind(&mut scene, mesh, [Joint::new(joint)])?;
    let (view, mut buffer) = (camera().with_min_size(10.0, 1000.0), DrawBuffer::new());
    let mut records = Vec::new();
    for own in [
        Transform::IDENTITY,
        at([0.0, 0.0, -5000.0]),
        scaled([9.0; 3], [-1.0, 1.0, 1.0]),
        scaled([0.0; 3], [0.0; 3]),
        scaled([3e38; 3], [3e38; 3]),
        at([f32::NAN; 3]),
    ] {
        scene.node_mut(mesh)?.set_transform(own);
        let frame = scene.update();
        let list = frame.draw_list(&view, &mut buffer);
        assert_eq!(list.nodes(), [far, mesh, near], "{own:?}");
        let draw = list.iter().nth(1).unwrap();
        assert_near(
            [draw.distance(), draw.projected_size()],
            [6.0, 3.0_f32.sqrt() / 11.0],
        );
        assert!(!draw.is_mirrored());
        let hit = frame.pick(&Ray::new([0.0, 0.0, -4.0], AHEAD), &Filter::new())?;
        assert_eq!(hit.map(|hit| (hit.node, hit.distance)), Some((mesh, 1.5)));
        let slot = [mesh.gpu_slot()];
        records.extend(
            frame
                .records::<GpuState>(slot)
                .zip(frame.records::<GpuBounds>(slot)),
        );
    }
    assert_eq!(records, [records[0]; 6]);
    Ok(())
}
