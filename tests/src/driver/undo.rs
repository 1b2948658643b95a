//! Undo. In a program that uses it every edit is in some step, so the model's history is a list of whole trees.

use std::mem::take;

use pleach::{HierarchyChange, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::subject::Subject;
use crate::model::{Hook, Kind, Place, Tree};

/// What the model keeps of a scene's steps.
#[derive(Default)]
pub(super) struct Steps {
    /// The tree at the start of the open step.
    start: Tree,
    /// The tree on the other side of each step, with the next one last.
    to_undo: Vec<Tree>,
    to_redo: Vec<Tree>,
}

impl Subject {
    /// Opens a step, in a scene that has none: at first, and after a restore or after it was grafted.
    pub(super) fn start_steps(&mut self) {
        assert_eq!(
            self.scene.undo_steps().len() + self.scene.redo_steps().len(),
            0
        );
        self.steps = Some(Steps::default());
        self.model.gone_for_good = Some(self.dead_nodes());
        self.begin_step();
    }

    /// Whether the scene has forgotten its steps.
    pub(super) fn has_lost_steps(&self) -> bool {
        self.steps.is_some() && self.scene.current_undo_step().is_none()
    }

    /// Ends or abandons the open step, perhaps undoes and redoes some, and opens the next.
    pub(super) fn turn_steps(&mut self, choice: u8) {
        let (undos, redos) = (choice >> 3 & 3, choice >> 5 & 3);
        match choice % 8 {
            0..3 => return,
            3 | 4 => self.end_step(),
            5 => {
                let start = take(&mut self.steps().start);
                self.replay(start, |subject| subject.scene.abandon_undo_step().unwrap());
            }
            _ => {
                self.end_step();
                (0..=undos).for_each(|_| self.undo());
                (0..redos).for_each(|_| self.redo());
            }
        }
        self.begin_step();
    }

    fn steps(&mut self) -> &mut Steps {
        self.steps.as_mut().expect("the program uses undo")
    }

    fn dead_nodes(&self) -> FxHashSet<NodeId> {
        let issued = self.nodes.issued().iter().copied();
        issued.filter(|&id| !self.model.tree.contains(id)).collect()
    }

    fn begin_step(&mut self) {
        self.scene.begin_undo_step("").unwrap();
        self.steps().start = self.model.tree.clone();
    }

    /// A step without an edit is dropped. If it had one after all, undoing an earlier step shows that.
    fn end_step(&mut self) {
        let before = self.scene.undo_steps().len();
        self.scene.end_undo_step().unwrap();
        if self.scene.undo_steps().len() > before {
            let steps = self.steps();
            steps.to_undo.push(take(&mut steps.start));
            steps.to_redo.clear();
        }
        let to_redo = self.steps().to_redo.len();
        assert_eq!(self.scene.redo_steps().len(), to_redo);
    }

    fn undo(&mut self) {
        let Some(tree) = self.steps().to_undo.pop() else {
            return assert_eq!(self.scene.undo(), Ok(false));
        };
        let present = self.replay(tree, |subject| assert_eq!(subject.scene.undo(), Ok(true)));
        self.steps().to_redo.push(present);
        self.reach.undo.undone += 1;
    }

    fn redo(&mut self) {
        let Some(tree) = self.steps().to_redo.pop() else {
            return assert_eq!(self.scene.redo(), Ok(false));
        };
        let present = self.replay(tree, |subject| assert_eq!(subject.scene.redo(), Ok(true)));
        self.steps().to_undo.push(present);
        self.reach.undo.redone += 1;
    }

    /// Makes a call that has to turn the scene into `tree`, and returns the tree that it leaves.
    ///
    /// The scene reports each of the step's edits on the way, which the model does not keep. So those reports are
    /// checked for adding up to the change.
    fn replay(&mut self, tree: Tree, call: impl FnOnce(&mut Self)) -> Tree {
        self.drain_reports();
        call(self);
        let old = self.model.go_to(tree);
        self.reach.undo.revived += self
            .model
            .tree
            .nodes
            .keys()
            .filter(|&&id| !old.contains(id))
            .count();
        self.check_hooks_since(&old);
        self.check_log_since(&old);
        self.check_removals_since(&old);
        self.check_versions_since(&old);
        self.check();
        old
    }

    fn drain_reports(&mut self) {
        self.check_hierarchy_log();
        let mut removed = Vec::new();
        self.scene.drain_removals(&mut removed);
        assert_eq!(removed, self.model.removals.drain(), "the removal queue");
        // Without checks of the hooks, the calls have piled up.
        self.hook_log.lock().unwrap().clear();
        self.model.hook_calls.clear();
    }

    /// Each component is attached and detached by turns, from what it was to what it is.
    fn check_hooks_since(&mut self, old: &Tree) {
        let attached = |tree: &Tree| -> FxHashSet<(NodeId, Kind)> {
            let nodes = tree.nodes.iter();
            nodes
                .flat_map(|(&id, node)| node.parts.iter().map(move |part| (id, part.kind)))
                .collect()
        };
        let mut now = attached(old);
        for call in take(&mut *self.hook_log.lock().unwrap()) {
            let is_in_turn = match call.hook {
                Hook::Attach => now.insert((call.node, call.part.kind)),
                Hook::Detach => now.remove(&(call.node, call.part.kind)),
                Hook::Tick => false,
            };
            assert!(is_in_turn, "{call:?}");
        }
        assert_eq!(now, attached(&self.model.tree), "the hooks of an undo");
    }

    /// Following the log from the old parents gives the new ones.
    fn check_log_since(&mut self, old: &Tree) {
        let parents = |tree: &Tree| -> FxHashMap<NodeId, Option<NodeId>> {
            let placed = tree
                .nodes
                .iter()
                .filter(|(_, node)| node.place != Place::Detached);
            placed
                .map(|(&id, node)| (id, node.place.parent()))
                .collect()
        };
        let (mut now, mut changes) = (parents(old), Vec::new());
        self.scene.drain_hierarchy_changes(&mut changes);
        for change in changes {
            match change {
                HierarchyChange::Added(event) => {
                    assert_eq!(now.insert(event.node, event.parent), None)
                }
                HierarchyChange::Removed(event) => {
                    assert_eq!(now.remove(&event.node), Some(event.parent))
                }
                other => panic!("{other:?}"),
            }
        }
        if self.scene.tracks_hierarchy_changes() {
            assert_eq!(now, parents(&self.model.tree), "the log of an undo");
        }
    }

    /// The queue has each node that has left the scene, and none that is in it.
    fn check_removals_since(&mut self, old: &Tree) {
        if !self.scene.tracks_removals() {
            return;
        }
        let (tree, mut removed) = (&self.model.tree, Vec::new());
        let is_in_scene = |id| tree.contains(id) && tree.is_attached(id);
        self.scene.drain_removals(&mut removed);
        assert!(!removed.iter().any(|&id| is_in_scene(id)), "{removed:?}");
        for id in old.walk(&old.roots) {
            assert!(
                is_in_scene(id) || removed.contains(&id),
                "{id:?} left unreported"
            );
        }
        // Which detached nodes count as reported depends on the edits on the way.
        self.track_removals(false);
        self.track_removals(true);
    }

    /// A version rises where its transform differs, and may where the step wrote it back and forth.
    fn check_versions_since(&mut self, old: &Tree) {
        let (tree, seen) = (&self.model.tree, &mut self.versions);
        for id in tree.order().into_iter().filter(|&id| old.contains(id)) {
            let node = self.scene.node(id).unwrap();
            let is_written = format!("{:?}", tree[id].local) != format!("{:?}", old[id].local);
            let has_moved = is_written || tree[id].place != old[id].place;
            if let Some(before) = seen.local.as_ref().and_then(|all| all.get(&id)) {
                assert!(
                    node.local_version() >= before + u64::from(is_written),
                    "{id:?}"
                );
            }
            if let Some(before) = seen.world.as_ref().and_then(|all| all.get(&id)) {
                assert!(
                    node.world_version() >= before + u64::from(has_moved),
                    "{id:?}"
                );
            }
        }
        for all in [&mut seen.local, &mut seen.world].into_iter().flatten() {
            all.clear();
        }
    }
}
