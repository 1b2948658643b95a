//! Leaves saves in the folder `PLEACH_KEEP_DRAWN`, if that is set, with what `.ci/draw-saves` should find
//! in them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use pleach::{NodeId, NodeRef, Scene};
use serde_json::{Value, json};

pub(super) fn folder() -> Option<PathBuf> {
    env::var_os("PLEACH_KEEP_DRAWN").map(PathBuf::from)
}

/// The index in the source of each node that was imported, or cloned from one that was.
pub(super) type Originals = HashMap<NodeId, usize>;

/// By stable id, what is known of each node that other programs should show.
pub(super) fn describe(scene: &Scene, originals: &Originals) -> Value {
    let groups = scene
        .nodes()
        .flat_map(|id| scene.node(id).unwrap().level_group());
    let coarser = groups.flat_map(|group| group.levels().iter().skip(1));
    let coarser = Vec::from_iter(coarser.flat_map(|level| scene.node(level.content)));
    let is_shown = |node: &NodeRef<'_>| {
        let holds =
            |level: &NodeRef<'_>| level.id() == node.id() || level.is_ancestor_of(node.id());
        node.is_attached() && !coarser.iter().any(holds)
    };
    let nodes = scene.nodes().flat_map(|id| scene.node(id)).filter(is_shown);
    let describe = |node: NodeRef<'_>| {
        let joints = node.skin().into_iter().flat_map(|skin| skin.joints());
        let palette = joints.map(|joint| match scene.node(joint.node()) {
            Ok(own) => (own.world_matrix() * joint.inverse_bind()).to_cols_array(),
            Err(_) => node.world_matrix().to_cols_array(),
        });
        let mut world = node.world_matrix().to_cols_array().map(f64::from);
        world[12..15].copy_from_slice(&node.precise_world_position());
        let facts = json!({
            "original": originals.get(&node.id()),
            "world": world,
            "palette": Vec::from_iter(palette),
            "weights": node.morph_weights(),
        });
        (node.stable_id().0.to_string(), facts)
    };
    Value::Object(nodes.map(describe).collect())
}

/// `facts` has `rest`, from [`describe`], and may have `posed`, the same at `time` in the first animation.
pub(super) fn keep(name: &str, file: &[u8], source: &Path, mut facts: Value) {
    if let Some(folder) = folder() {
        facts["source"] = json!(source);
        fs::write(folder.join(name), file).unwrap();
        fs::write(folder.join(format!("{name}.json")), facts.to_string()).unwrap();
    }
}
