//! Who may write a transform, and the diagnostics of conflicts.

use pleach::Authority::{Animation, Manual, Network, Physics};
use pleach::{Diagnostic, Error, NodeId, Scene};

use crate::probes::*;

/// A body that physics owns, under a plain node.
fn ragdoll() -> (Scene, [NodeId; 2]) {
    let mut scene = Scene::new();
    let both @ [_, body] = scene.chain();
    scene.node_mut(body).unwrap().set_authority(Physics);
    (scene, both)
}

fn messages(scene: &mut Scene) -> Vec<String> {
    diagnostics(scene)
        .iter()
        .map(Diagnostic::to_string)
        .collect()
}

#[test]
fn another_system_is_refused_and_a_plain_write_lands_each_with_one_diagnostic() -> Outcome {
    let (mut scene, [_, body]) = ragdoll();
    for _ in 0..3 {
        let refusal = Error::NotOwner {
            node: body,
            owner: Physics,
        };
        assert_eq!(
            scene.node_mut(body)?.write_as(Animation).err(),
            Some(refusal)
        );
    }
    assert_eq!(
        messages(&mut scene),
        [format!(
            "animation was refused {body:?}, which physics owns"
        )]
    );

    scene.place(body, X);
    scene.place(body, Y);
    assert_eq!(scene.position_of(body), Y);
    assert_eq!(
        messages(&mut scene),
        [format!("a write moved {body:?}, which physics owns")]
    );

    for writer in [Animation, Network] {
        assert!(scene.node_mut(body)?.write_as(writer).is_err());
    }
    let found = diagnostics(&mut scene);
    assert!(
        matches!(
            found[..],
            [Diagnostic::WriteRefused {
                writer: Network,
                ..
            }]
        ),
        "{found:?}"
    );
    Ok(())
}

#[test]
fn the_owner_writes_without_a_diagnostic() -> Outcome {
    let (mut scene, [plain, body]) = ragdoll();
    scene
        .node_mut(body)?
        .write_as(Physics)?
        .set_world_position(X)?
        .look_at(Z)?;
    scene
        .node_mut(body)?
        .set_name("no transform is written")
        .set_visible(false);
    scene.edit_transforms_as(Physics, |_, t| t.position.y += 1.0);
    scene.edit_transforms_as(Manual, |_, t| t.position.z += 1.0);
    scene.edit_transforms_as(Network, |id, _| panic!("it does not own {id:?}"));
    assert_eq!([plain, body].map(|id| scene.position_of(id)), [Z, [1.0; 3]]);

    scene.node_mut(body)?.set_authority(Manual).set_position(Y);
    assert_eq!(diagnostics(&mut scene), []);
    Ok(())
}

#[test]
fn bulk_writes_are_plain_writes() -> Outcome {
    let writes: [fn(&mut Scene, NodeId); 3] = [
        |scene, _| scene.edit_transforms(|_, t| t.position.x = 1.0),
        |scene, id| scene.set_position_batch(&[(id, X)]).unwrap(),
        |scene, id| scene.set_transform_batch(&[(id, at(X))]).unwrap(),
    ];
    for write in writes {
        let (mut scene, [_, body]) = ragdoll();
        write(&mut scene, body);
        assert_eq!(scene.node(body)?.transform(), at(X));
        let found = diagnostics(&mut scene);
        assert!(matches!(found[..], [Diagnostic::OwnerOverridden { node, .. }] if node == body));
    }
    Ok(())
}

#[test]
fn a_grafted_or_new_node_has_conflicts_of_its_own() -> Outcome {
    let mut scene = Scene::new();
    for _ in 0..2 {
        let (mut donor, [_, body]) = ragdoll();
        let body = scene.graft(None, &mut donor)?.get(body).unwrap();
        scene.place(body, X);
        assert_eq!(diagnostics(&mut scene).len(), 1);
        scene.clear();
    }
    Ok(())
}

#[test]
fn diagnostics_that_are_never_drained_are_counted_and_not_kept() -> Outcome {
    const KEPT: usize = 65_536;
    let mut scene = Scene::new();
    for id in scene.forest(None, KEPT + 5, None, |_| None) {
        scene.node_mut(id)?.set_authority(Physics).set_position(X);
    }
    let found = diagnostics(&mut scene);
    assert!(matches!(
        found[KEPT..],
        [Diagnostic::Overflow { dropped: 5, .. }]
    ));
    assert_eq!(diagnostics(&mut scene), []);
    Ok(())
}

#[test]
fn a_batch_as_a_system_lands_only_if_that_owns_every_node() -> Outcome {
    let mut scene = Scene::new();
    let (body, prop) = (scene.spawn(None)?, scene.spawn(None)?);
    scene.node_mut(body)?.set_authority(Physics);
    let moved = pleach::Transform::new(X, [0.0, 0.0, 0.0, 1.0], [1.0; 3]);
    let refused = scene.set_transform_batch_as(Physics, &[(body, moved), (prop, moved)]);
    assert!(matches!(refused, Err(pleach::Error::NotOwner { node, .. }) if node == prop));
    assert_ne!(scene.node(body)?.transform(), moved);

    let mut diagnostics = Vec::new();
    scene.drain_diagnostics(&mut diagnostics);
    assert_eq!(diagnostics.len(), 1);
    scene.set_transform_batch_as(Physics, &[(body, moved)])?;
    scene.drain_diagnostics(&mut diagnostics);
    assert_eq!(
        (scene.node(body)?.transform(), diagnostics.len()),
        (moved, 0)
    );
    Ok(())
}
