//! The checks of the numbers that tell a caller what has changed.

use std::mem::{replace, take};

use pleach::NodeId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::subject::Subject;

/// The numbers as of the last check.
///
/// A scene keeps a kind of version only once it has been read, so a program says when to start.
#[derive(Default)]
pub(super) struct Versions {
    scene: u64,
    fingerprint: u64,
    pub(super) local: Option<FxHashMap<NodeId, u64>>,
    pub(super) world: Option<FxHashMap<NodeId, u64>>,
}

impl Versions {
    /// Starts to read one kind, or both.
    pub(super) fn watch(&mut self, choice: u8) {
        if choice % 4 != 1 {
            self.local.get_or_insert_default();
        }
        if choice % 4 != 2 {
            self.world.get_or_insert_default();
        }
    }
}

impl Subject {
    pub(super) fn check_versions(&mut self) {
        let (seen, tree) = (&mut self.versions, &mut self.model.tree);
        let fingerprint = tree.fingerprint(&self.order);
        let mut has_changed = replace(&mut seen.fingerprint, fingerprint) != fingerprint;

        let mut moved = FxHashSet::default();
        for &id in &self.order {
            let news = take(&mut tree[id].news);
            let is_itself_moved = news.writes > 0 || news.reparented;
            has_changed |= is_itself_moved;
            let node = self.scene.node(id).unwrap();
            if let Some(seen) = &mut seen.local
                && let Some(old) = seen.insert(id, node.local_version())
            {
                // While a node is dead, another may be written in its slot.
                let (new, least) = (node.local_version(), old + news.writes);
                let is_right = new == least || (news.revived && new > least);
                assert!(
                    is_right,
                    "{id:?} went from local version {old} to {new} on {news:?}"
                );
            }
            if let Some(seen) = &mut seen.world {
                let parent = tree[id].place.parent();
                let has_moved = is_itself_moved || parent.is_some_and(|id| moved.contains(&id));
                moved.extend(has_moved.then_some(id));
                let new = node.world_version();
                if let Some(old) = seen.insert(id, new) {
                    let is_right = if has_moved { new > old } else { new == old };
                    assert!(
                        is_right,
                        "{id:?} went from world version {old} to {new}; moved: {has_moved}"
                    );
                    self.reach.revised += usize::from(has_moved && !is_itself_moved);
                }
            }
        }

        let new = self.scene.version();
        let old = replace(&mut seen.scene, new);
        assert!(
            new >= old + u64::from(has_changed),
            "the scene went from version {old} to {new}"
        );
        self.reach
            .versions
            .count(|| seen.local.is_some() || seen.world.is_some());
    }
}
