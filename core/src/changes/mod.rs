//! What a scene records of its own changes, for callers who ask later.
//!
//! Every edit reports what it has done to [`Changes`], without knowing who needs it. `Changes`
//! passes each report on to the consumers that are [watching](Watchers):
//!
//! | Report | Versions | Feed | Motion | Removals | Hierarchy log, events, child counts | Propagations | Ownership |
//! |---|---|---|---|---|---|---|---|
//! | `transform_written` | ✓ | | | | | | ✓ |
//! | `transforms_animated` | ✓ | | | | | | |
//! | `owner_changed` | | | | | | | ✓ |
//! | `attribute_changed` | | ✓ | | | | | |
//! | `geometry_set`, `geometry_changed` | | ✓ | | | | | |
//! | `component_changed` | | | | | | ✓ | |
//! | `spawned` | | ✓ | | | ✓ | | |
//! | `revived` | ✓ | ✓ | | ✓ | | | |
//! | `relocating` | | ✓ | | ✓ | | | |
//! | `reparented` | ✓ | | | | ✓ | ✓ | |
//! | `rehomed` | | ✓ | | | | | |
//! | `removed` | | ✓ | | ✓ | ✓ | ✓ | ✓ |
//! | `restoring` | ✓ | ✓ | | ✓ | ✓ | ✓ | ✓ |
//! | `teleported`, `posed` | | ✓ | ✓ | | | | |
//! | `frame_ended` | | ✓ | | | | | |
//! | `updated` | ✓ | ✓ | | | | | ✓ |
//!
//! Writes of transforms are not passed to the feed. They move a whole subtree, whose rows only the
//! update finds, so it learns of them through `updated`. What the feed and motion record for each row
//! has to move with the row, and so lies in the storage, as its history.
//!
//! With nobody watching, a report costs one increment of the scene's version and one test.

mod watchers;
mod versions;
mod epochs;
mod backlog;
mod reader;
mod removals;
mod hierarchy;
mod child_counts;
mod propagation;
mod diagnostics;
mod switches;
mod reads;

use std::any::TypeId;

use self::backlog::Backlogs;
use self::child_counts::ChildCounts;
use self::diagnostics::Diagnostics;
use self::epochs::Epochs;
pub(crate) use self::hierarchy::Reparent;
pub use self::hierarchy::{Added, HierarchyChange, Removed};
use self::propagation::Propagations;
pub(crate) use self::reader::Reader;
use self::removals::{Checkpoint, Removals};
use self::versions::Versions;
pub(crate) use self::watchers::Watchers;
use self::watchers::Watching;
use crate::base::memory::heap_bytes;
use crate::base::panics::CaughtPanic;
use crate::base::validate::{Validity, ensure};
use crate::storage::{
    ChangedRows, Flag, Location, NO_GEOMETRY, PageRows, Span, StaleRows, Storage, attributes,
};
use crate::tables::{Listeners, SideTable, Skins};
use crate::types::Slot;
use crate::{Authority, Changed, Diagnostic, NodeId};

/// The one place that edits report to.
#[derive(Default)]
pub(crate) struct Changes {
    watching: Watching,
    versions: Versions,
    epochs: Epochs,
    backlogs: Backlogs,
    removals: Removals,
    hierarchy_log: Vec<HierarchyChange>,
    /// The changes of the call in progress that a listener has yet to hear of.
    unfired_events: Vec<HierarchyChange>,
    propagations: Propagations,
    child_counts: ChildCounts,
    diagnostics: Diagnostics,
    /// How many nodes have a transform that a system owns.
    owned_nodes: usize,
}

/// # What edits report
impl Changes {
    /// Reports a change that only advances the scene's version, such as one to a name, to a
    /// geometry's triangles or to the order of siblings.
    #[inline(always)]
    pub(crate) fn edited(&mut self) {
        self.versions.advance();
    }

