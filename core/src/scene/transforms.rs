use crate::storage::{Location, PageRows};
use crate::{Authority, NodeId, Scene, Transform};

/// # Writing all transforms
///
/// These take time linear in the size of the scene. For a few nodes, use a batch.
impl Scene {
    /// Calls `edit` on the transform of every node, detached ones included, in parallel and in no
    /// particular order.
    ///
    /// Only a node whose bits change counts as written, and only then does its explicit matrix give
    /// way. If `edit` panics, the calls that had returned keep their effect.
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

    #[inline]
    fn edit_all(
        &mut self,
        owner: Option<Authority>,
        edit: &(impl Fn(NodeId, &mut Transform) + Sync),
    ) {
        /// Notes the writes, even if `edit` panics.
        struct NoteOnDrop<'a>(&'a mut Scene, Authority);

        impl Drop for NoteOnDrop<'_> {
            fn drop(&mut self) {
                self.0.note_all_written(self.1);
            }
        }

        let guard = NoteOnDrop(self, owner.unwrap_or_default());
        let task_rows = guard.0.tuning.task_rows;
        guard.0.storage.edit_transforms(task_rows, owner, edit);
    }

    fn note_all_written(&mut self, writer: Authority) {
        let Some(first) = self.storage.next_written(None) else {
            return;
        };
        self.versions.advance();
        let mut next = self.is_observed().then_some(first);
        while let Some(PageRows { page, rows }) = next {
            let owned = self.storage[page]
                .optional
                .as_ref()
                .map(|all| all.authority.present());
            let noted = if self.versions.is_watched() {
                rows
            } else {
                rows & owned.unwrap_or_default()
            };
            for row in noted {
                self.note_written(Location::new(page, row), writer);
            }
            next = self.storage.next_written(Some(page));
        }
    }
}
