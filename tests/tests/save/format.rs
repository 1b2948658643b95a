//! Version 1 of the format, which every later release has to read. The fixture never changes.

use pleach::gltf::{Document, Error, Importer, UnknownComponents};
use pleach::{
    Aabb, Affine, AlphaMask, Authority, Collision, HitMode, Joint, Layers, NodeRef, Scene, Sphere,
    StableId, Transform, Triangles, Value,
};

use crate::support::{Fires, Follows, Holds, all_nodes, load, save};

pub(crate) const FIXTURE: &str = include_str!("version-1.gltf");

fn fixture() -> Scene {
    load(FIXTURE.as_bytes())
}

fn named<'a>(scene: &'a Scene, name: &str) -> NodeRef<'a> {
    all_nodes(scene).find(|node| node.name() == name).unwrap()
}

fn refusal(from: &str, to: &str) -> Error {
    assert_eq!(FIXTURE.matches(from).count(), 1, "{from}");
    Document::from_slice(FIXTURE.replace(from, to).as_bytes()).unwrap_err()
}

#[test]
fn the_fixture_has_its_trees_ids_origin_and_layers() {
    let scene = fixture();
    let outline =
        all_nodes(&scene).map(|n| (n.name(), n.stable_id().0, n.depth(), n.is_attached()));
    let right = [
        ("ship", 7, 0, true),
        ("door", (1 << 53) + 1, 1, true),
        ("sail", 3, 1, true),
        ("spare", 4, 0, false),
    ];
    assert_eq!(Vec::from_iter(outline), right);
    assert_eq!(scene.next_stable_id(), StableId((1 << 53) + 8));
    assert_eq!(scene.origin(), [6_378_000.5, 0.0, -1.0]);
    let layers = scene
        .layer_names()
        .map(|(name, layer)| (name, layer.bits()));
    assert_eq!(
        Vec::from_iter(layers),
        [("default", 1), ("water", 2), ("ui", 4)]
    );
}

#[test]
fn the_fixture_has_its_transforms() {
    let scene = fixture();
    let [ship, door, sail] = ["ship", "door", "sail"].map(|name| named(&scene, name));
    assert_eq!(
        ship.transform(),
        Transform::new([1.0, 2.0, 3.0], [0.5; 4], [2.0, 3.0, 4.0])
    );
    let position = [-0.0, f32::INFINITY, f32::NEG_INFINITY];
    let odd = Transform::new(position, [0.0, 0.0, 0.0, 2.0], [1e-45, f32::NAN, 1.0]);
    assert_eq!(format!("{:?}", door.transform()), format!("{odd:?}"));
    assert_eq!(door.pivot(), [4.0, 5.0, 6.0].into());
    assert!(sail.has_explicit_matrix());
    assert_eq!(
        sail.local_matrix().to_rows()[0],
        [1.0, 0.5, 0.0, 6_378_137.0]
    );
    assert_eq!(sail.precise_position(), [6_378_137.125, 0.0, 0.0]);
}

#[test]
fn the_fixture_has_its_state() {
    let scene = fixture();
    let flags = |n: NodeRef<'_>| {
        let usually_on = [
            n.is_visible(),
            n.is_enabled(),
            n.casts_shadow(),
            n.receives_shadow(),
            n.is_pickable(),
            n.is_collidable(),
        ];
        let usually_off = [
            n.is_blended(),
            n.clips(),
            n.is_never_culled(),
            n.is_occluded(),
            n.is_trigger(),
        ];
        (usually_on, usually_off)
    };
    let ship = named(&scene, "ship");
    assert_eq!(flags(ship), ([false; 6], [true; 5]));
    assert_eq!(flags(named(&scene, "spare")), ([true; 6], [false; 5]));
    assert_eq!(
        (ship.authority(), ship.hit_mode()),
        (Authority::Physics, HitMode::AlphaMask)
    );
    assert_eq!((ship.layers().bits(), ship.opacity()), (6, 0.25));
    assert_eq!((ship.render_order(), ship.sub_order()), (-3, 4));
    assert_eq!(ship.collision(), Collision::new(8, 9));
}

/// The table of attributes decides these bytes, so a reordering of it would change every save.
#[test]
fn a_state_is_saved_with_the_keys_of_version_1_in_their_order() {
    let state = concat!(
        r#""state":{"enabled":false,"authority":"physics","layers":6,"opacity":0.25,"#,
        r#""blended":true,"renderOrder":-3,"subOrder":4,"clip":true,"castShadow":false,"#,
        r#""receiveShadow":false,"neverCull":true,"occluded":true,"pickable":false,"#,
        r#""hitMode":"pixel","collidable":false,"trigger":true,"collisionLayer":8,"#,
        r#""collisionMask":9}"#,
    );
    let saved = String::from_utf8(save(&fixture())).unwrap();
    assert!(saved.contains(state), "{saved}");
}

#[test]
fn the_fixture_has_its_data() {
    let scene = fixture();
    let [ship, door] = ["ship", "door"].map(|name| named(&scene, name));
    let refs = ship.asset_refs();
    let refs = [
        refs.file(),
        refs.mesh(),
        refs.camera(),
        refs.light(),
        refs.skin(),
    ];
    assert_eq!(refs, [10, 11, 12, 13, 14].map(Some));
    assert_eq!(
        (ship.uuid(), ship.prefab_source()),
        (Some("5f0c-77"), Some("frigate"))
    );
    assert_eq!(Vec::from_iter(ship.tags()), ["armed", "large"]);
    assert_eq!(ship.metadata("mySpeed"), Some(&1.5.into()));
    assert_eq!(ship.extras(), Some(&Value::from_iter([("myCrew", 12)])));
    assert_eq!(door.extras(), Some(&Value::Null));
    assert_eq!(ship.component(), Some(&Holds(vec!["rum"].into())));
    assert_eq!(ship.component::<Follows>().unwrap().0, door.id());
    let unknown = ship.component::<UnknownComponents>().unwrap();
    assert_eq!(Vec::from_iter(unknown.iter()), [("cargo", &true.into())]);
}

