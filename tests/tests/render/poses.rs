//! Picks against skinned meshes in their poses.

use pleach::{
    Aabb, Error, Filter, HitMode, Influence, Joint, NodeId, Points, Ray, Scene, Skin, Transform,
    Triangles, VertexWeights,
};

use crate::stage::*;

const CORNER: [[f32; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

struct Puppet {
    scene: Scene,
    root: NodeId,
    mesh: NodeId,
    joints: [NodeId; 2],
}

/// [`CORNER`] at z = -5, with one joint at x = 5 and one at x = 9. Each corner has these weights for
/// the two.
fn puppet(weights: [[f32; 2]; 3]) -> Result<Puppet, Error> {
    let mut scene = Scene::new();
    let root = scene.group(None, at([0.0, 0.0, -5.0]));
    let joints = [5.0, 9.0].map(|x| scene.group(Some(root), at([x, 0.0, 0.0])));
    let mesh = scene.solid(
        Some(root),
        Transform::IDENTITY,
        Aabb::new([0.0; 3], [1.0, 1.0, 0.0]),
    );
    let weights = weights.map(|[a, b]| [Influence::new(0, a), Influence::new(1, b)]);
    let triangles =
        Triangles::new(CORNER, [[0, 1, 2]])?.with_vertex_weights(VertexWeights::new(weights)?)?;
    scene.set_geometry_triangles(scene.geometry_of(mesh), Some(triangles))?;
    scene
        .node_mut(mesh)?
        .set_skin(Some(Skin::new(joints.map(Joint::new))))?;
    Ok(Puppet {
        scene,
        root,
        mesh,
        joints,
    })
}

const FIRST_JOINT: [[f32; 2]; 3] = [[1.0, 0.0]; 3];

/// Whether a ray hits the triangle, if it hits anything.
fn hits_triangle(scene: &mut Scene, x: f32, y: f32) -> Option<bool> {
    let hit = scene.picked(ahead_from(x, y), &Filter::new()).unwrap();
    hit.map(|hit| hit.triangle.is_some())
}

#[test]
fn a_triangle_is_hit_where_its_joint_has_taken_it() -> Outcome {
    let Puppet {
        mut scene,
        mesh,
        joints,
        ..
    } = puppet(FIRST_JOINT)?;
    let hit = scene.picked(ahead_from(5.2, 0.2), &Filter::new())?.unwrap();
    assert_eq!((hit.node, hit.distance, hit.triangle), (mesh, 5.0, Some(0)));
    assert_near(hit.barycentrics.unwrap(), [0.6, 0.2, 0.2]);
    assert_eq!(hits_triangle(&mut scene, 5.9, 0.9), None);
    assert_eq!(hits_triangle(&mut scene, 0.2, 0.2), None);

    scene.place(mesh, [100.0; 3]);
    scene.place(joints[0], [-3.0, 0.0, 0.0]);
    assert_eq!(hits_triangle(&mut scene, 5.2, 0.2), None);
    assert_eq!(hits_triangle(&mut scene, -2.8, 0.2), Some(true));
    Ok(())
}

#[test]
fn a_vertex_goes_to_the_mean_of_its_joints_whatever_the_weights_sum_to() -> Outcome {
    // The second corner goes to x = 1 + (5 + 3 * 9) / 4.
    let mut scene = puppet([[0.5, 0.0], [2.0, 6.0], [1e-30, 0.0]])?.scene;
    assert_eq!(hits_triangle(&mut scene, 9.0, 0.0), Some(true));
    assert_eq!(hits_triangle(&mut scene, 9.001, 0.0), None);
    Ok(())
}

#[test]
fn a_dead_joint_leaves_its_vertices_with_the_node() -> Outcome {
    let Puppet {
        mut scene,
        mesh,
        joints,
        ..
    } = puppet(FIRST_JOINT)?;
    scene.place(mesh, [-7.0, 0.0, 0.0]);
    scene.despawn(joints[0])?;
    assert_eq!(hits_triangle(&mut scene, -6.8, 0.2), Some(true));
    Ok(())
}

#[test]
fn a_mirroring_joint_does_not_change_which_side_is_the_front() -> Outcome {
    let Puppet {
        mut scene, joints, ..
    } = puppet(FIRST_JOINT)?;
    scene.node_mut(joints[0])?.set_scale([-1.0, 1.0, 1.0]);
    let fronts = Filter::new().skip_back_faces();
    let hit = scene.picked(ahead_from(4.8, 0.2), &fronts)?.unwrap();
    assert_eq!((hit.is_front_face, hit.normal), (true, Z.into()));
    assert_eq!(scene.picked(Ray::new([4.8, 0.2, -9.0], Z), &fronts)?, None);
    Ok(())
}

#[test]
fn a_partial_update_is_picked_in_the_new_pose_of_joints_outside_it() -> Outcome {
    let Puppet {
        mut scene,
        mesh,
        joints,
        ..
    } = puppet(FIRST_JOINT)?;
    scene.update();
    scene.place(joints[0], [-3.0, 0.0, 0.0]);
    let frame = scene.update_subtree(mesh)?;
    assert!(
        frame
            .pick(&ahead_from(-2.8, 0.2), &Filter::new())?
            .is_some()
    );
    assert_eq!(frame.pick(&ahead_from(5.2, 0.2), &Filter::new())?, None);
    Ok(())
}

#[test]
fn a_mesh_that_cannot_be_posed_is_picked_by_its_box_and_lacks_its_triangles() -> Outcome {
    let faults: [fn(&mut Puppet) -> Outcome; 2] = [
        |puppet| {
            let short = Skin::new([Joint::new(puppet.joints[0])]);
            puppet
                .scene
                .node_mut(puppet.mesh)?
                .set_skin(Some(short))
                .map(drop)
        },
        |Puppet { scene, mesh, .. }| {
            scene.set_geometry_points(scene.geometry_of(*mesh), Some(Points::new(CORNER)))
        },
    ];
    for fault in faults {
        let mut puppet = puppet([[1.0, 0.0], [1.0, 1e-6], [1.0, 0.0]])?;
        assert_eq!(hits_triangle(&mut puppet.scene, 5.9, 0.9), None);
        fault(&mut puppet)?;
        assert_eq!(hits_triangle(&mut puppet.scene, 5.9, 0.9), Some(false));

        let (node, mode) = (puppet.mesh, HitMode::Triangles);
        puppet.scene.node_mut(node)?.set_hit_mode(mode);
        let outcome = puppet.scene.picked(ahead_from(5.9, 0.9), &Filter::new());
        assert_eq!(outcome, Err(Error::MissingPickData { node, mode }));
    }
    Ok(())
}

#[test]
fn copies_share_their_weights_and_each_is_picked_in_its_own_pose() -> Outcome {
    let Puppet {
        scene: mut source,
        root,
        joints,
        ..
    } = puppet(FIRST_JOINT)?;
    let mut scene = Scene::new();
    let grafted = scene.graft(None, &mut source)?;
    let cloned = scene.clone_tree(grafted.resolve(root))?;
    scene.set_parent(cloned.roots()[0], None)?;
    let joint = cloned.resolve(grafted.resolve(joints[0]));
    scene.place(joint, [20.0, 0.0, 0.0]);
    let snapshot = scene.snapshot();
    let hits = |scene: &mut Scene| [5.2, 20.2, 30.2].map(|x| hits_triangle(scene, x, 0.2));
    assert_eq!(hits(&mut scene), [Some(true), Some(true), None]);
    scene.place(joint, [30.0, 0.0, 0.0]);
    assert_eq!(hits(&mut scene), [Some(true), None, Some(true)]);
    scene.restore(&snapshot)?;
    assert_eq!(hits(&mut scene), [Some(true), Some(true), None]);
    Ok(())
}

#[test]
fn weights_that_are_negative_not_finite_too_many_or_for_other_vertices_are_refused() -> Outcome {
    let with = |weight, count| VertexWeights::new([vec![], vec![Influence::new(7, weight); count]]);
    let most = VertexWeights::MAX_INFLUENCES;
    for (weight, count) in [
        (-1.0, 1),
        (f32::NAN, 1),
        (f32::INFINITY, 1),
        (1.0, most + 1),
    ] {
        assert_eq!(
            with(weight, count),
            Err(Error::InvalidVertexWeights { vertex: 1 })
        );
    }
    // Weights of zero neither count nor need their joints.
    assert_eq!(with(-0.0, most + 1)?.joint_count(), 0);
    let weights = with(1.0, most)?;
    assert_eq!((weights.vertex_count(), weights.joint_count()), (2, 8));
    assert_eq!(
        [0, 1, 2].map(|i| weights.influences(i).map(<[_]>::len)),
        [Some(0), Some(most), None]
    );

    let error = Points::new(CORNER)
        .with_vertex_weights(weights)
        .unwrap_err();
    assert_eq!(
        error,
        Error::VertexWeightCount {
            needed: 3,
            given: 2
        }
    );
    assert_eq!(error.to_string(), "there are weights for 2 vertices of 3");
    Ok(())
}
