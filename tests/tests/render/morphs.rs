//! Picks and clashes against meshes with morph targets.

use pleach::{
    Aabb, Error, Filter, Influence, Instances, Joint, MorphTargets, NodeId, Scene, Skin, Transform,
    Triangles, VertexWeights,
};

use crate::stage::*;

const CORNER: [[f32; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

/// [`CORNER`], with a target that moves it by 5 along X, and one that stretches its top by 1. Its joint
/// weights count only once a node has a skin.
fn sliding() -> Result<Triangles, Error> {
    let targets = MorphTargets::new([[[5.0, 0.0, 0.0]; 3], [[0.0; 3], [0.0; 3], Y]])?;
    let weights = VertexWeights::new([[Influence::new(0, 1.0)]; 3])?;
    Triangles::new(CORNER, [[0, 1, 2]])?
        .with_vertex_weights(weights)?
        .with_morph_targets(targets)
}

/// A node with those triangles at z = -5.
fn stage(weights: &[f32]) -> Result<(Scene, NodeId), Error> {
    let mut scene = Scene::new();
    let node = scene.solid(
        None,
        at([0.0, 0.0, -5.0]),
        Aabb::new([-20.0, -20.0, 0.0], [20.0, 20.0, 0.0]),
    );
    scene.set_geometry_triangles(scene.geometry_of(node), Some(sliding()?))?;
    scene.node_mut(node)?.set_morph_weights(weights);
    Ok((scene, node))
}

fn hits<const N: usize>(scene: &mut Scene, places: [[f32; 2]; N]) -> [bool; N] {
    places.map(|[x, y]| scene.distance(ahead_from(x, y)).is_some())
}

#[test]
fn a_triangle_is_hit_where_its_weights_have_taken_it() -> Outcome {
    let (mut scene, node) = stage(&[1.0])?;
    assert_eq!(
        hits(&mut scene, [[5.2, 0.2], [5.9, 0.9], [0.2, 0.2]]),
        [true, false, false]
    );
    let hit = scene.picked(ahead_from(5.2, 0.2), &Filter::new())?.unwrap();
    assert_near(hit.barycentrics.unwrap(), [0.6, 0.2, 0.2]);

    let places = [[0.1, 0.1], [-9.9, 0.1], [-9.9, 2.5]];
    for (weights, wanted) in [
        (&[][..], [true, false, false]),
        (&[0.0, 0.0, 7.0], [true, false, false]),
        (&[-2.0], [false, true, false]),
        (&[-2.0, 2.0], [false, true, true]),
        (&[0.0, f32::NAN], [false; 3]),
        (&[0.0, 0.0, f32::INFINITY], [true, false, false]),
    ] {
        scene.node_mut(node)?.set_morph_weights(weights);
        assert_eq!(hits(&mut scene, places), wanted, "{weights:?}");
    }
    Ok(())
}

#[test]
fn nodes_that_share_a_geometry_have_their_own_shapes() -> Outcome {
    let (mut scene, first) = stage(&[1.0])?;
    let second = scene.clone_tree(first)?.resolve(first);
    scene.node_mut(second)?.set_morph_weights(&[2.0]);
    assert_eq!(
        scene
            .picked(ahead_from(10.2, 0.2), &Filter::new())?
            .unwrap()
            .node,
        second
    );
    let mut clashes = Vec::new();
    scene
        .update()
        .query_clashes([[first, second]], 9.0, &mut clashes)?;
    assert_eq!(clashes[0].distance, 4.0);
    Ok(())
}

#[test]
fn a_morph_comes_before_the_skin() -> Outcome {
    let (mut scene, node) = stage(&[1.0])?;
    let joint = scene.group(
        None,
        Transform::new([0.0, 0.0, -5.0], turn(Z, 90.0), [1.0; 3]),
    );
    scene
        .node_mut(node)?
        .set_skin(Some(Skin::new([Joint::new(joint)])))?;
    assert_eq!(
        hits(&mut scene, [[-0.2, 5.2], [4.8, 0.2], [-0.2, 0.2]]),
        [true, false, false]
    );
    Ok(())
}

#[test]
fn every_instance_is_morphed() -> Outcome {
    let (mut scene, node) = stage(&[1.0])?;
    let places = [at([0.0; 3]), scaled([0.0, 8.0, 0.0], [2.0; 3])].map(|place| place.to_matrix());
    let instances = Instances::new(Aabb::new([0.0; 3], [6.0, 1.0, 0.0]), places)?;
    scene.set_geometry_instances(scene.geometry_of(node), Some(instances))?;
    assert_eq!(
        hits(&mut scene, [[5.2, 0.2], [10.4, 8.4], [0.4, 8.4]]),
        [true, true, false]
    );
    Ok(())
}

#[test]
fn targets_need_a_finite_offset_for_each_vertex() -> Outcome {
    let refusal = Err(Error::InvalidMorphTarget { target: 1 });
    assert_eq!(MorphTargets::new([vec![Z; 3], vec![Z; 2]]), refusal);
    assert_eq!(MorphTargets::new([[Z], [[0.0, f32::NAN, 0.0]]]), refusal);
    let (offsets, vertices) = (2, 3);
    assert_eq!(
        sliding()?.with_morph_targets(MorphTargets::new([[Z; 2]])?),
        Err(Error::MorphOffsetCount {
            needed: vertices,
            given: offsets
        })
    );
    let none = MorphTargets::new(Vec::<[[f32; 3]; 3]>::new())?;
    assert_eq!(sliding()?.with_morph_targets(none)?.morph_targets(), None);

    let targets = sliding()?.morph_targets().unwrap().clone();
    let found =
        [(1, 1), (1, 2), (1, 3), (2, 0)].map(|(target, vertex)| targets.offset(target, vertex));
    assert_eq!(found, [Some([0.0; 3]), Some(Y), None, None]);
    Ok(())
}
