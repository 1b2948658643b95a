//! The reference model: a pointer tree that is slow and plainly right.
//!
//! Handles are opaque, so the model takes them from the scene under test. An edit that makes none
//! checks and applies itself. One that does is a `may_*` check, then a call with the new handles.

mod aim;
mod clip;
mod create;
mod edit;
mod hooks;
mod levels;
mod local;
pub(crate) mod matrix;
mod pick;
mod player;
pub(crate) mod query;
mod removals;
mod render;
mod reports;
mod skin;
mod state;
mod subtrees;
mod surface;
mod tree;
mod wide;
mod write;

use pleach::internals::Tuning;
use pleach::{Affine, Error, GeometryId, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use aim::Aim;
pub(crate) use clip::{KEY_INTERVAL, Key, Playing, Track};
pub(crate) use create::Sprout;
pub(crate) use hooks::{Hook, HookCall, Kind, Part, Total};
pub(crate) use levels::{Group, Membership, Past, possible_levels};
pub(crate) use local::Local;
pub(crate) use pick::{Outcome, Shot};
pub(crate) use player::{LostTarget, Player};
use removals::Removals;
pub(crate) use render::Lack;
pub(crate) use reports::{Conflict, Entry};
use reports::{Conflicts, HierarchyLog};
pub(crate) use skin::{Bone, Moves};
use state::LayerNames;
pub(crate) use state::{Sieve, State};
pub(crate) use subtrees::{Job, Report};
pub(crate) use surface::Surface;
use tree::News;
pub(crate) use tree::{Change, Node, Place, Tree};

/// Either the outcome, or every error that applies. Which of several is reported is not promised.
pub(crate) type Verdict<T = ()> = Result<T, Vec<Error>>;

pub(crate) fn verdict(faults: impl IntoIterator<Item = Error>) -> Verdict {
    let faults: Vec<Error> = faults.into_iter().collect();
    if faults.is_empty() {
        Ok(())
    } else {
        Err(faults)
    }
}

#[derive(Clone)]
pub(crate) struct Model {
    /// All that a snapshot holds.
    pub(crate) tree: Tree,
    pub(crate) removals: Removals,
    pub(crate) log: HierarchyLog,
    pub(crate) conflicts: Conflicts,
    /// Since the diagnostics were last drained.
    pub(crate) lost_targets: Vec<LostTarget>,
    pub(crate) layer_names: LayerNames,
    /// Since the last check.
    pub(crate) hook_calls: Vec<HookCall>,
    /// As of the last propagation, or `None` if there is no such thing.
    pub(crate) totals: Option<FxHashMap<NodeId, Total>>,
    /// The world matrices at the last end of a frame, or `None` if motion is not tracked.
    pub(crate) past: Option<FxHashMap<NodeId, Affine>>,
    /// The origin then.
    pub(crate) past_origin: Option<[f64; 3]>,
    pub(crate) tracks_bounds: bool,
    pub(crate) origin: [f64; 3],
    /// Whether it has ever had an origin or an f64 position.
    pub(crate) is_large: bool,
    pub(crate) next_id: u64,
    /// If the scene has undo steps, the dead nodes that none of those holds.
    pub(crate) gone_for_good: Option<FxHashSet<NodeId>>,
    pub(crate) limits: Tuning,
}

impl Model {
    pub(crate) fn new(limits: Tuning) -> Self {
        Self {
            tree: Tree::default(),
            removals: Removals::default(),
            log: HierarchyLog::default(),
            conflicts: Conflicts::default(),
            lost_targets: Vec::new(),
            layer_names: LayerNames::default(),
            hook_calls: Vec::new(),
            totals: None,
            past: None,
            past_origin: None,
            tracks_bounds: true,
            origin: [0.0; 3],
            is_large: false,
            next_id: 1,
            gone_for_good: None,
            limits,
        }
    }

    /// Whether the scene has to hold something beside its storage.
    pub(crate) fn needs_side_tables(&self) -> bool {
        let has_data = |node: &Node| {
            !(node.name.is_empty() && node.tags.is_empty() && node.parts.is_empty())
                || node.owner != Default::default()
                || node.skin.is_some()
                || node.player.is_some()
                || node.group.is_some()
                || !node.morph_weights.is_empty()
        };
        self.log.0.is_some()
            || self.totals.is_some()
            || self.layer_names.0.len() > 1
            || !self.conflicts.waiting.is_empty()
            || self.tree.nodes.values().any(has_data)
    }

    fn dead_nodes(&self, ids: impl IntoIterator<Item = NodeId>) -> impl Iterator<Item = Error> {
        ids.into_iter()
            .filter(|&id| !self.tree.contains(id))
            .map(Error::DeadNode)
    }

    fn dead_geometry(&self, id: Option<GeometryId>) -> Option<Error> {
        id.filter(|id| !self.tree.geometries.contains_key(id))
            .map(Error::DeadGeometry)
    }

    pub(crate) fn alive(&self, ids: impl IntoIterator<Item = NodeId>) -> Verdict {
        verdict(self.dead_nodes(ids))
    }

    /// Edits what has no effect beyond its node.
    pub(crate) fn edit<T>(&mut self, id: NodeId, edit: impl FnOnce(&mut Node) -> T) -> Verdict<T> {
        self.alive([id])?;
        Ok(edit(&mut self.tree[id]))
    }

    /// Drops what is kept of a dying node outside the tree.
    fn forget(&mut self, id: NodeId) {
        self.conflicts.forget(id);
        if let Some(past) = &mut self.past {
            past.remove(&id);
        }
        if let Some(totals) = &mut self.totals {
            totals.remove(&id);
        }
    }

    /// Applies `edit` to every item in order, or to none.
    pub(crate) fn batch<T: Copy>(
        &mut self,
        items: &[T],
        edit: impl Fn(&mut Self, T) -> Verdict,
    ) -> Verdict {
        let mut trial = self.clone();
        verdict(
            items
                .iter()
                .filter_map(|&item| edit(&mut trial, item).err())
                .flatten(),
        )?;
        *self = trial;
        Ok(())
    }

    /// Undoes or redoes a step, and returns the tree that it leaves. It reports nothing.
    pub(crate) fn go_to(&mut self, tree: Tree) -> Tree {
        let old = std::mem::replace(&mut self.tree, tree);
        for id in old.order() {
            if !self.tree.contains(id) {
                self.forget(id);
            }
        }
        for (id, node) in &mut self.tree.nodes {
            // Occlusion is never recorded.
            node.state.occluded = old.nodes.get(id).is_some_and(|old| old.state.occluded);
            (node.change, node.news) = (Change::Possible, News::default());
        }
        old
    }

    pub(crate) fn restore(&mut self, saved: &Tree) {
        for id in self.tree.order() {
            let killed = !saved.contains(id);
            if killed || (self.tree.is_attached(id) && !saved.is_attached(id)) {
                self.removals.report([id]);
            }
        }
        let revived = saved
            .order()
            .into_iter()
            .filter(|&id| !self.tree.contains(id));
        self.removals.count_as_reported(revived);
        self.removals.forget(&saved.walk(&saved.roots));

        let (old_order, new_order) = (self.tree.detached_first(), saved.detached_first());
        self.detach_all(&old_order);
        let old = std::mem::replace(&mut self.tree, saved.clone());
        let place = |tree: &Tree, id| tree.nodes.get(&id).map(|node| node.place);
        for &id in old_order.iter().rev() {
            if place(&old, id) != place(saved, id) {
                self.log.removed(id, old[id].place);
            }
            if !saved.contains(id) {
                self.forget(id);
            }
        }
        for &id in &new_order {
            if place(&old, id) != place(saved, id) {
                self.log.added(id, saved[id].place);
            }
            self.tree[id].change = Change::Possible;
            self.tree[id].news = News {
                writes: 1,
                reparented: false,
                revived: !old.contains(id),
            };
        }
        self.attach_all(&new_order);
    }
}
