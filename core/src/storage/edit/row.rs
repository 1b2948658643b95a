//! One node's values, taken out of the columns so that it can be put somewhere else.

use pleach_simd::{Bounds, IDENTITY, Local, Matrix, RowMask};

use crate::storage::attributes::OptionalRow;
use crate::storage::page::PageMut;
use crate::storage::{Flag, Flags, Location, Page, PageRows, Storage};
use crate::types::Slot;
use crate::{NodeId, Transform};

/// The geometry of a row that has none.
pub(crate) const NO_GEOMETRY: Slot = Slot(0);

/// What a new row starts with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowContent {
    pub(crate) transform: Transform,
    pub(crate) geometry: Slot,
}

impl RowContent {
    pub(super) const BLANK: Self = Self {
        transform: Transform::IDENTITY,
        geometry: NO_GEOMETRY,
    };
}

/// Everything that moves when a row moves, except its [`RowExtras`].
#[derive(Clone, Copy, Debug)]
pub(in crate::storage) struct Row {
    pub(super) id: NodeId,
    pub(super) depth: u32,
    pub(super) local: Local,
    /// `None` if the row is marked as moved, since the next update recomputes its world state
    /// anyway.
    pub(super) world: Option<RowWorld>,
}

/// The world state of a row, with its bits from the page's header.
#[derive(Clone, Copy, Debug)]
pub(super) struct RowWorld {
    pub(super) matrix: Matrix,
    pub(super) bounds: Bounds,
    pub(super) has_box: bool,
    pub(super) bounds_dirty: bool,
}

impl Row {
    #[inline]
    pub(super) fn new(id: NodeId, parent: Slot, depth: u32, content: RowContent) -> Self {
        let mut local = Local {
            geometry: content.geometry.0,
            parent: parent.0,
            ..Local::IDENTITY
        };
        content.transform.write_to(&mut local);
        Self {
            id,
            depth,
            local,
            world: None,
        }
    }

    /// A row that is its own parent, and whose world matrix is the identity for good.
    pub(in crate::storage) fn hidden_root(id: NodeId) -> Self {
        let world = Some(RowWorld {
            matrix: IDENTITY,
            bounds: Bounds::ABSENT,
            has_box: false,
            bounds_dirty: false,
        });
        Self {
            world,
            ..Self::new(id, id.slot(), 0, RowContent::BLANK)
        }
    }
}

/// A row's flags and optional attributes. Most rows have none, so they are kept out of [`Row`],
/// which then stays small and cheap to copy.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowExtras {
    flags: Flags,
    pub(crate) optional: Option<OptionalRow>,
}

impl RowExtras {
    /// Those that are left without the flags that come from ancestors or from side tables, if any are.
    pub(crate) fn own(mut self) -> Option<Self> {
        self.flags -= Flags::INHERITED
            .with(Flag::Skinned)
            .with(Flag::Level)
            .with(Flag::Coarse);
        (!self.flags.is_empty() || self.optional.is_some()).then_some(self)
    }
}

/// The extras of the rows that are being moved, each with its node's slot. It is a stack because
/// placing one row may start another move, such as a respread.
#[derive(Clone, Debug, Default)]
pub(in crate::storage) struct ExtrasStack(pub(in crate::storage) Vec<(Slot, RowExtras)>);

/// The heights of the [`ExtrasStack`], and of the like stack of the rows' history, to pop back to.
#[derive(Clone, Copy)]
pub(super) struct StackMark {
    extras: usize,
    history: usize,
}

impl ExtrasStack {
    /// Copies the extras of rows that are about to be cleared.
    #[inline]
    pub(super) fn push(&mut self, page: Page<'_>, rows: RowMask) {
        if !page.is_plain() {
            self.push_each(page, rows);
        }
    }

    #[cold]
    fn push_each(&mut self, page: Page<'_>, rows: RowMask) {
        let with_slot = |row: usize| Some((page.ids[row].slot(), page.extras(row)?));
        self.0.extend(rows.into_iter().filter_map(with_slot));
    }
}

impl Page<'_> {
    #[inline]
    pub(crate) fn content(&self, row: usize) -> RowContent {
        RowContent {
            transform: Transform::of(&self.locals[row]),
            geometry: Slot(self.locals[row].geometry),
        }
    }

    #[inline]
    fn extras(&self, row: usize) -> Option<RowExtras> {
        let flags = self.flags_of(row);
        let optional = self.optional.as_ref().and_then(|columns| columns.get(row));
        (!flags.is_empty() || optional.is_some()).then_some(RowExtras { flags, optional })
    }
}

