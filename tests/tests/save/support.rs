//! Components with codecs, and the comparison of two scenes.

use std::sync::LazyLock;

use pleach::gltf::{Codecs, Document, Error, Format, Importer, Saver};
use pleach::{Component, GeometryId, NodeId, NodeRef, Scene, Value};

#[derive(Clone, Debug)]
pub(crate) struct Follows(pub(crate) NodeId);
impl Component for Follows {}

#[derive(Clone, Debug)]
pub(crate) struct Fires(pub(crate) GeometryId);
impl Component for Fires {}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Holds(pub(crate) Value);
impl Component for Holds {}

#[derive(Clone)]
pub(crate) struct Uncoded;
impl Component for Uncoded {
    fn name() -> &'static str {
        "Uncoded"
    }
}

pub(crate) static CODECS: LazyLock<Codecs> = LazyLock::new(|| {
    let mut codecs = Codecs::new();
    codecs.register(
        "follows",
        |follows: &Follows, context| Ok(context.value_of_node(follows.0)),
        |value, context| Ok(Follows(context.node_of(value))),
    );
    codecs.register(
        "fires",
        |fires: &Fires, context| Ok(context.value_of_geometry(fires.0)),
        |value, context| Ok(Fires(context.geometry_of(value))),
    );
    codecs.register(
        "holds",
        |holds: &Holds, _| Ok(holds.0.clone()),
        |value, _| Ok(Holds(value.clone())),
    );
    codecs
});

pub(crate) fn save_as(scene: &Scene, format: Format) -> Result<Vec<u8>, Error> {
    let mut file = Vec::new();
    Saver::new()
        .with_codecs(&CODECS)
        .write(scene, format, &mut file)?;
    Ok(file)
}

pub(crate) fn save(scene: &Scene) -> Vec<u8> {
    save_as(scene, Format::Gltf).unwrap()
}

pub(crate) fn load_with(file: &[u8], codecs: &Codecs) -> Result<Scene, Error> {
    let document = Document::from_slice(file)?;
    Ok(Importer::new(&document).with_codecs(codecs).load()?.0)
}

pub(crate) fn load(file: &[u8]) -> Scene {
    load_with(file, &CODECS).unwrap()
}

pub(crate) fn one_node() -> (Scene, NodeId) {
    let mut scene = Scene::new();
    let node = scene.spawn(None).unwrap();
    (scene, node)
}

pub(crate) fn first(scene: &Scene) -> NodeRef<'_> {
    scene.node(scene.roots().next().unwrap()).unwrap()
}

/// A line for each fact. `Debug` tells all floats apart but NaNs, whose bits are not promised.
macro_rules! facts {
    ($($fact:expr),* $(,)?) => {
        vec![$(format!("{}: {:?}", stringify!($fact), $fact)),*]
    };
}

/// What triangles, lines and points all have.
macro_rules! common_parts {
    ($all:expr) => {
        (
            $all.vertices(),
            Vec::from_iter((0..).map_while(|index| $all.primitive(index))),
            $all.vertex_weights()
                .map(|all| Vec::from_iter((0..).map_while(|index| all.influences(index)))),
            $all.morph_targets().map(|all| {
                let of =
                    |target| Vec::from_iter((0..).map_while(|vertex| all.offset(target, vertex)));
                Vec::from_iter((0..all.target_count()).map(of))
            }),
        )
    };
}

