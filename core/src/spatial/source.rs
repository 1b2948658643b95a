//! The one source of candidates for every cull, query, pick and bounds.
//!
//! A search sees the scene as a tree of boxes. [`Source::roots`] gives the [`Part`]s that cover
//! a span, and [`Source::child`] what lies below one entry of a [`Group`]. The leaves are rows of
//! pages.
//!
//! Only this file knows where that tree comes from. In a scene that tracks bounds, it is the
//! directory over the stored boxes. In one that does not, there are no groups: every page is a
//! candidate, and its boxes are worked out when a search reads them.
//!
//! The source also has the scene's [`Index`], which a search asks first.

use pleach_simd::{Ahead, Bounds, BoxBlock, BoxColumn, Kernels, RowMask};

use super::{Extent, Index, ScratchPool};
use crate::Aabb;
use crate::base::lookahead;
use crate::base::threads::Threads;
use crate::base::tuning::Tuning;
use crate::storage::{Branch, Child, Location, PageId, PageRows, Span, Storage, Straddles};

/// What searches read, of a scene whose rows are up to date.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) storage: &'a Storage,
    /// The geometries' local boxes, by geometry slot.
    pub(crate) local_boxes: &'a [Bounds],
    pub(crate) kernels: Kernels,
    pub(crate) scratch: &'a ScratchPool,
    pub(crate) threads: &'a Threads,
    pub(crate) index: &'a Index,
    pub(crate) tuning: &'a Tuning,
}

/// A part of the tree of boxes.
#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    /// Some rows of a page. They may include dead rows, and rows without a box.
    Rows(PageRows),
    Group(Group<'a>),
}

/// Up to 64 entries in depth-first order, each with the box of all the nodes below it.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    branch: &'a Branch,
    /// The entries to search. Each has a box.
    pub(super) entries: RowMask,
}

impl<'a> Group<'a> {
    #[inline]
    fn new(branch: &'a Branch, entries: RowMask) -> Self {
        let entries = entries & branch.has_box;
        Self { branch, entries }
    }

    #[inline]
    pub(super) fn boxes(self) -> &'a [BoxBlock] {
        &self.branch.boxes.0
    }

    /// Whether each entry is a whole page.
    #[inline]
    pub(super) fn lists_pages(self) -> bool {
        self.branch.lists_pages
    }

    /// The page of an entry, in a group that lists pages.
    #[inline]
    pub(super) fn page(self, entry: usize) -> PageId {
        self.branch.page(entry)
    }

    /// Its pages that straddle two objects.
    #[inline]
    pub(super) fn straddling(self) -> Self {
        Self::new(self.branch, self.entries & self.branch.straddling)
    }

    /// Closer boxes for its pages, if most of them straddle. Fewer would not repay a second test.
    #[inline]
    pub(super) fn straddles(self) -> Option<&'a Straddles> {
        let are_most = 2 * self.straddling().entries.len() > self.entries.len();
        are_most.then_some(&self.branch.straddles)
    }

    /// The entries that have a never-culled node below them.
    #[inline]
    pub(super) fn never_culled(self) -> RowMask {
        self.branch.never_culled & self.entries
    }
}