impl Storage {
    /// A row's flags and optional attributes, if it has any.
    #[inline]
    pub(crate) fn extras(&self, at: Location) -> Option<RowExtras> {
        self.page(at.page()).extras(at.row())
    }

    /// Gives a new node the extras of the node that it is a copy of. The inherited flags come from
    /// the new node's own parent, so call this for parents before their children.
    pub(crate) fn copy_extras_to(&mut self, at: Location, mut extras: RowExtras) {
        let inherited = self.inherited(self.location(self.parent(at)));
        extras.flags = extras.flags.under(inherited);
        // Occlusion is the result of a test of the original, which says nothing about the copy.
        extras.flags -= Flag::Occluded.into();
        self.is_large_world |= extras.optional.is_some_and(|all| all.precise.is_some());

        self.write_extras(at, &extras);
    }

    #[inline]
    pub(super) fn stack_mark(&self) -> StackMark {
        StackMark {
            extras: self.extras_stack.0.len(),
            history: self.history.in_transit.len(),
        }
    }

    /// Pushes the extras and the history of rows that are about to move to other places.
    #[inline]
    pub(super) fn push_extras(&mut self, part: PageRows) {
        self.extras_stack.push(self.pages.get(part.page), part.rows);
        if self.history.is_kept() {
            self.lift_history(part);
        }
    }

    /// Pops what was pushed since `mark`, and writes it to the nodes' new rows. All those nodes must
    /// have been placed.
    #[inline]
    pub(super) fn pop_extras(&mut self, mark: StackMark) {
        if self.extras_stack.0.len() > mark.extras {
            self.pop_each(mark.extras);
        }
        if self.history.in_transit.len() > mark.history {
            self.land_history(mark.history);
        }
    }

    #[cold]
    fn pop_each(&mut self, height: usize) {
        for index in height..self.extras_stack.0.len() {
            let (node, extras) = self.extras_stack.0[index];
            self.write_extras(self.location(node), &extras);
        }
        self.extras_stack.0.truncate(height);
    }

    fn write_extras(&mut self, at: Location, extras: &RowExtras) {
        let mut page = self.pages.get_mut(at.page());
        page.set_flags(RowMask::only(at.row()), extras.flags, true);
        if let Some(optional) = &extras.optional {
            page.header.may_have_values = true;
            let columns = page.header.optional.get_or_insert_default();
            columns.set(at.row(), optional);
            page.header.may_have_attributes = columns.has_attributes();
            if optional.matrix.is_some() || optional.precise.is_some() {
                self.pages.set_may_have_overrides(at.page(), true);
            }
        }
    }
}

impl PageMut<'_> {
    /// Copies a live row out of the columns.
    #[inline(always)]
    pub(super) fn read(&self, row: usize) -> Row {
        let (header, world) = (&*self.header, self.worlds.get(self.id));
        Row {
            id: self.ids[row],
            depth: self.depths[row],
            local: self.locals[row],
            world: (!self.moved.contains(row)).then(|| RowWorld {
                matrix: world.matrices[row],
                bounds: world.boxes.get(row),
                has_box: header.has_box.contains(row),
                bounds_dirty: header.bounds_dirty.contains(row),
            }),
        }
    }

    /// Fills a dead row.
    #[inline(always)]
    pub(super) fn write(&mut self, row: usize, values: &Row) {
        let (header, only) = (&mut *self.header, RowMask::only(row));
        header.live |= only;
        header.min_depth = header.min_depth.min(values.depth);
        self.ids[row] = values.id;
        self.depths[row] = values.depth;
        self.locals[row] = values.local;
        // The update recomputes a moved row's world state. If a dead row has left its `has_box` bit
        // here, the bit stays, so that the update takes the old box out of its segment.
        let Some(world) = &values.world else {
            *self.moved |= only;
            return;
        };
        header.segments_dirty = true;
        header.bounds_dirty.set(row, world.bounds_dirty);
        header.has_box.set(row, world.has_box);
        let columns = self.worlds.get_mut(self.id);
        columns.matrices[row] = world.matrix;
        columns.boxes.set(row, world.bounds);
    }
}
