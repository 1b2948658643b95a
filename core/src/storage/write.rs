//! Writes that leave the hierarchy as it is. Each marks what it makes stale.

use std::mem;

use pleach_simd::{Ahead, Bounds, Local, RowMask, prefetch, rows_no_deeper};

use super::arena::Slab;
use super::location::SLAB_PAGES;
use super::{Header, Location, OptionalColumn, OptionalColumns, PageId, PageRows, Span, Storage};
use crate::handle::Slot;
use crate::threads::{self, Work};
use crate::{Affine, Authority, NodeId, Transform};

impl Storage {
    /// Hands out a row for a write to its transform. An explicit matrix gives way.
    #[inline(always)]
    pub(crate) fn transform_mut(&mut self, at: Location) -> &mut Local {
        self.mark_moved(at);
        if self[at.page()].optional.is_some() {
            self.yield_to_parts(at);
        }
        self.pages.local_mut(at)
    }

    /// The same for a write to its position. An f64 position gives way too.
    #[inline(always)]
    pub(crate) fn position_mut(&mut self, at: Location) -> &mut [f32; 3] {
        if self.is_large_world {
            self.set_optional(at, |all| &mut all.precise, None);
        }
        &mut self.transform_mut(at).position
    }

    #[inline(never)]
    fn yield_to_parts(&mut self, at: Location) {
        let (page, only) = (self.pages.get_mut(at.page()), RowMask::only(at.row()));
        if self.is_large_world {
            page.header.drop_lapsed_positions(only, page.locals);
        }
        page.header.note_transforms_written(only);
    }

    /// Starts to load what [`Storage::set_skin_box`] writes. Each of its links needs the one before.
    #[inline]
    pub(crate) fn prefetch_skin_box(&self, node: Slot, link: usize) {
        if link == 0 {
            return self.prefetch_slot(node);
        }
        let at = self.location(node);
        let column = || Some(&self[at.page()].optional.as_ref()?.skin_box);
        match link {
            1 => prefetch(&self[at.page()]),
            2 => column().into_iter().for_each(prefetch),
            _ => column()
                .and_then(|all| all.get(at.row()))
                .into_iter()
                .for_each(prefetch),
        }
    }

    /// Gives a row a skin's box, or takes that away.
    pub(crate) fn set_skin_box(&mut self, at: Location, bounds: Option<Bounds>) {
        self.set_optional(at, |all| &mut all.skin_box, bounds);
        self.mark_reboxed(at);
    }

    /// Starts or stops the storing of boxes, which the next update does for every page.
    pub(crate) fn keep_boxes(&mut self, keep: bool) {
        self.keeps_boxes = keep;
        let mut next = Some(self.directory.first());
        while let Some(id) = next {
            let nodes = self[id].live - rows_no_deeper(self.page(id).depths, 0);
            self.reshape(id);
            (self.pages[id].reboxed, self.pages[id].scrambled) = (nodes, true);
            next = self.directory.next(id);
        }
    }

    #[inline]
    pub(crate) fn mark_moved(&mut self, at: Location) {
        self.dirty(at.page()).moved |= RowMask::only(at.row());
    }

    /// Marks a node's children as moved, in time linear in the pages that they lie in.
    pub(crate) fn mark_children_moved(&mut self, parent: Location) {
        let Some(span) = self.descendants(parent) else {
            return;
        };
        let (depth, last) = (self.depth(span.first), span.last.page());
        let mut next = Some(span.first.page());
        while let Some(id) = next {
            let children = rows_no_deeper(self.page(id).depths, depth) & span.rows_in(id);
            if !children.is_empty() {
                self.dirty(id).moved |= children;
            }
            let later = self.directory.next_no_deeper(id, depth);
            next = later.filter(|&page| self.directory.compare(page, last).is_le());
        }
    }

    /// Gives a row an explicit matrix, and the parts that stand for it if it has no pivot.
    pub(crate) fn set_matrix(&mut self, at: Location, matrix: Affine, parts: Transform) {
        self.set_pose(at, parts);
        self.set_optional(at, |columns| &mut columns.matrix, Some(matrix.to_rows()));
    }