    /// A node's transform is about to be written. If this returns true, the caller keeps the old one for undo, and
    /// calls [`record_write`](Self::record_write).
    #[inline(always)]
    #[must_use]
    pub(crate) fn transform_written(&mut self) -> bool {
        self.edited();
        self.watching.any(Self::write_watchers() | Watchers::UNDO)
    }

    /// `writer` has written the transforms of some rows in one call.
    #[inline]
    pub(crate) fn transforms_written(
        &mut self,
        storage: &Storage,
        written: impl Iterator<Item = PageRows>,
        writer: Authority,
    ) {
        let mut written = written.peekable();
        if written.peek().is_some() {
            self.edited();
        }
        if !self.watching.any(Self::write_watchers()) {
            return;
        }
        let has_versions = self
            .watching
            .any(Watchers::LOCAL_VERSIONS | Watchers::WORLD_VERSIONS);
        for PageRows { page, mut rows } in written {
            if !has_versions {
                // Only conflicts of ownership are left to record. A system's writes have been
                // checked against the owner, so a conflict is a plain write to a row with an owner
                // other than the default.
                rows &= attributes::AUTHORITY.rows_with_value(&storage[page]);
            }
            for row in rows {
                self.record_write(storage, Location::new(page, row), writer);
            }
        }
    }

    /// Players have written the transforms of some rows. They leave those of other systems alone, so there
    /// is no conflict to record.
    pub(crate) fn transforms_animated(
        &mut self,
        storage: &Storage,
        written: impl Iterator<Item = PageRows>,
    ) {
        if self
            .watching
            .any(Watchers::LOCAL_VERSIONS | Watchers::WORLD_VERSIONS)
        {
            for PageRows { page, rows } in written {
                let ids = storage.page(page).ids;
                rows.into_iter()
                    .for_each(|row| self.record_version(ids[row].slot()));
            }
        }
    }

    /// The consumers that need to know of each write to a transform.
    #[inline(always)]
    fn write_watchers() -> Watchers {
        Watchers::LOCAL_VERSIONS | Watchers::WORLD_VERSIONS | Watchers::OWNERSHIP
    }

    /// Updates a written node's versions, and records a diagnostic if `writer` does not own it.
    #[cold]
    pub(crate) fn record_write(&mut self, storage: &Storage, at: Location, writer: Authority) {
        let node = storage.id(at);
        self.record_version(node.slot());
        let owner = attributes::AUTHORITY.get(storage, at);
        if owner != writer {
            let conflict = Diagnostic::OwnerOverridden { node, owner };
            self.record_conflict(node, writer, conflict);
        }
    }

    #[inline]
    fn record_version(&mut self, written: Slot) {
        if self.watching.any(Watchers::LOCAL_VERSIONS) {
            self.versions.count_write(written);
        }
        if self.watching.any(Watchers::WORLD_VERSIONS) {
            self.versions.mark_moved(written);
        }
    }

    fn record_conflict(&mut self, node: NodeId, writer: Authority, conflict: Diagnostic) {
        self.watching.set(Watchers::CONFLICTS, true);
        self.diagnostics.record_conflict(node, writer, conflict);
    }

    /// A node's transform goes from the owner `old` to `new`. A new node starts with the default.
    #[inline]
    pub(crate) fn owner_changed(&mut self, old: Authority, new: Authority) {
        let count = |owner| usize::from(owner != attributes::AUTHORITY.default);
        self.set_owned_nodes(self.owned_nodes + count(new) - count(old));
    }

    /// Starts to check writes if any node is owned. Stopping waits for an update, because a `NodeMut`
    /// that has just given up its node may still write as the old owner.
    #[inline]
    fn set_owned_nodes(&mut self, count: usize) {
        self.owned_nodes = count;
        if count > 0 {
            self.watching.set(Watchers::OWNERSHIP, true);
        }
    }

    /// `writer` has been refused the transform of a node that `owner` owns.
    pub(crate) fn write_refused(&mut self, node: NodeId, owner: Authority, writer: Authority) {
        let refusal = Diagnostic::WriteRefused {
            node,
            owner,
            writer,
        };
        self.record_conflict(node, writer, refusal);
    }