fn facts_of(node: NodeRef<'_>) -> Vec<String> {
    let scene = node.scene();
    let id = |node| scene.node(node).ok().map(|node| node.stable_id());
    let index = |geometry| scene.geometries().position(|g| g == geometry);
    let joint_ids = node
        .skin()
        .map(|s| Vec::from_iter(s.joints().map(|j| id(j.node()))));
    let same_everywhere = one_node().1;
    let binding = node.skin().map(|skin| skin.retargeted(|_| same_everywhere));
    let frame = scene.frame().unwrap();
    facts![
        node.stable_id(),
        node.parent().map(id),
        node.is_attached(),
        node.transform(),
        node.pivot(),
        node.has_explicit_matrix(),
        node.local_matrix(),
        node.has_precise_position(),
        node.precise_position(),
        node.authority(),
        node.name(),
        node.uuid(),
        Vec::from_iter(node.tags()),
        Vec::from_iter(node.metadata_entries()),
        node.extras(),
        node.prefab_source(),
        node.asset_refs(),
        (node.is_visible(), node.is_visible_in_tree()),
        (node.is_enabled(), node.is_enabled_in_tree()),
        (node.layers(), node.opacity(), node.is_blended()),
        (node.render_order(), node.sub_order(), node.clips()),
        (node.casts_shadow(), node.receives_shadow()),
        (node.collision(), node.is_collidable(), node.is_trigger()),
        (node.is_never_culled(), node.is_occluded()),
        (node.is_pickable(), node.hit_mode()),
        node.geometry().map(index),
        node.batch_key(),
        node.level_group().map(|group| (
            Vec::from_iter(
                group
                    .levels()
                    .iter()
                    .map(|level| (id(level.content), level.min_size))
            ),
            group.sphere(),
        )),
        node.morph_weights(),
        scene.player(node.id()).ok().map(|player| (
            Vec::from_iter(player.targets().iter().copied().map(id)),
            player.playbacks(),
            Vec::from_iter(
                player
                    .playbacks()
                    .iter()
                    .map(|playback| playback.clip())
                    .map(|clip| (clip.is_additive(), clip.channels()))
            ),
            (
                player.root_joint(),
                player.root_motion(),
                player.is_paused()
            ),
        )),
        joint_ids,
        binding.map(|skin| Vec::from_iter(skin.joints())),
        Vec::from_iter(node.components().map(|component| component.name())),
        node.component::<Holds>(),
        node.component::<Follows>().map(|follows| id(follows.0)),
        node.component::<Fires>().map(|fires| index(fires.0)),
        node.world_matrix(),
        node.precise_world_position(),
        frame.own_world_bounds(node.id()).ok(),
        frame.world_bounds(node.id()).ok(),
        frame.palette(node.id()).ok(),
    ]
}

fn facts_of_whole(scene: &Scene) -> Vec<String> {
    let mut facts = facts![
        scene.len(),
        scene.geometry_count(),
        scene.next_stable_id(),
        scene.origin(),
        Vec::from_iter(scene.layer_names()),
        scene.frame().unwrap().bounds(),
    ];
    for id in scene.geometries() {
        let triangles = scene.geometry_triangles(id).unwrap();
        let lines = scene.geometry_lines(id).unwrap();
        let points = scene.geometry_points(id).unwrap();
        let instances = scene.geometry_instances(id).unwrap();
        facts.extend(facts![
            scene.geometry_shape(id),
            scene.geometry_batch_key(id),
            Vec::from_iter(scene.geometry_levels(id).unwrap().map(|level| (
                scene.geometries().position(|other| other == level.content),
                level.min_size
            ))),
            triangles.map(|all| (all.indices(), common_parts!(all))),
            lines.map(|all| (all.indices(), common_parts!(all))),
            points.map(|all| common_parts!(all)),
            instances.map(|all| (all.mesh_bounds(), all.matrices())),
            scene.geometry_alpha_mask(id),
        ]);
    }
    facts
}

/// Attached nodes and then detached ones, in depth-first order.
pub(crate) fn all_nodes(scene: &Scene) -> impl Iterator<Item = NodeRef<'_>> {
    let node = |id| scene.node(id).unwrap();
    let roots = scene.roots().chain(scene.detached_roots());
    roots.flat_map(move |root| node(root).subtree()).map(node)
}

pub(crate) fn assert_same(saved: &mut Scene, loaded: &mut Scene, what: &str) {
    saved.update();
    loaded.update();
    let compare = |[left, right]: [Vec<String>; 2], place: &dyn std::fmt::Display| {
        for (left, right) in left.iter().zip(&right) {
            assert_eq!(left, right, "{what}, {place}");
        }
    };
    compare([&*saved, &*loaded].map(facts_of_whole), &"the scene");
    assert_eq!(all_nodes(saved).count(), all_nodes(loaded).count());
    for (left, right) in all_nodes(saved).zip(all_nodes(loaded)) {
        compare([left, right].map(facts_of), &left.stable_id());
    }
    // A mask shows its texels only to `==`, which a NaN threshold would spoil.
    let texels = |scene: &Scene| {
        let mask = |id| {
            Some(
                scene
                    .geometry_alpha_mask(id)
                    .unwrap()?
                    .clone()
                    .with_threshold(0.0),
            )
        };
        Vec::from_iter(scene.geometries().map(mask))
    };
    assert_eq!(texels(saved), texels(loaded), "{what}");
}
