//! Writing the transforms of disjoint subtrees from the caller's own threads.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;

use crate::storage::{Claim, Location, PageRows, SharedStorage, attributes};
use crate::{Authority, Error, NodeId, Scene, Transform};

/// # Writing from many threads
impl Scene {
    /// Calls `write`, whose threads can each take a [writer](Subtrees::writer) for a subtree and
    /// write its transforms in place. Returns what `write` does.
    ///
    /// The call counts as one write of each node whose bits a writer changes, and only such a node
    /// loses its explicit matrix. If `write` fails or panics, the writes so far keep their effect.
    ///
    /// It starts no thread itself. Besides `write`, it takes time linear in the subtrees that were
    /// taken. The first call sets aside about half a byte for each node of the scene.
    ///
    /// ```
    /// use pleach::{Error, Scene};
    ///
    /// let mut scene = Scene::new();
    /// let roots = [scene.spawn(None)?, scene.spawn(None)?];
    /// let hand = scene.spawn(Some(roots[0]))?;
    ///
    /// scene.write_subtrees(|subtrees| {
    ///     std::thread::scope(|scope| {
    ///         for root in roots {
    ///             let mut writer = subtrees.writer(root)?;
    ///             scope.spawn(move || writer.edit_transforms(|_, pose| pose.position.y += 1.0));
    ///         }
    ///         Ok::<(), Error>(())
    ///     })
    /// })?;
    /// assert_eq!(scene.node(hand)?.world_position().y, 2.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn write_subtrees<R>(&mut self, write: impl FnOnce(&Subtrees<'_>) -> R) -> R {
        self.share_subtrees(None, write)
    }

    /// As [`write_subtrees`](Self::write_subtrees), but [as a system](crate::NodeMut::write_as):
    /// its writers write just the nodes that `owner` [owns](crate::NodeMut::set_authority).
    pub fn write_subtrees_as<R>(
        &mut self,
        owner: Authority,
        write: impl FnOnce(&Subtrees<'_>) -> R,
    ) -> R {
        self.share_subtrees(Some(owner), write)
    }

    fn share_subtrees<R>(
        &mut self,
        owner: Option<Authority>,
        write: impl FnOnce(&Subtrees<'_>) -> R,
    ) -> R {
        /// Finishes the writes when it is dropped, so that this happens even if `write` panics.
        struct FinishOnDrop<'a>(&'a mut Scene, Option<Authority>, Option<OldTransforms>);

        impl Drop for FinishOnDrop<'_> {
            fn drop(&mut self) {
                if let Some(old) = self.2.take() {
                    self.0.record_subtree_writes(old);
                }
                self.0.finish_subtree_writes(self.1);
            }
        }

        let old = self.is_recording().then(OldTransforms::default);
        let guard = FinishOnDrop(self, owner, old);
        let storage = SharedStorage::new(&mut guard.0.storage, &mut guard.0.claims);
        write(&Subtrees {
            storage,
            owner,
            old: guard.2.as_ref(),
        })
    }

    /// It comes before the writes drop any explicit matrix.
    fn record_subtree_writes(&mut self, old: OldTransforms) {
        let old = old.into_inner().unwrap_or_else(PoisonError::into_inner);
        for at in Vec::from_iter(self.claims.written_rows().flat_map(PageRows::locations)) {
            self.record_old_transform(at, self.storage.local_state_with(at, old[&at]));
        }
    }

    /// Marks and reports what the writers have noted.
    fn finish_subtree_writes(&mut self, owner: Option<Authority>) {
        let Self {
            storage,
            changes,
            claims,
            ..
        } = self;
        claims.apply_to(storage);
        changes.transforms_written(storage, claims.written_rows(), owner.unwrap_or_default());
        if let Some(writer) = owner {
            for PageRows { page, rows } in claims.refused_rows() {
                for at in rows.into_iter().map(|row| Location::new(page, row)) {
                    let owner = attributes::AUTHORITY.get(storage, at);
                    changes.write_refused(storage.id(at), owner, writer);
                }
            }
        }
        claims.clear();
    }
}

/// Hands out writers for subtrees that do not overlap, to any number of threads. It comes from
/// [`Scene::write_subtrees`].
pub struct Subtrees<'a> {
    storage: SharedStorage<'a>,
    /// If set, only the nodes that this system owns are written.
    owner: Option<Authority>,
    old: Option<&'a OldTransforms>,
}

