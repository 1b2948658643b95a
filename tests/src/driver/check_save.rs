//! The check that morph weights, players, levels and batch keys come back from a save.

use pleach::gltf::{Codecs, Document, Format, Saver};
use pleach::{GeometryId, Level, NodeId, Scene, Value, internals};

use super::components::{Inert, Ticking};
use super::subject::Subject;
use crate::model::matrix::Bits;

impl Subject {
    /// Saves the scene and loads that. Its components are not read back, so that no hook runs.
    pub(super) fn reloaded(&self) -> Scene {
        let (mut codecs, mut file) = (Codecs::new(), Vec::new());
        codecs
            .register::<Inert>("inert", |_, _| Ok(Value::Null), |_, _| unreachable!())
            .register::<Ticking>("ticking", |_, _| Ok(Value::Null), |_, _| unreachable!());
        let saver = Saver::new().with_codecs(&codecs);
        saver.write(&self.scene, Format::Gltf, &mut file).unwrap();
        let (loaded, _) = Document::from_slice(&file).unwrap().into_scene().unwrap();
        self.check_reloaded(&loaded);
        loaded
    }

    /// Compares it with the scene, which the other checks compare with the model.
    pub(super) fn check_reloaded(&self, loaded: &Scene) {
        internals::validate(loaded).unwrap();
        for id in self.model.tree.order() {
            let twin = loaded.find_by_stable_id(self.model.tree[id].stable_id);
            let found = describe_node(loaded, twin.unwrap());
            assert_eq!(found, describe_node(&self.scene, id), "{id:?}, loaded");
        }
        let found = describe_geometries(loaded);
        assert_eq!(found, describe_geometries(&self.scene), "loaded geometries");
    }
}

/// It names nodes by their stable ids, as handles are new after a load. As text, all NaNs are equal.
fn describe_node(scene: &Scene, id: NodeId) -> String {
    let stable_id = |id| scene.node(id).ok().map(|node| node.stable_id());
    let player = scene.player(id).ok().map(|player| {
        let targets = Vec::from_iter(player.targets().iter().copied().map(stable_id));
        (targets, player.playbacks(), player.is_paused())
    });
    let group = scene.node(id).unwrap().level_group().map(|group| {
        let describe = |level: &Level<_>| Level::new(stable_id(level.content), level.min_size);
        let levels = Vec::from_iter(group.levels().iter().map(describe));
        (levels, group.sphere())
    });
    let node = scene.node(id).unwrap();
    let pose = (node.transform().bits(), node.morph_weights());
    let state = (node.is_visible(), node.batch_key());
    format!("{pose:?} {state:?} {player:?} {group:?}")
}

/// The key and the levels of each. It names them by their order, which a save keeps.
fn describe_geometries(scene: &Scene) -> Vec<(u32, Vec<Level<Option<usize>>>)> {
    let describe_level = |level: Level<GeometryId>| {
        let index = scene.geometries().position(|id| id == level.content);
        Level::new(index, level.min_size)
    };
    let describe = |id| {
        let levels = scene.geometry_levels(id).unwrap().map(describe_level);
        (scene.geometry_batch_key(id).unwrap(), levels.collect())
    };
    scene.geometries().map(describe).collect()
}