    /// Gives a row the parts that, with its pivot, make the matrix that `pose` makes without one.
    pub(crate) fn set_pose(&mut self, at: Location, pose: Transform) {
        let pivot = self[at.page()].pivot(at.row());
        let parts = pivot.map_or(pose, |pivot| pose.offset_for(pivot));
        parts.write_to(self.transform_mut(at));
    }

    pub(crate) fn set_pivot(&mut self, at: Location, pivot: Option<[f32; 3]>) {
        self.set_optional(at, |columns| &mut columns.pivot, pivot);
        self.mark_moved(at);
        if let Some(&explicit) = self[at.page()].explicit_matrix(at.row()) {
            let matrix = Affine::from_rows(explicit);
            self.set_matrix(at, matrix, matrix.decompose());
        }
    }

    /// Writes a row's value in an optional column. It marks nothing.
    #[inline]
    pub(crate) fn set_optional<T: Copy>(
        &mut self,
        at: Location,
        column: impl FnOnce(&mut OptionalColumns) -> &mut OptionalColumn<T>,
        value: Option<T>,
    ) {
        let Header {
            optional, thinned, ..
        } = &mut self.pages[at.page()];
        if value.is_some() || optional.is_some() {
            *thinned |= value.is_none();
            column(optional.get_or_insert_default()).write(at.row(), value);
        }
    }

    /// Writes one value in an optional column of every row of a span.
    pub(crate) fn fill_optional<T: Copy>(
        &mut self,
        span: Span,
        column: impl Fn(&mut OptionalColumns) -> &mut OptionalColumn<T>,
        value: Option<T>,
    ) {
        let mut next = Some(span.first.page());
        while let Some(page) = next {
            next = self.next_page_of(span, page);
            for row in self.rows_of(span, page).rows {
                self.set_optional(Location::new(page, row), &column, value);
            }
        }
    }

    #[inline]
    pub(crate) fn set_geometry(&mut self, at: Location, geometry: Slot) {
        self.pages.local_mut(at).geometry = geometry.0;
        self.pages[at.page()].linked = false;
        self.mark_reboxed(at);
    }

    #[inline]
    pub(crate) fn mark_reboxed(&mut self, at: Location) {
        self.dirty(at.page()).reboxed |= RowMask::only(at.row());
    }

    /// Straight after [`Storage::edit_transforms`], the rows that it changed in the first page
    /// that has any, by id.
    pub(crate) fn next_written(&self, after: Option<PageId>) -> Option<PageRows> {
        let start = after.map_or(0, |page| page.0 + 1);
        let pages = (start..).map(PageId).zip(&self.written[start as usize..]);
        let mut parts = pages.map(|(page, &rows)| PageRows { page, rows });
        parts.find(|part| !part.rows.is_empty())
    }

    /// Calls `edit` on the transform of every node, or of those that `owner` owns, in tasks of at
    /// least `task_rows`.
    pub(crate) fn edit_transforms(
        &mut self,
        task_rows: usize,
        owner: Option<Authority>,
        edit: &(impl Fn(NodeId, &mut Transform) + Sync),
    ) {
        /// Puts the earlier marks back and notes the new ones, even if `edit` panics.
        struct MarkOnDrop<'a>(&'a mut Storage);

        impl Drop for MarkOnDrop<'_> {
            fn drop(&mut self) {
                let pages = self.0.pages.headers.iter_mut().zip(&mut self.0.written);
                for (id, (page, rows)) in (0..).zip(pages) {
                    let earlier = mem::replace(rows, page.moved);
                    page.moved |= earlier;
                    if !rows.is_empty() {
                        self.0.directory.mark(PageId(id));
                    }
                }
            }
        }

        // With the earlier marks set aside, those that appear are this pass's.
        self.written.clear();
        self.written.reserve_exact(self.pages.headers.capacity());
        let earlier = self.pages.headers.iter_mut();
        self.written
            .extend(earlier.map(|page| mem::take(&mut page.moved)));
        // A light closure takes about a quarter of the time of an update.
        let tasks = threads::task_count(self.len() / 4, task_rows);
        let is_large_world = self.is_large_world;
        let guard = MarkOnDrop(self);
        let (headers, slabs) = (&mut guard.0.pages.headers, &mut guard.0.pages.slabs);
        threads::run(
            Pages {
                headers,
                slabs,
                tasks,
            },
            &|pages| {
                for (headers, slab) in pages.headers.chunks_mut(SLAB_PAGES).zip(pages.slabs) {
                    for (index, header) in headers.iter_mut().enumerate() {
                        edit_page(header, slab, index, owner, is_large_world, edit);
                    }
                }
            },
        );
    }
}

