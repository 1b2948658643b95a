//! The world boxes of an updated storage, whether or not it keeps them.

use pleach_simd::{Ahead, Bounds, BoxColumn, Kernels, RowMask};

use crate::Aabb;
use crate::storage::{PageRows, Span, Storage};

#[derive(Clone, Copy)]
pub(crate) struct Boxes<'a> {
    pub(crate) storage: &'a Storage,
    pub(crate) kernels: Kernels,
    /// By geometry slot.
    pub(crate) local_boxes: &'a [Bounds],
}

impl Boxes<'_> {
    /// Shows `read` a page's world boxes, and those of some rows that have one.
    #[inline]
    pub(crate) fn with<T>(self, part: PageRows, read: impl FnOnce(&BoxColumn, RowMask) -> T) -> T {
        let storage = self.storage;
        if storage.keeps_boxes() {
            let has_box = storage[part.page].has_box & part.rows;
            return read(storage.world(part.page).boxes, has_box);
        }
        let mut boxes = BoxColumn::EMPTY;
        let has_box = self.work_out(part, &mut boxes);
        read(&boxes, has_box)
    }

    #[cold]
    fn work_out(self, part: PageRows, boxes: &mut BoxColumn) -> RowMask {
        let (page, world) = (self.storage.page(part.page), self.storage.world(part.page));
        let rows = part.rows & page.live;
        let finite = self.kernels.world_boxes(
            world.matrices,
            page.locals,
            self.local_boxes,
            rows,
            boxes,
            Ahead::NONE,
        );
        page.put_skin_boxes(boxes, finite) & rows
    }

    /// The union of two partial pages and of the directory entries between them.
    pub(crate) fn union(self, span: Span) -> Option<Aabb> {
        let (storage, kernels) = (self.storage, self.kernels);
        let of_part = |part| self.with(part, |boxes, has_box| kernels.union(&boxes.0, has_box));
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
                    union = union.union(kernels.union(&branch.boxes.0, branch.has_box & entries));
                });
        }
        Aabb::from_bounds(union)
    }
}