/// What the rows of all writers had at first, for undo.
type OldTransforms = Mutex<HashMap<Location, Transform>>;

impl Subtrees<'_> {
    /// Takes the writer for a node and its descendants, attached or not. It never waits for another
    /// writer, and takes time linear in the subtree.
    ///
    /// The subtree stays taken until [`Scene::write_subtrees`] returns, even if the writer is
    /// dropped. So an overlap is an error however the threads happen to run, and only which of the
    /// calls gets it depends on them.
    ///
    /// # Errors
    /// [`Error::DeadNode`], and [`Error::SubtreeOverlap`] if `root`, an ancestor or a descendant has
    /// been taken, or another thread is trying to take it. A call that fails leaves nothing taken.
    #[inline]
    pub fn writer(&self, root: NodeId) -> Result<SubtreeWriter<'_>, Error> {
        let claim = self.storage.claim_subtree(self.storage.locate(root)?);
        let mut claim = claim.ok_or(Error::SubtreeOverlap(root))?;
        if let Some(old) = self.old {
            let mut old = old.lock().unwrap_or_else(PoisonError::into_inner);
            claim.for_each_transform(|at, transform| _ = old.insert(at, transform));
        }
        Ok(SubtreeWriter {
            subtrees: self,
            claim,
            root,
        })
    }
}

impl fmt::Debug for Subtrees<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subtrees")
            .field("owner", &self.owner)
            .finish_non_exhaustive()
    }
}

/// Reads and writes the positions, rotations and scales of one subtree, in place. It comes from
/// [`Subtrees::writer`], and can be sent to another thread.
pub struct SubtreeWriter<'a> {
    subtrees: &'a Subtrees<'a>,
    claim: Claim<'a>,
    root: NodeId,
}

impl SubtreeWriter<'_> {
    /// The node that it was taken for.
    #[inline]
    pub fn root(&self) -> NodeId {
        self.root
    }

    /// A node's [transform](crate::NodeRef::transform), with the writes so far, whoever owns it.
    ///
    /// # Errors
    /// [`Error::DeadNode`] and [`Error::OutsideSubtree`].
    #[inline]
    pub fn transform(&self, node: NodeId) -> Result<Transform, Error> {
        let local = self.claim.get(self.subtrees.storage.locate(node)?);
        local.map(Transform::of).ok_or(self.outside(node))
    }

    /// Sets a node's position, rotation and scale. Unlike [that of a
    /// node](crate::NodeMut::set_transform), it counts as a write only if it changes their bits.
    ///
    /// # Errors
    /// [`Error::DeadNode`] and [`Error::OutsideSubtree`]. Under [`Scene::write_subtrees_as`], also
    /// [`Error::NotOwner`], which is recorded as a [`Diagnostic`](crate::Diagnostic) too.
    #[inline]
    pub fn set_transform(&mut self, node: NodeId, transform: Transform) -> Result<(), Error> {
        let at = self.subtrees.storage.locate(node)?;
        self.claim.get(at).ok_or(self.outside(node))?;
        if let Some(writer) = self.subtrees.owner {
            let owner = self.claim.authority(at);
            if owner != writer {
                self.claim.note_refused(at);
                return Err(Error::NotOwner { node, owner });
            }
        }
        self.claim.set_transform(at, transform);
        Ok(())
    }

    /// Calls `edit` on the transform of the root and of each descendant, in depth-first order and on
    /// this thread. Under [`Scene::write_subtrees_as`], it skips the nodes of other systems.
    ///
    /// It takes time linear in the subtree, and is the fastest way to write most of it. If `edit`
    /// panics, the calls that had returned keep their effect.
    #[inline]
    pub fn edit_transforms(&mut self, edit: impl FnMut(NodeId, &mut Transform)) {
        self.claim.edit_transforms(self.subtrees.owner, edit);
    }

    #[inline]
    fn outside(&self, node: NodeId) -> Error {
        let root = self.root;
        Error::OutsideSubtree { node, root }
    }
}

impl fmt::Debug for SubtreeWriter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SubtreeWriter")
            .field("root", &self.root)
            .finish_non_exhaustive()
    }
}