    /// An attribute is being written. Tell the returned closure of the rows that this changes, which
    /// may be a whole subtree's. `in_feed`, from the table of attributes, says whether the feed
    /// reports them.
    #[inline]
    pub(crate) fn attribute_changed(
        &mut self,
        in_feed: bool,
    ) -> impl FnMut(&mut Storage, PageRows) + use<> {
        self.edited();
        let changed = if in_feed {
            Changed::STATE
        } else {
            Changed::NONE
        };
        move |storage, part| storage.history.attribute_changed(part, changed)
    }

    /// Makes the feed report some rows.
    #[inline]
    pub(crate) fn mark(storage: &mut Storage, part: PageRows, changed: Changed) {
        if let Some(marks) = storage.history.marks_mut() {
            marks.add(part, changed);
        }
    }

    /// A node has got another geometry, or none. It returns false if nobody is watching, undo included.
    #[inline]
    pub(crate) fn geometry_set(&mut self, storage: &mut Storage, at: Location) -> bool {
        self.edited();
        let is_watched = self.watching.any(Watchers::FEED | Watchers::UNDO);
        if is_watched {
            Self::record_geometry(storage, at);
        }
        is_watched
    }

    #[cold]
    fn record_geometry(storage: &mut Storage, at: Location) {
        let (node, is_drawable) = (storage.slot(at), storage.geometry(at) != NO_GEOMETRY);
        if let Some(marks) = storage.history.marks_mut() {
            marks.set_drawable(at, node, is_drawable);
        }
    }

    /// A geometry has been added or removed, or has got other bounds.
    pub(crate) fn geometry_changed(&mut self, storage: &mut Storage, geometry: Slot) {
        self.edited();
        if let Some(marks) = storage.history.marks_mut() {
            marks.geometries.insert(geometry.index());
        }
    }

    /// A component of type `kind` has been attached, detached or borrowed mutably.
    pub(crate) fn component_changed(&mut self, node: NodeId, kind: TypeId) {
        self.edited();
        self.propagations.touch(node, kind);
    }

    /// A node has been added. It has listeners only if a graft or undo brought it. It returns false if nobody is
    /// watching, undo included.
    #[inline(always)]
    pub(crate) fn spawned(
        &mut self,
        storage: &mut Storage,
        listeners: &Listeners,
        node: NodeId,
    ) -> bool {
        self.edited();
        let watchers =
            Watchers::FEED | Watchers::HIERARCHY_LOG | Watchers::CHILD_COUNTS | Watchers::UNDO;
        let is_watched = self.watching.any(watchers) | !listeners.is_empty();
        if is_watched {
            self.record_spawn(storage, listeners, node);
        }
        is_watched
    }

    #[cold]
    fn record_spawn(&mut self, storage: &mut Storage, listeners: &Listeners, node: NodeId) {
        let at = storage.location(node.slot());
        Self::record_geometry(storage, at);
        let parent = storage.parent(at);
        if self.watching.any(Watchers::CHILD_COUNTS) {
            self.child_counts.add(parent, 1);
        }
        self.record_hierarchy(listeners, HierarchyChange::added(storage, node, parent));
    }

    /// Undo has brought a despawned node back. It is also reported as [spawned](Self::spawned), but a consumer
    /// that has not looked in between still knows it as it was.
    pub(crate) fn revived(&mut self, storage: &mut Storage, at: Location) {
        self.record_version(storage.slot(at));
        Self::mark(storage, PageRows::only(at), Changed::ALL);
        if self.watching.any(Watchers::REMOVALS) {
            self.removals.record_revived(storage, at);
        }
    }

    /// A subtree is about to go under `parent`, which may take it into the scene or out of it.
    /// Unlike the other reports, this one can be [rolled back](Self::roll_back). The feed needs no
    /// rolling back, since a reader checks whether a marked node has really come or gone.
    #[inline]
    pub(crate) fn relocating(&mut self, storage: &mut Storage, subtree: Span, parent: Location) {
        if self
            .watching
            .any(Watchers::FEED | Watchers::REMOVALS | Watchers::DORMANCY)
        {
            self.record_relocation(storage, subtree, parent);
        }
    }

