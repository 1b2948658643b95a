//! Calls that write or edit many nodes at once.

use std::mem;

use hashbrown::HashMap;
use pleach_simd::prefetch;

use crate::base::lookahead;
use crate::base::memory::release_excess;
use crate::changes::{Reparent, Watchers};
use crate::storage::{Destination, LocalState, Location, PageRows, Storage};
use crate::types::Slot;
use crate::{Authority, Error, NodeId, Scene, Transform};

/// A reparent of a batch, with what it takes to undo it if a later one fails.
#[derive(Clone, Copy, Debug)]
pub(super) struct Undo {
    reparent: Reparent,
    /// The node that came just before the moved one in depth-first order.
    after: Slot,
}

/// # Batches
///
/// A batch has the effect and the cost of its single calls in order. If one of them would fail, it
/// has no effect at all. It prefetches the memory for later items as it goes. Events, and edits
/// that hooks defer, wait for its end.
impl Scene {
    /// Sets the position of each node.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn set_position_batch<P: Into<[f32; 3]> + Copy + Sync>(
        &mut self,
        writes: &[(NodeId, P)],
    ) -> Result<(), Error> {
        self.write_batch(Authority::Manual, writes, |&position, storage, at| {
            *storage.position_mut(at) = position.into()
        })
    }

    /// Sets the position, rotation and scale of each node.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn set_transform_batch(&mut self, writes: &[(NodeId, Transform)]) -> Result<(), Error> {
        self.write_batch(Authority::Manual, writes, write_transform)
    }

    /// As [`set_transform_batch`](Self::set_transform_batch), but [as a
    /// system](crate::NodeMut::write_as) that has to own every node.
    ///
    /// # Errors
    /// [`Error::DeadNode`] and [`Error::NotOwner`].
    pub fn set_transform_batch_as(
        &mut self,
        writer: Authority,
        writes: &[(NodeId, Transform)],
    ) -> Result<(), Error> {
        for &(node, _) in writes {
            self.node_mut(node)?.write_as(writer)?;
        }
        self.write_batch(writer, writes, write_transform)
    }

    /// [Spawns](Self::spawn) a node under each parent, and replaces `spawned` with their handles.
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::Limit`] and [`Error::StableIdsExhausted`]. `spawned` is then
    /// empty.
    pub fn spawn_batch(
        &mut self,
        parents: &[Option<NodeId>],
        spawned: &mut Vec<NodeId>,
    ) -> Result<(), Error> {
        spawned.clear();
        for (earlier, &parent) in parents.iter().enumerate() {
            let parent = self.locate_parent(parent)?;
            self.check_room(earlier + 1)?;
            // A scene with no more nodes than the depth limit cannot exceed it. Skipping the check
            // there saves a cache miss for each parent.
            if self.len() > self.tuning.max_depth {
                self.check_depth(parent, 0)?;
            }
        }
        for (index, &parent) in parents.iter().enumerate() {
            self.prefetch_edit(Storage::prefetch_insertion, |ahead| {
                *parents.get(index + ahead)?
            });
            spawned.push(self.spawn(parent)?);
        }
        Ok(())
    }

    /// [Despawns](Self::despawn_tree) each node with its descendants. A node may be named twice,
    /// or together with an ancestor.
    ///
    /// # Errors
    /// [`Error::DeadNode`], if one was dead before the call.
    pub fn despawn_tree_batch(&mut self, nodes: &[NodeId]) -> Result<(), Error> {
        self.check_alive(nodes.iter().copied())?;
        for (index, &node) in nodes.iter().enumerate() {
            self.prefetch_edit(Storage::prefetch_removal, |ahead| {
                nodes.get(index + ahead).copied()
            });
            if self.contains(node) {
                self.remove_tree(self.storage.location(node.slot()));
            }
        }
        self.finish_edit();
        Ok(())
    }

    /// Gives each node its [new parent](Self::set_parent).
    ///
    /// # Errors
    /// [`Error::DeadNode`], [`Error::Cycle`] and [`Error::Limit`].
    pub fn set_parent_batch(&mut self, moves: &[(NodeId, Option<NodeId>)]) -> Result<(), Error> {
        // Whether a move makes a cycle depends on those before it, so the moves are made, and
        // taken back if one fails.
        let was_clean = self.storage.is_clean();
        let (checkpoint, records) = (self.changes.checkpoint(), self.journal.checkpoint());
        let mut undo = mem::take(&mut self.undo);
        let outcome = self.try_reparents(moves, &mut undo);
        if outcome.is_ok() {
            for &Undo { reparent, .. } in &undo {
                self.storage
                    .mark_moved(self.storage.location(reparent.node));
                self.changes
                    .reparented(&self.storage, &self.tables.listeners, [reparent]);
            }
            if self.changes.is_watched_by(Watchers::FEED) {
                self.report_rehomed(&mut undo);
            }
            undo.clear();
        } else {
            for step in undo.drain(..).rev() {
                self.undo_reparent(step);
            }
            self.changes.roll_back(checkpoint);
            self.journal.roll_back(records);
            // Moving rows has left the directory to be refitted. A failed call must not make an
            // updated scene need an update.
            if was_clean {
                self.run_update();
            }
        }
        release_excess(&mut undo, moves.len().max(self.len() / 16));
        self.undo = undo;
        self.finish_edit();
        outcome
    }

    /// Reports the subtrees that a batch has moved, and reorders its log. They may have ended up inside
    /// each other, so it reports only the outermost: all of them could take quadratic time.
    #[cold]
    fn report_rehomed(&mut self, moves: &mut [Undo]) {
        let storage = &mut self.storage;
        moves.sort_unstable_by(|a, b| {
            storage.compare(
                storage.location(a.reparent.node),
                storage.location(b.reparent.node),
            )
        });
        let mut outermost = None;
        for step in moves {
            let root = storage.location(step.reparent.node);
            if outermost.is_none_or(|span| !storage.covers(span, root)) {
                let subtree = *outermost.insert(storage.subtree(root));
                self.changes.rehomed(storage, subtree);
            }
        }
    }

    /// Makes the moves in order until one fails, and logs each in `undo`. The caller marks the
    /// nodes as moved and reports them, once all moves have succeeded.
    fn try_reparents(
        &mut self,
        moves: &[(NodeId, Option<NodeId>)],
        undo: &mut Vec<Undo>,
    ) -> Result<(), Error> {
        for (index, &(node, parent)) in moves.iter().enumerate() {
            self.prefetch_edit(Storage::prefetch_removal, |ahead| {
                Some(moves.get(index + ahead)?.0)
            });
            self.prefetch_edit(Storage::prefetch_insertion, |ahead| {
                moves.get(index + ahead)?.1
            });
            if let Some(checked) = self.plan_reparent(node, parent)? {
                let (storage, at) = (&self.storage, checked.subtree.first);
                undo.push(Undo {
                    reparent: checked.reparent(storage),
                    after: storage.slot(storage.previous(at)),
                });
                self.relocate(&checked);
            }
        }
        Ok(())
    }

    /// Puts a node back where it was. Later moves of the batch must have been undone already.
    fn undo_reparent(&mut self, step: Undo) {
        let storage = &mut self.storage;
        let [node, parent, after] =
            [step.reparent.node, step.reparent.from, step.after].map(|s| storage.location(s));
        storage.relocate(storage.subtree(node), Destination { parent, after });
    }

    /// Checks that all nodes are alive, calls `write` on the row of each, and reports the writes.
    #[inline]
    fn write_batch<T>(
        &mut self,
        writer: Authority,
        writes: &[(NodeId, T)],
        write: impl Fn(&T, &mut Storage, Location),
    ) -> Result<(), Error> {
        // This also brings the slots into the cache.
        self.check_alive(writes.iter().map(|(node, _)| *node))?;
        if self.is_recording() {
            for (node, _) in writes {
                self.keep_transform(self.storage.location(node.slot()));
            }
        }
        let storage = &mut self.storage;
        for (index, (node, value)) in writes.iter().enumerate() {
            if let Some((coming, _)) = writes.get(index + lookahead::WRITE_ROWS) {
                let at = storage.location(coming.slot());
                prefetch(&storage[at.page()]);
                prefetch(storage.local(at));
            }
            let at = storage.location(node.slot());
            write(value, storage, at);
        }
        let written = writes
            .iter()
            .map(|(node, _)| PageRows::only(storage.location(node.slot())));
        self.changes.transforms_written(storage, written, writer);
        Ok(())
    }

    #[inline]
    fn check_alive(&self, mut nodes: impl Iterator<Item = NodeId>) -> Result<(), Error> {
        nodes.try_for_each(|node| self.storage.locate(node).map(drop))
    }

    /// Prefetches for the later edits of a batch: the rows of one edit, through `prefetch_row`, and
    /// the slot of a still later one. `node_ahead(n)` is the node of the edit `n` places ahead.
    #[inline]
    fn prefetch_edit(
        &self,
        prefetch_row: fn(&Storage, Location),
        node_ahead: impl Fn(usize) -> Option<NodeId>,
    ) {
        if let Some(node) = node_ahead(lookahead::EDIT_SLOTS) {
            self.storage.prefetch_slot(node.slot());
        }
        if let Some(Ok(at)) = node_ahead(lookahead::EDIT_ROWS).map(|node| self.storage.locate(node))
        {
            prefetch_row(&self.storage, at);
        }
    }
}

#[inline]
fn write_transform(transform: &Transform, storage: &mut Storage, at: Location) {
    transform.write_to(storage.transform_mut(at));
}

/// # Writing all transforms
///
/// These take time linear in the size of the scene. For a few nodes, use a batch.
impl Scene {
    /// Calls `edit` on the transform of every node, detached ones included, in parallel and in no
    /// particular order. For some subtrees, or from your own jobs, use [`write_subtrees`](Self::write_subtrees).
    ///
    /// Only a node whose bits change counts as written, and only such a node loses its explicit
    /// matrix. If `edit` panics, the calls that had returned keep their effect.
    pub fn edit_transforms(&mut self, edit: impl Fn(NodeId, &mut Transform) + Send + Sync) {
        self.edit_all(None, &edit);
    }

    /// As [`edit_transforms`](Self::edit_transforms), on just the nodes that `owner`
    /// [owns](crate::NodeMut::set_authority).
    pub fn edit_transforms_as(
        &mut self,
        owner: Authority,
        edit: impl Fn(NodeId, &mut Transform) + Send + Sync,
    ) {
        self.edit_all(Some(owner), &edit);
    }

    /// Edits the transforms that `owner` owns, or all of them if it is `None`.
    #[inline]
    fn edit_all(
        &mut self,
        owner: Option<Authority>,
        edit: &(impl Fn(NodeId, &mut Transform) + Sync),
    ) {
        /// Reports the written rows when it is dropped, so that this happens even if `edit` panics.
        struct ReportOnDrop<'a> {
            scene: &'a mut Scene,
            writer: Authority,
            /// What each row had, if undo needs that. Which of them change is known only afterwards.
            old: Vec<(Location, LocalState)>,
        }

        impl Drop for ReportOnDrop<'_> {
            fn drop(&mut self) {
                let Scene {
                    storage, changes, ..
                } = self.scene;
                changes.transforms_written(storage, storage.written_rows(), self.writer);
                if self.old.is_empty() {
                    return;
                }
                let written = HashMap::<_, _>::from_iter(
                    storage.written_rows().map(|part| (part.page, part.rows)),
                );
                for (at, old) in self.old.drain(..) {
                    if written
                        .get(&at.page())
                        .is_some_and(|rows| rows.contains(at.row()))
                    {
                        self.scene.record_old_transform(at, old);
                    }
                }
            }
        }

        let mut old = Vec::new();
        if self.is_recording() {
            let rows = self.storage.node_pages().flat_map(PageRows::locations);
            old.extend(rows.map(|at| (at, self.storage.local_state(at))));
        }
        let writer = owner.unwrap_or_default();
        let guard = ReportOnDrop {
            scene: self,
            writer,
            old,
        };
        guard
            .scene
            .storage
            .edit_transforms(&guard.scene.threads, owner, edit);
    }
}
