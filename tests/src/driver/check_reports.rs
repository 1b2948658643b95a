//! The checks of what a scene tells its caller: hooks, the log of the hierarchy and diagnostics.

use std::mem::take;

use pleach::{Diagnostic, HierarchyChange};

use super::subject::Subject;
use crate::model::{Conflict, Entry, Hook, LostTarget};

impl Subject {
    pub(super) fn check_reports(&mut self) {
        let calls = take(&mut *self.hook_log.lock().unwrap());
        assert_eq!(
            calls,
            take(&mut self.model.hook_calls),
            "the calls of hooks"
        );
        let count = |hook| calls.iter().filter(|call| call.hook == hook).count();
        self.reach.detached += count(Hook::Detach);
        self.reach.ticked += count(Hook::Tick);

        // Not every time, so that the entries of several calls pile up.
        if self.check_count.is_multiple_of(3) {
            self.check_hierarchy_log();
            self.check_diagnostics();
        }
    }

    pub(super) fn check_hierarchy_log(&mut self) {
        let mut changes = Vec::new();
        self.scene.drain_hierarchy_changes(&mut changes);
        let entries = changes.into_iter().map(|change| match change {
            HierarchyChange::Added(event) => Entry::Added(event.node, event.parent),
            HierarchyChange::Removed(event) => Entry::Removed(event.node, event.parent),
            other => panic!("{other:?}"),
        });
        let entries: Vec<_> = entries.collect();
        assert_eq!(entries, self.model.log.drain(), "the log of the hierarchy");
        self.reach.logged += entries.len();
    }

    fn check_diagnostics(&mut self) {
        let mut diagnostics = Vec::new();
        self.scene.drain_diagnostics(&mut diagnostics);
        let mut lost = Vec::new();
        let conflicts = diagnostics.into_iter().filter_map(|diagnostic| {
            let (node, owner, refused) = match diagnostic {
                Diagnostic::WriteRefused {
                    node,
                    owner,
                    writer,
                    ..
                } => (node, owner, Some(writer)),
                Diagnostic::OwnerOverridden { node, owner, .. } => (node, owner, None),
                Diagnostic::TargetDespawned { node, target, .. } => {
                    lost.push(LostTarget { node, target });
                    return None;
                }
                other => panic!("{other}"),
            };
            Some(Conflict {
                node,
                owner,
                refused,
            })
        });
        let mut lists = [conflicts.collect(), take(&mut self.model.conflicts.waiting)];
        // `edit_transforms` takes the nodes in no particular order.
        for list in &mut lists {
            list.sort_by_key(|conflict| conflict.node);
        }
        assert_eq!(lists[0], lists[1], "diagnostics");
        self.reach.diagnostics += lists[0].len();
        assert_eq!(lost, take(&mut self.model.lost_targets), "lost targets");
        self.reach.animation.lost_targets += lost.len();
    }
}