#[test]
fn the_fixture_has_its_geometry_and_its_skin() {
    let scene = fixture();
    let [ship, door, spare] = ["ship", "door", "spare"].map(|name| named(&scene, name));
    let [unused, hull] = Vec::from_iter(scene.geometries())[..] else {
        panic!("not two geometries")
    };
    assert_eq!(
        scene.geometry_shape(unused).unwrap().sphere(),
        Sphere::new([0.0; 3], 1.0)
    );
    assert_eq!(ship.geometry(), Some(hull));
    assert_eq!(ship.component::<Fires>().unwrap().0, hull);
    let shape = scene.geometry_shape(hull).unwrap();
    assert_eq!(shape.bounds(), Aabb::new([0.0; 3], [6.0, 8.0, 0.0]));
    assert_eq!(shape.sphere(), Sphere::new([3.0, 4.0, 0.0], 5.0));
    let triangle =
        Triangles::new([[0.0; 3], [6.0, 0.0, 0.0], [0.0, 8.0, 0.0]], [[0, 1, 2]]).unwrap();
    assert_eq!(scene.geometry_triangles(hull).unwrap(), Some(&triangle));
    let mask = AlphaMask::new(3, 2, [0, 128, 255, 1, 2, 3])
        .unwrap()
        .with_threshold(0.5);
    assert_eq!(scene.geometry_alpha_mask(hull).unwrap(), Some(&mask));

    let joints = Vec::from_iter(ship.skin().unwrap().joints());
    let (dead, reach) = (joints[1].node(), Aabb::new([0.0; 3], [1.0, 2.0, 0.0]));
    let bind = Affine::from_rows([
        [1.0, 0.0, 0.0, -1.0],
        [0.0, 1.0, 0.0, -2.0],
        [0.0, 0.0, 1.0, -3.0],
    ]);
    let bound = Joint::new(door.id())
        .with_inverse_bind(bind)
        .with_bounds(Some(reach));
    assert_eq!(
        joints,
        [
            bound,
            Joint::new(dead).with_bounds(None),
            Joint::new(spare.id())
        ]
    );
    assert!(!scene.contains(dead));
}

#[test]
fn a_newer_format_is_refused_even_if_its_types_differ() {
    let message = "the scene was saved in format 4 by a later pleach, and this one reads up to 2";
    assert_eq!(
        refusal("\"version\": 1", "\"version\": 4").to_string(),
        message
    );
    let newer = FIXTURE.replace("\"version\": 1", "\"version\": 4");
    for (from, to) in [
        ("\"id\": 7", "\"id\": [7]"),
        ("[\"water\", \"ui\"]", "{\"ui\": 2}"),
    ] {
        assert!(matches!(refusal(from, to), Error::Invalid { .. }));
        let error = Document::from_slice(newer.replace(from, to).as_bytes()).unwrap_err();
        assert_eq!(error.to_string(), message);
    }
}

#[test]
fn damage_to_the_extension_is_refused_with_its_place() {
    for (from, to, place) in [
        ("\"version\": 1,", "", "version"),
        ("\"id\": 4", "\"id\": 7", "id"),
        ("\"id\": 4", "\"id\": -4", "id"),
        ("\"geometry\": 1", "\"geometry\": 2", "geometry"),
        ("\"physics\"", "\"magic\"", "state.authority"),
        ("\"cargo\"", "\"holds\"", "data.components"),
        ("[1, null, 3]", "[1, 3]", "data.skin.binding"),
        ("[1, null, 3]", "[1, null, 4]", "data.skin.joints"),
        ("6378000.5", "\"NaN\"", "origin"),
        ("\"ui\"", "\"water\"", "layers[1]"),
        ("\"detached\": [3]", "\"detached\": [1]", "detached[0]"),
        ("[[0, 1, 2]]", "[[0, 1, 3]]", "geometries[1]"),
        ("\"width\": 3", "\"width\": 4", "geometries[1]"),
        ("[0, 0, 0, 1, 2, 0]", "[5, 0, 0, 1, 2, 0]", "bindings[0]"),
    ] {
        let message = refusal(from, to).to_string();
        assert!(
            message.contains(&format!("PLEACH_scene.{place}: ")),
            "{message}"
        );
    }
}

#[test]
fn an_import_matches_layers_by_name_and_gives_new_ids() {
    let document = Document::from_slice(FIXTURE.as_bytes()).unwrap();
    let mut scene = Scene::new();
    for name in ["ui", "sky", "fog"] {
        scene.define_layer(name).unwrap();
    }
    let next = scene.next_stable_id();
    Importer::new(&document).import(&mut scene, None).unwrap();
    let ship = named(&scene, "ship");
    assert_eq!(scene.layer("water"), Some(Layers::from_bits(16)));
    assert_eq!(Some(ship.layers()), scene.layer_mask(["water", "ui"]));
    assert_eq!(named(&scene, "door").layers(), Layers::DEFAULT);
    assert_eq!((ship.stable_id(), scene.origin()), (next, [0.0; 3]));

    let mut full = Scene::new();
    for layer in 0..30 {
        full.define_layer(&layer.to_string()).unwrap();
    }
    let error = Importer::new(&document)
        .import(&mut full, None)
        .unwrap_err();
    assert!(matches!(error, Error::Scene(_)), "{error}");
    assert_eq!(
        (full.len(), full.geometry_count(), full.layer("water")),
        (0, 0, None)
    );
}