impl<'a> Source<'a> {
    /// Visits, in depth-first order, the few parts that cover exactly the rows of a span: its two
    /// end pages, and the groups between them.
    #[inline]
    pub(super) fn roots(self, span: Span, mut visit: impl FnMut(Part<'a>)) {
        let storage = self.storage;
        if !self.has_stored_boxes() {
            return storage.pages_of(span).map(Part::Rows).for_each(visit);
        }
        let (first, last) = (span.first.page(), span.last.page());
        visit(Part::Rows(storage.rows_of(span, first)));
        if first != last {
            let visit_group =
                &mut |branch, entries| visit(Part::Group(Group::new(branch, entries)));
            storage.directory.between(first, last, visit_group);
            visit(Part::Rows(storage.rows_of(span, last)));
        }
    }

    /// As [`Source::roots`], for an extent.
    #[inline]
    pub(super) fn roots_of(self, extent: Extent, mut visit: impl FnMut(Part<'a>)) {
        for span in extent.spans(self.storage) {
            self.roots(span, &mut visit);
        }
    }

    /// The one group that covers an extent, if that is the whole scene. Unlike [`Source::roots_of`], it leaves no end
    /// pages untested. The scene must store boxes.
    #[inline]
    pub(super) fn only_root(self, extent: Extent) -> Option<Group<'a>> {
        let root = || Group::new(self.storage.directory.root(), RowMask::ALL);
        extent.is_scene().then(root)
    }

    /// What lies below one entry of a group.
    #[inline(always)]
    pub(super) fn child(self, group: Group<'a>, entry: usize) -> Part<'a> {
        let rows = RowMask::ALL;
        match self.storage.directory.child(group.branch, entry) {
            Child::Page(page) => Part::Rows(PageRows { page, rows }),
            Child::Branch(below) => Part::Group(Group::new(below, rows)),
        }
    }

    /// Prefetches the group below an entry, if that is not a page.
    #[inline(always)]
    pub(super) fn prefetch_child(self, group: Group<'a>, entry: usize) {
        if let Child::Branch(below) = self.storage.directory.child(group.branch, entry) {
            below.prefetch();
        }
    }

    /// Whether the scene is so small that prefetching its pages would cost a search more than it saves.
    #[inline]
    pub(super) fn fits_cache(self) -> bool {
        self.storage.pages.id_count() <= lookahead::SEARCH_CACHED_PAGES
    }

    /// Whether the pages hold their rows' world boxes, and the boxes of their segments.
    #[inline]
    pub(super) fn has_stored_boxes(self) -> bool {
        self.storage.keeps_boxes()
    }

    /// Calls `read` with a page's column of world boxes, and with those of `part`'s rows that have
    /// a box.
    #[inline]
    pub(crate) fn with_boxes<T>(
        self,
        part: PageRows,
        read: impl FnOnce(&BoxColumn, RowMask) -> T,
    ) -> T {
        let storage = self.storage;
        if self.has_stored_boxes() {
            let rows = storage[part.page].has_box & part.rows;
            return read(storage.world(part.page).boxes, rows);
        }
        let mut boxes = BoxColumn::EMPTY;
        let rows = self.compute_boxes(part, &mut boxes);
        read(&boxes, rows)
    }

    /// Works out the boxes that an update would have stored. Returns the rows that have one.
    #[cold]
    fn compute_boxes(self, part: PageRows, boxes: &mut BoxColumn) -> RowMask {
        let (page, world) = (self.storage.page(part.page), self.storage.world(part.page));
        let rows = part.rows & page.live;
        let mut finite = self.kernels.world_boxes(
            world.matrices,
            page.locals,
            self.local_boxes,
            rows,
            boxes,
            Ahead::NONE,
        );
        for row in page.skinned() {
            boxes.set(row, world.boxes.get(row));
            finite.set(row, world.boxes.get(row).is_finite());
        }
        finite & rows
    }

    /// One row's world box.
    #[inline]
    pub(crate) fn own_box(self, at: Location) -> Option<Aabb> {
        let bounds = if self.has_stored_boxes() {
            self.storage.stored_box(at)
        } else {
            let world = &self.storage.world(at.page()).matrices[at.row()];
            self.storage.compute_world_box(at, world, self.local_boxes)
        };
        bounds.map(bytemuck::cast)
    }

    /// The union of the world boxes of a span.
    pub(crate) fn union(self, span: Span) -> Option<Aabb> {
        let mut union = Bounds::EMPTY;
        self.roots(span, |part| {
            union = union.union(match part {
                Part::Rows(rows) => self.union_of_rows(rows),
                Part::Group(group) => self.kernels.union(group.boxes(), group.entries),
            });
        });
        Aabb::from_bounds(union)
    }

    /// The union of the world boxes of some rows.
    #[inline]
    pub(crate) fn union_of_rows(self, part: PageRows) -> Bounds {
        self.with_boxes(part, |boxes, rows| self.kernels.union(&boxes.0, rows))
    }

    /// As [`Source::union`], before an update, for a span whose rows' own boxes are stored and up to
    /// date. `dirty` lists, in order, the pages between its ends that are marked for the update. The
    /// directory's boxes above those are not to be trusted.
    pub(crate) fn union_around(self, span: Span, dirty: &[PageId]) -> Bounds {
        let (storage, mut before) = (self.storage, span.first.page());
        let mut union = self.union_of_rows(storage.rows_of(span, before));
        for &page in dirty.iter().chain([&span.last.page()]) {
            if page != before {
                storage
                    .directory
                    .between(before, page, &mut |branch, entries| {
                        union = union.union(self.union_of_entries(branch, entries));
                    });
                union = union.union(self.union_of_rows(storage.rows_of(span, page)));
                before = page;
            }
        }
        union
    }

    /// The union of the boxes below some entries. A split or a merge of branches marks entries above
    /// clean pages, and this looks below those.
    fn union_of_entries(self, branch: &Branch, entries: RowMask) -> Bounds {
        let unmarked = Group::new(branch, entries - branch.marked);
        let below = |entry| match self.storage.directory.child(branch, entry) {
            Child::Page(page) => self.union_of_rows(PageRows {
                page,
                rows: self.storage[page].live,
            }),
            Child::Branch(below) => self.union_of_entries(below, RowMask::ALL),
        };
        let marked = (entries & branch.marked).into_iter().map(below);
        marked.fold(
            self.kernels.union(unmarked.boxes(), unmarked.entries),
            Bounds::union,
        )
    }
}
