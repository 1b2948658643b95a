//! Feature ids in a save, where they came with version 2, and in other copies. The fixture never changes.

use pleach::gltf::Document;
use pleach::{Error, FeatureIds, Filter, Ray, Scene};

use crate::support::{load, save};

const FIXTURE: &str = include_str!("version-2-features.gltf");

/// What is hit at each of a few places, as an id, a label and a table.
fn check(scene: &mut Scene) {
    let (house, wall) = ((40, Some("house"), None), |id| (id, Some("wall"), None));
    for (x, y, wanted) in [
        (0.1, 0.1, vec![wall(7)]),
        (0.8, 0.1, vec![(3, None, Some(2))]),
        (5.1, 0.8, vec![house, wall(9)]),
    ] {
        let ray = Ray::new([x, y, 1.0], [0.0, 0.0, -1.0]);
        let hit = scene.update().pick(&ray, &Filter::new()).unwrap().unwrap();
        let found = hit
            .features(scene)
            .map(|all| (all.id, all.label, all.property_table));
        assert_eq!(Vec::from_iter(found), wanted);
    }
}

#[test]
fn they_follow_a_save_a_clone_a_graft_and_a_snapshot() -> Result<(), Error> {
    let mut scene = load(FIXTURE.as_bytes());
    check(&mut scene);
    check(&mut load(&save(&scene)));

    let (street, snapshot) = (scene.find("street").unwrap(), scene.snapshot());
    let mut host = Scene::new();
    host.graft(None, &mut load(FIXTURE.as_bytes()))?;
    check(&mut host);

    scene.clone_tree(street)?;
    scene.despawn(street)?;
    check(&mut scene);

    let geometry = scene.geometries().next().unwrap();
    scene.set_geometry_triangles(geometry, None)?;
    scene.restore(&snapshot)?;
    check(&mut scene);
    Ok(())
}

#[test]
fn a_set_that_reaches_past_the_last_vertex_is_refused() -> Result<(), Error> {
    let scene = load(FIXTURE.as_bytes());
    let geometry = scene.geometries().next().unwrap();
    let triangles = scene.geometry_triangles(geometry)?.unwrap().clone();
    assert_ne!(triangles.clone().with_feature_ids([])?, triangles);

    let beyond = triangles.with_feature_ids([FeatureIds::new([1]).starting_at(usize::MAX)]);
    assert!(matches!(beyond, Err(Error::FeatureRange { len: 3, .. })));
    Ok(())
}

#[test]
fn ids_past_the_last_vertex_or_instance_are_refused() {
    for (from, to, cause) in [
        (
            "\"first\": 1",
            "\"first\": 3",
            "need 4 vertices or instances, and there are 3",
        ),
        (
            "[null, 40]",
            "[null, 40, 41]",
            "need 3 vertices or instances, and there are 2",
        ),
    ] {
        let error = Document::from_slice(FIXTURE.replace(from, to).as_bytes()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