    #[cold]
    fn record_relocation(&mut self, storage: &mut Storage, subtree: Span, parent: Location) {
        if self.watching.any(Watchers::REMOVALS) {
            self.removals.record_move(storage, subtree, parent);
        }
        let was_attached = storage.is_attached(subtree.first);
        if was_attached != storage.is_attached(parent) {
            storage.mark_presence(subtree);
        }
        if !was_attached || storage.has_flag(subtree.first, Flag::DisabledInTree) {
            self.enabled();
        }
    }

    /// Some nodes that were disabled or detached may be so no longer.
    pub(crate) fn enabled(&mut self) {
        self.watching.set(Watchers::DORMANCY, false);
    }

    /// A step of the players has found the nodes of all dormant ones, if there are any, disabled or detached.
    pub(crate) fn dormancy_checked(&mut self, has_dormant: bool) {
        self.watching.set(Watchers::DORMANCY, has_dormant);
    }

    /// A point to roll back to, for a batch of moves that may fail halfway.
    pub(crate) fn checkpoint(&self) -> Checkpoint {
        self.removals.checkpoint()
    }

    /// Forgets each [`relocating`](Self::relocating) since a checkpoint.
    pub(crate) fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.removals.roll_back(checkpoint);
    }

    /// Some nodes have got another parent, or are about to. `moves` is iterated only if a consumer
    /// is watching. The caller also reports their subtrees as [rehomed](Self::rehomed).
    #[inline]
    pub(crate) fn reparented(
        &mut self,
        storage: &Storage,
        listeners: &Listeners,
        moves: impl IntoIterator<Item = Reparent>,
    ) {
        self.edited();
        if self
            .watching
            .any(Watchers::WORLD_VERSIONS | Watchers::PROPAGATIONS | Watchers::CHILD_COUNTS)
            || self.is_hierarchy_watched(listeners)
        {
            for reparent in moves {
                self.record_reparent(storage, listeners, reparent);
            }
        }
    }

    /// The nodes of a span have got other ancestors, or are about to. They may then be shown where they
    /// were hidden, or the other way round.
    #[inline]
    pub(crate) fn rehomed(&self, storage: &mut Storage, span: Span) {
        if self.watching.any(Watchers::FEED) {
            storage.for_each_page(span, |storage, part| {
                Self::mark(storage, part, Changed::STATE)
            });
        }
    }

    #[cold]
    fn record_reparent(&mut self, storage: &Storage, listeners: &Listeners, reparent: Reparent) {
        if self.watching.any(Watchers::WORLD_VERSIONS) {
            self.versions.mark_moved(reparent.node);
        }
        let node = storage.id(storage.location(reparent.node));
        self.child_counts.add(reparent.from, -1);
        self.child_counts.add(reparent.to, 1);
        self.propagations.touch_reparented(node);
        self.record_hierarchy(
            listeners,
            HierarchyChange::removed(storage, node, reparent.from),
        );
        self.record_hierarchy(
            listeners,
            HierarchyChange::added(storage, node, reparent.to),
        );
    }

    /// The nodes of a span are about to be despawned. Their listeners are gone, so no event fires.
    #[inline]
    pub(crate) fn removed(&mut self, storage: &mut Storage, span: Span, panic: &mut CaughtPanic) {
        self.edited();
        let watchers = Watchers::FEED
            | Watchers::REMOVALS
            | Watchers::HIERARCHY_LOG
            | Watchers::PROPAGATIONS
            | Watchers::CHILD_COUNTS
            | Watchers::OWNERSHIP
            | Watchers::CONFLICTS;
        if self.watching.any(watchers) {
            self.record_removal(storage, span, panic);
        }
    }

    #[cold]
    fn record_removal(&mut self, storage: &mut Storage, span: Span, panic: &mut CaughtPanic) {
        if self.watching.any(Watchers::OWNERSHIP) {
            self.owned_nodes -= count_owned(storage, span);
        }
        storage.mark_presence(span);
        for at in storage.walk_backwards(span) {
            let node = storage.id(at);
            self.forget(node, panic);
            if self.watching.any(Watchers::CHILD_COUNTS) {
                let has_counts = self.child_counts.remove(storage, at);
                self.watching.set(Watchers::CHILD_COUNTS, has_counts);
            }
            if self.watching.any(Watchers::REMOVALS) {
                self.removals.record_left(node);
            }
            if self.watching.any(Watchers::HIERARCHY_LOG) {
                let change = HierarchyChange::removed(storage, node, storage.parent(at));
                self.hierarchy_log.extend(change);
            }
        }
    }

    /// Drops what is recorded for a dying node, so that the next node in its slot inherits nothing.
    #[inline]
    fn forget(&mut self, node: NodeId, panic: &mut CaughtPanic) {
        self.propagations.forget(node, panic);
        if self.watching.any(Watchers::CONFLICTS) {
            self.diagnostics.forget(node.slot());
            self.watching
                .set(Watchers::CONFLICTS, self.diagnostics.has_conflicts());
        }
    }

    /// The scene is about to go from the state `old` back to the snapshot `new`.
    pub(crate) fn restoring(
        &mut self,
        old: &Storage,
        new: &Storage,
        listeners: &Listeners,
        panic: &mut CaughtPanic,
    ) {
        self.edited();
        self.versions.count_restore();
        self.epochs.advance();
        // The restore drops the feed's marks, which makes the next read report everything.
        self.watching.set(Watchers::FEED, false);
        self.child_counts = ChildCounts::default();
        self.watching.set(Watchers::CHILD_COUNTS, false);
        self.propagations.touch_all();
        self.set_owned_nodes(count_owned(new, new.everything()));
        if self
            .watching
            .any(Watchers::PROPAGATIONS | Watchers::CONFLICTS)
        {
            old.nodes_missing_from(new)
                .for_each(|node| self.forget(node, panic));
        }

        if self.watching.any(Watchers::REMOVALS) {
            self.removals.record_restore(old, new);
        }
        if self.is_hierarchy_watched(listeners) {
            for change in HierarchyChange::between(old, new) {
                self.record_hierarchy(listeners, Some(change));
            }
        }
    }

    /// The scene's origin has changed, which moves every node.
    pub(crate) fn origin_changed(&mut self) {
        self.edited();
        self.versions.mark_all_moved();
    }

    /// The nodes of a span are to have no motion in this frame.
    pub(crate) fn teleported(&mut self, storage: &mut Storage, skins: &Skins, span: Span) {
        if !self.watching.any(Watchers::MOTION) {
            return;
        }
        let (feeds_skins, mut last) =
            (self.watching.any(Watchers::FEED) && !skins.is_empty(), None);
        storage.for_each_page(span, |storage, part @ PageRows { page, rows }| {
            if let Some(motion) = &mut storage.history.motion {
                motion.forget_past(part);
            }
            Self::mark(storage, part, Changed::PREVIOUS_MATRIX);
            if !feeds_skins {
                return;
            }
            // A previous palette comes from the previous matrices of the joints, and in place of a dead
            // joint, of the mesh.
            let meshes = rows & storage.page(page).skinned();
            Self::mark(storage, PageRows { page, rows: meshes }, Changed::PALETTE);
            for row in rows {
                let joint = storage.slot(Location::new(page, row));
                skins.for_each_mesh_of(joint, &mut last, |mesh| {
                    let part = PageRows::only(storage.location(mesh));
                    Self::mark(storage, part, Changed::PALETTE);
                });
            }
        });
    }

    /// An update has recomputed these rows. The pages come in depth-first order.
    #[inline]
    pub(crate) fn updated(
        &mut self,
        storage: &mut Storage,
        pages: impl Iterator<Item = StaleRows> + Clone,
    ) {
        self.epochs.advance();
        self.watching.set(Watchers::OWNERSHIP, self.owned_nodes > 0);
        if self.watching.any(Watchers::WORLD_VERSIONS) {
            for stale in pages.clone() {
                self.versions
                    .pass_down(storage.page(stale.page), stale.matrices);
            }
        }
        let (motion, Some(marks)) = storage.history.parts_mut() else {
            return;
        };
        for stale in pages {
            let mut changed = ChangedRows::none(stale.page);
            changed.add(stale.matrices, Changed::MATRIX);
            changed.add(stale.boxes, Changed::BOUNDS);
            if let Some(motion) = &motion {
                // Without a past, a node's previous matrix follows its present one.
                let without_past = stale.matrices - motion.with_past(stale.page);
                changed.add(without_past, Changed::PREVIOUS_MATRIX);
            }
            marks.add_updated(changed, stale.mirrored);
        }
    }

    /// An update has posed the skins of the rows whose boxes are stale here, and `flipped` are those whose
    /// winding that has changed.
    pub(crate) fn posed(
        &mut self,
        storage: &mut Storage,
        pages: impl Iterator<Item = StaleRows>,
        flipped: impl Iterator<Item = Location>,
    ) {
        if !self.watching.any(Watchers::FEED | Watchers::MOTION) {
            return;
        }
        for StaleRows { page, boxes, .. } in pages {
            let part = PageRows { page, rows: boxes };
            if let Some(motion) = &mut storage.history.motion {
                motion.add_posed(part);
            }
            Self::mark(storage, part, Changed::BOUNDS | Changed::PALETTE);
        }
        flipped.for_each(|at| Self::mark(storage, PageRows::only(at), Changed::STATE));
    }

    /// The world matrices have become the previous ones.
    #[inline]
    pub(crate) fn frame_ended(&mut self) {
        self.epochs.end_frame();
    }

    /// Queues something that went wrong where no caller could be given an error.
    pub(crate) fn diagnose(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.record(diagnostic);
    }

    /// Whether changes of the hierarchy are logged, or any node has a listener that may need them.
    #[inline(always)]
    fn is_hierarchy_watched(&self, listeners: &Listeners) -> bool {
        self.watching.any(Watchers::HIERARCHY_LOG) | !listeners.is_empty()
    }

    /// Queues a change for its node's listeners, if it has any, and logs it, if the log is on.
    fn record_hierarchy(&mut self, listeners: &Listeners, change: Option<HierarchyChange>) {
        let Some(change) = change else { return };
        let (node, _) = change.event();
        if listeners.has_any(node.slot()) {
            self.unfired_events.push(change);
        }
        if self.watching.any(Watchers::HIERARCHY_LOG) {
            self.hierarchy_log.push(change);
        }
    }
}

impl Changes {
    pub(crate) fn heap_bytes(&self) -> usize {
        self.versions.heap_bytes()
            + self.backlogs.heap_bytes()
            + self.removals.heap_bytes()
            + heap_bytes(&self.hierarchy_log)
            + heap_bytes(&self.unfired_events)
            + self.propagations.heap_bytes()
            + self.child_counts.heap_bytes()
            + self.diagnostics.heap_bytes()
    }

    pub(crate) fn validate(&self, storage: &Storage) -> Validity {
        ensure!(self.owned_nodes == count_owned(storage, storage.everything()));
        ensure!(self.owned_nodes == 0 || self.watching.any(Watchers::OWNERSHIP));
        ensure!(self.diagnostics.has_conflicts() == self.watching.any(Watchers::CONFLICTS));
        self.child_counts.validate(storage)
    }
}

/// How many nodes of a span have a transform that a system owns.
fn count_owned(storage: &Storage, span: Span) -> usize {
    let owned =
        |part: PageRows| part.rows & attributes::AUTHORITY.rows_with_value(&storage[part.page]);
    storage.pages_of(span).map(|part| owned(part).len()).sum()
}
