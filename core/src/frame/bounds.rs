use pleach_simd::{Ahead, Bounds, BoxColumn, RowMask};

use crate::storage::{Location, NO_GEOMETRY, PageRows, Span};
use crate::{Aabb, Affine, Error, Frame, NodeId, NodeRef};

/// # Bounds
impl<'a> Frame<'a> {
    /// The world box of all attached nodes, or `None` if none has one.
    pub fn bounds(&self) -> Option<Aabb> {
        self.union(self.scope()?)
    }

    /// The world box of a node and its descendants, or `None` if none of them has one.
    ///
    /// It takes time logarithmic in the size of the subtree.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    pub fn world_bounds(&self, node: NodeId) -> Result<Option<Aabb>, Error> {
        let at = self.storage().locate(node)?;
        if !self.is_updated(at) {
            return Ok(NodeRef::new(self.scene, at).world_bounds());
        }
        Ok(self.union(self.storage().subtree(at)))
    }

    /// The world box of a node's own geometry, or `None` if it has none or that is not finite.
    ///
    /// # Errors
    /// [`Error::DeadNode`].
    #[inline]
    pub fn own_world_bounds(&self, node: NodeId) -> Result<Option<Aabb>, Error> {
        let at = self.storage().locate(node)?;
        if self.is_updated(at) && self.storage().keeps_boxes() {
            return Ok(self.storage().stored_box(at).map(bytemuck::cast));
        }
        Ok(NodeRef::new(self.scene, at).own_world_bounds())
    }

    /// The nodes whose world matrix or world box is not finite, in depth-first order.
    ///
    /// Such a node is in no bounds, cull or query. The first of each subtree is the one to blame.
    /// This is a diagnostic, and looks at every node.
    pub fn non_finite_nodes(&self) -> impl Iterator<Item = NodeId> + use<'a> {
        let (frame, storage) = (*self, self.storage());
        let pages = self.scope().into_iter().flat_map(|s| storage.pages_of(s));
        pages.flat_map(move |part @ PageRows { page, rows }| {
            let boxed = frame.with_boxes(part, |_, boxed| boxed);
            let is_spoilt = move |at: &Location| {
                let lost_box = storage.geometry(*at) != NO_GEOMETRY && !boxed.contains(at.row());
                lost_box || !Affine::from_rows(storage.world(page).matrices[at.row()]).is_finite()
            };
            let rows = rows.into_iter().map(move |row| Location::new(page, row));
            rows.filter(is_spoilt).map(|at| storage.id(at))
        })
    }

    /// Shows `read` a page's world boxes, and those of some rows that have one.
    #[inline]
    pub(super) fn with_boxes<T>(
        &self,
        part: PageRows,
        read: impl FnOnce(&BoxColumn, RowMask) -> T,
    ) -> T {
        let storage = self.storage();
        if storage.keeps_boxes() {
            return read(
                storage.world(part.page).boxes,
                storage[part.page].boxed & part.rows,
            );
        }
        let mut boxes = BoxColumn::EMPTY;
        let boxed = self.work_out_boxes(part, &mut boxes);
        read(&boxes, boxed)
    }

    #[cold]
    fn work_out_boxes(&self, part: PageRows, boxes: &mut BoxColumn) -> RowMask {
        let (page, world) = (
            self.storage().page(part.page),
            self.storage().world(part.page),
        );
        let (local_boxes, rows) = (self.scene.geometries.bounds(), part.rows & page.live);
        let kernels = self.scene.kernels;
        let finite = kernels.world_boxes(
            world.matrices,
            page.locals,
            local_boxes,
            rows,
            boxes,
            Ahead::NONE,
        );
        page.put_skin_boxes(boxes, finite) & rows
    }

    /// The union of two partial pages and of the directory entries between them.
    pub(crate) fn union(&self, span: Span) -> Option<Aabb> {
        let (storage, kernels) = (self.storage(), self.scene.kernels);
        let of_part = |part| self.with_boxes(part, |boxes, boxed| kernels.union(&boxes.0, boxed));
        if !storage.keeps_boxes() {
            let parts = storage.pages_of(span).map(of_part);
            return Aabb::from_bounds(parts.fold(Bounds::EMPTY, Bounds::union));
        }
        let (first, last) = (span.first.page(), span.last.page());
        let mut union = of_part(storage.rows_of(span, first));
        if first != last {
            union = union.union(of_part(storage.rows_of(span, last)));
            storage
                .directory
                .between(first, last, &mut |branch, entries| {
                    union = union.union(kernels.union(&branch.boxes.0, branch.boxed & entries));
                });
        }
        Aabb::from_bounds(union)
    }
}
