//! The saved form of levels of detail and batch keys, which came with version 2. The fixture never changes.

use pleach::gltf::Document;
use pleach::{Aabb, Error, Level, LevelGroup, NodeId, Scene, Sphere};

use crate::support::{load, one_node, save};

pub(crate) const FIXTURE: &str = include_str!("version-2-levels.gltf");

#[test]
fn the_fixture_has_its_levels_and_keys() -> Result<(), Error> {
    let first = load(FIXTURE.as_bytes());
    for scene in [load(&save(&first)), first] {
        let [house, fine, coarse] =
            ["house", "fine", "coarse"].map(|name| scene.find(name).unwrap());
        let levels = [(fine, 0.5), (NodeId::DEAD, 0.25), (coarse, 0.0)];
        let group = LevelGroup::new(levels.map(|(root, size)| Level::new(root, size)));
        assert_eq!(
            scene.node(house)?.level_group(),
            Some(&group.with_sphere(Sphere::new([0.0, 1.0, 0.0], 3.0)))
        );
        assert_eq!(
            (
                scene.node(fine)?.batch_key(),
                scene.node(coarse)?.batch_key()
            ),
            (Some(0), None)
        );

        let [walls, block] = Vec::from_iter(scene.geometries())[..] else {
            panic!("not two geometries")
        };
        assert!(
            scene
                .geometry_levels(walls)?
                .eq([Level::new(walls, 0.75), Level::new(block, 0.125)])
        );
        assert_eq!(
            [walls, block].map(|id| scene.geometry_batch_key(id)),
            [Ok(0), Ok(u32::MAX)]
        );
    }
    Ok(())
}

#[test]
fn each_alone_needs_version_2() -> Result<(), Error> {
    type Edit = fn(&mut Scene, NodeId, pleach::GeometryId) -> Result<(), Error>;
    let edits: [Edit; 4] = [
        |scene, node, _| {
            scene
                .node_mut(node)
                .map(|mut node| _ = node.set_batch_key(Some(0)))
        },
        |scene, node, _| {
            scene
                .node_mut(node)?
                .set_level_group(Some(LevelGroup::new([])))
                .map(drop)
        },
        |scene, _, geometry| scene.set_geometry_batch_key(geometry, 1),
        |scene, _, geometry| scene.set_geometry_levels(geometry, [Level::new(geometry, 0.0)]),
    ];
    for edit in edits {
        let (mut scene, node) = one_node();
        let geometry = scene.add_geometry(Aabb::new([0.0; 3], [1.0; 3]))?;
        edit(&mut scene, node, geometry)?;
        assert!(
            String::from_utf8(save(&scene))
                .unwrap()
                .contains("\"version\":2,")
        );
    }
    Ok(())
}

#[test]
fn damaged_levels_are_refused_with_their_place() {
    for (from, to, place) in [
        ("{\"content\": 2}", "{\"content\": 1}", "data.levelGroup: "),
        ("{\"content\": 2}", "{\"content\": 3}", "data.levelGroup: "),
        (
            "{\"content\": 2}",
            "{}, {}, {}, {}, {}, {}, {}",
            "data.levelGroup: ",
        ),
        ("0.25", "0.6", "data.levelGroup: "),
        ("[0, 1, 0, 3]", "[0, 1, 0, -3]", "data.levelGroup: "),
        ("\"content\": 0, ", "", "geometries[0]: "),
        ("\"content\": 0", "\"content\": 2", "geometries[0]: "),
        ("0.125", "\"NaN\"", "geometries[0]: "),
    ] {
        assert_eq!(FIXTURE.matches(from).count(), 1, "{from}");
        let error = Document::from_slice(FIXTURE.replace(from, to).as_bytes()).unwrap_err();
        assert!(error.to_string().contains(place), "{to}: {error}");
    }
}