/// Whole slabs with their pages' headers, and how many tasks to make of them.
struct Pages<'a> {
    headers: &'a mut [Header],
    slabs: &'a mut [Slab],
    tasks: usize,
}

impl Work for Pages<'_> {
    fn tasks(&self) -> usize {
        self.tasks.min(self.headers.len().div_ceil(SLAB_PAGES))
    }

    fn split_first(self) -> [Self; 2] {
        let tasks = self.tasks();
        let count = self.headers.len().div_ceil(SLAB_PAGES) / tasks;
        let headers = self.headers.split_at_mut(count * SLAB_PAGES);
        let slabs = self.slabs.split_at_mut(count);
        [(headers.0, slabs.0, 1), (headers.1, slabs.1, tasks - 1)].map(|(headers, slabs, tasks)| Self {
            headers,
            slabs,
            tasks,
        })
    }
}

impl Header {
    fn owned_by(&self, owner: Authority) -> RowMask {
        let unused = OptionalColumn::default();
        let optional = self.optional.as_ref();
        let column = optional.map_or(&unused, |columns| &columns.authority);
        column.passing(Authority::default(), |authority| authority == owner)
    }

    #[inline]
    fn note_transforms_written(&mut self, rows: RowMask) {
        self.moved |= rows;
        if let Some(optional) = &mut self.optional {
            self.thinned |= !(optional.matrix.present() & rows).is_empty();
            optional.matrix.clear(rows);
        }
    }
}

#[inline]
fn edit_page(
    header: &mut Header,
    slab: &mut Slab,
    index: usize,
    owner: Option<Authority>,
    is_large_world: bool,
    edit: &impl Fn(NodeId, &mut Transform),
) {
    /// Notes the rows that were written, even if `edit` panics on a later one.
    struct NoteOnDrop<'a> {
        header: &'a mut Header,
        written: RowMask,
    }

    impl Drop for NoteOnDrop<'_> {
        #[inline]
        fn drop(&mut self) {
            self.header.note_transforms_written(self.written);
        }
    }

    let mut nodes = header.live;
    if header.min_depth == 0 {
        nodes -= rows_no_deeper(&slab.depths[index], 0);
    }
    if let Some(owner) = owner {
        nodes &= header.owned_by(owner);
    }
    if is_large_world && header.optional.is_some() {
        header.drop_lapsed_positions(nodes, &slab.locals[index]);
    }
    let written = RowMask::NONE;
    let mut guard = NoteOnDrop { header, written };
    let mut ahead = Ahead::of(&slab.locals[(index + 1).min(SLAB_PAGES - 1)]);
    let (locals, ids) = (&mut slab.locals[index], &slab.ids[index]);
    for row in nodes {
        ahead.step(1);
        let local = &mut locals[row];
        let mut new = Transform::of(local);
        edit(ids[row], &mut new);
        // Part by part, so that the compiler drops those that an inlined closure leaves alone.
        let changed = replace_bits(&mut local.position, new.position.into())
            | replace_bits(&mut local.rotation, new.rotation.into())
            | replace_bits(&mut local.scale, new.scale.into());
        guard.written.0 |= u64::from(changed) << row;
    }
}

/// Writes `new` over `old`, and returns whether any bit changed.
#[inline(always)]
fn replace_bits<const N: usize>(old: &mut [f32; N], new: [f32; N]) -> bool {
    let difference = (0..N).fold(0, |bits, i| bits | (old[i].to_bits() ^ new[i].to_bits()));
    *old = new;
    difference != 0
}
